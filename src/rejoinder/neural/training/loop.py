"""The one training loop: seed, validation, early stopping and a time budget."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
import torch
from torch import nn

from rejoinder.progress import Progress

Batch = TypeVar("Batch")


class Task(Protocol[Batch]):
    """What the loop needs of a model and its data."""

    @property
    def model(self) -> nn.Module: ...

    def batches(self, rng: np.random.Generator) -> Sequence[Batch]:
        """Return one epoch."""

    def step(self, batch: Batch, rng: np.random.Generator) -> None:
        """Learn from one batch."""

    def measure(self) -> float | None:
        """Return the quality on held-out data, higher being better, or None without any."""


@dataclass(frozen=True)
class LoopConfig:
    epochs: int
    seed: int = 0
    patience: int = 2  # epochs without a gain before stopping
    least_gain: float = 0.0
    seconds: float = math.inf


T = TypeVar("T", bound=Task)  # type: ignore[type-arg]


@dataclass(frozen=True)
class Trained(Generic[T]):
    task: T  # its model is as it was after the best epoch
    epochs: int
    measure: float


def train(make_task: Callable[[], T], config: LoopConfig, progress: Progress) -> Trained[T]:
    """Build the task under the seed and train it. The caller's random state is left alone."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed)
        task, rng = make_task(), np.random.default_rng(config.seed)
        deadline = time.monotonic() + config.seconds
        best, best_state = Trained(task, 0, -math.inf), None
        for epoch in range(1, config.epochs + 1):
            task.model.train()
            batches = task.batches(rng)
            for done, batch in enumerate(batches, 1):
                task.step(batch, rng)
                progress("Training", (epoch - 1 + done / len(batches)) / config.epochs)
                if time.monotonic() > deadline:
                    break
            task.model.eval()
            measure = task.measure()
            if measure is None:
                best = Trained(task, epoch, -math.inf)
            elif measure > best.measure + config.least_gain:
                best = Trained(task, epoch, measure)
                best_state = copy.deepcopy(task.model.state_dict())
            if epoch - best.epochs >= config.patience or time.monotonic() > deadline:
                break
        if best_state is not None:
            task.model.load_state_dict(best_state)
        return best
