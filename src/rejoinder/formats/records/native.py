"""Rejoinder's own records."""

import re
from collections.abc import Iterable
from dataclasses import replace

from rejoinder.core.conversation import Conversation, Record
from rejoinder.core.errors import InputError
from rejoinder.formats.records.fields import link, moment, text, word
from rejoinder.formats.records.format import Format, Place


class Native(Format):
    name = "native"

    def recognises(self, record: Record) -> bool:
        return "messages" in record

    def read(self, record: Record, place: Place) -> Iterable[Conversation]:
        record = dict(record)
        if isinstance(record["messages"], list):
            record["messages"] = [_tidied(message) for message in record["messages"]]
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


def _tidied(message: object) -> object:
    if not isinstance(message, dict):
        return message
    time = message.get("time")
    return message | {"role": word(message.get("role")), "time": time and (moment(time) or time)}


def _without_values(error: str) -> str:
    """Make the same fault read the same in every record, so that the summary can count it."""
    error = re.sub(r"^Message \d+: |, not .*|\.$", "", error)
    return re.sub(r'^("role"|"time") is .*;', r"\1 is missing or unknown;", error)
