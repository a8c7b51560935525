"""Telling the team's hotline and addresses from one person's.

Recurrence cannot tell them apart, since three conversations may all be one customer's. So a
contact is the team's only if it is named for a role, or a reply presents it as the team's.
"""

import re

from rejoinder.privacy.details import Detail
from rejoinder.privacy.own_identifiers import names_someone_else
from rejoinder.text.tokens import fold

CONTACTS = frozenset({"phone number", "email address", "handle"})
_REACH = 120

_ROLES = (
    "support|help(?:desk|line)?|hotline|service|care|info|contact|hello|team|sales|billing"
    "|account(?:s|ing)|orders?|returns?|refunds?|shipping|warranty|repairs?|claims|bookings?"
    "|reservations|office|shop|store|admin|security|privacy|legal|abuse|press|jobs|feedback"
    "|complaints|[ei]nquiries|customers?|reply|forms?|notifications?|(?:web|post)master|mailer"
    "|hilfe|kontakt|kunden(?:dienst)?|vertrieb|datenschutz|soporte|ayuda|contact?o|ventas|clientes?"
    "|atenci[oó]n|aide|sav|assistance|assistenza|suporte|atendimento|klanten|pomoc|biuro"
)
# "customercare" and "AcmeSupport", but not "carey" or "steam".
_ROLE_NAME = re.compile(
    rf"(?:\b|_|no|not|tech|web)(?:{_ROLES})+(?:\b|[_\d])|support|helpdesk|\Aask\b"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_FIRST_AND_LAST_NAME = re.compile(r"[^\W\d]+[._][^\W\d]+\d*@")
_FREEPHONE = re.compile(r"(?:\+?1\W*)?\(?8(?:00|33|44|55|66|77|88)\D|0(?:80[08]|120)|1[38]00 |400-")

_US = (
    r"\b(?:us(?: \w+){0,3}(?: (?:on|at|via)\b|:)|us \Z|(?:call|ring|phone|contact|reach) us\b|uns\b"
    r"|our (?:\w+ ){0,2}(?:number|line|phone|e-?mail|address|handle)|\w*hotline|help ?(?:line|desk)"
    r"|we(?:'re| are| can be reached)(?: \w+)? (?:on|at)|(?:ll[aá]m|escr[ií]b|cont[aá]ct)\w+nos"
    r"|nous (?:\w+ )?(?:au|à)|\w+[ae]ci al|ons op|нам\b)|热线"
)
_TEAM = (
    r"\b(?:support|team|customer (?:service|care)|department|office|store|shop|billing|sales"
    r"|reception|cent(?:re|er)|toll.free|ltd|inc\b|gmbh|unsere?[mnr]?|kunden(?:dienst|service)"
    r"|nuestr[oa]|atención al|soporte|notre|service client|assistenza|servizio clienti|atendimento"
    r"|klantenservice|infolini\w|поддержк\w|горяч\w+ лини\w)"
    r"|客服|窓口|サポート|問い?合わ?せ|고객센터"
)
_INVITATION = (
    r"(?:\b(?:call|calling|dial|ring|phone(?!:)|text|contact(?!:)|in touch|reach out|rufen sie"
    r"|wählen sie|llam[ae]r?|appele[rz]|composez|chiama(?:re|te)?|ligue|bel|zadzwoń|(?:по)?звоните)"
    r"(?: (?:on|at|any ?time|today|now|back|directly|first|instead|free|this number|al|le|au|il"
    r"|para|pod|по|номеру|телефону|bitte|die))*|拨打|致电)\W*\Z"
)
_PERSON = (
    r"\b(?:me|my|you (?:\w+ )?(?:on|at)|your (?:\w+ )?(?:number|phone|mobile|e-?mail|address"
    r"|contact)|on file|direct (?:line|dial|number)|(?:will|ll|going to|tried to|i|we) (?:call"
    r"|ring|phone|text)|(?:sent|wrote|emailed)(?: \w+){0,3} to|mich|sie unter|ihre \w*nummer"
    r"|durchwahl|su (?:número|tel\w+)|votre numéro|vous au|ваш \w+)\b|您的|我的"
)
_CUE = re.compile(f"(?P<person>{_PERSON})|(?P<us>{_US})|{_TEAM}|{_INVITATION}")
_TEAM_AFTER = re.compile(r" (?:is|for|to reach) (?:our|us|the \w*line|support|customer)\b")
_NAMED = re.compile(  # "Ring Dagny on", "Dagny from our team"
    rf"\b(?i:call|ring|contact|reach|e-?mail|text|ask for) (?!(?i:{_ROLES}|us)\b)[A-Z][a-z]+"
    rf"(?: (?!(?i:{_ROLES})\b)[A-Z][a-z]+)?,? (?:from|in|at|on|directly)\b"
    r"|\b[A-Z][a-z]+,? (?:from|in) our\b|\b(?:manager|engineer|technician|advis[eo]r|rep)\b"
)
_ALTERNATIVE = re.compile(r"(?:[+(]?\d[\d ().-]{6,20}|\S{1,64}@\S{1,64} )or (?:on |at )?\Z")
# What presents a contact is its sentence, with the line above if it stands on a line of its own.
_BOUNDARY = re.compile(r"(?<![Tt]el)[.!?] |[。！？]|\n\n|\n(?=[^\n]{12})|(?:\d{3}|@\S+) (?!\d)")
# What comes before one person's way of being reached: "her mobile is", or "M:" in a signature.
_SOMEONES = re.compile(
    r"(?i)(?:\b(?:his|her|my|your (?=mobile|cell))\b ?(?:\w{1,10} )?"
    r"(?:mobile|cell|phone|line|number|e-?mail|address)|\w['’]s (?:mobile|cell|direct line))"
    r"(?: number| address)?(?: is| on| at)?[ ,:(]{1,3}\Z"
    r"|(?:\n|[|·•,] ?)(?:[mcd]|mob|mobile?|cell|direct(?: line| dial)?|ddi|handy|durchwahl|móvil)"
    r"[ .:]{1,3}\Z|\b(?:m|mob|ddi)\.?: ?\Z"
)


def is_role_address(address: str) -> bool:
    """Say whether an e-mail address or a handle is named for a role, as support@ is."""
    name = address.lstrip("@").partition("@")[0]
    return bool(_ROLE_NAME.search(fold(_WORD_START.sub(" ", name))))


def is_someones(text: str, detail: Detail) -> bool:
    """Say whether the words right before a detail give it to one person."""
    return bool(_SOMEONES.search(text, max(0, detail.start - 50), detail.start))


def is_offered(text: str, contact: Detail) -> bool:
    """Say whether a reply presents a contact as a way to reach the team. The last cue decides."""
    before = _ALTERNATIVE.sub("", text[max(0, contact.start - _REACH) : contact.start])
    before = _BOUNDARY.split(before)[-1]
    is_phone = contact.kind == "phone number"
    if is_phone and _FREEPHONE.match(contact.text):
        return True
    cue = [None, *_CUE.finditer(fold(before))][-1]
    if cue and cue["person"]:
        return False
    if not is_phone and is_role_address(contact.text):
        return True
    if cue and cue["us"]:
        return not _FIRST_AND_LAST_NAME.match(contact.text)
    is_invited = is_phone and (cue or _TEAM_AFTER.match(text, contact.end))
    return bool(is_invited) and not names_someone_else(before) and not _NAMED.search(before)
