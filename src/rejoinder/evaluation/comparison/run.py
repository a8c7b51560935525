"""Trying several models on the same held-out cases, and measuring what they suggest."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from rejoinder.core.conversation import Conversation, Request, Suggestion, now
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.progress import Progress
from rejoinder.evaluation.comparison.results import (
    Comparison,
    Estimate,
    ModelResult,
    ShownCase,
    with_significance,
)
from rejoinder.evaluation.suggestions import cases, interval, is_useful
from rejoinder.metrics.retrieval import ranks
from rejoinder.metrics.scoring import MAX_TOKENS, Scored, score
from rejoinder.metrics.settings import Settings
from rejoinder.metrics.significance import paired_test
from rejoinder.metrics.vectors import WordVectors
from rejoinder.sample import is_sample
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import clip, words

CANDIDATES = 10  # among which each real reply is ranked
_METRICS = (
    *("bleu-2", "meteor", "rouge-l"),
    *("embedding-average", "greedy-matching", "vector-extrema"),
    *("distinct-1", "distinct-2"),
)
_SETTINGS = Settings(tokenizer="words")  # Splitting at spaces would not do for every script.
_SCORED_LENGTH = MAX_TOKENS // 2
_MAX_SHOWN_CASES = 100
_SHOWN_MESSAGES, _SHOWN_LENGTH = 6, 1500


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
    candidates: tuple[str, ...]
    correct: int  # the index of `sent` among them


class Prediction(NamedTuple):
    """What one model made of one case."""

    replies: tuple[str, ...]
    is_useful: bool
    rank: int  # of the real reply among the candidates, from 1
    seconds: float  # that suggesting took


@dataclass(frozen=True)
class EvaluationSet:
    """The cases that every model is given."""

    cases: tuple[Case, ...]  # shuffled, so that the first few are a fair sample

    @classmethod
    def of(
        cls,
        held_out: Sequence[Conversation],
        max_cases: int | None = None,
        seed: int = 0,
        line_up: int = CANDIDATES,
    ) -> Self:
        """Draw cases, each with other cases' replies as candidates, none in its own words."""
        rng = random.Random(seed)
        replayed = [
            (replace(request, id=conversation.id), sent, group)
            for group, conversation in enumerate(held_out)
            for request, sent in cases([conversation])
        ]
        rng.shuffle(replayed)
        replies = [(sent, words(sent)) for _, sent, _ in replayed]
        drawn = []
        for request, sent, group in replayed[:max_cases]:
            own = words(sent)
            for count in (min(2 * line_up, len(replies)), len(replies)):
                rivals = [text for text, wording in rng.sample(replies, count) if wording != own]
                if len(rivals := rivals[: line_up - 1]) == line_up - 1:
                    break
            rivals.insert(correct := rng.randint(0, len(rivals)), sent)
            drawn.append(Case(request, sent, group, tuple(rivals), correct))
        return cls(tuple(drawn))

    @property
    def groups(self) -> list[int]:
        return [case.group for case in self.cases]

    @property
    def candidate_count(self) -> int:
        """The fewest candidates in any case. If too few replies differ, it is less than asked."""
        return min(len(case.candidates) for case in self.cases)

    def predict(self, model: ComparedModel, progress: Progress) -> list[Prediction]:
        predictions = []
        for done, case in enumerate(self.cases):
            progress(f"Trying {model.name}", done / len(self.cases))
            start = time.perf_counter()
            shown = model.suggest(case.request)
            seconds = time.perf_counter() - start
            (rank,) = ranks([model.rank(case.request, case.candidates)], case.correct)
            replies = tuple(suggestion.text for suggestion in shown)
            predictions.append(Prediction(replies, is_useful(shown, case.sent), int(rank), seconds))
        return predictions


class _Measured(NamedTuple):
    entry: ModelResult
    predictions: list[Prediction]
    hits: dict[str, list[bool]]  # by measure, for those that are shares of the cases


