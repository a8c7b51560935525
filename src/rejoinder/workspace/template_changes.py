"""One change to the templates: refusing it if it was made from a stale view, and undoing it.

Writers take turns on both databases, so a version that was checked holds until the commit.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from rejoinder.core.conversation import now
from rejoinder.core.errors import ConflictError, InputError
from rejoinder.core.template import Template
from rejoinder.store import curation as stored
from rejoinder.store import forgotten
from rejoinder.templates.editing import checked


@dataclass(frozen=True)
class Undo:
    """What takes a change back. Whoever made the change keeps it, so any replica can take it."""

    before: tuple[Template, ...]  # as they were. One that the change added is not among them.
    versions: Mapping[str, str | None]  # as the change left them, by id; None if it deleted one
    erasures: int  # how many there had been


class Change:
    """Saves and deletes templates in an open transaction, and remembers how they were."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self._before: dict[str, Template | None] = {}

    def find(self, id: str) -> Template | None:
        return stored.template(self.connection, id)

    def require(self, versions: Mapping[str, str | None]) -> None:
        """Raise ConflictError unless each template has this version, or for None is absent."""
        for id, version in versions.items():
            if self._version(id) != version:
                raise ConflictError(
                    f"{_what_happened(self.find(id))} meanwhile, so nothing was saved. Look at the "
                    "templates as they are now, and then decide again."
                )

    def save(self, templates: Sequence[Template]) -> None:
        self._remember(template.id for template in templates)
        stored.save(self.connection, templates)

    def delete(self, ids: Collection[str]) -> None:
        for topic in stored.rules(self.connection).stop_topics:
            if topic.escalation in ids and (template := self.find(topic.escalation or "")):
                raise InputError(
                    f"{template.label} is the escalation for {topic.name!r}. Give that stop topic "
                    "another response in the rules first."
                )
        self._remember(ids)
        stored.delete(self.connection, ids)

    def undo(self) -> Undo:
        """Return what would take back all that was saved and deleted so far."""
        before = tuple(filter(None, self._before.values()))
        versions = {id: self._version(id) for id in self._before}
        return Undo(before, versions, forgotten.count(self.connection))

    def take_back(self, undo: Undo, by: str | None) -> list[Template]:
        """Restore templates. One that nobody had touched is again mining's to replace."""
        ids = {template.id for template in undo.before}
        if not ids <= undo.versions.keys():
            raise InputError("That is not what a change gave to undo it. Send it as it came.")
        if undo.erasures != forgotten.count(self.connection):
            raise ConflictError(
                "Conversations were erased meanwhile, and undoing an earlier change could bring "
                "their words back. Edit the template instead."
            )
        self.require(undo.versions)
        self.delete(undo.versions.keys() - ids)
        before = map(checked, undo.before)
        restored = [replace(t, changed_by=by, changed=now()) if t.changed else t for t in before]
        self.save(restored)
        return restored

    def _version(self, id: str) -> str | None:
        return template.version if (template := self.find(id)) else None

    def _remember(self, ids: Iterable[str]) -> None:
        self._before |= {id: self.find(id) for id in ids if id not in self._before}


def _what_happened(template: Template | None) -> str:
    if not template:
        return "A template was removed or merged into another"
    return f"{template.changed_by or 'Someone'} changed {template.label}"
