"""Joins packets into flows.

A flow is one record. Its kept lengths and gaps are variable-length numbers in a chain of small blocks,
which takes about 5 bytes a packet where the flow table takes 12.
"""

import secrets
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seglab.errors import BadInput
from seglab.traces.capture.frames import Bytes, Rows, kernel
from seglab.traces.capture.packets import (
    DST_HIGH,
    DST_LOW,
    KIND,
    LENGTH,
    NO_SYN,
    PORTS,
    SEEN_AT,
    SRC_HIGH,
    SRC_LOW,
    SYN,
)
from seglab.traces.table import KEPT_PACKETS, MAX_FLOWS

Slots = NDArray[np.int32]

# A record starts with its first packet's columns, up to KIND. Then come these.
START, LAST_SEEN, COUNT, OPENING_SYN, HEAD, TAIL = range(KIND + 1, KIND + 7)
RECORD_COLUMNS = TAIL + 1
CAPTURE_SHIFT = 16  # KIND holds the capture's number too, so that no flow spans two files
BLOCK, BLOCK_DATA = 32, 28  # the last four bytes of a block give the next one's number
EMPTY = -1
NEVER = 2**62


@dataclass(frozen=True)
class Flows:
    """In the order of their first packets."""

    records: Rows
    blocks: Bytes

    def unpack(self, records: Rows) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int64]]:
        """How many packets each of these flows kept, and all their lengths and times."""
        counts = np.minimum(records[:, COUNT], KEPT_PACKETS)
        lengths, times = np.empty(counts.sum(), np.int32), np.empty(counts.sum(), np.int64)
        _unpack(records[:, HEAD].copy(), counts, self.blocks, lengths, times)
        return counts, lengths, times


class Assembler:
    def __init__(self, idle_seconds: float | None) -> None:
        self._idle_us = NEVER if idle_seconds is None else round(idle_seconds * 1e6)
        self._records = np.empty((0, RECORD_COLUMNS), np.int64)
        self._blocks = np.empty(0, np.uint8)
        self._slots = np.empty(0, np.int32)
        self._flows = self._used = 0
        self._salt = secrets.randbits(63)  # so that no capture can be made to fill one run of slots

    def add(self, packets: Rows, capture: int) -> None:
        packets[:, KIND] |= capture << CAPTURE_SHIFT
        # A packet starts one flow at most, and takes one block at most.
        most = self._flows + len(packets)
        _reserve(self._records, most)
        _reserve(self._blocks, self._used + BLOCK * len(packets))
        if 2 * most > len(self._slots):
            self._slots = np.full(1 << (2 * most).bit_length(), EMPTY, np.int32)
            _index(self._records, self._flows, self._slots, self._salt)
        self._flows, self._used = _add(
            packets, self._records, self._flows, self._blocks, self._used, self._slots, self._salt, self._idle_us
        )
        if self._flows > MAX_FLOWS:
            raise BadInput(f"it has more than {MAX_FLOWS:,} flows, the limit for a capture; divide it with editcap -c")

    def flows(self) -> Flows:
        return Flows(self._records[: self._flows], self._blocks[: self._used])


