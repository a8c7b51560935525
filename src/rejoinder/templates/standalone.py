"""Trimming a past answer for other customers, and judging how well it stands on its own."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import dropwhile

import numpy as np

from rejoinder.answers.question import MIN_ANSWER_WORDS, OMISSION, asks_for_details, content_words
from rejoinder.core.arrays import Floats
from rejoinder.text.fragments import ITEM, is_fragment, is_lead_in
from rejoinder.text.guard_rails import commits
from rejoinder.text.languages import pattern
from rejoinder.text.lexicon import EVERYDAY_WORDS
from rejoinder.text.meaning import is_formality, negations_and_numbers
from rejoinder.text.procedures import has_warning
from rejoinder.text.slots import SLOT, without_name_slots
from rejoinder.text.tokens import sentences

_LINK = re.compile(r"\w+://\S+")
_ASKS = pattern(
    r"(?i)[?？؟]|^(?:<meaning.lead_ins>,? )?"
    r"(?:<meaning.question_words> <meaning.yes_no_verbs>|<meaning.yes_no_verbs> <remarks.you>)\b"
)
_CODE = re.compile(r"[{}`=<>]|^\W*[\])]")
_LEADS_NOWHERE = re.compile(r"[:：]\s*\Z")
_MAY_LEAD_NOWHERE = re.compile(r":\n\n[A-Z][a-z]* [a-z]")  # A picture or a link may have gone.
_FEW_WORDS, _ENOUGH_WORDS, _MANY_WORDS = 2, 18, 90  # distinct content words
_SIGNS = (
    (pattern(r"(?i)\b<proposals.one_ticket>\b"), 1.0),
    (pattern(r"(?i)\b<proposals.asides>\b"), 0.3),
    (pattern(r"(?i)\A<proposals.continuations>\b"), 0.7),
    (_LEADS_NOWHERE, 1.5),
    (_MAY_LEAD_NOWHERE, 0.4),
)


def trimmed(answer: str) -> str:
    """Remove courtesies and requests for details from an answer's ends, and its closing questions.

    Nothing is cut from the middle, so a procedure keeps its steps and its warning.
    """
    parts = [*dropwhile(_says_nothing, sentences(answer))]
    while parts and (_says_nothing(parts[-1]) or _asks(parts[-1])):
        if has_warning(parts[-1]) or ITEM.match("".join(parts).rstrip().rpartition("\n")[2]):
            break
        if parts[1:] and is_lead_in(parts[-2]) and not _asks(parts[-1]):
            break  # It may be a command, such as "make".
        parts.pop()
    return "".join(parts).strip()


def shortcomings(texts: Sequence[str]) -> Floats:
    """Return how far each of a team's trimmed answers is from a macro: 0 at best, at worst inf."""
    sizes = np.array([*map(_stated_words, texts)], float)
    if not (is_answer := sizes >= MIN_ANSWER_WORDS).any():
        return np.full(len(texts), math.inf)
    enough = min(0.8 * np.median(sizes[is_answer]), _ENOUGH_WORDS)  # A chat's answers are short.
    sizes = sizes.clip(1)
    of_length = np.log(enough / sizes).clip(0) + 1.5 * np.log(sizes / _MANY_WORDS).clip(0)
    return np.where(is_answer, of_length + np.array([*map(_of_wording, texts)]), math.inf)


def _stated_words(text: str) -> int:
    parts = [] if is_fragment(text) else sentences(_LINK.sub(" ", text))
    return len({word for part in parts if not _asks(part) for word in _words(part)})


@lru_cache(10_000)
def _of_wording(text: str) -> float:
    prose = _LINK.sub("_", text)
    questions = sum(_asks(part) or asks_for_details(part) for part in sentences(prose))
    gaps = len(SLOT.findall(without_name_slots(text))) + text.count(OMISSION)
    signs = sum(weight * len(sign.findall(prose)) for sign, weight in _SIGNS)
    is_code = 2 * sum(map(str.isalpha, prose)) < len(prose) or prose.startswith(("{", "<"))
    return is_code + 0.7 * questions + 0.5 * gaps + 0.8 * commits(prose) + signs


@lru_cache(10_000)  # Agents repeat their sentences.
def _words(sentence: str) -> frozenset[str]:
    return frozenset(content_words(sentence))


@lru_cache(10_000)
def _says_nothing(sentence: str) -> bool:
    bare = sentence.strip()
    if has_warning(bare) or ITEM.match(sentence) or _CODE.search(sentence):
        return False
    if bare == OMISSION or is_formality(bare) or asks_for_details(bare):
        return True
    if len(_words(bare)) <= _FEW_WORDS and "://" not in bare and _of_wording(bare) >= 1:
        return not is_lead_in(bare) and "[" not in bare  # "Let me look that up."
    is_chatter = _words(bare) <= EVERYDAY_WORDS and negations_and_numbers(bare) == (0, ())
    return is_chatter and not is_lead_in(bare) and not SLOT.search(without_name_slots(bare))


@lru_cache(10_000)
def _asks(sentence: str) -> bool:
    return bool(_ASKS.search(_LINK.sub("", sentence)))
