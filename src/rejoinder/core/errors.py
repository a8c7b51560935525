"""Errors that a user can act on. Each message names its cause and its remedy.

A message's wording may change. Its class's `code` does not, so programs and pages go by that.
Write the cause first, and a remedy that names a command as a sentence of its own, so that the
server can put the console's in its place (`server/remedies.py`).
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class RejoinderError(Exception):
    """Something went wrong that is no fault of the input, such as a damaged model."""

    code = "unavailable"


class BusyError(RejoinderError):
    """Another writer holds the database. Nothing was stored, and trying again is safe."""

    code = "busy"


class DamagedModelError(RejoinderError):
    """A saved model cannot be read. Training makes a new one."""

    code = "damaged_model"


class InputError(RejoinderError):
    """The input or the usage is at fault."""

    code = "invalid"


class ConflictError(InputError):
    """The request is sound, but the workspace's present state does not allow it."""

    code = "conflict"


class ApprovedOnlyError(ConflictError):
    """The lead's rules allow no wording but approved templates."""

    code = "approved_only"


class UntrainedError(ConflictError):
    """The model that the request needs has yet to be trained."""

    code = "untrained"


class MissingExtraError(InputError):
    """An optional dependency is not installed."""

    code = "missing_extra"


class TooLittleHistoryError(InputError):
    """There is no reply that a model could learn to suggest."""

    code = "too_little_history"


@contextmanager
def needs_extra(extra: str | None, subject: str) -> Iterator[None]:
    """Explain a failure to import a library that this extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        if not extra or (error.name or "").startswith("rejoinder"):
            raise
        raise MissingExtraError(
            f"{subject} needs an extra. In the clone, run `pip install '.[{extra}]'`, or "
            f"without a clone `pip install 'rejoinder[{extra}] @ git+URL'`."
        ) from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Explain a failure to write a file that the user named."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another file.") from None


def first_line(error: BaseException | None) -> str:
    """Return the start of a library's message, to quote within one of ours."""
    return str(error).strip().partition("\n")[0].rstrip(".")
