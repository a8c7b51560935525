"""What a metric takes and returns.

A metric counts something in each item, and scores the sum of those counts. So a score over any
resampling of the items costs one matrix product, and one bootstrap and one paired test serve all.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.metrics.settings import Settings, Tokens
from rejoinder.metrics.vectors import WordVectors


class Thesaurus(Protocol):
    version: str

    def base_forms(self, word: str) -> frozenset[str]: ...

    def synonyms(self, word: str) -> frozenset[str]: ...


@dataclass(frozen=True, eq=False)
class Corpus:
    """Tokenized items, and all else that a metric may need."""

    hypotheses: Sequence[Tokens]
    references: Sequence[Sequence[Tokens]]
    settings: Settings
    background: Sequence[Tokens]  # the texts that say how common a word is
    background_name: str
    vectors: WordVectors | None
    wordnet: Thesaurus | None

    def pairs(self) -> Iterable[tuple[Tokens, Sequence[Tokens]]]:
        return zip(self.hypotheses, self.references, strict=True)


@dataclass(frozen=True)
class Tally:
    """A metric's counts for each item, and how to score their sum."""

    counts: Any  # [items, kinds], a NumPy or a SciPy array
    score: Callable[[Floats], Floats]  # from sums [..., kinds] to scores [...]
    items: Floats  # each item's own score
    settings: Mapping[str, object]  # for the signature
    limits: tuple[float, float] = (0, 1)

    @classmethod
    def mean(
        cls,
        values: Sequence[float] | Floats,
        settings: Mapping[str, object] | None = None,
        limits: tuple[float, float] = (-np.inf, np.inf),
    ) -> "Tally":
        """Return the tally of a metric that is the mean of its items' scores."""
        items = np.asarray(values, float)
        counts = np.column_stack([items, np.ones(len(items))])
        return cls(counts, first_over_second, items, settings or {}, limits)

    @property
    def total(self) -> float:
        return float(self.score(self.counts.sum(0)))

    def part(self, rows: slice) -> "Tally":
        return replace(self, counts=self.counts[rows], items=self.items[rows])


Metric = Callable[[Corpus], Tally]


def first_over_second(sums: Floats) -> Floats:
    return sums[..., 0] / np.maximum(sums[..., 1], 1)
