"""Reducing a message to what its author wrote this time, and recognising automatic replies.

In doubt the text is kept. Cleaning never empties a message, and cleaning again changes nothing. Its
known limits:

- A signature with neither "--" nor a closing stays, as does one with a sentence in the first
  person, and so do a company's registration details.
- An unannounced answer inside the history is lost, unless it follows a question or a colon in a
  message that was imported with it.
- A true out-of-office note stays if an agent writes next, since a person may have pasted it.
- A forwarded mail under a comment is cut from any message but a customer's first, unless a
  colleague forwards it by mail.
- History and signatures are found by line, so they stay where an export has lost its line breaks.
- Entities are decoded even where the author meant to show one, unless the text has a backtick.
"""

import re
from functools import partial

from rejoinder.text.cleaning.characters import repair
from rejoinder.text.cleaning.footers import without_disclaimers, without_signature
from rejoinder.text.cleaning.quotes import Place, without_history
from rejoinder.text.html import html_to_text, is_html
from rejoinder.text.languages import pattern

_MAX_ROUNDS = 8

_OPENING_LENGTH = 600  # the characters in which an automatic reply shows itself
# Nearly every message is ruled out by these, far faster than by the patterns.
_HINT = pattern("<auto_replies.hints>")
_DECLARED = pattern(
    r"(?:^|[.!]\s)\W{0,4}(?P<words>(?:<auto_replies.lead_ins> )?(?:<auto_replies.declarations>"
    r"|<auto_replies.labels> ?[:：\]](?![^\n]*(?:\?|<auto_replies.pleas>))))",
    re.I | re.M,
)
_AWAY = pattern(r"(?P<words>\b<auto_replies.away>)", re.I)
# Customers are away too. An automatic reply says what happens to the mail, and has no business.
_MEANWHILE = pattern("<auto_replies.meanwhile>", re.I)
_BUSINESS = pattern(r"\?|\b<auto_replies.business>", re.I)
# A question, a clause and its colon, or a quotation mark.
_PRESENTED = pattern(r"[?？]|\w \w++ \w++ ?[:：]\s|[\"“„«>] ?\Z")
_COMPLAINT = pattern(r"\b<auto_replies.complaints>\b", re.I)
_FIRST_PERSON = pattern(r"\b<disclaimers.first_person>\b")
_COURTESY = pattern(
    r"\b(?:<auto_replies.thanks>|<auto_replies.away>|<auto_replies.meanwhile>)", re.I
)


def clean(text: str, place: Place | None = None) -> str:
    """Remove markup, history, signatures and disclaimers, but never the whole message."""
    if is_one_plain_line(text):
        return text.strip() or text
    # One removal can uncover another. Returning only text that has settled, or else the
    # original, makes cleaning idempotent; the cap on rounds keeps it linear.
    current = text
    for _ in range(_MAX_ROUNDS):
        cleaned = _clean_once(current, place) or current
        if cleaned == current:
            return cleaned
        current = cleaned
    return text


def is_one_plain_line(text: str) -> bool:
    """Say whether a text is sure to need no cleaning, as most chat messages are."""
    return text.isascii() and not ("\n" in text or "\r" in text or "<" in text or "&" in text)


def is_auto_reply(text: str) -> bool:
    """Say whether a text is an out-of-office note, a receipt or a bounce. Clean it first."""
    opening = text[:_OPENING_LENGTH]
    if not _HINT.search(opening.lower()):
        return False
    if not (sign := _DECLARED.search(opening)):
        joined = " ".join(opening.split())
        if not (_AWAY.search(joined) and _MEANWHILE.search(joined)) or _BUSINESS.search(joined):
            return False
        sign = _AWAY.search(opening)
    return not _is_pasted(text, sign.start("words") if sign else 0)


def _is_pasted(text: str, start: int) -> bool:
    """Say whether someone presents the automatic text that begins at `start`, or asks about it."""
    before, last = text[:start], text.rstrip().rpartition("\n\n")[2][-_OPENING_LENGTH:]
    if _PRESENTED.search(before) or _COMPLAINT.search(before) or _COMPLAINT.search(last):
        return True
    is_personal = _FIRST_PERSON.search(before.rpartition("\n")[0])
    return last.endswith(("?", "？")) or bool(is_personal and not _COURTESY.search(before))


def _clean_once(text: str, place: Place | None) -> str:
    if is_html(text):
        text = html_to_text(text) or text
    text = repair(text).strip()
    if "\n" not in text:
        return text
    lines = text.split("\n")
    for step in (partial(without_history, place=place), without_disclaimers, without_signature):
        kept = step(lines)
        if any(line.strip() for line in kept):
            lines = kept
    return "\n".join(lines).strip()
