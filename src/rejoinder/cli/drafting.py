"""`draft`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rejoinder.cli.options import (
    BATCH,
    AsJson,
    Count,
    Decoder,
    Keyword,
    SamplingSeed,
    Settings,
    WorkspacePath,
    by_name,
    open_workspace,
)
from rejoinder.cli.output import notice, print_json, print_text
from rejoinder.cli.suggesting import read_batch
from rejoinder.core.conversation import Request
from rejoinder.core.draft import DEFAULT_COUNT, DEFAULT_DECODER
from rejoinder.core.errors import InputError
from rejoinder.workspace.models import GENERATORS


def draft(
    context: typer.Context,
    text: Annotated[str | None, typer.Argument(help="A customer's message.")] = None,
    batch: Annotated[Path | None, BATCH] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help=f"One of {', '.join(GENERATORS)}. By default the latest trained."
        ),
    ] = None,
    decoder: Decoder = DEFAULT_DECODER,
    count: Count = DEFAULT_COUNT,
    keyword: Keyword = None,
    seed: SamplingSeed = 0,
    settings: Settings = None,
    as_json: AsJson = False,
    workspace: WorkspacePath = None,
) -> None:
    """Have a generator write new replies. Prints JSON, except for one TEXT at a terminal."""
    if (text is None) == (batch is None):
        raise InputError("Give either a customer's message in quotes, or --batch FILE.")
    requests = read_batch(batch, Request.of) if batch else [Request.of(text or "")]
    for drafts in open_workspace(context, workspace).draft_all(
        requests,
        model=model,
        decoder=decoder,
        count=count,
        keyword=keyword,
        seed=seed,
        settings=by_name(settings),
    ):
        if batch or as_json or not sys.stdout.isatty():
            print_json({"drafts": [asdict(draft) for draft in drafts]})
            continue
        notice("Generated: read them before sending." if drafts else "No draft may be shown.")
        for each in drafts:
            indented = each.text.replace("\n", "\n" + " " * 9)
            print_text(f"{each.score:7.2f}  {indented}{'  (check)' * each.check}")
