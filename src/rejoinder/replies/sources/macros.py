"""Which macro fits a conversation, judged with no history: by its words, and by any encoder."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from rejoinder.core.arrays import Floats, Ints
from rejoinder.core.incremental import Memo, shards
from rejoinder.core.template import CACHED_TEMPLATES, Template
from rejoinder.examples.context import Context
from rejoinder.ranking.contract import Encoder
from rejoinder.replies.sources.macro_meanings import MacroMeanings
from rejoinder.text.function_words import EVERYDAY_WORDS
from rejoinder.text.lexicon import Lexicon, similar_words, terms
from rejoinder.text.meaning import content_stems
from rejoinder.text.slots import NAMES, SLOT
from rejoinder.text.tokens import is_unspaced

_FIELDS = {"latest": 1.0, "subject": 0.9, "opening": 0.5, "earlier": 0.3, "asked": 0.3}
_IN_TEXT = 0.55  # A word in the text counts for this much of one in the title or the tags.
_UNTITLED = 0.7  # the same, where the text is all there is
_USUAL_TERMS = 15  # In a longer text, each word tells less.
_USUAL_TITLE = 3
_DOUBT = 20  # macros' worth of doubt that a word which several of them hold is a common one
_ODDS = 8.0  # for a message of one telling word, which is in the title
_STEEPNESS = 3
_CERTAINTY = 0.8  # Words alone never prove that a reply fits.
_SHORT = 120  # characters; a longer text is more than a courtesy
_WORDS_REMEMBERED = 20_000
# What a customer's courtesy is answered with, by the kinds that `content_stems` tells apart.
_ANSWERS = {
    "<greeting>": "<greeting>",
    "<how can I help>": "<greeting>",
    "<welcome>": "<thanks>",
    "<anything else>": "<thanks>",
    "<farewell>": "<farewell>",
}


class _Matches(NamedTuple):
    """The macros that hold a word or its like, and how strongly that speaks for each."""

    macros: Ints
    evidence: Floats
    weight: float  # the evidence of a perfect match


class _Macro(NamedTuple):
    title: str
    text: str
    tags: tuple[str, ...]


class MacroShard:
    """Which of some macros hold each term, and how strongly."""

    def __init__(self, macros: Sequence[_Macro]) -> None:
        self.size = len(macros)
        self.holders: dict[str, dict[int, float]] = {}
        for i, macro in enumerate(macros):
            for term, strength in _strengths(macro).items():
                self.holders.setdefault(term, {})[i] = strength
        self.lexicon = Lexicon(self.holders)


MacroMemo = Memo[tuple[_Macro, ...], MacroShard]


class MacroSearch:
    """A customer's word speaks for a macro by how telling it is, and by where the macro has it.

    A macro's odds grow with that evidence, and with the share of the message that it explains.
    The macros then compete with each other, and with the chance that none of them fits.
    """

    def __init__(
        self,
        templates: Sequence[Template],
        encoder: Encoder | None = None,
        memo: MacroMemo | None = None,
    ) -> None:
        """Pass a `memo` on from one search to the next, to index only the macros that changed."""
        macros = [_Macro(t.title, t.text, t.tags) for t in templates]
        self._count = len(macros)
        self._shards = (memo or Memo(MacroShard))(shards(macros, lambda macro: macro.text))
        self._starts = [0, *accumulate(shard.size for shard in self._shards)]
        self._matches = lru_cache(_WORDS_REMEMBERED)(self._find)
        self._meanings = encoder and MacroMeanings(encoder, [*map(_wording, macros)])

    def chances(self, context: Context) -> Floats:
        """Return each template's chance of being the reply. Together they stay under 1."""
        asked = _asked(context)
        if not asked:
            return np.zeros(self._count, np.float32)
        macros, evidences, weights = zip(*map(self._matches, asked), strict=True)
        emphasis = np.fromiter(asked.values(), float)
        each = np.concatenate(evidences) * emphasis.repeat([*map(len, macros)])
        evidence = np.bincount(np.concatenate(macros), each, self._count)
        share = evidence / (emphasis @ weights)
        odds = _ODDS * evidence**_STEEPNESS * share
        if self._meanings and next(iter(asked)) not in _ANSWERS.values():  # A courtesy has none.
            odds = self._meanings.revise(odds, context)
        return np.asarray(odds * (_CERTAINTY / (1 + odds.sum())), np.float32)

    def _find(self, word: str) -> _Matches:
        strengths: dict[int, float] = {}
        like = similar_words(word, [shard.lexicon for shard in self._shards])
        for start, shard in zip(self._starts, self._shards, strict=False):
            for term in like.keys() & shard.holders.keys():
                for i, strength in shard.holders[term].items():
                    strengths[start + i] = max(like[term] * strength, strengths.get(start + i, 0))
        values = np.fromiter(strengths.values(), float)
        total = self._count + _DOUBT
        weight = _telling(word) * math.log(total / max(1, math.fsum(values))) / math.log(total)
        return _Matches(np.fromiter(strengths, np.intp), values * weight, weight)


