"""What the page shows. The lab's thread takes the readings, and the server's threads pass them on."""

import time
from collections import deque
from typing import Any

import numpy as np

from seglab.dashboard.meters import NetworkMeter, ReplayMeter
from seglab.limits import SERVICES
from seglab.network.queues import BUFFER_FRAMES, CONTROL_FRAMES
from seglab.results.outcome import Scored
from seglab.results.stamps import NONE
from seglab.session.lab import Lab
from seglab.session.replaying import Replaying
from seglab.views.explain import explain, model_data, verdict_data, verdicts_of
from seglab.views.layout import network_data
from seglab.views.words import SWITCHES

TICK_SECONDS = 0.5
LINKS_A_SECOND = 50  # whose counters and queues are read; so a large network is read less often
UNWATCHED_SECONDS = 3  # after the last request, they are not read at all
HISTORY_SECONDS = 60
LISTED_VERDICTS, VERDICTS_A_TICK = 18, 1
KEPT_REPLAYS = 4


class Monitor:
    def __init__(self, lab: Lab, scored: Scored) -> None:
        self._lab, self._scored, self._network = lab, scored, NetworkMeter(lab)
        self._setup = {
            "title": f"{lab.topology.name} on {SWITCHES[lab.kind]}",
            "network": network_data(lab.topology),
            "model": model_data(scored.model),
            "labelled": bool((scored.labels != NONE).any()),
            "buffer": BUFFER_FRAMES - CONTROL_FRAMES if lab.shaped else None,
            "historySeconds": HISTORY_SECONDS,
        }
        self._began = self._asked = time.monotonic()
        self._next_tick = self._next_reading = 0.0
        self._meters: dict[int, ReplayMeter] = {}
        self._retrained_ns: dict[int, float] = {}
        self._latency: deque[list[float | None]] = deque(maxlen=round(HISTORY_SECONDS / TICK_SECONDS))
        self._events: deque[dict[str, Any]] = deque(maxlen=self._latency.maxlen)
        self._routings: deque[tuple[float, str]] = deque(maxlen=self._latency.maxlen)
        self._verdicts: deque[dict[str, Any]] = deque(maxlen=LISTED_VERDICTS)
        self._tally = np.zeros(3, np.int64)  # flows of this replay that are decided, labelled, and right
        self._cut, self._model, self._looked_ns = frozenset(lab.cut), lab.controller.desired.model, time.time_ns()
        self._random = np.random.default_rng(0)
        self._state: dict[str, Any] = {}

    def setup(self) -> object:
        return self._setup

    def state(self) -> object:
        self._asked = time.monotonic()
        return self._state

    def flow(self, replay: int, row: int) -> object | None:
        meter = self._meters.get(replay)
        if meter is None or row >= len(self._scored.rows):
            return None
        return explain(self._scored, meter.recording, np.array([row]), self._retrained_ns.get(replay, np.inf))[0]

    def begin(self, number: int, replaying: Replaying) -> None:
        self._meters[number] = ReplayMeter(self._scored, replaying.live.recording(), replaying.timeout)
        for kept in (self._meters, self._retrained_ns):
            kept.pop(number - KEPT_REPLAYS, None)
        self._tally[:], self._next_tick, self._model = 0, 0, self._lab.controller.desired.model
        if not self._routings or self._routings[-1][1] != self._lab.routing:
            self._routings.append((self._seconds(), self._lab.routing))
        self._update(replay=number, progress=0, routings=list(self._routings))

    def show_controls(self, routing: str, load: float) -> None:
        """`routing` is what was asked for, and so may be compare."""
        lab, cut = self._lab, frozenset(self._lab.cut)
        self._events += [self._event("link", up=link in self._cut) for link in cut ^ self._cut]
        if load != self._state.get("load", load):
            self._events.append(self._event("load", share=load))
        if lab.controller.desired.model is not self._model:
            self._events.append(self._event("retrained"))
            self._retrained_ns.setdefault(self._state["replay"], self._looked_ns)
        self._cut, self._model, self._looked_ns = cut, lab.controller.desired.model, time.time_ns()
        self._update(
            asked=routing,
            load=load,
            cut=sorted(cut),
            avoided=[name for name in sorted(cut) if frozenset(name.split("-")) in lab.controller.desired.failed],
            events=list(self._events),
        )

    def tick(self, replaying: Replaying) -> None:
        """Take the readings that are due."""
        now = time.monotonic()
        if now < self._next_tick:
            return
        self._next_tick = now + TICK_SECONDS
        number, now_ns = self._state["replay"], time.time_ns()
        services = self._meters[number].services(now_ns)
        self._latency.append([self._seconds(), *(figures["p95"] for figures in services)])
        self._count_verdicts(number, now_ns)
        self._update(
            seconds=self._seconds(),
            routing=self._lab.routing,
            # No queue holds a packet that long.
            overloaded=any((figures["p95"] or 0) > 1e3 * replaying.timeout for figures in services),
            progress=replaying.live.packets_done / len(replaying.plan.lengths),
            services=dict(zip(SERVICES, services, strict=True)),
            latency=list(self._latency),
            verdicts=list(self._verdicts),
            tally=dict(zip(("decided", "labelled", "right"), self._tally.tolist(), strict=True)),
        )
        if now >= self._next_reading and now - self._asked < UNWATCHED_SECONDS:
            self._update(mbps=self._network.mbps(), queues=self._network.queues())
            self._next_reading = now + len(self._lab.topology.links) / LINKS_A_SECOND

    def _count_verdicts(self, number: int, now_ns: int) -> None:
        """All are counted, but only a few, drawn at random, are listed: people must be able to read and click them."""
        meter = self._meters[number]
        rows = meter.newly_decided(now_ns)
        labels, predicted = self._scored.labels[rows], verdicts_of(meter.recording, rows)["predicted"]
        self._tally += [len(rows), (labels != NONE).sum(), ((labels != NONE) & (labels == predicted)).sum()]
        listed = self._random.choice(rows, min(len(rows), VERDICTS_A_TICK), replace=False)
        for row, verdict in zip(listed, verdict_data(self._scored, meter.recording, listed), strict=True):
            self._verdicts.appendleft(verdict | {"path": f"flow/{number}/{row}"})

    def _event(self, kind: str, **detail: object) -> dict[str, Any]:
        return {"seconds": self._seconds(), "kind": kind, **detail}

    def _seconds(self) -> float:
        return round(time.monotonic() - self._began, 2)

    def _update(self, **changes: object) -> None:
        """A new dictionary, since another thread may be sending the old one."""
        self._state = self._state | changes
