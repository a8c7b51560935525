"""Laying a lead's templates over a trained model, without training.

A template takes the place of the pool's reply that says the same, and so inherits the situations
in which that was sent. A wording that the pool lacks becomes a witness of its own.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from rejoinder.core.arrays import Arrays, Floats
from rejoinder.core.conversation import Message
from rejoinder.core.incremental import Memo, shards
from rejoinder.core.template import CACHED_TEMPLATES, EVERYWHERE, Template
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example
from rejoinder.metrics.overlap import CLOSE, f1
from rejoinder.replies.guards import guarded
from rejoinder.replies.lookalikes import NearDuplicateIndex
from rejoinder.replies.model import ReplyModel
from rejoinder.replies.pool import Reply
from rejoinder.text.slots import IDENTIFIERS, NAMES, SLOT, slotted_words

_NEW_SHARE = 0.005  # A wording that nobody has sent yet counts as this share of the history.
_LANGUAGE_LENGTH = 150  # characters that tell a template's language


def is_curated(template: Template) -> bool:
    """Mining alone changes nothing: its templates are replies of the pool."""
    if template.origin != "mined" or template.state != "unreviewed":
        return True
    return bool(template.former) or template.scope != EVERYWHERE


def as_reply(template: Template) -> Reply:
    """Return the same object while the template is unchanged, with all that it has worked out."""
    return _as_reply(template.id, template.text, template.state == "approved")


@lru_cache(CACHED_TEMPLATES)
def _as_reply(key: str, text: str, is_approved: bool) -> Reply:
    fills = sorted((NAMES | IDENTIFIERS).intersection(SLOT.findall(text)))
    return replace((Reply if is_approved else guarded)(text, fills, []), template=key)


@lru_cache(CACHED_TEMPLATES)
def as_wording(text: str) -> Reply:
    """Return a template's present or former wording as a reply, to compare it with others."""
    return Reply(text, [], [])


@dataclass(frozen=True)
class CuratedModel(ReplyModel):
    """A model whose pool ends with the witnesses that templates brought."""

    new_indexes: Sequence[Arrays] = ()  # of those witnesses, a shard each

    def scores(self, context: Context) -> Floats:
        indexes = self.index, *self.new_indexes
        return np.concatenate([self.ranker.search(context, index) for index in indexes])


class _NewWording(NamedTuple):
    title: str
    wording: str
    text: str  # what is suggested for it


class _Witness(NamedTuple):
    example: Example
    log_count: float
    languages: int


class Overlay:
    """Lays one library after another over a model, and indexes only the wordings that are new."""

    def __init__(self, model: ReplyModel, lookalikes: NearDuplicateIndex) -> None:
        """`lookalikes` searches the model's own replies."""
        self._model, self._lookalikes = model, lookalikes
        self._witnesses = Memo(partial(_witness, model, lookalikes))
        self._indexes = Memo(partial(_index, model))
        self._latest: tuple[Sequence[Template], ReplyModel] = [], model

    def apply(self, templates: Sequence[Template]) -> ReplyModel:
        if (latest := self._latest)[0] != templates:
            self._latest = latest = templates, self._laid_over(templates)
        return latest[1]

    def _laid_over(self, templates: Sequence[Template]) -> ReplyModel:
        model, lookalikes = self._model, self._lookalikes
        replies, added, wordings = list(model.pool.replies), [], []
        sames = [lookalikes.same(as_reply(template)) for template in templates]
        own_places = set(sames)
        for template, same in zip(templates, sames, strict=True):
            reply = as_reply(template)
            if same is not None and template.origin == "mined":  # The history knows what to fill.
                reply = replace(reply, fills=replies[same].fills)
            for wording in dict.fromkeys([template.text, *template.former]):
                near = lookalikes.near_duplicates(wording)
                free = [i for i in near if i not in own_places and not replies[i].template]
                places = _taken_over(template, wording, same, free)
                for place in places:
                    replies[place] = replace(reply, sources=replies[place].sources)
                if not places:
                    added.append(reply)
                    wordings.append(_NewWording(template.title, wording, template.text))
        pool, indexes = replace(model.pool, replies=replies), []
        if added:
            examples, log_counts, languages = zip(*self._witnesses(wordings), strict=True)
            pool = pool.extended(added, log_counts, languages)
            indexes = self._indexes(shards(examples, lambda example: example.reply))
        parts = {field.name: getattr(model, field.name) for field in fields(model)}
        return replace(CuratedModel(**parts), pool=pool, new_indexes=indexes)


def _taken_over(template: Template, wording: str, same: int | None, free: list[int]) -> list[int]:
    """Say which of a wording's near-duplicates give way to the template."""
    if wording != template.text:  # Edited away, and so in every spelling.
        return free
    exact = [] if same is None else [same]
    if template.scope == EVERYWHERE:
        return exact or free[:1]
    # A macro written for one inbox must not take a reply from the others.
    return exact + free if template.origin == "mined" else []


def _index(model: ReplyModel, examples: tuple[Example, ...]) -> Arrays:
    return model.ranker.index([[example] for example in examples])


def _witness(model: ReplyModel, lookalikes: NearDuplicateIndex, new: _NewWording) -> _Witness:
    pool, reply, example = model.pool, as_wording(new.text), _example(new.title, new.wording)
    related = lookalikes.related(reply)
    close = [i for i in related if f1(reply.words, pool.replies[i].words) >= CLOSE]
    count = float(np.exp(pool.reply_log_counts[close]).sum()) if close else 0
    log_count = math.log(max(1.0, _NEW_SHARE * pool.total_count, count))
    start = example.context._replace(latest=(new.wording[:_LANGUAGE_LENGTH], new.title), opening=())
    return _Witness(example, log_count, 1 << model.languages.of_request(start, None))


@lru_cache(CACHED_TEMPLATES)
def _example(title: str, wording: str) -> Example:
    """A ranker that searches past contexts is given the template's own words as one."""
    context = Context.of([Message("customer", f"{title}\n{wording}")])
    return Example(context, wording, wording, tuple(slotted_words(wording)), frozenset(), "", "")
