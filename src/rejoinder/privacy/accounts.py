"""Finding what leads into one person's account: usernames, voucher codes and private links.

Their shape alone does not give them away, so they are found by the words around them.
"""

import re

from rejoinder.privacy.details import Detail, clause_around, is_product_name
from rejoinder.privacy.masking.values import PARTICIPLE_ENDINGS, is_description, strength
from rejoinder.text.languages import pattern
from rejoinder.text.lexicon import FUNCTION_WORDS
from rejoinder.text.tokens import fold, lower_in_place

_MAY_NAME_ACCOUNT = pattern(
    r"(?<![a-z])(?=<usernames.labels>|<usernames.accounts>|<usernames.sure_cues>|<usernames.cues>)"
)
_ACCOUNT = pattern(
    r"(?i)(?:(?P<plainly><usernames.labels>(?: <usernames.label_is>:?|:)|<usernames.sure_cues>)"
    r"|<usernames.accounts>(?: ?<usernames.after_account>)?(?: <usernames.account_is>)?:?"
    r"|<usernames.cues>)"
    r" ['\"“‘`]?(?P<name>[a-z][a-z\d]{0,30}+(?:[._-][a-z\d]{1,30}){0,3})(?![\w@/(=]|[.:-]\w)"
)
_NEXT_WORD = re.compile(r"(?: (\w+))?")
_LETTERS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_WORD_AND_NUMBER = re.compile(r"(?!float|uint|bigint|python|node)[a-z]{4,20}\d{2,4}")
_FILE_OR_HOST = re.compile(r"\.(?:[a-z]{2,3}|json|html|conf|yaml|sqlite|example)\Z")
_COMMON_WORD = pattern("<usernames.common>s?")

_VOUCHER = pattern("<vouchers.topics>")
_MAY_HOLD_CODE = re.compile(r"[A-Z]{2}|\d\d| [\"'“]")
_MAY_HOLD_VOUCHER = pattern("<vouchers.topics>|<vouchers.nouns>|<vouchers.verbs> ")
_CODE_WORD = re.compile(
    r"(?<![\w/.@=-])(?=[\w-]{4})(?:[A-Z\d]*[A-Z]{2}[A-Z\d]*(?:[-_][A-Z\d]+)*|[A-Za-z]{3,}\d{2,}\w*)"
    r"(?![\w@/]|\.\w)",
    re.ASCII,
)
_BEFORE_VOUCHER = pattern(
    r"(?i)(?P<named><vouchers.nouns>(?: <vouchers.after_noun>)?(?: ?<vouchers.is>)?"
    r"[ :：]*[\"'“«*]* ?\Z)|\b<vouchers.verbs> [\"'“*]*\Z"
)
_VOUCHER_SHAPE = re.compile(r"[A-Z]{4,}-?\d{2,4}|\d\d[A-Z]{3,}")
_QUOTED_CODE = pattern(r"""(?i)\b<vouchers.nouns>(?: <vouchers.is>)?:? ["'“]([\w-]{4,30})["'”]""")
_USES_CODE = pattern(r"(?i)\b<vouchers.instructions>\W*\Z")
_AFTER_VOUCHER = pattern(" <vouchers.after_code>")

