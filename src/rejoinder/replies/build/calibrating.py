"""Fitting a model's calibration on conversations that its ranker never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import coo_array

from rejoinder.core.arrays import Floats, Logistic
from rejoinder.examples.history import Example
from rejoinder.replies.choosing import pick_covering
from rejoinder.replies.model import Calibration, ReplyModel
from rejoinder.reply import Reply
from rejoinder.text.overlap import CLOSE, f1, numbered, similar_pairs

UNCALIBRATED = Calibration(10.0, 1.0, 0.5, Logistic([1.0, 0.0, 0.0, 0.0, 0.0], 0.0))
_PRIOR_CASES = 10  # Until there are many more cases than this, the raw estimate has a say.
_UNEXPLAINED = 0.05  # the chance of a reply that no past wording predicts


@dataclass(frozen=True)
class FoldModel:
    """A model built on one fold, with the cases held out from it."""

    model: ReplyModel
    uses: Sequence[Sequence[Example]]  # of its wordings
    cases: Sequence[Example]


def calibrate(folds: Sequence[FoldModel]) -> Calibration:
    if not folds:
        return UNCALIBRATED
    scores = [np.array([t.model.scores(case.context) for case in t.cases]) for t in folds]
    calibration = Calibration(*_fit_logits(folds, scores), UNCALIBRATED.confidence)
    features: list[list[float]] = []
    outcomes: list[bool] = []
    for fold, its_scores in zip(folds, scores, strict=True):
        model = replace(fold.model, calibration=calibration)
        for case, case_scores in zip(fold.cases, its_scores, strict=True):
            language = model.languages.of_request(case.context, None)
            logits = model.logits(case_scores, case.agent, language)
            replies, described = pick_covering(model.pool, case.context, logits, model.pool.weights)
            features += described
            outcomes += (was_useful(reply, case) for reply in replies)
    if not features:
        return calibration
    trust = len(features) / (len(features) + _PRIOR_CASES)
    targets = trust * np.array(outcomes) + (1 - trust) * UNCALIBRATED.confidence(features)
    confidence = Logistic.fit(np.array(features), targets)
    return replace(calibration, confidence=confidence)


def was_useful(reply: Reply, case: Example) -> bool:
    """Say whether a reply, with its slots filled, was close to what the agent sent."""
    filled = {f"[{label}]" for label in case.fills.intersection(reply.fills)}
    return f1(reply.words | filled, numbered(case.wording)) >= CLOSE


def _fit_logits(folds: Sequence[FoldModel], scores: Sequence[Floats]) -> tuple[float, float, float]:
    """Return the sharpness and the two biases under which the real replies are likeliest.

    A real reply seldom has exactly a past wording, so each wording spreads its chance evenly
    over the held-out replies that are close to it.
    """
    spread = float(np.mean([matrix.std(1).mean() for matrix in scores])) or 1.0
    parts = []
    for fold, matrix in zip(folds, scores, strict=True):
        known = [numbered(examples[0].wording) for examples in fold.uses]
        close = similar_pairs([numbered(case.wording) for case in fold.cases], known, CLOSE)
        close.data[:] = 1 / close.sum(0).clip(min=1)[close.indices]
        matrix = (matrix - matrix.max(1, keepdims=True)) / np.float32(spread)
        parts.append((matrix, fold.model.pool.log_counts, _agent_biases(fold), close.tocoo()))

    def cost(point: Floats) -> tuple[float, Floats]:
        total, gradient = 0.0, np.zeros(3)
        sharpness, response_bias, agent_bias = point.astype(np.float32)
        for matrix, log_counts, biases, close in parts:
            chances = np.exp(sharpness * matrix + response_bias * log_counts)
            chances[biases.row, biases.col] *= np.exp(agent_bias * biases.data)
            chances /= chances.sum(1, keepdims=True)
            hits = chances[close.row, close.col] * close.data
            found = np.bincount(close.row, hits, len(matrix))
            likelihood = found + _UNEXPLAINED / len(matrix)
            mean_bias = np.bincount(
                biases.row, chances[biases.row, biases.col] * biases.data, len(matrix)
            )
            means = np.einsum("ij,ij->i", chances, matrix), chances @ log_counts, mean_bias
            at = close.row, close.col
            values = matrix[at], log_counts[close.col], biases.tocsr()[at] if close.nnz else 0
            total -= np.log(likelihood).sum()
            for i in range(3):
                gradient[i] -= hits @ ((values[i] - means[i][close.row]) / likelihood[close.row])
        away = point - start  # A gentle pull, for histories that say next to nothing.
        return total + away @ away, gradient + 2 * away

    start = np.array([1.5, UNCALIBRATED.response_bias, UNCALIBRATED.agent_bias])
    bounds = [(0.1, 10), (0, 2), (0, 3)]
    best = minimize(cost, start, jac=True, bounds=bounds, options={"ftol": 1e-4}).x
    return float(best[0] / spread), float(best[1]), float(best[2])


def _agent_biases(fold: FoldModel) -> Any:
    """Return a SciPy matrix [cases, wordings] of each case's agent's log-ratios."""
    wordings, biases = zip(*(fold.model.agent_style.bias(c.agent) for c in fold.cases), strict=True)
    cases = np.arange(len(biases)).repeat([*map(len, biases)])
    entries = np.concatenate(biases), (cases, np.concatenate(wordings))
    return coo_array(entries, shape=(len(biases), len(fold.uses)))
