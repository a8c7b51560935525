"""Telling whether an identifier that a customer typed is their own.

It is if a label stands right before it ("my e-mail is", "order no."), or if it is the bare answer
to a request for it. Any other wording leaves it nobody's: an open slot costs the agent a moment,
and a wrong one misleads the customer.
"""

import re

import regex

from rejoinder.privacy.details import Detail, announced_kinds, is_count, is_product_name
from rejoinder.text.tokens import UNSPACED, WORDLIKE, fold, sentences, words

_REACH = 120  # characters on either side of a value

# Each pattern matches one whole word of a label.
_NOUNS = {
    "tracking number": r"tracking|seguimiento|suivi|sendungs\w*|rastreio|трек|快递单|运单|追跡",
    "order number": r"order(?:id)?|pedido|encomenda|bestell(?:ung|n\w+)|auftrags?(?:n\w+)?|commande"
    r"|ordine|bestelling|zamówieni\w|заказ[ауе]?|订单|訂單|注文|คำสั่งซื้อ|주문(?:번호)?[은는]?",
    "account number": r"account(?:id)?|acct|cuenta|konto(?:n\w+)?|kundenn\w+|compte|conta"
    r"|сч[её]т[ау]?|账[号户]|口座",
    "username": r"user(?:name|id)?|login|usuario|benutzer(?:name)?|identifiant|логин|用户名",
    "phone number": r"(?:tele|cell)?phone|mobile|cell|tel|tel[eé]fono|móvil|celular|téléphone"
    r"|portable|(?:telefo+n|handy|ruf)(?:e|u|nummer)?|телефона?|电话|手机|電話|전화(?:번호)?[은는]?",
    "email address": r"e?mail(?:adres(?:se)?)?|correo|courriel|почт[аы]|邮箱|メール|이메일[은는]?",
}
_NOUN = re.compile("|".join(f"({nouns})" for nouns in _NOUNS.values()))
_NUMBER_WORDS = frozenset(
    words("number no nr num id ref reference nummer número numero numéro numer n nº номер 번호는")
) | {"#", "号", "号码", "號", "番号"}
_LINKS = frozenset(words("is was are s es ist lautet est è é jest это 是 为 は")) | {":", "="}
_LABEL_WORDS = (
    _NUMBER_WORDS
    | _LINKS
    | {"地址", "アドレス"}
    | frozenset(
        words(
            """address adresse adres dirección indirizzo endereço адрес name e electrónico de del d
            di do new current own work home personal correct contact best neue nuevo nouveau"""
        )
    )
)
_MINE = frozenset(
    words(
        """my our mein meine meiner meinem meinen unsere mi nuestro mon ma notre mio mia meu minha
        mijn mój moje mojego мой моя моего моей 我 제 내"""
    )
) | {"我的", "私の"}
# What may stand before a bare answer or a label: "Sure, here it is".
_OPENERS = frozenset(
    words(
        """yes yeah yep sure ok okay oh hi hello hey and also it its that this here i am m should be
        ll sorry of course ja und sí y c oui et да и"""
    )
)
_ARTICLES = frozenset(words("the die der el la le l il o"))
_WORD = regex.compile(
    r"(?V1)快递单|运单|追跡|订单|訂單|注文|คำสั่งซื้อ|账[号户]|口座|用户名|电话|手机|電話|邮箱|メール|アドレス"
    rf"|地址|号码|番号|我的|私の|{WORDLIKE}+|[{UNSPACED}#:=]"
)

