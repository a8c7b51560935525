"""Finding all that the database holds of one customer, conversation or period, and exporting it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from rejoinder.answers.votes import rests_on
from rejoinder.core.conversation import Conversation
from rejoinder.privacy.lookup import Customer, find_customer
from rejoinder.privacy.senders import are_strangers
from rejoinder.store import conversations as stored
from rejoinder.store import desks, feedback
from rejoinder.store.feedback import StoredFeedback
from rejoinder.text.tokens import words
from rejoinder.workspace.folder import Folder

_MIN_QUOTED_WORDS = 8  # of a message, for it to be recognised inside a longer text


@dataclass(frozen=True)
class Selection:
    """The rows that an erasure would delete, and those that it would only list."""

    conversations: list[Conversation]  # the stored ones
    feedback: list[StoredFeedback]
    watched: list[Conversation]  # the owners of the messages that `watch` recorded
    customer: Customer | None = None
    before: str | None = None
    doubtful: list[Conversation] = field(default_factory=list)  # perhaps theirs, or partly
    joined: list[Conversation] = field(default_factory=list)  # others', in which they wrote
    copies: list[StoredFeedback] = field(default_factory=list)  # feedback that repeats their words
    votes: set[int] = field(default_factory=set)
    unstored: list[Conversation] = field(default_factory=list)  # known to the other tables alone

    def __bool__(self) -> bool:
        return bool(self.conversations or self.feedback or self.watched or self.votes)

    @property
    def count(self) -> int:
        return len(self.conversations) + len(self.unstored)

    @cached_property
    def all_conversations(self) -> list[Conversation]:
        """The selected conversations, with the parts of them that feedback holds."""
        from_feedback = (row.named for row in (*self.feedback, *self.copies))
        return [*dict.fromkeys([*self.conversations, *self.unstored, *from_feedback])]


def export(folder: Folder, customer: str | None, raw: bool) -> Iterator[dict[str, Any]]:
    """Yield the stored conversations as records, or all that is stored of one customer."""
    with folder.database().reading() as connection:
        if customer is None:
            yield from (c.to_record(raw=raw) for c in stored.by_id(connection))
            return
        theirs = of_customer(connection, customer)
    assert theirs.customer
    part_of = theirs.customer.part_of
    yield from (part_of(c).to_record(raw=raw) for c in (*theirs.conversations, *theirs.joined))
    for row in theirs.feedback:  # It holds parts of their conversations too.
        yield part_of(row.conversation).to_record() | {"feedback": row.time}


def of_conversation(connection: sa.Connection, id: str) -> Selection:
    found = stored.find(connection, id)
    rows = [*feedback.recorded(connection)]
    # Feedback that names a stored one is checked against it, since sources may share an id.
    own = [] if found else [row for row in rows if id in (row.named.id, _under_own_id(row).id)]
    owners = [owner for owner in desks.owners(connection) if owner.id == id]
    selection = _with_related(connection, Selection([found] if found else [], own, owners), rows)
    if selection:
        return selection
    named = Conversation(id, ())
    cast = feedback.find_votes(connection, rests_on([named]), None)
    return replace(selection, votes=cast, unstored=[named] if cast else [])


def of_period(connection: sa.Connection, before: str) -> Selection:
    rows = [*feedback.recorded(connection)]
    selection = Selection(
        [c for c in stored.started_before(connection, before) if c.ended_before(before)],
        [row for row in rows if row.time < before],
        [owner for owner in desks.owners(connection) if owner.ended_before(before)],
        before=before,
    )
    return _with_related(connection, selection, rows)


def of_customer(connection: sa.Connection, who: str) -> Selection:
    rows, owners = [*feedback.recorded(connection)], desks.owners(connection)
    ids: list[str] = []

    def everything() -> Iterator[Conversation]:
        yield from (row.named for row in rows)
        yield from owners
        for conversation in stored.by_id(connection):
            ids.append(conversation.id)
            yield conversation

    def fetched(indices: Iterable[int]) -> list[Conversation]:
        first = len(rows) + len(owners)
        found = (stored.find(connection, ids[p - first]) for p in sorted(indices) if p >= first)
        return [*filter(None, found)]

    customer = find_customer(who, everything())
    indices = customer.conversations
    found = {conversation.id: conversation for conversation in fetched(indices)}
    doubtful = {c.id: c for c in fetched(customer.doubtful)}
    joined = {c.id: c for c in fetched(customer.joined)}
    own: list[StoredFeedback] = []
    unsure: list[StoredFeedback] = []
    for index, row in enumerate(rows):
        is_near = index in customer.doubtful
        is_named = is_near and row.named.id not in doubtful and customer.is_named_in(row.named)
        if index in indices or is_named or customer.appears_in(row.conversation):
            (unsure if row.named.id in joined else own).append(row)
        elif is_near or customer.or_namesake.appears_in(row.conversation):
            unsure.append(row)
        if index in customer.joined:
            joined.setdefault(row.named.id, row.named)
    for row in own:  # They may have said who they are only after the ticket was imported.
        same = stored.find(connection, row.named.id)
        shares_text = same and _customer_texts([same]) & _customer_texts([row.named])
        if same and shares_text and not are_strangers(same, row.named):
            found[same.id] = same
    selection = Selection(
        [found[id] for id in sorted(found)],
        own,
        [owner for index, owner in enumerate(owners, len(rows)) if index in indices],
        customer,
        joined=[c for c in joined.values() if c.id not in found],
    )
    selection = _with_related(connection, selection, rows)
    selected = {row.position for row in (*selection.feedback, *selection.copies)}
    left = [c for c in doubtful.values() if c.id not in found]
    left += [_under_own_id(row) for row in unsure if row.position not in selected]
    return replace(selection, doubtful=left)


def _under_own_id(row: StoredFeedback) -> Conversation:
    """Return a feedback's conversation under an id that no other row has."""
    return row._replace(conversation=replace(row.conversation, id="")).named


