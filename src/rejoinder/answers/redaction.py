"""Cutting personal details and remarks from a past question or answer, and keeping its facts.

A suggestion keeps only what went to several customers. A past answer may rest on one ticket, and
is worthless without its error codes, versions and links. So here a detail also stays if it is
plainly technical. Whatever is neither that nor common to several customers is cut.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import regex

from rejoinder.conversation import Conversation
from rejoinder.privacy import MIN_CUSTOMERS, Privacy
from rejoinder.text.details import Detail, without_overlaps
from rejoinder.text.function_words import EVERYDAY_WORDS, FUNCTION_WORDS
from rejoinder.text.redaction import DetailFinder
from rejoinder.text.remarks import business_of, confided_in, remarked_on
from rejoinder.text.slots import cut_slots
from rejoinder.text.tokens import sentences, words

OMISSION = "[…]"

_TECHNICAL = re.compile(
    r"""(?ix)\b(?:
      0x[\da-f]{2,16} | (?:e|err|kb|cve|rfc|utf|iso|sha|x)[-_]?\d[\d-]{0,12}
    | (?:127|10|0|192\.168|172\.(?:1[6-9]|2\d|3[01]))(?:\.\d{1,3}){2,3}(?::\d{2,5})?
    | (?<![\d.])(?:v\d[\d.]{0,12}|\d{1,3}\.\d\d?\.\d|\d{3}\.\d\d?\.\d\d)(?![\d.]?\d)[\w.+-]{0,20}
    | [\w/-]{1,60}\.(?:py|js|sh|sql|conf|cfg|ini|ya?ml|toml|dll|exe|css)\b
    | (?:error|err|errno|exception|status|exit|version|release|build|firmware|bug|port|pr|fails?
        |failed|fehler|erreur|errore|erro|ошибк\w)s?
      (?:\W{1,3}(?:code|number|no|id|message|is|was|with|to|and|or)\b){0,3}
      \W{1,3}(?=[\w.-]{0,20}\d)[\w.+-]{1,30}
    | (?:get|getting|see|shows?|says|throws|displays)\ \W?
      (?!ord|inv|acc|ref|cus)[a-z]{1,8}-?\d{2,5}\b
    | [\w-]{2,20}(?=\ (?:error|means|appears|occurs|indicates)\b)
    | (?:localhost|[a-z][\w-]*\.[a-z]{2,6}):\d{2,5}\b(?!/)
    )"""
)
_MAY_BE_TECHNICAL = {"reference", "number", "date", "code"}
_NUMBERED = {"account number", "order number", "tracking number", "card number", "phone number"}
_HOST = re.compile(
    r"(?i)(?<![\w@./-])(?:[a-z\d-]{1,63}\.){1,4}(?:com|org|net|edu|gov|io|co|eu|uk|de|fr|nl|es|it"
    r"|ch|at|be|ca|au|nz|br|ru|jp|cn)\b(?![./@-]?\w)"
)
_SALUTED = regex.compile(r"(?m)(?:^|(?<=[.!?] ))\p{Lu}\p{Ll}{2,20}(?=[,:]|$| [-–—] | from )")
_HOME_FOLDER = re.compile(r"(?i)(?:[/\\]Users[/\\]|/home/)(\w[\w.-]{1,30})")
_IP_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
_ID = re.compile(r"\d{3}|\d[^\W\d_]{1,4}\d|\d\d[-/]\d|[A-Z]{3}-?\d\d|\d\d-?[A-Z]{2}")  # not "Win10"
_PUBLIC_PAGE = re.compile(
    r"(?i)(?:^|[/.])(?:forums?|blog|discuss|community|bugzilla|docs|wiki)\.|/(?:kb|articles?|faqs?|docs?"
    r"|documentation|manual|wiki|blog|forums?|questions|answers?|issues|pull|commit|blob"
    r"|releases?)/"
    r"|(?:[a-z]+-){3}[a-z]|\.html?\b"  # a page that is named by its title
)
_PRICE = re.compile(r"(?i)\b(?:costs?|priced?|fee)(?: \w{2,4}){0,2} \Z")
_PER_PERIOD = re.compile(r"(?i) ?(?:/|per |an? )(?:mo|yr|year|user|seat)")
_BEFORE_LABEL = re.compile(
    r"(?i)(?:[>→»] ?|\b(?:click|select|choose|open|go to|under|(?:en|dis)able|(?:un)?(?:tick|check"
    r"|install)|press|tap|run|set|use|using|turn (?:on|off))(?: on)?(?: the)? ['\"]?)\Z"
)
_AFTER_LABEL = re.compile(
    r"(?i) ?(?:-?[>→»]|v?\d+\.\d|\d\d?(?:[,.)]\s|\.?$| and | or )"
    r"|['\"]? ?(?:menu|tab|button|folder|settings?|option|mode|add-?on"
    r"|extension|plugin|app|plan|page|error|driver|script|framework|server|database|connector"
    r"|library|package|api)\b)"
)
_PRODUCT = regex.compile(r"\p{Lu}{2}|\p{L}{3}\p{Lu}\p{Ll}")  # "IMAP", "ImportExportTools"
_LOWER_CASE_WORD = regex.compile(r"(?<![\w@./-])\p{Ll}{2,}(?![\w@/-]|\.\w)")
_OPENERS = words(  # They stand where a name would, at the start of a sentence.
    """additionally afterwards alternatively anyway basically besides careful caution currently
    edit example finally fortunately furthermore hence hint however important instead lastly
    likewise meanwhile moreover normally note notice otherwise reminder result second secondly
    similarly solution sometimes step steps therefore third tip typically unfortunately update
    warning workaround achtung hinweis wichtig attention remarque nota aviso importante"""
)

_Found = list[tuple[Detail, bool]]  # each with whether it is personal however often it recurs


class ReferenceRedaction:
    """The messages of a history, made fit for an agent who is answering someone else.

    A conversation is named by its index in the history.
    """

    def __init__(
        self,
        conversations: Sequence[Conversation],
        customers: Sequence[str],
        privacy: Privacy,
        public: Iterable[str] = (),
    ) -> None:
        """`public` has texts that anyone may read, such as articles."""
        self._finder = DetailFinder(conversations, customers)
        self._min_customers = max(privacy.min_customers, MIN_CUSTOMERS)
        self._heard = [_said_by_customer(conversation) for conversation in conversations]
        found: defaultdict[int, dict[str, _Found]] = defaultdict(dict)
        self._told: defaultdict[str, set[str]] = defaultdict(set)
        self._plain_words = {*self._finder.ordinary, *FUNCTION_WORDS, *EVERYDAY_WORDS, *_OPENERS}
        self._plain_words.update(word for text in public for word in words(text))
        replies = []
        for index, (conversation, customer) in enumerate(
            zip(conversations, customers, strict=True)
        ):
            for text in (m.text for m in conversation.messages if m.role == "agent"):
                replies.append((text, [customer]))
                self._plain_words.update(_LOWER_CASE_WORD.findall(text))
                found[index][text] = self._find(index, text)
                for detail, _ in found[index][text]:
                    if detail.value not in self._heard[index]:
                        self._told[detail.value].add(customer)
        self._business = business_of(replies)
        self._cut_from_answers = [
            {text: self._private(index, text, own) for text, own in found[index].items()}
            for index in range(len(conversations))
        ]

    def question(self, conversation: int, text: str) -> str:
        """Redact what the customer wrote. Whatever is cut from the answers goes here too."""
        found = self._find(conversation, text)
        private = [*self._private(conversation, text, found), *self._repeated(conversation, text)]
        cut = cut_slots(text, without_overlaps(private))
        return _without(cut, lambda part: not self._business.issuperset(confided_in(part)))

    def answer(self, conversation: int, text: str) -> str:
        """Redact one of the agents' messages."""
        cut = cut_slots(text, self._cut_from_answers[conversation][text])
        return _without(cut, lambda part: not self._business.issuperset(remarked_on(part)))

    def _find(self, conversation: int, text: str) -> _Found:
        """Add to the usual details a bare host's name, and names in unusual places."""
        found = dict(self._finder.find(text, self._finder.people[conversation]))
        hosts = [Detail(*match.span(), "link", match[0]) for match in _HOST.finditer(text)]
        names = [Detail(*match.span(), "name", match[0]) for match in _SALUTED.finditer(text)]
        names += [Detail(*match.span(1), "name", match[1]) for match in _HOME_FOLDER.finditer(text)]
        return [
            (detail, found.get(detail, False))
            for detail in without_overlaps([*found, *hosts, *names])
            # "Win10" is no phone number, although it follows the word "phone".
            if detail.kind not in _NUMBERED or sum(map(str.isdigit, detail.text)) > 2
        ]

    def _repeated(self, conversation: int, text: str) -> Iterator[Detail]:
        """Yield the places where a text repeats a detail that is cut from the answers."""
        for detail in chain(*self._cut_from_answers[conversation].values()):
            if detail.text[1:] and detail.text in text:
                pattern = rf"(?<![a-zA-Z\d]){re.escape(detail.text)}(?![a-zA-Z\d])"
                yield from (
                    Detail(*m.span(), detail.kind, m[0]) for m in re.finditer(pattern, text)
                )

    def _private(self, conversation: int, text: str, found: _Found) -> list[Detail]:
        """Return those of the details that are not facts."""
        may_be_technical = any(detail.kind in _MAY_BE_TECHNICAL for detail, _ in found)
        technical = [m.span() for m in _TECHNICAL.finditer(text)] if may_be_technical else []

        def is_fact(detail: Detail) -> bool:
            if detail.kind in _MAY_BE_TECHNICAL and any(
                start <= detail.start < end for start, end in technical
            ):
                return True
            is_common = len(self._told.get(detail.value, ())) >= self._min_customers
            is_echo = detail.value in self._heard[conversation]
            return (is_common and detail.kind not in ("code", "handle")) or self._is_public(
                text, detail, is_echo
            )

        return [detail for detail, is_personal in found if is_personal or not is_fact(detail)]

    def _is_public(self, text: str, detail: Detail, is_echo: bool) -> bool:
        """Say whether a detail that few customers were told is still nobody's own."""
        before = max(0, detail.start - 30), detail.start
        match detail.kind:
            case "number" | "time":
                return not _IP_ADDRESS.fullmatch(detail.text)
            case "reference":
                return not _ID.search(detail.text)
            case "link":
                has_id = _ID.search(detail.text.split("//")[-1].partition("/")[2])
                return not is_echo and (not has_id or bool(_PUBLIC_PAGE.search(detail.text)))
            case "amount":
                is_price = _PRICE.search(text, *before) or _PER_PERIOD.match(text, detail.end)
                return bool(is_price) and not is_echo
            case "name":
                is_label = _BEFORE_LABEL.search(text, *before) or _AFTER_LABEL.match(
                    text, detail.end
                )
                return bool(is_label) or all(
                    self._plain_words.issuperset(words(part)) or _PRODUCT.search(part)
                    for part in detail.text.split()
                )
        return False


def _said_by_customer(conversation: Conversation) -> str:
    """Return the customer's words run together, as in a detail's value."""
    own = [m for m in conversation.messages if m.role == "customer"]
    texts = [conversation.subject or "", *(f"{m.contact or ''} {m.text}" for m in own)]
    return "".join(words(" ".join(texts)))


def _without(text: str, is_personal: Callable[[str], bool]) -> str:
    """Put a mark of omission in place of each personal sentence."""
    if not is_personal(text):
        return text
    return "".join(
        OMISSION + sentence[len(sentence.rstrip()) :] if is_personal(sentence) else sentence
        for sentence in sentences(text)
    )
