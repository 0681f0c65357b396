"""Keys, exit statuses and the out folder."""

import json
import os
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from commands import needs_lab, results, seglab
from made_up_flows import rows_of, table
from made_up_models import model_of
from seglab import cli, outputs
from seglab.model.services import read_services
from seglab.session.inputs import adjusted
from seglab.session.settings import ProgramSettings


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("tpoo=single", "unknown key 'tpoo'; did you mean topo?"),
        ("clasify", "did you mean classify?"),
        ("switch=bmv", "did you mean bmv2?"),
        ("duration=soon", "duration must be a number or real"),
        ("duration=nan", "duration must be a number or real"),
        ("load=-1", "load must be at least 0"),
        ("pins=perhaps", "pins must be true or false"),
        ("run leafspine", "expected key=value"),
        ("trace=absent.pcap", "trace: absent.pcap does not exist"),
        ("config=absent.yaml", "absent.yaml"),
        ("expect.macro_f=0.9", "did you mean expect.macro_f1?"),
        ("paper.kernal=3", "did you mean paper.kernel?"),
        ("replay=none expect.macro_f1=0.9", "needs a replay"),
        ("fail_at=2", "need fail="),
        ("classify", "model= is required"),
        ("classify model=damaged.json data=damaged.json", "damaged.json"),
        pytest.param("model=damaged.json", "damaged.json", marks=needs_lab),
        pytest.param("trace=damaged.json", "damaged.json", marks=needs_lab),
        pytest.param("topo=leafspin", "did you mean leafspine?", marks=needs_lab),
        pytest.param("topo.leafs=3", "did you mean topo.leaves?", marks=needs_lab),
        pytest.param("fail=leaf1-leaf2", "no link leaf1-leaf2", marks=needs_lab),
    ],
)
def test_bad_input_gets_one_line_and_status_2_and_leaves_nothing(tmp_path, words, message):
    (tmp_path / "damaged.json").write_text('{"format": 1, "classes": ["a"')
    out, error = seglab(*words.split(), status=2, cwd=tmp_path)
    assert out == "" and len(error.splitlines()) == 1 and message in error
    assert [path.name for path in tmp_path.iterdir()] == ["damaged.json"]


def test_help_lists_every_key_with_its_default(capsys):
    assert cli.main(["--help"]) == 0
    text = capsys.readouterr().out
    fixed = "topo=leafspine trace= model= switch=auto routing=compare pace=trace duration=10 load= services= p4= out="
    fixed += " data= method=vote table=tcam labels= seed=0 target= format= ports= addresses=lab bmv2= sde="
    assert [key for key in fixed.split() if f"  {key}" not in text] == []
    assert all(f"\n{command}: " in text for command in cli.COMMANDS)


def test_a_config_file_holds_the_same_keys_and_the_command_line_wins(tmp_path):
    (tmp_path / "lab.yaml").write_text("topo: wan\ntopo.hops: 2\nduration: real\nload: 0.5\nexpect:\n  macro_f1: 0.9\n")
    _, options = cli.parse([f"config={tmp_path / 'lab.yaml'}", "load=0"])
    assert (options.topo, options.sizes, options.duration, options.load_share) == ("wan", {"hops": "2"}, "real", 0)
    assert options.expect == {"macro_f1": "0.9"}


def test_no_result_replaces_another_unasked(tmp_path, small):
    words = ["classify", small[0], small[1].replace("trace=", "data=")]
    for _ in range(2):
        seglab(*words, cwd=tmp_path)
    first, _ = sorted((tmp_path / "results").iterdir())
    assert {path.name for path in first.iterdir()} == {"flows.csv", "report.html", "result.json"}
    (first / "result.json").write_text("mine")
    assert "already exists" in seglab(*words, f"out={first}", status=2)[1]
    assert (first / "result.json").read_text() == "mine"
    seglab(*words, f"out={first}", "overwrite=true")
    assert results(first)[0]["flows"] == 90


