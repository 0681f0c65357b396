"""When each flow starts, and the gaps between its packets, in microseconds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seglab.limits import CLOCK_PERIOD_US, TICK_US
from seglab.traces.arrays import to_numpy
from seglab.traces.table import KEPT_PACKETS, FlowTable

STARTS_SHARE = 0.7  # of the duration. Capped gaps let the last flow end within the rest
UNTIMED_STARTS_US = 10_000
_NO_START = -1


class Timetable(NamedTuple):
    starts: NDArray[np.int64]
    gaps: NDArray[np.int64]


def fitted(table: FlowTable, seconds: float, random: np.random.Generator) -> Timetable:
    """Flows keep their order, and start evenly over `seconds`. Those with no start time are shuffled."""
    order = np.lexsort((random.permutation(len(table)), _starts(table)))
    starts = np.empty(len(table), np.int64)
    starts[order] = np.linspace(0, STARTS_SHARE * seconds * 1e6, len(table), endpoint=False)
    return Timetable(starts, np.minimum(_gaps(table), int((1 - STARTS_SHARE) * seconds * 1e6 / KEPT_PACKETS)))


def at_once(table: FlowTable) -> Timetable:
    """No waiting: only the rows' order, as starts that have long passed."""
    return Timetable(np.arange(-len(table), 0), np.zeros(len(table.packets.lengths), np.int64))


def recorded(table: FlowTable) -> Timetable:
    """The trace's own times, for a live replay. Flows with no start time begin a little apart."""
    starts, untimed = _from_zero(table)
    starts[untimed] = np.arange(len(untimed)) * UNTIMED_STARTS_US
    return Timetable(starts, _gaps(table))


def simulated(table: FlowTable) -> Timetable:
    """The trace's own times, where waiting is free. Flows with no start time follow the rest, one after another."""
    starts, untimed = _from_zero(table)
    spans = table.packets.times_us[table.packets.offsets[1:] - 1]
    # Whole turns of the switch's clock less one tick, so that a slot's last use never seems recent again.
    turns = spans[untimed] // CLOCK_PERIOD_US + 2
    starts[untimed] = (starts + spans).max() + np.cumsum(np.r_[1, turns[:-1]] * CLOCK_PERIOD_US - TICK_US)[
        : len(untimed)
    ]
    return Timetable(starts, _gaps(table))


def _starts(table: FlowTable) -> NDArray[np.int64]:
    return to_numpy(table.columns["start_us"], _NO_START)


def _from_zero(table: FlowTable) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    starts = _starts(table)
    timed = starts != _NO_START
    return np.where(timed, starts - (starts[timed].min() if timed.any() else 0), 0), np.flatnonzero(~timed)


def _gaps(table: FlowTable) -> NDArray[np.int64]:
    times = table.packets.times_us
    gaps = np.empty_like(times)
    np.subtract(times[1:], times[:-1], out=gaps[1:])
    gaps[table.packets.offsets[:-1]] = 0
    return gaps
