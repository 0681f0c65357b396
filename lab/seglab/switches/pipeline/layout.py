"""Where everything lies in one switch's memory. The machine code and the Python that updates it both read this."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from seglab.switches.pipeline.abi import DROP_CAUSES, Unsupported

Json = dict[str, Any]

WORD = 8
LINE = 64
MAX_GIB = 4
DIGEST_QUEUE = 16_384
MULTICAST_GROUPS = 1 << 16
CLONE_SESSIONS = 1 << 15
TRACE_RECORDS = 4_096
PASSES = 1_024  # clones, resubmissions and recirculations that one arrival may cause

DIRECT_BITS = 16  # a key or range field this narrow indexes an array
STRIDE = 8
BLOCK_ENTRIES = 512  # bit vectors are compared this many entries at a time
HASH_MULTIPLIER = 0x9E3779B97F4A7C15


def size_of(bits: int) -> int:
    """The bytes of the smallest machine integer, or row of words, that holds so many bits."""
    return next((size for size in (1, 2, 4) if bits <= 8 * size), -(-bits // 64) * WORD)


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


class Allocator:
    def __init__(self) -> None:
        self.size = 0

    def take(self, size: int, alignment: int = 1) -> int:
        if size < 0:
            raise ValueError("a size is negative")
        start = round_up(self.size, alignment)
        self.size = start + size
        return start


class KeyField(NamedTuple):
    name: str
    kind: str
    target: tuple[str, str]
    bits: int
    mask: int
    shift: int  # in the packed key


class Param(NamedTuple):
    name: str
    bits: int
    offset: int  # from the action's code


class Action(NamedTuple):
    id: int
    name: str
    code: int  # 0 stands for no action
    params: tuple[Param, ...]


class Probe(NamedTuple):
    """Some bits of a key field, and the index's array that maps their value to the entries it allows."""

    field: int
    shift: int
    bits: int
    offset: int

    @property
    def searched(self) -> bool:
        return self.bits > DIRECT_BITS


class TableLayout:
    """A table is an array of rows, the default action in row 0, and an index from keys to row numbers.

    An exact table chains its rows from hash buckets. Any other points to a bit-vector index; see `index`.
    """

    def __init__(self, source: Json, actions: dict[int, Json], widths: dict[tuple[str, str], int], memory: Allocator):
        if source["type"] != "simple":
            raise Unsupported("action profiles and selectors")
        self.source = source
        self.name: str = source["name"]
        self.key = _key_fields(source["key"], widths)
        self.key_bits = sum(field.bits for field in self.key)
        self.size: int = max(source["max_size"], len(source.get("entries", ()))) if self.key else 0
        self.actions = [_action(actions[number], code) for code, number in enumerate(source["action_ids"], 1)]
        self.exact = all(field.kind == "exact" for field in self.key)
        self.prioritised = any(field.kind in ("ternary", "range") for field in self.key)
        self.hashed = self.exact and self.key_bits > DIRECT_BITS

        row = Allocator()
        self.key_size = round_up(self.key_bits, 64) // 8 if self.hashed else 0
        self.key_at = row.take(self.key_size)
        self.next_at = row.take(4 if self.hashed else 0)
        self.call_size = 2 + max((sum(size_of(p.bits) for p in action.params) for action in self.actions), default=0)
        self.call_at = row.take(self.call_size)
        self.last_hit_at = row.take(WORD, WORD) if source.get("support_timeout") else None
        self.counter_at = row.take(2 * WORD, WORD) if source.get("with_counters") else None
        self.row_size = round_up(row.size, WORD)
        self.rows = memory.take((self.size + 1) * self.row_size, LINE)

        if self.exact:
            self.bucket_bits = self.size.bit_length() if self.hashed else self.key_bits
            self.buckets = memory.take(4 << self.bucket_bits, LINE)
        else:
            self.index = memory.take(WORD, WORD)
            self.one_word = self.size < 64  # the last bit is left for a miss
            index = Allocator()
            self.blocks_at = index.take(WORD)
            self.probes = _probes(self.key, index)
            self.row_numbers_at = index.size

    def row(self, number: int) -> int:
        return self.rows + number * self.row_size


