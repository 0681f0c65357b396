"""What `export` writes for hardware."""

import csv
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from scapy.utils import RawPcapReader

from commands import seglab
from made_up_flows import rows_of, table
from made_up_models import Bench, packet
from seglab.entries.entry import Range, Ternary, entry
from seglab.entries.p4runtime import Codec
from seglab.errors import BadInput
from seglab.export.ports import read_ports
from seglab.model import store
from seglab.model.policy import leaves
from seglab.program.bmv2 import compiled
from seglab.switches.offline import open_switch
from seglab.topology.load import load_topology
from switch_rig import KINDS

VARIANTS = pytest.mark.parametrize("variant", ["tcam", "sram"])
PRIORITY = "$MATCH_PRIORITY"
PORTS = "Leaf1: {h1: 128, h2: 0, 3: 144, spine2: 152, cpu: 192}\n"


def export(folder, model, *words):
    (folder / "ports.yaml").write_text(PORTS)
    pq.write_table(table(rows_of(60, seed=5)).columns, folder / "trace.parquet")
    seglab("export", f"model={model}", "trace=trace.parquet", "out=out", *words, cwd=folder)
    return folder / "out"


def as_entry(spelt):
    """Back from BF-RT's spelling, knowing only that its lowest priority wins."""
    key = dict(spelt.get("key", {}))
    rank = key.pop(PRIORITY, {"value": 0})["value"]
    match = {
        name: Range(**one) if "low" in one else Ternary(**one) if "mask" in one else one["value"]
        for name, one in key.items()
    }
    return entry(spelt["table"].removeprefix("pipe."), match or None, spelt["action"], rank, **spelt["data"])


def loaded(kind, file, ports, more=()):
    exported = json.loads(file.read_text())
    program = compiled(exported["table"])
    updates = Codec(program.p4info).inserts([*map(as_entry, exported["entries"]), *more])
    return open_switch(kind, program.json, program.p4info, updates, ports=ports)


@VARIANTS
@pytest.mark.parametrize(
    "words", [("topo=leafspine", "ports=ports.yaml"), ("addresses=original",)], ids=["lab", "original"]
)
def test_every_table_key_width_and_action_is_in_the_compilers_bfrt_json(built, model_file, tmp_path, variant, words):
    folder, _ = built("tofino", variant)
    schema = {one["name"]: one for one in json.loads((folder / "bfrt.json").read_text())["tables"]}
    files = export(tmp_path, model_file(variant), "format=bfrt", *words).glob("*.json")
    entries = [one for file in files for one in json.loads(file.read_text())["entries"]]
    spellings = {"Exact": {"value"}, "Ternary": {"value", "mask"}, "Range": {"low", "high"}}
    for one in entries:
        compiled_table = schema[one["table"]]
        fields = {field["name"]: field for field in compiled_table["key"]}
        assert one.get("key", {}).keys() == fields.keys()
        for name, match in one.get("key", {}).items():
            assert match.keys() == spellings[fields[name]["match_type"]]
            assert all(0 <= value < 1 << fields[name]["type"].get("width", 32) for value in match.values())
        [action] = [action for action in compiled_table["action_specs"] if action["name"] == one["action"]]
        assert action["action_scope"] != ("DefaultOnly" if fields else "TableOnly")
        assert one["data"].keys() == {param["name"] for param in action["data"]}
        assert all(0 <= one["data"][param["name"]] < 1 << param["type"]["width"] for param in action["data"])
    tables = {one["table"].removeprefix("pipe.") for one in entries}
    assert {"segments", "leaves", "hand_over", "settings"} < tables
    assert ("paths" in tables) == ("topo=leafspine" in words)
    assert any(name.startswith("runs") for name in tables) == (variant == "sram")
    # Wildcards are spelt out from BMv2's widths, so those must be Tofino's too.
    for name, fields in Codec(compiled(variant).p4info).keys.items():
        theirs = {
            one["name"]: (one["match_type"].lower(), one["type"].get("width")) for one in schema[f"pipe.{name}"]["key"]
        }
        assert fields == {field: shape for field, shape in theirs.items() if field != PRIORITY}


