"""The stated rule for every kind of frame, on both switches."""

import pytest
from scapy.layers.inet import ICMP, IP, UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import ARP, Dot1Q, Ether

from made_up_models import CALL, bench, box, model_of, packet, seen
from seglab.model.services import TREATMENTS
from switch_rig import KINDS

pytestmark = pytest.mark.parametrize("kind", KINDS)
MARKS = {name: treatment.dscp << 2 for name, treatment in TREATMENTS.items()}
ETHERNET = Ether(src="00:00:00:00:00:01", dst="00:00:00:00:00:02")
DROPPED = {
    "options": packet(100, options=[IPOption_NOP()] * 4),
    "last hop": packet(100, ttl=1),
    "no hops": packet(100, ttl=0),
    "bad checksum": packet(100, chksum=1),
    "version": packet(100, version=5),
    "length below UDP's": packet(100, len=27),
    "length below TCP's": packet(100, flags="A", len=39),
    "cut in the IP header": bytes(packet(100))[:30],
    "cut in the TCP header": bytes(packet(100, flags="S"))[:50],
    "no such host": ETHERNET / IP(src="10.0.0.1", dst="192.0.2.1") / UDP(),
    "IPv6": ETHERNET / IPv6(src="::1", dst="::2") / UDP(),
    "VLAN": ETHERNET / Dot1Q() / packet(100)[IP],
    "a host's probe": bytes(12) + b"\x88\xb5\x00\x02" + bytes(44),
}
UNCLASSIFIED = {
    "ping": ETHERNET / IP(src="10.0.0.1", dst="10.0.0.2", tos=MARKS["sensitive"]) / ICMP(),
    "first fragment": packet(100, flags=None, id=7),
    "later fragment": packet(100, frag=9),
}
UNCLASSIFIED["first fragment"][IP].flags = "MF"


def test_odd_frames_follow_their_rule_and_leave_a_flows_state_alone(kind):
    with bench(kind, model_of([box([200, 300], CALL, 1)])) as switch:
        switch.flow(200)
        assert {name for name, frame in DROPPED.items() if switch.send(frame)} == set()
        for frame in UNCLASSIFIED.values():
            [(port, out)] = switch.send(frame)
            assert (port, Ether(out).src, Ether(out)[IP].tos) == (2, ETHERNET.src, MARKS["moderate"])
        assert switch.flow(300) == [(CALL, "segment", 2)]


def test_arp_goes_unchanged_to_the_host_that_it_asks_for(kind):
    request = bytes(Ether(src=ETHERNET.src, dst="ff:ff:ff:ff:ff:ff") / ARP(psrc="10.0.0.1", pdst="10.0.0.3"))
    with bench(kind, model_of()) as switch:
        assert switch.send(request) == [(3, request)]


def test_a_hosts_mark_is_overwritten_and_the_rest_of_its_packet_kept(kind):
    with bench(kind, model_of()) as switch:
        [(_, out)] = switch.send(packet(100, flags="A", tos=MARKS["sensitive"] | 1))
    assert out[12:] == bytes(packet(100, flags="A", tos=MARKS["moderate"] | 1, ttl=63))[12:]
    assert not out[6] & 1, "the stamp must not look like a group address"


def test_later_switches_route_by_the_mark_and_keep_the_stamp(kind):
    marked = packet(100, server=53, hosts=(1, 3), tos=MARKS["tolerant"])
    for name, arrives, leaves in (("spine1", 1, 2), ("leaf2", 3, 1)):
        with bench(kind, model_of(), "leafspine", name) as switch:
            [(port, out)] = switch.send(marked, arrives)
            assert (port, Ether(out).src, Ether(out)[IP].tos) == (leaves, ETHERNET.src, MARKS["tolerant"])


def test_the_far_edge_switch_counts_what_it_delivers(kind):
    with bench(kind, model_of([box([200, -300], CALL, 1)]), "leafspine", "leaf2") as switch:
        switch.send(packet(200, hosts=(1, 3)), 3)
        [(_, reply)] = switch.send(packet(-300, hosts=(1, 3)), 1)
        assert seen(reply) == (CALL, "segment", 2)


def test_flows_spread_over_a_path_group_and_each_keeps_its_path(kind):
    with bench(kind, model_of(), "leafspine", "leaf1") as switch:
        first, again = (
            [switch.send(packet(100, hosts=(1, 3), port=port))[0][0] for port in range(5000, 5040)] for _ in range(2)
        )
    assert first == again
    assert 10 <= first.count(3) <= 30 and set(first) == {3, 4}
