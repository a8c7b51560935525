"""From a request to the past answers and articles that its reader may see."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from rejoinder.answers.articles import ArticleIndex, ArticleLinks
from rejoinder.answers.encoder import OnnxEncoder
from rejoinder.answers.index import AnswerIndex, EncodedQuestion, Neighbours
from rejoinder.answers.lexical import hashed_terms, link_keys
from rejoinder.answers.question import Question, already_tried, content_words
from rejoinder.answers.ranking import Weights, choose, sigmoid
from rejoinder.answers.voice import Voice
from rejoinder.answers.votes import Votes
from rejoinder.core.answer import SHOWN, Answers, ArticleMatch, PastAnswer
from rejoinder.core.arrays import Flags, Floats, largest, softmax
from rejoinder.core.conversation import Request
from rejoinder.core.rules import ALL_INBOXES
from rejoinder.policy import Audience, Policy
from rejoinder.store.models import Saved
from rejoinder.text.fragments import is_fragment
from rejoinder.text.tokens import links_in

# About nineteen in twenty of a team's own questions get this near, and few of another trade's.
_NEAR, _OVERLAP_WEIGHT = 0.52, 0.15
NEAR_OVERLAP = 0.65  # without an encoder
_MIN_ARTICLE_CONFIDENCE = 0.03
_MAX_ARTICLE_CONFIDENCE = 0.9  # Even the only article that is near may not help.
_VOTE_TERMS = 12


@dataclass(frozen=True)
class AnswerModel:
    """What training saves: the index of past answers, and the weights fitted for it."""

    index: AnswerIndex = field(default_factory=AnswerIndex.empty)
    weights: Weights = field(default_factory=Weights)
    encoder: str | None = None  # the digest of the one that made the index's vectors
    notice: str | None = None  # why it goes by words alone
    revision: int = 0  # of the conversations, when they were read

    def save(self) -> Saved:
        config = {"encoder": self.encoder, "weights": asdict(self.weights), "notice": self.notice}
        return Saved(config | {"revision": self.revision}, self.index.arrays())

    @classmethod
    def load(cls, saved: Saved) -> Self:
        config, index = saved.config, AnswerIndex.load(saved.arrays)
        weights, revision = Weights(**config["weights"]), config.get("revision", 0)
        return cls(index, weights, config["encoder"], config["notice"], revision)


class Reader(NamedTuple):
    """Who is asking, and what the `Policy` lets them see."""

    policy: Policy
    audience: Audience
    is_lead: bool

    def closed_rows(self, index: AnswerIndex) -> Flags:
        """Return which past answers are in inboxes that this reader may not see."""
        opened = self.policy.rules.open_inboxes
        if self.is_lead or ALL_INBOXES in opened:
            return np.zeros(len(index), bool)
        return ~index.in_inboxes(opened)

    def may_see_answer(self, question: str, answer: str) -> bool:
        if is_fragment(answer) and not links_in(answer):  # A link is worth an agent's look.
            return False
        is_allowed = self.policy.allows(answer, self.audience)
        return is_allowed and not self.policy.stop_topics(Request.of(question))

    def may_see_article(self, match: ArticleMatch) -> bool:
        return not self.policy.has_blocked_phrase(f"{match.title}\n{match.url}\n{match.passage}")


_UNRESTRICTED, _NO_VOTES = Reader(Policy(), Audience(None, None, None), is_lead=True), Votes()


class Finder:
    """Finds past answers and articles, either of which may be missing. Safe for threads."""

    def __init__(
        self, model: AnswerModel, articles: ArticleIndex | None, encoder: OnnxEncoder | None
    ) -> None:
        """The encoder is used only if it made the vectors to compare with, and it helps."""
        self.index, self.weights, self.articles = model.index, model.weights, articles
        if len(model.index):
            is_usable = encoder and encoder.digest == model.encoder and model.weights.uses_meaning
        else:
            is_usable = not articles or articles.has_vectors
        self.encoder = encoder if is_usable else None
        self.voice = Voice(model.index)
        self._links = ArticleLinks(articles, model.index) if articles else None

    def answers(
        self,
        request: Request,
        always: bool = False,
        reader: Reader = _UNRESTRICTED,
        votes: Votes = _NO_VOTES,
    ) -> Answers:
        question = Question.of(request.messages, request.subject)
        is_empty = not (question.text if always else content_words(question.text))
        if is_empty or reader.policy.stop_topics(request):
            return Answers()
        authors = (m.author for m in reversed(request.messages) if m.role == "agent")
        agent, tried = request.agent or next(authors, None), already_tried(request)
        terms = hashed_terms(question.context)
        query = EncodedQuestion(terms, self.encode(question.text), question.stage, agent)
        weights, shifts = self.weights.at(query.stage), votes.shifts(self.vote_terms(question))
        offsets = np.zeros(len(self.index), np.float32)
        for id, shift in shifts["answer"].items():
            offsets[self.index.rows_of(id)] = shift
        if request.id:
            offsets[self.index.in_conversations([request.id])] = -np.inf

        # Even tickets that this reader may not see tell which articles help.
        near = self.index.nearest(query, weights, offsets) if self.articles else None
        articles = self._articles(
            question.text, query, near, shifts["article"], tried, always, reader
        )
        if (is_closed := reader.closed_rows(self.index)).all():
            return Answers((), articles)
        if near is None or is_closed.any():
            offsets[is_closed] = -np.inf
            near = self.index.nearest(query, weights, offsets)
        return Answers(self._tickets(query, near, offsets, tried, always, reader), articles)

    def encode(self, text: str) -> Floats | None:
        return self.encoder.encode(text) if self.encoder else None

    def vote_terms(self, question: Question) -> tuple[int, ...]:
        """Return what a vote keeps of a question: its rarest terms that the indexes know."""
        terms = np.unique(hashed_terms(question.text))
        indexes = [self.index.question_words, self.index.answer_words]
        indexes += [self.articles.passage_words] if self.articles else []
        counts = np.sum([index.counts(terms) for index in indexes], axis=0)
        known = np.flatnonzero(counts)
        return tuple(terms[known[np.argsort(counts[known], kind="stable")[:_VOTE_TERMS]]].tolist())

    def nearness(self, overlaps: Floats, cosines: Floats) -> Floats:
        """Return how near texts are by words or by meaning. At 1 they are near enough to show."""
        if not self.encoder:
            return overlaps / NEAR_OVERLAP
        by_words = _OVERLAP_WEIGHT * np.minimum(overlaps, 1.5)
        return (self.encoder.rescaled(cosines) + by_words) / _NEAR

    def _tickets(
        self,
        query: EncodedQuestion,
        near: Neighbours,
        offsets: Floats,
        tried: str,
        always: bool,
        reader: Reader,
    ) -> tuple[PastAnswer, ...]:
        rows = near.rows
        scores = near.features @ self.weights.at(query.stage) + offsets[rows]
        merits = self.index.facts["merit"][rows] + offsets[rows]
        if not always:
            merits[self.nearness(near.overlaps, near.cosines) < 1] = -np.inf

        def is_allowed(neighbour: int) -> bool:
            return reader.may_see_answer(*self.index.texts(rows[neighbour]))

        chosen = choose(self.index, query, near, scores, merits, tried, is_allowed)
        found = [
            self.index.answer(rows[i], _rounded(sigmoid(evidence @ self.weights.confidence)))
            for i, evidence in islice(chosen, SHOWN)
        ]
        return tuple(sorted(found, key=lambda answer: -answer.confidence))

    def _articles(
        self,
        asked: str,
        query: EncodedQuestion,
        near: Neighbours | None,
        shifts: Mapping[str, float],
        tried: str,
        always: bool,
        reader: Reader,
    ) -> tuple[ArticleMatch, ...]:
        if not (self.articles and self._links and near):
            return ()
        links = self._links.evidence(near, near.features @ self.weights.at(query.stage))
        matches = self.articles.match(query, links)
        scores = matches.features @ np.array(self.weights.articles, np.float32)
        for id, shift in shifts.items():
            scores[self.articles.ids == id] += shift
        is_other = self.articles.other_translations(scores, asked, reader.audience.language)
        scores[is_other] = -np.inf  # They would share the confidence of the one that is shown.
        nearness = np.maximum(self.nearness(matches.overlaps, matches.cosines), matches.linked)
        confidences = _MAX_ARTICLE_CONFIDENCE * softmax(scores) * sigmoid(5 * nearness - 4)
        is_shown = ~is_other & ~np.isin(self.articles.keys, link_keys(tried))
        if not always:
            is_shown &= (nearness >= 1) & (confidences >= _MIN_ARTICLE_CONFIDENCE)
        order = [i for i in largest(scores, 10 * SHOWN) if is_shown[i]]
        found = (self.articles.shown(i, matches, _rounded(confidences[i])) for i in order)
        return tuple(islice(filter(reader.may_see_article, found), SHOWN))


def _rounded(confidence: Floats) -> float:
    return round(float(confidence), 4)
