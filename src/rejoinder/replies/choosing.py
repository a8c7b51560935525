"""Choosing three replies as a set.

The likeliest witnesses stand for the distribution of what the agent will say. Replies are picked
one by one to cover as much of it as possible, so the second is the best bet if the first is wrong.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rejoinder.core.arrays import Floats, largest
from rejoinder.examples.context import Context
from rejoinder.replies.paraphrases import say_the_same
from rejoinder.replies.pool import Pool, Reply
from rejoinder.text.meaning import asks_yes_or_no

SHOWN = 3
_WITNESSES = 150
_NEGLIGIBLE = 0.0015
_OWN_FIT = 0.05  # A reply should fit the context itself, not just share words with those that do.
_OWN_LIKELIHOOD = 0.01  # settles ties, and orders the replies that cover nothing
_MIN_ANSWER_SHARE = 0.03
_MAX_REPEATS = 10


class Choice(NamedTuple):
    place: int  # in the pool
    covered: float  # the share of the likely replies that it is close to
    likelihood: float  # the share that has exactly its wording


def choose(pool: Pool, context: Context, logits: Floats, worth: Floats) -> list[Choice]:
    """`logits` has an entry for each witness, and `worth` one for each reply."""
    likely = largest(logits, _WITNESSES)
    if logits[likely[0]] == -np.inf:
        return []
    chances = np.exp(logits.take(likely) - logits[likely[0]], dtype=float)
    total = float(chances.sum())
    own_logits = logits.take(pool.witness_of) - (float(logits[likely[0]]) + math.log(total))
    likelihoods = np.exp(own_logits)
    appeal = worth * np.exp(_OWN_FIT * (own_logits - pool.reply_log_counts))
    count = np.count_nonzero(chances > _NEGLIGIBLE * total)
    sizes, reply, closeness = pool.closeness.take(likely[:count])
    # These are the types that `bincount` would otherwise convert to at every pick.
    reply, shares = reply.astype(np.intp), (chances[:count] / total).repeat(sizes) * closeness
    covered = gains = np.bincount(reply, shares, len(appeal))

    ends, own_merit = sizes.cumsum(), _OWN_LIKELIHOOD * likelihoods + 1e-30
    said = just_said(context)
    chosen: list[int] = []
    while len(chosen) < SHOWN:
        if chosen:
            (hits,) = (reply == chosen[-1]).nonzero()
            left = np.ones(count)
            left[ends.searchsorted(hits, "right")] = 1 - closeness.take(hits)
            shares *= left.repeat(sizes)
            gains = np.bincount(reply, shares, len(appeal))
        if (place := _best_new(pool, (gains + own_merit) * appeal, chosen, said)) is None:
            break
        chosen.append(place)
    is_one_sided = len({*pool.stances[chosen].tolist()} - {0}) == 1
    if is_one_sided and context.awaits_reply and asks_yes_or_no("\n".join(context.latest)):
        chosen = _both_ways(pool, chosen, likelihoods * (appeal > 0), said)
    return [Choice(place, float(covered[place]), float(likelihoods[place])) for place in chosen]


def just_said(context: Context) -> list[Reply]:
    return [*map(_as_reply, context.just_said)]


@lru_cache(maxsize=2000)  # Agents repeat themselves, and so does a conversation at every turn.
def _as_reply(text: str) -> Reply:
    return Reply(text, [], [])


def _best_new(
    pool: Pool, merit: Floats, chosen: Sequence[int], said: Sequence[Reply]
) -> int | None:
    """Return the best reply that says neither what is chosen nor what the agent just said.

    `merit` is spoiled.
    """
    for place in chosen:
        merit[pool.paraphrases.row(place)] = 0
    for _ in range(_MAX_REPEATS):
        place = int(merit.argmax())
        if merit[place] <= 0:
            break
        if not any(say_the_same(pool.replies[place], earlier) for earlier in said):
            return place
        merit[pool.paraphrases.row(place)] = 0
    return None


def _both_ways(pool: Pool, chosen: list[int], chances: Floats, said: Sequence[Reply]) -> list[int]:
    """Offer a no beside a yes, and a yes beside a no, if the team has given both answers."""
    for missing in (1, -1):
        shown, theirs = pool.stances[chosen].tolist(), chances * (pool.stances == missing)
        if missing in shown or -missing not in shown:
            continue
        if theirs.max() < _MIN_ANSWER_SHARE * chances.max():
            continue
        kept = list(chosen)
        if len(kept) == SHOWN:  # Drop the last, unless it is the only other answer.
            kept.pop(-2 if shown.index(-missing) == SHOWN - 1 else -1)
        if (place := _best_new(pool, theirs, kept, said)) is not None:
            chosen = [*kept, place]
    return chosen
