"""Finding the replies that resemble a text, without comparing it with them all."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property, lru_cache

from rejoinder.replies.paraphrases import are_near_duplicates
from rejoinder.replies.pool import Reply


class NearDuplicateIndex:
    def __init__(self, replies: Sequence[Reply]) -> None:
        self._replies = replies
        # Each change to the curation asks about every template again.
        self.near_duplicates = lru_cache(maxsize=25_000)(self._near_duplicates)

    def same(self, reply: Reply) -> int | None:
        """Return the place of the reply with these very words."""
        return self._places.get(reply.wording_id)

    def related(self, reply: Reply) -> list[int]:
        """Return, in order, the places of the replies that have much of this one's gist."""
        shared = Counter(
            place for stem in reply.content_stems for place in self._postings.get(stem, ())
        )
        return sorted(
            place for place, count in shared.items() if count >= 0.4 * len(reply.content_stems)
        )

    def near_duplicates_of(self, reply: Reply) -> list[int]:
        """Return, in order, the places of the replies that say what this one says."""
        places = self._by_substance.get(reply.substance.key, ())
        return [place for place in places if are_near_duplicates(reply, self._replies[place])]

    def _near_duplicates(self, text: str) -> list[int]:
        return self.near_duplicates_of(Reply(text, [], [])) if self._replies else []

    @cached_property
    def _places(self) -> dict[str, int]:
        return {reply.wording_id: i for i, reply in enumerate(self._replies) if reply.text}

    @cached_property
    def _by_substance(self) -> dict[Hashable, list[int]]:
        found: dict[Hashable, list[int]] = {}
        for place, reply in enumerate(self._replies):
            if reply.text:
                found.setdefault(reply.substance.key, []).append(place)
        return found

    @cached_property
    def _postings(self) -> dict[str, list[int]]:
        postings: dict[str, list[int]] = {}
        for place, reply in enumerate(self._replies):
            for stem in reply.content_stems if reply.text else ():
                postings.setdefault(stem, []).append(place)
        return postings
