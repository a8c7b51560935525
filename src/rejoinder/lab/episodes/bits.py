"""Generated tasks on vectors of random bits (Graves, Wayne and Danihelka 2014).

A task's `vectors` are the bits that it shows, [rows, vectors, bits], before any marks are added.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rejoinder.core.arrays import Flags
from rejoinder.core.errors import InputError
from rejoinder.lab.episodes import Episodes

MAX_LENGTH = 200

_HELD_OUT = 256
_ITEM = 3  # vectors


@dataclass(frozen=True)
class BitTask(ABC):
    length: int  # the longest that is drawn

    bits: ClassVar[int]
    marks: ClassVar[tuple[str, ...]]  # Each has an input of its own, after the bits.
    shortest: ClassVar[int]
    most_vectors: ClassVar[int]

    def __post_init__(self) -> None:
        if not self.shortest <= self.length <= MAX_LENGTH:
            raise InputError(f"The length is {self.length}; use {self.shortest} to {MAX_LENGTH}.")

    @abstractmethod
    def vectors(self, rng: np.random.Generator, rows: int, length: int) -> Flags: ...

    @abstractmethod
    def episodes(self, vectors: Flags) -> Episodes: ...

    @property
    def widths(self) -> tuple[int, int]:
        return self.bits + len(self.marks), self.bits

    @property
    def most_steps(self) -> int:
        return int(next(self.held_out(1)).inputs.shape[1])

    def draw(self, rng: np.random.Generator, rows: int, reach: float) -> Episodes:
        longest = self.shortest + math.ceil(reach * (self.length - self.shortest))
        length = int(rng.integers(self.shortest, longest + 1))
        return self.episodes(self.vectors(rng, rows, length))

    def held_out(self, rows: int) -> Iterator[Episodes]:
        return self.unseen(2**32, _HELD_OUT, rows)  # beyond the seeds that a test can have

    def unseen(self, seed: int, cases: int, rows: int) -> Iterator[Episodes]:
        """Yield batches of the full length, from another stream than training has at this seed."""
        (rng,) = np.random.default_rng(seed).spawn(1)
        for done in range(0, cases, rows):
            yield self.episodes(self.vectors(rng, min(rows, cases - done), self.length))

    def parse(self, line: str) -> Episodes:
        """Read vectors of 0 and 1 with spaces between them."""
        written = line.split()
        if len(written) > self.most_vectors:
            raise InputError(f"There are over {self.most_vectors} vectors. Give fewer.")
        for vector in written:
            if len(vector) != self.bits or vector.strip("01"):
                raise InputError(
                    f"{vector!r:.40} is no vector. Write {self.bits} bits, "
                    f"as in {'10110010'[: self.bits]}, with a space before the next."
                )
        return self.episodes(np.array([[[bit == "1" for bit in vector] for vector in written]]))

    def labels(self, episodes: Episodes) -> list[str]:
        """Name what the first row shows at each step."""
        return [
            "" if is_scored else self._label(step > 0)
            for step, is_scored in zip(episodes.inputs[0], episodes.is_scored[0], strict=True)
        ]

    def _label(self, step: Flags) -> str:
        marks = step[self.bits :]
        return self.marks[marks.argmax()] if marks.any() else spelled(step[: self.bits])

    def _laid_out(self, parts: list[Flags | str], targets: Flags) -> Episodes:
        """Show vectors and marks in turn, and then nothing while the targets are due."""
        rows, due, _ = targets.shape
        steps = sum(1 if isinstance(part, str) else part.shape[1] for part in parts) + due
        inputs, at = np.zeros((rows, steps, self.widths[0]), np.float32), 0
        for part in parts:
            if isinstance(part, str):
                inputs[:, at, self.bits + self.marks.index(part)] = 1
                at += 1
            else:
                # As -1 and 1, since a vector of zeros would look like the blank that follows.
                inputs[:, at : at + part.shape[1], : self.bits] = np.where(part, 1, -1)
                at += part.shape[1]
        return Episodes(inputs, np.tile(np.arange(steps) >= at, (rows, 1)), np.vstack([*targets]))


class Copy(BitTask):
    """See `length` vectors, and then repeat them."""

    bits, marks, shortest = 8, ("end",), 1
    most_vectors = MAX_LENGTH

    def vectors(self, rng: np.random.Generator, rows: int, length: int) -> Flags:
        return rng.random((rows, length, self.bits)) < 0.5

    def episodes(self, vectors: Flags) -> Episodes:
        return self._laid_out([vectors, "end"], vectors)


class Recall(BitTask):
    """See `length` items of three vectors and then one of them again, and give the next item."""

    bits, marks, shortest = 6, ("item", "query"), 2
    most_vectors = _ITEM * (MAX_LENGTH + 1)

    def vectors(self, rng: np.random.Generator, rows: int, length: int) -> Flags:
        items = rng.random((rows, length, _ITEM, self.bits)) < 0.5
        queries = items[np.arange(rows), rng.integers(length - 1, size=rows)]
        return np.concatenate([items.reshape(rows, -1, self.bits), queries], 1)

    def episodes(self, vectors: Flags) -> Episodes:
        rows, count, _ = vectors.shape
        if count % _ITEM or count < _ITEM * (self.shortest + 1):
            raise InputError("Give two or more items of three vectors each, and then the query.")
        groups = vectors.reshape(rows, -1, _ITEM, self.bits)
        items, queries = groups[:, :-1], groups[:, -1]
        is_asked = (items[:, :-1] == queries[:, None]).all((2, 3))
        if not is_asked.any(1).all():
            raise InputError("No item follows the query. End with an earlier item's three vectors.")
        shown = [part for item in items.swapaxes(0, 1) for part in ("item", item)]
        following = items[np.arange(rows), is_asked.argmax(1) + 1]
        return self._laid_out([*shown, "query", queries, "query"], following)


BIT_TASKS: dict[str, type[BitTask]] = {"copy": Copy, "recall": Recall}


def spelled(vector: Flags) -> str:
    return "".join("01"[bit] for bit in vector.tolist())
