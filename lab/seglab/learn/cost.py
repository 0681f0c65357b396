"""FPHTC's trade-off between the policy's error and the cost of labelling a share λ of n flows by DPI.

    C(λ) = K (λ^a P + F) / (nλ)^a + nλc

P and F are the capacities of policy and teacher, and K a constant. Only the products KP and KF matter.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

RATES = np.linspace(0.5, 1, 51)


@dataclass(frozen=True)
class CostModel:
    flows: int  # n
    rate: float  # a, the policy's rate of learning
    policy_capacity: float  # KP
    teacher_capacity: float  # KF
    label_cost: float  # c, in units of error

    def error(self, share: float) -> float:
        return (share**self.rate * self.policy_capacity + self.teacher_capacity) / (self.flows * share) ** self.rate

    def cost(self, share: float) -> float:
        return self.error(share) + self.flows * share * self.label_cost

    @property
    def best_share(self) -> float:
        """λ*, where the cost's derivative is zero, kept between one flow and all of them."""
        labels = (self.rate * self.teacher_capacity / self.label_cost) ** (1 / (1 + self.rate))
        return min(max(labels, 1), self.flows) / self.flows


def fit_cost_model(flows: int, labels: Sequence[int], errors: Sequence[float], label_cost: float) -> CostModel:
    """The model nearest, by least squares, to the errors measured with so many labels."""
    fits = []
    for rate in RATES.tolist():
        terms = np.column_stack([np.full(len(labels), flows**-rate), np.power(labels, -rate)])
        (policy, teacher), residual = nnls(terms, errors)
        fits.append((residual, CostModel(flows, rate, float(policy), float(teacher), label_cost)))
    return min(fits, key=lambda fit: fit[0])[1]
