"""Episodes: sequences of input vectors, in which only some steps are to be answered."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from rejoinder.core.arrays import Flags, Floats, Ints


class Episodes(NamedTuple):
    inputs: Floats  # [rows, steps, inputs]
    is_scored: Flags  # [rows, steps]
    targets: Flags | Ints  # for each scored step, bits [scored, outputs] or a class [scored]

    def take(self, rows: slice) -> "Episodes":
        is_taken = np.zeros_like(self.is_scored)
        is_taken[rows] = True
        targets = self.targets[is_taken[self.is_scored]]
        return Episodes(self.inputs[rows], self.is_scored[rows], targets)

    def answers(self, logits: Floats) -> Flags | Ints:
        """Read a network's [rows, steps, outputs] as answers shaped like the targets."""
        scored = logits[self.is_scored]
        return scored > 0 if self.targets.ndim == 2 else np.asarray(scored.argmax(1))

    def mistakes(self, logits: Floats) -> Flags:
        return np.asarray(self.answers(logits) != self.targets)


class Dataset(Protocol):
    """What a network is trained on."""

    @property
    def widths(self) -> tuple[int, int]:
        """The sizes of one step's input and output."""

    @property
    def most_steps(self) -> int: ...

    def draw(self, rng: np.random.Generator, rows: int, reach: float) -> Episodes:
        """Return a batch. A `reach` below 1 keeps to that share of the lengths, shortest first."""

    def held_out(self, rows: int) -> Iterable[Episodes]:
        """Return the same batches each time."""
