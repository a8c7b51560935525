"""`suggest`, `rank` and `feedback`."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from rejoinder.cli.options import BATCH, AsJson, Model, Ranker, WorkspacePath, open_workspace
from rejoinder.cli.output import notice, print_json, print_suggestions
from rejoinder.core.conversation import Request, candidates_of
from rejoinder.core.errors import InputError
from rejoinder.core.feedback import read_feedback
from rejoinder.workspace.models import DEFAULT_MODEL

T = TypeVar("T")


def suggest(
    context: typer.Context,
    text: Annotated[str | None, typer.Argument(help="A customer's message.")] = None,
    batch: Annotated[Path | None, BATCH] = None,
    agent: Annotated[str | None, typer.Option(help="Who is answering TEXT.")] = None,
    typed: Annotated[str | None, typer.Option(help="What they have typed so far.")] = None,
    always: Annotated[bool, typer.Option("--always", help="Never stay silent.")] = False,
    model: Ranker = DEFAULT_MODEL,
    as_json: AsJson = False,
    workspace: WorkspacePath = None,
) -> None:
    """Suggest up to three replies. Prints JSON, except for one TEXT at a terminal."""
    if (text is None) == (batch is None):
        raise InputError("Give either a customer's message in quotes, or --batch FILE.")
    if batch and (agent or typed):
        raise InputError('In a batch, give "agent" and "typed" in each request.')
    opened = open_workspace(context, workspace)
    single = {"messages": [{"role": "customer", "text": text}], "agent": agent, "typed": typed}
    for request in read_batch(batch, Request.of) if batch else [Request.of(single)]:
        suggestions = opened.suggest(request, always, model=model)
        if batch or as_json or not sys.stdout.isatty():
            print_json({"suggestions": [asdict(suggestion) for suggestion in suggestions]})
        else:
            print_suggestions(suggestions)


def rank(
    context: typer.Context,
    batch: Annotated[Path, BATCH],
    model: Model = DEFAULT_MODEL,
    workspace: WorkspacePath = None,
) -> None:
    """Score how well each of a request's "candidates" fits it, whatever their popularity."""
    opened = open_workspace(context, workspace)
    for request, candidates in read_batch(batch, lambda r: (Request.of(r), candidates_of(r))):
        print_json({"scores": opened.rank(request, candidates, model=model)})


def feedback(
    context: typer.Context,
    batch: Annotated[Path, BATCH],
    model: Ranker = DEFAULT_MODEL,
    workspace: WorkspacePath = None,
) -> None:
    """Record what agents did with suggestions or answers. Each request also has an "outcome"."""
    records = read_batch(batch, read_feedback)
    notice(str(open_workspace(context, workspace).feedback(*records, model=model)))


def read_batch(path: Path, parse: Callable[..., T]) -> list[T]:
    """Parse a whole file of requests, so that a broken line leaves no half-finished output."""
    from rejoinder.formats.files import one_source
    from rejoinder.formats.json_files import read_json
    from rejoinder.formats.source import parse_each

    with one_source(path) as source:
        return list(parse_each(read_json(source), parse, f"{source.name}, line"))
