"""Finding the values that a text gives as secrets: a name, a connector such as "is", a value.

A value may also come before the name, or alone in answer to a request for it.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from rejoinder.privacy.masking.markup import Span
from rejoinder.privacy.masking.passwords import (
    CLAUSE_END,
    CONTEXT_LENGTH,
    OWNED,
    QUOTES,
    password_at,
    passwords_after,
)
from rejoinder.privacy.masking.values import (
    Strength,
    has_unit,
    is_description,
    is_key,
    is_other_number,
    is_passphrase,
    is_placeholder,
    strength,
)
from rejoinder.text.languages import pattern, word_list
from rejoinder.text.tokens import lower_in_place

MAX_ANSWER_LENGTH = 160

# The name. The group that matches is the kind of secret.
_MAX_NAME_LENGTH = 30
_HINTS = word_list("masking.hints")
_ASCII_HINTS = [hint for hint in _HINTS if hint.isascii()]
_AMBIGUOUS_NAMES = word_list("masking.ambiguous_names")
_DOOR_CODE = (
    r"<masking.locks> ?<masking.code>s?"
    r"|<masking.code>(?= <masking.code_for> (?:\w{1,9} ){1,2}<masking.locks>\b)"
)
_NAME = pattern(
    r"(?:(?P<phrase><masking.phrase_names>)"
    r"|(?P<password><masking.password_names>|(?<![a-z])<masking.short_password_names>)"
    rf"|(?P<pin>(?:(?<![a-z])(?:{_DOOR_CODE})|(?<![a-z])<masking.pin_names>)<masking.code>?)"
    r"|(?P<cvv>(?<![a-z])<masking.cvv_names>)"
    r"|(?P<recovery><masking.recovery_names>)"
    r"|(?P<key><masking.key_names>))(?![a-z])"
)

# What connects the name to a value after it.
_IS = r"(?:<masking.is>\b)"
_CONNECTOR = pattern(
    r"(?i)(?:[ -](?:<masking.name_suffixes>|#)|<masking.unspaced_name_suffixes>)?"
    r"(?: <masking.new>| \([\w -]{1,20}\))?"
    # Which one it is: "for my account", "that you sent".
    r"(?:(?P<which> <masking.which>"
    rf"(?: (?!{_IS}|(?:<masking.conjunctions>|<masking.not_in_which>)\b)"
    rf"['\"]?[\w@.+'-]{{0,63}}\w['\"]?){{1,7}}?)(?= {_IS}| ?[:：]| <grammar.to> ))?"
    r"(?:(?P<passive> <masking.changed_to>\b)|(?P<to> <grammar.to>\b)"
    rf"|[ *]{{0,4}}(?P<verb>{_IS})(?: <masking.after_is>\b)?)?"
    r"(?:[ *\t]{0,4}(?:(?P<colon>[:：=])|(?P<dash>[-–—])(?= )))?"
    r"(?P<gap>(?:\*{1,2}(?=\s))?\s{0,12}+)"
)
_ASSIGNMENT = re.compile(rf"(?P<quote>\\?[{QUOTES}]\]?)?(?P<sign> ?(?:=>|[=:])|>)(?P<gap> *)")


# A value before the name.
_GIVEN_AS = pattern(
    r"(?i) <masking.given_as> (?:(?P<own><masking.given_owners>) |<masking.given_articles> )?"
    r"(?:[\w-]+ ){0,2}\Z"
)
_AS, _FOR = pattern(" <masking.as> "), pattern(" <masking.for>")
_LAST_VALUE = re.compile(
    rf"(?:(?<!\w)[{QUOTES}]([^{QUOTES}\n]{{4,60}})[{QUOTES}]|(?<!\S)\(?(\S+))\Z"
)
_ENDS_NAME = pattern(rf"{CLAUSE_END}|\?| (?i:<masking.after_name>)\b")

# PINs, keys and recovery codes.
_DIGITS = r"(?:\d{3,8}|\d(?:[ -]\d){2,7})(?![a-zA-Z\d])"
_NUMERIC_CODE = pattern(
    rf"[{QUOTES}*]{{0,2}}(\d{{3}}[ -]\d{{3}}(?![ -]?\d)|#?{_DIGITS}#?)"
    rf"(?: <grammar.and_or> ({_DIGITS}#?))?"
)
_KEY = re.compile(rf"\\?[{QUOTES}]?([\w~+/-]++(?>(?:\.[\w~+/-]++)*)={{0,2}})(?![(:@])", re.ASCII)
_RECOVERY_CODE = re.compile(
    r"(?:[-*•] |\d{1,2}[.)] )?(\d{4} \d{4}\b|[a-zA-Z\d]{4,32}+(?:-[a-zA-Z\d]{4,8}+){0,7})(?![\w-])"
)
_NEXT_CODE = pattern(r"[\s,;]{1,8}(?:<grammar.and> )?")
_ADDRESS = pattern(r"(?i)\b(?:<masking.addresses>|<masking.indian_places>)\b")
_TOWN = pattern(
    r"(?:,| [-–(]| <masking.in>) ?(?:(?P<known>(?i:<masking.indian_places>))|[A-Z][a-z]{3,20})\b"
)

# A question, and the answer to it. Unlike `sentences`, this ends "Your PIN?!" at the "?".
_SENTENCE = re.compile(r"[^.!?。？！\n]+[.!?。？！]?")
_HERE_IS = r"<masking.here_is>(?: \w+){2,4}\W?"
_REQUEST = pattern(rf"(?i)[?？:：]$|\b<masking.requests>|\b{_HERE_IS}$")
_OTHER_REQUEST = pattern("(?i)<masking.other_requests>")
_PLAIN_REQUEST = pattern(r"(?i)\b<masking.plain_requests>$")
_OPEN_END = pattern(rf"(?i)(?:[:：]|\b{_IS}|\b{_HERE_IS})\s*\Z")
_BEFORE_ANSWER = pattern(r"(?i)\s*(?:<masking.yes>\b[,.!]? )?(?:<masking.it_is> )?")
_BARE_DIGITS = re.compile(rf"(?<!\w){_DIGITS}")


def announced(text: str) -> Iterator[Span]:
    """Yield the spans of the secrets that the text itself introduces, in order."""
    position = 0
    for name in _names(text):
        if name.start() >= position:
            for span in _given_after(text, name) or _given_before(text, name, position):
                yield span
                position = span[1]


def answered(text: str, question: str) -> list[Span]:
    """Return the spans of the secrets in a short answer to a message that asked for them."""
    if len(text) > MAX_ANSWER_LENGTH * 2 or len(text.strip()) > MAX_ANSWER_LENGTH:
        return []
    if not _names(question):
        return []
    sentences = (sentence.strip() for sentence in _SENTENCE.findall(question))
    requests = " ".join(sentence for sentence in sentences if _REQUEST.search(sentence))
    asked = {name.lastgroup for name in _names(requests)}
    asks_for_more = bool(_OTHER_REQUEST.search(requests))
    if asked & {"password", "phrase", "key"} and not asks_for_more:
        opening = _BEFORE_ANSWER.match(text)
        assert opening  # All of it is optional.
        minimum = Strength.ORDINARY if _PLAIN_REQUEST.search(requests) else Strength.MIXED
        found = password_at(text, opening.end(), Strength.RANDOM if asked == {"key"} else minimum)
        if found and not text[found[0][1] :].strip(f"{QUOTES}.! \r\n"):
            return found
    # Where an order number or a postcode was asked for too, only the usual length is a PIN.
    lengths = {3, 4} if "cvv" in asked else set()
    if "pin" in asked:
        lengths |= {4} if asks_for_more else {4, 5, 6}
    return [
        number.span()
        for number in _BARE_DIGITS.finditer(text)
        if sum(map(str.isdigit, number[0])) in lengths and not is_other_number(text, *number.span())
    ]


def is_announcement(text: str) -> bool:
    """Say whether a message breaks off before a secret, as "Here is your new password:" does."""
    end = text[-2 * CONTEXT_LENGTH :]
    return bool(_names(end) and _OPEN_END.search(end))


@lru_cache(maxsize=8)  # Each message is read again as the next one's question.
def may_name_secret(text: str) -> bool:
    """Say, far more quickly than `_names`, whether a text could name a secret."""
    text = text.lower().replace("ping", " ")  # "shipping" is common, and holds no PIN.
    for hint in _ASCII_HINTS if text.isascii() else _HINTS:  # noqa: SIM110 (twice as quick as any)
        if hint in text:
            return True
    return False


def _names(text: str) -> list[re.Match[str]]:
    """Return the names of secrets in a text. Only the text around a hint is searched."""
    if not may_name_secret(text):
        return []
    text = lower_in_place(text)
    hints = _ASCII_HINTS if text.isascii() else _HINTS
    offsets = [found.start() for hint in hints if hint in text for found in re.finditer(hint, text)]
    names, position = [], 0
    for offset in sorted(offsets):
        position = max(position, offset - _MAX_NAME_LENGTH)
        while position <= offset:
            name = _NAME.search(text, position, offset + 2 * _MAX_NAME_LENGTH)
            if not name or name.start() > offset:
                position = offset + 1
            else:
                names.append(name)
                position = name.end()
    return names


def _given_after(text: str, name: re.Match[str]) -> list[Span]:
    before = text[max(0, name.start() - CONTEXT_LENGTH) : name.start()]
    connector = _CONNECTOR.match(text, name.end())
    assert connector  # All of it is optional.
    setting = _setting(text, name, before)
    if name.lastgroup == "key":
        return _key(text, name, setting or connector, before)
    if name.lastgroup == "recovery":
        return _recovery_codes(text, connector)
    if name.lastgroup in ("pin", "cvv"):
        return _pins(text, name, connector, before)
    return passwords_after(text, name, connector, setting, before)


def _given_before(text: str, name: re.Match[str], position: int) -> list[Span]:
    """Return the secret in "482913 is your verification code" or "I use … as my password"."""
    connector = _GIVEN_AS.search(text, max(position, name.start() - 40), name.start())
    if not connector or name.lastgroup == "key" or name[0] in _AMBIGUOUS_NAMES:
        return []
    end = connector.start()
    if not (found := _LAST_VALUE.search(text, max(position, end - CONTEXT_LENGTH), end)):
        return []
    span = found.span(found.lastindex or 0)
    value = text[slice(*span)]
    is_stated = connector["own"] and not _FOR.match(connector[0])
    if name.lastgroup not in ("password", "phrase"):
        return [span] if is_stated and re.fullmatch(r"\d{4,8}", value) else []
    if not _ENDS_NAME.match(text, name.end()) or is_placeholder(value):
        return []  # "as my password manager"
    if value.isdecimal():
        is_secret = is_stated and strength(value) and not is_other_number(text, *span)
    elif " " not in value and strength(value) >= Strength.MIXED:
        is_secret = is_stated or strength(value) == Strength.RANDOM or _AS.search(connector[0])
    else:
        is_secret = is_stated and found[1] and is_passphrase(value.split(), quoted=True)
    return [span] if is_secret else []


def _setting(text: str, name: re.Match[str], before: str) -> re.Match[str] | None:
    """Match the sign after a name that is code: `pwd=`, `DB_PASSWORD: ` or `"password": `."""
    sign = _ASSIGNMENT.match(text, name.end())
    if not sign:
        return None
    if sign["sign"] == ">":
        is_element = before.endswith("<") and "</" in text[sign.end() : sign.end() + 130]
        return sign if is_element and not sign["gap"] else None
    is_key_of_object = sign["quote"] and re.search(rf"[{QUOTES}][\w.-]*\Z", before)
    is_tight = sign["sign"] == "=" and not sign["gap"]
    return sign if is_key_of_object or is_tight or before.endswith("_") else None


def _pins(text: str, name: re.Match[str], connector: re.Match[str], before: str) -> list[Span]:
    is_connected = connector["verb"] or connector["colon"] or connector["passive"]
    if not is_connected and "\n" in connector["gap"]:
        return []
    number = _NUMERIC_CODE.match(text, connector.end())
    if not number:
        return password_at(text, connector.end(), Strength.MIXED) if is_connected else []
    is_postcode = name[0].startswith("pin") and _is_postcode(text, name, number, before)
    is_long_enough = len(number[1]) > 3 or name.lastgroup == "cvv" or is_connected
    if is_postcode or not is_long_enough or has_unit(text, number.end(1)):
        return []
    return [number.span(group) for group in (1, 2) if number[group]]


def _is_postcode(text: str, name: re.Match[str], number: re.Match[str], before: str) -> bool:
    """Say whether a PIN is India's postal code: six digits, beside an address or a town."""
    if len(number[1].replace(" ", "")) != 6:
        return False
    if _ADDRESS.search(before):
        return True
    if not (town := _TOWN.match(text, number.end())):
        return False
    is_code = "code" in text[name.start() : number.start()].lower() and not OWNED.search(before)
    return bool(town["known"]) or (is_code and not is_description(town[0].split()[-1]))


