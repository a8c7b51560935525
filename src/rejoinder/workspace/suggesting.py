"""Keeping what a request needs in memory and up to date: the policy, feedback and suggesters."""

import os
import threading
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rejoinder.completion.autocomplete import Autocomplete
from rejoinder.completion.model import PhraseModel
from rejoinder.core.conversation import Request, Suggestion
from rejoinder.core.errors import RejoinderError, UntrainedError
from rejoinder.policy import Policy
from rejoinder.privacy.senders import as_name
from rejoinder.ranking.contract import Encoder
from rejoinder.replies.model import ReplyModel
from rejoinder.replies.sources.feedback import (
    NO_FEEDBACK,
    REMEMBERED,
    FeedbackEvent,
    RecentFeedback,
)
from rejoinder.replies.suggest import Suggester
from rejoinder.reply import Reply
from rejoinder.store.models import ModelStore, Saved, Stamp
from rejoinder.store.revisions import Revision
from rejoinder.workspace.folder import ANSWERS, Folder
from rejoinder.workspace.models import DEFAULT_MODEL, ModelKind, has_history, ranker_kind

if TYPE_CHECKING:
    from rejoinder.workspace.answering import Answering

_WARM_UP = Request.of("Hello, where is my order?")


class _Version(NamedTuple):
    """One version of a model. For templates alone it has only an encoder, or nothing."""

    store: ModelStore
    stamp: Stamp | None = None
    model: ReplyModel | None = None
    encoder: Encoder | None = None
    phrases: PhraseModel | None = None


class _Serving(NamedTuple):
    version: _Version
    pipeline: Autocomplete


