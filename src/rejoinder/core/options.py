"""The options of a training, declared once.

The command line's flags, the keyword arguments in Python and the body of `/v1/train` all derive
from the fields of `TrainingOptions`. The table of models says which model takes which.
"""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, Self

from rejoinder.core.decoders import decoder_kind
from rejoinder.core.errors import InputError
from rejoinder.core.rules import MIN_CUSTOMERS, Privacy

Command = Literal["train", "evaluate", "compare", "lab train", "/v1/train"]

MAX_SEED = 2**32 - 1
_MAX_NEGATIVES = 100
_SETTINGS_OF_PACE = "learning_rate", "epochs"

# Over HTTP, no option may name a file, choose the hardware or loosen the privacy rule.
_LOCAL: tuple[Command, ...] = "train", "evaluate", "compare", "lab train"


class Option(NamedTuple):
    metavar: str
    help: str
    commands: tuple[Command, ...]  # those that take it
    is_saved: bool = True  # with the model, whose retraining uses it again
    is_rule: bool = False  # If it is left out, the workspace's rule applies.
    name: str = ""
    type: Any = None
    default: Any = None

    @property
    def flag(self) -> str:
        return "--set" if self.name == "settings" else f"--{self.name.replace('_', '-')}"


def _option(default: object, *declaration: Any, **traits: Any) -> Any:
    return field(default=default, metadata={"option": Option(*declaration, **traits)})


@dataclass(frozen=True)
class TrainingOptions:
    seed: int = _option(0, "N", "The same seed gives the same model.", (*_LOCAL, "/v1/train"))
    minutes: float | None = _option(
        None,
        "M",
        "Stop fitting after about this many minutes. Reading and calibrating come on top.",
        (*_LOCAL, "/v1/train"),
    )
    min_customers: int = _option(
        MIN_CUSTOMERS,
        "N",
        "Suggest only wordings that went to this many customers; `train` keeps the number. "
        "Below 3, private remarks can reach other customers.",
        ("train", "evaluate", "compare"),
        is_rule=True,
    )
    match: str | None = _option(
        None,
        "context|response",
        "For tfidf and bm25: search past contexts (the default), or the replies themselves.",
        ("train", "evaluate", "compare", "/v1/train"),
    )
    negatives: int | None = _option(
        None,
        "N",
        f"For dual-encoder: false replies for each true one, up to {_MAX_NEGATIVES}. By default 2.",
        ("train", "evaluate", "compare", "/v1/train"),
    )
    base: str | None = _option(
        None,
        "NAME_OR_FOLDER",
        "A model on the Hugging Face hub or in a folder. For pretrained, by default "
        "sentence-transformers/all-MiniLM-L6-v2; for pretrained-lm, HuggingFaceTB/SmolLM2-135M. "
        "Both know only English. Give it at every training. For pointer, a lab folder to go on "
        "from.",
        _LOCAL,
    )
    decoders: Sequence[str] | None = _option(
        None,
        "NAME,...",
        "For a generator: prepare only these, and leave it more of the time. By default all.",
        ("train", "lab train", "/v1/train"),
    )
    prior: str | None = _option(
        None,
        "FILE",
        "For a generator: the replies from which pmi learns what is common.",
        ("train", "lab train"),
    )
    scheduled_sampling: str | None = _option(
        None,
        "linear|exponential|inverse-sigmoid",
        "For a generator: feed it more and more of its own tokens.",
        ("train", "compare", "lab train", "/v1/train"),
    )
    device: str | None = _option(
        None,
        "auto|cpu|cuda|mps",
        "Where a generator, memn2n or a lab model trains. A GPU has not been tested.",
        _LOCAL,
    )
    settings: Mapping[str, object] | None = _option(
        None,
        "NAME=VALUE",
        "Change a setting; repeat it for more. An unknown name lists the valid ones.",
        _LOCAL,
    )
    encoder: str | None = _option(
        None,
        "NAME|FOLDER|none",
        "The ONNX sentence encoder for past answers and articles; `train` keeps it. "
        "By default Xenova/all-MiniLM-L6-v2, which knows only English. Another needs "
        "tokenizer.json and onnx/model.onnx. With none, answers are found by words alone.",
        ("train", "evaluate"),
        is_saved=False,
    )
    force: bool = _option(
        False,
        "",
        "Use the new model without comparing it with the current one.",
        ("train", "/v1/train"),
        is_saved=False,
    )
    # The rest of the workspace's `Privacy`. These are not saved, so that `forget` reaches them.
    never_personal: tuple[str, ...] = ()
    approved: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_seed(self.seed)
        if self.minutes is not None and not 0 < self.minutes < math.inf:
            raise InputError(f"--minutes is {self.minutes}; use a number above 0.")
        if self.min_customers < 1:
            raise InputError(f"--min-customers is {self.min_customers}; use 1 or more.")
        if self.match not in (None, "context", "response"):
            raise InputError(f"--match is {self.match!r}; use context or response.")
        if self.negatives is not None and not 1 <= self.negatives <= _MAX_NEGATIVES:
            raise InputError(f"--negatives is {self.negatives}; use 1 to {_MAX_NEGATIVES}.")
        for name in self.decoders or ():
            decoder_kind(name)

    @classmethod
    def of(cls, command: Command, given: Mapping[str, Any]) -> Self:
        """Read a command's keyword arguments. None stands for an option that was left out."""
        names = [option.name for option in options_of(command)]
        if unknown := [name for name in given if name not in names]:
            raise TypeError(f"{command} has no option {unknown[0]!r}. Use: {', '.join(names)}.")
        values = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in given.items()}
        return cls(**{name: value for name, value in values.items() if value is not None})

    @classmethod
    def load(cls, saved: Mapping[str, Any]) -> Self:
        return cls(**{name: value for name, value in saved.items() if name in OPTIONS})

    def saved(self) -> dict[str, object]:
        return {name: getattr(self, name) for name, option in OPTIONS.items() if option.is_saved}

    def flags(self) -> Iterator[str]:
        """Yield the words of a command line that gives these options."""
        for name, option in OPTIONS.items():
            if isinstance(value := getattr(self, name), Mapping):
                yield from (word for k, v in value.items() for word in (option.flag, f"{k}={v}"))
            elif option.is_saved and value != option.default:
                yield option.flag
                yield ",".join(value) if isinstance(value, list | tuple) else str(value)

    @property
    def identity(self) -> object:
        """What must stay the same for an interrupted training to resume. Its pace may change."""
        settings = {name.replace("-", "_"): str(v) for name, v in (self.settings or {}).items()}
        kept = sorted(item for item in settings.items() if item[0] not in _SETTINGS_OF_PACE)
        return self.seed, self.base, self.scheduled_sampling, kept

    @property
    def privacy(self) -> Privacy:
        return Privacy(self.min_customers, self.never_personal, self.approved)


OPTIONS: dict[str, Option] = {
    each.name: each.metadata["option"]._replace(
        name=each.name, type=each.type, default=each.default
    )
    for each in fields(TrainingOptions)
    if each.metadata
}


def options_of(command: Command) -> list[Option]:
    return [option for option in OPTIONS.values() if command in option.commands]


def check_seed(seed: int) -> None:
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"The seed is {seed}; use a number from 0 to {MAX_SEED}.")
