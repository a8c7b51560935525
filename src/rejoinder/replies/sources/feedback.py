"""Candidates from feedback: what agents lately sent or dismissed in contexts like this one.

A context vector is the customer's words together with the replies that the model expected, hashed.
So it holds no text, serves every ranker, and outlasts a training.

An event counts for other agents, at once or in training, only if a second agent agrees with it.

Questions that share one stock reply count as one context. So a new answer to one of them also
rises for the others, until their own feedback corrects that.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rejoinder.core.arrays import Flags, Floats, largest, softmax, unit
from rejoinder.privacy.senders import as_name
from rejoinder.replies.query import Query
from rejoinder.reply import Candidate, Reply
from rejoinder.text.meaning import content_prefixes
from rejoinder.text.ngrams import stable_hash
from rejoinder.text.sameness import spelling
from rejoinder.text.tokens import words

REMEMBERED = 3000  # events
_DIMENSIONS = 192  # for the words, and as many again for the expected replies
_WEIGHTS = np.sqrt([0.6, 0.15, 0.25], dtype=np.float32)  # stems, all words, the agent's last words
_EXPECTED = 8  # of the model's likeliest replies
_WORDS_SHARE = 0.35  # of the similarity of two contexts
_UNLIKE, _ALIKE = 0.5, 0.75  # the cosines between which an event comes to count in full
_NEAREST = 200
_RATE = 0.17  # of the moving average: the share that one event takes from all before it
_SETTLED = 0.5  # A smaller share may be chance, and is shrunk.
_MAX_OF_ONE_AGENT = 4  # events for one reply, in other agents' rankings
_MAX_UNMATCHED = 2  # of one agent's uses of a reply, in training
_MATCHED_AT_ONCE = 1000


class FeedbackEvent(NamedTuple):
    context_vector: Floats
    agent: str  # as `as_name` spells it; empty for all the unnamed
    reply: Reply
    was_sent: bool  # or else dismissed

    @property
    def verdict(self) -> Hashable:
        """What is equal for two events that agree."""
        return self.reply.template or spelling(self.reply.text), self.was_sent


@dataclass
class _Tally:
    reply: Reply
    sent: float = 0  # its share of the chance, from being sent
    kept: float = 1  # what its dismissals leave of its chance


@dataclass(frozen=True)
class RecentFeedback:
    events: Sequence[FeedbackEvent] = ()  # newest first
    vectors: Floats = field(default_factory=lambda: np.zeros((0, 2 * _DIMENSIONS), "f4"))

    def candidates(self, query: Query, found: list[Candidate]) -> list[Candidate]:
        """Take the confidences found as a prior, and update it with the events near this one."""
        if not self.events:
            return found
        tallies = self._tallies(context_vector(query), as_name(query.request.agent or ""))
        allowed = [(reply, t) for t in tallies if (reply := query.resolve(t.reply))]
        allowed = [pair for pair in allowed if not query.reply_set.lacks_warning(pair[0])]
        left = 1 - sum(tally.sent for _, tally in allowed)
        surest_last = sorted(found, key=lambda candidate: candidate.confidence)
        updated = {c.reply.id: Candidate(c.reply, left * c.confidence) for c in surest_last}
        for reply, tally in allowed:
            prior = updated[reply.id].confidence if reply.id in updated else 0
            updated[reply.id] = Candidate(reply, (prior + tally.sent) * tally.kept)
        return [candidate for candidate in updated.values() if candidate.confidence > 0]

    def with_newer(self, newer: Sequence[FeedbackEvent]) -> "RecentFeedback":
        vectors = np.vstack([*(event.context_vector for event in newer), self.vectors])
        return RecentFeedback([*newer, *self.events][:REMEMBERED], vectors[:REMEMBERED])

    def find(self, id: str, agent: str) -> Reply | None:
        """Return the reply with this id that an agent may have been offered.

        Of its spellings, one that several agents sent goes before the agent's own.
        """
        found = [event for event in self.events if event.reply.id == id]
        agreed = _agreed(found)
        offered = [e for e in found if e.verdict in agreed] + [e for e in found if e.agent == agent]
        return offered[0].reply if offered else None

    def similarity(self, vector: Floats) -> Floats:
        """Return how far each event counts in a context: not at all, unless above zero.

        Where the model expected nothing on either side, the words alone decide.
        """
        cosines = self.vectors[:, :_DIMENSIONS] @ vector[:_DIMENSIONS]
        if vector[_DIMENSIONS:].any():
            expected = self.vectors[:, _DIMENSIONS:] @ vector[_DIMENSIONS:]
            cosines += (1 - _WORDS_SHARE) * (expected - cosines) * self._has_expected
        return np.asarray((cosines - _UNLIKE) / (_ALIKE - _UNLIKE))

    def _tallies(self, vector: Floats, agent: str) -> Collection[_Tally]:
        """Take a moving average of the agent's own events, and of those that several agree on.

        The shares add up to less than one. The rest is the model's, as the oldest evidence.
        """
        similarity = self.similarity(vector)
        (near,) = (similarity > 0).nonzero()
        found = [(self.events[i], min(float(similarity[i]), 1.0)) for i in near[:_NEAREST]]
        agreed = _agreed([event for event, _ in found])
        counted: Counter[tuple[str, bool, str]] = Counter()
        tallies: dict[str, _Tally] = {}
        left = 1.0
        for event, weight in found:
            key = event.reply.id, event.was_sent, event.agent
            is_shared = event.verdict in agreed and counted[key] < _MAX_OF_ONE_AGENT
            if is_shared or event.agent == agent:
                counted[key] += weight > 0.5
                tally = tallies.setdefault(event.reply.id, _Tally(event.reply))
                step = _RATE * weight * left
                if event.was_sent:
                    tally.sent, left = tally.sent + step, left - step
                else:
                    tally.kept *= 1 - step
        for tally in tallies.values():
            tally.sent *= min(1, tally.sent / _SETTLED) ** 2
        return tallies.values()

    @cached_property
    def _has_expected(self) -> Flags:
        return np.asarray(self.vectors[:, _DIMENSIONS:].any(1))


NO_FEEDBACK = RecentFeedback()


def context_vector(query: Query) -> Floats:
    """Return a query's context vector, which is the same whoever asks. Stored events hold it."""
    context = query.context
    latest, said = " ".join(context.subject + context.latest), " ".join(context.just_said[-1:])
    parts = [
        dict.fromkeys(found, 1.0)
        for found in (content_prefixes(latest), words(latest), words(said))
    ]
    # Within a run of messages, what the agent has just said matters more than the question.
    weights = _WEIGHTS[::-1] if context.begun else _WEIGHTS
    from_words = unit(weights @ np.array([_hashed(i, part) for i, part in enumerate(parts)]))
    return np.append(from_words, _hashed(3, {id: p**0.5 for id, p in _expected(query).items()}))


