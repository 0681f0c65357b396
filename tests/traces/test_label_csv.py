"""Labels by five-tuple and time, from a file or from nDPI."""

import gzip

import pytest

from made_up_captures import START, SYN, one_flow, packet, pcap
from seglab import extras
from seglab.errors import BadInput
from seglab.traces.labels import label_csv
from shared_data import DATA, needs_data

HEADER = "src_ip,src_port,dst_ip,dst_port,protocol,timestamp,label\n"
needs_nfstream = pytest.mark.skipif(not extras.installed("dpi"), reason="nfstream is not installed")


def row(time, label, port=1000):
    return f"10.0.0.1,{port},10.0.0.2,80,6,{time},{label}\n"


@pytest.fixture
def labels(write, read):
    """Two connections on one five-tuple, at 09:00:00 and at 13:30:00 UTC, and then a third on another port."""
    packets = [(0, packet(flags=SYN)), (1, packet()), (16_200, packet(flags=SYN)), *one_flow(2000, at=16_300)]
    capture = write("a.pcap", pcap(packets))
    return lambda content, **keys: read(capture, "label", label_csv=write("labels.csv", content), **keys)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (START, START + 16_200),
        (f"{START}.25", f'"{START + 16_199},5"'),
        (START * 10**3, (START + 16_200) * 10**3),
        (START * 10**6, (START + 16_200) * 10**9),
        ("2018-06-04 09:00:00", "2018-06-04T13:30:00.000Z"),
        ("2018-06-04T19:00:00+10:00", "2018-06-04 10:00:00 -0330"),
        ("04/06/2018 09:00:00 AM", "04/06/2018 01:30:00 PM"),
        ("6/4/18 9:00", "6/4/18 13:30"),
        ("4/6/2018 9:00", "4/6/2018 1:30"),
        ("04.06.2018 09:00", "04.06.2018 13:30"),
    ],
)
def test_times_tell_connections_apart(first, second, labels):
    assert labels(HEADER + row(second, "late") + row(first, "early")) == ["early", "late", None]


def test_a_row_fits_both_directions_and_needs_no_time(labels):
    content = "May\n\nPROTO;Source IP;Sport;Dst IP;Dport;Class\r\nTCP;10.0.0.2;0x50;10.0.0.1;2000;=web\r\n;;\r\n"
    assert labels(content, label_default="other") == ["other", "other", "=web"]


def test_a_row_covers_its_duration_and_no_more(labels, summary):
    header = HEADER.replace("label", "duration,label")
    assert labels(header + row(START - 100, "200,long")) == ["long", None, None]
    assert summary.notes == ["1 flow had label rows, but only for other times."]
    header = HEADER.replace("label", "end,label")
    assert labels(header + row(START - 100, f"{START + 20_000},long")) == ["long", "long", None]


def test_local_time_is_noticed_and_not_guessed(labels):
    content = HEADER + row("2018-06-04 06:00:00", "early") + row("2018-06-04 10:31:40", "third", 2000)
    with pytest.raises(BadInput, match=r"labels\.csv: its times are 3 h behind .* label_utc_offset=-3$"):
        labels(content)
    assert labels(content, label_utc_offset=-3) == ["early", None, "third"]


def test_rows_that_cannot_be_used_are_counted(labels, summary):
    rest = "00:11:22:33:44:55,,ff:ff:ff:ff:ff:ff,,arp,,x\n" + row(START, "x", "xinetd") + row(START, "")
    assert labels(HEADER + row(START, "a") + row(START, "b") + rest)[0] == "b"
    assert summary.notes[:2] == [
        "3 of 5 label rows have no label, or no TCP or UDP ports.",
        "1 label row contradicted another of the same five-tuple and time.",
    ]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "it is empty"),
        (HEADER, "no CSV row with a label"),
        ("a,b\n1,2\n", "no header row with src_ip"),
        ("Dst Port,Protocol,Timestamp,Label\n", "no column for src_ip, dst_ip, src_port"),
        (HEADER.replace("label", "verdict"), "no label column; label_column= takes one of .* verdict"),
        (HEADER + row("1.5281E+09", "a"), "line 2: the time is '1.5281E"),
        (HEADER + row("31/31/2018 09:00", "a"), "line 2: the time is '31/31"),
        (HEADER + row(START, "a", "1.000"), "line 2: src_port is '1.000'"),
        (HEADER + row(START, "a").replace("10.0.0.1", "host"), "line 2: src_ip is 'host'"),
        (HEADER + row(START, "a").replace(",6,", ",#REF!,"), "line 2: protocol is '#REF!'"),
        (HEADER + row(START, "a", 7), "none of its five-tuples is in the traffic"),
        (HEADER + row(START + 10**7, "a"), "its five-tuples fit, but at other times"),
    ],
)
def test_a_bad_label_file_is_named_with_the_cause(content, problem, labels):
    with pytest.raises(BadInput, match=rf"labels\.csv: .*{problem}"):
        labels(content)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_limits(limit, labels, monkeypatch):
    monkeypatch.setattr(label_csv, limit, 1)
    with pytest.raises(BadInput, match="limit"):
        labels(HEADER + row(START, "a") * 2)


def test_a_large_folder_of_label_files_is_read_by_several_processes(write, read, monkeypatch):
    monkeypatch.setattr(label_csv, "WORTH_PROCESSES", 0)
    capture = write("a.pcap", pcap(one_flow(1) + one_flow(2)))
    write("labels/1.csv", HEADER + row(START, "a", 1))
    folder = write("labels/2.csv.gz", gzip.compress((HEADER + row(START, "b", 2)).encode())).parent
    assert read(capture, "label", label_csv=folder, jobs=2) == ["a", "b"]
    write("labels/3.csv", HEADER + row("noon", "c"))
    with pytest.raises(BadInput, match=r"3\.csv: line 2"):
        read(capture, label_csv=folder, jobs=2)


def test_a_flow_table_takes_labels_too(write, read):
    flows = write("flows.csv", "lengths,src_ip,dst_ip,src_port,dst_port,protocol\n60,10.0.0.1,10.0.0.2,1000,80,6\n70\n")
    assert read(flows, "label", label_csv=write("labels.csv", HEADER + row(START, "a"))) == ["a", None]


@needs_nfstream
def test_ndpi_reads_the_payload(write, read):
    request = b"GET / HTTP/1.1\r\nHost: example.test\r\nUser-Agent: test\r\n\r\n"
    web = packet(40 + len(request))[:40] + request
    path = write("a.pcap.gz", gzip.compress(pcap([packet(40, flags=SYN), web])))
    assert read(path, "label", label_from="dpi") == ["HTTP"]


@needs_data
@needs_nfstream
def test_ndpi_categories(read):
    assert set(read(DATA / "formats" / "ndpi__pgsql2.pcapng", "label", label_from="dpi_category")) == {"Database"}
