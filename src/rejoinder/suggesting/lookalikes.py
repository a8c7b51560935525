"""Finding the replies that resemble a text, without comparing it with them all."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache

from rejoinder.suggesting.paraphrases import are_near_duplicates
from rejoinder.suggesting.pool import Reply, reply_id


class Lookalikes:
    def __init__(self, replies: Sequence[Reply]) -> None:
        self._replies = replies
        # Each change to the curation asks about every template again.
        self.near_duplicates = lru_cache(maxsize=25_000)(self._near_duplicates)

    def same(self, text: str) -> int | None:
        """Return the place of the reply with these very words."""
        return self._places.get(reply_id(text))

    def related(self, reply: Reply) -> list[int]:
        """Return, in order, the places of the replies that have much of this one's gist."""
        shared = Counter(place for stem in reply.gist for place in self._postings.get(stem, ()))
        return sorted(place for place, count in shared.items() if count >= 0.4 * len(reply.gist))

    def _near_duplicates(self, text: str) -> list[int]:
        reply = Reply(text, [], [])
        return [i for i in self.related(reply) if are_near_duplicates(reply, self._replies[i])]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {reply_id(reply.text): i for i, reply in enumerate(self._replies) if reply.text}

    @cached_property
    def _postings(self) -> dict[str, list[int]]:
        postings: dict[str, list[int]] = {}
        for place, reply in enumerate(self._replies):
            for stem in reply.gist if reply.text else ():
                postings.setdefault(stem, []).append(place)
        return postings
