"""Telling a customer's details from what the team tells everyone, and cutting slots for them.

A phone number may be a customer's or the hotline; "30" may be a balance or the returns policy.
The shape cannot say which, but the history can: the team's facts go to many customers, who did
not mention them first, and they don't sit where each customer is told something different.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import regex

from rejoinder.conversation import Conversation
from rejoinder.privacy import DEFAULT_PRIVACY, MIN_CUSTOMERS, Privacy
from rejoinder.text.customers import identify_customers
from rejoinder.text.details import Detail, find_details, without_overlaps
from rejoinder.text.masking import announced_codes
from rejoinder.text.names import (
    NOT_A_NAME,
    NameScan,
    People,
    find_names,
    find_people,
    ordinary_words,
)
from rejoinder.text.sign_offs import third_parties
from rejoinder.text.slots import IDENTIFIERS, NAMES, cut_slots, typed_details
from rejoinder.text.tokens import LETTER, clip, fold, words
from rejoinder.text.word_names import WORD_NAMES, is_plain_word

MAX_REPLY_LENGTH = 4000
_FIXED_SHARE = 0.2  # A value that fills less of its place than this is one of many.
_MANY_NAMES = 6  # A place that holds this many different proper names is a slot.

_ALWAYS_PERSONAL = NAMES | {"card number", "order number", "tracking number", "username"}
_CONTACTS = {"link", "email address", "phone number", "handle", "IBAN", "address"}
_TOKEN_IN_LINK = re.compile(
    r"(?i)[?&#;](?:\w*(?:token|secret|session\w*)|key|sig|signature|auth|otp|jwt|pwd|e?mail)="
    r"|/(?:reset|verify|confirm|activate|magic|invite|unsubscribe)[\w-]{0,20}/(?=[a-z]*\d)\w{10}"
)
_UUID = re.compile(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_LONG_RUN = re.compile(r"[A-Za-z\d]{12,}")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_HELP_ARTICLE = re.compile(
    r"(?i)/(?:articles?|faqs?|kb|pull|commits?|blob)/|//(?:support|blog)\.\S*/(?:[a-z]+-){3}"
)
# What comes before one person's way of being reached: "her mobile is", or "M:" in a signature.
_SOMEONES = re.compile(
    r"(?i)(?:\b(?:his|her|my|your (?=mobile|cell))\b ?(?:\w{1,10} )?"
    r"(?:mobile|cell|phone|line|number|e-?mail|address)|\w['’]s (?:mobile|cell|direct line))"
    r"(?: number| address)?(?: is| on| at)?[ ,:(]{1,3}\Z"
    r"|(?:\n|[|·•,] ?)(?:[mcd]|mob|mobile?|cell|direct(?: line| dial)?|ddi|handy|durchwahl|móvil)"
    r"[ .:]{1,3}\Z|\b(?:m|mob|ddi)\.?: ?\Z"
)
_HOUSE = re.compile(r"(?i)\b(?:at|house|door) (?:number |no\.? ?)\Z")
_PROPER = rf"\p{{Lu}}{LETTER}+(?:['’]s)?"
_PROPER_NAME = regex.compile(rf"(?V1)(?<=[\p{{L}}\d,:] ['\"]?){_PROPER}(?: {_PROPER})*(?!\w)")
_WORD = re.compile(r"\w{3,}")
_GERMAN = frozenset(words("und ihre ihr ihnen sie ist der das bitte wir ich nicht für"))


class Redacted(NamedTuple):
    text: str
    fills: frozenset[str]  # the slots that stand for something this conversation knew


@dataclass(frozen=True, slots=True)
class _Mention:
    """A possible detail in one reply, with what the history needs in order to judge it."""

    detail: Detail
    value: str
    place: Hashable  # what surrounds it
    phrases: tuple[Hashable, ...]  # the value together with each neighbouring word
    echoed: bool  # the customer said it first
    personal: bool  # settled without the history


class DetailFinder:
    """Finds what may be a personal detail, with all the names that a history has shown."""

    def __init__(self, conversations: Sequence[Conversation], customers: Sequence[str]) -> None:
        self._scan = cache(NameScan)
        self.ordinary = ordinary_words([c.messages for c in conversations], customers, self._scan)
        self.people = [find_people(c.messages, self.ordinary, self._scan) for c in conversations]
        self._names = {*_names_of(self.people), *_third_parties(conversations)} - self.ordinary

    def find(self, text: str, people: People) -> list[tuple[Detail, bool]]:
        """Return each possible detail, and whether it is personal however often it recurs."""
        codes = [Detail(i, j, "code", text[i:j]) for i, j in announced_codes(text)]
        return [
            (detail, detail in codes or self._is_personal(text, detail, people))
            for detail in self._candidates(text, people, codes)
        ]

    def _candidates(self, text: str, people: People, codes: list[Detail]) -> list[Detail]:
        """Return all that might be a detail. People's names take precedence over proper names."""
        names = find_names(text, people, self.ordinary, self._scan)
        found = without_overlaps(codes + find_details(text) + names)
        blanked = text
        for detail in found:
            blanked = blanked[: detail.start] + "0" * len(detail.text) + blanked[detail.end :]
        others: list[re.Match[str] | regex.Match[str]] = [
            m
            for m in _WORD.finditer(blanked)
            if fold(m[0]) in self._names and not is_plain_word(blanked, *m.span())
        ]
        if len(_GERMAN.intersection(words(text))) < 2:  # There every noun has a capital.
            others += [m for m in _PROPER_NAME.finditer(blanked) if fold(m[0]) not in NOT_A_NAME]
        return without_overlaps(found + [Detail(*m.span(), "name", m[0]) for m in others])

    def _is_personal(self, text: str, detail: Detail, people: People) -> bool:
        if detail.kind in _ALWAYS_PERSONAL or _belongs_to_one(text, detail, people):
            return True
        if detail.kind == "name":
            return not self._names.isdisjoint(words(detail.text))
        own_names, value = People(people.customers).parts() - WORD_NAMES, detail.value
        return any(name[3:] and name in value and name not in self.ordinary for name in own_names)


