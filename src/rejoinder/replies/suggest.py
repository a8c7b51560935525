"""From a request to the suggestions that an agent sees.

Three sources guess: the trained model with its tail, a search of the macros that the history knows
nothing of, and what agents lately sent. The lead's rules bind all three.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from rejoinder.completion.completer import Completer
from rejoinder.completion.word_index import WordMemo, WordShard
from rejoinder.core.arrays import Floats, Ints, largest
from rejoinder.core.conversation import Request, Suggestion
from rejoinder.core.incremental import Memo
from rejoinder.core.template import Curation
from rejoinder.metrics.overlap import CLOSE, f1
from rejoinder.privacy.customers import as_name
from rejoinder.ranking.contract import Encoder, HasEncoder
from rejoinder.replies.choosing import SHOWN, just_said
from rejoinder.replies.completing import Completing
from rejoinder.replies.curating import Overlay
from rejoinder.replies.guards import guarded
from rejoinder.replies.lookalikes import NearDuplicateIndex
from rejoinder.replies.model import Guess, ReplyModel
from rejoinder.replies.offer import Offer
from rejoinder.replies.paraphrases import are_near_duplicates, say_the_same
from rejoinder.replies.pool import Reply
from rejoinder.replies.query import Query
from rejoinder.replies.sources.feedback import RecentFeedback
from rejoinder.replies.sources.macros import MacroMemo, MacroSearch, MacroShard
from rejoinder.replies.stop_topics import StopTopics
from rejoinder.text.meaning import content_stems

_MIN_MACRO_CHANCE = 0.05
_KNOWN_SUBJECT = 0.35
_NO_CURATION, _NO_PRECEDENTS = Curation(), RecentFeedback()
_gist = lru_cache(maxsize=2000)(content_stems)


@dataclass(frozen=True)
class _Memos:
    """What outlasts a change of the curation. The last two outlast a change of model too."""

    model: ReplyModel | None = None
    lookalikes: NearDuplicateIndex = field(default_factory=lambda: NearDuplicateIndex(()))
    overlay: Overlay | None = None
    macros: MacroMemo = field(default_factory=lambda: Memo(MacroShard))
    words: WordMemo = field(default_factory=lambda: Memo(WordShard))

    def for_model(self, model: ReplyModel | None) -> "_Memos":
        if model is self.model:
            return self
        lookalikes = NearDuplicateIndex(model.pool.replies if model else ())
        overlay = Overlay(model, lookalikes) if model else None
        return replace(self, model=model, lookalikes=lookalikes, overlay=overlay)


@dataclass(frozen=True)
class _Indexes:
    """The searches of an offer's replies, each built on first use. No rule affects them."""

    offer: Offer
    encoder: Encoder | None
    memos: _Memos

    def are_like(self, other: "_Indexes") -> bool:
        is_same_model = self.memos is other.memos and self.encoder is other.encoder
        return is_same_model and self.offer.templates == other.offer.templates

    @cached_property
    def macros(self) -> tuple[Ints, MacroSearch]:
        """Search the macros that have no past: where the others fit, the model knows better."""
        offer = self.offer
        macros = [t for t in offer.templates.values() if t.origin != "mined"]
        new = [t for t in macros if not offer.replies[offer.places[t.id]].sources]
        places = np.array([offer.places[template.id] for template in new], int)
        return places, MacroSearch(new, self.encoder, self.memos.macros)

    @cached_property
    def completer(self) -> Completer:
        return Completer([reply.text for reply in self.offer.replies], self.memos.words)


