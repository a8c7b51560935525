"""What the routes share, and on which thread their work runs."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request

from rejoinder.core.errors import BusyError, RejoinderError
from rejoinder.server.access import Access
from rejoinder.server.generation import GenerationQueue
from rejoinder.server.jobs import Jobs, retrain, run_worker
from rejoinder.server.monitoring import Metrics, described
from rejoinder.store.schedule import TASKS, Task
from rejoinder.workspace.served import ServedWorkspace

T = TypeVar("T")
MAX_WAITING_WRITES = 256  # Each holds a connection, and a process may have only 1,024 files.
_POLL_SECONDS, _SLOW_POLL_SECONDS = 0.2, 2
_SECONDS_AFTER_FAILURE = 30  # if it could not be stored, so that the schedule does not wait
_SECONDS_TO_WAIT = 4  # for our own writes, and then for another process's
_BUSY = "The database is busy with a long write, such as an import. Try again shortly."
_log = logging.getLogger("rejoinder")


class Service:
    def __init__(self, workspace: ServedWorkspace, first_token: str | None) -> None:
        self.workspace, self.metrics = workspace, Metrics()
        self.access = Access(workspace.tokens, workspace.sessions(), first_token)
        self.jobs = Jobs(workspace, self.metrics, after_each=self.warm_up)
        self.generation = GenerationQueue(workspace)
        self._write_lock, self._heavy_thread = asyncio.Lock(), CapacityLimiter(1)
        self._search_thread = CapacityLimiter(1)
        self._queue_lock, self._queue_slots = asyncio.Lock(), asyncio.Semaphore(MAX_WAITING_WRITES)
        self._model_error = ""
        self.runs_schedule = True

    async def write(self, change: Callable[[], T]) -> T:
        """Run a write, one at a time, so that a locked database ties up one thread, briefly."""
        try:
            await asyncio.wait_for(self._write_lock.acquire(), _SECONDS_TO_WAIT)
        except TimeoutError:
            raise BusyError(_BUSY) from None
        try:
            if await to_thread.run_sync(self.workspace.is_locked, _SECONDS_TO_WAIT):
                raise BusyError(_BUSY)
            return await to_thread.run_sync(change)
        finally:
            self._write_lock.release()

    async def write_when_free(self, change: Callable[[], T]) -> T:
        """Run a write, queueing while the database is busy. Only the first has a thread."""
        if self._queue_slots.locked():
            raise BusyError(_BUSY)
        async with self._queue_slots, self._queue_lock:
            while True:
                with suppress(BusyError):
                    return await self.write(change)

    def background_loops(self) -> list[Coroutine[None, None, None]]:
        return [
            self._keep_model_warm(),
            self._keep_answers_warm(),
            self._keep_storing_sign_outs(),
            self._keep_finishing_erasures(),
            *(self._keep_running(task) for task in TASKS if self.runs_schedule),
        ]

    async def store_sign_outs(self) -> None:
        """Store new sign-outs. If the database is busy or down, they wait for the next call."""
        if self.access.sessions.unstored:
            with suppress(RejoinderError):
                await self.write(self.access.sessions.store_ended)

    async def _keep_storing_sign_outs(self) -> None:
        while True:
            await asyncio.sleep(_SLOW_POLL_SECONDS)
            await self.store_sign_outs()

    async def run_heavy(self, work: Callable[[], T]) -> T:
        """Run a large request. They share one thread, so that ordinary requests keep their pace."""
        return await to_thread.run_sync(work, limiter=self._heavy_thread)

    async def run_search(self, work: Callable[[], T]) -> T:
        """Run a search for answers. They share one thread, so that no suggestion waits."""
        return await to_thread.run_sync(work, limiter=self._search_thread)

    async def warm_up(self) -> None:
        """Load a new model. One that cannot be loaded is logged, and the old one stays."""
        try:
            version = await to_thread.run_sync(self.workspace.warm_up)
            self.metrics.model.set(int(version) if version and version.isdecimal() else 0)
            problem = ""
        except Exception as error:
            problem = described(error)
        if problem and problem != self._model_error:
            _log.error("The model was not taken up. %s", problem)
        self._model_error = problem

    async def _keep_model_warm(self) -> None:
        while True:
            await asyncio.sleep(_SLOW_POLL_SECONDS if self._model_error else _POLL_SECONDS)
            await self.warm_up()

    async def _keep_finishing_erasures(self) -> None:
        """Finish a `forget` that was killed in another process. After a fault, try again."""
        while True:
            await asyncio.sleep(_SLOW_POLL_SECONDS)
            with suppress(RejoinderError, OSError):
                if await to_thread.run_sync(self.workspace.finish_erasure):
                    await retrain(self.workspace)

    async def _keep_running(self, task: Task) -> None:
        """Run a scheduled task whenever it is due and no other server is running it."""
        while True:
            await asyncio.sleep(_SLOW_POLL_SECONDS)
            with suppress(RejoinderError, OSError):
                if await to_thread.run_sync(self.workspace.is_due, task):
                    await self._run_scheduled(task)

    async def _run_scheduled(self, task: Task) -> None:
        report = await run_worker(self.workspace, "scheduled", {"task": task})
        if "result" not in report:
            _log.error("The scheduled task (%s) failed. %s", task, report["message"])
            self.metrics.jobs.labels(f"scheduled_{task}", "failed").inc()
            if await to_thread.run_sync(self.workspace.is_due, task):
                await asyncio.sleep(_SECONDS_AFTER_FAILURE)
        elif report["result"]:  # Otherwise another server was quicker.
            self.metrics.jobs.labels(f"scheduled_{task}", "done").inc()

    async def _keep_answers_warm(self) -> None:
        """Load new indexes. A fault is left for the next request to report."""
        while True:
            with suppress(RejoinderError):
                await self.run_search(self.workspace.warm_up_answers)
            await asyncio.sleep(_SLOW_POLL_SECONDS)


async def service_of(request: Request) -> Service:  # FastAPI would give a plain function a thread.
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(service_of)]
