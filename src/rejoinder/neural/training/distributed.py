"""Training under torchrun: the first process leads, and the others repeat each step with it.

Only the leader reads data, watches the clock, validates and writes. It sends each task as it
stands, resumed or new, and then an order for each epoch and step. The followers decide nothing,
so they cannot disagree with it about when a stage ends.
"""

import io
import os
import sys
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch
import torch.distributed as dist
from torch import nn
from torch.optim import Optimizer

from rejoinder.core.errors import InputError
from rejoinder.neural.training.splitting import Shard, Whole

# Followers wait while the leader reads and tunes. A process that dies is noticed at once.
_LONGEST_WAIT = timedelta(days=7)
_SEEDS = 2**31


class Steps(Protocol):
    def batches(self, rng: np.random.Generator) -> Sequence[Any]: ...

    def step(self, batch: Any, rng: np.random.Generator) -> float | None: ...


@runtime_checkable
class Splittable(Steps, Protocol):
    """A task that gets its gradients from `split`. It must survive pickling."""

    model: nn.Module
    optimizers: Sequence[Optimizer]
    split: Whole


def lead(command: Callable[[], None]) -> None:
    """A failure sends no order, since the followers may be within a step. They see us leave."""
    _join()
    _Led.has_followers = True
    try:
        try:
            command()
        except SystemExit as stop:
            if stop.code:
                raise
        _order(None)
    finally:
        _Led.has_followers = False
        dist.destroy_process_group()


def follow() -> None:
    _join()
    try:
        replica = _Replica()
        while order := _next_order():
            method, *arguments = order
            method(replica, *arguments)
    finally:
        dist.destroy_process_group()


def shared_out(task: Steps) -> Steps:
    """Return the task's steps, which any followers then take too, unless it cannot be split."""
    return _Led(task) if _Led.has_followers and isinstance(task, Splittable) else task


class _Led:
    has_followers = False  # A program that calls us may have a process group of its own.

    def __init__(self, task: Splittable) -> None:
        _check_device(next(task.model.parameters()).device)
        torch.save(task, packed := io.BytesIO())
        _order((_Replica.take, packed.getvalue()))
        self._task, self._shard = task, _shard_of(task)

    def batches(self, rng: np.random.Generator) -> Sequence[tuple[int, Any]]:
        _order((_Replica.draw, rng))
        return [*enumerate(self._task.batches(rng))]

    def step(self, batch: tuple[int, Any], rng: np.random.Generator) -> float | None:
        # The followers' dropout is seeded from our stream, so a checkpoint holds theirs too.
        _order((_Replica.step, batch[0], rng, int(torch.randint(_SEEDS, ()))))
        self._task.split = self._shard
        try:
            return self._task.step(batch[1], rng)
        finally:
            self._task.split = Whole()


class _Replica:
    """A follower's copy of the task. With the same gradients, it keeps the leader's weights."""

    _task: Splittable
    _batches: Sequence[Any]

    def take(self, packed: bytes) -> None:
        gpus = {"cuda:0": f"cuda:{os.environ['LOCAL_RANK']}"}
        self._task = torch.load(io.BytesIO(packed), gpus, weights_only=False)
        self._task.split = _shard_of(self._task)

    def draw(self, rng: np.random.Generator) -> None:
        self._task.model.train()
        self._batches = self._task.batches(rng)

    def step(self, place: int, rng: np.random.Generator, seed: int) -> None:
        torch.manual_seed(seed + dist.get_rank())
        self._task.step(self._batches[place], rng)


def _check_device(device: torch.device) -> None:
    if device.type not in ("cpu", "cuda"):
        raise InputError("A training can be split only on CPUs or CUDA. Add --device cpu.")
    gpus = torch.cuda.device_count()
    if device.type == "cuda" and int(os.environ["LOCAL_WORLD_SIZE"]) > gpus:
        raise InputError(f"Each process needs a GPU. Use --nproc-per-node {gpus}, or --device cpu.")


def _shard_of(task: Splittable) -> Shard:
    groups = (group for optimizer in task.optimizers for group in optimizer.param_groups)
    return Shard([weight for group in groups for weight in group["params"]])


def _join() -> None:
    """Orders always go by gloo. NCCL starts only once there is a tensor on a GPU to share."""
    backend, place = "gloo", int(os.environ["LOCAL_RANK"])
    if torch.cuda.is_available():
        backend = "cpu:gloo,cuda:nccl"
        if place < torch.cuda.device_count():
            torch.cuda.set_device(place)
    dist.init_process_group(backend, timeout=_LONGEST_WAIT)


def _order(order: tuple[Any, ...] | None) -> None:
    dist.broadcast_object_list([order], 0, device=torch.device("cpu"))


def _next_order() -> Any:
    received = [None]
    try:
        dist.broadcast_object_list(received, 0, device=torch.device("cpu"))
    except RuntimeError:  # The leader has gone, and it is for that one to say why.
        sys.exit(1)
    return received[0]
