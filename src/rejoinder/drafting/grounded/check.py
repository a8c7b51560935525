"""Checking what a language model wrote against what it was given.

The check trusts nothing about the model, so it holds whatever a customer has told the model to do.

It compares words, and does not understand them. So it passes a source's number put to another use,
and marks a free paraphrase. A policy supports no promise: if the customer asks for a refund, "Your
refund will take 7 days" becomes a slot even where an article says that refunds do.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rejoinder.answers.question import content_words, is_question
from rejoinder.drafting.grounded.commands import KnownCommands
from rejoinder.drafting.grounded.facts import Fact, facts_in, plain
from rejoinder.drafting.grounded.numbers import price
from rejoinder.privacy.details import cut_slots
from rejoinder.text.guard_rails import commits
from rejoinder.text.languages import pattern
from rejoinder.text.meaning import negations_and_numbers
from rejoinder.text.stems import PREFIX_LENGTH
from rejoinder.text.tokens import clauses, fold, sentences

PROMISE = "[promise]"
_SUPPORTED = 0.75  # the share of a sentence's words that one source must have
_ECHO = 0.5  # and that the customer must have used, for it to be their claim
_OFFER = pattern(r"\b<drafts.offers>")
_MENTION = pattern(r"\b<drafts.mentions> (?:\w+ ){0,4}?<drafts.offers>")
_CLAIM = pattern(r"\b<drafts.claims>\b")
_TERMS = ("number", "date", "time")  # In a promise, these are its terms.


class Checked(NamedTuple):
    text: str
    unsupported: tuple[str, ...]  # the sentences that no source supports


class Check:
    """`ours` has the sources and what the team has said, and `theirs` what the customer has."""

    def __init__(self, ours: Iterable[str], theirs: Iterable[str] = ()) -> None:
        self._ours, self._theirs = _Evidence([*ours]), _Evidence(theirs := [*theirs])
        # The terms of what the customer says that they were quoted or promised:
        claims = (s for text in theirs for s in sentences(text) if _CLAIM.search(fold(s)))
        claimed = (fact for claim in claims for fact in facts_in(claim))
        self._claimed = {f.key for f in claimed if f.detail.kind in _TERMS} | self._theirs.prices

    def __call__(self, text: str) -> Checked:
        """Open a slot for each unknown fact and each promise that is only the customer's."""
        within = [sentence for sentence in sentences(text) for _ in sentence]
        facts = facts_in(text, self._ours.programs)
        unknown = [f.detail for f in facts if not self._knows(f, within[f.detail.start])]
        kept = [
            PROMISE + part[len(part.rstrip()) :] if self._is_their_claim(_read(part)) else part
            for part in sentences(cut_slots(text, unknown))
        ]
        marked = (part.strip() for part in kept if not self._is_supported(_read(part)))
        return Checked("".join(kept), tuple(dict.fromkeys(marked)))

    def _knows(self, fact: Fact, sentence: str) -> bool:
        if self._ours.has(fact):
            return True
        is_claim = fact.detail.kind == "amount" or fact.key in self._claimed
        is_term = fact.detail.kind in _TERMS and _read(sentence).promises
        return not (is_claim or is_term) and self._theirs.has(fact)

    def _is_their_claim(self, sentence: "_Sentence") -> bool:
        """Say whether a promise is more like what the customer said than like anything of ours."""
        if not sentence.promises or self._is_supported(sentence):
            return False
        echo = self._theirs.coverage(sentence)
        alike = filter(sentence.is_covered_by, self._ours.sentences)
        if (nearest := max(map(sentence.share_in, alike), default=0)) >= _ECHO and nearest > echo:
            return False  # It rewords one of ours.
        is_offer = sentence.offers & self._theirs.offers
        return bool(is_offer) or echo >= max(_ECHO, self._ours.coverage(sentence))

    def _is_supported(self, sentence: "_Sentence") -> bool:
        """Say whether a source has a sentence's words, and says the same with them."""
        if not sentence.words or (sentence.asks and not sentence.commits):
            return True
        if sentence.promises:
            alike = filter(sentence.is_covered_by, self._ours.sentences)
            return any(sentence.share_in(other) >= _SUPPORTED for other in alike)
        nearest = max(self._ours.sentences, key=sentence.share_in, default=sentence)
        is_reversed = sentence.share_in(nearest) >= _SUPPORTED and nearest.denies != sentence.denies
        return self._ours.coverage(sentence) >= _SUPPORTED and not is_reversed


class _Sentence(NamedTuple):
    words: frozenset[str]  # the first letters of those that name a subject
    offers: frozenset[str]  # those that offer something of value
    asks: bool
    denies: bool
    commits: bool  # It asserts an action, the state of an order, or what the team will do.
    promises: bool  # It commits, or it makes an offer.

    def share_in(self, other: "_Sentence") -> float:
        return len(self.words & other.words) / (len(self.words) or 1)

    def is_covered_by(self, other: "_Sentence") -> bool:
        """Say whether another sentence promises as much as this one, and as firmly."""
        is_as_firm = other.commits or (other.promises and not self.commits)
        return is_as_firm and self.denies == other.denies and self.offers <= other.offers


@lru_cache(2000)  # A stream is checked again as it grows.
def _read(sentence: str) -> _Sentence:
    folded = fold(sentence := plain(sentence))
    offers = frozenset(offer[:PREFIX_LENGTH] for offer in _OFFER.findall(folded))
    words = frozenset(word[:PREFIX_LENGTH] for word in content_words(sentence))
    asks, is_firm = is_question(sentence), commits(sentence)
    # "Do not worry, it is free" makes an offer, and "Sorry about the refund" makes none.
    parts = clauses(_MENTION.sub("", folded)) if offers and not asks else ()
    is_offer = any(_OFFER.search(part) and not _denies(part) for part in parts)
    return _Sentence(words, offers, asks, _denies(sentence), is_firm, is_firm or is_offer)


def _denies(text: str) -> bool:
    return bool(negations_and_numbers(text)[0])


class _Evidence:
    def __init__(self, texts: Sequence[str]) -> None:
        each = [[*map(_read, sentences(text))] for text in texts]
        self.sentences = [sentence for own in each for sentence in own]
        self._words = [frozenset().union(*(s.words for s in own)) for own in each]
        self.offers = frozenset().union(*(sentence.offers for sentence in self.sentences))
        self._commands = [KnownCommands(plain(text)) for text in texts]
        self.programs = frozenset().union(*(known.programs for known in self._commands))
        facts = [fact for text in texts for fact in facts_in(text)]
        self.prices = {price(f.detail.text)[0] for f in facts if f.detail.kind == "amount"}
        self._units = defaultdict[str, set[str]](set)  # those that each fact is given with
        for fact in facts:
            self._units[fact.key].add(fact.unit)
            for part in fact.parts():
                self._units[part.key].add(fact.detail.kind)  # The 5 of "5 Mill Lane" are no days.

    def has(self, fact: Fact) -> bool:
        kind, text = fact.detail.kind, fact.detail.text
        # A source's file can be named without its folder, and then looks like a domain.
        if kind in ("command", "link") and any(text in known for known in self._commands):
            return True
        if kind == "command":
            return False
        units = self._units.get(fact.key, set())
        if fact.unit:  # "30 days" supports no "30 weeks".
            return fact.unit in units or "" in units
        return bool(units) or fact.key in self.prices

    def coverage(self, sentence: _Sentence) -> float:
        """Return the greatest share of a sentence's words that one text has."""
        shared = max((len(sentence.words & words) for words in self._words), default=0)
        return shared / (len(sentence.words) or 1)
