"""Names in a reply other than the customer's: the agent's sign-off, and third parties.

Only training looks for these, so the patterns may be slower than those in `names`.
"""

import re
from collections.abc import Iterator

import regex

from rejoinder.privacy.details import Detail
from rejoinder.text.tokens import LETTER

CLOSING = (
    "regards|best|wishes|sincerely|yours|warmly|saludos|grüße|grüßen|gruß|cordialement|saluti"
    "|atenciosamente|groet|с уважением|تحياتي|בברכה|सादर"
)
_NO_NAME = (
    r"(?!(?:an?|the|y?our|my|his|her|their|them|him|us|me|one|some\w+|any\w+|who|that|this|will|can"
    r"|has|have|had|was|is|in|at|on|to|from|and|or|about|for|with|next|not|\w{3,}(?:ed|ing))\b)"
)
_WORD = rf"{_NO_NAME}{LETTER}{{2,24}}+(?:-{LETTER}{{2,24}}+)?(?![\d@_/]|\.\w)"
_TITLED = rf"(?=\p{{Lu}}){_WORD}"
_NAME = rf"(?:{_TITLED}(?: {_TITLED}){{0,2}}|{_WORD})"
_INITIALS = r"(?!(?:OK|DM|PM|AM|ID|UK|US|USA|EU|FAQ|PIN|NO|YES|LOL|TY)\b)\p{Lu}\.?\p{Lu}{1,2}\b"
# A tweet's sign-off may come before its link or its "1/2".
_LAST = r"(?=\.?(?:\s{1,3}(?:https?://\S{1,200}|\(?\d/\d\)?|\p{So}{1,3})){0,2}\s{0,9}\Z)"

_LAST_LENGTH = 520

_LAST_WORD = regex.compile(
    rf"(?V1)(?<=[\s.!?])(?:[\^~*/] ?|[-–—]{{1,2}} ?)(?<=[.!?)\n\p{{So}}]\s{{0,3}}\W{{1,3}})"
    rf"(?P<name>{_NAME}(?: \p{{Lu}}\b)?){_LAST}"
    rf"|(?<=[.!?]\s{{1,3}})(?P<name>{_INITIALS}){_LAST}"
    rf"|(?<=[.!?]\s{{0,3}}\n)(?P<name>{_TITLED}(?: {_TITLED})?)\Z"
)
_SIGN_OFF = regex.compile(
    rf"(?V1)\b(?i:{CLOSING})[,،] (?P<name>{_NAME})(?:{_LAST}|(?= ?[\n|(]))"
    rf"|(?<=[.!?]\s{{0,3}}\n)(?P<name>{_TITLED}(?: {_TITLED})?)"
    rf"(?=(?:\n|, | \| )[^\n.]{{0,40}}(?:Support|Team|Care|Service|Success)\b)"
    rf"|\b(?i:this is|it['’]s|i['’]m) (?P<name>{_WORD})"
    r" from (?:\w{1,20} ){0,2}(?i:support|team)"
    rf"|(?<=[,.!] |^)(?!(?i:click|tap|look|see|right|same|over|still)\b)(?P<name>{_TITLED})"
    rf"(?<=\b(?i:hi|hello|hey)\b[^\n]{{1,50}}) here(?=[,.!]| from)"
    r"|担当の(?P<name>\p{Han}{1,4})(?=です|で|が)"
)
# Ruling texts out with `re` first is several times quicker.
_MAY_END_IN_NAME = re.compile(r"[\n^~*/–—-]|[.!?]\s+[A-Z]\.?[A-Z]")
_MAY_SIGN_OFF = re.compile(r"Support|Team|Care|Service|Success|担| here(?:[,.!]| from)")
_MAY_CLOSE = re.compile(rf"(?:{CLOSING})[,،]| from (?:\w{{1,20}} ){{0,2}}(?:support|team)")
_BEFORE_THIRD_PARTY = (
    "colleague|co-?worker|teammate|neighbou?r|signed for by|in the name of|addressed to"
    "|spoken? (?:to|with)|коллег[аеу]|kolleg(?:e|in)|collègue"
)
_OWN_LINE = r" (?:on|at|via) (?:his|her) |['’]s (?:mobile|cell|direct line)\b"
_MAY_NAME_THIRD_PARTY = re.compile(f"{_BEFORE_THIRD_PARTY}|{_OWN_LINE}")
_THIRD_PARTY = regex.compile(
    rf"(?V1)\b(?i:{_BEFORE_THIRD_PARTY}),? (?i:(?:mrs?|ms|miss|mx|dr)\.? )?+(?P<name>{_NAME})"
    rf"|\b(?i:ring|call|phone|text|reach|contact|e-?mail|try) (?P<name>{_NAME})(?={_OWN_LINE})"
)


def other_names(text: str) -> Iterator[Detail]:
    """Yield what stands where such a name would. It may yet be an ordinary word."""
    matches: list[regex.Match[str]] = []
    if _MAY_SIGN_OFF.search(text) or _MAY_CLOSE.search(text.lower()):
        matches += _SIGN_OFF.finditer(text)
    if _MAY_END_IN_NAME.search(text[-_LAST_LENGTH:]):
        matches += _LAST_WORD.finditer(text, max(0, len(text) - _LAST_LENGTH))
    for match in matches:
        yield Detail(*match.span("name"), "agent name", match["name"])
    yield from _third_parties(text)


def _third_parties(text: str) -> Iterator[Detail]:
    if _MAY_NAME_THIRD_PARTY.search(text.lower()):
        for match in _THIRD_PARTY.finditer(text):
            yield Detail(*match.span("name"), "name", match["name"])
