"""How much a past reply still counts, so that last year's policy fades."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rejoinder.core.arrays import Floats
from rejoinder.examples.history import Example

HALF_LIFE = np.timedelta64(90, "D")
_MIN_WEIGHT = 1 / 32  # A subject that nobody has raised lately must keep its answer.
_PRESENT = 0.98  # the quantile of times that counts as now, in case a few clocks were wrong


def recency(examples: Sequence[Example]) -> Floats:
    """Return a weight for each example: 1 for the history's newest, and for undated ones."""
    return weights_by_age(times_of(examples))


def times_of(examples: Sequence[Example]) -> NDArray[np.datetime64]:
    return np.array([(e.time or "NaT").removesuffix("Z") for e in examples], "datetime64[s]")


def weights_by_age(times: NDArray[np.datetime64]) -> Floats:
    dated = np.sort(times[~np.isnat(times)])
    if not len(dated):
        return np.ones(len(times), np.float32)
    halvings = np.nan_to_num((dated[int(_PRESENT * len(dated))] - times) / HALF_LIFE)
    return np.asarray(np.maximum(0.5 ** halvings.clip(0, 64), _MIN_WEIGHT), np.float32)
