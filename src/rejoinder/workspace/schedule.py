"""Pulling from the connected help desk and training on a schedule, once across all servers.

Any server may start a task that is due. It runs under a lock in the workspace's folder, and only if
it is still due then. Its start is stored first, so a run whose process died counts as a failure.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from rejoinder.core.conversation import format_time
from rejoinder.core.errors import ConflictError, RejoinderError, TooLittleHistoryError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import unwatched
from rejoinder.store import schedule as stored
from rejoinder.store.schedule import TASKS, Failure, Plan, Runs, Task
from rejoinder.workspace import locks
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.freshness import Freshness, freshness
from rejoinder.workspace.models import DEFAULT_MODEL

ENOUGH_TO_LEARN = 20  # conversations and replies. Of fewer, none could be held out for comparing.
_FIRST_RETRY_SECONDS, _HOUR = 300, 3600
_INDEXING_SECONDS = 120  # at least, from one indexing to the next within a long pull
_LOCKS = {"pull": (locks.PULL,), "train": (locks.TRAIN, locks.JOB)}
_INTERRUPTED = "It was cut short, by a restart or for want of memory. Nothing stored was lost."
_UNREAD = "Tickets that could not be read, which the next pull tries again: {:,}."

Pause = Literal["off", "rolled_back", "first_pull", "little_to_learn"]


class WorseModelError(RejoinderError):
    """A scheduled training gave a model that was significantly worse, and was not put to use."""

    code = "worse_model"


_LASTING = WorseModelError.code, TooLittleHistoryError.code  # An early retry would end the same.


class _DisconnectedError(Exception):
    """The desk was disconnected, or connected again, during a pull."""


@dataclass(frozen=True)
class TaskStatus:
    is_running: bool
    next: str | None  # when it is due, unless it is paused
    paused: Pause | None
    succeeded: str | None
    is_failing: bool  # Nothing has succeeded since the last failure.
    failure: Failure | None  # the last
    notices: list[str]


@dataclass(frozen=True)
class ScheduleStatus:
    desk: str
    address: str
    pull_minutes: int | None  # None if it is off
    train_hours: int | None
    pull: TaskStatus
    train: TaskStatus


class _State(NamedTuple):
    plan: Plan
    runs: dict[Task, Runs]
    fresh: Freshness


class Schedule:
    """Without a connected desk nothing is ever due."""

    def __init__(self, folder: Folder, clock: Callable[[], float] = time.time) -> None:
        self._folder, self._clock = folder, clock

    def connect(self, desk: str, address: str, since: str | None = None) -> None:
        """Begin to pull from a desk that has been checked. Any intervals that were set stay."""
        with self._folder.database().writing() as connection:
            plan = Plan(desk, address, self._now(), since)
            if old := stored.plan(connection):
                plan = replace(plan, pull_minutes=old.pull_minutes, train_hours=old.train_hours)
            stored.save_plan(connection, plan)
            for task in TASKS:
                stored.save_runs(connection, task, None)

    def disconnect(self) -> None:
        """Stop pulling and training. What was pulled stays, and so does the position."""
        with self._folder.database().writing() as connection:
            stored.save_plan(connection, None)
            for task in TASKS:
                stored.save_runs(connection, task, None)

    def change(self, **intervals: Any) -> None:
        """Set `pull_minutes` or `train_hours`. None turns a task off."""
        with self._folder.database().writing() as connection:
            stored.save_plan(connection, replace(_required(stored.plan(connection)), **intervals))

    def request_pull(self) -> None:
        """Make a pull due at once, with the macros and articles, even if pulling is off."""
        with self._folder.database().writing() as connection:
            _required(stored.plan(connection))
            runs = replace(stored.runs(connection, "pull"), is_requested=True)
            stored.save_runs(connection, "pull", runs)

    def status(self) -> ScheduleStatus | None:
        if not (state := self._read()):
            return None
        pull, train = (self._status_of(task, state) for task in TASKS)
        plan = state.plan
        intervals = plan.pull_minutes, plan.train_hours
        return ScheduleStatus(plan.desk, plan.address, *intervals, pull, train)

    def is_due(self, task: Task) -> bool:
        """Say whether `run` would do anything now."""
        if not self._state_if_due(task):
            return False
        with locks.if_free(self._folder.path, *_LOCKS[task]) as is_free:
            return is_free

    def run(self, task: Task) -> bool:
        """Run a task, and return False if it is not due or another process is in the way.

        A failure is recorded, and then raised.
        """
        with locks.if_free(self._folder.path, *_LOCKS[task]) as is_free:
            if not (is_free and (state := self._state_if_due(task))):
                return False
            before, started = _settled(task, state), self._now()
            begun = replace(before, started=started, is_unfinished=True, is_requested=False)
            with self._folder.database().writing() as connection:
                if stored.plan(connection) != state.plan:
                    return False
                stored.save_runs(connection, task, begun)
            try:
                found = self._pull(state.plan, before, started) if task == "pull" else self._train()
            except _DisconnectedError:
                return True
            except Exception as error:
                failure = Failure(self._now(), *_explained(error))
                self._finish(task, started, failures=before.failures + 1, failure=failure)
                raise
            self._finish(task, started, failures=0, succeeded=self._now(), **found)
            return True

    def _pull(self, plan: Plan, before: Runs, started: str) -> dict[str, Any]:
        """Pull the tickets and index them. Macros and articles are read whole, so once an hour."""
        from rejoinder.formats.source import ReadLog  # The status needs none of these.
        from rejoinder.helpdesks.environment import naming_variables
        from rejoinder.workspace.connecting import from_environment
        from rejoinder.workspace.desks import UNREAD, PullOptions, pull
        from rejoinder.workspace.reindexing import update_index

        indexing_due, log = self._clock() + _INDEXING_SECONDS, ReadLog()

        def stop_if_disconnected(stage: str, share: float) -> None:
            if self._folder.read(stored.runs, "pull").started != started:
                raise _DisconnectedError

        def index_if_due() -> None:
            """Make a long pull's tickets findable as it goes, in at most half of its time."""
            nonlocal indexing_due
            if (began := self._clock()) >= indexing_due:
                update_index(self._folder)
                indexing_due = self._clock() + max(_INDEXING_SECONDS, self._clock() - began)

        is_same_hour = (before.succeeded or "")[:13] == started[:13]
        options = PullOptions(plan.since, only_tickets=is_same_hour and not before.is_requested)
        try:
            with from_environment(plan.desk) as desk:
                if desk.client.address != plan.address:
                    raise ConflictError(
                        f"The server's environment now names {desk.client.address}, and not "
                        f"{plan.address}. If that is right, disconnect and connect again."
                    )
                pull(self._folder, desk, options, stop_if_disconnected, log, index_if_due)
        finally:  # The pages before a failure are stored.
            update_index(self._folder)
        notices = [naming_variables(notice, plan.desk) for notice in log.notices]
        kept = before.notices if options.only_tickets else notices
        return {"notices": kept, "unread": log.skipped[UNREAD]}

    def _train(self) -> dict[str, Any]:
        """Train with the options of the model in use, under the workspace's privacy rule."""
        from rejoinder.workspace.training import train

        saved = self._folder.model_store(DEFAULT_MODEL).config().get("options", {})
        options = TrainingOptions.load(saved).saved() | {"min_customers": None}
        summary = train(self._folder, DEFAULT_MODEL, options, unwatched)
        if summary.refusal:
            raise TooLittleHistoryError(summary.refusal)
        if not summary.version:
            raise WorseModelError(
                f"The new model was significantly worse, so the one in use stays. "
                f"{summary.comparison}"
            )
        return {}

    def _finish(self, task: Task, started: str, **outcome: Any) -> None:
        with self._folder.database().writing() as connection:
            if (runs := stored.runs(connection, task)).started == started:  # or else disconnected
                stored.save_runs(connection, task, replace(runs, is_unfinished=False, **outcome))

    def _status_of(self, task: Task, state: _State) -> TaskStatus:
        is_running = False
        if state.runs[task].is_unfinished:
            with locks.if_free(self._folder.path, _LOCKS[task][0]) as is_free:
                is_running = not is_free
                state = self._read() or state  # It may have just ended.
        runs = state.runs[task] if is_running else _settled(task, state)
        paused = _pause(task, state)
        due = None if paused or is_running else _due(task, state)
        notices = [*runs.notices, _UNREAD.format(runs.unread)] if runs.unread else runs.notices
        outcome = runs.succeeded, runs.failures > 0, runs.failure
        return TaskStatus(is_running, due, paused, *outcome, notices)

    def _state_if_due(self, task: Task) -> _State | None:
        state = self._read()
        is_due = state and not _pause(task, state) and _due(task, state) <= self._now()
        return state if is_due else None

    def _read(self) -> _State | None:
        with self._folder.database().reading() as connection:
            if not (plan := stored.plan(connection)):
                return None
            runs = {task: stored.runs(connection, task) for task in TASKS}
        return _State(plan, runs, freshness(self._folder))

    def _now(self) -> str:
        return format_time(datetime.fromtimestamp(self._clock(), UTC))


