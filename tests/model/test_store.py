import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from seglab import limits, paths
from seglab.errors import BadInput
from seglab.model import store
from seglab.model.parts import Runs
from seglab.traces.table import address_number

# Every later release must open this file as it is.
VERSION_1 = Path(__file__).with_name("version1.json")


def refusal(tmp_path, text):
    path = tmp_path / "model.json"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(BadInput) as caught:
        store.load(path)
    assert "\n" not in str(caught.value) and str(path) in str(caught.value)
    return str(caught.value)


def changed(changes):
    data = json.loads(VERSION_1.read_text())
    for name, value in changes.items():
        part, _, field = name.rpartition(".")
        (data[part] if part else data)[field] = value
    return json.dumps(data)


def test_version_1_opens():
    model = store.load(VERSION_1)
    assert (model.classes, model.services.tolist(), model.method) == (["call", "download"], [0, 2], "vote")
    assert model.segments.low[0].tolist() == [0, 0, 2148, 548, 2] and model.segments.weight.tolist() == [700, 0]
    assert model.policy.cuts == ([address_number("198.18.0.0")], [], [1024], [])
    assert model.policy.holds.tolist() == [[1, -1, 3], [1, 0, 30]]
    assert (model.table, model.timer_ms, model.last_position) == ("tcam", 256, 30)


def test_a_folder_means_the_file_in_it_and_runs_survive(tmp_path):
    one = np.ones(1, np.int32)
    phases = np.zeros(31, np.int32)
    runs = Runs(np.array([[0, 0, 2100, 600]], np.int32), 2 * one, 0 * one, one, 9 * one, phases)
    model = dataclasses.replace(store.load(VERSION_1), runs=runs, classes=["Ünï\n", "<b>"])
    assert store.save(model, tmp_path) == tmp_path / "model.json"
    again = store.load(tmp_path)
    assert store.dumps(again) == store.dumps(model)
    assert again.runs.cells.tolist() == [[0, 0, 2100, 600]] and again.classes == ["Ünï\n", "<b>"]


def test_every_truncation_is_refused(tmp_path):
    text = VERSION_1.read_text().rstrip()
    for size in range(0, len(text), 13):
        assert "cut short" in refusal(tmp_path, text[:size])


@pytest.mark.parametrize("text", ["[]", "null", '{"version": 1}', b"\x80\x04\x95 a pickle", "[" * 100_000])
def test_other_files_are_refused(tmp_path, text):
    assert "not a usable model" in refusal(tmp_path, text)


def test_an_empty_folder_names_the_missing_file(tmp_path):
    with pytest.raises(BadInput, match=r"cannot read the model .*model\.json"):
        store.load(tmp_path)


def many_segments(count, low, high):
    return {"segments": {"low": [low] * count, "high": [high] * count, "label": [0] * count, "weight": [1] * count}}


SCATTERED = [f"::ffff:{index + 1}.85.85.85" for index in range(200)]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 2}, "upgrade seglab"),
        ({"classes": ["a", "a"]}, "named twice"),
        ({"classes": [str(index) for index in range(256)]}, "1 to 255 classes"),
        ({"method": "magic"}, "method"),
        ({"services": [0, 3]}, "services has a value out of range"),
        ({"segments.label": [2, 0]}, "segments.label has a value out of range"),
        ({"segments.weight": [2**70, 0]}, "segments.weight has a value out of range"),
        ({"segments.weight": [1.5, 0]}, "whole numbers"),
        ({"segments.low": [[0] * 5, [0] * 4]}, "wrong size"),
        ({"segments.high": [[0] * 5] * 2}, "ends before it starts"),
        (many_segments(limits.SEGMENTS["tcam"] + 1, [0] * 5, [0] * 5), "2,049 segments"),
        (many_segments(1000, [1] * 5, [4094] * 4 + [30]), "5,000 TCAM rows"),
        ({"policy.high": [[1, 0, 1, 0, 1]] * 3}, "one leaf for every header"),
        ({"policy.holds": [[3, 0, 1]]}, "policy.holds has a value out of range"),
        ({"policy.holds": [[1, 0, 1], [1, 0, 2]]}, "appears twice"),
        ({"policy.cuts": [["nowhere"], [], [1024], []]}, "nowhere"),
        ({"policy.cuts": [SCATTERED, [], [1024], []]}, "address prefixes"),
        ({"timer_ms": 0}, "timer_ms"),
    ],
)
def test_a_wrong_part_is_named(tmp_path, changes, cause):
    assert cause in refusal(tmp_path, changed(changes))


def test_no_part_of_the_wrong_kind_gets_through(tmp_path):
    data = json.loads(VERSION_1.read_text())
    names = [*data.keys() - {"runs"}, *(f"{part}.{name}" for part in ("segments", "policy") for name in data[part])]
    for name in names:
        for value in (None, True, "x", -1, [None], [[{}]]):
            refusal(tmp_path, changed({name: value}))


def test_loading_imports_nothing_heavy():
    code = "import sys, pathlib, seglab.model.store as s; s.load(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    environment = os.environ | {"PYTHONPATH": str(paths.PACKAGE.parent)}
    loaded = subprocess.check_output([sys.executable, "-c", code, VERSION_1], env=environment, text=True).split()
    assert not {"pyarrow", "sklearn", "scipy", "numba", "torch", "lightgbm"} & set(loaded)
