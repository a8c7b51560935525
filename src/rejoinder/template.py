"""Templates, and the rules by which a lead curates what is suggested."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self, get_args

State = Literal["unreviewed", "approved", "blocked"]
STATES: tuple[State, ...] = get_args(State)
Origin = Literal["mined", "added", "imported"]

MAX_TEMPLATE_LENGTH = 20_000
MAX_TEMPLATES = 20_000


@dataclass(frozen=True)
class Scope:
    """Where a template is offered. An empty field means everywhere."""

    inboxes: tuple[str, ...] = ()
    teams: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()  # ISO 639-1

    def admits(self, inbox: str | None, team: str | None, language: str | None) -> bool:
        """A request must name the inbox and the team. Its language may be unknown."""
        return (
            _is_among(inbox, self.inboxes)
            and _is_among(team, self.teams)
            and (language is None or _is_among(language, self.languages))
        )


@dataclass(frozen=True)
class Usage:
    """How often the history holds a template's wording, or nearly so."""

    count: int = 0
    by_agent: Mapping[str, int] = field(default_factory=dict)
    last_used: str | None = None
    examples: tuple[str, ...] = ()  # the ids of a few recent conversations


@dataclass(frozen=True)
class Macro:
    """A canned reply as a file or a help desk holds it, with its placeholders as our slots."""

    title: str
    text: str
    tags: tuple[str, ...] = ()
    scope: Scope = Scope()
    state: State | None = None  # if the file says


@dataclass(frozen=True)
class Template:
    id: str  # that of its first wording as a suggestion, so it outlasts edits and trainings
    text: str
    title: str
    state: State = "unreviewed"
    origin: Origin = "mined"
    tags: tuple[str, ...] = ()
    scope: Scope = Scope()
    former: tuple[str, ...] = ()  # the wordings that edits replaced
    usage: Usage = field(default_factory=Usage)
    covered_by: str | None = None  # the id of a macro that already says this
    is_paragraph: bool = False  # mostly a part of longer replies
    owner: str | None = None  # the agent whose own wording it is, if it is not the team's
    changed_by: str | None = None
    changed: str | None = None  # when a person last changed it

    def to_record(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        parts: dict[str, Any] = {
            "scope": Scope(**_with_tuples(record["scope"])),
            "usage": Usage(**_with_tuples(record["usage"])),
        }
        return cls(**_with_tuples(record) | parts)


@dataclass(frozen=True)
class StopTopic:
    """A subject that needs a person's own judgement, such as an injury."""

    name: str
    phrases: tuple[str, ...]  # as customers put it
    escalation: str | None = None  # the id of the one template that may be offered


@dataclass(frozen=True)
class Rules:
    approved_only: bool = False
    blocked_phrases: tuple[str, ...] = ()
    stop_topics: tuple[StopTopic, ...] = ()

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        topics = tuple(StopTopic(**_with_tuples(topic)) for topic in record["stop_topics"])
        return cls(record["approved_only"], tuple(record["blocked_phrases"]), topics)


@dataclass(frozen=True)
class Curation:
    templates: tuple[Template, ...] = ()
    rules: Rules = Rules()


def _is_among(name: str | None, names: tuple[str, ...]) -> bool:
    return not names or (name or "").casefold() in map(str.casefold, names)


def _with_tuples(record: Mapping[str, Any]) -> dict[str, Any]:
    return {k: tuple(value) if isinstance(value, list) else value for k, value in record.items()}
