"""Hiding the words that few customers' conversations hold, in texts that may leave the team.

Cutting details is never perfect, and what it misses, such as an odd name or host, is rare.
"""

import re
from collections.abc import Iterable, Sequence

import regex

from rejoinder.core.conversation import Conversation
from rejoinder.text.lexicon import EVERYDAY_WORDS, FUNCTION_WORDS
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import UNSPACED, WORDLIKE, clip, words

_READ_LENGTH = 2000  # of one message
_SLOT_OR_WORD = regex.compile(rf"(?V1){SLOT.pattern}|{WORDLIKE}+|[{UNSPACED}]")


class RareWords:
    """A word is rare unless it is public, or in the conversations of enough customers."""

    def __init__(
        self,
        conversations: Sequence[Conversation],
        customers: Sequence[str],
        min_customers: int,
        public: Iterable[str] = (),
    ) -> None:
        """`customers` has a key for each conversation, and `public` texts that anyone may read."""
        self._common = {*FUNCTION_WORDS, *EVERYDAY_WORDS, *(w for t in public for w in words(t))}
        users: dict[str, set[str]] = {}
        for conversation, customer in zip(conversations, customers, strict=True):
            said = (m.text for m in conversation.messages if m.role in ("customer", "agent"))
            texts = [conversation.subject or "", *(clip(text, _READ_LENGTH) for text in said)]
            for word in {*words("\n".join(texts))} - self._common:
                users.setdefault(word, set()).add(customer)
                if len(users[word]) >= min_customers:
                    self._common.add(word)
                    del users[word]

    def hidden(self, text: str) -> str:
        """Return a text with "…" in place of each run of rare words. Slots stay."""
        text = _SLOT_OR_WORD.sub(
            lambda match: match[0] if match[1] or self._common >= {*words(match[0])} else "…", text
        )
        return re.sub(r"…(?:\W?…)+", "…", text)
