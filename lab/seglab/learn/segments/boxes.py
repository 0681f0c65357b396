"""Finds the boxes that hold a key: each field's value selects a bit set of boxes, and the sets are intersected."""

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from seglab.learn.segments.windows import FIELD_TOPS, FIELDS, Keys
from seglab.model.parts import Ints

NO_ENTRY = -1
BitSets = NDArray[np.uint64]  # indexed by field, value and word


def bit_sets(low: Ints, high: Ints) -> BitSets:
    boxes = np.arange(len(low))[:, None]
    sets = np.zeros((FIELDS, FIELD_TOPS.max() + 2, -(-len(low) // 64)), np.uint64)
    bits = np.uint64(1) << (boxes % 64).astype(np.uint64)
    for edge in (low, high + 1):
        np.bitwise_xor.at(sets, (np.arange(FIELDS), edge, boxes // 64), bits)
    return np.bitwise_xor.accumulate(sets, axis=1, out=sets)


def first_boxes(keys: Keys, low: Ints, high: Ints) -> Ints:
    """The first box that holds each key, or NO_ENTRY."""
    found = np.full(len(keys), NO_ENTRY, np.int32)
    _find_first(keys, bit_sets(low, high), found)
    return found


@njit(cache=True)
def _find_first(keys: Keys, sets: BitSets, found: Ints) -> None:
    for row in range(len(keys)):
        a, b, c, d, position = keys[row, 0], keys[row, 1], keys[row, 2], keys[row, 3], keys[row, 4]
        for word in range(sets.shape[2]):
            held = sets[0, a, word] & sets[1, b, word] & sets[2, c, word] & sets[3, d, word] & sets[4, position, word]
            if held:
                found[row] = 64 * word + np.int64(trailing_zeros(held))
                break
