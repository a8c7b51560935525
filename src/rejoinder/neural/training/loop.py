"""The training loop: seed, validation, early stopping, a time limit, resuming, and stages."""

import copy
import math
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
import torch
from torch import nn

from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.examples.history import Example, Fold
from rejoinder.neural.training.checkpoints import Checkpoint, LoopState
from rejoinder.neural.training.distributed import distribute
from rejoinder.ranking.training import MAX_VALIDATED, limit_epochs, seconds_allowed

Examples = Sequence[Example]
Batch = TypeVar("Batch")
Result = TypeVar("Result")

DEFAULT_MINUTES = 10
_MIN_CHECKPOINT_SECONDS = 10
_MAX_SEEN = 300_000  # examples in one training of a ranker, over all its epochs
_SMALL_HISTORY = 7000  # examples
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


def _checkpoint_seconds() -> float | None:
    """Read the interval between checkpoints from the environment, if it is set there."""
    if not (text := os.environ.get("REJOINDER_CHECKPOINT_SECONDS", "").strip()):
        return None
    if not text.isdecimal():
        raise InputError(
            f"REJOINDER_CHECKPOINT_SECONDS is {text!r:.40}. Use a whole number, or unset it."
        )
    return float(text)


@dataclass(frozen=True)
class LoopConfig:
    epochs: int
    seed: int = 0
    patience: int = 2  # epochs without a gain before stopping
    min_gain: float = 0.0
    seconds: float = math.inf  # in all, so what was spent before an interruption counts
    checkpoint: Path | None = None  # Training goes on from this file, if it exists.
    # Between checkpoints. None suits it to the time that saving takes.
    checkpoint_seconds: float | None = field(default_factory=_checkpoint_seconds)

    @classmethod
    def of(cls, options: TrainingOptions, epochs: int, patience: int, checkpoint: Path) -> Self:
        return cls(epochs, options.seed, patience, 0, time_limit(options), checkpoint)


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
        return _Run(make_task, config, progress).finish()


def time_limit(options: TrainingOptions) -> float:
    """Return the seconds that a training may take."""
    return 60 * (options.minutes or DEFAULT_MINUTES)


class _Run(Generic[T]):
    def __init__(self, make_task: Callable[[], T], config: LoopConfig, progress: Progress) -> None:
        start, task = time.monotonic(), make_task()
        self._task, self._config, self._progress = task, config, progress
        self._rng = np.random.default_rng(config.seed)
        self._state = LoopState(dict(self._rng.bit_generator.state))
        self._best: dict[str, Any] = {}
        self._checkpoint = None
        if config.checkpoint:
            optimizers = getattr(task, "optimizers", ())
            self._checkpoint = Checkpoint(config.checkpoint, task.model, optimizers, self._rng)
            self._state, self._best = self._checkpoint.restore() or (self._state, {})
        self._steps = distribute(task)
        self._start, self._is_pending = start - self._state.seconds, False
        self._next_checkpoint = time.monotonic() + self._interval(0)

    def finish(self) -> Trained[T]:
        state = self._state
        while not self._is_over():
            self._train_epoch()
            self._validate()
            self._save(force=self._is_over())
        self._commit()
        if self._best:
            self._task.model.load_state_dict(self._best)
        self._task.model.eval()
        return Trained(self._task, state.best_epoch, state.best_measure, self._seconds)

    def _train_epoch(self) -> None:
        """Train for the rest of an epoch. If it was interrupted, its batches are drawn again."""
        state, config, stream = self._state, self._config, self._rng.bit_generator
        self._task.model.train()
        resumed, stream.state = stream.state, state.epoch_rng
        batches = self._steps.batches(self._rng)
        if state.batches:
            stream.state = resumed
        for index in range(state.batches, len(batches)):
            loss = self._steps.step(batches[index], self._rng)
            if loss is not None and not math.isfinite(loss):
                raise self._diverged()
            self._commit()
            state.batches += 1
            share = (state.epochs + state.batches / len(batches)) / config.epochs
            if self._seconds >= config.seconds:
                break
            self._progress("Training", max(share, self._seconds / config.seconds))
            self._save()

    def _validate(self) -> None:
        state = self._state
        self._task.model.eval()
        measure = self._task.measure()
        if measure is not None and math.isnan(measure):
            raise self._diverged()
        state.epochs, state.batches = state.epochs + 1, 0
        state.epoch_rng = dict(self._rng.bit_generator.state)
        if measure is None:
            state.best_epoch = state.epochs
        elif measure > state.best_measure + self._config.min_gain:
            state.best_epoch, state.best_measure = state.epochs, measure
            self._best = copy.deepcopy(self._task.model.state_dict())

    def _is_over(self) -> bool:
        state, config = self._state, self._config
        is_spent = state.epochs >= config.epochs or self._seconds >= config.seconds
        is_stale = state.epochs - state.best_epoch >= config.patience
        return state.epochs > 0 and not state.batches and (is_spent or is_stale)

    def _save(self, force: bool = False) -> None:
        if self._checkpoint and (force or time.monotonic() > self._next_checkpoint):
            start, self._state.seconds = time.monotonic(), self._seconds
            if not all(weight.isfinite().all() for weight in self._task.model.parameters()):
                raise self._diverged()
            self._checkpoint.write_pending(self._state, self._best)
            self._is_pending, end = True, time.monotonic()
            self._next_checkpoint = end + self._interval(end - start)

    def _interval(self, saving_seconds: float) -> float:
        if self._config.checkpoint_seconds is not None:
            return self._config.checkpoint_seconds
        return max(_MIN_CHECKPOINT_SECONDS, _WORK_PER_SAVING * saving_seconds)

    def _commit(self) -> None:
        """Keep a pending checkpoint, now that a finite loss has shown its weights to be sound."""
        if self._checkpoint and self._is_pending:
            self._checkpoint.commit()
            self._is_pending = False

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._start

    def _diverged(self) -> RejoinderError:
        message = f"Training stopped in epoch {self._state.epochs + 1}, because the loss diverged. "
        if not (path := self._config.checkpoint):
            return RejoinderError(message + "Try again with another --seed.")
        message += "Run the command again with a lower --set learning_rate=R."
        if path.exists():
            message += f" It goes on from the last good checkpoint, unless you delete {path}."
        return RejoinderError(message)