def corroborated(uses: Sequence[FeedbackEvent]) -> Iterator[int]:
    """Yield the indexes of those uses of one reply, given newest first, that may be trained on.

    Each must be matched by a colleague's use in a similar context, except for an agent's first two.
    So no one gains weight by repetition.
    """
    if not _are_several({use.agent for use in uses}):
        return
    unmatched: Counter[str] = Counter()
    for start in range(0, len(uses), _MATCHED_AT_ONCE):
        block = NO_FEEDBACK.with_newer(uses[start : start + _MATCHED_AT_ONCE])
        agents = np.array([use.agent for use in block.events])
        unused = {agent: (agents != agent) & (agents != "") for agent in agents.tolist()}
        for i, use in enumerate(block.events):
            matches = unused[use.agent] & (block.similarity(block.vectors[i]) > 0)
            unused[use.agent][matches.nonzero()[0][:1]] = False
            unmatched[use.agent] += not matches.any()
            if matches.any() or unmatched[use.agent] <= _MAX_UNMATCHED:
                yield start + i


def _expected(query: Query) -> dict[str, float]:
    """Return the chances of the model's likeliest replies. Off topic, they would say nothing."""
    if not query.model or not query.is_on_topic:
        return {}
    pool = query.model.pool
    logits = query.logits_for(None) if query.request.agent else query.logits
    chances = softmax(logits.take(pool.wording_of))
    return {pool.replies[i].id: float(chances[i]) for i in largest(chances, _EXPECTED)}


def _agreed(events: Sequence[FeedbackEvent]) -> set[Hashable]:
    """Return the verdicts that several agents share."""
    agents: defaultdict[Hashable, set[str]] = defaultdict(set)
    for event in events:
        agents[event.verdict].add(event.agent)
    return {verdict for verdict, names in agents.items() if _are_several(names)}


def _are_several(agents: Collection[str]) -> bool:
    """Say whether two or more are named. Anyone can leave their name out, so those don't count."""
    return sum(map(bool, agents)) > 1


def _hashed(part: int, weights: Mapping[str, float]) -> Floats:
    hashes = np.array([stable_hash(f"{part}{feature}") for feature in weights], np.int64)
    hashes = hashes * 0x5BD1E995 >> 16  # A CRC's low bits collide in patterns.
    signed = np.array([*weights.values()]) * (1 - 2 * (hashes // _DIMENSIONS & 1))
    return unit(np.bincount(hashes % _DIMENSIONS, signed, _DIMENSIONS).astype(np.float32))
