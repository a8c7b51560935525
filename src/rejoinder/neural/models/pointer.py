"""An encoder and decoder that can copy from what it reads, and attends to what it has written.

Paulus, Xiong and Socher 2017, "A Deep Reinforced Model for Abstractive Summarization". Its
extended vocabulary is not needed: pieces of words spell any text, so every source token has an id.
Nothing that was attended to is fed back, so a summary trains in one pass.
Shapes: B rows, S source tokens, T new tokens, M tokens written before them, D width, V vocabulary.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import torch
from pydantic import Field
from torch import Tensor, nn

from rejoinder.core.errors import InputError
from rejoinder.core.settings import Rate, Share, Size
from rejoinder.examples.turns import Turn
from rejoinder.neural.generator import Tokenizer
from rejoinder.neural.layers.recurrent import BiLstm, Lstm
from rejoinder.neural.models.network import (
    IGNORE_INDEX,
    EncodedTurn,
    Hyperparameters,
    Network,
    Segment,
    SelfCritical,
    State,
    TensorBatch,
    TiedVocabulary,
)
from rejoinder.neural.weights import load_weights, weights_of
from rejoinder.store.models import ModelStore
from rejoinder.text.tokens import clip

_MIN_PROBABILITY = 1e-36
_MAX_CHARACTERS_PER_TOKEN = 32

Fraction = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class PointerHyperparameters(Hyperparameters):
    """A generator's settings, and these.

    On pairs, `context_tokens` is 320, `opening` 0.7 and `reinforcement` 0.2. With `--base`, a
    `reinforcement` of 1 runs that stage alone.
    """

    width: Size = 128
    intra_attention: bool = True  # both kinds; without, the attention is a plain softmax
    opening: Share = 0  # the share of `context_tokens` that a long turn keeps from its start
    reinforcement: Fraction = 0  # the share of the time for self-critical training
    gamma: Fraction = 0.99  # the weight of that training's loss, against the likelihood's
    reinforcement_rate: Rate = 0.0005  # its learning rate

    @property
    def self_critical(self) -> SelfCritical:
        return SelfCritical(self.reinforcement, self.gamma, self.reinforcement_rate)


class Mixture(NamedTuple):
    """The parts of each next token's distribution."""

    features: Tensor  # [B, T, D], from which a token is generated
    switch: Tensor  # [B, T], the logit of copying instead
    attention: Tensor  # [B, T, S]


