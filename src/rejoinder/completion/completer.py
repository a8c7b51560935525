"""Completing what was typed from the replies that match it.

Each of the likeliest matches gives a continuation: what was typed, followed by the rest of a reply.
Whole continuations, or their first clauses, are then picked one by one to save the most typing.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from rejoinder.completion.matching import Matcher, Word
from rejoinder.completion.word_index import CLAUSE_END, WordIndex, WordMemo, spelling
from rejoinder.core.answer import SHOWN
from rejoinder.core.arrays import Floats, largest
from rejoinder.reply import Candidate, Reply
from rejoinder.text import tokens
from rejoinder.text.meaning import negations_and_numbers
from rejoinder.text.procedures import has_warning
from rejoinder.text.slots import SLOT, fill_slots

Fill = Callable[[Reply], str]

_CONTINUATIONS = 12
_NEGLIGIBLE = 0.002
_MAX_KEYWORDS = 5
_KEYWORDS_LENGTH = 60
_KEYWORDS_CHANCE = 0.3  # that words which continue no reply were meant as keywords
# The weights for a reply that is written unlike what was typed, or has a slot left open:
_OTHER_CASE = 0.3
_OTHER_GAP = 0.1
_OPEN_SLOT = 0.2
_MIN_CLAUSE = 4  # characters added
_MAX_STOPS = 3
_LENGTH_POWER = 0.3  # A miss can be made up for at the next key, so length counts for little.
_CONTINUES = 0.975  # the chance, for each character, that the agent doesn't word it anew
_UNSEEN = 0.01  # the weight of all that no reply foresees
# On held-out replies, the chance of a hit was about this times the share's root.
_CONFIDENCE_SCALE = 0.45

_SENTENCE_END = re.compile(r"[.!?؟।]\s|[。！？\n]")
_SENTENCE_LENGTH = 1000
_MARKS = ".!?,;:…؟،।。！？，、；："
_GAP = re.compile(rf"[\s{_MARKS}–—-]+")
_HAS_WORD = re.compile(r"\w")
_negations_and_numbers = lru_cache(maxsize=5000)(negations_and_numbers)


class _Continuation(NamedTuple):
    reply: Reply
    prefix: str  # what was typed, with its typos corrected
    rest: str
    weight: float
    opens_sentence: bool  # The match begins where a sentence of the reply does.


class Completer:
    def __init__(self, replies: Sequence[Reply], memo: WordMemo | None = None) -> None:
        self._replies = replies
        self._index = WordIndex([reply.text for reply in replies], memo)
        self._matcher = Matcher(self._index)

    def complete(self, typed: str, chances: Floats, fill: Fill) -> list[Candidate]:
        """Return up to three completions, best first.

        `chances` says how likely each reply is in this conversation; one at 0 is never drawn on.
        `fill` gives a reply with the slots filled that this conversation can fill.
        """
        words, total = self._matcher.read(typed), float(chances.sum())
        if not words or not total > 0:
            return []
        continuations = self._continuations(typed, words, chances / total, fill)
        going_on, is_begun = (
            _choose(continuations),
            any(continuation.opens_sentence for continuation in continuations),
        )
        if (is_begun and len(going_on) == SHOWN) or not _may_be_keywords(typed, words):
            return going_on
        containing = chances * self._matcher.containing(typed, words, len(chances))
        whole = _likeliest(
            self._replies, containing, fill, [typed, *(found.text or "" for found in going_on)]
        )
        found = (going_on + whole if is_begun else whole + going_on)[:SHOWN]
        falling = accumulate((completion.confidence for completion in found), min)
        return [c._replace(confidence=chance) for c, chance in zip(found, falling, strict=True)]

    def _continuations(
        self, typed: str, words: list[Word], chances: Floats, fill: Fill
    ) -> list[_Continuation]:
        positions, depths, weights = self._matcher.continuing(words)
        owners = self._index.reply_of.take(positions)
        weights = weights * chances.take(owners)
        continuations: list[_Continuation] = []
        for i in largest(weights, 3 * _CONTINUATIONS).tolist():
            weight, position, matched = float(weights[i]), int(positions[i]), words[-depths[i] :]
            least = _NEGLIGIBLE * continuations[0].weight if len(continuations) >= 2 * SHOWN else 0
            if weight <= least or len(continuations) == _CONTINUATIONS:
                break
            rest, fit = self._rest(typed, words[-1], position, fill)
            owner, start = int(owners[i]), int(self._index.starts[position - len(matched) + 1])
            replaced = _sentence_before(self._replies[owner].text, start)
            if not rest or _negations_and_numbers(replaced) != _negations_and_numbers(
                _sentence_before(typed, matched[0].start)
            ):
                continue
            if prefix := self._corrected(typed, matched, position):
                continuations.append(
                    _Continuation(
                        self._replies[owner], prefix, rest, weight * fit, not replaced.strip()
                    )
                )
        return continuations

    def _corrected(self, typed: str, matched: list[Word], last: int) -> str | None:
        """Put the reply's words in place of typos. A negation or a number is never guessed at."""
        index = self._index
        text = self._replies[index.reply_of[last]].text
        for back, word in enumerate(reversed(matched)):
            if not word.is_known and not index.is_slot[last - back]:
                meant = text[index.starts[last - back] : index.ends[last - back]]
                if any(_negations_and_numbers(meant)):
                    return None
                if typed[word.start].isupper():
                    meant = meant[0].upper() + meant[1:]
                typed = typed[: word.start] + meant + typed[word.end :]
        return typed

    def _rest(self, typed: str, last: Word, position: int, fill: Fill) -> tuple[str, float]:
        """Return how the reply goes on from the last word typed, and how well that fits on."""
        index = self._index
        owner, end, is_slot = (
            int(index.reply_of[position]),
            index.ends[position],
            index.is_slot[position],
        )
        text = self._replies[owner].text
        word, rest = text[index.starts[position] : end], text[end:]
        prefix, gap = typed[last.start : last.end], typed[last.end :]
        if "[" in rest or (is_slot and not gap and prefix != word):
            values = _values(text, fill(self._replies[owner]))
            word, rest = (
                word if prefix == word else fill_slots(word, values),
                fill_slots(rest, values),
            )
        fit = _OPEN_SLOT if "[" in rest else 1.0
        if rest.startswith(gap) and (gap or word.startswith(prefix)):
            return rest[len(gap) :] if gap else word[len(prefix) :] + rest, fit
        if gap:
            return _after_other_gap(rest, gap), fit * _OTHER_GAP
        if (ending := _ending(word, prefix)) is not None:
            return ending + rest, fit * _OTHER_CASE
        return "" if last.is_known else rest, fit * _OTHER_GAP  # a typo, or another detail


