"""Zendesk's Support API, with an OAuth client's credentials."""

import base64
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import chain
from time import time

from rejoinder.core.answer import Article
from rejoinder.core.conversation import Record
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.formats.records.fields import at, flag, has_id, items, numeric_id, text, word
from rejoinder.formats.records.zendesk import Zendesk as ZendeskReader
from rejoinder.helpdesks.client import Client, Fetched, article_of, is_genuine, signature
from rejoinder.helpdesks.contract import MALFORMED, DeskOptions, Page, reading_position
from rejoinder.helpdesks.http import Api, Query, unless_missing
from rejoinder.text.html import article_text

_CHECK_CLIENT = (
    "Check that $ZENDESK_CLIENT_ID and $ZENDESK_CLIENT_SECRET are those of a confidential OAuth "
    "client at this subdomain"
)
_REMEDIES = {
    400: f"{_CHECK_CLIENT}, and that it may use the scopes read and tickets:write.",
    401: f"{_CHECK_CLIENT}.",
    403: "The OAuth client must belong to an admin, and have the scope read, and for notes "
    "tickets:write.",
    422: "A closed ticket takes no more notes.",
}
_PER_PAGE = 100
_MAX_PAGES = 1000  # A ticket has at most 5,000 comments, and an account 5,000 shared macros.
_SIDELOADS = {"include": "users,groups"}
_EXPORT_LAG = 120  # seconds. The export refuses to start within the last minute.
_SEARCH_LAG = 600  # seconds by which the search index may be behind
_MAX_SEARCH_PAGES = 10  # A search gives 1,000 results at most.
_UNSOLVED = {"query": "type:ticket status<solved", "sort_by": "updated_at", "sort_order": "desc"}
# Where a zero-width space keeps a placeholder, a link or a tag from starting.
_ACTIVE = re.compile(r"\{(?=[{%])|\](?=\()|<(?=[a-zA-Z/!?])")
_NO_END = "Zendesk's pages never end. Check that no proxy before it drops or caches the query."


class _Api(Api):
    def __init__(self, url: str) -> None:
        super().__init__("Zendesk", url, _REMEDIES)
        self._grant = {
            "grant_type": "client_credentials",
            "client_id": self.credential("ZENDESK_CLIENT_ID"),
            "client_secret": self.credential("ZENDESK_CLIENT_SECRET"),
        }
        self._scope = "read"
        self._expires = 0.0

    def allow_notes(self) -> None:
        """Ask for the right to write. Until then the token can only read."""
        if self._scope == "read":
            self._scope, self._expires = "read tickets:write", 0

    def authorization(self) -> dict[str, str]:
        if time() >= self._expires:
            grant = self._grant | {"scope": self._scope}
            answer = self.request("POST", self.url("/oauth/tokens"), grant, signs_in=True)
            if not (token := text(at(answer, "access_token"))):
                raise InputError(f"{self.base} gave no access token. Check --url.")
            self.headers["Authorization"] = "Bearer " + self.secret(token, "Zendesk's access token")
            self._expires = time() + 0.9 * int(numeric_id(at(answer, "expires_in")) or 1800)
        return self.headers

    def renew(self) -> bool:
        self._expires = 0
        return True


