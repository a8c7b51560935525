"""What customers ask about, what covers it, and what a lead could do next."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from rejoinder.core.template import Template
from rejoinder.evaluation.trends import Surge, Trend

Cover = Literal["template", "article", "past answers", "nothing"]

MAX_LISTED, MAX_EXAMPLES = 15, 5


@dataclass(frozen=True)
class Titled:
    """A template or an article."""

    id: str
    title: str


@dataclass(frozen=True)
class SourceAnswer:
    """A past answer to write from, with details cut and rare words hidden."""

    id: str
    conversation: str
    text: str


@dataclass(frozen=True)
class ProblemSummary:
    title: str  # in a customer's words, none of them rare
    wordings: tuple[str, ...]  # other ways in which it was asked
    count: int  # of tickets
    tickets: tuple[str, ...]  # their ids, the most typical first
    trend: Trend | None = None  # None if the history has no times, or is too short
    surge: Surge | None = None
    answers: tuple[SourceAnswer, ...] = ()  # the best first
    article: Titled | None = None
    template: Titled | None = None  # one that is in force
    proposal: str | None = None  # the id of a template that waits for approval
    fitting: tuple[str, ...] = ()  # the ids of templates whose text answers it, in any state
    covered_by: Cover = "nothing"

    @property
    def examples(self) -> tuple[str, ...]:
        return self.tickets[:MAX_EXAMPLES]

    @property
    def is_covered(self) -> bool:
        return bool(self.template or self.article)

    @property
    def article_id(self) -> str:
        """The id for an article that is written from the report."""
        return f"problem-{hashlib.sha256(self.title.encode()).hexdigest()[:12]}"

    def __str__(self) -> str:
        trend = "sudden" if self.surge else self.trend.direction if self.trend else "-"
        return f"{self.count:7,}  {trend:7}  {self.covered_by:12}  {self.title}"


@dataclass(frozen=True)
class FrequentQuestion:
    """A problem that no template or article covers, in short."""

    text: str
    count: int  # of tickets
    examples: tuple[str, ...]  # the ids of a few


def covered(
    problem: ProblemSummary, library: Sequence[Template], articles: Mapping[str, str]
) -> ProblemSummary:
    """Return a problem with what covers it, given the templates and the articles' titles by id.

    This is cheap, so a saved report shows a lead's decisions at once.
    """
    tickets, by_id = {*problem.tickets}, {template.id: template for template in library}
    shared = {t.id: len(tickets.intersection(t.problem.sources)) for t in library if t.problem}
    own = [t for t in library if t.problem and 2 * shared[t.id] > len(t.problem.sources)]
    own.sort(key=lambda template: (shared[template.id], template.asked), reverse=True)
    own += (by_id[id] for id in problem.fitting if id in by_id)
    in_force = (t for t in own if t.state == "approved" or (t.is_macro and t.state == "unreviewed"))
    template = next((Titled(t.id, t.title) for t in in_force), None)
    waiting = (t.id for t in own if not template and t.state in ("proposed", "unreviewed"))
    known = problem.article_id, problem.article.id if problem.article else ""
    article = next((Titled(id, articles[id]) for id in known if id in articles), None)
    cover: Cover = "past answers" if problem.answers else "nothing"
    cover = "template" if template else "article" if article else cover
    return replace(
        problem, template=template, proposal=next(waiting, None), article=article, covered_by=cover
    )


def uncovered(problems: Sequence[ProblemSummary]) -> list[ProblemSummary]:
    """Return those that no template or article covers: surges first, then the most asked lately."""
    return sorted(
        (problem for problem in problems if not problem.is_covered),
        key=lambda p: (bool(p.surge), p.trend.lately if p.trend else 0, p.count),
        reverse=True,
    )
