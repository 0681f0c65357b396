"""Finds the frames of a pcap or pcapng stream, a buffer at a time."""

import struct
from collections.abc import Iterator
from io import BufferedIOBase

import numpy as np
from numba import njit
from numpy.typing import NDArray

from seglab.errors import BadInput
from seglab.traces.files import PCAP_MAGICS, PCAPNG_MAGIC
from seglab.traces.table import LATEST_US

Bytes = NDArray[np.uint8]
Rows = NDArray[np.int64]

# No kernel allocates, and counting references to their arrays would take most of their time.
kernel = njit(cache=True, nogil=True, _nrt=False)

BUFFER_BYTES = 1 << 20
BATCH_FRAMES = 8_192
MAX_FRAME = 1 << 20
MAX_BLOCK = 1 << 26
MAX_INTERFACES = 4_096

# The columns of a batch of frames.
OFFSET, CAPTURED, WIRE, LINK, TIME = range(5)
# Why a walk stopped.
NEEDS_BYTES, BATCH_FULL, DESCRIPTION, DAMAGED = range(4)

PCAP_HEADER = 24
SECTION, INTERFACE, OLD_PACKET, SIMPLE_PACKET, PACKET = 0x0A0D0D0A, 1, 2, 3, 6
BYTE_ORDERS = {b"\x1a\x2b\x3c\x4d": ">", b"\x4d\x3c\x2b\x1a": "<"}
RESOLUTION_OPTION, OFFSET_OPTION = 9, 14
MICROSECONDS = 1_000_000


