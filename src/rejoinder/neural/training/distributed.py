"""Training under torchrun: the first process leads, and the others repeat each step with it.

Only the leader reads data, watches the clock, validates and writes. It sends each task as it
stands, resumed or new, and then a call for each epoch and step. The followers decide nothing,
so they cannot disagree with it about when a stage ends.

The configured batch is the total, of which each process takes every nth row, so raise it to give
each more work. Each draws its own dropout, so a run then agrees with one process only in
distribution. An error in any process ends them all.

To be split, a task has `optimizers` and `split = SingleProcess()`, gets its gradients from
`split.backpropagate`, and can be pickled. Then set `can_split` in its row in `workspace/models.py`.
A step with several backward passes, as with truncation or a GAN, cannot be split.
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
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim import Optimizer

from rejoinder.core.errors import InputError

LossOf = Callable[[slice], Tensor]
"""Given some of a batch's rows, return what they add to its loss."""
# Followers wait while the leader reads and tunes. A process that dies is noticed at once.
_TIMEOUT = timedelta(days=7)
_SEEDS = 2**31


class SingleProcess:
    """Computes a batch's gradient from all its rows."""

    def backpropagate(self, loss_of: LossOf, rows: int) -> float:
        """Leave the gradients of the whole batch's loss in the weights, and return that loss."""
        loss = loss_of(slice(None))
        torch.autograd.backward(loss)
        return loss.item()

    def weighted(self, mean: Tensor, count: int) -> Tensor:
        """Return what a mean over `count` terms adds to the mean over the whole batch's terms."""
        return mean


class Shard(SingleProcess):
    """Computes a batch's gradient in n processes, each from every nth row.

    All of them must make the same calls in the same order.
    """

    def __init__(self, weights: Sequence[Tensor]) -> None:
        self._rank, self._size = dist.get_rank(), dist.get_world_size()
        self._device = weights[0].device
        # Which weights a loss reaches may depend on the rows, as when none has a context.
        self.parallel = DistributedDataParallel(_Weights(weights), find_unused_parameters=True)
        self._has_rows = True

    def backpropagate(self, loss_of: LossOf, rows: int) -> float:
        # A process that is left with no row must still take part. It takes the first, at weight 0.
        self._has_rows = self._rank < rows
        own = slice(self._rank, None, self._size) if self._has_rows else slice(1)
        loss = self.parallel(loss_of, own) * self._has_rows
        torch.autograd.backward(loss * self._size)  # The gradients are averaged, and we want a sum.
        return self._total(loss.item())

    def weighted(self, mean: Tensor, count: int) -> Tensor:
        return mean * (count / self._total(count * self._has_rows))

    def _total(self, own: float) -> float:
        total = torch.tensor(own, dtype=torch.float64, device=self._device)
        dist.all_reduce(total)
        return total.item()


class _Weights(nn.Module):
    """Runs a loss as a `forward`, the only method that DistributedDataParallel watches."""

    def __init__(self, weights: Sequence[Tensor]) -> None:
        super().__init__()
        self.weights = nn.ParameterList(weights)
        # Without an unused weight, PyTorch warns that `find_unused_parameters` is needless.
        self.unused = nn.Parameter(weights[0].new_zeros(1))

    def forward(self, loss_of: LossOf, rows: slice) -> Tensor:
        return loss_of(rows)


class Steps(Protocol):
    def batches(self, rng: np.random.Generator) -> Sequence[Any]: ...

    def step(self, batch: Any, rng: np.random.Generator) -> float | None: ...


@runtime_checkable
class Splittable(Steps, Protocol):
    """A task that gets its gradients from `split`. It must survive pickling."""

    model: nn.Module
    optimizers: Sequence[Optimizer]
    split: SingleProcess


