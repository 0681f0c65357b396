import dataclasses

import numpy as np
import pytest

from seglab.learn.segments import mining
from seglab.learn.segments.impairments import impair
from seglab.learn.segments.matcher import match
from seglab.learn.segments.mining import mine
from seglab.limits import MAX_CLASSES, MAX_WEIGHT, RUNS, SEGMENT_ROWS, SEGMENTS
from seglab.model.tcam import entry_rows

both_tables = pytest.mark.parametrize("table", ["tcam", "sram"])


def planted(labels, seed=0):
    """Flows of the same few lengths, in which each class hides a pair of its own, twice and anywhere."""
    rng = np.random.default_rng(seed)
    labels = np.asarray(labels, np.int32)
    lengths = rng.choice([-1500, -52, 52, 90, 1500], (len(labels), 24)).astype(np.int16)
    lengths[:, 0] = 60
    rows = np.arange(len(labels))
    for start in (rng.integers(1, 10, len(labels)), rng.integers(12, 22, len(labels))):
        lengths[rows, start], lengths[rows, start + 1] = 200 + 60 * (labels % 16), -200 - 60 * (labels // 16)
    return lengths, labels


def accuracy(found, lengths, labels):
    return np.mean(match(lengths, *found).verdicts == labels)


@both_tables
def test_planted_segments_are_found_and_survive_loss(table):
    found = mine(*planted(np.arange(300) % 5), table=table)
    lengths, labels = planted(np.arange(1000) % 5, seed=1)
    assert accuracy(found, lengths, labels) == 1
    assert accuracy(found, impair(lengths, np.random.default_rng(0), loss=0.01), labels) > 0.98


@both_tables
def test_ranges_serve_lengths_that_training_never_saw(table):
    rng = np.random.default_rng(0)
    labels = np.arange(800, dtype=np.int32) % 2
    lengths = (rng.integers(100, 600, (800, 6)) + 700 * labels[:, None]).astype(np.int16)
    assert accuracy(mine(lengths[:200], labels[:200], table=table), lengths[200:], labels[200:]) > 0.99


def test_the_verdict_is_right_as_early_as_it_can_be():
    lengths, labels = planted(np.arange(300) % 3)
    lengths[:, 1] = 1200 + 100 * labels
    assert np.mean(match(lengths, *mine(lengths, labels)).label[:, 1:] == labels[:, None]) > 0.99


@both_tables
def test_the_same_seed_gives_the_same_entries(table):
    def entries(seed):
        parts = mine(*planted(np.arange(90) % 3), table=table, seed=seed, quick=True)
        return [column.tolist() for part in parts if part for column in dataclasses.astuple(part)]

    assert entries(7) == entries(7) != entries(8)


@both_tables
def test_one_class(table):
    flows = planted([0] * 20)
    assert accuracy(mine(*flows, table=table), *flows) == 1


@both_tables
def test_one_flow(table):
    flows = planted([2])
    assert accuracy(mine(*flows, table=table), *flows) == 1


@both_tables
def test_a_class_of_three_flows_is_learnt(table):
    found = mine(*planted([0] * 150 + [1] * 150 + [3] * 3), table=table)
    assert accuracy(found, *planted([3] * 50, seed=1)) > 0.9


@both_tables
def test_flows_of_one_packet(table):
    labels = np.arange(60, dtype=np.int32) % 3
    lengths = (100 + 300 * labels[:, None]).astype(np.int16)
    assert accuracy(mine(lengths, labels, table=table), lengths, labels) == 1


@both_tables
def test_as_many_classes_as_the_switch_holds(table):
    found = mine(*planted(np.arange(4 * MAX_CLASSES) % MAX_CLASSES), table=table)
    assert accuracy(found, *planted(np.arange(MAX_CLASSES), seed=1)) > 0.8


def test_flow_weights_settle_a_dispute():
    lengths, labels = np.full((60, 5), 300, np.int16), np.array([0] * 40 + [1] * 20, np.int32)
    assert match(lengths[:1], *mine(lengths, labels)).verdicts == 0
    assert match(lengths[:1], *mine(lengths, labels, flow_weights=np.where(labels, 1, 0.05))).verdicts == 1


@both_tables
@pytest.mark.parametrize(("entries", "rows", "runs"), [(60, 4096, RUNS), (2048, 120, 5)])
def test_noise_fills_the_budget_and_no_more(monkeypatch, table, entries, rows, runs):
    monkeypatch.setitem(SEGMENTS, table, entries)
    monkeypatch.setitem(SEGMENT_ROWS, table, rows)
    monkeypatch.setattr(mining, "RUNS", runs)
    rng = np.random.default_rng(0)
    lengths = rng.integers(40, 1500, (400, 8)).astype(np.int16)
    segments, found = mine(lengths, rng.integers(9, size=400, dtype=np.int32), table=table, quick=True)

    assert 0.5 < max(len(segments.label) / entries, entry_rows(segments.low, segments.high).sum() / rows) <= 1
    assert (segments.low <= segments.high).all()
    assert (np.diff(segments.weight) <= 0).all()
    assert segments.weight[0] <= MAX_WEIGHT
    if table == "sram":
        assert 0 < np.bincount(found.size).max() <= runs
        keys = np.column_stack([found.cells, found.size, found.phase])
        assert len(np.unique(keys, axis=0)) == len(keys)