class FrameReader:
    """Iterates over (bytes, frames) pairs. Each pair is overwritten by the next."""

    def __init__(self, stream: BufferedIOBase) -> None:
        self.cut_off = False  # the stream ended inside a frame
        self._stream = stream
        self._buffer = np.empty(BUFFER_BYTES, np.uint8)
        self._data = self._buffer[:0]
        self._frames = np.empty((BATCH_FRAMES, 5), np.int64)
        self._count = 0
        self._order = "<"
        self._interfaces = np.empty((MAX_INTERFACES, 4), np.int64)  # link type, snap length, ticks a second, offset
        self._described = 0

    def __iter__(self) -> Iterator[tuple[Bytes, Rows]]:
        self._refill()
        magic = self._data[:4].tobytes()
        if magic != PCAPNG_MAGIC and magic not in PCAP_MAGICS:
            raise BadInput("it is not a pcap or pcapng capture" if magic else "it is empty")
        if len(self._data) < PCAP_HEADER:
            raise BadInput("it ends inside its header")
        if magic in PCAP_MAGICS:
            self._order, ticks, record_header = PCAP_MAGICS[magic]
            # The upper bits of the link type describe checksums.
            link = struct.unpack_from(f"{self._order}I", self._data.data, 20)[0] & 0xFFFF
            self._data = self._data[PCAP_HEADER:]
        while True:
            data, big = self._data, self._order == ">"
            if magic in PCAP_MAGICS:
                count, used, stop = _walk_pcap(data, big, record_header, ticks // MICROSECONDS, link, self._frames)
            else:
                count, used, stop = _walk_pcapng(data, big, self._interfaces[: self._described], self._frames)
            self._count += count
            self._data = data[used:]
            if count:
                yield data, self._frames[:count]
            if stop == DAMAGED:
                raise self._damaged()
            starved = not self._take_description() if stop == DESCRIPTION else stop == NEEDS_BYTES
            if starved and not self._refill():
                if self._overran(magic == PCAPNG_MAGIC):
                    raise self._damaged()
                self.cut_off |= len(self._data) > 0
                return

    def _refill(self) -> bool:
        filled = kept = len(self._data)
        if kept > len(self._buffer) // 2:
            self._buffer = np.empty(2 * len(self._buffer), np.uint8)
        self._buffer[:kept] = self._data
        try:
            while filled < len(self._buffer) and (count := self._stream.readinto1(self._buffer[filled:].data)):
                filled += count
        except EOFError:  # of a gzip stream
            self.cut_off = True
        self._data = self._buffer[:filled]
        return filled > kept

    def _overran(self, is_pcapng: bool) -> bool:
        """Whether the bytes left at the end are there because of a wrong length, and not because the file was cut."""
        rest, word = self._data.data, struct.Struct(f"{self._order}I")
        if len(rest) < 16:
            return False
        if not is_pcapng:
            return word.unpack_from(rest, 8) > word.unpack_from(rest, 12)
        (last,) = word.unpack_from(rest, len(rest) - 4)
        return 12 <= last < len(rest) and last % 4 == 0 and word.unpack_from(rest, len(rest) - last + 4) == (last,)

    def _take_description(self) -> bool:
        """Reads the section or interface block that comes next, if all of it is there."""
        is_section = self._data[:4].tobytes() == PCAPNG_MAGIC
        order = BYTE_ORDERS.get(self._data[8:12].tobytes()) if is_section else self._order
        size = struct.unpack_from(f"{order}I", self._data.data, 4)[0] if order else 0
        if order is None or not 20 <= size <= MAX_BLOCK:
            raise self._damaged()
        size += -size % 4
        if size > len(self._data):
            return False
        if is_section:
            self._order, self._described = order, 0
        else:
            self._add_interface(self._data[8 : size - 4].tobytes())
        self._data = self._data[size:]
        return True

    def _add_interface(self, body: bytes) -> None:
        if self._described == MAX_INTERFACES:
            raise BadInput(f"it has more than {MAX_INTERFACES:,} interfaces, which is the limit")
        link, _, snap = struct.unpack_from(f"{self._order}HHI", body)
        ticks, offset, at = MICROSECONDS, 0, 8
        while at + 4 <= len(body):
            code, size = struct.unpack_from(f"{self._order}HH", body, at)
            value = body[at + 4 : at + 4 + size]
            if code == 0:
                break
            if code == RESOLUTION_OPTION and len(value) == 1:
                ticks = (2 if value[0] & 0x80 else 10) ** (value[0] & 0x7F)
            if code == OFFSET_OPTION and len(value) == 8:
                offset = struct.unpack(f"{self._order}q", value)[0]
            at += 4 + size + -size % 4
        if ticks >= 2**63:
            raise self._damaged()
        self._interfaces[self._described] = link, snap, ticks, offset
        self._described += 1

    def _damaged(self) -> BadInput:
        return BadInput(f"it is damaged after frame {self._count:,}; pcapfix may be able to repair it")


@kernel
def _word(data: Bytes, at: int, big: bool) -> int:
    a, b, c, d = np.int64(data[at]), np.int64(data[at + 1]), np.int64(data[at + 2]), np.int64(data[at + 3])
    return int(a << 24 | b << 16 | c << 8 | d if big else d << 24 | c << 16 | b << 8 | a)


@kernel
def _walk_pcap(data: Bytes, big: bool, header: int, ticks_per_us: int, link: int, frames: Rows) -> tuple[int, int, int]:
    count = at = 0
    while at + header <= len(data):
        captured, wire = _word(data, at + 8, big), _word(data, at + 12, big)
        if captured > MAX_FRAME:
            return count, at, DAMAGED
        if at + header + captured > len(data):
            break
        if count == len(frames):
            return count, at, BATCH_FULL
        frames[count, OFFSET], frames[count, CAPTURED], frames[count, WIRE] = at + header, captured, wire
        frames[count, LINK] = link
        frames[count, TIME] = _word(data, at, big) * MICROSECONDS + _word(data, at + 4, big) // ticks_per_us
        count += 1
        at += header + captured
    return count, at, NEEDS_BYTES


@kernel
def _walk_pcapng(data: Bytes, big: bool, interfaces: Rows, frames: Rows) -> tuple[int, int, int]:
    count = at = 0
    while at + 12 <= len(data):
        kind, stated = _word(data, at, big), _word(data, at + 4, big)
        if kind in (SECTION, INTERFACE):
            return count, at, DESCRIPTION
        size = (stated + 3) & ~3
        if not 12 <= size <= MAX_BLOCK:
            return count, at, DAMAGED
        if at + size > len(data):
            break
        if (_word(data, at + size - 4, big) + 3) & ~3 != size:
            return count, at, DAMAGED
        if kind in (PACKET, OLD_PACKET, SIMPLE_PACKET):
            if count == len(frames):
                return count, at, BATCH_FULL
            header = 12 if kind == SIMPLE_PACKET else 28
            if size < header + 4:
                return count, at, DAMAGED
            interface = 0 if kind == SIMPLE_PACKET else _word(data, at + 8, big)
            if kind == OLD_PACKET:
                interface = interface >> 16 if big else interface & 0xFFFF
            if interface >= len(interfaces):
                return count, at, DAMAGED
            wire = _word(data, at + header - 4, big)
            if kind == SIMPLE_PACKET:
                captured, time = min(wire, interfaces[interface, 1] or wire), 0
            else:
                captured = _word(data, at + 20, big)
                high, low = _word(data, at + 12, big), _word(data, at + 16, big)
                time = _microseconds(high, low, interfaces[interface, 2], interfaces[interface, 3])
            if header + captured + 4 > size:
                return count, at, DAMAGED
            frames[count, OFFSET], frames[count, CAPTURED], frames[count, WIRE] = at + header, captured, wire
            frames[count, LINK], frames[count, TIME] = interfaces[interface, 0], time
            count += 1
        at += size
    return count, at, NEEDS_BYTES


@kernel
def _microseconds(high: int, low: int, ticks_per_second: int, offset_seconds: int) -> int:
    ticks = np.uint64(high) << np.uint64(32) | np.uint64(low)
    whole, rest = ticks // np.uint64(ticks_per_second), np.int64(ticks % np.uint64(ticks_per_second))
    if ticks_per_second % MICROSECONDS == 0:
        fraction = int(rest // (ticks_per_second // MICROSECONDS))
    else:
        fraction = int(float(rest) * MICROSECONDS / ticks_per_second)
    seconds = min(max(float(whole) + offset_seconds, 0.0), LATEST_US // MICROSECONDS - 1.0)
    return int(seconds) * MICROSECONDS + fraction
