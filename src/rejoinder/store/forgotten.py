"""Remembering what was erased, so that a later import cannot bring it back.

Only salted digests are kept: enough to recognise an id, an address or a text, not to read one.
"""

import hashlib
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence

import sqlalchemy as sa

from rejoinder.conversation import Conversation
from rejoinder.store.conversations import by_id
from rejoinder.store.tables import forgotten as table
from rejoinder.text.customers import ways_to_name
from rejoinder.text.lexicon import terms
from rejoinder.text.names import author_name
from rejoinder.text.tokens import is_unspaced, words

_KINDS = ("salt", "id", "customer", "before", "content")
# How many telling words of a customer's make part of a conversation, or all, theirs alone.
_IN_PART, _IN_WHOLE = 12, 3
_IDENTIFIER = re.compile(r"\d{5}|\w@\w")


class Forgotten:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._values: dict[str, set[str]] = {kind: set() for kind in _KINDS}
        for kind, value in connection.execute(sa.select(table)):
            self._values[kind].add(value)

    def __len__(self) -> int:
        return sum(map(len, self._values.values()))

    def covers(self, conversation: Conversation) -> bool:
        if not self._values["salt"]:
            return False
        if self._digest(conversation.id) in self._values["id"]:
            return True
        if conversation.ended_before(max(self._values["before"], default="")):
            return True
        if self._values["content"] and self._content(conversation) & self._values["content"]:
            return True
        customers = self._values["customer"]
        names = ways_to_name(conversation) if customers else ()
        return any(self._digest(name) in customers for name in names)

    def add(
        self, erased: Sequence[Conversation], customers: Iterable[str], before: str | None
    ) -> None:
        """Call this once the conversations have been deleted."""
        if not self._values["salt"]:
            self._insert("salt", {secrets.token_hex(16)})
        self._insert("id", {self._digest(conversation.id) for conversation in erased})
        content = {digest for conversation in erased for digest in self._content(conversation)}
        for other in by_id(self._connection) if content else ():
            content -= self._content(other)  # What others wrote too, such as a form's wording.
        self._insert("content", content)
        self._insert("customer", set(map(self._digest, customers)))
        self._insert("before", {before} if before else set())

    def _insert(self, kind: str, values: set[str]) -> None:
        if new := values - self._values[kind]:
            self._connection.execute(table.insert(), [{"kind": kind, "value": v} for v in new])
            self._values[kind] |= new

    def _content(self, conversation: Conversation) -> set[str]:
        return set(map(self._digest, _distinctive(conversation)))

    def _digest(self, text: str) -> str:
        return hashlib.sha256(f"{min(self._values['salt'])}{text}".encode()).hexdigest()


def _distinctive(conversation: Conversation) -> Iterator[str]:
    """Yield what another export of this conversation would share, and no other conversation."""
    spoken = [m for m in conversation.messages if m.role in ("customer", "agent")]
    texts = [" ".join(words(message.text)) for message in spoken]
    told: set[str] = set()
    opening = 0
    for count, (message, text) in enumerate(zip(spoken, texts, strict=True), 1):
        if message.role != "customer":
            continue
        told |= (own := set(terms(message.text)))
        if _weight(own) >= _IN_PART:
            yield text
        if message.time and count == 1 and (name := author_name(message.author)):
            yield f"{name} {message.time} {text}"
        has_identifier = len(told) > 1 and _IDENTIFIER.search(message.text)
        if not opening and (_weight(told) >= _IN_PART or has_identifier):
            opening = count + 1  # With its answer, since many may open with one question.
            yield "\n".join(texts[:opening])
    if _weight(told) >= _IN_WHOLE and len(spoken) > 1:
        yield "\n".join(texts)
    if told and conversation.started and not conversation.started.endswith(":00Z"):
        yield "\n".join([conversation.started, *texts])


def _weight(told: set[str]) -> float:
    """A word in an unspaced script gives several terms."""
    return sum(0.25 if is_unspaced(term) else 1 for term in told)
