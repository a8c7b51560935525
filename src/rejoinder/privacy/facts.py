"""Telling facts from personal details by how they are written.

A fact is an error code, a version, a port, a part of a command, a product, a price or a public
link. Suggestions and past answers both keep it, however few customers were told it.
"""

import re

from rejoinder.privacy.accounts import is_personal_link
from rejoinder.privacy.details import Detail, clause_around
from rejoinder.text.tokens import fold

_REACH = 70  # characters on either side of a detail

# These hold whatever else the sentence speaks of: "your order failed with error 4031".
_SURELY_TECHNICAL = re.compile(
    r"""(?ix)\b(?:
      0x[\da-f]{2,16} | (?:err|kb|cve|rfc|utf|iso|sha)[-_]?\d[\d-]{0,12} | (?:tls|ssl|oauth)v?\d
    | (?:127|10|0|192\.168|172\.(?:1[6-9]|2\d|3[01]))(?:\.\d{1,3}){2,3}(?::\d{2,5})?(?![.\d]?\d)
    | (?:error|err|errno|exception|exit|http|version|release|build|firmware|bug|port|pr|puerto
        |versión|versione|fehler(?:code)?|erreur|errore|erro|ошибк\w|верси\w|порт)s?
      (?:\W{1,3}(?:code|number|no|id|message|is|was|to)\b){0,3}
      \W{1,3}(?<![.!?]\s)(?=[\w.-]{0,20}\d)(?!\d{8})[\w.+-]{1,30}
      (?:(?:,|,?\ (?:and|or))\ \d[\d.]{1,6}\b){0,3}
    | (?:version|build|firmware)s?(?:\ (?:number|no\.?|id|is|was|to)){0,2}
      [ :\#]{1,3}v?\d[\w.+-]{1,30}
    | (?:release|revision|patch|hotfix|nightly|snapshot|(?:update|upgrade|downgrade)(?:\ to)?)
      \ 20\d\d[01]\d[0-3]\d\b
    | (?:localhost|[a-z][\w-]*\.[a-z]{2,6}):\d{2,5}\b(?!/)
    )|(?:错误|エラー|端口|版本)(?:代?码|コード)?\W?[a-z\d.-]{1,12}"""
)
_TECHNICAL = re.compile(
    r"""(?ix)\b(?:
      [ex][-_]?\d[\d-]{0,5}\b
    | (?<![\d.])(?:v\d[\d.]{0,12}|\d{1,3}\.\d\d?\.\d(?:\d{4})?|\d{3}\.\d\d?\.\d\d)
      (?![\d.]?\d)[\w.+-]{0,20}
    | [\w/-]{1,60}\.(?:py|js|sh|sql|conf|cfg|ini|ya?ml|toml|dll|exe|css)\b
    | (?:error|status|fails?|failed)(?:\W{1,3}(?:code|is|was|with|and|or)\b){0,3}
      \W{1,3}(?=[\w.-]{0,20}\d)(?!\d{6})[\w.+-]{1,30}
    | (?:get|getting|see|shows?|says|throws|displays)\ \W?
      (?!ord|inv|acc|ref|cus)[a-z]{1,8}-?\d{2,5}\b
    | (?!\d{6})[\w-]{2,20}(?=\ (?:error|means|appears(?!\ to)|occurs|indicates)\b)
    )|\[\^?(?:\w-\w)+\]"""
)
_MAY_BE_TECHNICAL = {"reference", "number", "date", "code"}
_IN_COMMAND = re.compile(
    r"(?:\s--?[a-z][\w-]*\s|\b(?:sudo|netstat|findstr|grep|awk|sed|chmod|curl|telnet|lsof)\s"
    r"|(?<![^\s(])`(?=\S))(?:(?![.!?] )[^\n`])*\Z"
)
IP_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
_VARIABLE = r"(?:\b(?:SET|SELECT|INTO|(?i:declare))|:=|\w\() ?{0}\b|{0}(?: ?:?=|/[a-z]|\()"
_KEYWORDS = {"@media", "@import", "@namespace", "@param", "@echo", "@override", "@property"}

