"""Slots: the gaps, such as [order number], that stand where a reply held someone's details."""

import re
from collections.abc import Iterator, Mapping

from rejoinder.text.tokens import words

NAMES = frozenset({"first name", "last name", "full name", "agent name"})
IDENTIFIERS = frozenset(
    {"order number", "account number", "tracking number", "username", "email address"}
    | {"phone number"}
)
# Never filled: a customer's claim about money or dates must not become the team's promise.
LEFT_OPEN = frozenset(
    {"amount", "date", "time", "number", "code", "reference", "name", "link", "handle"}
    | {"address", "postcode", "card number", "IBAN", "title"}
)

SLOT = re.compile(rf"\[({'|'.join(sorted(NAMES | IDENTIFIERS | LEFT_OPEN))})\]")


def fill_slots(text: str, values: Mapping[str, str]) -> str:
    """Put each value in the slots with its label, and leave the others open."""
    return SLOT.sub(lambda slot: values.get(slot[1], slot[0]), text)


def without_name_slots(text: str) -> str:
    """Blank the slots for names, which say nothing of what a reply means."""
    return SLOT.sub(lambda slot: " " if slot[1] in NAMES else slot[0], text)


def slotted_words(text: str) -> list[str]:
    """Return the words of a reply, with each slot as one word, brackets included."""
    if "[" not in text:
        return words(text)
    pieces = SLOT.split(text)  # text, label, text, label, ..., text
    found = words(pieces[0])
    for label, after in zip(pieces[1::2], pieces[2::2], strict=True):
        found += [f"[{label}]", *words(after)]
    return found


def slot_phrases(text: str) -> Iterator[tuple[str, str]]:
    """Yield the label of each slot that could be filled, and the phrase in which it stands.

    "Your order [order number] is" and "on its way as [order number]" mean different orders. A
    name means the same anywhere, so its phrase is only its label.
    """
    wording = slotted_words(text)
    for at, label in ((at, word[1:-1]) for at, word in enumerate(wording) if word[0] == "["):
        if label in NAMES:
            yield label, label
        elif label in IDENTIFIERS:
            yield label, " ".join(wording[max(0, at - 3) : at + 2])
