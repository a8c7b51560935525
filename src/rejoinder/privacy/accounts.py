"""Finding what points at one person's account: a username, or a link to a profile or a document."""

import re

from rejoinder.privacy.details import Detail, is_product_name
from rejoinder.privacy.masking.values import is_description, look
from rejoinder.text.function_words import FUNCTION_WORDS

_MAY_NAME_ACCOUNT = re.compile(
    r"account|user|profil|log|sign|regist|kont|benutz|nombre de|usuari|cuenta|compte"
)
_ACCOUNT = re.compile(
    r"(?i)(?:(?P<plainly>(?:user ?name|benutzername|nombre de usuario)"
    r"(?: (?:is(?: now)?|ist|lautet|es):?|:)"
    r"|(?:log|sign)(?:ged|ed|g?ing)?[ -]?(?:back )?(?:in|on)(?: again)? as)"
    r"|(?:account|user|profile?|login|konto|benutzer|usuario|cuenta|compte)(?: ?name)?"
    r"(?: (?:is(?: now)?|was|called|named|to|ist|es|est))?:?"
    r"|(?:(?:log|sign)(?:ged|ed|g?ing)?[ -]?(?:in|on|up)|registered) (?:as|with|under|using))"
    r" ['\"“‘`]?(?P<name>[a-z][a-z\d]{0,30}+(?:[._-][a-z\d]{1,30}){0,3})(?![\w@/(=]|[.:-]\w)"
)
_NEXT_WORD = re.compile(r"(?: (\w+))?")
_LETTERS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_WORD_AND_NUMBER = re.compile(r"(?!float|uint|bigint|python|node)[a-z]{4,20}\d{2,4}")
_FILE_OR_HOST = re.compile(r"\.(?:[a-z]{2,3}|json|html|conf|yaml|sqlite|example)\Z")

# The words of pages and built-in accounts, which are the same for everyone.
_COMMON_WORD = re.compile(
    r"(?:admin(?:istrator)?|root|guest|owner|superuser|postgres|usual|follow|sign|log|signin|signup"
    r"|logout|register|registration|auth|oauth|sso|callback|edit|create|add|delete|remove|cancel"
    r"|forgot|recover|recovery|unlock|verify|confirm|confirmation|invite|invitation|manage"
    r"|management|profile|billing|payment|pay|subscription|plan|address(?:es)?|notification|detail"
    r"|info|overview|dashboard|home|index|list|search|history|archive|latest|recent|download|upload"
    r"|export|import|print|view|track|tracking|status|lookup|return|refund|request|help|support|faq"
    r"|guide|manual|sample|template|form|term|polic(?:y|ies)|portal|benefit|reward|group|role"
    r"|permission|team|invoice|receipt|statement|order|contract|pending|unpaid|vat|tax|api|key|id"
    r"|picture|photo|image|folder|type|level|setup|example|test|foo|me|self|html?|php|aspx?|pdf)s?"
)
_PEOPLE = "u|users?|profiles?|people|members?|linkedin\\.com/in"
_DOCUMENTS = (
    "invoices?|receipts?|statements?|contracts?|payslips?|quotes|bills|rechnung(?:en)?"
    "|fa[ck]tur[ae]s?"
)
_RECORDS = "accounts?|customers?|clients?|patients?|orders?|tickets?|bookings?|labels|exports"
_OWNER_IN_LINK = re.compile(
    rf"(?i)(?:[/.](?:{_PEOPLE}|{_DOCUMENTS})/(?:\d{{1,4}}/)*|/[@~]"
    r"|[?&](?:user(?:_?name|_?id)?|login|account|customer)="
    # Under these, a plain word is a page: "/account/wishlist".
    rf"|/(?:{_RECORDS})/(?=[\w.-]{{0,60}}(?:\d|\.(?:pdf|docx?|xlsx?|csv|zip)\b))"
    rf"|/(?=[\w-]{{0,60}}(?:{_DOCUMENTS})[\w-]{{0,60}}\.pdf\b))([\w.%-]{{2,80}})"
)
_MANUAL = re.compile(
    r"(?i)(?:^|//)(?:help|docs|developers?)\.|/(?:kb|faqs?|docs?|help|manual|articles?|blob|tree)/"
)


def find_usernames(text: str) -> list[Detail]:
    """Return the names that the text gives to an account, as in "log in as gholm77"."""
    lowered = text.replace("İ", "I").lower()  # İ alone changes length.
    matches = (_ACCOUNT.match(text, cue.start()) for cue in _MAY_NAME_ACCOUNT.finditer(lowered))
    return [Detail(*m.span("name"), "username", m["name"]) for m in matches if m and _is_name(m)]


def looks_like_username(word: str) -> bool:
    """Say whether a word is shaped like "gholm77", and is no known term such as "office365"."""
    return bool(_WORD_AND_NUMBER.fullmatch(word) and look(word)) and not _is_common(word)


def is_personal_link(link: str) -> bool:
    """Say whether a link leads to one person's profile or document, and not to a page for all."""
    return any(
        not _is_common(owner[1])
        and (looks_like_username(owner[1]) or not _MANUAL.search(link, 0, owner.start() + 1))
        for owner in _OWNER_IN_LINK.finditer(link)
    )


def _is_name(match: re.Match[str]) -> bool:
    name, start = match["name"], match.start()
    if match.string[start - 1 : start].isalpha() or _FILE_OR_HOST.search(name) or _is_common(name):
        return False
    if digits := sum(map(str.isdigit, name)):  # With more, it is the account's number.
        is_term = not look(name) or name.isupper()
        return not is_term and (digits < 3 or is_product_name(name) or bool(match["plainly"]))
    if "." in name or "_" in name:
        return len(name) > 4 and name.islower()
    following = _NEXT_WORD.match(match.string, match.end())
    assert following  # All of it is optional.
    is_whole = not following[1] or (name.islower() and following[1] in FUNCTION_WORDS)
    return bool(match["plainly"]) and is_whole and not name.endswith("ing")


def _is_common(name: str) -> bool:
    """Say whether a name is made of words such as "settings", which name no one."""
    parts = (part.lower() for part in _LETTERS.findall(name))
    return all(_COMMON_WORD.fullmatch(part) or is_description(part) for part in parts)
