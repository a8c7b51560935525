"""Options that several commands share."""

import getpass
from pathlib import Path
from typing import Annotated

import typer

from rejoinder.workspace import Workspace
from rejoinder.workspace.models import MODELS

WorkspacePath = Annotated[
    Path | None,
    typer.Option(
        "--workspace",
        "-w",
        metavar="DIR",
        help="The workspace. By default $REJOINDER_WORKSPACE, else ./rejoinder-workspace.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Model = Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(MODELS)}.")]
Minutes = Annotated[
    float | None, typer.Option(metavar="M", help="Stop fitting the model after about this long.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same model.")]
MinCustomers = Annotated[
    int,
    typer.Option(
        metavar="N",
        help="Suggest only wordings that went to this many customers. "
        "Below 3, private remarks can reach other customers.",
    ),
]
Match = Annotated[
    str | None,
    typer.Option(
        metavar="context|response",
        help="For tfidf and bm25: search past contexts (the default), or the replies themselves.",
    ),
]
Base = Annotated[
    str | None,
    typer.Option(
        metavar="NAME_OR_FOLDER",
        help="For pretrained: the sentence encoder, on the Hugging Face hub or in a folder. "
        "By default sentence-transformers/all-MiniLM-L6-v2, which knows only English.",
    ),
]


def user() -> str | None:
    """Return who is at the terminal, for the record of a change."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return None


def open_workspace(context: typer.Context, path: Path | None) -> Workspace:
    """-w may come before the command's name or after it."""
    return Workspace(path or context.obj)
