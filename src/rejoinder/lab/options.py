"""What the lab's modules share: the mark of its folders, and how a model is to be measured."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from rejoinder.core.draft import DraftOptions
from rejoinder.core.errors import InputError

T = TypeVar("T")

MARK = "lab"  # A file that shows a folder to be ours, since saving clears old versions away.
MAX_SAMPLES = 100_000  # from a model that writes from noise


@dataclass(frozen=True)
class TestOptions:
    drafting: DraftOptions
    cases: int | None = None  # None takes them all

    def __post_init__(self) -> None:
        if self.cases is not None and self.cases < 1:
            raise InputError(f"--cases is {self.cases}; use 1 or more.")

    def sample(self, cases: Sequence[T]) -> Sequence[T]:
        """With one seed, a smaller sample is the start of a larger one."""
        shuffled = random.Random(self.drafting.seed).sample(cases, len(cases))
        return cases if self.cases is None else shuffled[: self.cases]
