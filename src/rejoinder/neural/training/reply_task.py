"""Examples as batches for the Smart Reply network, and one step of learning from them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array, vstack
from torch import Tensor

from rejoinder.core.arrays import Floats, Ints
from rejoinder.examples.history import Example
from rejoinder.metrics.retrieval import mean_reciprocal_rank
from rejoinder.neural.models.smart_reply import FIELD_LOSS_WEIGHT, SmartReplyNetwork
from rejoinder.ranking.smart_reply.features import FIELDS, REPLY, Featurizer, Input
from rejoinder.ranking.smart_reply.model import SmartReplySettings
from rejoinder.text.tokens import words

_MIN_BATCHES = 4
_RATE = 0.025
_MAX_OWN_ROWS = 100_000
_CHUNK = 2000


@dataclass(frozen=True)
class Recipe:
    """How the network is trained. It is neither tuned nor saved: only ablations change it."""

    batch: int = 256
    field_loss_weight: float = FIELD_LOSS_WEIGHT


USUAL_RECIPE = Recipe()


class ReplyData:
    """Examples as sparse matrices with a column for each n-gram."""

    def __init__(self, examples: Sequence[Example], featurizer: Featurizer) -> None:
        def matrix(encode: Callable[[Any], Input], items: list[Any], bags_each: int) -> csr_array:
            blocks = []
            for start in range(0, len(items), _CHUNK):
                chunk = items[start : start + _CHUNK]
                source, shape = encode(chunk), (len(chunk) * bags_each, featurizer.size)
                starts = source.bags.bag.searchsorted(np.arange(shape[0] + 1)).astype(np.int32)
                ids = source.ids.astype(np.int32)
                blocks.append(csr_array((source.weights, ids, starts), shape=shape))
            return vstack(blocks, format="csr")

        self.size = len(examples)
        self.contexts = matrix(featurizer.contexts, [e.context for e in examples], len(FIELDS))
        # Both forms, since the pool has slots and the texts given to `rank` have details.
        forms = [e.reply for e in examples] + [e.sent for e in examples]
        self.replies = matrix(featurizer.replies, forms, 1)
        numbers: dict[tuple[str, ...], int] = {}
        wordings = [e.wording for e in examples]
        wordings += [e.wording if e.sent == e.reply else tuple(words(e.sent)) for e in examples]
        self.wordings = np.array([numbers.setdefault(w, len(numbers)) for w in wordings])

    def own_rows(self) -> Ints:
        """Give a field its own row for each n-gram that recurs in it; see the network."""
        width = self.replies.shape[1]
        fields = [self.contexts[f :: len(FIELDS)] for f in range(len(FIELDS))]
        fields.append(self.replies[: self.size])
        counts = np.concatenate([np.bincount(field.indices, minlength=width) for field in fields])
        affordable = min(10_000 + 2 * self.size, _MAX_OWN_ROWS)  # More would only overfit.
        chosen = np.sort(np.argsort(-counts, kind="stable")[:affordable])
        chosen = chosen[counts[chosen] >= 2]
        rows = np.full(len(counts), -1, np.int32)
        rows[chosen] = width + np.arange(len(chosen))
        return rows.reshape(len(fields), width)


class ReplyTask:
    network = SmartReplyNetwork

    def __init__(
        self,
        data: ReplyData,
        held_out: ReplyData | None,
        settings: SmartReplySettings,
        recipe: Recipe = USUAL_RECIPE,
    ) -> None:
        self.data, self.held_out, self.dropout = data, held_out, settings.dropout
        self.recipe = recipe
        self.model = self.network(data.own_rows(), settings.scale)
        self._squares = [torch.zeros_like(weight) for weight in self.model.parameters()]

    def batches(self, rng: np.random.Generator) -> Sequence[Ints]:
        size, each = self.data.size, self.recipe.batch
        passes = math.ceil(_MIN_BATCHES / math.ceil(size / each))  # A tiny history needs steps.
        return [batch for _ in range(passes) for batch in _shuffled(size, each, rng)]

    def step(self, batch: Ints, rng: np.random.Generator) -> None:
        forms = batch + self.data.size * rng.integers(2)
        bags = self._bags(self.data, batch, forms, rng)
        sums = self.model.embeddings(bags)
        wordings = self.data.wordings[forms]
        same = torch.from_numpy(wordings[:, None] == wordings).float()
        loss = self.model.loss(*_split(sums, len(batch)), same, self.recipe.field_loss_weight)
        weights = [*self.model.parameters()]
        for_sums, *gradients = torch.autograd.grad(loss, [sums, *weights])
        self.model.embeddings.update(bags, for_sums, _RATE)
        with torch.no_grad():
            for weight, gradient, squares in zip(weights, gradients, self._squares, strict=True):
                squares.add_(gradient.square())
                weight.addcdiv_(gradient, squares.sqrt() + 1e-8, value=-_RATE)

    def measure(self) -> float | None:
        if self.held_out is None:
            return None
        h_x, h_y = self.encode(self.held_out)
        cosines = h_x @ h_y.T
        return mean_reciprocal_rank(cosines - cosines.mean(0), self.held_out.wordings[len(h_y) :])

    @torch.no_grad()
    def encode(self, data: ReplyData) -> tuple[Floats, Floats]:
        """Return the vectors of the contexts, and of the replies as they were sent."""
        everything = np.arange(data.size)
        sums = self.model.embeddings(self._bags(data, everything, everything + data.size, None))
        h_x, h_y = self.model(*_split(sums, data.size))
        return h_x.numpy(), h_y.numpy()

    def _bags(
        self, data: ReplyData, examples: Ints, forms: Ints, rng: np.random.Generator | None
    ) -> csr_array:
        """Return [each example's fields, then each reply; table rows]. `rng` adds dropout."""
        field_rows = examples[:, None] * len(FIELDS) + np.arange(len(FIELDS))
        ngrams = vstack([data.contexts[field_rows.ravel()], data.replies[forms]], format="csr")
        fields = np.append(field_rows % len(FIELDS), np.full(len(forms), REPLY))
        own = self.model.own_rows[np.repeat(fields, np.diff(ngrams.indptr)), ngrams.indices]
        rows = np.column_stack([ngrams.indices, own]).ravel()
        is_kept = rows >= 0
        if rng is not None:
            # A reply is a single short field, so it can spare less.
            rates = np.full(len(rows), self.dropout, np.float32)
            rates[2 * ngrams.indptr[field_rows.size] :] /= 2
            is_kept &= rng.random(len(rows), np.float32) >= rates
        kept = np.flatnonzero(is_kept)
        starts = kept.searchsorted(2 * ngrams.indptr).astype(rows.dtype)
        shape = len(fields), len(self.model.embeddings.table)
        return csr_array((ngrams.data[kept >> 1], rows[kept], starts), shape=shape)


class StreamedReplyTask:
    """Runs a task, which was built on a sample, on one part of the examples at a time."""

    def __init__(self, task: ReplyTask, sizes: list[int], read: Callable[[int], ReplyData]) -> None:
        self.model, self._task, self._sizes, self._read = task.model, task, sizes, read
        self._held: int | None = None

    def batches(self, rng: np.random.Generator) -> Sequence[tuple[int, Ints]]:
        return [
            (number, batch)
            for number in rng.permutation(len(self._sizes)).tolist()
            for batch in _shuffled(self._sizes[number], self._task.recipe.batch, rng)
        ]

    def step(self, batch: tuple[int, Ints], rng: np.random.Generator) -> None:
        number, examples = batch
        if number != self._held:
            del self._task.data  # before the next is read
            self._task.data, self._held = self._read(number), number
        self._task.step(examples, rng)

    def measure(self) -> None:
        return None


def _shuffled(size: int, batch: int, rng: np.random.Generator) -> list[Ints]:
    return np.array_split(rng.permutation(size), math.ceil(size / batch))


def _split(sums: Tensor, count: int) -> tuple[Tensor, Tensor]:
    fields, replies = torch.split(sums, [count * len(FIELDS), count])
    return fields.view(count, len(FIELDS), -1), replies
