"""Answering and searching from the indexes as they are now, under the lead's rules."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from rejoinder.answers.articles import ArticleIndex
from rejoinder.answers.encoder import Encoder
from rejoinder.answers.exchanges import Question
from rejoinder.answers.finder import Finder, Permit
from rejoinder.answers.index import AnswerIndex
from rejoinder.answers.ranking import Weights
from rejoinder.answers.search import Search, TemplateIndex
from rejoinder.answers.votes import REMEMBERED, Votes
from rejoinder.core.answer import Answers, Article, SearchResults
from rejoinder.core.arrays import Floats
from rejoinder.core.conversation import Request, as_text
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.feedback import AnswerFeedback, Vote
from rejoinder.core.rules import ALL_INBOXES
from rejoinder.core.template import CACHED_TEMPLATES
from rejoinder.policy import Policy
from rejoinder.reply import as_reply
from rejoinder.store import articles as stored_articles
from rejoinder.store import votes as stored_votes
from rejoinder.workspace.encoding import passage_vectors, saved_encoder
from rejoinder.workspace.folder import ANSWERS, ENCODER, PASSAGES, Folder
from rejoinder.workspace.tokens import Role

MAX_SEARCH_LENGTH, MAX_RESULTS = 1000, 50
_REHEARSAL = Request.of("Hello")
_POLL_SECONDS = 1.0  # for the votes that other processes have stored
_UNINDEXED = "No past answers are indexed yet. Run `rejoinder train`."
_NO_ENCODER = "Answers are found by words alone, since there is no encoder."
_UNENCODED = "Articles are found by words alone, until `rejoinder train` has encoded them."


class _Versions(NamedTuple):
    answers: str | None
    passages: str | None
    encoder: str | None


@dataclass(frozen=True)
class _Encoding:
    """The workspace's encoder. It outlasts new indexes, and so do the templates' vectors."""

    encoder: Encoder | None

    @cached_property
    def encode(self) -> Callable[[str], Floats] | None:
        return lru_cache(CACHED_TEMPLATES)(self.encoder.encode) if self.encoder else None


@dataclass(frozen=True)
class _Loaded:
    versions: _Versions
    articles: Sequence[Article]
    policy: Policy
    finder: Finder
    notice: str | None
    encoding: _Encoding

    @cached_property
    def templates(self) -> TemplateIndex:
        listed = [
            t for t in self.policy.curation.templates if t.state != "blocked" and t.is_the_teams
        ]
        return TemplateIndex(listed, self.encoding.encode if self.finder.encoder else None)


class Answering:
    """Whatever another process changes is taken up at the next call. Safe for threads."""

    def __init__(self, folder: Folder, revised: Callable[[], tuple[int, Policy]]) -> None:
        """`revised` returns the policy, after its revision."""
        self._folder, self._revised, self._revision = folder, revised, 0
        self._shelves = [folder.model_store(name) for name in (ANSWERS, PASSAGES, ENCODER)]
        self._lock = threading.Lock()
        self._loaded: _Loaded | None = None
        self._rows: dict[int, Vote] = {}
        self._votes, self._polled = Votes(), -_POLL_SECONDS

    def answers(self, request: Request, *, always: bool, role: Role) -> Answers:
        loaded = self._current()
        if loaded.policy.stop_topics(request):
            return Answers(notice=loaded.notice)
        found = loaded.finder.answers(request, always, _permit(loaded, request, role), self._votes)
        return replace(found, notice=loaded.notice)

    def search(self, words: str, limit: int, role: Role, request: Request) -> SearchResults:
        """`request` says where the agent is working, for the templates' scopes."""
        if not as_text(words, "words").strip() or len(words) > MAX_SEARCH_LENGTH:
            raise InputError(f"Search for a few words, at most {MAX_SEARCH_LENGTH:,} characters.")
        if not 1 <= limit <= MAX_RESULTS:
            raise InputError(f"The limit is {limit}; use one from 1 to {MAX_RESULTS}.")
        loaded = self._current()
        if loaded.policy.stop_topics(Request.of(words)):
            return SearchResults(notice=loaded.notice)
        search = Search(loaded.finder, words, _permit(loaded, request, role))
        return replace(search.results(loaded.templates, limit), notice=loaded.notice)

    def vote(self, feedback: AnswerFeedback) -> Vote:
        """Check feedback, and reduce it to what is kept."""
        finder, request, item = self._current().finder, feedback.request, feedback.item
        articles = finder.articles.ids if finder.articles else ()
        if not (len(finder.index.rows_of(item)) if feedback.kind == "answer" else item in articles):
            raise InputError(
                f"There is no {feedback.kind} {item!r:.40}. Give an id from `answers`."
            )
        terms = finder.telling_terms(Question.of(request.messages, request.subject).text)
        return Vote(request.agent, request.id, feedback.kind, item, feedback.outcome, terms)

    def expire_votes(self) -> None:
        """Read the votes afresh at the next call, as after storing some."""
        self._polled = -_POLL_SECONDS

    def warm_up(self) -> None:
        """Do the slow part of taking up a change before anyone asks."""
        self._current()

    def _current(self) -> _Loaded:
        with self._lock:
            versions = _Versions(*(model_store.current() for model_store in self._shelves))
            revision, policy = self._revised()
            if not self._loaded or (self._loaded.versions, self._revision) != (versions, revision):
                self._folder.require()
                self._loaded, self._revision = self._load(versions, policy), revision
                self._rows, self._votes = {}, Votes()
                self.expire_votes()
            if time.monotonic() - self._polled >= _POLL_SECONDS:
                self._poll_votes()
            assert self._loaded
            return self._loaded

    def _load(self, versions: _Versions, policy: Policy) -> _Loaded:
        with self._folder.database().reading() as connection:
            articles = stored_articles.listed(connection)
        old = self._loaded
        if old and (old.versions, old.articles) == (versions, articles):
            return old if old.policy is policy else replace(old, policy=policy)
        if old and old.versions.encoder == versions.encoder:
            encoding = old.encoding
        else:
            encoding = _Encoding(saved_encoder(self._folder))
        self._loaded = old = None  # Two indexes at once would double the memory.
        finder, notice = _load_finder(self._folder, articles, encoding.encoder)
        return _Loaded(versions, articles, policy, finder, notice, encoding)

    def _poll_votes(self) -> None:
        """While the database is away, go on with the votes that were last read."""
        self._polled = time.monotonic()
        with suppress(RejoinderError):
            if self._folder.address and self._folder.watcher().outage():
                return
            with self._folder.database().reading() as connection:
                new = stored_votes.latest(connection, max(self._rows, default=0), REMEMBERED)
            if new:
                self._rows = dict([*(self._rows | new).items()][-REMEMBERED:])
                self._votes = Votes(self._rows.values())