def _with_related(
    connection: sa.Connection, seed: Selection, rows: Sequence[StoredFeedback]
) -> Selection:
    """Add what belongs to the selected conversations by their ids, or by their words."""
    known = {c.id: c for c in seed.conversations}
    # Old feedback must not select its ticket, which may have gone on since.
    others = [] if seed.before else [*(row.named for row in seed.feedback), *seed.watched]
    elsewhere = {c.id: c for c in others if c.id not in known and not stored.find(connection, c.id)}
    known |= elsewhere

    def is_part(part: Conversation) -> bool:
        return part.id in known and not are_strangers(known[part.id], part)

    chosen = {row.position for row in seed.feedback}
    own = [row for row in rows if row.position in chosen or is_part(row.named)]
    rest = [row for row in rows if row.position not in chosen and not is_part(row.named)]
    owners = seed.watched + [owner for owner in desks.owners(connection) if owner.id in known]
    theirs = [*seed.conversations, *(row.named for row in own)]
    copies = [] if seed.before else _copies(connection, theirs, rest)
    imported = _customer_texts(seed.conversations)  # What was both pasted and imported counts once.
    unstored = [c for c in elsewhere.values() if imported.isdisjoint(_customer_texts([c]))]
    cast = feedback.find_votes(connection, rests_on([*theirs, *elsewhere.values()]), seed.before)
    return replace(seed, feedback=own, watched=owners, copies=copies, votes=cast, unstored=unstored)


def _copies(
    connection: sa.Connection, theirs: Sequence[Conversation], rows: Sequence[StoredFeedback]
) -> list[StoredFeedback]:
    """Return the feedback that holds a message which no one else is known to have written."""
    if not rows or not (messages := _customer_texts(theirs)):
        return []
    quotable = [text for text in messages if text.count(" ") + 1 >= _MIN_QUOTED_WORDS]

    def repeated(conversation: Conversation) -> set[str]:
        texts = _customer_texts([conversation])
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


def _customer_texts(conversations: Iterable[Conversation]) -> set[str]:
    """Return what the customers wrote, each message reduced to its words."""
    messages = (m for c in conversations for m in c.messages if m.role == "customer")
    return {" ".join(words(message.text)) for message in messages} - {""}
