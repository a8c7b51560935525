"""Reduce a message to what its author wrote this time."""

from rejoinder.text.cleaning.auto_replies import is_auto_reply
from rejoinder.text.cleaning.characters import repair
from rejoinder.text.cleaning.disclaimers import without_disclaimers
from rejoinder.text.cleaning.history import without_history
from rejoinder.text.cleaning.signatures import without_signature
from rejoinder.text.html import html_to_text, is_html

__all__ = ["clean", "is_auto_reply"]

_MAX_ROUNDS = 8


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
