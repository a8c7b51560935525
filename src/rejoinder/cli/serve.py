"""`serve`."""

import os
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from rejoinder.cli.desks import URL, Account, Always, DryRun, Shadow, present
from rejoinder.cli.options import WorkspacePath, open_workspace
from rejoinder.cli.output import notice
from rejoinder.core.errors import InputError
from rejoinder.workspace import Workspace

if TYPE_CHECKING:
    from rejoinder.server.running import Server

HOST, PORT = "127.0.0.1", 8000


def serve(
    context: typer.Context,
    host: Annotated[str, typer.Option(help="Any but a loopback address needs a token.")] = HOST,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = PORT,
    access_log: Annotated[bool, typer.Option("--access-log", help="Log each request.")] = False,
    desk: Annotated[
        str | None, typer.Option(metavar="NAME", help="Take this help desk's signed webhooks.")
    ] = None,
    url: Annotated[str | None, URL] = None,
    account: Account = None,
    dry_run: DryRun = False,
    shadow: Shadow = False,
    always: Always = False,
    workspace: WorkspacePath = None,
) -> None:
    """Serve the console and the HTTP API. $REJOINDER_TOKEN is the first lead's token."""
    opened = open_workspace(context, workspace)
    if not (desk or url or account or dry_run or shadow or always):
        listen(opened, host, port).run(access_log=access_log)
        return
    if not (desk and url):
        raise InputError("Taking webhooks needs both --desk NAME and --url URL.")
    from rejoinder.server.webhooks import secret_for
    from rejoinder.workspace.desks import linked
    from rejoinder.workspace.ticket_handler import WatchOptions

    secret, manner = secret_for(desk), WatchOptions(dry_run, shadow, always)
    with linked(desk, url, account, (), ()) as link:
        server = listen(opened, host, port)
        address = server.take_webhooks(link, secret, manner, partial(present, dry_run=dry_run))
        notice(f"Webhooks from {desk} go to {address}")
        server.run(access_log=access_log)


def listen(workspace: Workspace, host: str, port: int) -> "Server":
    from rejoinder.server.running import Server  # FastAPI would slow every other command.

    server = Server(workspace, host, port, os.environ.get("REJOINDER_TOKEN", "").strip() or None)
    notice(f"The console is at {server.url} and the API's page at /docs. Ctrl-C stops it.")
    return server
