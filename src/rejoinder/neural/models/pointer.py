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
from rejoinder.neural.layers.vocabulary import TiedVocabulary
from rejoinder.neural.models.network import (
    UNSCORED,
    Coded,
    Lesson,
    Network,
    Passage,
    Recipe,
    State,
    joined,
)
from rejoinder.neural.weights import load_weights, weights_of
from rejoinder.store.models import ModelStore
from rejoinder.text.tokens import clip

_MIN_CHANCE = 1e-36
_MAX_CHARACTERS_A_TOKEN = 32

Part = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class PointerRecipe(Recipe):
    width: Size = 128
    intra_attention: bool = True  # both kinds; without, the attention is the usual softmax
    opening: Share = 0  # of `context_tokens`, what a turn that is too long keeps of its start
    reinforcement: Part = 0  # of the generator's time, what goes to self-critical training
    gamma: Part = 0.99  # the weight of that training's loss, against the likelihood's
    reinforcement_rate: Rate = 0.0005


class Choice(NamedTuple):
    """What the distribution of each next token is made of."""

    features: Tensor  # [B, T, D], from which a token is generated
    switch: Tensor  # [B, T], the logit of copying instead
    attention: Tensor  # [B, T, S]


class Pointer(Network):
    usual = PointerRecipe()
    blocks_trigrams = True
    recipe: PointerRecipe

    def __init__(self, tokenizer: Tokenizer, recipe: Recipe) -> None:
        super().__init__(tokenizer, replace(self.usual, **vars(recipe)))
        width = recipe.width
        self.vocabulary = TiedVocabulary(tokenizer.size, width)
        self.encoder = BiLstm(width, width, recipe.layers)
        self.bridge = nn.Linear(width, recipe.layers * width)
        self.decoder = Lstm(width, width, recipe.layers, recipe.dropout)
        self.to_source = nn.Linear(width, width, bias=False)  # W_e
        self.to_written = nn.Linear(width, width, bias=False)  # W_d
        self.output = nn.Linear(3 * width, width)  # W_o is this, and then the embeddings
        self.switch = nn.Linear(3 * width, 1)

    @classmethod
    def fresh(cls, tokenizer: Tokenizer, recipe: Recipe, base: str | None = None) -> Self:
        """A `base` is a lab folder to go on from. It brings its vocabulary, width and layers."""
        if base is None:
            return cls(tokenizer, recipe)
        model_store = ModelStore(Path(base).expanduser())
        if not (version := model_store.current()) or (
            (saved := model_store.load(version)).config.get("model") != "pointer"
        ):
            raise InputError(f"{base} holds no pointer model. Give --base one from `lab train`.")
        start = cls.load(saved.part("generator"))
        shape = {"width": start.recipe.width, "layers": start.recipe.layers}
        for name, value in shape.items():
            if getattr(recipe, name) not in (value, getattr(cls.usual, name)):
                raise InputError(f"The {name} of {base} is {value}. Leave that setting out.")
        network = cls(start.tokenizer, replace(recipe, **shape))
        load_weights(network, weights_of(start))
        return network

    def begin(self, contexts: Sequence[Passage]) -> State:
        source, is_real = self.padded([joined(c) or [self.tokenizer.end] for c in contexts])
        memory, final = self.encoder(self.dropout(self.vocabulary(source)), is_real)  # [B, S, D]
        c = self.bridge(final).view(len(contexts), self.recipe.layers, -1)
        log_sums, written = memory.new_zeros(source.shape), memory[:, :0]
        return State((c.tanh(), c, log_sums, written), (memory, is_real, source))

    def advance(self, state: State, tokens: Tensor) -> tuple[Tensor, State]:
        """The features are the log-probabilities themselves, since they depend on the source."""
        (features, switch, attention), state = self.choose(state, tokens)
        generated = self.vocabulary.predict(features).exp() * (-switch).sigmoid()[..., None]
        source = state.shared[-1][:, None].expand_as(attention)
        chances = generated.scatter_add(-1, source, attention * switch.sigmoid()[..., None])
        return chances.clamp(min=_MIN_CHANCE).log(), state  # [B, T, V]

    def predict(self, features: Tensor) -> Tensor:
        return features

    def taught_log_probs(self, lesson: Lesson) -> Tensor:
        """Mix the two distributions only at the targets, which spares most of the work."""
        (features, switch, attention), state = self.choose(lesson.state, lesson.inputs)
        targets, is_scored = lesson.targets, lesson.targets != UNSCORED
        copied = (attention * (state.shared[-1][:, None] == targets[..., None])).sum(-1)[is_scored]
        log_probs, switch = self.vocabulary.predict(features[is_scored]), switch[is_scored]
        generated = (-nn.functional.nll_loss(log_probs, targets[is_scored], reduction="none")).exp()
        chances = generated * (-switch).sigmoid() + copied * switch.sigmoid()
        chosen = chances.clamp(min=_MIN_CHANCE).log()
        return chosen.new_zeros(is_scored.shape).masked_scatter(is_scored, chosen)

    def choose(self, state: State, tokens: Tensor) -> tuple[Choice, State]:
        (h, c, log_sums, written), (memory, is_real, _) = state.own, state.shared
        states, h, c = self.decoder(self.dropout(self.vocabulary(tokens)), h, c)  # [B, T, D]
        energies, own = self.to_source(states) @ memory.mT, torch.zeros_like(states)
        if self.recipe.intra_attention:
            energies, log_sums = temporal(energies, log_sums if written.shape[1] else None)
            written = torch.cat([written, states], 1)
            own = looking_back(self.to_written(states), written)
        attention = energies.masked_fill(~is_real[:, None], -torch.inf).softmax(-1)
        z = torch.cat([states, attention @ memory, own], -1)  # [B, T, 3D]
        choice = Choice(self.dropout(self.output(z)), self.switch(z)[..., 0], attention)
        return choice, state._replace(own=(h, c, log_sums, written))

    def coded(self, turn: Turn) -> Coded:
        """A source to be summarised says most at its start, so the cut can be in its middle."""
        if turn.is_taught or not self.recipe.opening:
            return super().coded(turn)
        marker = self.tokenizer.marker(turn.speaker)
        room = self.recipe.context_tokens - len(marker) - 1
        tokens = self.tokenizer.encode(clip(turn.text, room * _MAX_CHARACTERS_A_TOKEN))
        start = int(self.recipe.opening * room)
        del tokens[start : start + max(0, len(tokens) - room)]
        return Coded(marker, [*tokens, self.tokenizer.end], is_taught=False)


