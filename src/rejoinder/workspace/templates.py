"""Curating templates. A change is one transaction, and takes effect at once."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from rejoinder.core.conversation import now
from rejoinder.core.errors import InputError, MissingExtraError
from rejoinder.core.progress import Progress, unwatched
from rejoinder.core.template import (
    MAX_TEMPLATES,
    PROPOSAL_STATES,
    STATES,
    Scope,
    State,
    Template,
    Usage,
)
from rejoinder.formats.macros import DESKS, write_macros
from rejoinder.policy import Silence
from rejoinder.privacy.senders import as_name
from rejoinder.store import curation as stored
from rejoinder.templates.editing import (
    checked,
    merged,
    new_template,
    reworded,
    title_for,
    with_free_id,
    wording_key,
)
from rejoinder.text.tokens import fold
from rejoinder.workspace import macros, mining
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.history import erasure_guard
from rejoinder.workspace.models import DEFAULT_MODEL, RANKERS
from rejoinder.workspace.suggesting import LiveState
from rejoinder.workspace.template_changes import Change, Undo

T = TypeVar("T")

_AGENT_LIST = 20
_EXAMPLES = 5
_FORMATS_WITH_STATE = ("csv", "json")
Listed = list[Template]  # Within the class, `list` is its method.


class Templates:
    """`workspace.templates`. An id may be a template's or a suggestion's.

    `by` names whoever makes a change, for the record.
    """

    def __init__(self, folder: Folder, state: LiveState, change: Change | None = None) -> None:
        self._folder, self._state, self._open_change = folder, state, change

    def mine(
        self,
        count: int | None = None,
        *,
        proposals: int | None = None,
        model: str = DEFAULT_MODEL,
        seed: int = 0,
        progress: Progress = unwatched,
    ) -> Listed:
        """Find recurring replies, and propose an answer to each problem that customers ask about.

        They replace the mined and proposed ones that nobody has touched. Only the replies are
        returned; `list(state="proposed")` gives the proposals.
        """
        options = mining.MiningOptions(count, proposals, seed)
        self._folder.require()
        with erasure_guard(self._folder):
            finder = self._state.answering.finder()
            is_optional = len(finder.index) and model == DEFAULT_MODEL
            trained = self._state.model_if_any(model) if is_optional else self._state.model(model)
            return mining.mine_library(self._folder, trained, finder, options, progress)

    def list(
        self, *, state: str | None = None, agent: str | None = None, search: str | None = None
    ) -> Listed:
        """Return the team's templates, most used first, or one agent's short list.

        Proposals, rejected or not, are listed only if `state` asks for them, most asked first.
        """
        if state not in (None, *STATES):
            raise InputError(f"The state is {state!r:.40}; use one of {', '.join(STATES)}.")
        wanted = fold(search or "").split()
        found = [
            t
            for t in self._folder.read(stored.templates)
            if state in (None, t.state)
            and all(word in fold(" ".join([t.title, t.text, *t.tags])) for word in wanted)
        ]
        found.sort(key=lambda template: (-template.usage.count, template.title))
        if agent is not None:
            return _short_list([t for t in found if not t.is_proposal], agent, bool(state))
        if state in PROPOSAL_STATES:
            return sorted(found, key=lambda template: template.asked, reverse=True)
        return [template for template in found if template.is_the_teams]

    def show(self, id: str) -> Template:
        """Return a template, by its own id or a suggestion's."""
        return self._folder.read(stored.template, id) or self._from_suggestion(id)

    def __contains__(self, id: str) -> bool:
        """Say whether an id is a template's, and not only a suggestion's."""
        return self._folder.read(stored.template, id) is not None

    def why_silent(self, id: str) -> Sequence[Silence]:
        """Return what keeps a template from being suggested, besides its own state and scope."""
        return self._state.policy().why_silent(self.show(id))

    def versions(self, unless: int | None = None) -> tuple[int, dict[str, str] | None]:
        """Return the revision, and the version of each listed template unless it is that one."""
        with self._folder.database().reading() as connection:
            if (revision := stored.revision(connection)) == unless:
                return revision, None
            found = stored.templates(connection)
        return revision, {t.id: t.version for t in found if t.is_the_teams or t.is_proposal}

    def as_one_change(
        self, work: Callable[["Templates"], T], seen: Mapping[str, str] | None = None
    ) -> tuple[T, Undo]:
        """Do `work` in one transaction, and return its result and what would undo it.

        `work` may add, edit, review, merge and remove, through the library that it is given.
        `seen` has versions by id. If a template has another by now, ConflictError is raised.
        """
        with self._changing(create=not seen) as change:
            change.require(seen or {})
            return work(Templates(self._folder, self._state, change)), change.undo()

    def undo(self, undo: Undo, *, by: str | None = None) -> Listed:
        """Put templates back exactly as they were, unless they have been changed again since."""
        with self._changing() as change:
            return change.take_back(undo, by)

    def add(
        self,
        text: str,
        *,
        title: str | None = None,
        tags: Sequence[str] = (),
        inboxes: Sequence[str] = (),
        teams: Sequence[str] = (),
        languages: Sequence[str] = (),
        approve: bool = False,
        by: str | None = None,
    ) -> Template:
        """Add a template. It is suggested at once, wherever it fits."""
        scope = Scope(_names(inboxes), _names(teams), _names(languages))
        template = replace(new_template(text, title, "added"), tags=_names(tags), scope=scope)
        template = checked(replace(template, state="approved" if approve else "unreviewed"))
        with self._changing(create=True) as change:
            _require_room(known := stored.templates(change.connection))
            for same in (t for t in known if not t.is_proposal and _repeats(template, t)):
                if same.changed:
                    raise InputError(
                        f"The {same.state} template {same.label} has or had this wording. Change "
                        f"that one with `rejoinder templates edit {same.id}`."
                    )
                template = replace(template, usage=same.usage)
            template = with_free_id(template, {t.id for t in known if t.changed})
            template = replace(template, changed_by=by, changed=now())
            change.save([template])
        return template

    def from_answer(self, answer: str, *, by: str | None = None) -> Template:
        """Propose a past answer, by its id from `answers` or `search`. Mining again keeps it.

        If a template has come from its words before, that is returned.
        """
        self._folder.require()
        with erasure_guard(self._folder):
            proposal = mining.proposal_of(self._state.answering.finder(), answer)
            with self._folder.database().writing() as connection:
                if not (known := stored.template(connection, proposal.id)):
                    _require_room(stored.templates(connection))
                elif known.changed:
                    return known
                template = replace(checked(known or proposal), changed_by=by, changed=now())
                stored.save(connection, [template])
        return template

    def edit(
        self,
        id: str,
        *,
        text: str | None = None,
        title: str | None = None,
        tags: Sequence[str] | None = None,
        inboxes: Sequence[str] | None = None,
        teams: Sequence[str] | None = None,
        languages: Sequence[str] | None = None,
        by: str | None = None,
    ) -> Template:
        """Change what is given. A new text takes over wherever the old one was suggested.

        A title that was taken from the old text follows the new one.
        """
        lists = {"inboxes": inboxes, "teams": teams, "languages": languages}
        scope = {key: _names(names) for key, names in lists.items() if names is not None}
        if not scope and (text, title, tags) == (None, None, None):
            raise InputError("Say what to change: the text, the title, the tags or the scope.")

        def edited(old: Template) -> Template:
            new = old if text is None else reworded(old, text)
            return replace(
                new,
                title=(title or "").strip() or (title_for(old, new.text) if text else old.title),
                tags=old.tags if tags is None else _names(tags),
                scope=replace(old.scope, **scope),
                # Without the macro as it was imported, only this shows that a lead has edited it.
                source=old.source if old.macro or (text, title) == (None, None) else None,
            )

        return self._change([id], edited, by)[0]

    def approve(self, *ids: str, by: str | None = None) -> Listed:
        """Approve templates, which lifts their guard rails."""
        return self._set_state(ids, "approved", by)

    def block(self, *ids: str, by: str | None = None) -> Listed:
        """Never suggest these again, nor their near-duplicates unless those are approved."""
        return self._set_state(ids, "blocked", by)

    def reject(self, *ids: str, by: str | None = None) -> Listed:
        """Turn proposals down. Unlike a block, this takes no other reply or past answer away."""

        def rejected(template: Template) -> Template:
            if template.origin != "answer":
                raise InputError(f"{template.label} is no proposal. Block or remove it instead.")
            return replace(template, state="rejected")

        return self._change(ids, rejected, by)

    def reset(self, *ids: str, by: str | None = None) -> Listed:
        """Make them unreviewed again. One that began as a past answer is proposed again."""
        return self._change(ids, lambda t: replace(t, state=t.waiting_state), by)

    def merge(self, kept: str, *others: str, by: str | None = None) -> Template:
        """Delete the others. The kept one takes over their wordings, situations and questions."""
        if not (gone := [key for key in dict.fromkeys(others) if key != kept]):
            raise InputError("Name two different templates or more, the one to keep first.")
        with self._changing() as change:
            first, *rest = (self._found(change, key) for key in (kept, *gone))
            template = replace(checked(merged(first, rest)), changed_by=by, changed=now())
            change.delete(gone)
            change.save([template])
        return template

    def remove(self, *ids: str) -> Listed:
        """Delete templates, and with them their edits, scopes and blocks."""
        with self._changing() as change:
            removed = []
            for key in ids:
                if not (template := change.find(key)):
                    raise _unknown(key)
                removed.append(template)
            change.delete(ids)
        return removed

    def import_file(
        self,
        path: str | os.PathLike[str],
        *,
        format: str | None = None,
        encoding: str | None = None,
        approve: bool = False,
        dry_run: bool = False,
        by: str | None = None,
    ) -> macros.MacroSummary:
        """Add or update a file's macros: all of them, or none. Importing again changes nothing."""
        job = macros.MacroImport(Path(path), format, encoding, approve, dry_run, by)
        return macros.import_macros(self._folder, job)

    def export(self, format: str = "csv", *, state: str | None = None) -> str:
        """Return a file's text. A help desk gets no proposal, nor a blocked one unless asked."""
        if state in PROPOSAL_STATES and format in DESKS:
            raise InputError("Proposals are not exported to a help desk. Approve them first.")
        keeps_blocked = state or format in _FORMATS_WITH_STATE
        listed = [t for t in self.list(state=state) if keeps_blocked or t.state != "blocked"]
        return write_macros(listed, format)

    def _set_state(self, ids: Sequence[str], state: State, by: str | None) -> Listed:
        return self._change(ids, lambda template: replace(template, state=state), by)

    def _change(
        self, ids: Sequence[str], edit: Callable[[Template], Template], by: str | None
    ) -> Listed:
        with self._changing() as change:
            old = [self._found(change, key) for key in ids]
            new = [replace(checked(edit(t)), changed_by=by, changed=now()) for t in old]
            change.save(new)
        return new

    @contextmanager
    def _changing(self, *, create: bool = False) -> Iterator[Change]:
        """Begin a transaction, or go on with that of `as_one_change`."""
        if self._open_change:
            yield self._open_change
            return
        with self._folder.database(create=create).writing() as connection:
            yield Change(connection)

    def _found(self, change: Change, key: str) -> Template:
        return change.find(key) or self._from_suggestion(key)

    def _from_suggestion(self, key: str) -> Template:
        for name in RANKERS:
            with suppress(MissingExtraError):  # Such a model cannot have suggested it here.
                if (model := self._state.model_if_any(name)) and (reply := model.find(key)):
                    ids = [model.pool.sources[source] for source in reply.sources]
                    usage = Usage(len(ids), examples=tuple(ids[:_EXAMPLES]))
                    return replace(new_template(reply.text, None, "mined"), usage=usage)
        for event in self._state.feedback().events:
            if event.reply.id == key and not event.reply.template:
                return new_template(event.reply.text, None, "added")
        raise _unknown(key)


