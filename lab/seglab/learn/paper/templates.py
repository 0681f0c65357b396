"""From salient packets to scored range templates: Sections IV-C and IV-D of the paper."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sklearn.cluster import DBSCAN

from seglab.learn.segments.boxes import bit_sets
from seglab.learn.segments.windows import FIELD_TOPS, FIELDS, Lengths, window_keys
from seglab.learn.settings import Paper
from seglab.limits import CELL_ZERO, MAX_LENGTH, WINDOW
from seglab.model.parts import Ints

EPSILON = 0.01  # in the score's denominator; also keeps a segment that matches one flow from outranking all others
FAR = 1e5  # padding, for DBSCAN: no radius joins segments of different sizes
MOST_CANDIDATES = 10_000  # distinct ones of one class; DBSCAN's memory grows with their square
CLUSTER_SHARE = 0.001
FLOWS_AT_ONCE, TEMPLATES_AT_ONCE = 512, 2_048


@dataclass(frozen=True)
class Clusters:
    """A row a cluster, a column a cell of the window, in signed lengths. Zeros are padding."""

    least: Ints
    most: Ints
    deviation: NDArray[np.float64]
    label: Ints

    def boxes(self, widen: float) -> tuple[Ints, Ints]:
        """Ranges for the switch. Padding and the packet's position match anything."""
        margin, padding = (widen * self.deviation).round(), self.least == 0
        low, high = np.zeros((len(self.label), FIELDS), np.int32), np.tile(FIELD_TOPS, (len(self.label), 1))
        low[:, :WINDOW] = np.where(padding, 0, CELL_ZERO + np.maximum(self.least - margin, -MAX_LENGTH))
        high[:, :WINDOW] = np.where(padding, FIELD_TOPS[0], CELL_ZERO + np.minimum(self.most + margin, MAX_LENGTH))
        return low, high


def candidates(lengths: Lengths, importance: NDArray[np.float32], paper: Paper) -> tuple[Lengths, NDArray[np.intp]]:
    """Each run of salient packets as a window, padded in front, and the flow that it came from."""
    present = lengths != 0
    mean, deviation = (of(importance, axis=1, where=present, keepdims=True) for of in (np.mean, np.std))
    salient = present & (importance > mean + paper.t * deviation)
    edges = np.diff(salient.astype(np.int8), axis=1, prepend=0, append=0)
    (flow, start), stop = np.nonzero(edges > 0), np.nonzero(edges < 0)[1]
    long_enough = stop - start >= paper.l_min
    flow, start, stop = flow[long_enough], start[long_enough], stop[long_enough]
    size = np.minimum(stop - start, paper.l_max)
    # Of a run that is too long, keep the stretch with the most importance.
    totals = sliding_window_view(importance, paper.l_max, axis=1).sum(axis=2)
    firsts = np.arange(totals.shape[1])
    inside = (start[:, None] <= firsts) & (firsts + paper.l_max <= stop[:, None])
    start = np.where(stop - start > size, np.where(inside, totals[flow], -np.inf).argmax(axis=1), start)
    packet = (start + size)[:, None] - WINDOW + np.arange(WINDOW)
    return np.where(packet >= start[:, None], lengths[flow[:, None], packet], np.int16(0)), flow


def cluster(windows: Lengths, labels: Ints, eps: float, min_samples: int | None) -> Clusters:
    found = []
    for label in np.unique(labels):
        distinct, counts = np.unique(windows[labels == label], axis=0, return_counts=True)
        commonest = np.lexsort((np.random.default_rng(0).random(len(counts)), -counts))[:MOST_CANDIDATES]
        distinct, counts = distinct[commonest], counts[commonest]
        points = np.where(distinct == 0, FAR, distinct.astype(float))
        dense = min_samples or 1 + int(counts.sum() * CLUSTER_SHARE)
        group = DBSCAN(eps, min_samples=dense, algorithm="kd_tree").fit_predict(points, sample_weight=counts)
        for number in range(group.max() + 1):
            members = distinct[group == number].repeat(counts[group == number], axis=0)
            found.append((members.min(axis=0), members.max(axis=0), members.std(axis=0), np.full(WINDOW, label)))
    least, most, deviation, owner = np.array(found).reshape(-1, 4, WINDOW).transpose(1, 0, 2)
    return Clusters(least.astype(np.int32), most.astype(np.int32), deviation, owner[:, 0].astype(np.int32))


def score(low: Ints, high: Ints, label: Ints, lengths: Lengths, truth: Ints, classes: int) -> NDArray[np.float64]:
    """Equation 5: the share of its own class's flows that a template matches, over the largest share of another's."""
    shares = np.zeros((classes, len(label)))
    for start in range(0, len(label), TEMPLATES_AT_ONCE):
        part = slice(start, start + TEMPLATES_AT_ONCE)
        shares[:, part] = _matching_flows(low[part], high[part], lengths, truth, classes)
    shares /= np.maximum(np.bincount(truth, minlength=classes), 1)[:, None]
    own = shares[label, np.arange(len(label))]
    shares[label, np.arange(len(label))] = 0
    return own / (shares.max(axis=0) + EPSILON)


def _matching_flows(low: Ints, high: Ints, lengths: Lengths, truth: Ints, classes: int) -> NDArray[np.float64]:
    """At [class, template]: how many flows have a window that it holds."""
    sets, flows = bit_sets(low, high), np.zeros((classes, len(low)))
    for start in range(0, len(lengths), FLOWS_AT_ONCE):
        part = slice(start, start + FLOWS_AT_ONCE)
        keys, counts = window_keys(lengths[part]), np.count_nonzero(lengths[part], axis=1)
        by_packet = np.bitwise_and.reduce(sets[np.arange(FIELDS), keys], axis=1)
        by_flow = np.bitwise_or.reduceat(by_packet, np.cumsum(counts) - counts)
        matched = np.unpackbits(by_flow.view(np.uint8), axis=1, count=len(low), bitorder="little")
        flows += np.eye(classes, dtype=np.float32)[truth[part]].T @ matched
    return flows
