"""A large embedding table that trains only the rows that a batch touches."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn


class NgramTable(nn.Module):
    """Weighted sums of rows, trained by row-wise Adagrad.

    `nn.EmbeddingBag` with sparse gradients writes out a gradient for every occurrence of an
    n-gram and then merges them, which takes most of a training step. Here the gradient is one
    sparse product, with one row for each distinct n-gram.
    """

    table: Tensor
    squares: Tensor

    def __init__(self, rows: int, dimensions: int, spread: float) -> None:
        super().__init__()
        self.register_buffer("table", torch.randn(rows, dimensions) * spread)
        self.register_buffer("squares", torch.zeros(rows))

    def forward(self, bags: csr_array) -> Tensor:
        """[bags, rows] -> [bags, dimensions], a leaf whose gradient `update` wants."""
        return _multiply(bags, self.table).requires_grad_(self.training)

    @torch.no_grad()
    def update(self, bags: csr_array, gradient: Tensor, rate: float) -> None:
        """Take one step, given the gradient [bags, dimensions] of the sums."""
        by_row = bags.T.tocsr()
        touched = np.flatnonzero(np.diff(by_row.indptr))
        change = _multiply(by_row[touched], gradient)  # [touched, dimensions]
        rows = torch.from_numpy(touched)
        self.squares[rows] += torch.linalg.vector_norm(change, dim=1).square() / change.shape[1]
        change *= -rate / (self.squares[rows].sqrt()[:, None] + 1e-8)
        self.table.index_add_(0, rows, change)


def _multiply(sparse: Any, dense: Tensor) -> Tensor:
    return nn.functional.embedding_bag(
        torch.from_numpy(sparse.indices),
        dense,
        torch.from_numpy(sparse.indptr),
        mode="sum",
        per_sample_weights=torch.from_numpy(sparse.data),
        include_last_offset=True,
    )
