"""Grouping past answers by the problem that was asked, and finding the best answer to each."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np

from rejoinder.answers.encoder import Vectors
from rejoinder.answers.index import AnswerIndex
from rejoinder.answers.lexical import hashed_terms
from rejoinder.answers.ranking import sigmoid
from rejoinder.core.answer import PastAnswer
from rejoinder.core.arrays import Floats, Ints, Ragged, unit
from rejoinder.core.progress import Progress

_NEIGHBOURS = 40
_CELLS_AT_ONCE = 2_000_000
_RECURRING = 0.8  # the support that one other ticket gives
_WELL_BORNE_OUT = 6
_OWN_SUBJECT = 0.1  # of a question's words
_MEANING = 0.5  # its share of a likeness, beside the words'


class Levels(NamedTuple):
    """The likenesses from which two texts count as alike."""

    related: float  # questions, which are one problem if their answers agree
    same_problem: float  # questions, whatever their answers, unless those recur
    same_question: float
    agreeing: float  # answers
    same_answer: float
    same_group: float  # the centres of two groups, by their questions and answers together
    same_centre: float  # the same, by their questions alone


_BY_WORDS = Levels(0.12, 0.3, 0.85, 0.25, 0.45, 0.94, 0.45)
_BY_BOTH = Levels(0.25, 0.45, 0.8, 0.38, 0.55, 1.04, 0.63)


def levels_for(vectors: Vectors) -> Levels:
    return _BY_BOTH if vectors.rows.size else _BY_WORDS


def question_terms(question: str) -> list[int]:
    """Return a question's terms. Its subject says more than the details, and counts twice."""
    return hashed_terms("\n".join([question.partition("\n")[0], question]))


class Group(NamedTuple):
    """The answers to one problem, by their positions."""

    agreeing: list[int]  # the best, then those that say much the same
    others: list[int]  # nearest question first

    @property
    def members(self) -> list[int]:
        return self.agreeing + self.others


class Likeness:
    """How alike some texts are: the cosine of their words by tf-idf, and of their vectors."""

    def __init__(self, words: Any, vectors: Floats | None) -> None:
        """`words` is a SciPy matrix. Each part has a row for each text."""
        words.data /= np.sqrt((words**2).sum(1)).repeat(np.diff(words.indptr))
        self._words, self._by_word = words, words.T.tocsr()
        self._vectors = None if vectors is None else unit(vectors)

    @classmethod
    def of(cls, terms: Ragged, centred: Floats | None) -> Self:
        distinct, columns = np.unique(terms.items, return_inverse=True)
        words = _counts(Ragged(terms.starts, columns), len(distinct) + 1)
        idfs = np.log1p(words.shape[0] / np.bincount(words.indices).clip(1), dtype=np.float32)
        words.data = np.sqrt(words.data) * idfs[words.indices]
        return cls(words, centred)

    def centres(self, sets: Sequence[list[int]]) -> "Likeness":
        """Return the likeness of sets of these texts, each taken as one."""
        summing = _counts(Ragged.of(sets, np.int32), self._words.shape[0])
        vectors = None if self._vectors is None else summing @ self._vectors
        return Likeness(summing @ self._words, vectors)

    def to_all(self, some: Ints | list[int]) -> Floats:
        """Return the likeness of some of the texts to each: [some, all]."""
        by_words: Floats = (self._words[some] @ self._by_word).toarray()
        if self._vectors is None:
            return by_words
        return (1 - _MEANING) * by_words + _MEANING * (self._vectors[some] @ self._vectors.T)

    def means(self, sets: Sequence[list[int]]) -> Iterator[Floats]:
        """Yield each text's mean likeness to the texts of each set, in blocks: [some, sets]."""
        summing = _counts(Ragged.of(sets, np.int32), self._words.shape[0])
        averaging = summing.multiply(1 / summing.sum(1)[:, None]).tocsr()
        by_word = (averaging @ self._words).T.tocsr()
        vectors = None if self._vectors is None else averaging @ self._vectors
        step = _CELLS_AT_ONCE // len(sets)
        for block in (slice(i, i + step) for i in range(0, self._words.shape[0], step)):
            means = (self._words[block] @ by_word).toarray()
            if self._vectors is not None and vectors is not None:
                means = (1 - _MEANING) * means + _MEANING * (self._vectors[block] @ vectors.T)
            yield means


