"""Work out how a text file is encoded."""

import codecs
import re

from rejoinder.formats.source import ReadLog, Source

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16's, with which it starts
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CHUNK = 1 << 18
_FOREIGN_WORD = re.compile(rb"[\x80-\xff]{4,}")


def encoding_of(source: Source, given: str | None, log: ReadLog) -> tuple[str, str]:
    """Return the encoding, and the name of the handler for bytes that do not fit it."""
    head = source.head(4096)
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding, "replace"
    if given and not head.startswith(codecs.BOM_UTF8):
        return given, "strict"
    for half, encoding in ((head[1::2], "utf-16-le"), (head[::2], "utf-16-be")):
        if half.count(0) > len(head) / 8:
            return encoding, "replace"
    if (sample := _first_chunk_outside_utf8(source)) is None:
        return "utf-8", "strict"
    encoding = _guess(sample)
    how = "UTF-8 mixed with cp1252" if encoding == "utf-8" else encoding
    log.notice(f"{source.name} was read as {how}, a guess. If letters look wrong, use --encoding.")
    return encoding, "rejoinder-cp1252"


def _first_chunk_outside_utf8(source: Source) -> bytes | None:
    with source.open() as file:
        while chunk := file.read(_CHUNK) + file.readline():
            try:
                chunk.decode()
            except UnicodeDecodeError:
                return chunk
    return None


def _guess(sample: bytes) -> str:
    as_utf8 = sample.decode(errors="replace")
    misfits = as_utf8.count("\ufffd")
    if sum(not character.isascii() for character in as_utf8) >= 2 * misfits:
        return "utf-8"
    # Detectors confuse the Latin code pages, so one is asked only about other scripts.
    if 2 * sum(map(len, _FOREIGN_WORD.findall(sample))) > misfits:
        from charset_normalizer import from_bytes

        if match := from_bytes(sample).best():
            return str(match.encoding)
    return "cp1252"


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("rejoinder-cp1252", _as_cp1252)
