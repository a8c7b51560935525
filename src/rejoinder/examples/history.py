"""A team's history as examples: every agent message, with the context that it answered."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rejoinder.core.conversation import Conversation
from rejoinder.core.rules import DEFAULT_PRIVACY, MIN_CUSTOMERS, Privacy
from rejoinder.examples.context import Context
from rejoinder.privacy.redaction import Redaction
from rejoinder.text.meaning import is_pleasantry
from rejoinder.text.slots import SLOT, slotted_words
from rejoinder.text.tokens import paragraphs

_LONGEST_PAST = 200  # messages; keeps the cost of an endless thread linear


@dataclass(frozen=True, slots=True)
class Example:
    context: Context
    sent: str  # as the agent sent it
    reply: str  # with slots
    wording: tuple[str, ...]  # the reply's words and slots: equal for identical replies
    fills: frozenset[str]  # the slots that the conversation could have filled
    conversation: str
    customer: str
    agent: str | None = None
    time: str | None = None
    is_paragraph: bool = False  # a part of a longer reply, which is an example too


@dataclass(frozen=True)
class History:
    examples: list[Example]  # oldest first
    non_name_words: frozenset[str]  # the words that are not names

    @classmethod
    def of(
        cls,
        conversations: Sequence[Conversation],
        customers: Sequence[str] = (),
        privacy: Privacy = DEFAULT_PRIVACY,
    ) -> "History":
        """`customers` has a key for each conversation, if a longer history has shown them."""
        redaction = Redaction(conversations, customers, privacy)
        examples = []
        for conversation, customer, replies in zip(
            conversations, redaction.customers, redaction.replies, strict=True
        ):
            for position, (reply, fills) in replies.items():
                if wording := tuple(slotted_words(reply)):
                    message = conversation.messages[position]
                    past = conversation.messages[max(0, position - _LONGEST_PAST) : position]
                    example = Example(
                        context=Context.of(past, conversation.subject),
                        sent=message.text,
                        reply=reply,
                        wording=wording,
                        fills=fills,
                        conversation=conversation.id,
                        customer=customer,
                        agent=message.author or message.contact,
                        time=message.time or conversation.started,
                    )
                    examples.append(example)
        return cls(list(_with_paragraphs(examples)), redaction.non_name_words)


def _with_paragraphs(examples: Sequence[Example]) -> Iterator[Example]:
    """Follow each e-mail that is not canned as a whole by those of its paragraphs that recur.

    A paragraph's context has the ones before it, as if they had been sent one by one.
    """
    repeats = Counter(example.wording for example in examples)
    parts = [_paragraphs(e) if repeats[e.wording] < MIN_CUSTOMERS else [] for e in examples]
    repeats.update(part.wording for own in parts for part in own)
    for example, own in zip(examples, parts, strict=True):
        yield example
        context = example.context
        for part in own:
            if repeats[part.wording] > 1 and not is_pleasantry(part.reply):
                yield replace(part, context=context)
                context = context.followed_by(part.sent)


def _paragraphs(example: Example) -> list[Example]:
    if len(replies := paragraphs(example.reply)) < 2:
        return []
    if len(sent := paragraphs(example.sent)) != len(replies):  # A slot spans two of them.
        sent = replies
    return [
        replace(
            example,
            sent=as_sent,
            reply=reply,
            wording=wording,
            fills=example.fills.intersection(SLOT.findall(reply)),
            is_paragraph=True,
        )
        for as_sent, reply in zip(sent, replies, strict=True)
        if (wording := tuple(slotted_words(reply)))
    ]
