"""Finding the values that a text gives as secrets: a secret's name, a link such as "is", a value.

One rule decides: the less a value looks like a secret, the more plainly it must be given.

    The text           as in                   and takes a value that looks at least
    states it          my password is …        ordinary: sunshine, or several such words
    suggests it        I tried password …      mixed: hunter2
    only mentions it   Invalid password: …     random: x9k2mq

Placeholders, technical terms and remarks such as "expired" are never taken.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from rejoinder.privacy.masking.markup import Span
from rejoinder.privacy.masking.values import (
    Look,
    has_unit,
    is_description,
    is_key,
    is_other_number,
    is_passphrase,
    is_placeholder,
    look,
)
from rejoinder.privacy.masking.vocabulary import CONJUNCTION, HINTS, INDIAN_PLACES, IS, NAMES, OWNER

MAX_ANSWER_LENGTH = 160
CONTEXT_LENGTH = 60

_HINTS = HINTS.split()
_ASCII_HINTS = [hint for hint in _HINTS if hint.isascii()]
_MAX_NAME_LENGTH = 30
_NAME = re.compile(
    "(?:{})(?![a-z])".format("|".join(f"(?P<{kind}>{name})" for kind, name in NAMES.items()))
)

_QUOTES = "\"'“”‘’«»„「」`"
_NEW = r"(?:new|old|temp\w{0,6}|provis\w{1,6}|provvis\w{1,6}|actu[ae]l\w{0,2}|nuev[oa]|nu?ov[oa])"
_HERE_IS = r"here(?: is|['’]s)"
_LINK = re.compile(
    r"(?i)(?:[ -](?:number|code|nummer|код|no\.|#)|[码碼])?"
    rf"(?: {_NEW}| \([\w -]{{1,20}}\))?"
    # Which one it is: "for my account", "that you sent".
    r"(?:(?P<which> (?:for|on|of|to|that|i|you|we|für|pour|para|de|del|du|do|da|от|для)"
    rf"(?: (?!{IS}|(?:{CONJUNCTION}|error|version|code)\b)['\"]?[\w@.+'-]{{0,63}}\w['\"]?){{1,7}}?)"
    rf"(?= (?:{IS})| ?[:：]| to ))?"
    r"(?:(?P<passive>(?: has been| was| is)(?: now)? (?:(?:re)?set|changed) to)\b|(?P<to> to)\b"
    rf"|[ *]{{0,4}}(?P<verb>{IS})(?: (?:now|still|just|simply|either|as follows)\b)?)?"
    r"(?:[ *\t]{0,4}(?:(?P<colon>[:：=])|(?P<dash>[-–—])(?= )))?"
    r"(?P<gap>(?:\*{1,2}(?=\s))?\s{0,12}+)"
)
_ASSIGNMENT = re.compile(rf"(?P<quote>\\?[{_QUOTES}]\]?)?(?P<sign> ?(?:=>|[=:])|>)(?P<gap> *)")
_LATE_LINK = re.compile(r"(?i)(?:[.,:!]|\b(?:is|it['’]?s|use)) {1,2}(?=\S)")
_OTHER_NAME = re.compile(
    r"(?i)\b(?:order|id|error|ref(?:erence)?|code|number|ticket|serial|version|model|network)\b"
    r"|\b(?:user ?name|user|login|account|name|server|host)(?: is|:)"
)

# What comes before the name.
_OWNED = re.compile(rf"(?i)\b(?:{OWNER}) (?:[\w'-]+ ){{0,2}}(?:\w+-?)?\Z")
_FIELD = re.compile(
    r"(?i)(?:^|[\n,;|(/.!]|  )[\W\d]*"
    rf"(?:(?:{_NEW}|wi-?fi|wlan|admin|root|app|account|login|e?-?mail|db|neues)[ -]){{0,2}}\Z"
)
_CREDENTIALS = re.compile(
    r"(?i)\b(?:user ?(?:name)?|login|e-?mail|account|benutzer\w*|usuario)\b[\s:=]+(?:is )?"
    r"\S+[\s,;/]+(?:and )?\Z"
)
_USED = re.compile(
    rf"(?i)(?:\b(?:with|us(?:e|ed|ing)|tr(?:y|ied)|typed?|enter(?:ed)?) (?:(?:{OWNER}) )?"
    rf"|\b{_NEW} |(?:^|[.,!?] |{_HERE_IS} )(?:my|your|the) |--)\Z"
)
_HANDED_OVER = re.compile(
    rf"(?i)\b(?:{_HERE_IS}|{_NEW}|(?:have|['’]ve) (?:reset|changed)) (?:\w+ ){{0,2}}\Z"
)
_CHANGED = re.compile(r"(?i)\b(?:chang|updat|(?:re)?set)\w{0,4} (?:(?!from)\w+ ){0,3}\Z")
_SUPPOSED = re.compile(
    r"(?i)\b(?:if|whether|when|once|unless|until|an?|any|no|each|every|which|what|default|or"
    r"|wenn|ob|oder|si|se|ou) (?:[\w'-]+ ){0,2}\Z"
)
_REPORTED = re.compile(
    r"(?i)\b(?:wrong|bad|invalid|incorrect|missing|expired|failed|normal|encrypted|forgot\w*) \Z"
)
_ADDRESS = re.compile(
    rf"(?i)\b(?:address|road|street|nagar|district|deliver\w*|postal|{INDIAN_PLACES})\b"
)
_GIVEN_AS = re.compile(
    r"(?i) (?:is|was|as|for|ist|als|es|como|est|comme) (?:(?P<own>my|your|our|ihre?|meine?|mi|tu|su"
    r"|mon|votre) |the |an? )?(?:[\w-]+ ){0,2}\Z"
)
_LAST_VALUE = re.compile(
    rf"(?:(?<!\w)[{_QUOTES}]([^{_QUOTES}\n]{{4,60}})[{_QUOTES}]|(?<!\S)\(?(\S+))\Z"
)

# What comes after the link.
_QUOTED = re.compile(
    rf"\\?(?:[{_QUOTES}]|\*{{1,2}}) ?(?=\w|[^\s{_QUOTES}*]\w)([^\n]{{1,200}}?) ?\\?"
    rf"(?:[{_QUOTES}]|\*{{1,2}})(?![a-zA-Z\d])"
)
_TOKEN = re.compile(r"(?:(?![&;,][a-zA-Z_ ]{2,20}=|</)[^\s\u3000-\u9fff\uac00-\ud7af，]){1,128}")
_CLAUSE_END = re.compile(
    rf"[ \t]*(?:[\r\n]|\Z)|[.,;!)](?!\w)|[。，]|です| [-–—(]"
    rf"| (?i:{CONJUNCTION}|for now|please)\b"
)
_ENDS_NAME = re.compile(rf"{_CLAUSE_END.pattern}|\?| (?i:for|on|to|at|in|now|since|here|too)\b")
_TOWN = re.compile(rf"(?:,| [-–(]| in) ?(?:(?P<known>(?i:{INDIAN_PLACES}))|[A-Z][a-z]{{3,20}})\b")
_WORD = r"[^\W_]{1,30}(?:['’][a-z]{1,2})?"
_PHRASE = re.compile(rf"{_WORD}(?:[ _-]{_WORD}){{0,23}}?(?={_CLAUSE_END.pattern})")
_APP_PASSWORD = re.compile(r"(?<![\w-])[a-z]{4}([ -])[a-z]{4}\1[a-z]{4}\1[a-z]{4}(?![\w-])")
_DIGITS = r"(?:\d{3,8}|\d(?:[ -]\d){2,7})(?![a-zA-Z\d])"
_NUMERIC_CODE = re.compile(
    rf"[{_QUOTES}*]{{0,2}}(\d{{3}}[ -]\d{{3}}(?![ -]?\d)|#?{_DIGITS}#?)"
    rf"(?: (?:or|and) ({_DIGITS}#?))?"
)
_KEY = re.compile(rf"\\?[{_QUOTES}]?([\w~+/-]++(?>(?:\.[\w~+/-]++)*)={{0,2}})(?![(:@])", re.ASCII)
_RECOVERY_CODE = re.compile(
    r"(?:[-*•] |\d{1,2}[.)] )?(\d{4} \d{4}\b|[a-zA-Z\d]{4,32}+(?:-[a-zA-Z\d]{4,8}+){0,7})(?![\w-])"
)
_NEXT_IN_LIST = re.compile(rf"[{_QUOTES}]?(?:,? (?:and|or|und|oder|et|ou|[yoe&/]) |[,;] )")
_NEXT_CODE = re.compile(r"[\s,;]{1,8}(?:and )?")
_PLURAL = re.compile(r"(?:words|codes|pins|[ñnh]as|wörter|mots de passe)$")

# A question, and the answer to it.
_SENTENCE = re.compile(r"[^.!?。？！\n]+[.!?。？！]?")
_REQUEST = re.compile(
    r"(?i)[?？:：]$|\b(?:please|need|provide|enter|confirm|tell|give|send|bitte|favor|is$"
    rf"|{_HERE_IS}(?: \w+){{2,4}}\W?$)|请"
)
_OTHER_REQUEST = re.compile(
    r"(?i)order|zip|post ?code|phone|user ?name|\bid\b|account n|bestell|pedido|commande|订单"
    r"|error|version|which|method"
)
_PLAIN_REQUEST = re.compile(
    r"(?i)\b(?:what|here)(?: is|['’]s) (?:your|my|the) (?:\w+ )?pass ?(?:word|phrase)\W*$"
    r"|\b(?:my|your) (?:\w+ )?pass ?(?:word|phrase) is:?$"
)
_OPEN_END = re.compile(rf"(?i)(?:[:：]|\b(?:{IS})|\b{_HERE_IS}(?: \w+){{2,4}}\W?)\s*\Z")
_BEFORE_ANSWER = re.compile(r"(?i)\s*(?:(?:sure|yes|ok|okay)\b[,.!]? )?(?:it['’]?s |it is )?")
_BARE_DIGITS = re.compile(rf"(?<!\w){_DIGITS}")


def announced(text: str) -> Iterator[Span]:
    """Yield the places of the secrets that the text itself introduces, in order."""
    position = 0
    for name in _names(text):
        if name.start() >= position:
            for span in _given_after(text, name) or _given_before(text, name, position):
                yield span
                position = span[1]


def answered(text: str, question: str) -> list[Span]:
    """Return the places of the secrets in a short answer to a message that asked for them."""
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
        least = Look.ORDINARY if _PLAIN_REQUEST.search(requests) else Look.MIXED
        found = _password(text, opening.end(), Look.RANDOM if asked == {"key"} else least)
        if found and not text[found[0][1] :].strip(f"{_QUOTES}.! \r\n"):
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


@lru_cache(maxsize=8)  # A question was, a moment ago, the text.
def may_name_secret(text: str) -> bool:
    text = text.lower().replace("ping", " ")  # "shipping" is common, and holds no PIN.
    for hint in _ASCII_HINTS if text.isascii() else _HINTS:  # noqa: SIM110 (twice as quick as any)
        if hint in text:
            return True
    return False


def _names(text: str) -> list[re.Match[str]]:
    """Return each place where a secret is named. Only the text around a hint is searched."""
    if not may_name_secret(text):
        return []
    text = text.replace("İ", "i").lower()  # Its lower case alone is longer, and would shift places.
    hints = _ASCII_HINTS if text.isascii() else _HINTS
    places = [found.start() for hint in hints if hint in text for found in re.finditer(hint, text)]
    names, position = [], 0
    for place in sorted(places):
        position = max(position, place - _MAX_NAME_LENGTH)
        while position <= place:
            name = _NAME.search(text, position, place + 2 * _MAX_NAME_LENGTH)
            if not name or name.start() > place:
                position = place + 1
            else:
                names.append(name)
                position = name.end()
    return names


def _given_after(text: str, name: re.Match[str]) -> list[Span]:
    before = text[max(0, name.start() - CONTEXT_LENGTH) : name.start()]
    link = _LINK.match(text, name.end())
    assert link  # All of it is optional.
    setting = _setting(text, name, before)
    if name.lastgroup == "key":
        return _key(text, name, setting or link, before)
    if name.lastgroup == "recovery":
        return _recovery_codes(text, link)
    if name.lastgroup in ("pin", "cvv"):
        return _pins(text, name, link, before)
    if name[0] == "pass" and not (setting or _FIELD.search(before) or _CREDENTIALS.search(before)):
        return []  # a boarding pass
    if setting:
        return _literal(text, setting.end())
    return _passwords(text, name, link, before) or _given_later(text, name, before)


def _given_before(text: str, name: re.Match[str], position: int) -> list[Span]:
    """Return the secret in "482913 is your verification code" or "I use … as my password"."""
    link = _GIVEN_AS.search(text, max(position, name.start() - 40), name.start())
    if not link or name.lastgroup == "key" or name[0] == "pass":
        return []
    found = _LAST_VALUE.search(text, max(position, link.start() - CONTEXT_LENGTH), link.start())
    if not found:
        return []
    span = found.span(found.lastindex or 0)
    value = text[slice(*span)]
    is_stated = link["own"] and not link[0].startswith(" for")
    if name.lastgroup not in ("password", "phrase"):
        return [span] if is_stated and re.fullmatch(r"\d{4,8}", value) else []
    if not _ENDS_NAME.match(text, name.end()) or is_placeholder(value):
        return []  # "as my password manager"
    if value.isdecimal():
        is_secret = is_stated and look(value) and not is_other_number(text, *span)
    elif " " not in value and look(value) >= Look.MIXED:
        is_secret = is_stated or look(value) == Look.RANDOM or " as " in link[0]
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
    is_key_of_object = sign["quote"] and re.search(rf"[{_QUOTES}][\w.-]*\Z", before)
    is_tight = sign["sign"] == "=" and not sign["gap"]
    return sign if is_key_of_object or is_tight or before.endswith("_") else None


def _literal(text: str, start: int) -> list[Span]:
    """Return a setting's value, unless it is a placeholder, an expression or a switch."""
    start, end, _ = _value(text, start)
    words = text[start:end].split()
    if len(words) == 1 and look(words[0]) and not is_description(words[0]):
        return [(start, end)]
    is_phrase = len(words) > 1 and not is_placeholder(text[start:end])
    return [(start, end)] if is_phrase and is_passphrase(words, quoted=True) else []


