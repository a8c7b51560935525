"""Building the reply pool from examples."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rejoinder.arrays import Floats, SparseRows
from rejoinder.examples.history import Example
from rejoinder.examples.recency import recency
from rejoinder.metrics.overlap import CLOSE, numbered, similar_pairs
from rejoinder.suggesting.guards import guarded
from rejoinder.suggesting.paraphrases import find_paraphrases
from rejoinder.suggesting.pool import Pool, Reply, worth_of
from rejoinder.text.slots import slotted_words

MOST_WITNESSES = 30_000
_SOFT_EDGE = {0.52: 0.15, CLOSE - 0.002: 0.3, CLOSE - 0.001: 0.9, 0.8: 1.0}  # F1 -> closeness


def witnesses(examples: Sequence[Example]) -> list[list[Example]]:
    """Group examples by wording: commonest first, then newest, each led by its usual spelling."""
    groups: dict[tuple[str, ...], list[Example]] = {}
    for example in reversed(examples):
        groups.setdefault(example.wording, []).append(example)
    uses = sorted(groups.values(), key=len, reverse=True)[:MOST_WITNESSES]
    for group in uses:
        spellings = Counter(example.reply for example in group)
        group.sort(key=lambda example: -spellings[example.reply])
    return uses


def build_pool(
    uses: Sequence[Sequence[Example]],
    admitted: Sequence[int],
    languages: Mapping[str, int],
    vectors: Floats | None,
) -> Pool:
    """`languages` gives each reply's languages, as bits. `vectors` has a row for each witness."""
    sources: dict[str, int] = {}
    replies = []
    for examples in (uses[i] for i in admitted):
        fills = Counter(label for example in examples for label in example.fills)
        used_in = {sources.setdefault(e.conversation, len(sources)) for e in examples}
        usual = sorted(label for label, count in fills.items() if 2 * count > len(examples))
        replies.append(guarded(examples[0].reply, usual, sorted(used_in)))
    return Pool(
        replies=replies,
        sources=list(sources),
        witness_of=np.array(admitted, np.int32),
        worth=worth_of(replies),
        stances=np.array([reply.stance for reply in replies], np.int8),
        log_counts=np.log([len(examples) for examples in uses], dtype=np.float32),
        log_recency=np.zeros(len(uses), np.float32),
        languages=np.array([languages.get(examples[0].reply, -1) for examples in uses], np.int64),
        closeness=SparseRows.from_scipy(closeness([examples[0] for examples in uses], replies)),
        paraphrases=find_paraphrases(replies, None if vectors is None else vectors[list(admitted)]),
    )


def log_recency(uses: Sequence[Sequence[Example]]) -> Floats:
    """Return the log of the mean weight of each witness's uses."""
    sizes = np.array([*map(len, uses)])
    weights = recency([example for examples in uses for example in examples])
    return np.asarray(np.log(np.add.reduceat(weights, sizes.cumsum() - sizes) / sizes), np.float32)


def closeness(sent: Sequence[Example], replies: Sequence[Reply]) -> Any:
    """Return a SciPy matrix [sent, replies], from 0 to 1: could the reply have stood in?

    A witness is only a sample of how its thought may be worded, so the edge at CLOSE is soft.
    """
    shown = [
        numbered(w for w in slotted_words(reply.text) if w[0] != "[" or w[1:-1] in reply.fills)
        for reply in replies
    ]
    pairs = similar_pairs([numbered(example.wording) for example in sent], shown, min(_SOFT_EDGE))
    pairs.data = np.interp(pairs.data, [*_SOFT_EDGE], [*_SOFT_EDGE.values()])
    return pairs
