"""Where a network trains. Whatever that is, it is saved from the CPU and runs there."""

import torch

from rejoinder.core.errors import InputError


def device_named(name: str | None) -> torch.device:
    """`auto`, the default, takes a GPU if there is one."""
    is_there = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    usable = [*(device for device, found in is_there.items() if found), "cpu"]
    if name not in (None, "auto", *usable):
        raise InputError(
            f"PyTorch finds no device {name!r:.40}. Use one of: auto, {', '.join(usable)}."
        )
    return torch.device(usable[0] if name in (None, "auto") else str(name))
