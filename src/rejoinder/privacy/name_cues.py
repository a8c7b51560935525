"""Finding what stands where a name would in one text: after a greeting, in a signature and so on.

No list of names could cover every culture, so names are found by their position in a sentence.
What is found here may yet be an ordinary word, which `names` decides from the history.

Most patterns here are slow, so a quick one named `_MAY_...` first looks for their cue.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from rejoinder.privacy.details import Detail
from rejoinder.privacy.ownership import is_reported, names_someone_else
from rejoinder.text.languages import any_of, pattern, runs_together, word_list, word_set
from rejoinder.text.lexicon import EVERYDAY_WORDS, FUNCTION_WORDS
from rejoinder.text.tokens import LETTER, WORDLIKE, fold, lower_in_place, sentences, words

NOT_A_PERSON = word_set("names.not_a_person")
NOT_A_NAME = NOT_A_PERSON | word_set("names.not_a_name", "names.titles")
WORD_NAMES = word_set("word_names.modals", "word_names.others")
GREETING, CLOSING = any_of("names.greetings"), any_of("names.closings")

_CLAUSE_LENGTH = 80
_EVERYDAY_WORDS = FUNCTION_WORDS | EVERYDAY_WORDS
_DESCRIPTION = pattern("(?i)<names.descriptions>")  # "This is Ridiculous", "I am Canadian"

# The shape of a name.
_END = rf"(?!{WORDLIKE}|[@_]|\.{WORDLIKE}+@)"
_ANY = rf"{LETTER}{{2,24}}(?:-{LETTER}{{2,24}}|(?<=\b.)'{LETTER}{{2,24}})?{_END}"
_CAPITAL = rf"(?=\p{{Lu}})(?:[OD]['’])?{_ANY}"
_CAPITALS = rf"{_CAPITAL}(?: (?:<names.particles> )?{_CAPITAL}){{0,2}}"
_PAUSE = r"(?=[ ]?(?:[,.!?:;،。！，\n]|[-–—] |\p{So}|$))"


# Someone is addressed: "Hi Ana", "Mr Park", "It has left, Ana."
_MAY_ADDRESS = pattern(r"\b(?=\w)(?:<names.greetings>|<names.thanks>|<names.titles>)(?!\w)")
_NO_TITLE = r"(?!(?i:<names.titles>)\b)"
_ADDRESSED = pattern(
    rf"(?V1)(?<!{WORDLIKE})(?:"
    rf"(?i:<names.titles>)(?:\. ?| )(?P<last>{_CAPITALS}|{_ANY}{_PAUSE})"
    rf"|(?i:<names.sure_titles>) (?P<last>{_ANY})(?<!\b\L<no_name>)"
    rf"|(?i:<names.greetings>|<names.thanks>)(?: <names.after_greeting>)?,? {_NO_TITLE}"
    rf"(?P<first>{_CAPITALS}|{_ANY}){_PAUSE}"
    rf"|(?i:<names.greetings>) {_NO_TITLE}(?P<first>{_CAPITAL})"
    rf"|(?i:<names.hellos>) (?P<first>{_ANY})(?= <names.after_greeted_name>\b))",
    no_name=FUNCTION_WORDS,
)
_ADDRESSED_LAST = pattern(rf"(?V1), (?<!(?i:<names.closings>), )(?P<first>{_CAPITAL})(?=[.!?]|$)")
_HONOURED = pattern("(?V1)<names.honorifics>")
_THIRD_PARTY_TITLES = word_list("names.third_party_titles")

# Someone is introduced: "My name is Ana", "I'm Ana".
_MAY_INTRODUCE = pattern(
    r"\b(?:<names.sure_introductions>|<names.introductions>"
    r"|<names.field_labels>|<names.name_is>|<names.speaking_with>)"
)
_INTRODUCED = pattern(
    rf"(?V1)(?<!{WORDLIKE})(?:"
    r"(?i:(?P<sure><names.sure_introductions>)|(?P<label><names.field_labels>))"
    rf" ?(?P<name>{_CAPITALS}|{_ANY}(?: {_ANY})?)"
    r"|(?i:(?P<label><names.name_is>)|(?P<speaking><names.speaking_with>)|<names.introductions>)"
    rf" (?P<name>{_CAPITALS})(?!['’]s))"
    r"|(?P<sure><names.unspaced_introductions>)"
)
# "I'm" and "name:" introduce the writer only where they open a clause, and the name closes it.
_OPENS_CLAUSE = pattern(
    r"(?:\A|[.!?,;:\n—–-]|\b(?:<names.greetings>|<names.openers>))\s*"
    r"(?:<names.before_introduction> )?\Z"
)
_CLAUSE_END = rf"{_PAUSE}| ?\(| (?i:<names.after_name>)\b"
_CLOSES_CLAUSE = pattern(f"(?V1){_CLAUSE_END}")
_YOU = pattern("<names.you>")

# Someone signs: "Thanks,\nAna", "^JK".
_LINE_OR_DASH = re.compile(r"[\n^~*/–—-]")
_MAY_BE_SIGNED = pattern(r"\b<names.farewells>(?=[,!.]? *\n)|(?:^|\s)[\^~*/–—-]")
_SIGNED = pattern(
    rf"(?V1)(?:\b(?i:<names.farewells>)[,!.]? *\n\s{{0,4}}"
    rf"(?P<name>{_CAPITALS}|{_ANY})(?= *(?:\n|$))"
    rf"|(?:^|\s)(?:[\^~*/]|[-–—]{{1,2}} ?)(?P<name>{_CAPITAL}(?: \p{{Lu}}\.?)?)\s*$"
    rf"|\s\^(?P<name>{LETTER}{{1,12}})\b)"
)
_ENDS_SENTENCE = pattern(r"(?:\A|[.!?)\n]|\b<names.short_farewells>,?)\s*\Z")

# A name is asked for, and given bare: "Your name?" "Sure, Ana Ruiz".
_MAY_ASK_FOR_NAME = pattern("<names.name_words>")
ASKS_FOR_NAME = pattern(r"(?V1)(?i)(?<!<names.name_qualifiers> (?!\p{Han}))\b<names.name_words>\b")
_ASKS_FOR_OTHER_NAME = pattern(r"(?i)\b<names.other_names>")
_YOUR_NAME = pattern(r"\b(?:(?P<full><names.your_full_name>)|<names.your_name>)\b(?![-'’])")
_REQUEST = pattern(r"\b<secrets.requests>\b")
_ASKS_FOR_MORE = pattern(r"\b<names.and_more>\b|&")
_NEXT_IN_LIST = pattern(r", (?!<secrets.please>\b|<grammar.and_or>\b)")
_BEFORE_BARE_NAME = pattern(r"(?:\A|[.!,;\n]|\d)\W*(?:<names.before_answer>\W+)*\Z")
_AFTER_BARE_NAME = pattern(rf"(?V1){_CLAUSE_END}| +(?:\S*[\d@]|<names.after_answer>)")
_BARE_NAME = pattern(
    rf"(?V1)(?<!{WORDLIKE})(?P<name>{_CAPITAL}(?: {_CAPITAL}){{1,3}})"
    rf"|(?:^|\b<names.it_is> |[,:] ?)(?P<name>{_ANY}(?: {_ANY}){{0,2}})"
    r"(?= ?(?:[,.!\n]|<grammar.and>\b|$))|^(?P<name>\p{Han}{2,4})$"
)

# An agent signs off more loosely, or names a third party. Only training looks for these.
_WORD = rf"(?!<names.not_after_cue>\b){LETTER}{{2,24}}+(?:-{LETTER}{{2,24}}+)?(?![\d@_/]|\.\w)"
_TITLED = rf"(?=\p{{Lu}}){_WORD}"
_NAME = rf"(?:{_TITLED}(?: {_TITLED}){{0,2}}|{_WORD})"
_INITIALS = r"(?!<names.not_initials>\b)\p{Lu}\.?\p{Lu}{1,2}\b"
# A tweet's sign-off may come before its link or its "1/2".
_LAST = r"(?=\.?(?:\s{1,3}(?:https?://\S{1,200}|\(?\d/\d\)?|\p{So}{1,3})){0,2}\s{0,9}\Z)"
_LAST_LENGTH = 520
_LAST_INITIALS = re.compile(r"[.!?]\s+[A-Z]\.?[A-Z]")
_LAST_WORD = pattern(
    rf"(?V1)(?<=[\s.!?])(?:[\^~*/] ?|[-–—]{{1,2}} ?)(?<=[.!?)\n\p{{So}}]\s{{0,3}}\W{{1,3}})"
    rf"(?P<name>{_NAME}(?: \p{{Lu}}\b)?){_LAST}"
    rf"|(?<=[.!?]\s{{1,3}})(?P<name>{_INITIALS}){_LAST}"
    rf"|(?<=[.!?]\s{{0,3}}\n)(?P<name>{_TITLED}(?: {_TITLED})?)\Z"
)
_MAY_SIGN_OFF = pattern("<names.team_lines>| <names.here>")
_MAY_CLOSE = pattern("<names.closings>[,،]| <names.from_team>")
_SIGN_OFF = pattern(
    rf"(?V1)\b(?i:<names.closings>)[,،] (?P<name>{_NAME})(?:{_LAST}|(?= ?[\n|(]))"
    rf"|(?<=[.!?]\s{{0,3}}\n)(?P<name>{_TITLED}(?: {_TITLED})?)"
    r"(?=(?:\n|, | \| )[^\n.]{0,40}<names.team_lines>\b)"
    rf"|\b(?i:<names.this_is>) (?P<name>{_WORD}) <names.from_team>"
    rf"|(?<=[,.!] |^)(?!(?i:<names.not_before_here>)\b)(?P<name>{_TITLED})"
    r"(?<=\b(?i:<names.hellos>)\b[^\n]{1,50}) <names.here>"
    r"|<names.unspaced_sign_offs>"
)
_MAY_NAME_THIRD_PARTY = pattern("<names.before_third_party>|<names.own_lines>")
_THIRD_PARTY = pattern(
    r"(?V1)\b(?i:<names.before_third_party>),? (?i:<names.third_party_forms>\.? )?+"
    rf"(?P<name>{_NAME})|\b(?i:<names.contact_verbs>) (?P<name>{_NAME})(?=<names.own_lines>)"
)


class Candidate(NamedTuple):
    detail: Detail
    is_sure: bool  # a name even if it is an ordinary word


class NameScan:
    """What stands where a name would in one text. Each search runs once at most."""

    def __init__(self, text: str) -> None:
        self.text, lowered = text, lower_in_place(text)
        if runs_together(text):
            found = [*_INTRODUCED.finditer(text)]
        else:
            found = _matches(_INTRODUCED, _MAY_INTRODUCE, text, lowered)
        self.introduced = {match["name"]: _introduces_writer(match) for match in found}
        """Each name that is introduced, and whether it is plainly the writer's."""
        self.signatures: Sequence[re.Match[str]] = ()
        if _LINE_OR_DASH.search(text):
            self.signatures = _matches(_SIGNED, _MAY_BE_SIGNED, text, lowered)

    @cached_property
    def answers(self) -> dict[str, bool]:
        """Each name that could answer a request for one, and whether it stands as the answer."""
        return {match["name"]: _is_answer(match) for match in _BARE_NAME.finditer(self.text)}

    @cached_property
    def addressed(self) -> tuple[Candidate, ...]:
        matches = _matches(_ADDRESSED, _MAY_ADDRESS, self.text, lower_in_place(self.text))
        if ", " in self.text:
            matches += _ADDRESSED_LAST.finditer(self.text)
        if runs_together(self.text):
            matches += _HONOURED.finditer(self.text)
        return tuple(map(_addressee, matches))

    @cached_property
    def others(self) -> tuple[Candidate, ...]:
        """An agent's sign-offs, and third parties."""
        return tuple(
            Candidate(d, is_initials)
            for d in _other_names(self.text)
            if (is_initials := d.kind == "agent name" and d.text.isupper() and not d.text[4:])
            or NOT_A_PERSON.isdisjoint(words(d.text))
        )


