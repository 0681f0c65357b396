"""The P4 program's numbers, as the names that people use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address

import numpy as np

from seglab.api.records import TableEntry, Values, Verdict
from seglab.entries.classifier import BY_SEGMENT, CELLS, FROZEN
from seglab.entries.entry import Entry, Match, Range, Ternary
from seglab.limits import CELL_ZERO, EMPTY_CELL, MAX_LENGTH, SERVICES
from seglab.results.stamps import DECIDERS, NONE, read_stamps
from seglab.switches.base import CPU_PORT
from seglab.topology.graph import MAX_HOSTS, Topology
from seglab.traces.table import TCP, UDP

PROTOCOLS = {TCP: "tcp", UDP: "udp"}
_ORIGINS = ("host", "switch", "controller")
_ADDRESS_BITS = 32


@dataclass(frozen=True)
class Names:
    """For one switch. What a changed program adds stays a number."""

    topology: Topology
    switch: str
    classes: Sequence[str]

    def entry(self, entry: Entry) -> TableEntry:
        match, params = self.values(entry.table, entry.match or ()), self.values(entry.table, entry.params)
        return TableEntry(match, entry.action, params)

    def values(self, table: str, fields: Iterable[tuple[str, Match]]) -> Values:
        return {name: self._match(table, name, match) for name, match in fields}

    def _match(self, table: str, name: str, match: Match) -> int | str:
        if isinstance(match, Range) and name in CELLS and match.high < CELL_ZERO - MAX_LENGTH:
            match = match.low  # no length lies in the rest of the range
        if isinstance(match, Range):
            low, high = (self._value(table, name, end) for end in match)
            return low if low == high else f"{low}..{high}"
        if not isinstance(match, Ternary):
            return self._value(table, name, match)
        if not _is_address(table, name):
            return f"{match.value:#x}&{match.mask:#x}"
        ones = match.mask.bit_count()
        is_prefix = match.mask == (1 << _ADDRESS_BITS) - (1 << _ADDRESS_BITS - ones)
        return f"{IPv4Address(match.value)}/{ones if is_prefix else IPv4Address(match.mask)}"

    def _value(self, table: str, name: str, value: int) -> int | str:
        if _is_address(table, name):
            return str(IPv4Address(value))
        if name in CELLS:
            return "empty" if value == EMPTY_CELL else f"{max(-MAX_LENGTH, min(value - CELL_ZERO, MAX_LENGTH)):+}"
        match name:
            case "class_id":
                return self._class(value)
            case "verdict":
                kind = "segment" if value & BY_SEGMENT else "frozen" if value & FROZEN else "backup"
                return f"{self._class(value & 0xFF)}/{kind}" if value else "none"
            case "service":
                return _item(SERVICES, value)
            case "origin":
                return _item(_ORIGINS, value)
            case "protocol":
                return PROTOCOLS.get(value, value)
            case "port":
                peers = {link.port: peer for peer, link in self.topology.ports[self.switch].items()}
                peer = "controller" if value == CPU_PORT else peers.get(value)
                return f"{value}/{peer}" if peer else value
            case "destination" if value > MAX_HOSTS:
                return _item(self.topology.switches, value, MAX_HOSTS + 1)
            case "destination":
                return _item(["none", *self.topology.hosts], value)
        return value

    def _class(self, number: int) -> int | str:
        return _item(["none", *self.classes], number)


def verdicts(stamps: Sequence[bytes], classes: Sequence[str]) -> list[Verdict | None]:
    """`stamps` are source MAC addresses."""
    fields = read_stamps(np.array([int.from_bytes(stamp, "big") for stamp in stamps], np.int64))
    return [
        None
        if one["decided_by"] == NONE
        else Verdict(
            predicted=None if one["predicted"] == NONE else str(_item(classes, one["predicted"])),
            service=str(_item(SERVICES, one["service"])),
            policy=str(_item(SERVICES, one["policy"])),
            decided_by=DECIDERS[one["decided_by"]],
            position=int(one["position"]),
            pinned=bool(one["pinned"]),
        )
        for one in fields
    ]


def _is_address(table: str, name: str) -> bool:
    """The fields of `leaves` are codes."""
    return table.endswith("address_codes") if name == "value" else name.endswith("address") and table != "leaves"


def _item(names: Sequence[str], number: int, first: int = 0) -> int | str:
    return names[number - first] if 0 <= number - first < len(names) else number
