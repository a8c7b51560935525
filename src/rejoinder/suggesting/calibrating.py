"""Fitting a suggester's few numbers on conversations that its ranker never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import coo_array

from rejoinder.arrays import Floats
from rejoinder.examples.history import Example
from rejoinder.metrics.overlap import CLOSE, f1, numbered, similar_pairs
from rejoinder.suggesting.choosing import choose
from rejoinder.suggesting.logistic import Logistic
from rejoinder.suggesting.suggester import Calibration, Suggester

UNCALIBRATED = Calibration(10.0, 1.0, 0.5, Logistic([1.0, 0.0, 0.0, 0.0, 0.0], 0.0))
_PRIOR_CASES = 10  # Until there are many more cases than this, the raw estimate has a say.
_UNEXPLAINED = 0.05  # the chance of a reply that no witness foretells


@dataclass(frozen=True)
class Trial:
    """A suggester built on one fold, with the cases held out from it."""

    suggester: Suggester
    uses: Sequence[Sequence[Example]]  # of its witnesses
    cases: Sequence[Example]


def calibrate(trials: Sequence[Trial]) -> Calibration:
    if not trials:
        return UNCALIBRATED
    scores = [np.array([t.suggester.scores(case.context) for case in t.cases]) for t in trials]
    calibration = Calibration(*_fit_logits(trials, scores), UNCALIBRATED.confidence)
    features, outcomes = [], []
    for trial, its_scores in zip(trials, scores, strict=True):
        suggester = replace(trial.suggester, calibration=calibration)
        for case, case_scores in zip(trial.cases, its_scores, strict=True):
            language = suggester.languages.of_request(case.context, None)
            logits = suggester.logits(case_scores, case.agent, language)
            choices = choose(suggester.pool, case.context, logits, suggester.pool.worth)
            features += suggester.describe(choices)
            for reply in (suggester.pool.replies[choice.place] for choice in choices):
                filled = {f"[{label}]" for label in case.fills.intersection(reply.fills)}
                shown = reply.words | filled
                outcomes.append(f1(shown, numbered(case.wording)) >= CLOSE)
    if not features:
        return calibration
    trust = len(features) / (len(features) + _PRIOR_CASES)
    targets = trust * np.array(outcomes) + (1 - trust) * UNCALIBRATED.confidence(features)
    confidence = Logistic.fit(np.array(features), targets, np.ones(len(targets)))
    return replace(calibration, confidence=confidence)


def _fit_logits(trials: Sequence[Trial], scores: Sequence[Floats]) -> tuple[float, float, float]:
    """Return the sharpness and the two biases under which the real replies are likeliest.

    A real reply seldom has a witness's exact wording, so each witness spreads its chance evenly
    over the held-out replies that are close to it.
    """
    spread = float(np.mean([matrix.std(1).mean() for matrix in scores])) or 1.0
    parts = []
    for trial, matrix in zip(trials, scores, strict=True):
        known = [numbered(examples[0].wording) for examples in trial.uses]
        close = similar_pairs([numbered(case.wording) for case in trial.cases], known, CLOSE)
        close.data[:] = 1 / close.sum(0).clip(min=1)[close.indices]
        matrix = (matrix - matrix.max(1, keepdims=True)) / np.float32(spread)
        parts.append((matrix, trial.suggester.pool.log_counts, _tilts(trial), close.tocoo()))

    def cost(point: Floats) -> tuple[float, Floats]:
        total, gradient = 0.0, np.zeros(3)
        sharpness, response_bias, agent_bias = point.astype(np.float32)
        for matrix, log_counts, tilts, close in parts:
            chances = np.exp(sharpness * matrix + response_bias * log_counts)
            chances[tilts.row, tilts.col] *= np.exp(agent_bias * tilts.data)
            chances /= chances.sum(1, keepdims=True)
            hits = chances[close.row, close.col] * close.data
            found = np.bincount(close.row, hits, len(matrix))
            likelihood = found + _UNEXPLAINED / len(matrix)
            leaning = np.bincount(
                tilts.row, chances[tilts.row, tilts.col] * tilts.data, len(matrix)
            )
            means = np.einsum("ij,ij->i", chances, matrix), chances @ log_counts, leaning
            at = close.row, close.col
            values = matrix[at], log_counts[close.col], tilts.tocsr()[at] if close.nnz else 0
            total -= np.log(likelihood).sum()
            for i in range(3):
                gradient[i] -= hits @ ((values[i] - means[i][close.row]) / likelihood[close.row])
        away = point - start  # A gentle pull, for histories that say next to nothing.
        return total + away @ away, gradient + 2 * away

    start = np.array([1.5, UNCALIBRATED.response_bias, UNCALIBRATED.agent_bias])
    bounds = [(0.1, 10), (0, 2), (0, 3)]
    best = minimize(cost, start, jac=True, bounds=bounds, options={"ftol": 1e-4}).x
    return float(best[0] / spread), float(best[1]), float(best[2])


def _tilts(trial: Trial) -> Any:
    """Return a SciPy matrix [cases, witnesses] of how far each case's agent leans."""
    witnesses, tilts = zip(
        *(trial.suggester.voices.tilt(c.agent) for c in trial.cases), strict=True
    )
    cases = np.arange(len(tilts)).repeat([*map(len, tilts)])
    entries = np.concatenate(tilts), (cases, np.concatenate(witnesses))
    return coo_array(entries, shape=(len(tilts), len(trial.uses)))
