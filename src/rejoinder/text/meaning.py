"""What words alone tell of meaning: negation, yes and no, and mere politeness.

In a language that lacks the lists, the rules that rest on them do not fire.
"""

import re
from functools import cache, lru_cache
from itertools import filterfalse

import regex

from rejoinder.text.language_id import guess_language
from rejoinder.text.languages import pattern, word_list, word_pairs
from rejoinder.text.slots import slotted_words, without_name_slots
from rejoinder.text.stems import PREFIX_LENGTH, stems
from rejoinder.text.tokens import fold, sentences, words

# `regex`, unlike `re`, takes Indic vowel signs for parts of words.
_NEGATION = pattern(r"(?V1)<meaning.negative_endings>\b|\b<meaning.negations>\b")
_FALSE_NEGATION = pattern(r"\b<meaning.false_negations>\b")
_YES = pattern(r"(?V1)\W*<meaning.yes>\b")
_REGRET = pattern(r"(?V1)\b<meaning.regrets>\b")
_QUESTION_MARK = pattern(r"[?؟]|<meaning.question_particles>")
_OPENS_YES_NO = pattern(
    r"(?:^|[,:;] ?)(?:<meaning.lead_ins> )?<meaning.yes_no_verbs><meaning.negative_endings>? "
)
_QUESTION_WORD = pattern(r"\b<meaning.question_words>\b")
_IF = pattern(" <meaning.if> ")
_DIGIT = re.compile(r"\d")

_UNSPACED_COURTESY = pattern("<courtesy.unspaced>")
# A reply that is polite in several ways counts as the first of them.
_COURTESY_KINDS = {
    "<anything else>": pattern(r"\b<courtesy.anything_else>\b"),
    "<how can I help>": pattern(r"\b<courtesy.how_can_i_help>\b"),
    "<farewell>": pattern(r"\b<courtesy.farewell>\b"),
    "<one moment>": pattern(r"\b<courtesy.one_moment>\b"),
    "<apology>": pattern(r"\b<courtesy.apology>\b"),
    "<welcome>": pattern(r"\b<courtesy.welcome>\b"),
    "<I can help>": pattern(r"\b<courtesy.i_can_help>\b"),
    "<thanks>": pattern(r"\b<courtesy.thanks>\b"),
    "<greeting>": pattern(r"\b<courtesy.greeting>\b"),
}
_AGREEING = "<agreeing>"  # the kind of any other polite reply, such as "OK"


def negations_and_numbers(text: str) -> tuple[int, tuple[str, ...]]:
    """Return how often a text negates, and which numbers it states outside slots.

    Two replies must share these to be the same, however many words they share.
    """
    numbers = {word for word in words(text) if not word.isalpha() and _DIGIT.search(word)}
    return _negations(text), tuple(sorted(numbers))


def expand_contractions(folded: str) -> str:
    """Spell out short forms such as "won't". This may leave extra spaces."""
    contraction, spellings = _contractions()
    return contraction.sub(lambda short: spellings[short.lastindex or 0], folded)


def is_pleasantry(text: str) -> bool:
    """Say whether a reply is only polite: a greeting, thanks, "one moment", a farewell."""
    return _courtesy_words().issuperset(_spaced_words(text))


def is_formality(sentence: str) -> bool:
    """Say whether a sentence only greets, thanks or takes leave, unlike "No, it is not"."""
    return courtesy_kind(sentence) not in ("", _AGREEING) and not _negations(sentence)


def courtesy_kind(text: str) -> str:
    """Return the kind of pleasantry that a text is, such as "<thanks>", or "" if it says more."""
    return _kind(text) if is_pleasantry(text) else ""


def without_courtesy(text: str) -> list[str]:
    """Return the words and slots that are not merely polite."""
    return [*filterfalse(_courtesy_words().__contains__, _spaced_words(text))]


def stemmed_content(text: str) -> frozenset[str]:
    """Return the stems of the words that are not merely polite, or else the kind of courtesy."""
    wording = _spaced_words(text)
    content = [*filterfalse(_courtesy_words().__contains__, wording)]
    return frozenset(stems(content, guess_language(wording)) or [_kind(text)])


def content_prefixes(text: str) -> frozenset[str]:
    """Return the first letters of the words that are not merely polite, or the kind of courtesy.

    Unlike stems, these depend on no guess at the language and on no version of Snowball. Stored
    feedback holds their hashes, so they must not change.
    """
    return frozenset([word[:PREFIX_LENGTH] for word in without_courtesy(text)] or [_kind(text)])


def polarity(reply: str) -> int:
    """Return 1 if the reply could be a yes, -1 if it could be a no, and 0 if it is neither."""
    folded = fold(reply)
    if _YES.match(folded):
        return 1
    stated = " ".join(filterfalse(_QUESTION_MARK.search, sentences(folded, run_on=True)))
    if _negations(stated) or _REGRET.search(stated):
        return -1
    return 0 if is_pleasantry(stated) else 1


def asks_yes_or_no(text: str) -> bool:
    """Say whether any sentence asks a question that yes or no would answer."""
    for sentence in map(str.strip, sentences(fold(text), run_on=True)):
        opening = _OPENS_YES_NO.search(sentence)
        if not (opening or _QUESTION_MARK.search(sentence)) or not words(sentence):
            continue
        if not (asking := _QUESTION_WORD.search(sentence)):
            return True
        if opening and opening.end() <= asking.start() and _IF.search(sentence):
            return True
    return False


def _negations(text: str) -> int:
    folded = fold(text)
    if not any(map(_negations_in_word, folded.split())):
        return 0
    return sum(map(_negations_in_word, _FALSE_NEGATION.sub(" ", folded).split()))


@lru_cache(maxsize=20_000)
def _negations_in_word(word: str) -> int:
    return len(_NEGATION.findall(word))


def _spaced_words(text: str) -> list[str]:
    """Return the words and slots, less names and the polite phrases of unspaced scripts."""
    if "[" in text:
        text = without_name_slots(text)
    return slotted_words(text if text.isascii() else _UNSPACED_COURTESY.sub(" ", text))


def _kind(pleasantry: str) -> str:
    folded = fold(pleasantry).replace("_", " ")
    return next((k for k, cues in _COURTESY_KINDS.items() if cues.search(folded)), _AGREEING)


@cache
def _courtesy_words() -> frozenset[str]:
    return frozenset(words(" ".join(word_list("courtesy.words"))))


@cache
def _contractions() -> tuple[regex.Pattern[str], dict[int, str]]:
    """Return an expression with a group for each short form, and each group's full spelling."""
    pairs = word_pairs("meaning.contractions")
    spellings = {group: f" {full}" for group, full in enumerate(pairs.values(), 1)}
    return regex.compile("|".join(rf"{short}\b()" for short in pairs)), spellings
