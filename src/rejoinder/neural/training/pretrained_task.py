"""Examples as batches for the towers over a sentence encoder, and one step of learning."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from rejoinder.core.arrays import Floats, Ints
from rejoinder.examples.history import Example
from rejoinder.metrics.retrieval import mean_reciprocal_rank
from rejoinder.neural.models.pretrained import PretrainedNetwork, texts_of
from rejoinder.neural.models.smart_reply import in_batch_loss

_BATCH = 96
_RUN = 12  # Examples that follow each other share most of their texts, so they stay together.
_SCALE = 8
_WARM_UP = 8  # steps
_GATE_RATE = 10  # times the maps' rate

Encode = Callable[[Sequence[str]], Mapping[str, Tensor]]


class PretrainedTask:
    def __init__(
        self,
        network: PretrainedNetwork,
        encode: Encode,
        examples: Sequence[Example],
        held_out: Sequence[Example],
        epochs: int,
        rates: tuple[float, float],
    ) -> None:
        """`rates` are the towers' and the top layer's, which learns only if `encode` uses it."""
        self.model, self._encode = network, encode
        self._examples, self._held_out = examples, held_out
        maps = [network.context_map, network.reply_map, network.turns]
        groups = [
            {"params": maps, "lr": rates[0]},
            {"params": [network.gates], "lr": _GATE_RATE * rates[0]},
            {"params": list(network.top.parameters()), "lr": rates[1]},
        ]
        self._optimizer = torch.optim.AdamW(groups, fused=True)
        self._count = math.ceil(len(examples) / _BATCH)
        steps = epochs * self._count
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._optimizer, lambda step: min((step + 1) / _WARM_UP, 1 - step / steps)
        )

    def batches(self, rng: np.random.Generator) -> Sequence[Ints]:
        runs = (np.arange(len(self._examples)) + rng.integers(_RUN)) // _RUN
        order = np.argsort(rng.permutation(runs[-1] + 1)[runs], kind="stable")
        return np.array_split(order, self._count)

    def step(self, batch: Ints, rng: np.random.Generator) -> None:
        self.model.top.eval()  # The towers' dropout is enough, and this layer's is slow.
        examples = [self._examples[i] for i in batch]
        h_x, h_y = self._towers(examples)
        numbers = wordings(examples)
        same = torch.from_numpy(numbers[:, None] == numbers).float()
        self._optimizer.zero_grad()
        torch.autograd.backward(in_batch_loss(_SCALE * h_x @ h_y.T, same).mean())
        self._optimizer.step()
        self._schedule.step()

    def measure(self) -> float | None:
        if not self._held_out:
            return None
        h_x, h_y = self.vectors(self._held_out)
        cosines = h_x @ h_y.T
        return mean_reciprocal_rank(cosines - cosines.mean(0), wordings(self._held_out))

    @torch.no_grad()
    def vectors(self, examples: Sequence[Example]) -> tuple[Floats, Floats]:
        h_x, h_y = self._towers(examples)
        return h_x.numpy(), h_y.numpy()

    def _towers(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        vectors = self._encode(texts_in(examples))
        h_y = self.model.replies(torch.stack([vectors[example.reply] for example in examples]))
        return self.model.contexts([example.context for example in examples], vectors), h_y


def texts_in(examples: Sequence[Example]) -> list[str]:
    return texts_of((e.context for e in examples), (e.reply for e in examples))


def wordings(examples: Sequence[Example]) -> Ints:
    """Number the replies, identical ones alike."""
    numbers: dict[tuple[str, ...], int] = {}
    return np.array([numbers.setdefault(example.wording, len(numbers)) for example in examples])
