"""Learning from use at once: what agents lately sent in situations like this one gets votes.

A situation is the customer's words together with the replies that the model expected, hashed into
a short vector. So it holds no text, serves every ranker, and outlasts a training.

A precedent counts for other agents, at once or in training, only if a second agent agrees with it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from rejoinder.core.arrays import Flags, Floats
from rejoinder.examples.context import Context
from rejoinder.replies.pool import Reply
from rejoinder.text.meaning import content_stems
from rejoinder.text.ngrams import stable_hash
from rejoinder.text.tokens import fold, words

REMEMBERED = 3000
_DIMENSIONS = 192  # for the words, and as many again for the expected replies
_WEIGHTS = np.sqrt([0.6, 0.15, 0.25], dtype=np.float32)  # gist, all words, the agent's last words
_WORDS_SHARE = 0.35  # of the likeness of two situations
_UNLIKE, _ALIKE = 0.5, 0.75  # the cosines between which a precedent comes to count in full
_NEAREST = 200
_RATE = 0.17  # the share of the chance that one precedent takes from all that came before it
_SETTLED = 0.5  # A smaller share may be chance, and is shrunk.
_MAX_OF_ONE_AGENT = 4  # precedents for one reply, in other agents' rankings
_MAX_UNMATCHED = 2  # of one agent's uses of a reply, in training
_MATCHED_AT_ONCE = 1000
_TOKEN = re.compile(r"[^\s，。！？、]+")
_LITERAL = re.compile(r"[\d./@]")  # a number, a link or an address


class Precedent(NamedTuple):
    situation: Floats
    agent: str  # as `as_name` spells it; empty for all the unnamed
    reply: Reply
    was_sent: bool  # or else dismissed

    @property
    def verdict(self) -> Hashable:
        """What is equal for two precedents that agree."""
        return self.reply.template or spelling(self.reply.text), self.was_sent


class FeedbackWeight(NamedTuple):
    reply: Reply
    share: float  # of the chance, from being sent
    kept: float  # what its dismissals leave of its chance


@lru_cache(maxsize=2 * REMEMBERED)
def spelling(text: str) -> tuple[str, ...]:
    """Return a text without its spacing, its sentences' punctuation and its words' case.

    Unlike a reply's id, it tells pay.shop.example from pay-shop.example, and $5 from €5.
    """
    tokens = (token.rstrip(".,;:!?") for token in _TOKEN.findall(text))
    return tuple(token if _LITERAL.search(token) else fold(token) for token in tokens if token)


def corroborated(uses: Sequence[Precedent]) -> Iterator[int]:
    """Yield the places of those uses of one reply, given newest first, that may be trained on.

    Each must be matched by a colleague's use in a similar situation, but for an agent's first few.
    So no one gains weight by repetition.
    """
    if not _are_several({use.agent for use in uses}):
        return
    unmatched: Counter[str] = Counter()
    for start in range(0, len(uses), _MATCHED_AT_ONCE):
        block = RecentFeedback().with_newer(uses[start : start + _MATCHED_AT_ONCE])
        agents = np.array([use.agent for use in block.listed])
        unused = {agent: (agents != agent) & (agents != "") for agent in agents.tolist()}
        for place, use in enumerate(block.listed):
            matches = unused[use.agent] & (block.likeness(block.situations[place]) > 0)
            unused[use.agent][matches.nonzero()[0][:1]] = False
            unmatched[use.agent] += not matches.any()
            if matches.any() or unmatched[use.agent] <= _MAX_UNMATCHED:
                yield start + place


def situation(context: Context, expected: Mapping[str, float]) -> Floats:
    """`expected` has the chances of the model's likeliest replies, by their ids."""
    latest, said = " ".join(context.subject + context.latest), " ".join(context.just_said[-1:])
    parts = [
        dict.fromkeys(found, 1.0) for found in (content_stems(latest), words(latest), words(said))
    ]
    # Within a run, what the agent has just said matters more than the question.
    weights = _WEIGHTS[::-1] if context.begun else _WEIGHTS
    heard = _unit(weights @ np.array([_hashed(i, part) for i, part in enumerate(parts)]))
    return np.append(heard, _hashed(3, {key: chance**0.5 for key, chance in expected.items()}))


