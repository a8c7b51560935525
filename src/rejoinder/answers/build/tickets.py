"""A history as tickets, answered or not, with details cut as they are from past answers."""

from collections.abc import Iterable, Sequence

from rejoinder.answers.build.redaction import ReferenceRedaction
from rejoinder.answers.framing import unframed, unsigned
from rejoinder.answers.question import (
    MAX_MESSAGES,
    MAX_QUESTION_LENGTH,
    Question,
    is_request,
    runs,
    shortened,
)
from rejoinder.core.conversation import Conversation, Message
from rejoinder.core.rules import MIN_CUSTOMERS, Privacy
from rejoinder.privacy.rare_words import RareWords
from rejoinder.privacy.redaction import FinderCache


class Tickets:
    """Redacts the parts of a history that are asked for. A ticket is named by its index."""

    def __init__(
        self,
        conversations: Sequence[Conversation],
        privacy: Privacy,
        public: Iterable[str],
        finders: FinderCache | None = None,
    ) -> None:
        """`public` has texts that anyone may read, such as articles."""
        self.conversations, self.privacy, self.public = conversations, privacy, [*public]
        self._redaction = ReferenceRedaction(conversations, (), privacy, self.public, finders)
        self.customers = self._redaction.customers
        self.min_customers = max(privacy.min_customers, MIN_CUSTOMERS)
        self.rare_words = RareWords(conversations, self.customers, self.min_customers, self.public)

    def opening(self, ticket: int) -> str:
        """Return the subject and the first request."""
        conversation = self.conversations[ticket]
        messages: list[Message] = []
        for role, run in runs(conversation.messages[:MAX_MESSAGES]):
            said = [self.asked(ticket, m.text) for m in run] if role == "customer" else []
            messages += (Message("customer", text) for text in said)
            if is_request("\n".join(said)):
                break
        subject = conversation.subject and self.asked(ticket, shortened(conversation.subject))
        return Question.of(messages, subject).opening

    def asked(self, ticket: int, text: str) -> str:
        """Redact what a ticket's customer wrote."""
        return unsigned(self._redaction.question(ticket, shortened(text, MAX_QUESTION_LENGTH)))

    def sent(self, ticket: int, text: str) -> str:
        """Redact one of the agents' messages in a ticket."""
        return unframed(self._redaction.answer(ticket, text))
