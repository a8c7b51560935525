"""The pipeline from a request to the suggestions that an agent sees."""

from rejoinder.core.conversation import Request, Suggestion
from rejoinder.policy import Policy
from rejoinder.ranking.contract import Encoder, HasEncoder
from rejoinder.replies.choosing import best_distinct
from rejoinder.replies.model import ReplyModel
from rejoinder.replies.query import Query
from rejoinder.replies.reply_set import ReplySet
from rejoinder.replies.sources import Source
from rejoinder.replies.sources.feedback import NO_FEEDBACK
from rejoinder.replies.sources.history import history_sources
from rejoinder.replies.sources.macros import MacroSource
from rejoinder.replies.sources.problems import ProblemSource
from rejoinder.reply import Candidate


class Suggester:
    """A model, or templates alone, under one policy. Safe for threads."""

    def __init__(
        self,
        model: ReplyModel | None,
        policy: Policy | None = None,
        encoder: Encoder | None = None,
        previous: "Suggester | None" = None,
    ) -> None:
        """An `encoder` matches macros by meaning. `previous` lends what it has indexed."""
        if model and isinstance(model.ranker, HasEncoder):
            encoder = model.ranker.encoder
        self.policy = policy or Policy()
        self.reply_set: ReplySet = ReplySet(
            model, self.policy, previous.reply_set if previous else None
        )
        self.macros: MacroSource = MacroSource(
            self.reply_set, encoder, previous.macros if previous else None
        )
        self._problems: ProblemSource = ProblemSource(
            self.reply_set, previous._problems if previous else None
        )
        self._sources = [*history_sources(self.reply_set.model), self.macros, self._problems]

    def suggest(
        self, request: Request, always: bool = False, feedback: Source = NO_FEEDBACK
    ) -> list[Suggestion]:
        """Return up to three suggestions, best first. `always` turns off staying silent."""
        return self.answer(Query(request, self.reply_set, always), feedback)

    def answer(self, query: Query, feedback: Source = NO_FEEDBACK) -> list[Suggestion]:
        """Return the suggestions for a request that has been read against this reply set."""
        if topics := self.policy.stop_topics(query.request):
            escalation = self.policy.escalation(topics, query.audience)
            return [query.show(Candidate(escalation, 1.0))] if escalation else []
        chosen = self.choose(query, feedback)
        confidence = sum(candidate.confidence for candidate in chosen)
        if not query.always and confidence < self.policy.rules.least_confidence:
            return []
        return [query.show(candidate) for candidate in chosen]

    def choose(self, query: Query, feedback: Source) -> list[Candidate]:
        """Ask each source in turn, and keep the best candidates that differ from each other."""
        found: list[Candidate] = []
        for source in (*self._sources, feedback):
            found = source.candidates(query, found)
        return best_distinct(found, query.context)
