"""The evaluation report, in words that a support lead can act on."""

from dataclasses import dataclass

from rejoinder.evaluation.suggestions import Measures

_FEW_CASES = 200


@dataclass(frozen=True)
class Report:
    model: str
    trained_on: int  # conversations
    held_out: int
    measures: Measures
    keyword_search: Measures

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
            "",
            '"Close" means that the two share about 60% of their words or more. A good reply in '
            "other words does not count.",
        ]
        if ours.close.of < _FEW_CASES:
            lines.append("With so few cases, these figures are rough.")
        return "\n".join(lines)
