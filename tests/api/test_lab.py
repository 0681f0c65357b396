"""The API, on both switches."""

import dataclasses
import json
import sys

import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP
from scapy.layers.l2 import ARP, Ether

from commands import needs_lab
from made_up_models import BULK, CALL, WEB, box, by_port, ints, model_of
from seglab import BadInput, Failure, Flow, tools
from seglab.api.records import Count, TableEntry, Verdict
from seglab.model import store
from seglab.model.parts import Policy
from seglab.traces.table import address_number

pytestmark = needs_lab
one_switch = pytest.mark.seglab(switch="builtin")
BULK_FLOW = Flow([60, 500, -600, 1400], dst_port=443)


@pytest.fixture
def seglab_keys(files):
    return {"model": files / "model.json", "trace": files / "trace.parquet"}


def classes(journeys):
    return [journey.verdict.predicted for journey in journeys]


def test_a_packet_arrives_with_its_verdict_path_and_ports(seglab):
    journey = seglab.send("h1", IP(dst=seglab.address("h4")) / UDP(sport=4000, dport=53) / b"question")

    assert journey.verdict == Verdict("call", "sensitive", "sensitive", "policy", position=1, pinned=False)
    leaf, spine, far_leaf = journey.path
    assert (leaf, far_leaf, journey.receivers) == ("leaf1", "leaf2", ["h4"])
    assert journey.ports == [seglab.ports["leaf1"][spine], 2, 2]
    packet = journey.arrivals[0].packet
    assert (packet[IP].src, packet[IP].tos >> 2, packet[IP].ttl) == ("10.0.0.1", 46, 61)
    assert bytes(packet[UDP].payload) == b"question"
    assert seglab.counters("leaf1")[spine] == {
        "sensitive": Count(1, 50),
        "moderate": Count(0, 0),
        "tolerant": Count(0, 0),
    }


def test_the_trace_names_what_each_table_did(seglab):
    journeys = seglab.send_flow("h1", "h3", BULK_FLOW)

    assert classes(journeys) == ["web", "web", "bulk", "bulk"]
    assert [journey.receivers for journey in journeys] == [["h3"], ["h3"], ["h1"], ["h3"]]
    entry, core, _ = journeys[2].hops
    assert entry["segments"].key == {"cell1": "empty", "cell2": "+60", "cell3": "+500", "cell4": "-600", "position": 3}
    assert entry["segments"].matched == {"cell3": "+500", "cell4": "-600", "position": "1..30"}
    assert entry["segments"].params == {"verdict": "bulk/segment", "weight": 100}
    assert entry["hand_over"].params == {"service": "tolerant"}
    assert entry["pins"].matched is None
    assert "segments" not in [lookup.table for lookup in core.lookups]
    assert [hop.remark for journey in journeys for hop in journey.hops] == [""] * 12


@pytest.mark.parametrize("attempt", range(2))
def test_a_test_sees_nothing_of_the_one_before(seglab, attempt):
    assert seglab.pins("leaf1") == seglab.flows() == list(seglab.journeys) == []
    assert seglab.counters("leaf2")["h3"]["tolerant"].packets == 0
    assert seglab.drops() == {}

    journeys = seglab.send_flow("h1", "h3", Flow([60, 500, -600] + [1400] * 27, dst_port=443))

    assert [journey.verdict.position for journey in journeys] == list(range(1, 31))
    ends = {"low_address": "10.0.0.3", "high_address": "10.0.0.1", "low_port": 443, "high_port": 49_152}
    pin = TableEntry(ends | {"protocol": "udp"}, "pin", {"verdict": "bulk/segment"})
    assert seglab.pins("leaf1", at_least=1) == seglab.pins("leaf2", at_least=1) == [pin]
    [after] = seglab.send_flow("h1", "h3", Flow([1400], dst_port=443))
    assert after.verdict.pinned
    assert (after.hops[0]["pins"].action, after.hops[0].remark) == ("pin", "")
    [flow] = seglab.flows()
    assert (flow.client, flow.server, flow.packets, flow.size) == ("10.0.0.1:49152", "10.0.0.3:443", 31, 40_360)
    assert (flow.first.predicted, flow.last.predicted) == ("web", "bulk")
    assert seglab.send("h1", IP(dst="10.0.0.3", ttl=1) / UDP()).dropped
    seglab.set_routing("ecmp")
    seglab.set_link("leaf1", "spine1", up=False)


def test_what_the_switch_refuses_is_dropped_and_says_where(seglab):
    foreign = seglab.send("h1", IP(dst="192.0.2.1") / TCP())
    expiring = seglab.send("h1", IP(dst=seglab.address("h3"), ttl=2) / UDP())

    assert (foreign.dropped, foreign.path, foreign.ports) == (True, ["leaf1"], [None])
    assert (foreign.hops[0]["paths"].action, foreign.hops[0].remark) == ("discard", "dropped by the program")
    assert (len(expiring.path), expiring.hops[1]["screen"].action) == (2, "refuse")
    with pytest.raises(AssertionError, match="it was dropped"):
        _ = foreign.verdict


