"""Choosing replies one by one, each to cover the most of what the earlier ones left.

Where agents type freely, coming close is the best that a template can do. Where they send canned
replies, a close one is usually another answer, and the library needs the very wording. The share
of messages worded like no other tells which kind of history this is.
"""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rejoinder.core.arrays import Floats, Ints
from rejoinder.examples.history import Example, recency
from rejoinder.privacy.admission import MAX_WORDINGS
from rejoinder.reply import Reply
from rejoinder.text.overlap import CLOSE, similar_pairs
from rejoinder.text.sameness import Wording

_CLOSE = {0.5: 0.0, CLOSE: 0.7, 0.7: 1.0}  # word F1 -> how close
_SAME = {0.9: 0.0, 1.0: 1.0}  # word F1 -> how nearly the very wording
_VARIANT = {8: 0.0, 11: 1.0}  # shared words -> how surely one reply with other details
# Word F1 -> what is left of a cover if a negation or a number differs, and little else does.
_WITH_OTHER_FACTS = {0.7: 1.0, 0.9: 0.75}
_SOME_CANNED = 0.65  # The further free typing is below this share, the more a repeat is favoured.
_WITH_FIGURES = 0.5  # the prior of a reply with an unslotted number, often one case's detail
_LONE_AGENT = 0.25  # the prior of what only one agent says


class Pick(NamedTuple):
    reply: int  # its index
    gain: float  # in messages of average age


class Cover:
    """How much of the history the replies picked so far cover.

    Replies are ranked by what they would add, times a prior for how good a template each makes.
    """

    def __init__(self, replies: Sequence[Reply], examples: Sequence[Example]) -> None:
        wordings, by_agent = _wordings(examples)
        self._weights = by_agent.sum(axis=1)
        weight_of = dict(zip((w.wording_id for w in wordings), self._weights.tolist(), strict=True))
        # Never 0, though the history may no longer hold a reply.
        self.reply_weights = np.array([weight_of.get(reply.id, 1e-3) for reply in replies])
        repeats = Counter(example.wording for example in examples)
        free = sum(count == 1 for count in repeats.values()) / len(examples)
        self._closeness = _closeness(replies, wordings, free)
        canned = self.reply_weights ** max(0, _SOME_CANNED - free)
        general = np.where(
            [bool(reply.negations_and_numbers[1]) for reply in replies], _WITH_FIGURES, 1
        )
        self._prior = canned * general * _shared_among_agents(self._closeness @ by_agent)
        self._covered = np.zeros(len(wordings), np.float32)

    def best_first(self, indexes: Iterable[int]) -> Iterator[Pick]:
        """Yield each index once. A gain allows for every call of `add` until then."""
        # A gain can only fall, so only the leader's needs checking.
        queue = [(-self._prior[index] * self._gain(index), index) for index in indexes]
        heapq.heapify(queue)
        while queue:
            former, index = queue[0]
            gain = self._gain(index)
            if (present := -self._prior[index] * gain) > former:
                heapq.heapreplace(queue, (present, index))
            else:
                heapq.heappop(queue)
                yield Pick(index, gain)

    def add(self, index: int) -> None:
        wordings, shares = self._row(index)
        self._covered[wordings] = np.maximum(self._covered[wordings], shares)

    def _gain(self, index: int) -> float:
        wordings, shares = self._row(index)
        return float(np.maximum(shares - self._covered[wordings], 0) @ self._weights[wordings])

    def _row(self, index: int) -> tuple[Any, Floats]:
        span = slice(*self._closeness.indptr[index : index + 2])
        return self._closeness.indices[span], self._closeness.data[span]


def _wordings(examples: Sequence[Example]) -> tuple[list[Wording], Any]:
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
    kept = np.argsort(-by_agent.sum(axis=1), kind="stable")[:MAX_WORDINGS]
    texts = dict(zip(wording_of, (example.reply for example in examples), strict=True))
    return [Wording(texts[row]) for row in kept], by_agent[kept]


def _closeness(replies: Sequence[Reply], wordings: Sequence[Wording], free: float) -> Any:
    """Return a SciPy matrix [replies, wordings] of the share that the one covers of the other."""
    pairs = similar_pairs([r.words for r in replies], [w.words for w in wordings], min(_CLOSE))
    rows, columns, f1 = pairs.tocoo().row, pairs.indices, pairs.data
    numbers: dict[object, int] = {}

    def traits(side: Sequence[Wording]) -> Ints:
        return np.array(
            [
                (len(r.words), numbers.setdefault(r.negations_and_numbers, len(numbers)))
                for r in side
            ]
        )

    (our_length, our_facts), (length, facts) = (
        traits(replies)[rows].T,
        traits(wordings)[columns].T,
    )
    shares = free * _along(_CLOSE, f1) + (1 - free) * _along(_SAME, f1)
    shares = np.maximum(shares, _along(_VARIANT, f1 * (our_length + length) / 2))
    pairs.data = shares * np.where(our_facts == facts, 1, _along(_WITH_OTHER_FACTS, f1))
    return pairs


def _along(curve: Mapping[Any, float], values: Floats) -> Floats:
    return np.asarray(np.interp(values, [*curve], [*curve.values()]), np.float32)


def _shared_among_agents(by_agent: Any) -> Floats:
    """Mark each reply down by the share of its uses that a single agent accounts for."""
    if by_agent.shape[1] < 3:  # With fewer than two named agents, there is nothing to prefer.
        return np.ones(by_agent.shape[0])
    busiest = by_agent[:, 1:].max(axis=1).toarray().ravel()
    return np.asarray(1 - (1 - _LONE_AGENT) * busiest / (by_agent.sum(axis=1) + 1e-9))
