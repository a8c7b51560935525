"""Training the differentiable neural computer, or its baseline, on a course of episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.core.settings import Count, Rate
from rejoinder.lab.episodes import Dataset, Episodes
from rejoinder.lab.networks.dnc import SequenceNetwork, Sizes, count_weights, network_of
from rejoinder.neural.training.averaging import Averaged
from rejoinder.neural.training.device import device_named
from rejoinder.neural.training.loop import LoopConfig, train
from rejoinder.neural.training.splitting import Whole

DEFAULT_MINUTES = 10
UPDATES_AN_EPOCH = 100

_MAX_GIGABYTES = 4


@dataclass(frozen=True)
class Recipe(Sizes):
    batch: Annotated[int, Field(ge=1, le=1024)] = 16
    learning_rate: Rate = 0.004
    epochs: Count = 40
    curriculum: Annotated[int, Field(ge=0, le=1_000_000)] = 10  # epochs until the longest are drawn


class EpisodeTask:
    def __init__(self, network: SequenceNetwork, course: Dataset, recipe: Recipe) -> None:
        self.network, self._course, self._recipe = network, course, recipe
        self.model, self.split = Averaged(network), Whole()
        self.optimizers = [
            torch.optim.Adam(self.model.weights, recipe.learning_rate, (0.9, 0.99), fused=True)
        ]

    def batches(self, rng: np.random.Generator) -> Sequence[int]:
        """Each step draws its own episodes."""
        return range(UPDATES_AN_EPOCH)

    def step(self, batch: int, rng: np.random.Generator) -> float:
        ramp = max(1, UPDATES_AN_EPOCH * self._recipe.curriculum)
        reach = min(1, (int(self.model.updates) + 1) / ramp)
        episodes = self._course.draw(rng, self._recipe.batch, reach)

        def loss_of(rows: slice) -> Tensor:
            own = episodes.take(rows)
            return self.split.weighted(self.loss(own), len(own.targets))

        (optimizer,) = self.optimizers
        optimizer.zero_grad()
        loss = self.split.backpropagate(loss_of, len(episodes.inputs))
        torch.nn.utils.clip_grad_norm_(self.model.weights, 1, foreach=True)
        optimizer.step()
        self.model.update()
        return loss

    def loss(self, episodes: Episodes) -> Tensor:
        device = self.model.weights[0].device
        inputs, is_scored, targets = (torch.from_numpy(part).to(device) for part in episodes)
        logits = self.network(inputs)[is_scored]
        if targets.ndim == 2:
            return functional.binary_cross_entropy_with_logits(logits, targets.float())
        summed = functional.cross_entropy(logits, targets, ignore_index=-1, reduction="sum")
        return summed / len(targets)

    @torch.no_grad()
    def measure(self) -> float | None:
        with self.model.in_use():
            losses = [self.loss(batch).item() for batch in self._course.held_out(self._rows)]
        return -float(np.mean(losses)) if losses else None

    @property
    def _rows(self) -> int:
        return 4 * self._recipe.batch  # Without gradients there is room for more.


def learn(
    course: Dataset, recipe: Recipe, options: TrainingOptions, checkpoints: Path, progress: Progress
) -> tuple[SequenceNetwork, dict[str, Any]]:
    """Return the network of the best epoch, on the CPU, and figures that tell how it went."""
    _check_room(course, recipe)
    device = device_named(options.device)
    config = LoopConfig(
        recipe.epochs,
        options.seed,
        patience=recipe.epochs,  # The loss may stand still for long before the memory is found.
        seconds=60 * (options.minutes or DEFAULT_MINUTES),
        checkpoint=checkpoints / "dnc.safetensors",
    )

    def make_task() -> EpisodeTask:
        return EpisodeTask(network_of(*course.widths, recipe).to(device), course, recipe)

    task = train(make_task, config, progress).task
    task.model.swap()
    network = task.network.cpu()
    figures: dict[str, Any] = {"weights": count_weights(network)}
    figures["updates"] = int(task.model.updates)
    if wrong := [b.mistakes(network.logits(b.inputs)) for b in course.held_out(recipe.batch)]:
        figures["held_out_error"] = round(100 * float(np.concatenate(wrong).mean()), 3)
    return network, figures


def _check_room(course: Dataset, recipe: Recipe) -> None:
    """Backpropagation keeps about three copies of each step's links and contents."""
    kept = recipe.memory * recipe.slots * (recipe.slots + recipe.width) + 4 * recipe.hidden
    numbers = recipe.batch * course.most_steps * (3 * kept + 2 * course.widths[0])
    if (gigabytes := 4 * numbers / 1e9) > _MAX_GIGABYTES:
        raise InputError(
            f"A training step would need about {gigabytes:.0f} GB, and the limit is "
            f"{_MAX_GIGABYTES}. Use a lower --set batch=N or --set slots=N."
        )
