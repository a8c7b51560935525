"""What a message says once its greeting, signature and requests for details are set aside."""

import re
from collections.abc import Collection
from enum import IntEnum
from itertools import dropwhile

import regex

from rejoinder.answers.redaction import OMISSION
from rejoinder.privacy.names import ASKS_FOR_NAME, GREETING
from rejoinder.privacy.sign_offs import CLOSING
from rejoinder.text.function_words import FUNCTION_WORDS
from rejoinder.text.lexicon import terms
from rejoinder.text.meaning import is_formality, without_courtesy
from rejoinder.text.tokens import sentences

MIN_ANSWER_WORDS = 3  # distinct content words
_MAX_SIGNATURE_LENGTH = 100
_MAX_REQUEST_LENGTH = 160

_NAME = r"(?:\[(?:\w+ )?name\]|\[handle\])"
_SALUTATION = regex.compile(
    rf"(?i)\A(?:(?:{GREETING})\b(?: there| again| all)?"
    rf"(?:,?(?: \w{{2,4}}\.?)??(?: {_NAME})+|(?=[,.!:\n]| (?-i:\p{{Lu}})))"
    rf"|{_NAME}(?=[,.!:\n])|\[handle\])"
    r"[\s,.!:—–-]*"
)
_SIGN_OFF = regex.compile(
    rf"(?im)(?<=\n|[.!?] )(?:(?:\w+ ){{0,2}}(?:{CLOSING}|greetings|cheers|thanks|thank you)"
    rf"(?:,|[,.!]?(?:\s{{1,3}}{_NAME})+)|[\^~*/–—-]* ?{_NAME}(?: {_NAME})*)[ .]*$"
)
_QUESTION_MARK = re.compile("[?？؟]")
_REQUEST = re.compile(
    r"(?i)[?？؟]|\b(?:provide|give me|tell me|get your|(?:can|could|may) i"
    r"|(?:i|we)(?:'ll| will| just)? need)\b"
)
_IDENTIFIER = re.compile(
    r"(?i)\b(?:ids?|username|(?:e-?mail|your|full) address|(?:order|account|phone) (?:number|#)"
    r"|zip ?code)\b"
)
_INTERJECTION = re.compile(r"(?i)(?:\b(?:ok(?:ay)?|alright|great|perfect|oh)\W*)*")
_THANKS_FOR_WRITING = re.compile(
    r"(?i)(?:many )?thank(?:s| you)(?: \w+ much)? for (?:getting in touch|contacting|reaching out"
    r"|writing|your (?:message|e-?mail|question|reply))(?: \w+){0,3}[.!]?"
)
_WORKED = regex.compile(
    r"(?i)\b(?:(?:that|this) works|(?:that|this|it|which)(?: has| seems to have)? (?:worked|fixed"
    r"|solved|resolved|helped|did (?:it|the trick))|(?:problem|issue)(?: is)?(?: now)? "
    r"(?:solved|fixed|resolved)"
    r"|(?:works|worked|working) (?:now|again|fine now|perfectly|great|like a charm)"
    r"|now (?:it )?(?:works|working)|all (?:sorted|fixed)|funktioniert (?:jetzt|wieder)"
    r"|hat geklappt|ya funciona|funcionó|ça (?:marche|fonctionne)|résolu|funcionou|ora funziona"
    r"|het werkt|заработало|помогло)\b|解决了|可以了|解決しました|直りました"
)
_DOUBT = regex.compile(
    r"(?i)n['’]t\b|\?|\b(?:not|no|never|none|nothing|neither|but|still|if|hope\w*|until|before"
    r"|only|unfortunately|nicht|aber|pero|pas|mais|não|non|niet|не)\b|[不没]"
)
_FAILED = regex.compile(
    r"(?i)\b(?:(?:did|does|has)(?: not|n['’]?t) (?:work|help|fix|solve)|still (?:not|no|the same"
    r"|does|can|won|fail|get|happen)|no (?:luck|change|difference|avail)|same (?:problem|issue"
    r"|error|result)|immer noch|no funcion|sigue sin|toujours pas|não funcion|не помогло)|还是不行"
)
_TRIED = regex.compile(
    r"(?i)\b(?:tried|already|versucht|bereits|déjà|essayé|probado|пробовал)|试过"
)


class Outcome(IntEnum):
    FAILED = -1  # The customer said that it did not help.
    UNKNOWN = 0
    WORKED = 1  # The customer said that it did.


def trim(message: str, signature: Collection[str] = ()) -> str:
    """Remove the greeting and the closing of a redacted message, and the lines of a signature."""
    text = "\n".join(line for line in message.split("\n") if line.strip() not in signature)
    parts = [*dropwhile(_is_filler, sentences(unsigned(_SALUTATION.sub("", text.strip()))))]
    text = "".join(reversed([*dropwhile(_is_filler, reversed(parts))])).strip()
    lost_capital = message[:1].isupper() and text.partition(" ")[0] in FUNCTION_WORDS
    return text[0].upper() + text[1:] if lost_capital else text


def unsigned(text: str) -> str:
    """Remove the closing of a redacted message."""
    for closing in _SIGN_OFF.finditer(text):
        rest = text[closing.end() :]  # such as a job title
        if len(rest) <= _MAX_SIGNATURE_LENGTH and not re.search(r"[.!?:](?:\s|$)|://", rest):
            return text[: closing.start()].rstrip()
    return text


def substance(text: str) -> tuple[int, int]:
    """Count the distinct content words in all of a reply, and in its statements alone.

    A request for the customer's name or number counts for neither.
    """
    parts = [sentence for sentence in sentences(text) if not asks_for_details(sentence)]
    stated = content_words(" ".join(part for part in parts if not _is_question(part)))
    asked = content_words(" ".join(filter(_is_question, parts)))
    return len(stated | asked), len(stated)


def content_words(text: str) -> set[str]:
    """Return the words that are neither courtesies, function words nor slots."""
    return {*terms(" ".join(word for word in without_courtesy(text) if word[0] != "["))}


def is_acknowledgement(text: str) -> bool:
    """Say whether a customer's message only invites the agent to go on, as "ok" does."""
    return not content_words(text) and not _DOUBT.search(text)


def outcome(next_message: str) -> Outcome:
    """Read from the customer's next message whether an answer helped."""
    if any(_WORKED.search(part) and not _DOUBT.search(part) for part in sentences(next_message)):
        return Outcome.WORKED
    return Outcome.FAILED if _FAILED.search(next_message) else Outcome.UNKNOWN


def attempts(message: str) -> list[str]:
    """Return the sentences in which a customer says what they have tried."""
    return [*filter(_TRIED.search, sentences(message))] if _TRIED.search(message) else []


def _is_filler(sentence: str) -> bool:
    bare = sentence.strip()
    is_stock = _INTERJECTION.fullmatch(bare) or _THANKS_FOR_WRITING.fullmatch(bare)
    return bare == OMISSION or bool(is_stock) or is_formality(bare)


def _is_question(sentence: str) -> bool:
    return bool(_QUESTION_MARK.search(re.sub(r"://\S+", "", sentence)))


def asks_for_details(sentence: str) -> bool:
    """Say whether a sentence asks for the customer's name, address or number."""
    return bool(
        len(sentence) <= _MAX_REQUEST_LENGTH
        and _REQUEST.search(sentence)
        and (ASKS_FOR_NAME.search(sentence) or _IDENTIFIER.search(sentence))
    )
