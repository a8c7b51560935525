"""Noticing that a customer has raised a subject on which no canned reply will do."""

from collections.abc import Sequence
from functools import lru_cache

from rejoinder.core.conversation import Request
from rejoinder.core.rules import StopTopic
from rejoinder.text.phrases import Phrases

_compiled = lru_cache(maxsize=100)(Phrases)


class StopTopics:
    def __init__(self, topics: Sequence[StopTopic]) -> None:
        self._topics = [(topic, _compiled(topic.phrases, inflected=True)) for topic in topics]

    def raised_in(self, request: Request) -> list[StopTopic]:
        """Read all that the customer wrote: an injury is still one three messages later."""
        if not self._topics:
            return []
        texts = [request.subject or "", *(m.text for m in request.messages if m.role == "customer")]
        return [topic for topic, phrases in self._topics if any(map(phrases.found_in, texts))]
