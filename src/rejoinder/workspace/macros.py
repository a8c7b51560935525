"""Bringing a help desk's macros into the library, from a file or from the desk itself."""

import json
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import sqlalchemy as sa

from rejoinder.core.conversation import now
from rejoinder.core.errors import InputError
from rejoinder.core.template import (
    EVERYWHERE,
    MAX_TEMPLATES,
    OUR_EXPORT,
    Macro,
    Original,
    Template,
)
from rejoinder.formats.files import find_sources
from rejoinder.formats.macros import read_macros
from rejoinder.formats.source import ReadLog, ReadOptions, Skipped
from rejoinder.store import curation as stored
from rejoinder.templates.editing import checked, new_template, with_free_id, wording_key
from rejoinder.templates.matching import matched, was_merged
from rejoinder.templates.updating import is_edited, updated, with_state
from rejoinder.text.sameness import as_wording, spelling
from rejoinder.text.statements import StatementIndex
from rejoinder.workspace.folder import Folder

_MAX_NAMED = 20  # templates in one notice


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
    for i, macro in enumerate(macros):  # A bad one must not leave an empty workspace behind.
        try:
            macros[i] = _checked(macro)
        except InputError as error:
            raise InputError(f"{job.path}, macro {macro.title!r:.60}: {error}") from None
    if job.dry_run and not folder.exists:
        return _Merge([], job, log).run(macros)
    with folder.database(create=True).writing() as connection:
        summary = (merge := _Merge(stored.templates(connection), job, log)).run(macros)
        if not job.dry_run:
            stored.save(connection, merge.changed.values())
    return summary


def add_pulled(
    connection: sa.Connection, desk: str, macros: Sequence[Macro], taken: Container[Macro]
) -> MacroSummary:
    """Add a desk's macros. Those `taken` before are left alone, and an invalid one is skipped."""
    log, fit = ReadLog(), []
    for macro in macros:
        try:
            fit.append(_checked(macro))
        except InputError as error:
            log.skip(str(error), f"macro {macro.title!r:.60}")
    merge = _Merge(stored.templates(connection), MacroImport(Path(desk)), log)
    summary = merge.run(fit, taken)
    if merge.changed:
        stored.save(connection, merge.changed.values())
    return summary