_SOMEONE_ELSE = (
    r"(?:\b(?:his|hers?|their|him|wife|husband|spouse|partner|(?:boy|girl)?friend|mother|father|mum"
    r"|mom|dad|son|daughter|sister|brother|aunt|uncle|grand[mpfsd]\w+|colleague|co-?worker|boss"
    r"|neighbou?r|roommate|recipient|sender|seller|driver|courier|someone|somebody|gift"
    r"|(?:ehe)?frau|ehemann|freund\w*|mutter|vater|sohn|tochter|kolleg\w+|empfänger\w*|seine?"
    r"|geschenk\w*|espos[oa]|marido|mujer|amig[oa]|madre|padre|hij[oa]|herman[oa]|destinat\w+"
    r"|regalo|femme|mari|épouse|amie?|mère|père|fil(?:s|le)|cadeau|moglie|marito|vrouw|żon[ay]|męża"
    r"|жен[аыеу]|муж[ау]?|друг[ау]?|подруг\w|мам[аыеу]|его|её|получател\w+)s?\b"
    r"|妻|丈夫|老[婆公]|朋友|[他她]的|妈妈|爸爸|夫の|友[人達]|[母父]の|收件人|아내|남편|친구)"
)
_NAMES_SOMEONE_ELSE = re.compile(
    rf"{_SOMEONE_ELSE}|\b(?!(?:it|that|here|there|what|where|let|who|how|today|name|number)')\w+'s\b"
    r"|\ws' "
)
_REPORTED = re.compile(
    r"\b(?:said|says|wrote|told \w+|signed|sagte|schrieb|dijo|a dit|сказала?|написала?)\b"
    r"(?:[ ,]*[:\"“«„'][^\"”»\n]*|[^.!?,\n]*)\Z|(?:\A|\n)>[^\n]*\Z"
)
_DISOWNED_BEFORE = re.compile(
    r"\b(?:not|old|wrong|previous|former|alte|falsche|antiguo|ancien(?:ne)?|стар\w+)\b[^.,;?!]*\Z"
)
_DISOWNED_AFTER = re.compile(
    r"\W*(?:(?:but|which|that|it|this|das|ce?|это)\W+)*"
    r"(?:(?:is|was|s|belongs to|ist|est?) |(?=[\w' ]{1,30}(?:[),.]|\Z))(?![\w' ]* is\b))"
    r"(?:(?:my|the|an?|meiner?|mi|ma|mon|de|el) )*"
    rf"(?:{_SOMEONE_ELSE}|old\b|no longer|(?:not|isn't) m(?:ine|y)\b|wrong (?:number|one|address))"
)
_UNUSABLE = re.compile(
    r"\b(?:hacked|compromised|hijacked|stolen|disconnected|deactivated|defunct|outdated|bounc\w+"
    r"|out of (?:date|service|use)|no longer|any ?more|(?:lost|no) access|typo|misspel\w+"
    r"|(?:not|\w+n't|never|stop|cannot|dont|cant)"
    r" (?:us(?:e|ing)|access|write|call|send \w+ (?:to|there))"
    r"|(?:it|that|which|this)(?: one)?(?: is|'s| was| has| does)? ?(?:wrong|closed|dead|changed"
    r"|incorrect|invalid|(?:not|n't) work\w*)|used to be|gehackt|nicht mehr|hackead[oa]|ya no"
    r"|piratée?|взлома\w+)\b"
)
# "My e-mail a@example.com is full" tells of a fault more often than it gives an address.
_REMARKED_ON = re.compile(
    r"\)? (?:is|was|has|had|got|does|did|keeps|stopped|can|won|will)(?:n?'t|not)?\b"
    r"(?! (?:the|my|fine|best|correct|right|on|still)\b)"
)
_ORDER = r"(?:one|order|parcel|package|shipment|delivery|purchase)"
_ANOTHER_ORDER = re.compile(
    rf"\b(?:(?:an)?other|second|next|previous|earlier) {_ORDER}\b"
    rf"|\b(?:the|my|this|today's) (?:new|newer|latest|current|recent|replacement) {_ORDER}\b"
    r"(?!\W{1,3}(?:number|no|id|is|\w*\d))|\b(?:but|and|however,?) this (?:one|time)\b"
    r"|\b(?:ordered again|re-?ordered|andere bestellung|otro pedido|autre commande)\b"
    r"|\d\)? (?:was|arrived|came|went) (?:fine|ok|okay|great|good|perfect\w*|on time)\b"
)
_REACHES_ME = re.compile(
    r"\b(?:(?:me|i can be (?:reached|contacted)|i(?:'m| am) (?:reachable|available))"
    r"(?: back| directly)? (?:on|at|via)|i (?:signed up|registered|log(?:ged)? in) (?:with|as)"
    r"|mich (?:\w+ )?unter|(?:ll[aá]m|escr[ií]b|cont[aá]ct)\w+me al?|(?:moi|me joindre) (?:au|à)"
    r"|\w+[ae]mi al?|мне (?:на|по)(?: номеру?)?)[ :]+\Z"
)
_ORDERS_SOMETHING = re.compile(
    r"\b(?:(?:want|wanted|like|need|trying|tried|going|how) to|i|we|you|can|will|ll|please|re|pre)"
    r"[ -]order \Z"
)
# A line that ends in a colon or a preposition runs on, and so does an abbreviation.
_SENTENCE_END = re.compile(
    r"(?<!\bn[or])(?<!\btel)(?<!\bref)(?<!\bacct)[.!?]\s|[。！？]"
    r"|(?<![:\s])(?<!\b(?:to|at|is|an|on))(?<!\bfrom)[^\S\n]*\n"
)
_CLAUSE_END = re.compile(r"[,;，、|(]| [-–—/] |\.\.|  (?=\w)")