def _unknown(key: str) -> InputError:
    return InputError(
        "There is no template or suggestion with that id. Instead of "
        f"{key!r:.40}, take one from `rejoinder templates list` or `rejoinder suggest --json`."
    )


def _repeats(new: Template, old: Template) -> bool:
    """Say whether a new template is one that the library has. In another scope it is its own."""
    is_same = wording_key(new.text) in map(wording_key, (old.text, *old.former[:1]))
    return is_same and (not old.changed or new.scope == old.scope)


def _require_room(known: Sequence[Template]) -> None:
    if len(known) >= MAX_TEMPLATES:
        raise InputError(f"There are {MAX_TEMPLATES:,} templates already; remove some.")


def _short_list(found: Sequence[Template], agent: str, with_blocked: bool) -> list[Template]:
    """Return what an agent uses most, without what other customers asked."""
    uses = {t.id: _uses_by(t, agent) for t in found}
    own = [t for t in found if uses[t.id] and as_name(t.owner or agent) == as_name(agent)]
    own.sort(key=lambda template: -uses[template.id])
    listed = own or [template for template in found if template.is_the_teams]
    usable = [t for t in listed if with_blocked or t.state != "blocked"]
    return [replace(template, problem=None) for template in usable[:_AGENT_LIST]]


def _uses_by(template: Template, agent: str) -> int:
    return sum(n for name, n in template.usage.by_agent.items() if as_name(name) == as_name(agent))


def _names(given: Sequence[str]) -> tuple[str, ...]:
    names = [given] if isinstance(given, str) else given
    return tuple(dict.fromkeys(name.strip() for name in names if name.strip()))
