"""`score`."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rejoinder.cli.options import AsJson, option
from rejoinder.cli.output import notice, print_json, print_text, write_file
from rejoinder.core.errors import InputError
from rejoinder.metrics.settings import ALIGNMENTS, SMOOTHINGS, TOKENIZERS, Settings
from rejoinder.workspace import Workspace

if TYPE_CHECKING:
    from rejoinder.workspace.scoring import Scores

_COLUMNS = {
    "score": ("score", ".6f"),
    "low": ("95% from", ".6f"),
    "high": ("to", ".6f"),
    "against": ("against", ".6f"),
    "p": ("p", ".3f"),
    "pearson": ("Pearson", ".3f"),
    "pearson_p": ("p", ".2g"),
    "spearman": ("Spearman", ".3f"),
    "spearman_p": ("p", ".2g"),
}
_FILE = (
    'JSON Lines or CSV with "hypothesis", "references" and perhaps "rating"; or with '
    'a ranker\'s "scores" and "correct". With --references, one reply a line.'
)
_METRIC = (
    "bleu-1 to bleu-4, meteor, rouge-1, rouge-2, rouge-l, embedding-average, "
    "embedding-idf, embedding-sif, greedy-matching, vector-extrema, distinct-1, "
    "distinct-2, entropy; for scores, recall@K and mrr. Repeat it. By default, all."
)
_TOKENIZER = (
    f"One of {', '.join(TOKENIZERS)}. `spaces` leaves punctuation on its word, as nlg-eval does. "
    "For raw text prefer `words`, which drops case and punctuation. The others are sacrebleu's."
)
_WORDNET = (
    "WordNet's database, for METEOR's synonyms. By default $WNSEARCHDIR, or an installed one."
)
_file = partial(option, "FILE")
_setting = partial(option, rich_help_panel="Settings, in the signature")


def score(
    workspace: Workspace,
    file: Annotated[Path, typer.Argument(help=_FILE)],
    metric: Annotated[list[str] | None, option("NAME", _METRIC)] = None,
    references: Annotated[list[Path] | None, _file("One reference a line. Repeat it.")] = None,
    ratings: Annotated[Path | None, _file("People's ratings, one a line.")] = None,
    against: Annotated[Path | None, _file("A second system's file, for a paired test.")] = None,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Add 95% bootstrap intervals.")
    ] = False,
    per_item: Annotated[Path | None, _file("Write each item's scores as JSON Lines.")] = None,
    vectors: Annotated[
        Path | None,
        _file("GloVe or word2vec. By default, learned from --training or the workspace."),
    ] = None,
    training: Annotated[
        Path | None, _file("Texts, one a line, to count words in and to learn vectors from.")
    ] = None,
    wordnet: Annotated[Path | None, option("DIR", _WORDNET)] = None,
    no_wordnet: Annotated[bool, typer.Option("--no-wordnet", help="Match no synonyms.")] = False,
    tokenizer: Annotated[str, _setting("NAME", _TOKENIZER)] = Settings.tokenizer,
    lowercase: Annotated[bool, _setting("", "Ignore case.")] = Settings.lowercase,
    smoothing: Annotated[
        str, _setting("NAME", f"Of one reply's BLEU: {', '.join(SMOOTHINGS)}.")
    ] = Settings.smoothing,
    rouge_beta: Annotated[
        float, _setting("B", "ROUGE-L's weight on recall.")
    ] = Settings.rouge_beta,
    stemmer: Annotated[
        str, _setting("NAME", "METEOR's language, such as spanish.")
    ] = Settings.stemmer,
    alignment: Annotated[
        str, _setting("NAME", f"METEOR's: {', '.join(ALIGNMENTS)}. `chunks` takes long runs first.")
    ] = Settings.alignment,
    seed: Annotated[int, _setting("N", "For intervals and the paired test.")] = 0,
    encoding: Annotated[str | None, option("NAME", "Of the files, such as cp1252.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure replies against references, and the measures against people's ratings.

    Compare scores only if their signatures agree. A broken line, files of unequal length and a text
    of over 5,000 tokens are errors. Files may be gzipped, and - is standard input.

    With --json, each of `metrics` has `score` and `signature`, and as they apply `low`, `high`,
    `against`, `p`, `pearson`, `pearson_p`, `spearman` and `spearman_p`. `left_out` says why a
    metric could not be computed.
    """
    from rejoinder.workspace.scoring import score

    inputs = filter(None, [file, *(references or ()), ratings, against, vectors, training])
    if per_item and per_item.resolve() in map(Path.resolve, inputs):
        raise InputError(f"--per-item would overwrite {per_item}. Name another file.")
    scores = score(
        file,
        metrics=metric or (),
        reference_files=references or (),
        ratings=ratings,
        against=against,
        intervals=intervals,
        seed=seed,
        vectors=vectors,
        training=training,
        wordnet=not no_wordnet and (wordnet or True),
        workspace=workspace,
        encoding=encoding,
        tokenizer=tokenizer,
        lowercase=lowercase,
        smoothing=smoothing,
        rouge_beta=rouge_beta,
        stemmer=stemmer,
        alignment=alignment,
    )
    if per_item:
        write_file(per_item, "".join(json.dumps(row) + "\n" for row in scores.per_item()))
    if as_json:
        print_json(scores.to_record())
    else:
        _print_table(scores)
    for text in scores.notices:
        notice(text)
    for reason in dict.fromkeys(scores.left_out.values()):
        names = [name for name, why in scores.left_out.items() if why == reason]
        notice(f"Left out: {', '.join(names)}. {reason}")


def _print_table(scores: "Scores") -> None:
    metrics = scores.to_record()["metrics"]
    keys = [key for key in _COLUMNS if key in next(iter(metrics.values()))]
    rows = [["metric", *(_COLUMNS[key][0] for key in keys)]]
    for name, found in metrics.items():
        cells = ("-" if found[k] is None else format(found[k], _COLUMNS[k][1]) for k in keys)
        rows.append([name, *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *figures in rows:
        print_text("  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]))
    print_text("\n" + "\n".join(found["signature"] for found in metrics.values()))
