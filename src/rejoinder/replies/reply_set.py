"""The replies that may be suggested today: a model's pool, with the templates laid over it.

A template takes the place of the pool's reply that says the same, and so inherits the situations
in which that was sent. One that the pool lacks is added as a new wording. None of this needs a
training, and the saved model is never changed.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from rejoinder.core.arrays import Arrays
from rejoinder.core.conversation import Message
from rejoinder.core.template import CACHED_TEMPLATES, EVERYWHERE, Template
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example
from rejoinder.examples.withheld import lacks_warning, warned_steps
from rejoinder.policy import Policy
from rejoinder.replies.incremental import Memo, shards
from rejoinder.replies.model import ReplyModel
from rejoinder.reply import Reply, as_reply
from rejoinder.text.overlap import CLOSE, f1
from rejoinder.text.sameness import NearDuplicateIndex, Wording, as_wording
from rejoinder.text.slots import slotted_words
from rejoinder.text.statements import currencies

_NEW_SHARE = 0.005  # A macro that nobody has sent yet counts as this share of the history.
_ANSWER_COUNT = 0.05  # and a past answer as this many messages
_LANGUAGE_LENGTH = 150  # characters that tell a template's language
_MIN_SHARED_STEMS = 0.4  # of a wording's, for a reply to be worth comparing with it


class ReplySet:
    """Without a model there are only templates."""

    def __init__(
        self, model: ReplyModel | None, policy: Policy, previous: "ReplySet | None" = None
    ) -> None:
        """`previous` lends what it has indexed, so that only what changed is indexed again."""
        self.trained, self.policy = model, policy
        is_same_model = previous and previous._overlay.trained is model
        self._overlay: _Overlay = (
            previous._overlay if previous and is_same_model else _Overlay(model)
        )
        # `replies` stays the same object for as long as the model and the templates do.
        self.model, self.replies = self._overlay.apply([*policy.templates.values()])
        base = self.model.pool.weights if self.model else np.ones(len(self.replies))
        self.weights = policy.weigh(self.replies, base)

    @cached_property
    def indexes(self) -> dict[str, int]:
        """Each reply's index, by its id. An edited template is also known by its present words."""
        listed = [(i, reply) for i, reply in enumerate(self.replies) if reply.text][::-1]
        by_words = {reply.wording_id: i for i, reply in listed if reply.template}
        by_id = {reply.id: i for i, reply in listed}
        for i, reply in listed:  # A past reply in another currency has a template's id too.
            first = self.replies[by_id[reply.id]]
            if (
                reply.template
                and not first.template
                and currencies(first.text) != currencies(reply.text)
            ):
                by_id[reply.id] = i
        return by_words | by_id

    @cached_property
    def name_requests(self) -> list[int]:
        """The indexes of the replies that ask the customer for their name."""
        return [i for i, reply in enumerate(self.replies) if reply.name_asked_for]

    def find(self, id: str) -> Reply | None:
        if (index := self.indexes.get(id)) is not None:
            return self.replies[index]
        return self.model.large_index.find(id) if self.model and self.model.large_index else None

    def lacks_warning(self, reply: Reply) -> bool:
        """Say whether a reply from outside the set omits the warning that its steps have in it."""
        return reply.id not in self.indexes and lacks_warning(reply.text, self._warned_steps)

    @cached_property
    def _warned_steps(self) -> set[frozenset[str]]:
        return warned_steps(reply.text for reply in self.replies)


class _Laid(NamedTuple):
    model: ReplyModel | None
    replies: list[Reply]


class _Overlay:
    """Lays one list of templates after another over a model."""

    def __init__(self, trained: ReplyModel | None) -> None:
        self.trained = trained
        self._extender = _PoolExtender(trained) if trained else None
        laid = _Laid(trained, trained.pool.replies if trained else [])
        self._latest: tuple[Sequence[Template], _Laid] = [], laid

    def apply(self, templates: Sequence[Template]) -> _Laid:
        if (latest := self._latest)[0] != templates:
            model = self._extender.with_templates(templates) if self._extender else None
            replies = model.pool.replies if model else [*map(as_reply, templates)]
            self._latest = latest = templates, _Laid(model, replies)
        return latest[1]


class _NewWording(NamedTuple):
    title: str
    wording: str  # the template's text, or one that it had before
    text: str  # what is suggested for it
    is_answer: bool