def _load_finder(
    folder: Folder, articles: Sequence[Article], encoder: Encoder | None
) -> tuple[Finder, str | None]:
    """Also return a notice if it has nothing to find, or goes by words alone."""
    answers, passages = (folder.model_store(name).load_current() for name in (ANSWERS, PASSAGES))
    index = AnswerIndex.load(answers.arrays) if answers else AnswerIndex.of([], {})
    weights = Weights(**answers.config["weights"]) if answers else Weights()
    library = ArticleIndex(articles, passage_vectors(passages, encoder)) if articles else None
    notices = [saved.config["notice"] for saved in (answers, passages) if saved]
    notices.append(None if answers or articles else _UNINDEXED)
    notices.append(None if encoder else _NO_ENCODER)
    notices.append(None if not library or library.has_vectors else _UNENCODED)
    if answers and len(index):
        is_usable = encoder and encoder.digest == answers.config["encoder"] and weights.uses_meaning
    else:
        is_usable = not library or library.has_vectors
    finder = Finder(index, weights, library, encoder if is_usable else None)
    finder.answers(_REHEARSAL, always=True)  # It builds much on first use.
    return finder, next(filter(None, notices), None)


def _permit(loaded: _Loaded, request: Request, role: Role) -> Permit:
    policy, opened = loaded.policy, loaded.policy.rules.open_inboxes
    allows = partial(policy.allows, audience=policy.audience(request))
    return Permit(
        inboxes=None if role == "lead" or ALL_INBOXES in opened else opened,
        allows_answer=lambda asked, text: (
            allows(text) and not policy.stop_topics(Request.of(asked))
        ),
        allows_article=lambda a: not policy.has_blocked_phrase(f"{a.title}\n{a.url}\n{a.passage}"),
        allows_template=lambda template: (
            allows(template.text) and not as_reply(template).asks_secret
        ),
    )
