"""Who is one customer, for the three-customer rule and for exporting and erasing.

A customer is known by the addresses that they write from or give as their own. An address that
different people write from is no one's. A name links conversations unless their addresses differ.
In doubt, `identify_customers` takes two people for one, and `find_customer` leaves one out.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import groupby, permutations
from typing import NamedTuple

import numpy as np

from rejoinder.core.arrays import Ints
from rejoinder.core.conversation import Conversation, Message
from rejoinder.core.errors import InputError
from rejoinder.privacy.contacts import is_role_address
from rejoinder.privacy.filling import customer_details, typed_details
from rejoinder.privacy.names import NOT_A_PERSON, find_people, is_title
from rejoinder.privacy.ownership import EMAIL, owner, typed_addresses
from rejoinder.text.tokens import fold, is_unspaced, words

_MIN_SHARING = 3  # people, for a count to take an address as shared
_SHOWN_CHOICES = 20
_MAX_NAME_PARTS = 5  # in a name that is searched for in every order
_NO_REPLY = re.compile(
    r"(?:[^@]*[._+-])?(?:no[._-]?reply|do[._-]?not[._-]?reply|mailer(?:-daemon)?|wordpress"
    r"|notifications?|(?:web|contact)?forms?|submissions?)(?:[._+-][^@]*)?@"
)
_PLUS_TAG = re.compile(r"\+[^@]*(?=@)")
_PHONE = re.compile(r"(?a)(?:(?:tel|sms|whatsapp):)?(?:\+|00)?((?:[\s().-]{0,3}\d){7,15})")
_LOCAL_DIGITS = 9  # end a phone number alike, with or without its country's code
_SITE_MAILBOX = re.compile(r"(?:www|web|site|online|live|chat|e?mail|post|system|robot|[._-])+@")
_GENERIC = NOT_A_PERSON | {"form", "web", "website", "site", "chat", "noreply", "wordpress"}


class AmbiguousCustomerError(InputError):
    """A name or an address fits several customers. Each choice is an argument that fits one."""

    def __init__(self, problem: str, choices: Sequence[dict[str, str]]) -> None:
        self.problem, self.choices = problem, list(choices)
        named = [f'--{key} "{value}"' for choice in choices for key, value in choice.items()]
        more = f", or {len(named) - _SHOWN_CHOICES:,} more" if named[_SHOWN_CHOICES:] else ""
        super().__init__(f"{problem}. Choose one: {', '.join(named[:_SHOWN_CHOICES])}{more}.")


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
        named, stated = _name_parts(self.author), self.stated - {self.contact}
        if named and not _is_impersonal(self.contact):
            return named
        full_names = (parts for name in self.introduced if len(parts := _name_parts(name)) > 1)
        return stated or frozenset().union(*full_names) or named


@dataclass(frozen=True)
class Customer:
    conversations: frozenset[int]  # by their places among those searched
    doubtful: frozenset[int]  # those that may be theirs or someone else's
    joined: frozenset[int]  # the doubtful ones that someone else began, and that they wrote in
    senders: frozenset[Sender]
    addresses: frozenset[str]  # theirs alone
    names: frozenset[str]  # the full names that no one at another address has
    shared_names: frozenset[str]  # their other full names
    keys: frozenset[str]  # those of `keys_of` that are theirs alone

    def part_of(self, conversation: Conversation) -> Conversation:
        """Return a conversation without other customers. Of another's, only their own messages."""
        writers = _writers(conversation)
        ours = [s for s in writers.values() if s in self.senders] or [*writers.values()][:1]
        others = {key for key, s in writers.items() if all(_are_apart(s, own) for own in ours)}
        if not others:
            return conversation
        # Before it was cleaned, a message may have quoted the others.
        messages = [replace(message, raw=None) for message in conversation.messages]
        if next(iter(writers)) in others:
            own = (m for m in messages if m.role == "customer" and writers[_from(m)] in ours)
            return Conversation(conversation.id, (*own,))
        kept = (m for m in messages if m.role != "customer" or _from(m) not in others)
        return replace(conversation, messages=(*kept,))

    def is_named_in(self, conversation: Conversation) -> bool:
        """Say whether it was begun under a full name that is theirs alone."""
        return any(sender.names & self.names for sender in senders(conversation)[:1])

    @cached_property
    def or_namesake(self) -> "Customer":
        return replace(self, names=self.names | self.shared_names)

    def appears_in(self, conversation: Conversation) -> bool:
        """Say whether an anonymous text names them, and not as a third party."""
        owners = {
            owner(text, *match.span()) if message.role == "customer" else "unknown"
            for message in conversation.messages
            for text in [fold(message.text)]
            for match in self._pattern.finditer(text)
            if message.role == "customer" or "@" in match[0]  # An agent may be a namesake.
        }
        if not owners or ("other" in owners and "own" not in owners):
            return False
        ours = frozenset().union(*map(_name_parts, self.names))
        return not any(
            (s.contact and not _is_impersonal(s.contact))
            or s.stated
            or any(len(p := _name_parts(name)) > 1 and ours and not p & ours for name in s.names)
            for s in senders(conversation)
        )

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        found = [rf"(?<![\w.+%-]){re.escape(a)}(?!\.?[\w-])" for a in self.addresses if "@" in a]
        for parts in (name.split() for name in self.names):
            orders = permutations(parts) if len(parts) <= _MAX_NAME_PARTS else ()
            edge = "" if is_unspaced(parts[0]) else r"\b"
            found += [edge + "[ ,-]{0,2}".join(order) + edge + r"(?![\w.]*@)" for order in orders]
        return re.compile("|".join(found) or "(?!)")


