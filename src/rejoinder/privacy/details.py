"""Finding details by their shape, such as links, addresses and amounts, and cutting slots for them.

Every repeat in these patterns is bounded or anchored, so a search takes linear time.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from rejoinder.text.languages import choice, one_of, pattern, runs_together, word_list
from rejoinder.text.lexicon import FUNCTION_WORDS
from rejoinder.text.tokens import UNSPACED, WORDLIKE, fold, words

CACHED_TEXTS = 8192
"""Training reads a message several times, and each request repeats the conversation so far."""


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


_DAY = r"\d{1,2}<shapes.day_endings>?"
_NUMBER = r"\d{1,9}(?:[.,]\d{1,3}){0,4}"
_TITLED = r"\p{Lu}[\p{L}'.-]{0,24}"
_POSTCODE = r"\d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d"
_TOWN = (
    rf"(?:,? (?i:<shapes.flats>)\.? ?#?\w{{1,5}})?"
    rf"(?:\.?(?:,?\s\p{{L}}{{2,20}}){{0,4}},?\s(?:{_POSTCODE})(?!\d)(?: {_TITLED}(?<!\.))?"
    rf"|(?:, \p{{Lu}}\p{{L}}{{2,20}}(?: \p{{Lu}}\p{{L}}{{1,20}})?){{1,2}})?"
)
_NOT_STREET = r"(?!(?i:<shapes.not_in_street>)\b)"
TOP_DOMAINS = "com|org|net|edu|gov|io|co|eu|uk|de|fr|nl|es|it|ch|at|be|ca|au|nz|br|ru|jp|cn"

# Where two kinds match at one offset, the earlier wins.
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
        rf"\d{{1,5}}[a-zA-Z]?,? (?:{_NOT_STREET}[\p{{L}}\d'.]{{1,20}} ){{1,3}}"
        rf"(?i:<shapes.streets_last>){_TOWN}"
        rf"|\d{{1,5}}[a-zA-Z]?,? (?:{_TITLED} ){{1,3}}<shapes.ambiguous_streets_last>{_TOWN}"
        rf"|\d{{1,4}},? (?i:<shapes.streets_second>)(?: [\p{{L}}'-]{{1,20}})"
        rf"(?:(?: <shapes.street_particles>)*+ {_TITLED}(?<!\.)){{0,3}}{_TOWN}"
        rf"|{_TITLED} ?(?i:<shapes.street_endings>) \d{{1,4}}[a-z]?{_TOWN}"
        rf"|(?:(?i:<shapes.streets_first>)|<shapes.ambiguous_streets_first>)"
        rf"(?: [\p{{L}}'-]{{1,20}}){{1,4}},? (?:<shapes.before_house_number> ?)?"
        rf"\d{{1,4}}[a-z]?{_TOWN}"
        rf"|(?i:<shapes.post_boxes>) \d{{1,6}}{_TOWN}"
    ),
    "date": (
        r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?(?!\.\d)"
        r"|(?=\d|\p{L}{3,10}+\.? \d|(?i:<shapes.weekdays>))"  # spares most words the months
        rf"(?i:(?:<shapes.weekdays>,? )?(?:<shapes.months>\.? {_DAY}"
        rf"|{_DAY}\.?(?: <shapes.before_month>)? <shapes.months>)(?:,? \d{{4}})?"
        r"|<shapes.weekdays>)|(?i:<shapes.other_dates>)"
    ),
    "time": r"(?i:\d\d?(?:[:.]\d\d)? ?<shapes.after_hour>|\d\d?:\d\d)",
    "amount": rf"\p{{Sc}} ?{_NUMBER}|{_NUMBER} ?(?:\p{{Sc}}|(?i:<shapes.currencies>))",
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
_PLAIN_WORD = (
    r"(?!(?i:<shapes.post_boxes>))"
    r"[a-z]{2,30}+(?<!<shapes.streets_first>|<shapes.weekdays>|xx)[,.]? \p{L}"
)
_DETAIL = pattern(
    rf"(?V1)(?<!{WORDLIKE})(?!\s|{_PLAIN_WORD})(?:"
    + one_of(_SHAPES.values())
    + rf")(?!(?<={WORDLIKE}){WORDLIKE})"
)
_UNSPACED_ADDRESS = pattern("(?V1)<shapes.unspaced_addresses>")
_DIGIT_OR_SIGN = re.compile(r"[\d@/]")
_DETAIL_IN_LETTERS = ("www.", *word_list("shapes.weekdays"))
_SHORT_MEASURE = pattern(r"(?V1)\d{1,3}(?:[-/]\d{1,3})?-?\p{L}{0,8}|\p{L}{1,2}\d\d?")

# What a bare identifier is, by the words that announce it. The nearest announcement wins.
_NUMBERED = ("tracking number", "order number", "account number", "phone number", "card number")
_ANNOUNCED_KINDS = [*_NUMBERED, "username", "postcode", "code"]
_ANNOUNCEMENT = pattern(
    one_of(f"<detail_labels.{kind.replace(' ', '_')}>" for kind in _ANNOUNCED_KINDS)
)
_ANNOUNCEMENT_REACH = 32
_PRODUCT_NAME = re.compile(r"[A-Za-z]{0,4}[A-Z][a-z]{2,12}\d{1,3}")
_NUMBER_SIGN = pattern(r"(?i)(?:[#:]|\b<detail_labels.before_number>\b\.?) ?\Z")
_YEAR = pattern(r"(?i)\b<detail_labels.before_year> (?:19|20)\d\d\Z")
_NEXT_WORD = pattern(r"(?V1) (\p{L}{2,20})|<detail_labels.counters>")
_VERB_ENDINGS = word_list("detail_labels.verb_endings")
_OF_MONEY = pattern(r"(?i)\b<detail_labels.before_money>(?: \w{1,3})? $")

_CUSTOMER = r"\[(?:first|last|full) name\]"
_TITLE = pattern(
    # "Dr. [first name]" is a doctor whose surname happens to be the customer's first name.
    r"(?V1)(?i)\b(?!<names.third_party_titles>\.? ?\[first )"
    rf"<names.titles>\b\.?(?= ?{_CUSTOMER})|(?<={_CUSTOMER})<names.titles_after>"
)

_CLAUSE_LENGTH = 100
_CLAUSE_END = pattern(
    r"[.!?;](?:\s|\Z)|[\n。！？；]|,? <shapes.conjunctions> (?=<shapes.subjects>\b)"
)


def find_details(text: str) -> list[Detail]:
    """Return the details in the text, in order and without overlaps."""
    if _DIGIT_OR_SIGN.search(text) or any(map(text.lower().__contains__, _DETAIL_IN_LETTERS)):
        return [*_search(text)]
    return []


def cut_slots(text: str, details: Iterable[Detail]) -> str:
    """Replace the details, given in order, by slots. A customer's title goes with the name."""
    pieces, position = [], 0
    for detail in details:
        pieces += [text[position : detail.start], f"[{detail.kind}]"]
        position = detail.end
    cut = "".join([*pieces, text[position:]])
    return _TITLE.sub("[title]", cut) if " name]" in cut else cut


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


