"""Builds a flow's frames, and reads the headers of any frame."""

import struct
from collections.abc import Iterator
from ipaddress import IPv4Address
from typing import NamedTuple

import numpy as np

from seglab.api.inside.names import PROTOCOLS
from seglab.api.lab import UNCLAIMED_MAC
from seglab.api.records import Flow
from seglab.errors import BadInput
from seglab.limits import MAX_LENGTH
from seglab.replay.packets import ETHERNET, write_frame
from seglab.replay.plan import FLOW
from seglab.traces.table import SHORTEST

MOST_PACKETS = 1_000
STAMP = slice(6, 12)
# EtherType, length, fragment field, protocol, addresses and ports. The switch refuses IP options.
_HEADERS = struct.Struct("!12xH2xH2xHxB2x4s4sHH")
_IPV4, _MORE_AND_OFFSET = 0x0800, 0x3FFF

Endpoint = tuple[bytes, int]


class Transport(NamedTuple):
    protocol: int
    source: Endpoint
    destination: Endpoint
    length: int


def transport(frame: bytes) -> Transport | None:
    """None unless the frame is a whole TCP or UDP packet."""
    if len(frame) < _HEADERS.size:
        return None
    kind, length, fragment, protocol, src, dst, src_port, dst_port = _HEADERS.unpack_from(frame)
    if kind != _IPV4 or fragment & _MORE_AND_OFFSET or protocol not in PROTOCOLS:
        return None
    return Transport(protocol, (src, src_port), (dst, dst_port), length)


def endpoint_text(endpoint: Endpoint) -> str:
    return f"{IPv4Address(endpoint[0])}:{endpoint[1]}"


def summary(frame: bytes) -> str:
    if packet := transport(frame):
        ends = f"{endpoint_text(packet.source)} to {endpoint_text(packet.destination)}"
        return f"{PROTOCOLS[packet.protocol]} {ends}, length {packet.length}"
    return f"EtherType 0x{frame[12:ETHERNET].hex()}, {len(frame)} bytes"


def identity(frame: bytes) -> bytes:
    """A frame without what the lab's switches rewrite: the MAC addresses, the mark, the TTL and the IP checksum."""
    if frame[12:ETHERNET] != b"\x08\x00":
        return frame[12:]
    return frame[16:22] + frame[23:24] + frame[26:]


def flow_frames(flow: Flow, src: int, dst: int) -> Iterator[bytes]:
    """As a replay would send them."""
    protocol = {name: number for number, name in PROTOCOLS.items()}.get(flow.protocol)
    if protocol is None:
        raise BadInput(f"a flow's protocol must be tcp or udp, not {flow.protocol!r}")
    for port in (flow.src_port, flow.dst_port):
        if not isinstance(port, int) or not 0 <= port <= 0xFFFF:
            raise BadInput(f"a port must be from 0 to 65535, not {port!r}")
    if not 0 < len(flow.lengths) <= MOST_PACKETS:
        raise BadInput(f"a flow needs 1 to {MOST_PACKETS:,} lengths, not {len(flow.lengths):,}")
    for length in flow.lengths:
        if not isinstance(length, int) or not SHORTEST[protocol] <= abs(length) <= MAX_LENGTH:
            raise BadInput(f"a {flow.protocol} packet's length is {SHORTEST[protocol]} to {MAX_LENGTH}, not {length!r}")
    fields = np.zeros(1, FLOW)[0]
    fields["src"], fields["dst"], fields["protocol"] = src, dst, protocol
    fields["src_port"], fields["dst_port"] = flow.src_port, flow.dst_port
    frame = np.zeros(ETHERNET + MAX_LENGTH, np.uint8)
    for index, length in enumerate(flow.lengths):
        size = write_frame(frame, fields, index, length)
        yield bytes.fromhex(UNCLAIMED_MAC.replace(":", "")) + frame[STAMP.start : size].tobytes()
