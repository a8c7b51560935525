"""Telling facts from personal details by how they are written.

A fact is an error code, a version, a port, a part of a command, a product, a price or a public
link. Suggestions and past answers both keep it, however few customers were told it.
"""

import re

from rejoinder.privacy.details import Detail, clause_around
from rejoinder.text.languages import pattern
from rejoinder.text.tokens import fold

_REACH = 70  # characters on either side of a detail

# These hold whatever else the sentence speaks of: "your order failed with error 4031".
_SURELY_TECHNICAL = pattern(
    r"(?i)\b(?:0x[\da-f]{2,16}|(?:err|kb|cve|rfc|utf|iso|sha)[-_]?\d[\d-]{0,12}"
    r"|(?:tls|ssl|oauth)v?\d"
    # A private IP address.
    r"|(?:127|10|0|192\.168|172\.(?:1[6-9]|2\d|3[01]))(?:\.\d{1,3}){2,3}(?::\d{2,5})?(?![.\d]?\d)"
    # A label with its value, or with a list of values.
    r"|<facts.sure_labels>s?(?:\W{1,3}<facts.after_sure_label>\b){0,3}"
    r"\W{1,3}(?<![.!?]\s)(?=[\w.-]{0,20}\d)(?!\d{8})[\w.+-]{1,30}"
    r"(?:(?:,|,? <grammar.and_or>) \d[\d.]{1,6}\b){0,3}"
    r"|<facts.versions>s?(?: <facts.after_version>){0,2}[ :#]{1,3}v?\d[\w.+-]{1,30}"
    r"|<facts.releases> 20\d\d[01]\d[0-3]\d\b"
    r"|(?:localhost|[a-z][\w-]*\.[a-z]{2,6}):\d{2,5}\b(?!/)"
    r")|<facts.unspaced_labels>\W?[a-z\d.-]{1,12}"
)
_TECHNICAL = pattern(
    r"(?i)\b(?:[ex][-_]?\d[\d-]{0,5}\b"
    # A version, or a file.
    r"|(?<![\d.])(?:v\d[\d.]{0,12}|\d{1,3}\.\d\d?\.\d(?:\d{4})?|\d{3}\.\d\d?\.\d\d)"
    r"(?![\d.]?\d)[\w.+-]{0,20}"
    r"|[\w/-]{1,60}\.(?:py|js|sh|sql|conf|cfg|ini|ya?ml|toml|dll|exe|css)\b"
    # An error's code, by the words around it.
    r"|<facts.failures>(?:\W{1,3}<facts.after_failure>\b){0,3}"
    r"\W{1,3}(?=[\w.-]{0,20}\d)(?!\d{6})[\w.+-]{1,30}"
    r"|<facts.showing> \W?(?!<facts.record_prefixes>)[a-z]{1,8}-?\d{2,5}\b"
    r"|(?!\d{6})[\w-]{2,20}(?= <facts.after_error>\b)"
    r")|\[\^?(?:\w-\w)+\]"
)
_MAY_BE_TECHNICAL = {"reference", "number", "date", "code"}
_IN_COMMAND = re.compile(
    r"(?:\s--?[a-z][\w-]*\s|\b(?:sudo|netstat|findstr|grep|awk|sed|chmod|curl|telnet|lsof)\s"
    r"|(?<![^\s(])`(?=\S))(?:(?![.!?] )[^\n`])*\Z"
)
IP_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
_VARIABLE = r"(?:\b(?:SET|SELECT|INTO|(?i:declare))|:=|\w\() ?{0}\b|{0}(?: ?:?=|/[a-z]|\()"
_KEYWORDS = {"@media", "@import", "@namespace", "@param", "@echo", "@override", "@property"}


_BEFORE_PRODUCT = pattern(
    r"(?i)(?:[>→»] ?|\b<facts.before_product>(?: <facts.product_fillers>)? ['\"]?)\Z"
)
_AFTER_PRODUCT = pattern(
    r"(?i) ?(?:-?[>→»]|v?\d+\.\d|\d\d?(?:[,.)]\s|\.?$| <grammar.and_or> )"
    r"|['\"]? ?<facts.after_product>\b)"
)

