"""Checkpoints: all that a training needs to resume exactly, in one safetensors file."""

import json
import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer


@dataclass
class LoopState:
    """How far a training has come."""

    epoch_rng: dict[str, Any]  # as it was before this epoch's batches were drawn
    epochs: int = 0  # finished
    batches: int = 0  # finished, of the next epoch
    seconds: float = 0
    best_epoch: int = 0
    best_measure: float = -math.inf


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    model: nn.Module
    optimizers: Sequence[Optimizer]
    rng: np.random.Generator

    def write_pending(self, state: LoopState, best: Mapping[str, Tensor]) -> None:
        """Write a file beside the checkpoint, which replaces it only at `commit`."""
        tensors = {"rng": torch.get_rng_state()}
        tensors |= _nest("model", self.model.state_dict()) | _nest("best", best)
        for number, optimizer in enumerate(self.optimizers):
            for weight, moments in optimizer.state_dict()["state"].items():
                tensors |= _nest(f"optimizer {number}/{weight}", moments)
        metadata = json.dumps({"position": asdict(state), "rng": self.rng.bit_generator.state})
        self.path.parent.mkdir(parents=True, exist_ok=True)
        header = {"notes": metadata, "checksum": _checksum(metadata, tensors)}
        save_file(tensors, self._pending, header)

    def commit(self) -> None:
        self._pending.replace(self.path)

    def restore(self) -> tuple[LoopState, dict[str, Tensor]] | None:
        """Load the model, optimizers and random states. Return the loop's state and best weights.

        Return None if the file is missing, damaged, or of another model.
        """
        try:
            with safe_open(self.path, "pt") as file:
                header = file.metadata() or {}
            tensors = load_file(self.path)
        except (FileNotFoundError, SafetensorError):
            return None
        is_intact = header.get("checksum") == _checksum(header.get("notes", ""), tensors)
        if not is_intact or _shapes(_unnest("model", tensors)) != _shapes(self.model.state_dict()):
            return None
        metadata = json.loads(header["notes"])
        self.model.load_state_dict(_unnest("model", tensors))
        for number, optimizer in enumerate(self.optimizers):
            by_weight: dict[int, dict[str, Tensor]] = {}
            for key, moment in _unnest(f"optimizer {number}", tensors).items():
                weight, name = key.split("/")
                by_weight.setdefault(int(weight), {})[name] = moment
            optimizer.load_state_dict(optimizer.state_dict() | {"state": by_weight})
        torch.set_rng_state(tensors["rng"])
        self.rng.bit_generator.state = metadata["rng"]
        return LoopState(**metadata["position"]), _unnest("best", tensors)

    @property
    def _pending(self) -> Path:
        return self.path.with_suffix(".draft")


def _checksum(metadata: str, tensors: Mapping[str, Tensor]) -> str:
    total = zlib.crc32(f"{metadata} {_shapes(tensors)}".encode())
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].numpy().tobytes(), total)
    return str(total)


def _shapes(tensors: Mapping[str, Tensor]) -> list[tuple[str, list[int]]]:
    return sorted((name, [*tensor.shape]) for name, tensor in tensors.items())


def _nest(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Put the names under a prefix. Tensors are copied, since safetensors refuses tied ones."""
    return {f"{prefix}/{name}": t.to("cpu", copy=True).contiguous() for name, t in tensors.items()}


def _unnest(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    start = f"{prefix}/"
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}
