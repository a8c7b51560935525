"""The command line. Commands parse, call the workspace and present; they hold no logic."""

import io
import sys
from typing import Annotated

import typer

from rejoinder.cli import (
    answering,
    articles,
    comparing,
    conversations,
    database,
    demo,
    desks,
    drafting,
    erasures,
    lab,
    rules,
    scoring,
    serve,
    suggesting,
    summarizing,
    templates,
    tokens,
    training,
)
from rejoinder.cli.options import WorkspacePath
from rejoinder.cli.output import notice
from rejoinder.cli.parsing import App
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.workspace.torchrun import run_once

# Typer's own tracebacks would print local variables, and with them customers' messages.
app = App(add_completion=False, pretty_exceptions_enable=False)
app.command("demo")(demo.demo)
app.command("import")(conversations.import_)
app.command("pull")(desks.pull)
app.command("export")(conversations.export)
app.command("forget")(conversations.forget)
app.command("train")(training.train)
app.command("rollback")(training.rollback)
app.command("suggest")(suggesting.suggest)
app.command("answers")(answering.answers)
app.command("search")(answering.search)
app.command("rank")(suggesting.rank)
app.command("draft")(drafting.draft)
app.command("summarize")(summarizing.summarize)
app.command("evaluate")(training.evaluate)
app.command("compare")(comparing.compare)
app.command("score")(scoring.score)
app.command("feedback")(suggesting.feedback)
app.command("watch")(desks.watch)
app.command("shadow")(desks.shadow)
app.command("serve")(serve.serve)
app.command("copy-database")(database.copy_database)
app.add_typer(templates.app, name="templates")
app.add_typer(articles.app, name="articles")
app.add_typer(rules.app, name="rules")
app.add_typer(erasures.app, name="erasures")
app.add_typer(tokens.app, name="tokens")
app.add_typer(lab.app, name="lab")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"rejoinder {version('rejoinder')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    workspace: WorkspacePath = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Reply suggestions for support teams, learned from their own conversations."""
    context.obj = workspace


def main() -> None:
    run_once(_run)


def _run() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="rejoinder")
    except RejoinderError as error:
        notice(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        notice(f"Error: {error}. Check the disk's free space and the folder's permissions.")
        sys.exit(1)
