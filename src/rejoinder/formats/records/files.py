"""The JSON values in a file, by line, whether it holds JSON Lines or whole documents."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from itertools import islice

from rejoinder.core.errors import InputError
from rejoinder.formats.jsonl import MAX_LINE_BYTES
from rejoinder.formats.meter import Meter
from rejoinder.formats.source import ReadLog, Source

MAX_DOCUMENT_LENGTH = 256_000_000
_LINES_SAMPLED = 20
_DECODER = json.JSONDecoder(strict=False)  # Hand-made files have bare tabs in their texts.
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]\ufeff]*")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_TOO_DEEP = "the JSON is nested too deeply; remove the nested fields"


def read_values(source: Source, encoding: str | None, log: ReadLog) -> Iterator[tuple[int, object]]:
    try:
        with _open(source, encoding) as file:
            holds_lines = _holds_lines(file)
        with _open(source, encoding, log.meter if holds_lines else None) as file:
            yield from (
                _lines(file, source.name, log) if holds_lines else _documents(file, source, log)
            )
    except UnicodeError:
        raise InputError(
            f"{source.name} is not valid {encoding or 'Unicode'} text. "
            "Name its encoding with --encoding, or save it as UTF-8."
        ) from None


def _open(source: Source, named: str | None, meter: Meter | None = None) -> io.TextIOWrapper:
    head = source.head(4)
    encoding: str = json.detect_encoding(head)
    if named and encoding == "utf-8":  # A byte-order mark knows better than the option.
        encoding = codecs.lookup(named).name
    lenient = encoding.startswith("utf-8")
    return io.TextIOWrapper(
        source.open(meter), encoding, "surrogateescape" if lenient else "strict"
    )


def _holds_lines(file: io.TextIOWrapper) -> bool:
    """Tell JSON Lines, whose first lines may be broken, from a value spread over lines."""
    sample = ""
    for line in islice(iter(lambda: file.readline(MAX_LINE_BYTES), ""), _LINES_SAMPLED):
        if len(sample) > MAX_LINE_BYTES:
            break
        if _is_record(line):
            if not sample.strip():
                return True
            return not _opens_a_value(sample + line + file.readline(MAX_LINE_BYTES))
        sample += line
    return False


def _is_record(line: str) -> bool:
    try:
        return line.lstrip(" \t\ufeff").startswith(("{", "[")) and bool(_parse(line))
    except (ValueError, RecursionError):
        return False


def _opens_a_value(text: str) -> bool:
    """Whether the text is sound JSON as far as it goes."""
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return error.pos >= len(text.rstrip())
    except (ValueError, RecursionError):
        return False
    return True


def _parse(line: str) -> object:
    return _DECODER.decode(line.lstrip("\ufeff"))


def _lines(file: io.TextIOWrapper, name: str, log: ReadLog) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), ""), 1):
        if len(line) > MAX_LINE_BYTES:
            while line and not line.endswith("\n"):
                line = file.readline(MAX_LINE_BYTES)
            log.skip("the line is over 32 MB; put one record on each line", name, number)
        elif line := line.strip().strip("\ufeff\x1a"):
            try:
                value = _parse(_mended(line.removesuffix(","), name, log))
            except RecursionError:
                log.skip(_TOO_DEEP, name, number)
            except ValueError:
                log.skip("not valid JSON; put one whole record on each line", name, number)
            else:
                yield number, value


def _documents(
    file: io.TextIOWrapper, source: Source, log: ReadLog
) -> Iterator[tuple[int, object]]:
    """Read arrays item by item, so that each has its line. Documents may follow one another."""
    name, text = source.name, file.read(MAX_DOCUMENT_LENGTH + 1)
    if len(text) > MAX_DOCUMENT_LENGTH:
        raise InputError(
            f"{name} is one JSON document of over {MAX_DOCUMENT_LENGTH // 10**6} MB. "
            "Split it, or put one record on each line."
        )
    text = _mended(text, name, log).rstrip("\x1a")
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
            raise InputError(f"{name}, line {line}: Cannot go on, as {_TOO_DEEP}.") from None
        except json.JSONDecodeError as error:
            raise _broken(name, error.lineno, error.msg) from None
        except ValueError:
            raise _broken(name, line, "a number is too long") from None
        yield line, value
    if open_arrays:
        raise _broken(name, line, "the brackets do not match")


def _broken(name: str, line: int, cause: str) -> InputError:
    return InputError(f"{name}, line {line}: Not valid JSON ({cause}). Mend it, or export again.")


def _mended(text: str, name: str, log: ReadLog) -> str:
    """Read what is not UTF-8 as Windows programs would have written it."""
    if text.isascii() or not _STRAY_BYTE.search(text):
        return text
    log.notice(f"{name} is not all UTF-8 and was read as cp1252. --encoding names another.")
    return _STRAY_BYTE.sub(
        lambda stray: stray[0].encode(errors="surrogateescape").decode("cp1252", "replace"), text
    )
