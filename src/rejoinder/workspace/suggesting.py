"""Keeping each model's current version, the curation and the precedents in memory."""

import os
import threading
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rejoinder.core.conversation import Request, Suggestion
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.template import Curation
from rejoinder.privacy.customers import as_name
from rejoinder.replies.model import ReplyModel
from rejoinder.replies.pool import Reply
from rejoinder.replies.sources.feedback import REMEMBERED, Precedent, RecentFeedback
from rejoinder.replies.suggest import Suggester
from rejoinder.store.models import ModelStore
from rejoinder.store.revisions import Revision
from rejoinder.workspace.folder import ANSWERS, Folder
from rejoinder.workspace.models import DEFAULT_MODEL, has_history, model_kind

if TYPE_CHECKING:
    from rejoinder.workspace.answering import Answering

_REHEARSAL = Request.of("Hello, where is my order?")


class _Loaded(NamedTuple):
    model_store: ModelStore
    version: str | None
    model: ReplyModel | None
    curation: Curation
    advisor: Suggester


class LiveState:
    """Whatever another process changes is taken up at the next call. Safe for threads."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._watcher = folder, folder.watcher()
        self._lock = threading.Lock()
        self._marks, self._curation, self._precedents = Revision(), Curation(), RecentFeedback()
        self._loaded: dict[str, _Loaded] = {}
        self._warming = threading.Lock()
        self._warm: dict[str, Suggester] = {}

    def suggest(self, request: Request, always: bool, name: str) -> list[Suggestion]:
        return self.advisor(name).suggest(request, always, self._precedents)

    @cached_property
    def answering(self) -> "Answering":
        from rejoinder.workspace.answering import Answering  # Suggesting starts without it.

        return Answering(self._folder, self.revised)

    def advisor(self, name: str) -> Suggester:
        """Templates alone are enough, for a team that has trained nothing."""
        loaded = self._refresh(name)
        if not loaded.version and (name != DEFAULT_MODEL or not loaded.curation.templates):
            raise self._untrained(name)
        return loaded.advisor

    def model(self, name: str) -> ReplyModel:
        """Return the model as it was trained."""
        if not (model := self.model_if_any(name)):
            raise self._untrained(name)
        return model

    def model_if_any(self, name: str) -> ReplyModel | None:
        return self._refresh(name).model

    def curation(self) -> Curation:
        with self._lock:
            self._catch_up()
            return self._curation

    def revised(self) -> tuple[int, Curation]:
        """Return the curation with its revision, which articles and erasures count up too."""
        with self._lock:
            self._catch_up()
            return self._marks.revision, self._curation

    def precedents(self) -> RecentFeedback:
        with self._lock:
            self._catch_up()
            return self._precedents

    def version(self, name: str) -> str | None:
        """Return the version that answers. A damaged one does not."""
        with suppress(RejoinderError):
            return self._refresh(name).version
        return None

    def warm_up(self, name: str) -> str | None:
        """Do the slow part of taking up a change without holding the lock that suggesting needs."""
        with self._warming:
            old = self._refresh(name)
            if self._warm.get(name) is not old.advisor:
                self._rehearse(old.advisor)
                self._warm[name] = old.advisor
            if (version := old.model_store.current()) != old.version:
                new = self._load(name, old.model_store, version)
                self._rehearse(new.advisor)
                with self._lock:
                    self._loaded[name], self._warm[name] = new, new.advisor
            return version

    def is_warm(self, name: str) -> bool:
        if not self._lock.acquire(blocking=False):
            return False
        try:
            loaded = self._loaded.get(name)
            return (
                loaded is not None
                and loaded.advisor is self._warm.get(name)
                and loaded.curation is self._curation
                and self._watcher.marks().revision == self._marks.revision
                and self._may_answer(name, loaded)
            )
        finally:
            self._lock.release()

    def _rehearse(self, advisor: Suggester) -> None:
        """Build what an advisor leaves until it is first needed."""
        if advisor.offer.replies:
            advisor.suggest(_REHEARSAL, True, self._precedents)
            advisor.suggest(replace(_REHEARSAL, typed="I "), True, self._precedents)

    def _may_answer(self, name: str, loaded: _Loaded) -> bool:
        """Until `warm_up` replaces it, an old version may, unless `forget` has erased it."""
        if name in self._warm and loaded.version:
            return os.access(f"{loaded.model_store.folder}/{loaded.version}", os.F_OK)
        return loaded.version == loaded.model_store.current()

    def _load(self, name: str, model_store: ModelStore, version: str | None) -> _Loaded:
        kind, curation = model_kind(name), self._curation
        model = encoder = None
        if version and has_history(saved := model_store.load(version)):
            model = ReplyModel.load(saved, kind.ranker())
        elif version and kind.encoder:
            encoder = kind.encoder().load(saved.part("encoder"))
        old = self._loaded.get(name)
        advisor = Suggester(model, curation, encoder, old.advisor if old else None)
        return _Loaded(model_store, version, model, curation, advisor)

    def _refresh(self, name: str) -> _Loaded:
        with self._lock:
            self._catch_up()
            old = self._loaded.get(name)
            if not old or not self._may_answer(name, old):
                model_store = self._folder.model_store(name)
                self._loaded[name] = self._load(name, model_store, model_store.current())
            elif old.curation is not self._curation:
                advisor = Suggester(old.model, self._curation, old.advisor.encoder, old.advisor)
                self._loaded[name] = old._replace(curation=self._curation, advisor=advisor)
            return self._loaded[name]

    def _catch_up(self) -> None:
        if (marks := self._watcher.marks()) == self._marks:
            return
        known, after = self._precedents, self._marks.last_precedent
        if marks.revision != self._marks.revision:
            known, after = RecentFeedback(), 0
            if (curation := self._watcher.curation()) != self._curation:
                self._curation = curation
        newer = [
            Precedent(np.frombuffer(situation, "<f2"), as_name(agent or ""), Reply(**reply), sent)
            for _, situation, agent, reply, sent in self._watcher.precedents(
                after, marks.last_precedent, REMEMBERED
            )
        ]
        self._marks, self._precedents = marks, known.with_newer(newer)

    def _untrained(self, name: str) -> InputError:
        self._folder.require()
        option = "" if name == DEFAULT_MODEL else f" --model {name}"
        if (loaded := self._loaded.get(name)) and loaded.version:
            return InputError(
                f"The {name} model was made for templates alone, and this needs a history. Import "
                f"conversations, then run `rejoinder train{option}`."
            )
        if name == DEFAULT_MODEL and self._folder.model_store(ANSWERS).current():
            return InputError(
                f"There is no {name} model yet. Import more conversations, and run `rejoinder "
                "train`. Meanwhile `rejoinder answers` finds past answers and articles."
            )
        return InputError(f"There is no {name} model yet. Run `rejoinder train{option}`.")
