"""Finding people's names, from authors and from the phrases that introduce or address someone.

No list of names could cover every culture, so names are found by their place in a sentence.
`non_name_words` are those that the history shows to be no names.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import regex

from rejoinder.core.conversation import Message
from rejoinder.privacy.details import Detail
from rejoinder.privacy.organisations import is_organisation
from rejoinder.privacy.own_identifiers import is_reported, names_someone_else
from rejoinder.privacy.sign_offs import CLOSING, other_names
from rejoinder.privacy.word_names import WORD_NAMES, is_plain_word
from rejoinder.text.function_words import EVERYDAY_WORDS, FUNCTION_WORDS
from rejoinder.text.tokens import (
    LETTER,
    UNSPACED,
    WORDLIKE,
    clip,
    fold,
    is_unspaced,
    sentences,
    words,
)

_SEARCHED_LENGTH = 4000
_CLAUSE_LENGTH = 80
_EVERYDAY_WORDS = FUNCTION_WORDS | EVERYDAY_WORDS
_CALLED_WEIGHT = 3  # One "Hi Priya" outweighs this many uses of "priya" that nothing marks.
_END = rf"(?!{WORDLIKE}|[@_]|\.{WORDLIKE}+@)"
_ANY = rf"{LETTER}{{2,24}}(?:-{LETTER}{{2,24}}|(?<=\b.)'{LETTER}{{2,24}})?{_END}"
_CAPITAL = rf"(?=\p{{Lu}})(?:[OD]['’])?{_ANY}"
_CAPITALS = rf"{_CAPITAL}(?: (?:(?:van|von|de|del|da|di|bin|al) )?{_CAPITAL}){{0,2}}"
_PAUSE = r"(?=[ ]?(?:[,.!?:;،。！，\n]|[-–—] |\p{So}|$))"

GREETING = (
    "hi|hello|hey|hiya|dear|good (?:morning|afternoon|evening)|hola|estimad[oa]|buenos días"
    "|hallo|liebe[r]?|guten tag|bonjour|salut|chère?|ciao|buongiorno|gentile|olá|oi|prezad[oa]"
    "|beste|hoi|hej|cześć|merhaba|привет|здравствуйте|добрый день|уважаем(?:ый|ая)|γεια σας"
    "|مرحبا|أهلا|عزيزي|عزيزتي|שלום|היי|नमस्ते|प्रिय"
)
_THANKS = "thanks|thank you|sorry|welcome|ok|okay|alright|gracias|danke|merci|grazie|спасибо"
_TITLE = (
    "mr|mrs|ms|miss|mx|dr|prof|sr|sra|señora?|herrn?|frau|monsieur|madame|mme|signora?|senhora?"
)
_SURE_INTRODUCTION = (
    "my +(?:full |first )?name is|my name['’]?s|name ?:|me llamo|mi nombre es|je m'appelle"
    "|ich hei(?:ß|ss)e|mein name ist|mi chiamo|meu nome é|mijn naam is|меня зовут|اسمي|मेरा नाम"
)
_INTRODUCTION = "name is|i am|i['’]?m|this is|speaking (?:with|to)|soy|je suis|ich bin|sono|это"
_FAREWELL = (
    "regards|best|best wishes|sincerely|cheers|thanks|thank you|saludos|grüße|grüßen|cordialement"
    "|saluti|atenciosamente|groet|с уважением"
)

_ADDRESSED = regex.compile(
    rf"(?V1)(?<!{WORDLIKE})(?:"
    rf"(?i:{_TITLE})(?:\. ?| )(?P<last>{_CAPITALS}|{_ANY}{_PAUSE})"
    rf"|(?i:(?:mrs?|mx|herrn?|mme)\.?|(?:ms|dr|sra?)\.) (?P<last>{_ANY})(?<!\b\L<no_name>)"
    rf"|(?i:{GREETING}|{_THANKS})(?: there| again)?,? (?!(?i:{_TITLE})\b)"
    rf"(?P<first>{_CAPITALS}|{_ANY}){_PAUSE}"
    rf"|(?i:{GREETING}) (?!(?i:{_TITLE})\b)(?P<first>{_CAPITAL})"
    rf"|(?i:hi|hello|hey|dear) (?P<first>{_ANY})(?= (?:thanks|thank|sorry|we|your)\b))",
    no_name=FUNCTION_WORDS,
)
_MAY_ADDRESS = re.compile(rf"\b(?=\w)(?:{GREETING}|{_THANKS}|{_TITLE})(?!\w)")
_ADDRESSED_LAST = regex.compile(rf"(?V1), (?<!(?i:{CLOSING}), )(?P<first>{_CAPITAL})(?=[.!?]|$)")
_HONOURED = regex.compile(
    r"(?V1)(?P<last>[\p{Han}--[位的好您是]])(?=先生|女士|小姐)"
    r"|(?<![\p{Han}お])(?P<last>[[\p{Han}\p{Katakana}ー]--[客皆同仕模多]]{1,6})(?=様(?!子)|さま|さん)"
    r"|(?<!\p{Hangul})(?!고객|회원|손)(?P<first>\p{Hangul}{2,4})(?= ?(?:고객)?님)"
    r"|(?m:^)(?![亲尊客顾用老大])(?P<first>\p{Han}{2,3})(?<![生士姐])(?=[，,]?[您你]好)"
    r"|(?<=สวัสดี(?:ค่ะ|ครับ)? ?คุณ|เรียน ?คุณ)(?!ลูกค้า)(?P<first>\p{Thai}{2,20})(?= |$)"
)
_MAY_HONOUR = re.compile("[生士姐様さ님好]|คุณ")
_INTRODUCED = regex.compile(
    rf"(?V1)(?<!{WORDLIKE})(?:(?i:{_SURE_INTRODUCTION}) ?(?P<name>{_CAPITALS}|{_ANY}(?: {_ANY})?)"
    rf"|(?i:{_INTRODUCTION}) (?P<name>{_CAPITALS})(?!['’]s))"
    r"|(?:我叫|我的名字[是叫])(?P<name>\p{Han}{2,3})|(?P<name>\p{Han}{2,4})と申します"
)
_MAY_INTRODUCE = re.compile(rf"\b(?:{_SURE_INTRODUCTION}|{_INTRODUCTION})")
_MAY_INTRODUCE_UNSPACED = re.compile("我|と申します")
_IS_SURE = re.compile(rf"(?i)(?!name)(?:{_SURE_INTRODUCTION})|我|.+と申します")
# "I'm" and "name:" introduce the writer only where they open a clause, and the name closes it.
_OPENS_CLAUSE = re.compile(
    rf"(?:\A|[.!?,;:\n—–-]|\b(?:{GREETING}|there|yes|yeah|sure|ok|okay|and))\s*"
    r"(?:(?:full|first|customer|the|you['’]?re|you are) )?\Z"
)
_CLOSES_CLAUSE = regex.compile(
    rf"(?V1){_PAUSE}| ?\("
    r"| (?i:and|from|here|again|with|at|i|my|writing|calling|y|et|und|de|von|aus)\b"
)
_DESCRIPTION = re.compile(  # "This is Ridiculous", "I am Canadian"
    r"(?i)\w{3,}(?:ous|ble|ing|ful|less|ish|ese)|\w{4,}ed|urgent|spam|fraud|premium|gold|silver"
    r"|bronze|vip|kund(?:e|in)|(?:americ|canadi|germ|itali|indi|australi|russi|mexic)an|french|dutch"
)
_ENDS_SENTENCE = re.compile(r"(?:\A|[.!?)\n]|\b(?:thanks|regards|cheers),?)\s*\Z")
_SIGNED = regex.compile(
    rf"(?V1)(?:\b(?i:{_FAREWELL})[,!.]? *\n\s{{0,4}}(?P<name>{_CAPITALS}|{_ANY})(?= *(?:\n|$))"
    rf"|(?:^|\s)(?:[\^~*/]|[-–—]{{1,2}} ?)(?P<name>{_CAPITAL}(?: \p{{Lu}}\.?)?)\s*$"
    rf"|\s\^(?P<name>{LETTER}{{1,12}})\b)"
)
_MAY_BE_SIGNED = re.compile(rf"\b(?:{_FAREWELL})(?=[,!.]? *\n)|(?:^|\s)[\^~*/–—-]")
ASKS_FOR_NAME = regex.compile(
    r"(?i)(?<!user |maiden |product |item )\b(?:name|nombre|nom|nome|naam|имя|namen)\b"
    "|姓名|名字|名前"
)
_ASKS_FOR_OTHER_NAME = re.compile(
    r"(?i)(?<!first and )(?<!first & )\b(?:my|last|family|company|business|file|server|street"
    r"|agent|pet|which) name|\bname (?:of|did)\b|\bmein name|\bmi nombre|\bmon nom"
)
_BEFORE_BARE_NAME = re.compile(
    r"(?:\A|[.!,;\n]|\d)\W*(?:(?:yes|yeah|yep|sure|ok|okay|oh|hi|hello|it['’]?s|it|is|that['’]?s"
    r"|of course|good|the|my|full|name|under|es|c['’]est|ist)\W+)*\Z"
)
_AFTER_BARE_NAME = regex.compile(rf"(?V1){_CLOSES_CLAUSE.pattern}| +(?:\S*[\d@]|is my|(?i:acc))")
_BARE_NAME = regex.compile(
    rf"(?V1)(?<!{WORDLIKE})(?P<name>{_CAPITAL}(?: {_CAPITAL}){{1,3}})"
    rf"|(?:^|\bis |\bit'?s |[,:] ?)(?P<name>{_ANY}(?: {_ANY}){{0,2}})(?= ?(?:[,.!\n]|and\b|$))"
    r"|^(?P<name>\p{Han}{2,4})$"
)
_NAME_PART = regex.compile(rf"(?V1)(?:{LETTER}['’])?{LETTER}+(?:-{LETTER}+)*|[{UNSPACED}]+")

NOT_A_PERSON = frozenset(
    words(
        "customer visitor user guest anonymous unknown client lead contact caller agent admin bot"
        " support team help helpdesk service services care desk staff system ltd inc llc gmbh"
    )
)
NOT_A_NAME = NOT_A_PERSON | frozenset(
    words(
        "there again all everyone folks friend sir madam maam and the is it my id for so you yes no"
        " sure ok okay thanks thank please sorry hi hello how what too sehr und mr mrs ms miss dr"
    )
)


@dataclass
class People:
    """The names in one conversation. Each is a list of its parts, as they were written."""

    customers: list[list[str]] = field(default_factory=list)
    agents: list[list[str]] = field(default_factory=list)
    addressed: list[list[str]] = field(default_factory=list)  # what agents called the customer
    others: list[list[str]] = field(default_factory=list)  # whom else the customer named

    def parts(self) -> set[str]:
        names = self.customers + self.agents + self.addressed + self.others
        return {word for name in names for part in name for word in _spellings(part)} - NOT_A_NAME

    @cached_property
    def customer_parts(self) -> set[str]:
        return People(self.customers).parts()

    def is_customer(self, name: str) -> bool:
        """Say whether this is the customer's name, or a part of it."""
        return bool(self.customer_parts) and not self.customer_parts.isdisjoint(_spellings(name))

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each folded name and part of a name, with its slot. A customer's claim on it wins."""
        labels = {fold(n): "name" for name in self.others for n in [*name, " ".join(name)]}
        labels |= {fold(part): "first name" for name in self.addressed for part in name}
        for name in self.agents:
            labels |= {fold(part): "agent name" for part in [*name, " ".join(name), "".join(name)]}
        for name in sorted(self.customers, key=len):
            labels |= {fold(part): "last name" for part in name[1:]} | {fold(name[0]): "first name"}
            if len(name) > 1 or is_unspaced(name[0]):
                labels |= {fold(joint.join(name)): "full name" for joint in (" ", "")}
        return {name: label for name, label in labels.items() if name[1:] and not is_title(name)}


