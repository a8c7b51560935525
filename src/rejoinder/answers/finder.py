"""From a request to past answers and articles, and from a few words to search results."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from rejoinder.answers.articles import ArticleIndex, ArticleLinks
from rejoinder.answers.bm25 import hashed_terms
from rejoinder.answers.encoder import Encoder
from rejoinder.answers.exchanges import Question
from rejoinder.answers.index import AnswerIndex, Candidates, Query
from rejoinder.answers.links import link_keys
from rejoinder.answers.ranking import SHOWN, Weights, choose, sigmoid, softmax
from rejoinder.answers.substance import attempts, content_words
from rejoinder.answers.votes import Votes
from rejoinder.core.answer import Answers, ArticleMatch, PastAnswer
from rejoinder.core.arrays import Floats, largest
from rejoinder.core.conversation import Request
from rejoinder.core.template import Template
from rejoinder.text.tokens import clip

# About nineteen in twenty of a team's own questions get this near, and few of another trade's.
_NEAR, _OVERLAP_WEIGHT = 0.52, 0.15
NEAR_OVERLAP = 0.65  # without an encoder
_MIN_ARTICLE_SHARE = 0.03
_MAX_CONFIDENCE = 0.9  # Even the only article that is near may not help.
_VOTED_TERMS = 12
_TRIED_LENGTH = 8000


@dataclass(frozen=True)
class Permit:
    """What may be shown to one reader."""

    inboxes: Collection[str] | None = None  # whose past answers; None for all
    allows_answer: Callable[[str, str], bool] = lambda question, answer: True
    allows_article: Callable[[ArticleMatch], bool] = lambda article: True
    allows_template: Callable[[Template], bool] = lambda template: True


_ANYTHING, _NO_VOTES = Permit(), Votes()


@dataclass(frozen=True)
class Finder:
    """Either index may be empty or absent. Safe for threads."""

    index: AnswerIndex
    weights: Weights = field(default_factory=Weights)
    articles: ArticleIndex | None = None
    encoder: Encoder | None = None

    def answers(
        self,
        request: Request,
        always: bool = False,
        permit: Permit = _ANYTHING,
        votes: Votes = _NO_VOTES,
    ) -> Answers:
        question = Question.of(request.messages, request.subject)
        if not (question.text if always else content_words(question.text)):
            return Answers()
        authors = (m.author for m in reversed(request.messages) if m.role == "agent")
        query = self.query(question.text, question.context)._replace(
            stage=question.stage, agent=request.agent or next(authors, None)
        )
        shifts = votes.shifts(self.telling_terms(question.text))
        offsets = np.zeros(len(self.index), np.float32)
        for id, shift in shifts["answer"].items():
            offsets[self.index.rows_of(id)] = shift
        if request.id:
            offsets[self.index.in_conversations([request.id])] = -np.inf

        # Even tickets that this reader may not see tell which articles help.
        candidates = self._nearest(query, offsets)
        said = clip("\n".join(_said_and_tried(request)), _TRIED_LENGTH)
        articles = self._articles(query, candidates, shifts["article"], said, always, permit)
        if permit.inboxes is not None:
            offsets[~self.index.in_inboxes(permit.inboxes)] = -np.inf
            candidates = self._nearest(query, offsets)
        tickets = self._tickets(query, candidates, offsets, said, always, permit)
        return Answers(tickets, articles)

    def query(self, text: str, context: str) -> Query:
        vector = self.encoder.encode(text) if self.encoder else None
        return Query(hashed_terms(context), vector)

    def telling_terms(self, text: str) -> tuple[int, ...]:
        """Return a question's rarest terms among those that the indexes know. Votes keep these."""
        terms = np.unique(hashed_terms(text))
        indexes = [self.index.question_words, self.index.answer_words]
        indexes += [self.articles.passage_words] if self.articles else []
        counts = np.sum([index.counts(terms) for index in indexes], axis=0)
        known = np.flatnonzero(counts)
        return tuple(terms[known[np.argsort(counts[known], kind="stable")[:_VOTED_TERMS]]].tolist())

    def nearness(self, overlaps: Floats, cosines: Floats) -> Floats:
        """Return how near texts are by words or by meaning. At 1 they are near enough to show."""
        if not self.encoder:
            return overlaps / NEAR_OVERLAP
        return (
            self.encoder.likeness(cosines) + _OVERLAP_WEIGHT * np.minimum(overlaps, 1.5)
        ) / _NEAR

    def _nearest(self, query: Query, offsets: Floats) -> Candidates:
        return self.index.nearest(query, self.weights.at(query.stage), offsets)

    def _tickets(
        self,
        query: Query,
        candidates: Candidates,
        offsets: Floats,
        said: str,
        always: bool,
        permit: Permit,
    ) -> tuple[PastAnswer, ...]:
        rows = candidates.rows
        scores = candidates.features @ self.weights.at(query.stage) + offsets[rows]
        merits = self.index.facts["merit"][rows] + offsets[rows]
        if not always:
            merits[self.nearness(candidates.overlaps, candidates.cosines) < 1] = -np.inf

        def is_allowed(candidate: int) -> bool:
            return permit.allows_answer(*self.index.texts(rows[candidate]))

        chosen = islice(
            choose(self.index, query, candidates, scores, merits, said, is_allowed), SHOWN
        )
        found = [
            self.index.answer(rows[i], _rounded(sigmoid(evidence @ self.weights.confidence)))
            for i, evidence in chosen
        ]
        return tuple(sorted(found, key=lambda answer: -answer.confidence))

    def _articles(
        self,
        query: Query,
        candidates: Candidates,
        shifts: Mapping[str, float],
        said: str,
        always: bool,
        permit: Permit,
    ) -> tuple[ArticleMatch, ...]:
        if not self.articles:
            return ()
        past = candidates.features @ self.weights.at(query.stage)
        matches = self.articles.match(query, self._links.evidence(candidates, past))
        scores = matches.features @ np.array(self.weights.articles, np.float32)
        for id, shift in shifts.items():
            scores[self.articles.ids == id] += shift
        nearness = np.maximum(self.nearness(matches.overlaps, matches.cosines), matches.linked)
        confidences = _MAX_CONFIDENCE * softmax(scores) * sigmoid(5 * nearness - 4)
        is_shown = ~np.isin(self.articles.keys, link_keys(said))
        if not always:
            is_shown &= (nearness >= 1) & (confidences >= _MIN_ARTICLE_SHARE)
        order = [i for i in largest(scores, 10 * SHOWN) if is_shown[i]]
        found = (self.articles.shown(i, matches, _rounded(confidences[i])) for i in order)
        return tuple(islice(filter(permit.allows_article, found), SHOWN))

    @cached_property
    def _links(self) -> ArticleLinks:
        assert self.articles
        return ArticleLinks(self.articles, self.index)


def _said_and_tried(request: Request) -> Iterator[str]:
    for message in request.messages:
        if message.role == "customer":
            yield from attempts(clip(message.text, _TRIED_LENGTH))
        elif message.role in ("agent", "bot"):
            yield message.text


def _rounded(confidence: Floats) -> float:
    return round(float(confidence), 4)
