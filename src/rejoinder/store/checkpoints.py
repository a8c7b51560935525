"""The folder in which an unfinished training keeps its checkpoints."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rejoinder.core.errors import InputError

FOLDER = "checkpoints"
_SOURCES = ".sources"


@contextmanager
def resumable(model_store: Path, inputs: Iterable[object], sources: bytes = b"") -> Iterator[Path]:
    """Yield a folder that outlives a failure. It exists if a training of these inputs began.

    `sources` says what the training learns from, for `all_sources`.
    """
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(ascii(item).encode())
    own = model_store / FOLDER / digest.hexdigest()[:16]
    model_store.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(model_store / "training.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another training is writing to {model_store}. Wait for it to end."
        ) from None
    with lock:
        own.parent.mkdir(exist_ok=True)
        own.with_suffix(_SOURCES).write_bytes(sources)
        try:
            yield own
        finally:  # Only now, so that a command that is refused costs no earlier one its work.
            note = own.with_suffix(_SOURCES)
            for stale in {*own.parent.glob(f"*{_SOURCES}")} - {note} if own.exists() else {note}:
                shutil.rmtree(stale.with_suffix(""), ignore_errors=True)
                stale.unlink(missing_ok=True)
        discard(model_store)


def is_withdrawn(own: Path) -> bool:
    """Say whether a training's checkpoints were discarded while it ran."""
    return not own.with_suffix(_SOURCES).exists()


def all_sources(model_store: Path) -> list[bytes] | None:
    """Return the sources of each unfinished training, or None if those of one are unknown."""
    try:
        return [
            path.with_suffix(_SOURCES).read_bytes() for path in (model_store / FOLDER).glob("*")
        ]
    except FileNotFoundError:
        return None


def discard(model_store: Path) -> None:
    shutil.rmtree(model_store / FOLDER, ignore_errors=True)
