"""The reply pool: what may be suggested, and how it relates to all that agents have said.

Every distinct wording in the history is a *witness* to what an agent may say next. Only the
few that are safe to show anyone become *replies*. Of the other witnesses a model keeps no text.
"""

import hashlib
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

from rejoinder.arrays import Floats, Ints, SparseRows, nest, unnest
from rejoinder.metrics.overlap import numbered
from rejoinder.store.models import Saved
from rejoinder.text.meaning import claims, gist, is_pleasantry, stance
from rejoinder.text.slots import SLOT, slotted_words
from rejoinder.text.tokens import words


def reply_id(text: str) -> str:
    """The same in every training, whatever the case and punctuation."""
    return hashlib.sha256(" ".join(slotted_words(text)).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Reply:
    text: str
    fills: list[str]  # the slots that may be filled from the conversation
    sources: list[int]  # the conversations in which it was sent, as places in `Pool.sources`

    @cached_property
    def id(self) -> str:
        return reply_id(self.text)

    @cached_property
    def words(self) -> frozenset[str]:
        return numbered(words(SLOT.sub(" ", self.text)))

    @cached_property
    def claims(self) -> tuple[int, tuple[str, ...]]:
        return claims(self.text)

    @cached_property
    def gist(self) -> frozenset[str]:
        return gist(self.text)

    @cached_property
    def is_pleasantry(self) -> bool:
        return is_pleasantry(self.text)

    @cached_property
    def stance(self) -> int:
        return stance(self.text)


@dataclass(frozen=True)
class Pool:
    replies: list[Reply]
    sources: list[str]
    witness_of: Ints  # [replies]
    worth: Floats  # [replies], what it is worth to an agent not to have to type it
    stances: Ints  # [replies]
    log_counts: Floats  # [witnesses]
    languages: Ints  # [witnesses], a bit for each language in which it was sent
    closeness: SparseRows  # witness -> the replies that could have been sent in its place
    paraphrases: SparseRows  # reply -> the replies that mean the same

    @cached_property
    def reply_log_counts(self) -> Floats:
        return self.log_counts.take(self.witness_of)

    def save(self) -> Saved:
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        config = {"replies": [asdict(reply) for reply in self.replies], "sources": self.sources}
        for name in _GRAPHS:
            arrays |= nest(name, vars(getattr(self, name)))
        return Saved(config, arrays)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        parts: dict[str, Any] = {name: saved.arrays[name] for name in _ARRAYS}
        parts |= {name: SparseRows(**unnest(name, saved.arrays)) for name in _GRAPHS}
        replies = [Reply(**reply) for reply in saved.config["replies"]]
        return cls(replies, saved.config["sources"], **parts)


_ARRAYS = ("witness_of", "worth", "stances", "log_counts", "languages")
_GRAPHS = ("closeness", "paraphrases")
