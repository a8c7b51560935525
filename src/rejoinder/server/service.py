"""What the routes share, and on which thread their work runs."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request

from rejoinder.core.errors import BusyError, RejoinderError
from rejoinder.server import retrainer
from rejoinder.server.access import Access
from rejoinder.server.faults import without_text
from rejoinder.server.generation_queue import GenerationQueue
from rejoinder.server.jobs import Jobs
from rejoinder.server.metrics import Metrics
from rejoinder.server.webhooks import Webhooks
from rejoinder.workspace.served import ServedWorkspace

T = TypeVar("T")
MAX_WAITING_WRITES = 256  # Each holds a connection, and a process may have only 1,024 files.
_POLL_SECONDS, _SECONDS_AFTER_FAILING = 0.2, 2
_SECONDS_TO_WAIT = 4  # for our own writes, and then for another process's
_BUSY = "The database is busy with a long write, such as an import. Try again shortly."
_log = logging.getLogger("rejoinder")


class Service:
    def __init__(self, workspace: ServedWorkspace, first_token: str | None) -> None:
        self.workspace, self.metrics = workspace, Metrics()
        self.access = Access(workspace.tokens, workspace.sessions(), first_token)
        self.jobs = Jobs(workspace, self.metrics, after_each=self.warm_up)
        self.writing = GenerationQueue(workspace)
        self._storing, self._heavy = asyncio.Lock(), CapacityLimiter(1)
        self._finding = CapacityLimiter(1)
        self._line, self._places = asyncio.Lock(), asyncio.Semaphore(MAX_WAITING_WRITES)
        self._complaint = ""
        self.webhooks: Webhooks | None = None

    def take_webhooks(self, webhooks: Webhooks) -> None:
        self.webhooks, self.access.signed_path = webhooks, webhooks.path

    async def write(self, change: Callable[[], T]) -> T:
        """Writers queue here, so that a locked database ties up one thread, and briefly."""
        try:
            await asyncio.wait_for(self._storing.acquire(), _SECONDS_TO_WAIT)
        except TimeoutError:
            raise BusyError(_BUSY) from None
        try:
            if await to_thread.run_sync(self.workspace.is_locked, _SECONDS_TO_WAIT):
                raise BusyError(_BUSY)
            return await to_thread.run_sync(change)
        finally:
            self._storing.release()

    async def write_when_free(self, change: Callable[[], T]) -> T:
        """Wait in line for as long as the database is busy. Only the first in line has a thread."""
        if self._places.locked():
            raise BusyError(_BUSY)
        async with self._places, self._line:
            while True:
                with suppress(BusyError):
                    return await self.write(change)

    async def store_sign_outs(self) -> None:
        """If the database is busy or away, they are left for `keep_storing_sign_outs`."""
        if self.access.sessions.unstored:
            with suppress(RejoinderError):
                await self.write(self.access.sessions.store_ended)

    async def keep_storing_sign_outs(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_AFTER_FAILING)
            await self.store_sign_outs()

    async def aside(self, work: Callable[[], T]) -> T:
        """Huge requests take turns on one thread, which leaves the others most of the time."""
        return await to_thread.run_sync(work, limiter=self._heavy)

    async def find(self, work: Callable[[], T]) -> T:
        """Answers and searches take turns on a thread of their own, so no suggestion waits."""
        return await to_thread.run_sync(work, limiter=self._finding)

    async def warm_up(self) -> None:
        """Take up a new model. One that cannot be loaded is logged, and the old one stays."""
        try:
            version = await to_thread.run_sync(self.workspace.warm_up)
            self.metrics.model.set(int(version) if version and version.isdecimal() else 0)
            complaint = ""
        except Exception as error:
            complaint = str(error) if isinstance(error, RejoinderError) else without_text(error)
        if complaint and complaint != self._complaint:
            _log.error("The model was not taken up. %s", complaint)
        self._complaint = complaint

    async def keep_warm(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_AFTER_FAILING if self._complaint else _POLL_SECONDS)
            await self.warm_up()

    async def keep_finishing_erasures(self) -> None:
        """Finish a `forget` that was killed in another process. A fault is left for the next."""
        while True:
            await asyncio.sleep(_SECONDS_AFTER_FAILING)
            with suppress(RejoinderError, OSError):
                if await to_thread.run_sync(self.workspace.finish_erasure):
                    await retrainer.retrain(self.workspace)

    async def keep_answers_warm(self) -> None:
        """Take up new indexes. A fault is left for the next request to report."""
        while True:
            with suppress(RejoinderError):
                await self.find(self.workspace.warm_up_answers)
            await asyncio.sleep(_SECONDS_AFTER_FAILING)


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _service(request: Request) -> Service:
    return service_of(request)


Served = Annotated[Service, Depends(_service)]
