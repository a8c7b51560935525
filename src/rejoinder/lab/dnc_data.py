"""The DNC's data: tasks on vectors of random bits, and questions about stories.

An episode is a sequence of input vectors, in which only some steps are to be answered.
"""

import math
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from rejoinder.core.arrays import Flags, Floats, Ints
from rejoinder.core.errors import InputError
from rejoinder.text.tokens import fold, words

MAX_LENGTH = 200  # of a generated task
_HELD_OUT_EPISODES = 256
_ITEM_VECTORS = 3

MAX_STEPS = 400  # A longer story loses its beginning.
_MAX_WORDS = 1000  # known, and as many answers
_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.1, 500
_BUCKET_STEPS = 8  # A batch's stories differ by fewer steps than this, to save padding.


class Episodes(NamedTuple):
    """A batch of episodes."""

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


@dataclass(frozen=True)
class BitTask(ABC):
    """A generated task on vectors of random bits (Graves, Wayne and Danihelka 2014).

    Its `vectors` are the bits that it shows, [rows, vectors, bits], before any markers are added.
    """

    length: int  # the longest that is drawn

    bits: ClassVar[int]
    markers: ClassVar[tuple[str, ...]]  # Each has an input of its own, after the bits.
    min_length: ClassVar[int]
    max_vectors: ClassVar[int]

    def __post_init__(self) -> None:
        if not self.min_length <= self.length <= MAX_LENGTH:
            raise InputError(f"The length is {self.length}; use {self.min_length} to {MAX_LENGTH}.")

    @abstractmethod
    def vectors(self, rng: np.random.Generator, rows: int, length: int) -> Flags: ...

    @abstractmethod
    def episodes(self, vectors: Flags) -> Episodes: ...

    @property
    def widths(self) -> tuple[int, int]:
        """The sizes of one step's input and output."""
        return self.bits + len(self.markers), self.bits

    @property
    def max_steps(self) -> int:
        return int(next(self.held_out(1)).inputs.shape[1])

    def draw(self, rng: np.random.Generator, rows: int, length_share: float) -> Episodes:
        """Return a random batch, from the shortest `length_share` of the lengths."""
        longest = self.min_length + math.ceil(length_share * (self.length - self.min_length))
        length = int(rng.integers(self.min_length, longest + 1))
        return self.episodes(self.vectors(rng, rows, length))

    def held_out(self, rows: int) -> Iterator[Episodes]:
        return self.unseen(2**32, _HELD_OUT_EPISODES, rows)  # beyond the seeds that a test can have

    def unseen(self, seed: int, cases: int, rows: int) -> Iterator[Episodes]:
        """Yield batches of the full length, from a random stream that training never uses."""
        (rng,) = np.random.default_rng(seed).spawn(1)
        for done in range(0, cases, rows):
            yield self.episodes(self.vectors(rng, min(rows, cases - done), self.length))

    def parse(self, line: str) -> Episodes:
        """Read vectors of 0 and 1 with spaces between them."""
        written = line.split()
        if len(written) > self.max_vectors:
            raise InputError(f"There are over {self.max_vectors} vectors. Give fewer.")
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
        markers = step[self.bits :]
        return self.markers[markers.argmax()] if markers.any() else format_bits(step[: self.bits])

    def _lay_out(self, parts: list[Flags | str], targets: Flags) -> Episodes:
        """Build episodes: vectors and markers in turn, then blank steps for the targets."""
        rows, due, _ = targets.shape
        steps = sum(1 if isinstance(part, str) else part.shape[1] for part in parts) + due
        inputs, at = np.zeros((rows, steps, self.widths[0]), np.float32), 0
        for part in parts:
            if isinstance(part, str):
                inputs[:, at, self.bits + self.markers.index(part)] = 1
                at += 1
            else:
                # As -1 and 1, since a vector of zeros would look like the blank that follows.
                inputs[:, at : at + part.shape[1], : self.bits] = np.where(part, 1, -1)
                at += part.shape[1]
        return Episodes(inputs, np.tile(np.arange(steps) >= at, (rows, 1)), np.vstack([*targets]))


class Copy(BitTask):
    """See `length` vectors, and then repeat them."""

    bits, markers, min_length = 8, ("end",), 1
    max_vectors = MAX_LENGTH

    def vectors(self, rng: np.random.Generator, rows: int, length: int) -> Flags:
        return rng.random((rows, length, self.bits)) < 0.5

    def episodes(self, vectors: Flags) -> Episodes:
        return self._lay_out([vectors, "end"], vectors)


