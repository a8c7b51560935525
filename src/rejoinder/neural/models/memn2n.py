"""The network of Sukhbaatar et al. 2015, "End-To-End Memory Networks".

A hop attends to the memories, p = softmax(u'm), and adds their outputs to the state, u + sum(p c).
Several restarts run side by side and share nothing, since a step of so small a network is mostly
overhead. Memories are not padded, for the same batch may hold stories of 2 and of 50.

Shapes: B stories, S memories in all of them, M slots in each, R restarts, D dimensions.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from rejoinder.core.errors import InputError
from rejoinder.ranking.memories import Batch, Sentences, Shape

_SPREAD = 0.1
_MAX_WEIGHTS = 100_000_000


class MemoryNetwork(nn.Module):
    slopes: Tensor

    def __init__(self, shape: Shape, words: int, restarts: int = 1, seed: int = 0) -> None:
        super().__init__()
        self.shape, self.restarts = shape, restarts
        size = shape.tables, shape.memories + words, restarts, shape.dimensions
        if math.prod(size) > _MAX_WEIGHTS:
            raise InputError(
                f"With {words:,} words, the network would have over {_MAX_WEIGHTS:,} weights. "
                "Use --set for fewer dimensions, hops or restarts."
            )
        drawn = _SPREAD * torch.randn(size, generator=torch.Generator().manual_seed(seed))
        self.tables = nn.ParameterList(table.clone() for table in drawn)
        self.carry = None  # H [D, R, D]
        if shape.tying == "layer-wise":
            self.carry = nn.Parameter(torch.eye(shape.dimensions)[:, None].repeat(1, restarts, 1))
        self.register_buffer("slopes", torch.from_numpy(shape.slopes), persistent=False)

    def forward(self, batch: Batch, linear: bool = False) -> tuple[Tensor, list[Tensor]]:
        """Return the last state [B, R, D], and each hop's attention [S, R]."""
        stories = torch.as_tensor(batch.stories, device=self.slopes.device)
        slots = stories * self.shape.memories + torch.as_tensor(batch.slots, device=stories.device)
        tables, reads, embed = [*self.tables], self.shape.reads, self.sums(batch.memories)
        memories = {t: embed(tables[t]) for t in range(reads[0][0], reads[-1][1] + 1)}  # [S, R, D]
        state, attention = self.sums(batch.questions)(tables[0]), []
        for inputs, outputs in reads:
            weights = torch.linalg.vecdot(memories[inputs], state.index_select(0, stories))
            if not linear:
                weights = self._softmax(weights, slots, len(state))
            if self.carry is not None:
                state = torch.einsum("bri,irj->brj", state, self.carry)
            state = state.index_add(0, stories, weights[..., None] * memories[outputs])
            attention.append(weights)
        return state, attention

    def sums(self, sentences: Sentences) -> "SentenceSums":
        return SentenceSums(sentences, len(self.tables[0]), self.slopes)

    def restart(self, number: int) -> "MemoryNetwork":
        """Return a network of that restart alone, on the CPU."""
        alone = MemoryNetwork(self.shape, len(self.tables[0]) - self.shape.memories)
        alone.load_state_dict({name: w[:, [number]] for name, w in self.state_dict().items()})
        return alone

    def _softmax(self, scores: Tensor, slots: Tensor, stories: int) -> Tensor:
        """[S, R] -> [S, R]. Empty slots score zero, so a hop can also attend to nothing."""
        every = scores.new_zeros(stories * self.shape.memories, self.restarts)
        every = every.index_copy(0, slots, scores).view(stories, -1, self.restarts)  # [B, M, R]
        return every.softmax(1).flatten(0, 1).index_select(0, slots)


class SentenceSums:
    """Sentences as position-encoded sums of a table's rows.

    The encoding has rank two, so a sentence is two sparse products with the table. Its gradient is
    the same products, transposed, which is quicker than the backward pass of `nn.EmbeddingBag`.
    """

    def __init__(self, sentences: Sentences, rows: int, slopes: Tensor) -> None:
        self._sentences, self._rows, self._slopes = sentences, rows, slopes
        self.product = _Product.of(sentences, slopes)

    def __call__(self, table: Tensor) -> Tensor:
        """[rows, ..., dimensions] -> [sentences, ..., dimensions]"""
        return cast(Tensor, _Linear.apply(table, self))  # type: ignore[no-untyped-call]

    @cached_property
    def transposed(self) -> "_Product":
        sizes, rows, positions, weights = self._sentences
        order = rows.astype(np.min_scalar_type(self._rows)).argsort(kind="stable")  # by radix
        owners = np.arange(len(sizes)).repeat(sizes)
        counts = np.bincount(rows, minlength=self._rows)
        by_row = Sentences(counts, owners[order], positions[order], weights[order])
        return _Product.of(by_row, self._slopes)


class _Product(NamedTuple):
    starts: Tensor
    rows: Tensor
    plain: Tensor
    positional: Tensor
    slopes: Tensor

    @classmethod
    def of(cls, own: Sentences, slopes: Tensor) -> "_Product":
        arrays = own.starts, own.rows, own.weights, own.weights * own.positions
        starts, rows, plain, positional = (torch.as_tensor(a, device=slopes.device) for a in arrays)
        return cls(starts, rows, plain, positional, slopes)

    def __call__(self, table: Tensor) -> Tensor:
        flat, shape = table.detach().flatten(1).contiguous(), (len(self.starts), *table.shape[1:])
        plain, positional = (
            embedding_bag(self.rows, flat, self.starts, mode="sum", per_sample_weights=weights)
            for weights in (self.plain, self.positional)
        )
        return plain.view(shape).addcmul_(positional.view(shape), self.slopes)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, sums: SentenceSums) -> Tensor:
        context.sums = sums
        return sums.product(table)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.sums.transposed(gradient), None
