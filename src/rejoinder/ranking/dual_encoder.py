"""The recurrent dual encoder (Lowe et al. 2015), running in NumPy.

`neural/training/dual_encoder.py` trains it. A score is the logit q'Ma + b: it ranks as the paper's
probability does, and does not round to a tie near 1.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from rejoinder.core.arrays import Arrays, Floats, Ints, nest, unit, unnest
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example
from rejoinder.store.models import Saved
from rejoinder.text.ngrams import Vocabulary, stable_hash, tokens
from rejoinder.text.tokens import clip

# Each token is one step of the network, so these lengths are what training costs.
_CONTEXT_TOKENS = 48
_MESSAGE_TOKENS = 20
_REPLY_TOKENS = 28
_REPLY_LENGTH = 1000  # characters


class Sequences(NamedTuple):
    """Texts as rows of token numbers."""

    ids: Ints  # [texts, steps], indexes in the vocabulary, padded on the right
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
    """Return the hashes of the newest messages, each ended by a token for who wrote it."""
    runs = (
        ("subject", context.subject),
        ("customer", context.earlier),
        ("agent", context.asked),
        ("customer", context.latest),
        ("agent", context.begun),
    )
    messages = (
        _message_tokens(role, text, _MESSAGE_TOKENS) for role, texts in runs for text in texts
    )
    return [*chain.from_iterable(messages), *_label_tokens(context.turn[:1])][-_CONTEXT_TOKENS:]


def reply_tokens(reply: str) -> Sequence[int]:
    return _message_tokens("reply", clip(reply, _REPLY_LENGTH), _REPLY_TOKENS)


@lru_cache(maxsize=8192)  # Each turn of a conversation brings its earlier messages again.
def _message_tokens(role: str, text: str, limit: int) -> tuple[int, ...]:
    found = tokens(text)
    if len(found) > limit:  # The two ends hold the subject and the question.
        found = found[: limit // 2] + found[-limit // 2 :]
    # A first capital and a final stop tell one agent's style from another's.
    ending = "" if (last := text.rstrip()[-1:]).isalnum() else last
    return (*map(stable_hash, found), *_label_tokens([f"{role} {text[:1].isupper()} {ending}"]))


def _label_tokens(names: Iterable[str]) -> list[int]:
    return [stable_hash(f"={name}") for name in names]


@dataclass(frozen=True)
class DualEncoderSettings:
    negatives: int  # false replies for each true one
    epochs: int


@dataclass(frozen=True)
class Lstm:
    """An LSTM over embeddings. Its gates are in PyTorch's order: input, forget, cell, output."""

    embeddings: Floats  # [tokens, E]
    from_input: Floats  # [E, 4H]
    from_state: Floats  # [H, 4H]
    bias: Floats  # [4H]

    def __call__(self, texts: Sequences) -> Floats:
        """Return [texts, H], the state after each text's last real token."""
        state, cell = np.zeros((2, len(texts.ids), len(self.from_state)), np.float32)
        for step, ids in enumerate(texts.ids.T):
            live = np.flatnonzero(texts.lengths > step)
            gates = self.embeddings[ids[live]] @ self.from_input + self.bias
            gates += state[live] @ self.from_state
            gates = gates.reshape(len(live), 4, len(self.from_state)).swapaxes(0, 1)
            enter, keep, _, leave = 0.5 + 0.5 * np.tanh(gates / 2)  # a sigmoid that cannot overflow
            cell[live] = keep * cell[live] + enter * np.tanh(gates[2])
            state[live] = leave * np.tanh(cell[live])
        return np.asarray(state)


@dataclass(frozen=True)
class DualEncoder:
    settings: DualEncoderSettings
    vocabulary: Vocabulary
    lstm: Lstm
    matrix: Floats  # M [H, H]
    bias: Floats  # b [1]

    def score(self, context: Context, replies: Sequence[str]) -> Floats:
        return self.search(context, {"states": self.encode(replies)})

    def index(self, examples_by_wording: Sequence[Sequence[Example]]) -> Arrays:
        states = self.encode([examples[0].reply for examples in examples_by_wording])
        # States share a large mean, so without centring any two replies would seem alike.
        return {"states": states, "vectors": unit(states - states.mean(0))}

    def search(self, context: Context, index: Arrays) -> Floats:
        (q,) = self.lstm(Sequences.of([context_tokens(context)], self.vocabulary))
        return np.asarray(index["states"] @ (q @ self.matrix) + self.bias)

    def encode(self, replies: Sequence[str]) -> Floats:
        return self.lstm(Sequences.of([*map(reply_tokens, replies)], self.vocabulary))

    def save(self) -> Saved:
        arrays = nest("vocabulary", vars(self.vocabulary)) | nest("lstm", vars(self.lstm))
        return Saved(asdict(self.settings), arrays | {"matrix": self.matrix, "bias": self.bias})

    @classmethod
    def load(cls, saved: Saved) -> Self:
        return cls(
            DualEncoderSettings(**saved.config),
            Vocabulary(**unnest("vocabulary", saved.arrays)),
            Lstm(**unnest("lstm", saved.arrays)),
            saved.arrays["matrix"],
            saved.arrays["bias"],
        )
