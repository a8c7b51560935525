"""FreeScout's REST API, which its API & Webhooks module adds, with that module's key.

It follows the source of FreeScout and of that module, and is tested only against a fake. Other
modules that offer an API have other shapes, and are not supported.
"""

import base64
import os
import re
from collections.abc import Mapping
from functools import partial
from itertools import count

from rejoinder.core.conversation import Record
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.formats.records.fields import at, items, numeric_id, text, word
from rejoinder.formats.records.freescout import FreeScout as FreeScoutReader
from rejoinder.formats.records.freescout import is_discarded
from rejoinder.formats.records.helpscout import name_of
from rejoinder.helpdesks.client import Fetched, is_genuine, signature
from rejoinder.helpdesks.contract import DeskOptions, MalformedError
from rejoinder.helpdesks.http import Api, RefusedError
from rejoinder.helpdesks.listing import Listed, ListingClient, Pages
from rejoinder.helpdesks.notes import as_html

_USER = (
    "$FREESCOUT_USER_ID must be the id of the user who posts the notes: the number after "
    "/users/profile/ in the address bar."
)
_REMEDIES = {
    400: _USER,
    401: "Check that $FREESCOUT_API_KEY is the key under Manage > API & Webhooks.",
    403: "The key lacks permission, or a proxy before FreeScout refuses the request.",
    404: "Check --url, and that the API & Webhooks module is installed and active.",
}
_PAGE_OF_DESK = re.compile(r"(?<![/:])/(?:api|(?:conversation|mailbox)/\d+)(?:/.*)?$")
_PER_PAGE = 100
_OPEN = ("active", "pending")
_NEWEST_FIRST = {"state": "published", "sortField": "updatedAt", "sortOrder": "desc"}


class FreeScout(ListingClient):
    reader = FreeScoutReader
    ticket_path = "/conversation/"  # It takes the id, not the number that agents see.

    def __init__(self, url: str, options: DeskOptions) -> None:
        super().__init__(Api("FreeScout", _PAGE_OF_DESK.sub("", url), _REMEDIES))
        self.api.headers["X-FreeScout-API-Key"] = self.api.credential("FREESCOUT_API_KEY")
        self._mailboxes: dict[str, object] = {}

    def lists(self, only_recent: bool) -> tuple[Pages, Pages]:
        return partial(self._page, (*_OPEN, "closed")), partial(self._page, _OPEN)

    def describe(self, record: Record) -> Listed:
        threads = record.get("threadsCount")
        version = threads and (threads, record.get("status"))
        return Listed.of({"id": record["id"]}, [record.get("updatedAt")], version, _is_open(record))

    def _page(self, statuses: tuple[str, ...], number: int) -> list[object]:
        query = {**_NEWEST_FIRST, "status": ",".join(statuses), "pageSize": str(_PER_PAGE)}
        answer = self.api.get("/api/conversations", {**query, "page": number})
        return self.as_list(at(answer, "_embedded", "conversations"), "conversations")

    def fetch_record(self, key: str) -> Record:
        return {}  # The fields come with the messages.

    def fetch_messages(self, key: str, record: Record) -> Fetched:
        record = self._conversation(key, embed="threads,tags")
        if is_discarded(record):
            raise RefusedError("FreeScout has the conversation as spam, deleted or a draft.", 410)
        threads = self.as_list(at(record, "_embedded", "threads"), "threads")
        theirs = {text(at(t, "id")) for t in threads if at(t, "createdBy", "type") != "user"}
        mailbox, assignee = text(record.get("mailboxId")), record.get("assignee")
        embedded = {"tags": at(record, "_embedded", "tags"), "mailboxes": [self._mailbox(mailbox)]}
        is_team = _is_team(assignee)
        return Fetched(
            {**record, "_embedded": embedded},
            threads,
            theirs,
            _is_open(record),
            None if is_team else name_of(assignee) or None,
            team=text(at(assignee, "firstName")) if is_team else None,
            team_id=text(at(assignee, "id")) if is_team else None,
            inbox_id=mailbox or None,
        )

    def _conversation(self, key: str, embed: str) -> Record:
        record = self.api.get(f"/api/conversations/{key}", {"embed": embed})
        if not isinstance(record, dict) or text(record.get("id")) != key:
            raise MalformedError(f"{self.address} gave no conversation {key}. Check --url.")
        return record

    def _mailbox(self, id: str) -> object:
        """Return a mailbox's record. The list is read again for one that is new."""
        if id not in self._mailboxes:
            found: dict[str, object] = {}
            for number in count(1):
                answer = self.api.get_optional("/api/mailboxes", {"page": number})
                page = {text(at(m, "id")): m for m in items(at(answer, "_embedded", "mailboxes"))}
                if page.keys() <= found.keys():
                    break
                found |= page
            self._mailboxes |= {id: None} | found
        return self._mailboxes[id]

    def macro_records(self) -> list[object]:
        return []  # The API has no saved replies, and no knowledge base.

    def articles(self) -> None:
        return None

    def send_note(self, key: str, note: str) -> bool:
        if not (user := numeric_id(os.environ.get("FREESCOUT_USER_ID", "").strip())):
            raise InputError(_USER)
        record = self._conversation(key, embed="tags")
        # FreeScout would take a first thread of any type for a new mail to the customer.
        if not _is_open(record) or record.get("threadsCount") == 0:
            raise RejoinderError("The conversation is no longer open, so it got no note.")
        # The type "message" goes to the customer. An imported thread notifies nobody.
        body = {"type": "note", "imported": True, "user": int(user), "text": as_html(note)}
        # A thread's CC replaces the conversation's, even if the thread is a note and has none.
        cc = record.get("cc")
        body["cc"] = [*cc.values()] if isinstance(cc, dict) else items(cc)
        answer = self.api.request("POST", self.api.url(f"/api/conversations/{key}/threads"), body)
        return word(at(answer, "type")) in ("", "note")

    def is_signed(self, headers: Mapping[str, str], body: bytes, secret: str) -> bool:
        digest = base64.b64encode(signature(secret, "", body, "sha1"))
        return is_genuine(headers.get("x-freescout-signature", ""), digest.decode())

    def ticket_in(self, event: object) -> str | None:
        """Read a conversation. It is sent as it stands later, so its last thread tells nothing."""
        return self.key_in_webhook(at(event, "id") if at(event, "mailboxId") else None)


def _is_open(conversation: Record) -> bool:
    return word(conversation.get("status")) in _OPEN and not is_discarded(conversation)


def _is_team(user: object) -> bool:
    """Say whether a user stands for a team of the Teams module."""
    return at(user, "lastName") == "Team" and word(at(user, "email")).startswith("fsteam")