class ComparisonRun:
    """Measures one model after another, and then compares them."""

    def __init__(
        self,
        earlier: Sequence[Conversation],
        latest: Sequence[Conversation],
        test_set: EvaluationSet,
        seed: int,
    ) -> None:
        """The models learn from `earlier`, and the cases are drawn from `latest`."""
        self._earlier, self._latest, self._test_set, self._seed = earlier, latest, test_set, seed
        self._measured: dict[str, _Measured] = {}
        self._errors: dict[str, Exception] = {}
        self._signatures: dict[str, str] = {}

    def add(
        self, name: str, make: Callable[[], ComparedModel], progress: Progress
    ) -> ModelResult | None:
        """Make and measure a model, without keeping it. If it fails, note why and return None."""
        try:
            model = make()
            predictions = self._test_set.predict(model, progress)
            progress(f"Measuring {name}", 0)
            self._measured[name] = self._measure(model, predictions)
        except Exception as error:  # Whatever it was, the others' results must outlive it.
            self._errors[name] = error.with_traceback(None)  # Its frames would keep the model.
            return None
        return self._measured[name].entry

    def comparison(self) -> Comparison:
        """Return the results, with each measure's best model and significant gaps marked."""
        failures = {name: _reason(error) for name, error in self._errors.items()}
        if not self._measured:
            is_input = all(isinstance(error, InputError) for error in self._errors.values())
            reasons = " ".join(dict.fromkeys(failures.values()))
            raise (InputError if is_input else RejoinderError)(f"No model finished. {reasons}")
        entries = [own.entry for own in self._measured.values()]
        count, marked = len(self._test_set.cases), {}
        for key in entries[0].measures:
            estimates = {entry.model: entry.measures[key] for entry in entries}
            marked[key] = with_significance(estimates, partial(self._test, key))
        return Comparison(
            made=now(),
            seed=self._seed,
            is_sample=is_sample(self._latest[0].id, self._latest[0].tags),
            trained_on=len(self._earlier),
            held_out=len(self._latest),
            cases=count,
            line_up=self._test_set.candidate_count,
            entries=tuple(
                replace(e, measures={key: marked[key][e.model] for key in e.measures})
                for e in entries
            ),
            signatures=self._signatures,
            failures=failures,
            examples=tuple(map(self._shown_case, range(min(_MAX_SHOWN_CASES, count)))),
        )

    def _measure(self, model: ComparedModel, predictions: list[Prediction]) -> _Measured:
        hits = {"useful": [p.is_useful for p in predictions]}
        # With k candidates or fewer, every model would be right every time.
        depths = (k for k in (1, 2, 5) if k < self._test_set.candidate_count)
        hits |= {f"recall@{k}": [p.rank <= k for p in predictions] for k in depths}
        measures = {key: self._share(own) for key, own in hits.items()}
        for key, scored in self._scored(predictions, _METRICS).items():
            assert scored.low is not None and scored.high is not None
            measures[key] = Estimate(scored.score, scored.low, scored.high)
            self._signatures[key] = scored.signature
        median, slow = 1000 * np.quantile([p.seconds for p in predictions], [0.5, 0.95])
        entry = ModelResult(
            model=model.name,
            measures=measures,
            training_seconds=round(model.training_seconds, 2),
            latency_ms=round(float(median), 3),
            slow_latency_ms=round(float(slow), 3),
            size_bytes=model.size_bytes,
        )
        return _Measured(entry, predictions, hits)

    def _share(self, hits: Sequence[bool]) -> Estimate:
        by_conversation: dict[int, list[bool]] = {}
        for group, hit in zip(self._test_set.groups, hits, strict=True):
            by_conversation.setdefault(group, []).append(hit)
        bounds = interval(list(by_conversation.values()))
        return Estimate(sum(hits) / len(hits), bounds.low, bounds.high)

    def _scored(
        self,
        predictions: Sequence[Prediction],
        metrics: Sequence[str],
        against: Sequence[Prediction] | None = None,
    ) -> dict[str, Scored]:
        return score(
            _first_replies(predictions),
            [[clip(case.sent, _SCORED_LENGTH)] for case in self._test_set.cases],
            metrics,
            settings=_SETTINGS,
            vectors=self._vectors,
            against=None if against is None else _first_replies(against),
            intervals=against is None,
            groups=self._test_set.groups,
            seed=self._seed,
        )

    def _test(self, key: str, model: str, best: str) -> float:
        own, other = self._measured[model], self._measured[best]
        if key in own.hits:
            groups = self._test_set.groups
            return paired_test(own.hits[key], other.hits[key], groups=groups, seed=self._seed)
        p_value = self._scored(own.predictions, [key], against=other.predictions)[key].p
        assert p_value is not None
        return p_value

    def _shown_case(self, index: int) -> ShownCase:
        case = self._test_set.cases[index]
        replies = {name: own.predictions[index].replies for name, own in self._measured.items()}
        return ShownCase(case.group, _transcript(case.request), case.sent, replies, {})

    @cached_property
    def _vectors(self) -> WordVectors:
        return WordVectors.learn(m.text for c in self._earlier for m in c.messages)


def _first_replies(predictions: Sequence[Prediction]) -> list[str]:
    """Return each first suggestion without its open slots, which must not count in a score."""
    firsts = (p.replies[0] if p.replies else "" for p in predictions)
    return [clip(SLOT.sub(" ", text), _SCORED_LENGTH) for text in firsts]


def _transcript(request: Request) -> str:
    spoken = [message for message in request.messages if message.role != "note"]
    lines = [f"Subject: {clip(request.subject, _SHOWN_LENGTH)}"] if request.subject else []
    lines += ["…"] * (len(spoken) > _SHOWN_MESSAGES)
    lines += [f"{m.role.title()}: {clip(m.text, _SHOWN_LENGTH)}" for m in spoken[-_SHOWN_MESSAGES:]]
    return "\n".join(lines)


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, RejoinderError) else f"{type(error).__name__}: {error}"
