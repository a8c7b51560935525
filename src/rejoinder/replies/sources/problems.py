"""Candidates from the templates that answer a problem, whenever a customer asks about it.

A question is compared with each way in which the problem was asked, and with the answer. Both
comparisons are made twice: by words, and by the vectors that the ranker has anyway. In mid-chat an
answer competes for its place with the history's replies, such as a request for the order's number.

The sentence encoder is not used, so a question must share a word with the problem or its answer.
A confidence says how well the question matches, and is not calibrated on what agents sent.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from rejoinder.core.answer import SHOWN
from rejoinder.core.arrays import Floats, Ints, largest, unit
from rejoinder.core.conversation import Message
from rejoinder.core.template import Template
from rejoinder.examples.context import Context
from rejoinder.ranking.contract import DotProduct
from rejoinder.replies.incremental import Memo
from rejoinder.replies.model import ReplyModel
from rejoinder.replies.query import Query
from rejoinder.replies.reply_set import ReplySet
from rejoinder.replies.sources.macros import specificity
from rejoinder.reply import Candidate, Reply
from rejoinder.text.lexicon import Lexicon, similar_words, terms
from rejoinder.text.meaning import without_courtesy
from rejoinder.text.ngrams import stable_hash
from rejoinder.text.sameness import are_paraphrases
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import clip, sentences

# A fit is the sum of the four cosines.
_MIN_BY_WORDS = 0.1  # Vectors find something near to any message, even one on another subject.
_WORDS_ALONE = 3.5  # the weight of a question's word that the vectors cannot know
_FEW = 2  # They cannot if no more past customers than this used it.
_ONE_WORDING = 0.8  # One may be a stray, so it counts for less than all of them together.
_EVEN, _STEEPNESS = 1.75, 4.5  # the fit at which an answer has half its greatest chance
_CERTAINTY = 0.5  # An agent may well ask something first.
_RIVALRY = 6.0  # how quickly a chance falls with the distance from the best fit
_SURE = 0.4  # the chance from which an answer always has a place
_MIN_CHANCE, _TINY = 0.15, 1e-9

_SETTLING = 0.12  # how much each term that the agent has stated since closes a question
_UNTIMELY = 0.05  # what is left of a chance where the history says that other things come first
_SENT = 0.7  # An answer has been sent once the agent has used this share of its terms.
_MAX_SAID, _MAX_SAID_LENGTH = 50, 4000
_REMEMBERED = 2000


class _Question(NamedTuple):
    text: str
    openness: float  # the chance that it is still open
    is_pressing: bool  # It has just been put, with a question mark.


class ProblemSource:
    """Adds the answers to the questions that are still open, and withdraws those already sent."""

    def __init__(self, reply_set: ReplySet, previous: "ProblemSource | None" = None) -> None:
        """`previous` lends what it has indexed. The rest is indexed on first use."""
        self._templates: list[Template] = [
            template for template in reply_set.policy.templates.values() if template.problem
        ]
        self._indexes = np.array([reply_set.indexes[t.id] for t in self._templates], int)
        is_same_model = previous and previous._reader.model is reply_set.trained
        self._reader: _Reader = (
            previous._reader if previous and is_same_model else _Reader(reply_set.trained)
        )
        self._search: Callable[[], _Search] = cache(partial(_Search, self._templates, self._reader))
        if previous and is_same_model and previous._templates == self._templates:
            self._search = previous._search

    def candidates(self, query: Query, found: list[Candidate]) -> list[Candidate]:
        if not self._templates:
            return found
        found = [candidate for candidate in found if not _is_unwanted(candidate.reply, query)]
        threshold = _TINY if query.always and not found else _MIN_CHANCE
        least = query.reply_set.policy.rules.least_confidence
        is_contested = (
            bool(found and query.context.said) and sum(c.confidence for c in found) >= least
        )
        chances = np.zeros(len(self._templates))
        for question in _questions(query.context):
            own = self._chances(query, question, threshold)
            if is_contested and own.any():
                weights = _timeliness(query, self._indexes)
                if question.is_pressing:
                    weights[own.argmax()] = 1
                own *= weights
            chances = np.maximum(chances, own)
        for i in (i for i in largest(chances, SHOWN) if chances[i]):
            answer = Candidate(query.reply_set.replies[self._indexes[i]], float(chances[i]))
            if not _was_sent(answer.reply, query):
                found = _with_answer(found, answer)
        return found

    def _chances(self, query: Query, question: _Question, threshold: float) -> Floats:
        """Return each answer's chance of being wanted. One that is second best has little."""
        if (ceiling := _CERTAINTY * question.openness) < threshold:
            return np.zeros(len(self._templates))
        fits = self._search().fits(question.text) * (query.weights[self._indexes] > 0)
        chances = ceiling / (1 + np.exp(_STEEPNESS * (_EVEN - fits)))
        chances *= np.exp(_RIVALRY * (fits - fits.max()))
        return np.where((fits > 0) & (chances >= threshold), chances, 0)


