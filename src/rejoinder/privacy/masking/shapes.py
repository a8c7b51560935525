"""Finding the secrets that their shape or position gives away.

Those are card numbers with their security codes, keys of a known form, and passwords in links and
commands.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from rejoinder.privacy.masking.markup import Span
from rejoinder.privacy.masking.values import is_key, is_other_number, is_placeholder
from rejoinder.text.languages import pattern

_MAY_HOLD_CARD = re.compile(r"\d\d(?:[\s.‐‑–-]{0,6}+\d){11}")
_DIGIT_GROUPS = re.compile(r"\d++(?>(?:[\s.‐‑–-]{1,6}+\d++)*)")
_DIGIT_GROUP = re.compile(r"\d+")
_ISSUED = re.compile(r"4\d{12}|3[068]\d{12}|3[47]\d{13}|(?:2[2-7]|35|[456]\d)\d{14}(?:\d{3})?")
_IBAN = re.compile(r"\b[a-zA-Z]{2}\d\d\D")
_NO_CARD_AFTER = pattern(
    r"(?i)(?:\b<cards.other_numbers>(?:\W{1,3}<cards.after_other_number>)*[^\w,.;!?]{0,4}"
    r"|\b[a-z]{2}\d\d [a-z]{4} |[+]|/\S*[/=])\Z"
)

_ANY_CARD = pattern(r"(?i)\b<cards.names>\b")
_CARD_IN_CLAUSE = pattern(r"(?i)\b<cards.names>\b[^\d.?!]*\Z")
_CARD_ANNOUNCED = pattern(
    r"(?i)\b<cards.names>\b(?:\W{1,3}<cards.before_number>\b){0,4}"
    r"(?:[\s:：#=.,\"“-]|<cards.unspaced_before_number>){0,6}\Z"
)
_CARD_ASKED = pattern(r"(?i)\b<cards.names>\b[^.?!\n]{0,30}(?:[?:？]|<cards.please>\W?)\s*\Z")
_OTHER_CARD = pattern(r"(?i)\b<cards.other_cards>\b")

_MONTH = r"<shapes.months>[a-z]{0,6}\.?"
_YEAR = r"(?:20)?\d\d(?!\d)"
_DATE = rf"(?:0?[1-9]|1[0-2]) ?[/.|-] ?{_YEAR}|{_MONTH} ?[ /-]'?{_YEAR}"
_EXPIRY = rf"\b(?:{_DATE}|(?:0[1-9]|1[0-2]) ?{_YEAR}|20\d\d[/-][01]\d\b)"
_WORDS = r"(?:[^\d$€£?!\[]|[34](?=[ -]<cards.digit>)){1,60}?"  # labels, and the holder's name
_CODE = r"(?P<code>\d{3,4})(?!\w)"
_LABELLED_DATE = rf"(?:<cards.expiry_starts>\w*\W{{1,3}})?(?:{_DATE})"
_EXPIRY_FOLLOWS = pattern(rf"(?i)[\s,;|]{{1,4}}{_LABELLED_DATE}(?![/.-]\d)")
_CODE_LAYOUTS = [
    pattern(rf"(?i){_WORDS}{_EXPIRY}(?![./-](?:20)?\d\d\b)(?P<gap>{_WORDS}){_CODE}"),
    pattern(rf"(?i)(?P<gap>[\s,;|(-]{{1,4}}<cards.code_labels>\W{{1,3}}){_CODE}"),
    pattern(rf"(?i)(?P<gap>{_WORDS}){_CODE}(?=[\s,;|/]{{1,4}}{_LABELLED_DATE})"),
]
_MAY_HOLD_EXPIRY = pattern("<cards.expiry_hints>")
_CODE_LABEL = pattern(r"(?i)\b<cards.code_labels>\b")
_EXPIRY_LABEL = pattern(r"(?i)\b<cards.expiry_labels>\b")
_NO_SENTENCE = pattern(r"\W*(?:(?:<cards.before_code>|[A-Z][\w.'-]*)\W+){0,4}")

# Each starts with a literal, which makes its search quick.
_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n){0,8}"
    r"(?>(?:[A-Z][\w-]{1,20}: [^\n]{0,100}\s{1,8}){0,4})"  # headers
    r"([A-Za-z\d+/=]{16,}+(?>(?:(?:\s|\\n){1,8}[A-Za-z\d+/=]{16,}+)*)"
    r"(?:(?:(?:\s|\\n){1,8}[A-Za-z\d+/=]{1,15}+){1,2}(?=(?:\s|\\n){0,8}-----END))?)"
)
_ISSUER_HINTS = ("eyJ", "k_live_", "k_test_", "sk-", "ghp_", "gho_", "_pat_", "glpat-", "xox")
_ISSUED_KEY = re.compile(
    r"(?<![\w/.-])(?:eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.|[sr]k_(?:live|test)_|sk-(?=[\w-]{0,20}\w{20})"
    r"|gh[po]_|github_pat_|glpat-|xox[abps]-)[\w-]{16,}+",
    re.ASCII,
)
_USER_INFO = re.compile(r"://[^\s/:<>\"]{0,100}+:([^\s/<>\"]{1,128})@[\w\[$<{]")
_CURL_USER = re.compile(
    r"curl [^\n]{0,200}?(?<= )(?:-u|--user) ['\"]?[^\s:]{1,100}+:([^\s'\"]{1,128}+)"
)
# The option that takes each program's password. After MySQL's "-p" and a space comes a database.
_PASSWORD_OPTIONS = {
    r"mysql\w{0,10}|mariadb(?:-\w{1,10})?|7za?|unrar": "-p",
    r"sshpass|mongo(?:sh|dump|restore|export|import)?|(?:docker|podman|az|oc) login": "-p ?",
    r"sqlcmd|bcp|mosquitto_[ps]ub|(?:un)?zip": "-P ?",
    r"redis-cli": "-a ",
    r"ldap(?:search|add|modify|whoami)": "-w ",
}
_MAY_HOLD_OPTION = re.compile(r" -[pPaw]")
_COMMAND = re.compile(
    r"\b(?:{})".format(
        "|".join(
            rf"(?:{program})(?:\.exe)?(?: (?!ssh\b)[^\s|;&]{{1,100}}+){{0,12}}? {option}"
            for program, option in _PASSWORD_OPTIONS.items()
        )
    )
    + r"""(?:'([^'\n]{1,128})'|"([^"\n]{1,128})"|(?!-)([^\s'"`;|]{1,128}+))"""
)
_PARAMETER = re.compile(
    r"(?i)[?&](?:amp;)?(?:\w{0,20}pass(?:word|wd|code)|pwd?|pass)=([^\s&#<>\"'“”‘’]{1,128}+)"
)


