"""The cases and line-ups that every model is given, and what one model makes of them."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from rejoinder.core.conversation import Conversation, Request, Suggestion
from rejoinder.core.progress import Progress
from rejoinder.evaluation.suggestions import cases, is_useful
from rejoinder.metrics.retrieval import ranks
from rejoinder.text.tokens import words

LINE_UP = 10


class ComparedModel(NamedTuple):
    """All that a comparison knows of a model, whatever its kind."""

    name: str
    suggest: Callable[[Request], Sequence[Suggestion]]  # best first, and never silent by choice
    rank: Callable[[Request, Sequence[str]], Sequence[float]]
    training_seconds: float
    size_bytes: int


class Case(NamedTuple):
    request: Request
    sent: str
    group: int  # its conversation's number
    line_up: tuple[str, ...]
    place: int  # of `sent` in the line-up


class Answer(NamedTuple):
    replies: tuple[str, ...]
    is_useful: bool
    rank: int  # of the real reply in its line-up, from 1
    seconds: float  # that suggesting took


@dataclass(frozen=True)
class EvaluationSet:
    cases: tuple[Case, ...]  # shuffled, so that the first few are a fair sample

    @classmethod
    def of(
        cls,
        held_out: Sequence[Conversation],
        most: int | None = None,
        seed: int = 0,
        line_up: int = LINE_UP,
    ) -> Self:
        """A line-up's rivals are other cases' replies, never in the real one's words."""
        rng = random.Random(seed)
        replayed = [
            (replace(request, id=conversation.id), sent, group)
            for group, conversation in enumerate(held_out)
            for request, sent in cases([conversation])
        ]
        rng.shuffle(replayed)
        replies = [(sent, words(sent)) for _, sent, _ in replayed]
        drawn = []
        for request, sent, group in replayed[:most]:
            own = words(sent)
            for count in (min(2 * line_up, len(replies)), len(replies)):
                rivals = [text for text, wording in rng.sample(replies, count) if wording != own]
                if len(rivals := rivals[: line_up - 1]) == line_up - 1:
                    break
            rivals.insert(place := rng.randint(0, len(rivals)), sent)
            drawn.append(Case(request, sent, group, tuple(rivals), place))
        return cls(tuple(drawn))

    @property
    def groups(self) -> list[int]:
        return [case.group for case in self.cases]

    @property
    def line_up(self) -> int:
        """The shortest line-up. It is shorter than was asked if too few replies differ."""
        return min(len(case.line_up) for case in self.cases)

    def sit(self, contestant: ComparedModel, progress: Progress) -> list[Answer]:
        answers = []
        for done, case in enumerate(self.cases):
            progress(f"Trying {contestant.name}", done / len(self.cases))
            start = time.perf_counter()
            shown = contestant.suggest(case.request)
            seconds = time.perf_counter() - start
            (rank,) = ranks([contestant.rank(case.request, case.line_up)], case.place)
            replies = tuple(suggestion.text for suggestion in shown)
            answers.append(Answer(replies, is_useful(shown, case.sent), int(rank), seconds))
        return answers
