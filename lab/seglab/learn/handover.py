"""When the header tree hands a flow over to the segments.

Where a leaf and the segments disagree, three things tell which is right: how the leaf's own flows divide between the
two classes, how often the segments mistake the one class for the other, and how many packets they have seen. A logistic
model weighs the three on held-out flows, and its answers become `Policy.holds`.
"""

import dataclasses
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from seglab.learn.header_tree import Floats, HeaderTree
from seglab.limits import HOLDS, LAST_POSITION, WINDOW
from seglab.model.parts import ANY_LABEL, Ints, Policy
from seglab.model.policy import hold_positions

# Independent witnesses, were there no held-out flows: the leaf's odds, the segments' odds, the packets, a constant.
NAIVE_BAYES = np.array([1.0, 1.0, 0.0, 0.0])
PULL = 20.0  # towards NAIVE_BAYES
FEW_FLOWS = 20  # too few to show how soon a leaf's flows can end
CONFUSION_SMOOTHING = 10.0  # in flows of each class


@dataclass(frozen=True)
class Opinions:
    """What the two classifiers say about each flow."""

    leaf: Ints
    verdict: Ints  # the segments' label, negative where they have none
    packets: Ints  # up to LAST_POSITION

    def final(self, policy: Policy, services: Ints) -> tuple[Ints, Ints]:
        """The class and the service of each flow's last packet."""
        held = self.packets <= hold_positions(policy, len(services))[self.leaf, self.verdict]
        by_leaf = held | (self.verdict < 0)
        return (
            np.where(by_leaf, policy.label[self.leaf], self.verdict),
            np.where(by_leaf, policy.service[self.leaf], services[self.verdict]),
        )


@dataclass(frozen=True)
class Handover:
    confusion: Floats  # [class, label]: the chance that the segments give a flow of that class that label
    coefficients: Floats

    def policy(self, tree: HeaderTree) -> Policy:
        """The tree's policy, with the holds that rescue the most flows."""
        leaves, own = np.arange(len(tree.sizes)), tree.policy.label
        leaf_odds = np.log(tree.shares[leaves, own, None] / tree.shares)
        segment_odds = np.log(self.confusion[own] / self.confusion.diagonal())
        by_leaf, by_segments, by_packets, constant = self.coefficients
        margin = by_leaf * leaf_odds + by_segments * segment_odds + constant
        needed = -by_packets * np.log(np.arange(1, LAST_POSITION + 1))
        position = np.searchsorted(needed, margin)
        rescued = (tree.sizes * tree.shares[leaves, own])[:, None] * self.confusion[own]
        rescued[leaves, own], position[leaves, own] = 0, LAST_POSITION

        always = position.min(axis=1)
        position[leaves, own] = 0
        general = np.flatnonzero(always)
        leaf, label = np.nonzero(position > always[:, None])
        rows = np.concatenate(
            [
                np.column_stack([general, np.full(len(general), ANY_LABEL), always[general]]),
                np.column_stack([leaf, label, position[leaf, label]]),
            ]
        )
        worth = np.concatenate([rescued[general].sum(axis=1), rescued[leaf, label]])
        kept = np.sort(np.argsort(-worth, kind="stable")[:HOLDS])
        return dataclasses.replace(tree.policy, holds=rows[kept].astype(np.int32))


def with_early_holds(policy: Policy, leaf: Ints, packets: NDArray[np.integer]) -> Policy:
    """Let each leaf speak until the window is full, as far as there is room and none of its flows ends that soon.

    The hand-over is learnt from how flows end, and so knows nothing of a verdict on a bare handshake.
    """
    until = np.full(len(policy.label), WINDOW - 1)
    np.minimum.at(until, leaf, packets - 1)
    flows = np.bincount(leaf, minlength=len(until))
    until[flows < FEW_FLOWS] = until.min()
    holds = {(own, label): last for own, label, last in policy.holds.tolist() if last > until[own]}
    # Leaves that have just lost a row come first, so that they are sure of room.
    had_none = ~np.isin(np.arange(len(until)), policy.holds[policy.holds[:, 2] <= until[policy.holds[:, 0]], 0])
    for own in np.lexsort((-flows, had_none)).tolist():
        if until[own] and len(holds) < HOLDS:
            holds.setdefault((own, ANY_LABEL), until[own])
    rows = np.array([(*key, last) for key, last in sorted(holds.items())], np.int32)
    return dataclasses.replace(policy, holds=rows.reshape(-1, 3))


def learn_handover(tree: HeaderTree, opinions: Opinions, truth: Ints) -> Handover | None:
    """From flows that neither classifier was trained on. None where they give no reason to overrule the segments."""
    classes = tree.shares.shape[1]
    decided = opinions.verdict >= 0
    leaf, verdict, packets, truth = (part[decided] for part in (*dataclasses.astuple(opinions), truth))
    own = tree.policy.label[leaf]
    if len(tree.sizes) == 1 or not ((own == truth) & (verdict != truth)).any():
        return None
    right = ((verdict == truth).sum() + 1) / (len(truth) + 2)
    counts = CONFUSION_SMOOTHING * np.where(np.eye(classes), right, (1 - right) / (classes - 1))
    np.add.at(counts, (truth, verdict), 1)
    totals = counts.sum(axis=1)

    def chance(of: Ints) -> Floats:
        """Leaving the flow itself out, which would otherwise give its class away."""
        return (counts[of, verdict] - (truth == of)) / (totals[of] - (truth == of))

    leaf_odds = np.log(tree.shares[leaf, own] / tree.shares[leaf, verdict])
    evidence = np.column_stack([leaf_odds, np.log(chance(own) / chance(verdict)), np.log(packets), np.ones(len(own))])
    disputed = (own == truth) != (verdict == truth)
    weights = totals.mean() / totals[truth]
    coefficients = _logistic(evidence[disputed], (own == truth)[disputed].astype(float), weights[disputed])
    return Handover(counts / totals[:, None], coefficients)


def _logistic(evidence: Floats, outcome: Floats, weights: Floats) -> Floats:
    def loss(coefficients: Floats) -> tuple[float, Floats]:
        margin, drift = evidence @ coefficients, coefficients - NAIVE_BAYES
        value = weights @ (np.logaddexp(0, margin) - outcome * margin) + PULL / 2 * drift @ drift
        return value, evidence.T @ (weights * (expit(margin) - outcome)) + PULL * drift

    # A hold lasts up to a packet, so more packets may only count for the segments.
    return minimize(loss, NAIVE_BAYES, jac=True, bounds=[(0, None), (0, None), (None, 0), (None, None)]).x
