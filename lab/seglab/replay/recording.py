"""What a replay saw."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from seglab.replay.plan import Plan

# Above the 48 bits of the stamp.
DELIVERED = 1 << 48
LATE = 1 << 49  # it arrived after its flow had gone on without it


@dataclass(frozen=True)
class LoadCounts:
    sent: int = 0
    delivered: int = 0
    # IP bytes across the bottleneck: those offered, and those delivered as each class of service.
    offered_bytes: int = 0
    delivered_bytes: tuple[int, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Recording:
    """The arrays have an item for each packet of the scored flows, and 0 for what has not happened."""

    plan: Plan
    stamps: NDArray[np.int64]
    seconds: float
    sent_ns: NDArray[np.int64] | None = None  # on the wall clock; None where there was no network
    received_ns: NDArray[np.int64] | None = None
    causal: bool = True
    load: LoadCounts = field(default_factory=LoadCounts)
