"""Flows as the segment table sees them: a key of four cells and a position at every packet."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from seglab.limits import CELL_BITS, CELL_ZERO, EMPTY_CELL, POSITION_BITS, WINDOW

Lengths = NDArray[np.int16]  # a row a flow: signed lengths, padded with zeros
Keys = NDArray[np.int16]  # a row a packet: four cells, oldest first, then the position

FIELDS = WINDOW + 1
POSITION = WINDOW
FIELD_TOPS = np.array([(1 << CELL_BITS) - 1] * WINDOW + [(1 << POSITION_BITS) - 1], np.int32)


def window_keys(lengths: Lengths) -> Keys:
    """The key of every packet, flow after flow, in the order of `lengths[lengths != 0]`."""
    flows, packets = lengths.shape
    cells = np.full((flows, WINDOW - 1 + packets), EMPTY_CELL, np.int16)
    cells[:, WINDOW - 1 :] = lengths + CELL_ZERO
    keys = np.empty((flows, packets, FIELDS), np.int16)
    keys[:, :, :WINDOW] = sliding_window_view(cells, WINDOW, axis=1)
    keys[:, :, POSITION] = np.arange(1, packets + 1)
    return keys.reshape(-1, FIELDS).compress((lengths != 0).ravel(), axis=0)