@VARIANTS
@pytest.mark.parametrize("kind", KINDS)
def test_the_vectors_and_their_entries_give_the_expected_frames_at_any_pace(model_file, tmp_path, kind, variant):
    out = export(tmp_path, model_file(variant), "format=vectors", "topo=leafspine", "ports=ports.yaml")
    with (out / "packets.csv").open() as file:
        hops = list(csv.DictReader(file))
    assert len(hops) == 3 * 60 * 12
    for switch, ports in (("leaf1", [0, 128, 144, 152]), ("spine2", [1, 2])):
        sent, expected = (
            {
                port: [frame for frame, _ in RawPcapReader(str(out / switch / f"port{port}-{side}.pcap"))]
                for port in ports
            }
            for side in ("in", "expected")
        )
        own = [hop for hop in hops if hop["switch"] == switch]
        frames = [sent[int(hop["in_port"])].pop(0) for hop in own]
        data = np.array([np.frombuffer(frame.ljust(1600, b"\0"), np.uint8) for frame in frames])
        arrivals = np.array([(len(frame), int(hop["in_port"]), 0) for frame, hop in zip(frames, own, strict=True)])
        with loaded(kind, out / f"{switch}.json", ports) as device:
            came = device.process(data, *arrivals.T)
        delivered = defaultdict(list)
        for row, length, port in zip(came.data, came.lengths, came.ports, strict=True):
            delivered[port].append(bytes(row[:length]))
        assert delivered == expected and not any(sent.values())
    with (out / "flows.csv").open() as file:
        flows = list(csv.DictReader(file))
    assert [flow["collided"] for flow in flows] == ["false"] * 60
    assert sum(flow["predicted"] == flow["label"] for flow in flows) >= 54


def test_original_addresses_get_the_header_trees_answers(model_file, tmp_path):
    model, flows = store.load(model_file("tcam")), table(rows_of(60, seed=6))
    out = export(tmp_path, model_file("tcam"), "format=bfrt", "addresses=original")
    route = entry("paths", {"destination": 0, "service": 0}, "forward", port=2, cell=0)
    routes = [route._replace(match=(("destination", 0), ("service", service))) for service in range(3)]
    with loaded("builtin", out / "classifier.json", [1, 2], routes) as device:
        said = []
        for row in flows.columns.to_pylist():
            frame = packet(60, port=row["src_port"], server=row["dst_port"], flags="S")
            frame["IP"].src, frame["IP"].dst = row["src_ip"], row["dst_ip"]
            said.append(Bench(device, None).send(frame)[0][1][8])
    assert said == model.policy.service[leaves(model.policy, flows.headers)].tolist()
    assert len(set(said)) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1: 8\n2: 9", "port 3 of s1, toward h3, is not mapped"),
        ("1: 8\n2: 8\n3: 9", "port 2 of s1 needs one number"),
        ("1: 8\nh1: 9\n3: 10", "port h1 of s1 needs one number"),
        ("1: 8\n2: 9\n3: 1/0", "port 3 of s1 must be a whole number"),
        ("1: 8\n2: 9\n3: 512", "from 0 to 511"),
        ("s2: {1: 8}", "did you mean s1"),
    ],
)
def test_a_bad_port_map_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "ports.yaml").write_text(text)
    with pytest.raises(BadInput, match=message):
        read_ports(tmp_path / "ports.yaml", load_topology("single"))


@VARIANTS
@pytest.mark.skipif(
    "BFRT_CLIENT_PATH" not in os.environ, reason="BFRT_CLIENT_PATH does not lead to the SDE's bfrt_grpc"
)
def test_the_loader_makes_requests_that_the_sdes_client_accepts(built, model_file, tmp_path, variant):
    file = export(tmp_path, model_file(variant), "format=bfrt") / "s1.json"
    command = [
        sys.executable,
        Path(__file__).with_name("record_requests.py"),
        built("tofino", variant)[0] / "bfrt.json",
        file,
    ]
    requests = json.loads(
        subprocess.check_output(command, env=os.environ | {"PYTHONPATH": os.environ["BFRT_CLIENT_PATH"]})
    )
    assert requests["install"]["INSERT"] + requests["install"]["MODIFY"] == len(json.loads(file.read_text())["entries"])
    assert [requests[step] for step in ("digest", "same digest", "idle")] == [{"INSERT": 1}, {}, {"DELETE": 1}]
