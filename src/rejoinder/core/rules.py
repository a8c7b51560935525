"""The lead's rules: what may be shown, and whose details are whose."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from rejoinder.core.errors import InputError

MIN_CUSTOMERS = 3
ALL_INBOXES = "*"
_ORIGIN = re.compile(r"(https?)://([a-z0-9-]+(?:\.[a-z0-9-]+)*)(?::([0-9]{1,5}))?/?")
_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Privacy:
    min_customers: int = MIN_CUSTOMERS  # who must have been sent a wording before it is suggested
    never_personal: tuple[str, ...] = ()  # terms and domains
    approved: tuple[str, ...] = ()  # the texts of approved templates, whose details are the team's


DEFAULT_PRIVACY = Privacy()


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
    least_confidence: float = 0.12  # Suggestions are shown only if theirs add up to this.
    open_inboxes: tuple[str, ...] = ()  # Agents may see their past answers. "" is for no inbox.
    min_customers: int = MIN_CUSTOMERS  # to whom a wording must have gone
    never_personal: tuple[str, ...] = ()  # terms and domains that are never cut out
    frame_origins: tuple[str, ...] = ()  # the other sites that may frame the panel
    changed_by: str | None = None
    changed: str | None = None

    @property
    def version(self) -> str:
        """A digest that differs whenever any rule does."""
        return version_of(asdict(replace(self, changed_by=None, changed=None)))

    def __str__(self) -> str:
        lines = [
            f"Approved templates only: {'yes' if self.approved_only else 'no'}",
            f"Least confidence: {self.least_confidence:g}",
            f"Agents may see past answers from: {self._opened()}",
            f"Customers that a wording must have gone to: {self.min_customers}",
            *(f"Never personal: {term}" for term in self.never_personal),
            *(f"Blocked phrase: {phrase}" for phrase in self.blocked_phrases),
            *(f"May frame the panel: {origin}" for origin in self.frame_origins),
        ]
        for topic in self.stop_topics:
            response = f"offer only {topic.escalation}" if topic.escalation else "stay silent"
            lines.append(f"Stop topic {topic.name} ({response}): {', '.join(topic.phrases)}")
        return "\n".join(lines)

    def _opened(self) -> str:
        if ALL_INBOXES in self.open_inboxes:
            return "all inboxes"
        return ", ".join(name or "tickets without an inbox" for name in self.open_inboxes) or "none"

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        fields = with_tuples(record)
        topics = fields.pop("stop_topics", ())
        return cls(**fields, stop_topics=tuple(StopTopic(**with_tuples(t)) for t in topics))


def origin_of(given: str) -> str:
    """Spell an origin as a browser would. It is then safe in a content policy or a page."""
    match = _ORIGIN.fullmatch(given.strip().lower())
    if not match or not 0 < int(match[3] or 1) < 2**16:
        raise InputError(
            f"{given!r:.80} is not one origin, such as https://chat.example.com: "
            "a scheme, a host name and perhaps a port, with no path or wildcard."
        )
    scheme, host, port = match.groups()
    is_default = port is None or int(port) == _DEFAULT_PORTS[scheme]
    return f"{scheme}://{host}" if is_default else f"{scheme}://{host}:{int(port)}"


def version_of(fields: object) -> str:
    """Return a digest of JSON values. It is the same in every process, so none need be stored."""
    return hashlib.sha256(json.dumps(fields).encode()).hexdigest()[:16]


def with_tuples(record: Mapping[str, Any]) -> dict[str, Any]:
    return {k: tuple(value) if isinstance(value, list) else value for k, value in record.items()}
