"""What a comparison found."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

_FEW_CASES = 200


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, and how it stands against the best model's."""

    value: float
    low: float
    high: float
    standing: Literal["best", "level", "behind"] = "level"
    p_value: float | None = None  # of a paired test against the best


@dataclass(frozen=True)
class Entry:
    model: str
    measures: dict[str, Estimate]
    training_seconds: float
    latency_ms: float  # the median
    slow_latency_ms: float  # the 95th percentile
    size_bytes: int
    rated: int | None = None  # cases in which people rated its reply


@dataclass(frozen=True)
class Example:
    group: int  # its conversation's number
    conversation: str  # the last few messages
    sent: str | None  # A rating sheet does not hold it.
    replies: dict[str, tuple[str, ...]]  # by model
    ratings: dict[str, float]


@dataclass(frozen=True)
class Comparison:
    made: str
    seed: int
    is_sample: bool  # the conversations are the invented ones
    trained_on: int  # conversations
    held_out: int
    cases: int
    line_up: int
    entries: tuple[Entry, ...]
    signatures: dict[str, str]  # of the metrics' settings
    failures: dict[str, str]  # why, by model
    examples: tuple[Example, ...] = ()

    @property
    def is_rough(self) -> bool:
        return self.cases < _FEW_CASES

    def figures(self) -> dict[str, Any]:
        """Return everything but the examples, as plain data."""
        return {key: value for key, value in asdict(self).items() if key != "examples"}

    def __str__(self) -> str:
        from rejoinder.evaluation.comparison.table import as_text  # It imports this module.

        return as_text(self)
