"""Training a memory network on stories, by the recipe of Sukhbaatar et al. 2015."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import nn
from torch.nn.functional import cross_entropy

from rejoinder.core.arrays import Ints
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.core.settings import Count, Rate, Share
from rejoinder.lab.networks.story_reader import StoryReader
from rejoinder.lab.readers.babi import Question
from rejoinder.neural.training.device import device_named
from rejoinder.neural.training.loop import LoopConfig
from rejoinder.neural.training.stages import Stages
from rejoinder.ranking.memories import Shape

_BATCH = 32
_LONGEST_GRADIENT = 40
_RATES = 4  # The rate is halved after each quarter of the epochs.


@dataclass(frozen=True)
class Recipe(Shape):
    epochs: Count = 100
    linear_epochs: Annotated[int, Field(ge=0, le=1_000_000)] = 20  # before those, with no softmax
    learning_rate: Rate = 0.005
    noise: Share = 0.1  # empty memories for each real one, at most
    restarts: Annotated[int, Field(ge=1, le=100)] = 10
    held_out: Share = 0.1


SINGLE_TASK = Recipe()
JOINT = Recipe(dimensions=50, epochs=60, linear_epochs=30, restarts=5)


class StoryTask:
    """Every restart sees the same batches, and takes the step that it would take alone."""

    def __init__(
        self, reader: StoryReader, questions: Sequence[Question], recipe: Recipe, linear: bool
    ) -> None:
        self._reader, self._recipe, self._linear = reader, recipe, linear
        self._stories = reader.stories(questions)
        self._targets = torch.as_tensor(
            reader.targets(questions), device=reader.network.slopes.device
        )
        self._batches = math.ceil(len(questions) / _BATCH)
        self._steps = torch.zeros((), dtype=torch.int64)
        self.model = nn.ModuleList([reader.network])
        self.model.register_buffer("steps", self._steps)  # The rate resumes with the weights.

    @property
    def rate(self) -> float:
        halvings = _RATES * int(self._steps) // (self._recipe.epochs * self._batches)
        return self._recipe.learning_rate * 0.5 ** (0 if self._linear else halvings)

    def batches(self, rng: np.random.Generator) -> Sequence[Ints]:
        return np.array_split(rng.permutation(len(self._targets)), self._batches)

    def step(self, batch: Ints, rng: np.random.Generator) -> float:
        stories = self._stories.take(batch, self._recipe.noise, rng)
        logits, _ = self._reader.logits(stories, self._linear)
        targets = self._targets[batch].repeat(len(logits))
        loss = cross_entropy(logits.flatten(0, 1), targets, reduction="sum")
        weights, rate = [*self.model.parameters()], self.rate
        for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
            lengths = gradient.square().sum(0).sum(-1, keepdim=True).sqrt()  # [restarts, 1]
            weight.data.addcmul_(gradient, (_LONGEST_GRADIENT / lengths).clamp(max=1), value=-rate)
        self._steps += 1
        return loss.item()

    def measure(self) -> None:
        """The schedule is fixed, so nothing stops it early."""


def train_restarts(
    questions: Sequence[Question],
    recipe: Recipe,
    options: TrainingOptions,
    checkpoints: Path | None,
    progress: Progress,
) -> tuple[StoryReader, dict[str, int]]:
    """Return a reader with all the restarts, and the epochs that each stage began."""
    longest = max(len(question.story) for question in questions)
    recipe = replace(  # An age that training never meets would stay random.
        recipe, memories=min(recipe.memories, max(1, longest + math.ceil(recipe.noise * longest)))
    )
    reader = StoryReader.untrained(questions, recipe.shape, recipe.restarts, options.seed)
    reader.network.to(device_named(options.device))
    plan = {"Linear start": recipe.linear_epochs, "Training": recipe.epochs}
    plan = {stage: epochs for stage, epochs in plan.items() if epochs}
    stages, done = Stages(plan, 60 * (options.minutes or math.inf), checkpoints, progress), {}
    for stage, epochs in plan.items():
        task = partial(StoryTask, reader, questions, recipe, linear=stage != "Training")
        done[stage] = stages.train(stage, task, LoopConfig(epochs, options.seed)).epochs
    return reader, done
