"""The contracts of a ranker, which scores replies, and of the learner that trains it.

To add a ranker:

1. Write a `Ranker` and a `Learner`. They are protocols, so inherit nothing. `keyword.py` is an
   example, and `training.py` has helpers for learners. `context.recent` gives the last few
   messages as texts, and `text/ngrams.py` hashes them. With nothing to save, save `Saved({}, {})`.
2. Keep the ranker in this package, and let its module import no SciPy, scikit-learn or PyTorch,
   so that serving starts quickly. A learner that needs PyTorch goes in `neural/training/`.
3. Add a row to the table in `workspace/models.py`. Every command then takes its name as
   `--model`, and `tests/contracts/test_rankers.py` tests it.

       ModelKind("mine", ranker_class="rejoinder.ranking.mine:MyRanker", learner_class="...")

4. List it in docs/papers/rankers.md.

A ranker only scores. Privacy, slots, popularity, calibration and the choice of three suggestions
are the same for every ranker, and happen outside it. Training calls it in this order:

    learner.tune(first fold), learner.fit(each later fold)    to calibrate on the held-out sides
    ranker = learner.fit(all examples)
    index = ranker.index(past replies)                        saved beside ranker.save()

Then `suggest` calls `search`, and `rank` calls `score`, perhaps from several threads at once.
The protocols after `Learner` are optional.
"""

from collections.abc import Sequence
from typing import Protocol, Self, runtime_checkable

from rejoinder.core.arrays import Arrays, Floats
from rejoinder.core.progress import Progress
from rejoinder.examples.context import Context
from rejoinder.examples.history import Example, Fold
from rejoinder.store.models import Saved


class Ranker(Protocol):
    """Scores replies by how well they fit a context, whatever their popularity.

    Higher is better, on any scale. A score is finite for any text, even an empty one, and does
    not depend on the other replies.
    """

    def score(self, context: Context, replies: Sequence[str]) -> Floats:
        """Return a score for each of these texts, which may never have been sent."""

    def index(self, examples_by_wording: Sequence[Sequence[Example]]) -> Arrays:
        """Prepare replies for `search`. Each is given as the examples that have its wording.

        A reply's text is `examples[0].reply`, with slots. Templates get a second index, whose
        scores must be comparable with the first's. The index is saved, so it must hold no text.
        A ranker that encodes replies apart from contexts puts them under "vectors", a row for
        each, with which paraphrases are found and templates are mined.
        """

    def search(self, context: Context, index: Arrays) -> Floats:
        """Return a score for each reply of an index, in its order."""

    def save(self) -> Saved:
        """Return settings as JSON and weights as arrays. Words are kept only as hashes."""

    @classmethod
    def load(cls, saved: Saved) -> Self:
        """Return a ranker that scores as the saved one did."""


class Learner(Protocol):
    """Trains one kind of ranker. It is made as `MyLearner(options)`, for a single training.

    The same examples and `options.seed` give the same ranker. There may be only one example.
    """

    def tune(self, fold: Fold, progress: Progress) -> Ranker:
        """Train on `fold.train`, and remember the settings that do best on `fold.held_out`.

        With nothing to tune, return `self.fit(fold.train, progress)`.
        """

    def fit(self, examples: Sequence[Example], progress: Progress) -> Ranker:
        """Train anew with the remembered settings, or with defaults if nothing was tuned."""


class Parts(Protocol):
    """More examples than fit in memory, oldest first."""

    sizes: list[int]  # of each part, in examples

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
    """A pretrained sentence encoder, which needs no history."""

    @property
    def baseline_cosine(self) -> float:
        """The typical cosine of two unrelated texts."""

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
