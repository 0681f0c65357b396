import os
import platform
import subprocess

import pytest

from seglab import cli, paths, tools
from seglab.errors import BadInput, Failure


@pytest.fixture
def bare(monkeypatch, tmp_path):
    """A machine with no program but those that a test puts below tmp_path."""
    monkeypatch.setattr(tools, "SYSTEM_FOLDERS", (tmp_path / "sbin",))
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    for name in ("SDE", "SDE_INSTALL"):
        monkeypatch.delenv(name, raising=False)

    def put(name, mode=0o755):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch(mode)
        return tmp_path / name

    return put


def test_path_comes_before_the_system_folders_and_only_programs_count(bare):
    bare("path/tc", 0o644)
    bare("sbin/ip")
    expected = [bare("sbin/tc"), bare("path/ip"), None]
    assert [tools.find(name) for name in ("tc", "ip", "tcpreplay")] == expected


@pytest.mark.parametrize("below", ["", "bin", "targets/simple_switch_grpc"])
def test_a_given_folder_is_the_only_place_searched(bare, tmp_path, below):
    bare("path/simple_switch_grpc")
    with pytest.raises(BadInput, match="simple_switch_grpc is not in"):
        tools.require("simple_switch_grpc", tmp_path / "mine")
    mine = bare(f"mine/{below}/simple_switch_grpc")
    assert tools.require("simple_switch_grpc", tmp_path / "mine") == mine
    assert tools.require("simple_switch_grpc", mine) == mine


def test_p4c_is_a_tofino_compiler_only_with_its_back_end(bare, monkeypatch, tmp_path):
    bare("path/p4c")
    assert tools.find(tools.TOFINO_COMPILER) is None
    back_end = bare("path/p4c-barefoot")
    assert tools.find(tools.TOFINO_COMPILER) == back_end
    monkeypatch.setenv("SDE", str(tmp_path / "sde"))
    of_sde = bare("sde/install/bin/bf-p4c")
    assert tools.find(tools.TOFINO_COMPILER) == of_sde


@pytest.mark.parametrize(
    ("name", "advice"),
    [("tc", "apt-get install --no-install-recommends iproute2"), ("p4c-bm2-ss", "p4lang-p4c"), ("bf-p4c", "sde=")],
)
def test_a_missing_program_comes_with_advice(bare, name, advice):
    with pytest.raises(Failure, match=f"{name} is not installed; .*{advice}"):
        tools.require(name)


def test_doctor_lists_what_is_there_and_prints_valid_commands_for_the_rest(bare, monkeypatch, capsys):
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"ID": "ubuntu", "VERSION_ID": "22.04"})
    switch = bare("mine/bin/simple_switch_grpc")
    assert cli.main(["doctor", f"bmv2={switch.parents[1]}"]) == 0
    lines = capsys.readouterr().out.splitlines()
    rows = [line.split() for line in lines]
    assert ["ok", "simple_switch_grpc", str(switch)] in rows
    assert ["missing", "p4c-bm2-ss"] in [row[:2] for row in rows]
    assert any(tools.SDE_LINK in line for line in lines)
    commands = "\n".join(line for line in lines if line.startswith(("  sudo ", "  echo ")))
    assert "home:/p4lang/xUbuntu_22.04/ /" in commands
    assert commands.endswith("install p4lang-bmv2 p4lang-p4c")
    subprocess.run(["/bin/sh", "-n", "-c", commands], check=True)


@pytest.mark.skipif(not tools.find("vagrant"), reason="Vagrant is not installed")
@pytest.mark.parametrize("box", [{}, {"SEGLAB_BOX": "campus/jammy", "SEGLAB_BOX_URL": "file:///srv/jammy.box"}])
def test_the_vagrantfile_is_valid(tmp_path, box):
    state = {"VAGRANT_HOME": str(tmp_path / "home"), "VAGRANT_DOTFILE_PATH": str(tmp_path / "project")}
    variables = os.environ | state | box | {"VAGRANT_CHECKPOINT_DISABLE": "1"}
    command = [tools.find("vagrant"), "validate", "--ignore-provider"]
    assert "validated successfully" in subprocess.check_output(command, cwd=paths.ROOT, env=variables, text=True)
