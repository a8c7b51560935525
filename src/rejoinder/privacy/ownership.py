"""Telling whose an identifier is that a customer typed.

It is plainly their own if a label stands right before it ("my e-mail is", "order no."), or if it
is the bare answer to a request for it. Only those fill slots: an open slot costs the agent a
moment, and a wrong one misleads the customer.

Counting and erasing customers must judge every e-mail address, so for those `owner` goes on to
read the whole sentence.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal

from rejoinder.core.conversation import Message
from rejoinder.privacy.details import (
    CACHED_TEXTS,
    Detail,
    announced_kinds,
    find_details,
    is_count,
    is_product_name,
)
from rejoinder.text.languages import choice, one_of, pattern, word_list, word_set
from rejoinder.text.slots import IDENTIFIERS
from rejoinder.text.tokens import UNSPACED, WORDLIKE, clip, fold, is_unspaced, sentences, words

Owner = Literal["own", "other", "unknown"]

EMAIL = re.compile(r"(?a)(?<![\w.+%-])[\w.+%-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}")
MAX_SEARCHED_LENGTH = 2000  # of a message, for identifiers
REACH = 120  # characters on either side of an identifier

# A label, word by word.
_KINDS = sorted(IDENTIFIERS)
_NOUNS = [f"ownership.{kind.replace(' ', '_')}" for kind in _KINDS]
_NOUN = pattern(one_of(f"<{nouns}>" for nouns in _NOUNS))
_NUMBER_WORDS = word_set("ownership.number_words") | {"#"}
_CONNECTORS = word_set("ownership.is") | {":", "="}
_LABEL_WORDS = _NUMBER_WORDS | _CONNECTORS | word_set("ownership.label_words")
_MINE = word_set("ownership.mine")
_OPENERS = word_set("ownership.openers")
_FILLERS = _OPENERS | word_set("ownership.articles")
_KNOWN_WORDS = _LABEL_WORDS.union(_MINE, *map(word_list, _NOUNS))
_UNSPACED_WORDS = sorted(filter(is_unspaced, _KNOWN_WORDS), key=len, reverse=True)
_WORD = pattern("(?V1)" + "|".join([*_UNSPACED_WORDS, f"{WORDLIKE}+", f"[{UNSPACED}#:=]"]))
_ASCII_WORD = re.compile(r"[a-z\d]+|[#:=]")

# The sentence around an identifier.
_THIRD_PARTY = r"\b<ownership.third_parties>s?\b"
_SOMEONE_ELSE = f"{_THIRD_PARTY}|<ownership.possessives>"
_NAMES_SOMEONE_ELSE = pattern(_SOMEONE_ELSE)
_REPORTED = pattern(
    r"\b<ownership.reporting>\b(?:[ ,]*[:\"“«„'][^\"”»\n]*|[^.!?,\n]*)\Z|(?:\A|\n)>[^\n]*\Z"
)
_DISOWNED_BEFORE = pattern(r"\b<ownership.disowning_before>\b[^.,;?!]*\Z")
_DISOWNED_AFTER = pattern(
    r"\W*(?:<ownership.referring>\W+)*"
    r"(?:<ownership.belongs> |(?=[\w' ]{1,30}(?:[),.]|\Z))(?![\w' ]* <grammar.is>\b))"
    rf"(?:<ownership.before_owner> )*(?:{_THIRD_PARTY}|<ownership.disowning_after>)"
)
_REACHES_ME = pattern(r"\b<ownership.reach_me>[ :]+\Z")
_ORDERS_SOMETHING = pattern(r"\b<ownership.ordering> \Z")
# A line that ends in a colon or a preposition runs on, and so does an abbreviation.
_SENTENCE_END = pattern(
    r"(?V1)[.!?](?<!\b<ownership.abbreviations>.)\s|[。！？]"
    r"|(?=\s)(?<![:\s])(?<!\b<ownership.run_on>)[^\S\n]*\n"
)
_CLAUSE_END = re.compile(r"[,;，、|(]| [-–—/] |\.\.|  (?=\w)")

# An agent's request.
_YOURS = pattern(r"\b<ownership.yours>\b")
_ASKS_FOR_SOMETHING_ELSE = pattern(rf"{_SOMEONE_ELSE}|\b<ownership.other_requests>\b")
_WHICH_ORDER = pattern("<ownership.which_order>")
_WHICH_PHONE = pattern("<ownership.which_phone>")
_CALL = pattern("<ownership.call>")
_MAX_BARE_REQUEST = 5  # words, as in "And the e-mail address?"
_PHONE_NUMBER = re.compile(r"\+?[\d ().-]{7,}")
_NO_IDENTIFIER = {"amount", "date", "time", "number", "link", "handle", "address", "IBAN"}

# The sentence around an e-mail address or a name.
_MAX_OWNER_LENGTH, _OWNER_REACH = 4000, 160
_NEAR_WORDS, _MAX_FILLERS = 8, 2  # "Sure, it's ..."
_JUST_BEFORE = r"(?: \w+){0,3}[ ,:<(]*\Z"
_INTRODUCES = pattern(rf"(?:\b<ownership.introducing>|\Afrom:){_JUST_BEFORE}")
_CLAIMS = pattern(r"[ >)]*<ownership.claiming>\b")
_CORRESPONDS = pattern(
    rf"(?:\b<ownership.corresponding>|\A(?:to|b?cc):){_JUST_BEFORE}(?<!, )|\b<ownership.not> \Z"
)
_STATEMENT = pattern(" <grammar.is> ")
_TO = pattern(" <grammar.to> ")
_OWNER_SENTENCE_END = pattern(r"(?V1)[.!?。！？](?:\s|$)|\n(?<!(?::|\b<grammar.to>)\n)")


def customer_details(messages: Iterable[Message]) -> Iterator[Detail]:
    """Yield the identifiers that the customer plainly gave as their own."""
    asked: list[str] = []  # the team's latest run of messages
    is_answered = False
    for message in messages:
        text = clip(message.text, MAX_SEARCHED_LENGTH)
        if message.role in ("agent", "bot"):
            asked, is_answered = [text] if is_answered else [*asked[-2:], text], False
        elif message.role == "customer":
            is_answered = True
            if any(detail.kind not in _NO_IDENTIFIER for detail in find_details(text)):
                yield from _own_details(text, "\n".join(asked))


def typed_details(messages: Iterable[Message]) -> Iterator[Detail]:
    """Yield the details that the customer typed, whether or not they are their own.

    A bare identifier is of the kind that was just spoken of.
    """
    question = ""
    for message in messages:
        text = clip(message.text, MAX_SEARCHED_LENGTH)
        if message.role in ("agent", "bot"):
            question = text
        elif message.role == "customer":
            for detail in (d for d in find_details(text) if not _is_disowned(text, d)):
                asked = set(announced_kinds(question)) if detail.kind == "reference" else set()
                yield detail._replace(kind=asked.pop()) if len(asked) == 1 else detail


def typed_addresses(messages: Sequence[Message]) -> Iterator[tuple[Message, str, Owner]]:
    """Yield each e-mail address that a customer typed, with its message and whose it is."""
    typed = [m for m in messages if m.role == "customer" and "@" in m.text and EMAIL.search(m.text)]
    if not typed:
        return
    # Reading details is slow, so the customer's other messages are left empty.
    read = (m if m.role != "customer" or m in typed else Message(m.role, "") for m in messages)
    own = {fold(detail.text) for detail in customer_details(read)}
    question = previous = ""
    for message in messages:
        if message.role == "customer":
            text = fold(clip(message.text, _MAX_OWNER_LENGTH))
            for match in EMAIL.finditer(text):
                whose = "own" if match[0] in own else owner(text, *match.span(), question, previous)
                yield message, match[0], whose
            previous = message.text[-_OWNER_REACH:]
        elif message.role in ("agent", "bot"):
            question = previous = message.text[-_OWNER_REACH:]


def owner(text: str, start: int, end: int, question: str = "", previous: str = "") -> Owner:
    """Say whose the address or name at an offset in a folded text is, by its sentence.

    `question` is the agent's last message, and `previous` the last by anyone.
    """
    *earlier, before = _OWNER_SENTENCE_END.split(text[max(0, start - _OWNER_REACH) : start])
    after = _OWNER_SENTENCE_END.split(text[end : end + _OWNER_REACH])[0]
    introduction = _INTRODUCES.search(before)
    near = introduction[0] if introduction else " ".join(before.split()[-_NEAR_WORDS:])
    if names_someone_else(near) or _CORRESPONDS.search(before):
        return "other"
    if introduction or _CLAIMS.match(after):
        return "own"
    if _STATEMENT.match(after) and names_someone_else(after):
        return "other"
    is_alone = len(words(before)) <= _MAX_FILLERS and not words(after) and not _TO.search(before)
    if is_alone or "email address" in _requested_kinds(question):
        lead_in = next(filter(str.strip, reversed(earlier)), previous)
        return "unknown" if names_someone_else(lead_in) else "own"
    return "unknown"


def is_reported(before: str) -> bool:
    """Say whether what follows this folded text is someone else's speech."""
    return bool(_REPORTED.search(before))