class _Candidate(NamedTuple):
    detail: Detail
    is_sure: bool  # a name even if it is an ordinary word


class NameScan:
    """What stands where a name would in one text. Each search runs once, and only if needed."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def introductions(self) -> list["regex.Match[str]"]:
        if not self.text.isascii() and _MAY_INTRODUCE_UNSPACED.search(self.text):
            return [*_INTRODUCED.finditer(self.text)]
        return _matches(_INTRODUCED, _MAY_INTRODUCE, self.text)

    @cached_property
    def signatures(self) -> list["regex.Match[str]"]:
        return _matches(_SIGNED, _MAY_BE_SIGNED, self.text)

    @cached_property
    def addressed(self) -> list[_Candidate]:
        matches = _matches(_ADDRESSED, _MAY_ADDRESS, self.text)
        matches += _ADDRESSED_LAST.finditer(self.text)
        if not self.text.isascii() and _MAY_HONOUR.search(self.text):
            matches += _HONOURED.finditer(self.text)
        return [*map(_addressee, matches)]

    @cached_property
    def others(self) -> list[_Candidate]:
        """Sign-offs and third parties."""
        return [
            _Candidate(d, is_initials)
            for d in other_names(self.text)
            if (is_initials := d.kind == "agent name" and d.text.isupper() and not d.text[4:])
            or NOT_A_PERSON.isdisjoint(words(d.text))
        ]


Scanner = Callable[[str], NameScan]
"""`NameScan`, or a cache of it for a caller that reads a text several times."""


def find_people(
    messages: Sequence[Message], non_name_words: Collection[str], scan: Scanner = NameScan
) -> People:
    """Return a conversation's names. The customer's are those that are plainly their own."""
    people, request = People(), ""
    for message in (m for m in messages if m.role in ("customer", "agent")):
        found = scan(text := clip(message.text, _SEARCHED_LENGTH))
        said = {m["name"]: _introduces_writer(m) for m in found.introductions}
        if message.role == "agent":
            request = text if ASKS_FOR_NAME.search(text) else "" if "?" in text else request
            signed = (match["name"] for match in found.signatures)
            _add(
                people.agents,
                [author_name(message.author), *_unusual([*said, *signed], non_name_words)],
            )
            called = [
                d.text for d in _likely(found.addressed, non_name_words) if d.kind == "first name"
            ]
            _add(people.addressed, _unusual(called, non_name_words))
            continue
        said |= {m["name"]: _signs_for_writer(m, people) for m in found.signatures}
        if request and not said:
            said = {m["name"]: _answers_for_writer(m, request) for m in _BARE_NAME.finditer(text)}
        said = {name: is_own and not is_organisation(name) for name, is_own in said.items()}
        own = _unusual((name for name, is_own in said.items() if is_own), non_name_words)
        _add(people.customers, [author_name(message.author), *own])
        _add(people.others, _unusual((name for name in said if not said[name]), non_name_words))
    return people


def _introduces_writer(match: "regex.Match[str]") -> bool:
    """Tell "I'm Ana" from "I was speaking with Marcus", "her name is Ana" and "I'm Canadian"."""
    text = match.string
    before = fold(text[max(0, match.start() - _CLAUSE_LENGTH) : match.start()])
    if is_reported(before) or text.startswith(("'", "’"), match.end()):
        return False
    if _IS_SURE.match(match[0]):
        return _could_be_name(match["name"].split()[0])
    if not _OPENS_CLAUSE.search(before) or not _could_be_name(match["name"]):
        return False
    if fold(match[0]).startswith("speaking"):
        return "you" in before[-8:]
    if fold(match[0]).startswith("name"):
        return not names_someone_else(before)
    return bool(_CLOSES_CLAUSE.match(text, match.end())) and not match["name"].isupper()


def _signs_for_writer(match: "regex.Match[str]", people: People) -> bool:
    """A name after "Thanks" may be the agent's, and one after a dash may end a sentence."""
    before = fold(match.string[max(0, match.start() - _CLAUSE_LENGTH) : match.start() + 1])
    is_agents = any(match["name"] in (name[0], " ".join(name)) for name in people.agents)
    is_apart = match[0][0].isalpha() or not match.start() or _ENDS_SENTENCE.search(before[:-1])
    return bool(is_apart or match[0][0] == "\n") and not is_agents and _could_be_name(match["name"])


