"""`erasures`."""

from dataclasses import asdict
from typing import Annotated

import typer

from rejoinder.cli.options import App, AsJson
from rejoinder.cli.output import notice, print_json, print_text
from rejoinder.workspace import Workspace

app = App(help="See and lift what `forget` is keeping out.")


@app.command("list")
def list_(
    workspace: Workspace,
    matching: Annotated[
        str | None, typer.Argument(help="Only those that keep out this address or id.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the erasures in force. They hold no names, addresses or text."""
    erasures = workspace.erasures.list(matching)
    if as_json:
        print_json([asdict(erasure) for erasure in erasures])
        return
    for erasure in erasures:
        print_text(str(erasure))
    if not erasures:
        notice("No erasure matches." if matching else "Nothing is being kept out.")


@app.command()
def lift(
    workspace: Workspace, id: Annotated[int, typer.Argument(help="As `erasures list` prints it.")]
) -> None:
    """Let what an erasure keeps out be imported again.

    That restores nothing: import the conversations again, or run `pull --again`.
    """
    workspace.erasures.lift(id)
    notice(f"Erasure {id} is lifted. To bring its conversations back, import or pull them again.")
