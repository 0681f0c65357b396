"""File formats, link layers and the account of every frame."""

import csv
import gzip
import random
import struct

import pytest
from scapy.contrib.mpls import MPLS
from scapy.layers.dot11 import Dot11, Dot11QoS, RadioTap
from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_NOP, fragment
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrFragment, IPv6ExtHdrHopByHop
from scapy.layers.l2 import ARP, GRE, LLC, SNAP, CookedLinux, CookedLinuxV2, Dot1AD, Dot1Q, Dot3, Ether
from scapy.layers.ppp import PPP, PPPoE

from made_up_captures import CLIENT, SERVER, START, block, packet, pcap, pcapng
from seglab.errors import BadInput
from seglab.traces.capture import frames
from shared_data import DATA, needs_data

MACS = {"src": "02:00:00:00:00:01", "dst": "02:00:00:00:00:02"}
IPV4 = IP(src=CLIENT, dst=SERVER)
IPV6 = IPv6(src="2001:db8::1", dst="fe80::ffff:2")
TALK = [(0.5, packet(60)), (0.75, packet(1400, reply=True)), (2, packet(41))]
FORMS = {
    "pcap": pcap(TALK),
    "big-endian pcap": pcap(TALK, order=">"),
    "nanosecond pcap": pcap(TALK, magic=0xA1B23C4D),
    "big-endian nanosecond pcap": pcap(TALK, order=">", magic=0xA1B23C4D),
    "modified pcap": pcap(TALK, magic=0xA1B2CD34),
    "checksum bits": pcap(TALK, link=0x2400_0000 | 101),
    "snapped at the ports": pcap(TALK, snap=24),
    "gzip": gzip.compress(pcap(TALK)),
    "pcapng": pcapng(TALK),
    "big-endian pcapng": pcapng(TALK, order=">"),
    "milliseconds": pcapng(TALK, resolution=3),
    "nanoseconds": pcapng(TALK, resolution=9),
    "picoseconds from an offset": pcapng(TALK, resolution=12, offset=START),
    "binary fractions": pcapng(TALK, resolution=0x80 | 32),
    "obsolete blocks": pcapng(TALK, kind=2, order=">"),
    "two sections": pcapng(TALK[:1]) + pcapng(TALK[1:], order=">", resolution=9),
    "a block larger than the buffer": pcapng(TALK[:1]) + block(10, bytes(3 << 20)) + pcapng(TALK[1:]),
}
WIFI = Dot11(type=2, subtype=8) / Dot11QoS() / LLC() / SNAP(code=0x0800)
LINKS = {
    "ethernet": (1, Ether(**MACS, type=0x0800)),
    "qinq": (1, Ether(**MACS) / Dot1AD() / Dot1Q(type=0x0800)),
    "mpls": (1, Ether(**MACS, type=0x8847) / bytes(MPLS(s=0)) / bytes(MPLS(s=1))),
    "pseudowire": (1, Ether(**MACS, type=0x8847) / bytes(MPLS(s=1)) / bytes(4) / Ether(**MACS, type=0x0800)),
    "pppoe in a vlan": (1, Ether(**MACS) / Dot1Q() / PPPoE() / b"\x00\x21"),
    "snap": (1, Dot3(**MACS) / LLC() / SNAP(code=0x0800)),
    "backbone bridge": (1, Ether(**MACS, type=0x88E7) / bytes(4) / Ether(**MACS, type=0x0800)),
    "vn-tag": (1, Ether(**MACS, type=0x8926) / b"\0\0\0\0\x08\x00"),
    "fabric path": (1, Ether(**MACS, type=0x8903) / bytes(2) / Ether(**MACS, type=0x0800)),
    "macsec in the clear": (1, Ether(**MACS, type=0x88E5) / b"\x20".ljust(14, b"\0") / b"\x08\x00"),
    "infiniband": (242, bytes(40) + b"\x08\0\0\0"),
    "cooked": (113, CookedLinux(proto=0x0800)),
    "cooked v2 with a vlan": (276, CookedLinuxV2(proto=0x8100) / Dot1Q(type=0x0800)),
    "loopback": (0, b"\2\0\0\0"),
    "cisco hdlc as loopback": (0, b"\x0f\x00\x08\x00"),
    "openbsd loopback": (108, b"\0\0\0\2"),
    "ppp": (9, b"\xff\x03\x00\x21"),
    "compressed ppp": (9, PPP(proto=0x21)),
    "bare pppoe": (51, PPPoE() / b"\x00\x21"),
    "bare mpls": (219, MPLS(s=1)),
    "cisco hdlc": (104, b"\x0f\x00\x08\x00"),
    "pflog": (117, bytes([61, 2]).ljust(64, b"\0")),
    "ipnet": (226, bytes([1, 2]).ljust(24, b"\0")),
    "nflog": (239, b"\2\0\0\0" + struct.pack("<HHB3xHH", 5, 10, 0, 64, 9)),
    "wi-fi": (105, WIFI),
    "radiotap": (127, RadioTap() / WIFI),
    "ppi": (192, struct.pack("<BBHI", 0, 0, 8, 105) + bytes(WIFI)),
    "pktap": (258, struct.pack("<III", 108, 1, 12).ljust(108, b"\0")),
}


