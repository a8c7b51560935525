"""A module's weights: their arrays for a model folder, one update, and their running average."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from rejoinder.core.arrays import Arrays

_MAX_AVERAGED_UPDATES = 500


def weights_of(module: nn.Module) -> Arrays:
    """Return a module's state as arrays, by name."""
    return {name: tensor.cpu().numpy() for name, tensor in module.state_dict().items()}


def to_float16(arrays: Arrays) -> Arrays:
    """Convert arrays to 16 bits, in which large models are saved."""
    return {name: array.astype(np.float16) for name, array in arrays.items()}


def load_weights(module: nn.Module, arrays: Arrays) -> None:
    module.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})


def round_as_saved(module: nn.Module) -> None:
    """Round the weights to 16 bits in place, so that a model scores the same once it is saved.

    What is not saved, such as the frequencies of rotary positions, keeps its precision.
    """
    for tensor in module.state_dict().values():
        if tensor.is_floating_point():
            tensor.copy_(tensor.half())


def descend(optimizer: Optimizer, loss: Tensor, only: Sequence[Tensor] | None = None) -> float:
    """Make one update and return the loss. `only` spares the work of other weights' gradients."""
    optimizer.zero_grad()
    torch.autograd.backward(loss, inputs=only)
    optimizer.step()
    return loss.item()


class AveragedWeights(nn.Module):
    """A network's trainable weights and their running average, which is all a checkpoint holds.

    Averaging does for a constant learning rate what decay does, and needs no plan of how long
    training will last: the model is at its best whenever the time runs out.
    """

    updates: Tensor

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.weights = nn.ParameterList(p for p in network.parameters() if p.requires_grad)
        copies = (nn.Parameter(p.detach().clone(), requires_grad=False) for p in self.weights)
        self.averages = nn.ParameterList(copies)
        self.register_buffer("updates", torch.tensor(0))

    @torch.no_grad()
    def update(self) -> None:
        """Move the averages toward the weights, to span about the last tenth of updates."""
        self.updates += 1
        share = max(10 / (9 + int(self.updates)), 1 / _MAX_AVERAGED_UPDATES)
        for average, weight in zip(self.averages, self.weights, strict=True):
            average.lerp_(weight, share)

    @torch.no_grad()
    def swap(self) -> None:
        """Exchange the network's weights with their averages."""
        for average, weight in zip(self.averages, self.weights, strict=True):
            current = weight.clone()
            weight.copy_(average)  # in place, since cuDNN keeps an LSTM's weights in one block
            average.copy_(current)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Put the averages in the network for the length of a block."""
        self.swap()
        try:
            yield
        finally:
            self.swap()
