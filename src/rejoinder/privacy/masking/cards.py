"""Finding card numbers, and the security code that follows one."""

import re
from collections.abc import Iterator

from rejoinder.privacy.masking.markup import Span
from rejoinder.privacy.masking.values import is_other_number

_MAY_HOLD_CARD = re.compile(r"\d\d(?:[\s.‐‑–-]{0,6}+\d){11}")
_DIGIT_GROUPS = re.compile(r"\d++(?>(?:[\s.‐‑–-]{1,6}+\d++)*)")
_DIGIT_GROUP = re.compile(r"\d+")
_ISSUED = re.compile(r"4\d{12}|3[068]\d{12}|3[47]\d{13}|(?:2[2-7]|35|[456]\d)\d{14}(?:\d{3})?")
_IBAN = re.compile(r"\b[a-zA-Z]{2}\d\d\D")
_NO_CARD_AFTER = re.compile(
    r"(?i)(?:\b(?:order|tracking|parcel|invoice|imei|serial|pedido|commande|bestell\w*|sendungs\w*)"
    r"(?:\W{1,3}(?:number|no\.?|nr\.?|id|is))*[^\w,.;!?]{0,4}"
    r"|\b[a-z]{2}\d\d [a-z]{4} |[+]|/\S*[/=])\Z"
)

_CARD = (
    r"(?:\b(?:(?:credit|debit|master)?card|visa|amex|american express|cc"
    r"|(?:kredit)?karten?(?:nummer)?|cart[ea]|tarjeta|cartão|kaartnummer|карт[аы])\b|卡号|カード番号)"
)
_ANY_CARD = re.compile(rf"(?i){_CARD}")
_CARD_IN_CLAUSE = re.compile(rf"(?i){_CARD}[^\d.?!]*\Z")
_CARD_ANNOUNCED = re.compile(
    rf"(?i){_CARD}(?:\W{{1,3}}(?:number|no|nr|num|details|is|was|ist|lautet|es|est|é|è|de|di"
    r"|cr[eé]dito?|bancaire|i|used|gave|typed|entered)\b){0,4}[\s:：#=.,\"“是は-]{0,6}\Z"
)
_CARD_ASKED = re.compile(rf"(?i){_CARD}[^.?!\n]{{0,30}}(?:[?:？]|please\W?)\s*\Z")
_OTHER_CARD = re.compile(
    r"(?i)\b(?:gift|sim|sd|loyalty|library|member\w*|rewards?|club|id|travel|graphics|regalo|cadeau)\b"
)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR = r"(?:20)?\d\d(?!\d)"
_DATE = rf"(?:0?[1-9]|1[0-2]) ?[/.|-] ?{_YEAR}|{_MONTH} ?[ /-]'?{_YEAR}"
_EXPIRY = rf"\b(?:{_DATE}|(?:0[1-9]|1[0-2]) ?{_YEAR}|20\d\d[/-][01]\d\b)"
_LABEL = r"(?:c[oó]d(?:e|igo|ice)|cid|csc|cv\w{0,2}|ccv|sec\w{0,5}|back|digits)"
_WORDS = r"(?:[^\d$€£?!\[]|[34](?=[ -]digit)){1,60}?"  # labels, and the holder's name
_CODE = r"(?P<code>\d{3,4})(?!\w)"
_EXPIRY_FOLLOWS = re.compile(rf"(?i)[\s,;|]{{1,4}}(?:exp\w*\W{{1,3}})?(?:{_DATE})(?![/.-]\d)")
_CODE_LAYOUTS = [
    re.compile(rf"(?i){_WORDS}{_EXPIRY}(?![./-](?:20)?\d\d\b)(?P<gap>{_WORDS}){_CODE}"),
    re.compile(rf"(?i)(?P<gap>[\s,;|(-]{{1,4}}{_LABEL}\W{{1,3}}){_CODE}"),
    re.compile(rf"(?i)(?P<gap>{_WORDS}){_CODE}(?=[\s,;|/]{{1,4}}(?:exp\w*\W{{1,3}})?(?:{_DATE}))"),
]
_CODE_LABEL = re.compile(rf"(?i)\b{_LABEL}\b")
_EXPIRY_LABEL = re.compile(r"(?i)\bexp(?:ir\w{1,5})?\b")
_NO_SENTENCE = re.compile(r"\W*(?:(?:and|und|et|y|name\W+|[A-Z][\w.'-]*)\W+){0,4}")


