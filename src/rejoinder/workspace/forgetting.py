"""Erasing conversations from every store, and keeping them out afterwards.

One transaction deletes the rows and records the erasure as unfinished. Then the files are
scrubbed, and then the rankers are retrained. After an interruption each step can be taken again.
"""

from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from rejoinder.core.conversation import as_text, format_time, now
from rejoinder.core.errors import InputError
from rejoinder.core.progress import Progress, unwatched
from rejoinder.store import forgotten
from rejoinder.store.forgotten import Erasure, Forgotten, Kind
from rejoinder.text.ngrams import fingerprints
from rejoinder.workspace import retraining, scrubbing
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.forget_summary import ForgetSummary, Listed
from rejoinder.workspace.models import MODELS
from rejoinder.workspace.remaining import Remaining
from rejoinder.workspace.selection import Selection, of_conversation, of_customer, of_period
from rejoinder.workspace.stores import STORES, Files, Rows

_POSTGRES = "PostgreSQL's write-ahead log keeps the text until it is recycled, as do its backups."
_NO_MATCH = (
    "No stored conversation matches, so nothing was changed. Check the id, or the customer's name "
    "or address, in `rejoinder export`."
)
_SHOWN_IDS = 20


@dataclass(frozen=True)
class Target:
    kind: Kind
    value: str

    @classmethod
    def of(cls, conversation: str | None, customer: str | None, before: str | None) -> "Target":
        kinds: list[Kind] = ["conversation", "customer", "before"]
        named = zip(kinds, (conversation, customer, before), strict=True)
        given = [(kind, text) for kind, text in named if text and text.strip()]
        if len(given) != 1:
            raise InputError("Give one of --conversation ID, --customer WHO or --before DATE.")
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
        return retraining.retrain(self._folder, MODELS, progress)

    def list(self, matching: str | None = None) -> list[Erasure]:
        """Return the erasures in force, the latest first. `matching` is an address or an id."""
        with self._folder.database().reading() as connection:
            return Forgotten(connection).listed(matching)

    def lift(self, id: int) -> None:
        """Let what an erasure keeps out be imported again. Nothing comes back by itself."""
        with self._folder.database().writing() as connection:
            if id not in {erasure.id for erasure in Forgotten(connection).listed()}:
                raise InputError(f"There is no erasure {id!r}. See `rejoinder erasures list`.")
            forgotten.lift(connection, id)


def preview(folder: Folder, target: Target) -> ForgetSummary:
    with folder.database().reading() as connection:
        if selection := target.select(connection):
            remaining = Remaining(folder, connection, _fingerprints(selection))
            return replace(_summary(folder, connection, selection, remaining), dry_run=True)
    if target.kind != "before" and not selection.joined:
        raise _no_match(selection)
    return ForgetSummary(0, dry_run=True, doubtful=(*map(Listed.of, selection.doubtful),))


def forget(
    folder: Folder, target: Target, progress: Progress, *, retrain: bool, was_resumed: bool
) -> ForgetSummary:
    """`was_resumed` says that opening the workspace finished an earlier erasure."""
    with folder.database().writing() as connection:
        is_unfinished = bool(forgotten.unfinished(connection))
        if selection := target.select(connection):
            summary = _delete(folder, connection, target, selection)
        else:
            stale = retraining.stale_rankers(folder)
            was_resumed |= bool(stale)
            is_expected = target.kind == "before" or Forgotten(connection).listed(target.value)
            if not (is_expected or is_unfinished or was_resumed or selection.joined):
                raise _no_match(selection)
            summary = ForgetSummary(0, doubtful=(*map(Listed.of, selection.doubtful),))
    if selection or is_unfinished:
        scrubbing.finish(folder)
    stale = retraining.stale_rankers(folder)
    notices = (
        retraining.retrain(folder, stale, progress)
        if retrain
        else [f"{name} keeps their trace in its weights until it is trained." for name in stale]
    )
    return replace(
        summary,
        rankers=(*dict.fromkeys([*summary.rankers, *stale]),),
        resumed=is_unfinished or was_resumed,
        notices=(*notices,),
    )


def _delete(
    folder: Folder, connection: sa.Connection, target: Target, selection: Selection
) -> ForgetSummary:
    erased = _fingerprints(selection)
    remaining = Remaining(folder, connection, erased)
    summary = _summary(folder, connection, selection, remaining)
    for store in STORES.values():
        if isinstance(store, Rows):
            store.delete(connection, selection, remaining)
    told = (row.conversation for row in selection.feedback if not selection.before)
    Forgotten(connection).add(
        target.kind,
        [*selection.conversations, *selection.unstored, *told],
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
        caveat=_POSTGRES if folder.address else None,
    )


def _fingerprints(selection: Selection) -> list[int]:
    return sorted({*fingerprints(c.id for c in selection.whole).tolist()})


def _no_match(selection: Selection) -> InputError:
    ids = ", ".join(conversation.id for conversation in selection.doubtful[:_SHOWN_IDS])
    hint = f" These mention them, and can be erased with --conversation: {ids}." if ids else ""
    return InputError(_NO_MATCH + hint)


def _past_moment(date: str) -> str:
    try:
        moment = format_time(datetime.fromisoformat(date.strip()))
    except (ValueError, OverflowError):
        raise InputError(f"--before is {date!r}; write a date as 2026-03-02.") from None
    if moment > now():
        raise InputError(
            f"--before is {date!r}, which is in the future: it would erase everything, and keep "
            f"new conversations out. Give {now()[:10]} or an earlier date."
        )
    return moment
