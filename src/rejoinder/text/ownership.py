"""Telling whether an address or a name that a customer typed is their own."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from rejoinder.conversation import Message
from rejoinder.text.tokens import clip, fold, words

Owner = Literal["own", "other", "unknown"]

EMAIL = re.compile(r"(?a)(?<![\w.+%-])[\w.+%-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}")
_SEARCHED_LENGTH, _REACH = 4000, 160
_MAX_FILLER_WORDS = 2  # "Sure, it's ..."

_MAIL = r"e-?mail|mail|correo|courriel|почта|邮箱|メール"
_OWN = (
    rf"(?:my|mi|meine?|mon|ma|mia|meu|mijn|мо[яй]) (?:\w+ ){{0,2}}?"
    rf"(?:{_MAIL}|address|adresse|account|login|user ?name|name)"
    r"|(?:i am|i'?m|this is|soy|je suis|ich bin)(?: at)?(?=(?: \w+){0,3}\W*$)"
    r"|(?:reach|contact|e-?mail|mail|write(?: to)?|reply to|back to|send(?: it to)?) (?:me|my)"
    r"|(?:registered|signed up|sign in|log(?:ged)? ?in|ordered) (?:with|as|under|using)"
    r"|(?m:^from(?=:))"
)
_THIRD_PARTY = (
    r"gift|present for|recipient|behalf|invit\w+|b?cc|his|her|him|their|them|someone|somebody"
    r"|(?:friend|wife|husband|partner|m[ou]m|mother|dad|father|son|daughter|sister|brother|aunt"
    r"|uncle|niece|nephew|cousin|grand\w+|\w+friend|neighbou?r|colleague|co-?worker|boss|manager"
    r"|assistant|accountant|lawyer|landlord|client|employee)s?|(?!it|that|here|there|what|let"
    r"|e-?mail|name)\w+(?='s )"
    r"|regalo|amig[oa]|espos[oa]|geschenk\w*|freund\w*|kolleg\w+|cadeau|amie?|collègue"
)
_CORRESPONDENT = r"your|wrote to|written to|e-?mailed|contacted|(?:mails?|messages?) from|(?m:^to:)"
_CUE = re.compile(rf"\b(?:(?P<own>{_OWN})|{_THIRD_PARTY}|{_CORRESPONDENT})(?!\w)")
_OF_THIRD_PARTY = re.compile(rf"\b(?:{_THIRD_PARTY})\b")
_LABEL = re.compile(rf"(?:{_MAIL})(?:[ -]add?ress?e?| id)? ?(?:is|es|ist|est|是|は|[:：=-])\W*$")
_ASKS_FOR_ADDRESS = re.compile(_MAIL)
_SENTENCE_END = re.compile(r"[.!?。！？](?:\s|$)|(?<!:)(?<!\bto)\n")


def typed_addresses(messages: Sequence[Message]) -> Iterator[tuple[Message, str, Owner]]:
    """Yield each e-mail address that a customer typed, with its message and whose it is."""
    question = previous = ""
    for message in messages:
        if message.role in ("agent", "bot"):
            question = previous = message.text
        elif message.role == "customer":
            if "@" in message.text:
                text = fold(clip(message.text, _SEARCHED_LENGTH))
                asked, said = fold(question[-_REACH:]), fold(previous[-_REACH:])
                for match in EMAIL.finditer(text):
                    yield message, match[0], owner(text, *match.span(), asked, said)
            previous = message.text


def owner(text: str, start: int, end: int, question: str = "", previous: str = "") -> Owner:
    """Say whose the address or name at a place in a folded text is.

    The nearest cue before it in its sentence decides. Without one it is the writer's own if it is
    labelled, stands alone as in a signature, or answers the agent's `question` for an address.
    """
    *earlier, before = _SENTENCE_END.split(text[max(0, start - _REACH) : start])
    after = _SENTENCE_END.split(text[end : end + _REACH])[0]
    if cues := [*_CUE.finditer(before)]:
        is_own = cues[-1]["own"] and not before.rstrip().endswith(" not")
        return "own" if is_own else "other"
    if _LABEL.search(before):
        return "own"
    if cue := _CUE.search(after):  # "... is my address", "... is my sister's"
        is_about_it = len(words(after[: cue.start()])) <= _MAX_FILLER_WORDS
        if is_about_it and not cue["own"]:
            return "other"
        if is_about_it and "is" in words(after[: cue.start()]):
            return "own"
    is_asked = _ASKS_FOR_ADDRESS.search(question)
    if is_asked or (len(words(before)) <= _MAX_FILLER_WORDS and not words(after)):
        lead_in = next(filter(str.strip, reversed(earlier)), previous)
        if _OF_THIRD_PARTY.search(f"{lead_in} {question if is_asked else ''}"):
            return "unknown"
        if not before.rstrip().endswith((" to", " not")) or is_asked:
            return "own"
    return "unknown"
