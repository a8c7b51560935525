"""Chatwoot's application API, with a user's access token."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import count
from urllib.parse import quote

from rejoinder.core.answer import Article
from rejoinder.core.conversation import Record
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.formats.records.chatwoot import Chatwoot as ChatwootReader
from rejoinder.formats.records.fields import at, flag, items, numeric_id, text, word
from rejoinder.helpdesks.client import Fetched, article_of, is_genuine, signature
from rejoinder.helpdesks.contract import DeskOptions
from rejoinder.helpdesks.http import Api
from rejoinder.helpdesks.listing import Listed, ListingClient, Pages

_INCOMING, _OUTGOING = ("0", "incoming"), ("1", "outgoing")
# Where a backslash keeps Liquid, mentions, links, HTML and code from starting. Markdown hides it.
_ACTIVE = re.compile(r"[\\`]|(?<=\{)[{%]|(?<=mention):|(?<=\])\(|<(?=[a-zA-Z/!?])|&(?=#?\w+;)")


class Chatwoot(ListingClient):
    reader = ChatwootReader
    ticket_path = "/conversations/"

    def __init__(self, url: str, options: DeskOptions) -> None:
        in_url = re.search(r"/accounts/([0-9]{1,20})\b", url)
        account = int(in_url[1]) if in_url and options.account is None else options.account
        if account is None or account < 1:
            raise InputError(
                "Chatwoot needs --account N, the number after /app/accounts/ in its address bar."
            )
        remedies = {
            401: f"Check that $CHATWOOT_TOKEN is the access token of a user, not a bot, in account "
            f"{account} (--account). Behind nginx, set `underscores_in_headers on`, or it drops "
            "the api_access_token header.",
            403: "The token was accepted, but its user lacks permission. Add them to the inbox.",
            404: f"Check --url, and that account {account} (--account) exists.",
        }
        super().__init__(Api("Chatwoot", url, remedies))
        self.api.headers["api_access_token"] = self.api.credential("CHATWOOT_TOKEN")
        self._account = str(account)
        self._root = f"/api/v1/accounts/{account}"

    @property
    def address(self) -> str:
        return f"{super().address}/app/accounts/{self._account}"

    def lists(self, only_recent: bool) -> tuple[Pages, Pages]:
        return partial(self._page, "all"), partial(self._page, "open")

    def describe(self, record: Record) -> Listed:
        latest = next(reversed(items(record.get("messages"))), None)
        times = record.get("last_activity_at"), record.get("timestamp"), at(latest, "created_at")
        essentials = _essentials(record)
        version = at(latest, "id") and (at(latest, "id"), essentials)
        return Listed.of(essentials, times, version, _is_open(record))

    def _page(self, status: str, number: int) -> list[object]:
        answer = self.api.get(f"{self._root}/conversations", {"status": status, "page": number})
        return self.as_list(at(answer, "data", "payload"), "conversations")

    def fetch_record(self, key: str) -> Record:
        record = self.api.get_optional(f"{self._root}/conversations/{key}")
        return _essentials(record if isinstance(record, dict) else {})

    def fetch_messages(self, key: str, record: Record) -> Fetched:
        messages: list[object] = []
        query: dict[str, int] = {}
        while True:
            answer = self.api.get(f"{self._root}/conversations/{key}/messages", query)
            page = self.as_list(at(answer, "payload"), "messages")
            oldest = min((int(id) for m in page if (id := numeric_id(at(m, "id")))), default=None)
            if query and oldest is not None and oldest >= query["before"]:
                break
            messages += page
            if oldest is None:
                break
            query = {"before": oldest}
        incoming = {text(at(m, "id")) for m in messages if word(at(m, "message_type")) in _INCOMING}
        return Fetched(record, messages, incoming, _is_open(record), record["assignee"])

    def macro_records(self) -> list[object]:
        answer = self.api.get_optional(f"{self._root}/canned_responses")
        return self.as_list(answer or [], "canned responses")

    def articles(self) -> list[Article] | None:
        if (answer := self.api.get_optional(f"{self._root}/portals")) is None:
            return None
        return [
            article
            for portal in self.as_records(at(answer, "payload"), "portals")
            if not flag(portal.get("archived"))
            for locale in self.as_list(at(portal, "config", "allowed_locales"), "locales")
            if not flag(at(locale, "draft"))
            for article in self._published(portal, text(at(locale, "code")))
        ]

    def _published(self, portal: Record, locale: str) -> Iterator[Article]:
        """Yield a portal's articles in one locale, since an article does not name its own."""
        slug, domain = quote(text(portal.get("slug")), safe=""), text(portal.get("custom_domain"))
        site = f"https://{domain}" if domain else super().address
        internal = word(at(portal, "config", "visibility")) not in ("", "public")
        for id, record in self._article_records(slug, locale).items():
            if word(record.get("status")) == "published":
                url = f"{site}/hc/{slug}/articles/{quote(text(record.get('slug')), safe='')}"
                body = text(record.get("content"))
                yield article_of(id, record.get("title"), url, body, locale, internal=internal)

    def _article_records(self, portal: str, locale: str) -> dict[str, Record]:
        path, found = f"{self._root}/portals/{portal}/articles", dict[str, Record]()
        for number in count(1):
            answer = self.api.get(path, {"locale": locale, "page": number})
            page = {text(r["id"]): r for r in self.as_records(at(answer, "payload"), "articles")}
            if not page:
                break
            if page.keys() <= found.keys():
                raise RejoinderError(
                    "Chatwoot lists the same articles on every page. "
                    "Check that no proxy before it drops or caches the query."
                )
            found |= page
        return found

    def send_note(self, key: str, note: str) -> bool:
        # Without "private", Chatwoot sends the text to the customer.
        content = _ACTIVE.sub(r"\\\g<0>", note)
        body = {"private": True, "message_type": "outgoing", "content": content}
        url = self.api.url(f"{self._root}/conversations/{key}/messages")
        answer = self.api.request("POST", url, body)
        return not isinstance(answer, dict) or flag(answer.get("private", True))

    def is_signed(self, headers: Mapping[str, str], body: bytes, secret: str) -> bool:
        stamp = headers.get("x-chatwoot-timestamp", "")
        digest = signature(secret, f"{stamp}.", body)
        given = headers.get("x-chatwoot-signature", "")
        return is_genuine(given, f"sha256={digest.hex()}", stamp)

    def ticket_in(self, event: object) -> str | None:
        matters = (
            at(event, "event") == "message_created"
            and text(at(event, "account", "id")) in ("", self._account)
            and word(at(event, "message_type")) in _INCOMING + _OUTGOING
            and not flag(at(event, "private"))
        )
        return self.key_in_webhook(at(event, "conversation", "id")) if matters else None


def _is_open(record: Record) -> bool:
    return word(record.get("status")) != "resolved"


def _essentials(record: Record) -> Record:
    """Keep only the fields that we use, since a first pull holds every record in memory."""
    subject = at(record, "additional_attributes", "mail_subject")
    return {key: record.get(key) for key in ("id", "status", "labels")} | {
        "additional_attributes": {"mail_subject": subject},
        "assignee": text(at(record, "meta", "assignee", "name")) or None,
    }
