"""Replays a plan through a switch that is fed from arrays, in the plan's own time."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seglab.replay import scheduler
from seglab.replay.packets import identify, index_flows, read_stamp, sender, write_frame
from seglab.replay.plan import Plan
from seglab.replay.recording import DELIVERED, Recording
from seglab.replay.slots import flow_slots
from seglab.wire.native import compiled

if TYPE_CHECKING:
    from seglab.switches.offline import OfflineSwitch

BATCH = 8_192  # small enough to stay in the processor's cache
WIDTH = 64


class Batch(NamedTuple):
    frames: NDArray[np.uint8]  # cut to WIDTH bytes; the rest is zeros
    lengths: NDArray[np.int64]
    hosts: NDArray[np.int64]  # that send them
    times_us: NDArray[np.int64]


def batches(plan: Plan) -> Iterator[Batch]:
    """Every scored packet, in order of time, as if the network took none. A batch is valid until the next."""
    schedule = scheduler.schedule(plan)
    batch = Batch(np.zeros((BATCH, WIDTH), np.uint8), *np.zeros((3, BATCH), np.int64))
    while count := _fill(schedule, plan.flows, plan.lengths, plan.gaps_us, *batch):
        yield Batch._make(column[:count] for column in batch)


def replay(plan: Plan, switches: Sequence["OfflineSwitch"], advance: Callable[[float], None]) -> Recording:
    """Host `i` is on port `i + 1`.

    Flows meet only in their slots. So several switches, each with a share of the slots and a core, act as one.
    """
    stamps, sent = np.zeros(len(plan.lengths), np.int64), [0] * len(switches)
    began, shares = time.perf_counter(), flow_slots(plan.flows) % len(switches)
    ending = threading.Event()

    def run(number: int) -> None:
        flows = plan.flows[shares == number]
        index = index_flows(flows)
        for batch in batches(replace(plan, flows=flows, scored=len(flows))):
            if ending.is_set():
                return
            delivered = switches[number].process(batch.frames, batch.lengths, batch.hosts + 1, batch.times_us)
            _collect(delivered.data, delivered.ports, flows, plan.lengths, index, stamps)
            sent[number] += len(batch.hosts)
            advance(sum(sent))

    with ThreadPoolExecutor(len(switches)) as pool:
        try:
            list(pool.map(run, range(len(switches))))
        finally:
            ending.set()
    return Recording(plan=plan, stamps=stamps, seconds=time.perf_counter() - began)


@compiled
def _fill(schedule: Any, flows: Any, lengths: Any, gaps: Any, frames: Any, sizes: Any, hosts: Any, times: Any) -> int:
    for row in range(len(frames)):
        now = scheduler.next_due(schedule)
        if now == scheduler.NEVER:
            return row
        number = scheduler.take_due(schedule, now)
        flow, packet = flows[number], schedule.next_packet[number]
        length = lengths[flow.first + packet]
        sizes[row] = write_frame(frames[row], flow, packet, length)
        hosts[row], times[row] = sender(flow, length), now
        scheduler.release(schedule, flows, gaps, number, now, now)
    return len(frames)


@compiled
def _collect(frames: Any, ports: Any, flows: Any, lengths: Any, index: Any, stamps: Any) -> None:
    for row in range(len(frames)):
        number, packet = identify(frames[row], flows, index)
        if number >= 0:
            at = flows[number].first + packet
            if ports[row] - 1 == sender(flows[number], -lengths[at]):
                stamps[at] = DELIVERED | read_stamp(frames[row])
