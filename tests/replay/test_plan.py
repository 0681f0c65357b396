"""What a replay sends, read back with Scapy."""

from collections import defaultdict

import numpy as np
import pytest
from scapy.layers.inet import IP, TCP
from scapy.layers.l2 import Ether
from scapy.utils import rdpcap

from made_up_flows import table
from made_up_models import model_of
from seglab.entries.addresses import AddressPlan
from seglab.limits import TIMER_MS
from seglab.model.services import Services
from seglab.replay import timetable
from seglab.replay.pcap import write_host_captures
from seglab.replay.plan import address_flows
from seglab.results.outcome import Scored
from seglab.session.offline import classify
from seglab.session.replaying import make_plan
from seglab.session.settings import ReplaySettings
from seglab.topology.load import load_topology

ATTACK = {"src_ip": "203.0.113.9", "dst_ip": "8.8.8.8", "src_port": 4444, "dst_port": 53, "protocol": 6}
ROWS = [
    {"lengths": [60, -52, 9000, -41], "times_us": [0, 10, 5_000_000, 5_000_000], "start_us": 10**15, **ATTACK},
    {"lengths": [60, -52], "start_us": 10**15 + 10**13, **ATTACK},
    {"lengths": [-90, 80], **ATTACK, "src_ip": "2001:db8::1", "dst_ip": "2001:db8::2", "protocol": 17},
    {"lengths": [28], "label": "bulk"},
]


def scored_of(rows):
    return Scored(flows=table(rows), rows=np.arange(len(rows)), model=model_of(), services=Services())


def test_every_packet_is_sound_and_goes_to_a_lab_host_on_another_leaf(tmp_path):
    topology, scored = load_topology("leafspine"), scored_of(ROWS)
    addresses = AddressPlan.of(scored.model.policy, len(topology.hosts))
    paths = [tmp_path / f"{host}.pcap" for host in topology.hosts]
    write_host_captures(make_plan(scored, topology, addresses, ReplaySettings(duration=2), 0, 0), paths)
    flows = defaultdict(list)
    for sender, path in enumerate(paths):
        for frame in rdpcap(str(path))[1:]:
            ip = frame[IP]
            src, dst = (int.from_bytes(bytes(ip)[at : at + 4], "big") for at in (12, 16))
            [receiver] = [
                host for host in range(4) if dst & addresses.of_host(host + 1).mask == addresses.of_host(host + 1).value
            ]
            assert src & 7 == sender + 1 and receiver // 2 != sender // 2
            assert frame.time <= 2 and len(frame) == 14 + ip.len
            again = frame.copy()
            del again[IP].chksum
            if TCP in again:
                del again[TCP].chksum
            assert bytes(Ether(bytes(again))) == bytes(frame)
            flows[frozenset([(src, ip.sport), (dst, ip.dport)]), ip.proto].append((ip.id, ip.len, ip.dport))
    assert sorted((protocol, sorted(packets)) for (_, protocol), packets in flows.items()) == [
        (6, [(0, 60, 53), (1, 52, 4444)]),
        (6, [(0, 60, 53), (1, 52, 4444), (2, 1500, 53), (3, 41, 4444)]),
        (17, [(0, 28, 9)]),
        (17, [(0, 90, 4444), (1, 80, 53)]),
    ]


@pytest.mark.parametrize("ports", [(5, 5), (5, 6)])
def test_no_two_flows_share_a_five_tuple_within_or_between_rounds(ports):
    flows = table([{"lengths": [40], "src_port": one, "dst_port": other} for one, other in (ports, ports[::-1])])
    random, addresses = np.random.default_rng(0), AddressPlan(list(range(1, 4000)), 7)
    rows, hosts = random.integers(2, size=300), random.permuted(np.tile([3, 90], (300, 1)), axis=1)
    addressed = np.concatenate([address_flows(flows, rows, hosts, addresses, number) for number in range(3)])
    assert len({frozenset([(one["src"], one["src_port"]), (one["dst"], one["dst_port"])]) for one in addressed}) == 900


def test_rows_without_a_start_follow_one_another_and_never_collide():
    rows = [
        {"lengths": [40, 40], "times_us": [0, gap]}
        for gap in np.random.default_rng(0).integers(10**6, size=30_000).tolist()
    ]
    scored = scored_of(rows)
    starts, gaps = timetable.simulated(scored.flows)
    assert (starts[1:] - (starts + gaps[1::2])[:-1] > 1000 * TIMER_MS).all()
    assert classify(scored).summary["collided"] == 0


def test_flows_that_outnumber_the_slots_are_counted_as_collided():
    summary = classify(scored_of([{"lengths": [40, 40], "start_us": 0}] * 65_536)).summary
    assert summary["collided"] / 65_536 == pytest.approx(1 / np.e, abs=0.01)
    assert summary["packets"] == {"sent": 131_072, "delivered": 131_072, "dropped": {}}


def test_switches_that_share_out_the_slots_give_one_switchs_verdicts(monkeypatch):
    starts = np.random.default_rng(0).integers(10**6, size=40_000).tolist()
    ports = [(80, 80), (80, 5000), (5000, 80)]
    rows = [
        {"lengths": [40, -40, 40], "times_us": [0, 1000, 400_000], "start_us": start}
        | dict(zip(("src_port", "dst_port"), ports[start % 3], strict=True))
        for start in starts
    ]
    alone = classify(scored_of(rows))
    monkeypatch.setattr("seglab.session.offline.PACKETS_A_CORE", 1)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(3))
    assert alone.summary["collided"] > 1000
    assert np.array_equal(classify(scored_of(rows)).recording.stamps, alone.recording.stamps)
