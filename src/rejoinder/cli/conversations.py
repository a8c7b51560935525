"""`import` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

from rejoinder.cli.options import AsJson, WorkspacePath, open_workspace
from rejoinder.cli.output import notice, print_json, print_result


def import_(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="JSON Lines files.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and store nothing.")] = False,
    as_json: AsJson = False,
    workspace: WorkspacePath = None,
) -> None:
    """Add conversations. Importing again changes nothing."""
    print_result(open_workspace(context, workspace).import_files(*files, dry_run=dry_run), as_json)
    if dry_run:
        notice("This was a dry run: nothing was stored.")


def export(context: typer.Context, workspace: WorkspacePath = None) -> None:
    """Print the stored conversations, one a line, ordered by id."""
    for record in open_workspace(context, workspace).export():
        print_json(record)
