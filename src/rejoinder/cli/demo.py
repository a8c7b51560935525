"""`demo`."""

import shlex
from typing import Annotated

import typer

from rejoinder.cli.options import WorkspacePath, open_workspace
from rejoinder.cli.output import print_suggestions, print_text, progress_bar
from rejoinder.sample import NEW_MESSAGES


def demo(
    context: typer.Context,
    no_serve: Annotated[
        bool, typer.Option("--no-serve", help="Exit after showing the suggestions.")
    ] = False,
    workspace: WorkspacePath = None,
) -> None:
    """Import an invented sample, train on it, and show some suggestions."""
    opened = open_workspace(context, workspace)
    print_text("The sample is the invented history of a shop for outdoor gear.")
    print_text(str(opened.import_sample()))
    with progress_bar() as progress:
        summary = opened.train(progress=progress)
    print_text(str(summary))
    for message in NEW_MESSAGES:
        print_text(f"\nCustomer: {message}")
        print_suggestions(opened.suggest(message))
    where = shlex.quote(str(opened.path))
    print_text(f'\nTry your own: rejoinder suggest -w {where} "How do I send these boots back?"')
