"""FPHTC's teacher: gradient-boosted trees that learn from a few true labels and label the other flows."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

from seglab.extras import require
from seglab.learn.header_tree import Examples
from seglab.learn.settings import Booster
from seglab.learn.statistics import Features
from seglab.model.parts import Ints

Rows = NDArray[np.intp]
ROUNDS, QUICK_ROUNDS = 60, 30
SHRINKAGE = 7.0  # the learning rate times the rounds
LEAVES, FEATURE_SHARE = 20, 0.4
FLOWS_A_THREAD = 50_000  # on fewer, threads cost more than they save
RANDOM_SHARE, DOUBT_BATCHES = 1 / 4, 6
LEAST_CHANCE = 0.02
PREDICTED_AT_ONCE = 65_536
XGBOOST = {"objective": "multi:softprob", "grow_policy": "lossguide", "max_depth": 0, "min_child_weight": 0.1}
LIGHTGBM = {
    "objective": "multiclass",
    "min_data_in_leaf": 4,
    "min_data_in_bin": 1,
    "lambda_l2": 0.1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


@dataclass(frozen=True)
class Teacher:
    features: Features
    booster: Booster = "lightgbm"
    seed: int = 0

    def label(self, labels: Ints, taught: Rows) -> Examples:
        """Every flow's label where it is not negative; else the chances that the `taught` flows give its classes."""
        parts = [Examples.certain(labels)]
        classes, predict = self._fit(taught, labels[taught], ROUNDS)
        for rows in _batches(np.flatnonzero(labels < 0)):
            chances = predict(rows)
            row, column = np.nonzero(chances >= np.minimum(LEAST_CHANCE, chances.max(axis=1, keepdims=True)))
            parts.append(Examples(rows[row], classes[column], chances[row, column]))
        return Examples(*(np.concatenate(arrays) for arrays in zip(*(vars(p).values() for p in parts), strict=True)))

    def choose(self, candidates: Rows, count: int, ask: Callable[[Rows], Ints]) -> Rows:
        """The `count` flows to label: some at random, then those that the teacher doubts most, a batch at a time.

        `ask` returns true labels, and is called on chosen flows alone.
        """
        left = np.random.default_rng(self.seed).permutation(candidates)
        sizes = np.linspace(max(1, RANDOM_SHARE * count), count, DOUBT_BATCHES + 1).round().astype(int)
        chosen, left = left[: sizes[0]], left[sizes[0] :]
        for batch in np.diff(np.unique(sizes)):
            classes, predict = self._fit(chosen, ask(chosen), QUICK_ROUNDS)
            if len(classes) > 1:
                margins = [np.diff(np.sort(predict(rows))[:, -2:]).ravel() for rows in _batches(left)]
                margin = np.concatenate(margins)
                left = left[_most_doubted_first(margin)]
            chosen, left = np.concatenate([chosen, left[:batch]]), left[batch:]
        return chosen

    def _fit(self, rows: Rows, labels: Ints, rounds: int) -> tuple[Ints, Callable[[Rows], NDArray[np.float64]]]:
        """The classes seen, and a function from flows to their chances of each. Every class weighs the same."""
        classes, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        if len(classes) == 1:
            return classes, lambda asked: np.ones((len(asked), 1))
        weights = (counts.mean() / counts)[codes]
        threads = 1 + len(self.features) // FLOWS_A_THREAD
        shared = {
            "num_class": len(classes),
            "learning_rate": SHRINKAGE / rounds,
            "max_leaves": LEAVES,
            "colsample_bytree": FEATURE_SHARE,
            "seed": self.seed,
            "nthread": min(threads, cpu_count()),
        }
        library = load_booster(self.booster)
        if self.booster == "xgboost":
            trees = library.train(shared | XGBOOST, library.DMatrix(self.features[rows], codes, weight=weights), rounds)
            return classes, lambda asked: trees.inplace_predict(self.features[asked])
        trees = library.train(shared | LIGHTGBM, library.Dataset(self.features[rows], codes, weight=weights), rounds)
        return classes, lambda asked: trees.predict(self.features[asked], num_threads=shared["nthread"])


def load_booster(booster: Booster) -> ModuleType:
    require("teacher" if booster == "lightgbm" else booster)
    return importlib.import_module(booster)


def _most_doubted_first(margin: NDArray[np.float64]) -> Rows:
    """Flows with the very same margin are twins to the teacher, so one of each comes before any second."""
    repeated = np.ones(len(margin), np.bool_)
    repeated[np.unique(margin, return_index=True)[1]] = False
    return np.lexsort((margin, repeated))


def _batches(rows: Rows) -> list[Rows]:
    return [rows[start : start + PREDICTED_AT_ONCE] for start in range(0, len(rows), PREDICTED_AT_ONCE)]
