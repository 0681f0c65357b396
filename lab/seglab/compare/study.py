"""One data set, split once, so that every method is trained and scored on the same flows."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from seglab.errors import BadInput
from seglab.learn import scores
from seglab.learn.labelling import class_codes
from seglab.learn.settings import Settings
from seglab.model.parts import Ints
from seglab.model.services import Services
from seglab.traces.arrays import texts, to_arrow
from seglab.traces.normalise import SPLITS, normalise
from seglab.traces.split import TEST, TRAIN, split_rows
from seglab.traces.table import FlowTable

Figures = dict[str, Any]


@dataclass(frozen=True)
class Study:
    flows: FlowTable  # all labelled, with a full split column
    parts: NDArray[np.int8]
    classes: list[str]
    labels: Ints
    settings: Settings
    services: Services
    analyses: list[str]

    @staticmethod
    def of(flows: FlowTable, settings: Settings, services: Services, analyses: list[str]) -> "Study":
        parts = split_rows(flows, settings.seed)
        rows = np.flatnonzero(flows.labels != "")
        if not {TRAIN, TEST} <= set(np.unique(parts[rows]).tolist()):
            raise BadInput("compare needs labelled flows in both the training and the test split")
        split, parts = flows.columns.column_names.index("split"), parts[rows]
        flows = FlowTable(flows.take(rows).columns.set_column(split, "split", texts(SPLITS).take(to_arrow(parts))))
        classes, labels = class_codes(flows.labels)
        services.indices(classes)  # any notice comes once, and not from every worker
        return Study(flows, parts, classes, labels, settings, services, analyses)

    @property
    def truth(self) -> Ints:
        return self.labels[self.parts == TEST]

    def part(self, part: int) -> FlowTable:
        return self.flows.take(np.flatnonzero(self.parts == part))

    def lengths_alone(self) -> "Study":
        return dataclasses.replace(self, flows=table_of(self.flows.columns, "label", "split", "lengths"))

    def with_classes(self, count: int) -> "Study":
        """A random choice of the classes that can be scored. A smaller choice is part of a larger one."""
        kept = np.random.default_rng(self.settings.seed).permutation(self.scored_classes)[:count]
        return Study.of(self.flows.take(np.flatnonzero(np.isin(self.labels, kept))), self.settings, self.services, [])

    @property
    def scored_classes(self) -> Ints:
        return np.intersect1d(self.truth, self.labels[self.parts == TRAIN])

    def scores(self, predicted: NDArray[np.integer]) -> Figures:
        return {"accuracy": scores.accuracy(self.truth, predicted), "macro_f1": scores.macro_f1(self.truth, predicted)}


def table_of(columns: pa.Table, *names: str) -> FlowTable:
    return FlowTable(normalise(columns.select(names)))
