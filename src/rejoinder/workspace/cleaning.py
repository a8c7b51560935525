"""Cleaning and masking the stored history again, from its raw text and by today's rules."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import sqlalchemy as sa

from rejoinder.core.conversation import Conversation, Message
from rejoinder.core.errors import RejoinderError
from rejoinder.core.progress import Progress
from rejoinder.privacy.masking import CARD, mask
from rejoinder.store import conversations as stored
from rejoinder.store.conversations import StoredConversation
from rejoinder.store.forgotten import Forgotten
from rejoinder.text.cleaning.characters import repair
from rejoinder.text.copies import mask_count, source, squeezed
from rejoinder.text.html import html_to_text, is_html
from rejoinder.text.markdown import markdown_to_text
from rejoinder.text.tokens import words
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.importing import IDS_SHOWN, listed, tidy_all

_MAX_ROUNDS = 8
_TEST_CARD = "4111 1111 1111 1111"
_MIN_SHARE_IN_RAW = 0.9  # of a text's words. Markup may split a word, or number a list.


@dataclass(frozen=True)
class CleanSummary:
    conversations: int  # all that were read
    changed: int  # conversations
    messages: int  # whose text changed
    lengthened: int  # of those messages
    shortened: int
    masked: int  # messages and subjects with a new mask, be it only in the raw text
    ids: list[str]  # of the first conversations that changed
    is_training_due: bool
    notices: list[str]

    def __str__(self) -> str:
        lines = [f"Conversations: {self.changed:,} of {self.conversations:,} changed."]
        if self.changed:
            lines += [
                f"Messages with another text: {self.messages:,} ({self.lengthened:,} longer, "
                f"{self.shortened:,} shorter). With a secret newly masked: {self.masked:,}.",
                f"Changed: {listed(self.ids, self.changed)}.",
            ]
        if self.is_training_due:
            lines.append("The models know only the old text. Run `rejoinder train`.")
        return "\n".join([*lines, *self.notices])


def clean_history(folder: Folder, dry_run: bool, progress: Progress) -> CleanSummary:
    """Clean every conversation, a page at a time. Each page is saved in a short transaction."""
    database, tally = folder.database(), _Tally()
    total, read, position = folder.read(stored.count), 0, 0
    while True:
        with database.reading() as connection:
            page = stored.page_after(connection, position)
        if not page:
            break
        cleaned = {old: new for old in page.values() if (new := clean_again(old)) != old}
        if cleaned:
            with database.reading() if dry_run else database.writing() as connection:
                changes = [*_changes(connection, cleaned, tally)]
                stored.update(connection, () if dry_run else changes)
        read, position = read + len(page), max(page)
        progress("Cleaning", read / max(total, read))
    notices = []
    if not dry_run:  # Even with no change, since the last run may have been killed before this.
        progress("Finishing", 1)
        try:
            database.compact()
        except RejoinderError as error:
            notices.append(str(error))
    return tally.summary(read, notices)


def clean_again(conversation: Conversation) -> Conversation:
    """Return what an import makes of a conversation's raw text, but with all its messages."""
    for _ in range(_MAX_ROUNDS):  # A new mask can change how the text around it is cleaned.
        said = [*map(_masked_beside_cards, conversation.messages)]
        tidied = tidy_all(replace(conversation, messages=tuple(map(_as_read, said))))
        pairs = zip(said, tidied.messages, strict=True)
        messages = tuple(b if b.role == a.role else replace(b, role=a.role) for a, b in pairs)
        if (cleaned := replace(tidied, messages=messages)) == conversation:
            break
        conversation = cleaned
    return conversation


def _masked_beside_cards(message: Message) -> Message:
    """Mask a security code whose card is masked already. Only the card shows what it is."""

    def hide(text: str) -> str:
        return mask(text.replace(CARD, _TEST_CARD)).replace(_TEST_CARD, CARD)

    if CARD not in source(message):
        return message
    return replace(message, text=hide(message.text), raw=message.raw and hide(message.raw))


def _as_read(message: Message) -> Message:
    """Return a message as its reader gave it to `tidy`, unless that would lose or unmask text."""
    if not (raw := message.raw):
        return message
    text = _reading(raw, message.text)
    if text != message.text and not _is_source(_untrimmed(raw) or text, message.text):
        return message
    return replace(message, text=text, raw=None if text == raw else raw)


def _reading(raw: str, cleaned: str) -> str:
    """Read raw text as plain, HTML or Markdown: whichever gives the most cleaned lines."""
    if is_html(raw):
        return html_to_text(raw) or raw
    lines = _lines(cleaned)
    if lines <= _lines(raw):
        return raw
    readings = raw, markdown_to_text(raw, is_message=True), html_to_text(raw) or raw
    return max(readings, key=lambda text: len(lines & _lines(text)))


def _untrimmed(raw: str) -> str | None:
    return html_to_text(raw, trim=False) if is_html(raw) else None


def _is_source(text: str, cleaned: str) -> bool:
    """Say whether a text has another's words and masks. The API takes any text for raw."""
    text = repair(text)
    whole, masked = squeezed(text), (line for line in cleaned.split("\n") if mask_count(line))
    if not all(squeezed(line) in whole for line in masked):
        return False
    said = set(words(repair(cleaned)))
    return len(said & set(words(text))) >= _MIN_SHARE_IN_RAW * len(said)


def _lines(text: str) -> set[str]:
    return {line.strip() for line in repair(text).split("\n")} - {""}


class _Tally:
    """Counts what changes."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._ids: list[str] = []
        self.erased: list[str] = []

    def count(self, old: Conversation, new: Conversation) -> None:
        self._ids = [*self._ids, old.id][:IDS_SHOWN]
        self._counts.update(changed=1, masked=mask_count(new.subject) > mask_count(old.subject))
        for was, now in zip(old.messages, new.messages, strict=True):
            self._counts.update(
                messages=now.text != was.text,
                lengthened=len(now.text) > len(was.text),
                shortened=len(now.text) < len(was.text),
                masked=mask_count(source(now)) > mask_count(source(was)),
            )

    def summary(self, read: int, notices: list[str]) -> CleanSummary:
        if self.erased:
            notices.append(
                "Left as they were, since their raw text shows that an erasure covers them: "
                f"{listed(self.erased)}. Erase each with `rejoinder forget --conversation ID`."
            )
        names = "changed", "messages", "lengthened", "shortened", "masked"
        counts = {name: int(self._counts[name]) for name in names}
        is_due = counts["changed"] > 0
        return CleanSummary(read, **counts, ids=self._ids, is_training_due=is_due, notices=notices)


def _changes(
    connection: sa.Connection, cleaned: Mapping[Conversation, Conversation], tally: _Tally
) -> Iterator[StoredConversation]:
    """Yield and count what to save. Another command may have erased or changed some meanwhile."""
    forgotten = Forgotten(connection)
    current = stored.with_gaps(connection, [conversation.id for conversation in cleaned])
    for row in filter(None, (current.get(conversation.id) for conversation in cleaned)):
        old = row.conversation
        new = cleaned.get(old) or clean_again(old)
        if forgotten.covers(new) and not forgotten.covers(old):
            tally.erased.append(old.id)
        elif new != old:
            tally.count(old, new)
            yield replace(row, conversation=new)
