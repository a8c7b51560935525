"""The evaluation report, in words that a support lead can act on."""

from dataclasses import dataclass

from rejoinder.evaluation.answers import AnswerMeasures
from rejoinder.evaluation.coverage import Coverage
from rejoinder.evaluation.questions import Question
from rejoinder.evaluation.suggestions import Measures, Threshold
from rejoinder.evaluation.use import Use

_FEW_CASES = 200
_QUESTIONS_PRINTED = 5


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
    questions: tuple[Question, ...]
    answers: AnswerMeasures | None = None  # None if there is no past answer and no article

    @property
    def current(self) -> Threshold:
        """The measured threshold that is nearest to the one in the rules."""
        return min(self.thresholds, key=lambda t: abs(t.least_confidence - self.least_confidence))

    @property
    def is_rough(self) -> bool:
        return self.measures.close.of < _FEW_CASES

    def __str__(self) -> str:
        ours, theirs = self.measures, self.keyword_search
        lines = [
            f"{self.model} learned from {self.trained_on:,} conversations, and was then tried on "
            f"the latest {self.held_out:,}, which it had not seen.",
            "",
            f"One of its suggestions was close to the real reply in {ours.close} of cases.",
            "Leaving out replies that were only pleasantries, it was close in "
            f"{ours.close_without_pleasantries}.",
            f"Of the close ones, {ours.different_claim} had a different number or negation.",
            f"Allowed to stay silent, it spoke in {ours.spoke} of cases, and was then close in "
            f"{ours.close_when_speaking}.",
            f"Keyword search among the same replies was close in {theirs.close}, and in "
            f"{theirs.close_without_pleasantries} without pleasantries.",
        ]
        if mined := self.coverage.mined:
            lines.append(
                f"A library of {len(mined):,} mined from the earlier conversations had a close "
                f"template for {mined[-1]} of the replies."
            )
        if self.answers:
            lines += ["", *self.answers.lines()]
        if self.questions:
            lines += ["", "Frequent questions for which it had no good reply:"]
            lines += [f"{q.count:5,}  {q.text}" for q in self.questions[:_QUESTIONS_PRINTED]]
        lines += [
            "",
            '"Close" means that the two share about 60% of their words or more. A good reply in '
            "other words does not count.",
        ]
        if self.is_rough:
            lines.append("With so few cases, these figures are rough.")
        return "\n".join(lines)
