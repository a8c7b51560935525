"""Bringing two exports of one conversation together, so that neither loses a message."""

from collections import Counter
from dataclasses import replace

from rejoinder.conversation import Conversation, Message

Messages = tuple[Message, ...]


def merge(old: Conversation, new: Conversation) -> Conversation | None:
    """Return None if the two have nothing in common but their id."""
    is_dated = all(message.time for message in old.messages + new.messages)
    messages = (_by_time if is_dated else _by_text)(old.messages, new.messages)
    if messages is None:
        return None
    return replace(
        new,
        messages=messages,
        subject=new.subject or old.subject,
        tags=new.tags or old.tags,
        inbox=new.inbox or old.inbox,
        language=new.language or old.language,
    )


def _by_time(old: Messages, new: Messages) -> Messages:
    """A new message with an old one's time and role is that message, perhaps corrected."""
    before, after = (Counter((m.time, m.role) for m in side) for side in (old, new))
    same = {(m.time, m.role, m.text) for m in new}
    kept = [
        m
        for m in old
        if before[m.time, m.role] > after[m.time, m.role] and (m.time, m.role, m.text) not in same
    ]
    if not kept:
        return new
    if len(kept) + len(new) == len(old):  # an older or narrower export
        return old
    return tuple(sorted([*kept, *new], key=lambda message: message.time or ""))


def _by_text(old: Messages, new: Messages) -> Messages | None:
    before, after = ([(m.role, m.text) for m in side] for side in (old, new))
    remaining = iter(before)
    if len(after) < len(before) and all(message in remaining for message in after):
        return old
    if old and set(before).isdisjoint(after):
        return None
    for start in range(1, len(before)):  # The new export may begin partway through.
        if after[0] != before[0] and before[start:] == after[: len(before) - start]:
            return old[:start] + new
    return new
