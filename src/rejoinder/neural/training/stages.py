"""A training of several stages, which share one time limit and one folder of checkpoints."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from rejoinder.core.progress import Progress
from rejoinder.neural.training.loop import LoopConfig, T, Trained, train

Result = TypeVar("Result")


class Stages:
    def __init__(
        self,
        shares: Mapping[str, float],
        seconds: float,
        checkpoints: Path | None,
        progress: Progress,
    ) -> None:
        """Each stage gets its share of the time that the stages before it have left."""
        self._shares, self._checkpoints, self._progress = dict(shares), checkpoints, progress
        self._deadline = time.monotonic() + seconds

    def __contains__(self, stage: str) -> bool:
        return stage in self._shares

    def run(self, stage: str, work: Callable[[float, Progress], Result]) -> Result:
        """Call the work with its seconds, and a progress that bears the stage's name."""
        share = self._shares[stage] / sum(self._shares.values())
        del self._shares[stage]
        seconds = share * max(0, self._deadline - time.monotonic())
        return work(seconds, lambda _, done: self._progress(stage, done))

    def train(self, stage: str, make_task: Callable[[], T], config: LoopConfig) -> Trained[T]:
        name = f"{stage.lower().replace(' ', '-')}.safetensors"
        checkpoint = self._checkpoints / name if self._checkpoints else None

        def work(seconds: float, progress: Progress) -> Trained[T]:
            limited = replace(config, seconds=seconds, checkpoint=checkpoint)
            start = time.monotonic()
            trained = train(make_task, limited, progress)
            # What it had spent before an interruption is gone too.
            self._deadline -= max(0, trained.seconds - (time.monotonic() - start))
            return trained

        return self.run(stage, work)
