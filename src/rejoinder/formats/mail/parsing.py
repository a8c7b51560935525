"""Parsing one mail into what threading and importing need."""

import email
import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from email import policy
from email.header import Header, decode_header
from email.message import Message
from email.utils import getaddresses, parsedate_to_datetime
from typing import NamedTuple

from rejoinder.core.conversation import MAX_TEXT_LENGTH, known_time
from rejoinder.formats.dates import parse_time
from rejoinder.formats.decoding import DecodingError, read_text
from rejoinder.formats.source import ReadLog, Source

_MAX_HEADER_LENGTH = 20_000
_ID = re.compile(r"<([^<>\s]+)>")
_MAILDIR_DRAFT = re.compile(r"[:;!]2,[A-Z]*D[A-Za-z]*$")
_SOUND = re.compile(r"[^\x00-\x7f\N{REPLACEMENT CHARACTER}]")
_SOFT_BREAK = re.compile(r"^(?!>|-- $)(.*) \n(?=[^>\n])", re.MULTILINE)

Headers = dict[str, str]
Decode = Callable[..., str]  # takes bytes, and the charsets that the mail declares for them


class Person(NamedTuple):
    name: str
    address: str

    @property
    def domain(self) -> str:
        return self.address.partition("@")[2]


class Body(NamedTuple):
    text: str
    is_html: bool


@dataclass(frozen=True, slots=True)
class MailHeaders:
    """A mail without its body, small enough to keep in memory."""

    id: str
    ancestors: tuple[str, ...]  # the ids of the mail that it answers, oldest first
    gmail_thread: str
    sender: Person
    reply_to: Person | None
    recipients: tuple[Person, ...]
    subject: str
    time: str | None
    unwanted: str | None  # why it is no part of a conversation


def parse_mail(
    raw: bytes, file_name: str, encoding: str | None, log: ReadLog
) -> tuple[MailHeaders, Body]:
    """Parse a mail. `encoding` is for text whose charset is not declared, or is wrong."""

    def decode(data: bytes, *declared: str | None) -> str:
        source = Source.of("Mail without a valid charset", data)
        # Bytes beyond ASCII are almost never valid UTF-8 by chance, so that outranks the label.
        for charset in filter(None, declared if data.isascii() else ("utf-8", *declared)):
            with suppress(DecodingError, LookupError, ValueError):
                return read_text(source, charset, newline="")
        if "utf-8" in declared:  # A stray byte costs one character, and not every accent.
            text = read_text(source, "utf-8", newline="", errors="replace")
            if len(_SOUND.findall(text)) >= text.count("\N{REPLACEMENT CHARACTER}"):
                return text
        return read_text(source, encoding, log, newline="")

    # The modern policy is slow and raises on malformed headers, so it only decodes their words.
    mail = email.message_from_bytes(raw)
    headers = _headers(mail, decode)
    sender = next(_people(headers.get("from", "")), Person("", ""))
    subject = _decode_words(headers.get("subject", ""))
    time = _time(headers.get("date", "")) or _time(headers.get("received", "").rpartition(";")[2])
    body, is_html = _body(mail, decode)
    unwanted = _why_automatic(mail, headers, sender) or _why_unusable(headers, file_name, body)
    own_ids = _ids(headers.get("message-id", "")) or [_digest(sender.address, time, subject, body)]
    ancestors = _ids(headers.get("references", "")) + _ids(headers.get("in-reply-to", ""))
    parsed = MailHeaders(
        id=own_ids[0],
        ancestors=tuple(dict.fromkeys(ancestors)),
        gmail_thread=headers.get("x-gm-thrid", ""),
        sender=sender,
        reply_to=next(_people(headers.get("reply-to", "")), None),
        recipients=tuple(p for key in ("to", "cc", "bcc") for p in _people(headers.get(key, ""))),
        subject=subject,
        time=time,
        unwanted=unwanted,
    )
    return parsed, Body(body, is_html)


