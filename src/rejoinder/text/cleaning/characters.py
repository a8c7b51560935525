"""Repair garbled encodings, leftover HTML entities and line ends."""

import re
from html import unescape

# A garbled character is two or more outside ASCII, a control code, or a lead byte left alone.
_MAY_BE_GARBLED = re.compile(r"[^\x00-\x7f]{2}|[\x80-\x9fÂÃÅÎÐÙ]")
# Only such a line is repaired in parts. Elsewhere that would turn the sound «IRMÃ» into «IRMû.
_SURELY_GARBLED = re.compile(r"â€|(?<![A-Z])[ÂÃ][^\x00-\x7f]")
_ENTITY = re.compile(r"&(?:nbsp|amp|lt|gt|quot|apos|#0?39|#x27);")
_LINE_END = re.compile(r"\r++\n?|\u2028")


def repair(text: str) -> str:
    if not text.isascii():
        lines = text.replace("\N{ZERO WIDTH NO-BREAK SPACE}", "").split("\n")
        text = "\n".join(map(_fix_mojibake, lines))
    if "&" in text and "`" not in text:
        text = _ENTITY.sub(lambda match: unescape(match[0]).replace("\xa0", " "), text)
    return _LINE_END.sub(_line_ends, text) if "\r" in text or "\u2028" in text else text


def _line_ends(match: re.Match[str]) -> str:
    return "\n" if match[0].endswith("\n") else "\n" * len(match[0])


def _fix_mojibake(line: str) -> str:
    """Repair one line by itself, since a garbled quote often sits under a sound reply."""
    if line.isspace() or not _MAY_BE_GARBLED.search(line):  # U+0085 is both a blank and a C1 code.
        return line
    from ftfy import TextFixerConfig, fix_encoding  # Slow to load.

    in_parts = bool(_SURELY_GARBLED.search(line))
    return fix_encoding(line, TextFixerConfig(decode_inconsistent_utf8=in_parts))
