import numpy as np
import pytest

from seglab.learn.segments.matcher import match
from seglab.limits import CELL_ZERO, LAST_POSITION, MAX_LENGTH
from seglab.model.parts import Runs, Segments


def ints(values):
    return np.array(values, np.int32)


def on_newest_length(*entries):
    """Segments from rows of (length, label, weight)."""
    length, label, weight = ints(entries).T
    low, high = np.zeros((len(entries), 5), np.int32), np.tile(ints([4095] * 4 + [31]), (len(entries), 1))
    low[:, 3] = high[:, 3] = CELL_ZERO + length
    return Segments(low, high, label, weight)


ENTRIES = on_newest_length((100, 0, 5), (200, 1, 3), (300, 2, 9), (400, 3, 0), (500, 1, 5))


def held(lengths, **options):
    history = match(np.array([lengths], np.int16), ENTRIES, **options)
    return list(zip(history.label[0].tolist(), history.weight[0].tolist(), strict=True))


def test_votes_add_subtract_and_take_over():
    assert held([50, 100, 100, 200, 50, 300, 0]) == [(-1, 0), (0, 5), (0, 10), (0, 7), (0, 7), (2, 16), (2, 16)]


def test_a_tie_leaves_the_class_with_no_weight():
    assert held([100, 500, 200]) == [(0, 5), (0, 0), (1, 3)]


def test_the_backup_speaks_only_before_any_segment():
    assert held([400, 100, 500, 400]) == [(3, 0), (0, 5), (0, 0), (0, 0)]


def test_the_papers_first_match_stays():
    assert [label for label, _ in held([400, 200, 300, 300], method="paper")] == [3, 1, 1, 1]


def test_packets_after_the_last_position_are_not_looked_up():
    assert held([200, 200, 300], last_position=2) == [(1, 3), (1, 6)]


def test_when_and_by_what_flows_are_decided():
    history = match(np.array([[200, 300, 100, 0], [50, 50, 400, 50], [50, 0, 0, 0]], np.int16), ENTRIES)
    assert history.verdicts.tolist() == [2, 3, -1]
    assert history.decided_at.tolist() == [2, 3, 1]
    assert history.by_segment[:, -1].tolist() == [True, False, False]


def scan(flow, segments, runs):
    """Each packet's entry, by trying every entry in turn."""
    cells = [0, 0, 0, 0]
    for position, length in enumerate(flow[flow != 0].tolist(), 1):
        cells = [*cells[1:], CELL_ZERO + length]
        key = np.array([*cells, position])
        found = [
            len(segments.label) + run
            for run in (np.argsort(-runs.size, kind="stable") if runs else [])
            if runs.phase[run] == runs.phases[position]
            and runs.cells[run, -runs.size[run] :].tolist() == cells[-runs.size[run] :]
        ]
        found += np.flatnonzero(((segments.low <= key) & (key <= segments.high)).all(axis=1)).tolist()
        yield found[0] if found else -1


@pytest.mark.parametrize("exact", [False, True])
def test_look_ups_equal_a_scan(exact):
    rng = np.random.default_rng(1)
    lengths = rng.choice([-MAX_LENGTH, -61, -60, 60, 61, 700], (25, LAST_POSITION)).astype(np.int16)
    lengths[np.arange(LAST_POSITION) >= rng.integers(1, 40, (25, 1))] = 0
    cells = np.unique([0, 4095, *(CELL_ZERO + lengths[lengths != 0])])
    bounds = np.sort(np.dstack([rng.choice(cells, (2, 150, 4)), rng.integers(32, size=(2, 150, 1))]), axis=0)
    segments = Segments(*ints(bounds), ints(rng.integers(4, size=150)), ints(rng.integers(9, size=150)))
    size = ints(rng.choice([1, 2, 3, 4], 80, p=[0.03, 0.2, 0.37, 0.4]))
    run_cells = rng.choice(CELL_ZERO + ints([-MAX_LENGTH, -60, 60, 700]), (80, 4)) * (np.arange(4) >= 4 - size[:, None])
    phases = ints(range(LAST_POSITION + 1)) // 16
    runs = Runs(ints(run_cells), size, ints(rng.integers(2, size=80)), size, size, phases) if exact else None

    entry = match(lengths, segments, runs).entry

    assert entry[lengths != 0].tolist() == [found for flow in lengths for found in scan(flow, segments, runs)]
    assert (entry[lengths == 0] == -1).all()
    assert entry.max() >= (150 if exact else 128)


def test_no_entries_and_no_flows():
    nothing = Segments(np.empty((0, 5), np.int32), np.empty((0, 5), np.int32), ints([]), ints([]))
    assert match(np.array([[60, -60]], np.int16), nothing).verdicts.tolist() == [-1]
    assert match(np.empty((0, LAST_POSITION), np.int16), ENTRIES).verdicts.tolist() == []
