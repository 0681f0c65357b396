"""One switch that runs a program."""

import ctypes
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seglab.errors import BadInput
from seglab.switches.pipeline.abi import ARRIVAL, DEPARTURE, DROP_CAUSES
from seglab.switches.pipeline.layout import CLONE_SESSIONS, DIGEST_QUEUE, MULTICAST_GROUPS, WORD, Array, size_of
from seglab.switches.pipeline.memory import Memory, Patch, zeroed
from seglab.switches.pipeline.program import Program
from seglab.switches.pipeline.tables import Entry, Table

# Arrays are run a batch at a time, small enough to stay in the CPU's cache.
BATCH_BYTES = 128 << 10
BATCH_DEPARTURES = 1 << 20
SCRATCH_BYTES = 64 << 20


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
    """One thread at a time may change it, while any other forwards. A priority of `queues` or more is dropped."""

    def __init__(self, program: Program, *, queues: int = 8) -> None:
        self.program = program
        self._layout = layout = program.layout
        self._memory = memory = Memory(program)
        self._patch = Patch()
        self._words = memory.view(0, np.int64, layout.drops // WORD + len(DROP_CAUSES))
        self._words[layout.queues // WORD] = queues

        self.state = memory.address  # the first argument of `forward`
        self.tables = {name: Table(table, memory, self._patch) for name, table in layout.tables.items()}
        # Live views. A counter is a row of packets and bytes; a register cell over 64 bits a row of words, low first.
        self.counters = {name: self._cells(array) for name, array in layout.counters.items()}
        self.registers = {name: self._cells(array) for name, array in layout.registers.items()}
        self.commit()

    def commit(self, now_us: int = 0) -> None:
        """Let packets see the table changes made so far, all at once. Rebuilds each changed table's index."""
        for table in self.tables.values():
            table.prepare_commit(now_us)
        self._memory.apply(self._patch)

    def set_multicast_group(self, group: int, replicas: Sequence[tuple[int, int]] | None) -> None:
        """Replicas are (port, instance). None deletes the group. Takes effect at once."""
        if not 0 < group < MULTICAST_GROUPS:
            raise BadInput(f"multicast group {group} is not between 1 and {MULTICAST_GROUPS - 1}")
        self._set_replicas(self._layout.multicast_groups + group * WORD, replicas)

    def set_clone_session(self, session: int, replicas: Sequence[tuple[int, int]] | None) -> None:
        """As `set_multicast_group`."""
        if not 0 <= session < CLONE_SESSIONS:
            raise BadInput(f"clone session {session} is not between 0 and {CLONE_SESSIONS - 1}")
        self._set_replicas(self._layout.clone_sessions + session * WORD, replicas)

    def take_digests(self) -> list[tuple[str, tuple[int, ...]]]:
        """Empty the bounded queue: each digest's name and field values, oldest first. Cheap when there is none."""
        layout, digests = self._layout, []
        written = int(self._words[layout.digests_written // WORD])
        for number in range(self._words[layout.digests_read // WORD], written):
            record = self._read(layout.digest_queue + number % DIGEST_QUEUE * layout.digest_size, layout.digest_size)
            kind, packed = record % (1 << 64), record >> 64
            digests.append((layout.digests[kind].name, _unpack(packed, layout.digests[kind].widths)))
        self._words[layout.digests_read // WORD] = written
        return digests

    def drops(self) -> dict[str, int]:
        """Frames dropped so far, for each of DROP_CAUSES."""
        return dict(zip(DROP_CAUSES, self._words[self._layout.drops // WORD :].tolist(), strict=True))

    def process(
        self,
        frames: NDArray[np.uint8],
        lengths: NDArray[np.integer],
        ports: NDArray[np.integer],
        times: NDArray[np.integer],
    ) -> Frames:
        """Run rows in order. A row may be cut short of its wire length, after its headers. Times are microseconds."""
        count, width = frames.shape
        if count and lengths.min() < 0:
            raise BadInput("a frame's length is negative")
        step = max(1, BATCH_BYTES // max(width, 64))
        batch = np.empty((min(count, step), width), np.uint8)
        arrivals = np.empty(len(batch), ARRIVAL)
        arrivals["address"] = batch.ctypes.data + width * np.arange(len(batch))
        out = Frames(np.empty((count, width), np.uint8), *np.empty((3, count), np.int64))
        done = 0
        for start in range(0, count, step):
            size = min(step, count - start)
            rows = slice(start, start + size)
            arrivals = arrivals[:size]
            batch[:size] = frames[rows]
            arrivals["length"], arrivals["port"], arrivals["time"] = lengths[rows], ports[rows], times[rows]
            np.minimum(arrivals["length"], width, out=arrivals["stored"])
            departures = self._forward(self.program.forward, arrivals)

            rows = slice(done, done + len(departures))
            if rows.stop > len(out.data):
                out = Frames._make(np.resize(column, (2 * rows.stop, *column.shape[1:])) for column in out)
            self.program.gather(departures.ctypes.data, len(departures), out.data[rows].ctypes.data, width)
            out.lengths[rows], out.ports[rows] = departures["length"], departures["port"]
            np.add(departures["source"], start, out=out.sources[rows])
            done = rows.stop
        return Frames._make(column[:done] for column in out)

    def send(self, frame: bytes, port: int, now_us: int = 0) -> list[tuple[int, bytes]]:
        """Run one frame; return each port and frame that leaves."""
        return self._send(self.program.forward, frame, port, now_us)

    def trace(self, frame: bytes, port: int, now_us: int = 0) -> Trace:
        """As `send`, state changes included, with every table that was applied."""
        layout = self._layout
        self._words[layout.traced // WORD] = 0
        outputs = self._send(self.program.forward_traced, frame, port, now_us)
        records = range(self._words[layout.traced // WORD])
        lookups = [self._lookup(self._read(layout.trace + n * layout.trace_size, layout.trace_size)) for n in records]
        return Trace(lookups, outputs)

    def _lookup(self, record: int) -> Lookup:
        number, row = _unpack(record, (64, 64))
        table = list(self.tables.values())[number]
        values = _unpack(record >> 128, (field.bits for field in table.layout.key))
        key = {field.name: value for field, value in zip(table.layout.key, values, strict=True)}
        entry = table.entry_in(row)
        action, params = (entry.action, entry.params) if entry else table.default or ("", ())
        names = [param.name for known in table.layout.actions if known.name == action for param in known.params]
        return Lookup(table.layout.name, key, entry, action, dict(zip(names, params, strict=False)))

    def _send(self, forward: Callable[..., int], frame: bytes, port: int, now_us: int) -> list[tuple[int, bytes]]:
        data = np.frombuffer(bytearray(frame), np.uint8)
        departures = self._forward(forward, np.array([(data.ctypes.data, len(data), len(data), port, now_us)], ARRIVAL))
        return [(port, ctypes.string_at(address, stored)) for address, stored, _, port, _ in departures.tolist()]

    def _forward(self, forward: Callable[..., int], arrivals: NDArray[Any]) -> NDArray[Any]:
        departures, room = self._outbox
        return departures[: forward(self.state, arrivals.ctypes.data, len(arrivals), *room)]

    @functools.cached_property
    def _outbox(self) -> tuple[NDArray[Any], tuple[int, int, int, int]]:
        """Rows for departures, and the last four arguments of `forward`."""
        size = BATCH_DEPARTURES * DEPARTURE.itemsize
        space = zeroed(size + SCRATCH_BYTES)
        address = space.ctypes.data
        return space[:size].view(DEPARTURE), (address, BATCH_DEPARTURES, address + size, SCRATCH_BYTES)

    def _set_replicas(self, offset: int, replicas: Sequence[tuple[int, int]] | None) -> None:
        patch = Patch()
        patch.point(offset, np.array([*replicas, (-1, 0)], np.int64) if replicas else None)
        self._memory.apply(patch)

    def _cells(self, array: Array) -> NDArray[np.unsignedinteger]:
        size = size_of(array.bits)
        if size <= WORD:
            return self._memory.view(array.offset, f"u{size}", array.size)
        return self._memory.view(array.offset, np.uint64, array.size * size // WORD).reshape(-1, size // WORD)

    def _read(self, offset: int, size: int) -> int:
        return int.from_bytes(self._memory.bytes.data[offset : offset + size], "little")


def _unpack(packed: int, widths: Iterable[int]) -> tuple[int, ...]:
    values = []
    for bits in widths:
        values.append(packed & ((1 << bits) - 1))
        packed >>= bits
    return tuple(values)
