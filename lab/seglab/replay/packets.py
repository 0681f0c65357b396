"""Builds a flow's frames, and tells which one a delivered frame is. Payloads are zeros."""

from typing import Any

import numpy as np

from seglab.traces.table import TCP
from seglab.wire.native import compiled, inlined

ETHERNET = 14
HEADERS = 54  # the most bytes of a frame that are not zero
SHORTEST_FRAME = 42
TTL = 255  # enough for the longest chain of switches
_SYN, _ACK = 0x02, 0x10
_NO_FLOW = -1
_wide: Any = np.int64  # Numba would mix narrow and unsigned numbers into floats
_MIX = np.uint64(0x9E3779B97F4A7C15)


@inlined
def write_frame(frame: Any, flow: Any, index: int, signed_length: int) -> int:
    """Returns the frame's length. The IP ID is the packet's index in its flow."""
    outward, length = signed_length > 0, abs(_wide(signed_length))
    src, dst = (_wide(flow.src), _wide(flow.dst)) if outward else (_wide(flow.dst), _wide(flow.src))
    src_port, dst_port = (flow.src_port, flow.dst_port) if outward else (flow.dst_port, flow.src_port)
    for at in range(HEADERS):
        frame[at] = 0
    frame[0] = 2  # no host has this MAC address, so no host's kernel looks further
    frame[12] = 8
    frame[14] = 0x45
    _put16(frame, 16, length)
    _put16(frame, 18, index)
    frame[22] = TTL
    frame[23] = flow.protocol
    for at, address in ((26, src), (30, dst)):
        _put16(frame, at, address >> 16)
        _put16(frame, at + 2, address)
    _put16(frame, 34, src_port)
    _put16(frame, 36, dst_port)
    shared = (src >> 16) + (src & 0xFFFF) + (dst >> 16) + (dst & 0xFFFF) + flow.protocol + length
    _put16(frame, 24, _checksum(shared + 0x4500 + index + (TTL << 8)))
    if flow.protocol == TCP:
        offset_and_flags = 0x5000 | (_ACK if index else _SYN)
        _put16(frame, 46, offset_and_flags)
        _put16(frame, 48, 0xFFFF)
        _put16(frame, 50, _checksum(shared - 20 + src_port + dst_port + offset_and_flags + 0xFFFF))
    else:
        _put16(frame, 38, length - 20)
    return ETHERNET + length


@inlined
def sender(flow: Any, signed_length: int) -> int:
    return flow.src_host if signed_length > 0 else flow.dst_host


@compiled
def index_flows(flows: Any) -> Any:
    """A hash table of five-tuples, for `identify`."""
    size = 16
    while size < 3 * len(flows):
        size *= 2
    index = np.full(size, _NO_FLOW, np.int32)
    for number in range(len(flows)):
        flow = flows[number]
        at = _hash(_endpoint(flow.src, flow.src_port), _endpoint(flow.dst, flow.dst_port)) & (size - 1)
        while index[at] != _NO_FLOW:
            at = (at + 1) & (size - 1)
        index[at] = number
    return index


@inlined
def identify(frame: Any, flows: Any, index: Any) -> tuple[int, int]:
    """The frame's flow and its packet's index there. The flow is negative for a frame that the plan does not hold."""
    if len(frame) < SHORTEST_FRAME or _get16(frame, 12) != 0x0800:
        return _NO_FLOW, 0
    one = _endpoint(_get16(frame, 26) << 16 | _get16(frame, 28), _get16(frame, 34))
    other = _endpoint(_get16(frame, 30) << 16 | _get16(frame, 32), _get16(frame, 36))
    at, packet = _hash(one, other) & (len(index) - 1), _get16(frame, 18)
    while index[at] != _NO_FLOW:
        flow = flows[index[at]]
        src, dst = _endpoint(flow.src, flow.src_port), _endpoint(flow.dst, flow.dst_port)
        if min(one, other) == min(src, dst) and one + other == src + dst and frame[23] == flow.protocol:
            return (_wide(index[at]) if packet < flow.count else _NO_FLOW), packet
        at = (at + 1) & (len(index) - 1)
    return _NO_FLOW, 0


@inlined
def read_stamp(frame: Any) -> int:
    """The source MAC address, as a number."""
    return _get16(frame, 6) << 32 | _get16(frame, 8) << 16 | _get16(frame, 10)


@inlined
def _put16(frame: Any, at: int, value: int) -> None:
    frame[at] = value >> 8
    frame[at + 1] = value


@inlined
def _get16(frame: Any, at: int) -> int:
    return _wide(frame[at]) << 8 | _wide(frame[at + 1])


@inlined
def _checksum(total: int) -> int:
    total = (total & 0xFFFF) + (total >> 16)
    return ~(total + (total >> 16))


@inlined
def _endpoint(address: int, port: int) -> int:
    return _wide(address) << 16 | _wide(port)


@inlined
def _hash(one: int, other: int) -> int:
    mixed = (np.uint64(min(one, other)) * _MIX ^ np.uint64(max(one, other))) * _MIX
    return _wide(mixed >> np.uint64(33))
