"""Fitting the weights on a team's latest tickets, as if they were new."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from rejoinder.answers.articles import ArticleIndex, ArticleLinks
from rejoinder.answers.build.pairs import QAPair
from rejoinder.answers.index import MEANING, AnswerIndex, EncodedQuestion, Neighbours
from rejoinder.answers.lexical import CLOSE_COSINE, hashed_terms
from rejoinder.answers.ranking import EVIDENCE, Weights, choose, sigmoid
from rejoinder.core.answer import SHOWN
from rejoinder.core.arrays import Floats

_HELD_OUT_SHARE, _MIN_CASES, _MAX_CASES = 0.2, 30, 1500
_MAX_LINKING_CASES = 600
_PRIOR_STRENGTH = 0.3  # the pull of the defaults, which matters only in a small history
_MIN_SHARE_OF_WORDS = 0.7  # of the gain from words alone, that meaning alone must reach

Ranked = tuple[Floats, Floats]  # the features of some items, and the gain from picking each
Bounds = Sequence[tuple[float, float]]
# Bounds for index.FEATURES. Words and meaning never count against an answer; age always does.
_WORDS, _MEANING = [(0.5, 20), (1.5, 20)], [(0, 20), (0, 20)]
_OTHERS = [(-3, 0), (-3, -0.1), (0, 2)]
_UNUSED = [(0, 0), (0, 0)]


class _Case(NamedTuple):
    query: EncodedQuestion
    near: Neighbours
    cosines: Floats  # of each neighbour with what the agent really answered


def fit(index: AnswerIndex, pairs: Sequence[QAPair], articles: ArticleIndex | None) -> Weights:
    """Fit the weights for an index, given the pairs that it was built from."""
    weights = Weights()
    _, customers = np.unique([pair.customer for pair in pairs], return_inverse=True)

    def ask(row: int, before: int) -> tuple[EncodedQuestion, Neighbours]:
        """Put a past question to the answers before a row, leaving out its own customer's."""
        question, vectors = pairs[row].question, index.question_vectors
        vector = vectors.unit(np.array([row]))[0] if vectors.rows.size else None
        is_reply = row and pairs[row - 1].conversation is pairs[row].conversation
        agent = pairs[row - 1].agent if is_reply else None
        query = EncodedQuestion(hashed_terms(question.context), vector, question.stage, agent)
        offsets = np.where(customers == customers[row], -np.inf, 0).astype(np.float32)
        offsets[before:] = -np.inf
        return query, index.nearest(query, weights.at(query.stage), offsets)

    first = len(index) - min(int(_HELD_OUT_SHARE * len(index)), _MAX_CASES)
    cases = []
    for row in range(first, len(index)):
        query, near = ask(row, first)
        if len(near.rows):
            real = [index.bags.cosines_with(near.rows, i) for i in _real_answers(pairs, row)]
            cases.append(_Case(query, near, np.max(real, axis=0)))
    if len(cases) >= _MIN_CASES:
        weights = _fit_features(cases, weights)
        weights = replace(weights, confidence=_fit_confidence(index, cases, weights))
    if articles:
        weights = replace(weights, articles=_fit_articles(index, articles, weights, ask))
    return weights


def _real_answers(pairs: Sequence[QAPair], row: int) -> range:
    """Return the answer's row and, if it only asks, the rows up to the fix that it led to."""
    end, conversation = row, pairs[row].conversation
    while pairs[end].only_asks and end + 1 < len(pairs):
        if pairs[end + 1].conversation is not conversation:
            break
        end += 1
    return range(row, end + 1)


