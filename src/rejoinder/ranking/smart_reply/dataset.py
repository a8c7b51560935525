"""Examples as sparse matrices of weighted n-grams, from which batches are drawn.

An n-gram has a row in a table that all fields share. Where it recurs in a field, it also has a
row of that field's own, in a second table. There is one matrix for each of the two tables.

Shapes: B examples, F context fields, V n-grams.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from rejoinder.core.arrays import Flags, Ints
from rejoinder.examples.history import Example
from rejoinder.ranking.smart_reply.features import FIELDS, REPLY, Featurizer
from rejoinder.ranking.training import numbered
from rejoinder.text.tokens import words

_MAX_OWN_ROWS = 100_000
_CHUNK = 2000  # bags that are featurised at once


class Batch(NamedTuple):
    """Examples as row numbers in a dataset's matrices."""

    contexts: Ints  # [B, F]
    replies: Ints  # [B]
    wordings: Ints  # [B], equal for identical replies


class Dataset:
    """Holds each distinct bag of a field once, however many examples have it."""

    def __init__(
        self, examples: Sequence[Example], featurizer: Featurizer, own_rows: Ints | None = None
    ) -> None:
        """`own_rows` [F + 1, V] is -1 where a field has none. By default the examples decide it."""
        self.size = len(examples)
        contents = [[field.texts(e.context) for e in examples] for field in FIELDS]
        # Both forms, since the pool has slots and the texts given to `rank` have details.
        forms = [e.reply for e in examples] + [e.sent for e in examples]
        contents.append([(text,) for text in forms])
        bags = [numbered(texts) for texts in contents]
        shared = [_matrix(featurizer, f, [*dict.fromkeys(c)]) for f, c in enumerate(contents)]
        self.own_rows = _choose_own_rows(shared, bags) if own_rows is None else own_rows
        width = int(self.own_rows.max()) + 1
        own = [_renumbered(m, rows, width) for m, rows in zip(shared, self.own_rows, strict=True)]
        self.matrices = vstack(shared, format="csr"), vstack(own, format="csr")

        offsets = np.cumsum([0, *(matrix.shape[0] for matrix in shared)])
        self._contexts = np.column_stack(bags[:REPLY]) + offsets[:REPLY]
        self._replies = bags[REPLY].reshape(2, -1) + offsets[REPLY]
        wordings = [e.wording for e in examples]
        wordings += [e.wording if e.sent == e.reply else tuple(words(e.sent)) for e in examples]
        self._wordings = numbered(wordings).reshape(2, -1)

    def batch(self, examples: Ints, *, as_sent: bool) -> Batch:
        """Return these examples, with their replies as they were sent or else with slots."""
        form = int(as_sent)
        return Batch(
            self._contexts[examples], self._replies[form, examples], self._wordings[form, examples]
        )


def keep_entries(matrix: csr_array, is_kept: Flags, starts: Ints) -> csr_array:
    """Return some of a matrix's entries, in rows that begin at the entries `starts`."""
    kept = np.flatnonzero(is_kept)
    indptr = kept.searchsorted(starts).astype(matrix.indices.dtype)
    parts = matrix.data.take(kept), matrix.indices.take(kept), indptr
    return csr_array(parts, shape=(len(starts) - 1, matrix.shape[1]))


def _matrix(featurizer: Featurizer, field: int, contents: Sequence[tuple[str, ...]]) -> csr_array:
    """Return [bags, V] for one field."""
    blocks = []
    for start in range(0, len(contents), _CHUNK):
        chunk = contents[start : start + _CHUNK]
        source = featurizer.field(field, chunk)
        starts = source.owners.searchsorted(np.arange(len(chunk) + 1))
        parts = source.weights, source.ids.astype(np.int32), starts.astype(np.int32)
        blocks.append(csr_array(parts, shape=(len(chunk), featurizer.size)))
    return vstack(blocks, format="csr")


def _choose_own_rows(matrices: Sequence[csr_array], bags: Sequence[Ints]) -> Ints:
    """Give own rows to the pairs of a field and an n-gram that the most examples have."""
    size, by_field = len(bags[0]), []
    for matrix, numbers in zip(matrices, bags, strict=True):
        uses = np.bincount(numbers[:size], minlength=matrix.shape[0]).repeat(np.diff(matrix.indptr))
        by_field.append(np.bincount(matrix.indices, uses, matrix.shape[1]))
    counts = np.concatenate(by_field)
    limit = min(10_000 + 2 * size, _MAX_OWN_ROWS)  # More would only overfit.
    chosen = np.sort(np.argsort(-counts, kind="stable")[:limit])
    chosen = chosen[counts[chosen] >= 2]
    rows = np.full(len(counts), -1, np.int32)
    rows[chosen] = np.arange(len(chosen))
    return rows.reshape(len(matrices), -1)


def _renumbered(matrix: csr_array, columns: Ints, width: int) -> csr_array:
    """Move each column to its new number, and drop those whose number is -1."""
    kept = keep_entries(matrix, columns.take(matrix.indices) >= 0, matrix.indptr)
    parts = kept.data, columns.take(kept.indices), kept.indptr
    return csr_array(parts, shape=(matrix.shape[0], width))
