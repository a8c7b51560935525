"""Storing what a source gives: each conversation merged into its stored ticket, or added.

identity.py     whether two conversations are one ticket
lookup.py       which stored conversations to compare with, where the id does not say
mending.py      which stored messages were misread
alignment.py    which of their messages are the same
clocks.py       whether two times can be the same moment
messages.py     the merged conversation
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import sqlalchemy as sa

from rejoinder.core.conversation import Conversation, Message, Role
from rejoinder.store import conversations as stored
from rejoinder.store.conversations import StoredConversation
from rejoinder.store.merging import identity
from rejoinder.store.merging.identity import Match, same_content, same_ticket
from rejoinder.store.merging.lookup import ContentIndex, MailThreads, StrayMails, UnnamedMails
from rejoinder.store.merging.mending import mended
from rejoinder.store.merging.messages import merge
from rejoinder.store.tables import batches
from rejoinder.store.tables import conversations as table

Outcome = Literal["added", "updated", "unchanged", "erased"]


@dataclass(frozen=True)
class SaveResult:
    """What became of one conversation."""

    conversation: Conversation  # as it came, but under the id that it is stored by
    outcome: Outcome
    conflicts: Sequence[int] = ()  # indices of the stored messages that it gives another text
    shift: int = 0  # seconds that were added to its times
    is_apart: bool = False  # it was added under another id, since its own is another ticket's
    recast: Sequence[tuple[Message, Role]] = ()  # stored messages, and the role that they now have


class Saver:
    """Saves one source's tidied conversations, within one transaction.

    `desk` is the key of the help desk that they were pulled from, which gives whole tickets. A
    source that is saved in parts gives the same `threads` each time, so that mail is read once.
    """

    def __init__(
        self,
        connection: sa.Connection,
        is_erased: Callable[[Conversation], bool],
        prefix: str = "",
        desk: str = "",
        threads: MailThreads | None = None,
    ) -> None:
        self._connection, self._is_erased = connection, is_erased
        self._prefix, self._desk = prefix, desk
        self._threads, self._by_content = threads or MailThreads(), ContentIndex(connection, prefix)
        self._strays = StrayMails(connection, prefix)
        self._unnamed = UnnamedMails(connection, prefix)
        self._apart: defaultdict[str, list[str]] = defaultdict(list)  # by the source's own id
        may_be_apart = table.c.id.contains("~") | table.c.id.contains(":")
        for id in connection.scalars(sa.select(table.c.id).where(may_be_apart)):
            if (own := identity.source_id(id)) != id:
                self._apart[own].append(id)
        # The current batch: what was read or changed, with None for an id that is free.
        self._cache: dict[str, StoredConversation | None] = {}
        self._added: dict[str, Conversation] = {}
        self._changed: dict[str, StoredConversation] = {}

    def name(self, ticket: Conversation) -> Conversation | None:
        """Give a ticket the id that `save` would store it by. Return None if it was erased."""
        ticket = replace(ticket, id=self._prefix + ticket.id)
        return self._named(ticket, self._matches(ticket))

    def save(self, conversations: Iterable[Conversation]) -> Iterator[SaveResult]:
        """Store the conversations of one file or page as the results are read."""
        self._by_content.start_file()
        deferred: list[Conversation] = []
        for batch in batches(conversations):
            named = [self._with_id(conversation, deferred) for conversation in batch]
            self._fetch(chain.from_iterable(self._ids(c.id) for c, _ in filter(None, named)))
            saved = [self._save(*each) for each in filter(None, named)]
            self._write()
            yield from saved
        # Exact copies are matched by now. A clipped row may fit several, so longer ones go first.
        deferred.sort(key=_size, reverse=True)
        for only_fuller in True, False:
            waiting, deferred = deferred, []
            for batch in batches(waiting):
                saved = self._save_by_content(batch, only_fuller, deferred)
                self._write()
                yield from saved
        for batch in batches(deferred):
            saved = [self._store(replace(c, id=self._by_content.new_id(c)), []) for c in batch]
            self._write()
            yield from saved

    def _with_id(
        self, conversation: Conversation, deferred: list[Conversation]
    ) -> tuple[Conversation, bool] | None:
        """Return a conversation with an id, and whether it had none. Defer a possible copy."""
        if conversation.id:
            if self._prefix:
                conversation = replace(conversation, id=self._prefix + conversation.id)
            return conversation, False
        if id := self._by_content.equal_to(conversation):
            self._by_content.claim(id)
        elif any(self._by_content.similar_to(conversation)):
            deferred.append(conversation)
            return None
        return replace(conversation, id=id or self._by_content.new_id(conversation)), True

    def _save_by_content(
        self, batch: Sequence[Conversation], only_fuller: bool, left: list[Conversation]
    ) -> list[SaveResult]:
        """Merge each with the stored conversation of which it is a copy, or put it in `left`."""
        saved = []
        for new in batch:
            for id in self._by_content.similar_to(new, only_fuller):
                olds = (mended(old, new) for old in self._all([id]))
                if found := [m for old in olds if (m := same_content(old, new))]:
                    self._by_content.claim(id)
                    saved.append(self._store(replace(new, id=id), found))
                    break
            else:
                left.append(new)
        return saved

    def _save(self, new: Conversation, had_no_id: bool) -> SaveResult:
        if had_no_id:
            found = [same_ticket(old, new) for old in self._all([new.id])]
            return self._store(new, [*filter(None, found)])
        return self._store(new, self._matches(new))

    def _matches(self, new: Conversation) -> list[Match]:
        """Return the stored conversations that are this ticket. It may bridge several."""
        if "@" in new.id:
            ids = dict.fromkeys([new.id, *self._threads.sharing_mail_with(self._connection, new)])
            parts = sorted(self._all(ids), key=lambda part: part.conversation.started or "")
            return [match for part in parts if (match := same_ticket(mended(part, new), new))]
        old = [mended(part, new) for part in self._all(self._ids(new.id))]
        old = old or self._read_otherwise(new)
        found = [m for part in old if (m := same_ticket(part, new, is_whole=bool(self._desk)))]
        if len(found) < 2:
            return found
        best, second, *_ = ranked = sorted(found, key=lambda match: match.strength, reverse=True)
        if best.strength == second.strength and not best.alignment.pairs:
            return found[:1] if best.has_same_requester else []
        bridged, shared = [best], set(best.alignment.pairs)
        for match in ranked[1:]:
            pairs = match.alignment.pairs
            if pairs and not match.alignment.disputes and shared.isdisjoint(pairs):
                bridged.append(match)
                shared.update(pairs)
        return [match for match in found if match in bridged]

    def _read_otherwise(self, new: Conversation) -> list[StoredConversation]:
        """Return, mended, a thread that is stored under the name of a misreading of its mail."""
        for part in self._all(self._unnamed.opened_like(new)):
            sound = mended(part, new, is_mail=True)
            if sound.conversation.messages[0].text == new.messages[0].text:
                return [sound]
        return []

    def _named(self, new: Conversation, matches: Sequence[Match]) -> Conversation | None:
        if matches:
            id = matches[0].stored.conversation.id
        else:
            ids = identity.possible_ids(new.id, self._desk)
            id = next(id for id in ids if not self._all([id]))
        named = new if id == new.id else replace(new, id=id)
        return None if self._is_erased(named) else named

    def _store(self, new: Conversation, matches: Sequence[Match]) -> SaveResult:
        if not (named := self._named(new, matches)):
            return SaveResult(new, "erased")
        if strays := self._strays.taken_by(new):
            self._write(keep=True)
            stored.delete(self._connection, strays)
            self._cache |= dict.fromkeys(strays)
        if not matches:
            self._cache[named.id], self._added[named.id] = StoredConversation(named), named
            if named.id != new.id:
                self._apart[new.id].append(named.id)
            return SaveResult(named, "added", is_apart=named.id != new.id)
        first, *others = matches
        merged, conflicts, recast = merge(first, new)
        for other in others:
            merged = self._joined(merged, other.stored.conversation)
        [before] = self._all([named.id])  # A match holds it as mended.
        if merged != before:
            self._cache[named.id] = self._changed[named.id] = merged
        is_same, shift = merged.conversation == before.conversation, first.alignment.shift
        outcome: Outcome = "unchanged" if is_same else "updated"
        return SaveResult(named, outcome, conflicts, shift, recast=recast)

    def _joined(self, whole: StoredConversation, part: Conversation) -> StoredConversation:
        """Merge in a part of the ticket that was stored apart, unless that would lose a text."""
        match = same_ticket(whole, part)
        if not match or match.alignment.conflicts:
            return whole
        self._write(keep=True)
        stored.delete(self._connection, [part.id])
        self._cache[part.id] = None
        self._threads.rename(part.id, whole.conversation.id)
        joined, ours = merge(match, part).ticket, whole.conversation
        status = ours.status or part.status
        return replace(joined, conversation=replace(joined.conversation, status=status))

    def _ids(self, id: str) -> list[str]:
        """Return the ids under which a source's ticket may be stored."""
        return [id, *self._apart.get(id, ())]

    def _all(self, ids: Iterable[str]) -> list[StoredConversation]:
        self._fetch(ids := list(ids))
        return [old for id in ids if (old := self._cache[id])]

    def _fetch(self, ids: Iterable[str]) -> None:
        if missing := [id for id in ids if id not in self._cache]:
            self._cache |= dict.fromkeys(missing) | stored.with_gaps(self._connection, missing)

    def _write(self, keep: bool = False) -> None:
        stored.save(self._connection, self._added.values())
        stored.update(self._connection, self._changed.values())
        self._added, self._changed = {}, {}
        self._cache = self._cache if keep else {}


def _size(conversation: Conversation) -> int:
    return sum(len(message.raw or message.text) for message in conversation.messages)
