"""Fitting the weights on a team's latest tickets, as if they were new."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from rejoinder.answers.articles import ArticleIndex, ArticleLinks
from rejoinder.answers.bm25 import hashed_terms
from rejoinder.answers.closeness import CLOSE
from rejoinder.answers.exchanges import Exchange
from rejoinder.answers.index import MEANING, AnswerIndex, Candidates, Query
from rejoinder.answers.ranking import EVIDENCE, SHOWN, Weights, choose, sigmoid, softmax
from rejoinder.core.arrays import Floats

_HELD_OUT_SHARE, _MIN_CASES, _MAX_CASES = 0.2, 30, 1500
_MAX_LINKING_CASES = 600
_PRIOR = 0.3  # the pull of the defaults, which matters only in a small history
_MIN_SHARE_OF_WORDS = 0.7

Ranked = tuple[Floats, Floats]  # the features of some items, and the gain from picking each
Bounds = Sequence[tuple[float, float]]
# For index.FEATURES. Words and meaning never count against an answer, and age always does.
_WORDS, _MEANING, _OTHERS = (
    [(0.5, 20), (1.5, 20)],
    [(0, 20), (0, 20)],
    [(-3, 0), (-3, -0.1), (0, 2)],
)
_UNUSED = [(0, 0), (0, 0)]


class _Case(NamedTuple):
    query: Query
    candidates: Candidates
    closeness: Floats  # of each candidate to what the agent really answered


def fit(
    index: AnswerIndex, exchanges: Sequence[Exchange], articles: ArticleIndex | None
) -> Weights:
    """`exchanges` are those that the index was made of."""
    weights, customers = (
        Weights(),
        np.unique([e.customer for e in exchanges], return_inverse=True)[1],
    )

    def ask(row: int, before: int) -> tuple[Query, Candidates]:
        """Put a past question to the answers before a row, leaving out its own customer's."""
        question, vectors = exchanges[row].question, index.question_vectors
        vector = vectors.unit(np.array([row]))[0] if vectors.rows.size else None
        is_reply = row and exchanges[row - 1].conversation is exchanges[row].conversation
        agent = exchanges[row - 1].agent if is_reply else None
        query = Query(hashed_terms(question.context), vector, question.stage, agent)
        offsets = np.where(customers == customers[row], -np.inf, 0).astype(np.float32)
        offsets[before:] = -np.inf
        return query, index.nearest(query, weights.at(query.stage), offsets)

    first = len(index) - min(int(_HELD_OUT_SHARE * len(index)), _MAX_CASES)
    cases = []
    for row in range(first, len(index)):
        query, candidates = ask(row, first)
        if len(candidates.rows):
            real = [index.bags.to(candidates.rows, i) for i in _real_answers(exchanges, row)]
            cases.append(_Case(query, candidates, np.max(real, axis=0)))
    if len(cases) >= _MIN_CASES:
        weights = _fit_blend(cases, weights)
        weights = replace(weights, confidence=_fit_confidence(index, cases, weights))
    if articles:
        weights = replace(weights, articles=_fit_articles(index, articles, weights, ask))
    return weights


def _real_answers(exchanges: Sequence[Exchange], row: int) -> range:
    """Return the answer's row and, if it only asks, the rows up to the fix that it led to."""
    end, conversation = row, exchanges[row].conversation
    while exchanges[end].only_asks and end + 1 < len(exchanges):
        if exchanges[end + 1].conversation is not conversation:
            break
        end += 1
    return range(row, end + 1)


def _fit_blend(cases: Sequence[_Case], prior: Weights) -> Weights:
    """Fit openings and later questions apart.

    In a language that it knows, an encoder alone tells about as much as words alone. One that
    tells far less gets no weight.
    """
    groups: tuple[list[Ranked], list[Ranked]] = [], []
    for query, candidates, closeness in cases:
        groups[query.stage > 0].append((candidates.features, closeness * (closeness >= CLOSE)))

    def fitted(words: Bounds, meaning: Bounds) -> tuple[Weights, float]:
        bounds = [*words, *meaning, *_OTHERS]
        (opening, one), (later, other) = map(_fit_ranking, groups, prior.blends, [bounds] * 2)
        return replace(prior, opening=opening, later=later), one + other

    _, by_neither = fitted(_UNUSED, _UNUSED)
    words_alone, by_words = fitted(_WORDS, _UNUSED)
    _, by_meaning = fitted(_UNUSED, _MEANING)
    if by_meaning - by_neither <= _MIN_SHARE_OF_WORDS * (by_words - by_neither):
        return words_alone
    return fitted(_WORDS, _MEANING)[0]


