"""The lab: the models on other data, each kept in a folder of its own.

Nothing here belongs to a workspace, so no slots are cut and no rules apply. A model's row in
`workspace/models.py` names the module of this package that trains, runs and tests it.
"""

import os
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

from rejoinder.core.decoders import PLAIN_DECODER
from rejoinder.core.draft import DEFAULT_COUNT, MAX_DRAFTS, DraftOptions
from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress, unwatched
from rejoinder.store.models import ModelCache, ModelStore, Saved, resumable
from rejoinder.workspace.models import LAB_MODELS, ModelKind, check_options

T = TypeVar("T")
Record = dict[str, Any]

MAX_SAMPLES = 100_000  # from a model that writes from noise
_MARKER_FILE = "lab"  # It shows a folder to be ours, since saving clears old versions away.


@dataclass(frozen=True)
class TrainJob:
    kind: ModelKind
    data: Path
    options: TrainingOptions
    checkpoints: Path
    progress: Progress


@dataclass(frozen=True)
class TestJob:
    data: Path
    drafting: DraftOptions
    cases: int | None  # None takes them all
    progress: Progress

    def __post_init__(self) -> None:
        if self.cases is not None and self.cases < 1:
            raise InputError(f"--cases is {self.cases}; use 1 or more.")

    def sample(self, cases: Sequence[T]) -> Sequence[T]:
        """Draw the cases to test. With one seed, a smaller sample begins a larger one."""
        shuffled = random.Random(self.drafting.seed).sample(cases, len(cases))
        return cases if self.cases is None else shuffled[: self.cases]


class LabModel(Protocol):
    """The functions that a model's module in this package has."""

    def train(self, job: TrainJob) -> tuple[Saved, Record]:
        """Return the model, and figures that tell how training went."""

    def run(self, saved: Saved, lines: Sequence[str], options: DraftOptions) -> Iterator[Record]:
        """Yield the answers to the lines of an input."""

    def show(self, answer: Record) -> str:
        """Return an answer as text for a terminal."""

    def test(self, saved: Saved, job: TestJob) -> Record: ...


class Lab:
    """A folder that holds one model, trained on files."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._store, self._cache = ModelStore(self.path.expanduser().absolute()), ModelCache()

    def train(
        self,
        model: str,
        data: str | os.PathLike[str],
        *,
        progress: Progress = unwatched,
        **options: Any,
    ) -> Record:
        """Train on a file, or on a folder's train and valid files. An interrupted run resumes.

        `options` are fields of `TrainingOptions`, which are named like the command's flags.
        """
        start, kind, data = time.monotonic(), _kind(model), Path(data)
        training = TrainingOptions.of("lab train", options)
        check_options(training, [kind], LAB_MODELS, "train")
        kind.check_launch()
        module = _module(kind)
        stamps = [*_stamps(data, kind), *_stamps(Path(training.prior or data), kind)]
        with resumable(self._claim(), [model, training.identity, *stamps]) as checkpoints:
            resumed = checkpoints.exists()
            saved, figures = module.train(TrainJob(kind, data, training, checkpoints, progress))
            command = ["lab", "train", model, str(data), "--out", str(self.path)]
            config = {"model": model, "options": training.saved(), "command": command}
            self._store.publish(Saved(config | saved.config, saved.arrays), kept_versions=1)
        seconds = round(time.monotonic() - start, 1)
        return {"model": model} | figures | {"resumed": resumed, "seconds": seconds}

    def run(
        self,
        lines: str | Sequence[str] = (),
        *,
        decoder: str = PLAIN_DECODER,
        count: int = DEFAULT_COUNT,
        keyword: str | None = None,
        seed: int = 0,
        settings: Mapping[str, object] | None = None,
    ) -> list[Record]:
        """Return the model's answers to these lines."""
        kind, saved = self._load()
        max_count = MAX_DRAFTS if kind.takes_input else MAX_SAMPLES
        options = DraftOptions(decoder, count, keyword, seed, settings or {}, max_count)
        given = lines.split("\n") if isinstance(lines, str) else lines
        return list(_module(kind).run(saved, given, options))

    def takes_input(self) -> bool:
        """Say whether `run` answers lines, or writes from noise."""
        return self._load()[0].takes_input

    def show(self, answer: Record) -> str:
        """Return one of `run`'s answers as text for a terminal."""
        return _module(self._load()[0]).show(answer)

    def test(
        self,
        data: str | os.PathLike[str],
        *,
        decoder: str = PLAIN_DECODER,
        cases: int | None = None,
        seed: int = 0,
        settings: Mapping[str, object] | None = None,
        progress: Progress = unwatched,
    ) -> Record:
        """Measure the model on a file, or on a folder's test file."""
        drafting = DraftOptions(decoder, 1, None, seed, settings or {})
        job = TestJob(Path(data), drafting, cases, progress)
        kind, saved = self._load()
        return _module(kind).test(saved, job)

    def _claim(self) -> Path:
        """Mark the folder as the lab's, unless it holds other things."""
        folder = self._store.folder
        is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
        if not is_free and not _is_lab_folder(folder):
            raise InputError(f"{self.path} holds other things. Name a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _MARKER_FILE).touch()
        return folder

    def _load(self) -> tuple[ModelKind, Saved]:
        loaded = _is_lab_folder(self._store.folder) and self._cache.get(self._store, lambda s: s)
        if not loaded:
            raise InputError(
                f"There is no lab model in {self.path}. Make one with "
                f"`rejoinder lab train MODEL DATA --out {self.path}`."
            )
        return _kind(loaded.model.config["model"]), loaded.model


def is_built_in(data: Path, names: Sequence[str]) -> bool:
    """Say whether `data` names a built-in data set, and is no data of the user's."""
    return str(data) in names and (not data.exists() or _is_lab_folder(data))


def _is_lab_folder(folder: Path) -> bool:
    return (folder / _MARKER_FILE).is_file()


def _kind(model: str) -> ModelKind:
    if model not in LAB_MODELS:
        raise InputError(
            f"The lab has no model {model!r:.40}. Use one of: {', '.join(LAB_MODELS)}."
        )
    return LAB_MODELS[model]


def _module(kind: ModelKind) -> LabModel:
    return cast(LabModel, kind.load(f"{kind.lab_module}:"))


def _stamps(data: Path, kind: ModelKind) -> list[tuple[str, int, int]]:
    """Return each file's name, size and time, which show whether a training may resume."""
    if is_built_in(data, kind.datasets):
        return [(data.name, 0, 0)]
    if not data.exists():
        instead = f", or name {' or '.join(kind.datasets)}" if kind.datasets else ""
        raise InputError(f"There is no file or folder {data}. Check the path{instead}.")
    files = sorted(path for path in data.iterdir() if path.is_file()) if data.is_dir() else [data]
    return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
