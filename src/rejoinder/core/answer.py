"""What `answers` and `search` find: past answers, articles and templates."""

from dataclasses import asdict, dataclass
from typing import Any

from rejoinder.core.template import State

SHOWN = 3  # at once, of each kind of help: suggestions, past answers and articles


@dataclass(frozen=True)
class PastAnswer:
    """What an agent told another customer, with details cut. It is for reference."""

    id: str  # for feedback
    conversation: str  # the id of the ticket that it is from
    question: str
    text: str  # Brackets stand where a detail was cut, and […] where a remark was.
    confidence: float  # the chance that the reply will share its rare words; in a search, relevance
    date: str | None = None  # such as 2026-03-02
    url: str | None = None  # the ticket in its help desk
    worked: bool = False  # The customer said so.
    solved: bool = False  # It was the last answer of a solved ticket.


@dataclass(frozen=True)
class ArticleMatch:
    """An article of the help centre that fits the question."""

    id: str
    title: str
    url: str | None
    passage: str  # the part that fits best, as plain text
    confidence: float  # its share among the articles, lowered when none is near
    internal: bool = False  # not to be linked or quoted to a customer


@dataclass(frozen=True)
class TemplateMatch:
    """A template that a search found."""

    id: str
    title: str
    text: str
    state: State
    confidence: float  # relevance, from 0 to 1


@dataclass(frozen=True)
class Answers:
    """Each list has the best first."""

    tickets: tuple[PastAnswer, ...] = ()
    articles: tuple[ArticleMatch, ...] = ()
    notice: str | None = None  # what limits the result, such as having no encoder


@dataclass(frozen=True)
class SearchResults(Answers):
    templates: tuple[TemplateMatch, ...] = ()


@dataclass(frozen=True)
class Article:
    id: str
    title: str
    url: str | None  # http or https, or else None
    text: str  # plain text or Markdown; a line that begins with # is a heading
    language: str | None = None  # ISO 639-1
    internal: bool = False  # for agents' eyes, and not for customers

    def to_record(self) -> dict[str, Any]:
        return asdict(self)

    def summary(self) -> dict[str, Any]:
        """Return the record with the text's length in place of the text."""
        record = self.to_record()
        record["length"] = len(record.pop("text"))
        return record
