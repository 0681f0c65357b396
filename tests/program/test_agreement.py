"""Training's own matcher and policy against the compiled P4."""

import re
import shutil

import numpy as np
import pytest

from made_up_flows import rows_of, table
from made_up_models import model_of
from seglab import limits, paths, tools
from seglab.errors import BadInput, Failure
from seglab.learn.settings import Settings
from seglab.learn.train import opinions, train
from seglab.model.parts import Model, Policy, Runs, Segments
from seglab.model.services import Services
from seglab.program import bmv2
from seglab.program.sources import Sources
from seglab.results.outcome import Scored
from seglab.session.offline import classify, classify_flows
from switch_rig import KINDS

needs_p4c = pytest.mark.skipif(not tools.find(bmv2.COMPILER), reason="p4c is not installed")
LENGTHS = np.array([40, 41, 100, 1500])
CLASSES = 5


def random_flows(random, count=400):
    def row():
        lengths = random.choice(LENGTHS, random.integers(1, 40))
        ends = [random.choice(["10.1.2.3", "10.1.2.4", "192.0.2.1", "2001:db8::1", "2001:db8::2"]) for _ in range(2)]
        return {
            "lengths": (lengths * random.choice([1, -1], len(lengths))).tolist(),
            "times_us": np.cumsum(random.choice([1000, 1000, 1000, 1000, 900_000], len(lengths))).tolist(),
            **dict(zip(("src_ip", "dst_ip"), map(str, ends), strict=True)),
            **{name: int(random.choice([53, 443, 5000])) for name in ("src_port", "dst_port")},
            "protocol": int(random.choice([6, 17])),
            "label": f"class{random.integers(CLASSES)}",
        }

    return table([row() for _ in range(count)])


def random_model(random, policy, method, exact):
    cells = np.r_[0, limits.CELL_ZERO - LENGTHS, limits.CELL_ZERO + LENGTHS]
    bounds = np.sort(
        np.concatenate([random.choice(cells, (2, 60, 4)), random.integers(1, 31, (2, 60, 1))], axis=2), axis=0
    )
    weights = random.integers(1, limits.MAX_WEIGHT + 1, 60)
    bounds[:, 50:, 4], weights[50:] = 4, 0
    segments = Segments(*np.int32(bounds), np.int32(random.integers(CLASSES, size=60)), np.int32(weights))
    runs = None
    if exact:
        sizes = random.integers(1, 5, 200)
        keys = np.where(np.arange(4) >= 4 - sizes[:, None], random.choice(cells[1:], (200, 4)), 0)
        keys = np.int32(np.unique(np.column_stack([keys, sizes, random.integers(3, size=200)]), axis=0))
        labels, weights = (
            np.int32(random.integers(CLASSES, size=len(keys))),
            np.int32(random.integers(1, 99, len(keys))),
        )
        runs = Runs(keys[:, :4], keys[:, 4], keys[:, 5], labels, weights, np.int32(random.integers(3, size=31)))
    holds = {(int(random.integers(len(policy.label))), int(random.integers(CLASSES))) for _ in range(40)}
    holds = np.int32([(*hold, random.choice([3, limits.LAST_POSITION])) for hold in sorted(holds)])
    policy = Policy(policy.cuts, policy.low, policy.high, policy.label, policy.service, holds)
    classes, services = [f"class{label}" for label in range(CLASSES)], np.int32(np.arange(CLASSES) % 3)
    return Model(classes, services, method, segments, runs, policy, last_position=30 if method == "vote" else 20)


@pytest.fixture(scope="module")
def grown_policy():
    """Labels that follow from the headers, so that the tree cuts every field."""
    rows = random_flows(np.random.default_rng(0), 1500).columns.to_pylist()
    for row in rows:
        ends = sorted([(row["src_port"], row["src_ip"]), (row["dst_port"], row["dst_ip"])])
        row["label"] = f"class{sum(repr((ends, row['protocol'])).encode()) % CLASSES}"
        row["lengths"], row["times_us"] = [100], None
    policy = train(table(rows)).policy
    assert all(policy.cuts)
    return policy


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("exact", [False, True], ids=["tcam", "sram"])
@pytest.mark.parametrize("method", ["vote", "paper"])
def test_the_p4_says_what_training_expects(grown_policy, method, exact, kind):
    for seed in range(3 if kind == "builtin" else 1):
        random = np.random.default_rng(seed)
        flows, model = random_flows(random), random_model(random, grown_policy, method, exact)
        verdicts, said = classify_flows(model, flows, kind).verdicts, opinions(model, flows)
        predicted, service = said.final(model.policy, model.services)
        assert not verdicts["collided"].any()
        assert verdicts["policy"].tolist() == model.policy.service[said.leaf].tolist()
        assert verdicts["predicted"].tolist() == predicted.tolist()
        assert verdicts["service"].tolist() == service.tolist()


@pytest.mark.parametrize("variant", ["tcam", "sram"])
def test_a_trained_model_classifies_in_the_p4(variant):
    model = train(table(rows_of(600, headers=False)), Settings(table=variant))
    assert classify_flows(model, table(rows_of(300, seed=1, headers=False))).summary["accuracy"] > 0.97


def test_python_and_p4_have_the_same_sizes():
    defined = re.findall(r"#define (\w+) (\d+)", (paths.P4 / "sizes.p4").read_text())
    shared = {name: int(value) for name, value in defined if hasattr(limits, name) and name != "SEGMENTS"}
    assert len(shared) >= 10
    assert shared == {name: getattr(limits, name) for name in shared}
    assert {int(value) for name, value in defined if name == "SEGMENTS"} == set(limits.SEGMENTS.values())


@pytest.mark.parametrize("variant", ["tcam", "sram"])
def test_the_committed_output_is_of_the_committed_sources(variant):
    assert (paths.P4 / "compiled" / variant / bmv2.DIGEST).read_text().strip() == Sources.of().digest()


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.setenv("SEGLAB_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(paths.P4, tmp_path / "my p4; (1)", ignore=shutil.ignore_patterns("compiled"))


def change(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def test_a_changed_copy_without_p4c_says_how_to_get_it(copy, monkeypatch):
    monkeypatch.setattr(tools, "find", lambda *_: None)
    assert bmv2.compiled(p4=copy).folder == paths.P4 / "compiled" / "tcam"
    change(copy / "sizes.p4", "PINS 16384", "PINS 8")
    with pytest.raises(Failure, match=r"has changed.*p4lang-p4c"):
        bmv2.compiled(p4=copy)


@needs_p4c
def test_a_changed_copy_is_compiled_and_a_broken_one_refused(copy):
    change(copy / "sizes.p4", "PINS 16384", "PINS 8")
    assert [table.size for table in bmv2.compiled(p4=copy).p4info.tables if table.preamble.name == "pins"] == [8]
    (copy / "seglab.p4").unlink()
    change(copy / "sizes.p4", "FLOW_SLOTS 65536", "FLOW_SLOTS 64")
    flows = table([{"lengths": [40, 40], "start_us": 0}] * 1000)
    scored = Scored(flows=flows, rows=np.arange(1000), model=model_of(), services=Services())
    assert classify(scored, p4=copy).summary["collided"] == 1000 - 64
    change(copy / "vote.p4", "tally.apply()", "tully.apply()")
    with pytest.raises(BadInput, match="tully"):
        bmv2.compiled(p4=copy)
