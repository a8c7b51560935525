"""Turn a mail's bytes into text, whatever its headers claim."""

import re
from email.errors import HeaderParseError
from email.header import decode_header

_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]+\?[bq]\?[^?]*\?=(?:\s+(?==\?))?)+", re.IGNORECASE)
# Mail programs write these names when they mean a wider set of characters.
_MEANT = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "ks_c_5601-1987": "cp949"}


def decode(data: bytes, declared: str | None, fallback: str | None) -> str:
    # Bytes beyond ASCII are almost never valid UTF-8 by chance, so that outranks the label.
    likeliest = None if data.isascii() else "utf-8"
    for charset in filter(None, (likeliest, _MEANT.get(declared or "", declared), fallback)):
        try:
            return data.decode(charset).encode(errors="replace").decode()
        except (ValueError, LookupError):
            continue
    damaged = data.decode(errors="replace")
    is_mostly_utf8 = re.search("[^\x00-\x7f\ufffd]", damaged) and declared == "utf-8"
    return damaged if is_mostly_utf8 else data.decode("cp1252", "replace")


def decode_words(header: str) -> str:
    """Spell out words such as =?utf-8?q?Jos=C3=A9?=, and leave broken ones as they are."""
    return " ".join(_ENCODED_WORDS.sub(_spelled_out, header).split())


def _spelled_out(words: re.Match[str]) -> str:
    try:
        pieces = decode_header(words[0])
    except (HeaderParseError, ValueError):
        return words[0]
    return "".join(
        decode(piece, charset, None) if isinstance(piece, bytes) else piece
        for piece, charset in pieces
    )
