"""Entries as BF-RT's client takes them. This module needs the standard library alone, so a switch can import it."""

from collections.abc import Mapping
from typing import Any

from seglab.entries.entry import Entry, Match, Range, Ternary

FORMAT = 1
PIPE = "pipe"
PRIORITY = "$MATCH_PRIORITY"  # the lowest wins

Fields = Mapping[str, tuple[str, int]]  # a table's key: each field's match kind and width


def spell(entry: Entry, fields: Fields) -> dict[str, Any]:
    """`key` has the arguments of a KeyTuple for every field, wildcards included. A default entry has no key."""
    spelt: dict[str, Any] = {"table": f"{PIPE}.{entry.table}"}
    if entry.match is not None:
        given = dict(entry.match)
        spelt["key"] = {name: _field(given.get(name), kind, (1 << width) - 1) for name, (kind, width) in fields.items()}
        if any(kind != "exact" for kind, _ in fields.values()):
            spelt["key"][PRIORITY] = {"value": entry.rank}
    return spelt | {"action": entry.action, "data": dict(entry.params)}


def _field(match: Match | None, kind: str, every: int) -> dict[str, Any]:
    if kind == "exact":
        return {"value": match}
    if match is None:
        match = Range(0, every) if kind == "range" else Ternary(0, 0)
    elif isinstance(match, int):
        match = Range(match, match) if kind == "range" else Ternary(match, every)
    return match._asdict()
