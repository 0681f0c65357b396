"""The process that holds a lab. It seals itself, so its parent keeps the real network."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import tempfile
import weakref
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from seglab import paths
from seglab.api.channel import decode, encode
from seglab.errors import BadInput, Failure


class LabProcess:
    def __init__(self) -> None:
        stack = ExitStack()
        self._finalizer = weakref.finalize(self, _end, os.getpid(), stack)
        self._log = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._logged = 0
        ours, theirs = socket.socketpair()
        watched, lifeline = os.pipe()
        stack.callback(os.close, lifeline)
        with ours, theirs, open(watched, "rb"):  # noqa: PTH123
            self._line = stack.enter_context(ours.makefile("rwb"))
            child = subprocess.Popen(
                [sys.executable, "-m", "seglab.api.inside.serve", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=(theirs.fileno(), watched),
                cwd=paths.PACKAGE.parent,  # `-m` imports from the working folder first
                start_new_session=True,  # a Ctrl-C in a debugger is not meant for the lab
            )
            stack.callback(child.wait)
            stack.callback(child.kill)
            # The kernel kills the child when the pipe's other end closes, however this process ends. Unlike
            # PR_SET_PDEATHSIG, this does not depend on the thread that started it.
            fcntl.fcntl(watched, fcntl.F_SETOWN, child.pid)
            fcntl.fcntl(watched, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(watched, fcntl.F_SETFL, os.O_ASYNC)

    @property
    def running(self) -> bool:
        return self._finalizer.alive

    def call(self, method: str, *arguments: object) -> Any:
        __tracebackhide__ = True
        if not self.running:
            raise Failure("this lab is closed")
        request = encode([str(Path.cwd()), method, arguments])
        try:
            self._line.write(request)
            self._line.flush()
            answer = self._line.readline()
        except ConnectionError:
            answer = b""
        except BaseException:
            self.close()  # or this answer would be taken for the next one
            raise
        said = self._new_output()
        if not answer:
            self.close()
            raise Failure(f"the lab's process ended\n{said}".rstrip())
        sys.stderr.write(said)
        status, result = decode(answer)
        if status:
            raise (BadInput if status == BadInput.exit_status else Failure)(result)
        return result

    def close(self) -> None:
        self._finalizer()

    def _new_output(self) -> str:
        log = self._log.fileno()
        output = os.pread(log, os.fstat(log).st_size - self._logged, self._logged)
        self._logged += len(output)
        return output.decode(errors="replace")


def _end(owner: int, stack: ExitStack) -> None:
    if os.getpid() == owner:  # a forked copy of this process must leave the lab alone
        with suppress(ConnectionError):  # a request that a dead lab never took
            stack.close()
