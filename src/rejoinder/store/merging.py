"""Bringing two exports of one conversation together, so that no message is lost or doubled.

Messages are lined up by role and text. Times tell a repetition from a copy, but loosely, since
one export may have lost its seconds or its time of day, or be in another time zone.
"""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime, timedelta
from difflib import SequenceMatcher

from rejoinder.conversation import Conversation, Message, format_time
from rejoinder.text.tokens import words

Messages = tuple[Message, ...]
Pairs = dict[int, int]  # for a new message's place, the place of the same message among the old

_NO_SHIFT, _MINUTE, _HOUR = timedelta(0), timedelta(minutes=1), timedelta(hours=1)
_ZONE_STEP, _FARTHEST_ZONE = timedelta(minutes=15), timedelta(hours=14)
_MIDNIGHT = "T00:00:00Z"  # stands for a date without a time
_ALIKE = 0.8  # the share of words that a corrected message keeps
_COMPARED_WORDS = 300
_MASK = "[code]"


def merge(old: Conversation, new: Conversation) -> Conversation | None:
    """Return None if the two have nothing in common but their id."""
    messages = _merged(old.messages, new.messages)
    if messages is None:
        return None
    is_older = _last_said(new.messages) != _last_said(messages)
    return replace(
        new,
        messages=messages,
        subject=new.subject or old.subject,
        tags=new.tags or old.tags,
        inbox=new.inbox or old.inbox,
        language=new.language or old.language,
        status=(old.status or new.status) if is_older else (new.status or old.status),
        url=new.url or old.url,
    )


def _last_said(messages: Messages) -> tuple[str, str] | None:
    """Return the last message by the customer or an agent. Not every export has the others."""
    return next((_said(m) for m in reversed(messages) if m.role in ("customer", "agent")), None)


def _merged(old: Messages, new: Messages) -> Messages | None:
    if old == new or not (old and new):
        return new or old
    if all(message.time for message in old + new):
        tried = ((shift, _pair_by_time(old, _shifted(new, shift))) for shift in _shifts(old, new))
        shift, pairs = max(tried, key=lambda trial: len(trial[1]))
        new = _shifted(new, shift)
    elif not (pairs := _pair_by_text(old, new)):
        return None
    return _woven(old, new, pairs | _pair_corrections(old, new, pairs))


def _said(message: Message) -> tuple[str, str]:
    return message.role, " ".join(message.text.split())


def _moment(message: Message) -> datetime:
    return datetime.fromisoformat(message.time or "")


def _has_clock(message: Message) -> bool:
    return not (message.time or _MIDNIGHT).endswith(_MIDNIGHT)


def _shifts(old: Messages, new: Messages) -> list[timedelta]:
    """Return how far the clocks may be apart. An overlap holds one export's first message."""
    shifts = {_NO_SHIFT}
    for one, other in [*((old[0], m) for m in new), *((m, new[0]) for m in old)]:
        if _said(one) == _said(other):
            gap = _moment(one) - _moment(other)
            shift = round(gap / _ZONE_STEP) * _ZONE_STEP
            if abs(gap - shift) < _MINUTE and abs(shift) <= _FARTHEST_ZONE:
                shifts.add(shift)
    return sorted(shifts, key=abs)


def _shifted(messages: Messages, shift: timedelta) -> Messages:
    if not shift:
        return messages
    return tuple(replace(m, time=format_time(_moment(m) + shift)) for m in messages)


def _pair_by_time(old: Messages, new: Messages) -> Pairs:
    unpaired = defaultdict(list)
    for i, message in enumerate(old):
        unpaired[_said(message)].append(i)
    pairs: Pairs = {}
    for j, message in enumerate(new):
        places = unpaired[_said(message)]
        for i in places:
            if _coincide(old[i], message, follows_pair=pairs.get(j - 1) == i - 1):
                pairs[j] = i
                places.remove(i)
                break
    return pairs