def _fit_confidence(
    index: AnswerIndex, cases: Sequence[_Case], weights: Weights
) -> tuple[float, ...]:
    """Fit a logistic model of whether a chosen answer is close to the real one."""
    evidence, was_close = [], []
    for query, candidates, closeness in cases:
        if not weights.uses_meaning:
            candidates = _by_words(candidates)
        scores = candidates.features @ weights.at(query.stage)
        merits = index.facts["merit"][candidates.rows]
        for choice in islice(choose(index, query, candidates, scores, merits), SHOWN):
            evidence.append(choice.evidence)
            was_close.append(closeness[choice.candidate] >= CLOSE)
    x, y = np.array(evidence), np.array(was_close, float)

    def loss(w: Floats) -> tuple[float, Floats]:
        return float((np.logaddexp(0, x @ w) - y * (x @ w)).sum()), (sigmoid(x @ w) - y) @ x

    return _minimise(loss, weights.confidence, [bounds for _, bounds in EVIDENCE.values()])


def _fit_articles(
    index: AnswerIndex,
    articles: ArticleIndex,
    weights: Weights,
    ask: Callable[[int, int], tuple[Query, Candidates]],
) -> tuple[float, ...]:
    """Fit to the links that agents sent. Each is foretold from the answers well before it."""
    links, gap = ArticleLinks(articles, index), len(index) // 50
    lists = []
    for row in np.unique(links.answers[links.answers > 10 * gap])[-_MAX_LINKING_CASES:].tolist():
        query, candidates = ask(row, row - gap)
        scores = candidates.features @ weights.at(query.stage)
        if not weights.uses_meaning:
            query, candidates = query._replace(vector=None), _by_words(candidates)
        features = articles.match(query, links.evidence(candidates, scores, row - gap)).features
        linked = np.isin(np.arange(len(features)), links.articles[links.answers == row])
        lists.append((features, linked.astype(np.float32)))
    return _fit_ranking(lists, weights.articles, [(0.1, 20)] * len(weights.articles))[0]


def _by_words(candidates: Candidates) -> Candidates:
    """Return the candidates as they are when no encoder is used."""
    features = candidates.features.copy()
    features[:, MEANING] = 0
    return candidates._replace(features=features, cosines=0 * candidates.cosines)


def _fit_ranking(
    lists: Sequence[Ranked], prior: Sequence[float], bounds: Bounds
) -> tuple[tuple[float, ...], float]:
    """Make a softmax over each list likely to pick an item with a gain.

    Return the weights and the log-likelihood.
    """
    lists = [(features, gains) for features, gains in lists if gains.any()]
    longest = max((len(gains) for _, gains in lists), default=1)
    x = np.zeros((len(lists), longest, len(prior)), np.float32)
    y, padding = np.zeros(x.shape[:2]), np.full(x.shape[:2], -np.inf)
    for i, (features, gains) in enumerate(lists):
        x[i, : len(gains)], y[i, : len(gains)], padding[i, : len(gains)] = features, gains, 0

    def loss(w: Floats) -> tuple[float, Floats]:
        chances = softmax(x @ w + padding)
        gained = (chances * y).sum(1, keepdims=True) + 1e-30
        slopes = chances - chances * y / gained
        return float(-np.log(gained).sum()), np.einsum("qc,qcf->f", slopes, x)

    fitted = _minimise(loss, prior, bounds)
    return fitted, -loss(np.array(fitted))[0]


def _minimise(
    loss: Callable[[Floats], tuple[float, Floats]], prior: Sequence[float], bounds: Bounds
) -> tuple[float, ...]:
    """Minimise a loss, given with its gradient, under a Gaussian prior."""
    from scipy.optimize import minimize  # Slow to import, and answering never needs it.

    def objective(w: Floats) -> tuple[float, Floats]:
        (value, gradient), away = loss(w), w - prior
        return value + _PRIOR * float(away @ away) / 2, gradient + _PRIOR * away

    start = np.clip(prior, *np.transpose(bounds))
    return tuple(minimize(objective, start, jac=True, bounds=bounds).x.round(4).tolist())
