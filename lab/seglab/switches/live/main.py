"""The built-in switch's process. Its standard input is a socket to the lab, and it ends when that closes."""

import asyncio
import gc
import json
import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba

from seglab.errors import Failure
from seglab.switches.base import SwitchSpec
from seglab.switches.live import loop
from seglab.switches.live.fabric import Fabric
from seglab.switches.runtime.schema import load_program
from seglab.switches.runtime.service import serve
from seglab.wire.layout import STATE


class Commands:
    """What `BuiltinSwitches` may ask."""

    def __init__(self) -> None:
        self._fabric: Fabric | None = None

    async def start(self, address: str, switches: list[Any]) -> None:
        self._fabric = Fabric(
            [SwitchSpec(name=name, device_id=id_, ports=dict(ports)) for name, id_, ports in switches]
        )
        self._server = await serve({device.id: device for device in self._fabric.devices}, address)

    async def copy_only(self, routes: dict[str, Any], shift: int) -> None:
        assert self._fabric is not None
        self._fabric.copy_only(routes, shift)

    async def drops(self) -> dict[str, int]:
        return self._fabric.drops() if self._fabric else {}


async def obey() -> None:
    commands = Commands()
    reader, writer = await asyncio.open_connection(sock=socket.socket(fileno=0), limit=1 << 26)
    while line := await reader.readline():
        name, arguments = json.loads(line)
        try:
            answer = None, await getattr(commands, name)(**arguments)
        except Failure as failure:
            answer = str(failure), None  # type: ignore[assignment]
        writer.write(json.dumps(answer).encode() + b"\n")
    os._exit(0)  # the forwarding thread must not outlive the memory that it uses


def main(programs: list[str]) -> None:
    loop.run.compile((numba.from_dtype(STATE), numba.from_dtype(loop.FABRIC)))
    for program in programs:
        with suppress(Failure):  # the controller is told when it sends the program
            load_program(Path(program).read_bytes())
    gc.freeze()
    gc.set_threshold(100_000)  # entries come in tens of thousands, and hold no cycles
    gc.enable()
    asyncio.run(obey())