def names_someone_else(text: str) -> bool:
    """Say whether a text speaks of a relative, a recipient or another third party."""
    return bool(_NAMES_SOMEONE_ELSE.search(fold(text)))


def last_clause(text: str) -> str:
    """Return the clause in which a folded text ends."""
    return _CLAUSE_END.split(_SENTENCE_END.split(text)[-1])[-1]


@lru_cache(CACHED_TEXTS)
def _own_details(text: str, request: str) -> list[Detail]:
    """Return the customer's own identifiers in their answer to a request."""
    own, start, requested = [], 0, _requested_kinds(request)
    for detail in find_details(text):
        if (kind := _own_kind(text, detail, start, requested)) in IDENTIFIERS:
            own.append(detail._replace(kind=kind))
        start = detail.end
    return own


def _requested_kinds(text: str) -> set[str]:
    """Return the kinds of their own identifiers that an agent's message asks the customer for."""
    return {kind for sentence in sentences(fold(text)) for kind in _requested_in(sentence)}


@lru_cache(CACHED_TEXTS)
def _requested_in(sentence: str) -> set[str]:
    said = _label_words(sentence)
    named = _kinds_in(said)
    if _NUMBER_WORDS.isdisjoint(said) and not _WHICH_ORDER.search(sentence):
        named -= {"order number", "account number"}
    elif not named and _WHICH_PHONE.search(sentence):
        named = named if announced_kinds(_CALL.sub("", sentence)) else {"phone number"}
    if len(named) == 1 and len(said) > _MAX_BARE_REQUEST and not _YOURS.search(sentence):
        named -= {"email address", "phone number"}
    named |= {"postcode", "card number", "code"}.intersection(announced_kinds(sentence))
    return set() if named and _ASKS_FOR_SOMETHING_ELSE.search(sentence) else named