_BEFORE_PRODUCT = re.compile(
    r"(?i)(?:[>→»] ?|\b(?:click|select|choose|open|(?:en|dis)abl(?:e|ing)|(?:un)?(?:tick|check"
    r"|install(?:ed|ing)?)|press|tap|run|running|set|use[sd]?|using|turn (?:on|off)|e\.?g\.?[:,]?"
    r"|such as|(?:up|down)grad\w+(?: you)? to|(?:integrat|compatib)\w+ with|connect\w* (?:to|for)"
    r"|(?:adds?|adding|has|includes) support for|hosted (?:on|at)|(?:tool|service|app)s like)"
    r"(?: on)?(?: the)? ['\"]?)\Z"
)
_AFTER_PRODUCT = re.compile(
    r"(?i) ?(?:-?[>→»]|v?\d+\.\d|\d\d?(?:[,.)]\s|\.?$| and | or )"
    r"|['\"]? ?(?:menu|tab|button|folder|settings?|option|mode|add-?on|extension|plugin|app|plan"
    r"|tier|edition|subscription|costs|page|error|driver|script|framework|server|database"
    r"|data ?source|connector|integration|library|package|api|sdk|browser|font|software)\b)"
)

_PER_PERIOD = re.compile(
    r"(?i) ?(?:/ ?|per |an? |each |every |pro |im |al |par |por )"
    r"(?:mo|yr|year|week|user|seat|jahr|mes|año|an\b)| (?:monthly|yearly|annually)(?! [a-z]{3})"
)
_PRICE = re.compile(
    r"\b(?:costs?|priced?|prices|fees?|plans?|tier|starts? (?:at|from)|kostet|kosten|preis|gebühr"
    r"|cuesta|precio|tarifa?|coûte|prix|costa|prezzo|custa|preço|kost|стоит|цена)\b|价格|售价|料金"
)
_THRESHOLD = re.compile(
    r"\b(?:over|above|under|below|up to|at least|(?:more|less) than|minimum(?: of)?|ab|bis zu"
    r"|más de|hasta|plus de|dès|от) \Z"
)
_OFFER = re.compile(
    r"\b(?:shipping|delivery|postage|we (?:charge|offer)|versand\w*|envío|livraison)\b"
)
_PAYMENT = re.compile(
    r"\b(?:refund|reimburs|compensat|credit(?! card)|balance|owe|charged|billed|paid|total|invoice"
    r"|goodwill|waive|deduct|voucher|back\b|\w*erstatt|gut(?:ge)?schri|guthaben|rechnung|reembols"
    r"|devuel|devol|saldo|rembours|solde|rimbors|terug|zwrot|возвра|верн[уё]|баланс)"
    r"|退款|余额|返金|残高|환불"
)
_PERSON = re.compile(
    r"\b(?:you|your|i|my|we|ihnen|ihre?[mnr]?|ich|wir|su|tu|le|vous|votre|je|nous|вам|ваш\w*)\b|[您你]"
)

