"""JSON Lines: one record a line, with errors that name the line."""

import codecs
import json
from collections.abc import Callable, Iterator
from typing import BinaryIO, TypeVar

from rejoinder.core.errors import InputError

MAX_LINE_BYTES = 32_000_000
T = TypeVar("T")


def read_lines(file: BinaryIO, name: str, parse: Callable[[object], T]) -> Iterator[T]:
    """Parse each line that is not blank, and stop at the first that is broken."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
        line = line.removeprefix(codecs.BOM_UTF8)
        if line.strip():
            try:
                yield parse(decode(line))
            except InputError as error:
                raise InputError(f"{name}, line {number}: {error}") from None


def decode(line: bytes) -> object:
    if len(line) > MAX_LINE_BYTES:
        raise InputError(f"The line is over {MAX_LINE_BYTES:,} bytes. Put one record on each line.")
    try:
        return json.loads(line.decode())
    except UnicodeDecodeError:
        raise InputError("The text is not UTF-8. Save the file as UTF-8.") from None
    except RecursionError:
        raise InputError("The JSON is nested too deeply. Remove the nested fields.") from None
    except ValueError as error:
        cause = error.msg if isinstance(error, json.JSONDecodeError) else "a number is too long"
        raise InputError(f"Not valid JSON ({cause}). Put one whole record on each line.") from None
