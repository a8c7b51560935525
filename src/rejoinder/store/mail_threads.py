"""Recognising a stored mail thread that a later export calls by another id.

A thread is named after the earliest mail that its export knows of, and that can differ.
"""

import json
from collections import defaultdict

import sqlalchemy as sa

from rejoinder.core.conversation import Conversation
from rejoinder.store import bulk
from rejoinder.store.tables import conversations as table


class MailThreads:
    """Those stored when it is first asked, since one source's threads share no mail."""

    def __init__(self) -> None:
        self._holders: dict[int, list[str]] | None = None
        self._customers: dict[str, set[str | None]] = {}
        self._joined: dict[str, str] = {}

    def sharing_mail_with(self, connection: sa.Connection, thread: Conversation) -> list[str]:
        """Return the ids of the threads stored earlier that hold any of this one's mail."""
        if not _is_mail(thread):
            return []
        if self._holders is None:
            self._holders = self._read(connection)
        if not self._holders:
            return []
        ids = {id for mail in _mails(thread) for id in self._holders.get(mail, ())}
        ours = _customers(thread)

        def is_same_customer(id: str) -> bool:  # One circular may open many threads in a second.
            theirs = self._customers[id]
            return bool(ours & theirs) or (len(ids) == 1 and bool(ours) != bool(theirs))

        return sorted({self._current(id) for id in ids if is_same_customer(id)})

    def rename(self, id: str, joined_to: str) -> None:
        self._joined[id] = joined_to

    def _current(self, id: str) -> str:
        while id in self._joined:
            id = self._joined[id]
        return id

    def _read(self, connection: sa.Connection) -> dict[int, list[str]]:
        holders = defaultdict(list)
        query = sa.select(table.c.record).where(table.c.id.contains("@"))
        for (record,) in bulk.streamed(connection, query):
            if _is_mail(thread := Conversation.from_record(json.loads(record))):
                self._customers[thread.id] = _customers(thread)
                for mail in _mails(thread):
                    holders[mail].append(thread.id)
        return holders


def _is_mail(conversation: Conversation) -> bool:
    return "@" in conversation.id and all("@" in (m.contact or "") for m in conversation.messages)


def _mails(thread: Conversation) -> set[int]:
    return {hash((m.contact, m.time or thread.subject, m.text)) for m in thread.messages}


def _customers(thread: Conversation) -> set[str | None]:
    return {message.contact for message in thread.messages if message.role == "customer"}
