"""Finding one customer's conversations, to export or erase them.

In doubt a conversation is left out and reported, and a name that fits several people is refused.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import permutations
from typing import NamedTuple

from rejoinder.core.conversation import Conversation
from rejoinder.core.errors import InputError
from rejoinder.privacy.ownership import owner
from rejoinder.privacy.senders import (
    GENERIC_WORDS,
    NO_REPLY,
    Sender,
    are_apart,
    are_different,
    as_name,
    is_impersonal,
    local_number,
    name_parts,
    named_contacts,
    parse_sender,
    sender_fields,
    senders,
    senders_by_fields,
)
from rejoinder.text.tokens import fold, is_unspaced

_MAX_CHOICES = 20
_MAX_NAME_PARTS = 5  # in a name that is searched for in every order


class AmbiguousCustomerError(InputError):
    """A name or an address fits several customers. Each choice is an argument that fits one."""

    code = "ambiguous_customer"

    def __init__(self, problem: str, choices: Sequence[dict[str, str]]) -> None:
        self.problem, self.choices = problem, list(choices)
        named = [f'--{key} "{value}"' for choice in choices for key, value in choice.items()]
        more = f", or {len(named) - _MAX_CHOICES:,} more" if named[_MAX_CHOICES:] else ""
        super().__init__(f"{problem}. Choose one: {', '.join(named[:_MAX_CHOICES])}{more}.")


@dataclass(frozen=True)
class Customer:
    """What `find_customer` found."""

    conversations: frozenset[int]  # by their indexes among those searched
    doubtful: frozenset[int]  # those that may be theirs or someone else's
    joined: frozenset[int]  # the doubtful ones that someone else began, and that they wrote in
    senders: frozenset[Sender]
    addresses: frozenset[str]  # theirs alone
    names: frozenset[str]  # the full names that no one at another address has
    shared_names: frozenset[str]  # their other full names
    keys: frozenset[str]  # those of `keys_of` that are theirs alone

    def part_of(self, conversation: Conversation) -> Conversation:
        """Return a conversation without other customers. Of another's, only their own messages."""
        writers = senders_by_fields(conversation)
        ours = [s for s in writers.values() if s in self.senders] or [*writers.values()][:1]
        others = {key for key, s in writers.items() if all(are_apart(s, own) for own in ours)}
        if not others:
            return conversation
        # Before it was cleaned, a message may have quoted the others.
        messages = [replace(message, raw=None) for message in conversation.messages]
        if next(iter(writers)) in others:
            own = (
                m for m in messages if m.role == "customer" and writers[sender_fields(m)] in ours
            )
            return Conversation(conversation.id, (*own,))
        kept = (m for m in messages if m.role != "customer" or sender_fields(m) not in others)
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
        ours = frozenset().union(*map(name_parts, self.names))
        return not any(
            (s.contact and not is_impersonal(s.contact))
            or s.stated
            or any(len(p := name_parts(name)) > 1 and ours and not p & ours for name in s.names)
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


def find_customer(who: str, conversations: Iterable[Conversation]) -> Customer:
    """Find one customer by an address, a name or `Name <address>`, and refuse to guess."""
    directory, (name, address) = _Directory(conversations), parse_sender(who)
    if address and not name:
        seeds = [*directory.holders(address)]
        if directory.is_shared(address) and seeds:
            problem = f"{who!r:.80} is a shared address, and no one customer's"
            raise AmbiguousCustomerError(problem, directory.choices(seeds))
    else:
        seeds = directory.called(name) if not GENERIC_WORDS.issuperset(name.split()) else []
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
    number: int  # the index of the conversation
    id: str
    sender: Sender
    is_requester: bool  # and not someone who was copied, or who joined the thread


class _Directory:
    """Everyone who wrote, by their names and addresses."""

    def __init__(self, conversations: Iterable[Conversation]) -> None:
        self._by_name: defaultdict[str, list[_Entry]] = defaultdict(list)
        self._by_address: defaultdict[str, list[_Entry]] = defaultdict(list)
        for index, conversation in enumerate(conversations):
            for sender in (found := senders(conversation)):
                entry = _Entry(index, conversation.id, sender, not are_apart(sender, found[0]))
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
        for entry in sorted(entries, key=lambda entry: entry.number):
            if entry in known:
                continue
            known |= self._linked([entry])
            sender = entry.sender
            if own := self._own(entry):
                choice = {"customer": min(own, key=lambda address: ("@" not in address, address))}
            elif sender.contact and name_parts(as_name(sender.label)):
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
        names = {own for own in names | ({name} - {""}) if len(name_parts(own)) > 1}
        near = [e for own in addresses for e in self._by_address.get(own, ())]
        near += [e for own in names for e in self.called(own) if not self._own(e)]
        phones = {local_number(own) for own in addresses if own.isdigit()}
        near += [
            e for a, users in self._by_address.items() if local_number(a) in phones for e in users
        ]
        # Others may yet write from a role address, and the team's replies may give it.
        addresses = {own for own in addresses if not is_impersonal(own)}
        # A bare id may be someone else's in another help desk.
        keys = {own for own in addresses if "@" in own}
        for entry in found:
            if entry.sender.contact not in keys:
                keys |= named_contacts(entry.sender) or self._own(entry) & addresses
        indexes = frozenset(entry.number for entry in found if entry.is_requester)
        unique = frozenset(n for n in names if not any(map(self._own, {*self.called(n)} - found)))
        return Customer(
            indexes,
            frozenset(entry.number for entry in (*near, *found)) - indexes,
            frozenset(entry.number for entry in found) - indexes,
            frozenset(entry.sender for entry in found),
            frozenset(addresses),
            unique,
            frozenset(names - unique),
            frozenset(key for key in keys if not self._has_namesake(key, found)),
        )

    def _has_namesake(self, key: str, found: set[_Entry]) -> bool:
        """Say whether a name with a contact could be someone else's, as it can on a web form."""
        name, address = parse_sender(key)
        others = (e for e in self.called(name) if e.sender.contact == address and e not in found)
        is_form = is_impersonal(address) and self.is_shared(address)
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
        rivals = {(name_parts(e.sender.author), e.sender.contact == address) for e in users}

        def is_believed(sender: Sender) -> bool:
            if sender.contact in ("", address) or self.is_shared(sender.contact):
                return True
            own = name_parts(sender.author)
            return not any(
                own.isdisjoint(other) and (writes_from_it or (own and other))
                for other, writes_from_it in rivals
            )

        return {entry for entry in users if is_believed(entry.sender)}

    def _is_shared(self, address: str) -> bool:
        users = (entry.sender for entry in self._by_address.get(address, ()))
        writers = [sender for sender in users if sender.contact == address]
        if NO_REPLY.match(address) or are_different((s.person for s in writers), 2):
            return True
        if not (writers and is_impersonal(address)):
            return False
        # A role address is one customer's only if one name is on all that came from it.
        names = [frozenset().union(*map(name_parts, sender.names)) for sender in writers]
        fullest = max(names, key=len)
        return not all(name and name <= fullest for name in names)


def _is_first_name(name: str, spellings: Iterable[str]) -> bool:
    """Say whether a name is a single word, such as many people share, and not a handle."""
    is_handle = any(spelling.strip().startswith("@") for spelling in spellings)
    return len(name_parts(name)) == 1 and not is_handle
