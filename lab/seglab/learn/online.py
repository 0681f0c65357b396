"""FPHTC's online mode: watch the policy on a labelled sample, and retrain it when the traffic changes.

Nothing here touches a network or a clock. The caller feeds in finished flows and installs the policies that come back.
"""

from collections import deque
from dataclasses import dataclass
from statistics import median
from typing import Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from seglab.learn.header_tree import grow
from seglab.learn.scores import balanced_accuracy
from seglab.learn.settings import Booster, Watch
from seglab.learn.statistics import flow_features
from seglab.learn.teacher import Teacher, load_booster
from seglab.model.parts import Ints, Model, Policy
from seglab.model.policy import leaves
from seglab.traces.table import FlowTable

LEAST_FALL, STANDARD_ERRORS = 0.1, 4  # from the usual accuracy down to the threshold, whichever is more
LEAST_VARIANCE = 0.1  # of one flow's hit, however good the policy seems
USUAL_ACCURACY = 0.9  # of a model that has no validation score
GROWTH = 1.25  # of the labels since the change, from one retraining to the next
PATIENCE = 2  # retrainings in a row that brought nothing
REMEMBERED_FLOWS, REMEMBERED_CHECKS = 20_000, 200
JUDGING_WINDOWS = 3  # of fresh labels, to tell two policies apart
FIRST_SHARE = 1 / 4  # of a window: the fewest labels to judge or train by

Kind = Literal["watched", "fell", "retrained", "settled"]


@dataclass(frozen=True)
class Event:
    time: float
    kind: Kind
    flows: int  # seen so far
    accuracy: float  # the switches' balanced accuracy on the latest labelled flows
    threshold: float


@dataclass
class _Repair:
    """The retrainings that follow one fall."""

    failed: Policy
    previous: Policy
    labels: int = 0  # at the last retraining
    seen: int = 0
    idle_rounds: int = 0


class OnlinePolicy:
    def __init__(self, model: Model, watch: Watch | None = None, teacher: Booster = "lightgbm", seed: int = 0) -> None:
        load_booster(teacher)  # now, and not in the middle of a run
        self.policy = model.policy
        self.timeline: list[Event] = []
        self._model, self._watch, self._booster, self._seed = model, watch or Watch(), teacher, seed
        self._index = {name: label for label, name in enumerate(model.classes)}
        # The flows since the last change, their labels (-1 outside the sample) and the switch's answers.
        self._tables: list[pa.Table] = []
        self._labels = self._given = np.zeros(0, np.int32)
        self._seen = 0
        self._since_fall: deque[float] = deque(maxlen=REMEMBERED_CHECKS)
        self._repair: _Repair | None = None

    def observe(self, flows: FlowTable, given: Ints, sampled: NDArray[np.bool_], time: float) -> Policy | None:
        """Take in finished flows and the service that the switch gave each one's first packet.

        Only `sampled` flows have their labels read. Returns a policy to install, or None to carry on.
        """
        labels = np.full(len(flows), -1, np.int32)
        labels[sampled] = [self._index.get(name, -1) for name in flows.labels[sampled]]
        self._tables.append(flows.columns)
        self._labels, self._given = np.concatenate([self._labels, labels]), np.concatenate([self._given, given])
        self._seen += len(flows)
        if len(self._labels) > 2 * REMEMBERED_FLOWS:
            self._forget(len(self._labels) - REMEMBERED_FLOWS)
        recent = self._known()[-self._watch.window :]
        if not (labels >= 0).any() or len(recent) < self._watch.window * FIRST_SHARE:
            return None
        truth = self._true_services(recent)
        accuracy, threshold = balanced_accuracy(truth, self._given[recent]), self._threshold(truth)
        kinds: list[Kind] = ["watched"]
        if accuracy < threshold:
            kinds.append("fell")
            self._forget(self._change_point(threshold))
            self._repair = _Repair(self._repair.failed if self._repair else self.policy, self.policy)
            self._since_fall.clear()
        if self._since_fall or accuracy < threshold:
            self._since_fall.append(accuracy)
        if self._repair:
            kinds += self._improve(self._repair)
        self.timeline += [Event(time, kind, self._seen, accuracy, threshold) for kind in kinds]
        return self.policy if "retrained" in kinds else None

    def _known(self) -> NDArray[np.intp]:
        return np.flatnonzero(self._labels >= 0)

    def _true_services(self, rows: NDArray[np.intp]) -> Ints:
        return self._model.services[self._labels[rows]]

    def _forget(self, count: int) -> None:
        self._tables = [pa.concat_tables(self._tables).slice(count)]
        self._labels, self._given = self._labels[count:], self._given[count:]

    def _threshold(self, truth: Ints) -> float:
        """After a fall it comes down to what has been reached since, or harder traffic would raise endless alarms."""
        counts = np.unique(truth, return_counts=True)[1]

        def under(usual: float) -> float:
            error = np.sqrt(max(usual * (1 - usual), LEAST_VARIANCE) * (1 / counts).sum()) / len(counts)
            return max(0.0, usual - max(LEAST_FALL, STANDARD_ERRORS * float(error)))

        usual = (self._model.training.get("validation") or {}).get("first_service", USUAL_ACCURACY)
        threshold = under(usual) if self._watch.threshold is None else self._watch.threshold
        return min(threshold, under(median(self._since_fall))) if self._since_fall else threshold

    def _change_point(self, threshold: float) -> int:
        """The flow from which hits fall furthest short of the threshold."""
        known = self._known()
        hits = self._true_services(known) == self._given[known]
        return int(known[np.cumsum((threshold - hits)[::-1])[::-1].argmax()])

    def _improve(self, repair: _Repair) -> list[Kind]:
        known, full = self._known(), len(self._labels) >= REMEMBERED_FLOWS
        if len(known) < max(GROWTH * repair.labels, self._watch.window * FIRST_SHARE) and not full:
            return []
        flows = FlowTable(pa.concat_tables(self._tables).combine_chunks())
        # The last retraining is judged on flows that came after it, once they are enough to tell.
        fresh = known[known >= len(flows) - (self._seen - repair.seen)]
        if repair.labels and len(fresh) >= JUDGING_WINDOWS * self._watch.window:
            headers, truth = flows.take(fresh).headers, self._true_services(fresh)
            old, new = (
                balanced_accuracy(truth, policy.service[leaves(policy, headers)])
                for policy in (repair.previous, self.policy)
            )
            repair.idle_rounds = 0 if new > old else repair.idle_rounds + 1
        repair.previous, repair.labels, repair.seen = self.policy, len(known), self._seen
        self.policy = self._retrain(flows, known, repair.failed)
        if repair.idle_rounds < PATIENCE and not full:
            return ["retrained"]
        self._repair = None
        return ["retrained", "settled"]

    def _retrain(self, flows: FlowTable, known: NDArray[np.intp], failed: Policy) -> Policy:
        # The old policy's answer is one more feature, so that what did not change need not be learnt again.
        old = failed.label[leaves(failed, flows.headers)]
        features = np.column_stack([flow_features(flows), old.astype(np.float32)])
        examples = Teacher(features, self._booster, self._seed).label(self._labels, known)
        return grow(flows.headers, examples, self._model.services, self._seed).policy
