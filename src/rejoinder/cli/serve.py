"""`serve`, and `demo`, which ends by serving."""

import os
import shlex
import sys
import threading
import webbrowser
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rejoinder.cli.desks import URL, DryRun, Shadow, print_event, with_desk_flags
from rejoinder.cli.options import Always, option
from rejoinder.cli.output import notice, print_answers, print_suggestions, print_text, progress_bar
from rejoinder.core.answer import Answers
from rejoinder.core.errors import InputError
from rejoinder.helpdesks import DESKS, webhook_secret
from rejoinder.helpdesks.contract import DeskOptions
from rejoinder.sample import NEW_MESSAGES, NEW_PROBLEM
from rejoinder.workspace import Workspace

if TYPE_CHECKING:
    from rejoinder.server.running import Server

HOST, PORT = "127.0.0.1", 8000


@with_desk_flags(*(name for name, kind in DESKS.items() if kind.secret_variable))
def serve(
    workspace: Workspace,
    *,
    host: Annotated[str, typer.Option(help="Any but a loopback address needs a token.")] = HOST,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = PORT,
    access_log: Annotated[bool, typer.Option("--access-log", help="Log each request.")] = False,
    no_schedule: Annotated[
        bool, typer.Option("--no-schedule", help="Leave pulling and training to other servers.")
    ] = False,
    desk: Annotated[str | None, option("NAME", "Take this help desk's signed webhooks.")] = None,
    url: Annotated[str | None, URL] = None,
    options: dict[str, Any],
    dry_run: DryRun = False,
    shadow: Shadow = False,
    always: Always = False,
) -> None:
    """Serve the console and the HTTP API. $REJOINDER_TOKEN is the first lead's token.

    Once a lead has connected a help desk in Set-up, it also pulls and trains on a schedule.
    """
    running = {"access_log": access_log, "schedule": not no_schedule}
    if not (desk or url or any(options.values()) or dry_run or shadow or always):
        _listen(workspace, host, port).run(**running)
        return
    if not (desk and url):
        raise InputError("Taking webhooks needs both --desk NAME and --url URL.")
    from rejoinder.workspace.desks import connected
    from rejoinder.workspace.ticket_handler import WatchOptions

    secret, watching = webhook_secret(desk), WatchOptions(dry_run, shadow, always)
    with connected(desk, url, DeskOptions(**options)) as connection:
        server, report = _listen(workspace, host, port), partial(print_event, dry_run=dry_run)
        address = server.take_webhooks(connection, secret, watching, report)
        notice(f"Webhooks from {desk} go to {address}")
        server.run(**running)


def _listen(workspace: Workspace, host: str, port: int) -> "Server":
    from rejoinder.server.running import Server  # FastAPI would slow every other command.

    server = Server(workspace, host, port, os.environ.get("REJOINDER_TOKEN", "").strip() or None)
    notice(f"The console is at {server.url} and the API's page at /docs. Ctrl-C stops it.")
    return server


def demo(
    workspace: Workspace,
    no_serve: Annotated[
        bool, typer.Option("--no-serve", help="Exit after showing the examples.")
    ] = False,
) -> None:
    """Import an invented sample, train on it, show what it finds and open the console."""
    print_text("The sample is the invented history and help centre of a shop for outdoor gear.")
    print_text(str(workspace.import_sample()))
    with progress_bar() as progress:
        summary = workspace.train(progress=progress)
    print_text(str(summary))
    for message in NEW_MESSAGES:
        print_text(f"\nCustomer: {message}")
        print_suggestions(workspace.suggest(message))
    print_text(f'\nWhere no stock reply fits, past answers and articles can. For "{NEW_PROBLEM}":')
    answers = workspace.answers(NEW_PROBLEM)
    print_answers(Answers(answers.tickets[:1], answers.articles[:1]))
    if not no_serve:
        with progress_bar() as progress:
            found = workspace.templates.mine(progress=progress)
        print_text(f"Templates found, for review in the console: {len(found):,}.\n")
    where = shlex.quote(str(workspace.path))
    print_text(f'Try your own: rejoinder suggest -w {where} "How do I send these boots back?"')
    if no_serve:
        print_text(f"Open the console: rejoinder serve -w {where}")
    else:
        sys.stdout.flush()
        _open_console(workspace)


def _open_console(workspace: Workspace) -> None:
    try:
        server = _listen(workspace, HOST, PORT)
    except InputError:  # The default port is taken.
        server = _listen(workspace, HOST, 0)
    # Without a display, Linux would start a text browser in this terminal.
    if sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
        threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
    server.run()
