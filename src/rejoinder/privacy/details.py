"""Finding details by their shape: links, addresses, amounts, identifiers and the like.

Every repeat in these patterns is bounded or anchored, so a search takes linear time.
"""

import re
from typing import NamedTuple

import regex

from rejoinder.text.function_words import FUNCTION_WORDS
from rejoinder.text.tokens import UNSPACED, WORDLIKE, fold, words


class Detail(NamedTuple):
    start: int
    end: int
    kind: str  # the label of the slot that would replace it
    text: str

    @property
    def value(self) -> str:
        """The same for every way of punctuating one detail."""
        joined = "".join(words(self.text))
        return joined.removeprefix("https").removeprefix("http") if self.kind == "link" else joined


_MONTH = (
    "jan(?:uary|uar|vier)?|feb(?:ruary|ruar|rero)?|mar(?:ch|zo|s)?|apr(?:il)?|may|june?|july?"
    "|aug(?:ust)?|sep(?:t|tember|tiembre|tembre)?|o[ck]t(?:ober|ubre|obre)?|de[cz](?:ember)?"
    "|nov(?:ember|iembre|embre)?|enero|abril|mayo|junio|julio|agosto|diciembre|märz|mai|juni|juli"
    "|février|avril|juin|juillet|août|décembre"
)
_WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_DAY = r"\d{1,2}(?:st|nd|rd|th|er)?"
_NUMBER = r"\d{1,9}(?:[.,]\d{1,3}){0,4}"
_CURRENCY = "dollars?|euros?|pounds?|usd|eur|gbp|chf|cad|aud|kr|zł|руб|元|块|円|บาท|원"
_TITLED = r"\p{Lu}[\p{L}'.-]{0,24}"
_STREET = (
    "street|st|avenue|ave|road|rd|lane|ln|drive|dr|boulevard|blvd|court|ct|terrace|crescent"
    "|highway|hwy|parkway|pkwy|square"
)
_AMBIGUOUS_STREET = "Way|Place|Pl|Close|Row|Gardens|Circle|Walk|Grove|Hill|Park|Mews|Trail"
_POSTCODE = r"\d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d"
_TOWN = (
    rf"(?:,? (?i:apt|apartment|flat|suite|unit)\.? ?#?\w{{1,5}})?"
    rf"(?:\.?(?:,?\s\p{{L}}{{2,20}}){{0,4}},?\s(?:{_POSTCODE})(?!\d)(?: {_TITLED}(?<!\.))?"
    rf"|(?:, \p{{Lu}}\p{{L}}{{2,20}}(?: \p{{Lu}}\p{{L}}{{1,20}})?){{1,2}})?"
)
_NOT_STREET = (
    r"(?!(?i:minutes?|mins?|hours?|days?|miles?|km|the|a|to|on|at|and|with|[ap]m|of|in|for|is|your"
    r"|[gmt]b|usb|hard|flash|disk|google|external|network)\b)"
)
TOP_DOMAINS = "com|org|net|edu|gov|io|co|eu|uk|de|fr|nl|es|it|ch|at|be|ca|au|nz|br|ru|jp|cn"