def _coincide(old: Message, new: Message, *, follows_pair: bool) -> bool:
    one, other = _moment(old), _moment(new)
    gap = abs(one - other)
    if not (_has_clock(old) and _has_clock(new)) and one.date() == other.date():
        return True
    if one.second and other.second and gap % _ZONE_STEP:  # Both are exact, and they differ.
        return False
    is_misread = f"{one:%Y %m %d %H %M}" == f"{other:%Y %d %m %H %M}"  # with the wrong --dates
    is_summer_time = follows_pair and abs(gap - _HOUR) < _MINUTE
    return gap < _MINUTE or is_misread or is_summer_time


def _pair_by_text(old: Messages, new: Messages) -> Pairs:
    before, after = ([_said(m) for m in side] for side in (old, new))
    if sorted(before) == sorted(after):  # perhaps in another order
        ranks = (sorted(range(len(old)), key=side.__getitem__) for side in (after, before))
        return dict(zip(*ranks, strict=True))
    blocks = SequenceMatcher(None, before, after).get_matching_blocks()
    pairs = {j + n: i + n for i, j, size in blocks for n in range(size)}
    for start in range(len(old) - len(pairs) + 1):  # Best of all, the new goes on from the old.
        if before[start:] == after[: len(old) - start] and start < len(old):
            return {i - start: i for i in range(start, len(old))}
    is_in_step = pairs and all(j == i for j, i in pairs.items())
    if is_in_step and [m.role for m in old] == [m.role for m in new[: len(old)]]:
        return {i: i for i in range(len(old))}  # the same turns, some of them edited
    return pairs


def _pair_corrections(old: Messages, new: Messages, pairs: Pairs) -> Pairs:
    """Pair the leftovers that were edited, or cleaned differently, between the exports."""
    paired, unpaired = set(pairs.values()), defaultdict(list)
    for i, message in enumerate(old):
        if i not in paired and _has_clock(message):
            unpaired[message.time].append(i)
    found: Pairs = {}
    for j, message in enumerate(new):
        places = [] if j in pairs else unpaired[message.time]
        for i in places:
            if _is_correction(old[i], message):
                found[j] = i
                places.remove(i)
                break
    return found


def _is_correction(old: Message, new: Message) -> bool:
    if old.role != new.role:
        return (old.text, old.author, old.contact) == (new.text, new.author, new.contact)
    short, long = sorted((words(m.text)[:_COMPARED_WORDS] for m in (old, new)), key=len)
    if _MASK in (old.text, new.text):  # One export lacked the question that gave the secret away.
        return len(long) == 1
    is_cut_short = len(short) > 2 and long[: len(short)] == short
    return is_cut_short or (bool(short) and SequenceMatcher(None, short, long).ratio() >= _ALIKE)


def _woven(old: Messages, new: Messages, pairs: Pairs) -> Messages:
    """Keep the order within each export, and go by time only where neither tells."""
    if len(pairs) == len(old):
        return tuple(_updated(old[pairs[j]], m) if j in pairs else m for j, m in enumerate(new))
    shared = {i: _updated(old[i], new[j]) for j, i in pairs.items()}
    before: defaultdict[int, list[Message]] = defaultdict(list)
    at = 0
    for j, message in enumerate(new):
        if j in pairs:
            at = max(at, pairs[j] + 1)
            continue
        while at < len(old) and at not in shared and not _is_earlier(message, old[at]):
            at += 1
        before[at].append(message)
    woven = [m for i, own in enumerate(old) for m in (*before[i], shared.get(i, own))]
    return (*woven, *before[len(old)])


def _is_earlier(new: Message, old: Message) -> bool:
    if not (new.time and old.time):
        return False
    return new.time < old.time and not old.time.startswith(_known_part(new.time))


def _known_part(time: str) -> str:
    return time.removesuffix(_MIDNIGHT).removesuffix(":00Z")


def _updated(old: Message, new: Message) -> Message:
    """Take the new message, with whatever only the old one knew."""
    if _MASK in old.text and _MASK not in new.text:
        return old
    is_vaguer = (old.time or "").startswith(_known_part(new.time or ""))
    return replace(
        new,
        role="note" if old.role == "note" else new.role,  # A note must never become a reply.
        author=new.author or old.author,
        contact=new.contact or old.contact,
        time=old.time if is_vaguer else new.time,
    )
