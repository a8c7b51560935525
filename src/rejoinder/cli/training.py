"""`train`, `rollback` and `evaluate`."""

from typing import Annotated

import typer

from rejoinder.cli.options import (
    AsJson,
    Match,
    MinCustomers,
    Minutes,
    Model,
    Seed,
    WorkspacePath,
    open_workspace,
)
from rejoinder.cli.output import print_result, print_text, progress_bar
from rejoinder.text.redaction import MIN_CUSTOMERS
from rejoinder.workspace.models import DEFAULT_MODEL


def train(
    context: typer.Context,
    model: Model = DEFAULT_MODEL,
    minutes: Minutes = None,
    seed: Seed = 0,
    min_customers: MinCustomers = MIN_CUSTOMERS,
    match: Match = None,
    force: Annotated[bool, typer.Option("--force", help="Use it without comparing.")] = False,
    as_json: AsJson = False,
    workspace: WorkspacePath = None,
) -> None:
    """Train a model and make it current, unless that fails or it is significantly worse."""
    with progress_bar() as progress:
        summary = open_workspace(context, workspace).train(
            model,
            minutes=minutes,
            seed=seed,
            min_customers=min_customers,
            match=match,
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
    model: Model = DEFAULT_MODEL,
    minutes: Minutes = None,
    seed: Seed = 0,
    min_customers: MinCustomers = MIN_CUSTOMERS,
    match: Match = None,
    as_json: AsJson = False,
    workspace: WorkspacePath = None,
) -> None:
    """Train on the earlier conversations and measure on the latest. No model is saved."""
    with progress_bar() as progress:
        report = open_workspace(context, workspace).evaluate(
            model,
            minutes=minutes,
            seed=seed,
            min_customers=min_customers,
            match=match,
            progress=progress,
        )
    print_result(report, as_json)
