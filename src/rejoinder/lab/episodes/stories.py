"""Questions about stories as episodes: one word a step, and the answer at the closing "?"."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rejoinder.lab.episodes import Episodes
from rejoinder.text.tokens import fold, words

MAX_STEPS = 400  # A longer story loses its beginning.

_MAX_WORDS = 1000  # known, and as many answers
_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.1, 500
_ALIKE = 8  # A batch's stories differ by fewer steps than this, so that little is padding.


class Told(NamedTuple):
    steps: list[str]
    answer: str

    @classmethod
    def of(cls, story: Sequence[str], question: str, answer: str) -> "Told":
        steps = [word for line in story[-MAX_STEPS:] for word in _sentence(line)]
        return cls([*steps, *words(question), "?"][-MAX_STEPS:], fold(answer))


class Lexicon:
    """Each known word has an input, and one more serves all others. Each answer has an output."""

    def __init__(self, known: Sequence[str], answers: Sequence[str]) -> None:
        self.known, self.answers = known, answers
        self.widths = len(known) + 1, len(answers)
        self._inputs = {word: place for place, word in enumerate(known)}
        self._outputs = {answer: place for place, answer in enumerate(answers)}

    @classmethod
    def of(cls, cases: Sequence[Told]) -> "Lexicon":
        counts = Counter(w for case in cases for w in case.steps), Counter(c.answer for c in cases)
        return cls(*([word for word, _ in count.most_common(_MAX_WORDS)] for count in counts))

    def episodes(self, cases: Sequence[Told]) -> Episodes:
        """An unknown answer has the target -1, which no output matches."""
        shape = len(cases), max(len(case.steps) for case in cases)
        inputs, is_scored = np.zeros((*shape, self.widths[0]), np.float32), np.zeros(shape, bool)
        for row, (steps, _) in enumerate(cases):
            inputs[row, np.arange(len(steps)), [self._inputs.get(word, -1) for word in steps]] = 1
            is_scored[row, len(steps) - 1] = True
        targets = np.array([self._outputs.get(case.answer, -1) for case in cases])
        return Episodes(inputs, is_scored, targets)

    def batches(self, cases: Sequence[Told], rows: int) -> Iterator[Episodes]:
        ordered = sorted(cases, key=lambda case: len(case.steps))
        return (self.episodes(ordered[at : at + rows]) for at in range(0, len(ordered), rows))


class Stories:
    """A course of one task or several. Each one's last questions are held out."""

    def __init__(self, tasks: Sequence[Sequence[Told]]) -> None:
        most = _MAX_HELD_OUT // len(tasks)
        ends = [len(task) - min(most, int(_HELD_OUT_SHARE * len(task))) for task in tasks]
        taught = [case for task, end in zip(tasks, ends, strict=True) for case in task[:end]]
        self._held_out = [c for task, end in zip(tasks, ends, strict=True) for c in task[end:]]
        self._taught = sorted(taught, key=lambda case: len(case.steps))
        self._alike = defaultdict(list)
        for case in taught:
            self._alike[len(case.steps) // _ALIKE].append(case)
        self.lexicon = Lexicon.of(taught)
        self.widths, self.most_steps = self.lexicon.widths, len(self._taught[-1].steps)

    def draw(self, rng: np.random.Generator, rows: int, reach: float) -> Episodes:
        leader = self._taught[rng.integers(math.ceil(reach * len(self._taught)))]
        alike = self._alike[len(leader.steps) // _ALIKE]
        return self.lexicon.episodes([alike[at] for at in rng.integers(len(alike), size=rows)])

    def held_out(self, rows: int) -> Iterator[Episodes]:
        return self.lexicon.batches(self._held_out, rows)


@lru_cache(4096)  # Each question repeats its story.
def _sentence(line: str) -> tuple[str, ...]:
    return *words(line), "."
