"""The memory of the differentiable neural computer (Graves, Wayne et al. 2016).

It has no weights, so a trained controller can be given any number of slots.
Shapes: B rows of a batch, N slots of width W, R read heads.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

_EPSILON = 1e-4  # inside the norms, so that an empty slot has a cosine and a gradient


class Interface(NamedTuple):
    """What the controller asks of the memory in one step."""

    read_keys: Tensor  # [B, R, W]
    read_strengths: Tensor  # [B, R]
    write_key: Tensor  # [B, 1, W]
    write_strength: Tensor  # [B, 1]
    erase: Tensor  # [B, W]
    vector: Tensor  # [B, W]
    free_gates: Tensor  # [B, R]
    allocation_gate: Tensor  # [B, 1]
    write_gate: Tensor  # [B, 1]
    read_modes: Tensor  # [B, R, 3]: backward, content, forward

    @staticmethod
    def size(width: int, heads: int) -> int:
        return width * heads + 3 * width + 5 * heads + 3

    @classmethod
    def of(cls, emitted: Tensor, width: int, heads: int) -> "Interface":
        """Cut up [B, size]. Parts that are squashed alike lie together, to share one operation."""
        read_keys, write_key, vector, strengths, gates, modes = emitted.split_with_sizes(
            [heads * width, width, width, heads + 1, width + heads + 2, 3 * heads], 1
        )
        reading, writing = (1 + functional.softplus(strengths)).split_with_sizes([heads, 1], 1)
        erase, free, allocate, write = gates.sigmoid().split_with_sizes([width, heads, 1, 1], 1)
        return cls(
            read_keys=read_keys.view(-1, heads, width),
            read_strengths=reading,
            write_key=write_key.unsqueeze(1),
            write_strength=writing,
            erase=erase,
            vector=vector,
            free_gates=free,
            allocation_gate=allocate,
            write_gate=write,
            read_modes=modes.view(-1, heads, 3).softmax(2),
        )


class Memory(NamedTuple):
    contents: Tensor  # [B, N, W]
    usage: Tensor  # [B, N]
    links: Tensor  # [B, N, N]: how surely slot i was written right after slot j
    precedence: Tensor  # [B, N]: how surely a slot was the last one written
    write_weighting: Tensor  # [B, N]
    read_weightings: Tensor  # [B, R, N]

    @classmethod
    def empty(cls, like: Tensor, slots: int, width: int, heads: int) -> "Memory":
        """`like` gives the batch's size, the type and the device."""
        shapes = (slots, width), (slots,), (slots, slots), (slots,), (slots,), (heads, slots)
        return cls(*(like.new_zeros(len(like), *shape) for shape in shapes))

    def step(self, asked: Interface) -> "Memory":
        """Write, looking up the old contents, and then move the read heads over the new."""
        retention = (1 - asked.free_gates.unsqueeze(2) * self.read_weightings).prod(1)
        usage = self.usage.addcmul(self.write_weighting, 1 - self.usage) * retention

        found = lookup(self.contents, asked.write_key, asked.write_strength).squeeze(1)
        write = asked.write_gate * found.lerp(allocation(usage), asked.allocation_gate)
        column = write.unsqueeze(2)
        change = asked.vector.unsqueeze(1) - self.contents * asked.erase.unsqueeze(1)
        contents = self.contents.addcmul(column, change)

        links = (1 - column - write.unsqueeze(1)) * self.links
        links = links.addcmul(column, self.precedence.unsqueeze(1))
        links = links * (1 - torch.eye(links.shape[1], dtype=links.dtype, device=links.device))
        precedence = write.addcmul(1 - write.sum(1, keepdim=True), self.precedence)

        backward, content, forward = asked.read_modes.split_with_sizes([1, 1, 1], 2)
        reads = content * lookup(contents, asked.read_keys, asked.read_strengths)
        reads = reads.addcmul(backward, self.read_weightings.bmm(links))
        reads = reads.addcmul(forward, self.read_weightings.bmm(links.mT))
        return Memory(contents, usage, links, precedence, write, reads)

    def read(self) -> Tensor:
        """[B, R * W]"""
        return self.read_weightings.bmm(self.contents).flatten(1)


def lookup(contents: Tensor, keys: Tensor, strengths: Tensor) -> Tensor:
    """Weigh slots by their cosine with each key: [B, N, W], [B, K, W], [B, K] -> [B, K, N]"""
    scales = (strengths * _inverse_norms(keys)).unsqueeze(2) * _inverse_norms(contents).unsqueeze(1)
    return (scales * keys.bmm(contents.mT)).softmax(2)


def allocation(usage: Tensor) -> Tensor:
    """Weigh the least used slots first: [B, N] -> [B, N]"""
    ascending, order = usage.sort(dim=1, stable=True)
    # A product, as a sum of logarithms has no gradient at a usage of 0.
    freer_ones_used = functional.pad(ascending, (1, -1), value=1.0).cumprod(1)
    return torch.zeros_like(usage).scatter(1, order, (1 - ascending) * freer_ones_used)


def _inverse_norms(vectors: Tensor) -> Tensor:
    return ((vectors * vectors).sum(2) + _EPSILON).rsqrt()
