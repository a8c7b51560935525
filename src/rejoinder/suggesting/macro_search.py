"""Which macro fits a conversation, judged with no history: by its words, and by any encoder."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rejoinder.arrays import Floats, Ints
from rejoinder.examples.context import Context
from rejoinder.ranking.contract import Encoder
from rejoinder.suggesting.macro_meanings import MacroMeanings
from rejoinder.template import Template
from rejoinder.text.function_words import EVERYDAY_WORDS
from rejoinder.text.lexicon import Lexicon, terms
from rejoinder.text.meaning import gist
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
# What a customer's courtesy is answered with, by the kinds that `gist` tells apart.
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


class MacroSearch:
    """A customer's word speaks for a macro by how telling it is, and by where the macro has it.

    A macro's odds grow with that evidence, and with the share of the message that it explains.
    The macros then compete with each other, and with the chance that none of them fits.
    """

    def __init__(self, templates: Sequence[Template], encoder: Encoder | None = None) -> None:
        self._count = len(templates)
        self._holders: dict[str, dict[int, float]] = {}
        for i, template in enumerate(templates):
            for term, strength in _strengths(template).items():
                self._holders.setdefault(term, {})[i] = strength
        self._lexicon = Lexicon(self._holders)
        self._matches = lru_cache(_WORDS_REMEMBERED)(self._find)
        self._meanings = encoder and MacroMeanings(encoder, [*map(_wording, templates)])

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
        for term, likeness in self._lexicon.like(word).items():
            for i, strength in self._holders[term].items():
                if likeness * strength > strengths.get(i, 0):
                    strengths[i] = likeness * strength
        values = np.fromiter(strengths.values(), float)
        total = self._count + _DOUBT
        weight = (
            _telling(word) * math.log(total / max(1, sum(strengths.values()))) / math.log(total)
        )
        return _Matches(np.fromiter(strengths, np.intp), values * weight, weight)


def _wording(template: Template) -> tuple[str, str]:
    """Return the title, if it has one of its own, and the text without its slots for names."""
    text = SLOT.sub(lambda slot: " " if slot[1] in NAMES else slot[0], template.text)
    return template.title if _has_title(template) else "", text


def _strengths(template: Template) -> dict[str, float]:
    own_title, text = _wording(template)
    counts = Counter(terms(text))
    in_text = (_IN_TEXT if own_title else _UNTITLED) * _dilution(counts, _USUAL_TERMS)
    strengths = {term: in_text * (1.2 if n > 1 else 1) for term, n in counts.items()}
    title = dict.fromkeys(terms(own_title))
    in_title = max(in_text, _dilution(title, _USUAL_TITLE))
    for term in dict.fromkeys([*title, *terms(" ".join(template.tags))]):
        strengths[term] = (in_title if term in title else 0.9) + 0.3 * strengths.get(term, 0)
    if answered := _ANSWERS.get(_courtesy(template.text)):
        strengths[answered] = 1.0
    return strengths


def _has_title(template: Template) -> bool:
    """A title that is the text, whole or cut short, was made up for want of one."""
    title, text = template.title, " ".join(template.text.split())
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
    said = min(gist(text), default="") if len(text) <= _SHORT else ""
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
