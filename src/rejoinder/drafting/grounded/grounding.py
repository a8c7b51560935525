"""What one request's draft may rest on. All of it is what the agent who asks may see."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

from rejoinder.answers.finder import Finder
from rejoinder.answers.framing import unframed
from rejoinder.answers.question import is_question, read_reply
from rejoinder.answers.voice import Frame
from rejoinder.core.answer import Answers
from rejoinder.core.conversation import Request
from rejoinder.core.draft import DraftSource
from rejoinder.drafting.grounded.facts import facts_in
from rejoinder.replies.query import Query
from rejoinder.replies.suggest import Suggester
from rejoinder.text.language_id import guess_language
from rejoinder.text.slots import NAMES, SLOT
from rejoinder.text.tokens import clip, words

_LIKELY_REPLIES = 40
_EXAMPLES, _MIN_EXAMPLE_WORDS, _MAX_EXAMPLE_WORDS = 3, 6, 30
_READ_LENGTH = 600
_FULL, _LENGTH_POWER = 120, 0.3  # words; twice as many weigh 23% more


class Grounding:
    """`found` has the request's past answers and articles. Each part is worked out once."""

    def __init__(
        self, request: Request, found: Answers, finder: Finder, suggester: Suggester
    ) -> None:
        self.request, self.policy = request, suggester.policy
        self._found, self._finder, self._suggester = found, finder, suggester
        self._query = Query(replace(request, typed=None), suggester.reply_set)
        self.audience = self._query.audience

    @cached_property
    def answers(self) -> list[DraftSource]:
        """The templates and past answers, best first."""
        if self.policy.rules.approved_only:
            return [*self._templates()]
        return sorted([*self._templates(), *self._tickets()], key=_worth, reverse=True)

    @cached_property
    def articles(self) -> list[DraftSource]:
        return [] if self.policy.rules.approved_only else [*self._articles()]

    @property
    def lacks_index(self) -> bool:
        """Whether no past answers are indexed, as before the first training."""
        return not len(self._finder.index)

    def frame(self, text: str) -> Frame:
        """Return the greeting and the sign-off for a reply in a text's language."""
        agents = [message.author for message in self.request.messages if message.role == "agent"]
        agent = self.request.agent or next(reversed(agents), None)
        language = guess_language(words(clip(text, _READ_LENGTH)))
        usual = self._finder.voice.frame(language, agent, not agents)
        return Frame(*(self.fill(part, NAMES) if self.allows(part) else "" for part in usual))

    def clarifying_question(self) -> str | None:
        """Return the team's commonest question of those that fit here and are not yet asked."""
        said = " ".join(m.text for m in self.request.messages if m.role == "agent")
        likely = self._query.likeliest(_LIKELY_REPLIES) if self._query.is_on_topic else ()
        for reply in sorted(likely, key=lambda reply: -len(reply.sources)):
            if _clarifies(question := unframed(reply.text)) and question not in said:
                return self.fill(question, reply.fills)
        return None

    def examples(self) -> list[str]:
        """Return a few of the team's stock replies, which show its voice and state no fact."""
        likely = self._query.likeliest(_LIKELY_REPLIES)
        return [
            text
            for text in dict.fromkeys(unframed(reply.text) for reply in likely if not reply.check)
            if _MIN_EXAMPLE_WORDS <= len(words(text)) <= _MAX_EXAMPLE_WORDS and not facts_in(text)
        ][:_EXAMPLES]

    def allows(self, text: str) -> bool:
        return not text.strip() or self.policy.allows(text.strip(), self.audience)

    def fill(self, text: str, labels: Collection[str]) -> str:
        """Put this conversation's details in the slots with these labels."""
        return self._query.fill_text(text, set(labels).intersection(SLOT.findall(text)))

    def _templates(self) -> Iterator[DraftSource]:
        """Yield the templates that would be suggested, if they say something."""
        if not self.policy.templates:
            return
        for suggestion in self._suggester.answer(self._query):
            template, content = (
                self.policy.templates.get(suggestion.id),
                read_reply(unframed(suggestion.text)),
            )
            if template and not content.only_asks:
                text, confidence = suggestion.text, suggestion.confidence
                yield DraftSource("template", template.id, template.title, text, confidence)

    def _tickets(self) -> Iterator[DraftSource]:
        for each in self._found.tickets:
            text = self.fill(each.text, self._finder.index.fills(each.id))
            where = each.url, each.conversation
            yield DraftSource("ticket", each.id, each.question, text, each.confidence, *where)

    def _articles(self) -> Iterator[DraftSource]:
        for each in self._found.articles:
            if not each.internal:  # It is never linked or quoted to a customer.
                yield DraftSource(
                    "article", each.id, each.title, each.passage, each.confidence, each.url
                )


def _worth(source: DraftSource) -> float:
    """Weigh a source. Of two that are about as sure, the fuller makes the better draft."""
    length = _FULL if source.kind == "template" else min(len(words(source.text)), _FULL)
    return float(source.confidence * length**_LENGTH_POWER)


def _clarifies(text: str) -> bool:
    """Say whether a reply only asks, and about the problem: not for a name or a number."""
    content = read_reply(text)
    return (
        is_question(text)
        and content.words > 0
        and not (content.stated_words or content.asks_for_details)
    )
