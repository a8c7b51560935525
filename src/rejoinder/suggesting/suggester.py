"""A trained model, whole: from a conversation so far to the suggestions that an agent sees."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

from rejoinder.arrays import Arrays, Floats
from rejoinder.conversation import Request, Suggestion
from rejoinder.examples.context import Context
from rejoinder.ranking.contract import Ranker
from rejoinder.store.models import Saved
from rejoinder.suggesting.choosing import Choice, choose
from rejoinder.suggesting.languages import Languages
from rejoinder.suggesting.logistic import Logistic
from rejoinder.suggesting.pool import Pool
from rejoinder.suggesting.trigger import Trigger
from rejoinder.text.slots import fill_slots, slot_values

LEAST_CONFIDENCE = 0.12
"""Suggestions are shown only if their confidences add up to this."""


@dataclass(frozen=True)
class Calibration:
    """What held-out conversations showed about the ranker's scores."""

    sharpness: float  # turns a score into a logit
    response_bias: float  # the weight of log(times sent) in the logit
    confidence: Logistic


@dataclass(frozen=True)
class Suggester:
    ranker: Ranker
    index: Arrays
    pool: Pool
    languages: Languages
    trigger: Trigger
    calibration: Calibration
    ordinary: frozenset[str]  # the words that are not names

    def suggest(self, request: Request, always: bool = False) -> list[Suggestion]:
        context = Context.of(request.messages, request.subject)
        if not always and not self.trigger.fires(context):
            return []
        choices = self.choose(context, self.ranker.search(context, self.index), request.language)
        if not choices:
            return []
        confidences = self.calibration.confidence(self.describe(choices)).tolist()
        if not always and sum(confidences) < LEAST_CONFIDENCE:
            return []
        replies = [self.pool.replies[choice.place] for choice in choices]
        wanted = {label for reply in replies for label in reply.fills}
        values = slot_values(request, wanted, self.ordinary) if wanted else {}
        suggestions = [
            Suggestion(
                reply.id,
                fill_slots(reply.text, {k: values[k] for k in reply.fills if k in values}),
                round(confidence, 4),
            )
            for reply, confidence in zip(replies, confidences, strict=True)
        ]
        return sorted(suggestions, key=lambda suggestion: -suggestion.confidence)

    def rank(self, request: Request, candidates: Sequence[str]) -> list[float]:
        context = Context.of(request.messages, request.subject)
        return self.ranker.score(context, candidates).tolist() if candidates else []

    def choose(self, context: Context, scores: Floats, language: str | None = None) -> list[Choice]:
        allowed = None
        if len(self.languages.codes) > 1:
            allowed = self.pool.languages >> self.languages.of_request(context, language) & 1 == 1
        bias = self.calibration.response_bias * self.pool.log_counts
        return choose(self.pool, context, self.calibration.sharpness * scores + bias, allowed)

    def describe(self, choices: Sequence[Choice]) -> list[list[float]]:
        """Return what each choice's confidence is estimated from. The first is the raw estimate."""
        return [
            [
                math.log((choice.covered + 0.002) / (1.01 - choice.covered)),
                choice.covered,
                math.log(choice.likelihood + 1e-4),
                math.log(len(self.pool.replies[choice.place].words) + 1),
                float(turn > 0),
            ]
            for turn, choice in enumerate(choices)
        ]

    def save(self) -> Saved:
        config = {"calibration": asdict(self.calibration), "ordinary": sorted(self.ordinary)}
        return Saved.of_parts(
            suggester=Saved(config, self.index),
            ranker=self.ranker.save(),
            pool=self.pool.save(),
            languages=self.languages.save(),
            trigger=self.trigger.save(),
        )

    @classmethod
    def load(cls, saved: Saved, kind: type[Ranker]) -> Self:
        own = saved.part("suggester")
        calibration = own.config["calibration"]
        confidence = Logistic(**calibration["confidence"])
        return cls(
            ranker=kind.load(saved.part("ranker")),
            index=own.arrays,
            pool=Pool.load(saved.part("pool")),
            languages=Languages.load(saved.part("languages")),
            trigger=Trigger.load(saved.part("trigger")),
            calibration=Calibration(**calibration | {"confidence": confidence}),
            ordinary=frozenset(own.config["ordinary"]),
        )
