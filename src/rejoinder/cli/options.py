"""Options that several commands share."""

import getpass
from pathlib import Path
from typing import Annotated

import typer

from rejoinder.core.draft import DECODERS
from rejoinder.core.errors import InputError
from rejoinder.workspace import Workspace
from rejoinder.workspace.models import MODELS, model_names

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
Model = Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(model_names())}.")]
Ranker = Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(MODELS)}.")]
Minutes = Annotated[
    float | None, typer.Option(metavar="M", help="Stop fitting the model after about this long.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same model.")]
MinCustomers = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="Suggest only wordings that went to this many customers; `train` keeps the number. "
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
        help="A model on the Hugging Face hub or in a folder. For pretrained, by default "
        "sentence-transformers/all-MiniLM-L6-v2; for pretrained-lm, HuggingFaceTB/SmolLM2-135M. "
        "Both know only English. For pointer, a lab folder to go on from.",
    ),
]
BATCH = typer.Option(metavar="FILE", help="One request a line, as JSON; - is standard input.")
Decoder = Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(DECODERS)}.")]
Decoders = Annotated[
    str | None,
    typer.Option(
        metavar="NAME,...",
        help="For a generator: prepare only these, and leave it more of the time. By default all.",
    ),
]
Prior = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="For a generator: the replies that pmi takes for usual."),
]
ScheduledSampling = Annotated[
    str | None,
    typer.Option(
        metavar="linear|exponential|inverse-sigmoid",
        help="For a generator: feed it more and more of its own tokens.",
    ),
]
Device = Annotated[
    str | None,
    typer.Option(metavar="auto|cpu|cuda|mps", help="Where a generator or a lab model trains."),
]
Count = Annotated[int, typer.Option(metavar="N", help="At most this many for each input.")]
Keyword = Annotated[
    str | None, typer.Option(metavar="WORD", help="For seq2bf: the word to write around.")
]
SamplingSeed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same draws.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Change a setting; repeat it for more. An unknown name lists the valid ones.",
    ),
]


def by_name(settings: list[str] | None) -> dict[str, str]:
    if stray := [setting for setting in settings or () if "=" not in setting]:
        raise InputError(f"--set is {stray[0]!r:.40}; write it as NAME=VALUE.")
    return dict(setting.split("=", 1) for setting in settings or ())


def listed(names: str | None) -> list[str] | None:
    return None if names is None else [name.strip() for name in names.split(",")]


def user() -> str | None:
    """Return who is at the terminal, for the record of a change."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return None


def open_workspace(context: typer.Context, path: Path | None) -> Workspace:
    """-w may come before the command's name or after it."""
    return Workspace(path or context.obj)
