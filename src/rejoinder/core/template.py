"""Templates, and the curation: the templates together with the lead's rules."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal, Self, get_args

from rejoinder.core.rules import Rules, version_of, with_tuples

State = Literal["unreviewed", "approved", "blocked", "proposed", "rejected"]
STATES: tuple[State, ...] = get_args(State)
PROPOSAL_STATES: tuple[State, ...] = ("proposed", "rejected")  # Neither changes any suggestion.
MACRO_STATES: tuple[State, ...] = ("unreviewed", "approved", "blocked")  # Only we may propose.
Origin = Literal["mined", "added", "imported", "answer"]  # The last is one ticket's answer.

OUR_EXPORT = "rejoinder"
MAX_TEMPLATE_LENGTH = 20_000
MAX_TEMPLATES = 20_000
CACHED_TEMPLATES = 2 * MAX_TEMPLATES  # Every change reads them all again, with former wordings.
# Any slot, a lead's own too, but no code such as [^0-9], [a-z], [0] or row[key]. The console's
# slots.js has the same rule.
BRACKETED = re.compile(
    r"(?:(?<![A-Za-z0-9_])|(?=\[(?:\w+ |(?:amount|date|time|number|code|reference|link)\])))"
    r"""\[(?![\s^:"'-]|\W?(?:[aA]-[zZfF]|\d-\d)|[^\]\n]{0,40}\\)"""
    r"(?=[^\]\n]{0,40}(?:[A-Za-z]{2}|[^\x00-\x7f]))([^\[\]\n]{1,40})\]"
)


@dataclass(frozen=True)
class Scope:
    """Where a template is offered. An empty field means everywhere."""

    inboxes: tuple[str, ...] = ()
    teams: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()  # ISO 639-1

    def admits(
        self,
        inbox: str | None,
        team: str | None,
        language: str | None,
        inbox_id: str | None = None,
        team_id: str | None = None,
    ) -> bool:
        """Say whether a request is in scope. Only its language may be unknown."""
        return (
            (_is_among(inbox, self.inboxes) or inbox_id in self.inboxes)
            and (_is_among(team, self.teams) or team_id in self.teams)
            and (language is None or _is_among(language, self.languages))
        )


EVERYWHERE = Scope()


@dataclass(frozen=True)
class Usage:
    """How often the history holds a template's wording, or nearly so."""

    count: int = 0  # as of the last mining
    by_agent: Mapping[str, int] = field(default_factory=dict)
    last_used: str | None = None
    examples: tuple[str, ...] = ()  # the ids of a few recent conversations


@dataclass(frozen=True)
class Disagreement:
    """A past answer to the same problem that says something else."""

    text: str
    conversation: str
    date: str | None = None  # such as 2026-03-02


@dataclass(frozen=True)
class Problem:
    """What customers asked, in tickets that one template answers. Every text has details cut."""

    question: str
    sources: tuple[str, ...]  # the ids of some of those tickets, that of the answer first
    wordings: tuple[str, ...] = ()  # other ways in which it was asked
    asked: int = 1  # in how many tickets
    asked_lately: int = 1  # in the history's last 90 days, or its last quarter if it has no dates
    article: str | None = None  # the id of one that already covers it
    disagreements: tuple[Disagreement, ...] = ()

    @property
    def questions(self) -> tuple[str, ...]:
        """Its question, and then the other wordings."""
        return self.question, *self.wordings

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        others = tuple(Disagreement(**other) for other in record["disagreements"])
        fields: dict[str, Any] = with_tuples(record) | {"disagreements": others}
        return cls(**fields)


@dataclass(frozen=True)
class Original:
    """A macro as it was written, which is kept so that it can be exported unchanged."""

    format: str = ""  # a desk's name, csv, json, or OUR_EXPORT
    id: str = ""  # in its desk or file
    text: str = ""  # with its markup and placeholders
    record: Mapping[str, Any] = field(default_factory=dict)  # all its fields, in a desk's format


@dataclass(frozen=True)
class Macro:
    """A canned reply as a file or a help desk holds it, with its placeholders as our slots."""

    title: str
    text: str
    tags: tuple[str, ...] = ()
    scope: Scope = Scope()
    state: State | None = None  # if the file says
    # Not in the repr, by whose stored digest a pull knows the macros that it has taken.
    original: Original = field(default_factory=Original, repr=False, compare=False)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        parts: dict[str, Any] = {
            "scope": Scope(**with_tuples(record["scope"])),
            "original": Original(**record["original"]),
        }
        return cls(**with_tuples(record) | parts)


@dataclass(frozen=True)
class Template:
    id: str  # that of its first wording as a suggestion, so it outlasts edits and trainings
    text: str
    title: str
    state: State = "unreviewed"
    origin: Origin = "mined"  # "answer" is one ticket's answer.
    tags: tuple[str, ...] = ()
    scope: Scope = Scope()
    former: tuple[str, ...] = ()  # the wordings that edits and merges replaced
    usage: Usage = field(default_factory=Usage)
    covered_by: str | None = None  # the id of a macro that already says this
    is_paragraph: bool = False  # mostly a part of longer replies
    owner: str | None = None  # the agent whose own wording it is, if it is not the team's
    source: str | None = None  # the file or the desk that it was imported from
    changed_by: str | None = None
    changed: str | None = None  # when a person last changed it
    problem: Problem | None = None  # if it began as a past answer, or one was merged into it
    macro: Macro | None = None  # as its source last had it. Where the two differ, a lead edited.
    outdated: tuple[str, ...] = ()  # the statements that changes to the macro took back

    @cached_property
    def version(self) -> str:
        """A digest of what a lead decides on. Counts are left out, since mining renews them."""
        scope = self.scope.inboxes, self.scope.teams, self.scope.languages
        return version_of([self.wordings, self.title, self.state, self.tags, scope, self.outdated])

    @property
    def label(self) -> str:
        """What a message calls it."""
        return f"“{self.title:.60}”"

    @property
    def count(self) -> int:
        return self.usage.count

    @property
    def asked(self) -> tuple[int, int]:
        """In how many tickets its problem was asked about: in all, and lately."""
        return (self.problem.asked, self.problem.asked_lately) if self.problem else (0, 0)

    @property
    def is_proposal(self) -> bool:
        """Whether it is a past answer that waits for approval, or was refused it."""
        return self.state in PROPOSAL_STATES

    @property
    def waiting_state(self) -> State:
        """The state in which it waits for a lead's decision."""
        return "proposed" if self.origin == "answer" else "unreviewed"

    @property
    def is_the_teams(self) -> bool:
        """Whether it is in the team's library. A proposal or an agent's own is, once reviewed."""
        return not self.is_proposal and (not self.owner or bool(self.changed))

    @property
    def is_macro(self) -> bool:
        """Whether it was written or imported, and not taken from the history."""
        return self.origin in ("added", "imported") or self.macro is not None

    @property
    def is_curated(self) -> bool:
        """Say whether it changes what is suggested. One that was only mined is a reply already."""
        if self.origin == "answer":  # It may rest on one ticket, so only a lead's word counts.
            is_macro = self.is_macro and not self.is_proposal
            return is_macro or self.state in ("approved", "blocked")
        if self.is_macro or self.state != "unreviewed":
            return True
        return bool(self.former) or self.scope != EVERYWHERE

    @property
    def wordings(self) -> tuple[str, ...]:
        """Its text, and then those that edits replaced."""
        return self.text, *self.former

    def summary(self) -> dict[str, Any]:
        """Return the record that commands print."""
        return {
            "id": self.id,
            "title": self.title,
            "text": self.text,
            "state": self.state,
            "origin": self.origin,
            "slots": list(dict.fromkeys(BRACKETED.findall(self.text))),
            "count": self.count,
            "agents": len(self.usage.by_agent),
            "by_agent": dict(self.usage.by_agent),
            "last_used": self.usage.last_used,
            "examples": list(self.usage.examples),
            "tags": list(self.tags),
            **{key: list(names) for key, names in asdict(self.scope).items()},
            "former": list(self.former),
            "covered_by": self.covered_by,
            "is_paragraph": self.is_paragraph,
            "owner": self.owner,
            "changed_by": self.changed_by,
            "changed": self.changed,
            "version": self.version,
            "question": self.problem and self.problem.question,
            "problem": self.problem and asdict(self.problem),
        }

    def to_record(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        parts: dict[str, Any] = {
            "scope": Scope(**with_tuples(record["scope"])),
            "usage": Usage(**with_tuples(record["usage"])),
            "problem": record.get("problem") and Problem.from_record(record["problem"]),
            "macro": record.get("macro") and Macro.from_record(record["macro"]),
        }
        return cls(**with_tuples(record) | parts)


@lru_cache(CACHED_TEMPLATES)
def parse_template(record: str) -> Template:
    """Return a stored template: the same object for as long as it is unchanged."""
    return Template.from_record(json.loads(record))


@dataclass(frozen=True)
class Curation:
    templates: tuple[Template, ...] = ()
    rules: Rules = field(default_factory=Rules)


def _is_among(name: str | None, names: tuple[str, ...]) -> bool:
    return not names or (name or "").casefold() in map(str.casefold, names)
