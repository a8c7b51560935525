"""Truncated backpropagation through time, with or without synthetic gradients at the cuts.

Jaderberg et al. 2017, "Decoupled Neural Interfaces using Synthetic Gradients". A batch still
makes one update, so truncation changes how far gradients reach and nothing else.
Shapes: B rows, T tokens, D width.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.settings import Count, Rate, Size, changed
from rejoinder.core.torchrun import require_one_process
from rejoinder.examples.turns import Turns
from rejoinder.neural.layers.decoupled import Cut, DecoupledInterface
from rejoinder.neural.models.lstm_lm import LstmLm
from rejoinder.neural.models.network import UNSCORED, Network, Passage, Recipe, State
from rejoinder.neural.training.likelihood import LikelihoodTask


@dataclass(frozen=True)
class Truncation:
    truncation: Count | None = None  # tokens between cuts
    gradients: Literal["true", "synthetic", "conditioned"] = "true"
    synthesiser_width: Size = 256
    synthesiser_rate: Rate = 0.001
    synthesiser_scale: Annotated[float, Field(gt=0, le=1)] = 0.1  # Errors grow less when damped.


@dataclass(frozen=True)
class _Settings(Truncation, Recipe):
    """All that lstm-lm takes. Only its recipe is saved with the network."""


def recipes_of(kind: type[Network], options: TrainingOptions) -> tuple[Recipe, Truncation]:
    """Divide the settings between the network and its truncation."""
    settings, names = options.settings or {}, [field.name for field in fields(Truncation)]
    given = [name for name in settings if name.replace("-", "_") in names]
    if kind is not LstmLm:
        if given:
            raise InputError(f"Of the generators, only lstm-lm takes {given[0]}. Leave it out.")
        return changed(kind.usual, settings), Truncation()
    chosen = asdict(changed(_Settings(**asdict(kind.usual)), settings))
    own = Truncation(**{name: chosen.pop(name) for name in names})
    if own.gradients == "true" and (idle := [n for n in given if n.startswith("synthesiser")]):
        raise InputError(f"{idle[0]} needs a synthesiser. Add --set gradients=synthetic.")
    if own.gradients != "true" and not own.truncation:
        raise InputError("Synthetic gradients bridge a truncation. Add --set truncation=TOKENS.")
    if own.truncation and options.scheduled_sampling:
        raise InputError("Truncation does not go with --scheduled-sampling. Leave one of them out.")
    if own.truncation:  # Its step makes a backward pass for each piece.
        require_one_process("A training with truncation")
    return Recipe(**chosen), own


class TruncatedTask(LikelihoodTask):
    """The state is carried from piece to piece, and each piece's graph is freed before the next."""

    def __init__(
        self,
        network: Network,
        dialogues: Sequence[Turns],
        held_out: Sequence[Turns],
        settings: Truncation,
    ) -> None:
        super().__init__(network, dialogues, held_out)
        self._settings, recipe = settings, network.recipe
        self.interface: DecoupledInterface | None = None
        if settings.gradients != "true":
            width = 2 * recipe.layers * recipe.width
            classes = network.tokenizer.size + 1 if settings.gradients == "conditioned" else 0
            with torch.random.fork_rng(devices=[]):  # A seed's dropout is the same without it.
                interface = DecoupledInterface(width, settings.synthesiser_width, classes)
            self.model.interface = self.interface = interface.to(network.device)
            rate = settings.synthesiser_rate
            self.optimizers += [
                torch.optim.AdamW(interface.parameters(), rate, weight_decay=0, fused=True)
            ]

    def step(self, batch: Sequence[Passage], rng: np.random.Generator) -> float:
        loss = super().step(batch, rng)
        for optimizer in self.optimizers[1:]:
            optimizer.step()
            optimizer.zero_grad()
        return loss

    def backpropagate(self, batch: Sequence[Passage]) -> float:
        network, length = self.network, self._settings.truncation
        state, inputs, targets = network.lesson(batch)
        scored, total = int((targets != UNSCORED).sum()), 0.0
        before: Cut | None = None
        while len(inputs):
            features, state = network.advance(state, inputs[:, :length])
            loss = -network.target_log_probs(features, targets[:, :length]).sum()
            total += loss.item()
            # A row with nothing left to predict has no future, and so no gradient to estimate.
            goes_on = (targets[:, length:] != UNSCORED).any(1)
            inputs, targets = inputs[goes_on, length:], targets[goes_on, length:]
            carried = torch.stack(state.own, 1)[goes_on]  # [B, 2, layers, D]
            cut = self.interface(carried.flatten(1), _labels(targets)) if self.interface else None
            if cut:
                loss = loss + self._settings.synthesiser_scale * cut.stand_in()
            loss.backward()  # type: ignore[no-untyped-call]
            if before:
                before.error().backward()  # type: ignore[no-untyped-call]
            passed: Tensor = cut.above.view_as(carried) if cut else carried.detach()
            state, before = State(passed.unbind(1)), cut
        for weight in self.model.weights:
            weight.grad /= scored
        return total / scored


def _labels(targets: Tensor) -> Tensor:
    """[B, T] -> [B]: 1 more than the first token to be predicted, or 0 if that is not scored."""
    return (targets[:, :1].flatten() + 1).clamp(min=0)
