"""Candidates from the team's history: the pool, and after a long history the large index."""

from dataclasses import dataclass

from rejoinder.core.answer import SHOWN
from rejoinder.core.arrays import Floats
from rejoinder.examples.context import Context
from rejoinder.replies.choosing import pick_covering
from rejoinder.replies.greetings import first_request
from rejoinder.replies.large_index import LargeReplyIndex
from rejoinder.replies.model import ReplyModel
from rejoinder.replies.query import Query
from rejoinder.replies.sources import Source
from rejoinder.reply import Candidate, unapproved
from rejoinder.text.overlap import CLOSE, f1


def history_sources(model: ReplyModel | None) -> list[Source]:
    if not model:
        return []
    large = [LargeIndexSource(model, model.large_index)] if model.large_index else []
    return [PoolSource(model), *large]


@dataclass(frozen=True)
class PoolSource:
    """Adds the three replies of the pool that together cover most of what may be sent.

    A first request is also read behind the team's usual greetings, and the surer reading counts.
    """

    model: ReplyModel

    def candidates(self, query: Query, found: list[Candidate]) -> list[Candidate]:
        if not (query.always or query.is_on_topic):
            return found
        own = self._chosen(query, query.logits)
        usual = _as_usual(self.model, query.context)
        is_sure = _sureness(own) >= query.reply_set.policy.rules.least_confidence
        # At the usual turn, the agent's own greeting is the better one: it has their voice.
        if not usual or (is_sure and usual.turn == query.context.turn):
            return found + own
        scores = self.model.scores(usual)
        logits = self.model.logits(scores, query.request.agent, query.language_index)
        return found + max(own, self._chosen(query, logits), key=_sureness)

    def _chosen(self, query: Query, logits: Floats) -> list[Candidate]:
        replies, features = pick_covering(self.model.pool, query.context, logits, query.weights)
        return [*map(Candidate, replies, self.model.calibration.confidence.of(features))]


@dataclass(frozen=True)
class LargeIndexSource:
    """Adds the replies that are unlike those found, and surer than the weakest of them."""

    model: ReplyModel
    index: LargeReplyIndex

    def candidates(self, query: Query, found: list[Candidate]) -> list[Candidate]:
        if not (query.always or query.is_on_topic):
            return found
        vector = self.model.query_vector(query.context)
        replies, features = self.index.nearest(vector, query.language_index)
        nearest = map(Candidate, replies, self.index.confidence.of(features))
        to_beat = sorted([c.confidence for c in found] + [0.0] * (SHOWN - len(found)))
        added: list[Candidate] = []
        for reply, confidence, _ in sorted(nearest, key=lambda c: -c.confidence):
            if len(added) == SHOWN or confidence <= to_beat[len(added)]:
                break
            if all(f1(reply.words, other.reply.words) < CLOSE for other in found + added):
                marked = unapproved(reply.text, reply.fills)
                if query.resolve(marked) is marked:
                    added.append(Candidate(marked, confidence))
        return found + added


def _as_usual(model: ReplyModel, context: Context) -> Context | None:
    """Return a first request's context with the team's usual greetings, if it has others."""
    if not (greetings := model.on_topic.greetings) or not (request := first_request(context)):
        return None
    usual = greetings.before(request, context)
    return None if usual == context else usual


def _sureness(candidates: list[Candidate]) -> float:
    return sum(candidate.confidence for candidate in candidates)
