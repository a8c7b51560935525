"""The evaluation report and its parts, in words that a support lead can act on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Literal, Self

from rejoinder.core.feedback import OUTCOMES
from rejoinder.core.template import Template
from rejoinder.evaluation.examples import Example
from rejoinder.evaluation.problems import FrequentQuestion, ProblemSummary, covered, uncovered
from rejoinder.evaluation.suggestions import FEW_CASES, Measures, Share, Threshold
from rejoinder.evaluation.typing_saved import TypingSaved
from rejoinder.text.overlap import CLOSE, numbered, similar_pairs
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import words

_MAX_DAYS, _MAX_WEEKS = 56, 52


@dataclass(frozen=True)
class Coverage:
    """How many of the real replies a library of templates comes close to."""

    # The replies close to one of the first 1, 2, ... templates. None if the model cannot mine.
    mined: tuple[Share, ...] | None
    approved_templates: Share  # of the stored library
    approved: Share  # the replies close to one of those, which may have been made from them


@dataclass(frozen=True)
class Period:
    """Counts of outcomes. `shown` overlaps with the others, so they must not be added to it."""

    start: str
    shown: int
    used: int
    edited: int
    dismissed: int


@dataclass(frozen=True)
class Use:
    """What agents did with suggestions, day by day or week by week."""

    step: Literal["day", "week"]
    periods: tuple[Period, ...]  # without gaps, oldest first


@dataclass(frozen=True)
class Hits:
    """How often a search found the right thing, with silence turned off."""

    close: Share  # cases in which one of three past answers was close to the real one
    article_first: Share  # Of the real answers that link to an article, it came first.
    article_in_three: Share


@dataclass(frozen=True)
class AnswerMeasures:
    """How often past answers and articles would have helped, beside keyword search."""

    found: Hits
    keyword_search: Hits
    spoke: Share  # cases in which a past answer was near enough to show

    def lines(self) -> list[str]:
        ours, theirs = self.found, self.keyword_search
        lines = [
            f"One of three past answers shared the real answer's rare words in {ours.close} of "
            f"the replies of substance; with keyword search, in {theirs.close}. "
            f"It showed some for {self.spoke}."
        ]
        if ours.article_first.of:
            lines.append(
                f"Where the agent linked to an article, that came first in {ours.article_first} "
                f"and among three in {ours.article_in_three}; with keyword search, in "
                f"{theirs.article_first} and {theirs.article_in_three}."
            )
        return lines


@dataclass(frozen=True)
class Curated:
    """What the lead's templates and rules changed."""

    without: Measures
    gained: int  # cases that have a close suggestion only with them
    lost: int
    left_out: int  # templates that were taken from the held-out conversations
    fixes: Share  # answers of substance whose rare words were in a suggestion that was shown
    fixes_without: Share

    def __str__(self) -> str:
        return (
            f"Without your templates and rules that is {self.without.close}: they gained "
            f"{self.gained:,} and lost {self.lost:,}. With them, a suggestion held the fix for "
            f"{self.fixes} of the replies of substance, and without them for {self.fixes_without}."
        )


