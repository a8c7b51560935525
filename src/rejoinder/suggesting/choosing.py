"""Choosing three replies as a set.

The likeliest witnesses stand for the distribution of what the agent will say. Replies are picked
one by one to cover as much of it as possible, so the second is the best bet if the first is wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rejoinder.arrays import Flags, Floats, largest
from rejoinder.examples.context import Context
from rejoinder.metrics.overlap import f1
from rejoinder.suggesting.pool import Pool, Reply
from rejoinder.text.meaning import asks_yes_or_no

SHOWN = 3
_WITNESSES = 200
_TRIED = 40  # candidates looked at for one place
_SAME_WORDS = 0.7
_SOME_WORDS = 0.3
_LEAST_STANCE_SHARE = 0.03


class Choice(NamedTuple):
    place: int  # in the pool
    covered: float  # the share of the likely replies that it is close to
    likelihood: float  # the share that has exactly its wording


@dataclass(frozen=True)
class Chooser:
    pool: Pool
    vectors: Floats | None  # [witnesses, dimensions], if the ranker has them
    paraphrase_cosine: float

    def choose(self, context: Context, logits: Floats, allowed: Flags | None) -> list[Choice]:
        """`logits` and `allowed` have an entry for each witness."""
        pool = self.pool
        if allowed is not None:
            logits = np.where(allowed, logits, logits.min() - 100)
        likely = largest(logits, _WITNESSES)
        peak = logits[likely[0]]
        chances = np.exp(logits[likely] - peak)
        total = chances.sum()
        chances /= total
        own = np.exp(logits[pool.witness_of] - peak) / total
        witness, reply, closeness = pool.closeness.take(likely)
        shares = chances[witness] * closeness
        covered = np.bincount(reply, shares, len(pool.replies))

        # A reply must fit the context itself, not merely share words with those that do.
        fit = logits[pool.witness_of] - pool.log_counts[pool.witness_of]
        appeal = pool.worth * np.exp(FIT * (fit - fit.max()))
        if allowed is not None:
            appeal *= allowed[pool.witness_of]
        said = [Reply(text, [], []) for text in context.just_said]
        chosen: list[int] = []
        gains = covered
        while len(chosen) < SHOWN:
            place = self._first_new((gains + 0.01 * own) * appeal, chosen, said)
            if place is None:
                break
            chosen.append(place)
            appeal[place] = 0
            left = np.ones(len(likely), np.float32)
            is_hit = reply == place
            left[witness[is_hit]] = 1 - closeness[is_hit]
            shares *= left[witness]
            gains = np.bincount(reply, shares, len(pool.replies))
        if context.latest and not context.begun and asks_yes_or_no(" ".join(context.latest)):
            chosen = self._both_ways(chosen, own * (appeal > 0), own.sum(), said)
        return [Choice(place, float(covered[place]), float(own[place])) for place in chosen]

    def _first_new(self, merit: Floats, chosen: Sequence[int], said: Sequence[Reply]) -> int | None:
        for place in largest(merit, _TRIED).tolist():
            if merit[place] <= 0:
                break
            repeats = any(_same_words(self.pool.replies[place], earlier) for earlier in said)
            if not repeats and not any(self._same_meaning(place, other) for other in chosen):
                return int(place)
        return None

    def _same_meaning(self, one: int, other: int) -> bool:
        a, b = self.pool.replies[one], self.pool.replies[other]
        if _same_words(a, b):
            return True
        if self.vectors is None or a.claims != b.claims:
            return False
        # Vectors tell when replies are used, not what they say: two different answers to one
        # question have much the same vector. So paraphrases must also share some words.
        if f1(a.words, b.words) < _SOME_WORDS and not (a.is_pleasantry and b.is_pleasantry):
            return False
        u, v = self.vectors[self.pool.witness_of[one]], self.vectors[self.pool.witness_of[other]]
        return bool(u @ v >= self.paraphrase_cosine)

    def _both_ways(
        self, chosen: list[int], chances: Floats, total: float, said: Sequence[Reply]
    ) -> list[int]:
        """Offer a no beside a yes, and a yes beside a no, if the team has given both answers."""
        stances = self.pool.stances
        for missing in (1, -1):
            shown = stances[chosen].tolist()
            theirs = chances * (stances == missing)
            if missing in shown or -missing not in shown:
                continue
            if theirs.max() < _LEAST_STANCE_SHARE * total:
                continue
            kept = list(chosen)
            if len(kept) == SHOWN:  # Drop the last, unless it is the only other answer.
                kept.pop(-2 if shown.index(-missing) == SHOWN - 1 else -1)
            if (place := self._first_new(theirs, kept, said)) is not None:
                chosen = [*kept, place]
        return chosen


FIT = 0.1


def _same_words(a: Reply, b: Reply) -> bool:
    return f1(a.words, b.words) >= _SAME_WORDS and a.claims == b.claims
