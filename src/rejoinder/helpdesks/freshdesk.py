"""Freshdesk's API v2, with an agent's key.

It follows the API's reference and other public clients, and is tested only against a fake.
Assumed: that a reply or a note moves `updated_at`; that `order_by=status` sorts by number; who is
mailed about a note; the archive's 120 days, and that it takes `include=requester`; what needs an
admin; the marks on personal canned responses; the wording of merge notices; the links to articles.
"""

import base64
import json
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count, islice
from time import time
from urllib.parse import quote

from rejoinder.core.answer import Article
from rejoinder.core.conversation import Record, format_time
from rejoinder.core.errors import RejoinderError
from rejoinder.formats.records.fields import at, flag, has_id, items, moment, text
from rejoinder.formats.records.freshdesk import Freshdesk as FreshdeskReader
from rejoinder.formats.records.freshdesk import names_in
from rejoinder.helpdesks.client import Client, Fetched, article_of, is_genuine
from rejoinder.helpdesks.contract import MALFORMED, DeskOptions, Page, Ticket, reading_position
from rejoinder.helpdesks.http import Api, RefusedError
from rejoinder.helpdesks.notes import as_html
from rejoinder.text.html import article_text

_REMEDIES = {
    401: "Check that $FRESHDESK_API_KEY is the key in an agent's profile settings.",
    403: "The key's agent lacks permission. They need access to all tickets, and an admin's role "
    "for canned responses.",
    404: "Check that --url is the address at freshdesk.com, not a portal's own domain.",
}
_PAGE_OF_DESK = re.compile(r"(?<![/:])/(?:a|support)(?:/.*)?$")
_BEGINNING = 946_684_800  # the year 2000. Without a start, only the last 30 days are listed.
_MAX_PAGES = 300  # Freshdesk refuses later ones.
_LAG = 60  # seconds by which a change may show in the list later than it is dated
_SETTLING = 10  # seconds after which no further change can bear the same time
_ARCHIVED_AFTER = 120 * 86_400  # seconds for which a ticket has been closed and left alone
_MAX_GAP = 200  # So many unused numbers in a row are taken for the start of the archive.
_DONE = ("4", "5")  # the statuses resolved and closed. Custom ones follow, and are open.
_PUBLISHED, _FOR_EVERYONE = "2", "1"  # an article's status; its folder's visibility
_PERSONAL, _FOR_GROUPS = "1", "2"  # a canned response's visibility
_NO_END = "Freshdesk's pages never end. Check that no proxy before it drops or caches the query."
_log = logging.getLogger("rejoinder")


@dataclass
class _Position:
    since: int  # What changed before this has been fetched, or is not wanted.
    seen: dict[str, int] = field(default_factory=dict)  # what has been fetched since, with its time
    archive_since: int | None = None  # None if the archive has been read, or is not wanted
    archive_below: int | None = None  # It has been read down to this number.
    # Times are in whole seconds, so a ticket that has just changed is fetched again next time.
    settled: float = field(default_factory=lambda: time() - _SETTLING)

    @classmethod
    def read(cls, position: str | None, since: datetime | None) -> "_Position":
        if position is None:
            start = max(int(since.timestamp()) if since else 0, _BEGINNING)
            return cls(start, archive_since=start if start < time() - _ARCHIVED_AFTER else None)
        with reading_position():
            start, seen, *archive = json.loads(position)
            archive_since, archive_below = (each and int(each) for each in archive)
            return cls(int(start), dict(seen), archive_since, archive_below)

    def add(self, key: str, changed: int) -> None:
        self.since = max(self.since, int(min(changed, self.settled)) - _LAG)
        if changed < self.settled:
            self.seen[key] = changed

    def advancing(self, records: Iterable[Record]) -> Iterator[Record]:
        """Yield records, and pass each once the next is asked for."""
        for record in records:
            yield record
            self.add(text(record["id"]), _changed(record))

    def write(self) -> str:
        self.seen = {key: changed for key, changed in self.seen.items() if changed >= self.since}
        fields = [self.since, self.seen, self.archive_since, self.archive_below]
        return json.dumps(fields, separators=(",", ":"))


