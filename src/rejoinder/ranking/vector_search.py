"""Finding the vectors with the largest dot product: exactly if they are few, else by an index.

The index is the quantised search of Henderson et al. 2017, "Efficient Natural Language Response
Suggestion for Smart Reply", on faiss:

    y ~ centre(y) + R' code(R (y - centre(y)))

A query is never quantised: it is scored against the centres, and through lookup tables against the
codes in the best centres' lists. Before all that, space is stretched along the directions in which
queries lie (Guo et al. 2016), so that a small error in a vector means a small error in its score.

It is saved as plain arrays, so a model does not depend on faiss's own file format.
Shapes: N vectors, D dimensions, P dimensions once padded, C centres, M pieces of a vector.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any, Self

import numpy as np

from rejoinder.core.arrays import Floats, Ints, largest
from rejoinder.store.models import Saved

QUANTISED_FROM = 30_000  # vectors; `benchmarks/scale.py` measures where the index overtakes
FOUND = 30
_TARGET_RECALL = 0.993  # of exact search's results
_PIECE = 2  # dimensions
_BITS = 4  # a piece; tables this small fit in the processor's registers
_MAX_SAMPLE = 65_536  # vectors, to learn the centres, the rotation and the codebooks from
_BLOCK = 65_536
_SHORTLISTS = 250, 500, 1000, 2000, 4000, 8000
_CODES_PER_RESCORING = 150  # Shortlisting and rescoring a vector takes as long as scanning so many.


@dataclass(frozen=True)
class QuantisedIndex:
    for_vectors: Floats  # [D, P], the stretching and then the rotation
    for_queries: Floats  # [D, P], which undoes it, so that dot products stay the same
    centres: Floats  # [C, P]
    codebooks: Floats  # [M, 2 ** bits, P / M]
    lists: Ints  # [N], each vector's centre
    codes: Ints  # [N, M / 2], two pieces to a byte
    probes: int  # how many centres' lists are scanned
    shortlist: int

    @classmethod
    def of(cls, vectors: Floats, queries: Floats, seed: int) -> Self:
        """Return an index that scans every list, until it is tuned."""
        import faiss

        stretch, shrink = _stretching(queries)
        rng, width = np.random.default_rng(seed), stretch.shape[1]
        if len(vectors) < width:  # faiss would corrupt its memory while learning the rotation
            raise ValueError(f"An index of {width} dimensions needs at least as many vectors.")
        sample = vectors[rng.permutation(len(vectors))[:_MAX_SAMPLE]] @ stretch
        count = min(math.isqrt(len(vectors)), len(sample) // 40) or 1
        coarse = faiss.Kmeans(width, count, niter=15, seed=seed % 2**31)
        coarse.train(sample)
        residuals = sample - coarse.centroids[coarse.assign(sample)[1]]

        pieces = faiss.ProductQuantizer(width, width // _PIECE, _BITS)
        rotating = faiss.OPQMatrix(width, pieces.M)
        rotating.pq, rotating.niter, rotating.max_train_points = pieces, 20, 16_384
        rotating.train(residuals)
        rotation = faiss.vector_to_array(rotating.A).reshape(width, width).T
        pieces.train(residuals @ rotation)

        lists, codes = [], []
        for start in range(0, len(vectors), _BLOCK):
            block = vectors[start : start + _BLOCK] @ stretch
            lists.append(coarse.assign(block)[1].astype(np.int32))
            codes.append(pieces.compute_codes((block - coarse.centroids[lists[-1]]) @ rotation))
        return cls(
            for_vectors=stretch @ rotation,
            for_queries=shrink @ rotation,
            centres=coarse.centroids @ rotation,
            codebooks=faiss.vector_to_array(pieces.centroids).reshape(pieces.M, -1, _PIECE),
            lists=np.concatenate(lists),
            codes=np.concatenate(codes),
            probes=count,
            shortlist=_SHORTLISTS[-1],
        )

    def search(self, query: Floats) -> tuple[Ints, Floats]:
        """Return the shortlist's indexes, and their approximate scores."""
        return self._search(query, self.probes, self.shortlist)

    def tuned(self, queries: Floats, wanted: Sequence[Ints], recall: float) -> Self:
        """Return the quickest index whose shortlists hold that share of the wanted vectors."""
        # To be found, a vector's list must be probed, and its code must make the shortlist.
        list_ranks, code_ranks = [], []
        for query, indexes in zip(queries, wanted, strict=True):
            order = np.argsort(-(self.centres @ (query @ self.for_queries)))
            list_ranks.append(np.argsort(order)[self.lists[indexes]])
            is_there = indexes[:, None] == self._search(query, len(order), _SHORTLISTS[-1])[0]
            code_ranks.append(np.where(is_there.any(1), is_there.argmax(1), _SHORTLISTS[-1]))
        by_list, by_code = np.concatenate(list_ranks), np.concatenate(code_ranks)
        needed, options = math.ceil(recall * len(by_list)), []
        for shortlist in _SHORTLISTS:
            if len(ranks := np.sort(by_list[by_code < shortlist])) >= needed:
                probes = int(ranks[needed - 1]) + 1
                scanned = probes * len(self.lists) / len(self.centres)
                options.append((scanned + _CODES_PER_RESCORING * shortlist, probes, shortlist))
        _, probes, shortlist = min(options, default=(0, self.probes, self.shortlist))
        return replace(self, probes=probes, shortlist=shortlist)

    def _search(self, query: Floats, probes: int, shortlist: int) -> tuple[Ints, Floats]:
        import faiss

        asked, how = (query @ self.for_queries)[None], faiss.SearchParametersIVF(nprobe=probes)
        (scores,), (indexes,) = self._scanner.search(asked, shortlist, params=how)
        return indexes[indexes >= 0], scores[indexes >= 0]

    @cached_property
    def _scanner(self) -> Any:
        import faiss

        (count, width), metric = self.centres.shape, faiss.METRIC_INNER_PRODUCT
        coarse = faiss.IndexFlatIP(width)
        coarse.add(self.centres)
        plain = faiss.IndexIVFPQ(coarse, width, count, len(self.codebooks), _BITS, metric)
        faiss.copy_array_to_vector(self.codebooks.ravel(), plain.pq.centroids)
        order = np.argsort(self.lists, kind="stable")
        for number, indexes in enumerate(np.split(order, np.bincount(self.lists).cumsum()[:-1])):
            codes = self.codes[indexes]
            plain.invlists.add_entries(number, len(indexes), *map(faiss.swig_ptr, (indexes, codes)))
        plain.is_trained, plain.ntotal = True, len(order)
        scanner = faiss.IndexIVFPQFastScan(plain)
        scanner.referenced_objects = [coarse, plain]  # It points into them.
        return scanner

    def save(self) -> Saved:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return Saved({name: values.pop(name) for name in ("probes", "shortlist")}, values)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        values: dict[str, Any] = saved.config | saved.arrays
        return cls(**values)


