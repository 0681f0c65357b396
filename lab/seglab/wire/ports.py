"""Opening interfaces.

All ports of one network namespace share one packet socket and one receive ring. So hundreds of ports open and close
as fast as one, frames are read in their order of arrival, and one system call sends to any mix of ports.
"""

import ctypes
import mmap
import os
import select
import socket
import struct
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from seglab.errors import Failure
from seglab.wire.layout import BLOCK, MAX_FRAME, MAX_INDEXES, MAX_POLLED, MAX_PORTS, MAX_SENDERS, SLOT_HEADER, STATE

_SOL_PACKET, _RX_RING, _STATISTICS, _VERSION, _QDISC_BYPASS, _IGNORE_OUTGOING = 263, 5, 6, 10, 20, 23
_TPACKET_V2, _ETH_P_ALL, _SO_ATTACH_FILTER, _SO_SNDBUFFORCE, _PR_SET_TIMERSLACK = 1, 3, 26, 32, 29
_QUEUED_BYTES = 256 * 2_304  # what the kernel may charge a socket for one port's full queues

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long)
_libc.munmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t)


@dataclass(frozen=True)
class Port:
    interface: str
    namespace: str | None = None  # a path such as /proc/PID/ns/net; None is the caller's own


class Wire:
    """Ports, numbered from 0 in the order given. `state` is what the functions in `frames` take.

    Each namespace gets a ring of `ring_frames` or more. Only the first `snap` bytes of a frame are received.
    With `bypass`, sends skip the interfaces' queueing disciplines.
    """

    def __init__(
        self, ports: Sequence[Port], *, ring_frames: int = 4_096, snap: int = MAX_FRAME, bypass: bool = False
    ) -> None:
        if len(ports) > MAX_PORTS:
            raise Failure(f"{len(ports)} ports are more than the {MAX_PORTS} that one process serves")
        self.state: Any = np.zeros(1, STATE)[0]
        self._epoll = select.epoll()
        self._waker = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        self._overflows = 0
        slot_bytes = -(-(SLOT_HEADER + snap) // 64) * 64
        blocks = -(-ring_frames // (BLOCK // slot_bytes))
        members: dict[str | None, dict[int, str]] = {}
        for number, port in enumerate(ports):
            members.setdefault(port.namespace, {})[number] = port.interface
        self._rings = [_Ring(namespace, names, slot_bytes, blocks) for namespace, names in members.items()]
        try:
            _at_once([lambda ring=ring: ring.open(snap, bypass) for ring in self._rings])
            self._describe(slot_bytes, blocks)
            self._watch()
        except BaseException:
            self.close()
            raise

    def wake(self) -> None:
        """End the current or the next `wait`. Any thread may call this."""
        os.eventfd_write(self._waker, 1)

    def drops(self) -> dict[str, int]:
        """Frames lost so far. A queueing discipline's own count of drops is part of `refused`."""
        for ring in self._rings:
            self._overflows += struct.unpack("II", ring.sockets[0].getsockopt(_SOL_PACKET, _STATISTICS, 8))[1]
        return {
            "ring_full": self._overflows,
            "oversized": int(self.state["oversized"]),
            "refused": int(self.state["refused"]),
        }

    def close(self) -> None:
        if self._epoll.closed:
            return
        self.state["rings"] = self.state["held"] = 0
        self._epoll.close()
        os.close(self._waker)
        for ring in self._rings:
            ring.unmap()
        _at_once([one.close for ring in self._rings for one in ring.sockets])
        self._rings = []

    def __enter__(self) -> "Wire":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _describe(self, slot_bytes: int, blocks: int) -> None:
        state = self.state
        state["rings"], state["slot_bytes"], state["ring_bytes"] = len(self._rings), slot_bytes, blocks * BLOCK
        state["vectors"][:, 0] = [buffer.ctypes.data for buffer in state["outgoing"]]
        state["messages"][:, 1], state["messages"][:, 3] = state["link_address"][0].nbytes, 1
        state["port_of_index"] = -1
        first = 0
        for number, ring in enumerate(self._rings):
            lowest = min(ring.indexes.values())
            count = max(ring.indexes.values()) - lowest + 1
            if first + count > MAX_INDEXES:
                raise Failure(f"the ports' interface indexes span more than {MAX_INDEXES}")
            state["address"][number], state["send_buffer"][number] = ring.address, ring.send_buffer
            state["lowest_index"][number], state["index_count"][number] = lowest, count
            state["first_index"][number], state["sender_count"][number] = first, len(ring.sockets)
            state["sockets"][number, : len(ring.sockets)] = [one.fileno() for one in ring.sockets]
            for port, index in ring.indexes.items():
                state["ring_of_port"][port] = number
                state["link_address"][port, :2] = socket.AF_PACKET, index
                state["port_of_index"][first + index - lowest] = port
            first += count

    def _watch(self) -> None:
        watched = [self._waker, *(ring.sockets[0].fileno() for ring in self._rings)]
        # epoll makes each frame a tenth dearer, so it pays only where a wait would have many sockets to look at.
        if len(watched) > MAX_POLLED:
            for descriptor in watched:
                self._epoll.register(descriptor, select.EPOLLIN)
            watched = [self._epoll.fileno()]
        self.state["waker"], self.state["polled"] = self._waker, len(watched)
        self.state["poll"][: len(watched)] = [(descriptor, select.POLLIN) for descriptor in watched]


def sharpen_timeouts() -> None:
    """Let this thread's waits overrun by 1 µs, not by the usual 50."""
    _libc.prctl(_PR_SET_TIMERSLACK, ctypes.c_ulong(1_000), 0, 0, 0)


class _Ring:
    """One namespace's receive ring, and the sockets that send there."""

    def __init__(self, namespace: str | None, names: dict[int, str], slot_bytes: int, blocks: int) -> None:
        self.namespace, self.names, self.slot_bytes, self.blocks = namespace, names, slot_bytes, blocks
        self.sockets: list[socket.socket] = []
        self.indexes: dict[int, int] = {}
        self.address = self.send_buffer = 0

    def open(self, snap: int, bypass: bool) -> None:
        """Leaves the calling thread in the ring's namespace."""
        try:
            if self.namespace is not None:
                with open(self.namespace, "rb") as namespace:  # noqa: PTH123
                    _checked(_libc.setns(namespace.fileno(), 0))
            wanted = len(self.names) * _QUEUED_BYTES
            # Without real root a send buffer is small, so several sockets take turns.
            while len(self.sockets) * self.send_buffer < wanted and len(self.sockets) < MAX_SENDERS:
                self._add_sender(wanted, bypass)
            self.indexes = {port: socket.if_nametoindex(name) for port, name in self.names.items()}
            self._listen(self.sockets[0], snap)
        except OSError as error:
            names = ", ".join(list(self.names.values())[:4]) + (" and others" if len(self.names) > 4 else "")
            raise Failure(f"cannot open {names}: {error.strerror or error}") from error

    def unmap(self) -> None:
        if self.address:
            _libc.munmap(self.address, self.blocks * BLOCK)

    def _add_sender(self, wanted: int, bypass: bool) -> None:
        sender = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        self.sockets.append(sender)
        sender.setsockopt(_SOL_PACKET, _QDISC_BYPASS, bypass)
        half = min(wanted // 2, 2**30 - 1)  # the kernel doubles it
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, half)
        with suppress(PermissionError):
            sender.setsockopt(socket.SOL_SOCKET, _SO_SNDBUFFORCE, half)
        self.send_buffer = sender.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF)

    def _listen(self, receiver: socket.socket, snap: int) -> None:
        # Classic BPF: load the hardware type, keep `snap` bytes if it is Ethernet, else (loopback) nothing.
        steps = [(0x20, 0, 0, 0xFFFFF000 + 28), (0x15, 0, 1, 1), (0x06, 0, 0, snap), (0x06, 0, 0, 0)]
        program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        receiver.setsockopt(
            socket.SOL_SOCKET, _SO_ATTACH_FILTER, struct.pack("HP", len(steps), ctypes.addressof(program))
        )
        receiver.setsockopt(_SOL_PACKET, _IGNORE_OUTGOING, 1)
        # Version 2 hands over each frame at once; version 3 waits for a block to fill.
        receiver.setsockopt(_SOL_PACKET, _VERSION, _TPACKET_V2)
        request = struct.pack("4I", BLOCK, self.blocks, self.slot_bytes, self.blocks * (BLOCK // self.slot_bytes))
        # Through ctypes, since socket.setsockopt keeps the interpreter's lock during this long call.
        _checked(_libc.setsockopt(receiver.fileno(), _SOL_PACKET, _RX_RING, request, len(request)))
        access = mmap.PROT_READ | mmap.PROT_WRITE
        self.address = _checked(_libc.mmap(None, self.blocks * BLOCK, access, mmap.MAP_SHARED, receiver.fileno(), 0))
        # Index 0 is every interface. Older kernels show such a socket all namespaces' frames, so name a lone port.
        index = next(iter(self.indexes.values())) if len(self.indexes) == 1 else 0
        address = struct.pack("HHi12x", socket.AF_PACKET, socket.htons(_ETH_P_ALL), index)
        _checked(_libc.bind(receiver.fileno(), address, len(address)))


def _checked(result: int) -> int:
    if result == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _at_once(jobs: Sequence[Callable[..., None]]) -> None:
    """Run each job in a new thread. Making a ring or closing a packet socket waits some 10 ms for the kernel."""
    pools = [ThreadPoolExecutor(1) for _ in jobs]
    results = [pool.submit(job) for pool, job in zip(pools, jobs, strict=True)]
    for pool in pools:
        pool.shutdown()
    for result in results:
        result.result()