Scanner = Callable[[str], NameScan]

scan_recent: Scanner = lru_cache(1024)(NameScan)
"""The default, which remembers a few conversations. Training passes one that remembers all."""


def asks_for_name(text: str) -> bool:
    """Say whether an agent's message speaks of a person's name."""
    return bool(_MAY_ASK_FOR_NAME.search(lower_in_place(text)) and ASKS_FOR_NAME.search(text))


@lru_cache(1024)
def asks_for_own_name(request: str) -> bool:
    """Say whether the name that is asked for is the customer's first or full name."""
    asking = filter(asks_for_name, sentences(request))
    return any(not _ASKS_FOR_OTHER_NAME.search(s) and not names_someone_else(s) for s in asking)


def name_asked_for(reply: str) -> str | None:
    """Return "first name" or "full name" if a reply asks the customer for that, and no more."""
    for sentence in sentences(fold(reply)) if _YOUR_NAME.search(fold(reply)) else ():
        name = _YOUR_NAME.search(sentence)
        if not name or not _REQUEST.search(sentence):
            continue
        clause, after = sentence[: name.start()].rpartition(", ")[2], sentence[name.end() :]
        if not (_ASKS_FOR_MORE.search(clause + after) or _NEXT_IN_LIST.match(after)):
            return "full name" if name["full"] else "first name"
    return None


