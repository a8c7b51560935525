"""The use cases, one file each, behind `Workspace`.

`use_cases.NAME` imports a file on first use, so that a process that only suggests starts quickly.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rejoinder.workspace as use_cases
from rejoinder.core.answer import Answers, SearchResults
from rejoinder.core.conversation import (
    Conversation,
    Record,
    Request,
    Suggestion,
    candidates_of,
    optional_text,
)
from rejoinder.core.decoders import DEFAULT_DECODER
from rejoinder.core.draft import DEFAULT_COUNT, DraftOptions, Drafts, Rework, Summary
from rejoinder.core.feedback import AnswerFeedback, Feedback, read_feedback
from rejoinder.core.progress import Progress, unwatched
from rejoinder.store.backend import VARIABLE, Address
from rejoinder.workspace.folder import CopySummary, Folder, copy_database
from rejoinder.workspace.models import DEFAULT_MODEL, kind_named
from rejoinder.workspace.suggesting import LiveState

if TYPE_CHECKING:
    import threading
    from datetime import date

    from rejoinder.core.usage import TeamUsage
    from rejoinder.evaluation.comparison.results import Comparison
    from rejoinder.evaluation.report import Report
    from rejoinder.evaluation.suggestions import ShadowReport
    from rejoinder.workspace.articles import Articles
    from rejoinder.workspace.cleaning import CleanSummary
    from rejoinder.workspace.desks import PullSummary
    from rejoinder.workspace.drafting import Drafters, Summarizers
    from rejoinder.workspace.evaluating import Names
    from rejoinder.workspace.feedback import FeedbackSummary
    from rejoinder.workspace.forgetting import Erasures, ForgetSummary
    from rejoinder.workspace.importing import Conversations, ImportSummary
    from rejoinder.workspace.rules import RuleBook
    from rejoinder.workspace.status import Status
    from rejoinder.workspace.templates import Templates
    from rejoinder.workspace.ticket_handler import Event
    from rejoinder.workspace.tokens import Role, Tokens
    from rejoinder.workspace.training import TrainingSummary
    from rejoinder.workspace.watching import WatchSummary
else:  # Hidden from the type checker, which would take any name for valid.

    def __getattr__(name: str) -> object:
        if name.isidentifier() and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


MAX_COMPARED_CASES = 1000
POLL_SECONDS = 30.0
SEARCH_RESULTS = 10


class Workspace:
    """A folder that holds a team's conversations and the models learned from them.

    Without a path it is $REJOINDER_WORKSPACE, or else ./rejoinder-workspace.
    `database` is a PostgreSQL URL, by default $REJOINDER_DATABASE_URL; empty, it means SQLite.
    Nothing is created until something is imported.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, database: str | None = None
    ) -> None:
        self.path = Path(path or os.environ.get("REJOINDER_WORKSPACE") or "rejoinder-workspace")
        url = os.environ.get(VARIABLE) if database is None else database
        address = Address.parse(url) if url else None
        self._folder = Folder(self.path.expanduser().absolute(), address)
        self._state = LiveState(self._folder)
        self._has_resumed = False
        if self._folder.erasure_markers():  # A `forget` was cut short, or is still at work.
            self._has_resumed = use_cases.scrubbing.finish(self._folder)

    @property
    def exists(self) -> bool:
        return self._folder.exists

    @property
    def templates(self) -> Templates:
        """Mine, list, show, add, edit, approve, block, merge, import and export templates."""
        return use_cases.templates.Templates(self._folder, self._state)

    @property
    def rules(self) -> RuleBook:
        """Approved-only mode, blocked phrases and stop topics."""
        return use_cases.rules.RuleBook(self._folder)

    @property
    def conversations(self) -> Conversations:
        """Browse and search the history, and add records to it."""
        return use_cases.importing.Conversations(self._folder)

    @property
    def articles(self) -> Articles:
        """Import, list and remove the help centre's articles."""
        return use_cases.articles.Articles(self._folder)

    @property
    def tokens(self) -> Tokens:
        """Add, list and revoke the tokens that the server accepts."""
        return use_cases.tokens.Tokens(self._folder)

    @property
    def erasures(self) -> Erasures:
        """List and lift what `forget` is keeping out."""
        return use_cases.forgetting.Erasures(self._folder)

    def status(self) -> Status:
        """Count what the workspace holds, and name its trained models."""
        return use_cases.status.status(self._folder, self._state)

    def import_files(
        self,
        *paths: str | os.PathLike[str],
        format: str | None = None,
        agents: Sequence[str] = (),
        mapping: Mapping[str, str] | None = None,
        encoding: str | None = None,
        dates: str | None = None,
        prefix: str = "",
        dry_run: bool = False,
        progress: Progress = unwatched,
    ) -> ImportSummary:
        """Add the conversations in files, folders or archives. Importing again changes nothing."""
        from rejoinder.formats.source import ReadOptions

        team = (agents,) if isinstance(agents, str) else tuple(agents)
        options = ReadOptions(format, team, mapping or {}, encoding, dates)
        job = use_cases.importing.Import([Path(path) for path in paths], options, prefix, dry_run)
        return use_cases.importing.import_files(self._folder, job, progress)

    def clean(self, *, dry_run: bool = False, progress: Progress = unwatched) -> CleanSummary:
        """Clean and mask the history again from its raw text. Doing so twice changes nothing."""
        return use_cases.cleaning.clean_history(self._folder, dry_run, progress)

    def pull(
        self,
        desk: str,
        url: str,
        *,
        account: int | None = None,
        agents: Sequence[str] = (),
        folders: Sequence[str] = (),
        since: str | None = None,
        again: bool = False,
        prefix: str | None = None,
        progress: Progress = unwatched,
    ) -> PullSummary:
        """Fetch a help desk's history and macros, going on from where the last pull stopped."""
        from rejoinder.helpdesks.contract import DeskOptions

        with use_cases.desks.connected(desk, url, DeskOptions(account, agents, folders)) as opened:
            options = use_cases.desks.PullOptions(since, again, prefix)
            return use_cases.desks.pull(self._folder, opened, options, progress)

    def watch(
        self,
        desk: str,
        url: str,
        *,
        account: int | None = None,
        agents: Sequence[str] = (),
        folders: Sequence[str] = (),
        once: bool = False,
        every: float = POLL_SECONDS,
        dry_run: bool = False,
        shadow: bool = False,
        always: bool = False,
        model: str = DEFAULT_MODEL,
        report: Callable[[Event], None] | None = None,
        stop: threading.Event | None = None,
    ) -> WatchSummary:
        """Post suggestions as private notes, and learn from the answers, until `stop` is set."""
        from rejoinder.helpdesks.contract import DeskOptions

        options = use_cases.ticket_handler.WatchOptions(dry_run, shadow, always, model)
        job = use_cases.watching.Watch(options, once, every, report, stop)
        with use_cases.desks.connected(desk, url, DeskOptions(account, agents, folders)) as opened:
            return use_cases.watching.watch(self._folder, self._state, opened, job)

    def shadow(self) -> ShadowReport:
        """Return how close the suggestions that were kept in the shadow came to what was sent."""
        return use_cases.watching.shadow_report(self._folder)

    def import_sample(self) -> ImportSummary:
        """Add the invented sample, unless the workspace holds real conversations."""
        return use_cases.importing.import_sample(self._folder)

    def export(self, *, customer: str | None = None, raw: bool = False) -> Iterator[dict[str, Any]]:
        """Yield the stored conversations, or one customer's, as records ordered by id."""
        return use_cases.selection.export(self._folder, customer, raw)

    def forget(
        self,
        *,
        conversation: str | None = None,
        customer: str | None = None,
        before: str | None = None,
        dry_run: bool = False,
        retrain: bool = True,
        progress: Progress = unwatched,
    ) -> ForgetSummary:
        """Erase one conversation, one customer's, or all that ended before a date, for good.

        The rankers that saw them are retrained. `retrain=False` leaves that to a later call.
        """
        target = use_cases.forgetting.Target.of(conversation, customer, before)
        if dry_run:
            return use_cases.forgetting.preview(self._folder, target)
        was_resumed, self._has_resumed = self._has_resumed, False
        return use_cases.forgetting.forget(self._folder, target, progress, retrain, was_resumed)

    def copy_database(
        self, url: str | None = None, *, progress: Progress = unwatched
    ) -> CopySummary:
        """Copy the SQLite database to an empty PostgreSQL one, which the folder then needs."""
        return copy_database(self._folder, url, progress)

    def train(
        self, model: str = DEFAULT_MODEL, *, progress: Progress = unwatched, **options: Any
    ) -> TrainingSummary:
        """Train a model and make it current, unless that fails or it is significantly worse.

        `options` are the fields of `TrainingOptions`, which are named like the command's flags.
        A ranker's training then indexes past answers. The workspace keeps `encoder` for that,
        and a `min_customers` of three or more as its rule.
        """
        return use_cases.training.train(self._folder, model, options, progress)

    def rollback(self, model: str = DEFAULT_MODEL) -> str:
        """Go back to the model before the current one, and return its version."""
        return use_cases.promotion.roll_back(self._folder, model)

    def evaluate(
        self, model: str = DEFAULT_MODEL, *, progress: Progress = unwatched, **options: Any
    ) -> Report:
        """Train on the earlier conversations, measure on the latest, and save the report.

        `options` are those of a ranker's `train`, but for `force`.
        """
        return use_cases.evaluating.evaluate(self._folder, model, options, progress)

    def report(self) -> Report | None:
        """Return the last report, with its threshold, use and covers as they are now."""
        return use_cases.saved_report.saved_report(self._folder)

    def usage(
        self, *, since: str | date | None = None, until: str | date | None = None
    ) -> TeamUsage:
        """Sum use and typing saved for each agent and each template, from one UTC day to another.

        Both days are included. By default the period is all that feedback has recorded.
        """
        return use_cases.usage.of_team(self._folder, since, until)

    def compare(
        self,
        models: Names = (),
        *,
        cases: int = MAX_COMPARED_CASES,
        progress: Progress = unwatched,
        **options: Any,
    ) -> Comparison:
        """Train these models, or the quick ones, on `evaluate`'s split and measure them alike.

        Each gets those of the training `options` that it takes.
        """
        return use_cases.evaluating.compare(self._folder, models, options, cases, progress)

    def write_rating_sheet(self, comparison: Comparison, path: str | os.PathLike[str]) -> int:
        """Write a blind sheet of the models' replies, keep its key, and return how many it has."""
        return use_cases.evaluating.write_sheet(self._folder, comparison, Path(path))

    def read_ratings(self, *sheets: str | os.PathLike[str], models: Names = ()) -> Comparison:
        """Return the comparison that filled sheets came from, with their ratings.

        If `models` are named, it must be a comparison of just those.
        """
        return use_cases.evaluating.read_ratings(self._folder, [*map(Path, sheets)], models)

    def suggest(
        self, request: str | Record | Request, always: bool = False, *, model: str = DEFAULT_MODEL
    ) -> list[Suggestion]:
        """Return up to three replies, best first, for a customer's message or a request.

        `always` turns off staying silent.
        """
        return self._state.suggest(Request.of(request), always, model)

    def answers(
        self, request: str | Record | Request, always: bool = False, *, role: Role = "lead"
    ) -> Answers:
        """Return up to three past answers and three articles for a customer's message or a request.

        `always` turns off staying silent. An "agent" gets past answers only from open inboxes.
        """
        return self._state.answering.answers(Request.of(request), always=always, role=role)

    def search(
        self,
        words: str,
        *,
        limit: int = SEARCH_RESULTS,
        inbox: str | None = None,
        team: str | None = None,
        inbox_id: str | int | None = None,
        team_id: str | int | None = None,
        role: Role = "lead",
    ) -> SearchResults:
        """Search past answers, articles and templates, and return up to `limit` of each."""
        where = {"inbox": inbox, "team": team, "inbox_id": inbox_id, "team_id": team_id}
        scope = Request((), **{key: optional_text(where, key) for key in where})
        return self._state.answering.search(words, limit, role, scope)

    def feedback(
        self, *records: Record | Feedback | AnswerFeedback, model: str = DEFAULT_MODEL
    ) -> FeedbackSummary:
        """Record what agents did with the help that they were shown: all these records, or none.

        Each is the request, with "outcome", and as they apply "shown", "suggestion" and "text";
        or with "outcome" and the id of an "answer" or an "article". An "event_id" is counted
        once, however often it is sent. "inserted" and "completed" say what typing was saved.
        """
        batch = [*map(read_feedback, records)]
        return use_cases.feedback.record(self._folder, self._state, model, batch)

    def rank(
        self,
        request: str | Record | Request,
        candidates: Sequence[str] | None = None,
        *,
        model: str = DEFAULT_MODEL,
    ) -> list[float]:
        """Score how well each text fits. By default they are the request's "candidates"."""
        texts = candidates_of(request if candidates is None else {"candidates": candidates})
        if kind_named(model).generator_class:
            return self._drafters.rank(model, Request.of(request), texts)
        return self._state.model(model).rank(Request.of(request), texts)

    def draft(
        self,
        request: str | Record | Request,
        *,
        model: str | None = None,
        decoder: str = DEFAULT_DECODER,
        count: int = DEFAULT_COUNT,
        keyword: str | None = None,
        seed: int = 0,
        settings: Mapping[str, object] | None = None,
        instruction: str | None = None,
        rework: Rework | None = None,
        role: Role = "lead",
    ) -> Drafts:
        """Return a list of new replies, best first.

        By default they are the latest trained generator's. With none, or with the model
        "grounded", they rest on what `answers` finds for this `role`. An `instruction` and a
        `rework` of what is typed need a language model.
        """
        options = {"count": count, "keyword": keyword, "seed": seed, "settings": settings or {}}
        options |= {"instruction": instruction, "rework": rework}
        return self.draft_all([request], model=model, decoder=decoder, role=role, **options)[0]

    def draft_all(
        self,
        requests: Sequence[str | Record | Request],
        *,
        model: str | None = None,
        decoder: str = DEFAULT_DECODER,
        role: Role = "lead",
        **options: Any,
    ) -> list[Drafts]:
        """Return what `draft` would for each request, with the same options, in less time."""
        read, asked = [*map(Request.of, requests)], DraftOptions(decoder, **options)
        return self._drafters.draft(model, read, asked, role)

    def summarize(
        self,
        request: str | Record | Request | Conversation,
        *,
        model: str | os.PathLike[str] | None = None,
    ) -> Summary:
        """Summarise a conversation, or a transcript of one, for whoever takes it over.

        `model` is a lab folder, a published model or "extractive"; by default, the one in use.
        """
        return self._summarizers.summarize(request, None if model is None else os.fspath(model))

    def use_summarizer(self, model: str | os.PathLike[str]) -> str:
        """Make this the model that `summarize` and the server use, and return its method."""
        return self._summarizers.use(os.fspath(model))

    @cached_property
    def _summarizers(self) -> Summarizers:
        return use_cases.drafting.Summarizers(self._folder)

    @cached_property
    def _drafters(self) -> Drafters:
        return use_cases.drafting.Drafters(self._folder, self._state)
