"""What agents opened, inserted or dismissed, as votes that count on similar questions."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache

from rejoinder.answers.index import answer_prefix
from rejoinder.answers.lexical import hashed_terms
from rejoinder.core.conversation import Conversation
from rejoinder.core.feedback import Vote

MAX_VOTES = 20_000  # Only the latest are counted.
_VALUES = {"opened": 0.3, "inserted": 1.0, "dismissed": -1.0}
_MAX_SHIFT = 2.5  # in log-odds
_MIN_SIMILARITY = 0.3
_MIN_IDENTIFYING_TERMS = 3  # Fewer terms could be from anyone's question.


class Votes:
    def __init__(self, votes: Iterable[Vote] = ()) -> None:
        """Keep each agent's last vote on an item and a question. `votes` come oldest first."""
        last: dict[object, Vote] = {}
        for vote in votes:
            key = vote.agent, vote.kind, vote.item, vote.conversation or vote.terms
            if vote.outcome != "opened" or key not in last:
                last[key] = vote
        self._votes = [*last.values()]
        self._by_term: defaultdict[int, list[int]] = defaultdict(list)
        for i, vote in enumerate(self._votes):
            for term in vote.terms:
                self._by_term[term].append(i)

    def shifts(self, terms: Collection[int]) -> dict[str, dict[str, float]]:
        """Return how far the votes on similar questions move each item, by kind and then id."""
        shared = Counter(i for term in terms for i in self._by_term.get(term, ()))
        totals: dict[str, dict[str, float]] = {"answer": {}, "article": {}}
        for i, count in shared.items():
            vote = self._votes[i]
            similarity = count / math.sqrt(len(terms) * len(vote.terms))
            if similarity >= _MIN_SIMILARITY:
                own = totals[vote.kind]
                own[vote.item] = own.get(vote.item, 0) + similarity * _VALUES[vote.outcome]
        return {
            kind: {item: _MAX_SHIFT * math.tanh(total) for item, total in own.items()}
            for kind, own in totals.items()
        }


def rests_on(conversations: Sequence[Conversation]) -> Callable[[Vote], bool]:
    """Return a test for votes cast in these conversations, on their answers or on their words."""
    ids = {conversation.id for conversation in conversations}
    prefixes = {*map(answer_prefix, ids)}

    @cache
    def asked() -> list[set[int]]:
        return [{*hashed_terms(_customers_words(c))} for c in conversations]

    def has_their_words(vote: Vote) -> bool:
        is_identifying = len(vote.terms) >= _MIN_IDENTIFYING_TERMS
        return is_identifying and any(own.issuperset(vote.terms) for own in asked())

    return lambda vote: (
        vote.conversation in ids
        or (vote.kind == "answer" and vote.item.partition("-")[0] in prefixes)
        or has_their_words(vote)
    )


def _customers_words(conversation: Conversation) -> str:
    own = (message.text for message in conversation.messages if message.role == "customer")
    return "\n".join([conversation.subject or "", *own])
