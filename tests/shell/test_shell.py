"""`shell=true`, from a pipe and from a terminal."""

import os
import pty
import re
import select
import signal
import subprocess
import sys
import termios
import time

import pytest

from commands import COMMAND, ENVIRONMENT, PATIENCE, needs_lab, results, start
from seglab import paths, tools
from switch_rig import KINDS
from watching import wait_until_gone

pytestmark = [needs_lab, pytest.mark.skipif(not tools.find("ping"), reason="ping is not installed")]
PROMPT = "mininet> "


def keys(files, switch="builtin"):
    return (
        "shell=true",
        "replay=none",
        "topo.mbps=10",
        f"switch={switch}",
        f"model={files}/model.json",
        f"trace={files}/trace.parquet",
    )


def session(files, folder, lines, switch="builtin", status=0):
    """What each line printed."""
    shell = start(*keys(files, switch), stdin=subprocess.PIPE, stderr=subprocess.STDOUT, cwd=folder)
    try:
        output, _ = shell.communicate("\n".join(lines) + "\n", timeout=PATIENCE)
    finally:
        shell.kill()
    assert shell.returncode == status, output
    answers = [part.partition("\n")[2] for part in output.split(PROMPT)[1:]]
    return dict(zip(lines, answers, strict=False))


def cells(text):
    return [re.split(r" {2,}", line.strip()) for line in text.splitlines()]


@pytest.mark.parametrize("switch", KINDS)
def test_a_session_from_a_pipe(files, tmp_path, switch):
    datagram = "h1 echo hello > /dev/udp/10.0.0.3/53"
    lines = ["flows", "pingall", datagram, "link leaf1 spine1 down", "links", "h2 ping -c1 h4  # around it", "flows 5"]
    lines += ["trace h1 h3 udp 443 500 -600", "trace h1 h2 call 3", "tables", "table leaf1 segments bulk"]
    lines += ["counters leaf2", "routing ecmp", "replay duration=0.1 load=0 out=again", "exit", "h1 touch too-late"]

    said = session(files, tmp_path, lines, switch)

    assert said["flows"].startswith("No TCP or UDP packet")
    assert "0% dropped (12/12 received)" in said["pingall"]
    assert ["leaf1-eth3", "spine1-eth1", "10", "-", "down"] in cells(said["links"])
    assert "1 received" in said["h2 ping -c1 h4  # around it"]
    assert cells(said["flows 5"])[1][1:] == ["h3:53", "udp", "1", "34", *["call (sensitive), by policy"] * 2]
    trace = said["trace h1 h3 udp 443 500 -600"]
    assert "h3 > leaf2 > spine2 > leaf1 > h1: bulk (tolerant), by segment" in trace
    assert trace.count("cell3=+500 cell4=-600 position=2  hit") == 2
    assert "!" not in trace
    assert "h2 > leaf1 > h1: call (sensitive), by segment" in said["trace h1 h2 call 3"]
    assert ["segments", "2,048", "2", "2", "0", "0"] in cells(said["tables"])
    entry = "cell3=+500 cell4=-600 position=1..30 -> vote(verdict=bulk/segment, weight=100)\n"
    assert said["table leaf1 segments bulk"] == entry
    assert [row[3] for row in cells(said["counters leaf2"])] == ["tolerant", "0", "0", "0", "1"]
    figures, _ = results(tmp_path / "again")
    assert (figures["routing"], figures["accuracy"], figures["packets"]["delivered"]) == ("ecmp", 1, 48)
    assert not (tmp_path / "too-late").exists()


