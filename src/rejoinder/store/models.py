"""Versioned model folders: written aside, made current in one atomic step, never edited.

models/smart-reply/current                    the name of the version in use
models/smart-reply/0002/manifest.json         format number, and a checksum for each file
models/smart-reply/0002/model.json            config, reply pool, calibration
models/smart-reply/0002/arrays.safetensors    weights and indexes
models/smart-reply/0002/stale                 there if the weights saw conversations since erased
models/seq2seq/checkpoints/                   what an unfinished training can resume from
"""

import hashlib
import json
import os
import shutil
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import safetensors.numpy

from rejoinder.core.arrays import Arrays, nest, unnest
from rejoinder.core.conversation import format_time
from rejoinder.core.errors import DamagedModelError, InputError, RejoinderError

FORMAT = 2
KEPT_VERSIONS = 3
CHECKPOINTS = "checkpoints"
_STALE, _SOURCES = "stale", ".sources"
_MTIME_RESOLUTION = 2 * 10**9  # nanoseconds, on the coarsest filesystems

T = TypeVar("T")


@dataclass(frozen=True)
class Saved:
    """What a model hands over to be saved: plain JSON and arrays, so never a pickle."""

    config: dict[str, Any]
    arrays: Arrays
    # As of when it knows the history. That is its config file's time, so that the same training
    # gives the same bytes.
    time: str | None = field(default=None, compare=False)

    @classmethod
    def of_parts(cls, **parts: "Saved") -> "Saved":
        arrays = {k: a for name, part in parts.items() for k, a in nest(name, part.arrays).items()}
        return cls({name: part.config for name, part in parts.items()}, arrays)

    def part(self, name: str) -> "Saved":
        return Saved(self.config[name], unnest(name, self.arrays))


class Stamp(NamedTuple):
    """Identifies a current version. The name is not enough, since `clear` restarts the count."""

    version: str
    changed: int  # when it became current, in nanoseconds


