"""Proposing a whole answer to each problem that customers ask about."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from rejoinder.answers.articles import ArticleIndex
from rejoinder.answers.index import AnswerIndex, EncodedQuestion
from rejoinder.answers.lexical import hashed_terms
from rejoinder.core.answer import PastAnswer
from rejoinder.core.arrays import Flags, Floats, Ints, largest
from rejoinder.core.errors import InputError
from rejoinder.core.progress import Progress, unwatched
from rejoinder.core.template import Disagreement, Problem, Template
from rejoinder.templates.disagreements import dissenters, settled, split
from rejoinder.templates.editing import new_template
from rejoinder.templates.problems import Group, Problems, tickets_of
from rejoinder.templates.standalone import shortcomings, trimmed
from rejoinder.templates.wordings import wordings
from rejoinder.text.tokens import words

MAX_PROPOSED = 300  # unless a count is given
MAX_ANSWERS = 20_000  # the latest; each is compared with every other

_GROUPS_PER_PROPOSAL = 3  # They are formed best answer first, but listed most asked first.
_MAX_SHORTCOMINGS, _MIN_QUALITY = 0.95, -0.2
_MAX_SOURCES, _MAX_DISAGREEMENTS = 10, 3
_LATELY_DAYS, _LATELY_SHARE = 90, 0.25
_FEW_ANSWERS = 30  # Agents who wrote no more than about this many count as equally experienced.
_SPECIFIC = 0.35  # Below this, an answer is sent whatever was asked, as "Your name, please" is.
_FULL = 50  # words, up to which a longer answer is likelier to be whole
_COVERS_BY_MEANING, _COVERS_BY_WORDS = 0.7, 2.5


class _Judged(NamedTuple):
    rows: Ints  # of the index
    answers: list[PastAnswer]
    problems: Problems
    support: Floats
    scores: Floats


def propose(
    index: AnswerIndex,
    articles: ArticleIndex | None = None,
    count: int | None = None,
    progress: Progress = unwatched,
) -> list[Template]:
    """Return an answer to each problem that has a good one, most asked first."""
    progress("Reading answers", 0)
    count = MAX_PROPOSED if count is None else count
    if not (judged := _judged(index, progress)):
        return []
    rows, answers, problems, support, scores = judged
    progress("Grouping problems", 0)
    ranked = largest(scores, len(scores))[: np.isfinite(scores).sum()]
    formed = problems.groups(ranked, support, _GROUPS_PER_PROPOSAL * max(count, MAX_PROPOSED))
    groups = [part for group in problems.merged(formed) for part in split(group, answers, scores)]
    groups.sort(key=lambda group: -len(tickets_of(answers[i] for i in group.members)))
    proposer = _Proposer(index, rows, answers, articles)
    found = (proposer.proposal(settled(g, answers, scores)) for g in groups)
    return [*islice(_distinct(filter(None, found)), count)]


def ranked_answers(index: AnswerIndex) -> list[PastAnswer]:
    """Return the answers that state something, trimmed. Those fit to propose come first."""
    answers = [_answer(index, row) for row in np.arange(len(index))[-MAX_ANSWERS:]]
    faults = shortcomings([answer.text for answer in answers])
    scores = judged.scores if (judged := _judged(index, unwatched)) else np.zeros(len(answers))
    return [answers[i] for i in np.lexsort((faults, -scores)) if np.isfinite(faults[i])]


def from_answer(index: AnswerIndex, answer_id: str) -> Template:
    """Return one past answer as a proposal."""
    if not len(rows := index.rows_of(answer_id)[:1]):
        raise InputError(
            "No past answer like that is in the index. Search for it again. If its ticket is "
            "new, run `rejoinder train`."
        )
    answer = _answer(index, rows[0])
    if not words(answer.text):  # The lead chose it, though it only asks.
        answer = replace(answer, text=index.texts(rows[0])[1])
    if proposal := _Proposer(index, rows, [answer], None).proposal(Group([0], [])):
        return proposal
    template = new_template(answer.text, None, "answer")
    problem = Problem(
        template.title, (answer.conversation,), asked_lately=int(_lately(index)[rows[0]])
    )
    return replace(template, state="proposed", problem=problem)


class _Proposer:
    """Describes groups of some of an index's answers as templates."""

    def __init__(
        self,
        index: AnswerIndex,
        rows: Ints,
        answers: list[PastAnswer],
        articles: ArticleIndex | None,
    ) -> None:
        self._index, self._rows, self._answers, self._articles = index, rows, answers, articles
        self._is_recent = _lately(index)[rows]

    def proposal(self, group: Group) -> Template | None:
        """Return the group's best answer, or None if no customer put the question readably."""
        answers, members = self._answers, group.members
        best = answers[members[0]]
        agreeing, others = ([answers[i].question for i in part] for part in group)
        if not (asked := wordings(best.text, agreeing, others, self._index.question_words)):
            return None
        tickets, against = tickets_of(answers[i] for i in members), dissenters(group, answers)
        different = {answers[i].text: answers[i] for i in against}.values()
        problem = Problem(
            question=asked[0],
            sources=(*tickets[:_MAX_SOURCES],),
            wordings=(*asked[1:],),
            asked=len(tickets),
            asked_lately=len(tickets_of(answers[i] for i in members if self._is_recent[i])),
            article=self._article(group, asked[0]),
            disagreements=tuple(
                Disagreement(answer.text, answer.conversation, answer.date)
                for answer in [*different][::-1][:_MAX_DISAGREEMENTS]
            ),
        )
        template = new_template(best.text, asked[0], "answer")
        return replace(template, state="proposed", problem=problem)

    def _article(self, group: Group, question: str) -> str | None:
        """Return the article that says what the answer says, or that such answers link to."""
        if not (articles := self._articles):
            return None
        rows, vectors = self._rows[group.agreeing], self._index.answer_vectors
        terms = hashed_terms(f"{question}\n{self._answers[group.agreeing[0]].text}")
        vector = vectors.unit(rows[:1])[0] if vectors.rows.size and articles.has_vectors else None
        matches = articles.match(EncodedQuestion(terms, vector))
        is_linked = np.array([np.isin(articles.keys, self._index.links.row(row)) for row in rows])
        fits = matches.overlaps / _COVERS_BY_WORDS
        if vector is not None:
            fits = 0.25 * fits.clip(0, 1.3) + 0.75 * matches.cosines / _COVERS_BY_MEANING
        fits = fits + 0.4 * is_linked[0] + 0.5 * is_linked.mean(0)
        return str(articles.ids[fits.argmax()]) if fits.max() >= 1 else None


