"""Under torchrun, the first process runs the command, and the others only help it to train."""

from collections.abc import Callable

from rejoinder.core import torchrun
from rejoinder.core.errors import InputError
from rejoinder.workspace.models import GENERATORS

_SPLIT = (*GENERATORS, "dual-encoder", "dnc", "classifier")


def run_once(command: Callable[[], None]) -> None:
    if not torchrun.is_one_of_several():
        command()
        return
    from rejoinder.neural.training import distributed

    if torchrun.is_follower():
        distributed.follow()
    else:
        distributed.lead(command)


def check_launch(model: str) -> None:
    """Refuse a training that torchrun's other processes would repeat, or sit out."""
    if torchrun.is_follower():
        raise InputError(
            "Each of torchrun's processes would save a model of its own. "
            "Start the training with `torchrun ... -m rejoinder`."
        )
    if model not in _SPLIT:
        torchrun.require_one_process(f"The training of {model}")