class LiveState:
    """Takes up at the next call whatever any process has changed. Safe for threads."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._reader = folder, folder.reader()
        self._lock, self._warming = threading.Lock(), threading.Lock()
        self._revision, self._policy, self._feedback = Revision(), Policy(), NO_FEEDBACK
        self._serving: dict[str, _Serving] = {}
        self._warm: dict[str, _Serving] = {}

    def suggest(self, request: Request, always: bool, name: str) -> list[Suggestion]:
        return self._usable(name).pipeline.suggest(request, always, self._feedback)

    @cached_property
    def answering(self) -> "Answering":
        from rejoinder.workspace.answering import Answering  # Suggesting starts without it.

        return Answering(self._folder, self.revised)

    def suggester(self, name: str) -> Suggester:
        return self._usable(name).pipeline.suggester

    def suggester_or_empty(self, name: str) -> Suggester:
        """Return the suggester, even if it has neither a model nor templates."""
        return self._refresh(name).pipeline.suggester

    def model(self, name: str) -> ReplyModel:
        """Return a model as it was trained, without the templates."""
        if not (model := self.model_if_any(name)):
            raise self._untrained(name)
        return model

    def model_if_any(self, name: str) -> ReplyModel | None:
        return self._refresh(name).version.model

    def policy(self) -> Policy:
        return self.revised()[1]

    def revised(self) -> tuple[int, Policy]:
        """Return the revision number and the policy. Articles and erasures raise the number too."""
        with self._lock:
            self._catch_up()
            return self._revision.curation, self._policy

    def feedback(self) -> RecentFeedback:
        with self._lock:
            self._catch_up()
            return self._feedback

    def version(self, name: str) -> str | None:
        """Return the name of the version that answers, or None if it is missing or damaged."""
        with suppress(RejoinderError):
            return stamp.version if (stamp := self._refresh(name).version.stamp) else None
        return None

    def warm_up(self, name: str) -> str | None:
        """Load and index a change without holding the lock that suggesting needs.

        From the first call on, a new version answers only once this has taken it up.
        """
        with self._warming:
            serving = self._refresh(name)
            if self._warm.get(name) is not serving:
                self._warm[name] = self._with_indexes_built(serving)
            if serving.version.store.stamp() != serving.version.stamp:
                serving = self._with_indexes_built(self._assembled(name, self._load(name)))
                with self._lock:
                    self._serving[name] = self._warm[name] = serving
            return stamp.version if (stamp := serving.version.stamp) else None

    def is_warm(self, name: str) -> bool:
        """Say whether `suggest` would answer without first loading or waiting for anything."""
        if not self._lock.acquire(blocking=False):
            return False
        try:
            serving = self._serving.get(name)
            return (
                serving is not None
                and serving is self._warm.get(name)
                and serving.pipeline.suggester.policy is self._policy
                and self._reader.revision().curation == self._revision.curation
                and self._may_answer(name, serving.version)
            )
        finally:
            self._lock.release()

    def _usable(self, name: str) -> _Serving:
        """Return what serves a model. For the default model, templates alone are enough."""
        serving = self._refresh(name)
        templates = self._policy.curation.templates if name == DEFAULT_MODEL else ()
        if not serving.version.stamp and all(t.is_proposal for t in templates):
            raise self._untrained(name)
        return serving

    def _refresh(self, name: str) -> _Serving:
        with self._lock:
            self._catch_up()
            old = self._serving.get(name)
            if not old or not self._may_answer(name, old.version):
                self._serving[name] = self._assembled(name, self._load(name))
            elif old.pipeline.suggester.policy is not self._policy:
                self._serving[name] = self._assembled(name, old.version)
            return self._serving[name]

    def _may_answer(self, name: str, version: _Version) -> bool:
        """Say whether a version is current, or is waiting for `warm_up` and has not been erased."""
        if name in self._warm and version.stamp:
            return os.access(f"{version.store.folder}/{version.stamp.version}", os.F_OK)
        return version.stamp == version.store.stamp()

    def _load(self, name: str) -> _Version:
        build, store = partial(_model_or_encoder, ranker_kind(name)), self._folder.model_store(name)
        loaded = self._folder.cache.get(store, build)
        return _Version(store, loaded.stamp, *loaded.model) if loaded else _Version(store)

    def _assembled(self, name: str, version: _Version) -> _Serving:
        old = self._serving[name].pipeline if name in self._serving else None
        suggester = Suggester(
            version.model, self._policy, version.encoder, old.suggester if old else None
        )
        return _Serving(version, Autocomplete(suggester, version.phrases, old))

    def _with_indexes_built(self, serving: _Serving) -> _Serving:
        """Make it build the indexes that it would leave until they are first needed."""
        if serving.pipeline.suggester.reply_set.replies:
            for request in (_WARM_UP, replace(_WARM_UP, typed="I ")):
                serving.pipeline.suggest(request, True, self._feedback)
        return serving

    def _catch_up(self) -> None:
        """Read the curation and the feedback again, as far as they have changed."""
        if (revision := self._reader.revision()) == self._revision:
            return
        known, after = self._feedback, self._revision.last_event
        if revision.curation != self._revision.curation:
            known, after = NO_FEEDBACK, 0
            if (curation := self._reader.curation()) != self._policy.curation:
                self._policy = Policy(curation)
        rows = self._reader.feedback_events(after, revision.last_event, REMEMBERED)
        newer = [
            FeedbackEvent(np.frombuffer(vector, "<f2"), as_name(agent or ""), Reply(**reply), sent)
            for _, vector, agent, reply, sent in rows
        ]
        self._revision, self._feedback = revision, known.with_newer(newer)

    def _untrained(self, name: str) -> UntrainedError:
        self._folder.require()
        option = "" if name == DEFAULT_MODEL else f" --model {name}"
        if (serving := self._serving.get(name)) and serving.version.stamp:
            return UntrainedError(
                f"The {name} model was made for templates alone, and this needs a history. Import "
                f"conversations. Then run `rejoinder train{option}`."
            )
        if name == DEFAULT_MODEL and self._folder.model_store(ANSWERS).current():
            return UntrainedError(
                f"There is no {name} model yet. Import more conversations. Then run `rejoinder "
                "train`. Meanwhile `rejoinder answers` finds past answers and articles."
            )
        return UntrainedError(f"There is no {name} model yet. Run `rejoinder train{option}`.")


def _model_or_encoder(
    kind: ModelKind, saved: Saved
) -> tuple[ReplyModel | None, Encoder | None, PhraseModel | None]:
    if has_history(saved):
        return ReplyModel.load(saved, kind.ranker()), None, PhraseModel.within(saved)
    return None, kind.encoder().load(saved.part("encoder")), None