@lru_cache(CACHED_TEXTS)
def announced_kinds(text: str) -> tuple[str, ...]:
    """Return the kinds of identifier that the text speaks of, in order."""
    return tuple(_ANNOUNCED_KINDS[choice(match)] for match in _ANNOUNCEMENT.finditer(fold(text)))


def is_count(text: str, detail: Detail) -> bool:
    """Say whether a short or round number counts the noun after it, as in "1000 labels"."""
    if not detail.text.isdigit() or (detail.text[4:] and not detail.text.endswith("00")):
        return False
    noun = _NEXT_WORD.match(text, detail.end)
    if not noun or noun[0].endswith(_VERB_ENDINGS):
        return False
    return fold(noun[1] or "") not in FUNCTION_WORDS


def is_product_name(text: str) -> bool:
    """Say whether an identifier is a word with a short number, such as Win10 or Office365."""
    return bool(_PRODUCT_NAME.fullmatch(text))


@lru_cache(CACHED_TEXTS)
def _search(text: str) -> list[Detail]:
    found = [_detail(text, match) for match in _DETAIL.finditer(text)]
    if runs_together(text):
        found += [Detail(*m.span(), "address", m[0]) for m in _UNSPACED_ADDRESS.finditer(text)]
    return without_overlaps(found)


def _detail(text: str, match: re.Match[str]) -> Detail:
    kind, found = _KINDS[choice(match)], match[0]
    if kind == "reference" and _SHORT_MEASURE.fullmatch(found):  # 30-day, 3-5, 2FA, S8
        kind = "number"
    if kind not in ("reference", "number", "phone number", "card number"):
        return Detail(*match.span(), kind, found)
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
