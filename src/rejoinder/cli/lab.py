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

app = App(help="Train, run and test the models on other data. It needs the extra `neural`.")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `lab train` made.")]
Data = Annotated[Path, typer.Argument(help="A file, or a folder with train, valid and test files.")]


@app.command()
@with_training_options("lab train")
def train(
    model: Annotated[str, typer.Argument(help=f"One of {', '.join(LAB_MODELS)}.")],
    data: Data,
    out: Annotated[Path, option("DIR", "A new or empty folder, or a lab folder to replace.")],
    options: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Train a model on a file. The same command resumes a training that was interrupted.

    The model belongs to no workspace. No details are cut and no rules apply, so it can recite its
    data.

    A generator reads UTF-8 lines of one shape: pairs, {"source", "target"}; sessions of queries,
    {"queries"} or texts between tabs; conversations, {"messages"}; or plain text. `pointer` also
    takes a conversation with a "summary". Without a valid file, 8% of the items are held out, up to
    1,000.

    memn2n reads a bAbI file, or all the tasks in a folder. dnc reads those, or makes the tasks
    `copy` and `recall`. text-gan reads lines of up to 64 tokens. classifier reads CSV rows of
    numbers that end in a label, or scikit-learn's `digits`.
    """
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
    """Answer each input. Prints a line of JSON for each, except at a terminal.

    For a generator, an input is a record of its training data, a source, a line's beginning, or the
    queries or turns so far between tabs. For memn2n, and for dnc on stories, it is a statement or a
    question that ends in "?"; a blank line begins a new story. For dnc's other tasks it is vectors
    of bits, and for classifier a CSV row. text-gan reads nothing, and draws --count samples.

    memn2n's JSON has `answer`, `probability`, `story`, each hop's `attention`, the statements that
    were `forgotten`, and `unknown_words`. classifier's has `label` and `probabilities`.
    """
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
    """Measure a model on a file, or on a folder's test file.

    A generator gets `perplexity` and `bits_per_character` of the real replies; only bits compare
    between vocabularies. `recall@1` is how often the real reply ranks above nine others. Its first
    drafts get `sacrebleu`, the metrics of `score`, `exact`, their mean length in `words`, and `ms`
    for each. `distinct-2_in_list` is within each list of drafts.

    `pointer` on pairs gets ROUGE. In percent, memn2n and dnc get `error`, and by task `tasks`, or
    `bit_error` and `sequence_error`; classifier gets `accuracy`. text-gan gets `bleu-2`, `bleu-3`,
    distinct-n and the share of `different` samples: read them together, since one common line,
    repeated, gets a high BLEU.
    """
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
