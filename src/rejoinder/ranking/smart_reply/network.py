"""The default model's weights while it trains: the loss, its gradients, and one step of Adagrad.

This is the dot-product model of Henderson et al. 2017, "Efficient Natural Language Response
Suggestion for Smart Reply", with its multi-feature loss:

    loss = J(whole context) + field_loss_weight * mean over the fields f of J(f)

J is the cross-entropy of picking each context's reply out of the batch by its scaled cosine. For
J(f), field f and the reply first pass through linear heads of their own.

Two things differ from the paper, because a team has thousands of examples and not hundreds of
millions. The towers add their fields' vectors, where the paper's have tanh layers. And an n-gram's
embedding is the sum of a row that all fields share and a row of its own field.

Shapes: B examples, of which the first K count in J(f), F context fields, D dimensions.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rejoinder.core.arrays import Arrays, Floats, Ints
from rejoinder.ranking.smart_reply.dataset import Batch, Dataset, keep_entries
from rejoinder.ranking.smart_reply.features import FIELDS
from rejoinder.ranking.smart_reply.model import SmartReplySettings, Towers
from rejoinder.ranking.training import in_batch_targets

_INITIAL_SPREAD = 0.02
_HEAD_DIMENSIONS = 32
_MIN_LENGTH = 1e-12  # An empty field's vector stays zero.


@dataclass(frozen=True)
class Hyperparameters:
    """What is neither tuned nor saved."""

    dimensions: int = 192
    batch_size: int = 256
    learning_rate: float = 0.035
    # Without this, Adagrad's first step moves a rare n-gram's row by the whole learning rate.
    initial_accumulator: float = 1e-6
    field_loss_weight: float = 0.5
    field_batch_size: int = 64  # K. J(f) only guides the embeddings, so a part is enough.


class Sums(NamedTuple):
    """A batch's sums of embeddings, or the loss's gradients with respect to them."""

    fields: Floats  # [K, F, D]
    contexts: Floats  # [B, D]
    replies: Floats  # [B, D]


class Lookup(NamedTuple):
    """The part of a table that one batch touches."""

    rows: Ints  # [touched]
    bags: csr_array  # [touched, bags]
    weights: Floats  # [touched, D]
    sums: Floats  # [bags, D]


class EmbeddingTable:
    """Weighted sums of rows, trained by Adagrad with one accumulator for each row."""

    def __init__(self, weights: Floats, hyperparameters: Hyperparameters) -> None:
        self.weights, self._rate = weights, hyperparameters.learning_rate
        self._squares = np.full(len(weights), hyperparameters.initial_accumulator, np.float32)

    def look_up(self, bags: csr_array) -> Lookup:
        """Sum the rows of `bags` [bags, rows]. Copying them out first spares most cache misses."""
        by_row = bags.T.tocsr()
        rows = np.flatnonzero(np.diff(by_row.indptr))
        starts = np.append(by_row.indptr[rows], by_row.indptr[-1])
        touched = csr_array((by_row.data, by_row.indices, starts), (len(rows), bags.shape[0]))
        weights = self.weights.take(rows, axis=0)
        return Lookup(rows, touched, weights, touched.T @ weights)

    def update(self, lookup: Lookup, gradient: Floats) -> None:
        """Take one step, given the gradient [bags, D] of the lookup's sums."""
        change = lookup.bags @ gradient  # [touched, D]
        self._squares[lookup.rows] += np.vecdot(change, change) / change.shape[1]
        change *= -self._rate / np.sqrt(self._squares[lookup.rows, None])
        change += lookup.weights
        self.weights[lookup.rows] = change