def _questions(context: Context) -> Iterator[_Question]:
    """Yield the customer's latest run, the one before it, and their opening."""
    asked = [(context.subject * (not context.earlier) + context.latest, context.begun)]
    if context.earlier:
        asked += [(context.earlier, context.just_said)]
        asked += [(context.subject + context.opening, context.said)]
    for texts, since in asked:
        text, openness = "\n".join(texts), math.exp(-_SETTLING * sum(map(_stated, since)))
        yield _Question(text, openness, not since and _has_question(text))


def _timeliness(query: Query, indexes: Ints) -> Floats:
    """Return how well these replies fit this turn, as a share of the best that any wording does."""
    if not (model := query.model):
        return np.ones(len(indexes))
    fits = query.logits - model.calibration.response_bias * model.pool.log_counts
    best = fits.max(initial=-1 / _TINY)  # A wording in another language has -inf.
    return np.asarray(np.exp(fits[model.pool.wording_of[indexes]] - best).clip(_UNTIMELY))


def _with_answer(found: list[Candidate], answer: Candidate) -> list[Candidate]:
    """Add an answer, in place of the history's replies that say the same."""
    past = sorted((c for c in found if not c.reply.template), key=lambda c: -c.confidence)
    same = [c for c in past if are_paraphrases(c.reply, answer.reply)]
    kept = [c for c in past if c not in same]
    if answer.confidence >= _SURE:  # Else three ways of saying "Let me check" could all be surer.
        del kept[SHOWN - 1 :]
    confidence = max(candidate.confidence for candidate in (answer, *same))
    return [*kept, *(c for c in found if c.reply.template), answer._replace(confidence=confidence)]


def _is_unwanted(reply: Reply, query: Query) -> bool:
    """Say whether the pool picked an answer that has been sent, or only for want of others."""
    template = query.reply_set.policy.templates.get(reply.template or "")
    if not (template and template.problem):
        return False
    return (template.origin == "answer" and not reply.sources) or _was_sent(reply, query)


def _was_sent(reply: Reply, query: Query) -> bool:
    """Say whether the agent has given an answer, in one message or in several."""
    said = [m.text for m in query.request.messages if m.role in ("agent", "bot")][-_MAX_SAID:]
    texts = [*(clip(text, _MAX_SAID_LENGTH) for text in said), *query.context.begun]
    own = _terms(clip(reply.text, _MAX_SAID_LENGTH))
    return bool(own) and len({*own}.difference(*map(_terms, texts))) <= (1 - _SENT) * len(own)


@lru_cache(_REMEMBERED)
def _terms(text: str) -> tuple[str, ...]:
    return (*dict.fromkeys(terms(" ".join(without_courtesy(SLOT.sub(" ", text))))),)


@lru_cache(_REMEMBERED)
def _stated(text: str) -> int:
    """Count the terms of an agent's message, other than those in its questions."""
    return sum(len(_terms(part)) for part in sentences(text) if not _has_question(part))


def _has_question(text: str) -> bool:
    return any(mark in text for mark in "?？؟")


class _Texts(NamedTuple):
    answer: str
    questions: tuple[str, ...]


class _Rows(NamedTuple):
    """A template's texts: first its answer, then all its questions together, then each alone."""

    bags: list[dict[str, float]]
    vectors: Floats


