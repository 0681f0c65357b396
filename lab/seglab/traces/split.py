"""Divides flows into training, validation and test parts."""

import posixpath

import numpy as np
from numpy.typing import NDArray

from seglab.traces.arrays import distinct, texts
from seglab.traces.normalise import SPLITS
from seglab.traces.table import FlowTable

TRAIN, VALIDATION, TEST = range(len(SPLITS))
UNSPLIT = -1
HELD_OUT = 0.1  # for validation, and as much again for test
# Whole captures are given up for a class if they leave it less than these shares of its flows.
LEAST_SHARES = (0.25, 0.01, 0.01)

Codes = NDArray[np.integer]


def split_rows(table: FlowTable, seed: int = 0, *, read_labels: bool = True) -> NDArray[np.int8]:
    """Each row's part: TRAIN, VALIDATION or TEST.

    The `split` column is followed, and rows that it leaves open are split 80/10/10 within each class.
    With `read_labels=False` the result does not depend on any label: the captures' folders stand in for classes.
    """
    names, codes = distinct(table.columns["split"])
    parts = np.array([SPLITS.index(name) if name else UNSPLIT for name in names], np.int8)[codes]
    random = np.random.default_rng(seed)
    if len(rows := np.flatnonzero(parts == UNSPLIT)):
        parts[rows] = _draw(table.take(rows), read_labels, random)
    if "validation" not in names and None not in names and len(rows := np.flatnonzero(parts == TRAIN)):
        # A table of training and test rows alone lends some training rows to validation.
        parts[rows[_draw(table.take(rows), read_labels, random) == VALIDATION]] = VALIDATION
    return parts


def count_duplicates(table: FlowTable, parts: NDArray[np.int8]) -> int:
    """How many test flows have exactly the lengths of a training flow, as far as a switch looks."""
    lengths = np.ascontiguousarray(table.first_lengths())
    rows = lengths.view(f"V{lengths.itemsize * lengths.shape[1]}").ravel()
    seen = set(rows[parts == TRAIN].tolist())
    return sum(row in seen for row in rows[parts == TEST].tolist())


def _draw(table: FlowTable, read_labels: bool, random: np.random.Generator) -> NDArray[np.int8]:
    names, captures = distinct(table.columns["capture"])
    if read_labels:
        classes = distinct(table.columns["label"])[1]
    else:
        classes = distinct(texts([posixpath.dirname(name or "") for name in names]))[1][captures]
    # With no labels and no folders, nothing tells whether a capture is all there is of its class.
    by_capture = read_labels or classes.any()
    parts = _by_capture(classes, captures, random) if by_capture else np.full(len(table), TRAIN, np.int8)
    for rows in _groups(classes):
        shares = np.bincount(parts[rows], minlength=len(SPLITS)) / len(rows)
        if (shares < LEAST_SHARES).any():
            parts[rows] = _by_flow(len(rows), random)
    return parts


def _by_capture(classes: Codes, captures: Codes, random: np.random.Generator) -> NDArray[np.int8]:
    """A capture of several classes is dealt with the one that is in the fewest captures."""
    pairs = np.unique(captures.astype(np.int64) << 32 | classes)
    pair_capture, pair_class = pairs >> 32, pairs & 0xFFFF_FFFF
    order = np.lexsort((np.bincount(pair_class)[pair_class], pair_capture))
    rarest = pair_class[order][np.unique(pair_capture, return_index=True)[1]]
    sizes = np.bincount(captures)
    parts = np.full(len(sizes), TRAIN, np.int8)
    for members in _groups(rarest):
        if len(members) < len(SPLITS):
            continue
        left = random.permutation(members)
        for part, spare in ((TEST, 2), (VALIDATION, 1)):
            chosen = _fill(sizes[left], HELD_OUT * sizes[members].sum())[: len(left) - spare]
            parts[left[chosen]] = part
            left = np.delete(left, chosen)
    return parts[captures]


def _fill(sizes: Codes, room: float) -> list[int]:
    """The captures, in turn, that bring the part nearer to its size; failing that, the smallest."""
    chosen = []
    for index, size in enumerate(sizes.tolist()):
        if size <= 2 * room:
            chosen.append(index)
            room -= size
    return chosen or [int(sizes.argmin())]


def _by_flow(count: int, random: np.random.Generator) -> NDArray[np.int8]:
    held = max(1, round(HELD_OUT * count))
    test, validation = held if count > 1 else 0, held if count > 2 else 0
    return random.permutation(
        np.array([TRAIN, VALIDATION, TEST], np.int8).repeat([count - test - validation, validation, test])
    )


def _groups(codes: Codes) -> list[NDArray[np.intp]]:
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
