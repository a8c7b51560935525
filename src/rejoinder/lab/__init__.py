"""The lab: the same models on other data, each kept in a folder of its own.

Nothing here belongs to a workspace, so no slots are cut and no rules apply.
"""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from rejoinder.core.draft import DEFAULT_COUNT, MAX_DRAFTS, PLAIN_DECODER, DraftOptions
from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import Progress, unwatched
from rejoinder.lab.options import MARK, MAX_SAMPLES, TestOptions
from rejoinder.store.checkpoints import resumable
from rejoinder.store.models import ModelStore, Saved
from rejoinder.workspace.models import BUILT_IN_DATA, FROM_NOISE, LAB_MODELS, check_options
from rejoinder.workspace.torchrun import check_launch

Record = dict[str, Any]


class LabModel(Protocol):
    """What each module of this package offers for its models."""

    def train(
        self, name: str, data: Path, options: TrainingOptions, checkpoints: Path, progress: Progress
    ) -> tuple[Saved, Record]:
        """Return the model, and figures that tell how training went."""

    def run(self, saved: Saved, lines: Sequence[str], options: DraftOptions) -> Iterator[Record]:
        """Yield the answers to the lines of an input."""

    def show(self, answer: Record) -> str:
        """Return an answer as text for a terminal."""

    def test(
        self, saved: Saved, data: Path, options: TestOptions, progress: Progress
    ) -> Record: ...


class Lab:
    """A folder that holds one model, trained on files."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._shelf = ModelStore(self.path.expanduser().absolute())
        self._loaded: tuple[int, Saved] | None = None

    def train(
        self,
        model: str,
        data: str | os.PathLike[str],
        *,
        minutes: float | None = None,
        seed: int = 0,
        base: str | None = None,
        decoders: Sequence[str] | None = None,
        prior: str | os.PathLike[str] | None = None,
        scheduled_sampling: str | None = None,
        device: str | None = None,
        settings: Mapping[str, object] | None = None,
        progress: Progress = unwatched,
    ) -> Record:
        """Train on a file, or on a folder's train and valid files. An interrupted run resumes."""
        start, subject, data = time.monotonic(), _subject(model), Path(data)
        options = TrainingOptions(
            seed,
            minutes,
            base=base,
            decoders=decoders,
            prior=None if prior is None else os.fspath(prior),
            scheduled_sampling=scheduled_sampling,
            device=device,
            settings=settings,
        )
        check_options(options, model)
        check_launch(model)
        stamps = [*_stamps(data, model), *_stamps(Path(prior or data), model)]
        inputs = [model, options.identity, *stamps]
        with resumable(self._claimed(), inputs) as checkpoints:
            resumed = checkpoints.exists()
            saved, figures = subject.train(model, data, options, checkpoints, progress)
            command = ["lab", "train", model, str(data), "--out", str(self.path)]
            config = {"model": model, "options": options.saved(), "command": command} | saved.config
            self._shelf.publish(Saved(config, saved.arrays), kept_versions=1)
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
        saved, most = self._saved(), MAX_DRAFTS if self.takes_input() else MAX_SAMPLES
        options = DraftOptions(decoder, count, keyword, seed, settings or {}, most)
        given = lines.split("\n") if isinstance(lines, str) else lines
        return list(_subject(saved.config["model"]).run(saved, given, options))

    def takes_input(self) -> bool:
        """Say whether `run` answers lines, or writes from noise."""
        return self._saved().config["model"] not in FROM_NOISE

    def show(self, answer: Record) -> str:
        """Return one of `run`'s answers as text for a terminal."""
        return _subject(self._saved().config["model"]).show(answer)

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
        drafting, saved = DraftOptions(decoder, 1, None, seed, settings or {}), self._saved()
        options = TestOptions(drafting, cases)
        return _subject(saved.config["model"]).test(saved, Path(data), options, progress)

    def _claimed(self) -> Path:
        folder = self._shelf.folder
        is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
        if not is_free and not (folder / MARK).is_file():
            raise InputError(f"{self.path} holds other things. Name a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MARK).touch()
        return folder

    def _saved(self) -> Saved:
        if not (version := self._shelf.current()) or not (self._shelf.folder / MARK).is_file():
            raise InputError(
                f"There is no lab model in {self.path}. Make one with "
                f"`rejoinder lab train MODEL DATA --out {self.path}`."
            )
        if not self._loaded or self._loaded[0] != self._shelf.changed():
            self._loaded = self._shelf.changed(), self._shelf.load(version)
        return self._loaded[1]


def _subject(model: str) -> LabModel:
    if model not in LAB_MODELS:
        raise InputError(
            f"The lab has no model {model!r:.40}. Use one of: {', '.join(LAB_MODELS)}."
        )
    return cast(LabModel, import_module(f"{__name__}.{LAB_MODELS[model]}"))


def _stamps(data: Path, model: str) -> list[tuple[str, int, int]]:
    """Tell whether the data has changed since a training was interrupted."""
    names = BUILT_IN_DATA.get(model, [])
    # The model's own folder may bear the name too.
    if str(data) in names and (not data.exists() or (data / MARK).is_file()):
        return [(data.name, 0, 0)]
    if not data.exists():
        instead = f", or name {' or '.join(names)}" if names else ""
        raise InputError(f"There is no file or folder {data}. Check the path{instead}.")
    files = sorted(path for path in data.iterdir() if path.is_file()) if data.is_dir() else [data]
    return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
