"""Choosing the answers that their neighbours agree with, and saying how sure each is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from rejoinder.answers.index import MEANING, AnswerIndex, EncodedQuestion, Neighbours
from rejoinder.answers.lexical import DUPLICATE_COSINE
from rejoinder.core.arrays import Floats, largest, softmax

_MAX_COMPARED = 80
_AGREEMENT, _AGREEMENT_WIDTH = 0.21, 0.05  # of the logistic curve from cosine to agreement
_OWN_FIT = 0.2  # the power of an answer's own chance in its weight
_TEMPERATURE = 1.25  # The scores are fitted to pick one answer, and agreement needs several.
_MAX_TRIED_SHARE = 0.5  # of an answer, that the conversation may already contain

# Signs that an answer will be close to the agent's, each with its prior weight and its bounds.
EVIDENCE = {
    "bias": (-2.4, (-20, 20)),
    "own chance": (0.1, (0.05, 20)),
    "agreement": (0.3, (0, 20)),
    "cosine with the others": (3, (0, 50)),
    "meaning": (1.5, (0, 20)),
    "words": (0.7, (0, 20)),
    "is a later answer": (0, (-5, 5)),
    "merit": (0.3, (0.3, 0.3)),
    "length": (0, (-2, 2)),
    "was asked before": (1, (0, 20)),
}


@dataclass(frozen=True)
class Weights:
    """What is fitted for a team. The defaults are the prior, and serve a small history."""

    opening: tuple[float, ...] = (1.5, 3.5, 3.0, 3.5, -0.3, -0.25, 0.3)  # for index.FEATURES
    later: tuple[float, ...] = (2.0, 3.0, 3.0, 3.0, -0.5, -0.25, 0.3)
    confidence: tuple[float, ...] = tuple(prior for prior, _ in EVIDENCE.values())
    articles: tuple[float, ...] = (1.5, 1.0, 5.0, 4.0, 3.0, 0.9, 0.4)  # for articles.FEATURES

    @property
    def uses_meaning(self) -> bool:
        return any(self.opening[MEANING] + self.later[MEANING])

    def at(self, stage: int) -> Floats:
        """Return the weights of `index.FEATURES` for a question at this stage."""
        return np.array(self.later if stage else self.opening, np.float32)


def choose(
    index: AnswerIndex,
    query: EncodedQuestion,
    near: Neighbours,
    scores: Floats,
    merits: Floats,
    tried: str = "",
    is_allowed: Callable[[int], bool] = lambda neighbour: True,
) -> Iterator[tuple[int, Floats]]:
    """Yield different answers, each as its index among the neighbours and its `EVIDENCE`.

    The best neighbours stand for what the agent may answer. Each answer is the one that agrees
    with most of those that no earlier one agreed with. `merits` are added to the log of that
    share. Answers that repeat `tried` are left out.
    """
    if not len(scores):
        return
    best = largest(scores, _MAX_COMPARED)
    rows, chances = near.rows[best], softmax(scores[best] / _TEMPERATURE)
    cosines, lengths = index.bags.cosines_among(rows), index.bags.sizes(rows)
    agreement = sigmoid((cosines - _AGREEMENT) / _AGREEMENT_WIDTH)
    weights = np.exp(merits[best]) * chances**_OWN_FIT
    if tried:
        weights *= index.bags.share_within(rows, tried) < _MAX_TRIED_SHARE
    uncovered = chances.copy()
    asked_before = near.features[best[:10], MEANING.start].sum() / 10
    while (gains := weights * (agreement @ uncovered + 1e-9)).any():
        i = int(gains.argmax())
        weights[i], neighbour = 0, int(best[i])
        if not is_allowed(neighbour):
            continue
        support = max(0, agreement[i] @ chances - agreement[i, i] * chances[i])
        evidence = [
            1,
            np.log(chances[i] + 1e-4),
            np.log(support + 0.01),
            cosines[i] @ chances - chances[i],
            near.cosines[neighbour],
            min(1, near.overlaps[neighbour]),
            query.stage > 0,
            merits[neighbour],
            np.log1p(lengths[i]),
            asked_before,
        ]
        yield neighbour, np.array(evidence, float)
        uncovered *= 1 - agreement[i]
        weights *= cosines[i] < DUPLICATE_COSINE


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))
