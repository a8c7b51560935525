"""A module's weights as arrays, for a model folder."""

import numpy as np
import torch
from torch import nn

from rejoinder.core.arrays import Arrays


def weights_of(module: nn.Module) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in module.state_dict().items()}


def halved(arrays: Arrays) -> Arrays:
    """Large models are saved in 16 bits."""
    return {name: array.astype(np.float16) for name, array in arrays.items()}


def load_weights(module: nn.Module, arrays: Arrays) -> None:
    module.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})


def round_as_saved(module: nn.Module) -> None:
    """A model that is saved in 16 bits must score the same before and after.

    What is not saved, such as the frequencies of rotary positions, keeps its precision.
    """
    for tensor in module.state_dict().values():
        if tensor.is_floating_point():
            tensor.copy_(tensor.half())
