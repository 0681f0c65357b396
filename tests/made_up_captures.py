"""Capture files built byte by byte, in each of the forms that the reader takes."""

import socket
import struct

START = 1_528_102_800  # 2018-06-04 09:00:00 UTC
SYN, ACK, FIN, RST = 0x02, 0x10, 0x01, 0x04
CLIENT, SERVER = "10.0.0.1", "10.0.0.2"


def packet(length=60, *, port=1000, reply=False, protocol=6, flags=ACK, sequence=0):
    """An IPv4 packet between CLIENT's `port` and SERVER's port 80."""
    step = -1 if reply else 1
    addresses = b"".join(map(socket.inet_aton, (CLIENT, SERVER)[::step]))
    ports = struct.pack(">HH", *(port, 80)[::step])
    rest = struct.pack(">IIBB", sequence, 0, 0x50, flags) if protocol == 6 else struct.pack(">H", length - 20)
    return (struct.pack(">BBHIBBH", 0x45, 0, length, 0, 64, protocol, 0) + addresses + ports + rest).ljust(
        length, b"\0"
    )


def _timed(frames):
    """A frame may come as (seconds after START, frame). Others are a millisecond apart."""
    for index, frame in enumerate(frames):
        seconds, data = frame if isinstance(frame, tuple) else (index / 1000, frame)
        yield START * 10**6 + round(seconds * 10**6), bytes(data)


def pcap(frames, link=101, order="<", magic=0xA1B2C3D4, snap=262_144):
    parts = [struct.pack(f"{order}IHHiIII", magic, 2, 4, 0, 0, snap, link)]
    for time, data in _timed(frames):
        fraction = time % 10**6 * (1000 if magic == 0xA1B23C4D else 1)
        header = struct.pack(f"{order}IIII", time // 10**6, fraction, len(data[:snap]), len(data))
        parts.append(header + bytes(8 if magic == 0xA1B2CD34 else 0) + data[:snap])
    return b"".join(parts)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    size = struct.pack(f"{order}I", len(body) + 12)
    return struct.pack(f"{order}I", kind) + size + body + size


def pcapng(frames, link=101, order="<", resolution=6, offset=0, kind=6):
    options = struct.pack(f"{order}HHB3xHHqI", 9, 1, resolution, 14, 8, offset, 0)
    parts = [
        block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1), order),
        block(1, struct.pack(f"{order}HHI", link, 0, 0) + options, order),
    ]
    for time, data in _timed(frames):
        ticks = (time - offset * 10**6) * (2 if resolution & 0x80 else 10) ** (resolution & 0x7F) // 10**6
        header = struct.pack(f"{order}5I", 0, ticks >> 32, ticks & 0xFFFF_FFFF, len(data), len(data))
        parts.append(block(kind, (header[16:] if kind == 3 else header) + data, order))
    return b"".join(parts)


def one_flow(port=1000, at=0, packets=3):
    return [(at + index / 100, packet(60 + index, port=port, reply=index % 2)) for index in range(packets)]
