"""How much a past reply still counts, so that last year's policy fades."""

from collections.abc import Sequence

import numpy as np

from rejoinder.arrays import Floats
from rejoinder.examples.history import Example

HALF_LIFE = np.timedelta64(90, "D")
_LEAST_WEIGHT = 1 / 32  # A subject that nobody has raised lately must keep its answer.
_PRESENT = 0.98  # the quantile of times that counts as now, in case a few clocks were wrong


def recency(examples: Sequence[Example]) -> Floats:
    """Return a weight for each example: 1 for the history's newest, and for undated ones."""
    times = np.array([(e.time or "NaT").removesuffix("Z") for e in examples], "datetime64[s]")
    dated = np.sort(times[~np.isnat(times)])
    if not len(dated):
        return np.ones(len(examples), np.float32)
    halvings = np.nan_to_num((dated[int(_PRESENT * len(dated))] - times) / HALF_LIFE)
    return np.asarray(np.maximum(0.5 ** halvings.clip(0, 64), _LEAST_WEIGHT), np.float32)