_YOURS = re.compile(
    r"\b(?:your?|ihre?[mnr]?|dein\w*|su|tu|votre|vous|suo|tuo|seu|uw|ваш\w*|account|file)\b|[您你ごお]"
)
_ASKS_FOR_SOMETHING_ELSE = re.compile(
    r"\b(?:how m(?:any|uch)|our (?:e-?mail|phone|number)|came|come from|sent you)\b"
)
_WHICH_ORDER = re.compile(r"\b(?:which|what) order\b|n(?:umme)?r\b|번호")
_WHICH_PHONE = re.compile(r"your number|(?:call|ring|reach) you")
_MAX_BARE_REQUEST = 5  # words, as in "And the e-mail address?"
_PHONE_NUMBER = re.compile(r"\+?[\d ().-]{7,}")
_NO_IDENTIFIER = {"amount", "date", "time", "number", "link", "handle", "address", "IBAN"}


def requested_kinds(text: str) -> set[str]:
    """Return the kinds of their own identifiers that an agent's message asks the customer for."""
    kinds: set[str] = set()
    for sentence in sentences(fold(text)):
        if _NAMES_SOMEONE_ELSE.search(sentence) or _ASKS_FOR_SOMETHING_ELSE.search(sentence):
            continue
        said = _WORD.findall(sentence)
        named = set(_kinds_in(said))
        if _NUMBER_WORDS.isdisjoint(said) and not _WHICH_ORDER.search(sentence):
            named -= {"order number", "account number"}
        elif not named and not announced_kinds(sentence.replace("call", "")):
            named = {"phone number"} if _WHICH_PHONE.search(sentence) else named
        if not _YOURS.search(sentence) and len(said) > _MAX_BARE_REQUEST and len(named) < 2:
            named -= {"email address", "phone number"}
        kinds |= named | {"postcode", "card number", "code"}.intersection(announced_kinds(sentence))
    return kinds


