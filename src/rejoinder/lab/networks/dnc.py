"""The differentiable neural computer, and a plain LSTM with as many weights.

Graves, Wayne et al. 2016, "Hybrid computing using a neural network with dynamic external memory".
Shapes: B rows of a batch, T steps, N slots, R read heads.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from rejoinder.core.arrays import Floats
from rejoinder.lab.networks.external_memory import Interface, Memory

Slots = Annotated[int, Field(ge=1, le=512)]

_INPUT_SCALE = 0.5  # Inputs are sparse, and PyTorch's usual weights would barely move the gates.


@dataclass(frozen=True)
class Sizes:
    hidden: Annotated[int, Field(ge=4, le=1024)] = 64
    slots: Slots = 32
    width: Annotated[int, Field(ge=1, le=256)] = 16
    read_heads: Annotated[int, Field(ge=1, le=16)] = 2
    memory: bool = True  # False gives the plain LSTM


class SequenceNetwork(nn.Module):
    """[B, T, inputs] -> logits [B, T, outputs]"""

    @torch.no_grad()
    def logits(self, inputs: Floats) -> Floats:
        logits: Tensor = self(torch.from_numpy(inputs).to(next(self.parameters()).device))
        return logits.cpu().numpy()


class Dnc(SequenceNetwork):
    def __init__(self, inputs: int, outputs: int, sizes: Sizes) -> None:
        super().__init__()
        self.sizes, read = sizes, sizes.read_heads * sizes.width
        self.controller = nn.LSTMCell(inputs + read, sizes.hidden)
        self.interface = nn.Linear(sizes.hidden, Interface.size(sizes.width, sizes.read_heads))
        self.output = nn.Linear(sizes.hidden + read, outputs)
        nn.init.uniform_(self.controller.weight_ih[:, :inputs], -_INPUT_SCALE, _INPUT_SCALE)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden, read = zip(
            *((hidden, read) for hidden, read, _ in self._steps(inputs)), strict=True
        )
        logits: Tensor = self.output(torch.cat([torch.stack(hidden, 1), torch.stack(read, 1)], 2))
        return logits

    @torch.no_grad()
    def weightings(self, inputs: Floats) -> Floats:
        """Return where the write head and then each read head looked: [B, 1 + R, T, N]"""
        steps = self._steps(torch.from_numpy(inputs))
        heads = [torch.cat([m.write_weighting[:, None], m.read_weightings], 1) for *_, m in steps]
        return torch.stack(heads, 2).numpy()

    def _steps(self, inputs: Tensor) -> Iterator[tuple[Tensor, Tensor, Memory]]:
        width, heads = self.sizes.width, self.sizes.read_heads
        memory = Memory.empty(inputs, self.sizes.slots, width, heads)
        read, state = memory.read(), None
        for given in inputs.unbind(1):
            state = self.controller(torch.cat([given, read], 1), state)
            memory = memory.step(Interface.of(self.interface(state[0]), width, heads))
            read = memory.read()
            yield state[0], read, memory


class PlainLstm(SequenceNetwork):
    def __init__(self, inputs: int, outputs: int, least_weights: int) -> None:
        super().__init__()
        # h units have 4h(h + inputs + 2) + (h + 1)outputs weights.
        linear = 4 * (inputs + 2) + outputs
        hidden = math.ceil((math.sqrt(linear**2 + 16 * (least_weights - outputs)) - linear) / 8)
        self.lstm = nn.LSTM(inputs, hidden, batch_first=True)
        self.output = nn.Linear(hidden, outputs)
        nn.init.uniform_(self.lstm.get_parameter("weight_ih_l0"), -_INPUT_SCALE, _INPUT_SCALE)

    def forward(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.output(self.lstm(inputs)[0])
        return logits


def network_of(inputs: int, outputs: int, sizes: Sizes) -> SequenceNetwork:
    dnc = Dnc(inputs, outputs, sizes)
    return dnc if sizes.memory else PlainLstm(inputs, outputs, count_weights(dnc))


def count_weights(network: nn.Module) -> int:
    return sum(weight.numel() for weight in network.parameters())
