"""A trained reply model, whole: from a context to the chance of each past wording."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Self, cast

import numpy as np

from rejoinder.core.arrays import Arrays, Floats, Ints, Logistic, SparseRows, nest, unnest
from rejoinder.core.conversation import Request
from rejoinder.examples.context import Context
from rejoinder.privacy.senders import as_name
from rejoinder.ranking.contract import DotProduct, Ranker
from rejoinder.replies.languages import Languages
from rejoinder.replies.large_index import LargeReplyIndex
from rejoinder.replies.pool import Pool
from rejoinder.replies.silence import OnTopicClassifier
from rejoinder.reply import Reply
from rejoinder.store.models import Saved
from rejoinder.text.ngrams import Vocabulary, fingerprints, stable_hash


@dataclass(frozen=True)
class Calibration:
    """What held-out conversations showed about the ranker's scores."""

    sharpness: float  # turns a score into a logit
    response_bias: float  # the weight of log(times sent) in the logit
    agent_bias: float  # the weight of the agent's style in the logit
    confidence: Logistic


@dataclass(frozen=True)
class AgentStyle:
    """How much likelier each agent is than the team to use each wording that they have sent."""

    agents: Vocabulary  # their names' hashes; an unknown agent's row is empty
    biases: SparseRows  # agent -> wordings

    def bias(self, agent: str | None) -> tuple[Ints, Floats]:
        """Return the wordings that the agent has sent, and the log-ratio for each."""
        row = self.agents.find(np.array(agent_hashes(agent), np.int64))
        return self.biases.take(row)[1:]

    def save(self) -> Saved:
        return Saved({}, nest("agents", vars(self.agents)) | nest("tilts", vars(self.biases)))

    @classmethod
    def load(cls, saved: Saved) -> Self:
        agents = Vocabulary(**unnest("agents", saved.arrays))
        return cls(agents, SparseRows.within(saved.arrays, "tilts"))


def agent_hashes(agent: str | None) -> list[int]:
    return [stable_hash(as_name(agent))] if agent else []


@dataclass(frozen=True)
class ReplyModel:
    ranker: Ranker
    index: Arrays  # the ranker's index of the past wordings
    pool: Pool
    languages: Languages
    on_topic: OnTopicClassifier
    agent_style: AgentStyle
    calibration: Calibration
    non_name_words: frozenset[str]
    large_index: LargeReplyIndex | None = None  # only after a long history
    added_indexes: Sequence[Arrays] = ()  # of the wordings that templates bring; never saved

    @property
    def size(self) -> int:
        """How many different replies it has."""
        if not self.large_index:
            return len(self.pool.replies)
        pooled = np.array([int(reply.id, 16) for reply in self.pool.replies], np.int64)
        return int(np.count_nonzero(np.union1d(self.large_index.ids, pooled) >= 0))

    def rank(self, request: Request, candidates: Sequence[str]) -> list[float]:
        context = Context.of(request.messages, request.subject)
        return self.ranker.score(context, candidates).tolist() if candidates else []

    def scores(self, context: Context) -> Floats:
        """Return the ranker's score for each wording."""
        found = [self.ranker.search(context, index) for index in (self.index, *self.added_indexes)]
        return np.concatenate(found) if self.added_indexes else found[0]

    def logits(self, scores: Floats, agent: str | None, language: int) -> Floats:
        """Turn each wording's score into the log of its chance of being sent, up to a constant."""
        logits = self.calibration.sharpness * scores
        logits += self._prior
        if agent:
            wordings, biases = self.agent_style.bias(agent)
            logits[wordings] += self.calibration.agent_bias * biases
        if len(self.languages.codes) > 1:
            is_foreign = (self.pool.languages >> language) & 1 == 0  # never sent in this language
            logits[is_foreign] = -np.inf
        return logits

    def query_vector(self, context: Context) -> Floats:
        """Return the vector with which to search the large index."""
        return self.calibration.sharpness * cast(DotProduct, self.ranker).query(context, self.index)

    def find(self, id: str) -> Reply | None:
        pooled = (reply for reply in self.pool.replies if reply.text and reply.id == id)
        return next(pooled, None) or (self.large_index.find(id) if self.large_index else None)

    def supported_by(
        self, ids: Collection[str], words: Collection[str], min_customers: int
    ) -> Self:
        """Keep only the texts that these conversations support, and only these `words`."""
        large = self.large_index and self.large_index.supported_by(fingerprints(ids), min_customers)
        return replace(
            self,
            pool=self.pool.supported_by(ids, min_customers),
            large_index=large,
            non_name_words=self.non_name_words.intersection(words),
        )

    @cached_property
    def _prior(self) -> Floats:
        return self.calibration.response_bias * self.pool.log_counts + self.pool.log_recency

    def save(self) -> Saved:
        """Return the model in the saved format, which has its own names for some parts."""
        config = {"calibration": asdict(self.calibration), "ordinary": sorted(self.non_name_words)}
        return Saved.of_parts(
            suggester=Saved(config, self.index),
            ranker=self.ranker.save(),
            pool=self.pool.save(),
            languages=self.languages.save(),
            trigger=self.on_topic.save(),
            voices=self.agent_style.save(),
            **({"tail": self.large_index.save()} if self.large_index else {}),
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
            on_topic=OnTopicClassifier.load(saved.part("trigger")),
            agent_style=AgentStyle.load(saved.part("voices")),
            calibration=Calibration(**calibration | {"confidence": confidence}),
            non_name_words=frozenset(own.config["ordinary"]),
            large_index=LargeReplyIndex.load(saved.part("tail"))
            if "tail" in saved.config
            else None,
        )
