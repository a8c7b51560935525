"""What the clients of Chatwoot, Zendesk and Zammad share.

Their records go through the readers of `formats`, so a pull gives what an import would.
"""

import hmac
import logging
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from time import time
from typing import ClassVar

from rejoinder.core.answer import Article
from rejoinder.core.conversation import MAX_TEXT_LENGTH, Record, web_address
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.template import Macro
from rejoinder.formats.macros.entries import MacroEntry, macro_of
from rejoinder.formats.records.desk import DeskFormat as DeskReader
from rejoinder.formats.records.fields import has_id, moment, numeric_id, text, word
from rejoinder.formats.records.native import Place
from rejoinder.formats.source import ReadLog, ReadOptions, SkippedError, Spool
from rejoinder.helpdesks.contract import MALFORMED, MalformedError, Ticket
from rejoinder.helpdesks.http import Api, RefusedError
from rejoinder.helpdesks.notes import Note, PublicNoteError, answered_by, write_note

_MAX_SIGNATURE_AGE = 300  # seconds, either way, since clocks differ
_log = logging.getLogger("rejoinder")


@dataclass(frozen=True)
class Fetched:
    """A ticket in the desk's own shapes."""

    record: Record
    messages: Sequence[object]
    by_customers: Collection[str]  # ids of messages, since even a private one can be a customer's
    is_open: bool
    assignee: str | None
    team: str | None = None
    team_id: str | None = None
    inbox_id: str | None = None  # The reader takes the inbox's name from `record`.


