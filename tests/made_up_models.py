"""Models written out by hand, and packets to send through them."""

from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.l2 import Ether

from seglab.controller.desired import Desired
from seglab.entries.addresses import AddressPlan
from seglab.entries.p4runtime import Codec
from seglab.limits import CELL_ZERO, LAST_POSITION, WINDOW
from seglab.model.parts import Model, Policy, Segments
from seglab.program.bmv2 import compiled
from seglab.results.stamps import DECIDERS, read_stamps
from seglab.switches.base import CPU_PORT
from seglab.switches.offline import open_switch
from seglab.topology.load import load_topology

CLASSES = ["call", "web", "bulk"]
CALL, WEB, BULK = range(3)  # each has the service of the same number


def ints(values, *shape):
    return np.array(values, np.int32).reshape(-1, *shape)


def box(lengths, label, weight, positions=(1, LAST_POSITION)):
    """Matches windows that end in these signed lengths."""
    cells = [CELL_ZERO + length for length in lengths]
    free = WINDOW - len(cells)
    return [*[0] * free, *cells, positions[0]], [*[4095] * free, *cells, positions[1]], label, weight


def model_of(boxes=(), method="vote", policy=None, **options):
    """By default, ports below 100 are calls to the header tree, and the rest is web."""
    low, high, label, weight = zip(*boxes, strict=True) if boxes else ([], [], [], [])
    segments = Segments(ints(low, 5), ints(high, 5), ints(label), ints(weight))
    return Model(CLASSES, ints([0, 1, 2]), method, segments, None, policy or by_port(CALL, WEB), **options)


def by_port(below, above, holds=()):
    low, high = ints([[0, 0, 0, 0, 0], [0, 0, 1, 0, 0]], 5), ints([[0, 0, 0, 0, 1], [0, 0, 1, 0, 1]], 5)
    return Policy(([], [], [100], []), low, high, ints([below, above]), ints([below, above]), ints(holds, 3))


def packet(length, *, port=5000, server=443, flags=None, hosts=(1, 2), **ip):
    """From the first host if `length` is positive, else back. `flags` makes it TCP."""
    step = 1 if length > 0 else -1
    src, dst = [f"10.0.0.{host}" for host in hosts][::step]
    sport, dport = [port, server][::step]
    transport = UDP(sport=sport, dport=dport) if flags is None else TCP(sport=sport, dport=dport, flags=flags)
    headers = IP(src=src, dst=dst, **ip) / transport
    return Ether(src="00:00:00:00:00:01", dst="00:00:00:00:00:02") / headers / bytes(abs(length) - len(headers))


class Seen(NamedTuple):
    predicted: int
    decided_by: str
    position: int


def seen(frame):
    [stamp] = read_stamps(np.array([int.from_bytes(bytes(frame)[6:12], "big")]))
    return Seen(stamp["predicted"], DECIDERS[stamp["decided_by"]], stamp["position"])


class Bench:
    """One switch without a network, on a clock that the test turns."""

    def __init__(self, switch, codec):
        self.switch, self.codec, self.now_us = switch, codec, 0

    def send(self, frame, port=1, after_ms=1):
        """The ports and frames that come out."""
        self.now_us += round(after_ms * 1000)
        row = np.frombuffer(bytes(frame), np.uint8)
        data = np.zeros((1, 1600), np.uint8)
        data[0, : len(row)] = row
        out = self.switch.process(data, np.array([len(row)]), np.array([port]), np.array([self.now_us]))
        return [(port, bytes(row[:size])) for row, size, port in zip(out.data, out.lengths, out.ports, strict=True)]

    def flow(self, *lengths, after_ms=1, **fields):
        """What the switch says of each packet."""
        sent = [self.send(packet(length, **fields), 1 if length > 0 else 2, after_ms) for length in lengths]
        return [seen(frame) for [(_, frame)] in sent]


@contextmanager
def bench(kind, model, topo="single", switch="s1"):
    topology = load_topology(topo)
    desired = Desired(topology=topology, model=model, plan=AddressPlan.of(model.policy, len(topology.hosts)))
    program = compiled(model.table)
    codec = Codec(program.p4info)
    ports = [link.port for link in topology.ports[switch].values()]
    assert CPU_PORT not in ports
    with open_switch(kind, program.json, codec.p4info, codec.inserts(desired.entries(switch)), ports=ports) as device:
        yield Bench(device, codec)
