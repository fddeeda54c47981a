"""Make .venv and get headless rendering working, with the standard library alone.

--dev adds the tools and every suite that can share it. --metaworld also makes .venv-metaworld.
"""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSION = (ROOT / ".python-version").read_text().strip()
VENV = ROOT / ".venv"
PYTHON = str(VENV / "bin" / "python")
QUIETLY = ["--quiet", "--disable-pip-version-check", "--no-warn-conflicts"]
PIP_INSTALL = [PYTHON, "-m", "pip", "install", *QUIETLY]
DEV_EXTRAS = "[dev,adroit,atari,crafter,onnx,robodesk,sweeps]"
METAWORLD_VENV = ROOT / ".venv-metaworld"
CPU_TORCH_INDEX = "https://download.pytorch.org/whl/cpu"
GL_PACKAGES = ["libegl1", "libgl1", "libgl1-mesa-dri"]
RENDER = "from mbrl.envs.dmc import DMControl; DMControl('walker', 'walk', image_size=64).close()"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def succeeds(*command: str) -> bool:
    if shutil.which(command[0]) is None:
        return False
    return subprocess.run(command, capture_output=True, cwd=ROOT).returncode == 0


def project_digest() -> str:
    return hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()


def is_current(stamp: Path) -> bool:
    return stamp.exists() and stamp.read_text() == project_digest()


def group_arguments(*groups: str) -> list[str]:
    """pyproject.toml says why these come without their dependencies."""
    return ["--no-deps", *(f"--group={ROOT / 'pyproject.toml'}:{group}" for group in groups)]


def make_venv() -> None:
    """Anew, if the one that is there has an older Python."""
    is_new_enough = f"import sys; sys.exit(sys.version_info < ({VERSION.replace('.', ', ')}))"
    if succeeds(PYTHON, "-c", f"import pip; {is_new_enough}"):
        return
    python = os.environ.get("PYTHON", f"python{VERSION}")
    if not succeeds(python, "-c", is_new_enough):
        sys.exit(
            f"mbrl needs Python {VERSION}, and {python} is missing or older. "
            f"Install it, or name it with PYTHON=/path/to/python{VERSION}."
        )
    subprocess.run([python, "-m", "venv", "--clear", str(VENV)], check=True, cwd=ROOT)


def install_packages(extras: str, *groups: str) -> None:
    if is_current(stamp := VENV / f".installed{extras}"):
        return
    make_venv()
    say(f"Installing into {VENV}. The first time, this takes a few minutes.")
    if sys.platform == "linux" and not succeeds(PYTHON, "-m", "pip", "show", "torch"):
        install_cpu_torch_without_gpu()
    subprocess.run([*PIP_INSTALL, "--editable", f".{extras}"], check=True, cwd=ROOT)
    subprocess.run([*PIP_INSTALL, *group_arguments("dm-control", *groups)], check=True)
    for satisfied in (stamp, VENV / ".installed"):
        satisfied.write_text(project_digest())


def install_beside(venv: Path, *installs: list[str]) -> None:
    """Each of `installs` is the arguments of a pip install.

    Only what is new or clashes goes there. PyTorch, the rest and pip are found in .venv.
    """
    wanted = project_digest() + str(installs)
    if (stamp := venv / ".installed").exists() and stamp.read_text() == wanted:
        return
    say(f"Installing into {venv}.")
    subprocess.run([PYTHON, "-m", "venv", "--clear", "--without-pip", str(venv)], check=True)
    shared, own = (next(each.glob("lib/*/site-packages")) for each in (VENV, venv))
    (own / "shared.pth").write_text(f"{shared}\n{ROOT}\n")
    for arguments in installs:
        subprocess.run([str(venv / "bin" / "python"), *PIP_INSTALL[1:], *arguments], check=True)
    stamp.write_text(wanted)


def install_metaworld() -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = project["optional-dependencies"]["metaworld"]
    install_beside(METAWORLD_VENV, requirements, group_arguments("dm-control-for-metaworld"))


def install_cpu_torch_without_gpu() -> None:
    """PyPI's PyTorch for Linux brings several GB of CUDA libraries."""
    if succeeds("nvidia-smi", "-L"):
        return
    if not succeeds(*PIP_INSTALL, "--retries=1", "--index-url", CPU_TORCH_INDEX, "torch"):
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
    with (ROOT / ".venv.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            if "--dev" in sys.argv:
                install_packages(DEV_EXTRAS, "robodesk")
            else:
                install_packages("")
            if "--metaworld" in sys.argv:
                install_metaworld()
        except subprocess.CalledProcessError as error:
            sys.exit(f"Set-up failed at: {shlex.join(error.cmd)}")
        prepare_rendering()


if __name__ == "__main__":
    main()
