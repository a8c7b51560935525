"""A trained model, whole: from a context to the replies that it would bet on."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np

from rejoinder.core.arrays import Arrays, Floats
from rejoinder.core.conversation import Request
from rejoinder.examples.context import Context
from rejoinder.ranking.contract import DotProduct, Ranker
from rejoinder.replies.agent_style import AgentStyle
from rejoinder.replies.choosing import Choice, choose
from rejoinder.replies.languages import Languages
from rejoinder.replies.large_index import LargeReplyIndex
from rejoinder.replies.logistic import Logistic
from rejoinder.replies.pool import Pool, Reply
from rejoinder.replies.silence import OnTopicClassifier
from rejoinder.store.models import Saved


class Guess(NamedTuple):
    reply: Reply
    confidence: float


@dataclass(frozen=True)
class Calibration:
    """What held-out conversations showed about the ranker's scores."""

    sharpness: float  # turns a score into a logit
    response_bias: float  # the weight of log(times sent) in the logit
    agent_bias: float  # the weight of the agent's leaning in the logit
    confidence: Logistic


@dataclass(frozen=True)
class ReplyModel:
    ranker: Ranker
    index: Arrays
    pool: Pool
    languages: Languages
    trigger: OnTopicClassifier
    voices: AgentStyle
    calibration: Calibration
    non_name_words: frozenset[str]  # the words that are not names
    tail: LargeReplyIndex | None = None  # only after a long history

    @property
    def size(self) -> int:
        """How many different replies it has."""
        if not self.tail:
            return len(self.pool.replies)
        pooled = [int(reply.id, 16) for reply in self.pool.replies]
        return int(np.count_nonzero(np.union1d(self.tail.ids, np.array(pooled, np.int64)) >= 0))

    def rank(self, request: Request, candidates: Sequence[str]) -> list[float]:
        context = Context.of(request.messages, request.subject)
        return self.ranker.score(context, candidates).tolist() if candidates else []

    def scores(self, context: Context) -> Floats:
        return self.ranker.search(context, self.index)

    def query(self, context: Context) -> Floats:
        """Return what the tail is searched with."""
        return self.calibration.sharpness * cast(DotProduct, self.ranker).query(context, self.index)

    def find(self, key: str) -> Reply | None:
        """Return the reply that has this id."""
        pooled = (reply for reply in self.pool.replies if reply.text and reply.id == key)
        return next(pooled, None) or (self.tail.find(key) if self.tail else None)

    def logits(self, scores: Floats, agent: str | None, language: int) -> Floats:
        """Turn each witness's score into the log of its chance of being sent, up to a constant."""
        logits = self.calibration.sharpness * scores
        logits += self._prior
        if agent:
            witnesses, tilts = self.voices.tilt(agent)
            logits[witnesses] += self.calibration.agent_bias * tilts
        if len(self.languages.codes) > 1:
            logits[self.pool.languages >> language & 1 == 0] = -np.inf
        return logits

    @cached_property
    def _prior(self) -> Floats:
        return self.calibration.response_bias * self.pool.log_counts + self.pool.log_recency

    def guesses(self, context: Context, logits: Floats, worth: Floats) -> list[Guess]:
        """Choose three of the replies that are worth anything."""
        if not (choices := choose(self.pool, context, logits, worth)):
            return []
        confidences = self.calibration.confidence(self.describe(choices)).tolist()
        replies = [self.pool.replies[choice.place] for choice in choices]
        return [*map(Guess, replies, confidences)]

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
        config = {"calibration": asdict(self.calibration), "ordinary": sorted(self.non_name_words)}
        return Saved.of_parts(
            suggester=Saved(config, self.index),
            ranker=self.ranker.save(),
            pool=self.pool.save(),
            languages=self.languages.save(),
            trigger=self.trigger.save(),
            voices=self.voices.save(),
            **({"tail": self.tail.save()} if self.tail else {}),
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
            trigger=OnTopicClassifier.load(saved.part("trigger")),
            voices=AgentStyle.load(saved.part("voices")),
            calibration=Calibration(**calibration | {"confidence": confidence}),
            non_name_words=frozenset(own.config["ordinary"]),
            tail=LargeReplyIndex.load(saved.part("tail")) if "tail" in saved.config else None,
        )