def answers_with_name(question: Sequence[str], answer: Sequence[str]) -> bool:
    """Say whether the agent asked for a name and the customer's answer looks like one."""
    short = [text for text in answer if len(text.split(maxsplit=6)) <= 6]
    return bool(short) and any(map(asks_for_name, question)) and any(map(_BARE_NAME.search, short))


def signs_for_writer(signature: re.Match[str]) -> bool:
    """Say whether a signature stands apart, unlike a name after a dash that ends a sentence."""
    text, start = signature.string, signature.start()
    before = fold(text[max(0, start - _CLAUSE_LENGTH) : start + 1])[:-1]
    is_apart = text[start].isalpha() or text[start] == "\n" or _ENDS_SENTENCE.search(before)
    return bool(is_apart) and _could_be_name(signature["name"])


def _introduces_writer(match: re.Match[str]) -> bool:
    """Tell "I'm Ana" from "I was speaking with Marcus", "her name is Ana" and "I'm Canadian"."""
    text = match.string
    before = fold(text[max(0, match.start() - _CLAUSE_LENGTH) : match.start()])
    if is_reported(before) or text.startswith(("'", "’"), match.end()):
        return False
    if match["sure"]:
        return _could_be_name(match["name"].split()[0])
    if not _OPENS_CLAUSE.search(before) or not _could_be_name(match["name"]):
        return False
    if match["speaking"]:
        return bool(_YOU.search(before[-8:]))
    if match["label"]:
        return not names_someone_else(before)
    return bool(_CLOSES_CLAUSE.match(text, match.end())) and not match["name"].isupper()


