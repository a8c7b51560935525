"""From a file to its macros: all of them, or an error."""

import re
from collections.abc import Iterator

from rejoinder.core.errors import InputError
from rejoinder.core.template import MAX_TEMPLATES, Macro
from rejoinder.formats.macros.entries import Entry, SkippedError, macro_of
from rejoinder.formats.macros.sheets import sheet_entries
from rejoinder.formats.macros.writing import check_format
from rejoinder.formats.records.files import read_values
from rejoinder.formats.source import ReadLog, ReadOptions, Source
from rejoinder.formats.tables.columns import HISTORY_NAMES, plain

_OPENS_JSON = re.compile(rb'\{\s*["}]|\[\s*[\[{\]"]')
_WRAPPERS = (
    *("macros", "macro", "templates", "cannedresponses", "cannedresponse", "textmodules"),
    *("replies", "responses", "data", "payload", "results", "items"),
)
_MAX_DEPTH = 5


def read_macros(source: Source, options: ReadOptions, log: ReadLog) -> list[Macro]:
    if options.format is not None:
        check_format(options.format)
    is_json = options.format in ("json", "zendesk") or (
        options.format != "csv" and _looks_like_json(source)
    )
    macros: list[Macro] = []
    format = None
    for entry in (_json_entries if is_json else sheet_entries)(source, options, log):
        format = options.format or entry.desk or ("json" if is_json else "csv")
        try:
            macros.append(macro_of(entry, format, log))
        except SkippedError as reason:
            log.skip(str(reason), entry.place)
        except InputError as error:
            raise InputError(f"{entry.place}: {error}") from None
        if len(macros) > MAX_TEMPLATES:
            raise InputError(f"{source.name} holds over {MAX_TEMPLATES:,} macros. Import fewer.")
    if format is None:
        raise InputError(f"{source.name} holds no macros. Check the file, or export it again.")
    log.formats[format] += 1
    return macros


def _looks_like_json(source: Source) -> bool:
    # Dropping zero bytes and byte-order marks lets one test serve UTF-8 and UTF-16.
    start = source.head().replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return bool(_OPENS_JSON.match(start)) or source.name.lower().endswith((".json", ".jsonl"))


def _json_entries(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Entry]:
    broken = ReadLog(notices=log.notices)
    for line, value in read_values(source, options.encoding, broken):
        yield from _unwrapped(value, f"{source.name}, line {line}", log)
    for reason, places in broken.places.items():
        raise InputError(f"{places[0]}: {reason[0].upper()}{reason[1:]}.")


def _unwrapped(value: object, place: str, log: ReadLog, depth: int = 0) -> Iterator[Entry]:
    if isinstance(value, str):
        yield Entry(place, {"text": value})
    elif not isinstance(value, list | dict) or depth > _MAX_DEPTH:
        raise InputError(f'{place}: Not a macro. Write one as {{"title": "...", "text": "..."}}.')
    elif isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from _unwrapped(item, f"{place}, macro {number}", log, depth + 1)
    else:
        values = {plain(key): item for key, item in value.items()}
        if values.get("nextpage"):
            log.notice("The file names a next page of macros. Import every page.")
        if "messages" in values:
            raise InputError(f"{place}: This is a conversation. Add it with `rejoinder import`.")
        wrapped = [values[key] for key in _WRAPPERS if isinstance(values.get(key), list | dict)]
        if wrapped:
            yield from _unwrapped(wrapped[0], place, log, depth + 1)
        elif telling := [key for key in value if plain(key) in HISTORY_NAMES]:
            raise InputError(
                f"{place}: This is from a conversation, to judge by its field {telling[0]!r:.40}. "
                "Add those with `rejoinder import`. If it is a macro, delete that field."
            )
        else:
            yield Entry(place, values)
