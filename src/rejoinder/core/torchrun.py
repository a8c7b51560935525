"""What torchrun tells a process that it starts. Reading that needs no PyTorch."""

import os

from rejoinder.core.errors import InputError


def is_one_of_several() -> bool:
    """Say whether torchrun started several processes. Other launchers set WORLD_SIZE too."""
    return "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1


def is_follower() -> bool:
    return is_one_of_several() and int(os.environ.get("RANK", 0)) > 0


def require_one_process(what: str) -> None:
    if is_one_of_several():
        raise InputError(f"{what} cannot be split among processes. Run it without torchrun.")


def require_leader() -> None:
    """Refuse to train in a program that every process runs, as each would save a model."""
    if is_follower():
        raise InputError(
            "Each of torchrun's processes would save a model of its own. "
            "Start the training with `torchrun ... -m rejoinder`."
        )
