import itertools
import os
import socket
import subprocess
import threading
import time

import numpy as np
import pytest

from namespaces import add_links, ip
from seglab.errors import Failure
from seglab.wire import frames, ports
from seglab.wire.layout import MAX_FRAME, MAX_POLLED
from seglab.wire.ports import Port, Wire

SEALED = True
numbers = itertools.count()


def links(count):
    pairs = [(f"a{number}", f"b{number}") for number in itertools.islice(numbers, count)]
    add_links(pairs)
    return [Port(one) for one, _ in pairs], [Port(other) for _, other in pairs]


def frame(number, size=60):
    return (bytes(12) + b"\x88\xb5" + number.to_bytes(4, "big") * size)[:size]


def send(wire, sends):
    """Returns the positions of the refused frames."""
    refused = []
    for tag, (port, data) in enumerate(sends):
        frames.outgoing(wire.state)[: len(data)] = np.frombuffer(data, np.uint8)
        if frames.queue(wire.state, port, len(data), tag) or tag == len(sends) - 1:
            count = frames.flush(wire.state)
            refused += wire.state["refused_tags"][:count].tolist()
    return refused


def drain(wire):
    got = []
    while True:
        frames.wait(wire.state, 50_000)
        port, data, _, _ = frames.receive(wire.state)
        if port < 0:
            return got
        got.append((port, data.tobytes()))


def throttle(port, limit):
    tc = f"qdisc add dev {port.interface} root handle 1: tbf rate 8bit burst 1600 limit {limit * 1514}"
    subprocess.run(["tc", *tc.split()], check=True)


def test_frames_arrive_whole_in_order_and_not_at_their_sender():
    near, far = links(5)
    random = np.random.default_rng(1)
    with Wire(near) as sender, Wire(far, ring_frames=100) as receiver:
        for _ in range(4):  # round the ring several times
            sends = [(int(random.integers(5)), frame(n, int(random.integers(14, 1515)))) for n in range(100)]
            assert send(sender, sends) == []
            assert drain(receiver) == sends
        assert drain(sender) == []
        assert receiver.drops() == {"ring_full": 0, "oversized": 0, "refused": 0}


def test_timestamp_is_the_arrival_on_the_wires_clock():
    near, far = links(1)
    with Wire(near) as sender, Wire(far, snap=62) as receiver:
        before = time.time_ns()
        send(sender, [(0, frame(7, 900))])
        frames.wait(receiver.state, 1_000_000)
        after = frames.now(receiver.state)
        port, data, length, arrival = frames.receive(receiver.state)
        assert (port, data.tobytes(), length) == (0, frame(7, 62), 900)
        assert before <= arrival <= after <= time.time_ns()


def test_vlan_tag_is_kept():
    near, far = links(1)
    tagged = bytes(range(12)) + bytes.fromhex("88a8 a123 8100 0005 0800") + bytes(range(50))
    with Wire(near) as sender, Wire(far) as receiver:
        send(sender, [(0, tagged)])
        assert drain(receiver) == [(0, tagged)]


def test_loopback_and_other_interfaces_are_ignored():
    near, far = links(3)
    with Wire(near) as sender, Wire(far[::2], ring_frames=1) as receiver, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        for _ in range(100):
            udp.sendto(b"x", udp.getsockname())
        send(sender, [(port, frame(port)) for port in range(3)])
        assert drain(receiver) == [(0, frame(0)), (1, frame(2))]
        assert receiver.drops()["ring_full"] == 0


def test_every_lost_frame_is_counted():
    near, far = links(1)
    ip(f"link set {near[0].interface} mtu 2000", f"link set {far[0].interface} mtu 2000")
    with Wire(near) as sender, Wire(far, ring_frames=39) as receiver:
        sizes = [MAX_FRAME + 1, 2_100, MAX_FRAME, 13, *[60] * 100]
        assert send(sender, [(0, frame(0, size)) for size in sizes]) == [1, 3]
        assert [len(data) for _, data in drain(receiver)] == [MAX_FRAME] + [60] * 37
        assert receiver.drops() == receiver.drops() == {"ring_full": 63, "oversized": 1, "refused": 0}
        assert sender.drops()["refused"] == 2


@pytest.mark.parametrize("small_buffers", [False, True])
def test_full_ports_hold_up_no_other(small_buffers, monkeypatch):
    if small_buffers:  # as an ordinary user gets them

        def add_sender(ring, wanted, bypass, original=ports._Ring._add_sender):
            original(ring, 425_984, bypass)

        monkeypatch.setattr(ports._Ring, "_add_sender", add_sender)
    near, far = links(9)
    for port in near[:8]:
        throttle(port, 64)
    sends = [(number % 9, frame(number, 1514)) for number in range(900)]
    with Wire(near) as sender, Wire(far[8:]) as receiver:
        refused = send(sender, sends)
        assert [data for _, data in drain(receiver)] == [data for port, data in sends if port == 8]
    assert refused == [number for number in range(65 * 9, 900) if number % 9 != 8]  # one left at once, 64 wait


def test_bypass_skips_the_queue():
    near, far = links(1)
    throttle(near[0], 1)
    with Wire(near, bypass=True) as sender, Wire(far) as receiver:
        assert send(sender, [(0, frame(0, 1514))] * 10) == []
        assert len(drain(receiver)) == 10


@pytest.mark.parametrize("count", [3, MAX_POLLED + 1])
def test_ports_in_other_namespaces(count):
    near, far = links(count)
    own = os.readlink("/proc/thread-self/ns/net")  # noqa: PTH115
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    hosts = [subprocess.Popen(["unshare", "-n", "cat"], **pipes) for _ in far]
    for host, port in zip(hosts, far, strict=True):
        host.stdin.write(b"x")
        host.stdout.read(1)
        ip(f"link set {port.interface} netns {host.pid} name eth0")
        raise_link = "link set eth0 addrgenmode none\nlink set eth0 up"
        subprocess.run(
            ["nsenter", "-n", "-t", str(host.pid), "ip", "-batch", "-"], input=raise_link, text=True, check=True
        )
    ends = [Port("eth0", f"/proc/{host.pid}/ns/net") for host in hosts]
    sends = [(number % count, frame(number)) for number in range(90)]
    with Wire(near, bypass=True) as switch, Wire(ends, bypass=True) as remote:
        for sender, receiver in (switch, remote), (remote, switch):
            assert send(sender, sends) == []
            frames.wait(receiver.state, -1)
            assert sorted(drain(receiver), key=lambda got: got[0]) == sorted(sends)
    assert os.readlink("/proc/thread-self/ns/net") == own  # noqa: PTH115
    for host in hosts:
        host.communicate()


def test_640_ports():
    near, far = links(320)
    with Wire(near + far) as wire:
        assert send(wire, [(port, frame(port)) for port in range(640)]) == []
        assert drain(wire) == [((port + 320) % 640, frame(port)) for port in range(640)]


def test_wait_ends_on_wake_and_still_sleeps_after_a_link_goes_down():
    near, _ = links(1)
    with Wire(near) as wire:
        threading.Timer(0.01, wire.wake).start()
        frames.wait(wire.state, -1)
        ip(f"link set {near[0].interface} down")
        frames.wait(wire.state, 0)
        start = frames.now(wire.state)
        frames.wait(wire.state, 20_000)
        assert frames.now(wire.state) - start >= 20_000_000


def test_missing_interface_is_named():
    with pytest.raises(Failure, match="cannot open nowhere0"):
        Wire([Port("nowhere0")])
