"""The JSON values in a file, whether it holds JSON Lines or whole documents."""

import json
import re
from collections.abc import Iterator
from itertools import islice

from rejoinder.core.errors import InputError
from rejoinder.formats.decoding import MAX_LINE_LENGTH, encoding_of, preview, read_lines, read_text
from rejoinder.formats.source import ReadLog, Source, StrictLog

MAX_DOCUMENT_LENGTH = 256_000_000

_LINES_SAMPLED = 20
_DECODER = json.JSONDecoder(strict=False)  # Hand-made files have bare tabs in their texts.
_JSON_START = re.compile(r'\s*(?:\{\s*(?:["}]|\Z)|\[\s*(?:[\[{\]"]|\Z))')
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]\N{BYTE ORDER MARK}]*")  # Joined files keep their marks.
_MEND = "Mend it, or export again."
_TOO_DEEP = "the JSON is nested too deeply; remove the nested fields"

Values = Iterator[tuple[int, object]]  # each with the line on which it starts


def starts_like_json(text: str) -> bool:
    return bool(_JSON_START.match(text))


def is_json(source: Source, encoding: str | None) -> bool:
    """Say whether a file is JSON, by its name or its start."""
    is_named = source.name.lower().endswith((".json", ".jsonl"))
    return is_named or starts_like_json(preview(source, encoding))


def read_json(source: Source, encoding: str | None = None, log: ReadLog | None = None) -> Values:
    """Yield each line's value, or each document's. An array over several lines gives its items.

    A broken line is logged, or is an error if there is no log. A broken document is an error.
    """
    encoding = encoding_of(source, encoding, log)
    if _holds_lines(read_lines(source, encoding, log)):
        lines = read_lines(source, encoding, log, meter=log.meter if log else None)
        return _line_values(lines, source.name, log or StrictLog())
    text = read_text(source, encoding, log, limit=MAX_DOCUMENT_LENGTH + 1)
    if len(text) > MAX_DOCUMENT_LENGTH:
        raise InputError(
            f"{source.name} is one JSON document of over {MAX_DOCUMENT_LENGTH // 10**6} MB. "
            "Split it, or put one record on each line."
        )
    return _document_values(text, source, log or StrictLog())


def parse_json(text: str) -> object:
    """Parse one record."""
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise InputError(f"Cannot go on, as {_TOO_DEEP}.") from None
    except ValueError as error:
        raise InputError(f"{_not_valid(error)} Put one whole record on each line.") from None


def _holds_lines(lines: Iterator[str]) -> bool:
    """Tell JSON Lines, whose first lines may be broken, from a value spread over lines."""
    sample = ""
    for line in islice(lines, _LINES_SAMPLED):
        if len(sample) > MAX_LINE_LENGTH:
            break
        if _is_record(line):
            return not sample.strip() or not _is_valid_so_far(sample + line + next(lines, ""))
        sample += line
    return False


def _is_record(line: str) -> bool:
    try:
        return line.lstrip().startswith(("{", "[")) and bool(_DECODER.decode(line))
    except (ValueError, RecursionError):
        return False


def _is_valid_so_far(text: str) -> bool:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return error.pos >= len(text.rstrip())
    except (ValueError, RecursionError):
        return False
    return True


def _line_values(lines: Iterator[str], name: str, log: ReadLog) -> Values:
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_LENGTH:
            while not line.endswith("\n"):
                line = next(lines, "\n")
            log.skip("the line is over 32 MB; put one record on each line", name, number)
        elif line := line.strip():
            try:
                value = _DECODER.decode(line.removesuffix(","))
            except RecursionError:
                log.skip(_TOO_DEEP, name, number)
            except ValueError:
                log.skip("not valid JSON; put one whole record on each line", name, number)
            else:
                yield number, value


def _document_values(text: str, source: Source, log: ReadLog) -> Values:
    """Read arrays item by item, so that each has its line. Documents may follow one another."""
    start, end, line, open_arrays = 0, 0, 1, 0
    while gap := _BETWEEN_RECORDS.match(text, end):
        open_arrays += gap[0].count("[") - gap[0].count("]")
        line += text.count("\n", start, gap.end())
        log.meter.advance(source.size * (gap.end() - start) / max(len(text), 1))
        start = gap.end()
        if start == len(text):
            break
        try:
            value, end = _DECODER.raw_decode(text, start)
        except RecursionError:
            raise InputError(f"{source.name}, line {line}: Cannot go on, as {_TOO_DEEP}.") from None
        except ValueError as error:
            place = f"{source.name}, line {getattr(error, 'lineno', line)}"
            raise InputError(f"{place}: {_not_valid(error)} {_MEND}") from None
        yield line, value
    if open_arrays:
        place = f"{source.name}, line {line}"
        raise InputError(f"{place}: Not valid JSON (the brackets do not match). {_MEND}")


def _not_valid(error: ValueError) -> str:
    cause = error.msg if isinstance(error, json.JSONDecodeError) else "a number is too long"
    return f"Not valid JSON ({cause})."
