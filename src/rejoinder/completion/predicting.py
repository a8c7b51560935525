"""The next words in one conversation: from phrases, the conversation itself and whole replies.

Each source proposes continuations. One logistic model turns all that speaks for a continuation
into its chance of being right, and three are picked to save the most keys between them.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rejoinder.completion.copying import Transcript
from rejoinder.completion.model import PhraseModel
from rejoinder.completion.phrases import ORDER
from rejoinder.completion.words import BREAK, START, pieces, read, spelt
from rejoinder.core.answer import SHOWN
from rejoinder.core.arrays import Floats, largest
from rejoinder.examples.context import Context
from rejoinder.reply import Candidate, Reply
from rejoinder.text.slots import IDENTIFIERS, NAMES, SLOT, fill_slots
from rejoinder.text.tokens import is_unspaced, words

KEYS_TO_TAKE = 3  # what looking at a completion and taking it costs
_READ_LENGTH, _NAMED_LENGTH = 300, 3000
_SHORT_WORD = 3
_PROPOSED = 14  # phrases
_CONTINUES = 0.85  # the chance, for each word, that the agent doesn't word it anew
_LATER = 0.8  # what the words after the first are worth, since they could be offered later
_MIN_LIFT = 0.8  # how common a fact must be in the nearest answers, beside all answers
_UNSPACED_KEYS = 3  # to a character
_MIN_CHANCE = 0.02
_FLOOR = 1e-3


class Typed(NamedTuple):
    """The end of what was typed."""

    text: str
    before: list[str]  # the spellings of the finished words
    prefix: str  # the unfinished word, as it was typed
    gap: str  # what follows the last word, if that is finished

    @classmethod
    def of(cls, text: str) -> "Typed":
        end = text[-_READ_LENGTH:]
        *parts, gap = pieces(end)
        prefix = parts[-1] if parts and gap in ("", "'", "’") else ""
        before = read(end, is_whole=False)[0][: -1 if prefix else None]
        return cls(text, [START, BREAK, *before], *((prefix + gap, "") if prefix else ("", gap)))

    def is_continued_by(self, match: Candidate) -> bool:
        return (match.text or "").startswith(self.text)


@dataclass(slots=True)
class Continuation:
    words: tuple[str, ...]  # spellings, from the unfinished word on
    text: str  # what it adds to the typed text
    reply: Reply | None = None  # the whole reply that it is from, if any
    phrase: Sequence[float] = ()  # its chance for the team, the nearest answers and the agent
    order: float = 0.0  # the most typed words that it has followed, as a phrase
    copied: float = 0.0  # its share of the matches in the conversation
    matched: int = 0  # the most typed words that it has followed there
    whole: float = 0.0  # the confidence of the match with a whole reply
    chance: float = 0.0
    keys: float = field(init=False)  # that it saves

    @property
    def is_only_copied(self) -> bool:
        return not (self.phrase or self.reply)

    @property
    def is_template(self) -> bool:
        return bool(self.reply and self.reply.template)

    def __post_init__(self) -> None:
        text = SLOT.sub("", self.text) if "[" in self.text else self.text
        first = len(text.partition(" ")[0]) + 1
        keys = first + _LATER * (len(text) + 1 - first)
        self.keys = max(0.1, keys * (_UNSPACED_KEYS if is_unspaced(text) else 1) - KEYS_TO_TAKE)


class Predictor:
    """Holds what stays the same from one keystroke to the next."""

    def __init__(
        self,
        model: PhraseModel,
        context: Context,
        logits: Floats,
        agent: str | None,
        values_of: Callable[[frozenset[str]], dict[str, str]],
    ) -> None:
        """`logits` are the reply model's, and `values_of` gives the values of some slots."""
        self._model, self._values_of, names = model, values_of, values_of(NAMES)
        self._weights = model.weights(logits, agent)
        self._nearness = self._weights[:, 0].mean()
        self._transcript = Transcript(context, [*names.values()])
        self._slots = {spelt(value): f"[{label}]" for label, value in names.items()}
        self._phrase = lru_cache(maxsize=2000)(self._written)
        self._is_near = lru_cache(maxsize=2000)(self._is_in_nearest_answers)
        self._salience = lru_cache(maxsize=2000)(self._salience_of)

    def continuations(self, typed: Typed, matches: Sequence[Candidate]) -> list[Continuation]:
        """Return all that may follow, given the matches with whole replies."""
        found: dict[tuple[str, ...], Continuation] = {}

        def entry(spellings: Sequence[str], text: str | None) -> Continuation | None:
            key = tuple(spelling for spelling in spellings if spelling != BREAK)
            if key not in found and text and text.strip():
                found[key] = Continuation(key, text)
            return found.get(key)

        for reply, confidence, text in filter(typed.is_continued_by, matches):
            added = (text or "")[len(typed.text) :]
            if own := entry(read(typed.prefix + added)[0], added):
                own.reply, own.whole = own.reply or reply, max(own.whole, confidence)
        for spellings, text, chances, order in self._phrases(typed):
            if own := entry(spellings, _joined(typed, text)):
                own.phrase = max(own.phrase, chances, key=sum)
                own.order = max(own.order, order)
        for copy in self._transcript.following(typed.before, spelt(typed.prefix)):
            if own := entry(copy.spellings, _joined(typed, "".join(copy.written))):
                own.copied += copy.share
                own.matched = max(own.matched, copy.matched)
        return [*found.values()]

    def features(self, typed: Typed, found: Sequence[Continuation]) -> Floats:
        """Describe each continuation to the model of confidence."""
        said = {*typed.before}
        rows = [
            (
                *(c.phrase or (0, 0, 0)),
                c.copied,
                c.whole,
                c.order,
                c.matched,
                len(c.words),
                self._salience(c.words[0]),
                sum(map(self._salience, c.words[1:3])),
                c.words[0] in said and len(c.words[0]) > _SHORT_WORD,
            )
            for c in found
        ]
        columns = np.array(rows, float).reshape(-1, 11).T
        chances, (order, matched, size, salience, *others) = columns[:5], columns[5:]
        is_phrase, is_copy, is_whole = chances[[0, 3, 4]] > 0
        chances = np.vstack([chances, chances[:3].mean(axis=0), chances.max(axis=0)]).clip(0, 0.99)
        odds = np.log((chances + _FLOOR) / (1 - chances) / _FLOOR)
        size, matched, only_copy = np.log(size), np.log1p(matched), is_copy & ~is_phrase
        is_begun = np.full(len(found), bool(typed.prefix))
        return np.array(
            [
                *odds,
                *(is_phrase, is_copy, is_whole),
                *(salience, *others),
                *(size, is_phrase * size, is_copy * size, is_whole * size),
                *(matched, matched * size, matched * only_copy, only_copy),
                *(order, order * size, salience * is_copy, is_begun, is_copy * is_begun),
            ]
        ).T

    def choose(
        self, typed: Typed, found: list[Continuation], allows: Callable[[Continuation], bool]
    ) -> list[Continuation]:
        """Pick up to three that are allowed, each adding the most to the keys expected saved."""
        chances = self._model.confidence(self.features(typed, found).tolist()) if found else ()
        for own, chance in zip(found, map(float, chances), strict=True):
            # The held-out replies knew no templates, so those keep their own confidence.
            own.chance = max(chance, own.whole) if own.is_template else chance
        found = [own for own in found if own.chance >= _MIN_CHANCE or own.reply]
        chosen: list[Continuation] = []
        while found and len(chosen) < SHOWN:
            found = sorted(found, key=lambda own: _gain(own, chosen))
            while found:
                best = found.pop()
                is_own = best.copied or best.is_template or self.bears_out(best.words, typed)
                if is_own and allows(best):
                    chosen.append(best)
                    break
        return chosen

    def is_phrase(self, typed: Typed) -> bool:
        """Say whether the typed words read as the team's own, rather than as keywords."""
        phrases, last = self._model.phrases, spelt(typed.prefix)
        is_finished = len(last) > _SHORT_WORD and phrases.number(last)
        numbers = self._numbers([*typed.before, last] if is_finished else typed.before)
        return bool(phrases.find(numbers) or (numbers[4:] and phrases.find(numbers[2:])))

    def bears_out(self, spellings: Sequence[str], typed: Typed) -> bool:
        """Say whether this conversation, or the nearest answers, support each fact among words."""
        for word in spellings:
            if self._transcript.bears_out(word) or word in self._slots or word in typed.before:
                continue
            if subjects := self._model.subjects.intersection(words(word)):
                if not all(self._is_named(subject, typed) for subject in subjects):
                    return False
            elif word in self._model.facts and not self._is_near(word):
                return False
        return True

    def _is_named(self, subject: str, typed: Typed) -> bool:
        """Say whether the conversation or the agent has brought up a subject, or is doing so."""
        is_begun = len(typed.prefix) >= _SHORT_WORD and subject.startswith(spelt(typed.prefix))
        return (
            is_begun
            or subject in self._transcript.words
            or subject in words(typed.text[-_NAMED_LENGTH:])
        )

    def _numbers(self, spellings: Sequence[str]) -> list[int]:
        return [self._model.phrases.number(self._slots.get(s, s)) for s in spellings]

    def _phrases(self, typed: Typed) -> Iterator[tuple[list[str], str, list[float], float]]:
        """Yield the phrases that promise the most: their words, text, chances and order."""
        phrases, before = self._model.phrases, self._numbers(typed.before[-ORDER:])
        if not (found := phrases.following(before, spelt(typed.prefix), self._weights)):
            return
        own, context = found.phrases, found.context
        keys = phrases.lengths[own] - (phrases.lengths[context] + len(typed.prefix) + KEYS_TO_TAKE)
        promise = found.chances.sum(axis=0) * keys.clip(0.3) * _CONTINUES ** phrases.depths[own]
        best = largest(promise, _PROPOSED)
        chances, orders = found.chances[:, best].T.tolist(), found.orders[best].tolist()
        for i, chance, order in zip(best.tolist(), chances, orders, strict=True):
            if phrase := self._phrase(own.start + i, context):
                yield *phrase, chance, order

    def _written(self, phrase: int, context: int) -> tuple[list[str], str] | None:
        """Return what a phrase adds to its context, if it suits the language and the slots."""
        phrases = self._model.phrases
        if not self._weights[phrases.uses(phrase)[:100], 0].any():
            return None
        path = phrases.path(phrase, context)
        text = "".join(phrases.forms[phrases.written.item(step)] for step in path)
        if "[" not in text:
            return [phrases.vocabulary[phrases.words.item(step)] for step in path], text
        text = fill_slots(text, self._values_of(NAMES))
        if SLOT.search(text):  # Identifiers are slow to find, and seldom needed.
            text = fill_slots(text, self._values_of(IDENTIFIERS))
        return None if SLOT.search(text) else (read(text)[0], text)

    def _salience_of(self, spelling: str) -> float:
        """Say how much commoner a word is in this conversation than in the team's replies."""
        if not (count := self._transcript.count(spelling)):
            return 0.0
        phrases = self._model.phrases
        number = phrases.number(spelling)
        uses = phrases.counts.item(phrases.find([number])) if number else 0
        return math.log1p(count * len(phrases.messages) / (uses + 10) / 300)

    def _is_in_nearest_answers(self, spelling: str) -> bool:
        phrases = self._model.phrases
        uses = phrases.uses(phrases.find([phrases.number(spelling)]))
        return bool(self._weights[uses, 0].mean() >= _MIN_LIFT * self._nearness)


