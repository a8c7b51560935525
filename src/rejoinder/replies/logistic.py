"""A logistic model that is saved as plain numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rejoinder.core.arrays import Floats


@dataclass(frozen=True)
class Logistic:
    weights: list[float]
    bias: float

    def __call__(self, features: Sequence[Sequence[float]]) -> Floats:
        return np.asarray(0.5 + 0.5 * np.tanh((np.dot(features, self.weights) + self.bias) / 2))

    @classmethod
    def fit(cls, features: Floats, targets: Floats, weights: Floats) -> Self:
        """Targets may lie between 0 and 1."""
        from sklearn.linear_model import LogisticRegression  # Slow to import.

        fitted = LogisticRegression(solver="newton-cholesky").fit(
            np.vstack([features, features]),
            np.repeat([1, 0], len(features)),
            np.concatenate([weights * targets, weights * (1 - targets)]),
        )
        return cls(fitted.coef_[0].tolist(), float(fitted.intercept_[0]))
