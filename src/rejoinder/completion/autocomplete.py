"""Suggestions for an agent who has begun to type."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial

import numpy as np

from rejoinder.completion.completer import Completer
from rejoinder.completion.model import PhraseModel
from rejoinder.completion.predicting import Continuation, Predictor, Typed
from rejoinder.completion.withholding import WithdrawnWording
from rejoinder.completion.word_index import WordMemo, WordShard
from rejoinder.completion.words import read
from rejoinder.core.answer import SHOWN
from rejoinder.core.arrays import Floats, softmax
from rejoinder.core.conversation import Request, Suggestion
from rejoinder.replies.incremental import Memo
from rejoinder.replies.query import Query
from rejoinder.replies.sources import Source
from rejoinder.replies.sources.feedback import NO_FEEDBACK
from rejoinder.replies.suggest import Suggester
from rejoinder.reply import Candidate, unapproved
from rejoinder.text.guard_rails import commits
from rejoinder.text.procedures import has_warning, whole_paragraphs
from rejoinder.text.tokens import sentences

PHRASE_ID = "phrase-"  # begins the id of a completion that is from no whole reply
_CONVERSATIONS = 64  # that are being typed in at once
_SENTENCE_LENGTH = 300
_TEMPLATE_CHANCE = 0.01  # An agent who begins a template means it, however ill it seems to fit.
_UNTRAINED_CHANCE = 0.1  # of sending any template, where no model says


class _Conversation:
    """What stays the same while an agent types one paragraph."""

    def __init__(self, suggester: Suggester, phrases: PhraseModel | None, request: Request) -> None:
        self.is_stopped = bool(suggester.policy.stop_topics(request))
        self.query = Query(request, suggester.reply_set, always=True, is_typing=True)
        self._suggester, self._phrases = suggester, phrases

    @cached_property
    def chances(self) -> Floats:
        """Each reply's chance of being sent word for word."""
        query = self.query
        if not query.model:
            return np.full(len(query.weights), _UNTRAINED_CHANCE / max(1, len(query.weights)))
        return softmax(query.logits).take(query.model.pool.wording_of)

    @cached_property
    def macros(self) -> list[Candidate]:
        return self._suggester.macros.candidates(self.query, [])

    @cached_property
    def predictor(self) -> Predictor | None:
        if not self._phrases or self._suggester.policy.rules.approved_only:
            return None
        query, agent = self.query, self.query.request.agent
        return Predictor(self._phrases, query.context, query.logits, agent, query.values_of)


