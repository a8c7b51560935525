"""Finding the values that fill slots: those that are plainly this customer's own."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from rejoinder.core.conversation import Message, Request
from rejoinder.privacy.contacts import is_role_address
from rejoinder.privacy.details import Detail, announced_kinds, find_details
from rejoinder.privacy.names import author_name, find_people, is_title
from rejoinder.privacy.organisations import is_organisation
from rejoinder.privacy.own_identifiers import (
    is_disowned,
    is_unusable,
    own_kind,
    requested_kinds,
    speaks_of_another,
)
from rejoinder.text.slots import IDENTIFIERS, LEFT_OPEN, NAMES
from rejoinder.text.tokens import clip, fold, is_unspaced

_SEARCHED_MESSAGES = 40
_SEARCHED_LENGTH = 2000


def cut_slots(text: str, details: Iterable[Detail]) -> str:
    """Replace the details, given in order, by slots."""
    pieces, position = [], 0
    for detail in details:
        pieces += [text[position : detail.start], f"[{detail.kind}]"]
        position = detail.end
    return "".join([*pieces, text[position:]])


def slot_values(
    request: Request, wanted: Collection[str], non_name_words: Collection[str]
) -> dict[str, str]:
    """Return a value for each wanted slot for which the conversation gives exactly one.

    A value comes from the conversation's fields, or is one that the customer gave as their own.
    """
    messages = request.messages
    if len(messages) > _SEARCHED_MESSAGES:
        messages = messages[: _SEARCHED_MESSAGES // 2] + messages[-_SEARCHED_MESSAGES // 2 :]
    offers: list[tuple[str, str]] = []
    if not NAMES.isdisjoint(wanted):
        offers += _names(messages, request.agent, non_name_words)
    if not IDENTIFIERS.isdisjoint(wanted):
        said = [clip(m.text, _SEARCHED_LENGTH) for m in messages if m.role == "customer"]
        offers += ((d.kind, d.text) for d in own_identifiers(messages) if not _is_in_doubt(d, said))
    choices: dict[str, dict[str, str]] = {}
    for label, value in offers:
        choices.setdefault(label, {}).setdefault(fold(value), value)
    return {
        label: next(iter(values.values()))
        for label, values in choices.items()
        if len(values) == 1 and label in wanted and label not in LEFT_OPEN
    }


def customer_details(messages: Iterable[Message]) -> Iterator[Detail]:
    """Yield the identifiers that the customer plainly gave as their own."""
    asked: list[str] = []  # the team's latest run of messages
    is_answered = False
    for message in messages:
        text = clip(message.text, _SEARCHED_LENGTH)
        if message.role in ("agent", "bot"):
            asked, is_answered = [text] if is_answered else [*asked[-2:], text], False
        elif message.role == "customer":
            is_answered, start = True, 0
            details = find_details(text)
            requested = requested_kinds("\n".join(asked)) if details else set()
            for detail in details:
                if (kind := own_kind(text, detail, start, requested)) in IDENTIFIERS:
                    yield detail._replace(kind=kind)
                start = detail.end


def typed_details(messages: Iterable[Message]) -> Iterator[Detail]:
    """Yield the details that the customer typed, whoever's they are.

    A bare identifier is of the kind that was just spoken of.
    """
    question = ""
    for message in messages:
        text = clip(message.text, _SEARCHED_LENGTH)
        if message.role in ("agent", "bot"):
            question = text
        elif message.role == "customer":
            for detail in (d for d in find_details(text) if not is_disowned(text, d)):
                asked = set(announced_kinds(question)) if detail.kind == "reference" else set()
                yield detail._replace(kind=asked.pop()) if len(asked) == 1 else detail


def own_identifiers(messages: Sequence[Message]) -> Iterator[Detail]:
    """Yield what could fill an identifier's slot, from the fields and from `customer_details`."""
    fields = {f for m in messages if m.role == "customer" for f in (m.author, m.contact) if f}
    for detail in (d for field in sorted(fields) for d in find_details(field[:_SEARCHED_LENGTH])):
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
        return any(map(speaks_of_another, said))
    return any(is_unusable(text, own) for text in said)


def _names(
    messages: tuple[Message, ...], agent: str | None, non_name_words: Collection[str]
) -> Iterator[tuple[str, str]]:
    for author in [agent] if agent else [m.author for m in messages if m.role == "agent"]:
        if name := author_name(author):
            yield "agent name", name[0]
    authors = {m.author for m in messages if m.role == "customer" and m.author}
    firms = [author_name(a) for a in authors if is_organisation(a[:100].partition("<")[0])]
    for name in (
        name for name in find_people(messages, non_name_words).customers if name not in firms
    ):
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