# Where two kinds match at one place, the earlier wins.
_SHAPES = {
    "email address": r"[\w.+%-]{1,64}+@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}",
    "link": (
        rf"(?:(?i:https?://|www\.)|(?:[a-z\d-]{{1,63}}+\.){{1,4}}[a-z]{{2,6}}/)"
        rf"""[^\s<>"'()\[\]，。！？、{UNSPACED}]{{1,2000}}(?<![.,;:!?])"""
    ),
    "handle": (  # but not a mail domain, as in "an @example.com address"
        rf"@(?!(?:[\w-]{{1,63}}\.){{1,4}}(?:{TOP_DOMAINS})\b)\w{{2,30}}(?:\.[a-z_]\w{{1,29}})?"
    ),
    "IBAN": (
        r"[A-Za-z]{2}\d\d(?:(?<=[A-Z]..)(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?"
        r"| [a-z\d]{4}(?: \d{4}){2,6}(?: \d{1,3})?)"
    ),
    "tracking number": (  # as carriers print them; unspaced, they are references
        r"1Z(?: [A-Z\d]{1,4}){5,6}(?<=\d)|9\d{3}(?: \d{4}){4}(?: \d{2,4})?"
        r"|[A-Z]{2}(?: \d{1,4}){3} ?[A-Z]{2}"
    ),
    "card number": r"\d{4}[ -]\d{4,6}(?:[ -]\d{3,5}){1,3}|(?:[*xX•]{2,12}[ -]?){1,3}\d{4}",
    "address": (
        rf"\d{{1,5}}[a-zA-Z]?,? (?:{_NOT_STREET}[\p{{L}}\d'.]{{1,20}} ){{1,3}}(?i:{_STREET}){_TOWN}"
        rf"|\d{{1,5}}[a-zA-Z]?,? (?:{_TITLED} ){{1,3}}(?:{_AMBIGUOUS_STREET}){_TOWN}"
        rf"|\d{{1,4}},? (?i:rue|avenue|boulevard|chemin|allée|impasse)(?: [\p{{L}}'-]{{1,20}})"
        rf"(?:(?: (?:de|du|des|la|le))*+ {_TITLED}(?<!\.)){{0,3}}{_TOWN}"
        rf"|(?:{_TITLED} ?)(?i:stra(?:ß|ss)e|str\.|weg|gasse|platz|allee|straat|laan|gatan)"
        rf" \d{{1,4}}[a-z]?{_TOWN}"
        rf"|(?:(?i:calle|avenida|carrer|rua|piazza|ул\.|улица)|Via|Plaza)"
        rf"(?: [\p{{L}}'-]{{1,20}}){{1,4}},? (?:д\. ?)?\d{{1,4}}[a-z]?{_TOWN}"
        rf"|(?i:p\.? ?o\.? box) \d{{1,6}}{_TOWN}"
    ),
    "date": (
        r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?(?!\.\d)"
        r"|(?:\d{4}年)?\d\d?月\d\d?[日号]"
        rf"|(?=\d|\p{{L}}{{3,10}}+(?:\.? \d|(?<=(?i:day))))"  # spares most words the list of months
        rf"(?i:(?:{_WEEKDAY},? )?(?:(?:{_MONTH})\.? {_DAY}|{_DAY}\.?(?: of| de)? (?:{_MONTH}))"
        rf"(?:,? \d{{4}})?|{_WEEKDAY}|\d\d?(?:st|nd|rd|th))"
    ),
    "time": r"(?i:\d\d?(?:[:.]\d\d)? ?[ap]\.?m|\d\d?:\d\d)",
    "amount": rf"\p{{Sc}} ?{_NUMBER}|{_NUMBER} ?(?:\p{{Sc}}|(?i:{_CURRENCY}))",
    "phone number": (
        r"\+(?=(?:[ .()-]{0,2}\d){6})\d{1,3}(?:[ .-]?\(?\d{1,4}\)?){2,6}(?<=\d{2})"
        r"|(?:1[ .-])?(?:\(\d{2,5}\) ?|\d{2,5}[ .-])\d{2,4}[ .-]?\d{3,4}(?:[ .-]\d{2,4})?"
        r"(?<=[\d ().-]{8})(?<!\b\d{4}-\d{4})(?!-\d)|0\d(?:[ .]\d\d){4}"
    ),
    "number": r"\d{1,3}(?:[.,]\d{1,3}){1,4}|\d{1,4}(?![-_/]?[A-Z\d]{4})",
    "reference": rf"(?=[\w/-]{{0,40}}\d){WORDLIKE}{{1,80}}+(?:[-_/]{WORDLIKE}{{1,40}}+){{0,8}}",
}
_KINDS = list(_SHAPES)
# Most words begin no detail, and saying so first halves the time.
_PLAIN_WORD = r"[a-z]{2,30}+(?<!calle|avenida|carrer|rua|piazza|day|po|xx)[,.]? \p{L}"
_DETAIL = regex.compile(
    rf"(?V1)(?<!{WORDLIKE})(?!\s|{_PLAIN_WORD})(?:"
    + "|".join(f"(?P<k{i}>{shape})" for i, shape in enumerate(_SHAPES.values()))
    + rf")(?!(?<={WORDLIKE}){WORDLIKE})"
)
_UNSPACED_ADDRESS = regex.compile(
    r"\p{Han}{0,12}[路街道巷]\d{1,4}[号號](?:[\d号號楼栋室单元]{1,12})?"
    r"|\p{Han}{1,8}[市区町村]\p{Han}{0,8}\d{1,2}(?:丁目|-)\d{1,3}(?:[-番]\d{1,3}号?)?"
)
_WORTH_SEARCHING = re.compile(r"[\d@/]|www\.|[dD]ay\b")
_SHORT_MEASURE = regex.compile(r"\d{1,3}(?:[-/]\d{1,3})?-?\p{L}{0,8}|\p{L}{1,2}\d\d?")

# What a bare identifier is, by the words that announce it. The nearest announcement wins.
_ANNOUNCEMENTS = {
    "tracking number": "tracking|seguimiento|suivi|sendungs|трек|快递单|追跡",
    "order number": r"(?<![bc])order(?!ed|ing| to\b)|pedido|bestell(?!t)|commande|ordine"
    "|заказ(?!ал)|订单|訂單|注文|คำสั่งซื้อ|주문",
    "account number": "account|cuenta|konto|kunden|compte|conta\\b|сч[её]т|账[号户]|口座",
    "username": "user ?name|user id|login|usuario|benutzer|логин|用户名",
    "phone number": "phone|mobile|\\bcall(?!ed)|tel[eé]|телефон|电话|手机|電話",
    "postcode": "zip|post(?:al)? ?code|postal|postleitzahl|индекс|邮编",
    "card number": "(?<!dis)card|\\bending|tarjeta|karte|carte|карт|卡号",
    "code": r"(?<!\b[de][en])code|pin\b|password|voucher|coupon|código|passwort|код|пароль"
    "|密码|验证码|コード",
}
_ANNOUNCEMENT = regex.compile(
    "|".join(f"(?P<k{i}>{cues})" for i, cues in enumerate(_ANNOUNCEMENTS.values()))
)
_ANNOUNCED_KINDS = list(_ANNOUNCEMENTS)
_ANNOUNCEMENT_REACH = 32
_NUMBERED = {"order number", "account number", "tracking number", "phone number", "card number"}
_PRODUCT_NAME = re.compile(r"[A-Za-z]{0,4}[A-Z][a-z]{2,12}\d{1,3}")
_NUMBER_SIGN = re.compile(r"(?i)(?:[#:]|\b(?:number|no|nr|id|is|ending(?: in| with)?)\b\.?) ?\Z")
_YEAR = re.compile(r"(?i)\b(?:in|since|from|until|of|outlook|office) (?:19|20)\d\d\Z")
_NEXT_WORD = regex.compile(r" (\p{L}{2,20})|[个件张台個枚]")
_OF_MONEY = regex.compile(r"(?i)\b(?:paid|costs?|charged|owe|total|price|worth)(?: \w{1,3})? $")

