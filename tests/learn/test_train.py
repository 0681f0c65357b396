import os
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn import metrics

from made_up_flows import rows_of, table
from seglab import cli, paths
from seglab.errors import BadInput
from seglab.learn import scores
from seglab.learn.settings import Settings
from seglab.learn.train import opinions, train
from seglab.model import store
from seglab.model.policy import hold_positions


def predicted(model, flows):
    return np.array(model.classes)[opinions(model, flows).final(model.policy, model.services)[0]]


def test_lengths_alone_are_learnt():
    model, fresh = train(table(rows_of(300, headers=False))), table(rows_of(90, seed=1, headers=False))
    assert (predicted(model, fresh) == fresh.labels).mean() > 0.95
    assert (model.classes, model.services.tolist()) == (["moderate", "sensitive", "tolerant"], [1, 0, 2])
    assert (len(model.policy.label), len(model.policy.holds)) == (1, 0)


def test_test_rows_play_no_part_and_a_seed_repeats():
    rows = rows_of(300, silent=0.3, shared=0.3)
    other = rows_of(300, ("x", "y"), seed=5)
    replaced = [
        new | {"split": "test"} if row["split"] == "test" else row for row, new in zip(rows, other, strict=True)
    ]
    assert store.dumps(train(table(rows))) == store.dumps(train(table(replaced)))


def test_the_hand_over_beats_either_classifier():
    flows, fresh = (table(rows_of(1500, seed=seed, silent=0.4, shared=0.4)) for seed in (0, 1))
    model = train(flows)
    said, classes = opinions(model, fresh), np.array(model.classes)
    alone = [(classes[labels] == fresh.labels).mean() for labels in (said.verdict, model.policy.label[said.leaf])]
    # Each alone is blind on 40% of the flows, and both together on 16%; a guess is right a third of the time.
    assert max(alone) < 0.78 and (predicted(model, fresh) == fresh.labels).mean() > 0.85
    assert len(train(flows, Settings(holds=False)).policy.holds) == 0


def test_a_leaf_keeps_the_first_packets_unless_its_flows_end_there():
    rows = [row | {"lengths": row["lengths"][:2]} if row["label"] == "tolerant" else row for row in rows_of(150)]
    policy = train(table(rows)).policy
    assert hold_positions(policy, 3).min(axis=1)[np.argsort(policy.label)].tolist() == [3, 3, 1]


@pytest.mark.parametrize(
    "rows",
    [
        [{"label": "only", "lengths": [60, -70, 80, 90, -100]}] * 20,
        [{"label": "only", "lengths": [60]}],
        [{"label": label, "lengths": [size]} for label, size in [("a", 100), ("b", 900)] * 20],
        [{"label": "a", "lengths": [100, -200] * 3}] * 40 + [{"label": "rare", "lengths": [700, -900] * 3}] * 3,
        [{"label": "a", "lengths": [100, 200], "split": "validation"}] * 3,
    ],
    ids=["one class", "one flow", "one packet", "three flows", "validation alone"],
)
def test_odd_data_gives_a_model_that_loads(rows, tmp_path):
    model = store.load(store.save(train(table(rows)), tmp_path))
    assert predicted(model, table(rows))[0] == rows[0]["label"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"label": f"c{index}", "lengths": [60], "split": "train"} for index in range(256)], "256 classes.*holds 255"),
        ([{"lengths": [60]}] * 5, "has a label"),
        ([{"label": "a", "lengths": [60], "split": "test"}], "every flow is a test flow"),
    ],
)
def test_refusals_name_the_cause(rows, cause):
    with pytest.raises(BadInput, match=cause):
        train(table(rows))


@pytest.mark.filterwarnings("ignore:y_pred contains")
def test_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth, guess = random.choice([0, 2, 3], 200), random.integers(5, size=200)
    assert scores.macro_f1(truth, guess) == pytest.approx(metrics.f1_score(truth, guess, average="macro"))
    assert scores.balanced_accuracy(truth, guess) == pytest.approx(metrics.balanced_accuracy_score(truth, guess))


@pytest.fixture
def words(tmp_path):
    pq.write_table(table(rows_of(120, ("call", "web", "backup"))).columns, tmp_path / "flows.parquet")
    (tmp_path / "services.yaml").write_text("classes: {call: sensitive, web: moderate, backup: tolerant}")
    return ["train", f"data={tmp_path}/flows.parquet", f"services={tmp_path}/services.yaml", f"out={tmp_path}/model"]


def test_the_command_writes_a_model_and_keeps_an_old_one(words, tmp_path, capsys):
    assert cli.main(words) == 0
    assert "On 12 validation flows" in capsys.readouterr().out
    assert store.load(tmp_path / "model").services.tolist() == [2, 0, 1]
    assert cli.main([*words, "seed=1"]) == 2 and store.load(tmp_path / "model").training["seed"] == 0
    assert cli.main([*words, "seed=1", "overwrite=true"]) == 0 and store.load(tmp_path / "model").training["seed"] == 1


def test_the_default_needs_no_optional_library(words):
    code = "import sys; from seglab.cli import main; assert not main(); print(*sys.modules)"
    environment = os.environ | {"PYTHONPATH": str(paths.PACKAGE.parent)}
    loaded = subprocess.check_output([sys.executable, "-c", code, *words], env=environment, text=True).split()
    assert not {"torch", "lightgbm", "xgboost", "matplotlib"} & set(loaded)
