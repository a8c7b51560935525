"""Millions of replies, kept as arrays. Only those that a search finds become objects."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from rejoinder.core.arrays import Floats, Ints
from rejoinder.metrics.overlap import CLOSE, f1
from rejoinder.ranking.vector_search import VectorSearch
from rejoinder.replies.guards import guarded
from rejoinder.replies.logistic import Logistic
from rejoinder.replies.pool import Reply
from rejoinder.store.models import Saved
from rejoinder.text.slots import IDENTIFIERS, NAMES

FILLS = sorted(NAMES | IDENTIFIERS)  # Saved models depend on this order.
_CANDIDATES, _WITNESSES = 6, 16  # of what the search finds; each costs time to read


class Candidate(NamedTuple):
    reply: Reply  # not yet guarded
    features: list[float]  # what its confidence is estimated from


@dataclass(frozen=True)
class LargeReplyIndex:
    search: VectorSearch  # A dot product is a reply's logit, with the response bias in it.
    confidence: Logistic
    ids: Ints  # [replies], or -1 once erased
    text: Ints  # all the replies end to end, in UTF-8
    text_starts: Ints  # [replies + 1]
    fills: Ints  # [replies], a bit for each of FILLS
    languages: Ints  # [replies], as in the pool
    sources: Ints  # the fingerprints of the conversations in which they were sent
    source_starts: Ints  # [replies + 1]

    def guesses(self, query: Floats, language: int) -> list[tuple[Reply, float]]:
        """Return replies, not yet guarded, with their confidences; the surest first."""
        if not (candidates := self.candidates(query, language)):
            return []
        confidences = self.confidence([c.features for c in candidates]).tolist()
        pairs = zip((c.reply for c in candidates), confidences, strict=True)
        return sorted(pairs, key=lambda pair: -pair[1])

    def candidates(self, query: Floats, language: int) -> list[Candidate]:
        """Judge the likeliest replies by how much of what the search found is close to each."""
        places, logits = self.search.best(query)
        is_kept = (self.ids[places] >= 0) & (self.languages[places] >> language & 1 == 1)
        if not is_kept.any():
            return []
        places, logits = places[is_kept][:_WITNESSES], logits[is_kept][:_WITNESSES]
        replies = [*map(self._reply, places.tolist())]
        weights = np.exp(logits - logits[0], dtype=float)
        found = [*zip(replies, (weights / weights.sum()).tolist(), strict=True)]
        candidates = []
        for (reply, chance), logit in zip(found[:_CANDIDATES], logits.tolist(), strict=False):
            covered = sum(share for other, share in found if f1(reply.words, other.words) >= CLOSE)
            length = math.log(len(reply.words) + 1)
            features = [covered, math.log(covered + 1e-4), math.log(chance + 1e-4), logit, length]
            candidates.append(Candidate(reply, features))
        return candidates

    def find(self, key: str) -> Reply | None:
        """Return the reply that has this id."""
        if len(key) != 12 or not set(key) <= set("0123456789abcdef"):
            return None
        replies = map(self._reply, np.flatnonzero(self.ids == int(key, 16)).tolist())
        return next((guarded(reply.text, reply.fills, []) for reply in replies), None)

    def supported_by(self, remaining: Ints, min_customers: int) -> Self:
        """Keep what these conversations support. What goes leaves its place, without its text."""
        is_left, before = np.isin(self.sources, remaining), np.diff(self.source_starts)
        source_starts = np.append(0, is_left.cumsum())[self.source_starts]
        is_kept = (np.diff(source_starts) >= before.clip(max=min_customers)) & (self.ids >= 0)
        lengths = np.diff(self.text_starts)
        return replace(
            self,
            ids=np.where(is_kept, self.ids, -1),
            text=self.text[is_kept.repeat(lengths)],
            text_starts=starts_of(lengths * is_kept),
            sources=self.sources[is_left],
            source_starts=source_starts,
        )

    def _reply(self, place: int) -> Reply:
        text = self._bytes[self.text_starts[place] : self.text_starts[place + 1]]
        bits = int(self.fills[place])
        fills = [label for bit, label in enumerate(FILLS) if bits >> bit & 1] if bits else []
        return Reply(str(text, "utf-8"), fills, [])

    @cached_property
    def _bytes(self) -> memoryview:
        return self.text.data

    def save(self) -> Saved:
        own = Saved(asdict(self.confidence), {name: getattr(self, name) for name in _ARRAYS})
        return Saved.of_parts(replies=own, search=self.search.save())

    @classmethod
    def load(cls, saved: Saved) -> Self:
        own = saved.part("replies")
        arrays: dict[str, Any] = {name: own.arrays[name] for name in _ARRAYS}
        return cls(VectorSearch.load(saved.part("search")), Logistic(**own.config), **arrays)


def starts_of(lengths: Ints | Sequence[int]) -> Ints:
    return np.append(0, np.cumsum(lengths, dtype=np.int64))


_ARRAYS = ("ids", "text", "text_starts", "fills", "languages", "sources", "source_starts")
