"""Turning bytes into text. Every reader does so through `_open_text`, and nowhere else."""

import io
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TextIO

from rejoinder.core.conversation import without_surrogates
from rejoinder.core.errors import InputError
from rejoinder.formats.source import Meter, ReadLog, Source

MAX_LINE_LENGTH = 32_000_000

_MARK = "\N{BYTE ORDER MARK}"
_SAMPLE_BYTES, _SAMPLED_LINE_BYTES = 100_000, 1000
# With much less, chardet misreads Western accents. With much more, it overlooks other scripts.
_CONTEXT_BYTES = 120


class DecodingError(InputError):
    """The bytes are not text in the encoding that was named or guessed."""


def guess_encoding(source: Source) -> str:
    """Ask chardet for a file's encoding. Valid UTF-8, and so ASCII, leaves nothing to ask."""
    if 0 not in (sample := _sample(source)):
        with suppress(UnicodeError):
            return "utf-8-sig" if sample.decode().startswith(_MARK) else "utf-8"
    import chardet  # Slow to load.

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(sample, encoding_era=era, prefer_superset=True, compat_names=False)
    return found["encoding"] or "utf-8"


def encoding_of(source: Source, named: str | None, log: ReadLog | None) -> str:
    """Return the encoding that was named, or else a guess.

    A guess outside Unicode can be wrong, so it is logged. Without a log, none is made.
    """
    if named:
        return named
    if (guess := guess_encoding(source)).startswith("utf-"):
        return guess
    if log is None:
        return "utf-8"
    log.notice(
        f"{source.name} was read as {guess}, a guess. If letters look wrong, use --encoding."
    )
    return guess


def read_lines(
    source: Source,
    encoding: str | None = None,
    log: ReadLog | None = None,
    *,
    meter: Meter | None = None,
    newline: str | None = None,
    errors: str = "strict",
) -> Iterator[str]:
    """Yield a file's lines with their ends. One over MAX_LINE_LENGTH comes in pieces."""
    encoding = encoding_of(source, encoding, log)
    with _open_text(source, encoding, log, meter, newline, errors) as file:
        for line in iter(partial(file.readline, MAX_LINE_LENGTH + 1), ""):
            # Files that were joined have a mark at the start of each part.
            if line.isascii() or (line := without_surrogates(line.removeprefix(_MARK))):
                yield line


def read_text(
    source: Source,
    encoding: str | None = None,
    log: ReadLog | None = None,
    *,
    limit: int = -1,
    newline: str | None = None,
    errors: str = "strict",
) -> str:
    """Return a file's text. Past `limit` characters, the rest is not read."""
    encoding = encoding_of(source, encoding, log)
    with _open_text(source, encoding, log, None, newline, errors) as file:
        return without_surrogates(file.read(1).removeprefix(_MARK) + file.read(limit))


def preview(source: Source, encoding: str | None = None) -> str:
    """Return the start of a file, for telling its format. Bytes that do not decode are replaced."""
    head = Source.of(source.name, source.head())
    return read_text(head, encoding or guess_encoding(head), newline="", errors="replace")


@contextmanager
def _open_text(
    source: Source,
    encoding: str,
    log: ReadLog | None,
    meter: Meter | None,
    newline: str | None,
    errors: str,
) -> Iterator[TextIO]:
    try:
        with io.TextIOWrapper(source.open(meter), encoding, errors, newline) as file:
            yield file
    except UnicodeError:
        remedy = "Save the file as UTF-8" + (", or name its encoding with --encoding" * bool(log))
        raise DecodingError(
            f"{source.name}, line {_first_bad_line(source, encoding)}: "
            f"The text is not {encoding.upper().removesuffix('-SIG')}. {remedy}."
        ) from None


def _first_bad_line(source: Source, encoding: str) -> int:
    with suppress(UnicodeError), io.TextIOWrapper(source.open(), encoding, "replace") as file:
        return next((n for n, line in enumerate(file, 1) if "\N{REPLACEMENT CHARACTER}" in line), 1)
    return 1


def _sample(source: Source) -> bytes:
    """Return a file's first line, and each that is not plain ASCII with a little text before it.

    Its start alone would not do, since the only accent may be in the last of a million rows.
    """
    with source.open() as file:
        sample = bytearray(file.readline(_SAMPLED_LINE_BYTES))
        above: deque[bytes] = deque(maxlen=10)
        for line in iter(partial(file.readline, _SAMPLED_LINE_BYTES), b""):
            if line.isascii() and 0 not in line:  # In UTF-16, every line has a zero byte.
                above.append(line)
                continue
            sample += b"".join(above)[-_CONTEXT_BYTES:] + line
            above.clear()
            if len(sample) > _SAMPLE_BYTES:
                break
    return bytes(sample)
