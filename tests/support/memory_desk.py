"""A help desk in memory, for testing what is built on the `Desk` contract."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from rejoinder.core.conversation import Conversation, Message, format_time
from rejoinder.helpdesks.contract import Page, Ticket

PEOPLE = {"customer": ("Ana Ruiz", "ana@example.com"), "agent": ("Tom Bell", "tom@example.com")}


class MemoryDesk:
    notes_are_drafts = False

    def __init__(self, address="memory", began=datetime(2021, 3, 2, tzinfo=UTC)):
        self.address, self.time = address, began
        self.tickets, self.log, self.saved_replies, self.notes = {}, [], [], []
        self.help_centre = None
        self.before_page = self.before_post = self.after_post = lambda *_: None

    def add(self, *texts, is_open=True, **who):
        key = str(len(self.tickets) + 1)
        self.tickets[key] = Ticket(key, Conversation(key, ()), (), is_open=is_open)
        for i, text in enumerate(texts):
            self.say(key, "agent", text) if i % 2 else self.say(key, "customer", text, **who)
        return key

    def say(self, key, role, text, **who):
        self.time += timedelta(seconds=61)
        ticket, (author, contact) = self.tickets[key], PEOPLE.get(role, (None, None))
        message = replace(Message(role, text, author, format_time(self.time), contact), **who)
        whole = replace(ticket.conversation, messages=(*ticket.conversation.messages, message))
        self.change(key, conversation=whole, message_keys=(*ticket.message_keys, str(self.time)))

    def change(self, key, **fields):
        self.tickets[key] = replace(self.tickets[key], **fields)
        self.log.append(key)

    def changes(self, position, since=None):
        """Two changes make a page."""
        start, log = int(position or 0), list(self.log)
        for at in range(start, max(len(log), start + 1), 2):
            self.before_page(at)
            tickets = [self.tickets[key] for key in dict.fromkeys(log[at : at + 2])]
            if since and not position:
                tickets = [
                    t for t in tickets if not t.conversation.ended_before(format_time(since))
                ]
            yield Page(tickets, str(min(at + 2, len(log))))

    def open_tickets(self, limit):
        self.before_page(0)
        return Page([t for t in self.tickets.values() if t.is_open][-limit:], str(len(self.log)))

    def ticket(self, key):
        return self.tickets.get(key)

    def macros(self):
        return self.saved_replies

    def articles(self):
        return self.help_centre

    def post_note(self, ticket, message, note):
        self.before_post(ticket.key)
        self.notes.append((ticket.key, note))
        self.change(ticket.key, noted=self.tickets[ticket.key].noted | {message})
        self.after_post(ticket.key)

    def close(self):
        pass


def failing(error, when=lambda *_: True):
    def hook(*arguments):
        if when(*arguments):
            raise error

    return hook


def stored_bytes(workspace):
    return b"".join(path.read_bytes() for path in workspace.path.rglob("*") if path.is_file())
