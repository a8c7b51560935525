"""Clusters of replies, and the real reply that stands for each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.replies.pool import Reply


class Cluster(NamedTuple):
    central: int  # the member nearest the centre
    members: list[int]


def cluster(
    replies: Sequence[Reply], vectors: Floats, weights: Floats, count: int, seed: int
) -> list[Cluster]:
    """Form about `count` clusters, and split those whose members differ in negation or number."""
    groups: dict[object, list[int]] = {}
    for place, label in enumerate(_labels(vectors, weights, count, seed)):
        groups.setdefault((label, replies[place].negations_and_numbers), []).append(place)
    clusters = []
    for members in groups.values():
        centre = np.average(vectors[members], axis=0, weights=weights[members])
        nearest = np.linalg.norm(vectors[members] - centre, axis=1).argmin()
        clusters.append(Cluster(members[nearest], members))
    return clusters


def _labels(vectors: Floats, weights: Floats, count: int, seed: int) -> Sequence[int]:
    if count >= len(vectors):
        return range(len(vectors))
    from sklearn.cluster import MiniBatchKMeans  # Suggesting must not pay for this import.

    # Without reassignment, which would give up the small clusters of rare subjects.
    k_means = MiniBatchKMeans(
        count, init="k-means++", n_init=1, reassignment_ratio=0, random_state=seed
    )
    return list(k_means.fit_predict(vectors, sample_weight=weights))
