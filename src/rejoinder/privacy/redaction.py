"""Telling a customer's details from what the team tells everyone, and cutting slots for them.

Some details are personal or public by their kind and their wording. For the rest, such as a "30"
that may be a balance or the returns policy, the history decides: the team's facts go to many
customers, who did not mention them first, and don't sit where each is told something different.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, lru_cache
from typing import NamedTuple, Self

from rejoinder.core.conversation import Conversation
from rejoinder.core.rules import DEFAULT_PRIVACY, MIN_CUSTOMERS, Privacy
from rejoinder.privacy.accounts import (
    find_usernames,
    find_vouchers,
    is_private_link,
    looks_like_username,
)
from rejoinder.privacy.customers import identify_customers
from rejoinder.privacy.details import (
    Detail,
    clause_around,
    cut_slots,
    find_details,
    neighbours,
    without_overlaps,
)
from rejoinder.privacy.facts import is_fact, is_payment, is_surely_technical
from rejoinder.privacy.filling import own_identifiers
from rejoinder.privacy.masking import announced_codes
from rejoinder.privacy.name_cues import NOT_A_NAME, WORD_NAMES, NameScan, Scanner
from rejoinder.privacy.names import (
    People,
    find_names,
    find_non_name_words,
    find_people,
    is_plain_word,
)
from rejoinder.privacy.ownership import typed_details
from rejoinder.privacy.team import CONTACTS, PublicTerms, is_presented_as_teams, is_someones
from rejoinder.text.languages import pattern, word_set
from rejoinder.text.slots import IDENTIFIERS, NAMES
from rejoinder.text.tokens import LETTER, clip, fold, words

MAX_REPLY_LENGTH = 4000
_MIN_FIXED_SHARE = 0.2  # A value that fills less of its position than this is one of many.
_MANY_NAMES = 6  # A position that holds this many different proper names is a slot.
_MIN_ID_DIGITS = 6  # A reference with this many identifies one record.

_ALWAYS_PERSONAL = (NAMES | IDENTIFIERS | {"card number", "IBAN", "address", "postcode"}) - CONTACTS
_NEVER_TECHNICAL = NAMES | {"name", "link", "email address", "handle", "amount", "IBAN"}
_OWN_NUMBER = pattern(r"(?i)\b<facts.own_numbers>[.:]? ?#?\Z")
_OF_A_FAULT = pattern("(?i)<facts.faults>")
_MAY_HOLD_PROPER_NAME = re.compile(r" ['\"]?[^\x00-@\[-\x7f]\S")  # a capital, or beyond ASCII
_PROPER = rf"\p{{Lu}}{LETTER}+(?:['’]s)?"
_PROPER_NAME = pattern(rf"(?V1)(?=\p{{Lu}})(?<=[\p{{L}}\d,:] ['\"]?){_PROPER}(?: {_PROPER})*(?!\w)")
_WORD = re.compile(r"\w{3,}")
_WITH_CAPITALISED_NOUNS = word_set("names.capitalised_nouns")  # such as German
_NO_FILLS: frozenset[str] = frozenset()
_public_terms = lru_cache(maxsize=2)(PublicTerms)  # Each piece of feedback asks for them.


class Redacted(NamedTuple):
    text: str
    fills: frozenset[str]  # the slots that stand for something this conversation knew


class Verdict(Enum):
    PERSONAL = auto()  # however often it recurs
    PUBLIC = auto()  # however rare it is
    UNSURE = auto()  # The history decides.


class Finding(NamedTuple):
    """A possible detail, as judged from its own message."""

    detail: Detail
    value: str  # what the history counts it under
    verdict: Verdict
    is_echo: bool  # The customer said it first.
    is_told: bool  # It is volunteered as the team's, and counts towards being common.


@dataclass(frozen=True, slots=True)
class _Mention:
    """A finding in one reply, with what the history needs in order to judge it."""

    found: Finding
    position: Hashable  # what surrounds it
    phrases: tuple[Hashable, ...]  # the value together with each neighbouring word
    is_own: bool  # It is what this conversation would fill its slot with.


class _Shapes(NamedTuple):
    """The details that a text shows by itself, whatever its conversation."""

    secrets: Sequence[Detail]
    vouchers: Sequence[Detail]
    all: Sequence[Detail]

    @classmethod
    def of(cls, text: str) -> Self:
        secrets = tuple(Detail(i, j, "code", text[i:j]) for i, j in announced_codes(text))
        vouchers = tuple(find_vouchers(text))
        others = find_usernames(text) + find_details(text)
        return cls(secrets, vouchers, (*secrets, *vouchers, *others))


class FinderCache:
    """Lets one training read each text once, for its examples and then for its past answers."""

    def __init__(self) -> None:
        self.scan: Scanner = cache(NameScan)
        self.shapes = cache(_Shapes.of)
        self._last: tuple[list[Conversation], Privacy, DetailFinder] | None = None

    def finder(self, conversations: Sequence[Conversation], privacy: Privacy) -> "DetailFinder":
        """Return a finder for a history: the last one, if it was made for the same."""
        if not self._last or self._last[:2] != ([*conversations], privacy):
            self._last = [*conversations], privacy, DetailFinder(conversations, (), privacy, self)
        return self._last[2]


class DetailFinder:
    """Finds what may be a personal detail, with all the names that a history has shown."""

    def __init__(
        self,
        conversations: Sequence[Conversation],
        customers: Sequence[str] = (),
        privacy: Privacy = DEFAULT_PRIVACY,
        texts: FinderCache | None = None,
        known_names: Iterable[str] = (),
    ) -> None:
        """`customers`, a key for each conversation, and `known_names` are from a longer history."""
        texts = texts or FinderCache()
        self._public, self._scan, self._shapes = _public_terms(privacy), texts.scan, texts.shapes
        self.customers = customers or identify_customers(conversations)
        self.non_name_words = find_non_name_words(
            [c.messages for c in conversations], self.customers, self._scan
        )
        self.people = [
            find_people(c.messages, self.non_name_words, self._scan) for c in conversations
        ]
        self.names = [
            sorted({*_names_of(people), *self._third_parties(conversation)} - self.non_name_words)
            for conversation, people in zip(conversations, self.people, strict=True)
        ]
        """For each conversation, the folded words that it shows to be people's names."""
        self._names = {*known_names}.union(*self.names)

    def find(
        self, text: str, people: People, heard: Container[str], more: Iterable[Detail] = ()
    ) -> list[Finding]:
        """Find and judge a text's details, and any `more` that don't overlap them.

        `heard` holds the values that the customer has given.
        """
        secrets, vouchers, shapes = self._shapes(text)
        terms = self._public.spans(text)
        if not (details := [*self._candidates(text, people, shapes, terms), *more]):
            return []

        def judge(detail: Detail, is_echo: bool) -> Verdict:
            if detail.kind in NAMES and people.is_customer(detail.text):
                return Verdict.PERSONAL  # even if a product has the same name
            if self._public.covers(text, detail, terms):
                return Verdict.PUBLIC
            if detail in secrets:
                return Verdict.PERSONAL
            if detail.kind not in _NEVER_TECHNICAL and is_surely_technical(text, detail):
                return Verdict.PUBLIC
            if detail in vouchers or self._is_personal(text, detail, people):
                return Verdict.PERSONAL
            if is_fact(text, detail, is_echo):
                return Verdict.PUBLIC
            return Verdict.PERSONAL if _is_identifier(text, detail) else Verdict.UNSURE

        findings = []
        for detail in without_overlaps(details):
            is_echo = (value := detail.value) in heard
            verdict = judge(detail, is_echo)
            is_told = not is_echo
            if detail.kind in CONTACTS:  # Being told the name Noor says nothing for @noor.
                value, is_told = f"@{value}", is_told and is_presented_as_teams(text, detail)
            findings.append(Finding(detail, value, verdict, is_echo, is_told))
        return findings

    def _candidates(
        self, text: str, people: People, shapes: Sequence[Detail], terms: list[tuple[int, int]]
    ) -> list[Detail]:
        """Return all that might be a detail. People's names take precedence over proper names."""
        names = find_names(text, people, self.non_name_words, self._scan)
        found = without_overlaps([*shapes, *names])
        blanked = text
        for start, end in [*terms, *(detail[:2] for detail in found)]:
            blanked = blanked[:start] + "0" * (end - start) + blanked[end:]
        said = set(words(text))
        others: list[re.Match[str]] = []
        if not said.isdisjoint(self._names):
            known = (match for match in _WORD.finditer(blanked) if fold(match[0]) in self._names)
            others += (match for match in known if not is_plain_word(blanked, *match.span()))
        if _MAY_HOLD_PROPER_NAME.search(blanked) and len(_WITH_CAPITALISED_NOUNS & said) < 2:
            others += (m for m in _PROPER_NAME.finditer(blanked) if fold(m[0]) not in NOT_A_NAME)
        if not others:
            return found
        return without_overlaps(found + [Detail(*m.span(), "name", m[0]) for m in others])

    def _is_personal(self, text: str, detail: Detail, people: People) -> bool:
        """Say whether a detail is one person's, even if it looks like a fact."""
        if detail.kind == "name":
            return not self._names.isdisjoint(words(detail.text))
        if detail.kind in _ALWAYS_PERSONAL or _belongs_to_one(text, detail, people):
            return True
        value = detail.value
        own_names = (name for name in people.customer_parts if name[3:] and name in value)
        return any(name not in WORD_NAMES and name not in self.non_name_words for name in own_names)

    def _third_parties(self, conversation: Conversation) -> Iterator[str]:
        """Yield the words that agents used as the name of a colleague, a neighbour or the like."""
        for message in (m for m in conversation.messages if m.role == "agent"):
            for detail, _ in self._scan(clip(message.text, MAX_REPLY_LENGTH)).others:
                if detail.kind == "name" and NOT_A_NAME.isdisjoint(parts := words(detail.text)):
                    yield from parts


