"""Finding the values that fill slots: those that are plainly this customer's own."""

from collections.abc import Collection, Iterator, Sequence

from rejoinder.core.conversation import Message, Request
from rejoinder.privacy.details import Detail, find_details
from rejoinder.privacy.name_cues import scan_recent
from rejoinder.privacy.names import author_name, customer_names, is_organisation, is_title
from rejoinder.privacy.ownership import (
    MAX_SEARCHED_LENGTH,
    REACH,
    customer_details,
    last_clause,
    typed_details,
)
from rejoinder.privacy.team import is_role_address
from rejoinder.text.languages import pattern
from rejoinder.text.slots import IDENTIFIERS, LEFT_OPEN, NAMES
from rejoinder.text.tokens import clip, fold, is_unspaced

_MAX_MESSAGES = 40  # that are searched: the first and the last

_UNUSABLE = pattern(r"\b<slot_doubts.unusable>\b")
# "My e-mail a@example.com is full" tells of a fault more often than it gives an address.
_REMARKED_ON = pattern(r"\)? <slot_doubts.fault_verbs>\b(?! <slot_doubts.no_fault>\b)")
_ANOTHER_ORDER = pattern(
    r"\b(?:<slot_doubts.other> <slot_doubts.orders>\b|<slot_doubts.contrasts>\b"
    r"|<slot_doubts.newer> <slot_doubts.orders>\b(?!\W{1,3}(?:<slot_doubts.before_number>|\w*\d)))"
    r"|\d\)? <slot_doubts.went_well>\b"
)


def slot_values(
    request: Request, wanted: Collection[str], non_name_words: Collection[str]
) -> dict[str, str]:
    """Return a value for each wanted slot for which the conversation gives exactly one.

    A value comes from the conversation's fields, or is one that the customer gave as their own.
    """
    messages = request.messages
    if len(messages) > _MAX_MESSAGES:
        messages = messages[: _MAX_MESSAGES // 2] + messages[-_MAX_MESSAGES // 2 :]
    found: list[tuple[str, str]] = []
    if not NAMES.isdisjoint(wanted):
        found += _names(messages, request.agent, non_name_words)
    if not IDENTIFIERS.isdisjoint(wanted):
        said = [clip(m.text, MAX_SEARCHED_LENGTH) for m in messages if m.role == "customer"]
        found += ((d.kind, d.text) for d in own_identifiers(messages) if not _is_in_doubt(d, said))
    choices: dict[str, dict[str, str]] = {}
    for label, value in found:
        choices.setdefault(label, {}).setdefault(fold(value), value)
    return {
        label: next(iter(values.values()))
        for label, values in choices.items()
        if len(values) == 1 and label in wanted and label not in LEFT_OPEN
    }


def signed_names(request: Request, non_name_words: Collection[str]) -> dict[str, str]:
    """Return the "first name" and "full name" with which the customer has signed, if any."""
    said = (m.text for m in request.messages[-_MAX_MESSAGES:] if m.role == "customer")
    texts = (clip(text, MAX_SEARCHED_LENGTH) for text in said)
    signed = tuple(Message("customer", text) for text in texts if scan_recent(text).signatures)
    return slot_values(Request(signed), ("first name", "full name"), non_name_words)


def own_identifiers(messages: Sequence[Message]) -> Iterator[Detail]:
    """Yield what could fill an identifier's slot, from the fields and from `customer_details`."""
    fields = {f for m in messages if m.role == "customer" for f in (m.author, m.contact) if f}
    for detail in (
        d for field in sorted(fields) for d in find_details(field[:MAX_SEARCHED_LENGTH])
    ):
        # A web form's address is nobody's.
        if detail.kind in ("email address", "phone number") and not is_role_address(detail.text):
            yield detail
    yield from (own := [*customer_details(messages)])
    # In "order 48213377 and 48213399" only one has a label, but a reply could mean either.
    if rivalled := {d.kind for d in own} & {"order number", "tracking number", "account number"}:
        labelled = {detail.text for detail in own}
        rivals = (d for d in typed_details(messages) if d.text not in labelled)
        yield from (detail for detail in rivals if detail.kind in rivalled)


def _is_in_doubt(own: Detail, said: list[str]) -> bool:
    """Say whether the customer's texts suggest that a reply should not use their own identifier."""
    if own.kind in ("order number", "tracking number"):
        return any(_ANOTHER_ORDER.search(fold(text)) for text in said)
    return any(_is_unusable(text, own) for text in said)


def _is_unusable(text: str, own: Detail) -> bool:
    """Say whether a text warns against one of the customer's identifiers, wherever it gives it."""
    text, value = fold(text), fold(own.text)
    before, found, after = text.rpartition(value)
    if not found:
        return False
    if own.kind in ("email address", "phone number") and _REMARKED_ON.match(after):
        return True
    clause = last_clause(before[-REACH:])
    return bool(_UNUSABLE.search(clause) or _UNUSABLE.search(after, 0, REACH))


def _names(
    messages: tuple[Message, ...], agent: str | None, non_name_words: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Yield each slot for a name with each value that could fill it."""
    for author in [agent] if agent else [m.author for m in messages if m.role == "agent"]:
        if name := author_name(author):
            yield "agent name", name[0]
    authors = {m.author for m in messages if m.role == "customer" and m.author}
    firms = [author_name(a) for a in authors if is_organisation(a[:100].partition("<")[0])]
    for name in customer_names(messages, non_name_words):
        if name in firms:
            continue
        parts = [part.title() if part.islower() else part for part in name]
        if len(parts) > 1 or is_unspaced(parts[0]):
            yield "full name", " ".join(parts)
        if is_title(parts[0]):
            yield from (("last name", part) for part in parts[1:])
        elif is_unspaced(parts[0]):  # The family name comes first, and may not stand apart.
            yield from [("last name", parts[0])] if len(parts) > 1 else []
        else:
            yield "first name", parts[0]
            yield from [("last name", parts[-1])] if len(parts) > 1 else []
