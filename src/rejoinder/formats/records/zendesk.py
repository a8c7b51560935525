"""Zendesk's JSON export and API. A comment has no role, so its author has to be looked up.

Failing that, the requester is the customer, and assignees and writers of private notes are agents.
A page of comments does not name its ticket either. It is matched by its paging links, by the
ticket's opening time and requester, or by a number in the file's name, as in 501-comments.json.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from rejoinder.core.conversation import Conversation, Message, Record, Role
from rejoinder.formats.records.desk import DeskFormat, KeyedMessage, PendingTicket, Post
from rejoinder.formats.records.fields import at, first, flag, items, labels, link, text, word
from rejoinder.formats.records.native import Place

_ROLES: dict[str, Role] = {"end-user": "customer", "agent": "agent", "admin": "agent"}
_TICKET_IN_LINK = re.compile(r"/tickets/(\d+)/comments")
_API_URL = re.compile(r"/api/v2/tickets/(\d+)\b.*")
_CHAT_LINE = re.compile(r"^\(\d\d?:\d\d:\d\d(?: [AP]M)?\) (?:([^:\n*]{1,80}): |\*\*\*)", re.M)
_LOGGED_ROLES: dict[str, Role] = _ROLES | {"user": "customer"}
# For a merge that is not marked as one. Zendesk's own words, as it writes them in English.
_MERGE_NOTICE = re.compile(
    r"Requests? #\d.{0,1000} closed and merged into this request\."
    r"|This request was closed and merged into request #\d"
)


@dataclass(eq=False)
class Zendesk(DeskFormat):
    name = "zendesk"
    remedy = "Use Zendesk's full JSON export, or add each ticket's /tickets/ID/comments."
    roles: dict[str, Role] = field(default_factory=dict)  # as the users' own records state them
    staff: set[str] = field(default_factory=set)  # assignees, and writers of private notes
    loose: dict[Place, PendingTicket] = field(default_factory=dict)  # comments that name no ticket
    logged: set[str] = field(default_factory=set)  # the ids of messages from the Conversation Log

    def recognises(self, record: Record) -> bool:
        return (
            isinstance(record.get("comments"), list)
            or _is_ticket(record)
            or _is_comment(record)
            or ("ticket_id" in record and ("child_events" in record or "events" in record))
            or ("id" in record and word(record.get("role")) in _ROLES)
        )

    def collect(self, record: Record, place: Place) -> None:
        for user in items(record.get("users")):
            self._add_user(user)
        if isinstance(inner := record.get("ticket"), dict):
            record = {**record, **inner}
        if isinstance(events := record.get("child_events", record.get("events")), list):
            comments = [
                {"created_at": record.get("created_at")} | event
                for event in events
                if "Comment" in (at(event, "event_type"), at(event, "type"))
            ]
            if comments:
                self.add(self.ticket(record.get("ticket_id"), place), comments, place)
        elif _is_comment(record):
            self.add(self._owner(record, Place(place.source, 1)), [record], place)
        elif _is_ticket(record) or {"id", "comments"} <= record.keys():
            self._collect_ticket(record, place)
        elif "comments" in record:
            self.add(self._owner(record, place), record["comments"], place)
        else:
            self._add_user(record)

    def _collect_ticket(self, record: Record, place: Place) -> None:
        if at(first(record.get("comments")), "error"):
            reason = "Zendesk left out the comments of a ticket over 1 MB; use its API"
            self.log.skip(reason, *place)
            return
        for key in ("requester", "submitter", "assignee"):
            self._add_user(record.get(key))
        self.staff.add(text(record.get("assignee_id") or at(record, "assignee", "id")))
        ticket = self.ticket(record.get("id"), place, record.get("created_at"))
        ticket.subject, ticket.tags = text(record.get("subject")), labels(record.get("tags"))
        ticket.inbox = text(at(record, "group", "name"))
        ticket.status = word(record.get("status"))
        page, is_ticket_url = _API_URL.subn(r"/agent/tickets/\1", text(record.get("url")))
        ticket.url = link(page) if is_ticket_url else None
        ticket.requester = text(record.get("requester_id") or at(record, "requester", "id"))
        if description := record.get("description"):
            time = record.get("created_at")
            opening = Post("customer", time, description, contact=ticket.requester)
            self.set_opening(ticket, opening, place)
        if record.get("comments"):
            self.add(ticket, record["comments"], place)

    def _add_user(self, user: object) -> None:
        self.add_person(at(user, "id"), at(user, "name"), at(user, "email"))
        if role := _ROLES.get(word(at(user, "role"))):
            self.roles[text(at(user, "id"))] = role

    def _owner(self, page: Record, place: Place) -> PendingTicket:
        links = str([page.get(key) for key in ("links", "next_page", "previous_page")])
        linked = _TICKET_IN_LINK.search(links)
        if id := page.get("ticket_id") or (linked and linked[1]):
            return self.ticket(id, place)
        return self.loose.setdefault(place, PendingTicket(place))

    def post(self, record: Record) -> Post:
        if logged_role(record):
            self.logged.add(text(record.get("id")))
            return _logged_post(record)
        author = text(record.get("author_id") or at(record, "author", "id"))
        role: Role = "customer"  # until every file has been read and the author can be looked up
        if author == "-1" or at(record, "via", "channel") == "rule":
            role = "system"
        elif not flag(record.get("public", True)):
            role = "note"
        plain, html = record.get("body") or record.get("plain_body"), record.get("html_body")
        if role == "customer" and at(record, "via", "source", "rel") == "merge":
            role, plain, html = "system", _without_quote(text(plain)), None
        elif _CHAT_LINE.match(text(plain)):
            html = None
        return Post(role, record.get("created_at"), plain, html, contact=author)

    def finish_with_keys(self) -> Iterator[tuple[Conversation, tuple[str, ...]]]:
        if self.loose:
            self._join_loose_pages()
        for ticket in self.tickets.values():
            if ticket.messages:
                ticket.opening = None  # The description repeats the first comment.
            messages = map(self.load, ticket.messages.values())
            writers = {message.contact or "" for message in messages if message.role == "note"}
            self.staff |= writers - {ticket.requester}
        yield from super().finish_with_keys()

    def _join_loose_pages(self) -> None:
        """Find each page's ticket by its opening, or else by a number in the file's name."""
        openings = {
            (self.load(ticket.opening).time, ticket.requester): id
            for id, ticket in self.tickets.items()
            if ticket.opening
        }
        for place, page in self.loose.items():
            if not page.messages:
                continue
            messages = [*map(self.load, page.messages.values())]
            numbers = re.findall(r"\d+", "/".join(place.source.split("/")[-2:]))
            named = (number for number in numbers if number in self.tickets and place.line == 1)
            opened = (openings.get((m.time, m.contact or "")) for m in messages)
            id = next(filter(None, opened), None) or next(named, None)
            ticket = self.ticket(id or f"comment-{next(iter(page.messages))}", place)
            ticket.requester = ticket.requester or messages[0].contact or ""
            ticket.messages |= page.messages
            ticket.has_history = True

    def history(self, ticket: PendingTicket) -> list[KeyedMessage]:
        messages: list[KeyedMessage] = []
        for key, message in super().history(ticket):
            if key in self.logged:
                requester = ticket.requester if message.role == "customer" else None
                messages.append((key, replace(message, contact=message.contact or requester)))
            elif message.role != "note" and _CHAT_LINE.match(message.text):
                turns = enumerate(self._chat_turns(message, ticket), 1)
                messages += ((f"{key}.{number}", turn) for number, turn in turns)
            elif message.role != "customer":
                messages.append((key, message))
            elif role := self._role(message.contact or "", ticket):
                messages.append((key, _in_role(message, role)))
            else:
                reason = "a comment's author is unknown; add the users export, or use --agent ID"
                self.log.skip(reason, *ticket.place)
        return messages

    def _role(self, author: str, ticket: PendingTicket) -> Role | None:
        if author in self.options.agents:
            return "agent"
        if author in self.roles:
            return self.roles[author]
        if author == ticket.requester:
            return "customer"
        return "agent" if author and author in self.staff else None

    def _chat_turns(self, transcript: Message, ticket: PendingTicket) -> Iterator[Message]:
        """Unpack a chat that was saved as one comment. It names its speakers, and bots too."""
        customer, _ = self.people.get(ticket.requester, ("", ""))
        staff = self.staff | {id for id, role in self.roles.items() if role == "agent"}
        agents = {self.people[id][0] for id in staff if id in self.people} | {*self.options.agents}
        _, *pieces = _CHAT_LINE.split(transcript.text)
        for speaker, said in zip(pieces[::2], pieces[1::2], strict=True):
            if not speaker:  # "*** Ana joined the chat ***"
                continue
            turn = Message("bot", said.strip(), speaker, transcript.time)
            if speaker == customer or speaker.startswith(("Web User", "Visitor")):
                turn = replace(turn, role="customer", contact=ticket.requester or None)
            elif speaker in agents:
                turn = replace(turn, role="agent")
            else:
                self.log.notice("Unknown speakers in chats count as bots. --agent names agents.")
            yield turn


def logged_role(event: object) -> Role | None:
    """Return who wrote an event of the Conversation Log, or None if it is no chat message."""
    if at(event, "type") != "Messaging::ConversationMessage":
        return None
    is_system = text(at(event, "author", "zen:support:user_id")) == "-1"
    role = _LOGGED_ROLES.get(word(at(event, "author", "type")), "bot")
    return "bot" if is_system and role == "agent" else role


def is_transcript(comment: object) -> bool:
    """Say whether Zendesk added this comment at the end of a chat."""
    channel, body = word(at(comment, "via", "channel")), text(at(comment, "body"))
    is_zendesks = channel == "chat" or text(at(comment, "author_id")) == "-1"
    return channel == "chat_transcript" or (is_zendesks and bool(_CHAT_LINE.match(body)))


def _logged_post(event: Record) -> Post:
    author, content = event.get("author"), event.get("content")
    return Post(
        role=logged_role(event) or "system",
        time=event.get("created_at"),
        plain=at(content, "text"),
        html=at(content, "body"),
        author=at(author, "display_name"),
        contact=at(author, "zen:support:user_id"),
    )


def _in_role(message: Message, role: Role) -> Message:
    if role == "agent" and _MERGE_NOTICE.match(message.text):
        return replace(message, role="system", text=_without_quote(message.text), raw=None)
    return replace(message, role=role)


def _without_quote(notice: str) -> str:
    """Cut a merge notice before the other ticket's last comment, which may be anyone's."""
    return notice.strip().partition("\n")[0]


def _is_ticket(record: Record) -> bool:
    return "id" in record and any(key in record for key in ("requester_id", "requester"))


def _is_comment(record: Record) -> bool:
    return "author_id" in record and "public" in record
