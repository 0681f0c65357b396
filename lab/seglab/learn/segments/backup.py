"""The backup tree: a decision tree on a flow's first four lengths, for flows that no segment matches."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from seglab.learn.segments.windows import FIELD_TOPS, FIELDS, POSITION, Lengths, window_keys
from seglab.limits import WINDOW
from seglab.model.parts import BACKUP_WEIGHT, Ints, Segments
from seglab.model.tcam import entry_rows

DEPTH = 10


def backup_tree(lengths: Lengths, labels: Ints, *, entries: int, rows: int, seed: int = 0) -> Segments:
    """The leaves, as entries for packet 4, of the largest tree within that many entries and TCAM rows."""
    reach = np.count_nonzero(lengths, axis=1) >= WINDOW
    cells = window_keys(lengths[reach, :WINDOW])[WINDOW - 1 :: WINDOW, :WINDOW]
    while reach.any() and entries >= 2:
        tree = DecisionTreeClassifier(
            max_depth=DEPTH, max_leaf_nodes=entries, class_weight="balanced", random_state=seed
        )
        leaves = _leaves(tree.fit(cells, labels[reach]))
        used = int(entry_rows(leaves.low, leaves.high).sum())
        if used <= rows:
            return leaves
        entries = len(leaves.label) * rows // used
    bounds, none = np.empty((0, FIELDS), np.int32), np.empty(0, np.int32)
    return Segments(bounds, bounds, none, none)


def _leaves(fitted: DecisionTreeClassifier) -> Segments:
    tree = fitted.tree_
    low, high = np.zeros((tree.node_count, FIELDS), np.int32), np.tile(FIELD_TOPS, (tree.node_count, 1))
    low[:, POSITION] = high[:, POSITION] = WINDOW
    for node in np.flatnonzero(tree.children_left >= 0):
        children = left, right = [tree.children_left[node], tree.children_right[node]]
        low[children], high[children] = low[node], high[node]
        high[left, tree.feature[node]] = int(tree.threshold[node])
        low[right, tree.feature[node]] = int(tree.threshold[node]) + 1
    leaf = tree.children_left < 0
    label = fitted.classes_[tree.value[leaf, 0].argmax(axis=1)].astype(np.int32)
    return Segments(low[leaf], high[leaf], label, np.full_like(label, BACKUP_WEIGHT))
