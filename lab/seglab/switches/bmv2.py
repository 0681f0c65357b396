"""BMv2: one simple_switch_grpc for each switch."""

import socket
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from seglab.errors import Failure
from seglab.switches.base import CPU_PORT, QUEUES, SwitchSpec
from seglab.switches.process import FIRST_GRPC_PORT, LOOPBACK, SwitchProcess, accepts, free_ports, stop_all

_FIRST_THRIFT_PORT = 19_090


class Bmv2Switches:
    """For a sealed lab only: BMv2's Thrift server listens on every address."""

    def __init__(self, logs: Path, program: Path) -> None:
        self._logs, self._program = logs, program
        self._processes: list[SwitchProcess] = []
        self._grpc_ports: dict[str, int] = {}

    def start(self, specs: Sequence[SwitchSpec]) -> None:
        present = {name for _, name in socket.if_nameindex()}
        for name in (name for spec in specs for name in spec.ports.values() if name not in present):
            raise Failure(f"cannot open {name}: no interface with this name")  # BMv2 would start without it
        ports = zip(free_ports(FIRST_GRPC_PORT), free_ports(_FIRST_THRIFT_PORT), strict=False)
        for spec, (grpc_port, thrift_port) in zip(specs, ports, strict=False):
            self._grpc_ports[spec.name] = grpc_port
            own = ["--device-id", str(spec.device_id), "--thrift-port", str(thrift_port)]
            command = [*bmv2_command(self._program, spec.ports, self.address(spec.name), own), f"--cpu-port={CPU_PORT}"]
            self._processes.append(SwitchProcess(f"switch {spec.name}", command, self._logs / f"{spec.name}.log"))
        for process, port in zip(self._processes, self._grpc_ports.values(), strict=True):
            process.wait_until(partial(accepts, (LOOPBACK, port)))

    def address(self, name: str) -> str:
        return f"{LOOPBACK}:{self._grpc_ports[name]}"

    def check(self) -> None:
        for process in self._processes:
            process.check()

    def drops(self) -> dict[str, int]:
        return {}  # BMv2 counts none

    def pids(self) -> list[int]:
        return [process.child.pid for process in self._processes]

    def stop(self) -> None:
        stop_all(self._processes)
        self._processes = []


def bmv2_command(program: Path, ports: Mapping[int, str], address: str, options: Sequence[str]) -> list[str]:
    """It ends among the target's own options."""
    interfaces = [f"--interface={port}@{name}" for port, name in ports.items()]
    general = ["--no-p4", "--log-console", "--log-level=warn", *interfaces, *options]
    return [str(program), *general, "--", f"--grpc-server-addr={address}", f"--priority-queues={QUEUES}"]
