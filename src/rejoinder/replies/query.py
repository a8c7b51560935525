"""What is worked out about one request, each part only if it is needed."""

from functools import cached_property

import numpy as np

from rejoinder.core.arrays import Floats, largest
from rejoinder.core.conversation import Request, Suggestion
from rejoinder.examples.context import Context
from rejoinder.privacy.filling import slot_values
from rejoinder.replies.languages import identify, language_code
from rejoinder.replies.offer import Offer
from rejoinder.replies.pool import Reply
from rejoinder.replies.sources.feedback import situation
from rejoinder.text.meaning import content_stems, is_pleasantry
from rejoinder.text.slots import IDENTIFIERS, NAMES, fill_slots
from rejoinder.text.tokens import clip, paragraphs, words

_EXPECTED = 8
_TYPED_LENGTH = 4000


class Query:
    def __init__(self, request: Request, offer: Offer) -> None:
        self.request, self._model = request, offer.model
        self.context = Context.of(request.messages, request.subject)
        written = clip(request.typed or "", _TYPED_LENGTH).rpartition("\n")[0]
        for paragraph in paragraphs(written) if written else ():
            if not is_pleasantry(paragraph):
                self.context = self.context.followed_by(paragraph)
        code = language_code(request.language) if request.language else None
        if not code and offer.foreign_languages:
            code = identify(self.context, offer.foreign_languages | offer.known_languages)
        self.language_place = 0
        if self._model:
            self.language_place = self._model.languages.of_request(self.context, code)
            code = code or self._model.languages.codes[self.language_place]
        self.language = code
        self.worth = offer.worth(request, code)
        self._values: dict[frozenset[str], dict[str, str]] = {}

    @cached_property
    def is_familiar(self) -> bool:
        return bool(self._model and self._model.trigger.fires(self.context))

    @cached_property
    def new_stems(self) -> frozenset[str]:
        """The gist of the customer's latest words that past customers hardly used."""
        assert self._model
        found = words(" ".join(self.context.subject + self.context.latest))
        return content_stems(" ".join(self._model.trigger.familiarity.rare(found)))

    @cached_property
    def logits(self) -> Floats:
        """[witnesses]"""
        return self._logits(self.request.agent)

    @cached_property
    def chances(self) -> Floats:
        """[replies], of each being sent word for word. Without a model they are all alike."""
        if not self._model:
            return np.full(len(self.worth), 0.1 / max(1, len(self.worth)))
        return _softmax(self.logits).take(self._model.pool.witness_of)

    @cached_property
    def situation(self) -> Floats:
        """The same whoever asks. On a subject new to the model, its guesses say nothing."""
        expected = {}
        if self._model and self.is_familiar:
            logits = self._logits(None) if self.request.agent else self.logits
            chances = _softmax(logits.take(self._model.pool.witness_of))
            best = largest(chances, _EXPECTED)
            expected = {self._model.pool.replies[i].id: float(chances[i]) for i in best}
        return situation(self.context, expected)

    def fill(self, reply: Reply) -> str:
        values: dict[str, str] = {}
        for kind in (kind for kind in (NAMES, IDENTIFIERS) if not kind.isdisjoint(reply.fills)):
            if kind not in self._values:
                non_name_words = self._model.non_name_words if self._model else ()
                self._values[kind] = slot_values(self.request, kind, non_name_words)
            values |= self._values[kind]
        return fill_slots(reply.text, {k: values[k] for k in reply.fills if k in values})

    def show(self, reply: Reply, confidence: float, text: str | None = None) -> Suggestion:
        return Suggestion(reply.id, text or self.fill(reply), round(confidence, 4), reply.check)

    def _logits(self, agent: str | None) -> Floats:
        assert self._model
        return self._model.logits(self._scores, agent, self.language_place)

    @cached_property
    def _scores(self) -> Floats:
        assert self._model
        return self._model.scores(self.context)


def _softmax(logits: Floats) -> Floats:
    chances = np.exp(logits - max(logits.max(), -1e30), dtype=float)
    return np.asarray(chances / (chances.sum() or 1))
