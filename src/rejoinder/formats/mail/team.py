"""Tell the team's mail from its customers'."""

from collections.abc import Iterable, Iterator

from rejoinder.conversation import Role
from rejoinder.formats.mail.letters import Letter, Person


class Team:
    def __init__(self, agents: Iterable[str]) -> None:
        """Each agent is an address, a name, or a domain, which includes its subdomains."""
        self._agents = {agent.strip().lower().lstrip("*@") for agent in agents} - {""}
        self._subdomains = tuple(f".{agent}" for agent in self._agents)

    def __contains__(self, person: Person) -> bool:
        return person.domain.endswith(self._subdomains) or not self._agents.isdisjoint(
            (person.address, person.domain, person.name.lower())
        )

    def author(self, letter: Letter) -> Person:
        """A contact form writes from the team to the team, with the customer as Reply-To."""
        if letter.reply_to and letter.reply_to not in self and self._is_internal(letter):
            return letter.reply_to
        return letter.sender

    def role(self, letter: Letter) -> Role:
        if self.author(letter) not in self:
            return "customer"
        return "note" if self._is_internal(letter) else "agent"

    def roles(self, thread: Iterable[Letter]) -> Iterator[Role]:
        """Mail with a third party, such as a forward to a courier and its answer, is a note."""
        customers: set[str] = set()
        third_parties: set[str] = set()
        for letter in thread:
            role, author = self.role(letter), self.author(letter)
            outside = {person.address for person in letter.recipients if person not in self}
            if role == "customer" and author.address in third_parties:
                role = "note"
            elif role == "customer":
                customers |= {author.address, (letter.reply_to or author).address, *outside}
            elif not customers:
                customers |= outside
            elif outside and customers.isdisjoint(outside):
                role = "note"
                third_parties |= outside
            yield role

    def customer(self, letter: Letter) -> str | None:
        people = (self.author(letter), *letter.recipients)
        return next((person.address for person in people if person not in self), None)

    def _is_internal(self, letter: Letter) -> bool:
        people = (letter.sender, *letter.recipients)
        return bool(letter.recipients) and all(person in self for person in people)
