"""The options of a training."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from rejoinder.core.draft import check_decoder
from rejoinder.core.errors import InputError
from rejoinder.core.rules import MIN_CUSTOMERS, Privacy

_MAX_NEGATIVES = 100
_PACE = "learning_rate", "epochs"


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