class Freshdesk(Client):
    reader = FreshdeskReader
    ticket_path = "/a/tickets/"
    page_size = 100  # the most that Freshdesk allows

    def __init__(self, url: str, options: DeskOptions) -> None:
        super().__init__(Api("Freshdesk", _PAGE_OF_DESK.sub("", url), _REMEDIES))
        pair = base64.b64encode(f"{self.api.credential('FRESHDESK_API_KEY')}:X".encode()).decode()
        self.api.headers["Authorization"] = f"Basic {self.api.secret(pair, 'The key')}"
        self._fields: list[object] = []
        self._looked_up: set[str] = set()

    def first_page(self) -> list[Record]:
        return self._tickets("updated_at", "desc", 1, Counter())[0]

    def changes(self, position: str | None, since: datetime | None = None) -> Iterator[Page]:
        state, skipped = _Position.read(position, since), Counter[str]()
        listed = dict(state.seen)
        for records in self._changed_since(state.since, listed, skipped):
            yield from self._fetch_page(state.advancing(records), state, skipped)
        if state.archive_since:
            archived = self._archived(state, listed)
            while state.archive_since:
                yield from self._fetch_page(islice(archived, self.page_size), state, skipped)

    def _fetch_page(
        self, records: Iterable[Record], state: _Position, skipped: Counter[str]
    ) -> Iterator[Page]:
        """Yield one page. After a fault it holds what came before, and the fault follows."""
        tickets: list[Ticket] = []
        try:
            for record in records:
                tickets += filter(None, [self.fetch_listed(record, skipped)])
        except RejoinderError:
            yield Page(tickets, state.write(), None, skipped)
            raise
        yield Page(tickets, state.write(), None, skipped.copy())
        skipped.clear()

    def _changed_since(
        self, start: int, seen: dict[str, int], skipped: Counter[str]
    ) -> Iterator[list[Record]]:
        """Yield pages of the tickets that are not in `seen`, oldest change first.

        Each page is asked for from the time at which the last one ended. Unlike a page's number,
        that has no limit, and skips nothing when a ticket changes and leaves its place.
        """
        number, found, before = 1, 0, None
        while True:
            page, is_last = self._tickets("updated_at", "asc", number, skipped, start)
            times = [start, *map(_changed, page)]
            if times != sorted(times) or (number > 1 and page == before):
                raise RejoinderError(_NO_END)
            new = [record for record in page if seen.get(text(record["id"])) != _changed(record)]
            # Only a second whose changes fill a page is read by number. Those pages can shift, so
            # they are read until they hold nothing new, and what comes after them waits.
            tied = [record for record in new if _changed(record) == start]
            found, before = found + len(tied), page
            goes_on, reads_again = times[-1] == start and not is_last, number > 1 and found > 0
            new = tied if reads_again else new
            seen |= {text(record["id"]): _changed(record) for record in new}
            yield new
            if goes_on:
                number += 1
            elif is_last and not reads_again:
                return
            else:
                start, number, found = start if reads_again else times[-1], 1, 0

    def _archived(self, state: _Position, listed: Collection[str]) -> Iterator[Record]:
        """Yield the archived tickets. No list has them, so each unlisted number is asked for."""
        ends = (self._tickets("created_at", order, 1, Counter())[0] for order in ("asc", "desc"))
        numbers = [int(text(record["id"])) for page in ends for record in page] or [0]
        lowest = min(*numbers, state.archive_below or numbers[0])  # that is known to be in use
        try:
            for number in reversed(range(1, state.archive_below or max(numbers))):
                if number < lowest - _MAX_GAP:
                    break
                if str(number) not in listed and (record := self._archived_record(str(number))):
                    lowest = min(lowest, number)
                    if _changed(record) >= (state.archive_since or 0):
                        yield record
                state.archive_below = number
        except RefusedError as error:
            if error.status not in (400, 403):
                raise
            _log.warning("Archived tickets were not pulled. %s Then pull with --again.", error)
        state.archive_since = state.archive_below = None

    def _archived_record(self, key: str) -> Record | None:
        record = self.api.get_optional(f"/api/v2/tickets/archived/{key}", {"include": "requester"})
        return {**record, "archived": True} if has_id(record) else None

    def open_tickets(self, limit: int) -> Page:
        state, skipped = _Position(_BEGINNING), Counter[str]()
        for record in self._tickets("updated_at", "desc", 1, Counter())[0]:
            state.add(text(record["id"]), _changed(record))
        found: dict[str, Record] = {}
        for order in "asc", "desc":  # By status, the open tickets are at both ends of the list.
            for number in range(1, _MAX_PAGES + 1):
                page, is_last = self._tickets("status", order, number, skipped)
                found |= {text(record["id"]): record for record in page if _is_open(record)}
                if is_last or not all(map(_is_open, page)):
                    break
            if is_last:
                break
        latest = sorted(found.values(), key=_changed, reverse=True)[:limit]
        tickets = [self.fetch_listed(record, skipped) for record in reversed(latest)]
        return Page([*filter(None, tickets)], state.write(), 1.0, skipped)

    def _tickets(
        self, by: str, order: str, number: int, skipped: Counter[str], start: int = _BEGINNING
    ) -> tuple[list[Record], bool]:
        """Return a page of tickets, and whether it is the last. Spam and trash are not listed."""
        since = format_time(datetime.fromtimestamp(start, UTC))
        query = {"updated_since": since, "order_by": by, "order_type": order}
        query |= {"include": "description,requester", "per_page": str(self.page_size)}
        page = self.as_list(self.api.get("/api/v2/tickets", {**query, "page": number}), "tickets")
        records = [record for record in page if has_id(record) and _changed(record)]
        skipped.update([MALFORMED] * (len(page) - len(records)))
        return records, len(page) < self.page_size

    def _records(self, path: str, what: str, *, is_optional: bool = False) -> list[Record]:
        """Return all pages of a list. An optional one is empty if it does not exist."""
        found: list[Record] = []
        for number in count(1):
            query = {"page": number, "per_page": self.page_size}
            if is_optional and not found:
                answer = self.api.get_optional(f"/api/v2{path}", query) or []
            else:
                answer = self.api.get(f"/api/v2{path}", query)
            page = self.as_records(answer, what)
            if page and page == found[-len(page) :]:
                raise RejoinderError(_NO_END)
            found += page
            if len(page) != self.page_size:
                break
        return found

    def fetch_record(self, key: str) -> Record:
        record = self.api.get_optional(f"/api/v2/tickets/{key}", {"include": "requester"})
        if record is not None:
            return self.as_records([record], "tickets")[0]
        with suppress(RefusedError):  # as by an account without an archive
            record = self._archived_record(key)
        # The record holds the first message, so a blank one cannot stand in for it.
        return record or {"deleted": True}

    def fetch_messages(self, key: str, record: Record) -> Fetched:
        if _is_discarded(record):
            raise RefusedError("Freshdesk has the ticket as spam or deleted.", 410)
        path = f"/tickets/archived/{key}" if flag(record.get("archived")) else f"/tickets/{key}"
        # `include=conversations` would give only ten.
        messages = self._records(f"{path}/conversations", "conversations")
        theirs = {text(each["id"]) for each in messages if flag(each.get("incoming"))}
        agent, group = text(record.get("responder_id")), text(record.get("group_id"))
        authors = [text(each.get("user_id")) for each in messages if not flag(each.get("incoming"))]
        fields = self._ticket_fields([agent, group, text(record.get("status")), *authors])
        return Fetched(
            {"description_text": None, **record, "conversations": [], "ticket_fields": fields},
            messages,
            theirs,
            _is_open(record),
            names_in(fields, "agent").get(agent),
            team=names_in(fields, "group").get(group),
            team_id=group or None,
            inbox_id=group or None,
        )

    def _ticket_fields(self, ids: Sequence[str]) -> list[object]:
        """Return the fields that name agents, groups and statuses, read again for a new id.

        Unlike /agents and /groups, they need no admin.
        """
        if not self._looked_up.issuperset(ids):
            self._fields = items(self.api.get_optional("/api/v2/ticket_fields"))
            self._looked_up.update(ids)
        return self._fields

    def macro_records(self) -> Iterator[object]:
        for folder in self._records("/canned_response_folders", "folders", is_optional=True):
            if flag(folder.get("personal")):
                continue
            path = f"/canned_response_folders/{text(folder['id'])}/responses"
            for response in self._records(path, "canned responses"):
                if (visibility := text(response.get("visibility"))) == _PERSONAL:
                    continue
                ids = items(response.get("group_ids")) if visibility == _FOR_GROUPS else []
                groups = [*map(text, ids)]
                names = names_in(self._ticket_fields(groups), "group")
                macro = {key: response.get(key) for key in ("id", "title", "content_html")}
                yield macro | {"teams": [names.get(group, group) for group in groups]}

    def articles(self) -> list[Article] | None:
        if self.api.get_optional("/api/v2/solutions/categories") is None:
            return None
        primary, others = self._languages()
        found: list[Article] = []
        for category in self._records("/solutions/categories", "categories"):
            path = f"/solutions/categories/{text(category['id'])}/folders"
            for folder, internal in self._folders(path, category.get("visible_in_portals") == []):
                found += self._published(folder, primary, internal=internal)
                for language in others:
                    found += self._published(folder, language, internal=internal, translated=True)
        return found

    def _languages(self) -> tuple[str, list[str]]:
        """Return the primary language and the portal's others. An agent may not be told them."""
        settings = self.api.get_if_allowed("/api/v2/settings/helpdesk")
        primary, shown = text(at(settings, "primary_language")), at(settings, "portal_languages")
        return primary, [language for language in map(text, items(shown)) if language != primary]

    def _folders(self, path: str, within_internal: bool) -> Iterator[tuple[str, bool]]:
        """Yield the id of each folder and subfolder, and whether it is closed to some readers."""
        for folder in self._records(path, "folders"):
            id = text(folder["id"])
            internal = within_internal or text(folder.get("visibility")) != _FOR_EVERYONE
            yield id, internal
            if folder.get("sub_folders_count"):
                yield from self._folders(f"/solutions/folders/{id}/subfolders", internal)

    def _published(
        self, folder: str, language: str, *, internal: bool, translated: bool = False
    ) -> Iterator[Article]:
        code = f"/{quote(language, safe='')}" if translated else ""
        path = f"/solutions/folders/{folder}/articles{code}"
        site = f"{self.address}/a" if internal else f"{self.address}{code}/support"
        for record in self._records(path, "articles", is_optional=translated):
            if text(record.get("status")) == _PUBLISHED:
                number = text(record["id"])
                id = f"{number}:{language}" if translated else number
                url = f"{site}/solutions/articles/{number}"
                body = article_text(text(record.get("description")), url)
                yield article_of(id, record.get("title"), url, body, language, internal=internal)

    def send_note(self, key: str, note: str) -> bool:
        if not _is_open(self.fetch_record(key)):
            raise RejoinderError("The ticket is no longer open, so it got no note.")
        # A note that is not private is mailed to the customer, as is any /reply.
        body = {"private": True, "body": as_html(note)}
        answer = self.api.request("POST", self.api.url(f"/api/v2/tickets/{key}/notes"), body)
        return not isinstance(answer, dict) or flag(answer.get("private", True))

    def is_signed(self, headers: Mapping[str, str], body: bytes, secret: str) -> bool:
        """Check the header that the automation is set to send, since Freshdesk signs nothing."""
        return is_genuine(headers.get("x-rejoinder-secret", ""), secret)

    def ticket_in(self, event: object) -> str | None:
        """Read an automation's body, as one writes it or as its simple form makes it."""
        return self.key_in_webhook(at(at(event, "freshdesk_webhook") or event, "ticket_id"))


def _changed(ticket: Record) -> int:
    """Return the time of a ticket's last change in Unix seconds, or 0 if it is not given."""
    changed = moment(ticket.get("updated_at"))
    return int(datetime.fromisoformat(changed).timestamp()) if changed else 0


def _is_discarded(ticket: Record) -> bool:
    return flag(ticket.get("spam")) or flag(ticket.get("deleted"))


def _is_open(ticket: Record) -> bool:
    return text(ticket.get("status")) not in _DONE and not _is_discarded(ticket)
