"""`answers` and `search`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rejoinder.cli.options import BATCH, AsJson, WorkspacePath, open_workspace
from rejoinder.cli.output import notice, print_answers, print_json
from rejoinder.cli.suggesting import read_batch
from rejoinder.core.conversation import Request
from rejoinder.core.errors import InputError
from rejoinder.workspace import SEARCH_RESULTS


def answers(
    context: typer.Context,
    text: Annotated[str | None, typer.Argument(help="A customer's message.")] = None,
    batch: Annotated[Path | None, BATCH] = None,
    always: Annotated[bool, typer.Option("--always", help="Never stay silent.")] = False,
    as_json: AsJson = False,
    workspace: WorkspacePath = None,
) -> None:
    """Find past answers and articles. Prints JSON, except for one TEXT at a terminal."""
    if (text is None) == (batch is None):
        raise InputError("Give either a customer's message in quotes, or --batch FILE.")
    opened, limit = open_workspace(context, workspace), None
    for request in read_batch(batch, Request.of) if batch else [Request.of(text or "")]:
        found = opened.answers(request, always)
        limit = found.notice
        if batch or as_json or not sys.stdout.isatty():
            print_json(asdict(found))
        else:
            print_answers(found)
    if limit:
        notice(limit)


def search(
    context: typer.Context,
    words: Annotated[list[str], typer.Argument(help="Such as an error code, or a few words.")],
    limit: Annotated[int, typer.Option(metavar="N", help="Of each kind.")] = SEARCH_RESULTS,
    inbox: Annotated[str | None, typer.Option(help="Include this inbox's templates.")] = None,
    team: Annotated[str | None, typer.Option(help="Include this team's templates.")] = None,
    as_json: AsJson = False,
    workspace: WorkspacePath = None,
) -> None:
    """Search past answers, articles and templates. Prints JSON, except at a terminal."""
    opened = open_workspace(context, workspace)
    found = opened.search(" ".join(words), limit=limit, inbox=inbox, team=team)
    if as_json or not sys.stdout.isatty():
        print_json(asdict(found))
    else:
        print_answers(found)
    if found.notice:
        notice(found.notice)
