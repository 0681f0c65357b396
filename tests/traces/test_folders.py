"""Folders of captures, the labels in their paths, and the `flows` command."""

import os

import pyarrow.parquet as pq
import pytest

from made_up_captures import one_flow, pcap
from seglab import cli
from seglab.errors import BadInput
from seglab.traces import data_set
from shared_data import DATA, needs_data

CAPTURE = pcap(one_flow())
LAYOUTS = [
    (["a/1.pcap", "b/deep/2.pcap", "loose.pcap"], {}, [None, "a", "b"]),
    (["set/v1/a/1.pcap", "set/v1/b/page/2.pcap"], {}, ["a", "b"]),
    (["only/1.pcap", "only/2.pcap"], {}, ["only", "only"]),
    (["x/a/1.pcap", "y/b/2.pcap"], {"label_from": "parent"}, ["a", "b"]),
    (["chat (2).pcap", "video-1.pcap.gz", "video_2.PCAP", "web3.pcap"], {}, ["chat", "video", "video", "web3"]),
    (["site-1.pcap", "site-2.pcap"], {}, ["site-1", "site-2"]),
    (["x/a.pcap", "x/b.pcap"], {"label_from": "name"}, ["a", "b"]),
    (["a/1.pcap", "b/1.pcap"], {"label_from": "none"}, [None, None]),
    (["1_dns.pcap", "2.pcap"], {"label_pattern": r"_(\w+)", "label_default": "other"}, ["dns", "other"]),
    (["Skype.pcap", "zoom.pcap"], {"label_pattern": "(?P<call>skype|zoom)"}, ["call", "call"]),
]


@pytest.mark.parametrize(("names", "keys", "labels"), LAYOUTS)
def test_labels_from_paths(names, keys, labels, write, read, tmp_path):
    for name in names:
        write(name, CAPTURE)
    assert read(tmp_path, "label", **keys) == labels


def test_top_folders_may_be_splits(write, read, tmp_path):
    for name in ("Test/a/1.pcap", "train/b/1.pcap", "val/a/1.pcap"):
        write(name, CAPTURE)
    assert [(flow["split"], flow["label"]) for flow in read(tmp_path)] == [
        ("test", "a"),
        ("train", "b"),
        ("validation", "a"),
    ]


def test_captures_are_found_by_content_and_clutter_is_passed_over(write, read, summary, tmp_path):
    write("a/no-extension", CAPTURE)
    write(os.fsdecode(b"a/\xff.pcap"), CAPTURE)
    for name in ("a/._1.pcap", "__MACOSX/a/1.pcap", "README.txt", "a/1.key"):
        write(name, "clutter")
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert read(tmp_path, "capture") == ["a/no-extension", "a/?.pcap"]
    assert summary.notes == ["Passed over 3 files that held no capture."]


def test_a_damaged_capture_stops_the_reading_unless_skipped(write, read, summary, tmp_path):
    write("a/1.pcap", CAPTURE + b"\xff" * 40)
    write("a/2.pcap", b"")
    write("b/1.pcap", CAPTURE)
    with pytest.raises(BadInput, match=r"a/1\.pcap: it is damaged after frame 3.*damaged=skip"):
        read(tmp_path)
    assert read(tmp_path, "capture", damaged="skip") == ["b/1.pcap"]
    assert (summary.captures, summary.frames.total) == (1, 3)
    assert summary.notes[1].endswith("a/2.pcap: it is empty.")


def test_the_number_of_jobs_changes_nothing(write, read, tmp_path, monkeypatch):
    for number in range(30):
        write(f"{number % 3}/{number}.pcap", pcap(one_flow(packets=number + 1)))
    together = read(tmp_path, jobs=1)
    monkeypatch.setattr(data_set, "GROUP_FILES", 2)
    assert len(together) == 30
    assert read(tmp_path, jobs=3) == together


def test_min_packets_counts_what_it_leaves_out(write, read, summary):
    path = write("a.pcap", pcap(one_flow(1, packets=4) + one_flow(2, packets=5)))
    assert read(path, "src_port", min_packets=5) == [2]
    assert summary.lines()[1].startswith("1 flow, and 1 shorter than min_packets left out.")
    with pytest.raises(BadInput, match="no flows of 6 packets or more"):
        read(path, min_packets=6)


@needs_data
@pytest.mark.parametrize(("name", "captures", "classes"), [("iot_sentinel", 550, 27), ("visquic_sample", 37, 2)])
def test_published_folders(name, captures, classes, read, summary):
    assert len(set(read(DATA / "captures" / name, "label"))) == classes
    assert summary.captures == captures


def test_flows_writes_one_file_and_replaces_none_unasked(write, tmp_path, capsys):
    data, out = write("set/web/1.pcap", CAPTURE).parents[1], tmp_path / "out" / "flows.parquet"
    assert cli.main(["flows", f"data={data}", f"out={out}"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "1 capture, 3 frames: 3 used, none skipped.",
        "1 flow. IPv6 is 0.0% of them and 0.0% of the packets, and is replayed as IPv4.",
        "1 class from folder names: web 1.",
        f"Wrote {out}",
    ]
    write("set/web/2.pcap", CAPTURE)
    assert cli.main(["flows", f"data={data}", f"out={out}"]) == 2
    write("set/web/3.pcap", b"junk")
    assert cli.main(["flows", f"data={data}", f"out={out}", "overwrite=true"]) == 2
    assert list(out.parent.iterdir()) == [out]
    assert pq.ParquetFile(out).read(["label", "packets"]).to_pylist() == [{"label": "web", "packets": 3}]


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["out=flows.txt"], "must end in .parquet or .csv"),
        (["label_pattern=("], "not a regular expression"),
        (["label_pattern=zzz"], "matches no capture"),
        (["label_pattern=a", "label_from=name"], "labels come from one place"),
        (["label_from=folder"], "one sub-folder a class"),
        (["label_column=type"], "needs label_csv"),
        (["csv_encoding=klingon"], "unknown csv_encoding"),
    ],
)
def test_bad_keys_leave_nothing_behind(words, problem, write, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write("a.pcap", CAPTURE)
    assert cli.main(["flows", f"data={path}", *words]) == 2
    assert problem in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [path]
