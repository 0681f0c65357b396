"""The compiled loop that moves every frame of every switch."""

import socket
from typing import Any

import numpy as np

from seglab.switches.base import CPU_PORT
from seglab.switches.pipeline.numba_call import forward
from seglab.wire import frames, native
from seglab.wire.layout import MAX_PORTS, OUTGOING_BYTES
from seglab.wire.native import compiled, load_acquire

PORT_NUMBERS = 512
MAX_SWITCHES = 512
_DEPARTURES = 1_024
_DESTINATION = 30  # of an IPv4 packet in its frame
_NO_WAIT = int(socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)
_ADDRESS, _STORED, _LENGTH, _PORT, _TIME = range(5)  # the pipeline's arrivals and departures

FABRIC = np.dtype(
    [
        ("stop", "i4", (1,)),
        ("epoch_ns", "i8"),
        ("bell", "i8"),  # an eventfd, written once after `armed` is set and a digest is made
        ("armed", "i8"),
        ("to_controller", "i8"),  # a socket for packet-ins, each behind its switch's number in two bytes
        ("copy_shift", "i8"),
        ("no_program", "i8"),
        ("no_port", "i8"),
        ("oversized", "i8"),
        ("no_controller", "i8"),
        ("arrival", "i8", (5,)),
        ("departures", "i8", (_DEPARTURES, 5)),
        ("scratch", "u1", (_DEPARTURES * OUTGOING_BYTES,)),
        # For each of the wire's ports:
        ("switch_of", "i4", (MAX_PORTS,)),
        ("number_of", "i4", (MAX_PORTS,)),
        # For each switch:
        ("code", "i8", (MAX_SWITCHES,)),
        ("state", "i8", (MAX_SWITCHES,)),
        ("digest_count_at", "i8", (MAX_SWITCHES,)),  # where its pipeline counts digests
        ("digest_count", "i8", (MAX_SWITCHES,)),
        ("has_digests", "u1", (MAX_SWITCHES,)),
        ("wire_port", "i2", (MAX_SWITCHES, PORT_NUMBERS)),  # -1 where there is none
        ("copy_routes", "i2", (MAX_SWITCHES, 256)),
    ],
    align=True,
)


@compiled
def run(wire: Any, fabric: Any) -> None:
    """Forward until `fabric.stop` is set."""
    while not load_acquire(fabric.stop.ctypes.data):
        port, data, length, arrival_ns = frames.receive(wire)
        if port >= 0:
            switch = fabric.switch_of[port]
            if fabric.copy_shift >= 0:
                _copy(wire, fabric, switch, data)
            else:
                _process(wire, fabric, switch, fabric.number_of[port], data.ctypes.data, length, arrival_ns)
        elif wire.queued:
            frames.flush(wire)
        else:
            frames.wait(wire, -1)
    frames.flush(wire)


@compiled
def _process(wire: Any, fabric: Any, switch: int, port: int, address: int, length: int, arrival_ns: int) -> None:
    if not fabric.code[switch]:
        fabric.no_program += 1
        return
    arrival, departures, scratch = fabric.arrival, fabric.departures, fabric.scratch
    arrival[_ADDRESS], arrival[_STORED], arrival[_LENGTH], arrival[_PORT] = address, length, length, port
    arrival[_TIME] = (arrival_ns - fabric.epoch_ns) // 1_000
    count = forward(
        fabric.code[switch],
        fabric.state[switch],
        arrival.ctypes.data,
        1,
        departures.ctypes.data,
        _DEPARTURES,
        scratch.ctypes.data,
        scratch.size,
    )
    for at in range(count):
        _depart(wire, fabric, switch, departures[at, _PORT], departures[at, _ADDRESS], departures[at, _STORED])
    digests = load_acquire(fabric.digest_count_at[switch])
    if digests != fabric.digest_count[switch]:
        fabric.digest_count[switch], fabric.has_digests[switch] = digests, 1
        if fabric.armed:
            fabric.armed = 0
            native.eventfd_write(fabric.bell, 1)


@compiled
def _copy(wire: Any, fabric: Any, switch: int, data: Any) -> None:
    port = -1
    if len(data) >= _DESTINATION + 4:
        destination = 0
        for at in range(_DESTINATION, _DESTINATION + 4):
            destination = destination << 8 | data[at]
        port = fabric.copy_routes[switch, destination >> fabric.copy_shift & 255]
    _depart(wire, fabric, switch, port, data.ctypes.data, len(data))


@compiled
def _depart(wire: Any, fabric: Any, switch: int, port: int, address: int, length: int) -> None:
    buffer = frames.outgoing(wire)
    if length + 2 > OUTGOING_BYTES:
        fabric.oversized += 1
    elif port == CPU_PORT:
        buffer[0], buffer[1] = switch >> 8, switch & 255
        native.copy(buffer.ctypes.data + 2, address, length)
        if native.send(fabric.to_controller, buffer.ctypes.data, length + 2, _NO_WAIT) < 0:
            fabric.no_controller += 1
    elif not 0 <= port < PORT_NUMBERS or fabric.wire_port[switch, port] < 0:
        fabric.no_port += 1
    else:
        native.copy(buffer.ctypes.data, address, length)
        if frames.queue(wire, fabric.wire_port[switch, port], length, 0):
            frames.flush(wire)
