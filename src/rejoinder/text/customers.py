"""Telling which conversations were with the same customer."""

from collections.abc import Sequence

from rejoinder.conversation import Conversation
from rejoinder.text.names import NOT_A_PERSON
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
