"""One request, with what the sources need to know about it. Each part is worked out once."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from rejoinder.core.arrays import Floats, largest
from rejoinder.core.conversation import Request, Suggestion
from rejoinder.examples.context import Context
from rejoinder.privacy.filling import signed_names, slot_values
from rejoinder.replies.reply_set import ReplySet
from rejoinder.reply import Candidate, Reply
from rejoinder.text.meaning import is_pleasantry
from rejoinder.text.procedures import whole_paragraphs
from rejoinder.text.slots import IDENTIFIERS, NAMES, fill_slots
from rejoinder.text.tokens import clip

_TYPED_LENGTH = 4000


class Query:
    """A request, as read against one reply set. `always` turns off staying silent."""

    def __init__(
        self, request: Request, reply_set: ReplySet, always: bool = False, is_typing: bool = False
    ) -> None:
        self.request, self.reply_set, self.always = request, reply_set, always
        self._is_typing = is_typing
        self.model = model = reply_set.model
        self.context = _context(request)
        self.audience = reply_set.policy.audience(request, model.languages.codes if model else ())
        self.language_index = 0
        if model:
            self.language_index = model.languages.of_request(self.context, self.audience.language)
            if not self.audience.language:
                self.audience = self.audience._replace(
                    language=model.languages.codes[self.language_index]
                )
        self.weights = reply_set.weights(self.audience)  # [replies], 0 for what may not be shown
        self._slot_values: dict[frozenset[str], dict[str, str]] = {}
        if reply_set.name_requests and self._signed:
            needless = [i for i in reply_set.name_requests if self._is_moot(reply_set.replies[i])]
            self.weights = self.weights.copy()
            self.weights[needless] = 0

    @cached_property
    def is_on_topic(self) -> bool:
        """Whether the customer's message is of a kind that the history shows how to answer."""
        return self.model is not None and self.model.on_topic.accepts(self.context)

    @cached_property
    def logits(self) -> Floats:
        """The model's logit for each past wording."""
        return self.logits_for(self.request.agent)

    def logits_for(self, agent: str | None) -> Floats:
        assert self.model
        return self.model.logits(self._scores, agent, self.language_index)

    def likeliest(self, count: int) -> list[Reply]:
        """Return the replies that are likeliest here, of those that may be shown."""
        if not self.model:
            return []
        logits = np.where(self.weights > 0, self.logits[self.model.pool.wording_of], -np.inf)
        return [self.reply_set.replies[i] for i in largest(logits, count) if logits[i] > -np.inf]

    def resolve(self, reply: Reply) -> Reply | None:
        """Return what may be suggested here for a reply from outside the reply set, if anything."""
        indexes = self.reply_set.indexes
        if reply.id not in indexes:
            allowed = self.reply_set.policy.resolve(reply, self.audience)
            if not allowed or allowed.id not in indexes:
                return None if allowed and self._is_moot(allowed) else allowed
            reply = allowed
        index = indexes[reply.id]
        return self.reply_set.replies[index] if self.weights[index] > 0 else None

    def fill(self, reply: Reply) -> str:
        """Return a reply's text, with the slots filled that this conversation can fill."""
        return self.fill_text(reply.text, reply.fills)

    def fill_text(self, text: str, fills: Collection[str]) -> str:
        """Put this conversation's details in the slots with these labels."""
        values: dict[str, str] = {}
        for labels in (NAMES, IDENTIFIERS):
            if not labels.isdisjoint(fills):
                values |= self.values_of(labels)
        return fill_slots(text, {k: values[k] for k in fills if k in values})

    def show(self, candidate: Candidate) -> Suggestion:
        reply, confidence, text = candidate
        return Suggestion(reply.id, text or self.fill(reply), round(confidence, 4), reply.check)

    def values_of(self, labels: frozenset[str]) -> dict[str, str]:
        """Return the values that this conversation gives for these slots."""
        if labels not in self._slot_values:
            self._slot_values[labels] = slot_values(self.request, labels, self._non_name_words)
        return self._slot_values[labels]

    def _is_moot(self, reply: Reply) -> bool:
        """Say whether a reply asks for a name that is signed."""
        return bool(reply.name_asked_for) and reply.name_asked_for in self._signed

    @cached_property
    def _signed(self) -> dict[str, str]:
        """The names not to ask for. An agent who types such a request means it."""
        return {} if self._is_typing else signed_names(self.request, self._non_name_words)

    @property
    def _non_name_words(self) -> Collection[str]:
        return self.model.non_name_words if self.model else ()

    @cached_property
    def _scores(self) -> Floats:
        assert self.model
        return self.model.scores(self.context)


def _context(request: Request) -> Context:
    """Return the conversation, followed by the paragraphs that the agent has finished typing."""
    context = Context.of(request.messages, request.subject)
    finished = clip(request.typed or "", _TYPED_LENGTH).rpartition("\n")[0]
    for paragraph in whole_paragraphs(finished) if finished else ():
        if not is_pleasantry(paragraph):
            context = context.followed_by(paragraph)
    return context
