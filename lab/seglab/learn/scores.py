"""How right a set of verdicts is. Classes are indices, and a negative verdict is simply wrong."""

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.integer]


def accuracy(truth: Labels, predicted: Labels) -> float:
    return float((truth == predicted).mean())


def balanced_accuracy(truth: Labels, predicted: Labels) -> float:
    """The mean recall of the classes that occur."""
    flows = np.bincount(truth)
    return float((np.bincount(truth, truth == predicted)[flows > 0] / flows[flows > 0]).mean())


def macro_f1(truth: Labels, predicted: Labels) -> float:
    """The mean F1 of the classes that occur or are predicted, as in scikit-learn."""
    mentions = np.bincount(np.concatenate([truth, predicted[predicted >= 0]]))
    right = np.bincount(truth, truth == predicted, len(mentions))
    return float((2 * right[mentions > 0] / mentions[mentions > 0]).mean())
