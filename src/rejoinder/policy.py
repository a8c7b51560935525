"""The lead's rules and the guard rails: may this text be shown, and to whom?

One `Policy` binds suggestions, completions, drafts, past answers and articles.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.core.conversation import Request
from rejoinder.core.rules import StopTopic
from rejoinder.core.template import EVERYWHERE, Curation, Scope, Template
from rejoinder.examples.context import Context
from rejoinder.reply import Reply, as_reply, unapproved
from rejoinder.text.language_id import identify_among, language_code
from rejoinder.text.phrases import LiteralPhrases, Phrases
from rejoinder.text.sameness import NearDuplicateIndex, as_wording
from rejoinder.text.statements import StatementIndex, currencies
from rejoinder.text.tokens import paragraphs, sentences

_APPROVED_WEIGHT = 1.15  # Among replies that fit about equally, the lead's wording goes first.

# Each change of the curation makes a new Policy, and mostly leaves these lists as they were.
_literal_phrases = lru_cache(maxsize=4)(LiteralPhrases)
_phrases = lru_cache(maxsize=100)(Phrases)


class Audience(NamedTuple):
    """Where a text would be shown, as a template's scope sees it."""

    inbox: str | None
    team: str | None
    language: str | None
    inbox_id: str | None = None
    team_id: str | None = None


@dataclass(frozen=True)
class Silence:
    """One reason why a template is not suggested."""

    reason: Literal[
        "blocked_phrase",
        "escalation",
        "blocked_neighbour",
        "replaced",
        "outdated",
        "approved_only",
        "asks_secret",
        "fragment",
    ]
    cause: str | None = None  # the phrase, the stop topic's name, or the other template's id


