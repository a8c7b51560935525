"""Choosing the answers that the other candidates agree with, and saying how sure each is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rejoinder.answers.closeness import SAME
from rejoinder.answers.index import MEANING, AnswerIndex, Candidates, Query
from rejoinder.core.arrays import Floats, largest

SHOWN = 3
_COMPARED = 80
_AGREEMENT, _AGREEMENT_WIDTH = 0.21, 0.05  # Closeness becomes agreement along a logistic curve.
_OWN_FIT = 0.2
_TEMPERATURE = 1.25  # The scores are fitted to pick one answer, and agreement needs several.
_TRIED = 0.5  # the share of an answer that the conversation already holds

# Signs that an answer will be close to the agent's, each with its prior weight and its bounds.
EVIDENCE = {
    "bias": (-2.4, (-20, 20)),
    "own chance": (0.1, (0.05, 20)),
    "agreement": (0.3, (0, 20)),
    "closeness to the others": (3, (0, 50)),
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
    def blends(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        return self.opening, self.later

    @property
    def uses_meaning(self) -> bool:
        return any(weight for blend in self.blends for weight in blend[MEANING])

    def at(self, stage: int) -> Floats:
        return np.array(self.blends[stage > 0], np.float32)


class Choice(NamedTuple):
    candidate: int
    evidence: Floats  # in the order of EVIDENCE


def choose(
    index: AnswerIndex,
    query: Query,
    candidates: Candidates,
    scores: Floats,
    merits: Floats,
    tried: str = "",
    is_allowed: Callable[[int], bool] = lambda candidate: True,
) -> Iterator[Choice]:
    """Yield different answers, each covering most of the likely advice that is still uncovered.

    The best candidates stand for what the agent may answer, and each supports those like it.
    `merits` are added to the log of what each covers. Those that repeat `tried` are left out.
    """
    best = largest(scores, _COMPARED)
    rows, chances = candidates.rows[best], softmax(scores[best] / _TEMPERATURE)
    closeness, lengths = index.bags.among(rows), index.bags.sizes(rows)
    agreement = sigmoid((closeness - _AGREEMENT) / _AGREEMENT_WIDTH)
    worth = np.exp(merits[best]) * chances**_OWN_FIT
    if tried:
        worth *= index.bags.share_within(rows, tried) < _TRIED
    uncovered = chances.copy()
    asked_before = candidates.features[best[:10], MEANING.start].sum() / 10
    while (gains := worth * (agreement @ uncovered + 1e-9)).any():
        i = int(gains.argmax())
        worth[i], candidate = 0, int(best[i])
        if not is_allowed(candidate):
            continue
        support = max(0, agreement[i] @ chances - agreement[i, i] * chances[i])
        evidence = [
            1,
            np.log(chances[i] + 1e-4),
            np.log(support + 0.01),
            closeness[i] @ chances - chances[i],
            candidates.cosines[candidate],
            min(1, candidates.overlaps[candidate]),
            query.stage > 0,
            merits[candidate],
            np.log1p(lengths[i]),
            asked_before,
        ]
        yield Choice(candidate, np.array(evidence, float))
        uncovered *= 1 - agreement[i]
        worth *= closeness[i] < SAME


def softmax(scores: Floats) -> Floats:
    chances = np.exp(scores - scores.max(-1, keepdims=True, initial=-1e30))
    return np.asarray(chances / chances.sum(-1, keepdims=True))


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))
