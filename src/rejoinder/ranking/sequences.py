"""Contexts and replies as short rows of token numbers, for a ranker that reads in order."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from rejoinder.core.arrays import Ints
from rejoinder.examples.context import Context
from rejoinder.text.ngrams import stable_hash, tokens
from rejoinder.text.tokens import clip
from rejoinder.text.vocabulary import Vocabulary

# Each token is one step of the network, so these lengths are what training costs.
_CONTEXT_TOKENS = 48
_MESSAGE_TOKENS = 20
_REPLY_TOKENS = 28
_REPLY_LENGTH = 1000  # characters


class Sequences(NamedTuple):
    ids: Ints  # [texts, steps], places in the vocabulary, padded on the right
    lengths: Ints  # [texts], never 0

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]], vocabulary: Vocabulary) -> "Sequences":
        lengths = np.array([*map(len, lists)], np.int64)
        ids = np.zeros((len(lists), lengths.max(initial=1)), np.int32)
        hashes = np.fromiter(chain.from_iterable(lists), np.int64)
        ids[np.arange(ids.shape[1]) < lengths[:, None]] = vocabulary.find(hashes)
        return cls(ids, lengths)

    def take(self, rows: Ints) -> "Sequences":
        lengths = self.lengths[rows]
        return Sequences(self.ids[rows, : lengths.max()], lengths)


def context_tokens(context: Context) -> list[int]:
    """Return the hashes of the newest messages, each ended by a mark of who wrote it."""
    runs = (
        ("subject", context.subject),
        ("customer", context.earlier),
        ("agent", context.asked),
        ("customer", context.latest),
        ("agent", context.begun),
    )
    messages = (_marked(role, text, _MESSAGE_TOKENS) for role, texts in runs for text in texts)
    return [*chain.from_iterable(messages), *_marks(context.turn[:1])][-_CONTEXT_TOKENS:]


def reply_tokens(reply: str) -> Sequence[int]:
    return _marked("reply", clip(reply, _REPLY_LENGTH), _REPLY_TOKENS)


@lru_cache(maxsize=8192)  # Each turn of a conversation brings its earlier messages again.
def _marked(mark: str, text: str, most: int) -> tuple[int, ...]:
    found = tokens(text)
    if len(found) > most:  # The two ends hold the subject and the question.
        found = found[: most // 2] + found[-most // 2 :]
    # A first capital and a last stop tell one agent's voice from another's.
    ending = "" if (last := text.rstrip()[-1:]).isalnum() else last
    return (*map(stable_hash, found), *_marks([f"{mark} {text[:1].isupper()} {ending}"]))


def _marks(names: Iterable[str]) -> list[int]:
    return [stable_hash(f"={name}") for name in names]
