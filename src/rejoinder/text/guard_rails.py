"""Spotting replies that commit the team, or that ask the customer for a secret.

The patterns are in the language files. Every repeat in them is bounded, so that a search takes
linear time.
"""

import re
from collections.abc import Iterator
from functools import cache

from rejoinder.text.language_id import identify
from rejoinder.text.languages import by_language, expand, pattern, word_list
from rejoinder.text.meaning import expand_contractions
from rejoinder.text.tokens import clauses, fold, sentences, words

_COMMITMENT = pattern(r"\b<commitments.statements>(?!\w)")
_UNMARKED_CLAUSE = pattern(" <commitments.conjunctions> | (?=<commitments.trailing_questions>)")
_QUESTION = pattern(
    r"^(?:<commitments.lead_ins> )?<commitments.question_openings>\b|^¿"
    r"|<commitments.question_endings>$"
)
_SUPPOSITION = pattern(
    r"\b<commitments.suppositions>\b(?: <commitments.we>\b)?.{0,120}?"
    r"(?= <commitments.assertions>\b|$)"
)
_STOPS = ".!?؟।。 "

# These templates are expanded for the languages that list requests, or for the others.
_SECRETS = {
    "card": r"\b<secrets.card>(?!\w)|<secrets.card_in_words>"
    r"|\b<secrets.numbers_before> (?:\w+ ){0,3}<secrets.card_words>\b"
    r"|\b<secrets.card_words> <secrets.numbers_after>\b",
    "password": r"\b<secrets.password>\b|<secrets.password_in_words>",
    "pin": r"(?<![a-z])<secrets.pin>(?![a-z])",
}
_HARMLESS_BEFORE = (
    r"\b<secrets.warnings>\b|\b<secrets.harmless_before>$"
    r"|\b<secrets.actions> (?:<secrets.determiners> ){0,3}$"
)
_HARMLESS_AFTER = r"^s?[- ]<secrets.harmless_after>|^.{0,30}\b<secrets.warnings_after>\b"
_UNLISTED_HARMLESS_BEFORE = (
    r"\b<secrets.warnings>\b|\b<secrets.harmless_before>$|\b<secrets.actions> (?:\w+ )?$"
)
_UNLISTED_HARMLESS_AFTER = (
    r"^\w* (?:<secrets.actions>|<secrets.harmless_after>)|\b<secrets.warnings>\b"
)

_REQUEST_BEFORE = pattern(r"\b<secrets.requests>\b")
_REQUEST_AFTER = pattern(
    r"^\W{0,2}(?:<secrets.name_endings> )?<secrets.please>\W*$|^.{0,25}<secrets.requests_after>"
)
_OTHER_CARD = pattern(r"\b<secrets.other_cards>")
_ENTERING = pattern(r"\b<secrets.entering>\b")
_ELSEWHERE = pattern(r"\[link\]|https?:|\b<secrets.elsewhere>\b")
_END_OF_WARNING = pattern(
    r";|\b<secrets.contrasts>\b|(?:,| <grammar.and>| [-–—])(?= <secrets.new_requests> \w)"
)
_LIST_BEFORE = pattern(r"\W*(?:<secrets.list_words>\W+){0,14}")
_LIST_AFTER = pattern(r"(?: <secrets.name_endings>)?<secrets.list_endings>")
_VERB = pattern(r"\b<secrets.verbs>\b")
_REACH = 200  # characters on each side of a secret's name
_MIN_WORDS = 2  # beside the name, to tell a language by


def commits(reply: str) -> bool:
    """Say whether a reply asserts an action, the state of an account or order, or a promise.

    A miss is worse than a false alarm, so statements are taken broadly and the harmless kinds,
    such as "I'll look into it", are listed.
    """
    return any(map(_COMMITMENT.search, _statements(reply)))


def secrets_asked_for(reply: str) -> frozenset[str]:
    """Return which of "card", "password" and "pin" a reply asks the customer to hand over.

    A secret is asked for when its name follows a request or stands in a question, unless the words
    around it show that it is only spoken of. In a language that lists no requests, its name alone
    is enough.
    """
    return frozenset(
        kind
        for sentence in sentences(fold(reply), run_on=True)
        for part in _END_OF_WARNING.split(" ".join(sentence.split()))
        for kind, names in _SECRETS.items()
        if any(map(_is_asked_for, _listed(names).finditer(part)))
        or any(map(_is_asked_for_in_unlisted, _unlisted(names).finditer(part)))
    )


def _statements(reply: str) -> Iterator[str]:
    """Yield the clauses that do not ask, each without what it only supposes."""
    text = expand_contractions(fold(reply).replace("´", "'"))
    for sentence in sentences(text, run_on=True):
        said = " ".join(sentence.split())
        body = said.rstrip(_STOPS)
        parts = [part for clause in clauses(body) for part in _UNMARKED_CLAUSE.split(clause)]
        for part in map(str.strip, parts[:-1] if "?" in said[len(body) :] else parts):
            if not _QUESTION.search(part):
                yield _SUPPOSITION.sub("", part).strip()


def _is_asked_for(name: re.Match[str]) -> bool:
    before, after = _around(name)
    before = before.lstrip()
    if (
        _OTHER_CARD.search(name[0])
        or _listed(_HARMLESS_BEFORE).search(before)
        or _listed(_HARMLESS_AFTER).search(after)
        or (_ENTERING.search(before) and _ELSEWHERE.search(before + after))
    ):
        return False
    return bool(
        _REQUEST_BEFORE.search(before)
        or _REQUEST_AFTER.search(after)
        or _is_in_a_list(before, after)
        or _is_asked_for_in_unlisted(name)  # Many languages borrow "password" and "CVV".
    )


def _is_in_a_list(before: str, after: str) -> bool:
    """Say whether a name stands in a request with no verb: "Name, account number and PIN"."""
    is_list = _LIST_BEFORE.fullmatch(before) and _LIST_AFTER.fullmatch(after)
    return bool(is_list) and not _VERB.search(after)


def _is_asked_for_in_unlisted(name: re.Match[str]) -> bool:
    """Take a secret's name for a request, if nothing explains it and the language is unlisted."""
    before, after = _around(name)
    return not (
        _unlisted(_UNLISTED_HARMLESS_BEFORE).search(before.rpartition(",")[2])
        or _unlisted(_UNLISTED_HARMLESS_AFTER).search(after.partition(",")[0])
        or _is_in_listed_language(before + name[0] + after, name[0])
    )


def _is_in_listed_language(clause: str, name: str) -> bool:
    """Tell the language by the secret's name, if no listed one has it, or by the other words."""
    if not any(_listed(names).fullmatch(name) for names in _SECRETS.values()):
        is_ambiguous = name.startswith(word_list("secrets.false_friends"))
        return is_ambiguous and identify(clause) in _listed_languages()
    others = words(clause.replace(name, " "))
    if len(others) < _MIN_WORDS or not set(others).isdisjoint(word_list("secrets.sure_words")):
        return True
    return identify(clause) in _listed_languages()


def _around(name: re.Match[str]) -> tuple[str, str]:
    text, (start, end) = name.string, name.span()
    return text[max(0, start - _REACH) : start], text[end : end + _REACH]


def _listed_languages() -> set[str]:
    return set(by_language("secrets.requests"))


@cache
def _listed(template: str) -> re.Pattern[str]:
    return re.compile(expand(template, _listed_languages().__contains__))


@cache
def _unlisted(template: str) -> re.Pattern[str]:
    listed = _listed_languages()
    return re.compile(expand(template, lambda language: language not in listed))
