"""Packet sockets that see what arrives at the lab's hosts and switches."""

import ctypes
import socket
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from seglab.network import seal
from seglab.network.network import Network

Filter = Sequence[tuple[int, int, int, int]]  # classic BPF
NOTHING: Filter = [(0x06, 0, 0, 0)]
LONGEST_FRAME = 2_048
EVERYTHING: Filter = [(0x06, 0, 0, LONGEST_FRAME)]

_SOL_PACKET, _STATISTICS, _IGNORE_OUTGOING, _ETH_P_ALL = 263, 6, 23, 3
_SO_ATTACH_FILTER, _SO_RCVBUFFORCE, _SO_TIMESTAMPNS = 26, 33, 35
_BUFFER_BYTES = 4 << 20
_TIME = struct.Struct("ll")


class Sighting(NamedTuple):
    time_ns: int
    interface: str
    frame: bytes


class Tap:
    """On a host's interface or, with no `host`, on all those of the switches."""

    def __init__(self, network: Network, host: str | None, wanted: Filter = NOTHING) -> None:
        if host is None:
            self._open(wanted, "")
        else:
            interface = network.topology.interface(host, network.topology.edge_of(host))
            seal.in_network_of(network.pid(host), lambda: self._open(wanted, interface))

    def keep(self, wanted: Filter) -> None:
        program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in wanted))
        self.socket.setsockopt(
            socket.SOL_SOCKET, _SO_ATTACH_FILTER, struct.pack("HP", len(wanted), ctypes.addressof(program))
        )

    def waiting(self, most: int = 10_000) -> Iterator[Sighting]:
        with suppress(BlockingIOError):
            for _ in range(most):
                frame, notes, _, source = self.socket.recvmsg(LONGEST_FRAME, socket.CMSG_SPACE(_TIME.size))
                seconds, nanoseconds = _TIME.unpack(notes[0][2])
                yield Sighting(seconds * 10**9 + nanoseconds, source[0], frame)

    def newly_missed(self) -> int:
        return struct.unpack("II", self.socket.getsockopt(_SOL_PACKET, _STATISTICS, 8))[1]

    def fileno(self) -> int:
        return self.socket.fileno()

    def _open(self, wanted: Filter, interface: str) -> None:
        # Binding a socket that already listens would wait for the kernel.
        self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0 if interface else socket.htons(_ETH_P_ALL))
        self.keep(wanted)
        self.socket.setblocking(False)
        self.socket.setsockopt(_SOL_PACKET, _IGNORE_OUTGOING, 1)
        self.socket.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        with suppress(PermissionError):
            self.socket.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, _BUFFER_BYTES)
        if interface:
            self.socket.bind((interface, _ETH_P_ALL))