class Policy:
    """The rules at one moment. Where a method takes an audience, None stands for any."""

    def __init__(self, curation: Curation | None = None) -> None:
        self.curation = curation or Curation()
        self.rules = self.curation.rules
        curated = [template for template in self.curation.templates if template.is_curated]
        self.templates = {t.id: t for t in curated if t.state != "blocked"}  # those in use
        self._blocks = [(text, t) for t in curated if t.state == "blocked" for text in t.wordings]
        self._blocked = NearDuplicateIndex([as_wording(text) for text, _ in self._blocks])
        self._outdated = [(text, t) for t in curated for text in t.outdated]
        self._statements = StatementIndex([text for text, _ in self._outdated])
        self._blocked_phrases = _literal_phrases(self.rules.blocked_phrases)
        self._stop_topics = [
            (t, _phrases(t.phrases, inflected=True)) for t in self.rules.stop_topics
        ]
        self._escalations = {topic.escalation for topic in self.rules.stop_topics}
        self._languages = {code for t in self.templates.values() for code in t.scope.languages}
        self._restricts = bool(curated or self.rules.approved_only or self.rules.blocked_phrases)

    def audience(self, request: Request, known_languages: Collection[str] = ()) -> Audience:
        """Return a request's audience.

        The language is identified only if a scope names one that the caller cannot recognise.
        """
        language = language_code(request.language) if request.language else None
        if not language and not self._languages.issubset(known_languages):
            context = Context.of(request.messages, request.subject)
            text = " ".join(context.latest + context.opening + context.subject)
            language = identify_among(text, {*self._languages, *(known_languages or ["en"])})
        return Audience(request.inbox, request.team, language, request.inbox_id, request.team_id)

    def stop_topics(self, request: Request) -> list[StopTopic]:
        """Return the stop topics that the customer has raised, however many messages ago."""
        if not self._stop_topics:
            return []
        texts = [request.subject or "", *(m.text for m in request.messages if m.role == "customer")]
        return [topic for topic, phrases in self._stop_topics if any(map(phrases.found_in, texts))]

    def escalation(self, topics: Sequence[StopTopic], audience: Audience) -> Reply | None:
        """Return the one approved reply that may be offered on these stop topics, if any."""
        for template in filter(None, (self.templates.get(t.escalation or "") for t in topics)):
            is_usable = template.state == "approved" and template.scope.admits(*audience)
            if is_usable and not self.has_blocked_phrase(template.text):
                return as_reply(template)
        return None

    def resolve(self, reply: Reply, audience: Audience | None = None) -> Reply | None:
        """Return what may be shown for a reply: itself, the template that replaced it, or None."""
        shown = self._by_the_rules(reply, audience)
        return shown if shown and self._is_whole(shown) else None

    def weigh(self, replies: Sequence[Reply], base: Floats) -> Callable[[Audience], Floats]:
        """Return a function from an audience to each reply's weight: 0 if it may not be shown."""
        reviewed = [self._is_whole(reply) and self._weight(reply) for reply in replies]
        weights = base * np.array(reviewed, base.dtype)
        if self.rules.blocked_phrases:
            weights[self._blocked_phrases.indexes_in(reply.text for reply in replies)] = 0
        scoped: dict[Scope, list[int]] = {}
        overruled: dict[Scope, list[int]] = {}
        for i, reply in enumerate(replies):
            for scope in self._overruled_in(reply):
                overruled.setdefault(scope, []).append(i)
            if reply.template and (scope := self.templates[reply.template].scope) != EVERYWHERE:
                scoped.setdefault(scope, []).append(i)

        def for_audience(audience: Audience) -> Floats:
            own = weights.copy() if scoped or overruled else weights
            for scope, indexes in overruled.items():
                if scope.admits(*audience):
                    own[indexes] = 0
            for scope, indexes in scoped.items():
                if not scope.admits(*audience):
                    own[indexes] = 0
            return own

        return for_audience

    def allows(self, text: str, audience: Audience) -> bool:
        """Say whether a text, such as a past answer, may be shown as it stands.

        Unless it is a template, no paragraph or sentence of it may be blocked, edited away or out
        of scope either.
        """

        def unchanged(part: str) -> Reply | None:
            shown = self._by_the_rules(reply := Reply(part), audience)
            is_same = shown and shown.wording_id == reply.wording_id
            return (
                shown if shown and is_same and currencies(shown.text) == currencies(part) else None
            )

        if not self._restricts:
            return True
        if not (whole := unchanged(text)):
            return False
        parts = () if whole.template else {*paragraphs(text), *sentences(text)} - {text}
        return all(map(unchanged, parts))

    def allows_part(self, part: str, of: Reply) -> bool:
        """Say whether a part of an allowed reply may be shown. It may be blocked by itself."""
        reply = Reply(part, template=of.template)
        is_barred = self._blocks_on(reply) or EVERYWHERE in self._overruled_in(reply)
        return self._is_approved(of) or not is_barred

    def has_blocked_phrase(self, text: str) -> bool:
        return bool(self.rules.blocked_phrases) and self._blocked_phrases.found_in(text)

    def why_silent(self, template: Template) -> list[Silence]:
        """Return what keeps a template from being suggested, besides its own state and scope."""
        phrases = self.rules.blocked_phrases if self.has_blocked_phrase(template.text) else ()
        held = (p for p in phrases if LiteralPhrases([p]).found_in(template.text))
        found = [Silence("blocked_phrase", phrase) for phrase in held]
        if template.origin != "mined":
            topics = (t for t in self.rules.stop_topics if t.escalation == template.id)
            found += [Silence("escalation", topic.name) for topic in topics]
        if template.state != "unreviewed":
            return found
        reply = as_reply(template) if template.is_curated else unapproved(template.text, [])
        found += [Silence("blocked_neighbour", t.id) for t in self._blocks_on(reply)]
        others = [t for t in self._templates_for(reply) if t.id != template.id]
        found += [Silence("replaced", t.id) for t in others[:1]]
        if EVERYWHERE in self._overruled_in(reply):
            found += [Silence("outdated", t.id) for t in self._outdated_by(reply)]
        found += [Silence("approved_only")] * self.rules.approved_only
        found += [Silence("asks_secret")] * reply.asks_secret
        found += [Silence("fragment")] * reply.is_fragment
        return [*dict.fromkeys(found)]

    def _by_the_rules(self, reply: Reply, audience: Audience | None) -> Reply | None:
        if templates := self._templates_for(reply):
            if not (
                admitted := [t for t in templates if not audience or t.scope.admits(*audience)]
            ):
                return None
            reply = as_reply(admitted[0])
        elif reply.template:  # It has been removed or blocked since.
            return None
        scopes = self._overruled_in(reply)
        if any(scope.admits(*audience) if audience else scope == EVERYWHERE for scope in scopes):
            return None
        return reply if self._weight(reply) and not self.has_blocked_phrase(reply.text) else None

    def _weight(self, reply: Reply) -> float:
        """Weigh a reply by the lead's review of it, leaving scopes and blocked phrases aside."""
        template = self.templates.get(reply.template or "")
        if template and template.id in self._escalations and template.origin != "mined":
            return 0  # It was written for a stop topic alone.
        if self._is_approved(reply):
            return _APPROVED_WEIGHT
        is_barred = self.rules.approved_only or reply.asks_secret or self._blocks_on(reply)
        return 0 if is_barred else 1

    def _blocks_on(self, reply: Reply) -> list[Template]:
        """Return the blocks that reach a reply. They spare a macro of another currency or scope."""
        blocks = [self._blocks[i] for i in self._blocked.find(reply)]
        own = self.templates.get(reply.template or "")
        if not own or not own.is_macro:
            return [t for _, t in blocks]
        return [
            t
            for text, t in blocks
            if currencies(text) == currencies(reply.text) and t.scope in (EVERYWHERE, own.scope)
        ]

    def _overruled_in(self, reply: Reply) -> list[Scope]:
        """Return the scopes in which a macro has a later word than this reply from the history.

        The macro has ceased to say what the reply does, or says it with another currency.
        """
        own = self.templates.get(reply.template or "")
        if not reply.text or (own and (own.is_macro or own.state == "approved")):
            return []
        scopes = [t.scope for t in self._outdated_by(reply)]
        twins = self._by_wording.get(reply.wording_id, ()) if self._by_wording else ()
        return scopes + [
            t.scope
            for t in twins
            if t.scope != EVERYWHERE and currencies(t.text) != currencies(reply.text)
        ]

    def _outdated_by(self, reply: Reply) -> list[Template]:
        return [self._outdated[i][1] for i in self._statements.find(reply)]

    def _is_whole(self, reply: Reply) -> bool:
        """Say whether a reply is no fragment. Older models and stored feedback hold some."""
        return not reply.is_fragment or self._is_approved(reply)

    def _is_approved(self, reply: Reply) -> bool:
        template = self.templates.get(reply.template or "")
        return template is not None and template.state == "approved"

    def _templates_for(self, reply: Reply) -> list[Template]:
        """Return the templates that have this reply's id or words, or that took its place."""
        if own := self.templates.get(reply.template or ""):
            return [own]
        signs = currencies(reply.text)
        same = sorted(self._by_wording.get(reply.id, ()), key=lambda t: currencies(t.text) != signs)
        first = [own] if (own := self.templates.get(reply.id)) else []
        replaced, replacements = self._replacements
        return [*same, *first, *(replacements[i] for i in replaced.find(reply))]

    @cached_property
    def _by_wording(self) -> dict[str, list[Template]]:
        found: dict[str, list[Template]] = {}
        for template in self.templates.values():
            found.setdefault(as_reply(template).wording_id, []).append(template)
        return found

    @cached_property
    def _replacements(self) -> tuple[NearDuplicateIndex, list[Template]]:
        """Return the wordings that templates replace, and the template for each."""
        pairs = [(text, t) for t in self.templates.values() for text in _replaced_by(t)]
        return NearDuplicateIndex([as_wording(text) for text, _ in pairs]), [t for _, t in pairs]


def _replaced_by(template: Template) -> Sequence[str]:
    """Return a template's former wordings, and its own if it is mined and confined to a scope."""
    is_confined = template.origin == "mined" and template.scope != EVERYWHERE
    return template.wordings if is_confined else template.former
