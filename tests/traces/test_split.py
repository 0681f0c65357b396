import numpy as np
import pyarrow as pa
import pytest

from seglab.traces.normalise import normalise
from seglab.traces.split import TEST, TRAIN, VALIDATION, count_duplicates, split_rows
from seglab.traces.table import FlowTable


def table(**columns):
    count = len(next(iter(columns.values())))
    return FlowTable(normalise(pa.table({"lengths": [[60]] * count} | columns)))


def parts_of(groups, parts):
    return {group: set(parts[np.array(groups) == group]) for group in groups}


def test_the_split_column_is_followed():
    assert split_rows(table(split=["test", "train", "validation"])).tolist() == [TEST, TRAIN, VALIDATION]


def test_validation_is_taken_from_training_where_there_is_none():
    parts = split_rows(table(split=["test"] * 20 + ["train"] * 100))
    assert set(parts[:20]) == {TEST}
    assert np.bincount(parts).tolist() == [90, 10, 20]


def test_each_class_is_split_80_10_10_by_the_seed():
    flows = table(label=["a"] * 200 + ["b"] * 10 + ["c"] * 3 + ["d"])
    parts = split_rows(flows, seed=1)
    counts = [np.bincount(parts[flows.labels == label], minlength=3).tolist() for label in "abcd"]
    assert counts == [[160, 20, 20], [8, 1, 1], [1, 1, 1], [1, 0, 0]]
    assert (split_rows(flows, seed=1) == parts).all()
    assert (split_rows(flows, seed=2) != parts).any()


@pytest.mark.parametrize("read_labels", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_captures_stay_whole_where_their_class_has_enough(read_labels, seed):
    captures = [f"{label}/{flow % count}" for label, count in (("a", 20), ("b", 3), ("c", 2)) for flow in range(120)]
    labels = [capture[0] for capture in captures]
    parts = split_rows(table(label=labels, capture=captures), seed, read_labels=read_labels)
    assert all(found == {TRAIN, VALIDATION, TEST} for found in parts_of(labels, parts).values())
    assert all(len(found) == 1 for found in parts_of(captures[:240], parts[:240]).values())
    assert np.bincount(parts[:120]).tolist() == [96, 12, 12]


def test_captures_of_mixed_classes_stay_whole():
    captures, labels = [str(row // 6) for row in range(180)], list("abc") * 60
    parts = split_rows(table(label=labels, capture=captures))
    assert all(len(found) == 1 for found in parts_of(captures, parts).values())
    assert np.bincount(parts).tolist() == [144, 18, 18]


def test_without_labels_no_label_matters_and_no_file_is_held_out_whole():
    captures = [f"{row % 12}.pcap" for row in range(1200)]
    scrambled = np.random.default_rng(0).permutation(captures)
    parts = split_rows(table(label=captures, capture=captures), read_labels=False)
    assert (split_rows(table(label=scrambled, capture=captures), read_labels=False) == parts).all()
    assert all(TRAIN in found for found in parts_of(captures, parts).values())


def test_duplicates_are_test_flows_that_training_has_seen():
    lengths = [[60, -48], [70], [80] * 30, [60, -48], [60, -48], [60], [70], [80] * 31]
    parts = np.array([TRAIN, VALIDATION, TRAIN, TEST, TEST, TEST, TEST, TEST], np.int8)
    assert count_duplicates(table(lengths=lengths), parts) == 3