def _stretching(queries: Floats) -> tuple[Floats, Floats]:
    """Return the root of the queries' second moment and its inverse, padded to whole bytes."""
    spreads, directions = np.linalg.eigh(queries.T.astype(float) @ queries / len(queries))
    scales = np.sqrt(spreads + 0.1 * np.median(spreads) + 1e-6)  # A sample may miss a direction.
    padding = (0, 0), (0, -len(scales) % (2 * _PIECE))
    stretch, shrink = (np.pad(directions * s, padding).astype("f4") for s in (scales, 1 / scales))
    return stretch, shrink


@dataclass(frozen=True)
class VectorSearch:
    vectors: Floats  # [vectors, dimensions]
    index: QuantisedIndex | None = None

    @classmethod
    def of(cls, vectors: Floats, queries: Floats, seed: int) -> Self:
        """Prepare a search. Any index is fitted to `queries`, a sample of those to come."""
        if len(vectors) < QUANTISED_FROM or not has_faiss():
            return cls(vectors)
        wanted = [cls(vectors).exactly(query)[0] for query in queries]
        index = QuantisedIndex.of(vectors, queries, seed)
        return cls(vectors, index.tuned(queries, wanted, _TARGET_RECALL))

    def best(self, query: Floats) -> tuple[Ints, Floats]:
        """Return the indexes of the best vectors, best first, and their exact scores."""
        if not self.index:
            return self.exactly(query)
        shortlist = self.index.search(query)[0]
        scores = self.vectors.take(shortlist, 0) @ query
        best = largest(scores, FOUND)
        return shortlist[best], scores[best]

    def exactly(self, query: Floats) -> tuple[Ints, Floats]:
        scores = self.vectors @ query
        best = largest(scores, FOUND)
        return best, scores[best]

    def save(self) -> Saved:
        parts = {"index": self.index.save()} if self.index else {}
        return Saved.of_parts(exact=Saved({}, {"vectors": self.vectors}), **parts)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        """Load a search. Without faiss it is exact, and slower."""
        is_indexed = "index" in saved.config and has_faiss()
        index = QuantisedIndex.load(saved.part("index")) if is_indexed else None
        return cls(np.asarray(saved.part("exact").arrays["vectors"]), index)


def has_faiss() -> bool:
    return find_spec("faiss") is not None
