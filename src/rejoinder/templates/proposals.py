"""Proposing a whole answer to each problem that customers ask about."""

from dataclasses import replace

import numpy as np

from rejoinder.answers.articles import ArticleIndex
from rejoinder.answers.index import AnswerIndex
from rejoinder.answers.lexical import hashed_terms
from rejoinder.answers.question import shortened
from rejoinder.core.errors import InputError
from rejoinder.core.progress import Progress, unwatched
from rejoinder.core.template import Problem, Template
from rejoinder.templates.editing import new_template

_MAX_PROPOSED = 300


def propose(
    index: AnswerIndex,
    articles: ArticleIndex | None = None,
    count: int | None = None,
    seed: int = 0,
    progress: Progress = unwatched,
) -> list[Template]:
    """Return an answer to each problem, most asked first."""
    is_free = index.facts["merit"] >= 0
    found: dict[str, Template] = {}
    for row in np.flatnonzero(is_free)[::-1]:
        if is_free[row] and len(found) < (count or _MAX_PROPOSED):
            scores = index.question_words.scores(hashed_terms(index.texts(row)[0]))
            rows = np.flatnonzero(is_free & (scores >= 0.6 * scores[row]))[::-1].tolist()
            is_free[rows] = False
            template = _proposal(index, rows)
            found.setdefault(template.id, template)
    return sorted(found.values(), key=lambda t: -t.problem.asked if t.problem else 0)


def from_answer(index: AnswerIndex, answer_id: str) -> Template:
    """Return one past answer as a proposal."""
    if not len(rows := index.rows_of(answer_id)):
        raise InputError(f"No past answer has the id {answer_id!r:.40}. Search for it again.")
    return _proposal(index, [rows[0]])


def _proposal(index: AnswerIndex, rows: list[int]) -> Template:
    answers = [index.answer(row, 1) for row in rows]
    question, *others = dict.fromkeys(shortened(" ".join(a.question.split()), 120) for a in answers)
    sources = (*dict.fromkeys(answer.conversation for answer in answers),)
    problem = Problem(question, sources[:10], (*others[:8],), len(sources), len(sources))
    template = new_template(answers[0].text, question, "answer")
    return replace(template, state="proposed", problem=problem)