def as_name(who: str) -> str:
    """Return one spelling for all the ways of writing a name, an address or a phone number."""
    if phone := _PHONE.fullmatch(fold(who).strip().replace("(0)", "").replace("(+", "+")):
        return "".join(filter(str.isdigit, phone[1]))
    return _as_words(who)


def senders(conversation: Conversation, *, with_names: bool = True) -> list[Sender]:
    """Return who wrote on the customer's side. Finding names in the text is the slow part."""
    return [*_writers(conversation, with_names).values()]


def _writers(conversation: Conversation, with_names: bool = True) -> dict[tuple[str, str], Sender]:
    """Return the senders by their author and contact, beginning with the requester."""
    own = [message for message in conversation.messages if message.role == "customer"]
    fields = [*dict.fromkeys(map(_from, own))]
    typed = [*typed_addresses(conversation.messages)]
    authors, contacts = ({pair[side] for pair in fields} - {""} for side in (0, 1))
    if is_alone := len(authors) <= 1 and len(contacts) <= 1:
        fields = [(min(authors, default=""), min(contacts, default=""))] if own else []

    def sender(author: str, contact: str) -> Sender:
        def is_theirs(m: Message) -> bool:
            return is_alone or _from(m) == (author, contact)

        label, in_author = _split(author)
        address = _split(contact)[1] or as_name(contact) or in_author
        name = "" if NOT_A_PERSON.issuperset(words(label)) else as_name(label)
        parts, introduced = _name_parts(name), []
        if (not parts or _is_impersonal(address)) and (with_names or "@" in address):
            said = [m for m in conversation.messages if m.role != "customer" or is_theirs(m)]
            found = map(" ".join, find_people(said, ()).customers)
            introduced = [given for given in found if _name_parts(as_name(given))]
        stated, doubtful = {in_author} - {""}, set[str]()
        for message, given, whose in typed:
            if is_theirs(message) and whose != "other" and not _NO_REPLY.match(given):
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
    writers = _writers(conversation)
    requester = [*writers.values()][:1]
    keys: set[str] = set()
    for fields, sender in writers.items():
        if not _are_apart(sender, requester[0]):
            keys |= sender.names | sender.addresses | _named_contacts(sender)
            keys |= {_as_words(field) for field in fields if as_name(field).isdigit()}
    return keys


