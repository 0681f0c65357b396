"""FPHTC's routing policy: a decision tree on header fields, small enough for the switch's tables."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from sklearn.tree import DecisionTreeClassifier

from seglab.limits import ADDRESS_PREFIXES, POLICY_LEAVES, SERVICES
from seglab.model.parts import Ints, Policy
from seglab.model.policy import address_prefixes, ordered_fields
from seglab.traces.table import Headers

# With a small budget of labels this is expected, and no sign of a regression problem.
warnings.filterwarnings("ignore", "The number of unique classes is greater", UserWarning)

Floats = NDArray[np.float64]
PROTOCOL = 4  # the one field that has no cuts
LEAST_GAIN = 0.5  # in flows: what a split must be worth
FOLDS = 4
SLACK = 1.25  # more leaves than cross-validation found best: it saw fewer flows, and too few leaves cost more
FEWEST_TO_PRUNE, MOST_TO_PRUNE = 200, 200_000  # flows. With more, every leaf earns its place
LEAST_SHARE = 1e-12  # or it would underflow down a long branch
LEAF_SMOOTHING = 1.5  # in flows: how far a node's class shares lean on its parent's


@dataclass(frozen=True)
class Examples:
    """Weighted labels. A flow that the teacher is unsure of appears once for each class that it may be."""

    flow: NDArray[np.intp]
    label: Ints
    weight: Floats

    @staticmethod
    def certain(labels: Ints) -> "Examples":
        """One example for each flow whose label is not negative."""
        flow = np.flatnonzero(labels >= 0)
        return Examples(flow, labels[flow], np.ones(len(flow)))

    def among(self, chosen: NDArray[np.bool_]) -> "Examples":
        kept = chosen[self.flow]
        return Examples(self.flow[kept], self.label[kept], self.weight[kept])


@dataclass(frozen=True)
class HeaderTree:
    policy: Policy  # with no holds
    shares: Floats  # [leaf, class]: the chance of each class, were all classes equally common
    sizes: Floats  # each leaf's flows, counted likewise


def grow(
    headers: Headers, examples: Examples, services: Ints, seed: int = 0, most_leaves: int = POLICY_LEAVES
) -> HeaderTree:
    """As large a tree as helps on unseen flows, and fits. Every class weighs the same, however few flows it has."""
    fields = ordered_fields(headers)[examples.flow]
    balanced = examples.weight / np.bincount(examples.label, examples.weight)[examples.label]

    def fit(rows: NDArray[np.bool_] | slice, leaves: int) -> DecisionTreeClassifier:
        gain = LEAST_GAIN / examples.weight[rows].sum() if leaves > 1 else 1.0  # which no split can bring
        tree = DecisionTreeClassifier(max_leaf_nodes=max(leaves, 2), min_impurity_decrease=gain, random_state=seed)
        return tree.fit(fields[rows], examples.label[rows], balanced[rows])

    if FEWEST_TO_PRUNE <= examples.weight.sum() <= MOST_TO_PRUNE:
        fold = np.random.default_rng(seed).permutation(examples.flow.max() + 1)[examples.flow] % FOLDS
        gains = np.zeros(POLICY_LEAVES)
        for unseen in (fold == number for number in np.unique(fold)):
            gains += _gains(fit(~unseen, POLICY_LEAVES), fields[unseen], examples.label[unseen], balanced[unseen])
        most_leaves = min(max(2, int(SLACK * (1 + np.cumsum(gains).argmax()))), most_leaves)
    while True:
        tree = fit(slice(None), most_leaves)
        grown = _read(tree, fields, headers.addresses, examples, services)
        if all(len(address_prefixes(cuts)) <= ADDRESS_PREFIXES for cuts in grown.policy.cuts[:2]):
            return grown
        most_leaves = tree.get_n_leaves() * 7 // 8


def _gains(fitted: DecisionTreeClassifier, fields: Ints, labels: Ints, weights: Floats) -> Floats:
    """How much each further leaf lowers the squared error on unseen flows. Nodes are numbered as they were grown."""
    tree, known = fitted.tree_, np.isin(labels, fitted.classes_)
    cells = np.flatnonzero(known), np.searchsorted(fitted.classes_, labels[known])
    by_class = coo_array((weights[known], cells), shape=(len(labels), len(fitted.classes_)))
    mass, chances = (fitted.decision_path(fields).T @ by_class).toarray(), tree.value[:, 0]
    fit = (mass * (2 * chances - np.square(chances).sum(axis=1, keepdims=True))).sum(axis=1)
    split = np.flatnonzero(tree.children_left >= 0)
    gains = np.zeros(POLICY_LEAVES)
    gains[tree.children_right[split] // 2] = (
        fit[tree.children_left[split]] + fit[tree.children_right[split]] - fit[split]
    )
    return gains


def roundest(below: int, above: int) -> int:
    """The number with the most trailing zero bits that is over `below` and at most `above`."""
    bit = (below ^ above).bit_length() - 1
    return above >> bit << bit


def _read(
    fitted: DecisionTreeClassifier, fields: Ints, addresses: list[int], examples: Examples, services: Ints
) -> HeaderTree:
    tree, classes = fitted.tree_, len(services)
    totals = np.bincount(examples.label, examples.weight, classes)
    evenly = np.divide(totals.sum() / np.count_nonzero(totals), totals, out=np.zeros(classes), where=totals > 0)
    cuts: tuple[set[int], ...] = (set(), set(), set(), set(), {1})
    paths, masses, shares = [], [], []
    # A path is the (field, cut, went right) of each split above a node.
    pending: list[tuple[int, NDArray[np.intp], list[tuple[int, int, bool]], Floats]]
    pending = [(0, np.arange(len(fields)), [], np.full(classes, 1 / classes))]
    while pending:
        node, rows, path, parent_share = pending.pop()
        mass = np.bincount(examples.label[rows], examples.weight[rows], classes)
        smoothed = mass * evenly + LEAF_SMOOTHING * parent_share
        share = np.maximum(smoothed / smoothed.sum(), LEAST_SHARE)
        if tree.children_left[node] < 0:
            paths.append(path)
            masses.append(mass)
            shares.append(share)
            continue
        field = int(tree.feature[node])
        values = fields[rows, field]
        right = values > tree.threshold[node]
        below, above = int(values[~right].max()), int(values[right].min())
        cut = roundest(addresses[below], addresses[above]) if field < 2 else roundest(below, above)
        cuts[field].add(cut)
        pending.append((tree.children_right[node], rows[right], [*path, (field, cut, True)], share))
        pending.append((tree.children_left[node], rows[~right], [*path, (field, cut, False)], share))

    ordered = [sorted(field_cuts) for field_cuts in cuts]
    low = np.zeros((len(paths), PROTOCOL + 1), np.int32)
    high = np.tile(np.array([len(field_cuts) for field_cuts in ordered], np.int32), (len(paths), 1))
    for leaf, path in enumerate(paths):
        for field, cut, went_right in path:  # a later split on a field is always the tighter one
            (low if went_right else high)[leaf, field] = ordered[field].index(cut) + went_right
    by_class = np.array(masses, np.float64)
    policy = Policy(
        cuts=(ordered[0], ordered[1], ordered[2], ordered[3]),
        low=low,
        high=high,
        label=_likeliest(by_class),
        service=_likeliest(by_class @ np.eye(len(SERVICES))[services]),
        holds=np.zeros((0, 3), np.int32),
    )
    return HeaderTree(policy, np.array(shares), by_class @ evenly)


def _likeliest(mass: Floats) -> Ints:
    """For each leaf, the column that has the largest part of its flows there. A tie goes to the commoner one."""
    part = mass / np.maximum(mass.sum(axis=0), np.finfo(float).tiny)
    return np.where(np.isclose(part, part.max(axis=1, keepdims=True)), mass, -1).argmax(axis=1).astype(np.int32)
