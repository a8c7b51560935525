"""Learning from use at once: what agents lately sent in situations like this one gets votes.

A situation is the customer's words together with the replies that the model expected, hashed into
a short vector. So it holds no text, serves every ranker, and outlasts a training.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rejoinder.arrays import Floats
from rejoinder.examples.context import Context
from rejoinder.suggesting.pool import Reply
from rejoinder.text.meaning import gist
from rejoinder.text.ngrams import stable_hash
from rejoinder.text.tokens import words

REMEMBERED = 3000
MODEL_VOTES = 3.0  # what the model's own opinion counts for
_DIMENSIONS = 256
_SHARES = np.sqrt([0.28, 0.07, 0.1, 0.55], dtype=np.float32)  # gist, words, question, expected
_UNLIKE, _ALIKE = 0.55, 0.8  # the cosines between which a precedent comes to count in full
_NEAREST = 200
_FADING = 0.9  # Each newer precedent leaves this much of an older one's vote.
_MOST_AGENT_VOTES = 3.0  # for one reply, in other agents' rankings
_SEVERAL_AGENTS = 2


class Precedent(NamedTuple):
    situation: Floats
    agent: str  # as `as_name` spells it; all the nameless are one agent
    reply: Reply
    was_sent: bool  # or else dismissed


class Votes(NamedTuple):
    reply: Reply
    sent: float
    dismissed: float


def situation(context: Context, expected: Mapping[str, float]) -> Floats:
    """`expected` has the chances of the model's likeliest replies, by their ids."""
    latest, said = " ".join(context.subject + context.latest), " ".join(context.just_said[-1:])
    parts = [
        dict.fromkeys(gist(latest), 1.0),
        dict.fromkeys(words(latest), 1.0),
        dict.fromkeys(words(said), 1.0),
        {key: chance**0.5 for key, chance in expected.items()},
    ]
    # Within a run, what the agent has just said matters more than the question.
    shares = _SHARES[[2, 1, 0, 3]] if context.begun else _SHARES
    return _unit(shares @ np.array([_hashed(i, part) for i, part in enumerate(parts)]))


@dataclass(frozen=True)
class Precedents:
    listed: Sequence[Precedent] = ()  # newest first
    situations: Floats = field(default_factory=lambda: np.zeros((0, _DIMENSIONS), np.float32))

    def with_newer(self, newer: Sequence[Precedent]) -> "Precedents":
        situations = np.vstack([*(precedent.situation for precedent in newer), self.situations])
        return Precedents([*newer, *self.listed][:REMEMBERED], situations[:REMEMBERED])

    def votes(self, here: Floats, agent: str) -> list[Votes]:
        """Count the agent's own precedents, and those on which several agents agree."""
        likeness = (self.situations @ here - _UNLIKE) / (_ALIKE - _UNLIKE)
        (near,) = (likeness > 0).nonzero()
        found = [(self.listed[i], min(float(likeness[i]), 1.0)) for i in near[:_NEAREST]]
        voters = Counter(key[:2] for key in {(p.reply.id, p.was_sent, p.agent) for p, _ in found})
        cast: dict[tuple[str, bool, str], float] = {}
        replies, fading = {}, 1.0
        for precedent, weight in found:
            key = precedent.reply.id, precedent.was_sent, precedent.agent
            if precedent.agent != agent:
                room = _MOST_AGENT_VOTES - cast.get(key, 0)
                if voters[key[:2]] < _SEVERAL_AGENTS or room <= 0:
                    continue
            cast[key] = cast.get(key, 0) + fading * weight
            replies[precedent.reply.id] = precedent.reply
            fading *= _FADING**weight
        totals: dict[tuple[str, bool], float] = {}
        for (known_as, was_sent, _), weight in cast.items():
            totals[known_as, was_sent] = totals.get((known_as, was_sent), 0) + weight
        return [
            Votes(reply, totals.get((key, True), 0), totals.get((key, False), 0))
            for key, reply in replies.items()
        ]


def _hashed(part: int, weights: Mapping[str, float]) -> Floats:
    hashes = np.array([stable_hash(f"{part}{feature}") for feature in weights], np.int64)
    hashes = hashes * 0x5BD1E995 >> 16  # A CRC's low bits collide in patterns.
    signed = np.array([*weights.values()]) * (1 - 2 * (hashes // _DIMENSIONS & 1))
    return _unit(np.bincount(hashes % _DIMENSIONS, signed, _DIMENSIONS).astype(np.float32))


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / (np.linalg.norm(vector) + 1e-9), np.float32)