class Stages:
    """A training of several stages, which share one time limit and one folder of checkpoints.

    Each stage gets its share of the time that the stages before it have left.
    """

    def __init__(
        self,
        shares: Mapping[str, float],
        seconds: float,
        checkpoints: Path | None,
        progress: Progress,
    ) -> None:
        self._shares, self._checkpoints, self._progress = dict(shares), checkpoints, progress
        self._deadline = time.monotonic() + seconds

    def __contains__(self, stage: str) -> bool:
        return stage in self._shares

    def run(self, stage: str, work: Callable[[float, Progress], Result]) -> Result:
        """Call `work` with its seconds, and a progress callback that reports the stage's name."""
        share = self._shares[stage] / sum(self._shares.values())
        del self._shares[stage]
        seconds = share * max(0, self._deadline - time.monotonic())
        return work(seconds, lambda _, done: self._progress(stage, done))

    def train(self, stage: str, make_task: Callable[[], T], config: LoopConfig) -> Trained[T]:
        """Run the training loop as one stage, with its own checkpoint."""
        name = f"{stage.lower().replace(' ', '-')}.safetensors"
        checkpoint = self._checkpoints / name if self._checkpoints else None

        def work(seconds: float, progress: Progress) -> Trained[T]:
            limited = replace(config, seconds=seconds, checkpoint=checkpoint)
            start = time.monotonic()
            trained = train(make_task, limited, progress)
            # The time that it spent before an interruption counts too.
            self._deadline -= max(0, trained.seconds - (time.monotonic() - start))
            return trained

        return self.run(stage, work)


class EpochLearner(ABC, Generic[Result]):
    """A ranker's learner, whose tuning chooses the number of epochs by early stopping."""

    def __init__(self, options: TrainingOptions, max_epochs: int) -> None:
        self._options, self._epochs, self._seconds = options, max_epochs, seconds_allowed(options)

    def tune(self, fold: Fold, progress: Progress) -> Result:
        # A small history has more folds to come, each as long as this one.
        seconds = self._seconds / (8 if len(fold.train) < _SMALL_HISTORY else 3)
        config = LoopConfig(self._epochs, self._options.seed, 3, 0.001, seconds)
        held_out = fold.held_out[:MAX_VALIDATED]
        ranker, self._epochs = self._train(fold.train, held_out, config, progress)
        return ranker

    def fit(self, examples: Examples, progress: Progress) -> Result:
        epochs = limit_epochs(self._epochs, len(examples), _MAX_SEEN)
        config = LoopConfig(epochs, self._options.seed, seconds=self._seconds / 2)
        return self._train(examples, (), config, progress)[0]

    @abstractmethod
    def _train(
        self, examples: Examples, held_out: Examples, config: LoopConfig, progress: Progress
    ) -> tuple[Result, int]:
        """Return the ranker, and the number of its best epoch."""


def device_named(name: str | None) -> torch.device:
    """Return the device to train on. `auto`, the default, takes a GPU if there is one.

    A model is always saved from the CPU, and runs there.
    """
    is_available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    usable = [*(device for device, found in is_available.items() if found), "cpu"]
    if name not in (None, "auto", *usable):
        raise InputError(
            f"PyTorch finds no device {name!r:.40}. Use one of: auto, {', '.join(usable)}."
        )
    return torch.device(usable[0] if name in (None, "auto") else str(name))
