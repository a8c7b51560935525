"""The server's other processes, which report to it in lines of JSON."""

import asyncio
import json
import os
import sys
from collections.abc import Callable, Mapping

from rejoinder.workspace.served import ServedWorkspace

_MAX_LINE_BYTES = 2**26


async def start(
    module: str,
    workspace: ServedWorkspace,
    *arguments: str,
    defaults: Mapping[str, str] | None = None,
) -> asyncio.subprocess.Process:
    """`defaults` are variables to set unless the server's own environment has them."""
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", f"rejoinder.server.{module}"),
        workspace.path,
        *arguments,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        limit=_MAX_LINE_BYTES,
        env={**(defaults or {}), **os.environ, **workspace.environment, "REJOINDER_TOKEN": ""},
        start_new_session=True,  # Ctrl-C is for the server, and its processes follow it.
    )


def settle_in(niceness: int) -> Callable[..., None]:
    """In the other process: give way to the server, and return how to report to it."""
    if sys.platform != "win32":
        os.nice(niceness)
    reports, sys.stdout = sys.stdout, sys.stderr  # A library's stray line is no report.
    return lambda **fields: print(json.dumps(fields), file=reports, flush=True)
