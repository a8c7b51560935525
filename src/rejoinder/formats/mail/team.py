"""Tell the team's mail from its customers'."""

import re
from collections.abc import Iterable, Iterator

from rejoinder.core.conversation import Role
from rejoinder.formats.mail.letters import MailHeaders, Person

# Anyone can have an address at these, so sharing one makes no colleague.
_PROVIDERS = re.compile(
    r"(?:gmail|googlemail|outlook|hotmail|live|msn|yahoo|ymail|aol|icloud|me|mac|proton(?:mail)?|pm"
    r"|gmx|web|mail|email|t-online|freenet|posteo|orange|wanadoo|free|laposte|libero|wp|o2|onet"
    r"|interia|seznam|yandex|zoho|fastmail|qq|163|126|naver|uol|bol|comcast|btinternet)"
    r"(?:\.com?)?\.[a-z]{2,3}"
)


class Team:
    def __init__(self, agents: Iterable[str]) -> None:
        """Each agent is an address, a name, or a domain, which includes its subdomains."""
        self._agents = {agent.strip().lower().lstrip("*@") for agent in agents} - {""}
        self._subdomains = tuple(f".{agent}" for agent in self._agents)
        domains = {agent.partition("@")[2] for agent in self._agents} - {""}
        self._domains = {domain for domain in domains if not _PROVIDERS.fullmatch(domain)}

    def __contains__(self, person: Person) -> bool:
        return person.domain.endswith(self._subdomains) or not self._agents.isdisjoint(
            (person.address, person.domain, person.name.lower())
        )

    def author(self, letter: MailHeaders) -> Person:
        """A contact form writes from the team to the team, with the customer as Reply-To."""
        if letter.reply_to and letter.reply_to not in self and self._is_internal(letter):
            return letter.reply_to
        return letter.sender

    def role(self, letter: MailHeaders) -> Role:
        if self.author(letter) not in self:
            return "customer"
        return "note" if self._is_internal(letter) else "agent"

    def roles(self, thread: Iterable[MailHeaders]) -> Iterator[Role]:
        """Mail with a third party, such as a forward to a courier and its answer, is a note."""
        customers: set[str] = set()
        third_parties: set[str] = set()
        requester: Person | None = None
        for letter in thread:
            role, author = self.role(letter), self.author(letter)
            outside = {person.address for person in letter.recipients if person not in self}
            if role == "customer" and requester and self._is_colleague(author, requester):
                is_reply = any(person.domain == requester.domain for person in letter.recipients)
                role = "agent" if is_reply else "note"
            elif role == "customer" and author.address in third_parties:
                role = "note"
            elif role == "customer":
                requester = requester or author
                customers |= {author.address, (letter.reply_to or author).address, *outside}
            elif not customers:
                customers |= outside
            elif outside and customers.isdisjoint(outside):
                role = "note"
                third_parties |= outside
            yield role

    def customer(self, letter: MailHeaders) -> str | None:
        people = (self.author(letter), *letter.recipients)
        return next((person.address for person in people if person not in self), None)

    def _is_colleague(self, person: Person, requester: Person) -> bool:
        """On a help desk for a firm's own staff, the customers share the team's domain too."""
        return person.domain in self._domains and requester.domain not in self._domains

    def _is_internal(self, letter: MailHeaders) -> bool:
        people = (letter.sender, *letter.recipients)
        return bool(letter.recipients) and all(person in self for person in people)
