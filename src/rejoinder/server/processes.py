"""The server's child processes, which report to it in lines of JSON."""

import asyncio
import json
import os
import sys
from collections.abc import Callable, Mapping

from rejoinder.workspace.served import ServedWorkspace

_MAX_LINE_BYTES = 2**26


async def start_child(
    module: str,
    workspace: ServedWorkspace,
    *arguments: str,
    defaults: Mapping[str, str] | None = None,
) -> asyncio.subprocess.Process:
    """Run a module of this package. `defaults` are variables that ours override."""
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


def become_child(niceness: int) -> Callable[..., None]:
    """In the child: lower its priority, and return the function that reports to the server."""
    if sys.platform != "win32":
        os.nice(niceness)
    reports, sys.stdout = sys.stdout, sys.stderr  # A library's stray line is no report.
    return lambda **fields: print(json.dumps(fields), file=reports, flush=True)
