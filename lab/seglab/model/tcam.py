"""How many of Tofino's TCAM rows a range entry takes.

A row holds, for each field, a prefix of fixed nibbles, a range on the next nibble and wildcards below it. The fields
of one entry split side by side, so the entry takes as many rows as its worst field.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seglab.limits import CELL_BITS

NIBBLE = 4
NIBBLE_MASK = (1 << NIBBLE) - 1


def range_rows(low: Any, high: Any) -> Any:
    """The pieces that an inclusive range splits into. Plain arithmetic, so that arrays and compiled code can use it."""
    start, stop, pieces = low, high + 1, low * 0
    for _ in range(CELL_BITS // NIBBLE):
        # The ragged ends at this nibble are a piece each, or one together. What is left is whole steps of the next.
        ends = 1 * (start & NIBBLE_MASK != 0) + 1 * (stop & NIBBLE_MASK != 0)
        inner_start, inner_stop = (start + NIBBLE_MASK) >> NIBBLE, stop >> NIBBLE
        pieces = pieces + (start < stop) * (ends - 1 * (inner_start > inner_stop))
        start, stop = inner_start, inner_stop
    return pieces + (start < stop)


def entry_rows(low: NDArray[np.integer], high: NDArray[np.integer]) -> NDArray[np.int64]:
    """The rows of each entry, given its inclusive bounds with one column a field."""
    return range_rows(low.astype(np.int64), high.astype(np.int64)).max(axis=1)