def _reserve(array: NDArray[Any], rows: int) -> None:
    """Grows in place, so that the old and the new size are never in memory together."""
    if rows > len(array):
        array.resize((rows + rows // 8, *array.shape[1:]), refcheck=False)


@kernel
def _mix(value: int) -> int:
    value = (value ^ (value >> 32 & 0xFFFF_FFFF)) * 0x2545_F491_4F6C_DD1D
    return (value ^ (value >> 29 & 0x7_FFFF_FFFF)) * 0x5851_F42D_4C95_7F2D


@kernel
def _find(rows: Rows, row: int, records: Rows, slots: Slots, salt: int) -> tuple[int, bool]:
    """The slot that has, or would have, this row's five-tuple, and whether the row goes towards the initiator."""
    src_high, src_low, dst_high, dst_low = (
        rows[row, SRC_HIGH],
        rows[row, SRC_LOW],
        rows[row, DST_HIGH],
        rows[row, DST_LOW],
    )
    ports, kind = rows[row, PORTS], rows[row, KIND]
    source = _mix(_mix(_mix(src_high ^ salt) ^ src_low) ^ (ports >> 16))
    destination = _mix(_mix(_mix(dst_high ^ salt) ^ dst_low) ^ (ports & 0xFFFF))
    slot = _mix(source + destination + kind) >> 32 & (len(slots) - 1)
    while slots[slot] != EMPTY:
        flow = slots[slot]
        if records[flow, KIND] == kind:
            known = (records[flow, SRC_HIGH], records[flow, SRC_LOW], records[flow, DST_HIGH], records[flow, DST_LOW])
            if records[flow, PORTS] == ports and known == (src_high, src_low, dst_high, dst_low):
                return slot, False
            swapped = (ports & 0xFFFF) << 16 | ports >> 16
            if records[flow, PORTS] == swapped and known == (dst_high, dst_low, src_high, src_low):
                return slot, True
        slot = (slot + 1) & (len(slots) - 1)
    return slot, False


@kernel
def _index(records: Rows, flows: int, slots: Slots, salt: int) -> None:
    for flow in range(flows):
        slots[_find(records, flow, records, slots, salt)[0]] = flow


@kernel
def _add(
    packets: Rows, records: Rows, flows: int, blocks: Bytes, used: int, slots: Slots, salt: int, idle_us: int
) -> tuple[int, int]:
    for row in range(len(packets)):
        slot, is_reply = _find(packets, row, records, slots, salt)
        flow, time, syn = int(np.int64(slots[slot])), packets[row, SEEN_AT], packets[row, SYN]
        is_new = flow == EMPTY or time - records[flow, LAST_SEEN] > idle_us
        if not is_new and syn != NO_SYN:
            # While the initiator has sent nothing but its SYN, a repeat of it or the other end's own opens nothing new.
            opening = records[flow, OPENING_SYN]
            is_new = opening == NO_SYN or (syn != opening and not is_reply)
        if is_new:
            flow, is_reply = flows, False
            slots[slot] = flow
            for column in range(KIND + 1):
                records[flow, column] = packets[row, column]
            records[flow, START] = records[flow, LAST_SEEN] = time
            records[flow, HEAD] = records[flow, TAIL] = used
            records[flow, COUNT] = 0
            flows, used = flows + 1, used + BLOCK
        if not is_reply:
            records[flow, OPENING_SYN] = syn
        gap = max(0, time - records[flow, LAST_SEEN])
        if records[flow, COUNT] < KEPT_PACKETS:
            tail, used = _put(blocks, records[flow, TAIL], used, packets[row, LENGTH] << 1 | is_reply)
            records[flow, TAIL], used = _put(blocks, tail, used, gap)
        records[flow, LAST_SEEN] += gap
        records[flow, COUNT] += 1
    return flows, used


@kernel
def _put(blocks: Bytes, at: int, used: int, number: int) -> tuple[int, int]:
    while True:
        if at % BLOCK == BLOCK_DATA:
            for byte in range(4):
                blocks[at + byte] = used // BLOCK >> 8 * byte & 0xFF
            at, used = used, used + BLOCK
        blocks[at] = number & 0x7F | (0x80 if number > 0x7F else 0)
        at, number = at + 1, number >> 7
        if number == 0:
            return at, used


@kernel
def _get(blocks: Bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while True:
        if at % BLOCK == BLOCK_DATA:
            following = 0
            for byte in range(4):
                following |= int(np.int64(blocks[at + byte])) << 8 * byte
            at = following * BLOCK
        number |= (blocks[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if blocks[at - 1] < 0x80:
            return at, number


@kernel
def _unpack(heads: Rows, counts: Rows, blocks: Bytes, lengths: NDArray[np.int32], times: Rows) -> None:
    packet = 0
    for flow in range(len(heads)):
        at, time = heads[flow], 0
        for _ in range(counts[flow]):
            at, length = _get(blocks, at)
            at, gap = _get(blocks, at)
            time += gap
            lengths[packet], times[packet] = -(length >> 1) if length & 1 else length >> 1, time
            packet += 1
