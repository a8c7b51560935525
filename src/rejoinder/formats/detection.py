"""Working out from its content which reader a file needs."""

from collections.abc import Iterator, Sequence

from rejoinder.core.conversation import Conversation
from rejoinder.core.errors import InputError
from rejoinder.formats import mail, records, tables
from rejoinder.formats.source import ForeignFilesError, Reader, ReadLog, ReadOptions, Source

READERS: dict[str, Reader] = {
    **dict.fromkeys(records.FORMATS, records.read_records),
    **dict.fromkeys(tables.FORMATS, tables.read_tables),
    **dict.fromkeys(mail.FORMATS, mail.read_mail),
}
_OTHER_FILES = (b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"\xd0\xcf\x11\xe0")


def read(sources: Sequence[Source], options: ReadOptions, log: ReadLog) -> Iterator[Conversation]:
    if options.format is not None and options.format not in READERS:
        raise InputError(f"--format is {options.format!r}; use one of {', '.join(READERS)}.")
    groups: dict[Reader, list[Source]] = {}
    for source in sources:
        head = source.head()
        if not head.strip():
            log.skip("the file is empty", source.name)
        elif head.startswith(_OTHER_FILES):
            log.skip("a picture, PDF or old Office file; save a table as xlsx or CSV", source.name)
        else:
            reader = READERS[options.format] if options.format else _reader_for(head)
            groups.setdefault(reader, []).append(source)
            continue
        log.meter.advance(source.size)
    for reader, own in groups.items():
        try:
            yield from reader(own, options, log)
        except ForeignFilesError:
            if len(groups) == 1:  # Otherwise they merely lay beside the export.
                raise


def _reader_for(head: bytes) -> Reader:
    # Dropping zero bytes and byte-order marks lets one test serve UTF-8 and UTF-16.
    start = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if start.startswith(b"{") or (start[:1] == b"[" and start[1:].lstrip()[:1] in b"[{]"):
        return records.read_records
    if mail.looks_like_mail(head):
        return mail.read_mail
    is_json_after_a_bad_line = any(line.startswith(b'{"') for line in start.splitlines()[1:2])
    return records.read_records if is_json_after_a_bad_line else tables.read_tables
