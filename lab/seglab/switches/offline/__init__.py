"""One switch, of either kind, fed from arrays. It needs no root and no network."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np
from finsy.proto import p4i, p4r
from numpy.typing import NDArray

from seglab.switches.launch import Kind, require_bmv2
from seglab.switches.offline.bmv2 import OfflineBmv2
from seglab.switches.offline.builtin import OfflineBuiltin
from seglab.switches.pipeline.instance import Frames


class OfflineSwitch(Protocol):
    def write(self, updates: Iterable[p4r.Update]) -> None:
        """Raise Failure, with the cause, if an update is refused. The others take effect."""

    def process(
        self,
        frames: NDArray[np.uint8],
        lengths: NDArray[np.integer],
        ports: NDArray[np.integer],
        times: NDArray[np.integer],
    ) -> Frames:
        """Run rows in order, at these times in microseconds. A row may be cut anywhere after its headers."""


@contextmanager
def open_switch(
    kind: Kind,
    bmv2_json: bytes,
    p4info: p4i.P4Info,
    updates: Iterable[p4r.Update] = (),
    *,
    ports: Sequence[int] = (1, 2),
    bmv2_folder: Path | None = None,
) -> Iterator[OfflineSwitch]:
    """BMv2 reports only the frames that leave by `ports` or the CPU port."""
    with ExitStack() as stack:
        switch: OfflineSwitch
        if kind == "bmv2":
            switch = OfflineBmv2(stack, require_bmv2(bmv2_folder), bmv2_json, p4info, ports)
        else:
            switch = OfflineBuiltin(bmv2_json, p4info)
        switch.write(updates)
        yield switch
