"""Giving one exam to one model after another, and measuring their answers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from rejoinder.core.conversation import Conversation, Request, now
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.progress import Progress
from rejoinder.evaluation.comparison.exam import Answer, ComparedModel, EvaluationSet
from rejoinder.evaluation.comparison.results import Comparison, Entry, Estimate, Example
from rejoinder.evaluation.comparison.significance import ranked
from rejoinder.evaluation.intervals import interval
from rejoinder.metrics.scoring import MAX_TOKENS, Scored, score
from rejoinder.metrics.settings import Settings
from rejoinder.metrics.significance import paired_test
from rejoinder.metrics.vectors import WordVectors
from rejoinder.sample import is_sample
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import clip

_METRICS = (
    *("bleu-2", "meteor", "rouge-l"),
    *("embedding-average", "greedy-matching", "vector-extrema"),
    *("distinct-1", "distinct-2"),
)
_SETTINGS = Settings(tokenizer="words")  # Splitting at spaces would not do for every script.
_SCORED_LENGTH = MAX_TOKENS // 2
_EXAMPLES = 100
_SHOWN_MESSAGES, _SHOWN_LENGTH = 6, 1500


class _Paper(NamedTuple):
    """One model's marked answers."""

    entry: Entry
    answers: list[Answer]
    hits: dict[str, list[bool]]  # by measure, for those that are shares of the cases


class Contest:
    def __init__(
        self,
        earlier: Sequence[Conversation],
        latest: Sequence[Conversation],
        exam: EvaluationSet,
        seed: int,
    ) -> None:
        """The models learn from `earlier`, and the exam is drawn from `latest`."""
        self._earlier, self._latest, self._exam, self._seed = earlier, latest, exam, seed
        self._papers: dict[str, _Paper] = {}
        self._errors: dict[str, Exception] = {}
        self._signatures: dict[str, str] = {}

    def enter(
        self, name: str, make: Callable[[], ComparedModel], progress: Progress
    ) -> Entry | None:
        """Measure a model and let go of it. If it fails, note why and return None."""
        try:
            contestant = make()
            answers = self._exam.sit(contestant, progress)
            progress(f"Measuring {name}", 0)
            self._papers[name] = self._marked(contestant, answers)
        except Exception as error:  # Whatever it was, the others' results must outlive it.
            self._errors[name] = error.with_traceback(None)  # Its frames would keep the model.
            return None
        return self._papers[name].entry

    def comparison(self) -> Comparison:
        failures = {name: _reason(error) for name, error in self._errors.items()}
        if not self._papers:
            is_input = all(isinstance(error, InputError) for error in self._errors.values())
            reasons = " ".join(dict.fromkeys(failures.values()))
            raise (InputError if is_input else RejoinderError)(f"No model finished. {reasons}")
        entries = [paper.entry for paper in self._papers.values()]
        standings = {
            key: ranked({e.model: e.measures[key] for e in entries}, partial(self._test, key))
            for key in entries[0].measures
        }
        return Comparison(
            made=now(),
            seed=self._seed,
            is_sample=is_sample(self._latest[0].id, self._latest[0].tags),
            trained_on=len(self._earlier),
            held_out=len(self._latest),
            cases=len(self._exam.cases),
            line_up=self._exam.line_up,
            entries=tuple(
                replace(e, measures={key: standings[key][e.model] for key in e.measures})
                for e in entries
            ),
            signatures=self._signatures,
            failures=failures,
            examples=tuple(map(self._example, range(min(_EXAMPLES, len(self._exam.cases))))),
        )

    def _marked(self, contestant: ComparedModel, answers: list[Answer]) -> _Paper:
        hits = {"useful": [answer.is_useful for answer in answers]}
        # In a line-up of k or fewer, every model would be right every time.
        depths = (k for k in (1, 2, 5) if k < self._exam.line_up)
        hits |= {f"recall@{k}": [answer.rank <= k for answer in answers] for k in depths}
        measures = {key: self._share(own) for key, own in hits.items()}
        for key, scored in self._scored(answers, _METRICS).items():
            assert scored.low is not None and scored.high is not None
            measures[key] = Estimate(scored.score, scored.low, scored.high)
            self._signatures[key] = scored.signature
        median, slow = 1000 * np.quantile([answer.seconds for answer in answers], [0.5, 0.95])
        entry = Entry(
            model=contestant.name,
            measures=measures,
            training_seconds=round(contestant.training_seconds, 2),
            latency_ms=round(float(median), 3),
            slow_latency_ms=round(float(slow), 3),
            size_bytes=contestant.size_bytes,
        )
        return _Paper(entry, answers, hits)

    def _share(self, hits: Sequence[bool]) -> Estimate:
        by_conversation: dict[int, list[bool]] = {}
        for group, hit in zip(self._exam.groups, hits, strict=True):
            by_conversation.setdefault(group, []).append(hit)
        reach = interval(list(by_conversation.values()))
        return Estimate(sum(hits) / len(hits), reach.low, reach.high)

    def _scored(
        self,
        answers: Sequence[Answer],
        metrics: Sequence[str],
        against: Sequence[Answer] | None = None,
    ) -> dict[str, Scored]:
        return score(
            _first_replies(answers),
            [[clip(case.sent, _SCORED_LENGTH)] for case in self._exam.cases],
            metrics,
            settings=_SETTINGS,
            vectors=self._vectors,
            against=None if against is None else _first_replies(against),
            intervals=against is None,
            groups=self._exam.groups,
            seed=self._seed,
        )

    def _test(self, key: str, model: str, best: str) -> float:
        own, other = self._papers[model], self._papers[best]
        if key in own.hits:
            groups = self._exam.groups
            return paired_test(own.hits[key], other.hits[key], groups=groups, seed=self._seed)
        p_value = self._scored(own.answers, [key], against=other.answers)[key].p
        assert p_value is not None
        return p_value

    def _example(self, place: int) -> Example:
        case = self._exam.cases[place]
        replies = {name: paper.answers[place].replies for name, paper in self._papers.items()}
        return Example(case.group, _transcript(case.request), case.sent, replies, {})

    @cached_property
    def _vectors(self) -> WordVectors:
        return WordVectors.learn(m.text for c in self._earlier for m in c.messages)


def _first_replies(answers: Sequence[Answer]) -> list[str]:
    """An open slot counts neither for a reply nor against it."""
    firsts = (answer.replies[0] if answer.replies else "" for answer in answers)
    return [clip(SLOT.sub(" ", text), _SCORED_LENGTH) for text in firsts]


def _transcript(request: Request) -> str:
    spoken = [message for message in request.messages if message.role != "note"]
    lines = [f"Subject: {clip(request.subject, _SHOWN_LENGTH)}"] if request.subject else []
    lines += ["…"] * (len(spoken) > _SHOWN_MESSAGES)
    lines += [f"{m.role.title()}: {clip(m.text, _SHOWN_LENGTH)}" for m in spoken[-_SHOWN_MESSAGES:]]
    return "\n".join(lines)


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, RejoinderError) else f"{type(error).__name__}: {error}"
