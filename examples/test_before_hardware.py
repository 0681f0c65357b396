"""An example suite. Each test runs on the built-in switch, and on BMv2 where that is installed."""

import pytest
from scapy.layers.inet import IP, UDP

from seglab import Lab

DNS = UDP(sport=40_000, dport=53) / bytes(40)


def test_a_lookup_is_sensitive_from_its_first_packet(seglab: Lab) -> None:
    journey = seglab.send("h1", IP(dst=seglab.address("h3")) / DNS)

    assert journey.receivers == ["h3"]
    assert journey.verdict.service == "sensitive"
    assert journey.arrivals[0].packet[IP].tos >> 2 == 46
    assert journey.ports[-1] == seglab.ports["leaf2"]["h3"]
    assert seglab.counters("leaf2")["h3"]["sensitive"].packets == 1


def test_a_host_cannot_mark_its_own_way_to_the_front(seglab: Lab) -> None:
    marked = seglab.send("h1", IP(dst=seglab.address("h3"), tos=46 << 2) / b"not TCP or UDP")

    assert marked.arrivals[0].packet[IP].tos >> 2 == 18


def test_a_long_session_is_recognised_and_pinned(seglab: Lab) -> None:
    session = next(flow for flow in seglab.examples("ssh_session") if len(flow.lengths) >= 30)

    journeys = seglab.send_flow("h1", "h3", session)

    assert journeys[-1].verdict.predicted == "ssh_session"
    assert len(seglab.pins("leaf1", at_least=1)) == 1


def test_no_packet_leaves_for_a_foreign_address(seglab: Lab) -> None:
    journey = seglab.send("h1", IP(dst="192.0.2.1") / DNS)

    assert journey.dropped
    assert journey.hops[0]["paths"].action == "discard"


def test_traffic_goes_around_a_failed_link(seglab: Lab) -> None:
    lookup = IP(dst=seglab.address("h3")) / DNS
    spine = seglab.send("h1", lookup).path[1]

    seglab.set_link("leaf1", spine, up=False)

    journey = seglab.send("h1", lookup)
    assert journey.receivers == ["h3"]
    assert spine not in journey.path


@pytest.mark.seglab(topo="single", pace="max")
def test_the_whole_trace_is_classified_well(seglab: Lab) -> None:
    result = seglab.replay()

    assert result.figures["macro_f1"] > 0.9
    assert result.figures["packets"]["dropped"] == {}
