"""Telling whether two exports that use one ticket id are about the same customer."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from rejoinder.conversation import Message
from rejoinder.text.copies import Likeness, likeness, outline
from rejoinder.text.lexicon import terms
from rejoinder.text.names import NOT_A_PERSON
from rejoinder.text.tokens import fold, words

_MAX_PEOPLE = 50  # of one ticket that are compared


class _Person(NamedTuple):
    name: str
    contact: str


def same_requester(one: Sequence[Message], other: Sequence[Message]) -> bool | None:
    """Return None if the names and contacts do not tell.

    A customer may have any role in the other export, since it may correct who the agents are.
    """
    found = _takes_part(one, other), _takes_part(other, one)
    if all(found):
        return True
    return False if False in found and True not in found else None


def same_author(one: Message, other: Message) -> bool | None:
    """Return None if the names and contacts do not tell."""
    return _is_same(_person(one), _person(other))


def _takes_part(one: Sequence[Message], other: Sequence[Message]) -> bool | None:
    """Say whether a customer of the first export writes in the second."""
    ours, theirs = (_people(m for m in side if m.role == "customer") for side in (one, other))
    everyone = [*theirs, *_people(m for m in other if m.role != "customer")]
    if any(_is_same(a, b) for a in ours for b in everyone):
        # The first to write is the requester. An agent taken for a customer may be in both.
        firsts = (_is_same(ours[0], b) for b in everyone)
        return True if len(ours) == 1 or any(firsts) else None
    return False if any(_is_same(a, b) is False for a in ours for b in theirs) else None


def _people(messages: Iterable[Message]) -> list[_Person]:
    distinct = {(m.author, m.contact): m for m in messages if m.author or m.contact}
    return [*filter(any, map(_person, islice(distinct.values(), _MAX_PEOPLE)))]


def _person(message: Message) -> _Person:
    name, contact = fold(message.author or "").strip(), fold(message.contact or "").strip()
    if "@" in name and " " not in name:
        name, contact = "", contact or name
    is_label = "?" not in outline(name) and NOT_A_PERSON.issuperset(words(name))  # "Visitor"
    return _Person("" if is_label else name, contact)


def _is_same(one: _Person, other: _Person) -> bool | None:
    names = _names_agree(one.name, other.name) if one.name and other.name else None
    if not (one.contact and other.contact):
        return names
    if _is_copy(one.contact, other.contact):
        # Many write through one form's address, but one person's name may be changed in part.
        ours, theirs = set(words(one.name)), set(words(other.name))
        return names is not False or bool(ours & theirs or NOT_A_PERSON & (ours ^ theirs))
    # An address in one export may be a user's number in another.
    return False if ("@" in one.contact) == ("@" in other.contact) else names


def _names_agree(one: str, other: str) -> bool:
    """Accept "Ana" and "Ruiz, Ana" for Ana Ruiz, with or without accents."""
    ours, theirs = ({t for word in words(n) for t in terms(word) or [word]} for n in (one, other))
    return bool(ours and theirs and (ours <= theirs or theirs <= ours)) or _is_copy(one, other)


def _is_copy(one: str, other: str) -> bool:
    return likeness(one, other) == Likeness.SURE
