"""Searching past answers, articles and templates for a few words."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from rejoinder.answers.encoder import OnnxEncoder
from rejoinder.answers.finder import NEAR_OVERLAP, Finder, Reader
from rejoinder.answers.index import EncodedQuestion
from rejoinder.answers.lexical import (
    DUPLICATE_COSINE,
    Bm25,
    cached_terms,
    hashed_codes,
    hashed_terms,
)
from rejoinder.core.answer import ArticleMatch, PastAnswer, SearchResults, TemplateMatch
from rejoinder.core.arrays import Flags, Floats, largest
from rejoinder.core.template import Template
from rejoinder.reply import as_reply

_WEIGHTS = np.array([2, 3, 3, 3, 0, -0.1, 0])  # for index.FEATURES
_EXACT_OFFSET = 100
_MAX_CONSIDERED = 100


class TemplateIndex:
    """The templates that a search may show: the team's library, unless they are blocked."""

    def __init__(self, templates: Sequence[Template], encoder: OnnxEncoder | None) -> None:
        self.templates = [t for t in templates if t.state != "blocked" and t.is_the_teams]
        texts = ["\n".join([t.title, *t.tags, t.text]) for t in self.templates]
        self.words = Bm25.of(map(cached_terms, texts))
        self.vectors = np.array([*map(encoder.encode_cached, texts)]) if encoder and texts else None


class Search:
    """One search. Results with exactly the query's error codes and versions come first."""

    def __init__(self, finder: Finder, text: str, reader: Reader) -> None:
        self._finder, self._text, self._reader = finder, text, reader
        self._query = EncodedQuestion(hashed_terms(text), finder.encode(text))
        self._codes = hashed_codes(text)

    def results(self, templates: TemplateIndex, limit: int) -> SearchResults:
        return SearchResults(
            tickets=tuple(islice(self._tickets(), limit)),
            articles=tuple(islice(self._articles(), limit)),
            templates=tuple(islice(self._templates(templates), limit)),
        )

    def _tickets(self) -> Iterator[PastAnswer]:
        index = self._finder.index
        fields = index.question_words, index.answer_words
        is_exact = _containing(self._codes, *fields)
        offsets = (_EXACT_OFFSET * is_exact).astype(np.float32)
        offsets[self._reader.closed_rows(index)] = -np.inf
        rows, _, overlaps, cosines = index.nearest(self._query, _WEIGHTS, offsets)
        # One word may be in the question and another in the answer.
        overlaps = np.maximum(overlaps, _containing(self._query.terms, *fields)[rows])
        merits = index.facts["merit"][rows]
        shown: list[int] = []
        for i, relevance in self._ranked(overlaps, cosines, is_exact[rows], merits):
            if shown and index.bags.cosines_with(rows[shown], rows[i]).max() >= DUPLICATE_COSINE:
                continue
            if self._reader.may_see_answer(*index.texts(rows[i])):
                shown.append(i)
                yield index.answer(rows[i], relevance)

    def _articles(self) -> Iterator[ArticleMatch]:
        if not (articles := self._finder.articles):
            return
        matches = articles.match(self._query)
        is_exact = _containing(self._codes, articles.passage_words)
        matches.passages[is_exact] += _EXACT_OFFSET
        has_codes = articles.best_of_each(1.0 * is_exact) > 0
        scores, stated = matches.overlaps + matches.cosines, self._reader.audience.language
        is_other = articles.other_translations(scores, self._text, stated)
        for i, relevance in self._ranked(matches.overlaps, matches.cosines, has_codes):
            article = articles.shown(i, matches, relevance)
            if not is_other[i] and self._reader.may_see_article(article):
                yield article

    def _templates(self, index: TemplateIndex) -> Iterator[TemplateMatch]:
        terms, vector = self._query.terms, self._query.vector
        overlaps = index.words.scores(terms) / index.words.scale(terms)
        cosines = np.zeros_like(overlaps)
        if index.vectors is not None and vector is not None:
            cosines = index.vectors @ vector
        for i, relevance in self._ranked(overlaps, cosines, _containing(self._codes, index.words)):
            template, (policy, audience, _) = index.templates[i], self._reader
            if policy.allows(template.text, audience) and not as_reply(template).asks_secret:
                yield TemplateMatch(
                    template.id, template.title, template.text, template.state, relevance
                )

    def _ranked(
        self, overlaps: Floats, cosines: Floats, is_exact: Flags, merits: Floats | float = 0
    ) -> Iterator[tuple[int, float]]:
        """Yield the index of each that is near, best first, with a relevance up to 1."""
        encoder = self._finder.encoder
        by_words = np.tanh(overlaps)
        relevance = (by_words + 2 * encoder.rescaled(cosines)) / 3 if encoder else by_words
        relevance = np.clip(relevance + merits / 10, 0, 1)
        if self._codes:
            relevance = (relevance + is_exact) / 2
        has_words = is_exact | (overlaps >= NEAR_OVERLAP)  # The encoder may not know them.
        is_near = has_words | (self._finder.nearness(overlaps, cosines) >= 1)
        best = largest(np.where(is_near, relevance, -1), _MAX_CONSIDERED)
        return ((int(i), round(float(relevance[i]), 4)) for i in best if is_near[i])


def _containing(terms: Sequence[int], *fields: Bm25) -> Flags:
    """Return which documents have every term, each in any field. With no terms, none does."""
    found = np.full(fields[0].size, bool(terms))
    for term in {*terms}:
        found &= np.any([field.containing(term) for field in fields], axis=0)
    return found
