"""`pull`, `watch` and `shadow`."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rejoinder.cli.options import Always, AsJson, Handler, Ranker, option, parameter, with_flags
from rejoinder.cli.output import notice, print_json, print_result, print_text, progress_bar
from rejoinder.helpdesks import DESKS
from rejoinder.helpdesks.contract import DeskOptions
from rejoinder.workspace import POLL_SECONDS, Workspace
from rejoinder.workspace.models import DEFAULT_MODEL

if TYPE_CHECKING:
    from rejoinder.workspace.ticket_handler import Event

DeskName = Annotated[str, typer.Argument(metavar="DESK", help=f"One of {', '.join(DESKS)}.")]
URL = option("URL", "The desk's address, without a password.", "--url")
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the notes; post and store nothing.")]
Shadow = Annotated[
    bool, typer.Option("--shadow", help="Post nothing; record how close the suggestions come.")
]
_EVENT_TEXTS = {
    "noted": "posted a note",
    "suggested": "kept the suggestions in the shadow",
    "silent": "no suggestion",
    "recorded": "recorded the agent's answer",
}


def with_desk_flags(*desks: str) -> Callable[[Handler], Handler]:
    """Give a command these desks' `DeskOptions` as flags, which it receives in `options`."""
    flags = []
    for field in fields(DeskOptions):
        if any(field.name in DESKS[desk].options for desk in desks):
            details = dict(field.metadata)
            kind: Any = list[str] if field.default == () else field.type
            flag = typer.Option(details.pop("flag"), **details)
            flags.append(parameter(field.name, Annotated[kind, flag]))
    return lambda handler: with_flags(handler, "options", flags, dict)


@with_desk_flags(*DESKS)
def pull(
    workspace: Workspace,
    desk: DeskName,
    url: Annotated[str, URL],
    options: dict[str, Any],
    since: Annotated[str | None, option("DATE", "Only tickets that changed since, in UTC.")] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Start afresh. Nothing is doubled.")
    ] = False,
    prefix: Annotated[
        str | None,
        typer.Option(help="Put before each id. It is remembered, and cannot be changed."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fetch history, macros and articles from a help desk, going on from where it last stopped.

    Credentials come from the environment, and are never stored. Tickets are cleaned, masked and
    merged as in `import`. One that cannot be read is skipped, and tried again by each later pull.
    The whole help centre is read each time, whatever --since says.
    """
    try:
        with progress_bar() as progress:
            summary = workspace.pull(
                desk, url, since=since, again=again, prefix=prefix, progress=progress, **options
            )
    except KeyboardInterrupt:
        notice("Stopped. What was fetched is stored; `pull` without --again goes on from there.")
        raise
    print_result(summary, as_json)


@with_desk_flags(*DESKS)
def watch(
    workspace: Workspace,
    desk: DeskName,
    url: Annotated[str, URL],
    options: dict[str, Any],
    once: Annotated[bool, typer.Option("--once", help="Poll once, and stop.")] = False,
    every: Annotated[float, option("SECONDS", "The pause between polls.")] = POLL_SECONDS,
    dry_run: DryRun = False,
    shadow: Shadow = False,
    always: Always = False,
    model: Ranker = DEFAULT_MODEL,
    as_json: AsJson = False,
) -> None:
    """Post suggestions and answers for new messages as private notes, or for IMAP as drafts.

    Nothing is sent to a customer. The first poll takes up the 200 open tickets that changed last.
    The agent's next reply is recorded as feedback. Pollers that share a workspace post each note
    once, if they all give the same --url.

    The exit status is 2 if the desk refuses the sign-in, and 1 if it makes a note public or if
    anything fails under --once.
    """
    with _until_stopped() as stop:
        if not once:
            notice(f"Watching {desk} every {every:g} seconds. Ctrl-C stops it.")
        summary = workspace.watch(
            desk,
            url,
            once=once,
            every=every,
            dry_run=dry_run,
            shadow=shadow,
            always=always,
            model=model,
            report=partial(print_event, dry_run=dry_run, as_json=as_json),
            stop=stop,
            **options,
        )
        print_result(summary, as_json)
        if summary.failed and not stop.is_set():
            raise typer.Exit(1)


def shadow(workspace: Workspace, as_json: AsJson = False) -> None:
    """Say how close the suggestions of `watch --shadow` came to what agents sent.

    With --json, `cases` counts the answers that were compared, and `waiting` the tickets with none
    yet. `close` is the share with a usable suggestion when silence is off, `spoke` the share in
    which it would have posted, and `close_when_speaking` the share of those that were usable.
    `close_interval` and `close_when_speaking_interval` are for 95%.
    """
    print_result(workspace.shadow(), as_json)


def print_event(event: "Event", *, dry_run: bool, as_json: bool = False) -> None:
    """Print an event. Only a dry run prints its note, which may hold a customer's details."""
    about = f"Ticket {event.ticket}: " if event.ticket else ""
    if event.problem or not dry_run:
        notice(about + (event.problem or _EVENT_TEXTS[event.kind]))
    elif as_json:
        print_json({"ticket": event.ticket, **asdict(event.note)})
    else:
        print_text(f"{about.strip()}\n{event.note or 'Nothing fits well enough to post.'}\n")
    sys.stdout.flush()


class _Stopped(KeyboardInterrupt):
    """Python fails at exit if a plain interrupt landed in `exec`, as in defining a dataclass."""


def _interrupt(*_: object) -> None:
    raise _Stopped


@contextmanager
def _until_stopped() -> Iterator[threading.Event]:
    """End at Ctrl-C or SIGTERM. Each step is a transaction, so stopping anywhere loses nothing.

    Python drops an interrupt that lands in a finalizer. The event that this yields is then set.
    """
    stop, hook = threading.Event(), sys.unraisablehook
    sys.unraisablehook = lambda lost: stop.set() if lost.exc_type is _Stopped else hook(lost)
    before = {kind: signal.signal(kind, _interrupt) for kind in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    except _Stopped:
        notice("Stopped.")
    finally:
        for kind, handler in before.items():
            signal.signal(kind, handler)
        sys.unraisablehook = hook
