"""What may be suggested today: a model's pool and the templates, under the lead's rules."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.core.conversation import Request
from rejoinder.core.template import EVERYWHERE, Curation, Scope, Template
from rejoinder.replies.curating import Overlay, as_reply, as_wording, is_curated
from rejoinder.replies.lookalikes import NearDuplicateIndex
from rejoinder.replies.model import ReplyModel
from rejoinder.replies.pool import Reply
from rejoinder.text.phrases import LiteralPhrases

_APPROVED_WORTH = 1.15  # Among replies that fit about equally, the lead's wording goes first.
_blocked_phrases = lru_cache(maxsize=4)(LiteralPhrases)


class Offer:
    def __init__(
        self,
        model: ReplyModel | None,
        lookalikes: NearDuplicateIndex,
        curation: Curation,
        overlay: Overlay | None = None,
    ) -> None:
        """`lookalikes` searches the model's replies. Without a model there are only templates.

        Pass the model's `overlay` on from one curation to the next, to keep what it has indexed.
        """
        curated = [template for template in curation.templates if is_curated(template)]
        self.templates = {t.id: t for t in curated if t.state != "blocked"}
        self._rules = curation.rules
        self._phrases = _blocked_phrases(self._rules.blocked_phrases)
        blocked = _wordings([template for template in curated if template.state == "blocked"])
        self._has_blocks = bool(blocked)
        self._blocked = NearDuplicateIndex([*map(as_wording, blocked)])

        live = list(self.templates.values())
        self.model = (
            (overlay or Overlay(model, lookalikes)).apply(live) if model and live else model
        )
        self.replies = self.model.pool.replies if self.model else [*map(as_reply, live)]
        barred = {place for text in blocked for place in lookalikes.near_duplicates(text)}
        escalations = {topic.escalation for topic in self._rules.stop_topics}
        self._scoped: dict[Scope, list[int]] = {}
        factors = []
        for place, reply in enumerate(self.replies):
            if not (template := self.templates.get(reply.template or "")):
                factors.append(float(place not in barred and self._passes_review(reply)))
                continue
            if template.scope != EVERYWHERE:
                self._scoped.setdefault(template.scope, []).append(place)
            is_reserved = template.id in escalations and template.origin != "mined"
            is_offered = not is_reserved and self._passes_review(reply)
            factors.append(is_offered * (_APPROVED_WORTH if template.state == "approved" else 1))
        self._worth = self.model.pool.worth.copy() if self.model else np.ones(len(live))
        self._worth *= factors
        if self._rules.blocked_phrases:
            self._worth[self._phrases.places_in(reply.text for reply in self.replies)] = 0
        self.known_languages = {*model.languages.codes} if model else {"en"}
        wanted = {code for scope in self._scoped for code in scope.languages}
        self.foreign_languages = wanted - self.known_languages if model else wanted

    def worth(self, request: Request, language: str | None) -> Floats:
        """Return what each reply is worth here: nothing, if it may not be suggested."""
        worth = self._worth.copy() if self._scoped else self._worth
        for scope, places in self._scoped.items():
            if not scope.admits(request.inbox, request.team, language):
                worth[places] = 0
        return worth

    @cached_property
    def places(self) -> dict[str, int]:
        """Each reply's place, by its id. An edited template is also known by its present words."""
        listed = [(i, reply) for i, reply in enumerate(self.replies) if reply.text][::-1]
        by_words = {reply.wording_id: i for i, reply in listed if reply.template}
        return by_words | {reply.id: i for i, reply in listed}

    def find(self, key: str) -> Reply | None:
        if (place := self.places.get(key)) is not None:
            return self.replies[place]
        return self.model.tail.find(key) if self.model and self.model.tail else None

    def escalation(self, template_id: str, request: Request, language: str | None) -> Reply | None:
        template = self.templates.get(template_id)
        if not template or template.state != "approved":
            return None
        is_in_scope = template.scope.admits(request.inbox, request.team, language)
        return reply if self._permits(reply := as_reply(template)) and is_in_scope else None

    def is_barred(self, completion: str, source: str) -> bool:
        """A part of an allowed reply may be the very words that a lead has blocked."""
        template = self.templates.get(source)
        if not self._has_blocks or (template and template.state == "approved"):
            return False
        return bool(self._blocked.near_duplicates(completion))

    def resolve(self, reply: Reply, worth: Floats) -> Reply | None:
        """Return what may be suggested now for a reply that an agent once sent, if anything."""
        place = self.places.get(reply.id)
        if place is None and (heirs := self._superseded.near_duplicates(reply.text)):
            place = self._heirs[heirs[0]]
        if place is not None:
            return self.replies[place] if worth[place] > 0 else None
        is_barred = reply.template or self._blocked.near_duplicates(reply.text)
        return reply if not is_barred and self._permits(reply) else None

    def may_ever_offer(self, reply: Reply) -> bool:
        """Say so whatever the inbox, the team and the language."""
        return self.resolve(reply, self._worth) is not None

    def has_blocked_phrase(self, text: str) -> bool:
        return bool(self._rules.blocked_phrases) and self._phrases.found_in(text)

    def _permits(self, reply: Reply) -> bool:
        return not self.has_blocked_phrase(reply.text) and self._passes_review(reply)

    def _passes_review(self, reply: Reply) -> bool:
        template = self.templates.get(reply.template or "")
        if template and template.state == "approved":
            return True
        if template and self._blocked.near_duplicates_of(as_reply(template)):
            return False
        return not self._rules.approved_only and not reply.asks_secret

    @cached_property
    def _heirs(self) -> list[int]:
        return [self.places[t.id] for t in self.templates.values() for _ in _taken_over(t)]

    @cached_property
    def _superseded(self) -> NearDuplicateIndex:
        texts = [text for template in self.templates.values() for text in _taken_over(template)]
        return NearDuplicateIndex([*map(as_wording, texts)])


def _wordings(templates: Sequence[Template]) -> list[str]:
    return [text for template in templates for text in (template.text, *template.former)]


def _taken_over(template: Template) -> Sequence[str]:
    is_confined = template.origin == "mined" and template.scope != EVERYWHERE
    return _wordings([template]) if is_confined else template.former
