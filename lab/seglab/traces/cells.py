"""Turns a column as a user stored it into the type that it stands for, or names the first cell that does not fit."""

import ipaddress
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from seglab.errors import BadInput
from seglab.traces.arrays import distinct, texts, to_arrow, to_numpy, whole

NO_VALUE = r"(?i)^(|-|na|n/a|#n/a|nan|null|none)$"
OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
IPV4 = rf"^{OCTET}(\.{OCTET}){{3}}$"
PROTOCOLS = {"tcp": "6", "udp": "17", "icmp": "1"}
SHOWN = 40


def column_key(name: str) -> str:
    """A column's name without the letter case, spaces and punctuation that differ from file to file."""
    return re.sub(r"[\W_]", "", name).casefold()


class BadCell(BadInput):
    """A value that does not fit its column. Whoever knows the file adds its name and the row's place in it."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row, self.problem = row, problem


def refuse(bad: NDArray[np.bool_], values: pa.Array, name: str, expected: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        value = values[row].as_py()
        shown = "empty" if value is None else repr(value)[:SHOWN]
        raise BadCell(row, f"{name} is {shown}; expected {expected}")


def matches(values: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return to_numpy(pc.match_substring_regex(values, pattern))


def text(column: pa.Array | pa.ChunkedArray, no_value: str = "^$") -> pa.Array:
    """Trimmed text, null where the cell is blank."""
    values = pc.utf8_trim_whitespace(pc.replace_substring(whole(column).cast(pa.string()), "\N{NO-BREAK SPACE}", " "))
    return only(values, ~matches(values, no_value))


def only(values: pa.Array, keep: NDArray[np.bool_]) -> pa.Array:
    """`values`, with nulls in the other rows."""
    return values if keep.all() else pc.if_else(to_arrow(keep), values, pa.nulls(len(values), values.type))


def mapped(values: pa.Array, change: Callable[[str], str | None]) -> pa.Array:
    """Applies `change` once to each different text."""
    names, codes = distinct(values)
    return texts([None if name is None else change(name) for name in names]).take(to_arrow(codes))


def integers(column: pa.Array | pa.ChunkedArray, name: str, low: int, high: int) -> pa.Array:
    values = whole(column)
    expected = f"a whole number from {low} to {high}"
    if pa.types.is_floating(values.type):
        # pandas stores a column of whole numbers as floats once it has a gap.
        floats = to_numpy(values)
        gap = np.isnan(floats)
        refuse(~gap & ((floats != np.floor(floats)) | (np.abs(floats) >= 2.0**62)), values, name, expected)
        values = only(values, ~gap).cast(pa.int64())
    elif not pa.types.is_integer(values.type):
        values = text(values, NO_VALUE)
        # No more than two zeros after a point: 1.000 may be a thousand.
        fits = matches(values, r"^([-+]?\d{1,18}([.,]00?)?|0x[0-9a-fA-F]{1,8})$")
        refuse(~fits & to_numpy(values.is_valid()), values, name, expected)
        values = pc.replace_substring_regex(values, r"^\+|[.,]0+$", "").cast(pa.int64())
    numbers = to_numpy(values)
    refuse(((numbers < low) | (numbers > high)) & to_numpy(values.is_valid()), values, name, expected)
    return values.cast(pa.int64())


def protocols(column: pa.Array | pa.ChunkedArray, name: str) -> pa.Array:
    if not pa.types.is_integer(column.type) and not pa.types.is_floating(column.type):
        column = mapped(text(column), lambda word: PROTOCOLS.get(word.lower(), word))
    return integers(column, name, 0, 255)


def addresses(column: pa.Array | pa.ChunkedArray, name: str) -> pa.Array:
    """IP addresses, each in its one standard spelling."""
    values = text(column, NO_VALUE)
    standard = standard_addresses(values)
    refuse(to_numpy(values.is_valid()) & to_numpy(standard.is_null()), values, name, "an IP address")
    return standard


def standard_addresses(values: pa.Array) -> pa.Array:
    """Null where the text is no address."""
    plain = matches(values, IPV4)
    return pc.if_else(to_arrow(plain), values, mapped(only(values, ~plain), _standard_address))


def _standard_address(typed: str) -> str | None:
    try:
        return str(ipaddress.ip_address(typed.partition("%")[0]))
    except ValueError:
        return None
