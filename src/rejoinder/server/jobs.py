"""Starting long work in another process, and following it. `worker.py` is that process."""

import asyncio
import json
import os
import secrets
import sys
from asyncio.subprocess import PIPE, Process
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from fastapi import HTTPException

from rejoinder.core.errors import RejoinderError
from rejoinder.core.progress import Progress, unwatched
from rejoinder.server.monitoring import Metrics
from rejoinder.server.remedies import reworded
from rejoinder.workspace.served import ServedWorkspace

Kind = Literal["train", "mine", "report", "clean"]
_MAX_REMEMBERED = 50
_MAX_LINE_BYTES = 2**26
_STOPPED = "The job's process was stopped, perhaps for want of memory. Start it again."
_NOT_RETRAINED = "The retraining was stopped, so their trace is still in the weights. Train again."


@dataclass
class Job:
    id: str
    kind: Kind
    state: Literal["running", "done", "failed"]
    stage: str
    share: float  # of the stage
    message: str | None  # how it ended
    result: dict[str, Any] | None  # After a training, a "version" of None means the old one stays.
    generator: str | None  # the one that it trains, if any
    code: str | None = None  # of the error, if it failed


class Jobs:
    """Runs one job at a time, and remembers the latest."""

    def __init__(
        self,
        workspace: ServedWorkspace,
        metrics: Metrics,
        after_each: Callable[[], Awaitable[None]],
    ) -> None:
        self._workspace, self._metrics, self._after_each = workspace, metrics, after_each
        self.newest_first: deque[Job] = deque(maxlen=_MAX_REMEMBERED)
        self._running: asyncio.Task[None] | None = None

    def start(self, kind: Kind, options: Mapping[str, Any], generator: str | None = None) -> Job:
        if self._running and not self._running.done():
            busy = self.newest_first[0]
            raise HTTPException(409, f"A job ({busy.kind}) is running. Wait for it to end.")
        job = Job(secrets.token_hex(6), kind, "running", "Starting", 0, None, None, generator)
        self.newest_first.appendleft(job)
        self._running = asyncio.create_task(self._run(job, options))
        return job

    async def _run(self, job: Job, options: Mapping[str, Any]) -> None:
        def progress(stage: str, share: float) -> None:
            job.stage, job.share = stage, share

        last = reworded(await run_worker(self._workspace, job.kind, options, progress))
        await self._after_each()  # so that a training is done only once its model answers
        job.message, job.result = last["message"], last.get("result")
        job.state, job.share = ("failed", job.share) if job.result is None else ("done", 1)
        job.code = last.get("code", RejoinderError.code) if job.result is None else None
        self._metrics.jobs.labels(job.kind, job.state).inc()


async def run_worker(
    workspace: ServedWorkspace,
    kind: str,
    options: Mapping[str, Any],
    progress: Progress = unwatched,
) -> dict[str, Any]:
    """Run a worker to its end, and return its last report. One that failed has no "result"."""
    try:
        process = await start_worker(workspace, kind, json.dumps(options))
    except OSError as error:
        return {"message": f"The job could not start: {error.strerror}. Try again."}
    assert process.stdin and process.stdout
    report: dict[str, Any] = {}
    try:
        while (line := await process.stdout.readline()).endswith(b"\n"):
            if "progress" in (report := json.loads(line)):
                progress(*report["progress"])
    finally:
        process.stdin.close()
        await process.wait()
    return {"message": _STOPPED} | report


async def start_worker(workspace: ServedWorkspace, *arguments: str, **defaults: str) -> Process:
    """Start `worker.main` in a child process. `defaults` are variables that ours override."""
    command = [sys.executable, "-P", "-m", "rejoinder.server.worker", str(workspace.path)]
    return await asyncio.create_subprocess_exec(
        *command,
        *arguments,
        stdin=PIPE,
        stdout=PIPE,
        limit=_MAX_LINE_BYTES,
        env={**defaults, **os.environ, **workspace.environment, "REJOINDER_TOKEN": ""},
        start_new_session=True,  # Ctrl-C is for the server, and its processes follow it.
    )


async def retrain(workspace: ServedWorkspace) -> tuple[str, ...]:
    """Retrain the rankers after an erasure, beside any job. Return why any could not be."""
    try:
        process = await start_worker(workspace, "retrain")
        return tuple(json.loads((await process.communicate())[0])["notices"])
    except (OSError, ValueError):
        return (_NOT_RETRAINED,)
