"""LSTMs over padded rows. Their states have the batch first, as a search needs them.

A `mask` is [B, S], and is true where a row has a token and not padding.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

_MAX_TIMESCALE = 40  # steps


class Lstm(nn.Module):
    def __init__(self, inputs: int, width: int, layers: int = 1, dropout: float = 0) -> None:
        super().__init__()
        self.cells = nn.LSTM(
            inputs, width, layers, batch_first=True, dropout=dropout * (layers > 1)
        )
        chrono_init(self.cells)

    def forward(self, inputs: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """[B, T, inputs] and two of [B, layers, width] -> [B, T, width] and the new two."""
        if inputs.shape[1] == 1 and self.cells.num_layers == 1:
            # For a single step, the fused kernel spends longer rearranging weights than using them.
            h, c = torch.lstm_cell(inputs[:, 0], (h[:, 0], c[:, 0]), *self.cells.all_weights[0])
            return h[:, None], h[:, None], c[:, None]
        outputs, (h, c) = self.cells(inputs, (_transposed(h), _transposed(c)))
        return outputs, _transposed(h), _transposed(c)

    def read(self, inputs: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Run from a zero state. Return the outputs, and the state after each row's last token."""
        lengths = mask.sum(1).cpu()
        rows = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
        outputs, (h, c) = self.cells(rows)
        return pad_packed_sequence(outputs, batch_first=True)[0], _transposed(h), _transposed(c)

    def zeros(self, rows: int) -> Tensor:
        weight = next(self.parameters())
        return weight.new_zeros(rows, self.cells.num_layers, self.cells.hidden_size)


class BiLstm(nn.Module):
    """A bidirectional LSTM. It reverses rows: on a CPU, packing is several times slower."""

    def __init__(self, inputs: int, width: int, layers: int = 1) -> None:
        super().__init__()
        self.rightward = nn.LSTM(inputs, width - width // 2, layers, batch_first=True)
        self.leftward = nn.LSTM(inputs, width // 2, layers, batch_first=True)
        chrono_init(self.rightward, self.leftward)

    def forward(self, inputs: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """[B, S, inputs] -> the outputs [B, S, width], and both directions' last [B, width]."""
        rightward, _ = self.rightward(inputs)
        leftward, _ = self.leftward(reverse_rows(inputs, mask))
        final = torch.cat([last_output(rightward, mask), last_output(leftward, mask)], -1)
        return torch.cat([rightward, reverse_rows(leftward, mask)], -1), final


@torch.no_grad()
def chrono_init(*networks: nn.LSTM | nn.GRU) -> None:
    """Initialise the gates' biases so that units remember for one step up to dozens.

    Tallec and Ollivier 2018, "Can Recurrent Neural Networks Warp Time?". With the default biases, a
    small history teaches a network to write fluently, and hardly to heed its context.
    """
    for network in networks:
        for name, bias in network.named_parameters():
            if name.startswith("bias_hh"):
                first, forget, *_ = torch.split(bias, network.hidden_size)
                forget.uniform_(0, math.log(_MAX_TIMESCALE))
                if isinstance(network, nn.LSTM):
                    first.copy_(-forget)  # the input gate, which a GRU ties to the forget gate


def last_output(outputs: Tensor, mask: Tensor) -> Tensor:
    """Return the output at each row's last token: [B, S, D] -> [B, D]."""
    return outputs[torch.arange(len(outputs), device=outputs.device), mask.sum(1) - 1]


def positions_from_end(mask: Tensor) -> Tensor:
    """Number each row's tokens from its last. Padding keeps its own positions: [B, S]."""
    positions = torch.arange(mask.shape[1], device=mask.device)
    return torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)


def reverse_rows(rows: Tensor, mask: Tensor) -> Tensor:
    """Reverse each row of [B, S, D], and leave its padding in place."""
    return rows.gather(1, positions_from_end(mask)[..., None].expand_as(rows))


def _transposed(state: Tensor) -> Tensor:
    return state.transpose(0, 1).contiguous()
