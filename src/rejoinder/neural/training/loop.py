"""The one training loop: seed, validation, early stopping, a time budget, and resuming."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import torch
from torch import nn

from rejoinder.core.errors import RejoinderError
from rejoinder.core.progress import Progress
from rejoinder.neural.training.checkpoints import Checkpoint, Position
from rejoinder.neural.training.distributed import shared_out

Batch = TypeVar("Batch")

_BETWEEN_CHECKPOINTS = 10  # seconds, at least
_WORK_PER_SAVING = 30  # A large model is saved less often, so that saving stays a small cost.


class Task(Protocol[Batch]):
    """What the loop needs of a model and its data.

    To be resumed, a task keeps all that it learns in `model`, and in an attribute `optimizers`.
    To be split among torchrun's processes, it is also `distributed.Splittable`.
    """

    @property
    def model(self) -> nn.Module: ...

    def batches(self, rng: np.random.Generator) -> Sequence[Batch]:
        """Return one epoch."""

    def step(self, batch: Batch, rng: np.random.Generator) -> float | None:
        """Learn from one batch. A loss that is returned must be finite, or training stops."""

    def measure(self) -> float | None:
        """Return the quality on held-out data, higher being better, or None without any."""


@dataclass(frozen=True)
class LoopConfig:
    epochs: int
    seed: int = 0
    patience: int = 2  # epochs without a gain before stopping
    least_gain: float = 0.0
    seconds: float = math.inf  # in all, so what was spent before an interruption counts
    checkpoint: Path | None = None  # Training goes on from this file, if it exists.


T = TypeVar("T", bound=Task)  # type: ignore[type-arg]


@dataclass(frozen=True)
class Trained(Generic[T]):
    task: T  # its model is as it was after the best epoch
    epochs: int
    measure: float
    seconds: float = 0


def train(make_task: Callable[[], T], config: LoopConfig, progress: Progress) -> Trained[T]:
    """Build the task under the seed and train it. The caller's random state is left alone."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed)
        return _Run(make_task, config, progress).to_the_end()


class _Run(Generic[T]):
    def __init__(self, make_task: Callable[[], T], config: LoopConfig, progress: Progress) -> None:
        began, task = time.monotonic(), make_task()
        self._task, self._config, self._progress = task, config, progress
        self._rng = np.random.default_rng(config.seed)
        self._at = Position(dict(self._rng.bit_generator.state))
        self._best: dict[str, Any] = {}
        self._checkpoint = None
        if config.checkpoint:
            optimizers = getattr(task, "optimizers", ())
            self._checkpoint = Checkpoint(config.checkpoint, task.model, optimizers, self._rng)
            self._at, self._best = self._checkpoint.restore() or (self._at, {})
        self._steps = shared_out(task)
        self._began, self._is_drafted = began - self._at.seconds, False
        self._next_saving = time.monotonic() + _BETWEEN_CHECKPOINTS

    def to_the_end(self) -> Trained[T]:
        at = self._at
        while not self._is_over():
            self._learn()
            self._validate()
            self._save(force=self._is_over())
        self._confirm()
        if self._best:
            self._task.model.load_state_dict(self._best)
        self._task.model.eval()
        return Trained(self._task, at.best_epoch, at.best_measure, self._seconds)

    def _learn(self) -> None:
        """Go through the rest of an epoch, whose batches are drawn again if it was interrupted."""
        at, config, stream = self._at, self._config, self._rng.bit_generator
        self._task.model.train()
        resumed, stream.state = stream.state, at.epoch_rng
        batches = self._steps.batches(self._rng)
        if at.batches:
            stream.state = resumed
        for place in range(at.batches, len(batches)):
            loss = self._steps.step(batches[place], self._rng)
            if loss is not None and not math.isfinite(loss):
                raise self._diverged()
            self._confirm()
            at.batches += 1
            share = (at.epochs + at.batches / len(batches)) / config.epochs
            if self._seconds >= config.seconds:
                break
            self._progress("Training", max(share, self._seconds / config.seconds))
            self._save()

    def _validate(self) -> None:
        at = self._at
        self._task.model.eval()
        measure = self._task.measure()
        if measure is not None and math.isnan(measure):
            raise self._diverged()
        at.epochs, at.batches, at.epoch_rng = at.epochs + 1, 0, dict(self._rng.bit_generator.state)
        if measure is None:
            at.best_epoch = at.epochs
        elif measure > at.best_measure + self._config.least_gain:
            at.best_epoch, at.best_measure = at.epochs, measure
            self._best = copy.deepcopy(self._task.model.state_dict())

    def _is_over(self) -> bool:
        at, config = self._at, self._config
        is_spent = at.epochs >= config.epochs or self._seconds >= config.seconds
        is_stale = at.epochs - at.best_epoch >= config.patience
        return at.epochs > 0 and not at.batches and (is_spent or is_stale)

    def _save(self, force: bool = False) -> None:
        if self._checkpoint and (force or time.monotonic() > self._next_saving):
            start, self._at.seconds = time.monotonic(), self._seconds
            if not all(weight.isfinite().all() for weight in self._task.model.parameters()):
                raise self._diverged()
            self._checkpoint.draft(self._at, self._best)
            self._is_drafted, end = True, time.monotonic()
            self._next_saving = end + max(_BETWEEN_CHECKPOINTS, _WORK_PER_SAVING * (end - start))

    def _confirm(self) -> None:
        """Weights may be ruined and still finite, so only the next loss shows them to be good."""
        if self._checkpoint and self._is_drafted:
            self._checkpoint.confirm()
            self._is_drafted = False

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._began

    def _diverged(self) -> RejoinderError:
        message = f"Training stopped in epoch {self._at.epochs + 1}, because the loss diverged. "
        if not (path := self._config.checkpoint):
            return RejoinderError(message + "Try again with another --seed.")
        message += "Run the command again with a lower --set learning_rate=R."
        if path.exists():
            message += f" It goes on from the last good checkpoint, unless you delete {path}."
        return RejoinderError(message)
