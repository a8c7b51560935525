"""What an agent did with the suggestions, and its shape as a JSON record."""

from dataclasses import dataclass
from typing import Literal, get_args

from rejoinder.conversation import Record, Request, optional_text, texts_of
from rejoinder.errors import InputError

Outcome = Literal["shown", "used", "edited", "dismissed"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
_MOST_SHOWN = 20
_ID_LENGTH = 64


@dataclass(frozen=True)
class Feedback:
    request: Request
    outcome: Outcome
    shown: tuple[str, ...] = ()  # suggestions' ids
    suggestion: str | None = None  # the id of the one that was used, edited or dismissed
    text: str | None = None  # what the agent finally sent

    def __post_init__(self) -> None:
        if self.outcome not in OUTCOMES:
            raise InputError(
                f'"outcome" is {self.outcome!r:.40}; use one of {", ".join(OUTCOMES)}.'
            )
        if self.outcome in ("used", "edited") and not self.suggestion:
            raise InputError(f'Say which was {self.outcome}: give its id as "suggestion".')
        if self.outcome == "edited" and not (self.text or "").strip():
            raise InputError('Say what it was edited to: give the reply as sent as "text".')
        if len(self.shown) > _MOST_SHOWN or any(len(key) > _ID_LENGTH for key in self.shown):
            raise InputError(f'"shown" must be the ids of at most {_MOST_SHOWN} suggestions.')

    @classmethod
    def of(cls, record: "Record | Feedback") -> "Feedback":
        """A record is the request, with these fields added."""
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
        )