def as_keys(who: str) -> set[str]:
    """Spell a name, an address or `Name <address>` as `keys_of` does."""
    name, address = _parse(who)
    return {f"{name} <{address}>" if name and address else name or address, _as_words(who)}


def are_strangers(one: Conversation, other: Conversation) -> bool:
    """Say whether their e-mail addresses, or else their names, show different customers."""
    sides = senders(one, with_names=False), senders(other, with_names=False)
    ours, theirs = ({a for s in side for a in s.addresses if is_personal(a)} for side in sides)
    if not (ours and theirs):
        ours, theirs = ({p for s in side for p in _name_parts(s.author)} for side in sides)
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def is_personal(address: str) -> bool:
    """Say whether this is an e-mail address that could be one customer's."""
    return "@" in address and not _NO_REPLY.match(address)


def identify_customers(conversations: Iterable[Conversation]) -> list[str]:
    """Return a key for each conversation: the id of its customer's first.

    Taking two people for one only makes the pool smaller, so doubt is settled that way.
    """
    ids: list[str] = []
    # Rows of hashes, so that millions of conversations fit in memory.
    signs, emails, names, people = (array("q") for _ in range(4))
    for place, conversation in enumerate(conversations):
        ids.append(conversation.id)
        signs.extend((place, hash(("id", conversation.id))))
        for sender in senders(conversation, with_names=False):
            for address in sender.addresses:
                if not _NO_REPLY.match(address):
                    (emails if "@" in address else signs).extend((place, _mailbox(address)))
            if sender.author:
                names.extend((place, hash(sender.author)))
            if sender.contact and (person := sender.person):
                people.extend((_mailbox(sender.contact), hash(min(person)), hash(max(person))))
            for sign in _weak_signs(conversation, sender):
                signs.extend((place, sign))
    shared = _shared(_rows(people, 3))
    addressed, linked = (r[~np.isin(r[:, 1], shared)] for r in (_rows(emails), _rows(signs)))
    named, has_address = _rows(names), np.zeros(len(ids), bool)
    has_address[addressed[:, 0]] = True
    # Those without an address join the first of their name that has one, or else each other.
    named = named[np.argsort(~has_address[named[:, 0]], kind="stable")]
    by_name = _to_first(named)[:, ~has_address[named[:, 0]]]
    groups = _components(len(ids), np.hstack([_to_first(np.vstack([addressed, linked])), by_name]))
    keys: dict[int, str] = {}
    return [keys.setdefault(group, id) for group, id in zip(groups, ids, strict=True)]


def find_customer(who: str, conversations: Iterable[Conversation]) -> Customer:
    """Find one customer by an address, a name or `Name <address>`, and refuse to guess."""
    directory, (name, address) = _Directory(conversations), _parse(who)
    if address and not name:
        seeds = [*directory.holders(address)]
        if directory.is_shared(address) and seeds:
            problem = f"{who!r:.80} is a shared address, and no one customer's"
            raise AmbiguousCustomerError(problem, directory.choices(seeds))
    else:
        seeds = directory.called(name) if not _GENERIC.issuperset(name.split()) else []
        seeds = [e for e in seeds if not address or address in e.sender.addresses]
        seeds += [] if address else directory.holders(name)  # A handle or an id is spelt alike.
        is_vague = not address and _is_first_name(name, [who, *(e.sender.label for e in seeds)])
        if is_vague and directory.count_unlinked(seeds) > 1:
            problem = f"{who!r:.80} may name several customers (for a handle, write @ before it)"
            raise AmbiguousCustomerError(problem, directory.choices(seeds))
        if directory.count_customers(seeds) > 1 or (seeds and directory.is_shared(name)):
            problem = f"{who!r:.80} names more than one customer"
            raise AmbiguousCustomerError(problem, directory.choices(seeds))
    return directory.customer(seeds, name, address)