class Client(ABC):
    reader: ClassVar[type[DeskReader]]
    ticket_path: ClassVar[str]  # between `address` and the key, in the agents' page for a ticket
    notes_are_drafts = False

    def __init__(self, api: Api) -> None:
        self.api = api
        self._leaked_on: str | None = None  # the key of a ticket on which a note became public
        self._report_failure: Callable[[str, RejoinderError], None] | None = None

    @abstractmethod
    def first_page(self) -> Sequence[object]:
        """Fetch the start of the list that `changes` reads."""

    @abstractmethod
    def fetch_record(self, key: str) -> Record:
        """Fetch a ticket's fields. If it is not found they are blank, and its messages decide."""

    @abstractmethod
    def fetch_messages(self, key: str, record: Record) -> Fetched: ...

    @abstractmethod
    def macro_records(self) -> Iterable[object]: ...

    @abstractmethod
    def send_note(self, key: str, note: str) -> bool:
        """Post a private note. Return False if the desk's answer shows it to be public."""

    @property
    def address(self) -> str:
        return str(self.api.base).rstrip("/")

    def check(self) -> bool:
        self.api.attempts = 1
        return bool(self.first_page())

    def ticket(self, key: str) -> Ticket | None:
        if not numeric_id(key):
            return None
        try:
            return self._fetch({**self.fetch_record(key), "id": key}, Counter())
        except MalformedError:
            raise MalformedError(
                f"{self.api.name}'s record of the ticket is malformed. Look at it there. "
                "If every ticket is, check --url and any proxy."
            ) from None

    def key_in_webhook(self, id: object) -> str | None:
        """Return a webhook's ticket key. A missing one is logged, since the desk gets a 200."""
        if not (key := numeric_id(id)):
            _log.warning(
                "A webhook named no ticket by its number, and was ignored. "
                "Check the body that %s is set to send.",
                self.api.name,
            )
        return key

    def skip_unreadable(self, report: Callable[[str, RejoinderError], None]) -> None:
        self._report_failure = report

    def fetch_listed(self, record: Record, skipped: Counter[str]) -> Ticket | None:
        """Fetch the messages of a listed ticket. One that is left out is counted in `skipped`."""
        try:
            return self._fetch(record, skipped)
        except MalformedError:
            skipped[MALFORMED] += 1
        except RejoinderError as error:
            if not self._report_failure:
                raise
            self._report_failure(text(record["id"]), error)
        return None

    def macros(self) -> list[Macro]:
        macros, name = [], self.reader.name
        for record in self.macro_records():
            fields = record if isinstance(record, dict) else {}
            try:
                macros.append(macro_of(MacroEntry.of(name, fields), name, ReadLog()))
            except SkippedError:
                continue
            except InputError as error:
                _log.warning("Macro %s was left out. %s", numeric_id(fields.get("id")), error)
        return macros

    def post_note(self, ticket: Ticket, message: str, note: Note) -> None:
        if not (key := numeric_id(ticket.key)):
            raise InputError(f"{ticket.key!r:.40} is not the number of a ticket.")
        if not self._leaked_on and not self.send_note(key, write_note(message, note)):
            self._leaked_on = key
        if self._leaked_on:
            raise PublicNoteError(
                f"{self.api.name} MADE A NOTE PUBLIC on ticket {self._leaked_on}, so the customer "
                "may have it. Delete it there, and check the account's permissions and any proxy. "
                "No more notes are posted until a restart."
            )

    def close(self) -> None:
        self.api.close()

    def as_list(self, value: object, what: str) -> list[object]:
        if not isinstance(value, list):
            name = self.api.name
            raise MalformedError(f"{self.address} gave no list of {what} as {name}'s. Check --url.")
        return value

    def as_records(self, value: object, what: str) -> list[Record]:
        """Check that every item of a list is an object with an id."""
        records = [each for each in self.as_list(value, what) if has_id(each)]
        if records != value:
            raise MalformedError(f"{self.api.name}'s list of {what} is malformed.")
        return records

    def _fetch(self, record: Record, skipped: Counter[str]) -> Ticket | None:
        key = text(record["id"])
        try:
            fetched = self.fetch_messages(key, record)
        except RefusedError as error:
            if error.status not in (404, 410):
                raise
            skipped["the ticket has been deleted"] += 1
            return None
        log, place = ReadLog(skipped=skipped), Place(f"ticket {key}", 1)
        with closing(Spool()) as spool:
            reader = self.reader(ReadOptions(), log, spool)
            if fetched.messages and not any(
                isinstance(message, dict) and not reader.has_unknown_sender(message)
                for message in fetched.messages
            ):
                raise MalformedError(MALFORMED)
            reader.collect(fetched.record, place)
            reader.add(reader.ticket(key, place), list(fetched.messages), place)
            if not (read := next(reader.finish_with_keys(), None)):
                return None
        conversation, keys = read
        kept, noted = {}, set()
        for id, message in zip(keys, conversation.messages, strict=True):
            if id not in fetched.by_customers and (answered := answered_by(message)):
                noted.add(answered)
            else:
                kept[id] = message
        url = web_address(f"{self.address}{self.ticket_path}{key}")
        conversation = replace(conversation, messages=tuple(kept.values()), url=url)
        return Ticket(
            key,
            conversation,
            tuple(kept),
            frozenset(noted),
            fetched.is_open,
            fetched.assignee,
            team=fetched.team,
            team_id=fetched.team_id,
            inbox_id=fetched.inbox_id,
        )


def article_of(
    id: str, title: object, url: str | None, body: str, locale: object, *, internal: bool
) -> Article:
    """Make an article of a desk's fields. `locale` is such as en-us or pt_BR."""
    language = re.split("[-_]", word(locale))[0] or None
    heading = " ".join(text(title).split())
    return Article(id, heading, web_address(url), body[:MAX_TEXT_LENGTH], language, internal)


def signature(secret: str, stamp: str, body: bytes, algorithm: str = "sha256") -> bytes:
    """Return the HMAC of a webhook's timestamp followed by its body."""
    signed = stamp.encode(errors="replace") + body
    return hmac.digest(secret.encode(errors="replace"), signed, algorithm)


def is_genuine(given: str, expected: str, stamp: str | None = None) -> bool:
    """Check a webhook's signature, and that its time is recent if the desk signs one."""
    if stamp is not None:
        at = moment(stamp)
        if not at or abs(time() - datetime.fromisoformat(at).timestamp()) > _MAX_SIGNATURE_AGE:
            return False
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
