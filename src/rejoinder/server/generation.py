"""The queue for the child process that generates drafts and summaries.

On a thread, PyTorch would hold up every suggestion while it loads, and a model too large for the
memory would end the server.
"""

import asyncio
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

from fastapi import HTTPException

from rejoinder.server.jobs import start_worker
from rejoinder.server.refusals import Refused
from rejoinder.server.remedies import reworded
from rejoinder.workspace.served import ServedWorkspace

MAX_QUEUED = 8
_MAX_SECONDS = 300
_CROWDED = f"{MAX_QUEUED} drafts or summaries are in line already. Try again shortly."
_TOO_SLOW = f"Writing took over {_MAX_SECONDS} seconds. Ask for less, or use a smaller model."
_STOPPED = "The process that writes was stopped, perhaps for want of memory. Try again."


class GenerationQueue:
    """Sends one request at a time to the child, which starts whenever it is needed."""

    def __init__(self, workspace: ServedWorkspace) -> None:
        self._workspace, self._lock, self._queued = workspace, asyncio.Lock(), 0
        self._process: asyncio.subprocess.Process | None = None

    async def ask(
        self, kind: Literal["draft", "summarize"], request: object, options: Mapping[str, Any]
    ) -> Any:
        if self._queued >= MAX_QUEUED:
            raise HTTPException(503, _CROWDED)
        self._queued += 1
        try:
            async with self._lock, asyncio.timeout(_MAX_SECONDS):
                report = await self._exchange(json.dumps([kind, request, options]))
        except TimeoutError:
            raise HTTPException(503, _TOO_SLOW) from None
        except (ConnectionError, asyncio.IncompleteReadError):
            raise HTTPException(503, _STOPPED) from None
        finally:
            self._queued -= 1
        if "refusal" in report:
            raise Refused(*report["refusal"])
        return reworded(report["answer"])

    async def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def _exchange(self, line: str) -> Any:
        if not self._process or self._process.returncode is not None:
            half = {"OMP_NUM_THREADS": str((os.cpu_count() or 1) // 2 or 1)}
            self._process = await start_worker(self._workspace, "generation", **half)
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(f"{line}\n".encode())
            return json.loads(await self._process.stdout.readuntil())
        except BaseException:
            await self.stop()  # or its late answer would go to the next in line
            raise