class _Merge:
    """Works out what one import changes in the library, and what to tell the lead."""

    def __init__(self, known: Sequence[Template], job: MacroImport, log: ReadLog) -> None:
        self.changed: dict[str, Template] = {}
        self._known, self._job, self._log = {t.id: t for t in known}, job, log
        self._source = job.path.name
        self._listed = [t for t in known if not t.is_proposal]  # No file approves a proposal.
        self._ids = {t.id for t in known if not _is_only_mined(t)}
        self._added: list[Template] = []
        self._named: dict[str, list[Template]] = {}  # what to tell, and of which templates

    def run(self, macros: Sequence[Macro], taken: Container[Macro] = ()) -> MacroSummary:
        macros = self._distinct(macros)
        # A macro takes the place of an untouched mined template, unless we exported that.
        is_export = all(macro.original.format == OUR_EXPORT for macro in macros)
        listed = [t for t in self._listed if is_export or not _is_only_mined(t)]
        found = matched(macros, listed, self._source)
        self._ids.update(t.id for t in found.values())
        by_wording = {wording_key(text): t for t in listed for text in t.wordings}
        updates = 0
        for i, macro in enumerate(macros):
            if old := found.get(i):
                updates += self._update(old, macro, macro in taken)
            elif macro not in taken:
                holder = by_wording.get(wording_key(macro.text))
                if not (holder and was_merged(macro, holder)):
                    self._add(macro)
        if len(self._known.keys() | self.changed) > MAX_TEMPLATES:
            raise InputError(f"That would make over {MAX_TEMPLATES:,} templates. Import fewer.")
        self._review_outdated()
        if self._added or not taken:  # Each pull would say it again.
            self._point_out_rivals(listed, {t.id for t in found.values()})
        added, notices = len(self._added), [*self._log.notices, *self._notices()]
        unchanged = len(macros) - added - updates
        return MacroSummary(added, updates, unchanged, self._log.all_skipped(), notices)

    def _distinct(self, macros: Sequence[Macro]) -> list[Macro]:
        first: dict[object, Macro] = {}
        for macro in macros:
            if (
                first.setdefault((macro.title, spelling(macro.text), macro.scope), macro)
                is not macro
            ):
                reason = "it has the same title, text and scope as an earlier macro"
                self._log.skip(reason, f"macro {macro.title!r:.60}")
        return [*first.values()]

    def _add(self, macro: Macro) -> None:
        template = with_free_id(_template_of(macro), self._ids)
        if mined := self._known.get(template.id):
            template = replace(template, usage=mined.usage)
        template = replace(template, macro=macro, source=self._source)
        self._ids.add(template.id)
        self._added.append(template)
        self._save(with_state(template, macro, self._job.approve))

    def _update(self, old: Template, macro: Macro, is_taken: bool) -> bool:
        """Apply a macro to its template, and say whether the template reads otherwise now."""
        if not is_taken:
            new = with_state(updated(old, macro, self._source), macro, self._job.approve)
        elif old.source == self._source or (old.origin == "imported" and not old.source):
            new = replace(old, macro=macro, source=self._source)
        else:
            return False
        if replace(new, macro=old.macro, source=old.source) == old:
            if new.to_record() != old.to_record():  # Only its original is new.
                self.changed[new.id] = new
            if macro.text in old.former and old.source not in (None, self._source) and not is_taken:
                self._tell("Left alone, since this is an earlier wording", old)
            return False
        self._save(checked(new))
        if new.text == old.text or new.state != "unreviewed":
            self._tell("Updated", new)
        else:
            self._tell("Updated, and to be reviewed again", new)
        if new.text != old.text and is_edited(old):
            self._tell("A lead's wording was replaced, and is kept as a former wording", new)
        if new.text != old.text and old.source not in (None, self._source):
            self._tell(f"Taken for a new version of what came from {old.source}", new)
        return True

    def _review_outdated(self) -> None:
        """Take back the approval of past replies that say what a macro has just ceased to say."""
        news = [
            (text, t.scope)
            for t in self.changed.values()
            for text in t.outdated
            if text not in self._known[t.id].outdated
        ]
        index = StatementIndex([text for text, _ in news])
        for template in (self.changed.get(t.id, t) for t in self._listed if news):
            scopes = {news[i][1] for i in index.find(as_wording(template.text))}
            if template.state == "blocked" or scopes.isdisjoint([EVERYWHERE, template.scope]):
                continue
            if template.is_macro:
                self._tell("Still says what an updated macro took back; edit or block", template)
            elif template.state == "approved":
                self._save(replace(template, state=template.waiting_state))
                self._tell("No longer approved, as an updated macro took back its words", template)

    def _point_out_rivals(self, listed: Sequence[Template], found: Container[str]) -> None:
        """Name what the source has dropped, and what a new macro may have been meant to replace."""
        new = {(t.title.casefold(), t.scope) for t in self._added}
        for t in (t for t in listed if t.id not in found and t.state != "blocked"):
            if t.source == self._source:
                self._tell(f"No longer in {t.source}, but still in use; block or remove", t)
            elif (t.title.casefold(), t.scope) in new:
                self._tell("Kept beside a new macro of the same title; merge if they are one", t)

    def _save(self, template: Template) -> None:
        self.changed[template.id] = replace(template, changed_by=self._job.by, changed=now())

    def _tell(self, what: str, template: Template) -> None:
        self._named.setdefault(what, []).append(template)

    def _notices(self) -> Iterator[str]:
        for what, templates in self._named.items():
            names = ", ".join(f"{t.title[:60]!r} ({t.id})" for t in templates[:_MAX_NAMED])
            more = len(templates) - _MAX_NAMED
            yield f"{what}: {names}{f' and {more:,} more' if more > 0 else ''}."


def _checked(macro: Macro) -> Macro:
    """Refuse a macro that makes no valid template, and spell it as its template will."""
    template = _template_of(macro)
    original = json.dumps(asdict(macro.original), ensure_ascii=False, default=str)
    return replace(
        macro,
        title=template.title,
        text=template.text,
        scope=template.scope,
        original=Original(**json.loads(original.encode(errors="replace"))),  # as it will be stored
    )


def _template_of(macro: Macro) -> Template:
    template = new_template(macro.text, macro.title, "imported")
    return checked(replace(template, tags=macro.tags, scope=macro.scope))


def _is_only_mined(template: Template) -> bool:
    return template.origin == "mined" and not template.changed