def lead(command: Callable[[], None]) -> None:
    """Run the command as the leader, and then tell the followers to stop.

    A failure sends nothing, since the followers may be within a step. They see the leader exit.
    """
    _init_process_group()
    _Leader.has_followers = True
    try:
        try:
            command()
        except SystemExit as stop:
            if stop.code:
                raise
        _broadcast(None)
    finally:
        _Leader.has_followers = False
        dist.destroy_process_group()


def follow() -> None:
    """Carry out the leader's calls until it says to stop."""
    _init_process_group()
    try:
        follower = _Follower()
        while call := _receive():
            method, *arguments = call
            method(follower, *arguments)
    finally:
        dist.destroy_process_group()


def distribute(task: Steps) -> Steps:
    """Return the task's steps, split among the processes if there are several and it allows."""
    return _Leader(task) if _Leader.has_followers and isinstance(task, Splittable) else task


class _Leader:
    """Wraps a task, and has the followers repeat each of its calls."""

    has_followers = False  # A calling program may have its own process group, so keep a flag.

    def __init__(self, task: Splittable) -> None:
        _check_device(next(task.model.parameters()).device)
        torch.save(task, packed := io.BytesIO())
        _broadcast((_Follower.load_task, packed.getvalue()))
        self._task, self._shard = task, _shard_of(task)

    def batches(self, rng: np.random.Generator) -> Sequence[tuple[int, Any]]:
        _broadcast((_Follower.draw_batches, rng))
        return [*enumerate(self._task.batches(rng))]

    def step(self, batch: tuple[int, Any], rng: np.random.Generator) -> float | None:
        # The followers' dropout is seeded from our stream, so a checkpoint holds theirs too.
        _broadcast((_Follower.step, batch[0], rng, int(torch.randint(_SEEDS, ()))))
        self._task.split = self._shard
        try:
            return self._task.step(batch[1], rng)
        finally:
            self._task.split = SingleProcess()


class _Follower:
    """A follower's copy of the task. With the same gradients, it keeps the leader's weights."""

    _task: Splittable
    _batches: Sequence[Any]

    def load_task(self, packed: bytes) -> None:
        gpus = {"cuda:0": f"cuda:{os.environ['LOCAL_RANK']}"}
        self._task = torch.load(io.BytesIO(packed), gpus, weights_only=False)
        self._task.split = _shard_of(self._task)

    def draw_batches(self, rng: np.random.Generator) -> None:
        self._task.model.train()
        self._batches = self._task.batches(rng)

    def step(self, index: int, rng: np.random.Generator, seed: int) -> None:
        torch.manual_seed(seed + dist.get_rank())
        self._task.step(self._batches[index], rng)


def _check_device(device: torch.device) -> None:
    if device.type not in ("cpu", "cuda"):
        raise InputError("A training can be split only on CPUs or CUDA. Add --device cpu.")
    gpus = torch.cuda.device_count()
    if device.type == "cuda" and int(os.environ["LOCAL_WORLD_SIZE"]) > gpus:
        raise InputError(f"Each process needs a GPU. Use --nproc-per-node {gpus}, or --device cpu.")


def _shard_of(task: Splittable) -> Shard:
    groups = (group for optimizer in task.optimizers for group in optimizer.param_groups)
    return Shard([weight for group in groups for weight in group["params"]])


def _init_process_group() -> None:
    """Join the other processes. Calls go by gloo; NCCL starts only once a GPU's tensor is sent."""
    backend, local_rank = "gloo", int(os.environ["LOCAL_RANK"])
    if torch.cuda.is_available():
        backend = "cpu:gloo,cuda:nccl"
        if local_rank < torch.cuda.device_count():
            torch.cuda.set_device(local_rank)
    dist.init_process_group(backend, timeout=_TIMEOUT)


def _broadcast(call: tuple[Any, ...] | None) -> None:
    dist.broadcast_object_list([call], 0, device=torch.device("cpu"))


def _receive() -> Any:
    received = [None]
    try:
        dist.broadcast_object_list(received, 0, device=torch.device("cpu"))
    except RuntimeError:  # The leader has gone, and reports its own error.
        sys.exit(1)
    return received[0]
