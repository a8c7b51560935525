"""How often past answers and articles would have helped, beside keyword search."""

from dataclasses import dataclass

from rejoinder.evaluation.suggestions import Share


@dataclass(frozen=True)
class Hits:
    """With silence turned off."""

    close: Share  # cases in which one of three past answers was close to the real one
    article_first: Share  # Of the real answers that link to an article, it came first.
    article_in_three: Share


@dataclass(frozen=True)
class AnswerMeasures:
    found: Hits
    keyword_search: Hits
    spoke: Share  # cases in which a past answer was near enough to show

    def lines(self) -> list[str]:
        ours, theirs = self.found, self.keyword_search
        lines = [
            f"One of three past answers shared the real answer's rare words in {ours.close} of "
            f"cases; with keyword search, in {theirs.close}. It showed some in {self.spoke}."
        ]
        if ours.article_first.of:
            lines.append(
                f"Where the agent linked to an article, that came first in {ours.article_first} "
                f"and among three in {ours.article_in_three}; with keyword search, in "
                f"{theirs.article_first} and {theirs.article_in_three}."
            )
        return lines
