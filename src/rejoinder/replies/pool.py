"""The reply pool: what may be suggested, and how it relates to all that agents have said.

Every distinct wording in the history is a *witness* to what an agent may say next. Only the
few that are safe to show anyone become *replies*. Of the other witnesses a model keeps no text.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rejoinder.core.arrays import Floats, Ints, SparseRows, nest
from rejoinder.metrics.overlap import numbered
from rejoinder.store.models import Saved
from rejoinder.text.meaning import content_stems, is_pleasantry, negations_and_numbers, polarity
from rejoinder.text.slots import SLOT, slotted_words
from rejoinder.text.substance import Substance, substance
from rejoinder.text.tokens import words

_PLEASANTRY_WORTH = 0.9
_LENGTH_WORTH = 0.12  # an exponent: twice the words are worth 9% more


def reply_id(text: str) -> str:
    """The same in every training, whatever the case and punctuation."""
    return wording_id(slotted_words(text))


def wording_id(wording: Sequence[str]) -> str:
    return hashlib.sha256(" ".join(wording).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Reply:
    text: str
    fills: list[str]  # the slots that may be filled from the conversation
    sources: list[int]  # the conversations in which it was sent, as places in `Pool.sources`
    check: bool = False  # it asserts or promises something, and is not approved
    asks_secret: bool = False  # it asks for a card number or a password, and is not approved
    template: str | None = None  # the id of the template that it stands for

    @cached_property
    def id(self) -> str:
        return self.template or self.wording_id

    @cached_property
    def wording_id(self) -> str:
        return reply_id(self.text)

    @cached_property
    def substance(self) -> Substance:
        return substance(self.text)

    @cached_property
    def words(self) -> frozenset[str]:
        return numbered(words(SLOT.sub(" ", self.text)))

    @cached_property
    def negations_and_numbers(self) -> tuple[int, tuple[str, ...]]:
        return negations_and_numbers(self.text)

    @cached_property
    def content_stems(self) -> frozenset[str]:
        return content_stems(self.text)

    @cached_property
    def is_pleasantry(self) -> bool:
        return is_pleasantry(self.text)

    @cached_property
    def polarity(self) -> int:
        return polarity(self.text)


def worth_of(replies: Sequence[Reply]) -> Floats:
    """Return what it is worth to an agent not to have to type each."""
    lengths = np.array([len(reply.words) for reply in replies], np.float32)
    is_polite = np.array([reply.is_pleasantry for reply in replies], bool)
    return np.minimum(lengths, 20) ** _LENGTH_WORTH * np.where(is_polite, _PLEASANTRY_WORTH, 1)


@dataclass(frozen=True)
class Pool:
    replies: list[Reply]
    sources: list[str]
    witness_of: Ints  # [replies]
    worth: Floats  # [replies]
    stances: Ints  # [replies]
    log_counts: Floats  # [witnesses]
    log_recency: Floats  # [witnesses], 0 for one whose uses are all new
    languages: Ints  # [witnesses], a bit for each language in which it was sent
    closeness: SparseRows  # witness -> the replies that could have been sent in its place
    paraphrases: SparseRows  # reply -> the replies that mean the same

    @cached_property
    def reply_log_counts(self) -> Floats:
        return self.log_counts.take(self.witness_of)

    @cached_property
    def total_count(self) -> float:
        return float(np.exp(self.log_counts).sum())

    def extended(
        self, replies: Sequence[Reply], log_counts: Sequence[float], languages: Sequence[int]
    ) -> Self:
        """Add replies that are each their own witness, and are like nothing else."""
        steps = np.arange(len(replies))
        return replace(
            self,
            replies=[*self.replies, *replies],
            witness_of=np.append(self.witness_of, len(self.log_counts) + steps),
            worth=np.append(self.worth, worth_of(replies)),
            stances=np.append(self.stances, [reply.polarity for reply in replies]),
            log_counts=np.append(self.log_counts, np.array(log_counts, np.float32)),
            log_recency=np.append(self.log_recency, np.zeros(len(replies), np.float32)),
            languages=np.append(self.languages, languages),
            closeness=self.closeness.extended(len(self.replies) + steps),
            paraphrases=self.paraphrases.extended(len(self.replies) + steps),
        )

    def save(self) -> Saved:
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        config = {"replies": [asdict(reply) for reply in self.replies], "sources": self.sources}
        for name in _GRAPHS:
            arrays |= nest(name, vars(getattr(self, name)))
        return Saved(config, arrays)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        parts: dict[str, Any] = {name: saved.arrays[name] for name in _ARRAYS}
        parts |= {name: SparseRows.within(saved.arrays, name) for name in _GRAPHS}
        replies = [Reply(**reply) for reply in saved.config["replies"]]
        return cls(replies, saved.config["sources"], **parts)


_ARRAYS = ("witness_of", "worth", "stances", "log_counts", "log_recency", "languages")
_GRAPHS = ("closeness", "paraphrases")
