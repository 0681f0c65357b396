import json
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from seglab import cli, paths
from seglab.launcher import account

USER = 54_321
SUDO = {"SUDO_UID": str(USER), "SUDO_GID": str(USER)}
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")


def owners(folder):
    return {path.lstat().st_uid for path in (folder, *folder.rglob("*"))}


def test_two_launchers_at_once_install_once_and_leave_the_checkout_clean(fresh):
    before = set(fresh.root.rglob("*"))
    launchers = [fresh.start("flows"), fresh.start("flows")]
    outputs = [launcher.communicate() for launcher in launchers]
    assert [json.loads(output)["first"] for output, _ in outputs] == [1, 1]
    assert sum(errors.count("once: first") for _, errors in outputs) == 1
    assert set(fresh.root.rglob("*")) == before


def test_a_warm_start_is_silent_and_becomes_the_command(installed):
    began = time.time()
    launcher = installed.start("flows", "status=3")
    output, errors = launcher.communicate()
    seen = json.loads(output)
    assert (errors, launcher.returncode, seen["pid"]) == ("", 3, launcher.pid)
    assert Path(seen["prefix"]).is_relative_to(installed.cache)
    assert began < float(seen["started"]) < time.time()


def test_changed_dependencies_are_installed(installed):
    installed.depend_on("first==2")
    assert installed.probe()[0]["first"] == 2


def test_an_install_that_was_cut_short_is_finished(installed):
    folder = Path(installed.probe()[0]["prefix"])
    for pattern in ("dependencies.txt", "lib/*/*/first.py", "lib/*/*/first-1.dist-info/INSTALLER"):
        next(folder.glob(pattern)).unlink()
    assert installed.probe()[0]["first"] == 1


def test_an_extra_is_announced_and_installed_once(installed):
    assert "once: xgboost" in installed.probe("extra=xgboost")[1]
    assert installed.probe("extra=xgboost")[1] == ""


def test_an_extra_that_cannot_be_had_leaves_the_lab_working(installed):
    ran = installed.run("flows", "extra=dpi")
    assert ran.returncode == 1
    assert ran.stderr.splitlines()[-1].startswith("seglab: pip could not install")
    assert installed.probe()[0]["first"] == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["flows", "statis=1"], "unknown key 'statis'; did you mean status?"),
        (["flow"], "unknown command 'flow'; did you mean flows?"),
        (["train", "data=absent.pcap"], "data: absent.pcap does not exist"),
    ],
)
def test_a_mistake_is_refused_before_the_install(fresh, words, message):
    ran = fresh.run(*words)
    assert (ran.returncode, ran.stderr) == (2, f"seglab: {message}\n")
    assert not fresh.cache.exists()


def test_help_and_doctor_need_nothing_but_the_standard_library(fresh):
    for words, expected in (["record", "--help"], "sessions=2500"), (["doctor"], "lab/run.py installs finsy"):
        bare = [sys.executable, "-S", "-B", "-m", "seglab", *words]
        assert expected in subprocess.check_output(bare, cwd=paths.ROOT / "lab", text=True)
        assert fresh.run(*words).returncode == 0
    assert not (fresh.cache / "environments").exists()


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_every_commands_keys_load_without_the_libraries(command):
    load = [sys.executable, "-S", "-B", "-m", "seglab", command, "--help"]
    assert f"\n{command}: " in subprocess.check_output(load, cwd=paths.ROOT / "lab", text=True)


def test_a_cache_that_cannot_be_made_is_named(fresh):
    ran = fresh.run("flows", SEGLAB_CACHE=f"{os.devnull}/cache")
    assert ran.returncode == 1
    assert len(ran.stderr.splitlines()) == 1
    assert f"{os.devnull}/cache" in ran.stderr
    assert "SEGLAB_CACHE" in ran.stderr


@needs_root
def test_under_sudo_the_user_owns_everything_however_the_run_ends(fresh):
    assert fresh.run("flows", "status=3", "extra=xgboost", **SUDO).returncode == 3
    assert owners(fresh.cache.parent) == {USER}
    for number, status in ((signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129)):
        (fresh.cache / "probe" / "made").unlink()
        launcher = fresh.start("flows", "wait=60", **SUDO)
        launcher.stdout.readline()
        launcher.send_signal(number)
        launcher.communicate()
        assert launcher.returncode == status
        assert owners(fresh.cache) == {USER}


@needs_root
def test_under_sudo_the_command_dies_with_the_launcher(installed):
    launcher = installed.start("flows", "wait=600", **SUDO)
    command = os.pidfd_open(json.loads(launcher.stdout.readline())["pid"])
    launcher.kill()
    assert select.select([command], [], [], 60)[0]
    launcher.communicate()
    os.close(command)


@needs_root
def test_only_roots_files_in_the_users_own_folder_are_given_away(tmp_path, monkeypatch):
    for name, value in SUDO.items():
        monkeypatch.setenv(name, value)
    own, elsewhere = tmp_path / "own", tmp_path / "elsewhere"
    account.make_folder(own)
    elsewhere.mkdir()
    for path in (own / "roots", own / "others", elsewhere / "roots"):
        path.touch()
    os.chown(own / "others", USER + 1, USER + 1)
    (own / "link").symlink_to(elsewhere)
    account.hand_over(own)
    account.hand_over(elsewhere)
    assert {path.name: path.lstat().st_uid for path in own.iterdir()} == {
        "roots": USER,
        "link": USER,
        "others": USER + 1,
    }
    assert owners(elsewhere) == {0}
