"""Erasing conversations from every store, and keeping them out afterwards.

One transaction deletes the rows and records the erasure as unfinished. Then the files are
scrubbed, and then the rankers are retrained. After an interruption each step can be taken again.
`selection.py` finds what goes, and `scrubbing.py` lists where it is erased from.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

import sqlalchemy as sa

from rejoinder.core.conversation import Conversation, as_text, format_time, now
from rejoinder.core.errors import InputError
from rejoinder.core.progress import Progress, unwatched
from rejoinder.store import forgotten
from rejoinder.store.forgotten import Erasure, ErasureKind, Forgotten
from rejoinder.text.ngrams import fingerprints
from rejoinder.workspace import scrubbing
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.models import RANKERS
from rejoinder.workspace.scrubbing import STORES, Files, Remaining, Rows
from rejoinder.workspace.selection import Selection, of_conversation, of_customer, of_period

_POSTGRES_CAVEAT = (
    "PostgreSQL's write-ahead log keeps the text until it is recycled, as do its backups."
)
_NO_MATCH = (
    "No stored conversation matches, so nothing was changed. Check the id, or the customer's name "
    "or address, in `rejoinder export`."
)
_MAX_SHOWN_IDS, _MAX_SHOWN_LENGTH = 20, 70


@dataclass(frozen=True)
class Listed:
    """A conversation or a template in a summary."""

    id: str
    description: str = ""  # empty for what has been erased

    @classmethod
    def of(cls, conversation: Conversation) -> Self:
        own = [message for message in conversation.messages if message.role == "customer"]
        who = dict.fromkeys(part for m in own for part in (m.author, m.contact) if part)
        said = conversation.subject or next((m.text for m in own if m.text), "")
        parts = (conversation.started or "")[:10], ", ".join(who), " ".join(said.split())
        return cls(conversation.id, " | ".join(part[:_MAX_SHOWN_LENGTH] for part in parts if part))

    def __str__(self) -> str:
        return f"  {self.id}  {self.description}".rstrip()


@dataclass(frozen=True)
class ForgetSummary:
    """What `forget` erased, or would erase."""

    erased: int  # conversations, with those that only feedback or `watch` had seen
    dry_run: bool = False
    conversations: tuple[Listed, ...] = ()
    feedback: tuple[Listed, ...] = ()
    votes: int = 0
    templates: tuple[Listed, ...] = ()  # those that are removed or lose words
    rankers: tuple[str, ...] = ()  # those that had learned from them, and are retrained
    generators: tuple[str, ...] = ()  # those that had learned from them, and are removed
    summarizer: bool = False  # A trained one is removed.
    report: bool = False  # The saved one is deleted.
    doubtful: tuple[Listed, ...] = ()  # conversations and feedback that stay, but may be theirs
    resumed: bool = False  # An earlier erasure had been cut short.
    notices: tuple[str, ...] = ()  # on the rankers that are not retrained
    caveat: str | None = None  # what PostgreSQL may still hold

    def __str__(self) -> str:
        lines = [*(self._preview() if self.dry_run else self._outcome())]
        if self.doubtful:
            lines.append(
                "These stay, since all or part of each may be someone else's. "
                "Erase one with `forget --conversation ID`:"
            )
            lines += map(str, self.doubtful)
        return "\n".join([*lines, *self.notices, *filter(None, [self.caveat])])

    def _preview(self) -> Iterator[str]:
        for name in ("conversations", "feedback", "templates"):
            listed = getattr(self, name)
            yield f"{name.capitalize()} that would go: {len(listed):,}."
            yield from map(str, listed)
        removed = [*self.generators, *["the summariser"] * self.summarizer]
        yield f"Votes on past answers that would go: {self.votes:,}."
        yield f"Models that would be retrained: {', '.join(self.rankers) or 'none'}."
        yield f"Models that would be removed: {', '.join(removed) or 'none'}."
        if self.report:
            yield "The saved report would be deleted."

    def _outcome(self) -> Iterator[str]:
        if self.resumed:
            yield "An earlier erasure had been cut short, and is now finished."
        if self.erased or self.feedback or self.votes:
            yield f"Conversations erased: {self.erased:,}. Later imports will leave them out."
            yield f"Feedback erased: {len(self.feedback):,}. Templates: {len(self.templates):,}."
        else:
            yield "Nothing that matches is left to erase."
        if self.rankers and not self.notices:
            yield f"Retrained without them: {', '.join(self.rankers)}."
        for name in self.generators:
            yield (
                f"{name} had learned from them, so it is removed. "
                f"Run `rejoinder train --model {name}`."
            )
        if self.summarizer:
            yield (
                "The summariser may have learned from them, so it is removed. If they were among "
                "its pairs, train it again without them; then run `rejoinder summarize --use DIR`."
            )


@dataclass(frozen=True)
class Target:
    """What to erase: a conversation, a customer, or all that ended before a moment."""

    kind: ErasureKind
    value: str

    @classmethod
    def of(cls, conversation: str | None, customer: str | None, before: str | None) -> Self:
        kinds: list[ErasureKind] = ["conversation", "customer", "before"]
        named = zip(kinds, (conversation, customer, before), strict=True)
        given = [(kind, text) for kind, text in named if text and text.strip()]
        if len(given) != 1:
            raise InputError(
                "Name one conversation, customer or date to erase. "
                "Give one of --conversation ID, --customer WHO or --before DATE."
            )
        kind, text = given[0]
        return cls(kind, _past_moment(text) if kind == "before" else as_text(text, kind))

    def select(self, connection: sa.Connection) -> Selection:
        finders = {"conversation": of_conversation, "customer": of_customer, "before": of_period}
        return finders[self.kind](connection, self.value)


class Erasures:
    """What `forget` is keeping out of later imports, pulls and feedback."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def retrain(self, progress: Progress = unwatched) -> list[str]:
        """Retrain the rankers that an erasure left stale. Return why any could not be."""
        from rejoinder.workspace import training  # It loads SciPy, which a server must not.

        return training.retrain(self._folder, RANKERS, progress)

    def list(self, matching: str | None = None) -> list[Erasure]:
        """Return the erasures in force, the latest first. `matching` is an address or an id."""
        with self._folder.database().reading() as connection:
            return Forgotten(connection).listed(matching)

    def lift(self, id: int) -> None:
        """Let what an erasure keeps out be imported again. Nothing comes back by itself."""
        with self._folder.database().writing() as connection:
            if id not in {erasure.id for erasure in Forgotten(connection).listed()}:
                raise InputError(
                    "There is no erasure with that number. See `rejoinder erasures list`."
                )
            forgotten.lift(connection, id)