def _choose(continuations: list[_Continuation]) -> list[Candidate]:
    total = sum(continuation.weight for continuation in continuations) + _UNSEEN
    sharers: dict[tuple[str, str], list[int]] = {}
    for number, continuation in enumerate(continuations):
        for stop in _stops(continuation.rest):
            sharers.setdefault((continuation.prefix, stop), []).append(number)
    saved = [0.0] * len(continuations)
    chosen: list[Candidate] = []
    while sharers and len(chosen) < SHOWN:
        most, best = 0.0, None
        for option, numbers in sharers.items():
            value = len(option[1]) ** _LENGTH_POWER
            gain = 0.0
            for n in numbers:
                if value > saved[n]:
                    gain += continuations[n].weight * (value - saved[n])
            gain *= _CONTINUES ** len(option[1])
            if gain > most:
                most, best = gain, option
        if best is None:
            break
        (prefix, stop), numbers = best, sharers.pop(best)
        bare = stop.rstrip(_MARKS).lower()
        sharers = {key: n for key, n in sharers.items() if key[1].rstrip(_MARKS).lower() != bare}
        for n in numbers:
            saved[n] = max(saved[n], len(stop) ** _LENGTH_POWER)
        share = sum(continuations[n].weight for n in numbers) / total * _CONTINUES ** len(stop)
        chosen.append(
            Candidate(
                continuations[numbers[0]].reply, _CONFIDENCE_SCALE * share**0.5, prefix + stop
            )
        )
    return sorted(chosen, key=lambda completion: -completion.confidence)


@lru_cache(maxsize=5000)
def _stops(rest: str) -> list[str]:
    """Return the rest, and its first clauses unless they drop a negation, number or warning."""
    stops = [rest] if _HAS_WORD.search(rest) else []
    for found in () if has_warning(rest) else CLAUSE_END.finditer(rest):
        stop = rest[: found.end()]
        if len(stops) > _MAX_STOPS:
            break
        if len(stop) >= _MIN_CLAUSE and stop not in stops and _HAS_WORD.search(stop):
            left = _SENTENCE_END.split(rest[found.end() - 1 :], maxsplit=1)[0]
            if not left or not any(_negations_and_numbers(left)):
                stops.append(stop)
    return stops


def _may_be_keywords(typed: str, words: list[Word]) -> bool:
    return (
        len(typed) <= _KEYWORDS_LENGTH
        and len(typed.split()) <= _MAX_KEYWORDS
        and not any(word.opens_clause for word in words[1:])
    )


def _likeliest(
    replies: Sequence[Reply], chances: Floats, fill: Fill, shown: list[str]
) -> list[Candidate]:
    """Return the likeliest whole replies that say something other than what is shown."""
    (owners,) = chances.nonzero()
    shares = chances.take(owners) / (chances.sum() or 1)
    said, found = {tuple(tokens.words(text)) for text in shown}, []
    for i in largest(shares, 2 * SHOWN).tolist():
        text = fill(reply := replies[owners[i]])
        if (wording := tuple(tokens.words(text))) not in said:
            said.add(wording)
            found.append(Candidate(reply, _KEYWORDS_CHANCE * float(shares[i]), text))
    return found


def _sentence_before(text: str, at: int) -> str:
    return _SENTENCE_END.split(text[max(0, at - _SENTENCE_LENGTH) : at])[-1] if at else ""


def _ending(word: str, prefix: str) -> str | None:
    """Return what the word adds to its beginning, which is in another case or form."""
    spelt = spelling(prefix)
    cuts = (cut for cut in range(1, len(word) + 1) if spelling(word[:cut]) == spelt)
    return None if prefix[-1] in "'’" else next((word[cut:] for cut in cuts), None)


def _after_other_gap(rest: str, gap: str) -> str:
    """Leave out the spaces and punctuation for which the agent has typed their own."""
    own = found[0] if (found := _GAP.match(rest)) else ""
    ends_early = _SENTENCE_END.search(gap + " ") and not CLAUSE_END.search(own)
    if ends_early or not _GAP.fullmatch(gap):
        return ""
    space = " " if own[-1:].isspace() and not gap[-1].isspace() else ""
    return space + rest[len(own) :]


def _values(text: str, filled: str) -> dict[str, str]:
    """Return what the slots were filled with."""
    first, *parts = SLOT.split(text)
    values, at = {}, len(first)
    for i in range(0, len(parts), 2):
        label, after = parts[i : i + 2]
        end = len(filled) - len(after) if i + 2 == len(parts) else filled.find(after, at + 1)
        end = at + len(label) + 2 if filled.startswith(f"[{label}]", at) else end
        values[label], at = filled[at:end], end + len(after)
    return values
