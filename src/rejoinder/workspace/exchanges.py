"""A ticket as questions and answers."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from rejoinder.core.conversation import Conversation, Message, Request
from rejoinder.helpdesks.contract import Ticket
from rejoinder.privacy.customers import ways_to_name
from rejoinder.privacy.tidying import is_automatic, tidy


class Exchange(NamedTuple):
    asked: dict[str, int]  # the places of a run of the customer's messages, by their keys
    answer: Message | None  # the first by an agent after them; a bot's does not count

    @property
    def last(self) -> str:
        return next(reversed(self.asked))


@dataclass(frozen=True)
class Thread:
    ticket: Ticket
    conversation: Conversation  # cleaned and masked, without automatic replies
    exchanges: list[Exchange]

    @classmethod
    def of(cls, ticket: Ticket) -> Self:
        given = zip(ticket.message_keys, ticket.conversation.messages, strict=True)
        keys = [key for key, message in given if not is_automatic(message)]
        conversation = tidy(ticket.conversation, lambda: None)
        exchanges: list[Exchange] = []
        asked: dict[str, int] = {}
        for place, (key, message) in enumerate(zip(keys, conversation.messages, strict=True)):
            if message.role == "customer":
                asked[key] = place
            elif message.role == "agent" and asked:
                exchanges.append(Exchange(asked, message))
                asked = {}
        return cls(ticket, conversation, exchanges + ([Exchange(asked, None)] if asked else []))

    @property
    def waiting(self) -> Exchange | None:
        """The exchange that wants an answer now."""
        is_waiting = self.ticket.is_open and self.exchanges and not self.exchanges[-1].answer
        return self.exchanges[-1] if is_waiting else None

    def request(self, exchange: Exchange) -> Request:
        """Return the conversation as it stood at the customer's last message of an exchange."""
        whole, answer = self.conversation, exchange.answer
        past = whole.messages[: exchange.asked[exchange.last] + 1]
        agent = answer.author if answer else self.ticket.assignee
        return Request(past, whole.subject, agent, whole.language, inbox=whole.inbox, id=whole.id)

    def owner(self, exchange: Exchange) -> Conversation:
        """Return just what `forget` needs to tell whose an exchange is, and how old."""
        asked = replace(
            self.conversation.messages[exchange.asked[exchange.last]], text="", raw=None
        )
        names = (Message("customer", "", name) for name in sorted(ways_to_name(self.conversation)))
        return Conversation(self.conversation.id, (asked, *names))