def preview(folder: Folder, target: Target) -> ForgetSummary:
    """Return what `forget` would erase, and change nothing."""
    with folder.database().reading() as connection:
        if selection := target.select(connection):
            remaining = Remaining(folder, connection, _fingerprints(selection))
            return replace(_summary(folder, connection, selection, remaining), dry_run=True)
    if target.kind != "before" and not selection.joined:
        raise _no_match(selection)
    return ForgetSummary(0, dry_run=True, doubtful=(*map(Listed.of, selection.doubtful),))


def forget(
    folder: Folder, target: Target, progress: Progress, retrain: bool, was_resumed: bool
) -> ForgetSummary:
    """Erase a target. `was_resumed` says that opening the workspace finished an earlier erasure."""
    from rejoinder.workspace import training

    with folder.database().writing() as connection:
        is_unfinished = bool(forgotten.unfinished(connection))
        if selection := target.select(connection):
            summary = _delete(folder, connection, target, selection)
        else:
            stale = training.stale_rankers(folder)
            was_resumed |= bool(stale)
            is_expected = target.kind == "before" or Forgotten(connection).listed(target.value)
            if not (is_expected or is_unfinished or was_resumed or selection.joined):
                raise _no_match(selection)
            summary = ForgetSummary(0, doubtful=(*map(Listed.of, selection.doubtful),))
    if selection or is_unfinished:
        scrubbing.finish(folder)
    stale = training.stale_rankers(folder)
    notices = [f"{name} keeps their trace in its weights until it is trained." for name in stale]
    if retrain:
        notices = training.retrain(folder, stale, progress)
    rankers, resumed = (*dict.fromkeys([*summary.rankers, *stale]),), is_unfinished or was_resumed
    return replace(summary, rankers=rankers, resumed=resumed, notices=(*notices,))


def _delete(
    folder: Folder, connection: sa.Connection, target: Target, selection: Selection
) -> ForgetSummary:
    """Delete the rows, and record the erasure as unfinished."""
    erased = _fingerprints(selection)
    remaining = Remaining(folder, connection, erased)
    summary = _summary(folder, connection, selection, remaining)
    for store in STORES.values():
        if isinstance(store, Rows):
            store.delete(connection, selection, remaining)
    from_feedback = (row.conversation for row in selection.feedback if not selection.before)
    Forgotten(connection).add(
        target.kind,
        [*selection.conversations, *selection.unstored, *from_feedback],
        selection.count,
        keys=selection.customer.keys if selection.customer else (),
        before=selection.before,
        fingerprints=erased,
    )
    scrubbing.mark_unfinished(folder)

    def unquoted(items: tuple[Listed, ...]) -> tuple[Listed, ...]:
        return (*(Listed(item.id) for item in items),)

    return replace(
        summary,
        conversations=unquoted(summary.conversations),
        feedback=unquoted(summary.feedback),
        templates=unquoted(summary.templates),
    )


def _summary(
    folder: Folder, connection: sa.Connection, selection: Selection, remaining: Remaining
) -> ForgetSummary:
    files = {n: s.affected(folder, remaining) for n, s in STORES.items() if isinstance(s, Files)}
    changes = remaining.scrubbed_templates(connection, selection)
    cut = (old for old, new in changes if not new or new.text != old.text)
    return ForgetSummary(
        erased=selection.count,
        conversations=(*map(Listed.of, [*selection.conversations, *selection.unstored]),),
        feedback=(*(Listed.of(row.named) for row in (*selection.feedback, *selection.copies)),),
        votes=len(selection.votes),
        templates=(*(Listed(t.id, " ".join(t.text.split())) for t in cut),),
        rankers=(*files["rankers"],),
        generators=(*files["generators"],),
        summarizer=bool(files["summarizer"]),
        report=bool(files["report"]),
        doubtful=(*map(Listed.of, selection.doubtful),),
        caveat=_POSTGRES_CAVEAT if folder.address else None,
    )


def _fingerprints(selection: Selection) -> list[int]:
    return sorted({*fingerprints(c.id for c in selection.all_conversations).tolist()})


def _no_match(selection: Selection) -> InputError:
    ids = ", ".join(conversation.id for conversation in selection.doubtful[:_MAX_SHOWN_IDS])
    hint = f" These mention them: {ids}. Erase one with `rejoinder forget --conversation ID`."
    return InputError(_NO_MATCH + (hint if ids else ""))


def _past_moment(date: str) -> str:
    try:
        moment = format_time(datetime.fromisoformat(date.strip()))
    except (ValueError, OverflowError):
        raise InputError(f"{date!r:.40} is not a date. Write one as 2026-03-02.") from None
    if moment > now():
        raise InputError(
            f"{date!r:.40} is in the future: it would erase everything, and keep "
            f"new conversations out. Give {now()[:10]} or an earlier date."
        )
    return moment
