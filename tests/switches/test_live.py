"""Starting, watching and stopping switches, and other people's clients."""

import asyncio
import os
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import finsy
import pytest

from seglab.errors import Failure
from seglab.switches.base import CPU_PORT, SwitchSpec
from seglab.switches.launch import launch
from switch_rig import INSERT, JSON, KINDS, P4INFO, Controller, entry, frame, running, station

SEALED = True
SHELL = os.environ.get("P4RUNTIME_SHELL_PYTHON")


@pytest.mark.parametrize("kind", KINDS)
def test_switches_are_separate_and_a_death_is_reported(kind, tmp_path):
    with running(kind, tmp_path, 2) as (switches, hosts):
        for number in 1, 2:
            with closing(Controller(switches.address(f"s{number}"), 1, number)) as controller:
                assert controller.write(INSERT) == controller.read(entry("stations")) == "FAILED_PRECONDITION"
                assert controller.configure() == "OK"
                controller.insert(station(2, "send", number + 1))
        for number, own in enumerate(hosts, 1):
            own[1].send(frame(2))
            assert own[number + 1].receive() == frame(2)
        pids = switches.pids()
        os.kill(pids[-1], signal.SIGKILL)
        os.waitid(os.P_PID, pids[-1], os.WEXITED | os.WNOWAIT)
        log = "ends:.*Adding interface" if kind == "bmv2" else "(is empty|ends:)"
        with pytest.raises(Failure, match=rf"(?s)s2\)? died \(Killed\); its log {log}"):
            switches.check()
    assert not any(Path(f"/proc/{pid}").exists() for pid in pids)


@pytest.mark.parametrize("kind", KINDS)
def test_missing_interface_ends_the_start(kind, tmp_path):
    switches = launch(kind, tmp_path)
    with pytest.raises(Failure, match="nowhere0"):
        switches.start([SwitchSpec(name="s1", device_id=1, ports={1: "nowhere0"})])
    switches.stop()


def test_builtin_counts_each_drop_by_cause(tmp_path):
    with running("builtin", tmp_path) as (switches, [hosts]):
        hosts[1].send(frame(2))
        while not switches.drops():
            pass
        with closing(Controller(switches.address("s1"), 1)) as controller:
            controller.configure()
            controller.insert(station(2, "send", 2), station(3, "send", 77), station(4, "send", CPU_PORT))
        for address in 9, 9, 3, 3, 3, 4, 2:
            hosts[1].send(frame(address))
        hosts[2].receive()
        switches.drops()  # a turn of the server, in which it finds that nobody takes the packet-in
        assert switches.drops() == {"no_program": 1, "ingress": 2, "no_port": 3, "no_controller": 1}


def test_copy_only_routes_by_a_byte_of_the_destination(tmp_path):
    with running("builtin", tmp_path) as (switches, [hosts]):
        switches.copy_only({"s1": {7: 2, 8: 3}}, shift=8)
        packets = {byte: frame(1, size=30) + bytes([10, 0, byte, 1]) + bytes(range(200)) for byte in (9, 7, 8)}
        for data in frame(1, size=33), *packets.values():
            hosts[1].send(data)
        assert (hosts[2].receive(), hosts[3].receive()) == (packets[7], packets[8])
        assert switches.drops() == {"no_port": 2}


@pytest.mark.parametrize("kind", KINDS)
def test_finsy_programs_the_switch_and_takes_over_again(kind, tmp_path):
    written = finsy.P4TableEntry("stations", match=finsy.Match(dst=2), action=finsy.Action("send", port=2))

    async def visit(address, updates):
        options = finsy.SwitchOptions(p4info=P4INFO, p4blob=JSON, device_id=1)
        async with finsy.Switch("s1", address, options) as switch:
            await switch.insert(updates)
            return [
                (found.match["dst"], found.action.args) async for found in switch.read(finsy.P4TableEntry("stations"))
            ]

    with running(kind, tmp_path) as (switches, [hosts]):
        for updates in [written], []:
            assert asyncio.run(visit(switches.address("s1"), updates)) == [(2, {"port": 2})]
        hosts[1].send(frame(2))
        assert hosts[2].receive() == frame(2)


SHELL_SCRIPT = """
import sys
import p4runtime_sh.shell as shell
shell.setup(device_id=1, grpc_addr=sys.argv[1], election_id=(0, 5))
entry = shell.TableEntry("stations")(action="send")
entry.match["dst"] = "00:00:00:00:00:03"
entry.action["port"] = "3"
entry.insert()
found = [(one.match["dst"].exact.value, one.action["port"].value) for one in shell.TableEntry("stations").read()]
shell.teardown()
print(found)
"""


@pytest.mark.skipif(not SHELL, reason="P4RUNTIME_SHELL_PYTHON does not name a Python that has p4runtime-shell")
@pytest.mark.parametrize("kind", KINDS)
def test_p4runtime_shell_reads_and_writes(kind, tmp_path):
    with running(kind, tmp_path) as (switches, [hosts]):
        with closing(Controller(switches.address("s1"), 1)) as controller:
            controller.configure()
            controller.insert(station(2, "send", 2))
        command = [SHELL, "-c", SHELL_SCRIPT, switches.address("s1")]
        printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=120).stdout
        assert printed.splitlines()[-1] == str([(b"\2", b"\2"), (b"\3", b"\3")])
        hosts[1].send(frame(3))
        assert hosts[3].receive() == frame(3)
