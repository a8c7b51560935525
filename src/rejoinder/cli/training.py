"""`train` and `evaluate`."""

from collections.abc import Callable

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
from rejoinder.cli.output import print_result, progress_bar
from rejoinder.text.redaction import MIN_CUSTOMERS
from rejoinder.workspace import Workspace
from rejoinder.workspace.models import DEFAULT_MODEL


def _command(use_case: Callable[..., object]) -> Callable[..., None]:
    """Both commands train a model, so they take the same options."""

    def command(
        context: typer.Context,
        model: Model = DEFAULT_MODEL,
        minutes: Minutes = None,
        seed: Seed = 0,
        min_customers: MinCustomers = MIN_CUSTOMERS,
        match: Match = None,
        as_json: AsJson = False,
        workspace: WorkspacePath = None,
    ) -> None:
        with progress_bar() as progress:
            result = use_case(
                open_workspace(context, workspace),
                model,
                minutes=minutes,
                seed=seed,
                min_customers=min_customers,
                match=match,
                progress=progress,
            )
        print_result(result, as_json)

    command.__doc__ = use_case.__doc__
    return command


train = _command(Workspace.train)
evaluate = _command(Workspace.evaluate)
