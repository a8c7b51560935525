"""Choosing replies one by one, each to cover the most of what the earlier ones left."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rejoinder.arrays import Floats
from rejoinder.examples.history import Example
from rejoinder.examples.recency import recency
from rejoinder.metrics.overlap import CLOSE, similar_pairs
from rejoinder.suggesting.mining.matching import bare
from rejoinder.suggesting.pool import Reply
from rejoinder.suggesting.pooling import MOST_WITNESSES

_COVERS = {0.5: 0.0, CLOSE - 0.002: 0.3, CLOSE - 0.001: 0.8, 1.0: 1.0}  # word F1 -> share covered
_WITH_OTHER_CLAIMS = 0.5  # what is left of that where a negation or a number differs
_LONE_AGENT = 0.25  # the standing of what only one agent says


class Pick(NamedTuple):
    place: int
    gain: float  # in messages of average age


class Cover:
    """How much of the history is covered by the replies picked so far."""

    def __init__(self, replies: Sequence[Reply], examples: Sequence[Example]) -> None:
        wordings, by_agent = _wordings(examples)
        self._closeness = _closeness(replies, wordings)
        self._standing = _standing(self._closeness @ by_agent)
        self._weights = by_agent.sum(axis=1)
        self._covered = np.zeros(len(wordings), np.float32)
        weight_of = dict(zip((w.id for w in wordings), self._weights.tolist(), strict=True))
        self.reply_weights = np.array([weight_of.get(reply.id, 0) for reply in replies])

    def best_first(self, places: Iterable[int]) -> Iterator[Pick]:
        """Yield each place once. A gain allows for every call of `add` until then."""
        # A gain can only fall, so only the leader's needs checking.
        queue = [(-self._gain(place), place) for place in places]
        heapq.heapify(queue)
        while queue:
            loss, place = queue[0]
            if (gain := self._gain(place)) < -loss:
                heapq.heapreplace(queue, (-gain, place))
            else:
                heapq.heappop(queue)
                yield Pick(place, gain)

    def add(self, place: int) -> None:
        wordings, shares = self._row(place)
        self._covered[wordings] = np.maximum(self._covered[wordings], shares)

    def _gain(self, place: int) -> float:
        wordings, shares = self._row(place)
        new = np.maximum(shares - self._covered[wordings], 0)
        return float(self._standing[place] * (new @ self._weights[wordings]))

    def _row(self, place: int) -> tuple[Any, Floats]:
        span = slice(*self._closeness.indptr[place : place + 2])
        return self._closeness.indices[span], self._closeness.data[span]


def _wordings(examples: Sequence[Example]) -> tuple[list[Reply], Any]:
    """Return the weightiest wordings, and a SciPy matrix [wordings, agents] of their weights.

    Its first column is for messages that name no agent.
    """
    from scipy import sparse

    rows: dict[tuple[str, ...], int] = {}
    columns: dict[str | None, int] = {None: 0}
    wording_of = [rows.setdefault(example.wording, len(rows)) for example in examples]
    agent_of = [columns.setdefault(example.agent, len(columns)) for example in examples]
    weights = recency(examples)
    by_agent = sparse.csr_array((weights / weights.mean(), (wording_of, agent_of)))
    kept = np.argsort(-by_agent.sum(axis=1), kind="stable")[:MOST_WITNESSES]
    texts = dict(zip(wording_of, (example.reply for example in examples), strict=True))
    return [bare(texts[row]) for row in kept], by_agent[kept]


def _closeness(replies: Sequence[Reply], wordings: Sequence[Reply]) -> Any:
    """Return a SciPy matrix [replies, wordings] of the share that the one covers of the other."""
    pairs = similar_pairs([r.words for r in replies], [w.words for w in wordings], min(_COVERS))
    numbers: dict[object, int] = {}
    ours, theirs = (
        np.array([numbers.setdefault(reply.claims, len(numbers)) for reply in side])
        for side in (replies, wordings)
    )
    pairs.data = np.interp(pairs.data, [*_COVERS], [*_COVERS.values()]).astype(np.float32)
    pairs.data[ours.repeat(np.diff(pairs.indptr)) != theirs[pairs.indices]] *= _WITH_OTHER_CLAIMS
    return pairs


def _standing(by_agent: Any) -> Floats:
    """Mark each reply down by the share of its uses that a single agent accounts for."""
    if by_agent.shape[1] < 3:  # With fewer than two named agents, there is nothing to prefer.
        return np.ones(by_agent.shape[0])
    busiest = by_agent[:, 1:].max(axis=1).toarray().ravel()
    return np.asarray(1 - (1 - _LONE_AGENT) * busiest / (by_agent.sum(axis=1) + 1e-9))
