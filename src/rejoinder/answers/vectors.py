"""Searching by meaning: sentence vectors in 8 bits, and encoding each text only once."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rejoinder.answers.encoder import Encoder
from rejoinder.core.arrays import Flags, Floats, Ints
from rejoinder.core.progress import Progress

_DIRECTIONS = 48  # in which all vectors are compared, before the nearest are compared exactly
_SAMPLE = 4096
_PSEUDO_COUNT = 20  # The mean of a few vectors would hold the very topics that tell them apart.


def digest(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)


def quantise(vector: Floats) -> Ints:
    return np.asarray(np.rint(vector * 127 / (np.abs(vector).max() or 1)), np.int8)


def encode_new(
    encoder: Encoder, texts: Iterable[str], known: Mapping[int, Ints], progress: Progress
) -> dict[int, Ints]:
    """Return each text's vector by its digest. Only texts that are not `known` are encoded."""
    vectors: dict[int, Ints] = {}
    new: dict[int, None] = {}

    def is_new(text: str) -> bool:
        if (key := digest(text)) in known:
            vectors[key] = known[key]
        elif key not in new:
            new[key] = None
            return True
        return False

    encoded = []
    for vector in encoder.encode_all(filter(is_new, texts)):
        encoded.append(quantise(vector))
        if len(encoded) % 100 == 0:
            progress("Encoding", len(encoded) / len(new))
    return vectors | dict(zip(new, encoded, strict=True))


@dataclass(frozen=True)
class Vectors:
    digests: Ints  # [texts]
    rows: Ints  # [texts, width]; the width is 0 without an encoder

    @classmethod
    def of(cls, texts: Sequence[str], by_digest: Mapping[int, Ints]) -> Self:
        keys = [*map(digest, texts)]
        rows = np.array(
            [by_digest[key] for key in keys] if by_digest else [()] * len(keys), np.int8
        )
        return cls(np.array(keys, np.int64), rows if keys else np.zeros((0, 0), np.int8))

    def by_digest(self) -> dict[int, Ints]:
        return dict(zip(self.digests.tolist(), self.rows, strict=True)) if self.rows.size else {}

    def keeping(self, kept: Flags) -> "Vectors":
        return Vectors(self.digests[kept], self.rows[kept])

    def unit(self, which: Ints | slice) -> Floats:
        return unit(self.rows[which].astype(np.float32))

    @cached_property
    def mean(self) -> Floats:
        sample = self._sample()
        return np.asarray(sample.sum(0) / (len(sample) + _PSEUDO_COUNT))

    def cosines(self, vector: Floats, centred: Floats, which: Ints) -> tuple[Floats, Floats]:
        """Return these rows' cosines with a vector, and, without their mean, with a centred one.

        Centring takes out what all of a team's texts share, such as the product's name.
        """
        rows = self.unit(which)
        along_mean = rows @ self.mean
        lengths = np.sqrt(1 - 2 * along_mean + self.mean @ self.mean)
        return rows @ vector, (rows @ centred - self.mean @ centred) / lengths

    def approximate(self, centred: Floats) -> Floats:
        """Return roughly the centred cosine of every row."""
        basis, reduced = self._reduced
        return (centred @ basis) @ reduced

    @cached_property
    def _reduced(self) -> tuple[Floats, Floats]:
        """The principal directions [width, few], and the rows along them [few, texts]."""
        sample = self._sample() - self.mean
        basis = np.linalg.eigh(sample.T @ sample).eigenvectors[:, -_DIRECTIONS:].copy()
        reduced = np.empty((basis.shape[1], len(self.rows)), np.float32)
        for block in (slice(i, i + _SAMPLE) for i in range(0, len(self.rows), _SAMPLE)):
            reduced[:, block] = (unit(self.unit(block) - self.mean) @ basis).T
        return basis, reduced

    def _sample(self) -> Floats:
        return self.unit(slice(None, None, len(self.rows) // _SAMPLE + 1))


def unit(vectors: Floats) -> Floats:
    """Scale each vector to length one."""
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-12)[..., None])
