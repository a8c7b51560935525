"""Keeping phrases from bringing back, a few words at a time, what the lead has taken away."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from rejoinder.policy import Audience
from rejoinder.replies.reply_set import ReplySet
from rejoinder.text.slots import without_name_slots
from rejoinder.text.tokens import sentences, words

_RUN = 4  # words
_END = ""


class WithdrawnWording:
    """The runs of words that only a blocked, edited or out-of-scope wording has."""

    def __init__(self, reply_set: ReplySet) -> None:
        self._reply_set = reply_set
        self._runs_for = lru_cache(maxsize=32)(self._runs)

    def is_continued(self, sentence: str, added: str, audience: Audience) -> bool:
        """Say whether adding words to a sentence that was begun makes one of those runs."""
        if not (runs := self._runs_for(audience)):
            return False
        finished = sentence if sentence[-1:].isspace() else sentence[:-1]
        return not runs.isdisjoint({*_runs_in([sentence + added])} - {*_runs_in([finished])})

    def _runs(self, audience: Audience) -> set[tuple[str, ...]]:
        texts: list[str] = []
        for template in self._reply_set.policy.curation.templates:
            if template.is_curated:
                is_out = template.state == "blocked" or not template.scope.admits(*audience)
                texts += template.wordings if is_out else template.former
        if not texts:
            return set()
        shown = zip(self._reply_set.replies, self._reply_set.weights(audience), strict=True)
        return {*_runs_in(texts)} - {*_runs_in(reply.text for reply, weight in shown if weight)}


def _runs_in(texts: Iterable[str]) -> Iterator[tuple[str, ...]]:
    """Yield each sentence's runs. Its start counts as a word, and so does a short one's end."""
    for sentence in (each for text in texts for each in sentences(without_name_slots(text))):
        own = [_END, *words(sentence)]
        if 1 < len(own) < _RUN:
            yield tuple(own)
        yield from zip(*(own[i:] for i in range(_RUN)), strict=False)
