"""Cutting personal details and remarks from a past question or answer, and keeping its facts.

A suggestion keeps only facts, and what went to several customers. A past answer may rest on one
ticket, so here small numbers and plain words stay as well.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain

import regex

from rejoinder.answers.question import OMISSION
from rejoinder.core.conversation import Conversation
from rejoinder.core.rules import MIN_CUSTOMERS, Privacy
from rejoinder.privacy.accounts import mentions_vouchers
from rejoinder.privacy.details import TOP_DOMAINS, Detail, cut_slots, without_overlaps
from rejoinder.privacy.facts import ID, IP_ADDRESS, names_product
from rejoinder.privacy.filling import own_identifiers
from rejoinder.privacy.redaction import DetailFinder, FinderCache, Finding, Verdict
from rejoinder.privacy.remarks import business_of, confided_in, remarked_on
from rejoinder.text.languages import word_list
from rejoinder.text.lexicon import EVERYDAY_WORDS, FUNCTION_WORDS
from rejoinder.text.slots import IDENTIFIERS, NAMES
from rejoinder.text.tokens import sentences, words

_HOST = re.compile(
    rf"(?i)(?<![\w./-])(?<!\w@)(?:[a-z\d-]{{1,63}}+\.){{1,4}}(?:{TOP_DOMAINS})\b(?![./@-]?\w)"
)
_MAY_HOLD_HOST = re.compile(rf"\.(?i:{TOP_DOMAINS})\b")
_SALUTED = regex.compile(r"(?m)(?:^|(?<=[.!?] ))\p{Lu}\p{Ll}{2,20}(?=[,:]|$| [-–—] | from )")
_HOME_FOLDER = re.compile(r"(?i)(?:[/\\]Users[/\\]|/home/)(\w[\w.-]{1,30})")
_LONE_CODE = re.compile(r"(?m)^[A-Z\d]{5,20}$")
_PRODUCT = regex.compile(r"\p{Lu}{2}|\p{L}{3}\p{Lu}\p{Ll}")  # "IMAP", "ImportExportTools"
_LOWER_CASE_WORD = re.compile(r"(?<![\w@./-])[^\W\dA-Z_]{2,}+(?![\w@/-]|\.\w)")


class ReferenceRedaction:
    """The messages of a history, made fit for an agent who is answering someone else.

    A conversation is named by its index in the history.
    """

    def __init__(
        self,
        conversations: Sequence[Conversation],
        customers: Sequence[str],
        privacy: Privacy,
        public: Iterable[str] = (),
        finders: FinderCache | None = None,
        known_names: Collection[str] = (),
    ) -> None:
        """`customers` may be empty. `public` has texts that anyone may read, such as articles."""
        if finders and not (customers or known_names):
            self._finder = finders.finder(conversations, privacy)
        else:
            self._finder = DetailFinder(conversations, customers, privacy, None, known_names)
        self.names = self._finder.names
        self.customers = customers = self._finder.customers
        self._min_customers = max(privacy.min_customers, MIN_CUSTOMERS)
        self._conversations = conversations
        self._customer_words = [*map(_customer_words, conversations)]
        self._extra_details = cache(_extra_details)
        replies = [[m.text for m in c.messages if m.role == "agent"] for c in conversations]
        findings = [{text: self._find(i, text) for text in own} for i, own in enumerate(replies)]
        self._told: defaultdict[str, set[str]] = defaultdict(set)  # the customers, by value
        for customer, by_text in zip(customers, findings, strict=True):
            for finding in chain(*by_text.values()):
                if finding.is_told:
                    self._told[finding.value].add(customer)
        self._plain_words = {
            *self._finder.non_name_words,
            *FUNCTION_WORDS,
            *EVERYDAY_WORDS,
            *word_list("past_answers.sentence_openers"),
            *(word for text in public for word in words(text)),
            *(word for text in {*chain(*replies)} for word in _LOWER_CASE_WORD.findall(text)),
        }
        self._cut_from_answers = [
            {text: self._private(i, found) for text, found in by_text.items()}
            for i, by_text in enumerate(findings)
        ]
        sent = zip(customers, replies, strict=True)
        business = business_of([(text, [customer]) for customer, own in sent for text in own])
        self._confides = cache(lambda text: not business.issuperset(confided_in(text)))
        self._is_remark = cache(lambda text: not business.issuperset(remarked_on(text)))

    def question(self, conversation: int, text: str) -> str:
        """Redact what the customer wrote. Whatever is cut from the answers goes here too."""
        found = self._find(conversation, text)
        private = [*self._private(conversation, found), *self._repeated(conversation, text)]
        cut = cut_slots(text, without_overlaps(private))
        return _without(cut, self._confides)

    def answer(self, conversation: int, text: str) -> str:
        """Redact one of the agents' messages."""
        cut = cut_slots(text, self._cut_from_answers[conversation][text])
        return _without(cut, self._is_remark)

    def fills(self, conversation: int, texts: Iterable[str]) -> frozenset[str]:
        """Return the slots in these answers that stand only for what their conversation knew.

        "Your new order is [order number]" must not be filled with a customer's old one.
        """
        cut = [detail for text in texts for detail in self._cut_from_answers[conversation][text]]
        people, own = self._finder.people[conversation], set()
        if any(detail.kind in IDENTIFIERS for detail in cut):
            own = {d.value for d in own_identifiers(self._conversations[conversation].messages)}

        def is_known(detail: Detail) -> bool:
            if detail.kind not in NAMES:
                return detail.kind in IDENTIFIERS and detail.value in own
            is_customer = not people.customers or people.is_customer(detail.text)
            return is_customer or detail.kind == "agent name"

        return frozenset({d.kind for d in cut} - {d.kind for d in cut if not is_known(d)})

    def _find(self, conversation: int, text: str) -> list[Finding]:
        people, heard = self._finder.people[conversation], self._customer_words[conversation]
        return self._finder.find(text, people, heard, self._extra_details(text))

    def _repeated(self, conversation: int, text: str) -> Iterator[Detail]:
        """Yield each repeat in a text of a detail that is cut from the answers."""
        for detail in chain(*self._cut_from_answers[conversation].values()):
            if detail.text[1:] and detail.text in text:
                pattern = rf"(?<![a-zA-Z\d]){re.escape(detail.text)}(?![a-zA-Z\d])"
                yield from (
                    Detail(*m.span(), detail.kind, m[0]) for m in re.finditer(pattern, text)
                )

    def _private(self, conversation: int, found: list[Finding]) -> list[Detail]:
        """Return the details that are to be cut."""
        return [
            detail
            for detail, value, verdict, *_ in found
            if verdict == Verdict.PERSONAL
            or (
                verdict == Verdict.UNSURE
                and len(self._told.get(value, ())) < self._min_customers
                and not self._is_harmless(conversation, detail)
            )
        ]

    def _is_harmless(self, conversation: int, detail: Detail) -> bool:
        """Say whether a detail that few customers were told could identify no one."""
        match detail.kind:
            case "number" | "time":
                return not IP_ADDRESS.fullmatch(detail.text)
            case "reference":
                # A voucher's code may come in a later message than the one that announces it.
                said = (message.text for message in self._conversations[conversation].messages)
                return not (ID.search(detail.text) or any(map(mentions_vouchers, said)))
            case "name":
                return all(
                    self._plain_words.issuperset(words(part))
                    or _PRODUCT.search(part)
                    or _is_product_in(self._conversations[conversation], part)
                    for part in detail.text.split()
                )
        return False


