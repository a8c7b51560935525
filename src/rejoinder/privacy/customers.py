"""Counting customers for the three-customer rule: which conversations are one customer's.

In doubt two people are taken for one, since that can only make fewer replies safe to suggest.
"""

import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from rejoinder.core.arrays import Ints
from rejoinder.core.conversation import Conversation
from rejoinder.privacy.ownership import customer_details, typed_details
from rejoinder.privacy.senders import (
    NO_REPLY,
    Sender,
    are_different,
    as_name,
    is_impersonal,
    is_personal,
    local_number,
    name_parts,
    senders,
)

_MIN_SHARING = 3  # people, for a count to take an address as shared
_PLUS_TAG = re.compile(r"\+[^@]*(?=@)")


def identify_customers(conversations: Iterable[Conversation]) -> list[str]:
    """Return a key for each conversation: the id of its customer's first."""
    ids: list[str] = []
    # Rows of an index and a hash, so that millions of conversations fit in memory.
    clues, emails, names, people = (array("q") for _ in range(4))
    for index, conversation in enumerate(conversations):
        ids.append(conversation.id)
        clues.extend((index, hash(("id", conversation.id))))
        for sender in senders(conversation, with_names=False):
            for address in sender.addresses:
                if not NO_REPLY.match(address):
                    (emails if "@" in address else clues).extend((index, _mailbox(address)))
            if sender.author:
                names.extend((index, hash(sender.author)))
            if sender.contact and (person := sender.person):
                people.extend((_mailbox(sender.contact), hash(min(person)), hash(max(person))))
            for clue in _weak_clues(conversation, sender):
                clues.extend((index, clue))
    shared = _shared(_rows(people, 3))
    addressed, linked = (r[~np.isin(r[:, 1], shared)] for r in (_rows(emails), _rows(clues)))
    named, has_address = _rows(names), np.zeros(len(ids), bool)
    has_address[addressed[:, 0]] = True
    # Those without an address join the first of their name that has one, or else each other.
    named = named[np.argsort(~has_address[named[:, 0]], kind="stable")]
    by_name = _to_first(named)[:, ~has_address[named[:, 0]]]
    groups = _components(len(ids), np.hstack([_to_first(np.vstack([addressed, linked])), by_name]))
    keys: dict[int, str] = {}
    return [keys.setdefault(group, id) for group, id in zip(groups, ids, strict=True)]


def _weak_clues(conversation: Conversation, sender: Sender) -> Iterator[int]:
    """Yield what may show who a sender is, where no address of their own does."""
    if not sender.stated and sender.contact and (sender.person or is_personal(sender.contact)):
        yield hash((sender.contact, sender.person))  # Alike at a shared address, they may be one.
    has_own_email = "@" in sender.contact and not is_impersonal(sender.contact)
    if name_parts(sender.author) or has_own_email:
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


def _mailbox(address: str) -> int:
    """Return a hash that all the spellings of an address share."""
    return hash(_PLUS_TAG.sub("", local_number(address)))


def _rows(values: "array[int]", width: int = 2) -> Ints:
    return np.asarray(values, np.int64).reshape(-1, width)


def _shared(people: Ints) -> list[int]:
    """Return the contacts that different people write from. A row is a contact and two names."""
    people = np.unique(people, axis=0)
    _, same, counts = np.unique(people[:, 0], return_inverse=True, return_counts=True)
    crowded = groupby(people[counts[same] >= _MIN_SHARING].tolist(), lambda row: row[0])
    return [key for key, rows in crowded if are_different((r[1:] for r in rows), _MIN_SHARING)]


def _to_first(rows: Ints) -> Ints:
    """Link the index in each row to the index in the first row that has the same clue."""
    _, first, same = np.unique(rows[:, 1], return_index=True, return_inverse=True)
    return np.vstack([rows[:, 0], rows[first[same], 0]])


def _components(size: int, links: Ints) -> list[int]:
    from scipy.sparse import coo_array, csgraph  # Only training needs them.

    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), shape=(size, size))
    return list(csgraph.connected_components(graph, directed=False)[1].tolist())