@dataclass(frozen=True)
class RecentFeedback:
    listed: Sequence[Precedent] = ()  # newest first
    situations: Floats = field(default_factory=lambda: np.zeros((0, 2 * _DIMENSIONS), "f4"))

    def with_newer(self, newer: Sequence[Precedent]) -> "RecentFeedback":
        situations = np.vstack([*(precedent.situation for precedent in newer), self.situations])
        return RecentFeedback([*newer, *self.listed][:REMEMBERED], situations[:REMEMBERED])

    def find(self, key: str, agent: str) -> Reply | None:
        """Return the reply with this id that an agent may have been offered.

        Of its spellings, one that several agents sent goes before the agent's own.
        """
        found = [precedent for precedent in self.listed if precedent.reply.id == key]
        agreed = _agreed(found)
        offered = [p for p in found if p.verdict in agreed] + [p for p in found if p.agent == agent]
        return offered[0].reply if offered else None

    def votes(self, here: Floats, agent: str) -> list[FeedbackWeight]:
        """Take a moving average of the agent's own precedents, and those that several agree on.

        The shares add up to less than one. The rest is the model's, as the oldest evidence.
        """
        likeness = self.likeness(here)
        (near,) = (likeness > 0).nonzero()
        found = [(self.listed[i], min(float(likeness[i]), 1.0)) for i in near[:_NEAREST]]
        agreed = _agreed([precedent for precedent, _ in found])
        counted: Counter[tuple[str, bool, str]] = Counter()
        votes: dict[str, FeedbackWeight] = {}
        left = 1.0
        for precedent, weight in found:
            key = precedent.reply.id, precedent.was_sent, precedent.agent
            is_heard = precedent.verdict in agreed and counted[key] < _MAX_OF_ONE_AGENT
            if is_heard or precedent.agent == agent:
                counted[key] += weight > 0.5
                own, step = (
                    votes.get(key[0], FeedbackWeight(precedent.reply, 0, 1)),
                    _RATE * weight * left,
                )
                if precedent.was_sent:
                    votes[key[0]], left = own._replace(share=own.share + step), left - step
                else:
                    votes[key[0]] = own._replace(kept=own.kept * (1 - step))
        return [v._replace(share=v.share * min(1, v.share / _SETTLED) ** 2) for v in votes.values()]

    def likeness(self, here: Floats) -> Floats:
        """Return how far each precedent counts in a situation: not at all, unless above zero.

        Where the model expected nothing on either side, the words alone decide.
        """
        cosines = self.situations[:, :_DIMENSIONS] @ here[:_DIMENSIONS]
        if here[_DIMENSIONS:].any():
            expected = self.situations[:, _DIMENSIONS:] @ here[_DIMENSIONS:]
            cosines += (1 - _WORDS_SHARE) * (expected - cosines) * self._has_expected
        return np.asarray((cosines - _UNLIKE) / (_ALIKE - _UNLIKE))

    @cached_property
    def _has_expected(self) -> Flags:
        return np.asarray(self.situations[:, _DIMENSIONS:].any(1))


def _agreed(precedents: Sequence[Precedent]) -> set[Hashable]:
    """Return the verdicts that several agents share."""
    agents: defaultdict[Hashable, set[str]] = defaultdict(set)
    for precedent in precedents:
        agents[precedent.verdict].add(precedent.agent)
    return {verdict for verdict, names in agents.items() if _are_several(names)}


def _are_several(agents: Collection[str]) -> bool:
    """The unnamed don't count, since anyone can leave their name out."""
    return sum(map(bool, agents)) > 1


def _hashed(part: int, weights: Mapping[str, float]) -> Floats:
    hashes = np.array([stable_hash(f"{part}{feature}") for feature in weights], np.int64)
    hashes = hashes * 0x5BD1E995 >> 16  # A CRC's low bits collide in patterns.
    signed = np.array([*weights.values()]) * (1 - 2 * (hashes // _DIMENSIONS & 1))
    return _unit(np.bincount(hashes % _DIMENSIONS, signed, _DIMENSIONS).astype(np.float32))


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / (np.linalg.norm(vector) + 1e-9), np.float32)