_CLAUSE_LENGTH = 100
_CLAUSE_END = re.compile(
    r"[.!?;](?:\s|\Z)|[\n。！？；]|,? (?:and|but|so|und|y|et) (?=(?:I|we|you|your|wir)\b)"
)


def find_details(text: str) -> list[Detail]:
    """Return the details in the text, in order and without overlaps."""
    if not _WORTH_SEARCHING.search(text):
        return []
    found = [_detail(text, match) for match in _DETAIL.finditer(text)]
    if not text.isascii():
        found += [Detail(*m.span(), "address", m[0]) for m in _UNSPACED_ADDRESS.finditer(text)]
    return without_overlaps(found)


def clause_around(text: str, detail: Detail) -> tuple[str, str]:
    """Return the parts of a detail's clause that come before it and after it."""
    before = text[max(0, detail.start - _CLAUSE_LENGTH) : detail.start]
    after = text[detail.end : detail.end + _CLAUSE_LENGTH]
    return _CLAUSE_END.split(before)[-1], _CLAUSE_END.split(after)[0]


def neighbours(text: str, detail: Detail) -> tuple[str, str]:
    """Return the word before a detail and the word after it."""
    before = words(text[max(0, detail.start - 30) : detail.start])[-1:]
    return "".join(before), "".join(words(text[detail.end : detail.end + 30])[:1])


def without_overlaps(details: list[Detail]) -> list[Detail]:
    """Sort details; of two that overlap, keep the one that starts first, else the longer."""
    kept: list[Detail] = []
    for detail in sorted(details, key=lambda detail: (detail.start, -detail.end)):
        if not kept or detail.start >= kept[-1].end:
            kept.append(detail)
    return kept


def announced_kinds(text: str) -> list[str]:
    """Return the kinds of identifier that the text speaks of, in order."""
    return [_ANNOUNCED_KINDS[_choice(match)] for match in _ANNOUNCEMENT.finditer(fold(text))]


def is_count(text: str, detail: Detail) -> bool:
    """Say whether a short or round number counts the noun after it, as in "1000 labels"."""
    if not detail.text.isdigit() or (detail.text[4:] and not detail.text.endswith("00")):
        return False
    noun = _NEXT_WORD.match(text, detail.end)
    return bool(noun and fold(noun[1] or "") not in FUNCTION_WORDS and not noun[0].endswith("ed"))


def is_product_name(text: str) -> bool:
    """Say whether an identifier is a word with a short number, such as Win10 or Office365."""
    return bool(_PRODUCT_NAME.fullmatch(text))


def _detail(text: str, match: "regex.Match[str]") -> Detail:
    kind, found = _KINDS[_choice(match)], match[0]
    if kind == "reference" and _SHORT_MEASURE.fullmatch(found):  # 30-day, 3-5, 2FA, S8
        kind = "number"
    before = text[max(0, match.start() - _ANNOUNCEMENT_REACH) : match.start()]
    if _OF_MONEY.search(before):  # "My order? I paid 12999"
        before = ""
    if kind == "reference" or (kind == "number" and len(found) == 4 and found.isdigit()):
        announced = next(reversed(announced_kinds(before)), kind)
        if announced not in _NUMBERED or _could_number(text, Detail(*match.span(), kind, found)):
            kind = announced
    elif kind in ("phone number", "card number") and "order number" in announced_kinds(before)[-1:]:
        kind = "order number"
    return Detail(*match.span(), kind, found)


def _could_number(text: str, detail: Detail) -> bool:
    """Rule out POP3, a count and a year as the number of an order, an account or the like."""
    before = text[max(0, detail.start - _ANNOUNCEMENT_REACH) : detail.start]
    if _NUMBER_SIGN.search(before):
        return True
    is_word = is_product_name(detail.text) or sum(map(str.isdigit, detail.text)) < 3
    return not (is_word or is_count(text, detail) or _YEAR.search(before + detail.text))


def _choice(match: "regex.Match[str]") -> int:
    """Return the number of the alternative that matched."""
    return int(str(match.lastgroup)[1:])
