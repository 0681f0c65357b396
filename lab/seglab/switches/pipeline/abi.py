"""What the machine code and its callers agree on.

    int64 forward(state, arrivals, count, departures, capacity, scratch, scratch_bytes)

Every argument is an int64, a number or an address. `forward` runs `count` arrivals in order, writes at most `capacity`
departures and returns how many. A frame whose headers keep their size is rewritten where it lies, so arrivals must be
writable. Any other departure is built in `scratch`, and stays valid until the caller uses that memory again. What does
not fit is counted as the drop "overflow". The call holds the switch's lock, which an update takes only briefly.
"""

import numpy as np

from seglab.errors import Failure

# A frame may be cut: `stored` of its `length` bytes are at `address`. Times are microseconds.
ARRIVAL = np.dtype([(name, np.int64) for name in ("address", "stored", "length", "port", "time")])
# `source` is the index of the arrival that caused it.
DEPARTURE = np.dtype([(name, np.int64) for name in ("address", "stored", "length", "port", "source")])

DROP_CAUSES = ("ingress", "egress", "priority", "overflow", "loop", "cut", "assertion")


class Unsupported(Failure):
    """The program uses a feature that the built-in switch lacks."""

    def __init__(self, feature: str) -> None:
        super().__init__(f"the built-in switch does not support {feature}; use switch=bmv2")
        self.feature = feature
