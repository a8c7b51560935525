"""Bringing two exports of one ticket together, so that no message is lost, doubled or damaged."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from rejoinder.core.conversation import Conversation, Message, Role
from rejoinder.privacy.names import without_via
from rejoinder.store.conversations import StoredConversation
from rejoinder.store.merging.alignment import Pairs
from rejoinder.store.merging.clocks import Timestamp, has_one_time
from rejoinder.store.merging.identity import Match
from rejoinder.text.copies import fuller_copy, is_fuller, likeness, masked

_MIN_SECRET = 4  # characters, to be looked for throughout the ticket


class _Origin(NamedTuple):
    """A merged message's index in each export that has it."""

    old: int | None
    new: int | None


class Merged(NamedTuple):
    ticket: StoredConversation
    conflicts: list[int]  # indices of the messages whose stored text was kept against a new one
    recast: list[tuple[Message, Role]]  # the stored messages that get another role, and that role


def merge(match: Match, new: Conversation) -> Merged:
    """Return the ticket with what the export adds."""
    old, found = match.stored.conversation, match.alignment
    arrived = [_shifted(message, found.shift) for message in new.messages]
    origins = _interleave(match.stored, arrived, found.pairs)
    # A note must never become a reply, unless a wrong --agent made a note of everything.
    keeps_notes = any(m.role != "note" for m in old.messages) or len(old.messages) < 2
    is_stamped = has_one_time(old.messages) and not has_one_time(arrived)
    messages: list[Message] = []
    secrets: dict[str, str] = {}
    for i, j in origins:
        if i is None or j is None or j in found.conflicts:
            messages.append(arrived[j or 0] if i is None else old.messages[i])
            continue
        fuller, hidden = fuller_copy(old.messages[i], arrived[j])
        secrets |= {secret: mask for secret, mask in hidden.items() if _is_distinct(secret)}
        message = _updated(old.messages[i], arrived[j], fuller)
        if old.messages[i].role == "note" and keeps_notes:
            message = replace(message, role="note")
        if is_stamped and not Timestamp.of(message.time).coincides(Timestamp.of(arrived[j].time)):
            message = replace(message, time=arrived[j].time)
        messages.append(message)
    if secrets:
        messages = [masked(message, secrets) for message in messages]

    spoken = [j for (_, j), m in zip(origins, messages, strict=True) if _is_spoken(m)]
    is_older = bool(spoken) and spoken[-1] is None
    merged = Conversation(
        id=old.id,
        messages=tuple(messages),
        subject=_latest(old.subject, new.subject),
        tags=old.tags if _is_poorer(" ".join(new.tags), " ".join(old.tags)) else new.tags,
        inbox=_latest(old.inbox, new.inbox),
        language=_latest(old.language, new.language),
        status=(old.status or new.status) if is_older else _latest(old.status, new.status),
        url=_latest(old.url, new.url),
    )
    conflicts = [at for at, origin in enumerate(origins) if origin.new in found.conflicts]
    kept = (
        (old.messages[i], m) for (i, _), m in zip(origins, messages, strict=True) if i is not None
    )
    recast = [(before, after.role) for before, after in kept if before.role != after.role]
    return Merged(StoredConversation(merged, _gaps(origins, match.stored.gaps)), conflicts, recast)


def _shifted(message: Message, shift: int) -> Message:
    if not (shift and message.time):
        return message
    return replace(message, time=Timestamp.of(message.time).shifted(shift).time)


def _interleave(stored: StoredConversation, new: Sequence[Message], pairs: Pairs) -> list[_Origin]:
    """Order the merged messages as each export does, and by time only where neither tells."""
    old, copies = stored.conversation.messages, {i: j for j, i in pairs.items()}
    if len(pairs) == len(old) and not _has_finer_times(old, new):
        return [_Origin(pairs.get(j), j) for j in range(len(new))]
    order = _runs_in_order(stored, copies)
    ranks = {i: rank for rank, i in enumerate(order)}
    before: defaultdict[int, list[_Origin]] = defaultdict(list)
    rank = 0
    for j, message in enumerate(new):
        if j in pairs:
            rank = max(rank, ranks[pairs[j]] + 1)
            continue
        stamp = Timestamp.of(message.time)
        while rank < len(old) and (i := order[rank]) not in copies:
            theirs = Timestamp.of(old[i].time)
            is_other_run = rank and pairs and (i == 0 or i in stored.gaps) and j > min(pairs)
            if stamp.is_before(theirs) or (is_other_run and not theirs.is_before(stamp)):
                break
            rank += 1
        before[rank].append(_Origin(None, j))
    merged = [p for rank, i in enumerate(order) for p in (*before[rank], _Origin(i, copies.get(i)))]
    return merged + before[len(old)]


def _has_finer_times(old: Sequence[Message], new: Sequence[Message]) -> bool:
    """Say whether the stored times are the more precise."""
    ours, theirs = (min((Timestamp.of(m.time).precision for m in s), default=0) for s in (old, new))
    return ours > theirs


def _runs_in_order(stored: StoredConversation, copies: dict[int, int]) -> list[int]:
    """Return the stored indices. Runs that came in the wrong order take the new export's."""
    ends = sorted({0, *stored.gaps, len(stored.conversation.messages)})
    runs = [range(*run) for run in pairwise(ends)]
    firsts = {run: min(js) for run in runs if (js := [copies[i] for i in run if i in copies])}
    in_order = iter(sorted(firsts, key=firsts.__getitem__))
    return [i for run in runs for i in (next(in_order) if run in firsts else run)]


def _gaps(origins: Sequence[_Origin], known: frozenset[int]) -> frozenset[int]:
    """Return the indices of the messages that no export has shown to follow the one before."""

    def follows(before: int | None, after: int | None) -> bool:
        return before is not None and after == before + 1

    return frozenset(
        at
        for at, (a, b) in enumerate(pairwise(origins), 1)
        if not follows(a.new, b.new) and (b.old in known or not follows(a.old, b.old))
    )


def _updated(old: Message, new: Message, fuller: Message) -> Message:
    """Combine two copies: the fuller text, and the new copy's other fields unless damaged."""
    if old == new:
        return old
    # With `--agent Paweł`, "Pawe?" is taken for a customer.
    names = (new.author, old.author), (new.contact, old.contact)
    is_misnamed = any(given and _is_poorer(given, known) for given, known in names)
    is_shortened = old.author and new.author == without_via(old.author)
    ours, theirs = Timestamp.of(old.time), Timestamp.of(new.time)
    is_better_time = theirs.precision > ours.precision or ours.is_misread(theirs)
    return Message(
        role=old.role if is_misnamed else new.role,
        text=fuller.text,
        author=new.author if is_shortened else _latest(old.author, new.author),
        time=new.time if is_better_time else old.time,
        contact=_latest(old.contact, new.contact),
        raw=fuller.raw,
    )


def _latest(old: str | None, new: str | None) -> str | None:
    return old if _is_poorer(new, old) else new


def _is_poorer(new: str | None, old: str | None) -> bool:
    """Say whether a new value is missing, or a damaged copy of the stored one."""
    if not new or not old or new == old:
        return not new
    return bool(likeness(old, new)) and is_fuller(old, new)


def _is_spoken(message: Message) -> bool:
    """Say whether a message is of a role that every export includes."""
    return message.role in ("customer", "agent")


def _is_distinct(secret: str) -> bool:
    return len(secret) >= _MIN_SECRET and any(map(str.isdigit, secret))
