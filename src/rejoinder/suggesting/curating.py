"""Laying a lead's templates over a trained model, without training.

A template takes the place of the pool's reply that says the same, and so inherits the situations
in which that was sent. A wording that the pool lacks becomes a witness of its own.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rejoinder.conversation import Message
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example
from rejoinder.metrics.overlap import CLOSE, f1
from rejoinder.suggesting.guards import guarded
from rejoinder.suggesting.lookalikes import Lookalikes
from rejoinder.suggesting.pool import Reply
from rejoinder.suggesting.suggester import Suggester
from rejoinder.template import Scope, Template
from rejoinder.text.slots import IDENTIFIERS, NAMES, SLOT, slotted_words

_NEW_SHARE = 0.005  # A wording that nobody has sent yet counts as this share of the history.


def is_curated(template: Template) -> bool:
    """Mining alone changes nothing: its templates are replies of the pool."""
    is_changed = bool(template.former) or template.scope != Scope()
    return is_changed or template.origin != "mined" or template.state != "unreviewed"


def as_reply(template: Template) -> Reply:
    fills = sorted((NAMES | IDENTIFIERS).intersection(SLOT.findall(template.text)))
    is_approved = template.state == "approved"
    reply = (Reply if is_approved else guarded)(template.text, fills, [])
    return replace(reply, template=template.id)


def with_templates(
    model: Suggester, lookalikes: Lookalikes, templates: Sequence[Template]
) -> Suggester:
    """`lookalikes` searches the model's own replies."""
    replies = list(model.pool.replies)
    new: list[tuple[Template, str, Reply]] = []
    own_places = {lookalikes.same(template.text) for template in templates}
    for template in templates:
        reply, same = as_reply(template), lookalikes.same(template.text)
        if same is not None and template.origin == "mined":  # The history knows what to fill.
            reply = replace(reply, fills=replies[same].fills)
        for wording in dict.fromkeys([template.text, *template.former]):
            near = lookalikes.near_duplicates(wording)
            free = [i for i in near if i not in own_places and not replies[i].template]
            places = _taken_over(template, wording, same, free)
            for place in places:
                replies[place] = replace(reply, sources=replies[place].sources)
            if not places:
                new.append((template, wording, reply))
    model = replace(model, pool=replace(model.pool, replies=replies))
    return _with_witnesses(model, lookalikes, new) if new else model


def _taken_over(template: Template, wording: str, same: int | None, free: list[int]) -> list[int]:
    """Say which of a wording's near-duplicates give way to the template."""
    if wording != template.text:  # Edited away, and so in every spelling.
        return free
    exact = [] if same is None else [same]
    if template.scope == Scope():
        return exact or free[:1]
    # A macro written for one inbox must not take a reply from the others.
    return exact + free if template.origin == "mined" else []


def _with_witnesses(
    model: Suggester, lookalikes: Lookalikes, new: Sequence[tuple[Template, str, Reply]]
) -> Suggester:
    pool, counts = model.pool, np.exp(model.pool.reply_log_counts)
    least = max(1.0, _NEW_SHARE * float(np.exp(pool.log_counts).sum()))
    uses, log_counts, languages = [], [], []
    for template, wording, reply in new:
        # A ranker that searches past contexts is given the template's own words as one.
        context = Context.of([Message("customer", f"{template.title}\n{wording}")])
        words = tuple(slotted_words(wording))
        uses.append([Example(context, wording, wording, words, frozenset(), "", "")])
        related = lookalikes.related(reply)
        close = [i for i in related if f1(reply.words, pool.replies[i].words) >= CLOSE]
        log_counts.append(math.log(max(least, counts[close].sum())))
        languages.append(1 << model.languages.of_request(context, None))
    replies = [reply for _, _, reply in new]
    pool = pool.extended(replies, log_counts, languages)
    return replace(model, pool=pool, added=model.ranker.index(uses))
