"""NetBeacon and Random Forest: offline re-implementations from the papers' descriptions."""

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from seglab.compare.study import Figures, Study
from seglab.learn.statistics import Features, first_gaps
from seglab.limits import MAX_LENGTH
from seglab.traces.split import TEST, TRAIN
from seglab.traces.table import KEPT_PACKETS, FlowTable

PHASES, DEPTH = (2, 4, 8, 16, 32), 9
BIN_BYTES, BINS_KEPT = 16, 2
TREES = 100


def netbeacon(study: Study) -> Figures:
    """A tree for each phase, on running statistics and its two most telling length bins. The latest tree decides."""
    training, test, labels = study.parts == TRAIN, study.parts == TEST, study.labels
    packets = np.diff(study.flows.packets.offsets)
    predicted = np.full(len(labels), np.bincount(labels[training]).argmax())
    for phase in PHASES:
        reach = packets >= phase
        taught = training & reach
        if not taught.any():
            break
        statistics, bins = running_features(study.flows, phase)
        tree = DecisionTreeClassifier(max_depth=DEPTH, random_state=study.settings.seed)
        importance = tree.fit(np.hstack([bins, statistics])[taught], labels[taught]).feature_importances_
        features = np.hstack([bins[:, np.argsort(-importance[: bins.shape[1]])[:BINS_KEPT]], statistics])
        predicted[reach] = tree.fit(features[taught], labels[taught]).predict(features[reach])
    return study.scores(predicted[test])


def forest(study: Study) -> Figures:
    """NetBeacon's statistics of every phase and of the whole flow, and all its bins, with no limit on the trees."""
    statistics, bins = running_features(study.flows, KEPT_PACKETS)
    features = np.hstack([statistics, bins, *(running_features(study.flows, phase)[0] for phase in PHASES)])
    training = study.parts == TRAIN
    trees = RandomForestClassifier(TREES, random_state=study.settings.seed).fit(
        features[training], study.labels[training]
    )
    return study.scores(trees.predict(features[study.parts == TEST]))


def running_features(flows: FlowTable, packets: int) -> tuple[Features, NDArray[np.uint8]]:
    """Of the first packets: the lengths' most, least, mean and variance, the least gap, and each bin's count."""
    sizes = np.abs(flows.first_lengths(packets))
    present = sizes != 0
    least_gap = first_gaps(flows, packets)[:, 1:].min(axis=1, where=present[:, 1:], initial=1e12)
    least = sizes.min(axis=1, where=present, initial=MAX_LENGTH)
    spread = sizes.mean(axis=1, where=present), sizes.var(axis=1, where=present)
    bins = np.zeros((len(flows), MAX_LENGTH // BIN_BYTES + 1), np.uint8)
    np.add.at(bins, (np.nonzero(present)[0], sizes[present] // BIN_BYTES), 1)
    return np.column_stack([sizes.max(axis=1), least, *spread, least_gap]).astype(np.float32), bins
