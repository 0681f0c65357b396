"""How many of Tofino's TCAM rows a range entry takes.

A row holds, for each field, a prefix of fixed nibbles, a range on the next nibble and wildcards below it. The fields
of one entry split side by side, so the entry takes as many rows as its worst field.
"""

import numpy as np
from numpy.typing import NDArray

from seglab.limits import CELL_BITS

NIBBLE = 4


def range_rows(low: NDArray[np.integer], high: NDArray[np.integer]) -> NDArray[np.int32]:
    """The pieces that each inclusive range splits into."""
    start, stop = low.astype(np.int32), high.astype(np.int32) + 1
    pieces = np.zeros(start.shape, np.int32)
    for _ in range(CELL_BITS // NIBBLE):
        # The ragged ends at this nibble are a piece each, or one together. What is left is whole steps of the next.
        inner_start, inner_stop = -(-start >> NIBBLE), stop >> NIBBLE
        ends = (start % (1 << NIBBLE) != 0).astype(np.int32) + (stop % (1 << NIBBLE) != 0)
        pieces += np.where(start < stop, np.where(inner_start > inner_stop, 1, ends), 0)
        start, stop = inner_start, inner_stop
    return pieces + (start < stop)


def entry_rows(low: NDArray[np.integer], high: NDArray[np.integer]) -> NDArray[np.int32]:
    """The rows of each entry, given its inclusive bounds with one column a field."""
    return range_rows(low, high).max(axis=1)
