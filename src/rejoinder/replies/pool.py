"""The reply pool: what may be suggested, and how it relates to all that agents have said.

Every distinct *wording* in the history is evidence of what an agent may say next. Only the few that
are safe to show anyone become *replies*. Of the other wordings a model keeps no text.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rejoinder.core.arrays import Floats, Ints, SparseRows, nest
from rejoinder.reply import Reply
from rejoinder.store.models import Saved
from rejoinder.text.fragments import ITEM
from rejoinder.text.procedures import deletes, has_warning

_PLEASANTRY_WEIGHT = 0.9
_LENGTH_POWER = 0.12  # Twice the words weigh 9% more.
_MAX_CLOSE = 24  # replies for each wording. A courtesy has hundreds, and more gain nothing.
_POPULARITY_WEIGHT = 0.1  # of a log count, beside closeness
_SAVED_AS = {
    "wording_of": "witness_of",
    "weights": "worth",
    "polarities": "stances",
    "log_counts": "log_counts",
    "log_recency": "log_recency",
    "languages": "languages",
}
_GRAPHS = "closeness", "paraphrases"


def weights_of(replies: Sequence[Reply]) -> Floats:
    """Weigh each reply by how much an agent gains from not having to type it."""
    lengths = np.array([len(reply.words) for reply in replies], np.float32)
    is_polite = np.array([reply.is_pleasantry for reply in replies], bool)
    return np.minimum(lengths, 20) ** _LENGTH_POWER * np.where(is_polite, _PLEASANTRY_WEIGHT, 1)


@dataclass(frozen=True)
class Pool:
    replies: list[Reply]
    sources: list[str]  # the ids of the conversations in which they were sent
    wording_of: Ints  # [replies], each one's index among the wordings
    weights: Floats  # [replies]
    polarities: Ints  # [replies], 1 for a yes and -1 for a no
    log_counts: Floats  # [wordings]
    log_recency: Floats  # [wordings], 0 for one whose uses are all new
    languages: Ints  # [wordings], a bit for each language in which it was sent
    closeness: SparseRows  # wording -> the replies that could have been sent in its place
    paraphrases: SparseRows  # reply -> the replies that mean the same

    @cached_property
    def reply_log_counts(self) -> Floats:
        return self.log_counts.take(self.wording_of)

    @cached_property
    def total_count(self) -> float:
        return float(np.exp(self.log_counts).sum())

    @cached_property
    def closest(self) -> SparseRows:
        """`closeness`, cut down to each wording's closest and commonest replies, and templates."""
        starts, replies, closeness = (
            self.closeness.starts,
            self.closeness.columns,
            self.closeness.values,
        )
        wordings = np.arange(len(starts) - 1).repeat(np.diff(starts))
        merits = closeness + _POPULARITY_WEIGHT * self.reply_log_counts[replies]
        best_first = np.argsort(wordings * 16.0 - merits)  # No merit reaches 16.
        is_kept = np.array([bool(reply.template) for reply in self.replies], bool)[replies]
        is_kept[best_first[np.arange(len(replies)) - starts[wordings] < _MAX_CLOSE]] = True
        kept = np.flatnonzero(is_kept)
        # These are the types that `bincount` would otherwise convert to at every pick.
        return SparseRows(
            kept.searchsorted(starts), replies[kept].astype(np.intp), closeness[kept].astype(float)
        )

    def extended(
        self, replies: Sequence[Reply], log_counts: Sequence[float], languages: Sequence[int]
    ) -> Self:
        """Add replies, each as a new wording that is close to no other."""
        steps = np.arange(len(replies))
        return replace(
            self,
            replies=[*self.replies, *replies],
            wording_of=np.append(self.wording_of, len(self.log_counts) + steps),
            weights=np.append(self.weights, weights_of(replies)),
            polarities=np.append(self.polarities, [reply.polarity for reply in replies]),
            log_counts=np.append(self.log_counts, np.array(log_counts, np.float32)),
            log_recency=np.append(self.log_recency, np.zeros(len(replies), np.float32)),
            languages=np.append(self.languages, languages),
            closeness=self.closeness.extended(len(self.replies) + steps),
            paraphrases=self.paraphrases.extended(len(self.replies) + steps),
        )

    def supported_by(self, ids: Collection[str], min_customers: int) -> Self:
        """Keep the replies that these conversations support."""
        sources = [source if source in ids else "" for source in self.sources]
        replies, gone = [], []
        for i, reply in enumerate(self.replies):
            left = [source for source in reply.sources if sources[source]]
            replies.append(replace(reply, sources=left))
            if len(left) < min(len(reply.sources), min_customers):
                gone.append(i)
        return replace(self, replies=replies, sources=sources).without(gone)

    def without(self, indexes: Iterable[int]) -> Self:
        """Take replies out. Each stays in the list, empty and weightless, so no index moves."""
        replies, weights = [*self.replies], self.weights.copy()
        for i in indexes:
            replies[i], weights[i] = Reply(""), 0
        return replace(self, replies=replies, weights=weights)

    def save(self) -> Saved:
        arrays = {key: getattr(self, name) for name, key in _SAVED_AS.items()}
        config = {"replies": [asdict(reply) for reply in self.replies], "sources": self.sources}
        for name in _GRAPHS:
            arrays |= nest(name, vars(getattr(self, name)))
        return Saved(config | {"has_whole_procedures": True}, arrays)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        parts: dict[str, Any] = {name: saved.arrays[key] for name, key in _SAVED_AS.items()}
        parts |= {name: SparseRows.within(saved.arrays, name) for name in _GRAPHS}
        replies = [Reply(**reply) for reply in saved.config["replies"]]
        pool = cls(replies, saved.config["sources"], **parts)
        return pool if saved.config.get("has_whole_procedures") else pool._upgraded()

    def _upgraded(self) -> Self:
        """Mend a pool that was saved when procedures were cut at every blank line.

        Steps that delete get their mark. A bare list of them may have lost its warning, and goes.
        """
        replies, gone = [*self.replies], []
        for i, reply in enumerate(self.replies):
            if reply.is_fragment:
                gone.append(i)
            elif deletes(reply.text):
                replies[i] = replace(reply, check=True)
                if ITEM.match(reply.text) and not has_warning(reply.text):
                    gone.append(i)
        return replace(self, replies=replies).without(gone)
