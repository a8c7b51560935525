"""`answers` and `search`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rejoinder.cli.options import BATCH, Always, AsJson, CustomerText, option
from rejoinder.cli.output import notice, print_answers, print_json, wants_json
from rejoinder.cli.suggesting import read_requests
from rejoinder.core.answer import Answers
from rejoinder.workspace import SEARCH_RESULTS, Workspace


def answers(
    workspace: Workspace,
    text: CustomerText = None,
    batch: Annotated[Path | None, BATCH] = None,
    always: Always = False,
    as_json: AsJson = False,
) -> None:
    """Find past answers and articles. Prints JSON, except for one TEXT at a terminal."""
    limit = None
    for request in read_requests(text, batch):
        found = workspace.answers(request, always)
        _print(found, as_json or bool(batch))
        limit = found.notice
    if limit:
        notice(limit)


def search(
    workspace: Workspace,
    words: Annotated[list[str], typer.Argument(help="Such as an error code, or a few words.")],
    limit: Annotated[int, option("N", "Of each kind.")] = SEARCH_RESULTS,
    inbox: Annotated[str | None, typer.Option(help="Include this inbox's templates.")] = None,
    team: Annotated[str | None, typer.Option(help="Include this team's templates.")] = None,
    as_json: AsJson = False,
) -> None:
    """Search past answers, articles and templates. Prints JSON, except at a terminal."""
    found = workspace.search(" ".join(words), limit=limit, inbox=inbox, team=team)
    _print(found, as_json)
    if found.notice:
        notice(found.notice)


def _print(found: Answers, as_json: bool) -> None:
    if wants_json(as_json):
        print_json(asdict(found))
    else:
        print_answers(found)