def _own_kind(text: str, detail: Detail, start: int, requested: set[str]) -> str | None:
    """Return which of the customer's identifiers a detail is, if it is plainly theirs.

    Its label cannot begin before `start`, where the previous detail ends.
    """
    if detail.kind in _NO_IDENTIFIER or _is_disowned(text, detail):
        return None
    before = fold(text[max(0, detail.start - REACH) : detail.start])
    after = _SENTENCE_END.split(fold(text[detail.end : detail.end + REACH]))[0]
    if _DISOWNED_AFTER.match(after) or is_reported(before) or _ORDERS_SOMETHING.search(before):
        return None
    sentence = _SENTENCE_END.split(fold(text[max(start, detail.start - REACH) : detail.start]))[-1]
    clause = _CLAUSE_END.split(sentence.rstrip(" ,("))[-1]
    rest, label = _split_label(clause)
    if not label and clause != (clause := _CLAUSE_END.split(sentence)[-1]):
        rest, label = _split_label(clause)
    if is_count(text, detail) and _NUMBER_WORDS.isdisjoint(label):
        return None
    named = _kinds_in(label)
    if _REACHES_ME.search(sentence):
        return _fitting(detail, {"email address", "phone number"})
    if label and rest and rest[-1] in _MINE:
        return _fitting(detail, named or requested or {"phone number"}, by_shape=True)
    kind = _fitting(detail, named or requested, by_shape=bool(named))
    if named and kind in ("order number", "tracking number"):
        return None if _NAMES_SOMEONE_ELSE.search(clause) else kind
    if _NAMES_SOMEONE_ELSE.search(before if kind not in requested else clause):
        return None
    if kind in requested:
        others = [word for word in rest if word not in _FILLERS]
        written = text[max(0, detail.start - REACH) : detail.start]
        is_name = len(others) > 1 and " ".join(others).title() in written  # "Ana Ruiz 48213377"
        return kind if is_name or not others else None
    if not _OPENERS.issuperset(rest):
        return None
    if named:  # Without a colon or a verb, "e-mail" may be an imperative.
        return kind if kind == "account number" or not _CONNECTORS.isdisjoint(label) else None
    stands_alone = not start and clause == sentence and not words(after) and before.strip()
    return detail.kind if detail.kind == "email address" and stands_alone else None


def _is_disowned(text: str, detail: Detail) -> bool:
    """Say whether a detail is called old or wrong."""
    return bool(_DISOWNED_BEFORE.search(fold(text[max(0, detail.start - 30) : detail.start])))


def _label_words(text: str) -> list[str]:
    """Split a folded text into words and signs. Unspaced labels such as 订单 stay whole."""
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text)


def _split_label(clause: str) -> tuple[list[str], list[str]]:
    """Split a clause into its other words and the label that ends it."""
    said = _label_words(clause)
    at = len(said)
    while at and (said[at - 1] in _LABEL_WORDS or _NOUN.fullmatch(said[at - 1])):
        at -= 1
    return said[:at], said[at:]


def _kinds_in(said: list[str]) -> set[str]:
    return {_KINDS[choice(noun)] for word in said if (noun := _NOUN.fullmatch(word))}


def _fitting(detail: Detail, kinds: set[str], by_shape: bool = False) -> str | None:
    """Return the only one of the kinds that the detail could be.

    With `by_shape` an e-mail address is one whatever its label: "my login is ana@example.com".
    """
    if detail.kind == "email address":
        return detail.kind if by_shape or detail.kind in kinds else None
    kinds = kinds - {"email address"}
    if not _PHONE_NUMBER.fullmatch(detail.text):
        kinds -= {"phone number"}
    if detail.kind in kinds and not detail.text.isalnum():  # It is punctuated as one.
        return detail.kind
    if is_product_name(detail.text):
        kinds &= {"username"}
    elif len(kinds) > 1 and "username" in kinds:
        kinds = {"username"} if detail.text.islower() else kinds - {"username"}
    return kinds.pop() if len(kinds) == 1 else None
