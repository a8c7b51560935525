"""The recurrent dual encoder (Lowe et al. 2015), running in NumPy.

`neural/models/dual_encoder.py` trains it. A score is the logit q'Ma + b: it ranks as the paper's
probability does, and does not round to a tie near 1.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from rejoinder.core.arrays import Arrays, Floats, nest, unnest
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example
from rejoinder.ranking.sequences import Sequences, context_tokens, reply_tokens
from rejoinder.store.models import Saved
from rejoinder.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class DualEncoderSettings:
    negatives: int  # false replies for each true one
    epochs: int


@dataclass(frozen=True)
class Lstm:
    """The gates are in PyTorch's order: input, forget, candidate, output."""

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

    def index(self, uses: Sequence[Sequence[Example]]) -> Arrays:
        states = self.encode([examples[0].reply for examples in uses])
        # All states lean one way, so their own cosines would call any two replies alike.
        vectors = states - states.mean(0)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
        return {"states": states, "vectors": vectors}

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
