"""Drafting with a token-level generator. Importing this needs PyTorch."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from rejoinder.core.conversation import Request
from rejoinder.core.decoders import decoder_kind
from rejoinder.core.draft import Draft, DraftOptions
from rejoinder.core.errors import ApprovedOnlyError, InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.drafting import Drafter
from rejoinder.drafting.filter import DraftFilter
from rejoinder.examples.dialogues import context_of, with_slots
from rejoinder.neural.decoding.decoders import TrainedGenerator, decode, is_prepared
from rejoinder.neural.generator import Generator
from rejoinder.policy import Policy
from rejoinder.store.models import Saved
from rejoinder.text.tokens import links_in


class GeneratorDrafter(Drafter):
    """A generator that was trained on a workspace's history. Not safe for threads."""

    def __init__(self, generator_class: type[Generator], saved: Saved) -> None:
        self.model, self._config = TrainedGenerator.load(saved, generator_class), saved.config
        slots = saved.config["slots"]
        self.non_name_words = frozenset(slots["ordinary"])
        # A generator that was saved with no list of links still has those of its pool.
        links = {*saved.config.get("links", ()), *links_in(" ".join(self.model.pool))}
        self._filter = DraftFilter(Policy(), self.non_name_words, frozenset(slots["fills"]), links)
        self._with_allowed_pool: TrainedGenerator | None = None

    def draft(
        self, requests: Sequence[Request], options: DraftOptions, policy: Policy
    ) -> list[list[Draft]]:
        require_prepared(self.model, options.decoder, self._config)
        if policy is not self._filter.policy:
            self._filter, self._with_allowed_pool = replace(self._filter, policy=policy), None
        writes_freely = decoder_kind(options.decoder).writes_freely
        model = self.model if writes_freely else self._pooled()
        if policy.rules.approved_only and (writes_freely or not model.pool):
            raise ApprovedOnlyError(
                "This workspace offers only approved templates, so it writes no new drafts. "
                "Approve some and use the decoder pool, or have a lead turn approved-only mode off."
            )
        typed = [(request.typed or "").strip() for request in requests]
        contexts = [context_of(r.messages, r.subject, self.non_name_words) for r in requests]
        lists = map(self._filter.allowed, requests, decode(model, contexts, options, typed))
        return [[*islice(drafts, options.count)] for drafts in lists]

    def rank(self, request: Request, candidates: Sequence[str]) -> list[float]:
        context = context_of(request.messages, request.subject, self.non_name_words)
        replies = with_slots(candidates, request.messages, self.non_name_words)
        return self.model.rank(context, replies)

    def _pooled(self) -> TrainedGenerator:
        """Return the model with its pool cut to what may be shown. The rest would fill the beam."""
        if not self._with_allowed_pool:
            self._with_allowed_pool = replace(self.model, pool=self._filter.pool(self.model.pool))
        return self._with_allowed_pool


def require_prepared(model: TrainedGenerator, decoder: str, config: Mapping[str, Any]) -> None:
    """Refuse a decoder that a model was trained without, and give the command that adds it."""
    if is_prepared(model, decoder):
        return
    command = config.get("command") or ["train", "--model", config["model"]]
    options = TrainingOptions.load(config["options"])
    flags = replace(options, decoders=[*(options.decoders or ()), decoder]).flags()
    raise InputError(
        f"This model was trained without what {decoder} needs. Train it again with "
        f"`{shlex.join(['rejoinder', *command, *flags])}`."
    )
