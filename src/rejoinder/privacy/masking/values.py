"""Telling from a value alone whether it could be a secret, and how much it looks like one."""

import re
from enum import IntEnum
from http import HTTPStatus

from rejoinder.text.languages import pattern, word_list, word_set
from rejoinder.text.lexicon import EVERYDAY_WORDS, FUNCTION_WORDS

PARTICIPLE_ENDINGS = word_list("masking.participle_endings")
MAX_READ_LENGTH = 200  # A long value's start tells what it is, and keeps each test quick.


class Strength(IntEnum):
    """How much a value looks like a secret."""

    NEVER = 0  # "$PASSWORD", "OAuth2", "smtp.example.com:587"
    ORDINARY = 1  # "sunshine", "4031", "E4031"
    MIXED = 2  # "hunter2", "Blue!sky"
    RANDOM = 3  # "x9k2mq"


_PLACEHOLDER = pattern(
    r"(?i:[\W_xy]+$|<masking.placeholders>$)"
    r"|.*(?:\*{3}|•{3}|\.{3}|…)|[<\[{(]\D*$|\$(?:[{(]|[A-Z_][A-Z_\d]*$|[a-z_]+$)|%(?:\w+%|\(|s$)"
    r"|.*\[(?:code|card)|\[[\]\"'{]|\{[}\"']"
)
# Protocols and products. With a version, their names look like passwords.
_TECHNOLOGIES = (
    r"x?oauth|openid|saml|ntlm|kerberos|gssapi|ldaps?|fido|u2f|[th]otp|(?:start)?tls|ssl|ssh|s?ftp"
    r"|https?|imaps?|pop|smtps?|ipv|tcp|udp|wpa|wep|sha|md|cram|scram|aes|rsa"
    r"|ed25519|pbkdf|pkcs|argon|bcrypt"
    r"|base|utf|(?:iso|rfc|kb|aadsts|err|error|port)-?\d*|win(?:dows)?|mac(?:os)?|osx|ios|android|linux"
    r"|ubuntu|debian|(?:ms|o|m)365|office|microsoft|outlook|exchange|google|gmail"
    r"|yahoo|icloud|itunes|iphone|ipad|chrome|firefox|safari|thunderbird|1password|lastpass"
    r"|keepass(?:xc)?|bitwarden|keychain|authenticator|auth(?=0)|okta|paypal|python|java|php|mysql"
)
_VERSION = r"-?[vV]?(?!123)(?:\d{1,3}|20[012]\d)(?:\.\d+)*[A-Za-z]{0,6}"
_TERM = pattern(
    rf"""(?x)(?:(?i:{_TECHNOLOGIES})(?:{_VERSION})?(?:[-/+][A-Za-z][\w.]*)*
    | .*\w://.* | (?i:www\.|mailto:|about:).*                               # a link
    | [\w.+-]+@[\w.-]+\.[a-zA-Z]{{2,}}                                      # an e-mail address
    | [\w-]+(?:\.[\w-]+)*\.(?:[a-z]{{2,7}}|p12|7z|sqlite3)(?:[:/].*)?       # a host or a file
    | [a-z][\w-]*:\d{{2,5}}                                                 # a host and its port
    | [a-z_]\w*(?:\.[a-z_]\w*)+[(\[].* | [a-z_]\w*(?:\.[a-z_]\w*){{2,}}     # code, or a setting
    | [a-z_]+\.[a-zA-Z_]+ | \w+\((?:\)|["'$].*|\d+\))? | [A-Z]+(?:[_-][A-Z\d]+)+
    | --?[a-z][a-z-]*(?:=.*)? | [a-zA-Z_.-]+=.{{2,}}                        # an option
    | (?:~|\.{{1,2}}|%\w+%|[A-Z]:)?[/\\][\w.]+[/\\].*                       # a path
    | (?:[A-Za-z&]+\d?(?:-?>|[→\\]))+[A-Za-z&]*\d? | [a-z]+(?:/\w+)+        # a way through menus
    | [A-Za-z]*\d+(?:\.\d+)+[a-z]*\d* | [(+]?\d+(?:[:./)-]+\d+)+            # a version, date or IP
    | \d{{4}}-\d\d-\d\dT.* | 0x[\da-fA-F]+ | \#\d+                          # a time, an error code
    | \d{{1,3}}(?i:%|\+|x|fa|-[a-z]+|<masking.small_number_suffixes>)
    )""",
)
_DESCRIPTION = pattern(
    "<masking.descriptions>|<masking.verb_stems><masking.stem_endings>?|<masking.surroundings>"
)
_INFLECTED = pattern("<masking.inflections>")
_FOREIGN_INFLECTED = pattern("<masking.foreign_inflections>")
_PHRASE_OPENERS = word_set("masking.phrase_openers")
_ABBREVIATION = re.compile(r"[A-Z]+\d+")
_SYMBOL = re.compile(r"\w[!@#$%^&*+=?]+\w|\w[(\[{<]\w{2,}[)\]}>]|^[!@#$%^&]|[@#$%^&]$")
_SWITCH = re.compile(r"(?<=\d)[^\W\d]|(?<=[^\W\d])\d|(?<=[a-z])[A-Z](?![a-z]{2})")


