"""What the routes share, and on which thread their work runs."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, HTTPException, Request

from rejoinder.errors import RejoinderError
from rejoinder.server.access import Access
from rejoinder.server.faults import without_text
from rejoinder.server.jobs import Jobs
from rejoinder.server.metrics import Metrics
from rejoinder.server.webhooks import Webhooks
from rejoinder.server.writing import Writing
from rejoinder.workspace.served import ServedWorkspace

T = TypeVar("T")
_SECONDS_BETWEEN_LOOKS, _SECONDS_AFTER_FAILING = 0.2, 2
_SECONDS_TO_WAIT = 4  # for our own writes, and then for another process's
_BUSY = "The database is busy with a long write, such as an import. Try again shortly."
_log = logging.getLogger("rejoinder")


class Service:
    def __init__(self, workspace: ServedWorkspace, first_token: str | None) -> None:
        self.workspace, self.metrics = workspace, Metrics()
        self.access = Access(workspace.tokens, first_token)
        self.jobs = Jobs(workspace, self.metrics, after_each=self.warm_up)
        self.writing = Writing(workspace)
        self._storing, self._heavy = asyncio.Lock(), CapacityLimiter(1)
        self._finding = CapacityLimiter(1)
        self._complaint = ""
        self.webhooks: Webhooks | None = None

    def take_webhooks(self, webhooks: Webhooks) -> None:
        self.webhooks, self.access.signed_path = webhooks, webhooks.path

    async def write(self, change: Callable[[], T]) -> T:
        """Writers queue here, so that a locked database ties up one thread, and briefly."""
        try:
            await asyncio.wait_for(self._storing.acquire(), _SECONDS_TO_WAIT)
        except TimeoutError:
            raise HTTPException(503, _BUSY) from None
        try:
            if await to_thread.run_sync(self.workspace.is_locked, _SECONDS_TO_WAIT):
                raise HTTPException(503, _BUSY)
            return await to_thread.run_sync(change)
        finally:
            self._storing.release()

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
            await asyncio.sleep(
                _SECONDS_AFTER_FAILING if self._complaint else _SECONDS_BETWEEN_LOOKS
            )
            await self.warm_up()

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