class Autocomplete:
    """Completes what is typed, and hands all other requests to its suggester."""

    def __init__(
        self,
        suggester: Suggester,
        phrases: PhraseModel | None = None,
        previous: "Autocomplete | None" = None,
    ) -> None:
        """`previous` lends what it has indexed. The rest is indexed on first use."""
        self.suggester: Suggester = suggester
        replies = suggester.reply_set.replies
        self._memo: WordMemo = previous._memo if previous else Memo(WordShard)
        self._completer: Callable[[], Completer] = cache(partial(Completer, replies, self._memo))
        if previous and previous.suggester.reply_set.replies is replies:
            self._completer = previous._completer
        self._min_chances = _TEMPLATE_CHANCE * np.array([bool(r.template) for r in replies])
        self._conversation = lru_cache(_CONVERSATIONS)(partial(_Conversation, suggester, phrases))
        self._withheld = WithdrawnWording(suggester.reply_set)

    def suggest(
        self, request: Request, always: bool = False, feedback: Source = NO_FEEDBACK
    ) -> list[Suggestion]:
        if not (typed := request.typed or "").strip():
            return self.suggester.suggest(request, always, feedback)
        conversation = self._conversation(replace(request, typed=typed[: typed.rfind("\n") + 1]))
        if conversation.is_stopped:
            return self.suggester.suggest(request, always, feedback)
        query, found = conversation.query, self._completions(conversation, typed, feedback)
        if typed.rstrip(" ").endswith("\n"):
            found = [c for c in found if (c.text or "").startswith(typed.rstrip())]
            found = _best([*found, *self._next_paragraphs(query, typed, feedback, found)])
        if predictor := conversation.predictor:
            return self._blended(predictor, query, Typed.of(typed), found)
        return [query.show(candidate) for candidate in found]

    def _blended(
        self, predictor: Predictor, query: Query, typed: Typed, matches: list[Candidate]
    ) -> list[Suggestion]:
        """Choose among the matches with whole replies, the phrases and the conversation's words."""
        end = typed.text[-_SENTENCE_LENGTH:]
        sentence = sentences(end + "_")[-1][:-1]  # as far as it is typed

        def allows(own: Continuation) -> bool:
            if own.reply:  # The policy has weighed it, but not what it makes with the typed text.
                return not self.suggester.policy.has_blocked_phrase(sentence + own.text)
            if own.is_only_copied and (len(own.words) > 1 or not typed.prefix):
                # The customer's "by tomorrow" must not finish the team's promise.
                return not commits(sentence + own.text) and self._allows(query, sentence, own.text)
            return self._allows(query, sentence, own.text)

        shown = []
        for own in predictor.choose(typed, predictor.continuations(typed, matches), allows):
            reply = own.reply or unapproved(sentence + own.text, [])
            id = reply.id if own.reply else PHRASE_ID + reply.id
            shown.append(Suggestion(id, typed.text + own.text, round(own.chance, 4), reply.check))
        # Keywords and typos bring up replies that replace the typed text.
        others = [
            query.show(match)
            for match in matches
            if not typed.is_continued_by(match)
            and (match.reply.template or predictor.bears_out(read(match.reply.text)[0], typed))
        ]
        if others and not predictor.is_phrase(typed):
            lead = not shown or others[0].confidence > shown[0].confidence
            shown.insert(0 if lead else SHOWN - 1, others.pop(0))
        return (shown + others)[:SHOWN]

    def _allows(self, query: Query, sentence: str, added: str) -> bool:
        """Say whether a sentence may be continued so, by the rules that bind a reply."""
        policy, reply = self.suggester.policy, unapproved(sentence + added, [])
        return not (
            reply.asks_secret
            or policy.has_blocked_phrase(reply.text)
            or self._withheld.is_continued(sentence, added, query.audience)
            or not all(policy.allows_part(part, reply) for part in sentences(reply.text))
        )

    def _completions(
        self, conversation: _Conversation, typed: str, feedback: Source
    ) -> list[Candidate]:
        query = conversation.query
        chances = np.maximum(conversation.chances, self._min_chances) * (query.weights > 0)
        outside = []  # of the reply set: new wordings that feedback brings
        for candidate in feedback.candidates(query, [*conversation.macros]):
            if (index := query.reply_set.indexes.get(candidate.reply.id)) is None:
                outside.append(candidate)
            else:
                chances[index] += candidate.confidence
        found = self._completer().complete(typed, chances, query.fill)
        if outside:
            chances = np.array([candidate.confidence for candidate in outside])
            own = Completer([c.reply for c in outside]).complete(typed, chances, query.fill)
            # A completer's confidences assume that its list is complete, so rescale them.
            share = min(1.0, float(chances.sum()))
            found += (c._replace(confidence=share * c.confidence) for c in own)
        allows = self.suggester.policy.allows_part
        allowed = (c for c in found if allows(c.text or "", c.reply) and _keeps_warning(c))
        return _best([*{c.text: c for c in allowed}.values()])

    def _next_paragraphs(
        self, query: Query, typed: str, feedback: Source, found: Sequence[Candidate]
    ) -> list[Candidate]:
        taken = {candidate.reply.id for candidate in found}
        return [
            candidate._replace(text=typed + query.fill(candidate.reply))
            for candidate in self.suggester.choose(query, feedback)
            if len(whole_paragraphs(candidate.reply.text)) == 1 and candidate.reply.id not in taken
        ]


def _keeps_warning(completion: Candidate) -> bool:
    """Say whether a completion from a reply that has a warning leaves the box with one too."""
    return not has_warning(completion.reply.text) or has_warning(completion.text or "")


def _best(candidates: Sequence[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.confidence)[:SHOWN]
