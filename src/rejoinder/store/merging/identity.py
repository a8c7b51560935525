"""Deciding whether a conversation is a stored ticket again, or another that has its id.

Import, the HTTP API, pull and watch all decide here. In doubt the two are kept apart, which
loses nothing and mixes up no one.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

from rejoinder.core.conversation import Conversation, Message
from rejoinder.privacy.name_cues import NOT_A_PERSON
from rejoinder.privacy.requesters import same_requester
from rejoinder.store.conversations import StoredConversation
from rejoinder.store.merging.alignment import Alignment, align, is_edit
from rejoinder.store.merging.clocks import DAY, Precision, Timestamp
from rejoinder.text.copies import Likeness, likeness, message_likeness
from rejoinder.text.languages import word_list
from rejoinder.text.lexicon import terms
from rejoinder.text.meaning import is_pleasantry

# How long a ticket may be idle between exports that share no message.
_MAX_PAUSE, _MAX_PAUSE_OF_UNKNOWN = 180 * DAY, 60 * DAY  # if its customer is the same, or unknown
_QUALIFIED_ID = re.compile(r"[a-z]+-[0-9a-f]{8}:(.+)|(.+)~\d+", re.DOTALL)


@dataclass(frozen=True)
class Match:
    """A stored conversation that a new one repeats or continues."""

    stored: StoredConversation
    alignment: Alignment
    has_same_requester: bool
    pause: int = 0  # seconds between the two, if they share no message

    @property
    def strength(self) -> tuple[int, ...]:
        found = self.alignment
        return found.evidence, self.has_same_requester, found.score, -self.pause


def possible_ids(id: str, desk: str = "") -> Iterator[str]:
    """Yield the ids that a ticket may take: 1001, chatwoot-5f2c41d0:1001 if pulled, 1001~2…"""
    yield id
    if desk:
        yield f"{desk}:{id}"
    yield from (f"{id}~{number}" for number in count(2))


def source_id(id: str) -> str:
    """Return the id that a stored ticket has at its source."""
    match = _QUALIFIED_ID.fullmatch(id)
    return match[1] or match[2] if match else id


def same_ticket(
    stored: StoredConversation, new: Conversation, *, is_whole: bool = False
) -> Match | None:
    """Match two conversations that have one id. If `new` is whole, they must overlap."""
    old = stored.conversation
    if old.messages == new.messages:
        pairs = {at: at for at in range(len(old.messages))}
        return Match(stored, Alignment(pairs, evidence=2 * len(pairs)), has_same_requester=True)
    found = align(old.messages, new.messages, stored.gaps)
    # Where they plainly overlap, another typed address is the same customer's second.
    overlaps = found.evidence and not (found.disputes or found.conflicts)
    requester = same_requester(old.messages, new.messages, reads_texts=not overlaps)
    match = Match(stored, found, bool(requester))
    if "@" in new.id or not (old.messages and new.messages):  # A mail's id is unique everywhere.
        return match
    shared = _shared_by_customers(old.messages, new.messages, found)
    if requester is False:
        is_renamed = any(a.time == b.time and is_exact(a) for a, b in shared)
        return match if is_renamed and not (found.disputes or found.conflicts) else None
    if is_whole and not (shared if _has_customer(old) and _has_customer(new) else found.pairs):
        return None
    if found.pairs:
        is_doubtful = found.disputes or found.conflicts or _differ(old.subject, new.subject)
        is_proven = requester or found.evidence > found.customer_disputes
        return match if is_proven or not is_doubtful else None
    pause = _pause(old, new, bool(requester))
    return None if pause is None else replace(match, pause=pause)


def same_content(stored: StoredConversation, new: Conversation) -> Match | None:
    """Match two conversations without ids: one must begin with a copy of the whole other."""
    old = stored.conversation
    if _differ(old.subject, new.subject) or _differ(old.inbox, new.inbox):
        return None
    shared = list(zip(old.messages, new.messages, strict=False))
    fits = [message_likeness(a, b) for a, b in shared]
    # Only a file's last text can have been cut off at any length.
    if not (fits and fits[-1]) or Likeness.SURE not in fits or Likeness.POSSIBLE in fits[:-1]:
        return None
    if len(old.messages) != len(new.messages) and all(is_pleasantry(a.text) for a, _ in shared):
        return None
    found = align(old.messages, new.messages)
    requester = same_requester(old.messages, new.messages, reads_texts=False)
    is_in_step = found.pairs == {at: at for at in range(len(shared))} and not found.conflicts
    return Match(stored, found, bool(requester)) if is_in_step and requester is not False else None


def _shared_by_customers(
    old: Sequence[Message], new: Sequence[Message], found: Alignment
) -> list[tuple[Message, Message]]:
    """Return the paired customer messages. Agents send the same text to many customers."""
    return [
        (old[i], new[j])
        for j, i in found.pairs.items()
        if "customer" in (old[i].role, new[j].role)
        and (j not in found.conflicts or is_edit(old[i], new[j]))
    ]


def _pause(old: Conversation, new: Conversation, has_same_requester: bool) -> int | None:
    """Return the time between parts that share no message, or None if they are two tickets."""
    if _differ(old.subject, new.subject):
        return None
    spans = [[Timestamp.of(m.time).seconds for m in c.messages if m.time] for c in (old, new)]
    pause = max(map(min, spans)) - min(map(max, spans)) if all(spans) else None
    if has_same_requester or (old.url and old.url == new.url):
        limit = _MAX_PAUSE
    elif _open_alike(old.messages, new.messages):
        return None
    elif not (_has_customer(old) and _has_customer(new)):
        limit = _MAX_PAUSE_OF_UNKNOWN
    elif _is_specific(old.subject) and _is_specific(new.subject):
        limit = _MAX_PAUSE_OF_UNKNOWN
        if pause is not None and pause < 0:  # Parts of one ticket would share what came between.
            return None
    else:
        return None
    if pause is None:
        return limit
    return max(pause, 0) if pause <= limit else None


def _is_specific(subject: str | None) -> bool:
    """Tell "Kettle leaks" from what many tickets are called, such as "Chat with Visitor 1"."""
    return len({t for t in terms(subject or "") if not t.isdigit()} - _generic_terms()) > 1


@cache
def _generic_terms() -> frozenset[str]:
    return frozenset({*NOT_A_PERSON, *terms(" ".join(word_list("merging.generic_subject_words")))})


def _open_alike(old: Sequence[Message], new: Sequence[Message]) -> bool:
    """Say whether both go on from one opening, such as "Hello", that neither repeats."""
    sides = [[message.text for message in side] for side in (old, new)]
    are_openings = all(len(texts) > 1 and texts.count(texts[0]) == 1 for texts in sides)
    return are_openings and message_likeness(old[0], new[0]) == Likeness.SURE


def _differ(one: str | None, other: str | None) -> bool:
    """Say whether two subjects or inboxes differ by more than damage or a "Re:"."""
    if not (one and other) or one.endswith(f" {other}") or other.endswith(f" {one}"):
        return False
    return likeness(one, other) != Likeness.SURE


def _has_customer(conversation: Conversation) -> bool:
    return any(message.role == "customer" for message in conversation.messages)


def is_exact(message: Message) -> bool:
    """Say whether a message is timed to the second, so that two will hardly share the time."""
    return Timestamp.of(message.time).precision == Precision.SECOND
