"""Who wrote on the customer's side of a conversation, and the names and addresses they go by.

A customer is known by the addresses that they write from or give as their own. An address that
different people write from is no one's. A name links conversations unless their addresses differ.
`customers` applies this to counting, and `lookup` to exporting and erasing.
"""

import re
from collections.abc import Collection, Hashable, Iterable
from functools import lru_cache
from typing import NamedTuple

from rejoinder.core.conversation import Conversation, Message
from rejoinder.privacy.name_cues import NOT_A_PERSON
from rejoinder.privacy.names import customer_names, is_title
from rejoinder.privacy.ownership import EMAIL, typed_addresses
from rejoinder.privacy.team import is_role_address
from rejoinder.text.languages import pattern, word_set
from rejoinder.text.tokens import fold, is_unspaced, words

NO_REPLY = pattern(r"(?:[^@]*[._+-])?<senders.no_reply>(?:[._+-][^@]*)?@")
GENERIC_WORDS = NOT_A_PERSON | word_set("senders.channels")
_SITE_MAILBOX = pattern(r"(?:<senders.site_mailboxes>|[._-])+@")
_PHONE = re.compile(r"(?a)(?:(?:tel|sms|whatsapp):)?(?:\+|00)?((?:[\s().-]{0,3}\d){7,15})")
_LOCAL_DIGITS = 9  # end a phone number alike, with or without its country's code


class Sender(NamedTuple):
    """One person on the customer's side of a conversation. All is as `as_name` spells it."""

    author: str
    contact: str
    stated: frozenset[str]  # the e-mail addresses that they gave as their own
    doubtful: frozenset[str]  # those that they typed without saying whose
    introduced: frozenset[str]  # the names that they gave, if the author is no person's
    label: str  # their name as it was written

    @property
    def names(self) -> set[str]:
        return {self.author, *self.introduced} - {""}

    @property
    def addresses(self) -> set[str]:
        return {self.contact, *self.stated} - {""}

    @property
    def person(self) -> frozenset[str]:
        """What tells them from others who write from their contact. Empty if nothing does."""
        named, stated = name_parts(self.author), self.stated - {self.contact}
        if named and not is_impersonal(self.contact):
            return named
        full_names = (parts for name in self.introduced if len(parts := name_parts(name)) > 1)
        return stated or frozenset().union(*full_names) or named


def as_name(who: str) -> str:
    """Return one spelling for all the ways of writing a name, an address or a phone number."""
    if phone := _PHONE.fullmatch(fold(who).strip().replace("(0)", "").replace("(+", "+")):
        return "".join(filter(str.isdigit, phone[1]))
    return _as_words(who)


def senders(conversation: Conversation, *, with_names: bool = True) -> list[Sender]:
    """Return who wrote on the customer's side. Finding names in the text is the slow part."""
    return [*senders_by_fields(conversation, with_names).values()]


def senders_by_fields(
    conversation: Conversation, with_names: bool = True
) -> dict[tuple[str, str], Sender]:
    """Return the senders by their author and contact, beginning with the requester."""
    own = [message for message in conversation.messages if message.role == "customer"]
    fields = [*dict.fromkeys(map(sender_fields, own))]
    typed = [*typed_addresses(conversation.messages)]
    authors, contacts = ({pair[side] for pair in fields} - {""} for side in (0, 1))
    if is_alone := len(authors) <= 1 and len(contacts) <= 1:
        fields = [(min(authors, default=""), min(contacts, default=""))] if own else []

    def sender(author: str, contact: str) -> Sender:
        def is_theirs(m: Message) -> bool:
            return is_alone or sender_fields(m) == (author, contact)

        label, in_author = _split(author)
        address = _split(contact)[1] or as_name(contact) or in_author
        name = "" if NOT_A_PERSON.issuperset(words(label)) else as_name(label)
        parts, introduced = name_parts(name), []
        if (not parts or is_impersonal(address)) and (with_names or "@" in address):
            said = [m for m in conversation.messages if m.role != "customer" or is_theirs(m)]
            found = map(" ".join, customer_names(said, ()))
            introduced = [given for given in found if name_parts(as_name(given))]
        stated, doubtful = {in_author} - {""}, set[str]()
        for message, given, whose in typed:
            if is_theirs(message) and whose != "other" and not NO_REPLY.match(given):
                (stated if whose == "own" or _spells(given, parts) else doubtful).add(given)
        return Sender(
            name,
            address,
            frozenset(stated),
            frozenset(doubtful - stated),
            frozenset(map(as_name, introduced)) - {name},
            next(iter(introduced), label) if not parts else label,
        )

    return {pair: sender(*pair) for pair in fields}


