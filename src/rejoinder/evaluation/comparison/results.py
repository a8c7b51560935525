"""What a comparison found, and its table, which has a column for each model."""

import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, NamedTuple

from rejoinder.evaluation.suggestions import FEW_CASES
from rejoinder.formats.ratings import BEST, WORST

_SIGNIFICANCE = 0.05
_SYMBOLS = {"best": "*", "level": "", "behind": "<"}
_WIDTH = 80
_LABELS = {
    "People": {"rating": f"Rating, {WORST} to {BEST}"},
    "Suggestions, %": {"useful": "Usable"},
    "Ranking, %": {f"recall@{k}": f"Recall@{k} of {{candidates}}" for k in (1, 2, 5)},
    "Overlap, %": {"bleu-2": "BLEU-2", "meteor": "METEOR", "rouge-l": "ROUGE-L"},
    "Embedding, %": {
        "embedding-average": "Average",
        "greedy-matching": "Greedy",
        "vector-extrema": "Extrema",
    },
    "Diversity, %": {"distinct-1": "Distinct-1", "distinct-2": "Distinct-2"},
}


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, and how it stands against the best model's."""

    value: float
    low: float
    high: float
    standing: Literal["best", "level", "behind"] = "level"
    p_value: float | None = None  # of a paired test against the best


@dataclass(frozen=True)
class ModelResult:
    model: str
    measures: dict[str, Estimate]
    training_seconds: float
    latency_ms: float  # the median
    slow_latency_ms: float  # the 95th percentile
    size_bytes: int
    rated: int | None = None  # cases in which people rated its reply


@dataclass(frozen=True)
class ShownCase:
    """A case with every model's replies, to be shown side by side."""

    group: int  # its conversation's number
    conversation: str  # the last few messages
    sent: str | None  # A rating sheet does not hold it.
    replies: dict[str, tuple[str, ...]]  # by model
    ratings: dict[str, float]


@dataclass(frozen=True)
class Comparison:
    """Several models' results on the same cases. JSON and rating keys hold these fields."""

    made: str
    seed: int
    is_sample: bool  # the conversations are the invented ones
    trained_on: int  # conversations
    held_out: int
    cases: int
    line_up: int  # the candidates among which each real reply was ranked
    entries: tuple[ModelResult, ...]
    signatures: dict[str, str]  # of the metrics' settings
    failures: dict[str, str]  # why, by model
    examples: tuple[ShownCase, ...] = ()

    @property
    def is_rough(self) -> bool:
        return self.cases < FEW_CASES

    def figures(self) -> dict[str, Any]:
        """Return everything but the examples, as plain data."""
        return {key: value for key, value in asdict(self).items() if key != "examples"}

    def introduction(self) -> str:
        return (
            f"Each model learned from {self.trained_on:,} conversations, and was tried on the "
            f"same {self.cases:,} cases from {self.held_out:,} others."
        )

    def notes(self) -> Iterator[str]:
        if len(self.entries) > 1:
            yield "* The best. < Significantly behind it. Unmarked: the gap may be chance."
        yield (
            'Brackets hold 95% intervals. "Usable" means that one of the suggestions shares '
            "about 60% of its words with the real reply. Overlap, embedding and diversity are of "
            "the first suggestion, and follow people's judgement only weakly."
        )
        if self.is_rough:
            yield "With so few cases, these figures are rough."
        for model, reason in self.failures.items():
            yield f"{model} failed: {reason}"

    def __str__(self) -> str:
        """Return the table for a terminal. Models that do not fit go on in a block below."""
        blocks: list[list[ModelResult]] = [[]]
        for entry in self.entries:
            wider = _lines([*blocks[-1], entry], self.line_up)
            if blocks[-1] and max(map(len, wider)) > _WIDTH:
                blocks.append([])
            blocks[-1].append(entry)
        tables = ("\n".join(_lines(block, self.line_up)) for block in blocks)
        notes = "\n".join(textwrap.fill(note, _WIDTH) for note in self.notes())
        return "\n\n".join([textwrap.fill(self.introduction(), _WIDTH), *tables, notes])


def with_significance(
    estimates: Mapping[str, Estimate], test: Callable[[str, str], float]
) -> dict[str, Estimate]:
    """Mark the best models, and those that are significantly behind them.

    `test` takes a model and the best one, and gives the p-value of their difference.
    """
    if len(estimates) < 2:
        return dict(estimates)
    best = max(estimates, key=lambda model: estimates[model].value)
    # Bonferroni's rule: with more rivals, chance has more tries at a gap.
    significance = _SIGNIFICANCE / (len(estimates) - 1)

    def marked(model: str, own: Estimate) -> Estimate:
        if own.value == estimates[best].value:
            return replace(own, standing="best")
        p_value = test(model, best)
        is_behind = p_value < significance
        return replace(own, standing="behind" if is_behind else "level", p_value=p_value)

    return {model: marked(model, own) for model, own in estimates.items()}


class Cell(NamedTuple):
    figure: str
    interval: str = ""
    standing: str = "level"

    def __str__(self) -> str:
        return f"{self.figure}{_SYMBOLS[self.standing]} {self.interval}".rstrip()


def sections(entries: Sequence[ModelResult], candidates: int) -> dict[str, dict[str, list[Cell]]]:
    """Return each section's rows by their labels, with a cell for each model."""
    measured = {
        title: {
            label.format(candidates=candidates): [_cell(e.measures.get(key), key) for e in entries]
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


def _lines(entries: Sequence[ModelResult], candidates: int) -> list[str]:
    rows = [["", *(entry.model for entry in entries)]]
    listed = sections(entries, candidates)
    every = [cells for section in listed.values() for cells in section.values()]
    widths = [max(len(cell.figure) for cell in column) for column in zip(*every, strict=True)]
    for title, section in listed.items():
        rows.append([title, *[""] * len(entries)])
        for label, cells in section.items():
            texts = (
                f"{cell.figure:>{width}}{_SYMBOLS[cell.standing]:1} {cell.interval}"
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
