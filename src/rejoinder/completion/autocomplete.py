"""Suggestions for an agent who has begun to type."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from rejoinder.completion.completer import Completer
from rejoinder.completion.word_index import WordMemo, WordShard
from rejoinder.core.answer import SHOWN
from rejoinder.core.arrays import Floats, softmax
from rejoinder.core.conversation import Request, Suggestion
from rejoinder.replies.incremental import Memo
from rejoinder.replies.query import Query
from rejoinder.replies.sources import Source
from rejoinder.replies.sources.feedback import NO_FEEDBACK
from rejoinder.replies.suggest import Suggester
from rejoinder.reply import Candidate

_TEMPLATE_CHANCE = 0.01  # An agent who begins a template means it, however ill it seems to fit.
_UNTRAINED_CHANCE = 0.1  # of sending any template, where no model says


class Autocomplete:
    """Completes what is typed, and hands all other requests to its suggester."""

    def __init__(self, suggester: Suggester, previous: "Autocomplete | None" = None) -> None:
        """`previous` lends what it has indexed. The rest is indexed on first use."""
        self.suggester: Suggester = suggester
        replies = suggester.reply_set.replies
        self._memo: WordMemo = previous._memo if previous else Memo(WordShard)
        self._completer: Callable[[], Completer] = cache(partial(Completer, replies, self._memo))
        if previous and previous.suggester.reply_set.replies is replies:
            self._completer = previous._completer
        self._min_chances = _TEMPLATE_CHANCE * np.array([bool(r.template) for r in replies])

    def suggest(
        self, request: Request, always: bool = False, feedback: Source = NO_FEEDBACK
    ) -> list[Suggestion]:
        typed = request.typed or ""
        if not typed.strip() or self.suggester.policy.stop_topics(request):
            return self.suggester.suggest(request, always, feedback)
        query = Query(request, self.suggester.reply_set, always=True)
        found = self._completions(query, typed, feedback)
        if typed.rstrip(" ").endswith("\n"):
            found = [c for c in found if (c.text or "").startswith(typed.rstrip())]
            found = _best([*found, *self._next_paragraphs(query, typed, feedback, found)])
        return [query.show(candidate) for candidate in found]

    def _completions(self, query: Query, typed: str, feedback: Source) -> list[Candidate]:
        chances = np.maximum(_chances(query), self._min_chances) * (query.weights > 0)
        outside = []  # of the reply set: new wordings that feedback brings
        for candidate in feedback.candidates(query, self.suggester.macros.candidates(query, [])):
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
        return _best([*{c.text: c for c in found if allows(c.text or "", c.reply)}.values()])

    def _next_paragraphs(
        self, query: Query, typed: str, feedback: Source, found: Sequence[Candidate]
    ) -> list[Candidate]:
        taken = {candidate.reply.id for candidate in found}
        return [
            candidate._replace(text=typed + query.fill(candidate.reply))
            for candidate in self.suggester.choose(query, feedback)
            if "\n\n" not in candidate.reply.text and candidate.reply.id not in taken
        ]


def _chances(query: Query) -> Floats:
    """Return each reply's chance of being sent word for word."""
    if not query.model:
        return np.full(len(query.weights), _UNTRAINED_CHANCE / max(1, len(query.weights)))
    return softmax(query.logits).take(query.model.pool.wording_of)


def _best(candidates: Sequence[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.confidence)[:SHOWN]
