"""Any IMAP mailbox as a help desk. A thread is a ticket, and a draft is a note."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from rejoinder.core.errors import InputError
from rejoinder.core.template import Macro
from rejoinder.formats.mail import conversation_of
from rejoinder.formats.mail.letters import Body, MailHeaders
from rejoinder.helpdesks.contract import Page, Ticket
from rejoinder.helpdesks.imap import drafts
from rejoinder.helpdesks.imap.account import Account
from rejoinder.helpdesks.imap.catalogue import Catalogue, Thread, day, naming
from rejoinder.helpdesks.imap.copies import copies_in, read_whole
from rejoinder.helpdesks.imap.folders import Folders
from rejoinder.helpdesks.imap.mailbox import Mailbox, section
from rejoinder.helpdesks.notes import Note
from rejoinder.helpdesks.registry import DeskOptions

MAILS_PER_PAGE = 200  # A page ends with the thread that reaches this.
_LATEST_SENT = 200
_LATEST_DRAFTS = 1_000
Marks = dict[str, tuple[int, int]]  # for each folder, its UIDVALIDITY and the last UID dealt with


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

    def changes(self, position: str | None, since: datetime | None = None) -> Iterator[Page]:
        folders = self._open()
        marks, ends, new = _marks(position), Marks(), dict[str, list[int]]()
        for folder in folders.read:
            validity = self._mailbox.validities[folder]
            if since and position is None:
                last = self._end(folder)
                new[folder] = self._arrived(folder, since)
            else:
                known, last = marks.get(folder, (validity, 0))
                last = last if known == validity else 0
                new[folder] = self._mailbox.search(folder, after=last)
            marks[folder] = validity, new[folder][0] - 1 if new[folder] else last
            ends[folder] = validity, max([last, *new[folder]])
        if any(new.values()):
            yield from self._pages(folders, new, marks, ends)
        else:
            yield Page((), json.dumps(marks), 1.0)

    def open_tickets(self, most: int) -> Page:
        folders = self._open()
        ends = {name: (self._mailbox.validities[name], self._end(name)) for name in folders.read}
        catalogue = self._catalogue(folders)
        latest = {name: self._mailbox.last(name, most) for name in folders.inboxes}
        threads = catalogue.threads_with(latest)
        threads.sort(key=lambda thread: thread[1][-1].time or "", reverse=True)
        tickets, _ = self._tickets(threads, catalogue, folders, self._noted(folders))
        return Page([ticket for ticket in tickets if ticket.is_open][:most], json.dumps(ends))

    def ticket(self, key: str) -> Ticket | None:
        folders = self._open()
        catalogue = self._catalogue(folders)
        threads = catalogue.threads_with(catalogue.find(_terms_for(key)))
        id = key.partition(" ")[0]
        threads = [thread for thread in threads if id in _names(thread)]
        tickets, _ = self._tickets(threads, catalogue, folders, self._noted(folders))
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
        uids = self._mailbox.search(folder, f"SINCE {day(since, -1)}")
        dated = self._mailbox.fetch(folder, uids, ["INTERNALDATE"])
        return [uid for uid, fetched in dated if (fetched.get(b"INTERNALDATE") or since) >= since]

    def _pages(
        self, folders: Folders, new: dict[str, list[int]], marks: Marks, ends: Marks
    ) -> Iterator[Page]:
        """Go through the new mail by UID, and give each thread where it is first met."""
        catalogue = self._catalogue(folders)
        threads = catalogue.threads_with(new)
        waiting = {letter.id: thread for thread in threads for letter in thread[1]}
        new_ids = {catalogue.ids.get((folder, uid)) for folder in new for uid in new[folder]}
        noted, total = self._noted(folders), len(waiting)

        def page(threads: Sequence[Thread], marks: Marks) -> Page:
            tickets, unwanted = self._tickets(threads, catalogue, folders, noted)
            skipped = Counter(reason for id, reason in unwanted.items() if id in new_ids)
            return Page(tickets, json.dumps(marks), 1 - len(waiting) / (total or 1), skipped)

        batch: list[Thread] = []
        for folder, uids in new.items():
            for uid in uids:
                if thread := waiting.get(catalogue.ids.get((folder, uid), "")):
                    if sum(len(letters) for _, letters in batch) >= MAILS_PER_PAGE:
                        yield page(batch, marks)
                        batch = []
                    batch.append(thread)
                    for letter in thread[1]:
                        del waiting[letter.id]
                marks[folder] = marks[folder][0], uid
        yield page(batch, marks | ends)

    def _catalogue(self, folders: Folders) -> Catalogue:
        """Unless they are named, the agents are the user and the senders of sent mail."""
        if not self._agents:
            agents = {self._account.user} if "@" in self._account.user else set()
            for folder in folders.sent:
                if folder not in folders.read:
                    self._mailbox.open(folder)
                latest = self._mailbox.last(folder, _LATEST_SENT)
                copies = copies_in(self._mailbox, folder, latest, is_sent=True)
                agents |= {c.letter.sender.address for c in copies if self._shows_agent(c.letter)}
            self._agents = agents
        return Catalogue(self._mailbox, folders, self._agents, self._shows_agent)

    def _shows_agent(self, sent: MailHeaders) -> bool:
        """Mail to this user alone may be a customer's, filed in the sent folder with its answer."""
        others = {person.address for person in sent.recipients} - {self._account.user.lower()}
        return bool(others) and not self._options.agents

    def _noted(self, folders: Folders) -> set[str | None]:
        """Only drafts count: anyone can put our header on mail that they send us."""
        if not folders.drafts:
            return set()
        self._mailbox.open(folders.drafts)
        uids = self._mailbox.last(folders.drafts, _LATEST_DRAFTS)
        items = [f"BODY.PEEK[HEADER.FIELDS ({drafts.HEADER})]"]
        found = self._mailbox.fetch(folders.drafts, uids, items)
        return {drafts.answered_by(section(fetched)) for _, fetched in found}

    def _tickets(
        self,
        threads: Sequence[Thread],
        catalogue: Catalogue,
        folders: Folders,
        noted: set[str | None],
    ) -> tuple[list[Ticket], dict[str, str]]:
        """Also give, by id, why mail was left out."""
        bodies, unwanted = self._bodies(threads, catalogue)
        tickets = []
        for id, letters in threads:
            if wanted := [letter.id for letter in letters if letter.id in bodies]:
                keys = tuple(map(drafts.key_of, wanted))
                places = {copy.folder for each in wanted for copy in catalogue.copies[each]}
                # The flag tells of a reply that was saved nowhere, or somewhere that we don't read.
                is_answered = any(copy.is_answered for copy in catalogue.copies[wanted[-1]])
                ticket = Ticket(
                    key=_key((id, letters), catalogue),
                    conversation=conversation_of(id, letters, bodies, catalogue.team),
                    message_keys=keys,
                    noted=frozenset(key for key in keys if key in noted),
                    is_open=not (is_answered or places.isdisjoint(folders.inboxes)),
                )
                tickets.append(ticket)
        return tickets, unwanted

    def _bodies(
        self, threads: Sequence[Thread], catalogue: Catalogue
    ) -> tuple[dict[str, Body], dict[str, str]]:
        """Fetch one copy of each mail, and another only if that has gone or is unwanted."""
        bodies, unwanted = dict[str, Body](), dict[str, str]()
        left = [catalogue.copies[letter.id] for _, letters in threads for letter in letters]
        while left:
            for copy, letter, body in read_whole(self._mailbox, [copies[0] for copies in left]):
                if letter.unwanted:
                    unwanted[copy.letter.id] = letter.unwanted
                else:
                    bodies[copy.letter.id] = body
            left = [rest for first, *rest in left if rest and first.letter.id not in bodies]
        return bodies, {id: reason for id, reason in unwanted.items() if id not in bodies}


def _marks(position: str | None) -> Marks:
    try:
        return {name: (int(a), int(b)) for name, (a, b) in json.loads(position or "{}").items()}
    except (ValueError, TypeError, AttributeError):
        return {}  # Reading everything again loses nothing.


def _key(thread: Thread, catalogue: Catalogue) -> str:
    """The thread's id and, if no search can find that, the day on which it began to arrive."""
    id, (first, *_) = thread
    if drafts.is_plain(id) and "@" in id:
        return id
    return f"{drafts.key_of(id)} {catalogue.copies[first.id][0].arrived:%Y-%m-%d}"


def _terms_for(key: str) -> list[str]:
    id, _, began = key.partition(" ")
    try:
        moment = datetime.fromisoformat(began)
    except ValueError:
        return naming(id)
    return [f"(SINCE {day(moment, -1)} BEFORE {day(moment, 2)})"]


def _names(thread: Thread) -> set[str]:
    return {drafts.key_of(id) for letter in thread[1] for id in (letter.id, *letter.ancestors)}
