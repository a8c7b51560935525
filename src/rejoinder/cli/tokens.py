"""`tokens`."""

from dataclasses import asdict
from typing import Annotated

import typer

from rejoinder.cli.options import App, AsJson, option
from rejoinder.cli.output import notice, print_json, print_text
from rejoinder.workspace import Workspace

app = App(help="Say who may use the server.")

Name = Annotated[str, typer.Argument(help="As the history knows them, such as 'Tom Bell'.")]


@app.command()
def add(
    workspace: Workspace,
    name: Name,
    role: Annotated[
        str, option("agent|lead", "A lead can also curate, train and erase.")
    ] = "agent",
    as_json: AsJson = False,
) -> None:
    """Print a new token. From then on, the server asks everyone to sign in."""
    issued = workspace.tokens.add(name, role)
    if as_json:
        print_json(asdict(issued))
    else:
        print_text(issued.token)
    notice("Copy it now: only its hash is stored.")
    _warn_if_no_lead(workspace)


@app.command("list")
def list_(workspace: Workspace, as_json: AsJson = False) -> None:
    """List who has a token."""
    tokens = workspace.tokens.list()
    if as_json:
        print_json([asdict(token) for token in tokens])
        return
    for token in tokens:
        print_text(f"{token.created}  {token.role:5}  {token.name}")
    if not tokens:
        notice("There are none. Make one with `rejoinder tokens add NAME`.")


@app.command()
def revoke(workspace: Workspace, name: Name) -> None:
    """Stop a token from working, at once and in a running server too.

    If every token is revoked, a running server stays closed until it is restarted.
    """
    workspace.tokens.revoke(name)
    notice(f"The token of {name} is revoked.")
    _warn_if_no_lead(workspace)


def _warn_if_no_lead(workspace: Workspace) -> None:
    if {token.role for token in workspace.tokens.list()} == {"agent"}:
        notice(
            "Sign-in is on, and no lead has a token. Unless the server has REJOINDER_TOKEN, "
            "nobody can open Templates, Report or Set-up until you run "
            "`rejoinder tokens add NAME --role lead`."
        )