def expected_counts():
    path = DATA / "formats" / "expected.csv"
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else [{"file": "none"}]


@needs_data
@pytest.mark.parametrize("expected", expected_counts(), ids=lambda row: row["file"])
def test_counts_equal_tsharks(expected, read, summary):
    flows = read(DATA / "formats" / expected["file"])
    tuples = {
        (flow["protocol"], *sorted([(flow["src_ip"], flow["src_port"]), (flow["dst_ip"], flow["dst_port"])]))
        for flow in flows
    }
    assert summary.frames.total == int(expected["frames"])
    assert sum(flow["packets"] for flow in flows) == summary.frames.used == int(expected["tcp_udp_packets"])
    assert len(tuples) == int(expected["five_tuples"])


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_flow(form, write, read):
    assert read(write("talk.dump", FORMS[form])) == [
        {
            "label": None,
            "split": None,
            "lengths": [60, -1400, 41],
            "times_us": [0, 250_000, 1_500_000],
            "src_ip": CLIENT,
            "dst_ip": SERVER,
            "src_port": 1000,
            "dst_port": 80,
            "protocol": 6,
            "start_us": START * 10**6 + 500_000,
            "capture": "talk.dump",
            "packets": 3,
        }
    ]


def test_simple_packet_blocks_have_no_times(write, read):
    (flow,) = read(write("a.pcapng", pcapng(TALK, kind=3)))
    assert (flow["lengths"], flow["times_us"]) == ([60, -1400, 41], [0, 0, 0])


@pytest.mark.parametrize("name", LINKS)
def test_link_layers(name, write, read):
    link, header = LINKS[name]
    (flow,) = read(write("a.pcap", pcap([bytes(header) + packet(77) + b"trailer"], link)))
    assert (flow["lengths"], flow["src_ip"], flow["dst_port"]) == ([77], CLIENT, 80)


def test_ipv6_with_extension_headers(write, read, summary):
    first = IPV6 / IPv6ExtHdrHopByHop() / IPv6ExtHdrDestOpt() / IPv6ExtHdrFragment(m=1) / UDP(sport=5, dport=6)
    later = IPV6 / IPv6ExtHdrFragment(offset=9, nh=17) / bytes(16)
    flow, _ = read(write("a.pcap", pcap([first, later, packet(), packet(), packet()])))
    assert (flow["src_ip"], flow["dst_ip"], flow["src_port"], flow["lengths"]) == (IPV6.src, IPV6.dst, 5, [72])
    assert summary.frames.skipped == {"a fragment after the first": 1}
    assert "IPv6 is 50.0% of them and 25.0% of the packets, and is replayed as IPv4" in summary.lines()[1]


def test_lengths_come_from_the_ip_header_or_else_from_the_wire(write, read):
    options = IP(src=CLIENT, dst=SERVER, options=[IPOption_NOP()] * 8) / TCP()
    offloaded = bytes(IP(src=CLIENT, dst=SERVER, len=0) / TCP()) + bytes(90_000)
    offloaded6 = bytes(IPv6(src="::1", dst="::2", plen=0) / TCP()) + bytes(70_000)
    assert read(write("a.pcap", pcap([options, offloaded, offloaded6], snap=96)), "lengths") == [[48, 90_040], [70_060]]


