"""Truncated backpropagation through time, with or without synthetic gradients at the cuts.

Jaderberg et al. 2017, "Decoupled Neural Interfaces using Synthetic Gradients". A batch still
makes one update, so truncation changes how far gradients reach and nothing else.
Shapes: B rows, T tokens, D width.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.optim import AdamW

from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.settings import Count, Rate, Size, changed
from rejoinder.core.torchrun import require_one_process
from rejoinder.examples.turns import Turns
from rejoinder.neural.layers.decoupled import DecoupledInterface, Gradients, check_synthesiser
from rejoinder.neural.models.network import IGNORE_INDEX, Hyperparameters, Network, Segment, State
from rejoinder.neural.training.likelihood import LikelihoodTask


@dataclass(frozen=True)
class Truncation:
    """Backpropagating through a few tokens at a time. It does not go with scheduled sampling."""

    truncation: Count | None = None  # tokens between cuts
    gradients: Gradients = "true"  # at a cut: none if "true", else "synthetic" or "conditioned"
    synthesiser_width: Size = 256
    synthesiser_rate: Rate = 0.001
    synthesiser_scale: Annotated[float, Field(gt=0, le=1)] = 0.1  # damps the predicted gradient


@dataclass(frozen=True)
class _Settings(Truncation, Hyperparameters):
    """All the settings of a network that can be truncated. Those of truncation are not saved."""


def read_settings(
    network_class: type[Network], options: TrainingOptions
) -> tuple[Hyperparameters, Truncation]:
    """Check the `--set` values, and divide them into hyperparameters and truncation's settings."""
    settings, names = options.settings or {}, [field.name for field in fields(Truncation)]
    given = [name for name in settings if name.replace("-", "_") in names]
    if not network_class.can_truncate:
        if given:
            raise InputError(f"Of the generators, only lstm-lm takes {given[0]}. Leave it out.")
        return changed(network_class.defaults, settings), Truncation()
    chosen = asdict(changed(_Settings(**asdict(network_class.defaults)), settings))
    truncation = Truncation(**{name: chosen.pop(name) for name in names})
    check_synthesiser(truncation.gradients, given)
    if truncation.gradients != "true" and not truncation.truncation:
        raise InputError("Synthetic gradients bridge a truncation. Add --set truncation=TOKENS.")
    if truncation.truncation and options.scheduled_sampling:
        raise InputError("Truncation does not go with --scheduled-sampling. Leave one of them out.")
    if truncation.truncation:  # Its step makes a backward pass for each piece.
        require_one_process("A training with truncation")
    return Hyperparameters(**chosen), truncation


class TruncatedTask(LikelihoodTask):
    """Backpropagates piece by piece. The state is carried over, and each piece's graph is freed."""

    def __init__(
        self,
        network: Network,
        dialogues: Sequence[Turns],
        held_out: Sequence[Turns],
        settings: Truncation,
    ) -> None:
        super().__init__(network, dialogues, held_out)
        self._settings, hparams = settings, network.hparams
        self.interface: DecoupledInterface | None = None
        if settings.gradients != "true":
            width = 2 * hparams.layers * hparams.width
            classes = network.tokenizer.size + 1 if settings.gradients == "conditioned" else 0
            with torch.random.fork_rng(devices=[]):  # A seed's dropout is the same without it.
                interface = DecoupledInterface(width, settings.synthesiser_width, classes)
            self.model.interface = self.interface = interface.to(network.device)
            rate = settings.synthesiser_rate
            self.optimizers += [AdamW(interface.parameters(), rate, weight_decay=0, fused=True)]

    def step(self, batch: Sequence[Segment], rng: np.random.Generator) -> float:
        loss = super().step(batch, rng)
        for optimizer in self.optimizers[1:]:
            optimizer.step()
            optimizer.zero_grad()
        return loss

    def backpropagate(self, batch: Sequence[Segment]) -> float:
        network, length = self.network, self._settings.truncation
        state, inputs, targets = network.collate(batch)
        scored, total = int((targets != IGNORE_INDEX).sum()), 0.0
        previous_cut = None
        while len(inputs):
            features, state = network.advance(state, inputs[:, :length])
            loss = -network.target_log_probs(features, targets[:, :length]).sum()
            total += loss.item()
            # A row with nothing left to predict has no future, and so no gradient to estimate.
            continues = (targets[:, length:] != IGNORE_INDEX).any(1)
            inputs, targets = inputs[continues, length:], targets[continues, length:]
            carried = torch.stack(state.own, 1)[continues]  # [B, 2, layers, D]
            cut = self.interface(carried.flatten(1), _labels(targets)) if self.interface else None
            if cut:
                loss = loss + self._settings.synthesiser_scale * cut.stand_in()
            loss.backward()  # type: ignore[no-untyped-call]
            if previous_cut:
                torch.autograd.backward(previous_cut.error())
            passed: Tensor = cut.above.view_as(carried) if cut else carried.detach()
            state, previous_cut = State(passed.unbind(1)), cut
        for weight in self.model.weights:
            weight.grad /= scored
        return total / scored


def _labels(targets: Tensor) -> Tensor:
    """Return each row's label [B]: its next target plus 1, or 0 if that target is ignored."""
    return (targets[:, :1].flatten() + 1).clamp(min=0)
