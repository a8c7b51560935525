"""The shape of a memory network, and stories as the word numbers that it reads.

Shapes: B stories, S sentences, N words in all of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import chain
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from rejoinder.core.arrays import Floats, Ints, SparseRows

Sentence = tuple[int, ...]


@dataclass(frozen=True)
class Shape:
    """A network's sizes. A table has a row for each age of a memory, then one for each word."""

    hops: Annotated[int, Field(ge=1, le=10)] = 3  # rounds of attention
    dimensions: Annotated[int, Field(ge=2, le=512)] = 20  # of an embedding
    memories: Annotated[int, Field(ge=1, le=500)] = 50  # the newest statements that are kept
    tying: Literal["adjacent", "layer-wise"] = "adjacent"  # With layer-wise, hops share tables.
    position: bool = True  # Encode the order of words.
    temporal: bool = True  # Encode the order of statements.

    @property
    def shape(self) -> "Shape":
        """The shape alone, without the fields that a subclass adds."""
        return Shape(**{field.name: getattr(self, field.name) for field in fields(Shape)})

    @property
    def tables(self) -> int:
        """The number of tables. The first embeds the question (B), the last the answers (W)."""
        return self.hops + 1 if self.tying == "adjacent" else 4

    @property
    def reads(self) -> list[tuple[int, int]]:
        """The tables that serve each hop as A and as C."""
        return [(h, h + 1) if self.tying == "adjacent" else (1, 2) for h in range(self.hops)]

    @property
    def slopes(self) -> Floats:
        """Position encoding multiplies coordinate k of word j by 1 + slopes[k] * positions[j].

        That is twice the paper's l_kj, which is the scale of its authors' code.
        """
        shares = np.arange(1, self.dimensions + 1, dtype=np.float32) / self.dimensions
        return (4 * shares - 2) * self.position


class Sentences(NamedTuple):
    sizes: Ints  # [S]
    rows: Ints  # [N] of a table
    positions: Floats  # [N] j/J - 1/2
    weights: Floats  # [N]

    @property
    def starts(self) -> Ints:
        return np.asarray(self.sizes.cumsum() - self.sizes)

    def dated(self, ages: Ints) -> "Sentences":
        """Add the temporal encoding: each sentence's age is one more word, with no position."""
        at = self.starts
        return Sentences(
            self.sizes + 1,
            np.insert(self.rows, at, ages),
            np.insert(self.positions, at, 0),
            np.insert(self.weights, at, 1),
        )


class Batch(NamedTuple):
    questions: Sentences  # [B]
    memories: Sentences  # [S], story by story, newest first
    stories: Ints  # [S] to which each memory belongs
    slots: Ints  # [S] within its story


class Texts:
    """Sentences, each distinct one kept once. If `length_normalized`, all weigh about the same."""

    def __init__(
        self, sentences: Sequence[Sentence], shape: Shape, length_normalized: bool = False
    ) -> None:
        numbers: dict[Sentence, int] = {}
        self._numbers = np.array([numbers.setdefault(s, len(numbers)) for s in sentences], int)
        sizes = np.array([*map(len, numbers)], int)
        starts = np.append(0, sizes.cumsum())
        positions = (np.arange(starts[-1]) - starts[:-1].repeat(sizes) + 1) / sizes.repeat(sizes)
        rows = np.fromiter(chain.from_iterable(numbers), int) + shape.memories
        self._distinct = SparseRows(starts, rows, positions.astype(np.float32) - 0.5)
        self._power = -0.5 if length_normalized else 0

    def take(self, which: Ints) -> Sentences:
        sizes, rows, positions = self._distinct.take(self._numbers[which])
        weights = sizes.repeat(sizes).astype(np.float32) ** self._power
        return Sentences(sizes, rows, positions, weights)


class Stories:
    """Stories: statements, oldest first, then a question. What exceeds the memory is dropped."""

    def __init__(
        self, stories: Sequence[Sequence[Sentence]], shape: Shape, length_normalized: bool = False
    ) -> None:
        backwards = [story[::-1][: shape.memories + 1] for story in stories]
        self._texts = Texts([*chain.from_iterable(backwards)], shape, length_normalized)
        self._shape = shape
        sizes = np.array([*map(len, backwards)], int)
        self._questions, self._counts = sizes.cumsum() - sizes, sizes - 1

    def take(self, which: Ints, noise: float = 0, rng: np.random.Generator | None = None) -> Batch:
        questions, counts = self._questions[which], self._counts[which]
        stories = np.arange(len(which)).repeat(counts)
        slots = np.arange(len(stories)) - (counts.cumsum() - counts)[stories]
        memories = self._texts.take(questions[stories] + 1 + slots)
        if self._shape.temporal:
            ages = slots + _blanks_since(counts, noise, rng)[stories, slots] if rng else slots
            memories = memories.dated(np.minimum(ages, self._shape.memories - 1))
        return Batch(self._texts.take(questions), memories, stories, slots)


def _blanks_since(counts: Ints, noise: float, rng: np.random.Generator) -> Ints:
    """Scatter empty memories at random. Return how many are newer than each slot: [B, slots]."""
    owners = np.arange(len(counts)).repeat(rng.integers(np.ceil(noise * counts).astype(int) + 1))
    blanks = np.zeros((len(counts), counts.max() + 1), int)
    np.add.at(blanks, (owners, rng.integers(counts[owners] + 1)), 1)
    return blanks.cumsum(1)
