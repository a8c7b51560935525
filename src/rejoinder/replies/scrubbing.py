"""Taking out of a trained model every text that rested on conversations now erased."""

from collections.abc import Collection
from dataclasses import replace

from rejoinder.replies.model import ReplyModel
from rejoinder.replies.pool import Reply
from rejoinder.text.ngrams import fingerprints


def scrub(
    suggester: ReplyModel, ids: Collection[str], words: Collection[str], min_customers: int
) -> ReplyModel:
    """Keep what the conversations in `ids` support, and the ordinary words among `words`.

    A reply that goes keeps its place, empty and worth nothing, so that no index has to move.
    """
    pool = suggester.pool
    sources = [source if source in ids else "" for source in pool.sources]
    replies, worth = [], pool.worth.copy()
    for place, reply in enumerate(pool.replies):
        left = [source for source in reply.sources if sources[source]]
        if len(left) < min(len(reply.sources), min_customers):
            replies.append(Reply("", [], []))
            worth[place] = 0
        else:
            replies.append(replace(reply, sources=left))
    tail = suggester.tail and suggester.tail.supported_by(fingerprints(ids), min_customers)
    return replace(
        suggester,
        tail=tail,
        pool=replace(pool, replies=replies, sources=sources, worth=worth),
        non_name_words=suggester.non_name_words.intersection(words),
    )