def test_every_frame_is_accounted_for(write, read, summary):
    inner = [IPV4 / ICMP() / IPV4 / UDP(), IPV4 / GRE() / IPV4 / TCP(), *fragment(IPV4 / UDP() / bytes(3000))]
    inner += [IP(src=CLIENT, dst=SERVER, ihl=2) / TCP(), IP(src=CLIENT, dst=SERVER, len=20) / TCP()]
    ethernet = [Ether(**MACS) / one for one in [*inner, ARP(hwsrc=MACS["src"], psrc=CLIENT)]]
    ethernet += [b"", bytes(Ether(**MACS) / IPV4 / TCP())[:36]]
    others = pcapng([b"usb"], 189) + pcapng([Dot11(type=2, FCfield=0x40) / bytes(40)], 105) + pcapng([packet()])[:-5]
    assert read(write("a.pcapng", pcapng(ethernet, 1) + others), "lengths") == [[1500]]
    assert summary.frames.total == 13
    assert summary.frames.skipped == {
        "neither TCP nor UDP": 2,
        "a fragment after the first": 2,
        "a malformed IP header": 2,
        "not IP": 1,
        "cut off before the ports": 2,
        "unsupported link type 189": 1,
        "encrypted on the link": 1,
        "cut off by the end of the file": 1,
    }


@pytest.mark.parametrize("build", [pcap, pcapng])
@pytest.mark.parametrize("cut", [1, 30, 50])
def test_a_last_packet_that_is_cut_off(build, cut, write, read, summary):
    assert read(write("a.pcap", build(TALK)[:-cut]), "lengths") == [[60, -1400]]
    assert summary.frames.skipped == {"cut off by the end of the file": 1}


def test_a_gzip_file_that_is_cut_off_gives_what_it_has(write, read, summary):
    noise = random.Random(0)
    packed = gzip.compress(pcap([packet(40) + noise.randbytes(1000) for _ in range(100)]))
    assert read(write("a.pcap.gz", packed[:-1000]), "packets") == [99]
    assert summary.frames.skipped == {"cut off by the end of the file": 1}


@pytest.mark.parametrize("form", ["pcap", "gzip", "two sections"])
@pytest.mark.parametrize("size", [32, 57, 100])
def test_the_buffers_size_changes_nothing(form, size, write, read, monkeypatch):
    path = write("a.pcap", FORMS[form])
    whole = read(path)
    monkeypatch.setattr(frames, "BUFFER_BYTES", size)
    monkeypatch.setattr(frames, "BATCH_FRAMES", 1)
    assert read(path) == whole


BAD = {
    "it is empty": b"",
    "not a pcap or pcapng capture": b"<html>Not found</html>",
    "ends inside its header": pcap([])[:10],
    "no TCP or UDP packet, in 0 frames": pcap([]),
    "unsupported link type 189: 3": pcap(TALK, link=189),
    "damaged after frame 3": pcap(TALK) + b"\xff" * 100,
    "damaged after frame 2": pcapng(TALK)[:-4] + b"\1\2\3\4",
    "damaged after frame 0": pcap(TALK)[:32] + struct.pack("<I", 9_000) + pcap(TALK)[36:],
    "damaged after frame 1": pcapng(TALK[:1]) + struct.pack("<II", 6, 9_000) + pcapng(TALK),
    "cannot be read": gzip.compress(pcap(TALK))[:-8] + bytes(8),
    "zip archive": b"PK\3\4....",
    "other than gzip": b"\x28\xb5\x2f\xfd....",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1",
    "more than 4,096 interfaces": pcapng([]) + block(1, bytes(8)) * 4_096,
}


@pytest.mark.parametrize("problem", BAD)
def test_a_bad_file_is_named_with_the_cause(problem, write, read):
    with pytest.raises(BadInput, match=rf"bad\.pcap: .*{problem}"):
        read(write("bad.pcap", BAD[problem]))


@pytest.mark.parametrize("form", ["pcap", "big-endian pcap", "pcapng", "big-endian pcapng"])
def test_a_cut_anywhere_in_the_last_frame_is_no_damage(form, write, read):
    for cut in range(1, 57 if form.endswith("pcap") else 76):
        assert read(write("a.pcap", FORMS[form][:-cut]), "packets") == [2]
