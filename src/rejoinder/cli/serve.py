"""`serve`."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from rejoinder.cli.options import WorkspacePath, open_workspace
from rejoinder.cli.output import notice
from rejoinder.workspace import Workspace

if TYPE_CHECKING:
    from rejoinder.server.running import Server

HOST, PORT = "127.0.0.1", 8000


def serve(
    context: typer.Context,
    host: Annotated[str, typer.Option(help="Any but a loopback address needs a token.")] = HOST,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = PORT,
    access_log: Annotated[bool, typer.Option("--access-log", help="Log each request.")] = False,
    workspace: WorkspacePath = None,
) -> None:
    """Serve the console and the HTTP API. $REJOINDER_TOKEN is the first lead's token."""
    listen(open_workspace(context, workspace), host, port).run(access_log=access_log)


def listen(workspace: Workspace, host: str, port: int) -> "Server":
    from rejoinder.server.running import Server  # FastAPI would slow every other command.

    server = Server(workspace, host, port, os.environ.get("REJOINDER_TOKEN", "").strip() or None)
    notice(f"The console is at {server.url} and the API's page at /docs. Ctrl-C stops it.")
    return server