class Redaction:
    """The agents' replies in a history, with slots in place of personal details."""

    def __init__(
        self,
        conversations: Sequence[Conversation],
        customers: Sequence[str] = (),
        privacy: Privacy = DEFAULT_PRIVACY,
    ) -> None:
        self._min_customers = max(privacy.min_customers, MIN_CUSTOMERS)
        self.customers = customers or identify_customers(conversations)
        self._finder = DetailFinder(conversations, self.customers)
        self.ordinary, people = self._finder.ordinary, self._finder.people
        self._told: defaultdict[Hashable, set[str]] = defaultdict(set)
        self._supplied: defaultdict[str, set[str]] = defaultdict(set)
        self._places: defaultdict[Hashable, Counter[str]] = defaultdict(Counter)
        self._echoes: Counter[Hashable] = Counter()

        mentions = [dict(self._mentions(*pair)) for pair in zip(conversations, people, strict=True)]
        for customer, by_position in zip(self.customers, mentions, strict=True):
            for mention in (m for found in by_position.values() for m in found):
                self._count(mention, customer)
        self.replies = [
            {i: self._redact(c.messages[i].text.strip(), found) for i, found in by_position.items()}
            for c, by_position in zip(conversations, mentions, strict=True)
        ]
        """For each conversation, its replies by their position among its messages."""

    def _mentions(
        self, conversation: Conversation, people: People
    ) -> Iterator[tuple[int, list[_Mention]]]:
        kinds = {d.value: d.kind for d in typed_details(conversation.messages)}
        heard = set(words(conversation.subject or ""))
        for position, message in enumerate(conversation.messages):
            text = message.text.strip()
            if message.role == "customer":
                text = clip(text, MAX_REPLY_LENGTH)
                heard.update(words(text), (detail.value for detail in find_details(text)))
                heard.add("".join(words(message.contact or "")))
            elif message.role == "agent" and 0 < len(text) <= MAX_REPLY_LENGTH:
                found = self._finder.find(text, people)
                skeleton = " ".join(words(cut_slots(text, [d for d, _ in found]))) if found else ""
                mentions = []
                for number, (detail, personal) in enumerate(found):
                    value = detail.value
                    if detail.kind == "reference":
                        detail = detail._replace(kind=kinds.get(value, "reference"))
                    before = "".join(words(text[max(0, detail.start - 30) : detail.start])[-1:])
                    after = "".join(words(text[detail.end : detail.end + 30])[:1])
                    is_name = detail.kind == "name"
                    mentions.append(
                        _Mention(
                            detail,
                            value,
                            place=(skeleton, number) if is_name else (before, detail.kind, after),
                            phrases=((before, value, None), (None, value, after)),
                            echoed=value in heard or (is_name and heard >= set(words(detail.text))),
                            personal=personal or detail.kind in _ALWAYS_PERSONAL,
                        )
                    )
                yield position, mentions

    def _count(self, mention: _Mention, customer: str) -> None:
        self._places[mention.place][mention.value] += 1
        self._echoes[mention.place] += mention.echoed
        if mention.echoed:
            self._supplied[mention.value].add(customer)
        else:
            for key in (mention.value, *mention.phrases):
                self._told[key].add(customer)

    def _redact(self, text: str, mentions: list[_Mention]) -> Redacted:
        cut = [m for m in mentions if m.personal or not self._is_team_fact(m)]
        # "Your new order is [order number]" must not be filled with the customer's old one.
        unknown = {m.detail.kind for m in cut if m.detail.kind in IDENTIFIERS and not m.echoed}
        fills = {m.detail.kind for m in cut} & (NAMES | IDENTIFIERS) - unknown
        return Redacted(cut_slots(text, [m.detail for m in cut]), frozenset(fills))

    def _is_team_fact(self, mention: _Mention) -> bool:
        told, values = len(self._told[mention.value]), self._places[mention.place]
        share = values[mention.value] / values.total()
        mostly_echoed = 2 * self._echoes[mention.place] > values.total()
        if mention.detail.kind == "name":
            varies = len(values) >= (_MANY_NAMES // 2 + 1 if mostly_echoed else _MANY_NAMES)
            is_common = told >= self._min_customers or self.ordinary >= set(
                words(mention.detail.text)
            )
            return is_common and not (varies and share < 0.5)
        if mention.detail.kind in _CONTACTS:
            return told >= max(self._min_customers, len(self._supplied[mention.value]) / 3)
        told = max(len(self._told[phrase]) for phrase in mention.phrases)
        return told >= self._min_customers and share >= (0.5 if mostly_echoed else _FIXED_SHARE)


def _names_of(people: Sequence[People]) -> Iterator[str]:
    for found in people:
        # In lower case, what follows "thanks" is too often no name to be cut everywhere.
        called = [name for name in found.addressed if not name[0].islower()]
        yield from People(found.customers, found.agents, called).parts()


def _third_parties(conversations: Sequence[Conversation]) -> Iterator[str]:
    """Yield the words that agents used as the name of a colleague, a neighbour or the like."""
    for message in (m for c in conversations for m in c.messages if m.role == "agent"):
        for detail in third_parties(clip(message.text, MAX_REPLY_LENGTH)):
            if NOT_A_NAME.isdisjoint(parts := words(detail.text)):
                yield from parts


def _belongs_to_one(text: str, detail: Detail, people: People) -> bool:
    """Tell a private link, or one person's number or address, however many were given it."""
    if detail.kind == "link":
        return bool(_TOKEN_IN_LINK.search(detail.text)) or _is_opaque(detail.text)
    cue = _HOUSE if detail.kind == "number" else _SOMEONES
    if cue.search(text, max(0, detail.start - 50), detail.start):
        return True
    if detail.kind not in ("email address", "handle"):
        return False
    # A name of one word may be the brand's, as on Twitter.
    agents = People(agents=[name for name in people.agents if len(name) > 1]).parts()
    return not agents.isdisjoint(words(detail.text.lstrip("@").partition("@")[0]))


def _is_opaque(link: str) -> bool:
    """Say whether a link holds a random key, as a shared file's does, and not just words or ids."""
    path = link.split("//", 1)[-1].partition("/")[2]
    if _HELP_ARTICLE.search(link):
        return False
    for run in _LONG_RUN.findall(path):
        syllables = _SYLLABLE.findall(run)
        if len(run) < 2.5 * len(syllables) or sum(map(str.isdigit, syllables)) > 2:
            return True
    return bool(_UUID.search(path))
