"""Any IMAP mailbox as a help desk. A thread is a ticket, and a draft is a note."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from rejoinder.core.errors import InputError
from rejoinder.core.template import Macro
from rejoinder.formats.mail.conversations import read_thread
from rejoinder.formats.mail.parsing import MailHeaders
from rejoinder.formats.mail.threads import Team
from rejoinder.helpdesks.contract import DeskOptions, Page, Ticket
from rejoinder.helpdesks.imap import drafts
from rejoinder.helpdesks.imap.folders import Folders
from rejoinder.helpdesks.imap.mailbox import Account, Mailbox, section
from rejoinder.helpdesks.imap.threads import HeaderIndex, MailThread, copies_in, search_date
from rejoinder.helpdesks.notes import Note

MAILS_PER_PAGE = 200  # A page ends with the thread that reaches this.
_LATEST_SENT = 200
_LATEST_DRAFTS = 1_000
Position = dict[str, tuple[int, int]]  # for each folder, its UIDVALIDITY and the last UID read


class Imap:
    notes_are_drafts = True

    def __init__(self, url: str, options: DeskOptions) -> None:
        self._account = Account.at(url)
        self._mailbox = Mailbox(self._account)
        self._options = options
        self._agents = set(options.agents)

    @property
    def address(self) -> str:
        return self._account.address

    def check(self) -> bool:
        self._mailbox.retries = False
        return any(self._mailbox.sizes[folder] for folder in self._open().read)

    def changes(self, position: str | None, since: datetime | None = None) -> Iterator[Page]:
        folders = self._open()
        reached, ends, new = _parse_position(position), Position(), dict[str, list[int]]()
        for folder in folders.read:
            validity = self._mailbox.validities[folder]
            if since and position is None:
                last = self._end(folder)
                new[folder] = self._arrived(folder, since)
            else:
                known, last = reached.get(folder, (validity, 0))
                last = last if known == validity else 0
                new[folder] = self._mailbox.search(folder, after=last)
            reached[folder] = validity, new[folder][0] - 1 if new[folder] else last
            ends[folder] = validity, max([last, *new[folder]])
        if any(new.values()):
            yield from self._pages(folders, new, reached, ends)
        else:
            yield Page((), json.dumps(reached), 1.0)

    def open_tickets(self, limit: int) -> Page:
        folders = self._open()
        ends = {name: (self._mailbox.validities[name], self._end(name)) for name in folders.read}
        index = self._header_index(folders)
        latest = {name: self._mailbox.last(name, limit) for name in folders.inboxes}
        threads = index.threads_with(latest)
        threads.sort(key=lambda thread: thread[1][-1].time or "", reverse=True)
        tickets, _ = _tickets(threads, index, folders, self._noted(folders))
        return Page([ticket for ticket in tickets if ticket.is_open][:limit], json.dumps(ends))

    def ticket(self, key: str) -> Ticket | None:
        folders = self._open()
        index = self._header_index(folders)
        threads = index.threads_by_key(key)
        tickets, _ = _tickets(threads, index, folders, self._noted(folders))
        return next(iter(tickets), None)

    def macros(self) -> list[Macro]:
        return []

    def articles(self) -> None:
        return None

    def post_note(self, ticket: Ticket, message: str, note: Note) -> None:
        draft = drafts.write_draft(ticket, message, note, self._account.user)
        folder = Folders.of(self._mailbox, ()).drafts or self._mailbox.create("Drafts")
        self._mailbox.append_draft(folder, draft)

    def close(self) -> None:
        self._mailbox.close()

    def _open(self) -> Folders:
        folders = Folders.of(self._mailbox, self._options.folders)
        if not (self._options.agents or folders.sent):
            raise InputError(
                "No sent folder was found to tell who the agents are. Name the team's addresses "
                "or domain with --agent, and the folders to read with --folder."
            )
        for folder in folders.read:
            self._mailbox.open(folder)
        return folders

    def _end(self, folder: str) -> int:
        return max(self._mailbox.last(folder, 1), default=0)

    def _arrived(self, folder: str, since: datetime) -> list[int]:
        since = since.replace(microsecond=0, tzinfo=since.tzinfo or UTC)
        uids = self._mailbox.search(folder, f"SINCE {search_date(since, -1)}")
        dated = self._mailbox.fetch(folder, uids, ["INTERNALDATE"])
        return [uid for uid, fetched in dated if (fetched.get(b"INTERNALDATE") or since) >= since]

    def _pages(
        self, folders: Folders, new: dict[str, list[int]], reached: Position, ends: Position
    ) -> Iterator[Page]:
        """Go through the new mail by UID, and yield each thread at its first new mail."""
        index = self._header_index(folders)
        threads = index.threads_with(new)
        waiting = {mail.id: thread for thread in threads for mail in thread[1]}
        new_ids = {index.ids.get((folder, uid)) for folder in new for uid in new[folder]}
        noted, total = self._noted(folders), len(waiting)

        def page(threads: Sequence[MailThread], reached: Position) -> Page:
            tickets, unwanted = _tickets(threads, index, folders, noted)
            skipped = Counter(reason for id, reason in unwanted.items() if id in new_ids)
            return Page(tickets, json.dumps(reached), 1 - len(waiting) / (total or 1), skipped)

        batch: list[MailThread] = []
        for folder, uids in new.items():
            for uid in uids:
                if thread := waiting.get(index.ids.get((folder, uid), "")):
                    if sum(len(mails) for _, mails in batch) >= MAILS_PER_PAGE:
                        yield page(batch, reached)
                        batch = []
                    batch.append(thread)
                    for mail in thread[1]:
                        del waiting[mail.id]
                reached[folder] = reached[folder][0], uid
        yield page(batch, reached | ends)

    def _header_index(self, folders: Folders) -> HeaderIndex:
        """Start an index. Unless named, the agents are the user and the senders of sent mail."""
        if not self._agents:
            agents = {self._account.user} if "@" in self._account.user else set()
            for folder in folders.sent:
                if folder not in folders.read:
                    self._mailbox.open(folder)
                latest = self._mailbox.last(folder, _LATEST_SENT)
                copies = copies_in(self._mailbox, folder, latest, is_sent=True)
                agents |= {c.mail.sender.address for c in copies if self._shows_agent(c.mail)}
            self._agents = agents
        return HeaderIndex(self._mailbox, folders, self._agents, self._shows_agent)

    def _shows_agent(self, sent: MailHeaders) -> bool:
        """Say whether the sender of a mail in the sent folder counts as an agent."""
        # Mail to this user alone may be a customer's, filed there with its answer.
        others = {person.address for person in sent.recipients} - {self._account.user.lower()}
        return bool(others) and not self._options.agents

    def _noted(self, folders: Folders) -> set[str | None]:
        """Return the keys that our drafts answer. On other mail, our header could be forged."""
        if not folders.drafts:
            return set()
        self._mailbox.open(folders.drafts)
        uids = self._mailbox.last(folders.drafts, _LATEST_DRAFTS)
        items = [f"BODY.PEEK[HEADER.FIELDS ({drafts.HEADER})]"]
        found = self._mailbox.fetch(folders.drafts, uids, items)
        return {drafts.answered_by(section(fetched)) for _, fetched in found}


def _tickets(
    threads: Sequence[MailThread], index: HeaderIndex, folders: Folders, noted: set[str | None]
) -> tuple[list[Ticket], dict[str, str]]:
    """Return the threads as tickets, and why each skipped mail was skipped, by its id."""
    bodies, unwanted = index.bodies(threads)
    tickets = []
    for id, mails in threads:
        own = {mail.id: bodies[mail.id] for mail in mails if mail.id in bodies}
        conversation, kept, skipped = read_thread(id, mails, own, index.team)
        unwanted |= skipped
        if conversation:
            keys = tuple(drafts.key_of(mail.id) for mail in kept)
            wanted = [mail.id for mail in kept if mail.id in own]  # not a forward's comment
            held_in = {copy.folder for each in wanted for copy in index.copies[each]}
            # The flag tells of a reply that was saved nowhere, or somewhere that we don't read.
            is_answered = any(copy.is_answered for copy in index.copies[wanted[-1]])
            filed_in = (name for name in folders.inboxes if name in held_in and name != "INBOX")
            ticket = Ticket(
                key=index.key_of((id, mails)),
                conversation=conversation,
                message_keys=keys,
                noted=frozenset(key for key in keys if key in noted),
                is_open=not (is_answered or held_in.isdisjoint(folders.inboxes)),
                team=next(filed_in, None),
                inbox_id=_written_to(kept, index.team),
            )
            tickets.append(ticket)
    return tickets, unwanted


def _written_to(mails: Sequence[MailHeaders], team: Team) -> str | None:
    """Return the team's address to which the customer first wrote."""
    asked = (mail for mail in mails if team.role(mail) == "customer")
    return next((to.address for mail in asked for to in mail.recipients if to in team), None)


def _parse_position(position: str | None) -> Position:
    try:
        return {name: (int(a), int(b)) for name, (a, b) in json.loads(position or "{}").items()}
    except (ValueError, TypeError, AttributeError):
        return {}  # Reading everything again loses nothing.