class Pointer(Network):
    defaults = PointerHyperparameters()
    blocks_trigrams = True
    hparams: PointerHyperparameters

    def __init__(self, tokenizer: Tokenizer, hparams: Hyperparameters) -> None:
        super().__init__(tokenizer, replace(self.defaults, **vars(hparams)))
        width = hparams.width
        self.vocabulary = TiedVocabulary(tokenizer.size, width)
        self.encoder = BiLstm(width, width, hparams.layers)
        self.bridge = nn.Linear(width, hparams.layers * width)
        self.decoder = Lstm(width, width, hparams.layers, hparams.dropout)
        self.to_source = nn.Linear(width, width, bias=False)  # W_e
        self.to_written = nn.Linear(width, width, bias=False)  # W_d
        self.output = nn.Linear(3 * width, width)  # W_o is this, and then the embeddings
        self.switch = nn.Linear(3 * width, 1)

    @classmethod
    def fresh(cls, tokenizer: Tokenizer, hparams: Hyperparameters, base: str | None = None) -> Self:
        """Return a new network, or the one in the lab folder `base`, with its own tokenizer."""
        if base is None:
            return cls(tokenizer, hparams)
        if not (start := cls._saved_in(ModelStore(Path(base).expanduser()))):
            raise InputError(f"{base} holds no pointer model. Give --base one from `lab train`.")
        shape = {"width": start.hparams.width, "layers": start.hparams.layers}
        for name, value in shape.items():
            if getattr(hparams, name) not in (value, getattr(cls.defaults, name)):
                raise InputError(f"The {name} of {base} is {value}. Leave that setting out.")
        network = cls(start.tokenizer, replace(hparams, **shape))
        load_weights(network, weights_of(start))
        return network

    @classmethod
    def _saved_in(cls, store: ModelStore) -> Self | None:
        """Return a folder's current generator, or None if it has none of this class."""
        if not (version := store.current()):
            return None
        saved = store.load(version)
        try:
            return cls.load(saved.part("generator"))
        except (KeyError, RuntimeError):  # Another model has other parts, or other weights.
            return None

    def begin(self, contexts: Sequence[Segment]) -> State:
        source, mask = self.padded_contexts(contexts)
        memory, final = self.encoder(self.dropout(self.vocabulary(source)), mask)  # [B, S, D]
        c = self.bridge(final).view(len(contexts), self.hparams.layers, -1)
        log_sums, written = memory.new_zeros(source.shape), memory[:, :0]
        return State((c.tanh(), c, log_sums, written), (memory, mask, source))

    def advance(self, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        """Return log-probabilities in place of features, since they depend on the source."""
        (features, switch, attention), state = self.mixture(state, tokens)
        generated = self.vocabulary.predict(features).exp() * (-switch).sigmoid()[..., None]
        source = state.shared[-1][:, None].expand_as(attention)
        probs = generated.scatter_add(-1, source, attention * switch.sigmoid()[..., None])
        return probs.clamp(min=_MIN_PROBABILITY).log(), state  # [B, T, V]

    def predict(self, features: Tensor) -> Tensor:
        return features

    def teacher_forced_log_probs(self, tensors: TensorBatch) -> Tensor:
        """Mix the two distributions only at the targets, which spares most of the work."""
        (features, switch, attention), state = self.mixture(tensors.state, tensors.inputs)
        targets, is_scored = tensors.targets, tensors.targets != IGNORE_INDEX
        copied = (attention * (state.shared[-1][:, None] == targets[..., None])).sum(-1)[is_scored]
        log_probs, switch = self.vocabulary.predict(features[is_scored]), switch[is_scored]
        generated = (-nn.functional.nll_loss(log_probs, targets[is_scored], reduction="none")).exp()
        probs = generated * (-switch).sigmoid() + copied * switch.sigmoid()
        chosen = probs.clamp(min=_MIN_PROBABILITY).log()
        return chosen.new_zeros(is_scored.shape).masked_scatter(is_scored, chosen)

    def mixture(self, state: State, tokens: Tensor) -> tuple[Mixture, State]:
        """Read [B, T] tokens. Return the parts of the distribution after each, and the state."""
        (h, c, log_sums, written), (memory, mask, _) = state.own, state.shared
        states, h, c = self.decoder(self.dropout(self.vocabulary(tokens)), h, c)  # [B, T, D]
        energies, decoder_context = self.to_source(states) @ memory.mT, torch.zeros_like(states)
        if self.hparams.intra_attention:
            earlier = log_sums if written.shape[1] else None
            energies, log_sums = temporal_attention(energies, earlier)
            written = torch.cat([written, states], 1)
            decoder_context = decoder_attention(self.to_written(states), written)
        attention = energies.masked_fill(~mask[:, None], -torch.inf).softmax(-1)
        z = torch.cat([states, attention @ memory, decoder_context], -1)  # [B, T, 3D]
        mixture = Mixture(self.dropout(self.output(z)), self.switch(z)[..., 0], attention)
        return mixture, state._replace(own=(h, c, log_sums, written))

    def encode_turn(self, turn: Turn) -> EncodedTurn:
        """Tokenize a turn. With `opening`, a long source keeps its start and loses its middle."""
        if turn.is_taught or not self.hparams.opening:
            return super().encode_turn(turn)
        marker = self.tokenizer.marker(turn.speaker)
        room = self.hparams.context_tokens - len(marker) - 1
        tokens = self.tokenizer.encode(clip(turn.text, room * _MAX_CHARACTERS_PER_TOKEN))
        start = int(self.hparams.opening * room)
        del tokens[start : start + max(0, len(tokens) - room)]
        return EncodedTurn(marker, [*tokens, self.tokenizer.end], is_taught=False)


def temporal_attention(energies: Tensor, log_sums: Tensor | None) -> tuple[Tensor, Tensor]:
    """Apply intra-temporal attention: divide exp(energy) by its sum over earlier steps, in logs.

    [B, T, S] and the sums so far [B, S], or None at the first step -> the same two.
    """
    if log_sums is None:
        sums = energies.logcumsumexp(1)
        return energies - nn.functional.pad(sums[:, :-1], (0, 0, 1, 0)), sums[:, -1]
    if energies.shape[1] == 1:
        return energies - log_sums[:, None], log_sums.logaddexp(energies[:, 0])
    sums = torch.cat([log_sums[:, None], energies], 1).logcumsumexp(1)
    return energies - sums[:, :-1], sums[:, -1]


def decoder_attention(queries: Tensor, written: Tensor) -> Tensor:
    """Attend from each of the last T decoder states to those before it. The first gets zero.

    [B, T, D] and all the states [B, M + T, D] -> [B, T, D]
    """
    count, length = queries.shape[1], written.shape[1]
    is_past = torch.ones(count, length, dtype=torch.bool, device=written.device)
    is_past = is_past.tril(length - count - 1)
    energies = (queries @ written.mT).masked_fill(~is_past, torch.finfo(written.dtype).min)
    return (energies.softmax(-1) * is_past) @ written