class _Entry(NamedTuple):
    place: int
    id: str
    sender: Sender
    is_requester: bool  # and not someone who was copied, or who joined the thread


class _Directory:
    """Everyone who wrote, by their names and addresses."""

    def __init__(self, conversations: Iterable[Conversation]) -> None:
        self._by_name: defaultdict[str, list[_Entry]] = defaultdict(list)
        self._by_address: defaultdict[str, list[_Entry]] = defaultdict(list)
        for place, conversation in enumerate(conversations):
            for sender in (found := senders(conversation)):
                entry = _Entry(place, conversation.id, sender, not _are_apart(sender, found[0]))
                for name in sender.names:
                    self._by_name[name].append(entry)
                for address in sender.addresses | sender.doubtful:
                    self._by_address[address].append(entry)
        self.holders, self.is_shared = cache(self._holders), cache(self._is_shared)

    def called(self, name: str) -> list[_Entry]:
        return [*self._by_name.get(name, ())]

    def count_customers(self, entries: Iterable[_Entry]) -> int:
        """Count those that addresses tell apart."""
        count, known = 0, set[_Entry]()
        for entry in entries:
            if entry not in known and self._own(entry):
                count += 1
                known |= self._linked([entry])
        return count

    def count_unlinked(self, entries: Sequence[_Entry]) -> int:
        """Count those that neither an address nor a conversation's id shows to be one."""
        addressed = {entry.id for entry in entries if self._own(entry)}
        return self.count_customers(entries) + len({entry.id for entry in entries} - addressed)

    def choices(self, entries: Iterable[_Entry]) -> list[dict[str, str]]:
        """Return, for each customer among these, what names them and no one else."""
        choices: dict[str, dict[str, str]] = {}
        known: set[_Entry] = set()
        for entry in sorted(entries, key=lambda entry: entry.place):
            if entry in known:
                continue
            known |= self._linked([entry])
            sender = entry.sender
            if own := self._own(entry):
                choice = {"customer": min(own, key=lambda address: ("@" not in address, address))}
            elif sender.contact and _name_parts(as_name(sender.label)):
                choice = {"customer": f"{sender.label} <{sender.contact}>"}
            else:
                choice = {"conversation": entry.id}
            choices[str(choice)] = choice
        return [*choices.values()]

    def customer(self, seeds: Sequence[_Entry], name: str, address: str) -> Customer:
        found = self._linked(seeds)
        addresses = {own for entry in found for own in self._own(entry)}
        if address and not name and not self.is_shared(address):
            addresses.add(address)
        names = {own for entry in found for own in entry.sender.names}
        names = {own for own in names | ({name} - {""}) if len(_name_parts(own)) > 1}
        near = [e for own in addresses for e in self._by_address.get(own, ())]
        near += [e for own in names for e in self.called(own) if not self._own(e)]
        phones = {_local(own) for own in addresses if own.isdigit()}
        near += [e for a, users in self._by_address.items() if _local(a) in phones for e in users]
        # Others may yet write from a role address, and the team's replies may give it.
        addresses = {own for own in addresses if not _is_impersonal(own)}
        # A bare id may be someone else's in another help desk.
        keys = {own for own in addresses if "@" in own}
        for entry in found:
            if entry.sender.contact not in keys:
                keys |= _named_contacts(entry.sender) or self._own(entry) & addresses
        places = frozenset(entry.place for entry in found if entry.is_requester)
        unique = frozenset(n for n in names if not any(map(self._own, {*self.called(n)} - found)))
        return Customer(
            places,
            frozenset(entry.place for entry in (*near, *found)) - places,
            frozenset(entry.place for entry in found) - places,
            frozenset(entry.sender for entry in found),
            frozenset(addresses),
            unique,
            frozenset(names - unique),
            frozenset(key for key in keys if not self._has_namesake(key, found)),
        )

    def _has_namesake(self, key: str, found: set[_Entry]) -> bool:
        """Say whether a name with a contact could be someone else's, as it can on a web form."""
        name, address = _parse(key)
        others = (e for e in self.called(name) if e.sender.contact == address and e not in found)
        is_form = _is_impersonal(address) and self.is_shared(address)
        return bool(name and address) and (is_form or any(others))

    def _linked(self, seeds: Iterable[_Entry]) -> set[_Entry]:
        """Return these entries, and all that their own addresses lead to."""
        found, waiting, followed = {*seeds}, [*seeds], set[str]()
        while waiting:
            for address in self._own(waiting.pop()) - followed:
                followed.add(address)
                waiting += self.holders(address) - found
                found |= self.holders(address)
        return found

    def _own(self, entry: _Entry) -> set[str]:
        return {
            a for a in entry.sender.addresses if not self.is_shared(a) and entry in self.holders(a)
        }

    def _holders(self, address: str) -> set[_Entry]:
        """Return who uses an address, but for those who write from another and claim this one."""
        users = [e for e in self._by_address.get(address, ()) if address in e.sender.addresses]
        rivals = {(_name_parts(e.sender.author), e.sender.contact == address) for e in users}

        def is_believed(sender: Sender) -> bool:
            if sender.contact in ("", address) or self.is_shared(sender.contact):
                return True
            own = _name_parts(sender.author)
            return not any(
                own.isdisjoint(other) and (writes_from_it or (own and other))
                for other, writes_from_it in rivals
            )

        return {entry for entry in users if is_believed(entry.sender)}

    def _is_shared(self, address: str) -> bool:
        users = (entry.sender for entry in self._by_address.get(address, ()))
        writers = [sender for sender in users if sender.contact == address]
        if _NO_REPLY.match(address) or _are_different((s.person for s in writers), 2):
            return True
        if not (writers and _is_impersonal(address)):
            return False
        # A role address is one customer's only if one name is on all that came from it.
        names = [frozenset().union(*map(_name_parts, sender.names)) for sender in writers]
        fullest = max(names, key=len)
        return not all(name and name <= fullest for name in names)