def own_kind(text: str, detail: Detail, start: int, requested: set[str]) -> str | None:
    """Return which of the customer's identifiers a detail is, if it is plainly theirs.

    Its label cannot begin before `start`, where the previous detail ends.
    """
    before = fold(text[max(0, detail.start - _REACH) : detail.start])
    after = _SENTENCE_END.split(fold(text[detail.end : detail.end + _REACH]))[0]
    if detail.kind in _NO_IDENTIFIER or is_disowned(text, detail) or _DISOWNED_AFTER.match(after):
        return None
    if is_reported(before) or _ORDERS_SOMETHING.search(before):
        return None
    sentence = _SENTENCE_END.split(fold(text[max(start, detail.start - _REACH) : detail.start]))[-1]
    clause = _CLAUSE_END.split(sentence.rstrip(" ,("))[-1]
    rest, label = _split_label(clause)
    if not label and clause != (clause := _CLAUSE_END.split(sentence)[-1]):
        rest, label = _split_label(clause)
    if is_count(text, detail) and _NUMBER_WORDS.isdisjoint(label):
        return None
    named = set(_kinds_in(label))
    if _REACHES_ME.search(sentence):
        return _fitting(detail, {"email address", "phone number"})
    if label and rest and rest[-1] in _MINE:
        return _fitting(detail, named or requested or {"phone number"}, by_shape=True)
    kind = _fitting(detail, named or requested, by_shape=bool(named))
    if named and kind in ("order number", "tracking number"):
        return None if _NAMES_SOMEONE_ELSE.search(clause) else kind
    if _NAMES_SOMEONE_ELSE.search(before if kind not in requested else clause):
        return None
    if kind in requested:
        others = [word for word in rest if word not in _OPENERS | _ARTICLES]
        written = text[max(0, detail.start - _REACH) : detail.start]
        is_name = len(others) > 1 and " ".join(others).title() in written  # "Ana Ruiz 48213377"
        return kind if is_name or not others else None
    if not _OPENERS.issuperset(rest):
        return None
    if named:  # Without a colon or a verb, "e-mail" may be an imperative.
        return kind if kind == "account number" or not _LINKS.isdisjoint(label) else None
    stands_alone = not start and clause == sentence and not words(after) and before.strip()
    return detail.kind if detail.kind == "email address" and stands_alone else None


def is_disowned(text: str, detail: Detail) -> bool:
    """Say whether a detail is called old or wrong."""
    return bool(_DISOWNED_BEFORE.search(fold(text[max(0, detail.start - 30) : detail.start])))


def is_unusable(text: str, own: Detail) -> bool:
    """Say whether a text warns against one of the customer's identifiers, wherever it gives it."""
    text, value = fold(text), fold(own.text)
    before, found, after = text.rpartition(value)
    if not found:
        return False
    if own.kind in ("email address", "phone number") and _REMARKED_ON.match(after):
        return True
    clause = _CLAUSE_END.split(_SENTENCE_END.split(before[-_REACH:])[-1])[-1]
    return bool(_UNUSABLE.search(clause) or _UNUSABLE.search(after, 0, _REACH))


def speaks_of_another(text: str) -> bool:
    """Say whether a text sets one order against another, so that a reply could mean either."""
    return bool(_ANOTHER_ORDER.search(fold(text)))


def is_reported(before: str) -> bool:
    """Say whether what follows this folded text is someone else's speech."""
    return bool(_REPORTED.search(before))


def names_someone_else(text: str) -> bool:
    """Say whether a text speaks of a relative, a recipient or another third party."""
    return bool(_NAMES_SOMEONE_ELSE.search(fold(text)))


def _split_label(clause: str) -> tuple[list[str], list[str]]:
    """Split a clause into its other words and the label that ends it."""
    said = _WORD.findall(clause)
    at = len(said)
    while at and (said[at - 1] in _LABEL_WORDS or _NOUN.fullmatch(said[at - 1])):
        at -= 1
    return said[:at], said[at:]


def _kinds_in(said: list[str]) -> list[str]:
    nouns = filter(None, map(_NOUN.fullmatch, said))
    return [[*_NOUNS][(noun.lastindex or 0) - 1] for noun in nouns]


def _fitting(detail: Detail, kinds: set[str], by_shape: bool = False) -> str | None:
    """Return the only one of the kinds that the detail could be.

    With `by_shape` an e-mail address is one whatever its label: "my login is ana@example.com".
    """
    if detail.kind == "email address":
        return detail.kind if by_shape or detail.kind in kinds else None
    kinds = kinds - {"email address"}
    if not _PHONE_NUMBER.fullmatch(detail.text):
        kinds -= {"phone number"}
    if detail.kind in kinds and not detail.text.isalnum():  # It is punctuated as one.
        return detail.kind
    if is_product_name(detail.text):
        kinds &= {"username"}
    elif len(kinds) > 1 and "username" in kinds:
        kinds = {"username"} if detail.text.islower() else kinds - {"username"}
    return kinds.pop() if len(kinds) == 1 else None
