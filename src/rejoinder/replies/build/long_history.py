"""A history too long for memory: its examples wait in a temporary file, in parts.

The towers and the large index read every part. The vocabulary, the settings, the pool, silence and
each agent's wording come from a random sample, as long as a part. A part does not know the names
and facts of the others, so a detail counts as the team's only if three customers in its own part
were told it.
"""

import math
import random
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import accumulate
from operator import attrgetter

from rejoinder.core.conversation import Conversation
from rejoinder.core.progress import Progress
from rejoinder.core.rules import DEFAULT_PRIVACY, Privacy
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example, History
from rejoinder.formats.source import Spool
from rejoinder.privacy.customers import identify_customers

PART = 50_000  # agent messages
_HELD_OUT, _MAX_HELD_OUT_SHARE = 2000, 0.05
_after_context = attrgetter(*(field.name for field in fields(Example)[1:]))


def is_long(conversations: Iterable[Conversation]) -> bool:
    """Up to two parts' worth fits in memory, and is learned more quickly there."""
    return any(total > 2 * PART for total in accumulate(map(_replies_in, conversations)))


def latest(conversations: Iterable[Conversation]) -> list[Conversation]:
    """Return the last ones, up to two parts' worth: what work done in memory can hold."""
    kept: deque[Conversation] = deque()
    replies = 0
    for conversation in conversations:
        kept.append(conversation)
        replies += _replies_in(conversation)
        while replies > 2 * PART and len(kept) > 1:
            replies -= _replies_in(kept.popleft())
    return list(kept)


class LongHistory:
    """Each part gets its slots as if it were the whole history, but customers are known across all.

    `sample` is about as long as a part. `held_out` is neither in it nor in any part.
    """

    def __init__(self, privacy: Privacy = DEFAULT_PRIVACY) -> None:
        self._privacy = privacy
        self.ids: list[str] = []  # of the conversations
        self.sizes: list[int] = []  # of the parts
        self.sample = History([], frozenset())
        self.held_out: list[Example] = []
        self._spool = Spool()

    def read(self, conversations: Iterable[Conversation], seed: int, progress: Progress) -> None:
        """Go through the conversations twice. Any that arrive in between are left out."""
        total = 0

        def counted() -> Iterator[Conversation]:
            nonlocal total
            for conversation in conversations:
                self.ids.append(conversation.id)
                total += _replies_in(conversation)
                yield conversation

        keys, rng = identify_customers(counted()), random.Random(seed)
        customers = dict(zip(self.ids, keys, strict=True))
        lots = {id: rng.random() for id in customers}
        held_share = min(_HELD_OUT / total, _MAX_HELD_OUT_SHARE)
        known = (conversation for conversation in conversations if conversation.id in customers)
        for part in _in_parts(known, total / math.ceil(total / PART)):
            progress("Reading conversations", min(1, sum(self.sizes) / total))
            history = History.of(
                part, [customers[conversation.id] for conversation in part], self._privacy
            )
            self.held_out += (e for e in history.examples if lots[e.conversation] < held_share)
            kept = [e for e in history.examples if lots[e.conversation] >= held_share]
            sampled = [e for e in kept if lots[e.conversation] > 1 - PART / total]
            non_name_words = max(history.non_name_words, self.sample.non_name_words, key=len)
            self.sample = History(self.sample.examples + sampled, non_name_words)
            if kept:
                self._spool.add(tuple((tuple(e.context), *_after_context(e)) for e in kept))
                self.sizes.append(len(kept))

    def part(self, number: int) -> list[Example]:
        return [Example(Context(*context), *rest) for context, *rest in self._spool.get(number + 1)]

    def close(self) -> None:
        self._spool.close()


def _in_parts(conversations: Iterable[Conversation], size: float) -> Iterator[list[Conversation]]:
    part, replies = [], 0
    for conversation in conversations:
        part.append(conversation)
        if (replies := replies + _replies_in(conversation)) >= size:
            yield part
            part, replies = [], 0
    if part:
        yield part


def _replies_in(conversation: Conversation) -> int:
    return sum(message.role == "agent" for message in conversation.messages)
