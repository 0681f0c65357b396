"""One switch that runs a program."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seglab.switches.pipeline.program import Program
from seglab.switches.pipeline.tables import Entry, Table


class Frames(NamedTuple):
    data: NDArray[np.uint8]  # a row a frame, cut to the width of the input
    lengths: NDArray[np.int64]  # on the wire
    ports: NDArray[np.int64]
    sources: NDArray[np.int64]  # the input row that caused each


class Lookup(NamedTuple):
    table: str
    key: dict[str, int]
    entry: Entry | None  # None on a miss
    action: str
    params: dict[str, int]


class Trace(NamedTuple):
    lookups: list[Lookup]
    outputs: list[tuple[int, bytes]]  # port and frame


class Pipeline:
    """One thread at a time may change it, while any other forwards."""

    state: int  # the address that `forward` takes
    tables: dict[str, Table]
    counters: dict[str, NDArray[np.uint64]]  # live views, a row a cell: packets, bytes
    registers: dict[str, NDArray[np.unsignedinteger]]  # live views; cells over 64 bits are rows of words, low first

    def __init__(self, program: Program, *, queues: int = 8) -> None:
        raise NotImplementedError

    def commit(self, now_us: int = 0) -> None:
        """Let packets see the table changes made so far. Rebuilds each changed table's index, so call it a batch."""
        raise NotImplementedError

    def set_multicast_group(self, group: int, replicas: Sequence[tuple[int, int]] | None) -> None:
        """Replicas are (port, instance). None deletes the group. Takes effect at once."""
        raise NotImplementedError

    def set_clone_session(self, session: int, replicas: Sequence[tuple[int, int]] | None) -> None:
        """As `set_multicast_group`."""
        raise NotImplementedError

    def take_digests(self) -> list[tuple[str, tuple[int, ...]]]:
        """Empty the bounded queue: each digest's name and field values, oldest first. Cheap when there is none."""
        raise NotImplementedError

    def drops(self) -> dict[str, int]:
        """Frames dropped so far, for each of DROP_CAUSES."""
        raise NotImplementedError

    def process(
        self,
        frames: NDArray[np.uint8],
        lengths: NDArray[np.integer],
        ports: NDArray[np.integer],
        times: NDArray[np.integer],
    ) -> Frames:
        """Run rows in order. A row may be cut short of its wire length, after its headers. Times are microseconds."""
        raise NotImplementedError

    def send(self, frame: bytes, port: int, now_us: int = 0) -> list[tuple[int, bytes]]:
        """Run one frame; return each port and frame that leaves."""
        raise NotImplementedError

    def trace(self, frame: bytes, port: int, now_us: int = 0) -> Trace:
        """As `send`, state changes included, with every table that was applied."""
        raise NotImplementedError