def temporal(energies: Tensor, log_sums: Tensor | None) -> tuple[Tensor, Tensor]:
    """Divide each exp(energy) by the sum of those that its source token had before, as logarithms.

    [B, T, S] and the sums so far [B, S], or None at the first step -> the same two.
    """
    if log_sums is None:
        sums = energies.logcumsumexp(1)
        return energies - nn.functional.pad(sums[:, :-1], (0, 0, 1, 0)), sums[:, -1]
    if energies.shape[1] == 1:
        return energies - log_sums[:, None], log_sums.logaddexp(energies[:, 0])
    sums = torch.cat([log_sums[:, None], energies], 1).logcumsumexp(1)
    return energies - sums[:, :-1], sums[:, -1]


def looking_back(queries: Tensor, written: Tensor) -> Tensor:
    """Attend from each of the last T decoder states to those before it. The first gets zero.

    [B, T, D] and all the states [B, M + T, D] -> [B, T, D]
    """
    count, length = queries.shape[1], written.shape[1]
    is_past = torch.ones(count, length, dtype=torch.bool, device=written.device)
    is_past = is_past.tril(length - count - 1)
    energies = (queries @ written.mT).masked_fill(~is_past, torch.finfo(written.dtype).min)
    return (energies.softmax(-1) * is_past) @ written