def _from(message: Message) -> tuple[str, str]:
    return message.author or "", message.contact or ""


def _are_apart(one: Sender, other: Sender) -> bool:
    """Say whether two who wrote in one conversation are different people."""
    ours, theirs = _name_parts(one.author), _name_parts(other.author)
    if not all(map(_is_impersonal, one.addresses & other.addresses)):
        return bool(ours and theirs) and ours.isdisjoint(theirs)
    contacts_differ = bool(one.contact and other.contact) and one.contact != other.contact
    if ours and theirs:
        is_shortened = ours < theirs or theirs < ours
        is_same = ours == theirs and len(ours) > 1
        return not is_same and (contacts_differ or not (is_shortened or ours == theirs))
    handles_differ = bool(one.author and other.author) and one.author != other.author
    return contacts_differ or (handles_differ and not (ours or theirs))


def _as_words(who: str) -> str:
    """Sort a name's words. Digests of phone numbers from the first release are spelt so too."""
    who = fold(who).strip().removeprefix("@")
    return who if "@" in who else " ".join(sorted(words(who)))


def _is_first_name(name: str, spellings: Iterable[str]) -> bool:
    """Say whether a name is a single word, such as many people share, and not a handle."""
    is_handle = any(spelling.strip().startswith("@") for spelling in spellings)
    return len(_name_parts(name)) == 1 and not is_handle


def _split(who: str) -> tuple[str, str]:
    """Return the name and the e-mail address in `Name <address>`, or in either alone."""
    if "@" in who and (address := EMAIL.search(fold(who))):
        return who.partition("<")[0].strip(' "') if "<" in who else "", address[0]
    return who.strip(), ""