def _key_fields(key: list[Json], widths: dict[tuple[str, str], int]) -> list[KeyField]:
    fields, shift = [], 0
    for item in key:
        kind = {"optional": "ternary"}.get(item["match_type"], item["match_type"])
        if kind not in ("exact", "lpm", "ternary", "range"):
            raise Unsupported(f"the match kind {kind}")
        header, name = item["target"]
        bits = widths[header, name]
        if not bits:
            raise Unsupported("a varbit field as a table key")
        if kind == "range" and bits > 64:
            raise Unsupported("a range key of over 64 bits")
        mask = int(item["mask"], 16) if item.get("mask") else (1 << bits) - 1
        fields.append(KeyField(item.get("name", f"{header}.{name}"), kind, (header, name), bits, mask, shift))
        shift += bits
    return fields


def _action(source: Json, code: int) -> Action:
    call = Allocator()
    call.take(2)
    params = (Param(p["name"], p["bitwidth"], call.take(size_of(p["bitwidth"]))) for p in source["runtime_data"])
    return Action(source["id"], source["name"], code, tuple(params))


def _probes(key: list[KeyField], index: Allocator) -> list[Probe]:
    probes = []
    for number, field in enumerate(key):
        stride = field.bits if field.kind == "range" else STRIDE
        for shift in range(0, field.bits, stride):
            bits = min(stride, field.bits - shift)
            probes.append(Probe(number, shift, bits, index.take(WORD << bits if bits <= DIRECT_BITS else WORD)))
    return probes


@dataclass(frozen=True)
class Array:
    offset: int
    size: int
    bits: int


class Digest(NamedTuple):
    name: str
    fields: list[tuple[str, str]]
    widths: list[int]


class Layout:
    """Offsets from the start of a switch's memory, which begins as zeros."""

    def __init__(self, source: Json) -> None:
        if len(source["parsers"]) != 1:
            raise Unsupported("architectures other than v1model")
        for extern in source.get("extern_instances", ()):
            raise Unsupported(f"the extern {extern['type']}")
        self.source = source
        types = {kind["name"]: kind["fields"] for kind in source["header_types"]}
        widths = {
            (header["name"], name): 0 if bits == "*" else bits
            for header in source["headers"]
            for name, bits, *_ in [*types[header["header_type"]], ("$valid$", 1)]
        }
        memory = Allocator()
        self.lock, self.queues, self.random, self.digests_written, self.digests_read, self.traced = (
            memory.take(WORD) for _ in range(6)
        )
        self.drops = memory.take(WORD * len(DROP_CAUSES))

        actions = {action["id"]: action for action in source["actions"]}
        self.tables = {
            table["name"]: TableLayout(table, actions, widths, memory)
            for pipeline in source["pipelines"]
            for table in pipeline["tables"]
        }
        self.registers = {
            r["name"]: Array(memory.take(r["size"] * size_of(r["bitwidth"]), LINE), r["size"], r["bitwidth"])
            for r in source.get("register_arrays", ())
        }
        self.counters = {
            c["name"]: Array(memory.take(c["size"] * 2 * WORD, LINE), c["size"], 128)
            for c in source.get("counter_arrays", ())
            if not c.get("is_direct")
        }

        # A record is a word that says which digest or table, then its fields, packed from the low bit.
        self.digests = {}
        for digest in source.get("learn_lists", ()):
            if any(element["type"] != "field" for element in digest["elements"]):
                raise Unsupported("a constant in a digest")
            fields = [tuple(element["value"]) for element in digest["elements"]]
            self.digests[digest["id"]] = Digest(digest["name"], fields, [widths[field] for field in fields])
        self.digest_size = WORD + round_up(max((sum(d.widths) for d in self.digests.values()), default=0), 64) // 8
        self.digest_queue = memory.take(DIGEST_QUEUE * self.digest_size, LINE)
        self.trace_size = 2 * WORD + round_up(max((t.key_bits for t in self.tables.values()), default=0), 64) // 8
        self.trace = memory.take(TRACE_RECORDS * self.trace_size, LINE)

        # Each is the address of (port, instance) pairs of words, which a port of -1 ends.
        self.multicast_groups = memory.take(MULTICAST_GROUPS * WORD, LINE)
        self.clone_sessions = memory.take(CLONE_SESSIONS * WORD, LINE)

        # A waiting packet is a copy of every field, two words for a varbit, and a few of the switch's own.
        self.job_size = round_up(sum(size_of(bits or 128) + 1 for bits in widths.values()), WORD) + 32 * WORD
        self.jobs = memory.take(PASSES * self.job_size, LINE)
        self.size = memory.size
        if self.size > MAX_GIB << 30:
            raise Unsupported(f"over {MAX_GIB} GiB of tables and registers")
