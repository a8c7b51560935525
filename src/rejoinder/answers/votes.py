"""What agents opened, inserted or dismissed, as votes that count on like questions."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache

from rejoinder.answers.bm25 import hashed_terms
from rejoinder.answers.exchanges import answer_prefix
from rejoinder.core.conversation import Conversation
from rejoinder.core.feedback import Vote

REMEMBERED = 20_000
_VALUES = {"opened": 0.3, "inserted": 1.0, "dismissed": -1.0}
_MAX_SHIFT = 2.5  # in log-odds
_MIN_LIKENESS = 0.3
_TELLING = 3  # Fewer terms could be from anyone's question.


class Votes:
    def __init__(self, votes: Iterable[Vote] = ()) -> None:
        """`votes` come oldest first. Of one agent's on one question, the last word counts."""
        last: dict[object, Vote] = {}
        for vote in votes:
            key = vote.agent, vote.kind, vote.item, vote.conversation or vote.terms
            if vote.outcome != "opened" or key not in last:
                last[key] = vote
        self._votes = [*last.values()]
        self._by_term: defaultdict[int, list[int]] = defaultdict(list)
        for place, vote in enumerate(self._votes):
            for term in vote.terms:
                self._by_term[term].append(place)

    def shifts(self, terms: Collection[int]) -> dict[str, dict[str, float]]:
        """Return, by kind and then by id, how far the votes on like questions move each item."""
        shared = Counter(place for term in terms for place in self._by_term.get(term, ()))
        totals: dict[str, dict[str, float]] = {"answer": {}, "article": {}}
        for place, count in shared.items():
            vote = self._votes[place]
            if (likeness := count / math.sqrt(len(terms) * len(vote.terms))) >= _MIN_LIKENESS:
                own = totals[vote.kind]
                own[vote.item] = own.get(vote.item, 0) + likeness * _VALUES[vote.outcome]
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

    return lambda vote: (
        vote.conversation in ids
        or (vote.kind == "answer" and vote.item.partition("-")[0] in prefixes)
        or (len(vote.terms) >= _TELLING and any(own.issuperset(vote.terms) for own in asked()))
    )


def _customers_words(conversation: Conversation) -> str:
    own = (message.text for message in conversation.messages if message.role == "customer")
    return "\n".join([conversation.subject or "", *own])
