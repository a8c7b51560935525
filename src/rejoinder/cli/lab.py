"""`lab train`, `run` and `test`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import rejoinder
from rejoinder.cli.options import (
    App,
    AsJson,
    Decoder,
    SamplingSeed,
    Settings,
    by_name,
    draft_options,
    option,
    with_options,
    with_training_options,
)
from rejoinder.cli.output import print_json, print_text, progress_bar, wants_json
from rejoinder.core.decoders import PLAIN_DECODER
from rejoinder.core.errors import InputError
from rejoinder.formats.files import lines_of
from rejoinder.workspace.models import LAB_MODELS

app = App(help="Train, run and test the models on other data.")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `lab train` made.")]
Data = Annotated[Path, typer.Argument(help="A file, or a folder with train, valid and test files.")]


@app.command()
@with_training_options("lab train")
def train(
    model: Annotated[str, typer.Argument(help=f"One of {', '.join(LAB_MODELS)}.")],
    data: Data,
    out: Annotated[Path, option("DIR", "The folder for the model.")],
    options: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Train a model on a file. The same command resumes a training that was interrupted."""
    with progress_bar() as progress:
        figures = rejoinder.Lab(out).train(model, data, progress=progress, **options)
    _print_figures(figures, as_json)


@app.command()
@with_options(draft_options)
def run(
    folder: Folder,
    *,
    texts: Annotated[list[str] | None, typer.Argument(help="Each is a line of input.")] = None,
    batch: Annotated[
        Path | None, option("FILE", "Lines of input. By default, standard input if piped.")
    ] = None,
    decoder: Decoder = PLAIN_DECODER,
    options: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Answer each input. Prints a line of JSON for each, except at a terminal."""
    if texts and batch:
        raise InputError("Give either texts in quotes, or --batch FILE.")
    lab = rejoinder.Lab(folder)
    is_read = batch or (not (texts or sys.stdin.isatty()) and lab.takes_input())
    lines = lines_of(batch or Path("-")) if is_read else texts or []
    for answer in lab.run(lines, decoder=decoder, **options):
        if wants_json(as_json):
            print_json(answer)
        else:
            print_text(lab.show(answer))


@app.command()
def test(
    folder: Folder,
    data: Data,
    decoder: Decoder = PLAIN_DECODER,
    cases: Annotated[int | None, option("N", "Draw this many. By default all.")] = None,
    seed: SamplingSeed = 0,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model on a file, or on a folder's test file."""
    lab, changes = rejoinder.Lab(folder), by_name(settings)
    with progress_bar() as progress:
        figures = lab.test(
            data, decoder=decoder, cases=cases, seed=seed, settings=changes, progress=progress
        )
    _print_figures(figures, as_json)


def _print_figures(figures: Mapping[str, object], as_json: bool) -> None:
    if as_json:
        print_json(figures)
        return
    width = max(map(len, figures))
    for name, value in figures.items():
        print_text(f"{name:{width}}  {_readable(value)}")


def _readable(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name}: {_readable(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_readable, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)