def _joined(typed: Typed, written: str) -> str | None:
    """Return what some words add to the typed text, whose own gap or first letters stand."""
    gap, first, *_ = pieces(written)
    rest = written[len(gap) :]
    if prefix := typed.prefix:
        cuts = range(len(prefix) - 1, len(first) + 1)
        fits = [cut for cut in cuts if spelt(first[:cut]) == spelt(prefix)]
        return rest[fits[-1 if prefix[-1] in "'’" else 0] :] if fits else None
    if typed.before[-1] == BREAK and first.isalpha():
        rest = rest[0].upper() + rest[1:]
    if typed.gap[-1:].isspace():  # A sign, as in "Tools > Options", is kept.
        sign = gap.strip()
        return f"{sign} {rest}" if gap[:1] == gap[-1:] == " " and sign not in typed.gap else rest
    return rest if is_unspaced(rest) or typed.gap[-1:] in '(["“¿¡/-' else " " + rest


def _gain(own: Continuation, chosen: Sequence[Continuation]) -> float:
    """Return the keys that it is expected to save, where the longest right offer is taken."""
    chance, keys = own.chance, own.keys
    for other in chosen:
        if own.words[: len(other.words)] == other.words:
            keys = min(keys, own.keys - other.keys)
        elif other.words[: len(own.words)] == own.words:
            chance -= other.chance
    return max(chance, 0) * keys