_PER_PERIOD = pattern(
    r"(?i) ?(?:/ ?|<facts.per> )<facts.periods>| <facts.periodically>(?! [a-z]{3})"
)
_PRICE = pattern(r"\b<facts.prices>\b")
_THRESHOLD = pattern(r"\b<facts.thresholds> \Z")
_SERVICE = pattern(r"\b<facts.services>\b")
_PAYMENT = pattern(r"\b<facts.payments>")
_BILLED = pattern("<facts.billed>")
_PERSON = pattern(r"\b<facts.persons>\b")

ID = re.compile(r"\d{3}|\d[^\W\d_]{1,4}\d|\d\d[-/]\d|[A-Z]{3}-?\d\d|\d\d-?[A-Z]{2}")  # not "Win10"
_PROFILE = re.compile(r"(?i)(?:[a-z-]{2,5}/)?(?:(?:u|users?|in|profile|people|members?)/\w\w|[@~])")
_DOCUMENTATION = re.compile(
    r"(?i)(?:^|//)(?:help|support|docs(?!\.google)|developers?)\.|/(?:kb|faqs?|docs|help|manual)/"
)
_PUBLIC_PAGE = re.compile(
    r"(?i)(?:^|[/.])(?:forums?|blog|discuss|community|bugzilla|docs|wiki|stackoverflow)\."
    r"|/(?:kb|articles?|faqs?|docs?|help|documentation|manual|wiki|blog|forums?|questions|answers?"
    r"|issues|pull|commit|blob)/|releases?/"
    r"|(?:[a-z]+-){3}[a-z]|\.html?\b"  # a page that is named by its title
)


def is_fact(text: str, detail: Detail, is_echo: bool) -> bool:
    """Say whether a detail is a technical fact, a product, a price or a public link.

    `is_echo` says that the customer gave it first.
    """
    match detail.kind:
        case "link":
            return _is_public_link(detail.text, is_echo)
        case "name":
            return names_product(text, detail.start, detail.end)
        case "amount":
            clause = fold("".join(clause_around(text, detail)))
            is_priced = _PRICE.search(clause) or _PER_PERIOD.match(text, detail.end)
            # "Your plan is $12 a month" may be one customer's deal.
            return bool(is_priced) and not _PERSON.search(clause) and not is_payment(text, detail)
        case "handle":
            is_variable = re.search(_VARIABLE.format(re.escape(detail.text)), text)
            return bool(is_variable) or fold(detail.text) in _KEYWORDS
        case "number" | "time" if not IP_ADDRESS.fullmatch(detail.text) and _IN_COMMAND.search(
            text, max(0, detail.start - _REACH), detail.start
        ):
            return True
    return detail.kind in _MAY_BE_TECHNICAL and _lies_in(_TECHNICAL, text, detail)


def is_surely_technical(text: str, detail: Detail) -> bool:
    """Say whether a detail is labelled as an error, a version or a port, or can only be one."""
    return _lies_in(_SURELY_TECHNICAL, text, detail)


def names_product(text: str, start: int, end: int) -> bool:
    """Say whether a proper name stands where that of a product, a plan or a menu would."""
    if text.endswith(("'s", "’s"), start, end):
        return False
    before = _BEFORE_PRODUCT.search(text, max(0, start - 30), start)
    return bool(before or _AFTER_PRODUCT.match(text, end))


def is_payment(text: str, amount: Detail) -> bool:
    """Say whether an amount is one customer's money, and no price or limit that holds for all."""
    before, after = map(fold, clause_around(text, amount))
    clause = f"{before} {after}"
    if _THRESHOLD.search(before):
        return False
    if _PER_PERIOD.match(text, amount.end):
        clause = _BILLED.sub("", clause)
    elif not _PRICE.search(clause) and not _SERVICE.search(clause) and _PERSON.search(clause):
        return True
    return bool(_PAYMENT.search(clause))


def _is_public_link(link: str, is_echo: bool) -> bool:
    """Say whether a link is for everyone. A site that the customer gave may be their own."""
    path = link.split("//")[-1].partition("/")[2]
    if _PROFILE.match(path) or (is_echo and not (path and _DOCUMENTATION.search(link))):
        return False
    return not ID.search(path) or bool(_PUBLIC_PAGE.search(link))


def _lies_in(technical: re.Pattern[str], text: str, detail: Detail) -> bool:
    found = technical.finditer(text, max(0, detail.start - _REACH), detail.end + _REACH // 4)
    return any(match.start() <= detail.start < match.end() for match in found)