class Zendesk(Client):
    reader = ZendeskReader
    ticket_path = "/agent/tickets/"
    api: _Api

    def __init__(self, url: str, options: DeskOptions) -> None:
        super().__init__(_Api(url))

    def changes(self, position: str | None, since: datetime | None = None) -> Iterator[Page]:
        earliest = int(max(min(since.timestamp(), time() - _EXPORT_LAG), 0)) if since else 0
        with reading_position():
            start = dict(json.loads(position)) if position else {"start_time": earliest}
        for records, after, is_last in self._export(start):
            skipped = Counter([MALFORMED] * sum(not has_id(record) for record in records))
            tickets = [
                self.fetch_listed(record, skipped)
                for record in filter(has_id, records)
                if record.get("status") != "deleted"
            ]
            yield Page([*filter(None, tickets)], json.dumps(after), 1 if is_last else None, skipped)

    def open_tickets(self, limit: int) -> Page:
        position = json.dumps({"start_time": int(time() - _SEARCH_LAG)})
        records = self._search(limit)
        if records is None:
            records = [each for page, _, _ in self._export({"start_time": 0}) for each in page]
        found = [record for record in filter(has_id, records) if _is_open(record)]
        found.sort(key=lambda record: text(record.get("updated_at")), reverse=True)
        keys = [*dict.fromkeys(text(record["id"]) for record in found)][:limit]
        latest = ({**self.fetch_record(key), "id": key} for key in reversed(keys))
        skipped = Counter[str]()
        tickets = filter(None, (self.fetch_listed(record, skipped) for record in latest))
        return Page([ticket for ticket in tickets if ticket.is_open], position, 1, skipped)

    def _search(self, limit: int) -> list[object] | None:
        found: list[object] = []
        for number in range(1, _MAX_SEARCH_PAGES + 1):
            query: Query = {**_UNSOLVED, "per_page": _PER_PAGE, "page": number}
            if (answer := self.api.get_optional("/api/v2/search", query)) is None:
                return None
            found += self.as_list(at(answer, "results"), "tickets")
            if len(found) >= limit or not at(answer, "next_page"):
                break
        return found

    def _export(self, start: Query) -> Iterator[tuple[list[object], Query, bool]]:
        """Yield each page's tickets, the position after them, and whether it is the last."""
        cursors = {start.get("cursor")}
        while True:
            query: Query = {**start, **_SIDELOADS, "per_page": _PER_PAGE}
            answer = self.api.get("/api/v2/incremental/tickets/cursor", query)
            records = self.as_list(at(answer, "tickets"), "tickets")
            cursor = text(at(answer, "after_cursor"))
            start = {"cursor": cursor} if cursor else start
            is_last = flag(at(answer, "end_of_stream")) or not records
            yield [_with_names(r, answer) if has_id(r) else r for r in records], start, is_last
            if is_last:
                return
            if not cursor or cursor in cursors:
                raise RejoinderError(_NO_END)
            cursors.add(cursor)

    def fetch_record(self, key: str) -> Record:
        answer = self.api.get_optional(f"/api/v2/tickets/{key}", _SIDELOADS)
        record = at(answer, "ticket")
        return _with_names(record, answer) if isinstance(record, dict) else {}

    def fetch_messages(self, key: str, record: Record) -> Fetched:
        comments: list[object] = []
        users: list[object] = []
        for page in self._pages(f"/api/v2/tickets/{key}/comments", {"include": "users"}):
            comments += self.as_list(at(page, "comments"), "comments")
            users += items(at(page, "users"))
        roles = {text(at(user, "id")): word(at(user, "role")) for user in users}
        roles.setdefault(text(record.get("requester_id")), "end-user")
        customers = {id for id, role in roles.items() if role == "end-user"}
        theirs = {text(at(c, "id")) for c in comments if text(at(c, "author_id")) in customers}
        assignee = text(at(record, "assignee", "name")) or None
        record = {**record, "comments": [], "users": users}
        return Fetched(record, comments, theirs, _is_open(record), assignee)

    def macro_records(self) -> Iterator[object]:
        for page in self._pages("/api/v2/macros", {}):
            yield from self.as_list(at(page, "macros"), "macros")

    def articles(self) -> list[Article] | None:
        pages = self._pages("/api/v2/help_center/articles", {"include": "translations"})
        if (first := unless_missing(lambda: next(pages))) is None:
            return None
        return [
            translation
            for page in chain([first], pages)
            for article in self.as_records(at(page, "articles"), "articles")
            for translation in _translations(article)
        ]

    def _pages(self, path: str, query: Query) -> Iterator[object]:
        first = self.api.url(path).copy_merge_params({**query, "page[size]": _PER_PAGE})
        url, asked = first, set[object]()
        while url not in asked and len(asked) < _MAX_PAGES:
            asked.add(url)
            yield (page := self.api.request("GET", url))
            has_more = flag(at(page, "meta", "has_more"))
            if has_more and (cursor := text(at(page, "meta", "after_cursor"))):
                url = first.copy_set_param("page[after]", cursor)
            elif link := text(at(page, "links", "next") if has_more else at(page, "next_page")):
                url = self.api.link(link).copy_merge_params(query)
            elif has_more:
                break
            else:
                return
        raise RejoinderError(_NO_END)

    def send_note(self, key: str, note: str) -> bool:
        self.api.allow_notes()
        # Without "public", Zendesk sends the text to the customer.
        comment = {"body": _ACTIVE.sub("\\g<0>\u200b", note), "public": False}
        url = self.api.url(f"/api/v2/tickets/{key}")
        answer = self.api.request("PUT", url, {"ticket": {"comment": comment}})
        events = items(at(answer, "audit", "events"))
        return not any(at(e, "type") == "Comment" and flag(at(e, "public")) for e in events)

    def is_signed(self, headers: Mapping[str, str], body: bytes, secret: str) -> bool:
        stamp = headers.get("x-zendesk-webhook-signature-timestamp", "")
        digest = base64.b64encode(signature(secret, stamp, body))
        given = headers.get("x-zendesk-webhook-signature", "")
        return is_genuine(given, digest.decode(), stamp)

    def ticket_in(self, event: object) -> str | None:
        """Read a ticket event, or a trigger's body that names the ticket."""
        if text(at(event, "type")).startswith("zen:event-type:ticket."):
            is_note = at(event, "event", "comment", "is_public") is False
            return None if is_note else self.key_in_webhook(at(event, "detail", "id"))
        return self.key_in_webhook(at(event, "ticket_id") or at(event, "ticket", "id"))


def _translations(article: Record) -> Iterator[Article]:
    """Yield an article's published translations. The default language is among them."""
    internal = bool(article.get("user_segment_id") or article.get("user_segment_ids"))
    for each in items(article.get("translations")) or [article]:
        if not flag(at(each, "draft")):
            locale, url = word(at(each, "locale")), text(at(each, "html_url"))
            id, body = f"{text(article['id'])}:{locale}", article_text(text(at(each, "body")), url)
            yield article_of(id, at(each, "title"), url, body, locale, internal=internal)


def _is_open(ticket: Record) -> bool:
    return word(ticket.get("status")) not in ("solved", "closed", "deleted")


def _with_names(ticket: Record, answer: object) -> Record:
    """Embed what was sideloaded, as the export does."""
    named = dict(ticket)
    for key, kind in ("requester", "users"), ("assignee", "users"), ("group", "groups"):
        for each in items(at(answer, kind)):
            if at(each, "id") == ticket.get(f"{key}_id"):
                named[key] = each
    return named