def test_a_failed_link_is_routed_around_only_by_a_controller(seglab):
    packet = IP(dst=seglab.address("h3")) / UDP(dport=443, sport=5000)
    spine = seglab.send("h1", packet).path[1]

    with seglab.controller_stopped():
        assert seglab.send("h1", packet).receivers == ["h3"]
        seglab.set_link("leaf1", spine, up=False)
        lost = seglab.send("h1", packet)
        with pytest.raises(Failure, match="controller, which is stopped"):
            seglab.tables("leaf1")
    assert lost.dropped
    assert f"link to {spine} is down" in lost.hops[0].remark
    assert seglab.drops()["link_down"] >= 1

    around = seglab.send("h1", packet)
    assert around.receivers == ["h3"]
    assert around.path[1] != spine
    assert around.verdict.position == 4  # the slot outlived the controller
    seglab.set_link(spine, "leaf1", up=True)
    assert seglab.send("h1", packet).path[1] == spine


def test_another_model_takes_over_a_flow(seglab, tmp_path):
    seglab.send_flow("h1", "h3", Flow([60, 500], dst_port=443))
    seglab.set_model(store.save(model_of([box([500, -600], CALL, 9)], policy=by_port(WEB, BULK)), tmp_path / "m.json"))

    reply = seglab.send("h3", IP(dst="10.0.0.1") / UDP(sport=443, dport=49_152) / bytes(572))

    assert reply.verdict == Verdict("call", "sensitive", "tolerant", "segment", position=3, pinned=False)
    assert reply.hops[0].remark == ""
    assert [str(entry) for entry in seglab.entries("leaf2", "segments")] == [
        "cell3=+500 cell4=-600 position=1..30 -> vote(verdict=call/segment, weight=9)"
    ]


def test_a_lab_address_stands_for_the_original(seglab, tmp_path):
    low, high = ints([[0, 0, 0, 0, 0], [1, 0, 0, 0, 0]], 5), ints([[0, 0, 0, 0, 1], [1, 0, 0, 0, 1]], 5)
    cuts = [address_number("198.51.100.7")], [], [], []
    policy = Policy(cuts, low, high, ints([CALL, BULK]), ints([CALL, BULK]), ints([], 3))
    seglab.set_model(store.save(model_of(policy=policy), tmp_path / "model.json"))

    for original, expected in (("198.51.100.6", "call"), ("198.51.100.7", "bulk"), ("2001:db8::1", "bulk")):
        journey = seglab.send("h1", IP(dst=seglab.address("h3", original)) / UDP(sport=5000, dport=443))
        assert (journey.verdict.predicted, journey.receivers) == (expected, ["h3"])


def test_a_replay_gives_what_run_writes(seglab, tmp_path):
    result = seglab.replay(duration=0.2, load=0, routing="compare", out=tmp_path / "out", expect={"accuracy": 1})

    assert result.figures == json.loads((tmp_path / "out/result.json").read_text())
    assert (result.figures["switch"], result.figures["ecmp"]["routing"]) == (seglab.switch, "ecmp")
    assert result.figures["packets"] == {"sent": 48, "delivered": 48, "dropped": {}}
    assert result.flows[2] == {
        "flow": 2,
        "label": "bulk",
        "policy": "moderate",
        "predicted": "bulk",
        "service": "tolerant",
        "decided_by": "segment",
        "decided_at": 4,
        "collided": False,
    }
    assert seglab.flows() == []


@one_switch
def test_a_replay_keeps_the_routing_and_the_failed_links(seglab, files):
    seglab.set_routing("ecmp")
    seglab.set_link("leaf1", "spine1", up=False)
    for _ in range(2):
        figures = seglab.replay(files / "trace.parquet", duration=0.1, load=0).figures
        assert (figures["routing"], figures["packets"]["delivered"]) == ("ecmp", 48)
        assert not any(sum(link["bytes"].values()) for link in figures["links"] if link["to"] == "spine1")
    with pytest.raises(Failure, match="flows is 12, and at least 13"):
        seglab.replay(None, "expect.flows=13", duration=0.1, load=0)


@one_switch
def test_examples_are_the_flows_of_the_trace(seglab):
    flow = seglab.examples("bulk")[0]
    assert flow == Flow([60, -60, 500, -600], 443, "udp", 40_002, "192.0.2.1", "192.0.2.2", "bulk")
    assert classes(seglab.send_flow("h2", "h1", dataclasses.replace(flow, protocol="tcp")))[-1] == "bulk"


