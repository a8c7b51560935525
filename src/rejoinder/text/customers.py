"""Telling which conversations were with the same customer."""

from collections.abc import Sequence

from rejoinder.conversation import Conversation
from rejoinder.text.details import find_details
from rejoinder.text.names import NOT_A_PERSON, find_people
from rejoinder.text.slots import customer_details
from rejoinder.text.tokens import fold, words


def identify_customers(conversations: Sequence[Conversation]) -> list[str]:
    """Return a key for each conversation. Those that share any sign of identity get the same.

    Taking two people for one only makes the pool smaller, so doubt is settled that way.
    """
    from scipy.cluster.hierarchy import DisjointSet  # Only training needs it.

    linked = DisjointSet()
    for conversation in conversations:
        linked.add(conversation.id)
        for sign in _signs(conversation):
            linked.add(sign)
            linked.merge(conversation.id, sign)
    keys: dict[object, str] = {}
    return [keys.setdefault(linked[c.id], c.id) for c in conversations]


def as_name(who: str) -> str:
    """Return one spelling for all the ways of writing a name, an address or a handle."""
    who = fold(who).strip().removeprefix("@")
    return who if "@" in who else " ".join(sorted(words(who)))


def ways_to_name(conversation: Conversation) -> set[str]:
    """Return all that the customer goes by, as `as_name` spells it."""
    own = [message for message in conversation.messages if message.role == "customer"]
    given = [who for message in own for who in (message.author, message.contact) if who]
    typed = [*given, *(message.text for message in own)]
    details = (d for text in typed if "@" in text for d in find_details(text))
    given += [detail.text for detail in details if detail.kind == "email address"]
    given += [who.partition("<")[0] for who in given]
    if not any(message.author for message in own):
        given += [" ".join(name) for name in find_people(conversation.messages, ()).customers]
    return set(map(as_name, given)) - {""}


def _signs(conversation: Conversation) -> set[tuple[str, ...]]:
    signs: set[tuple[str, ...]] = set()
    for message in conversation.messages:
        if message.role == "customer":
            if message.contact:
                signs.add((fold(message.contact),))
            if not NOT_A_PERSON.issuperset(name := words(message.author or "")):
                signs.add(tuple(sorted(name)))  # "Nair, Priya" is Priya Nair.
    if signs:
        return signs
    typed = customer_details(conversation.messages)
    return {(fold(d.text),) for d in typed if d.kind in ("email address", "account number")}
