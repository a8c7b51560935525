"""A team's history as examples: every agent message, with the context that it answered."""

from collections.abc import Sequence
from dataclasses import dataclass

from rejoinder.conversation import Conversation
from rejoinder.examples.context import Context
from rejoinder.text.redaction import Redaction
from rejoinder.text.slots import slotted_words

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


@dataclass(frozen=True)
class History:
    examples: list[Example]  # oldest first
    ordinary: frozenset[str]  # the words that are not names

    @classmethod
    def of(cls, conversations: Sequence[Conversation]) -> "History":
        redaction = Redaction(conversations)
        examples = []
        for conversation, customer, replies in zip(
            conversations, redaction.customers, redaction.replies, strict=True
        ):
            messages = conversation.messages
            for position, (reply, fills) in replies.items():
                if wording := tuple(slotted_words(reply)):
                    past = messages[max(0, position - _LONGEST_PAST) : position]
                    context = Context.of(past, conversation.subject)
                    sent = messages[position].text
                    examples.append(
                        Example(context, sent, reply, wording, fills, conversation.id, customer)
                    )
        return cls(examples, redaction.ordinary)