def _is_answer(match: re.Match[str]) -> bool:
    text, (start, end) = match.string, match.span("name")
    before = fold(text[max(0, start - _CLAUSE_LENGTH) : start])
    return (
        bool(_BEFORE_BARE_NAME.search(before) and _AFTER_BARE_NAME.match(text, end))
        and _could_be_name(match["name"])
        and not names_someone_else(text[max(0, start - _CLAUSE_LENGTH) : end + _CLAUSE_LENGTH // 3])
    )


def _could_be_name(name: str) -> bool:
    """Rule out descriptions and everyday words, which a small history does not know as such."""
    parts = [part for part in name.split() if fold(part) not in NOT_A_NAME]
    if len(parts) == 1 and _DESCRIPTION.fullmatch(parts[0]):
        return False
    # The lists hold Ben, Mia and Dan too, so one capitalised word passes.
    plain = [part for part in parts if fold(part) in _EVERYDAY_WORDS and not part.istitle()]
    return WORD_NAMES.issuperset(map(fold, plain))


def _addressee(match: re.Match[str]) -> Candidate:
    group = str(match.lastgroup)
    name = match[group]
    is_acronym = match[0][:2].isupper() and not name.isupper()  # "MS Outlook"
    kind = "full name" if " " in name else f"{group} name"
    is_third_party = fold(match[0]).startswith(_THIRD_PARTY_TITLES)
    detail = Detail(*match.span(group), "name" if is_third_party else kind, name)
    return Candidate(detail, is_sure=group == "last" and not name.islower() and not is_acronym)


def _other_names(text: str) -> Iterator[Detail]:
    lowered, end = text.lower(), text[-_LAST_LENGTH:]
    sign_offs: list[re.Match[str]] = []
    if _MAY_SIGN_OFF.search(text) or _MAY_CLOSE.search(lowered) or runs_together(text):
        sign_offs += _SIGN_OFF.finditer(text)
    if _LINE_OR_DASH.search(end) or _LAST_INITIALS.search(end):
        sign_offs += _LAST_WORD.finditer(text, len(text) - len(end))
    for match in sign_offs:
        yield Detail(*match.span("name"), "agent name", match["name"])
    for match in _THIRD_PARTY.finditer(text) if _MAY_NAME_THIRD_PARTY.search(lowered) else ():
        yield Detail(*match.span("name"), "name", match["name"])


def _matches(
    slow: re.Pattern[str], quick: re.Pattern[str], text: str, lowered: str
) -> list[re.Match[str]]:
    """Try a slow pattern only where a quick one finds a start in the lower-case text."""
    return [match for cue in quick.finditer(lowered) if (match := slow.match(text, cue.start()))]
