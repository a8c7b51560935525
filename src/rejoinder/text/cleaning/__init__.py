"""Reducing a message to what its author wrote this time, and recognising automatic replies."""

import re

from rejoinder.text.cleaning.characters import repair
from rejoinder.text.cleaning.footers import without_disclaimers, without_signature
from rejoinder.text.cleaning.quotes import without_history
from rejoinder.text.html import html_to_text, is_html
from rejoinder.text.languages import pattern

_MAX_ROUNDS = 8

_OPENING_LENGTH = 600  # the characters in which an automatic reply shows itself
# Nearly every message is ruled out by these, far faster than by the patterns.
_HINT = pattern("<auto_replies.hints>")
_DECLARED = pattern(
    r"(?:^|[.!]\s)\W{0,4}(?:<auto_replies.lead_ins> )?(?:<auto_replies.declarations>"
    r"|<auto_replies.labels> ?[:：\]](?![^\n]*(?:\?|<auto_replies.pleas>)))",
    re.I | re.M,
)
_AWAY = pattern(r"\b<auto_replies.away>", re.I)
# Customers are away too. An automatic reply says what happens to the mail, and has no business.
_MEANWHILE = pattern("<auto_replies.meanwhile>", re.I)
_BUSINESS = pattern(r"\?|\b<auto_replies.business>", re.I)


def clean(text: str) -> str:
    """Remove markup, history, signatures and disclaimers, but never the whole message."""
    if text.isascii() and not ("\n" in text or "\r" in text or "<" in text or "&" in text):
        return text.strip() or text
    # One removal can uncover another. Returning only text that has settled, or else the
    # original, makes cleaning idempotent; the cap on rounds keeps it linear.
    current = text
    for _ in range(_MAX_ROUNDS):
        cleaned = _clean_once(current) or current
        if cleaned == current:
            return cleaned
        current = cleaned
    return text


def is_auto_reply(text: str) -> bool:
    """Say whether a text is an out-of-office note, a receipt or a bounce. Clean it first."""
    opening = text[:_OPENING_LENGTH]
    if not _HINT.search(opening.lower()):
        return False
    if _DECLARED.search(opening):
        return True
    opening = " ".join(opening.split())
    is_away = _AWAY.search(opening) and _MEANWHILE.search(opening)
    return bool(is_away) and not _BUSINESS.search(opening)


def _clean_once(text: str) -> str:
    if is_html(text):
        text = html_to_text(text) or text
    text = repair(text).strip()
    if "\n" not in text:
        return text
    lines = text.split("\n")
    for step in (without_history, without_disclaimers, without_signature):
        kept = step(lines)
        if any(line.strip() for line in kept):
            lines = kept
    return "\n".join(lines).strip()