def _extra_details(text: str) -> list[Detail]:
    """Find what suggestions need not look for: bare host names, lone codes, oddly placed names."""
    hosts = _HOST.finditer(text) if _MAY_HOLD_HOST.search(text) else ()
    return [
        *(Detail(*match.span(), "link", match[0]) for match in hosts),
        *(Detail(*match.span(), "reference", match[0]) for match in _LONE_CODE.finditer(text)),
        *(Detail(*match.span(), "name", match[0]) for match in _SALUTED.finditer(text)),
        *(Detail(*match.span(1), "name", match[1]) for match in _HOME_FOLDER.finditer(text)),
    ]


def _is_product_in(conversation: Conversation, name: str) -> bool:
    """Say whether anyone in the conversation uses a name as a product's."""
    texts = [conversation.subject or "", *(message.text for message in conversation.messages)]
    return any(
        names_product(text, *match.span())
        for text in texts
        if name in text
        for match in re.finditer(rf"\b{re.escape(name)}\b", text)
    )


def _customer_words(conversation: Conversation) -> str:
    """Return the customer's words run together, as in a detail's value."""
    own = [m for m in conversation.messages if m.role == "customer"]
    texts = [conversation.subject or "", *(f"{m.contact or ''} {m.text}" for m in own)]
    return "".join(words(" ".join(texts)))


def _without(text: str, is_personal: Callable[[str], bool]) -> str:
    """Put a mark of omission in place of each personal sentence."""
    if not is_personal(text):
        return text
    return "".join(
        OMISSION + sentence[len(sentence.rstrip()) :] if is_personal(sentence) else sentence
        for sentence in sentences(text)
    )
