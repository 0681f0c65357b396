import base64
import json
import re

import numpy as np
import pyarrow.parquet as pq
import pytest

from made_up_flows import rows_of, table
from seglab import cli
from seglab.compare import forests, in_switch, label_curve
from seglab.compare.methods import METHODS
from seglab.compare.study import Study
from seglab.learn.settings import Settings
from seglab.model.services import Services

pytest.importorskip("matplotlib")


def compare(folder, rows, *words, name="flows"):
    pq.write_table(table(rows).columns, folder / f"{name}.parquet")
    status = cli.main(["compare", f"data={folder}/{name}.parquet", f"out={folder}/out", "jobs=1", *words])
    if status:
        return status, None
    return json.loads((folder / "out" / "result.json").read_text()), (folder / "out" / "report.html").read_text()


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    pytest.importorskip("torch")
    pytest.importorskip("lightgbm")
    from seglab.compare import recurrent

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(in_switch, "FLOWS_A_SLOT", (1 / 64, 1))
        patch.setattr(label_curve, "DRAWS", 1)
        patch.setattr(recurrent, "EPOCHS", 2)
        small = ("paper.embedding=16", "paper.channels=16", "paper.epochs=3")
        return compare(tmp_path_factory.mktemp("compare"), rows_of(300, shared=0.3), *small)


def test_every_method_finds_the_planted_runs_but_the_backup_tree_cannot(everything):
    result = everything[0]
    assert [*result["methods"], "fphtc"] == list(METHODS)
    assert result["flows"] == {"train": 210, "validation": 30, "test": 60}
    accuracy = {name: found["accuracy"] for name, found in result["methods"].items()}
    assert accuracy.pop("backup") < 0.6 and min(accuracy.values()) > 0.8, accuracy


def test_no_method_knows_a_flow_before_its_run(everything):
    methods = everything[0]["methods"]
    assert methods["paper"]["decided_by_packet"][3] < 0.6 and methods["paper"]["decided_by_packet"][11] == 1
    assert methods["fsnet"]["by_packet"][3]["accuracy"] < 0.6


def test_a_higher_threshold_never_matches_more(everything):
    rates = [point["match_rate"] for point in everything[0]["methods"]["paper"]["thresholds"]]
    assert rates == sorted(rates, reverse=True) and rates[0] == 1


def test_collisions_are_those_of_a_fair_hash(everything):
    for point in everything[0]["methods"]["vote"]["slots"]:
        load = point["flows_a_slot"]
        assert point["collided"] == pytest.approx(1 - (1 - np.exp(-load)) / load, abs=0.02)


def test_segments_rescue_the_flows_to_shared_servers(everything):
    found = everything[0]["fphtc"]
    assert [point["labels"] for point in found["curve"]] == [30, 100, 240]
    assert 0.65 < found["handover"]["policy"] < 0.92 and found["handover"]["both"] > 0.95
    assert 0 < found["cost"]["best_share"] <= 1


def test_the_page_holds_every_figure_and_needs_nothing_else(everything):
    page = everything[1]
    figures = [base64.b64decode(data).decode() for data in re.findall(r'src="data:image/svg\+xml;base64,([^"]+)', page)]
    assert len(figures) == 6 and ">Score threshold S</text>" in figures[0]
    assert "5% reordering" in page and not re.search(r'(src|href)="(?!data:)', page)


def test_a_subset_on_data_without_headers(tmp_path, capsys):
    pytest.importorskip("lightgbm")
    rows = rows_of(90, headers=False)
    result, page = compare(tmp_path, rows, "methods=Forest, fphtc", "analyses=none", name="<b>x")
    assert list(result["methods"]) == ["forest"] and "FPHTC is left out" in capsys.readouterr().out
    assert "&lt;b&gt;x" in page and "<b>x" not in page


def test_a_class_that_training_never_saw_counts_as_wrong(tmp_path):
    rows = [*rows_of(90), *[{"label": "new", "split": "test", "lengths": [1400] * 6}] * 6]
    result, _ = compare(tmp_path, rows, "methods=vote,forest", "analyses=none")
    assert [found["accuracy"] for found in result["methods"].values()] == [18 / 24] * 2


@pytest.mark.parametrize(
    ("rows", "word", "cause"),
    [
        (rows_of(30), "methods=fs-net", "did you mean fsnet"),
        (rows_of(30), "methods=none", "names no method"),
        (rows_of(30), "analyses=slot", "did you mean slots"),
        (rows_of(9), "methods=forest", "both the training and the test split"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(tmp_path, capsys, rows, word, cause):
    assert compare(tmp_path, rows, word)[0] == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_netbeacons_features():
    flows = table([{"lengths": [100, -300, 110, 900], "times_us": [0, 50, 70, 71]}])
    statistics, bins = forests.running_features(flows, 3)
    assert statistics[0].tolist() == pytest.approx([300, 100, 170, np.var([100, 300, 110]), 20])
    assert {index: count for index, count in enumerate(bins[0].tolist()) if count} == {6: 2, 18: 1}


def test_fewer_classes_are_nested_and_keep_the_split():
    study = Study.of(table(rows_of(200, list("abcde"))), Settings(), Services(), [])
    two, four = study.with_classes(2), study.with_classes(4)
    assert set(two.classes) < set(four.classes) and np.bincount(two.parts).tolist() == [56, 8, 16]
