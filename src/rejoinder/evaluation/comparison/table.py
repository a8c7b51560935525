"""A comparison as a table with a column for each model, for the terminal or as Markdown."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rejoinder.evaluation.comparison.results import Comparison, Entry, Estimate
from rejoinder.formats.ratings import BEST, WORST

MARKS = {"best": "*", "level": "", "behind": "<"}
_WIDTH = 80
_LABELS = {
    "People": {"rating": f"Rating, {WORST} to {BEST}"},
    "Suggestions, %": {"useful": "Usable"},
    "Ranking, %": {f"recall@{k}": f"Recall@{k} of {{line_up}}" for k in (1, 2, 5)},
    "Overlap, %": {"bleu-2": "BLEU-2", "meteor": "METEOR", "rouge-l": "ROUGE-L"},
    "Embedding, %": {
        "embedding-average": "Average",
        "greedy-matching": "Greedy",
        "vector-extrema": "Extrema",
    },
    "Diversity, %": {"distinct-1": "Distinct-1", "distinct-2": "Distinct-2"},
}


class Cell(NamedTuple):
    figure: str
    interval: str = ""
    standing: str = "level"

    def __str__(self) -> str:
        return f"{self.figure}{MARKS[self.standing]} {self.interval}".rstrip()


def sections(entries: Sequence[Entry], line_up: int) -> dict[str, dict[str, list[Cell]]]:
    """Return each section's rows by their labels, with a cell for each model."""
    measured = {
        title: {
            label.format(line_up=line_up): [_cell(e.measures.get(key), key) for e in entries]
            for key, label in labels.items()
            if any(key in entry.measures for entry in entries)
        }
        for title, labels in _LABELS.items()
    }
    if any(entry.rated for entry in entries):
        measured["People"]["Cases rated"] = [Cell(f"{entry.rated:,}") for entry in entries]
    measured["Cost"] = {
        "Training, s": [Cell(f"{e.training_seconds:,.1f}") for e in entries],
        "Latency, ms": [
            Cell(f"{e.latency_ms:,.1f}", f"(p95 {e.slow_latency_ms:,.1f})") for e in entries
        ],
        "Size, MB": [Cell(f"{e.size_bytes / 1e6:,.1f}") for e in entries],
    }
    return {title: rows for title, rows in measured.items() if rows}


def introduction(comparison: Comparison) -> str:
    return (
        f"Each model learned from {comparison.trained_on:,} conversations, and was tried on the "
        f"same {comparison.cases:,} cases from {comparison.held_out:,} others."
    )


def as_text(comparison: Comparison) -> str:
    """Models that do not fit the width go on in a block below."""
    blocks: list[list[Entry]] = [[]]
    for entry in comparison.entries:
        wider = _lines([*blocks[-1], entry], comparison.line_up)
        if blocks[-1] and max(map(len, wider)) > _WIDTH:
            blocks.append([])
        blocks[-1].append(entry)
    tables = ("\n".join(_lines(block, comparison.line_up)) for block in blocks)
    notes = "\n".join(textwrap.fill(note, _WIDTH) for note in _notes(comparison))
    return "\n\n".join([textwrap.fill(introduction(comparison), _WIDTH), *tables, notes])


def as_markdown(comparison: Comparison) -> str:
    names = [f"`{entry.model}`" for entry in comparison.entries]
    rows = [["", *names], ["---", *["---:"] * len(names)]]
    for title, section in sections(comparison.entries, comparison.line_up).items():
        rows.append([f"**{title}**", *[""] * len(names)])
        rows += [[label, *map(str, cells)] for label, cells in section.items()]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    text = "\n\n".join([introduction(comparison), table, " ".join(_notes(comparison))])
    return text.replace("\n* ", "\n\\* ")


def _lines(entries: Sequence[Entry], line_up: int) -> list[str]:
    rows = [["", *(entry.model for entry in entries)]]
    listed = sections(entries, line_up)
    every = [cells for section in listed.values() for cells in section.values()]
    widths = [max(len(cell.figure) for cell in column) for column in zip(*every, strict=True)]
    for title, section in listed.items():
        rows.append([title, *[""] * len(entries)])
        for label, cells in section.items():
            texts = (
                f"{cell.figure:>{width}}{MARKS[cell.standing]:1} {cell.interval}"
                for cell, width in zip(cells, widths, strict=True)
            )
            rows.append([f"  {label}", *texts])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _cell(estimate: Estimate | None, key: str) -> Cell:
    if estimate is None:
        return Cell("-")
    value, low, high = (
        f"{number:.2f}" if key == "rating" else f"{100 * number:.1f}"
        for number in (estimate.value, estimate.low, estimate.high)
    )
    between = " to " if estimate.low < 0 else "-"
    return Cell(value, f"({low}{between}{high})", estimate.standing)


def _notes(comparison: Comparison) -> Iterator[str]:
    if len(comparison.entries) > 1:
        yield "* The best. < Significantly behind it. Unmarked: the gap may be chance."
    yield (
        'Brackets hold 95% intervals. "Usable" means that one of the suggestions shares about '
        "60% of its words with the real reply. Overlap, embedding and diversity are of the first "
        "suggestion, and follow people's judgement only weakly."
    )
    if comparison.is_rough:
        yield "With so few cases, these figures are rough."
    for model, reason in comparison.failures.items():
        yield f"{model} failed: {reason}"
