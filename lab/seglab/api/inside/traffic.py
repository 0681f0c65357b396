"""The flows that reach the hosts, with the verdicts that are stamped on them."""

import select
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

from seglab.api.inside import frames
from seglab.api.inside.names import PROTOCOLS, verdicts
from seglab.api.inside.taps import Filter, Tap
from seglab.api.records import SeenFlow
from seglab.network.network import Network
from seglab.replay.packets import HEADERS
from seglab.traces.table import TCP

KEPT_FLOWS = 4_096
PAUSE_SECONDS = 0.005  # between reads, so that a busy network wakes this thread less often
_TCP_FLAGS, _SYN, _ACK = 47, 0x02, 0x10
# The headers of every frame but a replay's, whose destination MAC address ends in four zero bytes.
_NOT_REPLAYED: Filter = [(0x20, 0, 0, 2), (0x15, 1, 0, 0), (0x06, 0, 0, HEADERS), (0x06, 0, 0, 0)]


@dataclass
class _Tally:
    opening: frames.Transport
    first_stamp: bytes
    last_stamp: bytes = b""
    packets: int = 0
    size: int = 0


class Traffic:
    """Keeps the KEPT_FLOWS that were last heard from."""

    def __init__(self, network: Network) -> None:
        self._taps = [Tap(network, host, _NOT_REPLAYED) for host in network.topology.hosts]
        self._tallies: OrderedDict[object, _Tally] = OrderedDict()
        self._lock = threading.Lock()
        self._missed = 0
        threading.Thread(target=self._watch, daemon=True).start()

    def flows(self, classes: Sequence[str]) -> list[SeenFlow]:
        """The most recent last."""
        with self._lock:
            self._read()
            tallies = list(self._tallies.values())
            firsts = verdicts([tally.first_stamp for tally in tallies], classes)
            lasts = verdicts([tally.last_stamp for tally in tallies], classes)
        return [
            SeenFlow(
                frames.endpoint_text(tally.opening.source),
                frames.endpoint_text(tally.opening.destination),
                PROTOCOLS[tally.opening.protocol],
                tally.packets,
                tally.size,
                first,
                last,
            )
            for tally, first, last in zip(tallies, firsts, lasts, strict=True)
            if first and last
        ]

    def missed(self) -> int:
        """Packets that came too fast to be counted."""
        self._missed += sum(tap.newly_missed() for tap in self._taps)
        return self._missed

    def clear(self) -> None:
        with self._lock:
            self._read()
            self._tallies.clear()
        self.missed()
        self._missed = 0

    def _watch(self) -> None:
        poll = select.poll()
        for tap in self._taps:
            poll.register(tap, select.POLLIN)
        while poll.poll():
            with self._lock:
                self._read()
            time.sleep(PAUSE_SECONDS)

    def _read(self) -> None:
        for _, _, frame in sorted(sighting for tap in self._taps for sighting in tap.waiting()):
            if packet := frames.transport(frame):
                key = packet.protocol, frozenset((packet.source, packet.destination))
                tally = self._tallies.pop(key, None)
                if tally is None or (packet.protocol == TCP and frame[_TCP_FLAGS] & (_SYN | _ACK) == _SYN):
                    tally = _Tally(packet, frame[frames.STAMP])
                tally.packets, tally.size = tally.packets + 1, tally.size + packet.length
                tally.last_stamp = frame[frames.STAMP]
                self._tallies[key] = tally
                if len(self._tallies) > KEPT_FLOWS:
                    self._tallies.popitem(last=False)
