"""Which packets make a flow."""

import random
from collections import defaultdict

import pytest

from made_up_captures import ACK, FIN, RST, SERVER, SYN, packet, pcap
from seglab.errors import BadInput
from seglab.traces.capture import assembly, frames
from shared_data import DATA, needs_data


def opening(length, sequence, **keys):
    return packet(length, flags=SYN, sequence=sequence, **keys)


ANSWER = packet(44, flags=SYN | ACK, reply=True)
CONNECTIONS = {
    "a repeated SYN": ([opening(60, 1), ANSWER, opening(61, 1), packet(40)], [[60, -44, 61, 40]]),
    "a retry after a reset": ([opening(60, 1), packet(40, flags=RST, reply=True), opening(61, 1)], [[60, -40, 61]]),
    "a simultaneous open": ([opening(60, 1), opening(61, 9, reply=True)], [[60, -61]]),
    "another sequence number": ([opening(60, 1), opening(61, 2)], [[60], [61]]),
    "the same number again": ([opening(60, 1), packet(40), opening(61, 1), ANSWER], [[60, 40], [61, -44]]),
    "a SYN after the middle of one": ([packet(99), opening(60, 1, reply=True), packet(44)], [[99], [60, -44]]),
    "packets after a FIN": ([packet(40, flags=FIN), packet(41, flags=FIN, reply=True), packet(42)], [[40, -41, 42]]),
    "UDP on the same ports": ([packet(60), packet(61, protocol=17)], [[60], [61]]),
}


@pytest.mark.parametrize("case", CONNECTIONS)
def test_only_a_new_connection_starts_a_flow(case, write, read):
    packets, flows = CONNECTIONS[case]
    assert read(write("a.pcap", pcap(packets)), "lengths") == flows


def test_the_first_sender_is_the_initiator(write, read):
    (flow,) = read(write("a.pcap", pcap([packet(50, reply=True), packet(60)])))
    assert (flow["src_ip"], flow["src_port"], flow["lengths"]) == (SERVER, 80, [50, -60])


def test_silence_ends_a_flow_only_when_asked(write, read):
    path = write("a.pcap", pcap([(0, packet()), (120, packet()), (1e8, packet())]))
    assert read(path, "times_us") == [[0, 120 * 10**6, 10**14]]
    assert read(path, "packets", flow_idle=120) == [2, 1]


def test_times_never_fall(write, read):
    assert read(write("a.pcap", pcap([(at, packet()) for at in (5, 7, 4, 8)])), "times_us") == [[0, 2e6, 2e6, 3e6]]


def test_many_flows_match_a_plain_model(write, read, monkeypatch):
    monkeypatch.setattr(frames, "BATCH_FRAMES", 100)  # so that the tables grow many times
    draw = random.Random(1)
    packets, model, now = [], defaultdict(list), 0
    for _ in range(20_000):
        port, reply, length = 1000 + int(3000 * draw.random() ** 4), draw.random() < 0.5, draw.randint(40, 300)
        now += draw.choice([0, 1, 1000, 300_000])
        packets.append((now / 1e6, packet(length, port=port, reply=reply)))
        model[port].append((now, -length if reply else length))
    flows = read(write("a.pcap", pcap(packets)))
    assert max(flow["packets"] for flow in flows) > 64
    for flow, seen in zip(flows, model.values(), strict=True):
        assert flow["packets"] == len(seen)
        assert flow["lengths"] == [length if seen[0][1] > 0 else -length for _, length in seen[:64]]
        assert flow["times_us"] == [time - seen[0][0] for time, _ in seen[:64]]


def test_too_many_flows_are_refused(write, read, monkeypatch):
    monkeypatch.setattr(assembly, "MAX_FLOWS", 2)
    with pytest.raises(BadInput, match=r"a\.pcap: it has more than 2 flows"):
        read(write("a.pcap", pcap([packet(port=port) for port in range(3)])))


@needs_data
def test_iot_sentinel_agrees_with_its_published_flow_table(read):
    def essence(flow):
        return flow["src_ip"], flow["src_port"], flow["start_us"], *flow["lengths"], *flow["times_us"]

    ours = set(map(essence, read(DATA / "captures" / "iot_sentinel", flow_idle=120)))
    theirs = read(DATA / "flows" / "iot_sentinel.parquet")
    # That table lets one flow run on through a new connection.
    assert [flow["src_port"] for flow in theirs if essence(flow) not in ours] == [50443]
