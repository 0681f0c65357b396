"""Tells idle pins by their packet counters.

P4Runtime has idle timeouts for this, but BMv2 aborts when its sweep for them meets a packet that hits an entry.
"""

from collections import OrderedDict
from collections.abc import Mapping
from itertools import islice, takewhile
from typing import NamedTuple

from seglab.controller.pins import Flow


class _Check(NamedTuple):
    time: float
    packets: int


class Ageing:
    """Each pin is checked once in `idle_seconds`, and is idle if no packet has hit it since the check before."""

    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._checks: OrderedDict[Flow, _Check] = OrderedDict()  # the oldest first

    def watch(self, flow: Flow, now: float) -> None:
        self._checks.setdefault(flow, _Check(now, 0))

    def forget(self, flow: Flow) -> None:
        del self._checks[flow]

    def due(self, now: float, most: int) -> list[Flow]:
        overdue = takewhile(lambda flow: now - self._checks[flow].time >= self._idle_seconds, self._checks)
        return list(islice(overdue, most))

    def idle(self, packets: Mapping[Flow, int], now: float) -> list[Flow]:
        """Take the counters of flows that were due."""
        idle = [flow for flow, count in packets.items() if count == self._checks[flow].packets]
        for flow, count in packets.items():
            self._checks[flow] = _Check(now, count)
            self._checks.move_to_end(flow)
        return idle
