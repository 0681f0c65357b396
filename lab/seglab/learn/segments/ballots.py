"""An entry's action as one small number: its run size, the level of its weight, and its class.

Of the entries that hold a window, the switch applies the one with the highest ballot. So a longer run beats a shorter
one, any run beats a box, whose size is 0, and a heavier box beats a lighter one. A ballot of 0 is no match.
"""

import numpy as np

LEVEL_SHIFT, SIZE_SHIFT = 8, 12
LABEL_MASK = (1 << LEVEL_SHIFT) - 1
TOP_LEVEL = (1 << SIZE_SHIFT - LEVEL_SHIFT) - 1
ONE_LEVEL = 1 << LEVEL_SHIFT

# Each level as log-odds, in steps of 1/NAT.
NAT = 16
EVIDENCE = np.array([0, 1, 2, 3, 5, 7, 10, 14, 19, 25, 32, 41, 52, 66, 84, 108], np.int32)

# Each level's weight in the switch. It grows faster than the evidence, so that one sure match beats several guesses.
STEEPNESS = 1.3
WEIGHT_OF_A_NAT = 52
WEIGHTS = np.ceil(WEIGHT_OF_A_NAT * (EVIDENCE / NAT) ** STEEPNESS).astype(np.int32)
