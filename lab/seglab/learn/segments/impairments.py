"""What an unclean network does to a flow's lengths before the switch sees them."""

import numpy as np
from numpy.typing import NDArray

from seglab.learn.segments.windows import Lengths

Chance = float | NDArray[np.float32]  # one for all flows, or a column with one for each


def impair(
    lengths: Lengths, rng: np.random.Generator, *, loss: Chance = 0, duplication: Chance = 0, reordering: Chance = 0
) -> Lengths:
    """Lose each packet, repeat it, or let the next overtake it, with the given chances.

    The result is as wide as `lengths`, so pass more packets than the switch reads: later ones move up after a loss.
    It is signed by the first packet that arrives. A flow that loses every packet is all zeros.
    """
    flows, width = lengths.shape
    late = rng.random(lengths.shape, np.float32) < reordering
    late[:, :-1] &= lengths[:, 1:] != 0
    late[:, -1] = False
    late[:, 1:] &= ~late[:, :-1]
    sent = np.where(late, np.roll(lengths, -1, axis=1), lengths)
    sent[:, 1:][late[:, :-1]] = lengths[late]

    fate = rng.random(lengths.shape, np.float32)
    copies = ((sent != 0) & (fate >= loss)).astype(np.int8) + ((sent != 0) & (fate >= 1 - (1 - loss) * duplication))
    counts = copies.sum(axis=1)
    arrived = np.zeros((flows, max(width, counts.max(initial=0))), np.int16)
    arrived[np.arange(arrived.shape[1]) < counts[:, None]] = sent.ravel().repeat(copies.ravel())
    return arrived[:, :width] * np.sign(arrived[:, :1])
