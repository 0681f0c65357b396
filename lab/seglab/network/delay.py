"""Link delay without netem: a delayed link runs through a loop that holds each frame for that long."""

import heapq
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from seglab.wire import frames
from seglab.wire.layout import MAX_FRAME
from seglab.wire.native import compiled, copy
from seglab.wire.ports import Port, Wire, sharpen_timeouts

HELD_FRAMES = 32_768
_STOP, _OVERFLOWS = range(2)


class DelayLine:
    """Carries frames between the two interfaces of each link, `delay_ms` late."""

    def __init__(self, links: Sequence[tuple[str, str, float]]) -> None:
        self._wire = Wire([Port(end) for one, other, _ in links for end in (one, other)])
        self._delays_ns = np.array([delay_ms * 1e6 for *_, delay_ms in links], np.int64)
        self._signals = np.zeros(2, np.int64)
        self._held = np.zeros((HELD_FRAMES, MAX_FRAME), np.uint8)
        self._signals[_STOP] = 1
        self._carry()  # returns at once, with the loop compiled
        self._signals[_STOP] = 0
        self._thread = threading.Thread(target=self._carry, daemon=True)
        self._thread.start()

    def drops(self) -> int:
        return int(self._signals[_OVERFLOWS]) + self._wire.drops()["ring_full"]

    def close(self) -> None:
        self._signals[_STOP] = 1
        self._wire.wake()
        self._thread.join()
        self._wire.close()

    def _carry(self) -> None:
        sharpen_timeouts()
        _carry(self._wire.state, self._delays_ns, self._held, self._signals)


@compiled
def _carry(wire: Any, delays_ns: Any, held: Any, signals: Any) -> None:
    free = list(range(len(held) - 1, -1, -1))
    waiting = [(0, 0, 0, 0, 0) for _ in range(0)]  # due, order of arrival, port, length, row of `held`
    arrivals = 0
    while not signals[_STOP]:
        port, data, length, arrived = frames.receive(wire)
        if port >= 0 and not free:
            signals[_OVERFLOWS] += 1
        elif port >= 0:
            row = free.pop()
            copy(held[row].ctypes.data, data.ctypes.data, length)
            arrivals += 1
            heapq.heappush(waiting, (arrived + delays_ns[port // 2], arrivals, port ^ 1, length, row))
        now = frames.now(wire)
        while waiting and waiting[0][0] <= now:
            _, _, onward, length, row = heapq.heappop(waiting)
            copy(frames.outgoing(wire).ctypes.data, held[row].ctypes.data, length)
            free.append(row)
            if frames.queue(wire, onward, length, 0):
                frames.flush(wire)
        frames.flush(wire)
        if port < 0:
            frames.wait(wire, (waiting[0][0] - now) // 1_000 + 1 if waiting else -1)
