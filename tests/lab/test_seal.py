"""A lab touches nothing outside itself, and leaves nothing behind."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from commands import COMMAND, ENVIRONMENT, PATIENCE, needs_lab, results, start
from switch_rig import KINDS
from watching import descendants, is_alive, until, wait_until_gone

pytestmark = needs_lab
LONG = ("duration=300", "routing=class", "load=0")


def command_of(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_text()
    except OSError:
        return ""


def interfaces(pid):
    """The packets that each has received."""
    lines = Path(f"/proc/{pid}/net/dev").read_text().splitlines()[2:]
    return {name.strip(): int(counts.split()[1]) for name, counts in (line.split(":") for line in lines)}


STAGES = {
    "sealed": lambda pid: True,
    "linked": lambda pid: "leaf1-eth1" in interfaces(pid),
    "replaying": lambda pid: interfaces(pid).get("spine1-eth1"),
}


@pytest.fixture
def lab(tmp_path, small):
    """Starts a lab, and waits for a stage of its life."""
    started = []

    def start_until(stage, *words):
        process = start(*small, *LONG, f"out={tmp_path / str(len(started))}", *words)
        started.append(process)
        inside = until(lambda: descendants(process.pid))[0]
        until(lambda: STAGES[stage](inside))
        return process, inside

    yield start_until
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_nothing_is_left(lab, tmp_path, kind, stage, number):
    before = interfaces("self").keys()
    process, _ = lab(stage, f"switch={kind}")
    pids = descendants(process.pid)
    process.send_signal(number)
    _, error = process.communicate(timeout=PATIENCE)
    wait_until_gone(pids)
    assert interfaces("self").keys() == before
    if number == signal.SIGINT:
        assert (process.returncode, error.splitlines()[-1]) == (130, "seglab: interrupted")
        assert not any(tmp_path.iterdir())


def test_the_lab_has_no_interface_and_no_route_to_the_outside(lab):
    _, inside = lab("replaying", "switch=builtin")
    namespaces = {
        Path(f"/proc/{pid}/ns/net").readlink(): pid for pid in [inside, *descendants(inside)] if is_alive(pid)
    }
    assert Path("/proc/self/ns/net").readlink() not in namespaces and len(namespaces) == 5
    ends = {}
    for pid in namespaces.values():
        enter = ["nsenter", f"--target={pid}", "--net", *(["--user", "--preserve-credentials"] if os.geteuid() else [])]
        for line in subprocess.check_output([*enter, "ip", "-o", "link", "show", "up"], text=True).splitlines():
            index, name = line.split(": ")[:2]
            ends[name.partition("@")[0], index] = name.partition("@")[2]
        assert "default" not in subprocess.check_output([*enter, "ip", "route"], text=True)
    own = {known for name, index in ends for known in (name, f"if{index}")}
    assert {name for (name, _), peer in ends.items() if peer not in own} == {"lo"}
    assert len(ends) == 1 + 2 * 8


@pytest.mark.parametrize(
    ("kind", "program"),
    [("builtin", "seglab.switches.live"), pytest.param("bmv2", "spine2-eth1", marks=KINDS[1].marks)],
)
def test_a_switch_that_dies_ends_the_run_with_its_name_and_its_log(lab, kind, program):
    process, inside = lab("replaying", f"switch={kind}")
    os.kill(next(pid for pid in descendants(inside) if program in command_of(pid)), signal.SIGSEGV)
    _, error = process.communicate(timeout=PATIENCE)
    assert process.returncode == 1
    assert "spine2" in error and "Segmentation fault" in error
    assert ("Adding interface spine2-eth1" if kind == "bmv2" else "in main") in error


@pytest.mark.parametrize("kind", KINDS)
def test_two_labs_run_at_once(lab, tmp_path, small, kind):
    first, _ = lab("replaying", f"switch={kind}")
    second = start(*small, "pace=max", "routing=class", f"switch={kind}", f"out={tmp_path / 'second'}")
    second.communicate(timeout=PATIENCE)
    assert first.poll() is None and second.returncode == 0
    assert results(tmp_path / "second")[0]["packets"]["dropped"] == {}


def test_an_account_that_may_not_make_namespaces_is_told_why():
    # The limit is lowered only for a user namespace of the test's own. The inner one gives up root, and uses it up.
    forbid = 'echo 1 > /proc/sys/user/max_user_namespaces && exec unshare --map-user=1000 --map-group=1000 "$@"'
    ran = subprocess.run(
        ["unshare", "-Ur", "sh", "-c", forbid, "sh", *COMMAND], env=ENVIRONMENT, capture_output=True, text=True
    )
    if "seglab" not in ran.stderr or "Permission denied" in ran.stderr:
        pytest.skip("no other account can be had that runs this Python")
    assert ran.returncode == 1 and len(ran.stderr.splitlines()) == 1
    assert "keeps ordinary accounts from user namespaces, so run it with sudo" in ran.stderr
