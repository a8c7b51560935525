"""Chat logs: "messages" with user and assistant roles."""

from collections.abc import Iterable
from typing import ClassVar

from rejoinder.core.conversation import Conversation, Record
from rejoinder.formats.records.fields import at, text, word
from rejoinder.formats.records.format import Place
from rejoinder.formats.records.native import Native

_ROLES = dict.fromkeys(("user", "human"), "customer") | dict.fromkeys(
    ("assistant", "gpt", "chatgpt", "model"), "agent"
)
_MACHINERY = {"system", "developer", "tool", "function", "function_call", "observation"}


class Chat(Native):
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
            said = _said(turn.get("content", turn.get("value", turn.get("text"))))
            if role in _MACHINERY or (turn.get("tool_calls") and not said):
                continue
            if said == "":
                self.log.skip("the message has no text, as with a bare attachment", *place)
                continue
            author = turn.get("author") or turn.get("name")
            messages.append(turn | {"role": _ROLES.get(role, role), "text": said, "author": author})
        return super().read({**record, "messages": messages}, place)


def _is_turn(turn: object) -> bool:
    return isinstance(turn, dict) and (
        ("role" in turn and ("content" in turn or word(turn["role"]) in _ROLES))
        or ("from" in turn and "value" in turn)
    )


def _said(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, (text(part) or text(at(part, "text")) for part in content)))
    return text(content) or text(at(content, "text"))