def test_thresholds_set_the_exit_status_and_the_results_are_still_written(tmp_path, small):
    words = ["classify", small[0], small[1].replace("trace=", "data="), f"out={tmp_path}", "overwrite=true"]
    seglab(*words, "expect.macro_f1=0.9", "expect.packets.dropped=0")
    _, error = seglab(*words, "expect.flows=91", "expect.services.sensitive.latency_ms.p95=1", status=1)
    assert "flows is 90, and at least 91" in error and "p95 was not measured" in error
    assert results(tmp_path)[0]["flows"] == 90


def test_labels_stay_text_and_an_unknown_one_counts_as_wrong(tmp_path):
    labels = ("=cmd()", "<b>[red]x", 'a,"b"')
    pq.write_table(table(rows_of(300, labels)).columns, tmp_path / "train.parquet")
    pq.write_table(table(rows_of(40, (*labels, "new"), seed=1)).columns, tmp_path / "test.parquet")
    seglab("train", "data=train.parquet", "out=model.json", cwd=tmp_path)
    out, _ = seglab("classify", "model=model.json", "data=test.parquet", "out=out", cwd=tmp_path)
    result, flows = results(tmp_path / "out")
    assert [flow["label"] for flow in flows[:4]] == ["'=cmd()", "<b>[red]x", 'a,"b"', "new"]
    assert [flow["flow"] for flow in flows] == [str(row) for row in range(40)]
    assert result["accuracy"] == sum(flow["label"] == flow["predicted"] for flow in flows) / 40 == 0.75
    assert "<b>[red]x" in out and "<b>[red]x" not in (tmp_path / "out" / "report.html").read_text()


@needs_lab
@pytest.mark.parametrize(
    ("suite", "figure"), [("live", "packets_a_second"), ("files", "packets_a_second"), ("soak", "packets")]
)
def test_bench_measures(tmp_path, small, suite, figure):
    sizes = ("packets=2000", "file_packets=20000", "rounds=1", "minutes=0.01", "switch=builtin")
    seglab("bench", f"suite={suite}", small[0], small[1].replace("trace=", "data="), *sizes, f"out={tmp_path}")
    rows = json.loads((tmp_path / "bench.json").read_text())
    assert rows[0]["switch"] == "builtin" and rows[0][figure] > 0
    assert not any(row.get("lost") for row in rows)


@pytest.mark.parametrize(
    ("text", "services"),
    [
        ("services: {sensitive: {share: 0.3}}", [0, 1, 2]),
        ("classes: {Web: tolerant}", [0, 2, 2]),
    ],
)
def test_a_services_file_changes_only_the_classes_that_it_names(tmp_path, text, services):
    (tmp_path / "services.yaml").write_text(text)
    model = replace(model_of(), classes=["sip_call", "web", "bulk"])
    adjusted_model, _ = adjusted(model, read_services(tmp_path / "services.yaml"), ProgramSettings())
    assert adjusted_model.services.tolist() == services


def test_flow_is_the_inputs_row_when_short_flows_are_left_out(tmp_path, small):
    rows = [{"lengths": [60] * (2 if row % 2 else 6)} for row in range(10)]
    pq.write_table(table(rows).columns, tmp_path / "mixed.parquet")
    seglab("classify", small[0], "data=mixed.parquet", "min_packets=5", "out=out", cwd=tmp_path)
    assert [flow["flow"] for flow in results(tmp_path / "out")[1]] == ["0", "2", "4", "6", "8"]


def test_a_training_key_that_contradicts_the_model_is_refused(tmp_path, small):
    assert "trained already" in seglab("export", "format=bfrt", small[0], "table=sram", status=2, cwd=tmp_path)[1]


@pytest.mark.parametrize("is_named", [True, False])
def test_ctrl_c_as_the_folder_is_made_leaves_none(tmp_path, monkeypatch, is_named):
    def make_and_interrupt(*arguments, make=os.mkdir):
        make(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(outputs, "DEFAULT_PARENT", tmp_path)
    monkeypatch.setattr(os, "mkdir", make_and_interrupt)
    with pytest.raises(KeyboardInterrupt), outputs.folder(tmp_path / "out" if is_named else None, "run"):
        pass
    assert not any(tmp_path.iterdir())
