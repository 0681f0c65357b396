"""Which flows one switch has pinned. It knows no control API, so the lab and the hardware loader share it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from seglab.entries.entry import Entry
from seglab.limits import PINS

KEY_FIELDS = ("low_address", "high_address", "low_port", "high_port", "protocol")

Flow = tuple[int, ...]  # the values of KEY_FIELDS
Change = tuple[Literal["insert", "modify", "delete"], Entry]


class Report(NamedTuple):
    """The P4's report_t."""

    flow: Flow
    verdict: int
    opens: bool


class Pins:
    """Reports may be lost or repeated. When the table is full a flow stays in its slot, with the same verdict."""

    def __init__(self, capacity: int = PINS) -> None:
        self.capacity = capacity
        self.verdicts: dict[Flow, int] = {}
        self.added = self.expired = self.refused = 0

    def adopt(self, entries: Iterable[Entry]) -> None:
        """Take over the pins that an earlier controller left in the switch."""
        self.verdicts |= {flow_of(entry): entry.params[0][1] for entry in entries}

    def entry(self, flow: Flow) -> Entry:
        return _pin(flow, self.verdicts[flow])

    def on_reports(self, reports: Iterable[Report]) -> list[Change]:
        """The net changes, one a flow at most and removals first, since a switch may reorder one batch."""
        before: dict[Flow, int | None] = {}
        for flow, verdict, opens in reports:
            before.setdefault(flow, self.verdicts.get(flow))
            if opens:
                self.verdicts.pop(flow, None)
            elif flow in self.verdicts or len(self.verdicts) < self.capacity:
                self.added += flow not in self.verdicts
                self.verdicts[flow] = verdict
            else:
                self.refused += 1
        changes: list[Change] = []
        for flow, old in before.items():
            new = self.verdicts.get(flow)
            if new is not None and new != old:
                changes.append(("insert" if old is None else "modify", _pin(flow, new)))
            elif new is None and old is not None:
                changes.append(("delete", _pin(flow, old)))
        return sorted(changes, key=lambda change: change[0] != "delete")

    def on_idle(self, flows: Iterable[Flow]) -> list[Change]:
        changes: list[Change] = [
            ("delete", _pin(flow, self.verdicts.pop(flow))) for flow in flows if flow in self.verdicts
        ]
        self.expired += len(changes)
        return changes


def flow_of(pin: Entry) -> Flow:
    return tuple(value for _, value in pin.match or () if isinstance(value, int))


def _pin(flow: Flow, verdict: int) -> Entry:
    return Entry("pins", tuple(zip(KEY_FIELDS, flow, strict=True)), "pin", (("verdict", verdict),), 0)
