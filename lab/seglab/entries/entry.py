"""A table entry, in the P4 program's own names."""

from collections.abc import Mapping
from typing import NamedTuple


class Range(NamedTuple):
    low: int
    high: int  # inclusive


class Ternary(NamedTuple):
    value: int
    mask: int


Match = int | Range | Ternary


class Entry(NamedTuple):
    """A key field that `match` leaves out matches anything. An entry with no `match` is the table's default."""

    table: str
    match: tuple[tuple[str, Match], ...] | None
    action: str
    params: tuple[tuple[str, int], ...]
    rank: int  # where entries overlap the lowest wins; each control API spells this its own way

    def __str__(self) -> str:
        match = "default" if self.match is None else " ".join(f"{name}={_show(one)}" for name, one in self.match)
        params = ", ".join(f"{name}={value}" for name, value in self.params)
        return f"{self.table}: {match or 'any'} -> {self.action}({params})"


def entry(table: str, match: Mapping[str, Match] | None, action: str, /, rank: int = 0, **params: int) -> Entry:
    return Entry(table, None if match is None else tuple(match.items()), action, tuple(params.items()), rank)


def _show(match: Match) -> str:
    if isinstance(match, Range):
        return f"{match.low}..{match.high}"
    return f"{match.value:#x}&{match.mask:#x}" if isinstance(match, Ternary) else str(match)
