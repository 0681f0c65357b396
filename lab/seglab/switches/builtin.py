"""The built-in switch: one process for all of a lab's switches, asked in lines of JSON."""

import json
import os
import socket
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from seglab.errors import Failure
from seglab.paths import PACKAGE
from seglab.switches.base import SwitchSpec
from seglab.switches.process import FIRST_GRPC_PORT, LOOPBACK, PATIENCE_SECONDS, SwitchProcess, free_ports, stop_all


class BuiltinSwitches:
    """`program` is the BMv2 JSON that a controller will send. It is compiled ahead, or that request might time out."""

    def __init__(self, logs: Path, program: Path | None = None) -> None:
        self._line, theirs = socket.socketpair()
        self._line.settimeout(PATIENCE_SECONDS)
        self._answers = self._line.makefile("rb")
        self._asking = threading.Lock()
        self._address = ""
        search_path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
        ahead = [str(program.absolute())] if program else []
        with theirs:
            self._process = SwitchProcess(
                "the built-in switch",
                [sys.executable, "-X", "faulthandler", "-m", "seglab.switches.live", *ahead],
                logs / "builtin.log",
                stdin=theirs,
                env={**os.environ, "PYTHONPATH": search_path, "OPENBLAS_NUM_THREADS": "1"},
                cwd=PACKAGE.parent,  # `-m` imports from the working folder first
            )

    def start(self, specs: Sequence[SwitchSpec]) -> None:
        self._address = f"{LOOPBACK}:{next(free_ports(FIRST_GRPC_PORT))}"
        self._process.name = f"the built-in switch ({', '.join(spec.name for spec in specs)})"
        switches = [(spec.name, spec.device_id, list(spec.ports.items())) for spec in specs]
        self._ask("start", address=self._address, switches=switches)

    def copy_only(self, routes: Mapping[str, Mapping[int, int]], shift: int = 0) -> None:
        """Run no program, and copy frames unchanged: the limit that benchmarks compare with.

        Each switch's routes give the output port for a byte of the IPv4 destination, `address >> shift & 255`.
        """
        self._ask("copy_only", routes={name: list(table.items()) for name, table in routes.items()}, shift=shift)

    def address(self, name: str) -> str:
        return self._address

    def check(self) -> None:
        self._process.check()

    def drops(self) -> dict[str, int]:
        return self._ask("drops")

    def pids(self) -> list[int]:
        return [self._process.child.pid]

    def stop(self) -> None:
        stop_all([self._process])
        self._answers.close()
        self._line.close()

    def _ask(self, command: str, **arguments: Any) -> Any:
        try:
            with self._asking:
                self._line.sendall(json.dumps([command, arguments]).encode() + b"\n")
                line = self._answers.readline()
        except TimeoutError:
            raise Failure(f"{self._process.name} did not answer in {PATIENCE_SECONDS} s") from None
        except ConnectionError:
            line = b""
        if not line:
            self._process.wait_until(lambda: False)  # it is dying; this reports how
        error, result = json.loads(line)
        if error:
            raise Failure(error)
        return result