@pytest.mark.skipif(not tools.find("curl"), reason="curl is not installed")
def test_real_programs_are_classified_and_gone_after_a_reset(seglab, tmp_path):
    (tmp_path / "file").write_text("x" * 5000)
    seglab.serve("h3", sys.executable, "-m", "http.server", "-d", str(tmp_path), "80", port=80)
    fetch = ("curl", "-s", f"http://{seglab.address('h3')}/file")

    assert seglab.run("h1", *fetch).stdout == "x" * 5000
    [flow] = seglab.flows()
    assert (flow.server, flow.protocol, flow.first.predicted) == ("10.0.0.3:80", "tcp", "call")
    with pytest.raises(Failure, match=r"took more than 0\.1 s"):
        seglab.run("h1", "sleep", "60", timeout=0.1)
    with pytest.raises(Failure, match="does not listen on port 81\nno luck"):
        seglab.serve("h1", "sh", "-c", "echo no luck; exit 1", port=81)
    seglab.reset()
    assert seglab.run("h1", *fetch).returncode == 7  # could not connect


@one_switch
def test_other_frames_are_routed_without_a_verdict(seglab):
    ping = seglab.send("h1", Ether(src="02:00:00:00:00:02") / IP(dst="10.0.0.2") / ICMP())
    question = seglab.send("h1", ARP(pdst="10.0.0.3"))

    assert (ping.receivers, ping.arrivals[0].verdict) == (["h2"], None)
    assert (question.receivers, question.arrivals[0].packet[ARP].psrc) == (["h3"], "10.0.0.1")
    assert seglab.send("h1", ping.frame).path == ["leaf1"]


@one_switch
def test_tables_are_read_by_readable_names(seglab):
    def shown(table):
        return [str(entry) for entry in seglab.entries("leaf1", table)]

    assert (seglab.tables("leaf1")["segments"], seglab.tables("spine1")["segments"]) == (2, 0)
    assert "address=10.0.0.3/255.0.0.7 -> toward(destination=leaf2, is_local=0)" in shown("destinations")
    assert "destination=h2 service=tolerant -> forward(port=2/h2, cell=8)" in shown("paths")
    assert "bank=0 low_port=0 -> reach_leaf(leaf=0, class_id=call, service=sensitive)" in shown("leaves")


@one_switch
def test_bad_input_names_the_cause_and_leaves_the_lab_running(seglab, tmp_path):
    attempts = {
        "unknown host 'h9'": lambda: seglab.send("h9", bytes(60)),
        "frame of 2,000 bytes": lambda: seglab.send("h1", bytes(2000)),
        "frame of 3 bytes": lambda: seglab.send("h1", b"abc"),
        "not str": lambda: seglab.send("h1", "hello"),
        "not an IP address": lambda: seglab.address("h1", "example.org"),
        "length is 40 to 1500, not 30": lambda: seglab.send_flow("h1", "h2", Flow([30], protocol="tcp")),
        "not 70000": lambda: seglab.send_flow("h1", "h2", Flow([60], dst_port=70_000)),
        "did you mean segments": lambda: seglab.entries("leaf1", "segment"),
        "did you mean leaf1": lambda: seglab.counters("laef1"),
        "did you mean bulk": lambda: seglab.examples("bulks"),
        "unknown routing": lambda: seglab.set_routing("compare"),
        "no link h1-leaf1": lambda: seglab.set_link("h1", "leaf1", up=False),
        "cannot read the model": lambda: seglab.set_model(tmp_path / "none.json"),
        "did you mean duration": lambda: seglab.replay(durration=1),
        "only when the lab starts": lambda: seglab.replay(online=True),
        "each argument apart": lambda: seglab.run("h1", "ls -l"),
    }
    for message, attempt in attempts.items():
        with pytest.raises(BadInput, match=message):
            attempt()
    assert classes(seglab.send_flow("h1", "h2", BULK_FLOW))[-1] == "bulk"


@pytest.mark.seglab("topo.switches=2", "topo.delay_ms=80", topo="linear", switch="builtin")
def test_a_packet_is_followed_over_a_slow_link(seglab):
    [journey] = seglab.send_flow("h1", "h2", Flow([60]))

    assert (journey.path, journey.receivers) == (["s1", "s2"], ["h2"])
    assert journey.arrivals[0].latency_ms >= 80


@one_switch
def test_the_trace_says_where_the_live_switch_knew_more(seglab):
    send = "import socket; udp = socket.socket(2, 2); udp.bind(('', 49152)); udp.sendto(b'', ('10.0.0.2', 9))"
    seglab.run("h1", sys.executable, "-c", send)

    [journey] = seglab.send_flow("h1", "h2", Flow([60]))

    assert journey.verdict.position == 2
    assert "! the live switch did otherwise" in journey.explain()
