"""`train`, `rollback` and `evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from rejoinder.cli.options import (
    AsJson,
    Base,
    Decoders,
    Device,
    Match,
    MinCustomers,
    Minutes,
    Model,
    Prior,
    Ranker,
    ScheduledSampling,
    Seed,
    Settings,
    WorkspacePath,
    by_name,
    listed,
    open_workspace,
)
from rejoinder.cli.output import notice, print_result, print_text, progress_bar, write_file
from rejoinder.core.errors import InputError
from rejoinder.workspace.models import DEFAULT_MODEL


def train(
    context: typer.Context,
    model: Model = DEFAULT_MODEL,
    minutes: Minutes = None,
    seed: Seed = 0,
    min_customers: MinCustomers = None,
    match: Match = None,
    negatives: Annotated[
        int | None,
        typer.Option(metavar="N", help="For dual-encoder: false replies for each true one (2)."),
    ] = None,
    base: Base = None,
    decoders: Decoders = None,
    prior: Prior = None,
    scheduled_sampling: ScheduledSampling = None,
    device: Device = None,
    settings: Settings = None,
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FOLDER|none",
            help="The ONNX sentence encoder that `answers` and `search` use from now on. "
            "By default Xenova/all-MiniLM-L6-v2, which knows only English.",
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Use it without comparing.")] = False,
    as_json: AsJson = False,
    workspace: WorkspacePath = None,
) -> None:
    """Train a model and make it current, unless it is significantly worse. Index past answers."""
    with progress_bar() as progress:
        summary = open_workspace(context, workspace).train(
            model,
            minutes=minutes,
            seed=seed,
            min_customers=min_customers,
            match=match,
            negatives=negatives,
            base=base,
            decoders=listed(decoders),
            prior=prior,
            scheduled_sampling=scheduled_sampling,
            device=device,
            settings=by_name(settings),
            encoder=encoder,
            force=force,
            progress=progress,
        )
    print_result(summary, as_json)


def rollback(
    context: typer.Context, model: Model = DEFAULT_MODEL, workspace: WorkspacePath = None
) -> None:
    """Go back to the model before the current one."""
    version = open_workspace(context, workspace).rollback(model)
    print_text(f"Version {version} of {model} is in use again.")


def evaluate(
    context: typer.Context,
    model: Ranker = DEFAULT_MODEL,
    minutes: Minutes = None,
    seed: Seed = 0,
    min_customers: MinCustomers = None,
    match: Match = None,
    base: Base = None,
    html: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            dir_okay=False,
            writable=True,
            readable=False,
            help="Also write the report, with charts, as one web page.",
        ),
    ] = None,
    as_json: AsJson = False,
    workspace: WorkspacePath = None,
) -> None:
    """Train on the earlier conversations and measure on the latest. No model is saved."""
    if html and not html.parent.is_dir():
        raise InputError(
            f"There is no folder {html.parent}. Give --html a file in one that exists."
        )
    with progress_bar() as progress:
        report = open_workspace(context, workspace).evaluate(
            model,
            minutes=minutes,
            seed=seed,
            min_customers=min_customers,
            match=match,
            base=base,
            progress=progress,
        )
    print_result(report, as_json)
    if html:
        from rejoinder.evaluation.page import page

        write_file(html, page(report))
        notice(f"Wrote {html}.")
