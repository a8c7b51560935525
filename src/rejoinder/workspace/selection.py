"""Finding all that the database holds of one customer, one conversation or one period."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import sqlalchemy as sa

from rejoinder.answers.votes import rests_on
from rejoinder.core.conversation import Conversation
from rejoinder.privacy.customers import Customer, are_strangers, find_customer
from rejoinder.store import browsing, feedback, votes, watched_messages
from rejoinder.store import conversations as stored
from rejoinder.store.feedback import Recorded
from rejoinder.text.tokens import words

_MIN_QUOTED_WORDS = 8  # of a message, for it to be recognised inside a longer text


@dataclass(frozen=True)
class Selection:
    conversations: list[Conversation]  # the stored ones
    feedback: list[Recorded]
    cases: list[Conversation]  # their owners
    customer: Customer | None = None
    before: str | None = None
    doubtful: list[Conversation] = field(default_factory=list)  # perhaps theirs, or partly
    joined: list[Conversation] = field(default_factory=list)  # others', in which they wrote
    copies: list[Recorded] = field(default_factory=list)  # feedback that repeats their words
    votes: set[int] = field(default_factory=set)
    unstored: list[Conversation] = field(default_factory=list)  # known to the other tables alone

    def __bool__(self) -> bool:
        return bool(self.conversations or self.feedback or self.cases or self.votes)

    @property
    def count(self) -> int:
        return len(self.conversations) + len(self.unstored)

    @cached_property
    def whole(self) -> list[Conversation]:
        """Every conversation, and every part of one that feedback holds."""
        told = (row.named for row in (*self.feedback, *self.copies))
        return [*dict.fromkeys([*self.conversations, *self.unstored, *told])]


def of_conversation(connection: sa.Connection, id: str) -> Selection:
    found = browsing.find(connection, id)
    rows = [*feedback.recorded(connection)]
    # Feedback that names a stored one is checked against it, since sources may share an id.
    own = [] if found else [row for row in rows if id in (row.named.id, _alone(row).id)]
    owners = [owner for owner in watched_messages.owners(connection) if owner.id == id]
    selection = _completed(connection, Selection([found] if found else [], own, owners), rows)
    if selection:
        return selection
    named = Conversation(id, ())
    cast = votes.find(connection, rests_on([named]), None)
    return replace(selection, votes=cast, unstored=[named] if cast else [])


def of_period(connection: sa.Connection, before: str) -> Selection:
    rows = [*feedback.recorded(connection)]
    selection = Selection(
        [c for c in stored.by_id(connection) if c.ended_before(before)],
        [row for row in rows if row.time < before],
        [owner for owner in watched_messages.owners(connection) if owner.ended_before(before)],
        before=before,
    )
    return _completed(connection, selection, rows)


def of_customer(connection: sa.Connection, who: str) -> Selection:
    rows, owners = [*feedback.recorded(connection)], watched_messages.owners(connection)
    ids: list[str] = []

    def everything() -> Iterator[Conversation]:
        yield from (row.named for row in rows)
        yield from owners
        for conversation in stored.by_id(connection):
            ids.append(conversation.id)
            yield conversation

    def fetched(places: Iterable[int]) -> list[Conversation]:
        first = len(rows) + len(owners)
        found = (browsing.find(connection, ids[p - first]) for p in sorted(places) if p >= first)
        return [*filter(None, found)]

    customer = find_customer(who, everything())
    places = customer.conversations
    found = {conversation.id: conversation for conversation in fetched(places)}
    doubtful = {c.id: c for c in fetched(customer.doubtful)}
    joined = {c.id: c for c in fetched(customer.joined)}
    own: list[Recorded] = []
    unsure: list[Recorded] = []
    for place, row in enumerate(rows):
        is_near = place in customer.doubtful
        is_named = is_near and row.named.id not in doubtful and customer.is_named_in(row.named)
        if place in places or is_named or customer.appears_in(row.conversation):
            (unsure if row.named.id in joined else own).append(row)
        elif is_near or customer.or_namesake.appears_in(row.conversation):
            unsure.append(row)
        if place in customer.joined:
            joined.setdefault(row.named.id, row.named)
    for row in own:  # They may have said who they are only after the ticket was imported.
        same = browsing.find(connection, row.named.id)
        if same and _written([same]) & _written([row.named]) and not are_strangers(same, row.named):
            found[same.id] = same
    selection = Selection(
        [found[id] for id in sorted(found)],
        own,
        [owner for place, owner in enumerate(owners, len(rows)) if place in places],
        customer,
        joined=[c for c in joined.values() if c.id not in found],
    )
    selection = _completed(connection, selection, rows)
    going = {row.position for row in (*selection.feedback, *selection.copies)}
    left = [c for c in doubtful.values() if c.id not in found]
    left += [_alone(row) for row in unsure if row.position not in going]
    return replace(selection, doubtful=left)


def _alone(row: Recorded) -> Conversation:
    """Return feedback under an id that names it and nothing else."""
    return row._replace(conversation=replace(row.conversation, id="")).named


def _completed(connection: sa.Connection, seed: Selection, rows: Sequence[Recorded]) -> Selection:
    """Add what belongs to the selected conversations by their ids, or by their words."""
    known = {c.id: c for c in seed.conversations}
    # An old message may be in a ticket that goes on.
    others = [] if seed.before else [*(row.named for row in seed.feedback), *seed.cases]
    elsewhere = {
        c.id: c for c in others if c.id not in known and not browsing.find(connection, c.id)
    }
    known |= elsewhere

    def is_part(part: Conversation) -> bool:
        return part.id in known and not are_strangers(known[part.id], part)

    chosen = {row.position for row in seed.feedback}
    own = [row for row in rows if row.position in chosen or is_part(row.named)]
    rest = [row for row in rows if row.position not in chosen and not is_part(row.named)]
    owners = [
        *seed.cases,
        *(owner for owner in watched_messages.owners(connection) if owner.id in known),
    ]
    theirs = [*seed.conversations, *(row.named for row in own)]
    copies = [] if seed.before else _copies(connection, theirs, rest)
    imported = _written(seed.conversations)  # What was both pasted and imported counts once.
    unstored = [c for c in elsewhere.values() if imported.isdisjoint(_written([c]))]
    cast = votes.find(connection, rests_on([*theirs, *elsewhere.values()]), seed.before)
    return replace(seed, feedback=own, cases=owners, copies=copies, votes=cast, unstored=unstored)


def _copies(
    connection: sa.Connection, theirs: Sequence[Conversation], rows: Sequence[Recorded]
) -> list[Recorded]:
    """Return the feedback that holds a message which no one else is known to have written."""
    if not rows or not (messages := _written(theirs)):
        return []
    quotable = [text for text in messages if text.count(" ") + 1 >= _MIN_QUOTED_WORDS]

    def repeated(conversation: Conversation) -> set[str]:
        texts = _written([conversation])
        return (messages & texts) | {q for q in quotable if any(q in text for text in texts)}

    found = {row.position: texts for row in rows if (texts := repeated(row.conversation))}
    ids, common = {conversation.id for conversation in theirs}, set[str]()
    for conversation in stored.by_id(connection) if found else ():
        common |= set() if conversation.id in ids else repeated(conversation)
    candidates = [row for row in rows if row.position in found]
    for row in candidates:
        if any(are_strangers(row.conversation, conversation) for conversation in theirs):
            common |= found[row.position]
    # Under one other id it may be theirs, pasted. Under several it is a stock question.
    named = {(row.conversation.id, text) for row in candidates for text in found[row.position]}
    others = Counter(text for id, text in named if id)
    common |= {text for text, count in others.items() if count > 1}
    return [row for row in candidates if found[row.position] - common]


def _written(conversations: Iterable[Conversation]) -> set[str]:
    messages = (m for c in conversations for m in c.messages if m.role == "customer")
    return {" ".join(words(message.text)) for message in messages} - {""}
