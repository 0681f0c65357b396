"""The model and the traffic that every contender gets."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from seglab.learn.settings import Settings
from seglab.model import store
from seglab.model.parts import Model
from seglab.model.services import read_services
from seglab.session.inputs import cached_model
from seglab.traces.read import read_flows
from seglab.traces.table import FlowTable
from seglab.traces.tables import write_flows


@dataclass(frozen=True)
class Workload:
    flows: FlowTable
    model: Model
    folder: Path

    @staticmethod
    def of(data: Path, model: Path | None, folder: Path) -> "Workload":
        flows = read_flows(data)
        return Workload(flows, store.load(model) if model else cached_model(flows, Settings(), read_services()), folder)

    def repeated(self, packets: int) -> FlowTable:
        """Rows in a fixed random order, again and again, until they have that many packets. They have no start time,
        so that a row's copies do not all start together."""
        counts = np.diff(self.flows.packets.offsets)
        rows = np.tile(np.random.default_rng(0).permutation(len(counts)), packets // counts.sum() + 1)
        columns = self.flows.take(rows[: np.searchsorted(np.cumsum(counts[rows]), packets) + 1]).columns
        start = columns.schema.get_field_index("start_us")
        return FlowTable(columns.set_column(start, "start_us", pa.nulls(len(columns), pa.int64())))

    def files(self, packets: int) -> tuple[Path, Path]:
        """The model and that much traffic, as a user's command would get them."""
        trace = self.folder / f"{packets}.parquet"
        if not trace.exists():
            write_flows([self.repeated(packets).columns], trace)
        return store.save(self.model, self.folder / "model.json"), trace