def _key(text: str, name: re.Match[str], connector: re.Match[str], before: str) -> list[Span]:
    key = _KEY.match(text, connector.end()) if connector.end() > name.end() else None
    if not key or not is_key(key[1]):
        return []
    # A URL may need its token to work, and a "token" or a "secret" may be anything.
    if name[0] == "token" and before.endswith(("?", "&")):
        return []
    is_connected = connector.re is _ASSIGNMENT or connector["verb"] or connector["colon"]
    is_long = len(key[1]) >= 20
    return [key.span(1)] if (is_long or is_connected) and _is_opaque(key[1]) else []


def _is_opaque(key: str) -> bool:
    """Say whether a key is no path, host or version. A long run of characters settles it."""
    longest = max(re.split(r"[./_-]", key), key=len)
    return (len(longest) >= 12 and is_key(longest)) or strength(key) == Strength.RANDOM


def _recovery_codes(text: str, connector: re.Match[str]) -> list[Span]:
    found: list[Span] = []
    position = connector.end()
    is_connected = connector["verb"] or connector["colon"]
    while is_connected and (code := _RECOVERY_CODE.match(text, position)):
        is_like_the_first = not found or len(code[1]) == found[0][1] - found[0][0]
        if len(code[1]) < 6 or not is_like_the_first or not re.search(r"\d", code[1]):
            break
        if code[1].isalnum() and not strength(code[1]):
            break
        found.append(code.span(1))
        gap = _NEXT_CODE.match(text, code.end())
        position = gap.end() if gap else code.end()
    return found
