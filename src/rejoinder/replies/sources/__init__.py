"""The sources of candidate replies, and the contract that they share."""

from typing import Protocol

from rejoinder.replies.query import Query
from rejoinder.reply import Candidate


class Source(Protocol):
    def candidates(self, query: Query, found: list[Candidate]) -> list[Candidate]:
        """Return the candidates that earlier sources `found`, with this one's added.

        A source may also revise their confidences. It adds only what the policy allows: a reply
        with a weight in `query.weights`, or one that `query.resolve` returns.
        """
