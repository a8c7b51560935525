"""Recognise mail, and split an mbox into its messages without holding the file in memory."""

import io
import json
import re
from collections.abc import Iterator
from itertools import chain, pairwise

from rejoinder.formats.meter import Meter
from rejoinder.formats.source import ReadLog, Source

MAX_MAIL_BYTES = 100_000_000  # with attachments
_HEADER = re.compile(r"[A-Za-z][\w.-]*:")
_USUAL_HEADERS = {"to", "subject", "date", "message-id", "received", "return-path", "delivered-to"}
# Many programs leave "From " unescaped in a body, so the line must also look like an envelope.
_ENVELOPE = re.compile(r"From \S*(\s*$|\s.{0,80}\d:\d\d.{0,20}\d{4}|\s.{0,80}\d:\d\d:\d\d)")
_ESCAPED_FROM = re.compile(rb">+From ")
# In UTF-8 or in cp1252, where the byte is no part of another character.
_NO_BREAK_SPACE = re.compile(rb"\xc2\xa0|(?<![\x80-\xff])\xa0(?![\x80-\xff])")
_MAILDIR_FILE = re.compile(r"(^|[/\\])(cur|new)[/\\][^/\\]+$")


def looks_like_mail(head: bytes) -> bool:
    text = re.sub("[\xa0\ufffd]", " ", head.decode(_encoding(head), "replace"))
    lines = re.split(r"\r\n|\r|\n", text.lstrip("\ufeff \r\n"))
    if lines[0].startswith("From "):
        return len(lines) > 1 and bool(_HEADER.match(lines[1]))
    names = set()
    for line in lines:
        if _HEADER.match(line):
            names.add(line.partition(":")[0].lower())
        elif not line.startswith((" ", "\t")):
            break
    return len(names & _USUAL_HEADERS) >= (1 if "from" in names else 2)


def raw_messages(source: Source, log: ReadLog) -> Iterator[tuple[int, bytes]]:
    """Give each message and the line on which it starts."""
    is_mbox, start, size = False, 0, 0
    message, in_headers = io.BytesIO(), True
    for number, (line, following) in enumerate(
        pairwise(chain(_lines(source, log.meter), [b""])), 1
    ):
        if in_headers or line.startswith(b"From"):
            line = _NO_BREAK_SPACE.sub(b" ", line)
        if not start:
            if not line.strip():
                continue
            start, is_mbox = number, line.startswith(b"From ")
            if is_mbox:
                continue
        if is_mbox and line.startswith(b"From ") and _starts_a_message(line, following):
            yield from _unless_too_large(message, size, source, start, log)
            message, start, size, in_headers = io.BytesIO(), number, 0, True
            continue
        in_headers = in_headers and line != b"\n"
        size += len(line)
        if size <= MAX_MAIL_BYTES:
            message.write(line[1:] if is_mbox and _ESCAPED_FROM.match(line) else line)
    yield from _unless_too_large(message, size, source, start, log)
    log.formats[
        "mbox" if is_mbox else "maildir" if _MAILDIR_FILE.search(source.name) else "eml"
    ] += 1


def _starts_a_message(line: bytes, following: bytes) -> bool:
    envelope, header = line[:300].decode("latin-1"), following[:100].decode("latin-1")
    return bool(_ENVELOPE.match(envelope) and _HEADER.match(header))


def _unless_too_large(
    message: io.BytesIO, size: int, source: Source, line: int, log: ReadLog
) -> Iterator[tuple[int, bytes]]:
    if size > MAX_MAIL_BYTES:
        log.skip("the mail is over 100 MB; remove its attachments", source.name, line)
    elif size:
        yield line, message.getvalue()


def _encoding(head: bytes) -> str:
    return json.detect_encoding(head[:4])  # Mail, like JSON, starts with ASCII or a mark.


def _lines(source: Source, meter: Meter) -> Iterator[bytes]:
    """Give lines that end in "\\n". A file re-saved as UTF-16 comes out as UTF-8."""
    encoding = _encoding(source.head(4))
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    with io.TextIOWrapper(source.open(meter), encoding, errors) as file:
        for line in iter(lambda: file.readline(1_000_000), ""):
            yield line.encode(errors="surrogateescape")
