"""One replay, with all that is needed to score it and to show it."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seglab.model.parts import Model
from seglab.model.services import Services
from seglab.replay.recording import Recording
from seglab.results.stamps import NONE, flow_verdicts
from seglab.topology.graph import Topology
from seglab.traces.arrays import distinct
from seglab.traces.table import FlowTable


class Event(NamedTuple):
    seconds: float  # since the replay's first packet
    kind: str
    detail: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Scored:
    """The flows that are replayed, and what they are judged against."""

    flows: FlowTable
    rows: NDArray[np.intp]  # of each in the user's table
    model: Model
    services: Services
    notes: list[str] = field(default_factory=list)  # for people: how the trace was read, and what to beware of

    @cached_property
    def classes(self) -> list[str]:
        """The model's classes, then the labels that it does not know."""
        names, _ = distinct(self.flows.columns["label"])
        return [*self.model.classes, *sorted({name for name in names if name} - set(self.model.classes))]

    @cached_property
    def labels(self) -> NDArray[np.intp]:
        """Each flow's true class, as an index into `classes`, or NONE."""
        names, codes = distinct(self.flows.columns["label"])
        index = {name: label for label, name in enumerate(self.classes)}
        return np.array([index.get(name, NONE) for name in names], np.intp)[codes]

    @cached_property
    def true_services(self) -> NDArray[np.intp]:
        unknown = self.services.indices(self.classes[len(self.model.classes) :])
        return np.array([*self.model.services, *unknown, NONE], np.intp)[self.labels]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    scored: Scored
    recording: Recording
    switch: str
    startup_seconds: float
    # The rest is of a live network.
    topology: Topology | None = None
    routing: str | None = None  # class or ecmp
    timeout_seconds: float | None = None
    drops: Counter[str] = field(default_factory=Counter)  # by cause, the load's included
    # Packets and bytes from each switch to each peer, for each class of service that they were marked with.
    traffic: dict[tuple[str, str], list[tuple[int, int]]] = field(default_factory=dict)
    pins: dict[str, int] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)

    @cached_property
    def verdicts(self) -> NDArray[Any]:
        return flow_verdicts(self.recording)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """This replay's part of result.json."""
        from seglab.results.summary import summarise

        return summarise(self)