class Redaction:
    """The agents' replies in a history, with slots in position of personal details."""

    def __init__(
        self,
        conversations: Sequence[Conversation],
        customers: Sequence[str] = (),
        privacy: Privacy = DEFAULT_PRIVACY,
        finders: FinderCache | None = None,
    ) -> None:
        self._min_customers = max(privacy.min_customers, MIN_CUSTOMERS)
        if finders and not customers:
            self._finder = finders.finder(conversations, privacy)
        else:
            self._finder = DetailFinder(conversations, customers, privacy, finders)
        self.customers = self._finder.customers
        self.non_name_words, people = self._finder.non_name_words, self._finder.people
        self._told: defaultdict[Hashable, set[str]] = defaultdict(set)
        self._supplied: defaultdict[str, set[str]] = defaultdict(set)
        self._values: defaultdict[Hashable, Counter[str]] = defaultdict(Counter)
        self._totals: Counter[Hashable] = Counter()
        self._echoes: Counter[Hashable] = Counter()

        mentions = [dict(self._mentions(*pair)) for pair in zip(conversations, people, strict=True)]
        for customer, by_index in zip(self.customers, mentions, strict=True):
            for mention in (m for found in by_index.values() for m in found):
                self._count(mention, customer)
        self.replies = [
            {i: self._redact(c.messages[i].text.strip(), found) for i, found in by_index.items()}
            for c, by_index in zip(conversations, mentions, strict=True)
        ]
        """For each conversation, its replies by their index among its messages."""

    def _mentions(
        self, conversation: Conversation, people: People
    ) -> Iterator[tuple[int, list[_Mention]]]:
        """Yield the index of each reply, with what may be details in it."""
        messages = conversation.messages
        heard = set(words(conversation.subject or ""))
        own = cache(lambda: {d.value: d.kind for d in own_identifiers(messages)})
        kinds = cache(lambda: {d.value: d.kind for d in typed_details(messages)} | own())

        def mention(text: str, found: Finding, position: Hashable) -> _Mention:
            detail, value = found.detail, found.value
            if detail.kind == "reference" and found.is_echo and found.verdict != Verdict.PUBLIC:
                detail = detail._replace(kind=kinds().get(value, "reference"))
                verdict = Verdict.PERSONAL if detail.kind in _ALWAYS_PERSONAL else found.verdict
                found = found._replace(detail=detail, verdict=verdict)
            before, after = neighbours(text, detail)
            if detail.kind != "name":
                position = before, detail.kind, after
            elif heard.issuperset(words(detail.text)):
                found = found._replace(is_echo=True, is_told=False)
            if detail.kind in IDENTIFIERS:
                is_own = own().get(detail.value) == detail.kind
            else:
                is_customers = not people.customers or people.is_customer(detail.text)
                is_own = is_customers or detail.kind == "agent name"
            return _Mention(found, position, ((before, value, None), (None, value, after)), is_own)

        for index, message in enumerate(messages):
            text = message.text.strip()
            if message.role == "customer":
                text = clip(text, MAX_REPLY_LENGTH)
                heard.update(words(text), [detail.value for detail in find_details(text)])
                heard.add("".join(words(message.contact)) if message.contact else "")
            elif message.role == "agent" and 0 < len(text) <= MAX_REPLY_LENGTH:
                found = self._finder.find(text, people, heard)
                skeleton = tuple(words(cut_slots(text, [f.detail for f in found]))) if found else ()
                yield index, [mention(text, f, (skeleton, i)) for i, f in enumerate(found)]

    def _count(self, mention: _Mention, customer: str) -> None:
        found = mention.found
        self._values[mention.position][found.value] += 1
        self._totals[mention.position] += 1
        self._echoes[mention.position] += found.is_echo
        if found.is_echo:
            self._supplied[found.value].add(customer)
        elif found.is_told:
            for key in (found.value, *mention.phrases):
                self._told[key].add(customer)

    def _redact(self, text: str, mentions: list[_Mention]) -> Redacted:
        if not mentions:
            return Redacted(text, _NO_FILLS)
        cut = [mention for mention in mentions if not self._stays(mention)]
        # "Your new order is [order number]" must not be filled with the customer's old one.
        unknown = {m.found.detail.kind for m in cut if not m.is_own}
        fills = {m.found.detail.kind for m in cut} & (NAMES | IDENTIFIERS) - unknown
        return Redacted(cut_slots(text, [m.found.detail for m in cut]), frozenset(fills))

    def _stays(self, mention: _Mention) -> bool:
        """Say whether a detail is the team's, by its verdict or else by the history."""
        detail, value, verdict = mention.found[:3]
        if verdict != Verdict.UNSURE:
            return verdict == Verdict.PUBLIC
        told, values = len(self._told[value]), self._values[mention.position]
        share = values[value] / self._totals[mention.position]
        mostly_echoed = 2 * self._echoes[mention.position] > self._totals[mention.position]
        if detail.kind == "name":
            varies = len(values) >= (_MANY_NAMES // 2 + 1 if mostly_echoed else _MANY_NAMES)
            is_ordinary = self.non_name_words.issuperset(words(detail.text))
            return (told >= self._min_customers or is_ordinary) and not (varies and share < 0.5)
        if detail.kind in CONTACTS or detail.kind == "link":
            return told >= max(self._min_customers, len(self._supplied[value]) / 3)
        told = max(len(self._told[phrase]) for phrase in mention.phrases)
        return told >= self._min_customers and share >= (0.5 if mostly_echoed else _MIN_FIXED_SHARE)


def _names_of(people: People) -> set[str]:
    # In lower case, what follows "thanks" is too often no name to be cut everywhere.
    called = [name for name in people.addressed if not name[0].islower()]
    return People(people.customers, people.agents, called).parts()


def _belongs_to_one(text: str, detail: Detail, people: People) -> bool:
    """Say whether a detail is a private link, a payment, or one person's number or address."""
    if detail.kind == "link":
        return is_private_link(detail.text)
    if detail.kind == "amount":
        return is_payment(text, detail)
    if detail.kind not in CONTACTS:
        return bool(_OWN_NUMBER.search(text, max(0, detail.start - 50), detail.start))
    # A name of one word may be the brand's, as on Twitter.
    agents = People(agents=[name for name in people.agents if len(name) > 1]).parts()
    is_agents = not agents.isdisjoint(words(detail.text.lstrip("@").partition("@")[0]))
    return is_agents or is_someones(text, detail)


def _is_identifier(text: str, detail: Detail) -> bool:
    """Say whether a detail is a code, an account or a record, which recurrence cannot excuse."""
    if detail.kind == "code":
        return not _OF_A_FAULT.search("".join(clause_around(text, detail)))
    if detail.kind != "reference":
        return False
    return sum(map(str.isdigit, detail.text)) >= _MIN_ID_DIGITS or looks_like_username(detail.text)
