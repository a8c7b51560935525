"""Learning from use at once: what agents lately sent in situations like this one gets votes.

A situation is the customer's words together with the replies that the model expected, hashed into
a short vector. So it holds no text, serves every ranker, and outlasts a training.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rejoinder.arrays import Flags, Floats
from rejoinder.examples.context import Context
from rejoinder.suggesting.pool import Reply
from rejoinder.text.meaning import gist
from rejoinder.text.ngrams import stable_hash
from rejoinder.text.tokens import words

REMEMBERED = 3000
_DIMENSIONS = 192  # for the words, and as many again for the expected replies
_WEIGHTS = np.sqrt([0.6, 0.15, 0.25], dtype=np.float32)  # gist, all words, the agent's last words
_WORDS_SHARE = 0.35  # of the likeness of two situations
_UNLIKE, _ALIKE = 0.5, 0.75  # the cosines between which a precedent comes to count in full
_NEAREST = 200
_RATE = 0.17  # the share of the chance that one precedent takes from all that came before it
_SETTLED = 0.5  # A smaller share may be chance, and is shrunk.
_MOST_OF_ONE_AGENT = 4  # precedents for one reply, in other agents' rankings
_SEVERAL_AGENTS = 2


class Precedent(NamedTuple):
    situation: Floats
    agent: str  # as `as_name` spells it; all the nameless are one agent
    reply: Reply
    was_sent: bool  # or else dismissed


class Votes(NamedTuple):
    reply: Reply
    share: float  # of the chance, from being sent
    kept: float  # what its dismissals leave of its chance


def situation(context: Context, expected: Mapping[str, float]) -> Floats:
    """`expected` has the chances of the model's likeliest replies, by their ids."""
    latest, said = " ".join(context.subject + context.latest), " ".join(context.just_said[-1:])
    parts = [dict.fromkeys(found, 1.0) for found in (gist(latest), words(latest), words(said))]
    # Within a run, what the agent has just said matters more than the question.
    weights = _WEIGHTS[::-1] if context.begun else _WEIGHTS
    heard = _unit(weights @ np.array([_hashed(i, part) for i, part in enumerate(parts)]))
    return np.append(heard, _hashed(3, {key: chance**0.5 for key, chance in expected.items()}))


@dataclass(frozen=True)
class Precedents:
    listed: Sequence[Precedent] = ()  # newest first
    situations: Floats = field(default_factory=lambda: np.zeros((0, 2 * _DIMENSIONS), "f4"))

    def with_newer(self, newer: Sequence[Precedent]) -> "Precedents":
        situations = np.vstack([*(precedent.situation for precedent in newer), self.situations])
        return Precedents([*newer, *self.listed][:REMEMBERED], situations[:REMEMBERED])

    def votes(self, here: Floats, agent: str) -> list[Votes]:
        """Take a moving average of the agent's own precedents, and those that several agree on.

        The shares add up to less than one. The rest is the model's, as the oldest evidence.
        """
        likeness = self._likeness(here)
        (near,) = (likeness > 0).nonzero()
        found = [(self.listed[i], min(float(likeness[i]), 1.0)) for i in near[:_NEAREST]]
        voters = Counter(key[:2] for key in {(p.reply.id, p.was_sent, p.agent) for p, _ in found})
        counted: Counter[tuple[str, bool, str]] = Counter()
        votes: dict[str, Votes] = {}
        left = 1.0
        for precedent, weight in found:
            key = precedent.reply.id, precedent.was_sent, precedent.agent
            is_heard = voters[key[:2]] >= _SEVERAL_AGENTS and counted[key] < _MOST_OF_ONE_AGENT
            if is_heard or precedent.agent == agent:
                counted[key] += weight > 0.5
                own, step = votes.get(key[0], Votes(precedent.reply, 0, 1)), _RATE * weight * left
                if precedent.was_sent:
                    votes[key[0]], left = own._replace(share=own.share + step), left - step
                else:
                    votes[key[0]] = own._replace(kept=own.kept * (1 - step))
        return [v._replace(share=v.share * min(1, v.share / _SETTLED) ** 2) for v in votes.values()]

    def _likeness(self, here: Floats) -> Floats:
        """Where the model expected nothing on either side, the words alone decide."""
        cosines = self.situations[:, :_DIMENSIONS] @ here[:_DIMENSIONS]
        if here[_DIMENSIONS:].any():
            expected = self.situations[:, _DIMENSIONS:] @ here[_DIMENSIONS:]
            cosines += (1 - _WORDS_SHARE) * (expected - cosines) * self._has_expected
        return np.asarray((cosines - _UNLIKE) / (_ALIKE - _UNLIKE))

    @cached_property
    def _has_expected(self) -> Flags:
        return np.asarray(self.situations[:, _DIMENSIONS:].any(1))


def _hashed(part: int, weights: Mapping[str, float]) -> Floats:
    hashes = np.array([stable_hash(f"{part}{feature}") for feature in weights], np.int64)
    hashes = hashes * 0x5BD1E995 >> 16  # A CRC's low bits collide in patterns.
    signed = np.array([*weights.values()]) * (1 - 2 * (hashes // _DIMENSIONS & 1))
    return _unit(np.bincount(hashes % _DIMENSIONS, signed, _DIMENSIONS).astype(np.float32))


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / (np.linalg.norm(vector) + 1e-9), np.float32)
