"""Group mail into threads."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from rejoinder.formats.mail.letters import MailHeaders
from rejoinder.formats.mail.team import Team

SUBJECT_WINDOW = timedelta(days=7)
_PREFIXES = re.compile(
    r"^(?:(?:re|fwd?|aw|wg|sv|vs|tr|rv|res|enc|r|odp|antw|回复|答复|转发)(?:\[\d+\])?\s*[:：]\s*)+",
    re.IGNORECASE,
)


def bare_subject(subject: str) -> str:
    return _PREFIXES.sub("", subject)


def threads_of(letters: Sequence[MailHeaders], team: Team) -> list[tuple[str, list[MailHeaders]]]:
    """Give each thread in time order, named after the mail that began it.

    Replies name that mail even when it is missing, so the name holds in a later, fuller export.
    """
    letters = _in_order(letters)
    groups = _Groups()
    for letter in letters:
        for ancestor in letter.ancestors:
            groups.join(letter.id, ancestor)
        if letter.gmail_thread:
            groups.join(letter.id, f"Gmail {letter.gmail_thread}")
    for reply, earlier in _replies_by_subject(letters, team):
        groups.join(reply.id, earlier.id)
    threads = defaultdict(list)
    for letter in letters:
        threads[groups.find(letter.id)].append(letter)
    return [((*thread[0].ancestors, thread[0].id)[0], thread) for thread in threads.values()]


def _in_order(letters: Sequence[MailHeaders]) -> list[MailHeaders]:
    """Sort by time. Mail without a date goes right after the mail that it answers."""
    times = {letter.id: letter.time or "" for letter in letters}

    def position(letter: MailHeaders) -> tuple[str, int]:
        inherited = max((times.get(ancestor, "") for ancestor in letter.ancestors), default="")
        return letter.time or inherited, len(letter.ancestors)

    return sorted(letters, key=position)


def _replies_by_subject(
    letters: Sequence[MailHeaders], team: Team
) -> Iterator[tuple[MailHeaders, MailHeaders]]:
    """Pair a reply that lost its headers with the same customer's last mail on the subject."""
    latest: dict[tuple[str, str], tuple[MailHeaders, datetime]] = {}
    for letter in letters:
        subject, customer = bare_subject(letter.subject), team.customer(letter)
        if not (subject and customer and letter.time):
            continue
        key, time = (subject.casefold(), customer), datetime.fromisoformat(letter.time)
        is_reply = subject != letter.subject or team.role(letter) == "agent"
        if is_reply and not letter.ancestors and key in latest:
            earlier, earlier_time = latest[key]
            if time - earlier_time <= SUBJECT_WINDOW:
                yield letter, earlier
        latest[key] = letter, time


class _Groups:
    """Disjoint sets of ids."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def find(self, id: str) -> str:
        parents = self._parents
        while (parent := parents.setdefault(id, id)) != id:
            parents[id] = parents[parent]
            id = parents[id]
        return id

    def join(self, one: str, other: str) -> None:
        root = self.find(other)
        self._parents[self.find(one)] = root
