"""Gather whole threads across folders, from their headers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta

from imapclient.datetime_util import format_criteria_date

from rejoinder.formats.mail.letters import MailHeaders
from rejoinder.formats.mail.team import Team
from rejoinder.formats.mail.threads import SUBJECT_WINDOW, threads_of
from rejoinder.helpdesks.imap.account import quoted
from rejoinder.helpdesks.imap.copies import Copy, copies_in
from rejoinder.helpdesks.imap.drafts import is_plain
from rejoinder.helpdesks.imap.folders import Folders
from rejoinder.helpdesks.imap.mailbox import Mailbox

# A server scans a folder for each search. Past either limit, reading every header is cheaper.
MAX_TERMS = 3_000
MAX_SHARE = 0.25  # of the mailbox
_TERMS_PER_SEARCH = 24
Uids = Mapping[str, Sequence[int]]  # by folder
Thread = tuple[str, list[MailHeaders]]


class Catalogue:
    """The headers read for one look at the mailbox."""

    def __init__(
        self,
        mailbox: Mailbox,
        folders: Folders,
        agents: Iterable[str],
        shows_agent: Callable[[MailHeaders], bool],
    ) -> None:
        """`shows_agent` says whether the sender of a mail in the sent folder joins the agents."""
        self._mailbox, self._folders = mailbox, folders
        self._agents, self._shows_agent = set(agents), shows_agent
        self._fetched: dict[str, set[int]] = defaultdict(set)
        self.ids: dict[tuple[str, int], str] = {}  # by folder and UID
        self.copies: dict[str, list[Copy]] = defaultdict(list)  # by id
        self.team = Team(self._agents)

    def threads_with(self, uids: Uids) -> list[Thread]:
        """Give the threads that `threads_of` would find these mails in, given the whole mailbox."""
        size = sum(self._mailbox.sizes[folder] for folder in self._folders.read)
        is_few = sum(map(len, uids.values())) <= min(MAX_SHARE * size, MAX_TERMS)
        self._add(uids)
        places = ((folder, uid) for folder in uids for uid in uids[folder])
        ids = {self.ids[place] for place in places if place in self.ids}
        asked: set[str] = set()
        while is_few:
            threads = self._threads(ids)
            terms = {term for _, thread in threads for term in self._terms(thread)} - asked
            if not terms:
                return threads
            asked |= terms
            if is_few := len(asked) <= MAX_TERMS:
                self._add(self.find(sorted(terms)))
        self._add({folder: self._mailbox.search(folder) for folder in self._folders.read})
        return self._threads(ids)

    def find(self, terms: Sequence[str]) -> Uids:
        """Search every folder for mail that matches any term."""
        found: dict[str, list[int]] = {folder: [] for folder in self._folders.read}
        for folder, uids in found.items():
            for start in range(0, len(terms), _TERMS_PER_SEARCH):
                some = terms[start : start + _TERMS_PER_SEARCH]
                uids += self._mailbox.search(folder, "OR " * (len(some) - 1) + " ".join(some))
        return found

    def _add(self, uids: Uids) -> None:
        for folder, wanted in uids.items():
            new, is_sent = set(wanted) - self._fetched[folder], folder in self._folders.sent
            self._fetched[folder] |= new
            for copy in copies_in(self._mailbox, folder, sorted(new), is_sent):
                self.ids[folder, copy.uid] = copy.letter.id
                self.copies[copy.letter.id].append(copy)
                if is_sent and self._shows_agent(copy.letter):
                    self._agents.add(copy.letter.sender.address)
        self.team = Team(self._agents)

    def _threads(self, ids: set[str]) -> list[Thread]:
        threads = threads_of([copies[0].letter for copies in self.copies.values()], self.team)
        return [each for each in threads if any(letter.id in ids for letter in each[1])]

    def _terms(self, thread: Sequence[MailHeaders]) -> Iterator[str]:
        """Match all mail that could be joined to this, by any rule of `threads_of`."""
        for letter in thread:
            for id in (letter.id, *letter.ancestors):
                yield from naming(id)
            if letter.gmail_thread.isdecimal() and self._mailbox.is_gmail():
                yield f"X-GM-THRID {int(letter.gmail_thread)}"
        times = (datetime.fromisoformat(letter.time) for letter in thread if letter.time)
        since = f"SINCE {day(min(times, default=datetime.min), -SUBJECT_WINDOW.days - 1)}"
        for customer in {self.team.customer(letter) or "" for letter in thread}:
            if is_plain(customer):
                who = quoted(customer)
                yield f"({since} OR OR OR FROM {who} TO {who} CC {who} HEADER Reply-To {who})"


def naming(id: str) -> list[str]:
    headers = ("Message-ID", "In-Reply-To", "References") if is_plain(id) else ()
    return [f"HEADER {header} {quoted(id)}" for header in headers]


def day(moment: datetime, shift: int) -> str:
    """Write a date for a search. Servers take it in their own zone, and refuse far-off years."""
    near = min(max(moment.date(), date(1971, 1, 1)), date(2037, 1, 1))
    return str(format_criteria_date(near + timedelta(days=shift)).decode())
