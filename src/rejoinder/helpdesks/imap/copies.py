"""Fetch mail from a folder: its headers first, and later its text without its attachments."""

import email
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from rejoinder.core.conversation import MAX_TEXT_LENGTH
from rejoinder.formats.mail.letters import Body, MailHeaders, read_letter
from rejoinder.helpdesks.imap import drafts
from rejoinder.helpdesks.imap.mailbox import Fetched, Mailbox, section

WHOLE_BYTES = 200_000  # Of a larger mail, only the parts with text are fetched.
_TEXT_BYTES = 5 * MAX_TEXT_LENGTH
_MAX_PARTS = 50
_MAILS_PER_FETCH = 100
_THREADING = (
    "BODY.PEEK[HEADER.FIELDS (FROM REPLY-TO TO CC BCC SUBJECT DATE MESSAGE-ID REFERENCES "
    f"IN-REPLY-TO CONTENT-TYPE X-GM-THRID {drafts.HEADER})]"
)


class Copy(NamedTuple):
    """A mail in one folder. Others may hold it too."""

    folder: str
    uid: int
    size: int
    arrived: datetime
    is_answered: bool
    letter: MailHeaders  # from its headers: fit for threading, but `unwanted` is not known yet


def copies_in(mailbox: Mailbox, folder: str, uids: Sequence[int], is_sent: bool) -> Iterator[Copy]:
    """Leave out drafts and deleted mail."""
    gmail = ["X-GM-THRID", "X-GM-LABELS"] if mailbox.is_gmail() else []
    items = ["FLAGS", "RFC822.SIZE", "INTERNALDATE", _THREADING, *gmail]
    for uid, fetched in mailbox.fetch(folder, uids, items):
        headers, size = section(fetched), fetched.get(b"RFC822.SIZE")
        flags = _flags(fetched)
        # Some programs move a draft to the sent folder with its flag still on.
        if size is None or rb"\deleted" in flags or (rb"\draft" in flags and not is_sent):
            continue
        letter, _ = _read(headers)
        if not letter.recipients and not is_sent and drafts.answered_by(headers):
            continue  # A draft of ours that lost its flag when it was moved.
        arrived = fetched.get(b"INTERNALDATE") or datetime.min
        copy = Copy(folder, uid, size, arrived, rb"\answered" in flags, letter)
        if not letter.time or letter.id.encode() not in headers:
            # The rest of the mail stands in for a missing date or id.
            for _, whole, _ in read_whole(mailbox, [copy]):
                letter = whole
        if thread := fetched.get(b"X-GM-THRID"):
            letter = replace(letter, gmail_thread=str(thread))
        yield copy._replace(letter=letter)


def read_whole(
    mailbox: Mailbox, copies: Sequence[Copy]
) -> Iterator[tuple[Copy, MailHeaders, Body]]:
    for folder in dict.fromkeys(copy.folder for copy in copies):
        here = {copy.uid: copy for copy in copies if copy.folder == folder}
        small = sorted(uid for uid in here if here[uid].size <= WHOLE_BYTES)
        for uid, fetched in mailbox.fetch(folder, small, ["BODY.PEEK[]"], _MAILS_PER_FETCH):
            if raw := section(fetched):
                yield here[uid], *_read(raw)
        large = sorted(here.keys() - small)
        for uid, fetched in mailbox.fetch(folder, large, ["BODYSTRUCTURE", "BODY.PEEK[HEADER]"], 1):
            if section(fetched):
                yield here[uid], *_read(_without_attachments(mailbox, here[uid], fetched))


def _flags(fetched: Fetched) -> set[bytes]:
    marks = (*fetched.get(b"FLAGS", ()), *fetched.get(b"X-GM-LABELS", ()))
    return {mark.lower() for mark in marks if isinstance(mark, bytes)}


def _read(raw: bytes) -> tuple[MailHeaders, Body]:
    try:
        return read_letter(raw, "", None)
    except Exception:  # The email package fails in many ways on damaged mail.
        letter, body = read_letter(b"", "", None)
        return replace(letter, unwanted="the mail is damaged"), body


def _without_attachments(mailbox: Mailbox, copy: Copy, fetched: Fetched) -> bytes:
    """Put a mail together again from its headers and the parts that hold its text."""
    headers, structure, room = section(fetched), fetched[b"BODYSTRUCTURE"], _TEXT_BYTES
    boundary = email.message_from_bytes(headers).get_boundary("").encode(errors="replace")
    pieces = [headers]
    for number in list(_text_parts(structure))[:_MAX_PARTS]:
        items = [f"BODY.PEEK[{number or 'TEXT'}]<0.{max(room, 1)}>"]
        items += [f"BODY.PEEK[{number}.MIME]"] if number else []
        for _, part in mailbox.fetch(copy.folder, [copy.uid], items):
            if number:
                pieces += [b"\r\n--", boundary, b"\r\n", section(part, f"{number}.MIME")]
            pieces.append(section(part, f"{number or 'TEXT'}]"))
            room -= len(pieces[-1])
    return b"".join(pieces)


def _text_parts(part: Any, number: str = "") -> Iterator[str]:
    """Number the parts of a BODYSTRUCTURE (RFC 3501) that are text and not attached."""
    is_multipart = isinstance(part[0], list)
    place = 3 if is_multipart else 9
    disposition = part[place] if len(part) > place else None
    if isinstance(disposition, tuple) and _lower(disposition[0]) == b"attachment":
        return
    if is_multipart:
        for index, child in enumerate(part[0], 1):
            yield from _text_parts(child, f"{number}.{index}".lstrip("."))
    elif _lower(part[0]) == b"text" and _lower(part[1]) in (b"plain", b"html"):
        yield number


def _lower(word: object) -> bytes:
    return word.lower() if isinstance(word, bytes) else b""
