"""Names for the NumPy arrays that pass between packages."""

from typing import Any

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
    best = np.argpartition(values, -count)[-count:]
    return best[np.argsort(-values[best], kind="stable")]


def nest(prefix: str, arrays: Arrays) -> Arrays:
    """Put a prefix on every name, so that several owners' arrays can share one file."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    """Take back the arrays that `nest` put under a prefix."""
    start = f"{prefix}."
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}
