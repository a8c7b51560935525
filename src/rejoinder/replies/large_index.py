"""All of a long history's replies, where the pool has only those of a sample.

There may be millions, so they are kept as arrays. Only those that a search finds become objects.

Its score leaves out the rare words that context and reply share, and the agent's style.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rejoinder.core.arrays import Floats, Ints, Logistic
from rejoinder.ranking.vector_search import VectorSearch
from rejoinder.reply import Reply, unapproved
from rejoinder.store.models import Saved
from rejoinder.text.overlap import CLOSE, f1
from rejoinder.text.slots import IDENTIFIERS, NAMES

FILLS = sorted(NAMES | IDENTIFIERS)  # Saved models depend on this order.
_RETURNED, _READ = 6, 16  # of what the search finds; each costs time to read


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

    def nearest(self, vector: Floats, language: int) -> tuple[list[Reply], list[list[float]]]:
        """Return the likeliest replies, not yet marked, and the features for their confidences.

        A reply is surer the more of what the search found is close to it.
        """
        indexes, logits = self.search.best(vector)
        is_kept = (self.ids[indexes] >= 0) & (self.languages[indexes] >> language & 1 == 1)
        if not is_kept.any():
            return [], []
        indexes, logits = indexes[is_kept][:_READ], logits[is_kept][:_READ]
        replies = [*map(self._reply, indexes.tolist())]
        weights = np.exp(logits - logits[0], dtype=float)
        found = [*zip(replies, (weights / weights.sum()).tolist(), strict=True)]
        features = []
        for (reply, chance), logit in zip(found[:_RETURNED], logits.tolist(), strict=False):
            covered = sum(share for other, share in found if f1(reply.words, other.words) >= CLOSE)
            length = math.log(len(reply.words) + 1)
            features.append(
                [covered, math.log(covered + 1e-4), math.log(chance + 1e-4), logit, length]
            )
        return replies[:_RETURNED], features

    def find(self, id: str) -> Reply | None:
        if len(id) != 12 or not set(id) <= set("0123456789abcdef"):
            return None
        replies = map(self._reply, np.flatnonzero(self.ids == int(id, 16)).tolist())
        return next((unapproved(reply.text, reply.fills) for reply in replies), None)

    def supported_by(self, remaining: Ints, min_customers: int) -> Self:
        """Keep what these conversations support. A reply that goes loses its text and its id."""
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

    def _reply(self, index: int) -> Reply:
        text = self._bytes[self.text_starts[index] : self.text_starts[index + 1]]
        bits = int(self.fills[index])
        fills = [label for bit, label in enumerate(FILLS) if bits >> bit & 1] if bits else []
        return Reply(str(text, "utf-8"), fills)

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