class _Described(NamedTuple):
    """What the pool needs to know of a wording that nobody has sent."""

    example: Example
    log_count: float
    languages: int


class _PoolExtender:
    """Puts templates into one model's pool, and remembers what it worked out for each."""

    def __init__(self, model: ReplyModel) -> None:
        self._model = model
        self._near_duplicates = lru_cache(CACHED_TEMPLATES)(
            NearDuplicateIndex(model.pool.replies).find
        )
        self._described, self._indexed = Memo(self._describe), Memo(self._index)

    def with_templates(self, templates: Sequence[Template]) -> ReplyModel:
        replies, added, new = list(self._model.pool.replies), [], []
        exacts = [self._by_id.get(as_reply(template).wording_id) for template in templates]
        reserved = {
            exact
            for t, exact in zip(templates, exacts, strict=True)
            if t.scope == EVERYWHERE or t.origin == "mined"  # Others take none; see `_replaced`.
        }
        for template, exact in zip(templates, exacts, strict=True):
            reply = as_reply(template)
            if exact is not None and replies[exact].template:  # Another has the same words.
                exact = None
            if exact is not None and template.origin == "mined":  # The history knows what to fill.
                reply = replace(reply, fills=replies[exact].fills)
            is_answer = template.origin == "answer"
            for wording in dict.fromkeys(template.wordings):
                near = self._near_duplicates(as_wording(wording))
                free = [i for i in near if i not in reserved and not replies[i].template]
                replaced = _replaced(template, wording, exact, free)
                for i in replaced:
                    replies[i] = replace(reply, sources=replies[i].sources)
                if not replaced:
                    added.append(reply)
                    new.append(_NewWording(template.title, wording, template.text, is_answer))
        pool, indexes = replace(self._model.pool, replies=replies), []
        if added:
            examples, log_counts, languages = zip(*self._described(new), strict=True)
            pool = pool.extended(added, log_counts, languages)
            indexes = self._indexed(shards(examples, lambda example: example.reply))
        return replace(self._model, pool=pool, added_indexes=indexes)

    def _index(self, examples: tuple[Example, ...]) -> Arrays:
        return self._model.ranker.index([[example] for example in examples])

    def _describe(self, new: _NewWording) -> _Described:
        """Count a new wording as often as the replies close to it were sent."""
        pool, example = self._model.pool, _example(new.title, new.wording)
        close = self._close_to(as_wording(new.text))
        count = float(np.exp(pool.reply_log_counts[close]).sum()) if close else 0
        log_count = math.log(max(1.0, _NEW_SHARE * pool.total_count, count))
        if new.is_answer:  # Its questions bring it up, so it need take nothing from the history.
            log_count = math.log(_ANSWER_COUNT)
        start = example.context._replace(
            latest=(new.wording[:_LANGUAGE_LENGTH], new.title), opening=()
        )
        return _Described(example, log_count, 1 << self._model.languages.of_request(start, None))

    def _close_to(self, wording: Wording) -> list[int]:
        stems, replies = wording.content_stems, self._model.pool.replies
        shared = Counter(i for stem in stems for i in self._by_stem.get(stem, ()))
        related = sorted(i for i, n in shared.items() if n >= _MIN_SHARED_STEMS * len(stems))
        return [i for i in related if f1(wording.words, replies[i].words) >= CLOSE]

    @cached_property
    def _by_id(self) -> dict[str, int]:
        return {r.wording_id: i for i, r in enumerate(self._model.pool.replies) if r.text}

    @cached_property
    def _by_stem(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for i, reply in enumerate(self._model.pool.replies):
            for stem in reply.content_stems if reply.text else ():
                found.setdefault(stem, []).append(i)
        return found


def _replaced(template: Template, wording: str, exact: int | None, near: list[int]) -> list[int]:
    """Return the pool's replies that give way to one of a template's wordings."""
    if wording != template.text:  # It was edited away, and so in every spelling.
        return near
    same = [] if exact is None else [exact]
    if template.scope == EVERYWHERE:
        return same or near[:1]
    # A macro written for one inbox must not take a reply from the others.
    return same + near if template.origin == "mined" else []


@lru_cache(CACHED_TEMPLATES)
def _example(title: str, wording: str) -> Example:
    """Make up an example. A ranker that searches past contexts gets the template's words as one."""
    context = Context.of([Message("customer", f"{title}\n{wording}")])
    return Example(context, wording, wording, tuple(slotted_words(wording)), frozenset(), "", "")