def _judged(index: AnswerIndex, progress: Progress) -> _Judged | None:
    """Score the latest answers as proposals. Return None if none of them stands on its own."""
    rows = np.arange(len(index))[-MAX_ANSWERS:]
    answers = [_answer(index, row) for row in rows]
    faults = shortcomings([answer.text for answer in answers])
    if not len(usable := np.flatnonzero(faults <= _MAX_SHORTCOMINGS)):
        return None
    problems = Problems(index, rows, answers)
    support, specificity = problems.support(usable, progress)
    faults += np.log(_SPECIFIC / specificity).clip(0)
    return _Judged(rows, answers, problems, support, _scores(index, rows, faults, support))


def _answer(index: AnswerIndex, row: int) -> PastAnswer:
    question, text = index.texts(row)
    return replace(index.answer(row, 1), question=question, text=trimmed(text))


def _scores(index: AnswerIndex, rows: Ints, faults: Floats, support: Floats) -> Floats:
    """Rank answers as proposals. One that is not good enough gets minus infinity."""
    # A later answer builds on the earlier ones, unless other tickets got it too.
    dependence = 1.3 * index.facts["stage"][rows] / (1 + support) ** 0.4
    _, authors, written = np.unique(
        index.facts["agent"][rows], return_inverse=True, return_counts=True
    )
    experience = np.log(written[authors] + _FEW_ANSWERS)
    inexperience = 0.2 * (np.median(experience) - experience).clip(0)
    merit = 0.4 * np.log1p(support) + 1.5 * index.facts["merit"][rows]
    quality = merit - faults - dependence - inexperience
    fullness = np.log(index.bags.sizes(rows).clip(1, _FULL))
    scores = quality + 0.6 * np.log1p(support) + 0.5 * fullness - 0.1 * index.ages[rows]
    return np.where((quality >= _MIN_QUALITY) & (faults <= _MAX_SHORTCOMINGS), scores, -np.inf)


def _distinct(proposals: Iterable[Template]) -> Iterator[Template]:
    """Leave out those that repeat an earlier one's text or question."""
    seen: set[str] = set()
    for proposal in proposals:
        if seen.isdisjoint(keys := (proposal.id, " ".join(words(proposal.title)))):
            seen.update(keys)
            yield proposal


def _lately(index: AnswerIndex) -> Flags:
    """Return which answers are of the history's last 90 days or, if undated, its last quarter."""
    is_dated = ~np.isnan(index.facts["day"])
    if not is_dated.any():
        return np.arange(len(index)) >= int((1 - _LATELY_SHARE) * len(index))
    return np.asarray(is_dated & (index.ages <= np.log1p(_LATELY_DAYS / 30)))
