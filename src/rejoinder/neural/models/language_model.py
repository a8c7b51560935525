"""Language models, which read a dialogue as one stream of tokens and reply by continuing it.

Shapes: B rows, T new tokens, M remembered tokens (the new ones last), D width, A attention width.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from rejoinder.neural.generator import Tokenizer
from rejoinder.neural.layers.recurrent import Lstm
from rejoinder.neural.models.network import (
    IGNORE_INDEX,
    EncodedTurn,
    Hyperparameters,
    Network,
    Segment,
    State,
    TensorBatch,
    TiedVocabulary,
    count_tokens,
    flatten,
    truncate_context,
)

_OVERLAP = 3  # A window begins with up to a third of its length from the one before.
_ATTENTION_WIDTH = 32  # Every pair of positions costs this many tanh evaluations.
_QUERIES_AT_ONCE = 32


class LanguageModel(Network):
    def initial_state(self, rows: int) -> Any:
        """Return the state before anything is read."""
        raise NotImplementedError

    def stream(self, context: Segment) -> list[int]:
        """Return the tokens before the cue. They open with an end token, so there is always one."""
        return [self.tokenizer.end, *flatten(context), *self.tokenizer.marker("agent")[:-1]]

    def segments(self, dialogue: Segment) -> Iterator[Segment]:
        return windows(dialogue, self.hparams.context_tokens)

    def collate(self, segments: Sequence[Segment]) -> TensorBatch:
        """Turn windows into tensors, so that one pass trains on all their taught turns."""
        inputs = [[self.tokenizer.end, *flatten(segment)[:-1]] for segment in segments]
        targets = [flatten([*map(_as_target, segment)]) for segment in segments]
        state = self.initial_state(len(segments))
        return TensorBatch(state, self.padded(inputs)[0], self.padded(targets, IGNORE_INDEX)[0])


def windows(dialogue: Segment, max_context: int) -> Iterator[Segment]:
    """Cut a dialogue into overlapping windows. Each taught turn is a target in exactly one."""
    window: list[EncodedTurn] = []
    after = 0  # the index of the first turn that is in no window yet
    for index, turn in enumerate(dialogue):
        if not turn.is_taught:
            continue
        if window and count_tokens([*window, *dialogue[after:index]]) <= max_context:
            window += dialogue[after : index + 1]
        else:
            if window:
                yield window
            unread = count_tokens(dialogue[after:index])
            room = min(max_context, unread + max_context // _OVERLAP)
            window = [*truncate_context(dialogue[:index], room), turn]
        after = index + 1
    if window:
        yield window


def _as_target(turn: EncodedTurn) -> EncodedTurn:
    tokens = turn.tokens if turn.is_taught else [IGNORE_INDEX] * len(turn.tokens)
    return EncodedTurn([IGNORE_INDEX] * len(turn.marker), tokens, turn.is_taught)


class LstmLm(LanguageModel):
    """An LSTM language model over the whole dialogue.

    Hochreiter and Schmidhuber 1997, "Long Short-Term Memory"; for dialogue, the baseline of Mei,
    Bansal and Walter 2017.
    """

    defaults = Hyperparameters(
        context_tokens=200, dropout=0.3, learning_rate=0.01, batch_tokens=2000
    )
    can_truncate = True

    def __init__(self, tokenizer: Tokenizer, hparams: Hyperparameters) -> None:
        super().__init__(tokenizer, hparams)
        self.vocabulary = TiedVocabulary(tokenizer.size, hparams.width)
        self.lstm = Lstm(hparams.width, hparams.width, hparams.layers, hparams.dropout)

    def initial_state(self, rows: int) -> State:
        return State((self.lstm.zeros(rows), self.lstm.zeros(rows)))

    def begin(self, contexts: Sequence[Segment]) -> State:
        tokens, mask = self.padded([*map(self.stream, contexts)])
        _, h, c = self.lstm.read(self.vocabulary(tokens), mask)
        return State((h, c))

    def advance(self, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        outputs, h, c = self.lstm(self.dropout(self.vocabulary(tokens)), *state.own)  # [B, T, D]
        return outputs, state._replace(own=(h, c))


class AttentionLm(LstmLm):
    """A-RNN: a language model that attends to all that has been said, its own words included.

    Mei, Bansal and Walter 2017, "Coherent Dialogue with Attention-based Language Models".
    Each word w_i is remembered as r_i = [E w_i; h_i], where h_i is the state before it was read.
    The state caches U r_i and O_z r_i. The context's O_z r_i are most of it, and are kept in
    `shared`, so that a search need not copy them at every step.
    """

    can_truncate = False

    def __init__(self, tokenizer: Tokenizer, hparams: Hyperparameters) -> None:
        super().__init__(tokenizer, hparams)
        self.query = nn.Linear(hparams.width, _ATTENTION_WIDTH)  # W
        self.key = nn.Linear(2 * hparams.width, _ATTENTION_WIDTH, bias=False)  # U
        self.energy = nn.Linear(_ATTENTION_WIDTH, 1, bias=False)  # b
        self.from_state = nn.Linear(hparams.width, hparams.width, bias=False)  # O_h
        self.from_history = nn.Linear(2 * hparams.width, hparams.width, bias=False)  # O_z
        nn.init.eye_(self.from_state.weight)  # It starts as the plain language model.
        nn.init.zeros_(self.from_history.weight)

    def initial_state(self, rows: int) -> State:
        zeros = self.lstm.zeros(rows)
        empty = zeros[:, :0]
        own = zeros, zeros, self.query(empty), empty, empty[..., 0].bool()
        return State(own, (empty,))

    def begin(self, contexts: Sequence[Segment]) -> State:
        tokens, mask = self.padded([*map(self.stream, contexts)])
        embedded = self.vocabulary(tokens)
        outputs, h, c = self.lstm.read(embedded, mask)
        memories = torch.cat([embedded, _before(outputs, torch.zeros_like(h))], -1)
        return State((h, c, self.key(memories), h[:, :0], mask), (self.from_history(memories),))

    def advance(self, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        (h, c, keys, values, mask), (context,) = state.own, state.shared
        embedded = self.dropout(self.vocabulary(tokens))
        outputs, new_h, c = self.lstm(embedded, h, c)  # [B, T, D]
        before = _before(outputs, h)
        memories = torch.cat([embedded, before], -1)  # [B, T, 2D]
        keys = torch.cat([keys, self.key(memories)], 1)  # [B, M, A]
        values = torch.cat([values, self.from_history(memories)], 1)  # those after the context
        mask = torch.cat([mask, torch.ones_like(tokens, dtype=torch.bool)], 1)
        weights, length = self.attention(before, keys, mask), context.shape[1]
        history = weights[..., :length] @ context + weights[..., length:] @ values
        features = self.from_state(outputs) + history
        return features, state._replace(own=(new_h, c, keys, values, mask))

    def attention(self, states: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
        """Return the attention weights [B, T, M]. A token sees itself and those before it."""
        count, length = states.shape[1], keys.shape[1]
        seen, blocks = length - count, []
        for queries in self.query(states).split(_QUERIES_AT_ONCE, 1):
            seen += queries.shape[1]  # This skips most of the future.
            energies = self.energy((queries[:, :, None] + keys[:, None, :seen]).tanh_())
            blocks.append(nn.functional.pad(energies[..., 0], (0, length - seen)))
        is_past = mask.new_ones(count, length).tril(length - count)
        return torch.cat(blocks, 1).masked_fill(~(is_past & mask[:, None]), -torch.inf).softmax(-1)


def _before(outputs: Tensor, h: Tensor) -> Tensor:
    """Return the top layer's state before each token: [B, T, D]."""
    return torch.cat([h[:, -1:], outputs[:, :-1]], 1)
