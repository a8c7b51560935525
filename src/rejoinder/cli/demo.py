"""`demo`."""

import os
import shlex
import sys
import threading
import webbrowser
from typing import Annotated

import typer

from rejoinder.cli.options import WorkspacePath, open_workspace
from rejoinder.cli.output import print_answers, print_suggestions, print_text, progress_bar
from rejoinder.cli.serve import HOST, PORT, listen
from rejoinder.core.answer import Answers
from rejoinder.core.errors import InputError
from rejoinder.sample import NEW_MESSAGES, NEW_PROBLEM
from rejoinder.workspace import Workspace


def demo(
    context: typer.Context,
    no_serve: Annotated[
        bool, typer.Option("--no-serve", help="Exit after showing the examples.")
    ] = False,
    workspace: WorkspacePath = None,
) -> None:
    """Import an invented sample, train on it, show what it finds and open the console."""
    opened = open_workspace(context, workspace)
    print_text("The sample is the invented history and help centre of a shop for outdoor gear.")
    print_text(str(opened.import_sample()))
    with progress_bar() as progress:
        summary = opened.train(progress=progress)
    print_text(str(summary))
    for message in NEW_MESSAGES:
        print_text(f"\nCustomer: {message}")
        print_suggestions(opened.suggest(message))
    print_text(f'\nWhere no stock reply fits, past answers and articles can. For "{NEW_PROBLEM}":')
    answers = opened.answers(NEW_PROBLEM)
    print_answers(Answers(answers.tickets[:1], answers.articles[:1]))
    if not no_serve:
        with progress_bar() as progress:
            found = opened.templates.mine(progress=progress)
        print_text(f"Templates found, for review in the console: {len(found):,}.\n")
    where = shlex.quote(str(opened.path))
    print_text(f'Try your own: rejoinder suggest -w {where} "How do I send these boots back?"')
    if no_serve:
        print_text(f"Open the console: rejoinder serve -w {where}")
    else:
        sys.stdout.flush()
        _open_console(opened)


def _open_console(workspace: Workspace) -> None:
    try:
        server = listen(workspace, HOST, PORT)
    except InputError:  # The usual port is taken.
        server = listen(workspace, HOST, 0)
    # Without a display, Linux would start a text browser in this terminal.
    if sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
        threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
    server.run()
