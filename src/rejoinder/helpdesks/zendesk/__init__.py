"""Zendesk's Support API.

oauth.py            signing in
chats.py            messaging and live chat
dynamic_content.py  the texts that macros name

It follows Zendesk's documentation and other public clients, and is tested only against a fake.
Assumed: the sideloaded names of groups, brands and assignees; the search for unsolved tickets; how
a note's placeholders are rendered, and who is mailed about it; that the scope `read` covers Guide
and revoking; that a webhook's 503 is retried; that archived articles are not listed.
"""

import base64
import json
import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import chain
from time import time

from rejoinder.core.answer import Article
from rejoinder.core.conversation import Record
from rejoinder.core.errors import RejoinderError
from rejoinder.formats.macros.placeholders import DYNAMIC_CONTENT
from rejoinder.formats.records.fields import at, flag, has_id, items, numeric_id, text, word
from rejoinder.formats.records.zendesk import Zendesk as ZendeskReader
from rejoinder.formats.records.zendesk import logged_role
from rejoinder.helpdesks.client import Client, Fetched, article_of, is_genuine, signature
from rejoinder.helpdesks.contract import MALFORMED, DeskOptions, Page, reading_position
from rejoinder.helpdesks.http import Query, RefusedError, unless_missing
from rejoinder.helpdesks.zendesk import chats, dynamic_content
from rejoinder.helpdesks.zendesk.oauth import OAuthApi
from rejoinder.text.html import article_text

_PER_PAGE = 100
_MAX_PAGES = 1000  # A ticket has at most 5,000 comments, and an account 5,000 shared macros.
_SIDELOADS = {"include": "users,groups,brands"}
_MAX_LIVE_CHATS = 20  # Each costs three requests a poll.
_EXPORT_LAG = 120  # seconds. The export refuses to start within the last minute.
_SEARCH_LAG = 600  # seconds by which the search index may be behind
_MAX_SEARCH_PAGES = 10  # A search gives 1,000 results at most.
_UNSOLVED = {"query": "type:ticket status<solved", "sort_by": "updated_at", "sort_order": "desc"}
# Where a zero-width space keeps a placeholder, a link or a tag from starting.
_ACTIVE = re.compile(r"\{(?=[{%])|\](?=\()|<(?=[a-zA-Z/!?])")
_NO_END = "Zendesk's pages never end. Check that no proxy before it drops or caches the query."
_TICKET_EVENTS = "zen:event-type:ticket.", "zen:event-type:messaging_ticket."
_log = logging.getLogger("rejoinder")


class Zendesk(Client):
    reader = ZendeskReader
    ticket_path = "/agent/tickets/"
    api: OAuthApi

    def __init__(self, url: str, options: DeskOptions) -> None:
        super().__init__(OAuthApi(url))
        self._live: set[str] = set()  # the keys of chats that were going on when last read

    def first_page(self) -> list[object]:
        return next(self._export({"start_time": 0}))[0]

    def changes(self, position: str | None, since: datetime | None = None) -> Iterator[Page]:
        earliest = int(max(min(since.timestamp(), time() - _EXPORT_LAG), 0)) if since else 0
        with reading_position():
            start = dict(json.loads(position)) if position else {"start_time": earliest}
            self._live.update(filter(None, map(numeric_id, items(start.pop("live", None)))))
        for records, after, is_last in self._export(start):
            if is_last:
                records = [*records, *self._live_chats(records)]
            skipped = Counter([MALFORMED] * sum(not has_id(record) for record in records))
            tickets = [
                self.fetch_listed(record, skipped)
                for record in filter(has_id, records)
                if record.get("status") != "deleted"
            ]
            share = 1 if is_last else None
            yield Page([*filter(None, tickets)], self._position(after), share, skipped)

    def _live_chats(self, listed: list[object]) -> Iterator[Record]:
        """Fetch the other chats that are going on, since a message may not change its ticket."""
        known = {text(at(record, "id")) for record in listed}
        keys = [key for key in self._followed() if key not in known]
        self._live.clear()  # Reading a chat puts it back, if it still goes on.
        for key in keys:
            with suppress(RejoinderError):  # The export brings it again, with its transcript.
                yield {**self.fetch_record(key), "id": key}

    def _followed(self) -> list[str]:
        return sorted(self._live, key=int)[-_MAX_LIVE_CHATS:]

    def _position(self, start: Query) -> str:
        return json.dumps({**start, "live": self._followed()} if self._live else start)

    def open_tickets(self, limit: int) -> Page:
        start = {"start_time": int(time() - _SEARCH_LAG)}
        records = self._search(limit)
        if records is None:
            records = [each for page, _, _ in self._export({"start_time": 0}) for each in page]
        found = [record for record in filter(has_id, records) if _is_open(record)]
        found.sort(key=lambda record: text(record.get("updated_at")), reverse=True)
        keys = [*dict.fromkeys(text(record["id"]) for record in found)][:limit]
        latest = ({**self.fetch_record(key), "id": key} for key in reversed(keys))
        skipped = Counter[str]()
        tickets = filter(None, (self.fetch_listed(record, skipped) for record in latest))
        still_open = [ticket for ticket in tickets if ticket.is_open]
        return Page(still_open, self._position(start), 1, skipped)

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
        logged = self._logged_messages(key) if chats.is_chat(record) else []
        is_open = _is_open(record) and not chats.has_ended(comments, logged, theirs)
        if is_open and chats.is_recent(logged):
            self._live.add(key)
        return Fetched(
            {**record, "comments": [], "users": users},
            chats.joined(comments, logged),
            theirs,
            is_open,
            assignee=text(at(record, "assignee", "name")) or None,
            team=text(at(record, "group", "name")) or None,
            team_id=numeric_id(record.get("group_id")),
            # The inbox is the group, which is the finer bound on who sees past answers.
            inbox_id=text(at(record, "brand", "name")) or None,
        )

    def _logged_messages(self, key: str) -> list[object]:
        events = self._optional_list(f"/api/v2/tickets/{key}/conversation_log", "events")
        return [event for event in events if logged_role(event)]

    def macro_records(self) -> list[object]:
        macros = self._list("/api/v2/macros", "macros")
        if not DYNAMIC_CONTENT.search(json.dumps(macros, ensure_ascii=False)):
            return macros
        listed = self._optional_list("/api/v2/dynamic_content/items", "items")
        texts = dynamic_content.default_texts(listed)
        return [dynamic_content.filled(macro, texts) for macro in macros]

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

    def _list(self, path: str, name: str) -> list[object]:
        pages = self._pages(path, {})
        return [each for page in pages for each in self.as_list(at(page, name), name)]

    def _optional_list(self, path: str, name: str) -> list[object]:
        """Fetch a list that the account's plan or the token's rights may not include."""
        try:
            return self._list(path, name)
        except RefusedError as error:
            if error.status not in (403, 404):
                raise
            _log.warning("Zendesk refused %s (%d), so that is left out.", path, error.status)
            return []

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
        if text(at(event, "type")).startswith(_TICKET_EVENTS):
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
    kinds = {"requester": "users", "assignee": "users", "group": "groups", "brand": "brands"}
    for key, kind in kinds.items():
        for each in items(at(answer, kind)):
            if at(each, "id") == ticket.get(f"{key}_id"):
                named[key] = each
    return named
