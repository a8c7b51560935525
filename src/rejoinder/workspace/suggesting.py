"""Keeping each model's current version, the curation and the precedents in memory."""

import threading
from typing import NamedTuple

import numpy as np

from rejoinder.conversation import Request, Suggestion
from rejoinder.errors import InputError
from rejoinder.store.models import ModelShelf
from rejoinder.store.watching import Marks, Watcher
from rejoinder.suggesting.advisor import Advisor
from rejoinder.suggesting.pool import Reply
from rejoinder.suggesting.precedents import REMEMBERED, Precedent, Precedents
from rejoinder.suggesting.suggester import Suggester
from rejoinder.template import Curation
from rejoinder.text.customers import as_name
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.models import DEFAULT_MODEL, model_kind


class _Loaded(NamedTuple):
    shelf: ModelShelf
    version: str | None
    model: Suggester | None
    curation: Curation
    advisor: Advisor


class Current:
    """Whatever another process changes is taken up at the next call. Safe for threads."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._watcher = folder, Watcher(folder.database_path)
        self._lock = threading.Lock()
        self._marks, self._curation, self._precedents = Marks(), Curation(), Precedents()
        self._loaded: dict[str, _Loaded] = {}

    def suggest(self, request: Request, always: bool, name: str) -> list[Suggestion]:
        return self.advisor(name).suggest(request, always, self._precedents)

    def advisor(self, name: str) -> Advisor:
        """Templates alone are enough, for a team that has trained nothing."""
        loaded = self._refresh(name)
        if not loaded.model and (name != DEFAULT_MODEL or not loaded.curation.templates):
            raise self._untrained(name)
        return loaded.advisor

    def model(self, name: str) -> Suggester:
        """Return the model as it was trained."""
        if not (model := self.model_if_any(name)):
            raise self._untrained(name)
        return model

    def model_if_any(self, name: str) -> Suggester | None:
        return self._refresh(name).model

    def precedents(self) -> Precedents:
        with self._lock:
            self._catch_up()
            return self._precedents

    def _refresh(self, name: str) -> _Loaded:
        with self._lock:
            self._catch_up()
            old = self._loaded.get(name)
            kind, shelf = model_kind(name), old.shelf if old else self._folder.shelf(name)
            version = shelf.current()
            if not old or old.version != version:
                model = Suggester.load(shelf.load(version), kind.ranker) if version else None
                advisor = Advisor(model, self._curation)
                self._loaded[name] = _Loaded(shelf, version, model, self._curation, advisor)
            elif old.curation is not self._curation:
                advisor = Advisor(old.model, self._curation, old.advisor.lookalikes)
                self._loaded[name] = old._replace(curation=self._curation, advisor=advisor)
            return self._loaded[name]

    def _catch_up(self) -> None:
        if (marks := self._watcher.marks()) == self._marks:
            return
        known, after = self._precedents, self._marks.last_precedent
        if marks.revision != self._marks.revision:
            self._curation, known, after = self._watcher.curation(), Precedents(), 0
        newer = [
            Precedent(np.frombuffer(situation, "<f2"), as_name(agent or ""), Reply(**reply), sent)
            for situation, agent, reply, sent in self._watcher.precedents(
                after, marks.last_precedent, REMEMBERED
            )
        ]
        self._marks, self._precedents = marks, known.with_newer(newer)

    def _untrained(self, name: str) -> InputError:
        self._folder.require()
        option = "" if name == DEFAULT_MODEL else f" --model {name}"
        return InputError(f"There is no {name} model yet. Run `rejoinder train{option}`.")
