"""Conversations from mailboxes and single messages, threaded by their headers.

A thread's id is the Message-ID of the mail that began it, even if only References names that. A
later export joins the stored thread if it shares a mail with it or names that first mail, and
otherwise starts another conversation. The .emlx and .msg readers have been tried on invented files
only.
"""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, pairwise, takewhile
from typing import NamedTuple

from rejoinder.core.conversation import Conversation
from rejoinder.core.errors import InputError
from rejoinder.formats.decoding import DecodingError, guess_encoding, read_lines
from rejoinder.formats.mail import outlook
from rejoinder.formats.mail.conversations import read_thread
from rejoinder.formats.mail.forwards import with_forwarded
from rejoinder.formats.mail.parsing import BULK, Body, MailHeaders, parse_mail
from rejoinder.formats.mail.threads import Team, threads_of
from rejoinder.formats.source import ReadLog, ReadOptions, SkippedError, Source, Spool

FORMATS = ("mbox", "maildir", "eml", "emlx", "msg")
MAX_MAIL_BYTES = 100_000_000  # with attachments

_HEADER = re.compile(r"[A-Za-z][\w.-]* ?:")
_MAX_BROKEN_LINES = 10
_COMMON_HEADERS = {"to", "subject", "date", "message-id", "received", "return-path", "delivered-to"}
# Many programs leave "From " unescaped in a body, so the line must also look like an envelope.
_ENVELOPE = re.compile(rb"From \S*(\s*$|\s.{0,80}\d:\d\d.{0,20}\d{4}|\s.{0,80}\d:\d\d:\d\d)")
_HEADER_BYTES = re.compile(rb"[A-Za-z][\w.-]*:")
_ESCAPED_FROM = re.compile(rb">+From ")
# Editors leave these in headers, where the email package takes only plain spaces for spaces.
_NO_BREAK_SPACE = re.compile(rb"\xc2\xa0|(?<![\x80-\xff])\xa0(?![\x80-\xff])")
# Apple Mail puts the mail's length above it, and a property list below.
_EMLX_LENGTH = re.compile(rb"\s*\d{1,10}\s*$")
_EMLX_PLIST = re.compile(rb"<\?xml[^<>]*>\s*(?:<!DOCTYPE[^<>]*>\s*)?<plist")
_EMLX_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})<")
_EMLX_DRAFT_OR_JUNK = 1 << 6 | 1 << 24
_COPY = "a copy of a mail that was read already"
_DAMAGED = "the mail is damaged; export it again"
_FAILURES = {
    DecodingError: "the mail's encoding is unknown; name it with --encoding",
    RecursionError: "the mail is nested too deeply; save its text alone",
}
_MAILDIR_FILE = re.compile(r"(^|[/\\])(cur|new)[/\\][^/\\]+$")


class _Place(NamedTuple):
    body: int  # its index in the spool
    file: str
    line: int


def looks_like_mail(start: str) -> bool:
    """Say whether a file that starts with this text is an mbox or a mail."""
    lines = re.split(r"\r\n|\r|\n", start.replace("\xa0", " ").lstrip())
    if lines[0].startswith("From "):
        return any(map(_HEADER.match, lines[1:3]))
    if _EMLX_LENGTH.match(lines[0].encode()):
        lines = lines[1:]
    block = [line for line in takewhile(bool, lines) if not line.startswith((" ", "\t"))]
    names = [line.partition(":")[0].strip().lower() for line in block if _HEADER.match(line)]
    common = len(_COMMON_HEADERS.intersection(names))
    if not names or len(block) - len(names) > _MAX_BROKEN_LINES:
        return False
    if not _HEADER.match(block[0]):  # It may be a table, with a mail pasted into a cell.
        return "from" in names and common >= 3 and not re.search(r'[,;\t|"{\[]', block[0])
    return common >= (1 if "from" in names else 2)


def read_mail(
    sources: Sequence[Source], options: ReadOptions, log: ReadLog
) -> Iterator[Conversation]:
    with closing(Spool()) as spool:
        team = Team(options.agents)
        mails, places = _read_headers(sources, options, team, log, spool)
        if not mails:
            return
        _check_team(mails, team, options, log)
        for id, thread in log.meter.storing(threads_of(mails, team)):
            wanted = (mail.id for mail in thread if not mail.unwanted)
            bodies = {each: Body(*spool.get(places[each].body)) for each in wanted}
            conversation, _, skipped = read_thread(id, thread, bodies, team)
            for each, reason in skipped.items():
                if place := places.get(each):
                    log.skip(reason, place.file, place.line)
            if conversation:
                yield conversation


def _check_team(
    mails: Sequence[MailHeaders], team: Team, options: ReadOptions, log: ReadLog
) -> None:
    domains = Counter(mail.sender.domain for mail in mails if mail.sender.domain)
    listed = ", ".join(f"{domain} ({count:,})" for domain, count in domains.most_common(5))
    hint = f"The commonest senders are at: {listed or 'no address'}."
    if not options.agents:
        raise InputError(
            "Mail does not say who the agents are. Name the team's addresses or domain with "
            f"--agent, such as --agent example.com. {hint}"
        )
    written = (mail for mail in mails if not mail.unwanted and mail.automatic in (None, BULK))
    if not any(team.role(mail) == "agent" for mail in written):
        log.notice(
            f"No mail from {', '.join(options.agents)} to a customer was found. Add the Sent "
            f"folder, or check --agent. {hint}"
        )


