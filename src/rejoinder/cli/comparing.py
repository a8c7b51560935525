"""`compare`."""

from pathlib import Path
from typing import Annotated

import typer

from rejoinder.cli.options import AsJson, Base, Minutes, Seed, WorkspacePath, open_workspace
from rejoinder.cli.output import notice, print_json, print_text, progress_bar, write_file
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.workspace import MAX_COMPARED_CASES
from rejoinder.workspace.models import QUICK_MODELS, model_names


def _output(help: str) -> object:
    return typer.Option(metavar="FILE", dir_okay=False, writable=True, readable=False, help=help)


def compare(
    context: typer.Context,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            "--models",
            metavar="NAME",
            help=f"Any of {', '.join(model_names())}; repeat it, or use commas. "
            f"By default {', '.join(QUICK_MODELS)}.",
        ),
    ] = None,
    minutes: Minutes = None,
    seed: Seed = 0,
    cases: Annotated[
        int, typer.Option(metavar="N", help="Try each model on at most this many cases.")
    ] = MAX_COMPARED_CASES,
    base: Base = None,
    html: Annotated[
        Path | None, _output("Also write one web page, with charts and the replies side by side.")
    ] = None,
    sheet: Annotated[
        Path | None, _output("Also write a blind sheet for people to rate: CSV, or .xlsx.")
    ] = None,
    ratings: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Add a filled sheet to its comparison's table, without training. "
            "Repeat it for each person's copy.",
        ),
    ] = None,
    as_json: AsJson = False,
    workspace: WorkspacePath = None,
) -> None:
    """Train several models on one split and print them side by side. No model is saved."""
    from rejoinder.workspace.comparing import refuse_to_replace_ratings

    opened = open_workspace(context, workspace)
    _check_files(html, sheet, ratings or [])
    if sheet:
        refuse_to_replace_ratings(sheet)
    if ratings:
        comparison = opened.read_ratings(*ratings, models=models or ())
    else:
        with progress_bar() as progress:
            comparison = opened.compare(
                models or (), minutes=minutes, seed=seed, cases=cases, base=base, progress=progress
            )
    if as_json:
        print_json(comparison.figures())
    else:
        print_text(str(comparison))
    if sheet:
        count = opened.write_rating_sheet(comparison, sheet)
        notice(
            f"Wrote {count:,} replies to {sheet}. Rate some or all, then run "
            f"`rejoinder compare --ratings {sheet}`."
        )
    if html:
        from rejoinder.evaluation.page import comparison_page

        write_file(html, comparison_page(comparison))
        notice(f"Wrote {html}.")
    if comparison.failures and not ratings:
        raise RejoinderError(
            f"The table lacks {', '.join(comparison.failures)}, which failed. The rest is complete."
        )


def _check_files(html: Path | None, sheet: Path | None, ratings: list[Path]) -> None:
    if sheet and ratings:
        raise InputError("--sheet writes a new sheet and --ratings reads a filled one. Give one.")
    for flag, path in {"--html": html, "--sheet": sheet}.items():
        if path and not path.parent.is_dir():
            raise InputError(
                f"There is no folder {path.parent}. Give {flag} a file in one that exists."
            )
    if html and html.resolve() in {path.resolve() for path in [sheet, *ratings] if path}:
        raise InputError(f"--html would write over the sheet {html}. Name another file.")