def card_numbers(text: str, question: str = "") -> list[Span]:
    """Return the places of valid card numbers, and of mistyped ones that are given as cards."""
    if not _MAY_HOLD_CARD.search(text):
        return []
    found: list[Span] = []
    for run in _DIGIT_GROUPS.finditer(text):
        start, end = run.span()
        before = text[max(0, start - 40) : start]
        if end - start < 13 or _is_other_identifier(text, start, before):
            continue
        groups = [*_DIGIT_GROUP.finditer(text, start, end)]
        found += [*_valid_cards(groups)] or _mistyped_card(text, groups, before, question)
    return found


def security_codes(text: str, cards: list[Span]) -> Iterator[Span]:
    """Yield the places of the three or four digits that stand with a card and its expiry."""
    for _, end in [*cards, *_expiry_labels(text)]:
        for layout in _CODE_LAYOUTS:
            if not (match := layout.match(text, end)):
                continue
            code = match.span("code")
            is_bare = _NO_SENTENCE.fullmatch(match["gap"])
            is_joined = match["gap"] in ("/", "-", ",", ":")  # as in "12/28/123"
            if (is_bare or _CODE_LABEL.search(match["gap"])) and (
                is_joined or not is_other_number(text, *code)
            ):
                yield code
                break


def _expiry_labels(text: str) -> Iterator[Span]:
    """Yield each "expiry" that belongs to a card whose number is cut short, or was sent before."""
    for label in _EXPIRY_LABEL.finditer(text) if "xpir" in text or "xp " in text else ():
        start = label.start()
        if start == 0 or _ANY_CARD.search(text, max(0, start - 40), start):
            yield label.span()


def _is_other_identifier(text: str, start: int, before: str) -> bool:
    is_iban = start >= 2 and _IBAN.match(text, start - 2)
    return bool(is_iban or (_NO_CARD_AFTER.search(before) and not _CARD_IN_CLAUSE.search(before)))


def _valid_cards(groups: list[re.Match[str]]) -> Iterator[Span]:
    """Yield the cards in a run of digits, which may also hold an expiry date, say."""
    position = 0
    for i, first in enumerate(groups):
        if first.start() < position or len(first[0]) < 4:
            continue
        digits = ""
        for group in groups[i : i + 5]:
            digits += group[0]
            if _is_valid(digits):
                position = group.end()
                yield first.start(), position
                break


def _is_valid(digits: str) -> bool:
    """Check issuer and length too, since Luhn's check alone would pass one number in ten."""
    if not 13 <= len(digits) <= 19 or not _ISSUED.fullmatch(f"{int(digits):0{len(digits)}}"):
        return False
    weighted = (int(digit) * (1 + i % 2) for i, digit in enumerate(reversed(digits)))
    return sum(value // 10 + value % 10 for value in weighted) % 10 == 0


def _mistyped_card(
    text: str, groups: list[re.Match[str]], before: str, question: str
) -> list[Span]:
    """Return the number that opens a run, if it is called a card, asked for as one, or expires."""
    length, start, end = 0, groups[0].start(), 0
    for group in groups:
        if length >= 15 or (length >= 13 and text.startswith("/", group.end())):
            break
        length, end = length + len(group[0]), group.end()
    if not 13 <= length <= 19 or _OTHER_CARD.search(before):
        return []
    is_asked = start < 20 and _CARD_ASKED.search(question) and not _OTHER_CARD.search(question)
    is_card = is_asked or _CARD_ANNOUNCED.search(before)
    expires = text[start] in "23456" and length in (15, 16) and _EXPIRY_FOLLOWS.match(text, end)
    return [(start, end)] if is_card or expires else []