def card_numbers(text: str, question: str = "") -> list[Span]:
    """Return the spans of valid card numbers, and of mistyped ones that are given as cards."""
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
    """Yield the spans of the three or four digits that stand with a card and its expiry."""
    for _, end in [*cards, *_expiry_labels(text)]:
        for layout in _CODE_LAYOUTS:
            if not (match := layout.match(text, end)):
                continue
            code = match.span("code")
            is_bare = _NO_SENTENCE.fullmatch(match["gap"])
            is_joined = match["gap"] in ("/", "-", ",", ":")  # as in "12/28/123"
            is_labelled = _CODE_LABEL.search(match["gap"])
            if (is_bare or is_labelled) and (is_joined or not is_other_number(text, *code)):
                yield code
                break


def keys(text: str) -> Iterator[Span]:
    """Yield the spans of private keys, and of the tokens whose prefix names their issuer."""
    if "PRIVATE KEY" in text:
        yield from (block.span(1) for block in _KEY_BLOCK.finditer(text))
    if any(hint in text for hint in _ISSUER_HINTS):
        yield from (key.span() for key in _ISSUED_KEY.finditer(text) if is_key(key[0]))


def command_passwords(text: str) -> Iterator[Span]:
    """Yield the spans of the passwords that commands take as options, as in "mysql -p…"."""
    for command in _COMMAND.finditer(text) if _MAY_HOLD_OPTION.search(text) else ():
        start, end = command.span(command.lastindex or 0)
        value = text[start:end].rstrip(".,)") if text[start - 1] not in "'\"" else text[start:end]
        if len(value) >= 4 and not is_placeholder(value) and not is_placeholder(f"p{value}"):
            yield start, start + len(value)


def link_passwords(text: str) -> Iterator[Span]:
    """Yield the spans of passwords in "//user:…@host", "curl -u user:…" and "?password=…"."""
    if "://" in text:
        for link in _USER_INFO.finditer(text):
            is_port = re.match(r"\d{1,5}[?,;]", link[1])  # as in "//host:80?to=ana@example.com"
            if not is_port and not is_placeholder(unquote(link[1])):
                yield link.span(1)
    if "curl " in text:
        yield from (u.span(1) for u in _CURL_USER.finditer(text) if not is_placeholder(u[1]))
    if "=" in text:
        for parameter in _PARAMETER.finditer(text):
            value = parameter[1].rstrip(".,;)")
            if len(value) >= 4 and not is_placeholder(unquote(value)):
                yield parameter.start(1), parameter.start(1) + len(value)


def _expiry_labels(text: str) -> Iterator[Span]:
    """Yield each "expiry" that belongs to a card whose number is cut short, or was sent before."""
    for label in _EXPIRY_LABEL.finditer(text) if _MAY_HOLD_EXPIRY.search(text) else ():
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
    """Check issuer, length and Luhn's digit. The last alone would pass one number in ten."""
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
