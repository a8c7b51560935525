"""Real hits and misses, drawn by lot so that they are typical and not the best."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Literal, NamedTuple, get_args

from rejoinder.core.conversation import Request

Kind = Literal["suggestion", "past answer", "article"]

_EACH = 3  # hits, and misses, of each kind


class Trial(NamedTuple):
    """What was offered in one case. It holds the customer's details, and is never saved."""

    kind: Kind
    is_hit: bool
    request: Request
    offered: str  # what was close, or else what came first
    sent: tuple[str, ...]  # the agent's messages


@dataclass(frozen=True)
class Example:
    """A trial with details cut and rare words hidden."""

    kind: Kind
    is_hit: bool
    conversation: str
    asked: str
    offered: str
    sent: str


def drawn(trials: Sequence[Trial], seed: int) -> Iterator[Trial]:
    """Yield a few hits and misses of each kind, each with another offer."""
    shuffled = random.Random(seed).sample(trials, len(trials))
    for outcome in product(get_args(Kind), (True, False)):
        distinct = {t.offered: t for t in shuffled if (t.kind, t.is_hit) == outcome}
        yield from islice(distinct.values(), _EACH)