def _headers(mail: Message, decode: Decode) -> Headers:
    headers: Headers = {}
    for name, value in mail.items():
        if isinstance(value, Header):  # It has bytes outside ASCII, which RFC 6532 makes UTF-8.
            data = b"".join(piece for piece, _ in decode_header(value))
            value = decode(data, "utf-8", mail.get_content_charset())
        headers.setdefault(name.lower(), " ".join(value[:_MAX_HEADER_LENGTH].split()))
    return headers


def _decode_words(header: str) -> str:
    """Spell out words such as =?utf-8?q?Jos=C3=A9?=."""
    if "=?" in header:
        header = policy.default.header_factory("subject", header)
    return " ".join(header.split())


def _people(header: str) -> Iterator[Person]:
    found = getaddresses([header.replace(";", ",")])
    if not any("@" in address for _, address in found):  # The parser gives up on a stray bracket.
        found = [("", address) for address in re.findall(r"[\w.+-]{1,64}@[\w.-]+", header)]
    return (
        Person(sys.intern(_decode_words(name)), sys.intern(address.lower()))
        for name, address in found
        if "@" in address
    )


def _ids(header: str) -> list[str]:
    ids = _ID.findall(header) or [word for word in header.split() if "@" in word]
    return [*map(sys.intern, ids)]  # Each reply repeats all the ids before it.


def _digest(*fields: str | None) -> str:
    return hashlib.sha256(repr(fields).encode()).hexdigest()[:16]


def _time(header: str) -> str | None:
    try:
        return known_time(parsedate_to_datetime(header))
    except (ValueError, OverflowError):
        return known_time(time) if (time := parse_time(header)) else None


def _body(mail: Message, decode: Decode) -> tuple[str, bool]:
    parts = list(_own_parts(mail))
    for kind in ("text/plain", "text/html"):
        texts = [_text(part, decode) for part in parts if part.get_content_type() == kind]
        if body := "\n".join(texts).strip():
            return body, kind == "text/html"
    return "", False


def _own_parts(part: Message) -> Iterator[Message]:
    """Yield the parts that the sender wrote, leaving out attachments and attached mail."""
    if part.get_content_disposition() == "attachment":
        return
    if part.get_content_maintype() != "multipart":
        yield part
    elif part.is_multipart():
        for child in part.get_payload():
            if isinstance(child, Message):
                yield from _own_parts(child)


def _text(part: Message, decode: Decode) -> str:
    data = part.get_payload(decode=True)
    text = decode(data, part.get_content_charset()) if isinstance(data, bytes) else ""
    text = text.replace("\r\n", "\n")
    if str(part.get_param("format")).lower() == "flowed":
        space = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        return _SOFT_BREAK.sub(rf"\1{space}", text)
    return text


def _why_automatic(mail: Message, headers: Headers, sender: Person) -> str | None:
    precedence = headers.get("precedence", "").lower()
    is_from_server = sender.address.startswith(("mailer-daemon@", "postmaster@"))
    if is_from_server or mail.get_content_type() == "multipart/report":
        return "a bounce or a delivery report"
    if (
        not headers.get("auto-submitted", "no").lower().startswith("no")
        or headers.keys() & {"x-autoreply", "x-autorespond"}
        or precedence == "auto_reply"
    ):
        return "an automatic reply"
    # Some mail services add a way to unsubscribe even to an agent's reply.
    is_newsletter = "list-unsubscribe" in headers and "in-reply-to" not in headers
    if precedence in ("bulk", "junk", "list") or "list-id" in headers or is_newsletter:
        return "bulk or mailing-list mail"
    return None


def _why_unusable(headers: Headers, file_name: str, body: str) -> str | None:
    labels = {label.strip() for label in headers.get("x-gmail-labels", "").lower().split(",")}
    if "from" not in headers:
        return "the mail has no From header; export it with its headers"
    if labels & {"draft", "drafts", "spam"} or _MAILDIR_DRAFT.search(file_name):
        return "marked as a draft or as spam"
    if len(body) > MAX_TEXT_LENGTH:
        return f"the message is over {MAX_TEXT_LENGTH:,} characters; shorten it"
    return None if body else "the message has no text, as with a bare attachment"
