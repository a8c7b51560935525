"""Repair garbled encodings, leftover HTML entities and line ends."""

import re
from html import unescape

_ENTITY = re.compile(r"&(?:nbsp|amp|lt|gt|quot|apos|#0?39|#x27);")
_LINE_END = re.compile(r"\r++\n?|\u2028")


def repair(text: str) -> str:
    if not text.isascii():
        text = _fix_mojibake(text.replace("\N{ZERO WIDTH NO-BREAK SPACE}", ""))
    if "&" in text and "`" not in text:
        text = _ENTITY.sub(lambda match: unescape(match[0]).replace("\xa0", " "), text)
    return _LINE_END.sub(_line_ends, text) if "\r" in text or "\u2028" in text else text


def _line_ends(match: re.Match[str]) -> str:
    return "\n" if match[0].endswith("\n") else "\n" * len(match[0])


def _fix_mojibake(text: str) -> str:
    """Repair each line by itself, since a garbled quote often sits under a sound reply."""
    from ftfy import TextFixerConfig, fix_encoding  # Slow to load.

    # Repairing parts of a line would turn the sound «IRMÃ» into «IRMû.
    config = TextFixerConfig(decode_inconsistent_utf8=False)
    lines = text.split("\n")
    return "\n".join(line if line.isascii() else fix_encoding(line, config) for line in lines)