def _passwords(text: str, name: re.Match[str], link: re.Match[str], before: str) -> list[Span]:
    least = _least_look(name, link, before)
    if least is None:
        return []
    is_english = name[0].startswith(("passw", "pw")) and name[0] != "passwort"
    expects_phrase = name.lastgroup == "phrase" or bool(link["verb"] and link["colon"])
    found = _password(text, link.end(), least, english=is_english, expected=expects_phrase)
    if found and not link["verb"] and not expects_phrase and _is_heading(text, link, found[0]):
        return []
    while found and _PLURAL.search(name[0]) and (gap := _NEXT_IN_LIST.match(text, found[-1][1])):
        if not (another := _password(text, gap.end(), Look.MIXED)):
            break
        found += another
    return found


def _least_look(name: re.Match[str], link: re.Match[str], before: str) -> Look | None:
    """Return the least that a value must look like a secret here, or None if none is given."""
    is_label = link["colon"] and not link["verb"]
    is_general = bool(_PLURAL.search(name[0])) or (link["which"] or "").count(" ") > 3
    if name[0] == "clave" and before.lower().endswith("la "):
        is_general = True  # "La clave es esperar": the key is to wait.
    if link["verb"] or link["passive"]:
        return Look.MIXED if is_general or _SUPPOSED.search(before) else Look.ORDINARY
    if not is_label and link["gap"] != " ":
        return None  # another line or column, or one word such as "password_reset_2"
    if _REPORTED.search(before):
        return Look.RANDOM
    if is_label:
        is_field = _FIELD.search(before) or _CREDENTIALS.search(before) or _OWNED.search(before)
        return Look.ORDINARY if is_field and not is_general else Look.MIXED
    if link["to"]:
        is_quoted = _QUOTED.match(link.string, link.end())  # Or else it may be "to continue".
        return (Look.ORDINARY if is_quoted else Look.MIXED) if _CHANGED.search(before) else None
    is_used = _CREDENTIALS.search(before) or _USED.search(before)
    return Look.MIXED if is_used or (link["dash"] and _FIELD.search(before)) else Look.RANDOM