_OWNER_IN_LINK = pattern(
    r"(?i)(?:[/.](?:<private_links.people>|linkedin\.com/in|<private_links.documents>)/"
    r"(?:\d{1,4}/)*|/[@~]|[?&](?:user(?:_?name|_?id)?|login|account|customer)="
    # Under these, a plain word is a page: "/account/wishlist".
    r"|/<private_links.records>/(?=[\w.-]{0,60}(?:\d|\.(?:pdf|docx?|xlsx?|csv|zip)\b))"
    r"|/(?=[\w-]{0,60}<private_links.documents>[\w-]{0,60}\.pdf\b))([\w.%-]{2,80})"
)
_MANUAL = re.compile(
    r"(?i)(?:^|//)(?:help|docs|developers?)\.|/(?:kb|faqs?|docs?|help|manual|articles?|blob|tree)/"
)
_TOKEN_IN_LINK = pattern(
    r"(?i)[?&#;](?:\w*(?:token|secret|session\w*)|key|sig|signature|auth|otp|jwt|pwd|e?mail)="
    r"|/<private_links.before_token>[\w-]{0,20}/(?=[a-z]*\d)\w{10}"
)
_RECORD_IN_LINK = pattern(
    r"(?i)[/?&]<private_links.before_id>\w{0,10}(?:[/=-]|\?\w{1,12}=)[\w-]{0,20}\d{3}"
)
_UUID = re.compile(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_LONG_RUN = re.compile(r"[A-Za-z\d]{12,}")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_HELP_ARTICLE = re.compile(
    r"(?i)/(?:articles?|faqs?|kb|pull|commits?|blob)/|//(?:support|blog)\.\S*/(?:[a-z]+-){3}"
)


def find_usernames(text: str) -> list[Detail]:
    """Return the names that the text gives to an account, as in "log in as gholm77"."""
    cues = _MAY_NAME_ACCOUNT.finditer(lower_in_place(text))
    matches = (_ACCOUNT.match(text, cue.start()) for cue in cues)
    return [
        Detail(*m.span("name"), "username", m["name"]) for m in matches if m and _is_username(m)
    ]


def looks_like_username(word: str) -> bool:
    """Say whether a word is shaped like "gholm77", and is no known term such as "office365"."""
    return bool(_WORD_AND_NUMBER.fullmatch(word) and strength(word)) and not _is_common(word)


def find_vouchers(text: str) -> list[Detail]:
    """Return the voucher codes, which may have no digit to give them away."""
    if not (_MAY_HOLD_CODE.search(text) and _MAY_HOLD_VOUCHER.search(lower := text.lower())):
        return []
    candidates = (Detail(*match.span(), "code", match[0]) for match in _CODE_WORD.finditer(text))
    found = [code for code in candidates if _is_voucher(text, code)]
    if _VOUCHER.search(lower):
        found += [Detail(*m.span(1), "code", m[1]) for m in _QUOTED_CODE.finditer(text)]
    return found


def mentions_vouchers(text: str) -> bool:
    return bool(_VOUCHER.search(text.lower()))


def is_private_link(link: str) -> bool:
    """Say whether a link holds a token, a person's name, a random key or a record's id."""
    if _TOKEN_IN_LINK.search(link) or _names_owner(link):
        return True
    if _HELP_ARTICLE.search(link):
        return False
    path = "/" + link.split("//", 1)[-1].partition("/")[2]
    for run in _LONG_RUN.findall(path):
        syllables = _SYLLABLE.findall(run)
        if len(run) < 2.5 * len(syllables) or sum(map(str.isdigit, syllables)) > 2:
            return True
    return bool(_UUID.search(path) or _RECORD_IN_LINK.search(path))


def _names_owner(link: str) -> bool:
    """Say whether a link leads to one person's profile or document, and not to a page for all."""
    return any(
        not _is_common(owner[1])
        and (looks_like_username(owner[1]) or not _MANUAL.search(link, 0, owner.start() + 1))
        for owner in _OWNER_IN_LINK.finditer(link)
    )


def _is_username(match: re.Match[str]) -> bool:
    name, start = match["name"], match.start()
    if match.string[start - 1 : start].isalpha() or _FILE_OR_HOST.search(name) or _is_common(name):
        return False
    if digits := sum(map(str.isdigit, name)):  # With more, it is the account's number.
        is_term = not strength(name) or name.isupper()
        return not is_term and (digits < 3 or is_product_name(name) or bool(match["plainly"]))
    if "." in name or "_" in name:
        return len(name) > 4 and name.islower()
    following = _NEXT_WORD.match(match.string, match.end())
    assert following  # All of it is optional.
    is_whole = not following[1] or (name.islower() and following[1] in FUNCTION_WORDS)
    return bool(match["plainly"]) and is_whole and not name.endswith(PARTICIPLE_ENDINGS)


def _is_common(name: str) -> bool:
    """Say whether a name is made of words such as "settings", which name no one."""
    parts = (part.lower() for part in _LETTERS.findall(name))
    return all(_COMMON_WORD.fullmatch(part) or is_description(part) for part in parts)


def _is_voucher(text: str, code: Detail) -> bool:
    """Say whether a word is a voucher's code. Off that topic, it must be introduced as one."""
    before, after = clause_around(text, code)
    lead_in = _BEFORE_VOUCHER.search(before[-30:])
    if _VOUCHER.search(fold(f"{before} {after}")):
        has_digit = not code.text.replace("-", "").isalpha()
        return bool(lead_in or has_digit or _AFTER_VOUCHER.match(after))
    if lead_in and lead_in["named"]:
        return bool(_USES_CODE.search(before))
    return bool(lead_in and _VOUCHER_SHAPE.fullmatch(code.text))
