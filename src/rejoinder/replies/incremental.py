"""Computing again only what has changed, with the same result as computing everything."""

import zlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

import numpy as np

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

MAX_SHARD = 300


class Memo(Generic[K, V]):
    """Maps a function over keys, and keeps the latest call's results for the next."""

    def __init__(self, compute: Callable[[K], V]) -> None:
        self._compute = compute
        self._known: dict[K, V] = {}

    def __call__(self, keys: Iterable[K]) -> list[V]:
        known, pairs = self._known, []
        for key in keys:
            value = known.get(key)
            pairs.append((key, self._compute(key) if value is None else value))
        self._known = dict(pairs)
        return [value for _, value in pairs]


def shards(items: Sequence[K], text: Callable[[K], str] = str) -> list[tuple[K, ...]]:
    """Cut items into runs, so that adding, changing or removing one leaves most runs as they were.

    A run that is too long is cut at its smallest hash, so the cuts depend on the content alone.
    """
    hashes = np.array([zlib.crc32(text(item).encode()) for item in items])

    def cut(start: int, end: int) -> list[tuple[K, ...]]:
        if end - start <= MAX_SHARD:
            return [tuple(items[start:end])]
        inner = hashes[start + 1 : end]
        (smallest,) = (inner == inner.min()).nonzero()
        middle = start + 1 + int(smallest[len(smallest) // 2])
        return cut(start, middle) + cut(middle, end)

    return cut(0, len(items)) if items else []
