"""What an agent did with the help that was shown, and its shape as a JSON record."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from rejoinder.core.conversation import (
    MAX_TEXT_LENGTH,
    Record,
    Request,
    as_text,
    optional_text,
    texts_of,
)
from rejoinder.core.errors import InputError

Outcome = Literal["shown", "used", "edited", "dismissed"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
AnswerOutcome = Literal["opened", "inserted", "dismissed"]
ANSWER_OUTCOMES: tuple[AnswerOutcome, ...] = get_args(AnswerOutcome)
Kind = Literal["answer", "article"]
KINDS: tuple[Kind, ...] = get_args(Kind)
InsertionKind = Literal["suggestion", "answer", "article", "draft"]
INSERTION_KINDS: tuple[InsertionKind, ...] = get_args(InsertionKind)
_MAX_ITEM_LENGTH = 2000
_MAX_SHOWN = _MAX_INSERTED = 20
_MAX_ID_LENGTH, _MAX_EVENT_ID_LENGTH = 64, 128


@dataclass(frozen=True)
class AnswerFeedback:
    """What an agent did with a past answer or an article."""

    request: Request
    outcome: AnswerOutcome
    kind: Kind
    item: str  # its id
    event_id: str | None = None  # The client chooses it, and it is counted once.

    @classmethod
    def of(cls, record: Record) -> "AnswerFeedback":
        """Read a record: the request, with "outcome" and either "answer" or "article" added."""
        given = [(kind, item) for kind in KINDS if (item := optional_text(record, kind))]
        if len(given) != 1 or len(given[0][1]) > _MAX_ITEM_LENGTH:
            raise InputError('Give one id from `answers`, as either "answer" or "article".')
        if (outcome := record.get("outcome")) not in ANSWER_OUTCOMES:
            choices = ", ".join(ANSWER_OUTCOMES)
            raise InputError(f'"outcome" is {outcome!r:.40}; here use one of {choices}.')
        return cls(Request.of(record), outcome, *given[0], _event_id(record))


class Vote(NamedTuple):
    """An `AnswerFeedback` as it is kept: with none of the customer's text."""

    agent: str | None
    conversation: str | None
    kind: Kind
    item: str
    outcome: AnswerOutcome
    terms: tuple[int, ...]  # hashes of a few of the question's stems
    event_id: str | None = None


class Insertion(NamedTuple):
    """Text that was put into the reply box for the agent. It is only counted, and never stored."""

    kind: InsertionKind
    text: str
    id: str | None = None  # of a suggestion or a template


@dataclass(frozen=True)
class Feedback:
    """What an agent did with the suggestions for one request."""

    request: Request
    outcome: Outcome
    shown: tuple[str, ...] = ()  # suggestions' ids
    suggestion: str | None = None  # the id of the one that was used, edited or dismissed
    text: str | None = None  # what the agent finally sent
    event_id: str | None = None  # The client chooses it, and it is counted once.
    inserted: tuple[Insertion, ...] | None = None  # None if the client does not say
    completed: int = 0  # how many characters of `text` were taken from grey-text completion

    def __post_init__(self) -> None:
        if self.outcome not in OUTCOMES:
            raise InputError(
                f'"outcome" is {self.outcome!r:.40}; use one of {", ".join(OUTCOMES)}.'
            )
        if self.outcome in ("used", "edited") and not self.suggestion:
            raise InputError(f'Say which was {self.outcome}: give its id as "suggestion".')
        if self.outcome == "edited" and not (self.text or "").strip():
            raise InputError('Say what it was edited to: give the reply as sent as "text".')
        if len(self.shown) > _MAX_SHOWN or any(len(key) > _MAX_ID_LENGTH for key in self.shown):
            raise InputError(f'"shown" must be the ids of at most {_MAX_SHOWN} suggestions.')
        if type(self.completed) is not int or not 0 <= self.completed <= MAX_TEXT_LENGTH:
            raise InputError(
                f'"completed" is {self.completed!r:.40}; give a whole number of characters, from '
                f"0 to {MAX_TEXT_LENGTH:,}."
            )

    @classmethod
    def of(cls, record: "Record | Feedback") -> "Feedback":
        """Read a record: the request, with these fields added."""
        if isinstance(record, Feedback):
            return record
        if isinstance(record, str):
            raise InputError('Feedback is an object: the request, with "outcome" added.')
        return cls(
            request=Request.of(record),
            outcome=record.get("outcome", "missing"),
            shown=texts_of(record, "shown") if record.get("shown") is not None else (),
            suggestion=optional_text(record, "suggestion"),
            text=optional_text(record, "text"),
            event_id=_event_id(record),
            inserted=_insertions(record.get("inserted")),
            completed=0 if record.get("completed") is None else record["completed"],
        )


def read_feedback(record: "Record | Feedback | AnswerFeedback") -> Feedback | AnswerFeedback:
    """Read a record of either kind. One that names an answer or an article is about that."""
    if isinstance(record, AnswerFeedback):
        return record
    if isinstance(record, Mapping) and any(record.get(kind) is not None for kind in KINDS):
        return AnswerFeedback.of(record)
    return Feedback.of(record)


def _event_id(record: Record) -> str | None:
    if (id := optional_text(record, "event_id")) and len(id) > _MAX_EVENT_ID_LENGTH:
        raise InputError(f'"event_id" is over {_MAX_EVENT_ID_LENGTH} characters long; use a UUID.')
    return id


def _insertions(given: object) -> tuple[Insertion, ...] | None:
    if given is None:
        return None
    if not isinstance(given, list | tuple) or len(given) > _MAX_INSERTED:
        raise InputError(f'"inserted" must be a list of at most {_MAX_INSERTED} objects.')
    return tuple(map(_insertion, given))


def _insertion(record: object) -> Insertion:
    if not isinstance(record, Mapping) or record.get("kind") not in INSERTION_KINDS:
        choices = ", ".join(INSERTION_KINDS)
        raise InputError(f'Each of "inserted" needs a "text", and a "kind": one of {choices}.')
    id = optional_text(record, "id") if record["kind"] == "suggestion" else None
    if id and len(id) > _MAX_ID_LENGTH:
        raise InputError(f'In "inserted", {id!r:.40} is too long to be the id of a suggestion.')
    return Insertion(record["kind"], as_text(record.get("text"), "text"), id)
