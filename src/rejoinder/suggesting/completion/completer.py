"""From what was typed to three ways of going on.

The likeliest matches give *drafts*: what was typed, followed by the rest of a reply. They stand for
the distribution of the real reply. Whole drafts, or their first clauses, are then picked one by
one to save as much typing as possible.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rejoinder.arrays import Floats, largest
from rejoinder.suggesting.completion.concordance import CLAUSE_END, Concordance, spelling
from rejoinder.suggesting.completion.matching import Matcher, Word
from rejoinder.text.meaning import claims
from rejoinder.text.slots import SLOT, fill_slots

Fill = Callable[[int], str]

SHOWN = 3
_DRAFTS = 16
_NEGLIGIBLE = 0.002
_MOST_KEYWORDS = 5
_KEYWORDS_CHANCE = 0.3  # that words which continue no reply were meant as keywords
_OTHER_FORM = 0.1  # the weight of a reply that is spelt or punctuated unlike what was typed
_OPEN_SLOT = 0.2
_LEAST_CLAUSE = 4  # characters added
_MOST_STOPS = 3
_LENGTH_POWER = 0.5  # A miss can be made up for at the next key, so length counts for little.
_KEEPS_TO_IT = 0.985  # the chance, for each character, that the agent doesn't word it anew
_UNSEEN = 1e-3

_SENTENCE_END = re.compile(r"[.!?؟।]\s|[。！？\n]")
_SENTENCE_LENGTH = 1000
_HAS_WORD = re.compile(r"\w")
_claims = lru_cache(maxsize=5000)(claims)


class Completion(NamedTuple):
    place: int
    text: str  # all that would stand in the reply box
    chance: float


class _Draft(NamedTuple):
    place: int
    begun: str  # what was typed, with its typos corrected
    rest: str
    weight: float


class Completer:
    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = list(texts)
        self._index = Concordance(texts)
        self._matcher = Matcher(self._index)

    def complete(self, typed: str, chances: Floats, fill: Fill) -> list[Completion]:
        """Return up to three completions, best first.

        `chances` says how likely each reply is in this conversation; one at 0 is never drawn on.
        `fill` gives a reply with the slots filled that this conversation can fill.
        """
        words, total = self._matcher.read(typed), float(chances.sum())
        if not words or not total > 0:
            return []
        matches = self._matcher.continuing(words)
        weights = matches.weights * chances.take(self._index.places.take(matches.positions)) / total
        drafts: list[_Draft] = []
        is_anchored, least = False, 0.0
        for i in largest(weights, 3 * _DRAFTS).tolist():
            weight, position = float(weights[i]), int(matches.positions[i])
            if weight <= least or len(drafts) == _DRAFTS:
                break
            if draft := self._draft(typed, words[-matches.depths[i] :], position, weight, fill):
                drafts.append(draft)
                is_anchored = is_anchored or bool(matches.is_anchored[i])
                least = max(least, _NEGLIGIBLE * draft.weight * (len(drafts) >= 2 * SHOWN))
        found = _choose(drafts)
        may_be_keywords = len(words) <= _MOST_KEYWORDS and not any(
            word.opens_clause for word in words[1:]
        )
        if may_be_keywords and not (is_anchored and len(found) == SHOWN):
            shown = {typed.strip(), *(completion.text for completion in found)}
            holding = chances * self._matcher.holding(typed, words, len(chances))
            whole = [c for c in _likeliest(holding, fill) if c.text not in shown]
            whole = [c for c in whole if not _says_no_more(c.text, typed)]
            found = found + whole if is_anchored else whole + found
        return found[:SHOWN]

    def _draft(
        self, typed: str, matched: list[Word], position: int, weight: float, fill: Fill
    ) -> _Draft | None:
        """Join what was typed to the rest of the reply in which its last word has this position."""
        index, last = self._index, matched[-1]
        place, first = int(index.places[position]), position - len(matched) + 1
        text, start, end = self._texts[place], index.starts[position], index.ends[position]
        if _claims(_sentence_before(text, int(index.starts[first]))) != _claims(
            _sentence_before(typed, matched[0].start)
        ):
            return None
        word, rest = text[start:end], text[end:]
        begun, gap = typed[last.start : last.end], typed[last.end :]
        is_slot = index.is_slot[position]
        if "[" in rest or (is_slot and not gap):
            values = _values(text, fill(place))
            word, rest = fill_slots(word, values), fill_slots(rest, values)
            weight *= _OPEN_SLOT if "[" in rest else 1
        if gap:
            weight *= 1 if rest.startswith(gap) else _OTHER_FORM
            rest = _after_gap(rest, gap)
        elif word.startswith(begun):
            rest = word[len(begun) :] + rest
        elif (ending := _ending(word, begun)) is not None:
            rest, weight = ending + rest, weight * _OTHER_FORM**0.5
        elif last.is_known:
            return None
        else:
            weight *= _OTHER_FORM
        if not rest.strip():
            return None
        for at, typo in zip(range(position, first - 1, -1), matched[::-1], strict=True):
            if not typo.is_known and not index.is_slot[at]:
                meant = text[index.starts[at] : index.ends[at]]
                typed = typed[: typo.start] + meant + typed[typo.end :]
        return _Draft(place, typed, rest, weight)


def _choose(drafts: list[_Draft]) -> list[Completion]:
    total = sum(draft.weight for draft in drafts) + _UNSEEN
    sharers: dict[tuple[str, str], list[int]] = {}
    for number, draft in enumerate(drafts):
        for stop in _stops(draft.rest):
            sharers.setdefault((draft.begun, stop), []).append(number)
    saved = [0.0] * len(drafts)
    chosen: list[Completion] = []
    while sharers and len(chosen) < SHOWN:
        most, best = 0.0, None
        for option, numbers in sharers.items():
            worth = len(option[1]) ** _LENGTH_POWER
            gain = 0.0
            for n in numbers:
                if worth > saved[n]:
                    gain += drafts[n].weight * (worth - saved[n])
            gain *= _KEEPS_TO_IT ** len(option[1])
            if gain > most:
                most, best = gain, option
        if best is None:
            break
        (begun, stop), numbers = best, sharers.pop(best)
        for n in numbers:
            saved[n] = max(saved[n], len(stop) ** _LENGTH_POWER)
        chance = sum(drafts[n].weight for n in numbers) / total * _KEEPS_TO_IT ** len(stop)
        chosen.append(Completion(drafts[numbers[0]].place, begun + stop, chance))
    return chosen


@lru_cache(maxsize=5000)
def _stops(rest: str) -> list[str]:
    """Return the rest, and its first clauses where the sentence has no claim still to come."""
    stops = [rest] if _HAS_WORD.search(rest) else []
    for found in CLAUSE_END.finditer(rest):
        stop = rest[: found.end()]
        if len(stops) > _MOST_STOPS:
            break
        if len(stop) >= _LEAST_CLAUSE and stop not in stops and _HAS_WORD.search(stop):
            left = _SENTENCE_END.split(rest[found.end() - 1 :], maxsplit=1)[0]
            if not left or not any(_claims(left)):
                stops.append(stop)
    return stops


def _likeliest(chances: Floats, fill: Fill) -> Iterator[Completion]:
    (places,) = chances.nonzero()
    shares = chances.take(places) / (chances.sum() or 1)
    for i in largest(shares, 2 * SHOWN).tolist():
        place = int(places[i])
        yield Completion(place, fill(place), _KEYWORDS_CHANCE * float(shares[i]))


def _says_no_more(text: str, typed: str) -> bool:
    return spelling(text).strip(" .!?。！？") == spelling(typed).strip(" .!?。！？")


def _sentence_before(text: str, at: int) -> str:
    return _SENTENCE_END.split(text[max(0, at - _SENTENCE_LENGTH) : at])[-1] if at else ""


def _ending(word: str, begun: str) -> str | None:
    """Return what the word adds to its beginning, which is in another case or form."""
    spelt = spelling(begun)
    cuts = (cut for cut in range(1, len(word) + 1) if spelling(word[:cut]) == spelt)
    return None if begun[-1] in "'’" else next((word[cut:] for cut in cuts), None)


def _after_gap(rest: str, gap: str) -> str:
    """Leave out the spaces and punctuation for which the agent has typed their own."""
    if rest.startswith(gap):
        return rest[len(gap) :]
    own = _GAP.match(rest)
    rest = rest[own.end() :] if own else rest
    return " " + rest if own and own[0][-1].isspace() and not gap[-1].isspace() else rest


_GAP = re.compile(r"[^\w\[]*\s|[.!?,;:。！？，、；：]+")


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
