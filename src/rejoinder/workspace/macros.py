"""Bringing a help desk's macros into the library, from a file or from the desk itself."""

from collections import Counter
from collections.abc import Container, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import sqlalchemy as sa

from rejoinder.core.conversation import now
from rejoinder.core.errors import InputError
from rejoinder.core.template import MACRO_STATES, MAX_TEMPLATES, Macro, Scope, Template
from rejoinder.formats.files import find_sources
from rejoinder.formats.macros import read_macros
from rejoinder.formats.source import ReadLog, ReadOptions, Skipped
from rejoinder.store import curation as stored
from rejoinder.templates.editing import checked, new_template, reworded
from rejoinder.text.sameness import as_wording, reply_id
from rejoinder.workspace.folder import Folder


@dataclass(frozen=True)
class MacroImport:
    path: Path
    format: str | None = None
    encoding: str | None = None
    approve: bool = False
    dry_run: bool = False
    by: str | None = None


@dataclass(frozen=True)
class MacroSummary:
    added: int
    updated: int
    unchanged: int
    skipped: list[Skipped]
    notices: list[str]

    def __str__(self) -> str:
        counts = f"{self.added:,} added, {self.updated:,} updated, {self.unchanged:,} unchanged"
        return "\n".join([f"Templates: {counts}.", *map(str, self.skipped), *self.notices])


def import_macros(folder: Folder, job: MacroImport) -> MacroSummary:
    log, options = ReadLog(), ReadOptions(job.format, encoding=job.encoding)
    with ExitStack() as resources:
        sources = find_sources(job.path, resources)
        macros = [macro for source in sources for macro in read_macros(source, options, log)]
    if job.dry_run and not folder.exists:
        outcomes, _ = _merge([], macros, job, log)
    else:
        _merge([], macros, job, ReadLog())  # A bad macro must not leave an empty workspace behind.
        with folder.database(create=True).writing() as connection:
            outcomes, changed = _merge(stored.templates(connection), macros, job, log)
            if not job.dry_run:
                stored.save(connection, changed)
    return _summary(outcomes, log)


def add_pulled(
    connection: sa.Connection, desk: str, macros: Sequence[Macro], taken: Container[Macro]
) -> MacroSummary:
    """Add a desk's macros. Those `taken` before are left alone, and an invalid one is skipped."""
    log, job, fit = ReadLog(), MacroImport(Path(desk)), []
    for macro in macros:
        try:
            checked(_labelled(new_template(macro.text, macro.title, "imported"), macro, False))
            fit.append(macro)
        except InputError as error:
            log.skip(str(error), f"macro {macro.title!r:.60}")
    outcomes, changed = _merge(stored.templates(connection), fit, job, log, taken)
    if changed:
        stored.save(connection, changed)
    return _summary(outcomes, log)


def _summary(outcomes: Counter[str], log: ReadLog) -> MacroSummary:
    counts = outcomes["added"], outcomes["updated"], outcomes["unchanged"]
    return MacroSummary(*counts, log.all_skipped(), log.notices)


def _merge(
    known: Sequence[Template],
    macros: Sequence[Macro],
    job: MacroImport,
    log: ReadLog,
    taken: Container[Macro] = (),
) -> tuple[Counter[str], list[Template]]:
    """Match macros to templates by any wording that those have had, or else by their titles."""
    listed = [t for t in known if t.state != "proposed"]  # No file may approve a proposal.
    by_wording = {as_wording(text).wording_id: t for t in listed for text in (*t.former, t.text)}
    in_file = {reply_id(macro.text) for macro in macros}
    titles, source = Counter(macro.title for macro in macros), job.path.name
    renewed = {
        t.title: t
        for t in known
        if t.source == source and in_file.isdisjoint([t.id, as_wording(t.text).wording_id])
    }
    outcomes: Counter[str] = Counter()
    seen: set[str] = set()
    changed = []
    for macro in macros:
        if macro in taken:
            outcomes["unchanged"] += 1
            continue
        try:
            fresh = new_template(macro.text, macro.title, "imported")
            old = by_wording.get(fresh.id)
            if not old and titles[macro.title] == 1:
                old = renewed.get(macro.title)
            fresh = _renewed(old, fresh, source) if old else replace(fresh, source=source)
            template = checked(_labelled(fresh, macro, job.approve))
        except InputError as error:
            raise InputError(f"{job.path}, macro {macro.title!r:.60}: {error}") from None
        if template.id in seen:
            log.skip("it has the same words as an earlier macro", f"macro {macro.title!r:.60}")
            continue
        seen.add(template.id)
        outcomes["added" if not old else "unchanged" if template == old else "updated"] += 1
        if template != old:
            changed.append(replace(template, changed_by=job.by, changed=now()))
    if len(known) + outcomes["added"] > MAX_TEMPLATES:
        raise InputError(f"That would make over {MAX_TEMPLATES:,} templates. Import fewer.")
    return outcomes, changed


def _renewed(old: Template, fresh: Template, source: str) -> Template:
    """Reword a template, if it came from this source. New words need a new review."""
    if old.source != source:
        return old
    is_reviewed = old.state == "blocked" or reply_id(old.text) == fresh.id
    state = old.state if is_reviewed else "unreviewed"
    return replace(reworded(old, fresh.text), title=fresh.title, state=state)


def _labelled(template: Template, macro: Macro, approve: bool) -> Template:
    """Apply a macro's tags, scope and state. What it leaves out stays, and so does a block."""
    said = {template.state, macro.state, "approved" if approve else None}
    state = max((state for state in MACRO_STATES if state in said), key=MACRO_STATES.index)
    return replace(
        template,
        tags=macro.tags or template.tags,
        scope=template.scope if macro.scope == Scope() else macro.scope,
        state=state,
    )
