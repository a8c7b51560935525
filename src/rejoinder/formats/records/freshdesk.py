"""Freshdesk's tickets, which hold the first message, and their "conversations", the rest."""

from email.utils import parseaddr

from rejoinder.core.conversation import Record, Role
from rejoinder.formats.records.desk import DeskFormat, Post
from rejoinder.formats.records.fields import at, flag, has_tags, labels, text, word
from rejoinder.formats.records.native import Place

_TICKET_KEYS = ("description_text", "responder_id", "fr_escalated", "fr_due_by")
_NUMBERED = ("status", "priority", "source")  # Zendesk's are words.
_STATUSES = {"2": "open", "3": "pending", "4": "resolved", "5": "closed"}
_OUTBOUND_EMAIL = 10  # the source of a ticket that an agent began


class Freshdesk(DeskFormat):
    name = "freshdesk"
    remedy = "Add Freshdesk's /tickets/ID/conversations for each ticket to the same import."

    def recognises(self, record: Record) -> bool:
        return "incoming" in record or self._is_ticket(record) or _is_person(record)

    def _is_ticket(self, record: Record) -> bool:
        return _is_ticket(record) or (self.options.format == self.name and "requester_id" in record)

    def collect(self, record: Record, place: Place) -> None:
        if "incoming" in record:
            self.add(self.ticket(record.get("ticket_id"), place), [record], place)
        elif self._is_ticket(record):
            self._collect_ticket(record, place)
        else:
            person = record.get("contact", record)
            self.add_person(record.get("id"), at(person, "name"), at(person, "email"))

    def _collect_ticket(self, record: Record, place: Place) -> None:
        ticket = self.ticket(record.get("id"), place, record.get("created_at"))
        ticket.subject, ticket.tags = text(record.get("subject")), labels(record.get("tags"))
        status = word(record.get("status"))
        # A custom status has a number whose name no ticket gives.
        ticket.status = _STATUSES.get(status, "custom" if status.isdecimal() else status)
        person = record.get("requester")
        requester = record.get("requester_id") or at(person, "id")
        self.add_person(requester, at(person, "name"), at(person, "email"))
        description, plain = record.get("description"), record.get("description_text")
        if description or plain:
            outbound = record.get("source") == _OUTBOUND_EMAIL
            opening = Post(
                role="agent" if outbound else "customer",
                time=record.get("created_at"),
                plain=plain or description,
                html=description if has_tags(description) else None,
                contact=record.get("responder_id") if outbound else requester,
            )
            self.set_opening(ticket, opening, place)
        self.add(ticket, record.get("conversations"), place)

    def claim_tickets(self, other: DeskFormat) -> None:
        """Take over tickets too bare to tell their help desk, if their messages are here."""
        theirs = other.tickets
        if any(t.has_history for t in theirs.values()) or self.tickets.keys().isdisjoint(theirs):
            return
        self.people = other.people | self.people
        for id, bare in theirs.items():
            record = {"id": id, "subject": bare.subject, "tags": [*bare.tags]}
            if bare.opening is not None:
                opening = other.load(bare.opening)
                record |= {"description": opening.text, "created_at": opening.time or ""}
            record |= {"status": bare.status, "requester_id": bare.requester}
            self._collect_ticket(record, bare.place)
        theirs.clear()
        if count := self.log.formats.pop(other.name, 0):
            self.log.formats[self.name] += count

    def post(self, record: Record) -> Post:
        role: Role = "customer" if flag(record.get("incoming")) else "agent"
        user, body = record.get("user_id"), record.get("body")
        if role == "customer" and text(user) not in self.people:
            self.add_person(user, *parseaddr(text(record.get("from_email"))[:1000]))
        return Post(
            role="note" if flag(record.get("private")) else role,
            time=record.get("created_at"),
            plain=record.get("body_text") or body,
            html=body if has_tags(body) else None,
            contact=user,
        )


def _is_ticket(record: Record) -> bool:
    if any(key in record for key in _TICKET_KEYS):
        return True
    is_numbered = any(isinstance(record.get(key), int | float) for key in _NUMBERED)
    return "requester_id" in record and (is_numbered or "conversations" in record)


def _is_person(record: Record) -> bool:
    return "ticket_scope" in record or {"id", "email", "job_title"} <= record.keys()
