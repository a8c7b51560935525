"""The locks by which servers on one folder take turns at long work. They end with their process.

A scheduled training holds its own lock and then the jobs'. So a lead's job, by taking them in the
same order, can wait for that training and still be refused at once beside another lead's job.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rejoinder.core.errors import ConflictError
from rejoinder.core.progress import Progress

JOB, PULL, TRAIN = "job", "scheduled-pull", "scheduled-training"


@contextmanager
def if_free(folder: Path, *names: str) -> Iterator[bool]:
    """Take these locks without waiting, and yield whether all were free."""
    with ExitStack() as held:
        try:
            for name in names:
                held.enter_context(_lock(folder, name).acquire(blocking=False))
        except Timeout:
            is_free = False
        else:
            is_free = True
        yield is_free


@contextmanager
def for_job(folder: Path, progress: Progress) -> Iterator[None]:
    """Hold the lock for a lead's job, once any scheduled training has ended."""
    with if_free(folder, TRAIN) as is_free:
        if not is_free:
            progress("Waiting for the scheduled training to end", 0)
    with ExitStack() as held:
        with _lock(folder, TRAIN):
            if not held.enter_context(if_free(folder, JOB)):
                raise ConflictError("Another replica is running a job. Wait for it to end.")
        yield


def _lock(folder: Path, name: str) -> FileLock:
    return FileLock(folder / f"{name}.lock")