class Suggester:
    def __init__(
        self,
        model: ReplyModel | None,
        curation: Curation = _NO_CURATION,
        encoder: Encoder | None = None,
        previous: "Suggester | None" = None,
    ) -> None:
        """With an encoder, given here or else by the model's ranker, macros are matched by meaning.

        The `previous` advisor lends what it has indexed, so only what changed is indexed again.
        """
        ranker = model.ranker if model else None
        self.encoder = encoder or (ranker.encoder if isinstance(ranker, HasEncoder) else None)
        memos = (previous._indexes.memos if previous else _Memos()).for_model(model)
        self.offer = Offer(model, memos.lookalikes, curation, memos.overlay)
        self._indexes: _Indexes = _Indexes(self.offer, self.encoder, memos)
        if previous and previous._indexes.are_like(self._indexes):
            self._indexes = previous._indexes
        self.stop_topics = StopTopics(curation.rules.stop_topics)
        self._least_confidence = curation.rules.least_confidence

    def suggest(
        self, request: Request, always: bool = False, precedents: RecentFeedback = _NO_PRECEDENTS
    ) -> list[Suggestion]:
        turn = Query(request, self.offer)
        if topics := self.stop_topics.raised_in(request):
            approved = (
                self.offer.escalation(t.escalation or "", request, turn.language) for t in topics
            )
            return [turn.show(reply, 1.0) for reply in approved if reply][:1]
        if request.typed and request.typed.strip():
            return self._while_typing(turn, request.typed, precedents)
        guesses = self._guesses(turn, always, precedents)
        if not always and sum(guess.confidence for guess in guesses) < self._least_confidence:
            return []
        return [turn.show(*guess) for guess in guesses]

    def _guesses(self, turn: Query, always: bool, precedents: RecentFeedback) -> list[Guess]:
        """Return up to three, best first."""
        model, guesses = self.offer.model, []
        if model and (always or turn.is_familiar):
            guesses = model.guesses(turn.context, turn.logits, turn.worth)
            guesses += self._from_tail(turn, model, guesses)
        guesses += self._macros(turn, 0 if always and not guesses else _MIN_MACRO_CHANCE)
        guesses = self._with_votes(turn, guesses, precedents)
        guesses.sort(key=lambda guess: -guess.confidence)
        is_plain = not (self.offer.templates or precedents.listed or (model and model.tail))
        return guesses if is_plain else _distinct(guesses, just_said(turn.context))

    def _from_tail(self, turn: Query, model: ReplyModel, pooled: list[Guess]) -> list[Guess]:
        """Return what the pool lacks and would displace its weakest guesses."""
        if not model.tail:
            return []
        to_beat = sorted([*(guess.confidence for guess in pooled), *[0.0] * (SHOWN - len(pooled))])
        new: list[Guess] = []
        for found, confidence in model.tail.guesses(model.query(turn.context), turn.language_place):
            if len(new) == SHOWN or confidence <= to_beat[len(new)]:
                break
            if all(f1(found.words, guess.reply.words) < CLOSE for guess in pooled + new):
                reply = guarded(found.text, found.fills, [])
                if self.offer.resolve(reply, turn.worth) is reply:
                    new.append(Guess(reply, confidence))
        return new

    def _while_typing(
        self, turn: Query, typed: str, precedents: RecentFeedback
    ) -> list[Suggestion]:
        """Complete what is typed. After a line break, also offer a paragraph to follow it."""
        others = self._with_votes(turn, self._macros(turn, _MIN_MACRO_CHANCE), precedents)
        suggestions = self._completing.complete(turn, typed, others)
        if not typed.rstrip(" ").endswith("\n"):
            return suggestions
        suggestions = [s for s in suggestions if s.text.startswith(typed.rstrip())]
        for reply, confidence in self._guesses(turn, True, precedents):
            if "\n\n" not in reply.text and all(reply.id != s.id for s in suggestions):
                suggestions.append(turn.show(reply, confidence, typed + turn.fill(reply)))
        return sorted(suggestions, key=lambda suggestion: -suggestion.confidence)[:SHOWN]

    def _macros(self, turn: Query, least: float) -> list[Guess]:
        places, search = self._indexes.macros
        if not len(places) or (self.offer.model and not turn.context.awaits_reply):
            return []
        chances: Floats = np.where(turn.worth[places] > 0, search.chances(turn.context), -1)
        guesses = []
        for i in (i for i in largest(chances, 2 * SHOWN) if chances[i] >= least):
            reply, chance = self.offer.replies[places[i]], float(chances[i])
            # A shared word says little if the history has shown how that subject is answered.
            if turn.is_familiar and turn.new_stems.isdisjoint(self._stems(reply.id)):
                chance *= _KNOWN_SUBJECT
            guesses += [Guess(reply, chance)] if chance >= least else []
        return guesses

    def _with_votes(
        self, turn: Query, guesses: list[Guess], precedents: RecentFeedback
    ) -> list[Guess]:
        """Take the confidences as a prior, and update it with what agents sent or dismissed."""
        if not precedents.listed:
            return guesses
        cast = precedents.votes(turn.situation, as_name(turn.request.agent or ""))
        valid = [(reply, v) for v in cast if (reply := self.offer.resolve(v.reply, turn.worth))]
        left = 1 - sum(votes.share for _, votes in valid)
        ordered = sorted(guesses, key=lambda guess: guess.confidence)
        updated = {reply.id: Guess(reply, left * confidence) for reply, confidence in ordered}
        for reply, votes in valid:
            prior = updated[reply.id].confidence if reply.id in updated else 0
            updated[reply.id] = Guess(reply, (prior + votes.share) * votes.kept)
        return [guess for guess in updated.values() if guess.confidence > 0]

    def _stems(self, key: str) -> frozenset[str]:
        template = self.offer.templates[key]
        return _gist(" ".join([template.title, *template.tags, template.text]))

    @cached_property
    def _completing(self) -> Completing:
        return Completing(self.offer, self._indexes.completer)


def _distinct(guesses: Iterable[Guess], said: Sequence[Reply]) -> list[Guess]:
    kept: list[Guess] = []
    for guess in guesses:
        earlier = [*said, *(reply for reply, _ in kept)]
        if len(kept) < SHOWN and not any(_repeats(guess.reply, e) for e in earlier):
            kept.append(guess)
    return kept


def _repeats(reply: Reply, earlier: Reply) -> bool:
    """Two templates that differ in one word, such as "approved" and "rejected", are both shown."""
    is_same = are_near_duplicates if reply.template and earlier.template else say_the_same
    return is_same(reply, earlier)
