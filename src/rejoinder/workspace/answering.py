"""Answering and searching from the indexes as they are now, under the lead's rules."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from rejoinder.answers.articles import ArticleIndex, PassageVectors
from rejoinder.answers.encoder import OnnxEncoder
from rejoinder.answers.finder import AnswerModel, Finder, Reader
from rejoinder.answers.question import Question
from rejoinder.answers.search import Search, TemplateIndex
from rejoinder.answers.votes import MAX_VOTES, Votes
from rejoinder.core.answer import Answers, Article, SearchResults
from rejoinder.core.conversation import Request, as_text
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.feedback import AnswerFeedback, Vote
from rejoinder.policy import Policy
from rejoinder.store import articles as stored_articles
from rejoinder.store import feedback as stored_feedback
from rejoinder.store.models import Saved, Stamp
from rejoinder.workspace.folder import ANSWERS, ENCODER, PASSAGES, Folder
from rejoinder.workspace.tokens import Role

T = TypeVar("T")

MAX_SEARCH_LENGTH, MAX_RESULTS = 1000, 50
_WARM_UP = Request.of("Hello")
_POLL_SECONDS = 1.0  # for the votes that other processes have stored
_UNINDEXED = "No past answers are indexed yet. Run `rejoinder train`."
_NO_ENCODER = "Answers are found by words alone, since there is no encoder."
_UNENCODED = "Articles are found by words alone, until they are encoded. Run `rejoinder train`."


@dataclass(frozen=True)
class _Serving:
    """What answers a request, until a model, an article or a rule changes."""

    stamps: list[Stamp | None]  # of the saved parts that the finder was made from
    articles: Sequence[Article]
    policy: Policy
    finder: Finder
    notice: str | None
    damage: str | None  # why a saved part was left out

    @cached_property
    def templates(self) -> TemplateIndex:
        return TemplateIndex(self.policy.curation.templates, self.finder.encoder)

    def reader(self, request: Request, role: Role) -> Reader:
        return Reader(self.policy, self.policy.audience(request), is_lead=role == "lead")


class Answering:
    """Answers and searches, taking up at each call what any process has changed. Thread-safe."""

    def __init__(self, folder: Folder, revised: Callable[[], tuple[int, Policy]]) -> None:
        """`revised` returns the store's revision, and the policy at that revision."""
        self._folder, self._revised, self._revision = folder, revised, 0
        self._stores = [folder.model_store(name) for name in (ANSWERS, PASSAGES, ENCODER)]
        self._lock = threading.Lock()
        self._serving: _Serving | None = None
        self._vote_rows: dict[int, Vote] = {}
        self._votes, self._polled = Votes(), -_POLL_SECONDS

    def answers(self, request: Request, *, always: bool, role: Role) -> Answers:
        serving = self._latest()
        found = serving.finder.answers(request, always, serving.reader(request, role), self._votes)
        return replace(found, notice=serving.notice)

    def search(self, words: str, limit: int, role: Role, request: Request) -> SearchResults:
        """Search for words. `request` says where the agent works, for the templates' scopes."""
        if not as_text(words, "words").strip() or len(words) > MAX_SEARCH_LENGTH:
            raise InputError(f"Search for a few words, at most {MAX_SEARCH_LENGTH:,} characters.")
        if not 1 <= limit <= MAX_RESULTS:
            raise InputError(f"The limit is {limit}; use one from 1 to {MAX_RESULTS}.")
        serving = self._latest()
        if serving.policy.stop_topics(Request.of(words)):
            return SearchResults(notice=serving.notice)
        search = Search(serving.finder, words, serving.reader(request, role))
        return replace(search.results(serving.templates, limit), notice=serving.notice)

    def vote(self, feedback: AnswerFeedback) -> Vote:
        """Check feedback, and reduce it to what is kept."""
        finder, request, item = self._latest().finder, feedback.request, feedback.item
        articles = finder.articles.ids if finder.articles else ()
        if not (len(finder.index.rows_of(item)) if feedback.kind == "answer" else item in articles):
            raise InputError(
                f"There is no such {feedback.kind} now. Find it again, and give the id that it has."
            )
        terms = finder.vote_terms(Question.of(request.messages, request.subject))
        return Vote(request.agent, request.id, feedback.kind, item, feedback.outcome, terms)

    def finder(self) -> Finder:
        """Return the indexes as they are now, under no rule."""
        return self._latest().finder

    def damage(self) -> str | None:
        """Return the error for a saved part that is damaged, and that answers go without."""
        return self._latest().damage

    def expire_votes(self) -> None:
        """Read the votes afresh at the next call, as after storing some."""
        self._polled = -_POLL_SECONDS

    def warm_up(self) -> None:
        """Load whatever has changed, before anyone asks."""
        self._latest()

    def _latest(self) -> _Serving:
        with self._lock:
            stamps = [store.stamp() for store in self._stores]
            revision, policy = self._revised()
            if not self._serving or (self._serving.stamps, self._revision) != (stamps, revision):
                self._serving, self._revision = self._refreshed(stamps, policy), revision
                self._vote_rows, self._votes = {}, Votes()  # Some may have been erased.
                self.expire_votes()
            if time.monotonic() - self._polled >= _POLL_SECONDS:
                self._poll_votes()
            return self._serving

    def _refreshed(self, stamps: list[Stamp | None], policy: Policy) -> _Serving:
        articles = self._folder.read(stored_articles.listed)
        old = self._serving
        if old and (old.stamps, old.articles) == (stamps, articles):
            return old if old.policy is policy else replace(old, policy=policy)
        self._serving = old = None  # Two indexes at once would double the memory.
        return _Serving(stamps, articles, policy, *_load_finder(self._folder, articles))

    def _poll_votes(self) -> None:
        """Read the new votes. While the database is away, those last read go on counting."""
        self._polled = time.monotonic()
        with suppress(RejoinderError):
            if self._folder.address and self._folder.reader().outage():
                return
            after = max(self._vote_rows, default=0)
            if new := self._folder.read(stored_feedback.latest_votes, after, MAX_VOTES):
                self._vote_rows = dict([*(self._vote_rows | new).items()][-MAX_VOTES:])
                self._votes = Votes(self._vote_rows.values())


def _load_finder(
    folder: Folder, articles: Sequence[Article]
) -> tuple[Finder, str | None, str | None]:
    """Return a finder, a notice if anything limits it, and the error if that is damage.

    A damaged part is left out, unless there would then be nothing to find.
    """
    errors: list[RejoinderError] = []

    def part(name: str, load: Callable[[Saved], T]) -> T | None:
        try:
            loaded = folder.cache.get(folder.model_store(name), load)
        except RejoinderError as error:
            errors.append(error)
            return None
        return loaded.model if loaded else None

    model, encoder = part(ANSWERS, AnswerModel.load), part(ENCODER, OnnxEncoder.load)
    passages = part(PASSAGES, PassageVectors.load)
    if errors and not (model or articles):
        raise errors[0]
    vectors = passages.made_by(encoder) if passages else {}
    article_index = ArticleIndex(articles, vectors) if articles else None
    finder = Finder(model or AnswerModel(), article_index, encoder)
    finder.answers(_WARM_UP, always=True)  # It builds much on first use.
    notices = [
        *map(str, errors),
        *(saved.notice for saved in (model, passages) if saved),
        None if model or articles else _UNINDEXED,
        None if encoder else _NO_ENCODER,
        None if not article_index or article_index.has_vectors else _UNENCODED,
    ]
    return finder, next(filter(None, notices), None), str(errors[0]) if errors else None
