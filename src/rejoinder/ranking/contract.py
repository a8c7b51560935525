"""What every ranker offers, and what every way of training one offers."""

from collections.abc import Sequence
from typing import Protocol, Self, runtime_checkable

from rejoinder.core.arrays import Arrays, Floats
from rejoinder.core.progress import Progress
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example
from rejoinder.examples.splits import Fold
from rejoinder.store.models import Saved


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