def _settled(task: Task, state: _State) -> Runs:
    """Return a task's runs, given that none is under way. A training by hand mends a failure."""
    runs = state.runs[task]
    if runs.is_unfinished and runs.started:
        failure = Failure(runs.started, _INTERRUPTED, "interrupted")
        runs = replace(runs, is_unfinished=False, failures=runs.failures + 1, failure=failure)
    if task == "train" and runs.failure and runs.failure.time < (state.fresh.trained or ""):
        return replace(runs, failures=0)
    return runs


def _pause(task: Task, state: _State) -> Pause | None:
    """Say why a task has no next run, if it has none."""
    plan, runs, fresh = state
    if task == "pull":
        return None if plan.pull_minutes or runs["pull"].is_requested else "off"
    if not plan.train_hours:
        return "off"
    if fresh.is_rolled_back:
        return "rolled_back"
    if not runs["pull"].succeeded:
        return "first_pull"
    return "little_to_learn" if fresh.conversations + fresh.feedback < ENOUGH_TO_LEARN else None


def _due(task: Task, state: _State) -> str:
    """Return when a task that is not paused is next due. Each failure doubles the wait."""
    plan, runs, trained = state.plan, _settled(task, state), state.fresh.trained or ""
    last, wait = runs.started, 60 * (plan.pull_minutes or 0)
    if task == "train":
        wait = _HOUR * (plan.train_hours or 0)
        if trained > (last or plan.connected):
            last = trained
    if not last or runs.is_requested:
        return last or plan.connected
    if runs.failures and runs.failure and runs.failure.code not in _LASTING:
        last = runs.failure.time
        wait = min(_FIRST_RETRY_SECONDS * 2 ** (runs.failures - 1), max(wait, _HOUR))
    return format_time(datetime.fromtimestamp(datetime.fromisoformat(last).timestamp() + wait, UTC))


def _explained(error: Exception) -> tuple[str, str]:
    """Return an error's message and code. A stranger's message may quote a customer."""
    if isinstance(error, RejoinderError):
        return str(error), error.code
    if isinstance(error, OSError):
        return f"{error.strerror}. Check the server's disk and permissions.", RejoinderError.code
    return f"A fault in Rejoinder ({type(error).__name__}). See the server's log.", "fault"


def _required(plan: Plan | None) -> Plan:
    if not plan:
        raise ConflictError("No help desk is connected. Connect one first.")
    return plan
