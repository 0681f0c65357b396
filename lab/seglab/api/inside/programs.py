"""Runs programs on a host."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from seglab import tools
from seglab.errors import BadInput, Failure

_LISTENING = {"tcp": "0A", "tcp6": "0A", "udp": "07", "udp6": "07"}  # the states in /proc/net


def run(host: Any, command: Sequence[str], timeout: float) -> tuple[int, str, str]:
    """The exit status and both outputs. They go to files, which a daemon cannot keep us waiting on."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        program = _start(host, command, out, errors)
        try:
            return program.wait(timeout), _text(out), _text(errors)
        except subprocess.TimeoutExpired:
            os.killpg(program.pid, signal.SIGKILL)
            program.wait()
            raise Failure(f"{command[0]} on {host.name} took more than {timeout:g} s") from None


def serve(host: Any, command: Sequence[str], port: int, timeout: float) -> None:
    with tempfile.TemporaryFile() as log:
        program, deadline = _start(host, command, log, log), time.monotonic() + timeout
        while not _listens(host.pid, port):
            if program.poll() or time.monotonic() > deadline:
                raise Failure(f"{command[0]} on {host.name} does not listen on port {port}\n{_text(log)}".rstrip())
            time.sleep(0.01)


def _start(host: Any, command: Sequence[str], out: IO[bytes], errors: IO[bytes]) -> "subprocess.Popen[bytes]":
    if not command or not shutil.which(str(command[0])):
        name = command[0] if command else ""
        advice = tools.advice(name) if name in tools.DEBIAN_PACKAGES else "give the program, then each argument apart"
        raise BadInput(f"there is no program {name!r}; {advice}")
    return host.popen([str(word) for word in command], stdin=subprocess.DEVNULL, stdout=out, stderr=errors)


def _listens(pid: int, port: int) -> bool:
    return any(
        fields[1].endswith(f":{port:04X}") and fields[3] == state
        for kind, state in _LISTENING.items()
        if (sockets := Path(f"/proc/{pid}/net/{kind}")).exists()
        for fields in map(str.split, sockets.read_text().splitlines())
    )


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")
