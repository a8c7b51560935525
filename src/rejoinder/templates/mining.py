"""Mining a short library of templates from a model's replies, after Lu et al. 2017."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from rejoinder.core.arrays import Floats
from rejoinder.core.errors import InputError
from rejoinder.core.options import check_seed
from rejoinder.core.progress import Progress, unwatched
from rejoinder.core.template import MAX_TEMPLATES, Template
from rejoinder.examples.history import Example
from rejoinder.replies.model import ReplyModel
from rejoinder.reply import Reply
from rejoinder.templates.selection import Cover, Pick
from rejoinder.templates.titles import titles
from rejoinder.templates.usage import said_by, summarise, uses
from rejoinder.text.sameness import NearDuplicateIndex
from rejoinder.text.slots import slotted_words

_MAX_CHOSEN = 200  # unless a count is given; a lead can review about this many at once
_MIN_GAIN = 1.5  # messages
_MIN_SHARE = 0.001  # of what the earlier templates cover
_PATIENCE = 5
_CLUSTERS_PER_TEMPLATE = 8
_MAX_CLUSTERS = 2500
_MAX_OWN = 10
_MIN_OWN_USES = 3


def mine(
    examples: Sequence[Example],
    model: ReplyModel,
    *,
    count: int | None = None,
    seed: int = 0,
    progress: Progress = unwatched,
) -> list[Template]:
    """Return the team's templates, most used first.

    Without a count, the library ends where another template would cover little more.
    """
    if count is not None and not 1 <= count <= MAX_TEMPLATES:
        raise InputError(f"--count is {count}; use a number from 1 to {MAX_TEMPLATES:,}.")
    replies, vectors = _showable(model, seed)
    if not replies or not examples:
        return []
    progress("Comparing replies", 0)
    cover = Cover(replies, examples)
    progress("Clustering", 0)
    central = _central(replies, vectors, cover, count or _MAX_CHOSEN, seed)
    progress("Choosing templates", 0)
    if count is None:
        chosen = list(islice(_while_worthwhile(_distinct(replies, cover, central)), _MAX_CHOSEN))
    else:
        others = set(range(len(replies))).difference(central)
        picks = _distinct(replies, cover, central, others)
        chosen = [pick.reply for pick in islice(picks, count)]
        # Only a count that the pool cannot otherwise meet lets near-duplicates in.
        spare = cover.best_first(set(range(len(replies))).difference(chosen))
        chosen += [pick.reply for pick in islice(spare, count - len(chosen))]
    progress("Counting uses", 0)
    templates = _described([replies[index] for index in chosen], examples)
    return sorted(templates, key=lambda template: -template.usage.count)


def mine_own(
    examples: Sequence[Example], model: ReplyModel, team: Sequence[Template], *, seed: int = 0
) -> list[Template]:
    """Return each agent's private templates: what they often send and `team` does not say.

    A reply has one owner, the agent who sends that very wording most.
    """
    replies, vectors = _showable(model, seed)
    by_agent: dict[str, list[Example]] = {}
    senders: dict[tuple[str, ...], Counter[str]] = {}
    for example in examples:
        if example.agent:
            by_agent.setdefault(example.agent, []).append(example)
            senders.setdefault(example.wording, Counter())[example.agent] += 1
    said, taken = set().union(*said_by(team, replies)), {template.id for template in team}
    indexes: dict[str, list[int]] = {}
    for index, reply in enumerate(replies):
        sent = senders.get(tuple(slotted_words(reply.text)))
        if sent and index not in said and reply.id not in taken:
            indexes.setdefault(max(sent, key=sent.__getitem__), []).append(index)
    chosen: list[tuple[str, Reply]] = []
    for agent, own in sorted(indexes.items()):
        theirs = [replies[index] for index in own]
        cover = Cover(theirs, by_agent[agent])
        central = _central(theirs, vectors[own], cover, _MAX_OWN, seed)
        picks = islice(_distinct(theirs, cover, central), _MAX_OWN)
        chosen += [(agent, theirs[pick.reply]) for pick in picks]
    templates = _described([reply for _, reply in chosen], examples)
    return [
        replace(template, owner=agent)
        for (agent, _), template in zip(chosen, templates, strict=True)
        if template.usage.by_agent.get(agent, 0) >= _MIN_OWN_USES
    ]


def _showable(model: ReplyModel, seed: int) -> tuple[list[Reply], Floats]:
    """Return the replies that the privacy rules allow, and their vectors."""
    check_seed(seed)
    if "vectors" not in model.index:
        raise InputError(
            "This model has no reply encoder, which mining templates needs. Train the default "
            "model with `rejoinder train`, and mine with that."
        )
    pool = model.pool
    kept = np.flatnonzero(pool.weights > 0)
    return [pool.replies[i] for i in kept], model.index["vectors"][pool.wording_of[kept]]


def _central(
    replies: Sequence[Reply], vectors: Floats, cover: Cover, wanted: int, seed: int
) -> list[int]:
    """Return the central reply of each cluster."""
    # More clusters than are wanted, since different answers to a question lie close together.
    count = min(_CLUSTERS_PER_TEMPLATE * wanted, _MAX_CLUSTERS)
    return [group.central for group in cluster(replies, vectors, cover.reply_weights, count, seed)]


def _distinct(replies: Sequence[Reply], cover: Cover, *tiers: Iterable[int]) -> Iterator[Pick]:
    """Pick from each tier in turn, merging near-duplicates into the earlier pick."""
    near = NearDuplicateIndex(replies)
    picked: set[int] = set()
    for tier in tiers:
        for pick in cover.best_first(tier):
            if picked.isdisjoint(near.find(replies[pick.reply])):
                picked.add(pick.reply)
                cover.add(pick.reply)
                yield pick


def _while_worthwhile(picks: Iterator[Pick]) -> Iterator[int]:
    """Yield the picks that add enough, until several in a row do not.

    One slight pick is not the end, since its prior may have put it before a larger one.
    """
    covered, slight = 0.0, 0
    for index, gain in picks:
        if not covered or gain >= max(_MIN_GAIN, _MIN_SHARE * covered):
            covered, slight = covered + gain, 0
            yield index
        elif (slight := slight + 1) == _PATIENCE:
            return


def _described(replies: Sequence[Reply], examples: Sequence[Example]) -> list[Template]:
    named = zip(replies, titles([reply.text for reply in replies]), strict=True)
    templates = [Template(reply.id, reply.text, title) for reply, title in named]
    return [
        replace(
            template,
            usage=summarise(sent),
            is_paragraph=2 * sum(example.is_paragraph for example in sent) > len(sent),
        )
        for template, sent in zip(templates, uses(templates, examples), strict=True)
    ]


class Cluster(NamedTuple):
    central: int  # the member nearest the centre
    members: list[int]


def cluster(
    replies: Sequence[Reply], vectors: Floats, weights: Floats, count: int, seed: int
) -> list[Cluster]:
    """Form about `count` clusters, and split those whose members differ in negation or number."""
    groups: dict[object, list[int]] = {}
    for index, label in enumerate(_labels(vectors, weights, count, seed)):
        groups.setdefault((label, replies[index].negations_and_numbers), []).append(index)
    clusters = []
    for members in groups.values():
        centre = np.average(vectors[members], axis=0, weights=weights[members])
        nearest = np.linalg.norm(vectors[members] - centre, axis=1).argmin()
        clusters.append(Cluster(members[nearest], members))
    return clusters


def _labels(vectors: Floats, weights: Floats, count: int, seed: int) -> Sequence[int]:
    if count >= len(vectors):
        return range(len(vectors))
    from sklearn.cluster import MiniBatchKMeans  # Suggesting must not pay for this import.

    # Without reassignment, which would give up the small clusters of rare subjects.
    k_means = MiniBatchKMeans(
        count, init="k-means++", n_init=1, reassignment_ratio=0, random_state=seed
    )
    return list(k_means.fit_predict(vectors, sample_weight=weights))