_NUMBER_LABEL = pattern(
    r"(?i)(?:\b<masking.number_labels>\b(?:\W{1,3}<masking.after_number_label>\b){0,2}\W{0,3}"
    r"|[#$€£+]|\w[./:=-]|\d,|\b\d{3}\)? )\Z"
)
_NUMBER_UNIT = pattern(r"[.,/:-]\d| \d{3}[ -]\d| ?[%€£$]|(?i: <masking.units>\b)")
_HTTP_ERRORS = tuple(f"{code} {code.phrase.lower()}" for code in HTTPStatus if code >= 400)


def strength(value: str) -> Strength:
    """Rate a value that has no spaces in it."""
    value = value[:MAX_READ_LENGTH]
    if len(value) < 4 or is_placeholder(value) or _TERM.fullmatch(value):
        return Strength.NEVER
    if _ABBREVIATION.fullmatch(value):
        return Strength.ORDINARY
    switches = len(_SWITCH.findall(value)) + bool(_SYMBOL.search(value))
    if switches >= 3 or (switches == 2 and len(value) >= 8):
        return Strength.RANDOM
    has_digit = re.search(r"\d", value) and not value.isdecimal()
    return Strength.MIXED if has_digit or _SYMBOL.search(value) else Strength.ORDINARY


def is_placeholder(value: str) -> bool:
    """Say whether a value stands in for a secret, as "****" and "<your password>" do."""
    return bool(_PLACEHOLDER.match(value[:MAX_READ_LENGTH]))


def is_key(value: str) -> bool:
    """Say whether a value looks machine-made."""
    return len(value) >= 8 and len(_SWITCH.findall(value)) >= 2 and not is_placeholder(value)


def is_description(word: str, *, english: bool = True) -> bool:
    """Say whether a word talks about a password, as "expired" and "the" do."""
    word = word.lower()
    return (
        word in FUNCTION_WORDS
        or word in EVERYDAY_WORDS
        or bool(_DESCRIPTION.fullmatch(word) or _TERM.fullmatch(word))
        or _is_inflected(word, english)
    )


def is_passphrase(
    words: list[str], *, english: bool = True, expected: bool = False, quoted: bool = False
) -> bool:
    """Say whether these words are the secret itself, not a remark about it.

    A quarter of them may be words of such remarks, as in "correct horse battery staple". Where a
    phrase is `expected` or `quoted` it may be a sentence, so everyday words don't count.
    """
    words = [word.lower().strip(".,!") for word in words]
    remarks = [word for word in words if is_description(word, english=english)]
    everyday = sum(word in FUNCTION_WORDS or word in EVERYDAY_WORDS for word in remarks)
    if quoted and len(words) >= 4:
        return len(remarks) - everyday <= len(words) / 4
    expected |= quoted
    opening = words[1] if expected and words[1:] and words[0] in _PHRASE_OPENERS else words[0]
    if opening in FUNCTION_WORDS or _is_inflected(opening, english):
        return False
    if opening.endswith(PARTICIPLE_ENDINGS) and is_description(opening):
        return False
    if not expected:
        return len(remarks) <= len(words) / 4
    return len(remarks) - everyday <= len(words) / 4 and everyday < len(words) * 0.8


def is_other_number(text: str, start: int, end: int) -> bool:
    """Say whether the words around a number make it an order, an amount, an error or the like."""
    is_labelled = _NUMBER_LABEL.search(text, max(0, start - 30), start)
    return bool(is_labelled or has_unit(text, end))


def has_unit(text: str, end: int) -> bool:
    """Say whether the number that ends here counts something, goes on, or is an HTTP error."""
    if _NUMBER_UNIT.match(text, end):
        return True
    status = re.sub(r"\W+", " ", text[max(0, end - 3) : end + 40]).lower()
    return status.replace("ised", "ized").startswith(_HTTP_ERRORS)


def _is_inflected(word: str, english: bool) -> bool:
    return bool(_INFLECTED.fullmatch(word) or (not english and _FOREIGN_INFLECTED.fullmatch(word)))
