"""Writing a note as a draft mail, and recognising it later."""

import hashlib
import re
from email.header import Header
from email.mime.text import MIMEText
from email.policy import compat32
from email.utils import formatdate, make_msgid

from rejoinder.helpdesks.contract import Ticket
from rejoinder.helpdesks.notes import Note

HEADER = "X-Rejoinder-Answers"
_MARKER = re.compile(rf"^{HEADER}:\s*<(\S+)>".encode(), re.IGNORECASE | re.MULTILINE)
_PLAIN = re.compile(r"[!-;=?-~]{1,250}")  # printable ASCII, without spaces or angle brackets
_ADDRESS = re.compile(r"[\w.+-]+@[\w.-]+", re.ASCII)
_MAX_REFERENCES = 20
_MAX_SUBJECT = 250


def is_plain(text: str) -> bool:
    """Say whether a sender's text is fit to stand in a header or a search."""
    return bool(_PLAIN.fullmatch(text))


def key_of(id: str) -> str:
    return id if is_plain(id) else hashlib.sha256(id.encode(errors="replace")).hexdigest()[:32]


def answered_by(headers: bytes) -> str | None:
    marker = _MARKER.search(headers)
    return marker[1].decode("latin-1") if marker else None


def write_draft(ticket: Ticket, key: str, note: Note, user: str) -> bytes:
    """Return a draft that answers the mail with this key.

    It has no recipient, so that no wrong click can send a customer every suggestion. Nor is it
    marked as automatic, since that header could outlive the agent's editing.
    """
    index = ticket.message_keys.index(key)
    customer = ticket.conversation.messages[index].contact or "the customer"
    text = (
        f"Rejoinder's suggestions for {customer}. Copy one into your reply, or keep one here, "
        f"delete the rest and add the recipient.\n\n{note}\n"
    )
    draft = MIMEText(text.replace("\n", "\r\n"), "plain", "utf-8")
    earlier = ticket.message_keys[: index + 1][-_MAX_REFERENCES:]
    references = dict.fromkeys([key_of(ticket.conversation.id), *earlier])
    subject = " ".join(f"Re: {ticket.conversation.subject or ''}".split())[:_MAX_SUBJECT]
    if _ADDRESS.fullmatch(user):
        draft["From"] = user
    draft["Subject"] = Header(subject, "utf-8").encode()  # Encoded, it cannot end the header.
    draft["Date"] = formatdate(localtime=True)
    draft["Message-ID"] = make_msgid(domain="rejoinder.invalid")
    draft["In-Reply-To"] = draft[HEADER] = f"<{key}>"
    draft["References"] = "\n ".join(f"<{each}>" for each in references)
    return draft.as_bytes(policy=compat32.clone(linesep="\r\n", max_line_length=0))
