"""The causal order of packets, for sockets and arrays alike.

A flow has one packet under way at most. The next is due when that one has arrived or is given up, and its recorded
gap has passed. So every switch sees the recorded order, and a slow switch slows the replay.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seglab.replay.plan import Plan
from seglab.wire.native import inlined

NEVER = np.iinfo(np.int64).max
_STARTED, _WAITING = range(2)


class Schedule(NamedTuple):
    starting: NDArray[np.int64]  # rows of (start, flow), earliest first
    waiting: NDArray[np.int64]  # a heap of (due, flow) rows
    counts: NDArray[np.int64]
    next_packet: NDArray[np.uint8]  # of each flow


def schedule(plan: Plan) -> Schedule:
    starts = plan.flows["start_us"][: plan.scored]
    order = np.argsort(starts, kind="stable")
    waiting = np.empty((plan.scored, 2), np.int64)
    return Schedule(
        np.column_stack([starts[order], order]), waiting, np.zeros(2, np.int64), np.zeros(plan.scored, np.uint8)
    )


@inlined
def next_due(schedule: Any) -> int:
    started = schedule.counts[_STARTED]
    start = schedule.starting[started, 0] if started < len(schedule.starting) else NEVER
    return min(start, schedule.waiting[0, 0]) if schedule.counts[_WAITING] else start


@inlined
def take_due(schedule: Any, now: int) -> int:
    """A flow whose next packet is due, once `next_due` has come. Flows that have begun come before new ones."""
    counts, heap = schedule.counts, schedule.waiting
    if counts[_WAITING] and heap[0, 0] <= now:
        flow = heap[0, 1]
        counts[_WAITING] -= 1
        _sink(heap, counts[_WAITING])
        return flow
    counts[_STARTED] += 1
    return schedule.starting[counts[_STARTED] - 1, 1]


@inlined
def release(schedule: Any, flows: Any, gaps: Any, flow: int, sent: int, now: int) -> bool:
    """The flow's packet under way is done with. Returns whether it was the last."""
    index = schedule.next_packet[flow] + 1
    schedule.next_packet[flow] = index
    if index == flows[flow].count:
        return True
    heap, at = schedule.waiting, schedule.counts[_WAITING]
    schedule.counts[_WAITING] += 1
    due = max(now, sent + gaps[flows[flow].first + index])
    while at and heap[(at - 1) >> 1, 0] > due:
        heap[at, 0], heap[at, 1] = heap[(at - 1) >> 1, 0], heap[(at - 1) >> 1, 1]
        at = (at - 1) >> 1
    heap[at, 0], heap[at, 1] = due, flow
    return False


@inlined
def _sink(heap: Any, size: int) -> None:
    """Put the row just past the heap's end in the place of its top."""
    due, flow = heap[size, 0], heap[size, 1]
    at, child = 0, 1
    while child < size:
        child += child + 1 < size and heap[child + 1, 0] < heap[child, 0]
        if heap[child, 0] >= due:
            break
        heap[at, 0], heap[at, 1] = heap[child, 0], heap[child, 1]
        at, child = child, 2 * child + 1
    heap[at, 0], heap[at, 1] = due, flow