def test_what_cannot_work_says_why_and_fails_a_script(files, tmp_path):
    refusals = {
        "xterm h1": "has no X",
        "dpctl dump-flows": "not OpenFlow",
        "switch leaf1 stop": "cannot work here",
        "link h1 leaf1 down": "no link h1-leaf1 between switches",
        "link leaf1 spine1 off": "usage: link SWITCH",
        "flwos": "did you mean flows?",
        "flows many": "must be a whole number",
        "table leaf1": "usage: table SWITCH TABLE",
        "table leaf1 leafs": "did you mean leaves?",
        "trace h1 h9 udp 53": "unknown host 'h9'",
        "trace h1 h2 tcp": "usage: trace",
        "trace h1 h2 udp 53 9000": "28 to 1500",
        "routing fast": "unknown routing",
        "replay duration": "expected key=value",
        "model 'a": "no closing quotation",
        "iperf h1 h9": "unknown host",
        "h1 exit": "a plain `exit`",
        r"h1 printf 'caf\351'": "caf\ufffd",
        "h1": "give h1 a command",
    }

    said = session(files, tmp_path, [*refusals, "h1 echo h2 http://h3:80/h4 h4:22 /tmp/h1 a#b"], status=1)

    assert {line: said[line] for line, cause in refusals.items() if cause not in said[line]} == {}
    assert list(said.values())[-1] == "10.0.0.2 http://10.0.0.3:80/h4 10.0.0.4:22 /tmp/h1 a#b\n"


@pytest.mark.skipif(not tools.find("iperf3"), reason="iperf3 is not installed")
def test_iperf_is_classified_and_pinned(files, tmp_path):
    said = session(files, tmp_path, ["iperf h1 h3", "flows 2"])

    rate = float(re.search(r"([\d.]+) Mbits/sec +receiver", said["iperf h1 h3"])[1])
    assert 0 < rate <= 10.5  # one flow takes one uplink
    assert ["h3:5201", "web (moderate), by policy, pinned"] in [[row[1], row[-1]] for row in cells(said["flows 2"])]


def test_the_flows_that_are_kept_are_bounded(files, tmp_path):
    sweep = (
        "import socket, time; udp = socket.socket(2, 2); "
        "[(udp.sendto(b'', ('10.0.0.2', port)), port % 20 or time.sleep(0.002)) for port in range(1, 6001)]"
    )
    said = session(files, tmp_path, ["h1 ping -c1 h2", f'h1 {sys.executable} -c "{sweep}"', "flows 1"])

    assert "and 4,095 earlier ones" in said["flows 1"]


class Terminal:
    def __init__(self, words, folder):
        self.pid, self.descriptor = pty.fork()
        if not self.pid:
            os.chdir(folder)
            cache = str(paths.cache(""))
            os.execve(COMMAND[0], [*COMMAND, *words], ENVIRONMENT | {"HOME": str(folder), "SEGLAB_CACHE": cache})

    def type(self, text, until):
        os.write(self.descriptor, text.encode())
        shown, deadline = "", time.monotonic() + PATIENCE
        while until not in shown:
            assert select.select([self.descriptor], [], [], deadline - time.monotonic())[0], shown
            shown += os.read(self.descriptor, 4096).decode()
        return shown

    def status(self):
        wait_until_gone([self.pid])
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


@pytest.mark.parametrize(("ending", "status"), [("exit", 0), ("SIGTERM", 128 + signal.SIGTERM)])
def test_ctrl_c_ends_a_command_and_not_the_lab(files, tmp_path, ending, status):
    terminal = Terminal(keys(files), tmp_path)
    terminal.type("", PROMPT)

    terminal.type("h1 ping h3\n", "icmp_seq=1")
    assert "packets transmitted" in terminal.type("\x03", PROMPT)
    if ending == "exit":
        terminal.type("replay duration=300 load=0\n", "Replaying")
        assert "Interrupt" in terminal.type("\x03", PROMPT)
        assert "48 delivered" in terminal.type("replay duration=0.1 load=0\n", "Report:")
        terminal.type("exit\n", "exit")
    else:
        os.kill(terminal.pid, signal.SIGTERM)

    assert terminal.status() == status
    assert termios.tcgetattr(terminal.descriptor)[3] & termios.ICANON
    assert not list(tmp_path.glob(".*history"))