class ModelStore:
    """The versions of one model."""

    def __init__(self, folder: Path, remedy: str | None = None) -> None:
        """`remedy` is the command that makes a new version, if training the model does not."""
        self.folder, self._remedy = folder, remedy or f"rejoinder train --model {folder.name}"
        self._pointer = folder / "current"
        self._known: tuple[int, Stamp] | None = None  # the pointer's inode, and what it held

    def current(self) -> str | None:
        return stamp.version if (stamp := self.stamp()) else None

    def stamp(self) -> Stamp | None:
        """Identify the current version, if there is one. Every suggestion pays for this."""
        try:
            if known := self._known:
                status = os.stat(self._pointer)  # noqa: PTH116 - pathlib is slower
                if status.st_ino == known[0] and status.st_mtime_ns == known[1].changed:
                    return known[1]
            pointer = os.open(self._pointer, os.O_RDONLY)
        except (FileNotFoundError, NotADirectoryError):
            return None
        try:
            version, status = os.read(pointer, 100).decode(errors="replace"), os.fstat(pointer)
        finally:
            os.close(pointer)
        stamp = Stamp(version.strip(), status.st_mtime_ns) if version.strip() else None
        # A recent pointer could yet be replaced by one with the same inode and the same time.
        is_settled = time.time_ns() - status.st_mtime_ns > _MTIME_RESOLUTION
        self._known = (status.st_ino, stamp) if stamp and is_settled else None
        return stamp

    def versions(self) -> list[str]:
        return sorted((path.name for path in self.folder.glob("*") if path.name.isdigit()), key=int)

    def is_stale(self, version: str | None = None) -> bool:
        """Say whether a version, by default the current one, only serves until it is retrained."""
        return (self.folder / (version or self.current() or "") / _STALE).exists()

    def publish(
        self, saved: Saved, kept_versions: int = KEPT_VERSIONS, *, is_stale: bool = False
    ) -> str:
        """Save a new version, make it current and return its name. Stale ones are removed."""
        arrays = {name: np.ascontiguousarray(array) for name, array in saved.arrays.items()}
        files = {
            "model.json": json.dumps(saved.config, ensure_ascii=False).encode(),
            "arrays.safetensors": safetensors.numpy.save(arrays),
        }
        checksums = {name: zlib.crc32(content) for name, content in files.items()}
        files["manifest.json"] = json.dumps({"format": FORMAT, "crc32": checksums}).encode()
        files |= {_STALE: b""} if is_stale else {}

        self.folder.mkdir(parents=True, exist_ok=True)
        with self._lock():
            draft = self.folder / "draft"
            shutil.rmtree(draft, ignore_errors=True)  # left by a process that was killed
            draft.mkdir()
            for name, content in files.items():
                write_through(draft / name, content)
            if saved.time:
                seconds = datetime.fromisoformat(saved.time).timestamp()
                os.utime(draft / "model.json", (seconds, seconds))
            version = f"{max(map(int, self.versions()), default=0) + 1:04d}"
            draft.rename(self.folder / version)
            # Those after the current one were rolled back, and must not come back with the next.
            number = int(current) if (current := self.current() or "").isdigit() else 0
            kept = [old for old in self.versions() if int(old) <= number and old != version]
            kept = [old for old in kept if not self.is_stale(old)]
            self._point_at(version)
            for old in {*self.versions()} - {*[*kept, version][-kept_versions:]}:
                shutil.rmtree(self.folder / old)
        return version

    def roll_back(self) -> str | None:
        """Make the version before the current one current, and return it if there is one."""
        if not self.versions():
            return None
        with self._lock():
            versions, current = self.versions(), self.current()
            earlier = versions[: versions.index(current)] if current in versions else versions
            if not earlier:
                return None
            self.load(earlier[-1])  # Refuse a damaged one before it becomes current.
            self._point_at(earlier[-1])
        return earlier[-1]

    def load_if_intact(self, version: str | None = None) -> Saved | None:
        """Load a version, by default the current one. Return None if it is missing or damaged."""
        try:
            return self.load(version or self.current() or "")
        except RejoinderError:
            return None

    def clear(self) -> None:
        """Remove every version."""
        if not self.folder.exists():
            return
        with self._lock():
            self._pointer.unlink(missing_ok=True)
            for name in (*self.versions(), "draft"):
                shutil.rmtree(self.folder / name, ignore_errors=name == "draft")

    def sweep(self) -> None:
        """Remove what a process that was killed while publishing left behind."""
        with self._lock():
            shutil.rmtree(self.folder / "draft", ignore_errors=True)

    def building(self) -> AbstractContextManager[object]:
        """Return a lock for work that reads the current version in order to make the next."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return self._lock("building.lock")

    def load_current(self) -> Saved | None:
        """Load the current version, if any, even while another process replaces it."""
        while version := self.current():
            try:
                return self.load(version)
            except RejoinderError:
                if self.current() == version:
                    raise
        return None

    def config(self, version: str | None = None) -> dict[str, Any]:
        """Read a version's config, without its arrays. It is empty if it cannot be read."""
        folder = self.folder / (version or self.current() or "")
        try:
            return dict(json.loads((folder / "model.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def time_of(self, version: str) -> str | None:
        try:
            seconds = (self.folder / version / "model.json").stat().st_mtime
        except OSError:
            return None
        return format_time(datetime.fromtimestamp(seconds, UTC))

    def load(self, version: str) -> Saved:
        folder = self.folder / version
        try:
            manifest = json.loads((folder / "manifest.json").read_bytes())
            if manifest["format"] > FORMAT:
                raise RejoinderError(
                    f"The model in {folder} was saved by a newer Rejoinder (format "
                    f"{manifest['format']}; this one reads {FORMAT}). Upgrade Rejoinder."
                )
            for name in ("model.json", "arrays.safetensors"):
                if _checksum(folder / name) != manifest["crc32"][name]:
                    raise ValueError(f"{name} is cut short or altered")
            return Saved(
                json.loads((folder / "model.json").read_bytes()),
                safetensors.numpy.load_file(folder / "arrays.safetensors"),
                self.time_of(version),
            )
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise DamagedModelError(
                f"The model in {folder} is damaged ({error}). Your conversations are safe. "
                f"Run `{self._remedy}` to make a new one."
            ) from error

    def _point_at(self, version: str) -> None:
        write_through(self.folder / "next", version.encode())
        (self.folder / "next").replace(self._pointer)

    def _lock(self, name: str = "lock") -> AbstractContextManager[object]:
        from filelock import FileLock  # Slow to import, and suggesting never needs it.

        return FileLock(self.folder / name)


@dataclass(frozen=True)
class Loaded(Generic[T]):
    stamp: Stamp
    model: T


class ModelCache:
    """Keeps loaded models, and notices when any process replaces or removes one.

    Safe for threads. Loading one model does not hold up the others.
    """

    def __init__(self) -> None:
        self._loaded: dict[Path, Loaded[Any] | None] = {}
        self._locks: dict[Path, threading.Lock] = {}

    def get(self, store: ModelStore, build: Callable[[Saved], T]) -> Loaded[T] | None:
        """Return a store's current version as `build` makes it, or None if there is none."""
        with self._locks.setdefault(store.folder, threading.Lock()):
            while stamp := store.stamp():
                if (loaded := self._loaded.get(store.folder)) and loaded.stamp == stamp:
                    return loaded
                self._loaded[store.folder] = loaded = None  # Two at once would double the memory.
                try:
                    self._loaded[store.folder] = Loaded(stamp, build(store.load(stamp.version)))
                except RejoinderError:
                    if store.stamp() == stamp:  # If not, it was replaced while we read it.
                        raise
            self._loaded.pop(store.folder, None)
            return None


@contextmanager
def resumable(folder: Path, inputs: Iterable[object], sources: bytes = b"") -> Iterator[Path]:
    """Yield a folder for a training's checkpoints, which is kept if the training fails.

    It exists already if a training on the same `inputs` began. `sources` says which conversations
    the training learns from, for `checkpoint_sources`.
    """
    from filelock import FileLock, Timeout

    digest = hashlib.sha256()
    for item in inputs:
        digest.update(ascii(item).encode())
    own = folder / CHECKPOINTS / digest.hexdigest()[:16]
    note = own.with_suffix(_SOURCES)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / "training.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another training is writing to {folder}. Wait for it to end.") from None
    with lock:
        own.parent.mkdir(exist_ok=True)
        note.write_bytes(sources)
        try:
            yield own
        finally:  # Remove other trainings' checkpoints, but only once this one has its own.
            for stale in {*own.parent.glob(f"*{_SOURCES}")} - {note} if own.exists() else {note}:
                shutil.rmtree(stale.with_suffix(""), ignore_errors=True)
                stale.unlink(missing_ok=True)
        discard_checkpoints(folder)


def is_withdrawn(own: Path) -> bool:
    """Say whether a training's checkpoints were discarded while it ran."""
    return not own.with_suffix(_SOURCES).exists()


def checkpoint_sources(folder: Path) -> list[bytes] | None:
    """Return the sources of each unfinished training, or None if those of one are unknown."""
    paths = (folder / CHECKPOINTS).glob("*")
    try:
        return [path.with_suffix(_SOURCES).read_bytes() for path in paths]
    except FileNotFoundError:
        return None


def discard_checkpoints(folder: Path) -> None:
    shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)


def write_through(path: Path, content: bytes) -> None:
    """Write a file, and wait until it is on the disk."""
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
