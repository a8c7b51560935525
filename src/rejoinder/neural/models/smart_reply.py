"""The dot-product model of Henderson et al. 2017, "Efficient Natural Language Response
Suggestion for Smart Reply", with its multi-feature loss.

Two things differ from the paper, both because a team has thousands of examples and not
hundreds of millions. The towers add their fields' vectors, where the paper's have tanh layers.
And an n-gram's embedding is the sum of a row that all fields share and one for its own field.

Shapes: B examples, F context fields, D dimensions, H dimensions of a field's own sub-model.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from rejoinder.core.arrays import Ints
from rejoinder.neural.layers.ngram_table import NgramTable
from rejoinder.ranking.smart_reply.model import Towers

DIMENSIONS = 192
_FIELD_DIMENSIONS = 32
_FIELD_BATCH = 64
FIELD_LOSS_WEIGHT = 0.5


class SmartReplyNetwork(nn.Module):
    def __init__(self, own_rows: Ints, scale: float) -> None:
        """`own_rows` [F + 1, n-grams] names each field's own row for an n-gram, or is -1.

        The shared rows come first in the table, in the order of the n-grams.
        """
        super().__init__()
        self.own_rows, self.scale = own_rows, scale
        fields, ngrams = own_rows.shape[0] - 1, own_rows.shape[1]
        self.embeddings = NgramTable(max(ngrams, int(own_rows.max()) + 1), DIMENSIONS, spread=0.02)
        heads = torch.randn(2, fields, DIMENSIONS, _FIELD_DIMENSIONS) / DIMENSIONS**0.5
        self.heads = nn.Parameter(heads)  # for the context's side, and for the reply's

    def forward(self, fields: Tensor, replies: Tensor) -> tuple[Tensor, Tensor]:
        """[B, F, D], [B, D] -> h_x [B, D], h_y [B, D]"""
        return normalize(fields.sum(1)), normalize(replies)

    def loss(
        self, fields: Tensor, replies: Tensor, same: Tensor, weight: float = FIELD_LOSS_WEIGHT
    ) -> Tensor:
        """J(final) + a weight times the mean of J(f), each over the examples that have field f."""
        h_x, h_y = self(fields, replies)
        final = in_batch_loss(self.scale * h_x @ h_y.T, same).mean()
        # The fields' losses only guide the embeddings, so a part of the batch is enough.
        part = slice(_FIELD_BATCH)
        fields, replies, same = fields[part].transpose(0, 1), replies[part], same[part, part]
        h_xf = normalize(fields @ self.heads[0], dim=2)  # [F, B, H]
        h_yf = normalize(replies @ self.heads[1], dim=2)  # [F, B, H]
        each = in_batch_loss(self.scale * h_xf @ h_yf.mT, same)  # [F, B]
        is_present = fields[:, :, 0] != 0
        return final + weight * (each * is_present).mean()

    def export(self) -> Towers:
        """Add the shared rows into the fields' own, and round the table to 8 bits."""
        table = self.embeddings.table.clone()
        has_own = self.own_rows >= 0
        ngrams = np.broadcast_to(np.arange(self.own_rows.shape[1]), self.own_rows.shape)
        table[self.own_rows[has_own]] += table[ngrams[has_own]]
        steps = table.abs().amax(1) / 127
        rounded = table.div_(steps[:, None]).round_().to(torch.int8)
        rows = np.where(has_own, self.own_rows, ngrams).astype(np.int32)
        return Towers(rows, rounded.numpy(), steps.numpy())


def in_batch_loss(scores: Tensor, same: Tensor) -> Tensor:
    """[..., B, B] -> [..., B]. The batch's other replies are the negatives.

    `same` [B, B] marks identical replies. They share the target, so none is pushed away.
    """
    targets = same / same.sum(1, keepdim=True)
    return -(scores.log_softmax(-1) * targets).sum(-1)
