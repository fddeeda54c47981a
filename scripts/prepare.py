"""Make .venv and get headless rendering working, with the standard library alone."""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = str(VENV / "bin" / "python")
PIP_INSTALL = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
CPU_TORCH = "torch==2.13.0+cpu"
CPU_TORCH_INDEX = "https://download.pytorch.org/whl/cpu"
GL_PACKAGES = ["libegl1", "libgl1", "libgl1-mesa-dri"]
RENDER = "from mbrl.envs.dmc import DMControl; DMControl('walker', 'walk', image_size=64).close()"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def succeeds(*command: str) -> bool:
    if shutil.which(command[0]) is None:
        return False
    return subprocess.run(command, capture_output=True, cwd=ROOT).returncode == 0


def install_packages(extras: str) -> None:
    stamp = VENV / f".installed{extras}"
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    say(f"Installing into {VENV}. The first time, this takes a few minutes.")
    if not succeeds(PYTHON, "-m", "pip", "--version"):
        subprocess.run([sys.executable, "-m", "venv", str(VENV)], check=True)
    if sys.platform == "linux" and not succeeds(PYTHON, "-m", "pip", "show", "torch"):
        install_cpu_torch_without_gpu()
    subprocess.run([*PIP_INSTALL, "--editable", f".{extras}"], check=True, cwd=ROOT)
    for satisfied in (stamp, VENV / ".installed"):
        satisfied.write_text(wanted)


def install_cpu_torch_without_gpu() -> None:
    """PyPI's PyTorch for Linux brings several GB of CUDA libraries."""
    if succeeds("nvidia-smi", "-L") or succeeds(*PIP_INSTALL, CPU_TORCH):
        return
    if not succeeds(*PIP_INSTALL, "--retries=1", "--index-url", CPU_TORCH_INDEX, CPU_TORCH):
        say("No CPU build of PyTorch is to be had here, so pip will take the default one.")


def prepare_rendering() -> None:
    stamp = VENV / ".renders"
    if stamp.exists() or sys.platform != "linux" or os.environ.get("MUJOCO_GL", "egl") != "egl":
        return
    install = ["apt-get", "install", "-y", *GL_PACKAGES]
    renders = succeeds(PYTHON, "-c", RENDER)
    as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    if not renders and succeeds(*as_root, "apt-get", "update"):
        say(f"Installing {', '.join(GL_PACKAGES)} for headless rendering.")
        renders = succeeds(*as_root, *install) and succeeds(PYTHON, "-c", RENDER)
    if renders:
        stamp.touch()
    else:
        say(f"Rendering does not work yet. On Debian or Ubuntu, run: sudo {shlex.join(install)}")


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("mbrl needs Python 3.11 or newer. Name one with PYTHON=python3.11.")
    with (ROOT / ".venv.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            install_packages("[dev]" if "--dev" in sys.argv else "")
        except subprocess.CalledProcessError as error:
            sys.exit(f"Set-up failed at: {shlex.join(error.cmd)}")
        prepare_rendering()


if __name__ == "__main__":
    main()
