"""Conversations, requests and suggestions, and their shapes as JSON records."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, get_args

from rejoinder.core.errors import InputError

Role = Literal["customer", "agent", "note", "bot", "system"]
ROLES: tuple[Role, ...] = get_args(Role)
Record = Mapping[str, Any]

MAX_TEXT_LENGTH = 2_000_000
MAX_CANDIDATES = 10_000
_SOLVED = frozenset({"solved", "resolved", "closed", "done", "completed"})
_WEB_ADDRESS = re.compile(r"(?i)https?://[^\s/?#\x00-\x1f\x7f][^\x00-\x1f\x7f]{0,2000}")
_PLACEHOLDER_TIMES = frozenset(f"{year}-01-01T00:00:00Z" for year in (1980, 2000, 2001))
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Message:
    role: Role
    text: str
    author: str | None = None
    time: str | None = None  # ISO 8601, in UTC
    contact: str | None = None  # the author's e-mail address, handle or id
    raw: str | None = None  # as it was before cleaning, if that differs


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    messages: tuple[Message, ...]
    subject: str | None = None
    tags: tuple[str, ...] = ()
    inbox: str | None = None
    language: str | None = None
    status: str | None = None  # in the help desk's own word, such as "solved"
    url: str | None = None  # the ticket's page in its help desk

    @classmethod
    def from_record(cls, record: object) -> "Conversation":
        """Check and read a record. The id is empty if the record has none."""
        record = _object(record)
        return cls(
            id=optional_text(record, "id") or "",
            messages=_messages(record),
            subject=optional_text(record, "subject"),
            tags=texts_of(record, "tags") if record.get("tags") is not None else (),
            inbox=optional_text(record, "inbox"),
            language=optional_text(record, "language"),
            status=optional_text(record, "status"),
            url=web_address(optional_text(record, "url")),
        )

    def to_record(self, *, raw: bool = False) -> dict[str, Any]:
        record: dict[str, Any] = {"id": self.id}
        record |= _present(subject=self.subject, tags=list(self.tags))
        record |= _present(inbox=self.inbox, language=self.language)
        record |= _present(status=self.status, url=self.url)
        record["messages"] = [
            {"role": m.role, "text": m.text}
            | _present(author=m.author, time=m.time, contact=m.contact, raw=raw and m.raw)
            for m in self.messages
        ]
        return record

    def ended_before(self, moment: str | None) -> bool:
        """Say whether the last dated message is before a moment. With no dates, it is not."""
        ended = max((message.time for message in self.messages if message.time), default=None)
        return bool(moment and ended and ended < moment)

    @property
    def is_solved(self) -> bool:
        return (self.status or "").strip().casefold() in _SOLVED

    @property
    def started(self) -> str | None:
        return next((message.time for message in self.messages if message.time), None)


@dataclass(frozen=True, slots=True)
class Request:
    """A conversation so far, for which a reply is wanted."""

    messages: tuple[Message, ...]
    subject: str | None = None
    agent: str | None = None
    language: str | None = None
    typed: str | None = None  # what the agent has typed so far
    inbox: str | None = None
    team: str | None = None
    id: str | None = None  # of the conversation
    inbox_id: str | None = None  # A help desk gives numbers too, and a scope may use either.
    team_id: str | None = None

    @classmethod
    def of(cls, given: "str | Record | Request") -> "Request":
        """Make a request from a customer's message, a record or another Request."""
        if isinstance(given, Request):
            return given
        if isinstance(given, str):
            return cls((Message("customer", as_text(given, "text")),))
        record = _object(given)
        keys = "subject", "agent", "language", "typed", "inbox", "team", "id", "inbox_id", "team_id"
        return cls(_messages(record), **{key: optional_text(record, key) for key in keys})


