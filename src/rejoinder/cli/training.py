"""`train`, `rollback`, `evaluate` and `compare`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from rejoinder.cli.options import AsJson, Model, Ranker, option, with_training_options
from rejoinder.cli.output import (
    notice,
    print_json,
    print_result,
    print_text,
    progress_bar,
    write_file,
)
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.options import OPTIONS
from rejoinder.workspace import MAX_COMPARED_CASES, Workspace
from rejoinder.workspace.models import DEFAULT_MODEL, QUICK_MODELS, WORKSPACE_MODELS

_MODELS = (
    f"Any of {', '.join(WORKSPACE_MODELS)}; repeat it, or use commas. "
    f"By default {', '.join(QUICK_MODELS)}."
)
_RATINGS = (
    "Add a filled sheet to its comparison's table, without training. "
    "Repeat it for each person's copy."
)
_output = partial(option, "FILE", dir_okay=False, writable=True, readable=False)


@with_training_options("train")
def train(
    workspace: Workspace,
    *,
    model: Model = DEFAULT_MODEL,
    options: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Train a model and make it current, unless it is significantly worse. Index past answers.

    It needs no settings: it chooses its own on held-out conversations, and then trains on them all.
    If it fails or is killed, the previous model stays in use. Each --model keeps its own current
    version. A reply of over 4,000 characters is read only as context, and the pool keeps the 30,000
    commonest and newest wordings.

    A generator trains for up to ten minutes by default, and the same command resumes one that was
    interrupted. It is then tried on held-out replies, and the summary warns if it is too poor to
    use; with --json, `warning` holds that and `drafts` the figures.
    """
    with progress_bar() as progress:
        summary = workspace.train(model, progress=progress, **options)
    print_result(summary, as_json)


def rollback(workspace: Workspace, model: Model = DEFAULT_MODEL) -> None:
    """Go back to the model before the current one.

    Three versions are kept. `forget` leaves only one, if any had seen what it erases.
    """
    version = workspace.rollback(model)
    print_text(f"Version {version} of {model} is in use again.")


@with_training_options("evaluate")
def evaluate(
    workspace: Workspace,
    *,
    model: Ranker = DEFAULT_MODEL,
    options: dict[str, Any],
    html: Annotated[
        Path | None, _output("Also write the report, with charts, as one web page.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Train on the earlier conversations and measure on the latest. No model is saved.

    It holds out the latest fifth of the conversations, 1,000 at most, and needs ten in all.
    --min-customers and --encoder serve for this report only. The workspace keeps the report for the
    console, and --json prints what GET /v1/report answers.
    """
    _check_folder("--html", html)
    with progress_bar() as progress:
        report = workspace.evaluate(model, progress=progress, **options)
    print_result(report, as_json)
    if html:
        from rejoinder.evaluation.page import page

        write_file(html, page(report))
        notice(f"Wrote {html}.")


@with_training_options("compare")
def compare(
    workspace: Workspace,
    *,
    models: Annotated[list[str] | None, option("NAME", _MODELS, "--model", "--models")] = None,
    options: dict[str, Any],
    cases: Annotated[
        int, option("N", "Try each model on at most this many cases.")
    ] = MAX_COMPARED_CASES,
    html: Annotated[
        Path | None, _output("Also write one web page, with charts and the replies side by side.")
    ] = None,
    sheet: Annotated[
        Path | None, _output("Also write a blind sheet for people to rate: CSV, or .xlsx.")
    ] = None,
    ratings: Annotated[list[Path] | None, option("FILE", _RATINGS)] = None,
    as_json: AsJson = False,
) -> None:
    """Train several models on one split and print them side by side. No model is saved.

    It uses the split of `evaluate`, and none of your templates, rules or feedback. Each option goes
    to the models that take it, and a generator's three best drafts stand for its suggestions. If a
    model fails, the others are still printed and the exit status is 1.

    In the table, * marks the best in a row and < a model that is significantly behind it. Brackets
    hold 95% intervals, with the conversation as the unit. Start from "Usable", which is
    nearest to what an agent gets. Overlap and embedding metrics follow people's judgement only
    weakly, so have people rate models that are close.

    --sheet has each model's first suggestion for up to 100 cases, shuffled and unnamed. Rate any of
    them from 1 (useless) to 5 (ready to send), keep the columns `item` and `rating`, and give the
    file to --ratings in the same workspace. The sheet and the web page quote customers, and
    `forget` cannot reach them.

    With --json, the measures are `useful`, `recall@1`, `recall@2` and `recall@5` among `line_up`
    candidates, the metrics of `score`, `training_seconds`, `latency_ms`, `slow_latency_ms` (the
    95th percentile) and `size_bytes`.
    """
    from rejoinder.workspace.evaluating import refuse_to_replace_ratings

    _check_files(html, sheet, ratings or [])
    if ratings and (options or cases != MAX_COMPARED_CASES):
        flag = OPTIONS[next(iter(options))].flag if options else "--cases"
        raise InputError(f"--ratings trains and tries nothing. Leave out {flag}.")
    if sheet:
        refuse_to_replace_ratings(sheet)
    if ratings:
        comparison = workspace.read_ratings(*ratings, models=models or ())
    else:
        with progress_bar() as progress:
            comparison = workspace.compare(models or (), cases=cases, progress=progress, **options)
    if as_json:
        print_json(comparison.figures())
    else:
        print_text(str(comparison))
    if sheet:
        count = workspace.write_rating_sheet(comparison, sheet)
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
    _check_folder("--html", html)
    _check_folder("--sheet", sheet)
    if html and html.resolve() in {path.resolve() for path in [sheet, *ratings] if path}:
        raise InputError(f"--html would write over the sheet {html}. Name another file.")


def _check_folder(flag: str, path: Path | None) -> None:
    if path and not path.parent.is_dir():
        raise InputError(
            f"There is no folder {path.parent}. Give {flag} a file in one that exists."
        )
