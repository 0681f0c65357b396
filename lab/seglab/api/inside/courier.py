"""Sends single frames from hosts, and watches where each one really goes."""

import select
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from seglab.api.inside import frames, taps
from seglab.api.inside.names import verdicts
from seglab.api.inside.taps import Sighting, Tap
from seglab.api.records import Arrival, Hop, Journey, Lookup
from seglab.errors import BadInput
from seglab.network.network import Network
from seglab.switches.base import CPU_PORT
from seglab.topology.graph import Link

QUIET_SECONDS = 0.05  # after which a packet that is not expected anywhere counts as dropped
PATIENCE_SECONDS = 2.0  # for one that is
MOST_HOPS = 255

Outputs = list[tuple[int, bytes]]
Tracer = Callable[[str, bytes, int, int], tuple[list[Lookup], Outputs]]  # takes switch, frame, port and time in ns


@dataclass
class _Visit:
    link: Link  # from the node that the frame reached, back the way that it came
    sighting: Sighting
    lookups: list[Lookup] = field(default_factory=list)
    outputs: Outputs = field(default_factory=list)  # the shadow's
    departures: Outputs = field(default_factory=list)  # those that really reached a neighbour


class Courier:
    """`cut` holds the links that are down, as in leaf1-spine2."""

    def __init__(self, network: Network, tracer: Tracer, cut: Collection[str]) -> None:
        self._topology = topology = network.topology
        self._tracer, self._cut = tracer, cut
        self._links = {network.interface(link): link for links in topology.ports.values() for link in links.values()}
        self._taps = {host: Tap(network, host) for host in (*topology.hosts, None)}
        self._poll = select.poll()
        for tap in self._taps.values():
            self._poll.register(tap, select.POLLIN)

    def send(self, packets: Iterable[tuple[str, bytes]], first_number: int, classes: list[str]) -> list[Journey]:
        """Each frame leaves its host when the one before has arrived or is lost."""
        for tap in self._taps.values():
            tap.keep(taps.EVERYTHING)
        try:
            return [self._journey(number, *packet, classes) for number, packet in enumerate(packets, first_number)]
        finally:
            for tap in self._taps.values():
                tap.keep(taps.NOTHING)

    def _journey(self, number: int, host: str, frame: bytes, classes: list[str]) -> Journey:
        self._sightings()
        sent_ns = time.time_ns()
        try:
            self._taps[host].socket.send(frame)
        except OSError as error:
            raise BadInput(f"{host} cannot send a frame of {len(frame):,} bytes: {error.strerror}") from error
        hops, arrivals = [], []
        for visit in self._follow(frame):
            node, (time_ns, _, received) = visit.link.node, visit.sighting
            if node in self._taps:
                verdict = verdicts([received[frames.STAMP]], classes)[0] if frames.transport(received) else None
                arrivals.append(Arrival(node, received, verdict, (time_ns - sent_ns) / 1e6))
            else:
                out_port = visit.departures[0][0] if visit.departures else None
                hops.append(Hop(node, visit.link.port, out_port, visit.lookups, self._remark(visit)))
        return Journey(number, host, frame, frames.summary(frame), hops, arrivals)

    def _follow(self, frame: bytes) -> list[_Visit]:
        """The shadows say how long to wait, and what a changed program turns the frame into. The taps say the rest."""
        visits: list[_Visit] = []
        known, expected, last_news = {frames.identity(frame)}, 1, time.monotonic()
        while len(visits) < MOST_HOPS:
            has_arrived = any(visit.link.node in self._taps for visit in visits)
            wait = PATIENCE_SECONDS if expected > 0 else 0 if has_arrived else QUIET_SECONDS
            left = last_news + wait - time.monotonic()
            self._poll.poll(max(0, left) * 1_000)
            count = len(visits)
            for sighting in self._sightings():
                if frames.identity(sighting.frame) in known and sighting.interface in self._links:
                    visits.append(visit := self._visit(sighting, visits))
                    known.update(frames.identity(output) for _, output in visit.outputs)
                    expected += sum(not self._obstacle(visit.link.node, port) for port, _ in visit.outputs) - 1
                    last_news = time.monotonic()
            if left <= 0 and len(visits) == count:
                break
        return visits

    def _sightings(self) -> list[Sighting]:
        """The switches' tap is read last, so that it has every hop of a frame that has reached a host."""
        ready = {descriptor for descriptor, _ in self._poll.poll(0)}
        return sorted(
            sighting
            for host, tap in self._taps.items()
            if host is None or tap.fileno() in ready
            for sighting in tap.waiting()
        )

    def _visit(self, sighting: Sighting, earlier: list[_Visit]) -> _Visit:
        link = self._links[sighting.interface]
        if before := next((visit for visit in reversed(earlier) if visit.link.node == link.peer), None):
            before.departures.append((self._topology.ports[link.peer][link.node].port, sighting.frame))
        if link.node in self._taps:
            return _Visit(link, sighting)
        return _Visit(link, sighting, *self._tracer(link.node, sighting.frame, link.port, sighting.time_ns))

    def _obstacle(self, switch: str, port: int) -> str:
        peer = next((link.peer for link in self._topology.ports[switch].values() if link.port == port), None)
        if peer is None:
            return "sent to the controller" if port == CPU_PORT else f"sent to port {port}, which has no link"
        is_down = f"{switch}-{peer}" in self._cut or f"{peer}-{switch}" in self._cut
        return f"sent to port {port}, whose link to {peer} is down" if is_down else ""

    def _remark(self, visit: _Visit) -> str:
        if visit.departures:
            if sorted(visit.departures) == sorted(visit.outputs):
                return ""
            return "the live switch did otherwise, so its flow state or its entries differ from those shown"
        if not visit.outputs:
            return "dropped by the program"
        port = visit.outputs[0][0]
        return self._obstacle(visit.link.node, port) or f"these tables send it to port {port}, but it never arrived"
