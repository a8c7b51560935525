"""Telling how to get a decoder that a generator was trained without."""

import shlex
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions

if TYPE_CHECKING:
    from rejoinder.neural.decoding.drafter import Drafter


def require_prepared(drafter: "Drafter", decoder: str, config: Mapping[str, Any]) -> None:
    """`config` is the saved model's. The command repeats its training, with the decoder added."""
    from rejoinder.neural.decoding.decoders import is_prepared

    if not is_prepared(drafter, decoder):
        command = config.get("command") or ["train", "--model", config["model"]]
        decoders = ",".join([*(config["options"]["decoders"] or ()), decoder])
        flags = _flags(config["options"] | {"decoders": decoders})
        raise InputError(
            f"This model was trained without what {decoder} needs. Train it again with "
            f"`{shlex.join(['rejoinder', *command, *flags])}`."
        )


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for option, value in options.items():
        if option == "settings":
            yield from (w for name, v in (value or {}).items() for w in ("--set", f"{name}={v}"))
        elif value != getattr(TrainingOptions(), option):
            yield from (f"--{option.replace('_', '-')}", str(value))
