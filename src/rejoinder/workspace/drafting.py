"""Drafting and ranking with a generator, whose current version is kept in memory."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import islice

from rejoinder.core.conversation import Request
from rejoinder.core.draft import Draft, DraftOptions
from rejoinder.core.errors import InputError
from rejoinder.drafting.filter import DraftFilter
from rejoinder.examples.dialogues import context_of, with_slots
from rejoinder.policy import Policy
from rejoinder.store.models import Saved
from rejoinder.text.links import links_in
from rejoinder.workspace.decoder_hint import require_prepared
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.models import GENERATORS, MODELS, check_name


class Writer:
    """One saved generator, under the lead's rules."""

    def __init__(self, name: str, saved: Saved) -> None:
        from rejoinder.neural.decoding.drafter import Drafter

        self._config, self._ordinary = saved.config, frozenset(saved.config["slots"]["ordinary"])
        self.drafter = Drafter.load(saved, GENERATORS[name]())
        # A generator that was saved with no list of links still has those of its pool.
        self._links = {*saved.config.get("links", ()), *links_in(" ".join(self.drafter.pool))}
        self._take_up(Policy())

    def obey(self, policy: Policy) -> None:
        if policy is not self._policy:
            self._take_up(policy)

    def _take_up(self, policy: Policy) -> None:
        fills = frozenset(self._config["slots"]["fills"])
        draft_filter = DraftFilter(policy, self._ordinary, fills, self._links)
        self._policy, self._filter = policy, draft_filter
        # What may not be shown must not take up the beam. Few drafts need this, so it waits.
        self._pooled = cache(
            lambda: replace(self.drafter, pool=draft_filter.pool(self.drafter.pool))
        )

    def draft(self, requests: Sequence[Request], options: DraftOptions) -> list[list[Draft]]:
        from rejoinder.neural.decoding.decoders import decode

        require_prepared(self.drafter, options.decoder, self._config)
        drafter = self._pooled() if options.decoder == "pool" else self.drafter
        if self._policy.rules.approved_only and (options.decoder != "pool" or not drafter.pool):
            raise InputError(
                "This workspace offers only approved templates, so it writes no new drafts. "
                "Approve some and use the decoder pool, or have a lead turn approved-only mode off."
            )
        typed = [(request.typed or "").strip() for request in requests]
        contexts = [context_of(r.messages, r.subject, self._ordinary) for r in requests]
        lists, draft_filter = decode(drafter, contexts, options, typed), self._filter
        return [
            [*islice(draft_filter.allowed(r, own), options.count)]
            for r, own in zip(requests, lists, strict=True)
        ]

    def rank(self, request: Request, candidates: Sequence[str]) -> list[float]:
        context = context_of(request.messages, request.subject, self._ordinary)
        return self.drafter.rank(context, with_slots(candidates, request.messages, self._ordinary))


class Drafters:
    """A version that another process publishes or erases is noticed at the next call.

    Threads take turns, since one draft already uses every core.
    """

    def __init__(self, folder: Folder) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._loaded: dict[str, tuple[object, Writer]] = {}

    def draft(
        self,
        name: str | None,
        requests: Sequence[Request],
        options: DraftOptions,
        policy: Policy,
    ) -> list[list[Draft]]:
        with self._lock:
            writer = self._current(name or self._newest())
            writer.obey(policy)
            return writer.draft(requests, options)

    def rank(self, name: str, request: Request, candidates: Sequence[str]) -> list[float]:
        with self._lock:
            return self._current(name).rank(request, candidates)

    def _newest(self) -> str:
        if not (names := trained_generators(self._folder)):
            self._folder.require()
            raise InputError("No generator is trained yet. Run `rejoinder train --model lstm-lm`.")
        return names[0]

    def _current(self, name: str) -> Writer:
        check_name(name)
        if name in MODELS:
            raise InputError(f"{name} writes nothing new. Use one of: {', '.join(GENERATORS)}.")
        model_store = self._folder.model_store(name)
        if not (version := model_store.current()):
            self._loaded.pop(name, None)
            self._folder.require()
            raise InputError(f"There is no {name} model yet. Run `rejoinder train --model {name}`.")
        mark = version, model_store.changed()  # After `forget`, versions count from one again.
        if name not in self._loaded or self._loaded[name][0] != mark:
            self._loaded[name] = mark, Writer(name, model_store.load(version))
        return self._loaded[name][1]


def trained_generators(folder: Folder) -> list[str]:
    """Return their names, the latest first."""
    changed = {name: time for name in GENERATORS if (time := folder.model_store(name).changed())}
    return sorted(changed, key=lambda name: -changed[name])
