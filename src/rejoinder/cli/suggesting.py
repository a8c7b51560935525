"""`suggest`, `rank`, `feedback`, `answers` and `search`."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from rejoinder.cli.options import BATCH, Always, AsJson, CustomerText, Model, Ranker, option
from rejoinder.cli.output import notice, print_answers, print_json, print_suggestions, wants_json
from rejoinder.core.answer import Answers
from rejoinder.core.conversation import Request, candidates_of
from rejoinder.core.errors import InputError
from rejoinder.core.feedback import read_feedback
from rejoinder.workspace import SEARCH_RESULTS, Workspace
from rejoinder.workspace.models import DEFAULT_MODEL

T = TypeVar("T")


def suggest(
    workspace: Workspace,
    text: CustomerText = None,
    batch: Annotated[Path | None, BATCH] = None,
    agent: Annotated[
        str | None, typer.Option(help="Who is answering TEXT. Their own wordings rank higher.")
    ] = None,
    typed: Annotated[str | None, typer.Option(help="What they have typed so far.")] = None,
    always: Always = False,
    model: Ranker = DEFAULT_MODEL,
    as_json: AsJson = False,
) -> None:
    """Suggest up to three replies. Prints JSON, except for one TEXT at a terminal.

    The list is empty if the message is unlike those that the team answers, or if the confidences
    add up to less than the rules' least confidence. With --typed, each suggestion is all that would
    stand in the reply box.

    The model reads the opening and the last 24 messages, 1,000 characters of each. A batch's
    requests and answers are those of POST /v1/suggest, and a line may have 32 MB.
    """
    for request in read_requests(text, batch, agent=agent, typed=typed):
        suggestions = workspace.suggest(request, always, model=model)
        if batch or wants_json(as_json):
            print_json({"suggestions": [asdict(suggestion) for suggestion in suggestions]})
        else:
            print_suggestions(suggestions)


def rank(workspace: Workspace, batch: Annotated[Path, BATCH], model: Model = DEFAULT_MODEL) -> None:
    """Score how well each of a request's "candidates" fits it, whatever their popularity.

    It prints {"scores"} for each request, with a number for each of up to 10,000 candidates. A
    generator scores how much likelier a text is with the conversation than without it.
    """
    for request, candidates in read_batch(batch, lambda r: (Request.of(r), candidates_of(r))):
        print_json({"scores": workspace.rank(request, candidates, model=model)})


def feedback(
    workspace: Workspace, batch: Annotated[Path, BATCH], model: Ranker = DEFAULT_MODEL
) -> None:
    """Record what agents did with suggestions or answers. Each request also has an "outcome".

    A line is the body of POST /v1/feedback. All the lines are recorded, or none.
    """
    records = read_batch(batch, read_feedback)
    notice(str(workspace.feedback(*records, model=model)))


def read_requests(text: str | None, batch: Path | None, **fields: str | None) -> list[Request]:
    """Return a batch's requests, or the one that a customer's message and these fields make."""
    if (text is None) == (batch is None):
        raise InputError("Give either a customer's message in quotes, or --batch FILE.")
    if not batch:
        return [Request.of({"messages": [{"role": "customer", "text": text}], **fields})]
    if any(fields.values()):
        raise InputError('In a batch, give "agent" and "typed" in each request.')
    return read_batch(batch, Request.of)


def read_batch(path: Path, parse: Callable[..., T]) -> list[T]:
    """Parse a whole file of requests, so that a broken line leaves no half-finished output."""
    from rejoinder.formats.files import one_source
    from rejoinder.formats.json_files import read_json
    from rejoinder.formats.source import parse_each

    with one_source(path) as source:
        return list(parse_each(read_json(source), parse, f"{source.name}, line"))


def answers(
    workspace: Workspace,
    text: CustomerText = None,
    batch: Annotated[Path | None, BATCH] = None,
    always: Always = False,
    as_json: AsJson = False,
) -> None:
    """Find past answers and articles. Prints JSON, except for one TEXT at a terminal.

    It gives up to three of each, from every inbox, and works with a history alone or with articles
    alone. What the conversation has already been told or has tried is left out. Requests and
    answers are those of POST /v1/answers.

    The latest 100,000 agent messages are indexed, from the first 200 messages of each conversation.
    An answer of over 20,000 characters is left out.
    """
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
    limit: Annotated[
        int, option("N", "At most this many of each kind, up to 50.")
    ] = SEARCH_RESULTS,
    inbox: Annotated[str | None, typer.Option(help="Include this inbox's templates.")] = None,
    team: Annotated[str | None, typer.Option(help="Include this team's templates.")] = None,
    as_json: AsJson = False,
) -> None:
    """Search past answers, articles and templates. Prints JSON, except at a terminal.

    Whatever holds the exact error code or version comes first. A search has up to 1,000 characters.
    """
    found = workspace.search(" ".join(words), limit=limit, inbox=inbox, team=team)
    _print(found, as_json)
    if found.notice:
        notice(found.notice)


def _print(found: Answers, as_json: bool) -> None:
    if wants_json(as_json):
        print_json(asdict(found))
    else:
        print_answers(found)
