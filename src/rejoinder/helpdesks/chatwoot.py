"""Chatwoot's application API, with a user's access token.

It follows Chatwoot's source, and is tested only against a fake. It assumes that the API gives a
portal's `visibility`. If not, a password-protected portal's articles count as public.
"""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import count, pairwise
from urllib.parse import quote

from rejoinder.core.answer import Article
from rejoinder.core.conversation import Record
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.formats.records.chatwoot import Chatwoot as ChatwootReader
from rejoinder.formats.records.chatwoot import has_failed
from rejoinder.formats.records.fields import at, flag, items, numeric_id, text, word
from rejoinder.helpdesks.client import Fetched, article_of, is_genuine, signature
from rejoinder.helpdesks.contract import DeskOptions
from rejoinder.helpdesks.http import Api
from rejoinder.helpdesks.listing import Listed, ListingClient, Pages

_INCOMING, _OUTGOING = ("0", "incoming"), ("1", "outgoing")
# Where a backslash keeps Liquid, mentions, links, HTML and code from starting. Markdown hides it.
_ACTIVE = re.compile(r"[\\`]|(?<=\{)[{%]|(?<=mention):|(?<=\])\(|<(?=[a-zA-Z/!?])|&(?=#?\w+;)")
# The same for emphasis and headings. Within a web address the backslash would show.
_STYLING = re.compile(r"(?P<address>https?://\S+)|\*|(?<![^\W_])_|_(?![^\W_])|^#", re.MULTILINE)
_PER_PAGE, _PER_RANGE = 20, 1000  # messages
_MAX_ID = 2**31 - 1


class _ChatwootApi(Api):
    def is_forbidden(self, reason: str) -> bool:
        return "not authorized to do this action" in reason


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
        super().__init__(_ChatwootApi("Chatwoot", url, remedies))
        self.api.headers["api_access_token"] = self.api.credential("CHATWOOT_TOKEN")
        self._account = str(account)
        self._root = f"/api/v1/accounts/{account}"
        self._inboxes: dict[str, str] = {}  # names, by id

    @property
    def address(self) -> str:
        return f"{super().address}/app/accounts/{self._account}"

    def lists(self, only_recent: bool) -> tuple[Pages, Pages]:
        return partial(self._page, "all"), partial(self._page, "open")

    def describe(self, record: Record) -> Listed:
        latest = next(reversed(items(record.get("messages"))), None)
        times = record.get("last_activity_at"), record.get("timestamp"), at(latest, "created_at")
        essentials = _essentials(record)
        version = at(latest, "id") and (at(latest, "id"), has_failed(latest), essentials)
        return Listed.of(essentials, times, version, _is_open(record))

    def _page(self, status: str, number: int) -> list[object]:
        answer = self.api.get(f"{self._root}/conversations", {"status": status, "page": number})
        return self.as_list(at(answer, "data", "payload"), "conversations")

    def fetch_record(self, key: str) -> Record:
        record = self.api.get_optional(f"{self._root}/conversations/{key}")
        return _essentials(record if isinstance(record, dict) else {})

    def fetch_messages(self, key: str, record: Record) -> Fetched:
        messages = self._messages(f"{self._root}/conversations/{key}/messages")
        incoming = {text(at(m, "id")) for m in messages if word(at(m, "message_type")) in _INCOMING}
        inbox = numeric_id(record["inbox_id"])
        return Fetched(
            {**record, "inbox": {"name": inbox and self._inbox_name(inbox)}},
            messages,
            incoming,
            _is_open(record),
            record["assignee"],
            team=record["team"],
            team_id=record["team_id"],
            inbox_id=inbox,
        )

    def _messages(self, path: str) -> list[object]:
        """Fetch all of a conversation's messages.

        Chatwoot selects them by id but cuts a page by time, so paging with `before` skips those
        that were backdated. Ranges of ids miss none, but old releases answer one with a page.
        """
        found: dict[str, object] = {}

        def fetch(**query: int) -> list[int]:
            page = self.as_list(at(self.api.get(path, query), "payload"), "messages")
            found.update({text(at(each, "id")) or ascii(each): each for each in page})
            return sorted(int(id) for each in page if (id := numeric_id(at(each, "id"))))

        ranges = [(0, _MAX_ID)] if len(fetch()) >= _PER_PAGE else []
        while ranges:
            low, high = ranges.pop()
            ids = fetch(after=low, before=high)
            if len(ids) >= _PER_RANGE and low <= ids[0] < ids[len(ids) // 2] <= ids[-1] < high:
                ranges += pairwise([low, ids[len(ids) // 2], high])
        oldest = min(map(int, filter(numeric_id, found)), default=None)
        while oldest and (ids := fetch(before=oldest)) and ids[0] < oldest:
            oldest = ids[0]
        return [*found.values()]

    def _inbox_name(self, id: str) -> str:
        if id not in self._inboxes:
            listed = items(at(self.api.get_if_allowed(f"{self._root}/inboxes"), "payload"))
            self._inboxes |= {id: ""} | {text(at(e, "id")): text(at(e, "name")) for e in listed}
        return self._inboxes[id]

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
        content = _STYLING.sub(lambda m: m["address"] or f"\\{m[0]}", _ACTIVE.sub(r"\\\g<0>", note))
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
        if text(at(event, "account", "id")) not in ("", self._account):
            return None
        if at(event, "event") == "conversation_status_changed":  # A bot may have handed it over.
            return self.key_in_webhook(at(event, "id")) if at(event, "status") == "open" else None
        matters = (
            at(event, "event") == "message_created"
            and word(at(event, "message_type")) in _INCOMING + _OUTGOING
            and not flag(at(event, "private"))
        )
        return self.key_in_webhook(at(event, "conversation", "id")) if matters else None


def _is_open(record: Record) -> bool:
    """Say whether agents are to answer. A pending conversation is a bot's."""
    return word(record.get("status")) not in ("resolved", "pending", "snoozed")


def _essentials(record: Record) -> Record:
    """Keep only the fields that we use, since a first pull holds every record in memory."""
    subject = at(record, "additional_attributes", "mail_subject")
    return {
        key: record.get(key) for key in ("id", "status", "labels", "inbox_id", "created_at")
    } | {
        "additional_attributes": {"mail_subject": subject},
        "assignee": text(at(record, "meta", "assignee", "name")) or None,
        "meta": {"channel": at(record, "meta", "channel")},
        "team": text(at(record, "meta", "team", "name")) or None,
        "team_id": numeric_id(at(record, "meta", "team", "id")),
    }
