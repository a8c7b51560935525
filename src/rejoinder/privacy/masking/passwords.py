"""Finding the password that follows its name.

One rule decides: the less a value looks like a secret, the more plainly it must be given.

    The text           as in                   and takes a value that is at least
    states it          my password is …        ordinary: sunshine, or several such words
    suggests it        I tried password …      mixed: hunter2
    only mentions it   Invalid password: …     random: x9k2mq

Placeholders, technical terms and remarks such as "expired" are never taken.
"""

import re

from rejoinder.privacy.masking.markup import Span
from rejoinder.privacy.masking.values import (
    Strength,
    has_unit,
    is_description,
    is_passphrase,
    is_placeholder,
    strength,
)
from rejoinder.text.languages import pattern, word_list

CONTEXT_LENGTH = 60
QUOTES = "\"'“”‘’«»„「」`"

# The name.
_ENGLISH_NAME = re.compile("passw(?!ort$)|pw")
_PLURAL = pattern("<masking.plurals>$")
_AMBIGUOUS_NAMES, _IDIOMS = word_list("masking.ambiguous_names"), word_list("masking.idioms")

# What comes before the name.
OWNED = pattern(r"(?i)\b<masking.owners> (?:[\w'-]+ ){0,2}(?:\w+-?)?\Z")
_FIELD = pattern(
    r"(?i)(?:^|[\n,;|(/.!]|  )[\W\d]*(?:(?:<masking.new>|<masking.field_words>)[ -]){0,2}\Z"
)
_CREDENTIALS = pattern(
    r"(?i)\b<masking.logins>\b[\s:=]+(?:<grammar.is> )?\S+[\s,;/]+(?:<grammar.and> )?\Z"
)
_USED = pattern(
    r"(?i)(?:\b<masking.using> (?:<masking.owners> )?|\b<masking.new> "
    r"|(?:^|[.,!?] |<masking.here_is> )<masking.sentence_owners> |--)\Z"
)
_HANDED_OVER = pattern(
    r"(?i)\b(?:<masking.here_is>|<masking.new>|<masking.have_reset>) (?:\w+ ){0,2}\Z"
)
_CHANGED = pattern(r"(?i)\b<masking.changing>\w{0,4} (?:(?!<masking.from>)\w+ ){0,3}\Z")
_SUPPOSED = pattern(r"(?i)\b<masking.supposing> (?:[\w'-]+ ){0,2}\Z")
_REJECTED = pattern(r"(?i)\b<masking.rejecting> \Z")

# What comes after the name.
_LATE_CONNECTOR = pattern(r"(?i)(?:[.,:!]|\b<masking.later_is>) {1,2}(?=\S)")
_OTHER_NAME = pattern(r"(?i)\b<masking.other_values>\b|\b<masking.other_fields>")
_QUOTED = re.compile(
    rf"\\?(?:[{QUOTES}]|\*{{1,2}}) ?(?=\w|[^\s{QUOTES}*]\w)([^\n]{{1,200}}?) ?\\?"
    rf"(?:[{QUOTES}]|\*{{1,2}})(?![a-zA-Z\d])"
)
_TOKEN = re.compile(r"(?:(?![&;,][a-zA-Z_ ]{2,20}=|</)[^\s\u3000-\u9fff\uac00-\ud7af，]){1,128}")
CLAUSE_END = (
    r"[ \t]*(?:[\r\n]|\Z)|[.,;!)](?!\w)|[。，]|<masking.unspaced_after_secret>| [-–—(]"
    r"| (?i:<masking.conjunctions>|<masking.after_secret>)\b"
)
_ENDS_CLAUSE = pattern(CLAUSE_END)
_WORD = r"[^\W_]{1,30}(?:['’][a-z]{1,2})?"
_PHRASE = pattern(rf"{_WORD}(?:[ _-]{_WORD}){{0,23}}?(?={CLAUSE_END})")
_APP_PASSWORD = re.compile(r"(?<![\w-])[a-z]{4}([ -])[a-z]{4}\1[a-z]{4}\1[a-z]{4}(?![\w-])")
_NEXT_IN_LIST = pattern(rf"[{QUOTES}]?(?:,? (?:<masking.between_passwords>|[&/]) |[,;] )")


def passwords_after(
    text: str,
    name: re.Match[str],
    connector: re.Match[str],
    setting: re.Match[str] | None,
    before: str,
) -> list[Span]:
    """Return the spans of the passwords that a name introduces.

    `setting` is the sign after the name, if it is code. `before` is the text that leads up to it.
    """
    if setting:
        return _literal(text, setting.end())
    if name[0] in _AMBIGUOUS_NAMES and not (_FIELD.search(before) or _CREDENTIALS.search(before)):
        return []
    return _passwords(text, name, connector, before) or _given_later(text, name, before)


def password_at(
    text: str, start: int, minimum: Strength, *, english: bool = True, expected: bool = False
) -> list[Span]:
    """Return the span of the password that starts here, if it has at least that strength."""
    start, end, is_quoted = _value(text, start)
    value = text[start:end]
    if not value or is_placeholder(value) or (not is_quoted and text.startswith(":", end)):
        return []
    if " " not in value and strength(value) >= max(minimum, Strength.MIXED):
        return [(start, end)]
    if minimum > Strength.ORDINARY:
        return []
    if not is_quoted:
        if value.isdecimal():
            return [(start, end)] if strength(value) and _ends_number(text, end) else []
        if value.isupper() and strength(value) and not value.rstrip("!").isalpha():
            return [(start, end)]  # "ABC123"
        phrase = _PHRASE.match(text, start)
        if not phrase or phrase.end() < start + len(value.rstrip("!")):
            return []
        end, value = phrase.end(), phrase[0]
    words = re.split(r"[ _-]+", value)
    is_term = " " not in value and not strength(value)
    if len(value) < 4 or is_term or re.fullmatch(r"\w+-\w+", value):
        return []
    is_secret = is_passphrase(words, english=english, expected=expected, quoted=is_quoted)
    return [(start, end)] if is_secret else []


