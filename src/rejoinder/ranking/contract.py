"""What every ranker offers, and what every way of training one offers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Protocol, Self, runtime_checkable

from rejoinder.core.arrays import Arrays, Floats
from rejoinder.core.draft import check_decoder
from rejoinder.core.errors import InputError
from rejoinder.core.progress import Progress
from rejoinder.core.rules import MIN_CUSTOMERS, Privacy
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example
from rejoinder.examples.splits import Fold
from rejoinder.store.models import Saved

_MAX_NEGATIVES = 100
_PACE = "learning_rate", "epochs"


class Ranker(Protocol):
    """Scores replies by how well they fit a context, whatever their popularity."""

    def score(self, context: Context, replies: Sequence[str]) -> Floats:
        """Score any texts."""

    def index(self, uses: Sequence[Sequence[Example]]) -> Arrays:
        """Prepare past replies for `search`. Each is given as the examples that used it.

        The index is saved with the model, so it must hold no text. A ranker that encodes
        replies apart from contexts puts them under "vectors", a row for each.
        """

    def search(self, context: Context, index: Arrays) -> Floats:
        """Score every reply in an index."""

    def save(self) -> Saved: ...

    @classmethod
    def load(cls, saved: Saved) -> Self: ...


class Learner(Protocol):
    """Trains one kind of ranker."""

    def tune(self, fold: Fold, progress: Progress) -> Ranker:
        """Train on the fold, and remember the settings that do best on its held-out side."""

    def fit(self, examples: Sequence[Example], progress: Progress) -> Ranker:
        """Train with the remembered settings, or with defaults if nothing was tuned."""


class Parts(Protocol):
    """More examples than fit in memory, oldest first."""

    sizes: list[int]

    def part(self, number: int) -> list[Example]: ...


@runtime_checkable
class StreamingLearner(Protocol):
    """A learner that can read its examples a part at a time. Its ranker is a `DotProduct`."""

    def fit_parts(self, parts: Parts, sample: Sequence[Example], progress: Progress) -> Ranker:
        """Train as `fit` does. The sample stands for the whole where all is needed at once."""


@runtime_checkable
class DotProduct(Protocol):
    """A ranker whose score is nearly a dot product, so that millions of replies can be searched."""

    def points(self, replies: Sequence[str], index: Arrays) -> Floats:
        """Return a row for each reply, in an index's space. The last column is its own bias."""

    def query(self, context: Context, index: Arrays) -> Floats:
        """Return what to multiply the points by. Its last entry is 1."""


class Encoder(Protocol):
    """Knows what texts mean before it has seen any history."""

    @property
    def usual_cosine(self) -> float:
        """That of two texts with nothing in common."""

    def meanings(self, texts: Sequence[str]) -> Floats:
        """Return a unit vector for each text."""

    def save(self) -> Saved: ...

    @classmethod
    def load(cls, saved: Saved) -> Self: ...

    @classmethod
    def fetch(cls, base: str | None) -> Self:
        """Get a published encoder by its name or folder, or else the default one."""


@runtime_checkable
class HasEncoder(Protocol):
    """A ranker that lends its encoder to the search for macros."""

    @property
    def encoder(self) -> Encoder: ...


@dataclass(frozen=True)
class TrainingOptions:
    seed: int = 0
    minutes: float | None = None
    min_customers: int = MIN_CUSTOMERS
    match: str | None = None  # for keyword rankers: "context" or "response"
    negatives: int | None = None  # for the dual encoder: false replies for each true one
    base: str | None = None  # for a pretrained model: its name on the hub, or its folder
    decoders: Sequence[str] | None = None  # for a generator: those to prepare, by default all
    prior: str | None = None  # for a generator: the corpus whose replies `pmi` takes for usual
    scheduled_sampling: str | None = None  # for a generator: the schedule
    device: str | None = None
    settings: Mapping[str, object] | None = None  # sizes and rates, by name
    never_personal: tuple[str, ...] = ()  # These two are as in `Privacy`.
    approved: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**32:
            raise InputError(f"The seed is {self.seed}; use a number from 0 to {2**32 - 1}.")
        if self.minutes is not None and not 0 < self.minutes < math.inf:
            raise InputError(f"--minutes is {self.minutes}; use a number above 0.")
        if self.min_customers < 1:
            raise InputError(f"--min-customers is {self.min_customers}; use 1 or more.")
        if self.match not in (None, "context", "response"):
            raise InputError(f"--match is {self.match!r}; use context or response.")
        if self.negatives is not None and not 1 <= self.negatives <= _MAX_NEGATIVES:
            raise InputError(f"--negatives is {self.negatives}; use 1 to {_MAX_NEGATIVES}.")
        for name in self.decoders or ():
            check_decoder(name)

    @property
    def identity(self) -> object:
        """What must stay the same for an interrupted training to go on. Its pace may change."""
        settings = {name.replace("-", "_"): str(v) for name, v in (self.settings or {}).items()}
        kept = sorted(item for item in settings.items() if item[0] not in _PACE)
        return self.seed, self.base, self.scheduled_sampling, kept

    @property
    def privacy(self) -> Privacy:
        return Privacy(self.min_customers, self.never_personal, self.approved)

    def saved(self) -> dict[str, object]:
        """Return what a model keeps. The lead's texts stay where `forget` reaches them."""
        return {k: v for k, v in asdict(self).items() if k not in ("never_personal", "approved")}
