"""Recognise the "On 2 March, Ana wrote:" that mail programs put above a quote."""

import re

_MAX_LENGTH = 320
_MAX_LINES = 4

_WROTE = re.compile(
    r"""\b(?:wrote|writes|a\ écrit|schrieb|geschrieben|escribió|escreveu|scritto|escriure|escrit
    |schreef|geschreven|skrev|skrifaði|kirjoitti|kirjutas|napisał|napisała|pisze|napsal|napsala
    |napísal|napísala|napisao|írta|scris|yazdı|rašė|rakstīja|έγραψε|написал|написала|писал|пишет
    |napisana\ przez|пише|написав|написа|menulis|đã\ viết|כתב|כתבה|كتب|نوشت)\b
    |写道|寫道|書きました|のメッセージ|작성|เขียนว่า|लिखा""",
    re.I | re.X,
)
# A word for "on", a weekday or both, and then a date.
_OPENING = re.compile(
    r"""(?:(?:On|At|Le|Am|El|Em|No\ dia|Il(?:\ giorno)?|Op|Den|På|Dne|Dňa|Dnia|W\ dniu|În|Pe|Στις
            |Pada|Vào(?:\ lúc)?|في|בתאריך|در\ تاریخ|เมื่อ)\s|[在於于]\s?)
        (?:[^\W\d][^\s\d]{0,14}\s){0,3}\d
    | (?:[^\W\d][^\s\d]{0,13}[,.]\s|[a-zа-я]{2,4}\s|[A-Z][a-z]{2}\s(?=\d\d?,))?\d""",
    re.X,
)
_DATE = re.compile(r"(?<!\d)(?:(?:19|20|25)\d\d(?!\d)|\d\d?[./-]\d\d?[./-]\d\d)")
_CLOCK = re.compile(r"\d:\d\d|\b\d\d?[.h]\d\d\b(?!\.)")
_ADDRESS = re.compile(r"\w@[\w-]++\.\w")
_ENDS_IN_ADDRESS = re.compile(r"@[\w.-]++ ?[>)\]]{1,2} ?[:：]?$")
_SENDER = re.compile(r"""[^<>:!?]{0,60}<[^\s<>@]++@[^\s]++\s""")
_OWN_WORDS = re.compile(r"\b(?:I|[Ww]e) wrote|\byour |schrieb mir|[?!] ")
_SENTENCE_END = re.compile(r"(?:[^\W\d]{5}\.|[?!])$")


def attribution_end(lines: list[str], start: int) -> int | None:
    """Find the line after an attribution that begins at `start`, which may be wrapped."""
    first = _bare(lines[start])
    dated = _is_dated(first)
    if not (dated or _SENDER.match(first + " ") or first.endswith((":", "："))):
        return None
    text, position = first, start
    for _ in range(_MAX_LINES):
        following = next_text(lines, position + 1)
        after = lines[following].strip() if following < len(lines) else ""
        if len(text) > _MAX_LENGTH or _OWN_WORDS.search(text):
            return None
        # A wrap inside <...> can leave the closing bracket looking like a quote mark.
        unclosed = text.count("<") > text.count(">")
        if not unclosed and _is_attribution(text, dated=dated, after=after):
            return position + 1
        apart = following > position + 1 and not after.startswith("<")
        if not after or apart or text.endswith((":", "：")) or _SENTENCE_END.search(text):
            return None
        if after.startswith(">") and not unclosed:
            return None
        if (
            _is_dated(after)
            and not after[0].isdigit()
            and not text[-1].isdigit()
            and (_DATE.search(text) or not _WROTE.search(text))
        ):
            return None
        text, position = f"{text} {_bare(after)}", following
    return None


def next_text(lines: list[str], position: int) -> int:
    """Skip blank lines."""
    while position < len(lines) and not lines[position].strip():
        position += 1
    return position


def _is_attribution(text: str, *, dated: bool, after: str) -> bool:
    """The less the line proves by itself, the more it needs a quote below it."""
    quote_follows = after.startswith(">")
    if dated and _ENDS_IN_ADDRESS.search(text) and not _WROTE.match(after):
        colon = text.endswith((":", "："))
        return colon or quote_follows or (text[0].isdigit() and not _CLOCK.search(text))
    if not text.endswith((":", "：")):
        return dated and text.endswith(" wrote") and bool(_ADDRESS.search(text))
    address = _ADDRESS.search(text)
    if not _WROTE.search(text):
        return quote_follows and dated and bool(address)
    if dated:
        return quote_follows or not after or bool(address or _CLOCK.search(text))
    if sender := _SENDER.match(text):
        return quote_follows or bool(_WROTE.search(text[sender.end() :][:20]))
    return quote_follows and (len(text.split()) <= 4 or bool(_DATE.search(text)))


def _is_dated(text: str) -> bool:
    return bool(_OPENING.match(text) and (_DATE.search(text[:60]) or _CLOCK.search(text[:60])))


def _bare(line: str) -> str:
    """Shed the dashes and direction marks that some programs put around an attribution."""
    line = line.strip(" \t\xa0\u200e\u200f\u202a\u202b\u202c")
    return line.strip("- ") if line.startswith("--") else line
