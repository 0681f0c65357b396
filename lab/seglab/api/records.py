"""What goes into a lab and comes out of it: plain data, in the names that people use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

Values = dict[str, int | str]


@dataclass(frozen=True)
class Flow:
    """IP lengths: positive from the initiator, negative towards it. The addresses are as a trace would have them."""

    lengths: Sequence[int]
    dst_port: int = 9
    protocol: Literal["tcp", "udp"] = "udp"
    src_port: int = 49_152
    src_ip: str | None = None
    dst_ip: str | None = None
    label: str | None = None


@dataclass(frozen=True)
class Verdict:
    """What the switch at which a packet entered stamped on it."""

    predicted: str | None  # the flow's class so far
    service: str  # the class of service that the packet was routed by
    policy: str  # the class of service that the header tree gave it
    decided_by: str  # segment, backup or policy
    position: int  # the packets that the flow's slot has counted, up to 31; 0 where it has no slot
    pinned: bool

    def __str__(self) -> str:
        return f"{self.predicted} ({self.service}), by {self.decided_by}{', pinned' if self.pinned else ''}"


@dataclass(frozen=True)
class TableEntry:
    """A field that `match` leaves out matches anything."""

    match: Values
    action: str
    params: Values

    def __str__(self) -> str:
        return f"{spelled(self.match) or 'any'} -> {self.action}({spelled(self.params, ', ')})"


@dataclass(frozen=True)
class Lookup:
    """One table's answer. On a miss `matched` is None, and the action is the table's default."""

    table: str
    key: Values
    matched: Values | None
    action: str
    params: Values


@dataclass(frozen=True)
class Hop:
    switch: str
    in_port: int
    out_port: int | None  # None where the packet reached no neighbour
    lookups: list[Lookup]
    remark: str  # why it went no further, or how the live switch differed from `lookups`

    def __getitem__(self, table: str) -> Lookup:
        return {lookup.table: lookup for lookup in self.lookups}[table]

    def __repr__(self) -> str:
        return f"<{self.switch}: in at port {self.in_port}, out at {self.out_port}>"


@dataclass(frozen=True)
class Arrival:
    host: str
    frame: bytes
    verdict: Verdict | None  # only whole TCP and UDP packets are stamped
    latency_ms: float

    @property
    def packet(self) -> Any:
        """The frame, as a Scapy packet."""
        from scapy.layers.inet import Ether  # type: ignore[attr-defined]

        return Ether(self.frame)

    def __repr__(self) -> str:
        return f"<{len(self.frame)} bytes at {self.host}: {self.verdict or 'no verdict'}>"


@dataclass(frozen=True)
class Journey:
    """What became of one packet."""

    number: int  # among the packets sent since the lab was last reset, from 1
    sender: str
    frame: bytes
    summary: str
    hops: list[Hop]
    arrivals: list[Arrival]

    @property
    def receivers(self) -> list[str]:
        return [arrival.host for arrival in self.arrivals]

    @property
    def dropped(self) -> bool:
        return not self.arrivals

    @property
    def verdict(self) -> Verdict:
        """Raises AssertionError where no stamped packet arrived."""
        __tracebackhide__ = True
        for arrival in self.arrivals:
            if arrival.verdict:
                return arrival.verdict
        raise AssertionError(f"{self!r} has no verdict: {'it was dropped' if self.dropped else 'it is not TCP or UDP'}")

    @property
    def path(self) -> list[str]:
        return [hop.switch for hop in self.hops]

    @property
    def ports(self) -> list[int | None]:
        """The port by which it left each switch."""
        return [hop.out_port for hop in self.hops]

    def explain(self) -> str:
        """Every table that it hit, at each switch."""
        lines = [self.outline()]
        for hop in self.hops:
            onward = "" if hop.out_port is None else f", out at port {hop.out_port}"
            lines.append(f"  {hop.switch}: in at port {hop.in_port}{onward}")
            for one in hop.lookups:
                answer = "default" if one.matched is None else "hit"
                if one.matched is not None and one.matched != one.key:
                    answer += f" [{spelled(one.matched) or 'any'}]"
                call = f"{one.action}({spelled(one.params, ', ')})"
                lines.append(f"    {one.table:<18} " + f"{spelled(one.key)}  {answer} -> {call}".lstrip())
            if hop.remark:
                lines.append(f"    ! {hop.remark}")
        return "\n".join(lines)

    def outline(self) -> str:
        way = " > ".join([self.sender, *self.path, " and ".join(self.receivers) or "dropped"])
        verdicts = "".join(f": {arrival.verdict}" for arrival in self.arrivals[:1] if arrival.verdict)
        return f"packet {self.number}, {self.summary}, {way}{verdicts}"

    def __repr__(self) -> str:
        return f"<packet {self.number} from {self.sender}>"


@dataclass(frozen=True)
class SeenFlow:
    """A TCP or UDP flow, from the first of its packets that reached a host."""

    client: str  # address:port
    server: str
    protocol: str
    packets: int
    size: int  # IP bytes, both ways
    first: Verdict
    last: Verdict


@dataclass(frozen=True)
class Count:
    packets: int
    size: int  # bytes of whole frames


class FlowRow(TypedDict):
    """A row of flows.csv."""

    flow: int
    label: str | None
    policy: str | None
    predicted: str | None
    service: str | None
    decided_by: str | None
    decided_at: int | None
    collided: bool


@dataclass(frozen=True)
class Result:
    figures: dict[str, Any]  # result.json
    flows: list[FlowRow]

    def __repr__(self) -> str:
        return f"<result of {len(self.flows):,} flows>"


def spelled(values: Values, separator: str = " ") -> str:
    return separator.join(f"{name}={value}" for name, value in values.items())
