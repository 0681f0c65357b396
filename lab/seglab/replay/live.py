"""Replays a plan between the lab's hosts, with the load on top, in one compiled loop."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seglab.limits import SERVICES
from seglab.replay import scheduler
from seglab.replay.packets import ETHERNET, identify, index_flows, read_stamp, sender, write_frame
from seglab.replay.plan import Plan
from seglab.replay.recording import DELIVERED, LATE, LoadCounts, Recording
from seglab.wire import frames
from seglab.wire.layout import BATCH
from seglab.wire.native import compiled, inlined
from seglab.wire.ports import Wire, sharpen_timeouts

MAX_WINDOW = 1_024
LANES = 64  # load flows under way at once
_SWEEP_US = 2_000  # between looks for packets to give up
_CATCH_UP_US = 10_000  # the most load that follows a stall in one burst
_LONGEST_WAIT_US = 100_000
_SERVICE_COUNT = len(SERVICES)

_STATE = np.dtype(
    [
        ("stop", "i8"),
        ("hosts", "i8"),
        ("window", "i8"),
        ("timeout_us", "i8"),
        ("began_ns", "i8"),
        ("finished", "i8"),
        ("delivered", "i8"),
        ("under_way", "i8"),
        ("flows_under_way", "i8", (MAX_WINDOW,)),
        ("load_bits_per_us", "f8"),
        ("load_due_us", "f8"),
        ("load_next_flow", "i8"),
        ("load_turn", "i8"),
        ("load_lanes", "i8", (LANES, 2)),  # a flow and its next packet
        ("load_sent", "i8"),
        ("load_delivered", "i8"),
        ("load_offered_bytes", "i8"),
        ("load_delivered_bytes", "i8", (_SERVICE_COUNT,)),
        ("sends_load", "u1", (256,)),
    ],
    align=True,
)


class _Traffic(NamedTuple):
    flows: NDArray[Any]
    lengths: NDArray[np.int16]
    gaps_us: NDArray[np.int64]
    tuples: NDArray[np.int32]
    stamps: NDArray[np.int64]
    sent_ns: NDArray[np.int64]
    received_ns: NDArray[np.int64]
    places: NDArray[np.int32]  # of each scored flow in `flows_under_way`, or -1


class LiveReplay:
    """`wire` has the hosts' ports. At most `window` scored packets are under way, each for `timeout` seconds.

    With a `window` of 0, another program sends the scored packets, until `finish`. The wire then has a further port
    for each host, at its switch, where they are seen to leave.
    """

    def __init__(self, plan: Plan, wire: Wire, *, window: int, timeout: float, sends_load: NDArray[np.bool_]) -> None:
        self.plan = plan
        self._wire = wire
        self._state: Any = np.zeros(1, _STATE)[0]
        self._state["window"], self._state["timeout_us"] = min(window, MAX_WINDOW), round(timeout * 1e6)
        self._state["sends_load"][: len(sends_load)] = sends_load
        self._state["hosts"] = len(sends_load)
        self._state["load_lanes"][:, 0] = -1
        self._schedule = scheduler.schedule(plan)
        stamps, sent, received = np.zeros((3, len(plan.lengths)), np.int64)
        index, places = index_flows(plan.flows), np.full(plan.scored, -1, np.int32)
        self._traffic = _Traffic(plan.flows, plan.lengths, plan.gaps_us, index, stamps, sent, received, places)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._state["stop"] = 1
        self._run()  # returns at once, with the loop compiled
        self._state["stop"] = self._state["began_ns"] = 0

    def start(self) -> None:
        self._thread.start()

    def set_load(self, mbps: float) -> None:
        """What the load offers to the bottleneck, in whole frames. It may change at any time."""
        self._state["load_bits_per_us"] = mbps if len(self.plan.flows) > self.plan.scored else 0
        self._wire.wake()

    def wait(self, seconds: float) -> bool:
        """Whether the replay has ended."""
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def finish(self) -> None:
        """End once what is under way has had time to arrive."""
        self._state["finished"] = self.plan.scored
        self._wire.wake()

    def stop(self) -> None:
        self._state["stop"] = 1
        self._wire.wake()
        if self._thread.is_alive():  # Ctrl-C may come before it has begun; it then ends by itself
            self._thread.join()

    @property
    def began(self) -> float:
        """When the first packet was due, on the wall clock; 0 until then."""
        return int(self._state["began_ns"]) / 1e9

    @property
    def packets_done(self) -> int:
        return int(self._schedule.next_packet.sum() if self._state["window"] else self._state["delivered"])

    def finished_flows(self) -> NDArray[np.bool_]:
        flows = self.plan.flows[: self.plan.scored]
        if self._state["window"]:
            return self._schedule.next_packet == flows["count"]
        return self._traffic.sent_ns[flows["first"] + flows["count"] - 1] > 0

    def recording(self) -> Recording:
        """What has been seen so far. Its arrays go on filling while the replay runs."""
        state = self._state
        load = LoadCounts(
            int(state["load_sent"]),
            int(state["load_delivered"]),
            int(state["load_offered_bytes"]),
            tuple(state["load_delivered_bytes"].tolist()),
        )
        stamps, sent, received = self._traffic.stamps, self._traffic.sent_ns, self._traffic.received_ns
        seconds = max(0, int(max(received.max(), sent.max()) - state["began_ns"])) / 1e9
        return Recording(
            plan=self.plan,
            stamps=stamps,
            seconds=seconds,
            sent_ns=sent,
            received_ns=received,
            causal=bool(state["window"]),
            load=load,
        )

    def _run(self) -> None:
        sharpen_timeouts()
        _replay(self._wire.state, self._state, self._schedule, self._traffic)


@compiled
def _replay(wire: Any, state: Any, schedule: Any, traffic: Any) -> None:
    """Times in microseconds count from the start."""
    flows, lengths, sent, places = traffic.flows, traffic.lengths, traffic.sent_ns, traffic.places
    scored = len(places)
    state.began_ns = frames.now(wire)
    next_sweep, quiet_from = 0, scheduler.NEVER
    while not state.stop:
        arrivals = _receive(wire, state, schedule, traffic)
        now_ns = frames.now(wire)
        now = (now_ns - state.began_ns) // 1_000
        if now >= next_sweep and not arrivals:
            next_sweep = now + _SWEEP_US
            for place in range(state.under_way - 1, -1, -1):
                number = state.flows_under_way[place]
                if now_ns - sent[flows[number].first + schedule.next_packet[number]] > 1_000 * state.timeout_us:
                    _release(state, schedule, traffic, number, now)

        if state.finished >= scored:
            # What is still in a queue belongs to this replay, and not to the next.
            quiet_from = min(quiet_from, now + state.timeout_us)
            if now >= quiet_from or (state.delivered == len(sent) and state.load_delivered == state.load_sent):
                return
            frames.wait(wire, quiet_from - now)
            continue

        while state.under_way < state.window and scheduler.next_due(schedule) <= now:
            number = scheduler.take_due(schedule, now)
            places[number], state.flows_under_way[state.under_way] = state.under_way, number
            state.under_way += 1
            packet = schedule.next_packet[number]
            sent[flows[number].first + packet] = now_ns
            if _send(wire, flows[number], packet, lengths):
                now_ns = frames.now(wire)
        wake = _offer_load(wire, state, flows, lengths, scored, now)
        frames.flush(wire)
        if not arrivals:
            wake = min(wake, next_sweep if state.under_way else now + _LONGEST_WAIT_US)
            if state.under_way < state.window:
                wake = min(wake, scheduler.next_due(schedule))
            frames.wait(wire, max(0, wake - now))


@inlined
def _receive(wire: Any, state: Any, schedule: Any, traffic: Any) -> int:
    flows, lengths, _, index, stamps, sent, received, places = traffic
    for arrivals in range(BATCH):
        host, frame, size, arrived = frames.receive(wire)
        if host < 0:
            return arrivals
        number, packet = identify(frame, flows, index)
        if number < 0:
            continue
        at = flows[number].first + packet
        if host >= state.hosts and number < len(places):
            sent[at] = arrived
        if host != sender(flows[number], -lengths[at]):
            continue
        if number >= len(places):
            state.load_delivered += 1
            if not state.sends_load[host]:
                state.load_delivered_bytes[min(frame[9], _SERVICE_COUNT - 1)] += size - ETHERNET
        elif not stamps[at]:
            awaited = places[number] >= 0 and packet == schedule.next_packet[number]
            received[at] = arrived
            stamps[at] = read_stamp(frame) | DELIVERED | (LATE if state.window and not awaited else 0)
            state.delivered += 1
            if awaited:
                _release(state, schedule, traffic, number, (arrived - state.began_ns) // 1_000)
    return BATCH


@inlined
def _release(state: Any, schedule: Any, traffic: Any, number: int, now: int) -> None:
    flows, gaps, sent, places = traffic.flows, traffic.gaps_us, traffic.sent_ns, traffic.places
    state.under_way -= 1
    moved = state.flows_under_way[state.under_way]
    state.flows_under_way[places[number]], places[moved] = moved, places[number]
    places[number] = -1
    sent_us = (sent[flows[number].first + schedule.next_packet[number]] - state.began_ns) // 1_000
    state.finished += scheduler.release(schedule, flows, gaps, number, sent_us, now)


@inlined
def _send(wire: Any, flow: Any, packet: int, lengths: Any) -> bool:
    """Returns whether that filled a batch, which has then left."""
    length = lengths[flow.first + packet]
    is_full = frames.queue(wire, sender(flow, length), write_frame(frames.outgoing(wire), flow, packet, length), 0)
    if is_full:
        frames.flush(wire)
    return is_full


@compiled
def _offer_load(wire: Any, state: Any, flows: Any, lengths: Any, scored: int, now: int) -> int:
    """Open loop: the lanes take turns, whatever arrives. Returns when more is due."""
    rate = state.load_bits_per_us
    if rate <= 0:
        return scheduler.NEVER
    state.load_due_us = max(state.load_due_us, now - _CATCH_UP_US)
    for _ in range(BATCH):
        if state.load_due_us > now:
            break
        # Lanes open one by one, or all their flows would begin and end together.
        state.load_turn = (state.load_turn + 1) % min(LANES, 1 + state.load_sent // LANES)
        lane = state.load_lanes[state.load_turn]
        if lane[0] < 0 or lane[1] == flows[lane[0]].count:
            lane[0], lane[1] = scored + state.load_next_flow, 0
            state.load_next_flow = (state.load_next_flow + 1) % (len(flows) - scored)
        flow = flows[lane[0]]
        length = lengths[flow.first + lane[1]]
        _send(wire, flow, lane[1], lengths)
        lane[1] += 1
        state.load_sent += 1
        if state.sends_load[sender(flow, length)]:
            state.load_offered_bytes += abs(length)
            state.load_due_us += 8 * (abs(length) + ETHERNET) / rate
    return int(state.load_due_us) + 1
