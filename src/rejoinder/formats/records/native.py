"""The contract of a JSON format, and the formats in which one record is a whole conversation."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

from rejoinder.core.conversation import ROLES, Conversation, Record
from rejoinder.core.errors import InputError
from rejoinder.formats.records.fields import at, link, moment, text, word
from rejoinder.formats.source import ReadLog, ReadOptions, Spool

_CHAT_ROLES = dict.fromkeys(("user", "human"), "customer")
_CHAT_ROLES |= dict.fromkeys(("assistant", "gpt", "chatgpt", "model"), "agent")
_TOOL_ROLES = {"system", "developer", "tool", "function", "function_call", "observation"}


class Place(NamedTuple):
    source: str
    line: int


@dataclass(eq=False)
class Format(ABC):
    """A reader of one kind of JSON record. One instance reads all of an import's files."""

    name: ClassVar[str]
    options: ReadOptions
    log: ReadLog
    spool: Spool

    @abstractmethod
    def recognises(self, record: Record) -> bool: ...

    @abstractmethod
    def read(self, record: Record, place: Place) -> Iterable[Conversation]:
        """Return the conversations that the record holds whole."""

    def finish(self) -> Iterable[Conversation]:
        """Return the conversations that had to wait for every file."""
        return ()


class Native(Format):
    """Rejoinder's own records."""

    name = "native"

    def recognises(self, record: Record) -> bool:
        return "messages" in record

    def read(self, record: Record, place: Place) -> Iterable[Conversation]:
        record = dict(record)
        if isinstance(record["messages"], list):
            record["messages"] = [_respelled(message) for message in record["messages"]]
        record["id"] = text(record.get("id")) or record.get("id")
        record["status"], record["url"] = word(record.get("status")), link(record.get("url"))
        try:
            conversation = Conversation.from_record(record)
        except InputError as error:
            self.log.skip(_without_values(str(error)), *place)
            return ()
        if all(message.time for message in conversation.messages):
            in_order = sorted(conversation.messages, key=lambda message: message.time or "")
            conversation = replace(conversation, messages=tuple(in_order))
        return (conversation,)


class Chat(Native):
    """Chat logs: "messages" with user and assistant roles."""

    name = "chat"
    turns_key: ClassVar[str] = "messages"

    def recognises(self, record: Record) -> bool:
        turns = record.get(self.turns_key)
        return isinstance(turns, list) and any(map(_is_turn, turns))

    def read(self, record: Record, place: Place) -> Iterable[Conversation]:
        messages = []
        for turn in record[self.turns_key]:
            if not isinstance(turn, dict):
                messages.append(turn)  # for the native check to report
                continue
            role = word(turn.get("role") or turn.get("from"))
            said = _content_text(turn.get("content", turn.get("value", turn.get("text"))))
            if role in _TOOL_ROLES or (turn.get("tool_calls") and not said):
                continue
            if said == "":
                self.log.skip("the message has no text, as with a bare attachment", *place)
                continue
            role, author = _CHAT_ROLES.get(role, role), turn.get("author") or turn.get("name")
            messages.append(turn | {"role": role, "text": said, "author": author})
        return super().read({**record, "messages": messages}, place)


class ShareGpt(Chat):
    """A chat log whose "conversations" are turns with "from" and "value"."""

    name = "sharegpt"
    turns_key = "conversations"


def _respelled(message: object) -> object:
    """Respell a message's role and time as `Conversation.from_record` requires."""
    if not isinstance(message, dict):
        return message
    if not (time := message.get("time")) and message.get("role") in ROLES:
        return message
    return message | {"role": word(message.get("role")), "time": time and (moment(time) or time)}


def _without_values(error: str) -> str:
    """Make the same fault read the same in every record, so that the summary can count it."""
    error = re.sub(r"^Message \d+: |, not .*|\.$", "", error)
    return re.sub(r'^("role"|"time") is .*;', r"\1 is missing or unknown;", error)


def _is_turn(turn: object) -> bool:
    if not isinstance(turn, dict):
        return False
    if ("role" in turn and "content" in turn) or ("from" in turn and "value" in turn):
        return True
    role = turn.get("role")
    return role not in ROLES and word(role) in _CHAT_ROLES  # The first test is much quicker.


def _content_text(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, (text(part) or text(at(part, "text")) for part in content)))
    return text(content) or text(at(content, "text"))