def _read_headers(
    sources: Sequence[Source], options: ReadOptions, team: Team, log: ReadLog, spool: Spool
) -> tuple[list[MailHeaders], dict[str, _Place]]:
    """Return each mail's headers once and, by id, its place.

    Unwanted ones stay, without a body, since a thread may hang together by them.
    """
    mails: dict[str, MailHeaders] = {}
    places: dict[str, _Place] = {}
    for source in sources:
        for line, raw in _split(source, options.format, log):
            try:
                if raw.startswith(outlook.SIGNATURE):
                    raw = outlook.as_mime(raw, options.encoding, log)
                mail, body = parse_mail(raw, source.name, options.encoding, log)
            except SkippedError as reason:
                log.skip(str(reason), source.name)
                continue
            except Exception as error:  # The email package fails in many ways on damaged mail.
                log.skip(_FAILURES.get(type(error), _DAMAGED), source.name, line)
                continue
            known = mails.get(mail.id)
            if known and not known.unwanted:
                log.skip(_COPY, source.name, line)
                if mail.unwanted or mail.automatic or not known.automatic:
                    continue  # Otherwise the known one is a list's copy of this.
            if mail.unwanted:
                log.skip(mail.unwanted, source.name, line)
            else:
                places[mail.id] = _Place(spool.add(body), source.name, line)
            mails[mail.id] = with_forwarded(mail, body, team)
    return list(mails.values()), places


def _split(source: Source, format: str | None, log: ReadLog) -> Iterator[tuple[int, bytes]]:
    """Yield each mail in a file, with the line on which it starts."""
    if source.head(4) == outlook.SIGNATURE and format in (None, "msg"):
        log.formats["msg"] += 1
        with source.open(log.meter) as file:
            data = file.read(MAX_MAIL_BYTES + 1)
        yield from _unless_too_large(data, len(data), source, 1, log)
        return
    lines = enumerate(pairwise(chain(_byte_lines(source, log), [b""])), 1)
    if not (first := next((item for item in lines if item[1][0].strip()), None)):
        return
    start, has_envelope = first[0], bool(re.match(rb"From (?!:)", _spaced(first[1][0])))
    fits = {
        "mbox": has_envelope,
        "emlx": bool(_EMLX_LENGTH.match(_spaced(first[1][0]))),
        "maildir": bool(_MAILDIR_FILE.search(source.name)),
        "eml": True,
    }
    format = format or next(name for name in fits if fits[name])
    if not fits.get(format):
        log.skip(f"not in the format {format}; leave out --format", source.name)
        return
    log.formats[format] += 1
    is_mbox, message, size, in_headers = format == "mbox", io.BytesIO(), 0, True
    for number, (line, following) in (
        lines if has_envelope or fits["emlx"] else chain([first], lines)
    ):
        if in_headers or line.startswith(b"From"):
            line = _spaced(line)
        if is_mbox and _ENVELOPE.match(line, 0, 300) and _HEADER_BYTES.match(following, 0, 100):
            yield from _unless_too_large(message.getvalue(), size, source, start, log)
            message, start, size, in_headers = io.BytesIO(), number, 0, True
            continue
        in_headers = in_headers and line != b"\n"
        size += len(line)
        if size <= MAX_MAIL_BYTES:
            message.write(line[1:] if is_mbox and _ESCAPED_FROM.match(line) else line)
    data = _without_plist(message.getvalue()) if fits["emlx"] else message.getvalue()
    yield from _unless_too_large(data, size, source, start, log)


def _without_plist(data: bytes) -> bytes:
    """Cut an .emlx file where its mail ends. Its stated length is wrong once line ends change."""
    if not _EMLX_PLIST.match(data, end := max(data.rfind(b"<?xml"), 0)):
        return data
    flags = _EMLX_FLAGS.search(data, end)
    return b"X-Unsent: 1\n" * bool(flags and int(flags[1]) & _EMLX_DRAFT_OR_JUNK) + data[:end]


def _unless_too_large(
    data: bytes, size: int, source: Source, line: int, log: ReadLog
) -> Iterator[tuple[int, bytes]]:
    if size > MAX_MAIL_BYTES:
        log.skip("the mail is over 100 MB; remove its attachments", source.name, line)
    elif size:
        yield line, data


def _spaced(line: bytes) -> bytes:
    return line if line.isascii() else _NO_BREAK_SPACE.sub(b" ", line)


def _byte_lines(source: Source, log: ReadLog) -> Iterator[bytes]:
    """Yield lines that end in a line feed, still encoded, since each mail has its own charset.

    A file that an editor saved as UTF-16, or with a byte-order mark, comes out as UTF-8.
    """
    saved_as = guess_encoding(Source.of(source.name, source.head(16)))
    is_resaved = saved_as.startswith(("utf-8-sig", "utf-16", "utf-32"))
    reading, writing = (saved_as, "utf-8") if is_resaved else ("latin-1", "latin-1")
    return (line.encode(writing) for line in read_lines(source, reading, meter=log.meter))
