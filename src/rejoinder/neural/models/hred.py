"""HRED: one GRU reads each turn, a second reads the turns, and a third writes the next.

Sordoni et al. 2015, "A Hierarchical Recurrent Encoder-Decoder for Generative Context-Aware Query
Suggestion"; for dialogue, Serban et al. 2016.
Shapes: B dialogues, M turns, N turns of all the dialogues, T tokens, D width.
"""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_sequence

from rejoinder.neural.generator import Tokenizer
from rejoinder.neural.layers.recurrent import chrono_init
from rejoinder.neural.models.language_model import windows
from rejoinder.neural.models.network import (
    Hyperparameters,
    Network,
    Segment,
    State,
    TensorBatch,
    TiedVocabulary,
    flatten,
)

_UPWARD_GAIN = 4  # At the default scale, little of a word is left once it has passed three layers.


class Hred(Network):
    defaults = Hyperparameters(
        context_tokens=200, dropout=0.3, learning_rate=0.004, batch_tokens=1500
    )

    def __init__(self, tokenizer: Tokenizer, hparams: Hyperparameters) -> None:
        super().__init__(tokenizer, hparams)
        width = hparams.width
        self.vocabulary = TiedVocabulary(tokenizer.size, width)
        self.turn_encoder = nn.GRU(width, width, hparams.layers, batch_first=True)
        self.session_encoder = nn.GRU(width, width, batch_first=True)
        self.bridge = nn.Linear(width, width)  # D
        self.decoder = nn.GRU(width, width, batch_first=True)
        self.from_state = nn.Linear(width, width)  # H
        self.from_word = nn.Linear(width, width, bias=False)  # E
        chrono_init(self.turn_encoder, self.session_encoder, self.decoder)
        for layer in (self.turn_encoder, self.session_encoder):
            layer.get_parameter("weight_ih_l0").data *= _UPWARD_GAIN
        self.bridge.weight.data *= _UPWARD_GAIN

    def sessions(self, segments: Sequence[Segment]) -> Tensor:
        """Return the session state after none, one, ... and all of the turns: [B, M + 1, D]."""
        initial = self.bridge.weight.new_zeros(len(segments), 1, self.hparams.width)
        if not (turns := [flatten([turn]) for segment in segments for turn in segment]):
            return initial
        tokens, mask = self.padded(turns)
        lengths = mask.sum(1).cpu()
        rows = pack_padded_sequence(tokens, lengths, batch_first=True, enforce_sorted=False)
        _, q = self.turn_encoder(rows._replace(data=self.dropout(self.vocabulary(rows.data))))
        by_dialogue = q[-1].split([*map(len, segments)])  # [N, D] in all
        states, _ = self.session_encoder(self.dropout(pad_sequence(by_dialogue, batch_first=True)))
        return torch.cat([initial, states], 1)

    def begin(self, contexts: Sequence[Segment]) -> State:
        turn_indexes = [(row, len(context)) for row, context in enumerate(contexts)]
        return self._decoder_state(self.sessions(contexts), turn_indexes)

    def segments(self, dialogue: Segment) -> Iterator[Segment]:
        return windows(dialogue, self.hparams.context_tokens)

    def collate(self, segments: Sequence[Segment]) -> TensorBatch:
        """Turn windows into tensors, encoding their turns once for all the taught ones."""
        taught = [(b, m) for b, s in enumerate(segments) for m, t in enumerate(s) if t.is_taught]
        state = self._decoder_state(self.sessions([s[:-1] for s in segments]), taught)
        return self.collate_replies(state, [segments[b][m] for b, m in taught])

    def advance(self, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        embedded = self.dropout(self.vocabulary(tokens))  # [B, T, D]
        outputs, d = self.decoder(embedded, state.own[0][None])
        return torch.cat([outputs, embedded], -1), state._replace(own=(d[0],))

    def predict(self, features: Tensor) -> Tensor:
        outputs, embedded = features.chunk(2, -1)
        mixed = self.from_state(self.dropout(outputs)) + self.from_word(embedded)
        return self.vocabulary.predict(mixed)

    def _decoder_state(self, sessions: Tensor, turn_indexes: Sequence[tuple[int, int]]) -> State:
        rows, turns = torch.tensor(turn_indexes, device=self.device).T
        return State((self.bridge(sessions[rows, turns]).tanh(),))