def _is_heading(text: str, link: re.Match[str], value: Span) -> bool:
    """Say whether the words after "Password:" are a title or a list's next line, not a secret."""
    words = text[slice(*value)]
    if text[value[0] - 1] in _QUOTES or look(words.split()[0]) == Look.RANDOM:
        return False
    if " " in words:
        return words != words.lower()
    is_alone = _CLAUSE_END.match(text, value[1]) and not (words.istitle() and words.isalpha())
    return "\n" in link["gap"] and not is_alone


def _password(
    text: str, start: int, least: Look, *, english: bool = True, expected: bool = False
) -> list[Span]:
    """Return the place of the password that starts here, if it has at least that look."""
    start, end, is_quoted = _value(text, start)
    value = text[start:end]
    if not value or is_placeholder(value) or (not is_quoted and text.startswith(":", end)):
        return []
    if " " not in value and look(value) >= max(least, Look.MIXED):
        return [(start, end)]
    if least > Look.ORDINARY:
        return []
    if not is_quoted:
        if value.isdecimal():
            return [(start, end)] if look(value) and _ends_number(text, end) else []
        if value.isupper() and look(value) and not value.rstrip("!").isalpha():
            return [(start, end)]  # "ABC123"
        phrase = _PHRASE.match(text, start)
        if not phrase or phrase.end() < start + len(value.rstrip("!")):
            return []
        end, value = phrase.end(), phrase[0]
    words = re.split(r"[ _-]+", value)
    if len(value) < 4 or (" " not in value and not look(value)) or re.fullmatch(r"\w+-\w+", value):
        return []
    is_secret = is_passphrase(words, english=english, expected=expected, quoted=is_quoted)
    return [(start, end)] if is_secret else []


