"""The set-up script's decisions, on a machine that is only pretended."""

import sys

import pytest

import prepare


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Lists the commands run. Rendering works once something has been installed."""
    commands = []

    def succeeds(*command):
        commands.append(" ".join(command))
        if prepare.RENDER in command:
            return any(each.startswith("apt-get install") for each in commands)
        return command[0] not in ("sudo", "nvidia-smi")

    monkeypatch.setattr(prepare, "succeeds", succeeds)
    monkeypatch.setattr(prepare, "VENV", tmp_path)
    monkeypatch.setattr(prepare.sys, "platform", "linux")
    monkeypatch.delenv("MUJOCO_GL", raising=False)
    return commands


def test_root_installs_the_missing_libraries_once(machine, monkeypatch):
    monkeypatch.setattr(prepare.os, "geteuid", lambda: 0)
    prepare.prepare_rendering()
    assert "apt-get install -y libegl1 libgl1 libgl1-mesa-dri" in machine
    machine.clear()
    prepare.prepare_rendering()
    assert machine == []


def test_a_user_without_the_right_is_told_the_one_command(machine, monkeypatch, capsys):
    monkeypatch.setattr(prepare.os, "geteuid", lambda: 1000)
    prepare.prepare_rendering()
    assert "sudo apt-get install -y libegl1 libgl1 libgl1-mesa-dri" in capsys.readouterr().err
    assert not any("install" in command for command in machine)


def test_a_machine_without_a_gpu_takes_the_cpu_build(machine):
    prepare.install_cpu_torch_without_gpu()
    assert machine[-1].endswith("/whl/cpu torch")


def test_a_missing_python_is_named_before_the_old_environment_is_touched(tmp_path, monkeypatch):
    (tmp_path / "kept").touch()
    monkeypatch.setattr(prepare, "VENV", tmp_path)
    monkeypatch.setattr(prepare, "PYTHON", sys.executable)
    prepare.make_venv()
    monkeypatch.setattr(prepare, "VERSION", "3.99")
    monkeypatch.delenv("PYTHON", raising=False)
    with pytest.raises(SystemExit, match=r"python3\.99 is missing"):
        prepare.make_venv()
    monkeypatch.setenv("PYTHON", sys.executable)
    with pytest.raises(SystemExit, match=r"needs Python 3\.99"):
        prepare.make_venv()
    assert (tmp_path / "kept").exists()


def test_the_second_environment_shares_the_first_and_installs_meta_world_once(
    tmp_path, monkeypatch
):
    shared, installs, run = tmp_path / "main/lib/python/site-packages", [], prepare.subprocess.run
    shared.mkdir(parents=True)
    (shared / "only_in_the_first.py").touch()
    monkeypatch.setattr(prepare, "VENV", tmp_path / "main")
    monkeypatch.setattr(prepare, "PYTHON", sys.executable)
    monkeypatch.setattr(prepare, "METAWORLD_VENV", tmp_path / "second")

    def run_all_but_pip(command, **options):
        return installs.append(command) if "pip" in command else run(command, **options)

    monkeypatch.setattr(prepare.subprocess, "run", run_all_but_pip)
    prepare.install_metaworld(), prepare.install_metaworld()
    (python, *arguments), dm_control = installs
    assert "--no-deps" in dm_control
    assert python == str(tmp_path / "second/bin/python")
    assert any(each.startswith("metaworld") for each in arguments)
    run([python, "-c", "import only_in_the_first, mbrl"], cwd=tmp_path, check=True)