class Problems:
    """Some of an index's answers, compared by what was asked and by what they say."""

    def __init__(self, index: AnswerIndex, rows: Ints, answers: Sequence[PastAnswer]) -> None:
        self._tickets = index.facts["conversation"][rows]
        self._asked = Ragged.of([question_terms(a.question) for a in answers], np.uint32)
        self._said = Ragged.of([hashed_terms(answer.text) for answer in answers], np.uint32)
        self._questions = Likeness.of(self._asked, _centred(index.question_vectors, rows))
        self._answers = Likeness.of(self._said, _centred(index.answer_vectors, rows))
        self._levels = levels_for(index.question_vectors)

    def support(self, some: Ints, progress: Progress) -> tuple[Floats, Floats]:
        """Return about how many other tickets bear each answer out, and how specific it is.

        That is the share of like answers that went to related questions. Only `some` are measured.
        """
        size, levels = len(self._tickets), self._levels
        support, specificity = np.zeros(size), np.ones(size)
        step, count = _CELLS_AT_ONCE // size, min(_NEIGHBOURS, size)
        for start in range(0, len(some), step):
            progress("Comparing answers", start / len(some))
            block = some[start : start + step]
            asked = self._questions.to_all(block) * (self._tickets[block, None] != self._tickets)
            said = self._answers.to_all(block)
            is_like = said >= levels.agreeing
            specificity[block] = ((is_like & (asked > levels.related)).sum(1) + 1) / (
                is_like.sum(1) + 1
            )
            nearest = np.argpartition(-asked, count - 1)[:, :count]
            asked, said = (np.take_along_axis(all_, nearest, 1) for all_ in (asked, said))
            agreement = sigmoid(15 * (said - levels.agreeing)) * (asked > levels.related)
            support[block] = (agreement * asked / levels.same_problem).sum(1)
        return support, specificity

    def groups(self, ranked: Ints, support: Floats, count: int) -> list[Group]:
        """Form a group around each of these answers in turn, unless an earlier one has taken it."""
        size, levels = len(self._tickets), self._levels
        owners, fits = np.full(size, -1), np.zeros(size)
        agrees, is_taken = np.zeros(size, bool), np.zeros(size, bool)
        leaders, reach = [], [1.35 * levels.same_problem, levels.same_problem]
        clearly = (levels.agreeing + levels.same_answer) / 2
        for leader in islice((i for i in ranked.tolist() if not is_taken[i]), count):
            (asked,), (said,) = self._questions.to_all([leader]), self._answers.to_all([leader])
            is_borne_out = (asked >= levels.related) & (said >= levels.agreeing)
            # The fewer tickets bear an answer out, the closer another's question must be.
            least = np.interp(support[leader], [0, _WELL_BORNE_OUT], reach)
            is_member, fit = is_borne_out | (asked >= least), asked + said
            # Paint on a boot and gum on a boot read alike, but each has its own answer.
            is_apart = is_member & ~is_taken & (asked < levels.same_question) & (said < clearly)
            for i in np.flatnonzero(is_apart & (is_borne_out | (support < _RECURRING))).tolist():
                is_apart[i] = self._has_own_subject(i, leader)
            is_taken |= (is_member & ~is_apart) | (said >= levels.same_answer)
            is_member[leader], is_borne_out[leader], fit[leader] = True, True, np.inf
            moves = is_member & (fit > fits)
            owners[moves], fits[moves], agrees[moves] = leader, fit[moves], is_borne_out[moves]
            leaders.append(leader)
        order = np.argsort(-fits, kind="stable")
        members = (order[owners[order] == leader] for leader in leaders)
        return [Group(own[agrees[own]].tolist(), own[~agrees[own]].tolist()) for own in members]

    def merged(self, groups: Sequence[Group]) -> list[Group]:
        """Let each group take in the later ones on its problem, which single texts did not show."""
        questions = self._questions.centres([group.members for group in groups])
        answers = self._answers.centres([group.agreeing for group in groups])
        is_left, merged = np.ones(len(groups), bool), []
        for i in (i for i in range(len(groups)) if is_left[i]):
            (asked,), (said,) = questions.to_all([i]), answers.to_all([i])
            fits = np.maximum.reduce([asked + said / 2, 1.18 * asked, 1.35 * said])
            fits[i] = np.inf
            merged.append(whole := Group([], []))
            for j in np.flatnonzero(is_left & (fits >= self._levels.same_group)).tolist():
                agrees, is_left[j] = j == i or said[j] >= self._levels.same_answer, False
                (whole.agreeing if agrees else whole.others).extend(groups[j].agreeing)
                whole.others.extend(groups[j].others)
        return merged

    def _has_own_subject(self, one: int, other: int) -> bool:
        """Say whether a question and its answer share enough words that another ticket lacks."""
        asked = {*self._asked.row(one)}
        subject = asked.intersection(self._said.row(one))
        own = subject.difference(self._asked.row(other), self._said.row(other))
        return len(own) > _OWN_SUBJECT * len(asked)


def tickets_of(answers: Iterable[PastAnswer]) -> list[str]:
    return [*dict.fromkeys(answer.conversation for answer in answers)]


def _centred(vectors: Vectors, rows: Ints) -> Floats | None:
    return vectors.unit(rows) - vectors.mean if vectors.rows.size else None


def _counts(rows: Ragged, width: int) -> Any:
    """Return a SciPy matrix of how often each row holds each number."""
    from scipy import sparse  # Suggesting must not pay for this import.

    entries = np.ones(len(rows.items), np.float32), rows.items, rows.starts
    counts = sparse.csr_array(entries, shape=(len(rows.starts) - 1, width), copy=True)
    counts.sum_duplicates()  # in place, hence the copy
    return counts