def _ends_number(text: str, end: int) -> bool:
    return not has_unit(text, end) and not re.match(r" \d", text[end : end + 2])


def _value(text: str, start: int) -> tuple[int, int, bool]:
    """Return the place of the quotation or the word that starts here, and whether it is quoted."""
    if quoted := _QUOTED.match(text, start):
        return *quoted.span(1), True
    token = _TOKEN.match(text, start)
    value = token[0].rstrip(f"{_QUOTES}*.,;:)]?") if token else ""
    for opening, closing in ("()", "[]"):  # Its own bracket, as against one around the remark.
        is_open = value.count(opening) > value.count(closing)
        if is_open and text.startswith(closing, start + len(value)):
            value += closing
    opening_quotes = len(value) - len(value.lstrip(_QUOTES))
    return start + opening_quotes, start + len(value), False


def _given_later(text: str, name: re.Match[str], before: str) -> list[Span]:
    """Return a random value soon after "here is your new password", or an app password nearby."""
    start, end = name.end(), name.end() + 2 * CONTEXT_LENGTH
    for link in _LATE_LINK.finditer(text, start, end) if _HANDED_OVER.search(before) else ():
        if _OTHER_NAME.search(text, start, link.end()):
            break
        if found := _password(text, link.end(), Look.RANDOM):
            return found
    for groups in _APP_PASSWORD.finditer(text, start, end):
        words = groups[0].split(groups[1])
        is_unpronounceable = re.search(r"[^aeiouy -]{3}", groups[0])
        if is_unpronounceable and len(set(words)) == 4 and not any(map(is_description, words)):
            return [groups.span()]
    return []