class _Reader:
    """Turns texts into bags of words and vectors, both of length one, with one model or none."""

    def __init__(self, model: ReplyModel | None) -> None:
        self.model = model
        self._ranker = model.ranker if model and isinstance(model.ranker, DotProduct) else None
        self._rarity = lru_cache(10 * _REMEMBERED)(self._look_up)
        self._usual = unit(self._encode("?"))  # what any first message has, whatever it is about
        self.rows = Memo(self._rows)

    def bag(self, *texts: str) -> dict[str, float]:
        counts = Counter(term for text in texts for term in _terms(text))
        weights = {t: n * specificity(t) * math.sqrt(self._rarity(t)[1]) for t, n in counts.items()}
        length = math.hypot(*weights.values())
        return {term: weight / length for term, weight in weights.items()}

    def vector(self, question: str) -> Floats:
        return self._on_subject(self._encode(question))

    def _rows(self, texts: _Texts) -> _Rows:
        answer, questions = texts
        bags = [self.bag(answer), self._asked(*questions), *map(self._asked, questions)]
        each = [*map(self.vector, questions)]
        point = self._usual
        if self._ranker and self.model:
            point = self._on_subject(self._ranker.points([answer], self.model.index)[0, :-1])
        return _Rows(bags, np.array([point, unit(np.sum(each, axis=0)), *each]))

    def _asked(self, *questions: str) -> dict[str, float]:
        """Return a bag in which the words that the vectors cannot know make up for them."""
        return {
            term: weight * (1 if self._ranker and self._rarity(term)[0] > _FEW else _WORDS_ALONE)
            for term, weight in self.bag(*questions).items()
        }

    def _look_up(self, term: str) -> tuple[int, float]:
        """Return how many past customers used a term, and its idf as a share of the greatest."""
        if not self.model:
            return 0, 1
        known = self.model.on_topic.familiarity.vocabulary
        (index,) = known.find(np.array([stable_hash(term)], np.int64))
        return known.counts.item(index), known.idf.item(index) / known.idf.item(known.unknown)

    def _encode(self, question: str) -> Floats:
        """Encode a question as a first message. Without vectors, the result has no dimension."""
        if not (self._ranker and self.model):
            return np.zeros(0, np.float32)
        context = Context.of([Message("customer", question)])
        return self._ranker.query(context, self.model.index)[:-1]

    def _on_subject(self, vector: Floats) -> Floats:
        return unit(vector - (vector @ self._usual) * self._usual)


class _Search:
    def __init__(self, templates: Sequence[Template], reader: _Reader) -> None:
        self._reader = reader
        rows = reader.rows(map(_texts, templates))
        self._vectors = np.concatenate([own.vectors for own in rows])
        self._sizes = np.array([len(own.bags) for own in rows])
        self._starts = self._sizes.cumsum() - self._sizes
        self._holders: dict[str, dict[int, float]] = {}
        for row, bag in enumerate(bag for own in rows for bag in own.bags):
            for term, weight in bag.items():
                self._holders.setdefault(term, {})[row] = weight
        self._lexicon = Lexicon(self._holders)
        self._matches = lru_cache(10 * _REMEMBERED)(partial(_matches, self._holders, self._lexicon))
        self.fits = lru_cache(64)(self._fits)  # A question comes again at every turn and keystroke.

    def _fits(self, question: str) -> Floats:
        """Return how well each template fits a question, or 0 if they share next to no word."""
        if not (bag := self._reader.bag(question)):
            return np.zeros(len(self._starts))
        rows, weights = zip(*map(self._matches, bag), strict=True)
        each = np.concatenate(weights) * np.repeat([*bag.values()], [*map(len, rows)])
        cosines = np.bincount(np.concatenate(rows), each, len(self._vectors)).astype(float)
        if (by_words := self._summed(cosines)).max() < _MIN_BY_WORDS:
            return np.zeros_like(by_words)
        by_both = self._summed(cosines + self._vectors @ self._reader.vector(question))
        return np.where(by_words >= _MIN_BY_WORDS, np.maximum(by_both, by_words), 0)

    def _summed(self, scores: Floats) -> Floats:
        """Return, for each template, its answer's score plus that of its nearest question."""
        asked = _ONE_WORDING * scores
        asked[self._starts], asked[self._starts + 1] = -np.inf, scores[self._starts + 1]
        return np.asarray(scores[self._starts] + np.maximum.reduceat(asked, self._starts))


def _texts(template: Template) -> _Texts:
    """Return what a template is found by. A title that a lead wrote is one more wording."""
    assert template.problem
    questions = *template.problem.questions, template.title, " ".join(template.tags)
    return _Texts(template.text, (*filter(None, dict.fromkeys(questions)),))


def _matches(
    holders: Mapping[str, Mapping[int, float]], lexicon: Lexicon, word: str
) -> tuple[Ints, Floats]:
    """Return the rows that hold a word or its like, and its weight in each."""
    found: dict[int, float] = {}
    for term, similarity in similar_words(word, [lexicon]).items():
        for row, weight in holders[term].items():
            found[row] = max(similarity * weight, found.get(row, 0))
    return np.fromiter(found, np.intp), np.fromiter(found.values(), float)
