"""Mines the segments of method=vote."""

import numpy as np
from numpy.typing import NDArray

from seglab.learn.segments.backup import backup_tree
from seglab.learn.segments.matcher import run_codes
from seglab.learn.segments.windows import FIELD_TOPS, POSITION, Lengths, window_keys
from seglab.limits import EMPTY_CELL, LAST_POSITION, MAX_LENGTH, MAX_WEIGHT, SEGMENT_ROWS, SEGMENTS, WINDOW
from seglab.model.parts import Ints, Runs, Segments, Table

COVERS = 4


def mine(
    lengths: Lengths,
    labels: Ints,
    *,
    table: Table = "tcam",
    seed: int = 0,
    flow_weights: NDArray[np.floating] | None = None,
) -> tuple[Segments, Runs | None]:
    """Entries that fit the table, from each flow's first lengths and its class."""
    lengths = lengths[:, :LAST_POSITION]
    backup = backup_tree(lengths, labels, entries=SEGMENTS["sram"], rows=SEGMENT_ROWS["sram"], seed=seed)
    keys, flow = window_keys(lengths), np.nonzero(lengths)[0]
    classes = labels.max() + 1
    mass = np.ones(len(labels)) if flow_weights is None else flow_weights
    mass = mass / np.sqrt(np.bincount(labels, mass)[labels] * classes / mass.sum())
    found = []
    for size in range(1, WINDOW + 1):
        codes = run_codes(keys, np.zeros(len(keys), np.int32), size)
        _, first, run = np.unique(codes, return_index=True, return_inverse=True)
        pair_run, pair_flow = np.divmod(np.unique(run * len(labels) + flow), len(labels))
        counts = np.zeros((len(first), classes))
        np.add.at(counts, (pair_run, labels[pair_flow]), mass[pair_flow])
        best = counts.max(axis=1)
        odds = np.log1p(best / (counts.sum(axis=1) - best + 1))
        for index in np.flatnonzero(odds > 0.8):
            members = pair_flow[slice(*np.searchsorted(pair_run, [index, index + 1]))]
            label = counts[index].argmax()
            found.append((odds[index], size, first[index], label, members[labels[members] == label]))
    covered, kept = np.zeros(len(labels), np.int32), []
    for odds, size, row, label, members in sorted(found, key=lambda run: -run[0]):
        if (covered[members] < COVERS).any() and len(kept) < SEGMENTS["tcam"] - len(backup.label):
            covered[members] += 1
            kept.append((min(int(odds * 100), MAX_WEIGHT), size, row, label))
    weight, sizes, rows, label = np.array(kept, np.int32).reshape(-1, 4).T.copy()
    fixed = np.arange(WINDOW + 1) >= WINDOW - sizes[:, None]
    fixed[:, POSITION] = False
    low, high = np.where(fixed, keys[rows].astype(np.int32), EMPTY_CELL), np.where(fixed, keys[rows], FIELD_TOPS)
    if table == "sram":
        buckets, phases = np.arange(MAX_LENGTH + 1, dtype=np.int32), np.zeros(LAST_POSITION + 1, np.int32)
        return backup, Runs(low[:, :WINDOW], sizes, np.zeros_like(sizes), label, weight, buckets, phases)
    pairs = zip((low, high, label, weight), vars(backup).values(), strict=True)
    return Segments(*(np.concatenate(pair) for pair in pairs)), None
