"""The joint scorer of Henderson et al. 2017, "Efficient Natural Language Response Suggestion for
Smart Reply": a ReLU network from both sides' n-gram embeddings to one score.

The network also reads the two embeddings' product, which the paper's is left to discover. And the
dot-product model's losses stay beside its own, to guide the embeddings.

Shapes: B examples, X contexts, Y replies, F context fields, D dimensions, H hidden units.
"""

import math

import torch
from torch import Tensor, nn

from rejoinder.core.arrays import Ints
from rejoinder.neural.models.smart_reply import (
    DIMENSIONS,
    FIELD_LOSS_WEIGHT,
    SmartReplyNetwork,
    in_batch_loss,
)
from rejoinder.ranking.smart_reply_joint import Layers

_HIDDEN = 32
_GROUP = 32  # Every pair costs a pass of the network, so negatives come from a part of the batch.


class JointNetwork(SmartReplyNetwork):
    def __init__(self, own_rows: Ints, scale: float) -> None:
        super().__init__(own_rows, scale)
        # It starts as a convex function of the cosine, and learns how to do better.
        self.from_context = nn.Parameter(0.3 * torch.randn(DIMENSIONS, _HIDDEN))
        self.from_reply = nn.Parameter(0.3 * torch.randn(DIMENSIONS, _HIDDEN))
        self.from_product = nn.Parameter(4 + torch.randn(DIMENSIONS, _HIDDEN))
        self.bias = nn.Parameter(torch.zeros(_HIDDEN))
        self.output = nn.Parameter(torch.full([_HIDDEN], 0.3))

    def joint(self, h_x: Tensor, h_y: Tensor) -> Tensor:
        """[X, D], [Y, D] -> [X, Y], on the scale of a cosine."""
        hidden = (h_x[:, None] * h_y) @ self.from_product  # [X, Y, H]
        hidden = hidden + (h_x @ self.from_context + self.bias)[:, None] + h_y @ self.from_reply
        return hidden.relu() @ self.output / _HIDDEN

    def loss(
        self, fields: Tensor, replies: Tensor, same: Tensor, weight: float = FIELD_LOSS_WEIGHT
    ) -> Tensor:
        """[B, F, D], [B, D], [B, B] -> the mean loss, with in-batch negatives."""
        h_x, h_y = self(fields, replies)
        groups = torch.arange(len(same)).tensor_split(math.ceil(len(same) / _GROUP))
        losses = [
            in_batch_loss(self.scale * self.joint(h_x[g], h_y[g]), same[g][:, g]) for g in groups
        ]
        return torch.cat(losses).mean() + super().loss(fields, replies, same, weight)

    def export_layers(self) -> Layers:
        weights = self.from_context, self.from_reply, self.from_product, self.bias
        return Layers(*(w.detach().numpy() for w in (*weights, self.output / _HIDDEN)))
