"""One switch's match-action tables, in BMv2's terms."""

import heapq
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seglab.errors import Failure
from seglab.switches.pipeline.index import index_of
from seglab.switches.pipeline.layout import HASH_MULTIPLIER, WORD, Json, KeyField, TableLayout
from seglab.switches.pipeline.memory import Memory, Patch

WORD_MASK = (1 << 64) - 1

# One item a key field, in the JSON's order, wildcards included.
# exact: value; lpm: (value, prefix length); ternary and optional: (value, mask); range: (low, high).
Key = tuple[int | tuple[int, int], ...]


class Entry(NamedTuple):
    key: Key
    action: str
    params: tuple[int, ...] = ()
    priority: int = 0  # the lowest wins; 0 in exact and lpm tables
    timeout_us: int = 0  # 0: never idle


class DuplicateEntry(Failure):
    """The table already has that key and priority."""


class NoSuchEntry(Failure):
    """The table has no such key and priority."""


class TableFull(Failure):
    """The table holds as many entries as the program declares."""


class Table:
    """Changes show here at once, and reach packets at `Pipeline.commit`. The caller checks values against widths."""

    def __init__(self, layout: TableLayout, memory: Memory, patch: Patch) -> None:
        self.layout = layout
        self.entries: dict[tuple[Key, int], Entry] = {}  # by key and priority, the program's own included; read only
        self.default: tuple[str, tuple[int, ...]] | None = None
        self._memory = memory
        self._patch = patch
        self._actions = {action.name: action for action in layout.actions}
        self._row_of: dict[tuple[Key, int], int] = {}
        self._entry_in: dict[int, Entry] = {}
        self._free_rows: list[int] = []  # lowest first, as BMv2 reuses handles: that settles ties of priority
        self._new_rows: list[int] = []
        self._chains: dict[int, list[int]] = {}  # a bucket's rows, last first
        self._index_stale = not layout.exact
        if layout.last_hit_at is not None:
            self._last_hits = memory.view(layout.rows + layout.last_hit_at, np.int64, layout.size + 1, layout.row_size)
            self._timeouts = np.zeros(layout.size + 1, np.int64)

        self.set_default(None)
        for entry in layout.source.get("entries", ()):
            key = tuple(_own_match(*pair) for pair in zip(layout.key, entry["match_key"], strict=True))
            priority = entry["priority"] if layout.prioritised else 0
            self.insert(Entry(key, *self._own_call(entry["action_entry"]), priority))

    def insert(self, entry: Entry) -> None:
        layout, identity = self.layout, (entry.key, entry.priority)
        if identity in self.entries:
            raise DuplicateEntry(f"table {layout.name} already has this entry")
        if len(self.entries) >= layout.size:
            raise TableFull(f"table {layout.name} is full, with {layout.size:,} entries")
        call = self._encode(entry.action, entry.params)
        row = self._row_of[identity] = heapq.heappop(self._free_rows) if self._free_rows else len(self.entries) + 1
        self._patch.write(layout.row(row), call << 8 * layout.call_at, layout.row_size)
        self._record(entry, row)
        self._new_rows.append(row)
        if layout.exact:
            self._link(entry.key, row)
        else:
            self._index_stale = True

    def modify(self, entry: Entry) -> None:
        row = self._find(entry.key, entry.priority)
        self._write_call(row, self._encode(entry.action, entry.params))
        self._record(entry, row)

    def delete(self, key: Key, priority: int = 0) -> None:
        row = self._find(key, priority)
        del self.entries[key, priority], self._row_of[key, priority], self._entry_in[row]
        heapq.heappush(self._free_rows, row)
        if self.layout.last_hit_at is not None:
            self._timeouts[row] = 0
        if self.layout.exact:
            self._unlink(key, row)
        else:
            self._index_stale = True

    def set_default(self, action: str | None, params: tuple[int, ...] = ()) -> None:
        """None restores the program's own."""
        own = self.layout.source.get("default_entry")
        default = (action, params) if action is not None else self._own_call(own) if own else None
        self._write_call(0, self._encode(*default) if default else 0)
        self.default = default

    def last_hit(self, key: Key, priority: int = 0) -> int:
        """The time of the entry's last packet, or else of the commit that added it. Needs `support_timeout`."""
        return int(self._last_hits[self._find(key, priority)])

    def idle(self, now_us: int) -> list[Entry]:
        """The entries whose timeout has run out."""
        if self.layout.last_hit_at is None:
            return []
        used = len(self.entries) + len(self._free_rows) + 1
        timeouts = self._timeouts[:used]
        rows = np.flatnonzero((timeouts > 0) & (now_us - self._last_hits[:used] >= timeouts))
        return [self._entry_in[row] for row in rows.tolist()]

    def counter(self, key: Key, priority: int = 0) -> NDArray[np.uint64]:
        """A live, writable view of the entry's direct counter: packets, bytes."""
        if self.layout.counter_at is None:
            raise Failure(f"table {self.layout.name} has no direct counter")
        return self._memory.view(self.layout.row(self._find(key, priority)) + self.layout.counter_at, np.uint64, 2)

    def entry_in(self, row: int) -> Entry | None:
        return self._entry_in.get(row)

    def prepare_commit(self, now_us: int) -> None:
        layout = self.layout
        if layout.last_hit_at is not None:
            for row in self._new_rows:
                self._patch.write(layout.row(row) + layout.last_hit_at, now_us, WORD)
        self._new_rows.clear()
        if self._index_stale:
            rows = tuple(sorted(self._entry_in, key=self._rank))
            self._patch.point(layout.index, index_of(layout, tuple(self._entry_in[row].key for row in rows), rows))
            self._index_stale = False

    def _rank(self, row: int) -> tuple[int, int]:
        entry = self._entry_in[row]
        if self.layout.prioritised:
            return entry.priority, row
        return -next(match[1] for match in entry.key if isinstance(match, tuple)), row

    def _find(self, key: Key, priority: int) -> int:
        row = self._row_of.get((key, priority))
        if row is None:
            raise NoSuchEntry(f"table {self.layout.name} has no such entry")
        return row

    def _record(self, entry: Entry, row: int) -> None:
        self.entries[entry.key, entry.priority] = self._entry_in[row] = entry
        if self.layout.last_hit_at is not None:
            self._timeouts[row] = entry.timeout_us

    def _encode(self, name: str, values: tuple[int, ...]) -> int:
        action = self._actions[name]
        call = action.code
        for param, value in zip(action.params, values, strict=True):
            call |= value << 8 * param.offset
        return call

    def _write_call(self, row: int, call: int) -> None:
        self._patch.write(self.layout.row(row) + self.layout.call_at, call, self.layout.call_size)

    def _own_call(self, source: Json) -> tuple[str, tuple[int, ...]]:
        action = next(action for action in self.layout.actions if action.id == source["action_id"])
        values = zip(source.get("action_data", ()), action.params, strict=True)
        return action.name, tuple(int(value, 16) % (1 << param.bits) for value, param in values)

    def _bucket(self, key: Any) -> tuple[int, int]:
        """The packed key and its bucket, as the machine code computes them."""
        layout, packed = self.layout, 0
        for field, value in zip(layout.key, key, strict=True):
            packed |= (value & field.mask) << field.shift
        if not layout.hashed:
            return packed, packed
        mixed = 0
        for shift in range(0, layout.key_bits, 64):
            mixed = (mixed ^ mixed >> 32 ^ packed >> shift) * HASH_MULTIPLIER & WORD_MASK
        return packed, mixed >> (64 - layout.bucket_bits)

    def _link(self, key: Key, row: int) -> None:
        layout = self.layout
        packed, bucket = self._bucket(key)
        chain = self._chains.setdefault(bucket, [])
        if layout.hashed:
            following = chain[-1] if chain else 0
            self._patch.write(
                layout.row(row) + layout.key_at, packed | following << 8 * layout.key_size, layout.call_at
            )
        self._patch.write(layout.buckets + 4 * bucket, row, 4)
        chain.append(row)

    def _unlink(self, key: Key, row: int) -> None:
        layout = self.layout
        _, bucket = self._bucket(key)
        chain = self._chains[bucket]
        place = chain.index(row)
        del chain[place]
        following = chain[place - 1] if place else 0
        if place == len(chain):
            self._patch.write(layout.buckets + 4 * bucket, following, 4)
        elif layout.hashed:
            self._patch.write(layout.row(chain[place]) + layout.next_at, following, 4)
        if not chain:
            del self._chains[bucket]


def _own_match(field: KeyField, source: Json) -> int | tuple[int, int]:
    def number(name: str) -> int:
        return int(source[name], 16) % (1 << field.bits)

    if field.kind == "exact":
        return number("key")
    if field.kind == "range":
        return number("start"), number("end")
    if field.kind == "lpm":
        return number("key"), source["prefix_length"]
    return number("key") & number("mask"), number("mask")
