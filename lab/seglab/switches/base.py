"""What a lab asks of its switches, whichever kind they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

CPU_PORT = 510
QUEUES = 8  # priorities on each port


@dataclass(frozen=True, kw_only=True)
class SwitchSpec:
    name: str
    device_id: int
    ports: Mapping[int, str]  # port number to interface, in this network namespace


class Switches(Protocol):
    """A lab's switches. They start with no program; a controller gives them one over P4Runtime."""

    def start(self, specs: Sequence[SwitchSpec]) -> None:
        """Return once every switch accepts P4Runtime connections."""

    def address(self, name: str) -> str:
        """That switch's gRPC address."""

    def check(self) -> None:
        """Raise Failure, with the switch's name and the end of its log, if one has died."""

    def drops(self) -> dict[str, int]:
        """Frames that the switches know they dropped, by cause."""

    def pids(self) -> list[int]: ...

    def stop(self) -> None: ...
