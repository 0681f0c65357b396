"""A switch's process, with its log."""

import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from seglab.errors import Failure

LOOPBACK = "127.0.0.1"
FIRST_GRPC_PORT = 9_559  # P4Runtime's registered port
PATIENCE_SECONDS = 120
_LOG_LINES = 12


class SwitchProcess:
    def __init__(self, name: str, command: Sequence[str], log: Path, **options: Any) -> None:
        self.name, self._log = name, log
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("wb") as output:
            options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, **options}
            try:
                # In its own session, so that Ctrl-C reaches the lab alone, which then stops it.
                self.child = subprocess.Popen(command, start_new_session=True, **options)
            except OSError as error:
                raise Failure(f"cannot start {command[0]}: {error.strerror}") from error

    def check(self) -> None:
        status = self.child.poll()
        if status is not None:
            cause = f"exit status {status}" if status >= 0 else signal.strsignal(-status)
            raise self._failure(f"died ({cause})")

    def wait_until(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not ready():
            self.check()
            if time.monotonic() > deadline:
                raise self._failure(f"did not start in {PATIENCE_SECONDS} s")
            time.sleep(0.005)

    def _failure(self, what: str) -> Failure:
        """With the log's text, since the file goes with the lab."""
        ending = self._log.read_text(errors="replace").splitlines()[-_LOG_LINES:]
        return Failure("\n  ".join([f"{self.name} {what}; its log {'ends:' if ending else 'is empty'}", *ending]))


def stop_all(processes: Sequence[SwitchProcess]) -> None:
    """A switch has nothing to save."""
    for process in processes:
        process.child.kill()
    for process in processes:
        process.child.wait()


def free_ports(first: int) -> Iterator[int]:
    """Unused TCP ports, counting up, so that a lab's addresses are the same on every run."""
    for port in range(first, 32_768):
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind((LOOPBACK, port))
            except OSError:
                continue
        yield port


def accepts(address: str | tuple[str, int]) -> bool:
    """Whether something listens at a socket's path, or at a host and port."""
    with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as probe:
        return probe.connect_ex(address) == 0