def _literal(text: str, start: int) -> list[Span]:
    """Return a setting's value, unless it is a placeholder, an expression or a switch."""
    start, end, _ = _value(text, start)
    words = text[start:end].split()
    if len(words) == 1 and strength(words[0]) and not is_description(words[0]):
        return [(start, end)]
    is_phrase = len(words) > 1 and not is_placeholder(text[start:end])
    return [(start, end)] if is_phrase and is_passphrase(words, quoted=True) else []


def _passwords(text: str, name: re.Match[str], connector: re.Match[str], before: str) -> list[Span]:
    minimum = _minimum_strength(name, connector, before)
    if minimum is None:
        return []
    is_english = bool(_ENGLISH_NAME.match(name[0]))
    expects_phrase = name.lastgroup == "phrase" or bool(connector["verb"] and connector["colon"])
    found = password_at(text, connector.end(), minimum, english=is_english, expected=expects_phrase)
    may_be_heading = not connector["verb"] and not expects_phrase
    if found and may_be_heading and _is_heading(text, connector, found[0]):
        return []
    while found and _PLURAL.search(name[0]) and (gap := _NEXT_IN_LIST.match(text, found[-1][1])):
        if not (another := password_at(text, gap.end(), Strength.MIXED)):
            break
        found += another
    return found


def _minimum_strength(
    name: re.Match[str], connector: re.Match[str], before: str
) -> Strength | None:
    """Return the strength that a value needs here, or None if none is given."""
    is_label = connector["colon"] and not connector["verb"]
    is_general = bool(_PLURAL.search(name[0])) or (connector["which"] or "").count(" ") > 3
    is_general |= (before.lower() + name[0]).endswith(_IDIOMS)
    if connector["verb"] or connector["passive"]:
        return Strength.MIXED if is_general or _SUPPOSED.search(before) else Strength.ORDINARY
    if not is_label and connector["gap"] != " ":
        return None  # another line or column, or one word such as "password_reset_2"
    if _REJECTED.search(before):
        return Strength.RANDOM
    if is_label:
        is_field = _FIELD.search(before) or _CREDENTIALS.search(before) or OWNED.search(before)
        return Strength.ORDINARY if is_field and not is_general else Strength.MIXED
    if connector["to"]:
        if not _CHANGED.search(before):
            return None
        is_quoted = _QUOTED.match(connector.string, connector.end())  # or it may be "to continue"
        return Strength.ORDINARY if is_quoted else Strength.MIXED
    is_used = _CREDENTIALS.search(before) or _USED.search(before)
    is_listed = connector["dash"] and _FIELD.search(before)
    return Strength.MIXED if is_used or is_listed else Strength.RANDOM


def _is_heading(text: str, connector: re.Match[str], value: Span) -> bool:
    """Say whether the words after "Password:" are a title or a list's next line, not a secret."""
    words = text[slice(*value)]
    if text[value[0] - 1] in QUOTES or strength(words.split()[0]) == Strength.RANDOM:
        return False
    if " " in words:
        return words != words.lower()
    is_alone = _ENDS_CLAUSE.match(text, value[1]) and not (words.istitle() and words.isalpha())
    return "\n" in connector["gap"] and not is_alone


def _ends_number(text: str, end: int) -> bool:
    return not has_unit(text, end) and not re.match(r" \d", text[end : end + 2])


def _value(text: str, start: int) -> tuple[int, int, bool]:
    """Return the span of the quotation or the word that starts here, and whether it is quoted."""
    if quoted := _QUOTED.match(text, start):
        return *quoted.span(1), True
    token = _TOKEN.match(text, start)
    value = token[0].rstrip(f"{QUOTES}*.,;:)]?") if token else ""
    for opening, closing in ("()", "[]"):  # Its own bracket, as against one around the remark.
        is_open = value.count(opening) > value.count(closing)
        if is_open and text.startswith(closing, start + len(value)):
            value += closing
    opening_quotes = len(value) - len(value.lstrip(QUOTES))
    return start + opening_quotes, start + len(value), False


def _given_later(text: str, name: re.Match[str], before: str) -> list[Span]:
    """Return a random value soon after "here is your new password", or an app password nearby."""
    start, end = name.end(), name.end() + 2 * CONTEXT_LENGTH
    is_handed_over = _HANDED_OVER.search(before)
    for connector in _LATE_CONNECTOR.finditer(text, start, end) if is_handed_over else ():
        if _OTHER_NAME.search(text, start, connector.end()):
            break
        if found := password_at(text, connector.end(), Strength.RANDOM):
            return found
    for groups in _APP_PASSWORD.finditer(text, start, end):
        words = groups[0].split(groups[1])
        is_unpronounceable = re.search(r"[^aeiouy -]{3}", groups[0])
        if is_unpronounceable and len(set(words)) == 4 and not any(map(is_description, words)):
            return [groups.span()]
    return []
