"""A model's parts. A `label` is an index into `Model.classes`, and a `service` one into SERVICES."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from seglab.limits import LAST_POSITION, TIMER_MS

Ints = NDArray[np.int32]
Method = Literal["vote", "paper"]
Table = Literal["tcam", "sram"]
BACKUP_WEIGHT = 0
ANY_LABEL = -1


@dataclass(frozen=True)
class Segments:
    """Boxes of inclusive ranges. The first box that holds a window wins.

    `low` and `high` have five columns: the four cells, oldest first, then the packet's position from 1.
    A box of BACKUP_WEIGHT is a leaf of the backup tree.
    """

    low: Ints
    high: Ints
    label: Ints
    weight: Ints


@dataclass(frozen=True)
class Runs:
    """Exact runs of the newest `size` cells, for table=sram. The longest run wins, and Segments serve on a miss."""

    cells: Ints  # four columns, oldest first; those before the run are EMPTY_CELL
    size: Ints
    phase: Ints
    label: Ints
    weight: Ints
    phases: Ints  # phases[position] is the phase that a run must have to match there


@dataclass(frozen=True)
class Policy:
    """FPHTC's header tree, on endpoints ordered by port and then by address.

    The fields are the lower endpoint's address, the higher one's, the lower port and the higher port. A field's code
    is the number of its `cuts` that are at or below its value. Addresses are numbers of 128 bits.
    A leaf is a box of inclusive ranges on the four codes and on a fifth column that is 0 for TCP and 1 for UDP.
    """

    cuts: tuple[list[int], list[int], list[int], list[int]]
    low: Ints
    high: Ints
    label: Ints
    service: Ints
    # Rows of (leaf, the segments' label or ANY_LABEL, position): up to that packet the leaf overrules the segments.
    # LAST_POSITION means for good.
    holds: Ints


@dataclass(frozen=True)
class Model:
    classes: list[str]
    services: Ints  # each class's service
    method: Method
    segments: Segments
    runs: Runs | None
    policy: Policy
    timer_ms: int = TIMER_MS
    last_position: int = LAST_POSITION  # the paper's pkt_max; later packets are not looked up
    training: dict[str, Any] = field(default_factory=dict)  # how it was made, for people

    @property
    def table(self) -> Table:
        return "tcam" if self.runs is None else "sram"
