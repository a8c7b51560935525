"""`copy-database`."""

from typing import Annotated

import typer

from rejoinder.cli.options import AsJson
from rejoinder.cli.output import print_result, progress_bar
from rejoinder.workspace import Workspace

_URL = "An empty database. By default $REJOINDER_DATABASE_URL, which `ps` does not show."


def copy_database(
    workspace: Workspace,
    url: Annotated[str | None, typer.Argument(help=_URL)] = None,
    as_json: AsJson = False,
) -> None:
    """Copy the workspace's SQLite database to PostgreSQL, check it, and delete the original."""
    with progress_bar() as progress:
        summary = workspace.copy_database(url, progress=progress)
    print_result(summary, as_json)
