"""Conversations from mailboxes and single messages, threaded by their headers."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain, pairwise

from rejoinder.core.conversation import Conversation, Message, Role
from rejoinder.core.errors import InputError
from rejoinder.formats.decoding import DecodingError, guess_encoding, read_lines
from rejoinder.formats.mail.parsing import Body, MailHeaders, parse_mail
from rejoinder.formats.mail.threads import Team, bare_subject, threads_of
from rejoinder.formats.source import ReadLog, ReadOptions, Source, Spool
from rejoinder.text.html import html_to_text

FORMATS = ("mbox", "maildir", "eml")
MAX_MAIL_BYTES = 100_000_000  # with attachments

_HEADER = re.compile(r"[A-Za-z][\w.-]*:")
_COMMON_HEADERS = {"to", "subject", "date", "message-id", "received", "return-path", "delivered-to"}
# Many programs leave "From " unescaped in a body, so the line must also look like an envelope.
_ENVELOPE = re.compile(rb"From \S*(\s*$|\s.{0,80}\d:\d\d.{0,20}\d{4}|\s.{0,80}\d:\d\d:\d\d)")
_HEADER_BYTES = re.compile(rb"[A-Za-z][\w.-]*:")
_ESCAPED_FROM = re.compile(rb">+From ")
# Editors leave these in headers, where the email package takes only plain spaces for spaces.
_NO_BREAK_SPACE = re.compile(rb"\xc2\xa0|(?<![\x80-\xff])\xa0(?![\x80-\xff])")
_DAMAGED = "the mail is damaged; export it again"
_FAILURES = {
    DecodingError: "the mail's encoding is unknown; name it with --encoding",
    RecursionError: "the mail is nested too deeply; save its text alone",
}
_MAILDIR_FILE = re.compile(r"(^|[/\\])(cur|new)[/\\][^/\\]+$")


def looks_like_mail(start: str) -> bool:
    """Say whether a file that starts with this text is an mbox or a mail."""
    lines = re.split(r"\r\n|\r|\n", start.replace("\xa0", " ").lstrip())
    if lines[0].startswith("From "):
        return len(lines) > 1 and bool(_HEADER.match(lines[1]))
    names = set()
    for line in lines:
        if _HEADER.match(line):
            names.add(line.partition(":")[0].lower())
        elif not line.startswith((" ", "\t")):
            break
    return len(names & _COMMON_HEADERS) >= (1 if "from" in names else 2)


def read_mail(
    sources: Sequence[Source], options: ReadOptions, log: ReadLog
) -> Iterator[Conversation]:
    with closing(Spool()) as spool:
        mails, indexes = _read_headers(sources, options, log, spool)
        if not mails:
            return
        team = _team(mails, options, log)
        for id, thread in log.meter.storing(threads_of(mails, team)):
            wanted = (mail.id for mail in thread if not mail.unwanted)
            if bodies := {each: Body(*spool.get(indexes[each])) for each in wanted}:
                yield conversation_of(id, thread, bodies, team)


def conversation_of(
    id: str, thread: Sequence[MailHeaders], bodies: Mapping[str, Body], team: Team
) -> Conversation:
    """Make a thread into a conversation. Only mail with an id in `bodies` is kept; one must be."""
    messages = tuple(
        _message(mail, role, bodies[mail.id], team)
        for mail, role in zip(thread, team.roles(thread), strict=True)
        if mail.id in bodies
    )
    subject = next(mail.subject for mail in thread if mail.id in bodies)
    return Conversation(id, messages, bare_subject(subject) or None)


def _team(mails: Sequence[MailHeaders], options: ReadOptions, log: ReadLog) -> Team:
    team = Team(options.agents)
    domains = Counter(mail.sender.domain for mail in mails if mail.sender.domain)
    listed = ", ".join(f"{domain} ({count:,})" for domain, count in domains.most_common(5))
    hint = f"The commonest senders are at: {listed or 'no address'}."
    if not options.agents:
        raise InputError(
            "Mail does not say who the agents are. Name the team's addresses or domain with "
            f"--agent, such as --agent example.com. {hint}"
        )
    if not any(team.role(mail) == "agent" and not mail.unwanted for mail in mails):
        log.notice(
            f"No mail from {', '.join(options.agents)} to a customer was found. Add the Sent "
            f"folder, or check --agent. {hint}"
        )
    return team


def _read_headers(
    sources: Sequence[Source], options: ReadOptions, log: ReadLog, spool: Spool
) -> tuple[list[MailHeaders], dict[str, int]]:
    """Return each mail's headers once and, by id, the index of its body in the spool.

    Unwanted ones stay, without a body, since a thread may hang together by them.
    """
    mails: dict[str, MailHeaders] = {}
    indexes: dict[str, int] = {}
    for source in sources:
        for line, raw in _split(source, options.format, log):
            try:
                mail, body = parse_mail(raw, source.name, options.encoding, log)
            except Exception as error:  # The email package fails in many ways on damaged mail.
                log.skip(_FAILURES.get(type(error), _DAMAGED), source.name, line)
                continue
            known = mails.get(mail.id)
            if known and not known.unwanted:
                log.skip("a copy of a mail that was read already", source.name, line)
                continue
            if mail.unwanted:
                log.skip(mail.unwanted, source.name, line)
            else:
                indexes[mail.id] = spool.add(body)
            mails[mail.id] = mail
    return list(mails.values()), indexes


def _message(mail: MailHeaders, role: Role, body: Body, team: Team) -> Message:
    name, address = team.author(mail)
    text, raw = (html_to_text(body.text), body.text) if body.is_html else (body.text, None)
    return Message(role, text, name or None, mail.time, address or None, raw)


def _split(source: Source, format: str | None, log: ReadLog) -> Iterator[tuple[int, bytes]]:
    """Yield each mail in a file, with the line on which it starts."""
    lines = enumerate(pairwise(chain(_byte_lines(source, log), [b""])), 1)
    if not (first := next((item for item in lines if item[1][0].strip()), None)):
        return
    start, has_envelope = first[0], _spaced(first[1][0]).startswith(b"From ")
    in_maildir = bool(_MAILDIR_FILE.search(source.name))
    format = format or ("mbox" if has_envelope else "maildir" if in_maildir else "eml")
    if not {"mbox": has_envelope, "maildir": in_maildir, "eml": True}[format]:
        log.skip(f"not in the format {format}; leave out --format", source.name)
        return
    log.formats[format] += 1
    is_mbox, message, size, in_headers = format == "mbox", io.BytesIO(), 0, True
    for number, (line, following) in lines if has_envelope else chain([first], lines):
        if in_headers or line.startswith(b"From"):
            line = _spaced(line)
        if is_mbox and _ENVELOPE.match(line, 0, 300) and _HEADER_BYTES.match(following, 0, 100):
            yield from _unless_too_large(message, size, source, start, log)
            message, start, size, in_headers = io.BytesIO(), number, 0, True
            continue
        in_headers = in_headers and line != b"\n"
        size += len(line)
        if size <= MAX_MAIL_BYTES:
            message.write(line[1:] if is_mbox and _ESCAPED_FROM.match(line) else line)
    yield from _unless_too_large(message, size, source, start, log)


def _unless_too_large(
    message: io.BytesIO, size: int, source: Source, line: int, log: ReadLog
) -> Iterator[tuple[int, bytes]]:
    if size > MAX_MAIL_BYTES:
        log.skip("the mail is over 100 MB; remove its attachments", source.name, line)
    elif size:
        yield line, message.getvalue()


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