def _parse(who: str) -> tuple[str, str]:
    name, bracket, rest = who.partition("<")
    if bracket:
        return as_name(name), as_name(rest.strip().removesuffix(">"))
    return ("", _split(who)[1] or as_name(who)) if "@" in as_name(who) else (as_name(who), "")


def _named_contacts(sender: Sender) -> set[str]:
    return {f"{name} <{sender.contact}>" for name in sender.names if sender.contact}


@lru_cache(maxsize=10_000)
def _name_parts(name: str) -> frozenset[str]:
    """Return the words of a person's name, or none for a label such as "Visitor 12"."""
    parts = name.split()
    if not _GENERIC.isdisjoint(parts) or any(map(str.isdigit, name)):
        return frozenset()
    return frozenset(p for p in parts if (len(p) > 1 or is_unspaced(p)) and not is_title(p))


def _is_impersonal(address: str) -> bool:
    if _NO_REPLY.match(address) or _SITE_MAILBOX.match(address):
        return True
    return "@" in address and is_role_address(address)


def _spells(address: str, name: Collection[str]) -> bool:
    """Say whether an address is made of a full name, as ana.ruiz@example.com is."""
    return len(name) > 1 and all(part in address.partition("@")[0] for part in name)


def _are_different(people: Iterable[Collection[Hashable]], count: int) -> bool:
    """Say whether there are this many people who have no part of their names in common."""
    seen: set[Hashable] = set()
    for person in people:
        count -= bool(person) and seen.isdisjoint(person)
        if count <= 0:
            return True
        seen.update(person if seen.isdisjoint(person) else ())
    return False


def _weak_signs(conversation: Conversation, sender: Sender) -> Iterator[int]:
    """Yield what may show who a sender is, where no address of their own does."""
    if not sender.stated and sender.contact and (sender.person or is_personal(sender.contact)):
        yield hash((sender.contact, sender.person))  # Alike at a shared address, they may be one.
    has_own_email = "@" in sender.contact and not _is_impersonal(sender.contact)
    if _name_parts(sender.author) or has_own_email:
        return
    if not sender.stated:
        yield from map(_mailbox, sender.doubtful)
    if not sender.contact:
        details = typed_details(conversation.messages)
        yield from (hash(("given", d.value)) for d in details if d.kind == "account number")
    for detail in customer_details(conversation.messages):
        if detail.kind == "phone number":
            yield _mailbox(as_name(detail.text))
        elif detail.kind != "email address":
            yield hash(("given", detail.value))


def _local(address: str) -> str:
    return address[-_LOCAL_DIGITS:] if address.isdigit() else address


def _mailbox(address: str) -> int:
    return hash(_PLUS_TAG.sub("", _local(address)))


def _rows(values: "array[int]", width: int = 2) -> Ints:
    return np.asarray(values, np.int64).reshape(-1, width)


def _shared(people: Ints) -> list[int]:
    """Return the contacts that different people write from. A row is a contact and two names."""
    people = np.unique(people, axis=0)
    _, same, counts = np.unique(people[:, 0], return_inverse=True, return_counts=True)
    crowded = groupby(people[counts[same] >= _MIN_SHARING].tolist(), lambda row: row[0])
    return [key for key, rows in crowded if _are_different((r[1:] for r in rows), _MIN_SHARING)]


def _to_first(rows: Ints) -> Ints:
    """Link the place in each row to the place in the first row that has the same sign."""
    _, first, same = np.unique(rows[:, 1], return_index=True, return_inverse=True)
    return np.vstack([rows[:, 0], rows[first[same], 0]])


def _components(size: int, links: Ints) -> list[int]:
    from scipy.sparse import coo_array, csgraph  # Only training needs them.

    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), shape=(size, size))
    return list(csgraph.connected_components(graph, directed=False)[1].tolist())
