"""Choosing the decoders' weights on held-out replies, within a time limit."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from rejoinder.core.decoders import DECODERS, DecoderKind
from rejoinder.core.progress import Progress
from rejoinder.core.settings import changed
from rejoinder.examples.turns import Exchange
from rejoinder.metrics.scoring import MAX_TOKENS, Scored, score
from rejoinder.metrics.settings import Settings as MetricSettings
from rejoinder.neural.decoding.decoders import (
    Job,
    Lists,
    Settings,
    TrainedGenerator,
    contexts_at_once,
    ordered,
    propose,
    settings_of,
    with_backward,
)
from rejoinder.text.tokens import clip

_MIN_CASES, _MAX_CASES = 30, 600
_MIN_SECONDS = 1e-3  # A coarse clock may not have moved.
_SMOOTHED = MetricSettings(tokenizer="words", smoothing="add-k")


class _Trial(NamedTuple):
    point: Mapping[str, float]
    settings: Settings
    winners: list[str]


def tune(
    model: TrainedGenerator,
    name: str,
    cases: Sequence[Exchange],
    seconds: float,
    progress: Progress,
) -> Mapping[str, float]:
    """Return the best settings, or none if too few cases could be tried."""
    decoder, defaults, start = DECODERS[name], settings_of(model, name, {}), time.monotonic()
    cases, done = cases[:_MAX_CASES], 0
    points: list[list[Any]] = [[{**s, **o} for o in decoder.orders] for s in decoder.searches]
    trials = [[_Trial(p, replace(defaults, **p), []) for p in group] for group in points]
    while len(cases) >= _MIN_CASES and done < len(cases):
        spent = max(time.monotonic() - start, _MIN_SECONDS)
        affordable = int(done * (seconds - spent) / spent) if done else int(seconds > 0)
        if affordable < 1 or (done > 1 and done + affordable < _MIN_CASES):
            break
        progress("Training", max(done / len(cases), spent / seconds))
        size = min(affordable, 2 * done + 1, contexts_at_once(model, defaults))
        batch = cases[done : done + size]
        job = _job(model, batch, defaults)
        for search, group in zip(decoder.searches, trials, strict=True):
            lists = propose(decoder, job._replace(settings=changed(defaults, search)))
            for trial in group:
                trial.winners.extend(_winners(decoder, lists, trial.settings))
        done += len(batch)
    if done < _MIN_CASES:
        return {}

    def quality(trial: _Trial) -> float:
        scores = _score(trial.winners, cases[:done], decoder.aims)
        return math.prod(scored.score for scored in scores.values())

    return max(chain(*trials), key=quality).point


def rewards(
    model: TrainedGenerator, name: str, cases: Sequence[Exchange], rates: Sequence[float]
) -> Sequence[float]:
    """Decode each case at its rate and rerank. Return the winner's smoothed BLEU."""
    settings = settings_of(model, name, {})
    lists = with_backward(_job(model, cases, settings), rates)
    winners = _winners(DECODERS[name], lists, settings)
    return _score(winners, cases, ["bleu-2"])["bleu-2"].items


def _job(model: TrainedGenerator, cases: Sequence[Exchange], settings: Settings) -> Job:
    contexts = [case.context for case in cases]
    return Job(model, contexts, model.generator.openings(contexts), settings)


def _winners(decoder: DecoderKind, lists: Lists, settings: Settings) -> list[str]:
    drafted = (ordered(decoder, candidates, settings) for candidates in lists)
    return [clip(drafts[0].text, MAX_TOKENS // 2) if drafts else "" for drafts in drafted]


def _score(
    winners: Sequence[str], cases: Sequence[Exchange], metrics: Sequence[str]
) -> dict[str, Scored]:
    references = [[clip(case.reply, MAX_TOKENS // 2)] for case in cases]
    return score(winners, references, metrics, settings=_SMOOTHED)