@lru_cache(CACHED_TEMPLATES)
def _wording(macro: _Macro) -> tuple[str, str]:
    """Return the title, if it has one of its own, and the text without its slots for names."""
    text = SLOT.sub(lambda slot: " " if slot[1] in NAMES else slot[0], macro.text)
    return macro.title if _has_title(macro) else "", text


@lru_cache(CACHED_TEMPLATES)
def _strengths(macro: _Macro) -> dict[str, float]:
    own_title, text = _wording(macro)
    counts = Counter(terms(text))
    in_text = (_IN_TEXT if own_title else _UNTITLED) * _dilution(counts, _USUAL_TERMS)
    strengths = {term: in_text * (1.2 if n > 1 else 1) for term, n in counts.items()}
    title = dict.fromkeys(terms(own_title))
    in_title = max(in_text, _dilution(title, _USUAL_TITLE))
    for term in dict.fromkeys([*title, *terms(" ".join(macro.tags))]):
        strengths[term] = (in_title if term in title else 0.9) + 0.3 * strengths.get(term, 0)
    if answered := _ANSWERS.get(_courtesy(macro.text)):
        strengths[answered] = 1.0
    return strengths


def _has_title(macro: _Macro) -> bool:
    """A title that is the text, whole or cut short, was made up for want of one."""
    title, text = macro.title, " ".join(macro.text.split())
    return title not in ("", text) and not (title[-1] == "…" and text.startswith(title[:-1]))


def _dilution(found: Mapping[str, object], usual: int) -> float:
    return float((usual / max(usual, sum(map(_telling, found)))) ** 0.3)


def _asked(context: Context) -> dict[str, float]:
    """Return the conversation's terms, each with the weight of the foremost field that holds it."""
    courtesy = _courtesy(" ".join(context.latest))
    opens_a_subject = context.subject and not context.asked
    if courtesy in _ANSWERS.values() and not opens_a_subject:
        return {courtesy: 1.0}
    asked: dict[str, float] = {}
    for field, weight in _FIELDS.items():
        if texts := getattr(context, field):
            asked = dict.fromkeys(terms(" ".join(texts)), weight) | asked
    return asked


def _courtesy(text: str) -> str:
    """Return the kind of courtesy that a text is, if it is nothing more."""
    said = min(content_stems(text), default="") if len(text) <= _SHORT else ""
    return said if said.startswith("<") else ""


@lru_cache(_WORDS_REMEMBERED)
def _telling(term: str) -> float:
    """Guess how much a term says of the subject. In any language, short words say less."""
    if is_unspaced(term):
        return 0.2 if len(term) == 1 else 0.8 if term[0] >= "\u3400" else 0.35
    if term in EVERYDAY_WORDS:
        return 0.4
    if term.isdigit():
        return 0.5 if 2 < len(term) < 5 else 0.1  # An error's number, but not an order's.
    return {1: 0.1, 2: 0.3, 3: 0.7}.get(len(term), 1.0)
