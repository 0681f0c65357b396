"""Receiving, sending and waiting. Each function takes `Wire.state`, and only one thread may use a wire."""

import socket
import termios
import time
from typing import Any

from seglab.wire import native
from seglab.wire.layout import BATCH, BLOCK, MAX_FRAME
from seglab.wire.native import bytes_at, compiled, load_acquire, store_release

# Offsets in struct tpacket2_hdr and the sockaddr_ll behind it, and bits of its status.
_LENGTH, _CAPTURED, _START, _SECONDS, _NANOSECONDS, _VLAN, _INTERFACE = 4, 8, 12, 16, 20, 24, 36
_FILLED, _VLAN_VALID = 0x01, 0x10

_DONT_WAIT = int(socket.MSG_DONTWAIT)
_NANO = 1_000_000_000


@compiled
def now(wire: Any) -> int:
    """Nanoseconds, on the clock of the receive timestamps and of time.time_ns()."""
    native.clock_gettime(time.CLOCK_REALTIME, wire.scratch.ctypes.data)
    return wire.scratch[0] * _NANO + wire.scratch[1]


@compiled
def receive(wire: Any) -> tuple[int, Any, int, int]:
    """The next frame's port, bytes, length on the wire and arrival time. The port is -1 if there is none.

    The bytes lie in the ring, and are valid until the next `receive` or `wait`.
    """
    while True:
        slot = _next_slot(wire)
        if slot == 0:
            return -1, bytes_at(0, 0), 0, 0
        ring = wire.current
        index = load_acquire(slot + _INTERFACE) - wire.lowest_index[ring]
        port = wire.port_of_index[wire.first_index[ring] + index] if 0 <= index < wire.index_count[ring] else -1
        if port < 0:
            continue
        length, captured = load_acquire(slot + _LENGTH), load_acquire(slot + _CAPTURED)
        if length > MAX_FRAME:
            wire.oversized += 1
            continue
        start = slot + (load_acquire(slot + _START) & 0xFFFF)
        if load_acquire(slot) & _VLAN_VALID:
            _restore_vlan_tag(start, load_acquire(slot + _VLAN))
            start, length, captured = start - 4, length + 4, captured + 4
        arrival = load_acquire(slot + _SECONDS) * _NANO + load_acquire(slot + _NANOSECONDS)
        return port, bytes_at(start, captured), length, arrival


@compiled
def outgoing(wire: Any) -> Any:
    """The buffer for the next frame to be queued. It holds what an earlier frame left in it, at first zeros."""
    return wire.outgoing[wire.queued]


@compiled
def queue(wire: Any, port: int, length: int, tag: int) -> bool:
    """Queue the frame in `outgoing`. True means that the batch is full, and must be flushed before the next."""
    at = wire.queued
    wire.vectors[at, 1] = length
    wire.queued_port[at] = port
    wire.queued_tag[at] = tag
    wire.queued = at + 1
    return wire.queued == BATCH


@compiled
def flush(wire: Any) -> int:
    """Send the queued frames, each port's in order, and never block.

    Returns how many were refused, as by a full queue. Their tags are at the start of `wire.refused_tags`.
    """
    refused = 0
    for first in range(wire.queued):
        if wire.queued_port[first] < 0:
            continue
        ring = wire.ring_of_port[wire.queued_port[first]]
        count = 0
        for at in range(first, wire.queued):
            port = wire.queued_port[at]
            if port >= 0 and wire.ring_of_port[port] == ring:
                wire.messages[count, 0] = wire.link_address[port].ctypes.data
                wire.messages[count, 2] = wire.vectors[at].ctypes.data
                wire.sending[count] = at
                wire.queued_port[at] = -1
                count += 1
        refused = _send(wire, ring, count, refused)
    wire.queued = 0
    wire.refused += refused
    return refused


@compiled
def wait(wire: Any, timeout_us: int) -> None:
    """Sleep until a frame is there, `Wire.wake` is called, or the timeout passes. A negative one never does."""
    _release(wire)
    wire.scratch[0] = timeout_us // 1_000_000
    wire.scratch[1] = timeout_us % 1_000_000 * 1_000
    scratch = wire.scratch.ctypes.data
    if native.ppoll(wire.poll.ctypes.data, wire.polled, scratch if timeout_us >= 0 else scratch - scratch, 0) <= 0:
        return
    if _find_filled_ring(wire) or native.eventfd_read(wire.waker, scratch) == 0:
        return
    # An interface went down. Its socket stays ready until the error is read.
    for ring in range(wire.rings):
        wire.scratch[1] = 4
        native.getsockopt(wire.sockets[ring, 0], socket.SOL_SOCKET, socket.SO_ERROR, scratch, scratch + 8)


@compiled
def _release(wire: Any) -> None:
    if wire.held:
        store_release(wire.held, 0)
        wire.held = 0


@compiled
def _find_filled_ring(wire: Any) -> bool:
    for _ in range(wire.rings):
        ring = wire.current
        if load_acquire(wire.address[ring] + wire.offset[ring]) & _FILLED:
            return True
        wire.current = ring + 1 if ring + 1 < wire.rings else 0
    return False


@compiled
def _next_slot(wire: Any) -> int:
    _release(wire)
    if not _find_filled_ring(wire):
        return 0
    ring = wire.current
    offset = wire.offset[ring]
    wire.held = wire.address[ring] + offset
    block_end = (offset | (BLOCK - 1)) + 1
    offset = offset + wire.slot_bytes if offset + 2 * wire.slot_bytes <= block_end else block_end
    wire.offset[ring] = offset if offset < wire.ring_bytes else 0
    return wire.held


@compiled
def _restore_vlan_tag(start: int, tag: int) -> None:
    """The kernel moves a frame's outer tag to the slot's header: protocol in the high half, control in the low."""
    native.copy(start - 4, start, 12)
    place = bytes_at(start + 8, 4)
    for at in range(4):
        place[at] = tag >> (24 - 8 * at)


@compiled
def _send(wire: Any, ring: int, count: int, refused: int) -> int:
    done = changes = 0
    while done < count:
        sender = wire.sockets[ring, wire.sender[ring]]
        done += max(0, native.sendmmsg(sender, wire.messages[done].ctypes.data, count - done, _DONT_WAIT))
        if done == count:
            break
        # Frames that wait in one port's queue fill their socket's buffer, which must not hold up other ports.
        if changes + 1 < wire.sender_count[ring] and _unsent_bytes(wire, sender) >= wire.send_buffer[ring]:
            wire.sender[ring] = (wire.sender[ring] + 1) % wire.sender_count[ring]
            changes += 1
            continue
        wire.refused_tags[refused] = wire.queued_tag[wire.sending[done]]
        refused += 1
        done += 1
    return refused


@compiled
def _unsent_bytes(wire: Any, sender: int) -> int:
    wire.scratch[0] = 0
    native.ioctl(sender, termios.TIOCOUTQ, wire.scratch.ctypes.data)
    return wire.scratch[0] + 1  # the kernel's own test counts one more than it reports