def ways_to_name(conversation: Conversation) -> set[str]:
    """Return the names and addresses that a conversation's customers go by."""
    return {way for sender in senders(conversation) for way in sender.names | sender.addresses}


def keys_of(conversation: Conversation) -> set[str]:
    """Return the requester's names and addresses, and each name together with its contact."""
    writers = senders_by_fields(conversation)
    requester = [*writers.values()][:1]
    keys: set[str] = set()
    for fields, sender in writers.items():
        if not are_apart(sender, requester[0]):
            keys |= sender.names | sender.addresses | named_contacts(sender)
            keys |= {_as_words(field) for field in fields if as_name(field).isdigit()}
    return keys


def as_keys(who: str) -> set[str]:
    """Spell a name, an address or `Name <address>` as `keys_of` does."""
    name, address = parse_sender(who)
    return {f"{name} <{address}>" if name and address else name or address, _as_words(who)}


def are_strangers(one: Conversation, other: Conversation) -> bool:
    """Say whether their e-mail addresses, or else their names, show different customers."""
    sides = senders(one, with_names=False), senders(other, with_names=False)
    ours, theirs = ({a for s in side for a in s.addresses if is_personal(a)} for side in sides)
    if not (ours and theirs):
        ours, theirs = ({p for s in side for p in name_parts(s.author)} for side in sides)
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def is_personal(address: str) -> bool:
    """Say whether this is an e-mail address that could be one customer's."""
    return "@" in address and not NO_REPLY.match(address)


def sender_fields(message: Message) -> tuple[str, str]:
    return message.author or "", message.contact or ""


def are_apart(one: Sender, other: Sender) -> bool:
    """Say whether two who wrote in one conversation are different people."""
    ours, theirs = name_parts(one.author), name_parts(other.author)
    if not all(map(is_impersonal, one.addresses & other.addresses)):
        return bool(ours and theirs) and ours.isdisjoint(theirs)
    contacts_differ = bool(one.contact and other.contact) and one.contact != other.contact
    if ours and theirs:
        is_shortened = ours < theirs or theirs < ours
        is_same = ours == theirs and len(ours) > 1
        return not is_same and (contacts_differ or not (is_shortened or ours == theirs))
    handles_differ = bool(one.author and other.author) and one.author != other.author
    return contacts_differ or (handles_differ and not (ours or theirs))


def parse_sender(who: str) -> tuple[str, str]:
    """Return the name and the address in what a user typed, spelt as `as_name` does."""
    name, bracket, rest = who.partition("<")
    if bracket:
        return as_name(name), as_name(rest.strip().removesuffix(">"))
    return ("", _split(who)[1] or as_name(who)) if "@" in as_name(who) else (as_name(who), "")


def named_contacts(sender: Sender) -> set[str]:
    """Return each of a sender's names as `name <contact>`."""
    return {f"{name} <{sender.contact}>" for name in sender.names if sender.contact}


@lru_cache(maxsize=10_000)
def name_parts(name: str) -> frozenset[str]:
    """Return the words of a person's name, or none for a label such as "Visitor 12"."""
    parts = name.split()
    if not GENERIC_WORDS.isdisjoint(parts) or any(map(str.isdigit, name)):
        return frozenset()
    return frozenset(p for p in parts if (len(p) > 1 or is_unspaced(p)) and not is_title(p))


def is_impersonal(address: str) -> bool:
    """Say whether an address is a form's, a website's or a role's."""
    if NO_REPLY.match(address) or _SITE_MAILBOX.match(address):
        return True
    return "@" in address and is_role_address(address)


def are_different(people: Iterable[Collection[Hashable]], count: int) -> bool:
    """Say whether there are this many people who have no part of their names in common."""
    seen: set[Hashable] = set()
    for person in people:
        count -= bool(person) and seen.isdisjoint(person)
        if count <= 0:
            return True
        seen.update(person if seen.isdisjoint(person) else ())
    return False


def local_number(address: str) -> str:
    """Return a phone number without its country's code, and any other address as it is."""
    return address[-_LOCAL_DIGITS:] if address.isdigit() else address


def _as_words(who: str) -> str:
    """Sort a name's words. Digests of phone numbers from the first release are spelt so too."""
    who = fold(who).strip().removeprefix("@")
    return who if "@" in who else " ".join(sorted(words(who)))


def _split(who: str) -> tuple[str, str]:
    """Return the name and the e-mail address in `Name <address>`, or in either alone."""
    if "@" in who and (address := EMAIL.search(fold(who))):
        return who.partition("<")[0].strip(' "') if "<" in who else "", address[0]
    return who.strip(), ""


def _spells(address: str, name: Collection[str]) -> bool:
    """Say whether an address is made of a full name, as ana.ruiz@example.com is."""
    return len(name) > 1 and all(part in address.partition("@")[0] for part in name)
