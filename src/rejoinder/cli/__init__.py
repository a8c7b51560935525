"""The command line. Commands parse, call the workspace and present; they hold no logic."""

import gc
import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from rejoinder.cli import articles, erasures, lab, package, rules, templates, tokens
from rejoinder.cli.conversations import clean, copy_database, export, forget, import_
from rejoinder.cli.desks import pull, shadow, watch
from rejoinder.cli.drafting import draft, summarize
from rejoinder.cli.options import App, WorkspacePath
from rejoinder.cli.output import notice
from rejoinder.cli.scoring import score
from rejoinder.cli.serve import demo, serve
from rejoinder.cli.status import status
from rejoinder.cli.suggesting import answers, feedback, rank, search, suggest
from rejoinder.cli.training import compare, evaluate, rollback, train
from rejoinder.cli.usage import usage
from rejoinder.core import torchrun
from rejoinder.core.errors import InputError, RejoinderError

# A history is millions of lasting objects, which Python would otherwise scan again and again.
_GC_THRESHOLD = 100_000

# Typer's own tracebacks would print local variables, and with them customers' messages.
app = App(add_completion=False, pretty_exceptions_enable=False)
app.command("demo")(demo)
app.command("import")(import_)
app.command("pull")(pull)
app.command("clean")(clean)
app.command("export")(export)
app.command("forget")(forget)
app.command("status")(status)
app.command("train")(train)
app.command("rollback")(rollback)
app.command("suggest")(suggest)
app.command("answers")(answers)
app.command("search")(search)
app.command("rank")(rank)
app.command("draft")(draft)
app.command("summarize")(summarize)
app.command("evaluate")(evaluate)
app.command("usage")(usage)
app.command("compare")(compare)
app.command("score")(score)
app.command("feedback")(feedback)
app.command("watch")(watch)
app.command("shadow")(shadow)
app.command("serve")(serve)
app.command("copy-database")(copy_database)
app.add_typer(templates.app, name="templates")
app.add_typer(articles.app, name="articles")
app.add_typer(rules.app, name="rules")
app.add_typer(erasures.app, name="erasures")
app.add_typer(tokens.app, name="tokens")
app.add_typer(package.app, name="package")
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
    """Reply suggestions for support teams, learned from their own conversations.

    Results go to standard output, and notices to standard error. The exit status is 0 for success,
    2 for bad input or usage, and 1 for any other failure.
    """
    context.obj = workspace


def main() -> None:
    run_once(_run)


def run_once(command: Callable[[], None]) -> None:
    """Run a command. Under torchrun the first process does, and the others help it to train."""
    if not torchrun.is_one_of_several():
        command()
        return
    from rejoinder.neural.training import distributed

    if torchrun.is_follower():
        distributed.follow()
    else:
        distributed.lead(command)


def _run() -> None:
    gc.set_threshold(_GC_THRESHOLD)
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
