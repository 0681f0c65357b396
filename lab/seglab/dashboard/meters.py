"""Reads a running replay and its lab, cheaply enough to do so twice a second."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seglab.limits import LAST_POSITION, SERVICES
from seglab.replay.recording import Recording
from seglab.results.outcome import Scored
from seglab.results.stamps import NONE, read_stamps
from seglab.session.lab import Lab
from seglab.views.layout import link_bytes
from seglab.views.report.timeline import p95_by_service

WINDOW_NS = 1_000_000_000
SAMPLED_FLOWS = 4_000


class ReplayMeter:
    """`recording`'s arrays go on filling. A packet that has been under way for `timeout` seconds is lost."""

    def __init__(self, scored: Scored, recording: Recording, timeout: float) -> None:
        assert recording.sent_ns is not None and recording.received_ns is not None
        self.scored, self.recording = scored, recording
        self._sent, self._received, self._timeout_ns = recording.sent_ns, recording.received_ns, round(timeout * 1e9)
        self._first, self._count = (recording.plan.flows[name][: recording.plan.scored] for name in ("first", "count"))
        self._undecided = np.arange(len(self._first))

    def services(self, now_ns: int) -> list[dict[str, float | None]]:
        """The latest second of each true class of service, or of each marked one where there are no labels."""
        since = now_ns - WINDOW_NS - self._timeout_ns
        last_sent = self._sent[self._first + self._count - 1]
        flows = np.flatnonzero((self._sent[self._first] > 0) & ((last_sent == 0) | (last_sent > since)))
        stride = len(flows) // SAMPLED_FLOWS + 1
        flows = flows[::stride]
        counts = self._count[flows].astype(np.intp)
        packets = (self._first[flows] - counts.cumsum() + counts).repeat(counts) + np.arange(counts.sum())
        received, sent = self._received[packets], self._sent[packets]
        groups = self.scored.true_services[flows].repeat(counts)
        if (groups == NONE).any():
            groups = np.where(groups == NONE, self._marks(packets, counts), groups)
        fresh, settled = received > now_ns - WINDOW_NS, (sent > since) & (sent <= now_ns - self._timeout_ns)
        sizes = np.abs(self.recording.plan.lengths[packets])
        return [
            {
                "p95": p95,
                "loss": float((received[own] == 0).mean()) if (own := settled & (groups == service)).any() else None,
                "mbps": 8e3 * stride * int(sizes[fresh & (groups == service)].sum()) / WINDOW_NS,
            }
            for service, p95 in enumerate(p95_by_service((received - sent)[fresh] / 1e6, groups[fresh]))
        ]

    def newly_decided(self, now_ns: int) -> NDArray[np.intp]:
        """The flows whose verdict has become final since the last call."""
        rows = self._undecided
        deciding = self._first[rows] + np.minimum(self._count[rows], LAST_POSITION) - 1
        sent = self._sent[deciding]
        final = (self._received[deciding] > 0) | ((sent > 0) & (sent < now_ns - self._timeout_ns))
        self._undecided = rows[~final]
        return rows[final]

    def _marks(self, packets: NDArray[np.intp], counts: NDArray[np.intp]) -> NDArray[Any]:
        """A lost packet counts under the latest mark of its flow."""
        marks = read_stamps(self.recording.stamps[packets])["service"]
        known = marks != NONE
        known[counts.cumsum() - counts] = True
        return marks[np.maximum.accumulate(np.where(known, np.arange(len(marks)), 0))]


class NetworkMeter:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._bytes, self._time = link_bytes(lab.topology, lab.controller.traffic()), time.monotonic()

    def mbps(self) -> list[list[float]]:
        """For each link and service, since the last call."""
        before, then = self._bytes, self._time
        self._bytes, self._time = link_bytes(self._lab.topology, self._lab.controller.traffic()), time.monotonic()
        return (8e-6 * (self._bytes - before) / (self._time - then)).round(4).tolist()

    def queues(self) -> list[int]:
        """The frames in each service's longest queue. Class-blind, the first stands for the one that all share."""
        return np.max([[0] * len(SERVICES), *self._lab.network.queues.backlog().values()], axis=0).tolist()
