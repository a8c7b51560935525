"""Grouping tickets by problem, whether or not they were answered.

Two tickets are compared as in `problems.py`, which groups the answers within such a problem.
"""

from collections.abc import Sequence

import numpy as np

from rejoinder.answers.encoder import Vectors
from rejoinder.core.arrays import Floats, Ints, Ragged
from rejoinder.core.rules import MIN_CUSTOMERS
from rejoinder.templates.problems import Likeness, levels_for, question_terms
from rejoinder.text.language_id import guess_language, identify
from rejoinder.text.tokens import words

MAX_CLUSTERED = 4000  # the latest tickets; clustering takes the square of this in memory

_SIZE_BONUS = 0.02  # A small group is near to some tickets by chance.
_PSEUDO_COUNT = 3  # The mean of a few vectors holds the very topics that tell them apart.


def group_tickets(questions: Sequence[str], vectors: Vectors) -> list[list[int]]:
    """Return each problem's tickets by position, the most typical first. Some have no problem.

    The latest tickets are clustered. Then each ticket, old or new, joins the cluster that it is
    most like, so the cost grows in step with the history.
    """
    terms = Ragged.of([*map(question_terms, questions)], np.uint32)
    likeness, levels = Likeness.of(terms, _centred(vectors, questions)), levels_for(vectors)
    latest = [[i] for i in range(len(questions))[-MAX_CLUSTERED:]]
    clusters = [c for c in _joined(likeness, latest, levels.related) if len(c) >= MIN_CUSTOMERS]
    if not clusters:
        return []
    owners, fits = _nearest(likeness, clusters, levels.related)
    members = ([*np.flatnonzero(owners == number).tolist()] for number in range(len(clusters)))
    problems = _joined(likeness, [own for own in members if own], levels.same_centre)
    return [sorted(own, key=lambda i: -fits[i]) for own in problems]


def _centred(vectors: Vectors, questions: Sequence[str]) -> Floats | None:
    """Take out what the vectors share. To an encoder, all texts in a foreign language are alike."""
    if not vectors.rows.size:
        return None
    rows = vectors.unit(slice(None)) - vectors.mean
    _, languages = np.unique([*map(_language, questions)], return_inverse=True)
    for language in np.argsort(-np.bincount(languages))[1:]:
        is_own = languages == language
        rows[is_own] -= rows[is_own].sum(0) / (is_own.sum() + _PSEUDO_COUNT)
    return rows


def _language(text: str) -> str:
    is_latin = 2 * len(text.encode("ascii", "ignore")) >= len(text)
    return guess_language(words(text)) if is_latin else identify(text)


def _joined(likeness: Likeness, sets: Sequence[list[int]], least: float) -> list[list[int]]:
    """Join sets of texts by average linkage, for as long as their centres are this alike."""
    from scipy.cluster.hierarchy import fcluster, linkage  # Suggesting must not pay for these.
    from scipy.spatial.distance import squareform

    if len(sets) < 2:
        return [*sets]
    distances = 1 - likeness.centres(sets).to_all(np.arange(len(sets)))
    tree = linkage(squareform(distances, checks=False).clip(0), "average")
    joined: dict[int, list[int]] = {}
    for label, own in zip(fcluster(tree, 1 - least, "distance"), sets, strict=True):
        joined.setdefault(label, []).extend(own)
    return [*joined.values()]


def _nearest(
    likeness: Likeness, clusters: Sequence[list[int]], least: float
) -> tuple[Ints, Floats]:
    """Return each text's cluster, or -1 if none is near, and its mean likeness to the others."""
    sizes = np.array([*map(len, clusters)])
    homes = {text: number for number, cluster in enumerate(clusters) for text in cluster}
    owners, fits = [], []
    for text, means in enumerate(row for block in likeness.means(clusters) for row in block):
        if (home := homes.get(text)) is not None:  # Its likeness to itself does not count.
            means[home] = (means[home] * sizes[home] - 1) / (sizes[home] - 1)
        best = np.where(means >= least, means + _SIZE_BONUS * np.log(sizes), -1).argmax()
        owners.append(best if means[best] >= least else -1)
        fits.append(means[best])
    return np.array(owners), np.array(fits)
