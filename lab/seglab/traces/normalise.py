"""Checks a flow table from outside, and gives it the columns and the order that FlowTable promises."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from seglab.errors import BadInput
from seglab.traces import cells
from seglab.traces.arrays import lists, offsets_of, to_arrow, to_numpy, whole
from seglab.traces.cells import BadCell, column_key
from seglab.traces.table import FULL_SCHEMA, KEPT_PACKETS, LATEST_US

SPLITS = ("train", "validation", "test")
SPLIT_SPELLINGS = {"training": "train", "val": "validation", "valid": "validation", "testing": "test"}
LONGEST = 2**31 - 1


def source_columns(names: Sequence[str], label_column: str | None) -> dict[str, str]:
    """For each of our columns that the file has, its name there."""
    found = {}
    for ours in FULL_SCHEMA.names:
        wanted = label_column if ours == "label" and label_column else ours
        theirs = [name for name in names if column_key(name) == column_key(wanted)]
        if len(theirs) > 1:
            raise BadInput(f"it has two columns named {wanted}")
        if theirs:
            found[ours] = theirs[0]
        elif wanted in ("lengths", label_column):
            raise BadInput(f"it has no {wanted} column, only {', '.join(names)[:200]}")
    return found


def normalise(source: pa.Table, label_column: str | None = None) -> pa.Table:
    """The same rows in FULL_SCHEMA. Raises BadCell."""
    names = source_columns(source.column_names, label_column)
    raw = {name: whole(source[names[name]]) if name in names else pa.nulls(len(source)) for name in FULL_SCHEMA.names}
    for field in FULL_SCHEMA:
        if pa.types.is_nested(raw[field.name].type) and not pa.types.is_nested(field.type):
            raise BadInput(f"its {field.name} column must hold one plain value a row, not {raw[field.name].type}")
    counts, lengths = _number_lists(raw["lengths"], "lengths", -LONGEST, LONGEST)
    cells.refuse(counts == 0, raw["lengths"], "lengths", "one packet or more")
    _refuse_items(lengths == 0, counts, "lengths holds a 0; a packet's length is positive or negative, with no padding")
    timed, times = _number_lists(raw["times_us"], "times_us", -LATEST_US, LATEST_US)
    cells.refuse((timed > 0) & (timed != counts), raw["times_us"], "times_us", "as many times as there are lengths")
    packets = cells.integers(raw["packets"], "packets", 0, 2**62)
    if counts.max(initial=0) > KEPT_PACKETS:
        packets = pc.coalesce(packets, to_arrow(counts.astype(np.int64)))
        (counts, lengths), (timed, times) = _first_packets(counts, lengths), _first_packets(timed, times)
    flipped = lengths[offsets_of(counts)[:-1]] < 0
    columns = {
        "label": cells.text(raw["label"]),
        "split": _splits(raw["split"]),
        "lengths": lists(counts, np.where(flipped.repeat(counts), -lengths, lengths).astype(np.int32)),
        "times_us": lists(timed, _rising_from_zero(timed, times), timed > 0),
        "protocol": cells.protocols(raw["protocol"], "protocol"),
        "start_us": cells.integers(_microseconds(raw["start_us"]), "start_us", 0, LATEST_US),
        "capture": cells.text(raw["capture"]),
        "packets": packets,
    }
    ends = {name: cells.addresses(raw[name], name) for name in ("src_ip", "dst_ip")}
    ends |= {name: cells.integers(raw[name], name, 0, 65_535) for name in ("src_port", "dst_port")}
    for one, other in (("src_ip", "dst_ip"), ("src_port", "dst_port")):
        columns[one] = pc.if_else(to_arrow(flipped), ends[other], ends[one])
        columns[other] = pc.if_else(to_arrow(flipped), ends[one], ends[other])
    return pa.Table.from_arrays([columns[field.name].cast(field.type) for field in FULL_SCHEMA], schema=FULL_SCHEMA)


def _number_lists(column: pa.Array, name: str, low: int, high: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each row's count of numbers, and all the numbers. Text may be `60 -48` or `[60, -48]`."""
    if not pa.types.is_nested(column.type):
        spaced = pc.replace_substring_regex(column.cast(pa.string()), r"[\[\](),;|]", " ")
        column = pc.ascii_split_whitespace(cells.text(spaced, cells.NO_VALUE))
    counts = to_numpy(pc.list_value_length(column)).astype(np.int64)
    try:
        numbers = cells.integers(pc.list_flatten(column), f"an item of {name}", low, high)
    except BadCell as cell:
        raise BadCell(_row_of(cell.row, counts), cell.problem) from cell
    _refuse_items(to_numpy(numbers.is_null()), counts, f"{name} has an empty item")
    return counts, to_numpy(numbers)


def _refuse_items(bad: NDArray[np.bool_], counts: NDArray[np.int64], problem: str) -> None:
    if bad.any():
        raise BadCell(_row_of(int(bad.argmax()), counts), problem)


def _row_of(item: int, counts: NDArray[np.int64]) -> int:
    return int(np.searchsorted(counts.cumsum(), item, side="right"))


def _first_packets(counts: NDArray[np.int64], items: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    position = np.arange(len(items)) - offsets_of(counts)[:-1].repeat(counts)
    return np.minimum(counts, KEPT_PACKETS), items[position < KEPT_PACKETS]


def _rising_from_zero(counts: NDArray[np.int64], times: NDArray[np.int64]) -> NDArray[np.int64]:
    counts = counts[counts > 0]
    offsets = offsets_of(counts)
    times = times - times[offsets[:-1]].repeat(counts)
    follows = np.ones(len(times) + 1, np.bool_)
    follows[offsets] = False
    falls = np.flatnonzero(follows[1:-1] & (times[1:] < times[:-1])) + 1
    while len(falls):
        times[falls] = times[falls - 1]
        after = falls[follows[falls + 1]] + 1
        falls = after[times[after] < times[after - 1]]
    return times


def _microseconds(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("us", column.type.tz), safe=False).cast(pa.int64())
    return column


def _splits(column: pa.Array) -> pa.Array:
    splits = cells.mapped(
        cells.text(column, cells.NO_VALUE), lambda typed: SPLIT_SPELLINGS.get(typed.lower(), typed.lower())
    )
    unknown = to_numpy(splits.is_valid()) & ~cells.matches(splits, f"^({'|'.join(SPLITS)})$")
    cells.refuse(unknown, column, "split", "train, validation or test")
    return splits