def _fit_features(cases: Sequence[_Case], prior: Weights) -> Weights:
    """Fit the weights of `index.FEATURES`, for opening and for later questions.

    In a language that it knows, an encoder alone ranks about as well as words alone. One that
    does far worse gets no weight.
    """
    groups: tuple[list[Ranked], list[Ranked]] = [], []
    for query, near, cosines in cases:
        groups[query.stage > 0].append((near.features, cosines * (cosines >= CLOSE_COSINE)))

    def fitted(words: Bounds, meaning: Bounds) -> tuple[Weights, float]:
        bounds = [*words, *meaning, *_OTHERS]
        (opening, one), (later, other) = map(
            _fit_ranking, groups, (prior.opening, prior.later), [bounds] * 2
        )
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
    for query, near, cosines in cases:
        if not weights.uses_meaning:
            near = _by_words(near)
        scores = near.features @ weights.at(query.stage)
        merits = index.facts["merit"][near.rows]
        for i, own in islice(choose(index, query, near, scores, merits), SHOWN):
            evidence.append(own)
            was_close.append(cosines[i] >= CLOSE_COSINE)
    x, y = np.array(evidence), np.array(was_close, float)

    def loss(w: Floats) -> tuple[float, Floats]:
        return float((np.logaddexp(0, x @ w) - y * (x @ w)).sum()), (sigmoid(x @ w) - y) @ x

    return _minimise(loss, weights.confidence, [bounds for _, bounds in EVIDENCE.values()])


def _fit_articles(
    index: AnswerIndex,
    articles: ArticleIndex,
    weights: Weights,
    ask: Callable[[int, int], tuple[EncodedQuestion, Neighbours]],
) -> tuple[float, ...]:
    """Fit the articles' weights to predict each link sent from the answers well before it."""
    links, gap = ArticleLinks(articles, index), len(index) // 50
    lists = []
    for row in np.unique(links.answers[links.answers > 10 * gap])[-_MAX_LINKING_CASES:].tolist():
        query, near = ask(row, row - gap)
        scores = near.features @ weights.at(query.stage)
        if not weights.uses_meaning:
            query, near = query._replace(vector=None), _by_words(near)
        features = articles.match(query, links.evidence(near, scores, row - gap)).features
        linked = np.isin(np.arange(len(features)), links.articles[links.answers == row])
        lists.append((features, linked.astype(np.float32)))
    return _fit_ranking(lists, weights.articles, [(0.1, 20)] * len(weights.articles))[0]


def _by_words(near: Neighbours) -> Neighbours:
    """Return the neighbours as they are when no encoder is used."""
    features = near.features.copy()
    features[:, MEANING] = 0
    return near._replace(features=features, cosines=0 * near.cosines)


def _fit_ranking(
    lists: Sequence[Ranked], prior: Sequence[float], bounds: Bounds
) -> tuple[tuple[float, ...], float]:
    """Fit a listwise softmax that picks items with a gain.

    Return the weights and the log-likelihood.
    """
    lists = [(features, gains) for features, gains in lists if gains.any()]
    longest = max((len(gains) for _, gains in lists), default=1)
    x = np.zeros((len(lists), longest, len(prior)), np.float32)
    y, padding = np.zeros(x.shape[:2]), np.full(x.shape[:2], -np.inf)
    for i, (features, gains) in enumerate(lists):
        x[i, : len(gains)], y[i, : len(gains)], padding[i, : len(gains)] = features, gains, 0

    def loss(w: Floats) -> tuple[float, Floats]:
        chances = softmax(x @ w + padding, axis=1)
        gained = (chances * y).sum(1, keepdims=True) + 1e-30
        slopes = chances - chances * y / gained
        return float(-np.log(gained).sum()), np.einsum("qc,qcf->f", slopes, x)

    fitted = _minimise(loss, prior, bounds)
    return fitted, -loss(np.array(fitted))[0]


def _minimise(
    loss: Callable[[Floats], tuple[float, Floats]], prior: Sequence[float], bounds: Bounds
) -> tuple[float, ...]:
    """Minimise a loss, given with its gradient, under a Gaussian prior."""

    def objective(w: Floats) -> tuple[float, Floats]:
        (value, gradient), away = loss(w), w - prior
        return value + _PRIOR_STRENGTH * float(away @ away) / 2, gradient + _PRIOR_STRENGTH * away

    start = np.clip(prior, *np.transpose(bounds))
    return tuple(minimize(objective, start, jac=True, bounds=bounds).x.round(4).tolist())
