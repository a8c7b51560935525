"""Telling whether two exports that use one ticket id are about the same customer.

`senders` says who wrote and which addresses are theirs. This allows for an export's damage.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rejoinder.core.conversation import Conversation, Message
from rejoinder.privacy.name_cues import NOT_A_PERSON
from rejoinder.privacy.senders import Sender, is_personal, senders
from rejoinder.privacy.team import is_role_address
from rejoinder.text.copies import Likeness, likeness, outline, simplified
from rejoinder.text.lexicon import terms
from rejoinder.text.tokens import fold, words

_MAX_PEOPLE = 50  # of one ticket that are compared
_HANDLE = re.compile(r"@?([^\W\d_]+)[\d_.][\w.]*")  # "anna_b92"


class _Person(NamedTuple):
    name: str
    is_distinct: bool  # a full name or a handle, unlike "Anna" or "Visitor 1"
    contact: str  # empty for a form's address
    stated: frozenset[str]  # the addresses that they typed as their own


def same_requester(
    one: Sequence[Message], other: Sequence[Message], *, reads_texts: bool = True
) -> bool | None:
    """Say whether two exports of a ticket have one requester, or None if nothing settles it.

    A customer may have any role in the other export, since it may correct who the agents are.
    """
    ours, theirs = (
        _people(side if reads_texts else _authors(m for m in side if m.role == "customer"))
        for side in (one, other)
    )
    our_team, their_team = (
        _people(_authors(m for m in side if m.role != "customer")) for side in (one, other)
    )
    found = _takes_part(ours, theirs, their_team), _takes_part(theirs, ours, our_team)
    if all(found):
        return True
    agree = any(_agree(a, b) for a in ours for b in their_team) or any(
        _agree(a, b) for a in theirs for b in [*ours, *our_team]
    )
    differ = any(_agree(a, b) is False for a in ours for b in theirs)
    return False if differ and not agree else None


def same_author(one: Message, other: Message) -> bool | None:
    """Compare two authors within one ticket, where a first name is enough. None is no answer."""
    ours, theirs = _people(_authors([one])), _people(_authors([other]))
    return _agree(ours[0], theirs[0]) if ours and theirs else None


def _takes_part(ours: Sequence[_Person], *others: Sequence[_Person]) -> bool:
    """Say whether our first writer is among the others. A later one may be an agent in both."""
    return any(_is_proven(a, b) for a in ours[:1] for people in others for b in people)


def _authors(messages: Iterable[Message]) -> list[Message]:
    """Return an empty message, as if a customer's, from each author."""
    fields = dict.fromkeys((m.author, m.contact) for m in messages)
    return [Message("customer", "", author, None, contact) for author, contact in fields]


def _people(messages: Sequence[Message]) -> list[_Person]:
    found = senders(Conversation("", tuple(messages)), with_names=False)
    return [*filter(any, map(_person, found[:_MAX_PEOPLE]))]


def _person(sender: Sender) -> _Person:
    name, contact = sender.label, sender.contact
    if "?" not in outline(name) and NOT_A_PERSON.issuperset(words(name)):  # "Visitor"
        name = ""
    handle = _HANDLE.fullmatch(fold(name))
    parts = sender._replace(contact="", stated=frozenset()).person
    is_distinct = len(parts) > 1 or bool(handle and handle[1] not in NOT_A_PERSON)
    is_form = "@" in contact and not is_personal(contact)
    return _Person(name, is_distinct, "" if is_form else contact, sender.stated)


def _agree(one: _Person, other: _Person) -> bool | None:
    """Say whether they could be one person. Return None if there is nothing to compare."""
    names = _names_agree(one.name, other.name) if one.name and other.name else None
    if _share_an_address(one, other):
        # Several may write from one address, but one person's name may be changed in part.
        ours, theirs = _words(one.name), _words(other.name)
        return names is not False or bool(ours & theirs or NOT_A_PERSON & (ours ^ theirs))
    if _is_copy(one.contact, other.contact):  # A role's address, such as info@.
        return False if one.stated and other.stated else names
    sides = [{person.contact, *person.stated} - {""} for person in (one, other)]
    if any(likeness(a, b) for a in one.stated for b in other.stated):  # One text may be clipped.
        return names
    # An address in one export may be a user's number in another.
    ours_kinds, their_kinds = ({"@" in address for address in side} for side in sides)
    return False if ours_kinds & their_kinds else names


def _is_proven(one: _Person, other: _Person) -> bool:
    if not _agree(one, other):
        return False
    if _share_an_address(one, other) or (one.is_distinct and other.is_distinct):
        return True
    return (one.is_distinct or other.is_distinct) and _is_copy(one.name, other.name)


def _share_an_address(one: _Person, other: _Person) -> bool:
    ours, theirs = (
        p.stated if "@" in p.contact and is_role_address(p.contact) else {p.contact, *p.stated}
        for p in (one, other)
    )
    return any(_is_copy(a, b) for a in ours for b in theirs)


def _names_agree(one: str, other: str) -> bool:
    """Say whether two names fit, as "Ana" and "Ruiz, Ana" do, with or without accents."""
    ours, theirs = ({t for word in _words(n) for t in terms(word) or [word]} for n in (one, other))
    return bool(ours and theirs and (ours <= theirs or theirs <= ours)) or _is_copy(one, other)


def _words(name: str) -> set[str]:
    return set(words(simplified(name)))


def _is_copy(one: str, other: str) -> bool:
    return bool(one and other) and likeness(one, other) == Likeness.SURE