class Recall(BitTask):
    """See `length` items of three vectors and then one of them again, and give the next item."""

    bits, markers, min_length = 6, ("item", "query"), 2
    max_vectors = _ITEM_VECTORS * (MAX_LENGTH + 1)

    def vectors(self, rng: np.random.Generator, rows: int, length: int) -> Flags:
        items = rng.random((rows, length, _ITEM_VECTORS, self.bits)) < 0.5
        queries = items[np.arange(rows), rng.integers(length - 1, size=rows)]
        return np.concatenate([items.reshape(rows, -1, self.bits), queries], 1)

    def episodes(self, vectors: Flags) -> Episodes:
        rows, count, _ = vectors.shape
        if count % _ITEM_VECTORS or count < _ITEM_VECTORS * (self.min_length + 1):
            raise InputError("Give two or more items of three vectors each, and then the query.")
        groups = vectors.reshape(rows, -1, _ITEM_VECTORS, self.bits)
        items, queries = groups[:, :-1], groups[:, -1]
        is_asked = (items[:, :-1] == queries[:, None]).all((2, 3))
        if not is_asked.any(1).all():
            raise InputError("No item follows the query. End with an earlier item's three vectors.")
        shown = [part for item in items.swapaxes(0, 1) for part in ("item", item)]
        following = items[np.arange(rows), is_asked.argmax(1) + 1]
        return self._lay_out([*shown, "query", queries, "query"], following)


BIT_TASKS: dict[str, type[BitTask]] = {"copy": Copy, "recall": Recall}


def format_bits(vector: Flags) -> str:
    """Write a vector of bits as text, such as 0110."""
    return "".join("01"[bit] for bit in vector.tolist())


class StoryExample(NamedTuple):
    """A story and its question, one word a step. The answer is due at the closing "?"."""

    steps: list[str]
    answer: str

    @classmethod
    def of(cls, story: Sequence[str], question: str, answer: str) -> "StoryExample":
        steps = [word for line in story[-MAX_STEPS:] for word in _sentence(line)]
        return cls([*steps, *words(question), "?"][-MAX_STEPS:], fold(answer))


class StoryLexicon:
    """Numbers the words and the answers. All unknown words share one input."""

    def __init__(self, known: Sequence[str], answers: Sequence[str]) -> None:
        self.known, self.answers = known, answers
        self.widths = len(known) + 1, len(answers)
        self._inputs = {word: index for index, word in enumerate(known)}
        self._outputs = {answer: index for index, answer in enumerate(answers)}

    @classmethod
    def of(cls, cases: Sequence[StoryExample]) -> "StoryLexicon":
        counts = Counter(w for case in cases for w in case.steps), Counter(c.answer for c in cases)
        return cls(*([word for word, _ in count.most_common(_MAX_WORDS)] for count in counts))

    def episodes(self, cases: Sequence[StoryExample]) -> Episodes:
        """Encode a batch. An unknown answer has the target -1, which no output matches."""
        shape = len(cases), max(len(case.steps) for case in cases)
        inputs, is_scored = np.zeros((*shape, self.widths[0]), np.float32), np.zeros(shape, bool)
        for row, (steps, _) in enumerate(cases):
            inputs[row, np.arange(len(steps)), [self._inputs.get(word, -1) for word in steps]] = 1
            is_scored[row, len(steps) - 1] = True
        targets = np.array([self._outputs.get(case.answer, -1) for case in cases])
        return Episodes(inputs, is_scored, targets)

    def batches(self, cases: Sequence[StoryExample], rows: int) -> Iterator[Episodes]:
        ordered = sorted(cases, key=lambda case: len(case.steps))
        return (self.episodes(ordered[at : at + rows]) for at in range(0, len(ordered), rows))


class StoryDataset:
    """A dataset of one task or several. Each task's last questions are held out."""

    def __init__(self, tasks: Sequence[Sequence[StoryExample]]) -> None:
        max_held_out = _MAX_HELD_OUT // len(tasks)
        ends = [len(task) - min(max_held_out, int(_HELD_OUT_SHARE * len(task))) for task in tasks]
        training = [case for task, end in zip(tasks, ends, strict=True) for case in task[:end]]
        self._held_out = [c for task, end in zip(tasks, ends, strict=True) for c in task[end:]]
        self._training = sorted(training, key=lambda case: len(case.steps))
        self._buckets = defaultdict(list)
        for case in training:
            self._buckets[len(case.steps) // _BUCKET_STEPS].append(case)
        self.lexicon = StoryLexicon.of(training)
        self.widths, self.max_steps = self.lexicon.widths, len(self._training[-1].steps)

    def draw(self, rng: np.random.Generator, rows: int, length_share: float) -> Episodes:
        first = self._training[rng.integers(math.ceil(length_share * len(self._training)))]
        bucket = self._buckets[len(first.steps) // _BUCKET_STEPS]
        return self.lexicon.episodes([bucket[at] for at in rng.integers(len(bucket), size=rows)])

    def held_out(self, rows: int) -> Iterator[Episodes]:
        return self.lexicon.batches(self._held_out, rows)


Dataset = BitTask | StoryDataset  # Both have `widths`, `max_steps`, `draw` and `held_out`.


@lru_cache(4096)  # Each question repeats its story.
def _sentence(line: str) -> tuple[str, ...]:
    return *words(line), "."