def _pins(text: str, name: re.Match[str], link: re.Match[str], before: str) -> list[Span]:
    is_linked = link["verb"] or link["colon"] or link["passive"]
    if not is_linked and "\n" in link["gap"]:
        return []
    number = _NUMERIC_CODE.match(text, link.end())
    if not number:
        return _password(text, link.end(), Look.MIXED) if is_linked else []
    is_postcode = name[0].startswith("pin") and _is_postcode(text, name, number, before)
    is_long_enough = len(number[1]) > 3 or name.lastgroup == "cvv" or is_linked
    if is_postcode or not is_long_enough or has_unit(text, number.end(1)):
        return []
    return [number.span(group) for group in (1, 2) if number[group]]


def _is_postcode(text: str, name: re.Match[str], number: re.Match[str], before: str) -> bool:
    """Say whether a PIN is India's postal code: six digits, beside an address or a town."""
    if len(number[1].replace(" ", "")) != 6:
        return False
    town = _TOWN.match(text, number.end())
    if not town or _ADDRESS.search(before):
        return bool(_ADDRESS.search(before))
    is_code = "code" in text[name.start() : number.start()].lower() and not _OWNED.search(before)
    return bool(town["known"]) or (is_code and not is_description(town[0].split()[-1]))


def _key(text: str, name: re.Match[str], link: re.Match[str], before: str) -> list[Span]:
    key = _KEY.match(text, link.end()) if link.end() > name.end() else None
    if not key or not is_key(key[1]):
        return []
    # A link may need its token to work, and a "token" or a "secret" may be anything.
    if name[0] == "token" and before.endswith(("?", "&")):
        return []
    is_linked = link.re is _ASSIGNMENT or link["verb"] or link["colon"]
    is_long = len(key[1]) >= 20
    return [key.span(1)] if (is_long or is_linked) and _is_opaque(key[1]) else []


def _is_opaque(key: str) -> bool:
    """Say whether a key is no path, host or version. A long run of characters settles it."""
    longest = max(re.split(r"[./_-]", key), key=len)
    return (len(longest) >= 12 and is_key(longest)) or look(key) == Look.RANDOM


def _recovery_codes(text: str, link: re.Match[str]) -> list[Span]:
    found: list[Span] = []
    position = link.end()
    while (link["verb"] or link["colon"]) and (code := _RECOVERY_CODE.match(text, position)):
        is_like_the_first = not found or len(code[1]) == found[0][1] - found[0][0]
        if len(code[1]) < 6 or not is_like_the_first or not re.search(r"\d", code[1]):
            break
        if code[1].isalnum() and not look(code[1]):
            break
        found.append(code.span(1))
        gap = _NEXT_CODE.match(text, code.end())
        position = gap.end() if gap else code.end()
    return found