class Network:
    def __init__(
        self,
        own_rows: Ints,
        settings: SmartReplySettings,
        hyperparameters: Hyperparameters,
        rng: np.random.Generator,
    ) -> None:
        """`own_rows` is that of the dataset."""
        self.own_rows, self.settings, self.hyperparameters = own_rows, settings, hyperparameters
        dimensions = hyperparameters.dimensions

        def normal(spread: float, *shape: int) -> Floats:
            return spread * rng.standard_normal(shape, np.float32)

        self.tables = [
            EmbeddingTable(normal(_INITIAL_SPREAD, height, dimensions), hyperparameters)
            for height in (own_rows.shape[1], int(own_rows.max()) + 1)
        ]
        self.dense: Arrays = {
            name: normal(dimensions**-0.5, len(FIELDS), dimensions, _HEAD_DIMENSIONS)
            for name in ("context_heads", "reply_heads")
        }
        self._squares: Arrays = {}

    def step(
        self,
        data: Dataset,
        batch: Batch,
        rng: np.random.Generator,
        map_tables: Callable[..., Iterable[Any]] = map,
    ) -> None:
        """Learn from one batch. The tables share nothing, so `map_tables` may use threads."""
        size, width = batch.contexts.shape
        apart = min(size, self.hyperparameters.field_batch_size)

        def look_up(table: EmbeddingTable, matrix: csr_array, rng: np.random.Generator) -> Lookup:
            return table.look_up(_bags(matrix, batch, apart, self.settings.dropout, rng))

        lookups = [*map_tables(look_up, self.tables, data.matrices, rng.spawn(2))]
        fields, rest, replies = np.split(lookups[0].sums + lookups[1].sums, [apart * width, -size])
        fields = fields.reshape(apart, width, -1)
        sums = Sums(fields, np.vstack([fields.sum(1), rest]), replies)

        for_sums, for_dense = self.gradients(sums, batch.wordings)

        for_fields = (for_sums.fields + for_sums.contexts[:apart, None]).reshape(apart * width, -1)
        for_bags = np.vstack([for_fields, for_sums.contexts[apart:], for_sums.replies])
        list(map_tables(partial(EmbeddingTable.update, gradient=for_bags), self.tables, lookups))
        for name, gradient in for_dense.items():
            squares = self._squares[name] = self._squares.get(name, 0) + gradient * gradient
            rate = self.hyperparameters.learning_rate
            self.dense[name] -= rate * gradient / (np.sqrt(squares) + 1e-8)

    def gradients(self, sums: Sums, wordings: Ints) -> tuple[Sums, Arrays]:
        """Return the loss's gradients with respect to the sums, and to the `dense` weights."""
        scale, (apart, width, _) = self.settings.scale, sums.fields.shape
        for_contexts, for_replies = in_batch_gradients(
            sums.contexts, sums.replies, wordings, scale, 1 / len(wordings)
        )
        fields, replies = sums.fields.swapaxes(0, 1), sums.replies[:apart]  # [F, K, D], [K, D]
        context_heads, reply_heads = self.dense["context_heads"], self.dense["reply_heads"]
        is_present = fields[:, :, :1] != 0
        weights = is_present * np.float32(self.hyperparameters.field_loss_weight / (width * apart))
        for_x, for_y = in_batch_gradients(
            fields @ context_heads, replies @ reply_heads, wordings[:apart], scale, weights
        )
        for_replies[:apart] += (for_y @ reply_heads.mT).sum(0)
        for_fields = (for_x @ context_heads.mT).swapaxes(0, 1)
        for_dense = {"context_heads": fields.mT @ for_x, "reply_heads": replies.T @ for_y}
        return Sums(for_fields, for_contexts, for_replies), for_dense

    def encode(self, data: Dataset, batch: Batch) -> tuple[Floats, Floats]:
        """Return the unit vectors [B, D] of the contexts and of the replies, with no dropout."""
        pairs = zip(data.matrices, self.tables, strict=True)
        sums = np.add(*(_bags(matrix, batch) @ table.weights for matrix, table in pairs))
        contexts, replies = np.split(_normalized(sums)[0], 2)
        return contexts, replies

    def export(self) -> Towers:
        """Join the tables, add the shared rows into the fields' own, and round to 8 bits."""
        shared, own = (table.weights for table in self.tables)
        has_own = self.own_rows >= 0
        table = shared.take(np.append(np.arange(len(shared)), has_own.nonzero()[1]), axis=0)
        table[len(shared) :] += own
        steps = np.maximum(table.max(1), -table.min(1)) / 127
        table /= steps[:, None]
        rows = np.where(has_own, len(shared) + self.own_rows, np.arange(len(shared)))
        return Towers(rows.astype(np.int32), table.round(out=table).astype(np.int8), steps)


def in_batch_gradients(
    x: Floats, y: Floats, wordings: Ints, scale: float, weights: Floats | float
) -> tuple[Floats, Floats]:
    """Return the gradients of J with respect to the contexts x and the replies y, both [..., B, D].

    Each context's cross-entropy counts by its entry in `weights` [..., B, 1].
    """
    (x, x_lengths), (y, y_lengths) = _normalized(x), _normalized(y)
    odds = np.exp(scale * (x @ y.mT))  # Cosines are bounded, so this cannot overflow.
    errors = odds / odds.sum(-1, keepdims=True) - in_batch_targets(wordings)
    for_cosines = errors * (scale * weights)
    for_x, for_y = for_cosines @ y, for_cosines.mT @ x
    return _unnormalized(for_x, x, x_lengths), _unnormalized(for_y, y, y_lengths)


def _normalized(vectors: Floats) -> tuple[Floats, Floats]:
    """Return the vectors at length one, and the lengths [..., 1] that they had."""
    lengths = np.sqrt(np.vecdot(vectors, vectors)).clip(min=_MIN_LENGTH)[..., None]
    return vectors / lengths, lengths


def _unnormalized(gradient: Floats, units: Floats, lengths: Floats) -> Floats:
    """Carry a gradient back through `_normalized`."""
    return np.asarray((gradient - units * np.vecdot(gradient, units)[..., None]) / lengths)


def _bags(
    matrix: csr_array,
    batch: Batch,
    apart: int = 0,
    dropout: float = 0,
    rng: np.random.Generator | None = None,
) -> csr_array:
    """Return a bag for each field of the first `apart` contexts, each other context, each reply."""
    bags = matrix[np.append(batch.contexts, batch.replies)]
    width, end = batch.contexts.shape[1], batch.contexts.size
    starts = bags.indptr[: apart * width], bags.indptr[apart * width : end : width]
    is_kept = np.ones(bags.nnz, bool)
    if rng:
        draws, first_reply = rng.random(bags.nnz, np.float32), bags.indptr[end]
        draws[first_reply:] *= 2  # A reply is a single short field, so it loses half as much.
        is_kept = draws >= dropout
    return keep_entries(bags, is_kept, np.concatenate([*starts, bags.indptr[end:]]))
