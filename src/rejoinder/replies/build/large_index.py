"""Building the large index from a long history, a part at a time.

Its rule is stricter than the pool's: a reply's very words must have gone to enough customers, and
no personal remark is excused as the team's trade.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rejoinder.core.arrays import Floats, Ints, Logistic
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress
from rejoinder.examples.history import Example, times_of, weights_by_age
from rejoinder.examples.withheld import Withheld
from rejoinder.privacy.remarks import remarked_on
from rejoinder.ranking.contract import DotProduct
from rejoinder.ranking.vector_search import VectorSearch
from rejoinder.replies.build.calibrating import was_useful
from rejoinder.replies.build.long_history import LongHistory
from rejoinder.replies.large_index import FILLS, LargeReplyIndex, starts_of
from rejoinder.replies.model import ReplyModel
from rejoinder.text.ngrams import fingerprints
from rejoinder.text.sameness import id_of_words

_ENCODED_AT_ONCE = 5000
_MAX_QUERIES = 500
_NEVER = Logistic([0.0] * 5, -20.0)
_USE = [("id", "i8"), ("customer", "u4"), ("source", "u4"), ("fills", "u2"), ("time", "M8[s]")]


class _Counts(NamedTuple):
    """The wordings that went to enough customers, in the order of their latest uses."""

    latest: Ints  # an index among all the examples
    ids: Ints
    log_counts: Floats
    log_recency: Floats
    fills: Ints
    sources: Ints  # in the order of their wordings
    source_counts: Ints


def build_large_index(
    history: LongHistory, model: ReplyModel, options: TrainingOptions, progress: Progress
) -> LargeReplyIndex | None:
    assert isinstance(model.ranker, DotProduct)
    progress("Counting replies", 0)
    withheld = Withheld()
    counted = _count(history, options.min_customers, withheld)
    cases = [case for case in history.held_out if case.context.awaits_reply] or history.held_out
    if not cases or not len(counted.ids):
        return None
    queries = np.array([model.query_vector(case.context) for case in cases])
    vectors = np.empty((len(counted.ids), queries.shape[1]), np.float32)
    text, lengths, languages = bytearray(), [], []
    is_safe: list[bool] = []
    for examples in _examples_at(history, counted.latest):
        done = len(is_safe)
        progress("Encoding replies", done / len(vectors))
        replies, bits = [e.reply for e in examples], model.languages.of_replies(examples)
        vectors[done : done + len(replies)] = model.ranker.points(replies, model.index)
        left_out = withheld.among(replies)
        for i, example in enumerate(examples):
            is_safe.append(i not in left_out and _is_safe(example, options.min_customers))
            if is_safe[-1]:
                text += (encoded := example.reply.encode())
                lengths.append(len(encoded))
                languages.append(bits.get(example.reply, -1))
    if not lengths:
        return None
    prior = model.calibration.response_bias * counted.log_counts + counted.log_recency
    vectors[:, -1] += prior / model.calibration.sharpness
    progress("Indexing replies", 0)
    kept = np.array(is_safe)
    index = LargeReplyIndex(
        search=VectorSearch.of(vectors[kept], queries[:_MAX_QUERIES], options.seed),
        confidence=_NEVER,
        ids=counted.ids[kept],
        text=np.frombuffer(text, np.uint8),
        text_starts=starts_of(lengths),
        fills=counted.fills[kept],
        languages=np.array(languages, np.int64),
        sources=counted.sources[kept.repeat(counted.source_counts)],
        source_starts=starts_of(counted.source_counts[kept]),
    )
    return replace(index, confidence=_calibrated(index, model, cases))


def _count(history: LongHistory, min_customers: int, withheld: Withheld) -> _Counts:
    """Count the wordings. `withheld` reads each part while it is in memory."""
    by_part = []
    for part in map(history.part, range(len(history.sizes))):
        withheld.read(part)
        by_part.append(_as_uses(part))
    uses = np.concatenate(by_part)
    ids, from_end, wording = np.unique(uses["id"][::-1], return_index=True, return_inverse=True)
    latest, wording = len(uses) - 1 - from_end, wording[::-1]
    counts = np.bincount(wording)
    customers = np.bincount(np.unique(wording << 32 | uses["customer"]) >> 32)
    kept = np.flatnonzero(customers >= min_customers)
    kept = kept[np.argsort(latest[kept])]
    fills = np.zeros(len(ids), np.uint16)
    for bit in range(len(FILLS)):  # A slot is filled if it usually could have been.
        fills[2 * np.bincount(wording, uses["fills"] >> bit & 1) > counts] |= 1 << bit
    is_kept = customers[wording] >= min_customers
    pairs = np.unique((latest[wording] << 32 | uses["source"])[is_kept])
    return _Counts(
        latest=latest[kept],
        ids=ids[kept],
        log_counts=np.log(counts[kept]),
        log_recency=np.log(np.bincount(wording, weights_by_age(uses["time"])) / counts)[kept],
        fills=fills[kept],
        sources=pairs.astype(np.uint32),
        source_counts=np.unique(pairs >> 32, return_counts=True)[1],
    )


def _as_uses(examples: list[Example]) -> np.ndarray:
    uses = np.empty(len(examples), _USE)
    uses["id"] = [int(id_of_words(example.wording), 16) for example in examples]
    uses["customer"] = fingerprints(example.customer for example in examples)
    uses["source"] = fingerprints(example.conversation for example in examples)
    uses["fills"] = [sum(1 << FILLS.index(label) for label in e.fills) for e in examples]
    uses["time"] = times_of(examples)
    return uses


def _examples_at(history: LongHistory, indexes: Ints) -> Iterator[list[Example]]:
    """Yield, in batches, the examples at these ascending indexes."""
    starts = starts_of(history.sizes)
    for number, own in enumerate(np.split(indexes, indexes.searchsorted(starts[1:-1]))):
        part, offsets = history.part(number), (own - starts[number]).tolist()
        for start in range(0, len(offsets), _ENCODED_AT_ONCE):
            yield [part[i] for i in offsets[start : start + _ENCODED_AT_ONCE]]


def _is_safe(example: Example, min_customers: int) -> bool:
    return min_customers <= 1 or not [*remarked_on(example.reply)]


def _calibrated(index: LargeReplyIndex, model: ReplyModel, cases: list[Example]) -> Logistic:
    """Fit the confidence on cases that neither the ranker nor the index has seen."""
    features: list[list[float]] = []
    outcomes: list[bool] = []
    for case in cases:
        language = model.languages.of_request(case.context, None)
        replies, described = index.nearest(model.query_vector(case.context), language)
        features += described
        outcomes += (was_useful(reply, case) for reply in replies)
    if not features:
        return _NEVER
    targets = 0.001 + 0.998 * np.array(outcomes)  # so that there is a fit even if all agree
    return Logistic.fit(np.array(features), targets)
