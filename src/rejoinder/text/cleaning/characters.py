"""Repair garbled encodings, leftover HTML entities and line ends."""

import re
from html import unescape

# UTF-8 read as Latin-1 or Windows-1252: a lead byte, then the bytes that continue it.
_CONTINUATION = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_GARBLED = re.compile(
    f"[Â-ÅÎ-Ñ×-Ù]{_CONTINUATION}(?<![A-Z].[»”’…])"  # but «IRMÃ» is a word in capitals
    f"|[à-ð]{_CONTINUATION}{{2}}|â€"
)
_ENTITY = re.compile(r"&(?:nbsp|amp|lt|gt|quot|apos|#0?39|#x27);")
_LINE_END = re.compile(r"\r++\n?|\u2028")


def repair(text: str) -> str:
    if not text.isascii():
        text = text.replace("\ufeff", "")
        if _GARBLED.search(text):
            text = _decoded(text)
    if "&" in text and "`" not in text:
        text = _ENTITY.sub(lambda match: unescape(match[0]).replace("\xa0", " "), text)
    return _LINE_END.sub(_line_ends, text) if "\r" in text or "\u2028" in text else text


def _line_ends(match: re.Match[str]) -> str:
    return "\n" if match[0].endswith("\n") else "\n" * len(match[0])


def _decoded(text: str) -> str:
    from ftfy import fix_encoding

    # By line, since a garbled quote often sits under a sound reply.
    lines = text.split("\n")
    return "\n".join(fix_encoding(line) if _GARBLED.search(line) else line for line in lines)