@dataclass(frozen=True, slots=True)
class Suggestion:
    id: str  # for feedback and curation; a completion that is no whole reply begins with "phrase-"
    text: str  # Brackets, as in [amount], mark a slot for the agent to fill.
    confidence: float  # the chance that the agent's reply will be close to this one
    check: bool = False  # it asserts or promises something, and no lead has approved it


def candidates_of(request: object) -> tuple[str, ...]:
    """Read the texts that a request wants ranked."""
    candidates = texts_of(request if isinstance(request, Mapping) else {}, "candidates")
    if len(candidates) > MAX_CANDIDATES:
        raise InputError(f"There are over {MAX_CANDIDATES:,} candidates; split the request.")
    return candidates


def texts_of(record: Record, key: str) -> tuple[str, ...]:
    values = record.get(key)
    if not isinstance(values, list | tuple):
        raise InputError(f'"{key}" must be a list of texts, such as ["one", "two"].')
    return tuple(as_text(value, key) for value in values)


def format_time(moment: datetime) -> str:
    """Write a moment in UTC. One without a zone is taken to be in UTC already."""
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="seconds") + "Z"


def known_time(moment: datetime) -> str | None:
    """Write a moment in UTC, or return None for one that programs use to mean "no date"."""
    if not 1970 < moment.year < 2099:
        return None
    time = format_time(moment)
    return None if time in _PLACEHOLDER_TIMES else time


def web_address(text: str | None) -> str | None:
    """Return the text if it is an http or https link, which alone are safe to make live."""
    address = (text or "").strip().replace(" ", "%20")
    return address if _WEB_ADDRESS.fullmatch(address) else None


def now() -> str:
    return format_time(datetime.now(UTC))


def _object(record: object) -> Record:
    if not isinstance(record, Mapping):
        raise InputError('Expected an object such as {"messages": [...]}.')
    return record


def _messages(record: Record) -> tuple[Message, ...]:
    listed = record.get("messages")
    if not isinstance(listed, list | tuple):
        raise InputError('"messages" must be a list of {"role": ..., "text": ...} objects.')
    messages = []
    for number, item in enumerate(listed, 1):
        try:
            messages.append(_message(item))
        except InputError as error:
            raise InputError(f"Message {number}: {error}") from None
    return tuple(messages)


def _message(record: object) -> Message:
    if not isinstance(record, (dict, Mapping)):  # The first is much quicker to check.
        raise InputError('expected an object with "role" and "text".')
    role = record.get("role")
    if role not in ROLES:
        raise InputError(f'"role" is {role!r:.40}; use one of {", ".join(ROLES)}.')
    if len(record) == 2:
        return Message(role, as_text(record.get("text"), "text"))
    return Message(
        role=role,
        text=as_text(record.get("text"), "text"),
        author=optional_text(record, "author"),
        time=_time(record.get("time")),
        contact=optional_text(record, "contact"),
        raw=optional_text(record, "raw"),
    )


def _time(value: object) -> str | None:
    if value is None or value == "":
        return None
    try:
        return known_time(datetime.fromisoformat(str(value)))
    except (ValueError, OverflowError):
        raise InputError(f'"time" is {value!r:.40}; write it as 2026-03-02T09:00:00Z.') from None


def optional_text(record: Record, key: str) -> str | None:
    value = record.get(key)
    if type(value) is int:
        return str(value)
    return None if value is None else as_text(value, key) or None


def as_text(value: object, key: str) -> str:
    if not isinstance(value, str):
        raise InputError(f'"{key}" must be text in quotes, not {value!r:.40}.')
    if len(value) > MAX_TEXT_LENGTH:
        raise InputError(f'"{key}" is over {MAX_TEXT_LENGTH:,} characters long; shorten it.')
    return without_surrogates(value)


def without_surrogates(text: str) -> str:
    """Replace lone surrogates, such as half an emoji in JSON, which no encoding can write."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _present(**fields: object) -> dict[str, object]:
    return {key: value for key, value in fields.items() if value}
