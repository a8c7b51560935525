"""Names and small tools for the NumPy arrays that pass between packages."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from operator import mul
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]


def largest(values: Floats, count: int) -> Ints:
    """Return the positions of the largest values, best first."""
    if len(values) <= count:
        return np.argsort(-values, kind="stable")
    (best,) = (values >= np.partition(values, -count)[-count]).nonzero()  # beats argpartition
    return np.asarray(best[np.argsort(-values[best], kind="stable")[:count]])


def softmax(logits: Floats) -> Floats:
    """Return probabilities, which are all 0 if every logit is minus infinity."""
    chances = np.exp(logits - max(logits.max(), -1e30), dtype=float)
    return np.asarray(chances / (chances.sum() or 1))


def unit(vectors: Floats) -> Floats:
    """Scale each vector to length one. One of zeros stays as it is."""
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-12)[..., None])


def nest(prefix: str, arrays: Arrays) -> Arrays:
    """Put a prefix on every name, so that several owners' arrays can share one file."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    """Take back the arrays that `nest` put under a prefix."""
    start = f"{prefix}."
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}


def flattened(owner: Any) -> Arrays:
    """Return all the arrays in a dataclass or a dict, and in those that it holds, by their path."""
    is_dict = isinstance(owner, dict)
    parts = owner if is_dict else {f.name: getattr(owner, f.name) for f in fields(owner)}
    arrays: Arrays = {}
    for name, part in parts.items():
        is_leaf = isinstance(part, np.ndarray | int)
        arrays |= {name: np.atleast_1d(part)} if is_leaf else nest(name, flattened(part))
    return arrays


@dataclass(frozen=True)
class Ragged:
    """Lists of numbers, end to end."""

    starts: Ints
    items: Ints

    @classmethod
    def of(cls, rows: Sequence[Sequence[int] | Ints], kind: type) -> "Ragged":
        items = np.concatenate([np.zeros(0, kind), *(np.asarray(row, kind) for row in rows)])
        return cls(np.cumsum([0, *map(len, rows)]), items)

    def row(self, row: int) -> Ints:
        return self.items[self.starts[row] : self.starts[row + 1]]

    def keeping(self, kept: Flags) -> "Ragged":
        sizes = np.diff(self.starts)
        return Ragged(np.append(0, sizes[kept].cumsum()), self.items[kept.repeat(sizes)])

    def followed_by(self, other: "Ragged") -> "Ragged":
        starts = np.append(self.starts, other.starts[1:] + self.starts[-1])
        return Ragged(starts, np.append(self.items, other.items))


@dataclass(frozen=True)
class SparseRows:
    """Rows of (column, value) pairs. SciPy builds them; reading a few is quicker without it."""

    starts: Ints
    columns: Ints
    values: Floats

    @classmethod
    def from_scipy(cls, matrix: Any) -> "SparseRows":
        rows = matrix.tocsr()
        return cls(rows.indptr, rows.indices, rows.data.astype(np.float32))

    @classmethod
    def of(cls, rows: Ints, columns: Ints, values: Floats, height: int) -> "SparseRows":
        """Gather entries given in any order. Those in the same cell are kept apart."""
        order = np.argsort(rows, kind="stable")
        starts = np.append(0, np.bincount(rows, minlength=height).cumsum()).astype(np.int32)
        return cls(starts, columns[order].astype(np.int32), values[order].astype(np.float32))

    @classmethod
    def within(cls, arrays: Arrays, prefix: str) -> "SparseRows":
        """Take the rows that `nest` put under a prefix."""
        return cls(*(arrays[f"{prefix}.{name}"] for name in ("starts", "columns", "values")))

    def extended(self, columns: Ints) -> "SparseRows":
        """Add a row for each of these columns, holding a one there."""
        starts = np.append(self.starts, self.starts[-1] + np.arange(1, len(columns) + 1))
        ones = np.ones(len(columns), np.float32)
        return SparseRows(starts, np.append(self.columns, columns), np.append(self.values, ones))

    def row(self, row: int) -> Ints:
        """Return the columns of one row."""
        return self.columns[self.starts[row] : self.starts[row + 1]]

    def take(self, rows: Ints) -> tuple[Ints, Ints, Floats]:
        """Return these rows' sizes, then their columns and their values, end to end."""
        first = self.starts.take(rows)
        sizes = self.starts.take(rows + 1) - first
        positions = (first - sizes.cumsum() + sizes).repeat(sizes)
        positions += np.arange(len(positions))
        return sizes, self.columns.take(positions), self.values.take(positions)

    def keeping(self, kept: Flags) -> "SparseRows":
        sizes, columns, values = self.take(np.flatnonzero(kept))
        return SparseRows(np.append(0, sizes.cumsum()), columns, values)

    def followed_by(self, other: "SparseRows") -> "SparseRows":
        starts = np.append(self.starts, other.starts[1:] + self.starts[-1])
        columns = np.append(self.columns, other.columns)
        return SparseRows(starts, columns, np.append(self.values, other.values))

    def add_to(self, total: Floats, rows: Ints, weights: Floats) -> None:
        """Add the weighted sum of these rows to a dense vector."""
        sizes, columns, values = self.take(rows)
        np.add.at(total, columns, values * weights.astype(np.float32).repeat(sizes))


@dataclass(frozen=True)
class Logistic:
    """A logistic regression that is saved as plain numbers."""

    weights: list[float]
    bias: float

    def __call__(self, features: Sequence[Sequence[float]]) -> Floats:
        return np.asarray(0.5 + 0.5 * np.tanh((np.dot(features, self.weights) + self.bias) / 2))

    def of(self, rows: Sequence[Sequence[float]]) -> list[float]:
        """Return the probabilities of a few rows. For so few, NumPy would be slower."""
        logits = (sum(map(mul, row, self.weights)) + self.bias for row in rows)
        return [0.5 + 0.5 * math.tanh(logit / 2) for logit in logits]

    @classmethod
    def fit(cls, features: Floats, targets: Floats) -> Self:
        """Fit to targets that may lie anywhere from 0 to 1, with a unit prior on the weights."""
        from scipy.optimize import minimize  # Slow to import.
        from scipy.special import expit

        x = np.column_stack([features, np.ones(len(features))])
        prior = np.diag([1.0] * features.shape[1] + [0.0])

        def loss(w: Floats) -> tuple[float, Floats]:
            value = (np.logaddexp(0, x @ w) - targets * (x @ w)).sum() + w @ prior @ w / 2
            return value, (expit(x @ w) - targets) @ x + prior @ w

        def hessian(w: Floats) -> Floats:
            return np.asarray(x.T * (expit(x @ w) * expit(-x @ w)) @ x + prior)

        best = minimize(loss, np.zeros(len(prior)), method="trust-exact", jac=True, hess=hessian).x
        return cls(best[:-1].tolist(), float(best[-1]))
