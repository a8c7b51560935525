"""Searching past answers, articles and templates for a few words."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from rejoinder.answers.bm25 import Bm25, hashed_codes, remembered_terms
from rejoinder.answers.closeness import SAME
from rejoinder.answers.finder import NEAR_OVERLAP, Finder, Permit
from rejoinder.answers.index import Query
from rejoinder.core.answer import ArticleMatch, PastAnswer, SearchResults, TemplateMatch
from rejoinder.core.arrays import Flags, Floats, largest
from rejoinder.core.template import Template

_WEIGHTS = np.array([2, 3, 3, 3, 0, -0.1, 0])  # for index.FEATURES
_EXACT_OFFSET = 100
_CONSIDERED = 100


class TemplateIndex:
    def __init__(
        self, templates: Sequence[Template], encode: Callable[[str], Floats] | None
    ) -> None:
        self.templates = templates
        texts = ["\n".join([t.title, *t.tags, t.text]) for t in templates]
        self.words = Bm25.of(map(remembered_terms, texts))
        self.vectors = np.array([*map(encode, texts)]) if encode and texts else None


class Search:
    """One search. What holds its error codes and versions exactly comes first."""

    def __init__(self, finder: Finder, text: str, permit: Permit) -> None:
        self._finder, self._permit = finder, permit
        self._query: Query = finder.query(text, text)
        self._codes = hashed_codes(text)

    def results(self, templates: TemplateIndex, limit: int) -> SearchResults:
        return SearchResults(
            tickets=tuple(islice(self._tickets(), limit)),
            articles=tuple(islice(self._articles(), limit)),
            templates=tuple(islice(self._templates(templates), limit)),
        )

    def _tickets(self) -> Iterator[PastAnswer]:
        index, inboxes = self._finder.index, self._permit.inboxes
        fields = index.question_words, index.answer_words
        is_exact = _holding(self._codes, *fields)
        offsets = (_EXACT_OFFSET * is_exact).astype(np.float32)
        if inboxes is not None:
            offsets[~index.in_inboxes(inboxes)] = -np.inf
        rows, _, overlaps, cosines = index.nearest(self._query, _WEIGHTS, offsets)
        # One word may be in the question and another in the answer.
        overlaps = np.maximum(overlaps, _holding(self._query.terms, *fields)[rows])
        shown: list[int] = []
        for i, relevance in self._ranked(
            overlaps, cosines, is_exact[rows], index.facts["merit"][rows]
        ):
            if shown and index.bags.to(rows[shown], rows[i]).max() >= SAME:
                continue
            if self._permit.allows_answer(*index.texts(rows[i])):
                shown.append(i)
                yield index.answer(rows[i], relevance)

    def _articles(self) -> Iterator[ArticleMatch]:
        if not (articles := self._finder.articles):
            return
        matches = articles.match(self._query)
        is_exact = _holding(self._codes, articles.passage_words)
        matches.passages[is_exact] += _EXACT_OFFSET
        holds_codes = articles.best_of_each(1.0 * is_exact) > 0
        for i, relevance in self._ranked(matches.overlaps, matches.cosines, holds_codes):
            if self._permit.allows_article(article := articles.shown(i, matches, relevance)):
                yield article

    def _templates(self, index: TemplateIndex) -> Iterator[TemplateMatch]:
        terms, vector = self._query.terms, self._query.vector
        overlaps = index.words.scores(terms) / index.words.scale(terms)
        cosines = (
            0 * overlaps if index.vectors is None or vector is None else index.vectors @ vector
        )
        for i, relevance in self._ranked(overlaps, cosines, _holding(self._codes, index.words)):
            if self._permit.allows_template(template := index.templates[i]):
                yield TemplateMatch(
                    template.id, template.title, template.text, template.state, relevance
                )

    def _ranked(
        self, overlaps: Floats, cosines: Floats, is_exact: Flags, merits: Floats | float = 0
    ) -> Iterator[tuple[int, float]]:
        """Yield the places of those that are near, best first, each with a relevance up to 1."""
        encoder = self._finder.encoder
        by_words = np.tanh(overlaps)
        relevance = (by_words + 2 * encoder.likeness(cosines)) / 3 if encoder else by_words
        relevance = np.clip(relevance + merits / 10, 0, 1)
        if self._codes:
            relevance = (relevance + is_exact) / 2
        has_words = is_exact | (overlaps >= NEAR_OVERLAP)  # The encoder may not know them.
        is_near = has_words | (self._finder.nearness(overlaps, cosines) >= 1)
        best = largest(np.where(is_near, relevance, -1), _CONSIDERED)
        return ((int(i), round(float(relevance[i]), 4)) for i in best if is_near[i])


def _holding(terms: Sequence[int], *fields: Bm25) -> Flags:
    """Return which documents hold every term, each in any field. If there is none, none does."""
    found = np.full(fields[0].size, bool(terms))
    for term in {*terms}:
        found &= np.any([field.holding(term) for field in fields], axis=0)
    return found