def _answers_for_writer(match: "regex.Match[str]", request: str) -> bool:
    """Say whether the customer's own name was asked for, and this one stands as the answer."""
    text, (start, end) = match.string, match.span("name")
    before = fold(text[max(0, start - _CLAUSE_LENGTH) : start])
    asking = (sentence for sentence in sentences(request) if ASKS_FOR_NAME.search(sentence))
    return (
        any(not _ASKS_FOR_OTHER_NAME.search(s) and not names_someone_else(s) for s in asking)
        and bool(_BEFORE_BARE_NAME.search(before) and _AFTER_BARE_NAME.match(text, end))
        and not names_someone_else(text[max(0, start - _CLAUSE_LENGTH) : end + _CLAUSE_LENGTH // 3])
        and _could_be_name(match["name"])
    )


def _could_be_name(name: str) -> bool:
    """Rule out descriptions and everyday words, which a small history does not know as such."""
    parts = [part for part in name.split() if fold(part) not in NOT_A_NAME]
    if len(parts) == 1 and _DESCRIPTION.fullmatch(parts[0]):
        return False
    # The lists hold Ben, Mia and Dan too, so one capitalised word passes.
    plain = [part for part in parts if fold(part) in _EVERYDAY_WORDS and not part.istitle()]
    return WORD_NAMES.issuperset(map(fold, plain))


def answers_with_name(question: Sequence[str], answer: Sequence[str]) -> bool:
    """Say whether the agent asked for a name and the customer's answer looks like one."""
    is_asked = any(ASKS_FOR_NAME.search(text) for text in question)
    return is_asked and any(len(t.split()) <= 6 and _BARE_NAME.search(t) for t in answer)


def author_name(author: str | None) -> list[str]:
    """Return the parts of an author's name, or none for an id, an address or a team."""
    if not author:
        return []
    name = author[:100].partition("<")[0]
    if regex.search(r"[\d@_]", name) or NOT_A_PERSON.intersection(words(name)):
        return []
    family, comma, given = name.partition(",")
    parts = _NAME_PART.findall(f"{given} {family}" if comma else name)
    return parts[1:] if len(parts) > 2 and is_title(parts[0]) else parts


def is_title(word: str) -> bool:
    return bool(re.fullmatch(_TITLE, fold(word)))


def find_non_name_words(
    conversations: Iterable[Sequence[Message]],
    customers: Iterable[str],
    scan: Scanner = NameScan,
    minimum: int = 3,
) -> frozenset[str]:
    """Return the words that are used with several customers, and mostly not as a name."""
    as_name: Counter[str] = Counter()
    as_word: Counter[str] = Counter()
    used_with: defaultdict[str, set[str]] = defaultdict(set)
    for messages, customer in zip(conversations, customers, strict=True):
        people = find_people(messages, (), scan)
        named = people.parts()
        used: set[str] = set()
        for message in messages:
            text = clip(message.text, _SEARCHED_LENGTH)
            used.update(words(text))
            if message.role == "agent":
                called = _likely(scan(text).addressed, ())
                named.update(fold(d.text) for d in called if d.kind != "first name")
                named.update(w for d in _likely(scan(text).others, ()) for w in _spellings(d.text))
            # An agent called Will is in every conversation, and must not cost us the verb.
            named -= {fold(p) for name in people.agents for p in name if f" {fold(p)} " in text}
        as_name.update(named)
        titled = {fold(part) for name in people.addressed for part in name if part.istitle()}
        as_name.update(dict.fromkeys(titled & named, _CALLED_WEIGHT - 1))
        as_word.update(used - named)
        for word in used - named:
            if len(used_with[word]) < minimum:
                used_with[word].add(customer)
    return frozenset(
        word
        for word, count in as_word.items()
        if count >= as_name[word] and len(used_with[word]) >= minimum and word.isalpha()
    )


def find_names(
    text: str, people: People, non_name_words: Collection[str], scan: Scanner = NameScan
) -> list[Detail]:
    """Return the places where an agent's message names someone. They may overlap."""
    scanned = scan(text)
    found = [Detail(*m.span("name"), "agent name", m["name"]) for m in scanned.signatures]
    found = [d for d in found if _is_unusual(d.text, non_name_words) or d.text.isupper()]
    folded = fold(text)
    if labels := {name: label for name, label in people.labels.items() if name in folded}:
        found += _known_names(text, labels, non_name_words)
    return found + _likely([*scanned.others, *scanned.addressed], non_name_words)


def _likely(candidates: Iterable[_Candidate], non_name_words: Collection[str]) -> list[Detail]:
    return [d for d, is_sure in candidates if is_sure or _is_unusual(d.text, non_name_words)]


def _matches(
    pattern: "regex.Pattern[str]", starts: re.Pattern[str], text: str
) -> list["regex.Match[str]"]:
    """Try a slow pattern only where a quick one finds a start in the lower-case text."""
    found = starts.finditer(text.replace("İ", "I").lower())  # İ alone changes length.
    matches: list[regex.Match[str]] = []
    for start in found:
        if match := pattern.match(text, start.start()):
            matches.append(match)
    return matches


def _known_names(
    text: str, labels: dict[str, str], non_name_words: Collection[str]
) -> Iterator[Detail]:
    parts = list(_NAME_PART.finditer(text))
    for i, part in enumerate(parts):
        if is_unspaced(part[0]):
            for name, label in labels.items():
                for hit in regex.finditer(regex.escape(name), part[0]) if name in part[0] else ():
                    yield Detail(part.start() + hit.start(), part.start() + hit.end(), label, name)
        elif fold(part[0]) in labels:
            is_word = is_plain_word(text, *part.span())
            for last in parts[i : i + 4]:
                name = text[part.start() : last.end()]
                label = labels.get(fold(name), "")
                if is_word and last is part:
                    continue
                if label and (fold(name) not in non_name_words or _stands_as_name(text, part)):
                    yield Detail(part.start(), last.end(), label, name)


def _stands_as_name(text: str, word: "regex.Match[str]") -> bool:
    """Tell "Thanks, Will" and "Will, it's here" from "Will it do?" and "it will"."""
    if word[0].islower():
        return bool(regex.search(rf"(?i)\b(?:{GREETING}|{_THANKS}),? $", text[: word.start()]))
    opens_sentence = text[: word.start()].rstrip()[-1:] in ("", ".", "!", "?")
    return not opens_sentence or text[word.end() : word.end() + 1] in ("", ",", "!", ".")


def _addressee(match: "regex.Match[str]") -> _Candidate:
    group = str(match.lastgroup)
    name = match[group]
    is_acronym = match[0][:2].isupper() and not name.isupper()  # "MS Outlook"
    kind = "full name" if " " in name else f"{group} name"
    is_third_party = fold(match[0]).startswith(("dr", "prof"))
    detail = Detail(*match.span(group), "name" if is_third_party else kind, name)
    return _Candidate(detail, is_sure=group == "last" and not name.islower() and not is_acronym)


def _unusual(names: Iterable[str], non_name_words: Collection[str]) -> Iterator[list[str]]:
    """Split each supposed name into parts, dropping ordinary words that were caught with it."""
    for name in names:
        parts = [part for part in _NAME_PART.findall(name) if fold(part) not in NOT_A_NAME]
        if any(fold(part) not in non_name_words for part in parts):
            is_pair = len(parts) == 2 and all(part.istitle() for part in parts)  # Will Okafor
            yield [part for part in parts if is_pair or fold(part) not in non_name_words]


def _is_unusual(name: str, non_name_words: Collection[str]) -> bool:
    return any(_unusual([name], non_name_words))


def _add(known: list[list[str]], names: Iterable[list[str]]) -> None:
    for name in names:
        if name and name not in known:
            known.append(name)


def _spellings(part: str) -> list[str]:
    return [fold(part)] if is_unspaced(part) else words(part)
