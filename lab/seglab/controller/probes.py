"""Finds failed links by sending a probe over each, round after round."""

import math
import struct
from collections.abc import Collection, Iterator

from seglab.topology.graph import Topology

ROUND_SECONDS = 0.02
PROBES_A_SECOND = 1_600  # larger networks get longer rounds
MISSED_ROUNDS = 2
_NEVER = -(1 << 32)
ETHERTYPE = 0x88B5
_FRAME = struct.Struct("!12xHHHI38x")  # type, the port to leave by, link, round


class Probes:
    def __init__(self, topology: Topology, failed: Collection[frozenset[str]] = ()) -> None:
        """Links that are known to have `failed` count as down until a probe crosses them."""
        self._links = topology.trunks
        self.interval = max(ROUND_SECONDS, len(self._links) / PROBES_A_SECOND)
        self._round = 0
        # The latest round that crossed each link.
        self._heard = [_NEVER if frozenset((link.node, link.peer)) in failed else 0 for link in self._links]
        self._settled = 0

    def next_round(self) -> Iterator[tuple[str, bytes]]:
        """Each probe, with the switch that sends it."""
        self._round += 1
        for number, link in enumerate(self._links):
            yield link.node, _FRAME.pack(ETHERTYPE, link.port, number, self._round)

    def receive(self, frame: bytes) -> None:
        if len(frame) == _FRAME.size:
            ethertype, _, number, sent = _FRAME.unpack(frame)
            if ethertype == ETHERTYPE and number < len(self._links) and sent <= self._round:
                self._heard[number] = max(self._heard[number], sent)

    def failed(self) -> frozenset[frozenset[str]]:
        """Call once a round. Links are judged against what others had carried a round ago, and not by the clock,
        so that a machine that stalls does not look like a failure."""
        settled, self._settled = self._settled, max([0, *self._heard])
        return frozenset(
            frozenset((link.node, link.peer))
            for link, heard in zip(self._links, self._heard, strict=True)
            if settled - heard >= MISSED_ROUNDS + math.ceil(link.delay_ms / 1_000 / self.interval)
        )
