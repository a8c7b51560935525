"""`pull`, `watch` and `shadow`."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from rejoinder.cli.options import AsJson, Ranker, WorkspacePath, open_workspace
from rejoinder.cli.output import (
    notice,
    print_json,
    print_result,
    print_text,
    progress_bar,
)
from rejoinder.helpdesks.registry import DESKS
from rejoinder.workspace import POLL_SECONDS
from rejoinder.workspace.models import DEFAULT_MODEL

if TYPE_CHECKING:
    from rejoinder.workspace.ticket_handler import Event

DeskName = Annotated[str, typer.Argument(metavar="DESK", help=f"One of {', '.join(DESKS)}.")]
URL = typer.Option("--url", metavar="URL", help="The desk's address, without a password.")
Account = Annotated[int | None, typer.Option(metavar="N", help="For Chatwoot: the account's id.")]
Agents = Annotated[
    list[str] | None, typer.Option(help="For IMAP: the team's address or domain. Repeats.")
]
Folders = Annotated[list[str] | None, typer.Option(help="For IMAP: a folder to read. Repeats.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the notes; post and store nothing.")]
Shadow = Annotated[
    bool, typer.Option("--shadow", help="Post nothing; record how close the suggestions come.")
]
Always = Annotated[bool, typer.Option("--always", help="Never stay silent.")]
_NEWS = {
    "noted": "posted a note",
    "suggested": "kept the suggestions in the shadow",
    "silent": "no suggestion",
    "recorded": "recorded the agent's answer",
}


def pull(
    context: typer.Context,
    desk: DeskName,
    url: Annotated[str, URL],
    account: Account = None,
    agent: Agents = None,
    folder: Folders = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only tickets that changed since, in UTC.")
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Start from the beginning.")] = False,
    prefix: Annotated[str | None, typer.Option(help="Put before each id, from now on.")] = None,
    as_json: AsJson = False,
    workspace: WorkspacePath = None,
) -> None:
    """Fetch history, macros and articles from a help desk, going on from where it last stopped."""
    try:
        with progress_bar() as progress:
            summary = open_workspace(context, workspace).pull(
                desk,
                url,
                account=account,
                agents=agent or (),
                folders=folder or (),
                since=since,
                again=again,
                prefix=prefix,
                progress=progress,
            )
    except KeyboardInterrupt:
        notice("Stopped. What was fetched is stored; `pull` without --again goes on from there.")
        raise
    print_result(summary, as_json)


def watch(
    context: typer.Context,
    desk: DeskName,
    url: Annotated[str, URL],
    account: Account = None,
    agent: Agents = None,
    folder: Folders = None,
    once: Annotated[bool, typer.Option("--once", help="Poll once, and stop.")] = False,
    every: Annotated[float, typer.Option(metavar="SECONDS", help="Between polls.")] = POLL_SECONDS,
    dry_run: DryRun = False,
    shadow: Shadow = False,
    always: Always = False,
    model: Ranker = DEFAULT_MODEL,
    as_json: AsJson = False,
    workspace: WorkspacePath = None,
) -> None:
    """Post suggestions and answers for new messages as private notes, or for IMAP as drafts."""
    with _until_stopped() as stop:
        if not once:
            notice(f"Watching {desk} every {every:g} seconds. Ctrl-C stops it.")
        summary = open_workspace(context, workspace).watch(
            desk,
            url,
            account=account,
            agents=agent or (),
            folders=folder or (),
            once=once,
            every=every,
            dry_run=dry_run,
            shadow=shadow,
            always=always,
            model=model,
            report=partial(present, dry_run=dry_run, as_json=as_json),
            stop=stop,
        )
        print_result(summary, as_json)
        if summary.failed and not stop.is_set():
            raise typer.Exit(1)


def shadow(
    context: typer.Context, as_json: AsJson = False, workspace: WorkspacePath = None
) -> None:
    """Say how close the suggestions of `watch --shadow` came to what agents sent."""
    print_result(open_workspace(context, workspace).shadow(), as_json)


def present(event: "Event", *, dry_run: bool, as_json: bool = False) -> None:
    """Only a dry run prints notes, since they may hold a customer's details."""
    place = f"Ticket {event.ticket}: " if event.ticket else ""
    if event.problem or not dry_run:
        notice(place + (event.problem or _NEWS[event.kind]))
    elif as_json:
        print_json({"ticket": event.ticket, **asdict(event.note)})
    else:
        print_text(f"{place.strip()}\n{event.note or 'Nothing fits well enough to post.'}\n")
    sys.stdout.flush()


@contextmanager
def _until_stopped() -> Iterator[threading.Event]:
    """End at Ctrl-C or SIGTERM. Each step is a transaction, so stopping anywhere loses nothing.

    Python drops an interrupt that lands in a finalizer. The event that this yields is then set.
    """
    stop, hook = threading.Event(), sys.unraisablehook
    sys.unraisablehook = lambda lost: (
        stop.set() if lost.exc_type is KeyboardInterrupt else hook(lost)
    )
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield stop
    except KeyboardInterrupt:
        notice("Stopped.")
    finally:
        signal.signal(signal.SIGTERM, before)
        sys.unraisablehook = hook