@dataclass(frozen=True)
class Report:
    model: str
    trained_on: int  # conversations
    held_out: int
    measures: Measures
    keyword_search: Measures
    made: str
    is_sample: bool  # the conversations are the invented ones
    least_confidence: float  # as the rules have it
    thresholds: tuple[Threshold, ...]
    coverage: Coverage
    use: Use
    questions: tuple[FrequentQuestion, ...] = ()  # the most pressing first
    answers: AnswerMeasures | None = None  # None if there is no past answer and no article
    typing: TypingSaved | None = None  # None if there is no model, or the report is older
    curated: Curated | None = None  # None if no template or rule was in force
    problems: tuple[ProblemSummary, ...] | None = None  # None if the report is older
    examples: tuple[Example, ...] = ()

    def with_covers(self, library: Sequence[Template], articles: Mapping[str, str]) -> Self:
        """Return the report with what covers each problem, given the articles' titles by id."""
        if self.problems is None:
            return self
        problems = [covered(problem, library, articles) for problem in self.problems]
        questions = (FrequentQuestion(p.title, p.count, p.examples) for p in uncovered(problems))
        return replace(self, problems=(*problems,), questions=(*questions,))

    @property
    def current(self) -> Threshold:
        """The measured threshold that is nearest to the one in the rules."""
        return min(self.thresholds, key=lambda t: abs(t.least_confidence - self.least_confidence))

    @property
    def is_rough(self) -> bool:
        return self.measures.close.of < FEW_CASES

    def __str__(self) -> str:
        ours, theirs = self.measures, self.keyword_search
        lines = [
            f"{self.model} learned from {self.trained_on:,} conversations, and was then tried on "
            f"the latest {self.held_out:,}, which it had not seen. Each reply in which an agent "
            "answered a customer was compared with what it would have suggested.",
            "",
            f"One of its suggestions was usable for {ours.close} of the replies.",
            *([str(self.curated)] if self.curated else []),
            "Leaving out replies that were only pleasantries, that is "
            f"{ours.close_without_pleasantries}.",
            f"Of the usable ones, {ours.different_claim} had a different number or negation.",
            f"Allowed to stay silent, it spoke for {ours.spoke}, and was then usable for "
            f"{ours.close_when_speaking}.",
            f"Keyword search among the same replies was usable for {theirs.close}, and for "
            f"{theirs.close_without_pleasantries} without pleasantries.",
        ]
        if mined := self.coverage.mined:
            lines.append(
                f"A library of {len(mined):,} mined from the earlier conversations had a usable "
                f"template for {mined[-1]} of the replies."
            )
        if self.typing:
            lines += ["", str(self.typing)]
        if self.answers:
            lines += ["", *self.answers.lines()]
        if self.problems:
            lines += ["", "Tickets  Trend    Covered by    Problem", *map(str, self.problems)]
        lines += [
            "",
            '"Usable" means that the two share about 60% of their words or more. A good reply in '
            "other words does not count.",
        ]
        if self.is_rough:
            lines.append("With so few replies, these figures are rough.")
        return "\n".join(lines)


def coverage(
    mined: Sequence[Template] | None, library: Sequence[Template], replies: Sequence[str]
) -> Coverage:
    approved = [template for template in library if template.state == "approved"]
    return Coverage(
        mined=None if mined is None else tuple(_cumulative_coverage(mined, replies)[1:]),
        approved_templates=Share(len(approved), len(library)),
        approved=_cumulative_coverage(approved, replies)[-1],
    )


def _cumulative_coverage(templates: Sequence[Template], replies: Sequence[str]) -> list[Share]:
    """Return what the first 0, 1, 2, ... templates cover."""
    wordings = [numbered(words(SLOT.sub(" ", template.text))) for template in templates]
    close = similar_pairs(wordings, [numbered(words(reply)) for reply in replies], CLOSE)
    covered: set[int] = set()
    shares = [Share(0, len(replies))]
    for row in range(len(templates)):
        covered.update(close.indices[close.indptr[row] : close.indptr[row + 1]].tolist())
        shares.append(Share(len(covered), len(replies)))
    return shares


def use_over_time(outcomes_by_day: Mapping[str, Mapping[str, int]]) -> Use:
    days = {date.fromisoformat(day): counts for day, counts in outcomes_by_day.items()}
    if not days:
        return Use("day", ())
    length = 1 if (max(days) - min(days)).days < _MAX_DAYS else 7
    totals: dict[date, Counter[str]] = {}
    for day, counts in days.items():
        totals.setdefault(day - timedelta(day.weekday() % length), Counter()).update(counts)
    offsets = range(0, (max(totals) - min(totals)).days + 1, length)
    starts = [min(totals) + timedelta(offset) for offset in offsets]
    periods = [
        Period(start.isoformat(), **{o: totals.get(start, Counter())[o] for o in OUTCOMES})
        for start in starts
    ]
    return Use("day", tuple(periods)) if length == 1 else Use("week", tuple(periods[-_MAX_WEEKS:]))