ID = re.compile(r"\d{3}|\d[^\W\d_]{1,4}\d|\d\d[-/]\d|[A-Z]{3}-?\d\d|\d\d-?[A-Z]{2}")  # not "Win10"
_TOKEN_IN_LINK = re.compile(
    r"(?i)[?&#;](?:\w*(?:token|secret|session\w*)|key|sig|signature|auth|otp|jwt|pwd|e?mail)="
    r"|/(?:reset|verify|confirm|activate|magic|invite|unsubscribe)[\w-]{0,20}/(?=[a-z]*\d)\w{10}"
)
_RECORD_IN_LINK = re.compile(
    r"(?i)[/?&](?:order|invoice|receipt|ticket|request|account|customer|booking|track|voucher"
    r"|coupon)\w{0,10}(?:[/=-]|\?\w{1,12}=)[\w-]{0,20}\d{3}"
)
_PROFILE = re.compile(r"(?i)(?:[a-z-]{2,5}/)?(?:(?:u|users?|in|profile|people|members?)/\w\w|[@~])")
_UUID = re.compile(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_LONG_RUN = re.compile(r"[A-Za-z\d]{12,}")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_HELP_ARTICLE = re.compile(
    r"(?i)/(?:articles?|faqs?|kb|pull|commits?|blob)/|//(?:support|blog)\.\S*/(?:[a-z]+-){3}"
)
_DOCUMENTATION = re.compile(
    r"(?i)(?:^|//)(?:help|support|docs(?!\.google)|developers?)\.|/(?:kb|faqs?|docs|help|manual)/"
)
_PUBLIC_PAGE = re.compile(
    r"(?i)(?:^|[/.])(?:forums?|blog|discuss|community|bugzilla|docs|wiki|stackoverflow)\."
    r"|/(?:kb|articles?|faqs?|docs?|help|documentation|manual|wiki|blog|forums?|questions|answers?"
    r"|issues|pull|commit|blob)/|releases?/"
    r"|(?:[a-z]+-){3}[a-z]|\.html?\b"  # a page that is named by its title
)


def is_fact(text: str, detail: Detail, is_echo: bool) -> bool:
    """Say whether a detail is a technical fact, a product, a price or a public link.

    `is_echo` says that the customer gave it first.
    """
    match detail.kind:
        case "link":
            return _is_public_link(detail.text, is_echo)
        case "name":
            return names_product(text, detail.start, detail.end)
        case "amount":
            clause = fold("".join(clause_around(text, detail)))
            is_priced = _PRICE.search(clause) or _PER_PERIOD.match(text, detail.end)
            # "Your plan is $12 a month" may be one customer's deal.
            return bool(is_priced) and not _PERSON.search(clause) and not is_payment(text, detail)
        case "handle":
            is_variable = re.search(_VARIABLE.format(re.escape(detail.text)), text)
            return bool(is_variable) or fold(detail.text) in _KEYWORDS
        case "number" | "time" if not IP_ADDRESS.fullmatch(detail.text) and _IN_COMMAND.search(
            text, max(0, detail.start - _REACH), detail.start
        ):
            return True
    return detail.kind in _MAY_BE_TECHNICAL and _lies_in(_TECHNICAL, text, detail)


def is_surely_technical(text: str, detail: Detail) -> bool:
    """Say whether a detail is labelled as an error, a version or a port, or can only be one."""
    return _lies_in(_SURELY_TECHNICAL, text, detail)


def names_product(text: str, start: int, end: int) -> bool:
    """Say whether a proper name stands where that of a product, a plan or a menu would."""
    if text.endswith(("'s", "’s"), start, end):
        return False
    before = _BEFORE_PRODUCT.search(text, max(0, start - 30), start)
    return bool(before or _AFTER_PRODUCT.match(text, end))


def is_payment(text: str, amount: Detail) -> bool:
    """Say whether an amount is one customer's money, and no price or limit that holds for all."""
    before, after = map(fold, clause_around(text, amount))
    clause = f"{before} {after}"
    if _THRESHOLD.search(before):
        return False
    if _PER_PERIOD.match(text, amount.end):
        clause = re.sub("charged|billed", "", clause)
    elif not _PRICE.search(clause) and not _OFFER.search(clause) and _PERSON.search(clause):
        return True
    return bool(_PAYMENT.search(clause))


def is_private_link(link: str) -> bool:
    """Say whether a link holds a token, a person's name, a random key or a record's id."""
    if _TOKEN_IN_LINK.search(link) or is_personal_link(link):
        return True
    if _HELP_ARTICLE.search(link):
        return False
    path = "/" + link.split("//", 1)[-1].partition("/")[2]
    for run in _LONG_RUN.findall(path):
        syllables = _SYLLABLE.findall(run)
        if len(run) < 2.5 * len(syllables) or sum(map(str.isdigit, syllables)) > 2:
            return True
    return bool(_UUID.search(path) or _RECORD_IN_LINK.search(path))


def _is_public_link(link: str, is_echo: bool) -> bool:
    """A site that the customer gave may be their own, unless it is documentation."""
    path = link.split("//")[-1].partition("/")[2]
    if _PROFILE.match(path) or (is_echo and not (path and _DOCUMENTATION.search(link))):
        return False
    return not ID.search(path) or bool(_PUBLIC_PAGE.search(link))


def _lies_in(pattern: re.Pattern[str], text: str, detail: Detail) -> bool:
    found = pattern.finditer(text, max(0, detail.start - _REACH), detail.end + _REACH // 4)
    return any(match.start() <= detail.start < match.end() for match in found)
