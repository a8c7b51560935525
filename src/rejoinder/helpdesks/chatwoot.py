"""Chatwoot's application API, with a user's access token."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import partial

from rejoinder.conversation import Record
from rejoinder.errors import InputError
from rejoinder.formats.records import chatwoot
from rejoinder.formats.records.fields import at, flag, text, word
from rejoinder.helpdesks import signatures
from rejoinder.helpdesks.client import Client, Fetched, key_of
from rejoinder.helpdesks.contract import Page
from rejoinder.helpdesks.http import Api
from rejoinder.helpdesks.listing import Listed, Listing
from rejoinder.helpdesks.registry import DeskOptions

_INCOMING, _OUTGOING = ("0", "incoming"), ("1", "outgoing")
# Where a backslash keeps Liquid, mentions, links, HTML and code from starting. Markdown hides it.
_ACTIVE = re.compile(r"[\\`]|(?<=\{)[{%]|(?<=mention):|(?<=\])\(|<(?=[a-zA-Z/!?])|&(?=#?\w+;)")


class _Api(Api):
    def __init__(self, url: str, account: int) -> None:
        advice = {
            401: f"Check that $CHATWOOT_TOKEN is the access token of a user, not a bot, in account "
            f"{account} (--account). Behind nginx, set `underscores_in_headers on`, or it drops "
            "the api_access_token header.",
            403: "The token was accepted, but its user lacks permission. Add them to the inbox.",
            404: f"Check --url, and that account {account} (--account) exists.",
        }
        super().__init__("Chatwoot", url, advice)
        self._token = self.credential("CHATWOOT_TOKEN")

    def authorization(self) -> dict[str, str]:
        return {"api_access_token": self._token}


class Chatwoot(Client):
    reader = chatwoot.Chatwoot
    ticket_path = "/conversations/"

    def __init__(self, url: str, options: DeskOptions) -> None:
        in_url = re.search(r"/accounts/([0-9]{1,20})\b", url)
        account = int(in_url[1]) if in_url and options.account is None else options.account
        if account is None or account < 1:
            raise InputError(
                "Chatwoot needs --account N, the number after /app/accounts/ in its address bar."
            )
        super().__init__(_Api(url, account))
        self._account = str(account)
        self._root = f"/api/v1/accounts/{account}"
        self._listing = Listing(partial(self._page, "all"), _listed, self.whole)

    @property
    def address(self) -> str:
        return f"{super().address}/app/accounts/{self._account}"

    def changes(self, position: str | None, since: datetime | None = None) -> Iterator[Page]:
        return self._listing.changes(position, since)

    def open_tickets(self, most: int) -> Page:
        return self._listing.open_tickets(partial(self._page, "open"), most)

    def _page(self, status: str, number: int) -> list[object]:
        answer = self.api.get(f"{self._root}/conversations", {"status": status, "page": number})
        return self.as_list(at(answer, "data", "payload"), "conversations")

    def fetch_record(self, key: str) -> Record:
        record = self.get_if_there(f"{self._root}/conversations/{key}")
        return _essentials(record if isinstance(record, dict) else {})

    def fetch_messages(self, key: str, record: Record) -> Fetched:
        messages: list[object] = []
        query: dict[str, int] = {}
        while True:
            answer = self.api.get(f"{self._root}/conversations/{key}/messages", query)
            page = self.as_list(at(answer, "payload"), "messages")
            oldest = min((int(id) for m in page if (id := key_of(at(m, "id")))), default=None)
            if query and oldest is not None and oldest >= query["before"]:
                break
            messages += page
            if oldest is None:
                break
            query = {"before": oldest}
        incoming = {text(at(m, "id")) for m in messages if word(at(m, "message_type")) in _INCOMING}
        return Fetched(record, messages, incoming, _is_open(record), record["assignee"])

    def macro_records(self) -> list[object]:
        answer = self.get_if_there(f"{self._root}/canned_responses")
        return self.as_list(answer or [], "canned responses")

    def send_note(self, key: str, note: str) -> bool:
        # Without "private", Chatwoot sends the text to the customer.
        body = {"private": True, "message_type": "outgoing", "content": _as_text(note)}
        url = self.api.url(f"{self._root}/conversations/{key}/messages")
        answer = self.api.request("POST", url, body)
        return not isinstance(answer, dict) or flag(answer.get("private", True))

    def is_signed(self, headers: Mapping[str, str], body: bytes, secret: str) -> bool:
        stamp = headers.get("x-chatwoot-timestamp", "")
        digest = signatures.digest(secret, signatures.as_bytes(f"{stamp}.") + body)
        given = headers.get("x-chatwoot-signature", "")
        return signatures.agree(given, f"sha256={digest.hex()}") and signatures.is_recent(stamp)

    def ticket_in(self, event: object) -> str | None:
        matters = (
            at(event, "event") == "message_created"
            and text(at(event, "account", "id")) in ("", self._account)
            and word(at(event, "message_type")) in _INCOMING + _OUTGOING
            and not flag(at(event, "private"))
        )
        return self.key_in_webhook(at(event, "conversation", "id")) if matters else None


def _as_text(note: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", note)


def _listed(record: Record) -> Listed:
    shown = record.get("messages")
    latest = shown[-1] if isinstance(shown, list) and shown else None
    times = record.get("last_activity_at"), record.get("timestamp"), at(latest, "created_at")
    essentials = _essentials(record)
    version = at(latest, "id") and (at(latest, "id"), essentials)
    return Listed.of(essentials, times, version, _is_open(record))


def _is_open(record: Record) -> bool:
    return word(record.get("status")) != "resolved"


def _essentials(record: Record) -> Record:
    """A listed conversation is large, and a first pull holds every one of them."""
    subject = at(record, "additional_attributes", "mail_subject")
    return {key: record.get(key) for key in ("id", "status", "labels")} | {
        "additional_attributes": {"mail_subject": subject},
        "assignee": text(at(record, "meta", "assignee", "name")) or None,
    }
