"""The built-in switch, in this process."""

from collections.abc import Iterable

import numpy as np
from finsy.proto import p4i, p4r
from numpy.typing import NDArray

from seglab.errors import Failure
from seglab.switches.pipeline.instance import Frames
from seglab.switches.runtime.schema import load_schema
from seglab.switches.runtime.state import ForwardingState


class OfflineBuiltin:
    def __init__(self, bmv2_json: bytes, p4info: p4i.P4Info) -> None:
        self.state = ForwardingState(load_schema(bmv2_json, p4info.SerializeToString()))
        self.pipeline = self.state.pipeline
        self._now_us = 0

    def write(self, updates: Iterable[p4r.Update]) -> None:
        for refusal in self.state.write(updates, self._now_us).values():
            raise Failure(f"the switch refused an entry: {refusal.code.name}: {refusal}")

    def process(
        self,
        frames: NDArray[np.uint8],
        lengths: NDArray[np.integer],
        ports: NDArray[np.integer],
        times: NDArray[np.integer],
    ) -> Frames:
        if len(times):
            self._now_us = int(times[-1])
        return self.pipeline.process(frames, lengths, ports, times)
