"""Greetings before a customer's first request, which must not decide whether it is answered.

A ranker is unsure of a context that its history never shows, such as a bare question where chats
open with "How can I help?". So a first request is also read behind the team's usual greetings.
"""

from dataclasses import dataclass
from itertools import dropwhile

from rejoinder.core.conversation import Message
from rejoinder.examples.context import Context
from rejoinder.text.languages import pattern
from rejoinder.text.meaning import is_pleasantry

_HELLO = pattern(r"(?i)\W*<names.greetings>\W*")
_MAX_LENGTH = 100


@dataclass(frozen=True)
class Greetings:
    """What usually comes before the first request. Either may be empty."""

    customer: str = ""
    team: str = ""

    def before(self, request: tuple[str, ...], context: Context) -> Context:
        """Return the context of a first request, with these greetings in place of its own."""
        messages = [Message("customer", self.customer), Message("agent", self.team)]
        messages += (Message("customer", text) for text in request)
        return Context.of(messages, "".join(context.subject))


def first_request(context: Context) -> tuple[str, ...]:
    """Return the customer's latest messages, if only greetings came before them, or else none.

    All that the team says before the customer has asked for anything counts as a greeting.
    """
    if not context.awaits_reply or not all(map(_is_greeting, context.earlier)):
        return ()
    request = tuple(dropwhile(_is_greeting, context.latest))
    opening = next(dropwhile(_is_greeting, context.opening), None)
    return request if request and opening in (None, request[0]) else ()


def _is_greeting(text: str) -> bool:
    return len(text) <= _MAX_LENGTH and (is_pleasantry(text) or bool(_HELLO.fullmatch(text)))
