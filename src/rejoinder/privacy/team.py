"""Telling the team's own details, such as its hotline, from one person's.

Recurrence cannot tell them apart, since three conversations may all be one customer's. So a
contact is the team's only if it is named for a role, or a reply presents it as the team's. A lead
can declare any other detail public.
"""

import re

from rejoinder.core.rules import Privacy
from rejoinder.privacy.accounts import find_vouchers, is_private_link
from rejoinder.privacy.details import Detail, find_details, neighbours
from rejoinder.privacy.ownership import REACH, names_someone_else
from rejoinder.text.languages import pattern
from rejoinder.text.tokens import fold, is_unspaced, words

CONTACTS = frozenset({"phone number", "email address", "handle"})

# "customercare" and "AcmeSupport", but not "carey" or "steam".
_ROLE_NAME = pattern(
    r"(?:\b|_|<team_contacts.role_prefixes>)<team_contacts.roles>+(?:\b|[_\d])"
    r"|<team_contacts.sure_roles>"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_FIRST_AND_LAST_NAME = re.compile(r"[^\W\d]+[._][^\W\d]+\d*@")
_FREEPHONE = re.compile(r"(?:\+?1\W*)?\(?8(?:00|33|44|55|66|77|88)\D|0(?:80[08]|120)|1[38]00 |400-")


_CUE = pattern(
    r"(?P<person>\b<team_contacts.one_person>\b)|(?P<us>\b<team_contacts.reach_us>)"
    r"|\b<team_contacts.teams>"
    r"|\b<team_contacts.invitations>(?:(?<![\u4e00-\u9fff]) <team_contacts.after_invitation>)*"
    r"\W*\Z"  # A Chinese verb takes the number directly.
)
_TEAM_AFTER = pattern(r" <team_contacts.ours_after>\b")
_NAMED = pattern(  # "Ring Dagny on", "Dagny from our team"
    r"\b(?i:<names.contact_verbs>) (?!(?i:<team_contacts.roles>|<team_contacts.us>)\b)"
    r"[A-Z][a-z]+(?: (?!(?i:<team_contacts.roles>)\b)[A-Z][a-z]+)?,? <team_contacts.after_name>\b"
    r"|\b[A-Z][a-z]+,? <team_contacts.from_our>\b|\b<team_contacts.jobs>\b"
)
_ALTERNATIVE = pattern(r"(?:[+(]?\d[\d ().-]{6,20}|\S{1,64}@\S{1,64} )<team_contacts.or> \Z")
# What presents a contact is its sentence, with the line above if it stands on a line of its own.
_BOUNDARY = pattern(
    r"(?V1)(?<!<team_contacts.abbreviations>)[.!?] |[。！？]|\n\n|\n(?=[^\n]{12})"
    r"|(?:\d{3}|@\S+) (?!\d)"
)
# What comes before one person's way of being reached: "her mobile is", or "M:" in a signature.
_SOMEONES = pattern(
    r"(?i)<team_contacts.someones>(?: <team_contacts.someones_nouns>)?"
    r"(?: <team_contacts.someones_is>)?[ ,:(]{1,3}\Z"
    r"|(?:\n|[|·•,] ?)<team_contacts.signature_labels>[ .:]{1,3}\Z"
    r"|\b<team_contacts.short_signature_labels>\.?: ?\Z"
)

_DOMAIN = re.compile(r"(?:https?://|\*?[.@])?(?:www\.)?((?:[\w-]+\.)+[^\W\d_]{2,})(/\S*)?")
_HOST_AND_PATH = re.compile(r"(?:https?://)?([^/?#:]*)(?::\d*)?(.*)", re.DOTALL)
# A template's "$25" vouches for that phrase, and not for every refund of $25.
_QUANTITIES = {"amount", "number", "date", "time"}


def is_role_address(address: str) -> bool:
    """Say whether an e-mail address or a handle is named for a role, as support@ is."""
    name = address.lstrip("@").partition("@")[0]
    return bool(_ROLE_NAME.search(fold(_WORD_START.sub(" ", name))))


def is_someones(text: str, detail: Detail) -> bool:
    """Say whether the words right before a detail give it to one person."""
    return bool(_SOMEONES.search(text, max(0, detail.start - 50), detail.start))


def is_presented_as_teams(text: str, contact: Detail) -> bool:
    """Say whether a reply presents a contact as a way to reach the team. The last cue decides."""
    before = _ALTERNATIVE.sub("", text[max(0, contact.start - REACH) : contact.start])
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


class PublicTerms:
    """What a lead has declared to be the team's: terms, domains and approved templates' details."""

    def __init__(self, privacy: Privacy) -> None:
        terms = privacy.never_personal
        sites = {term: site for term in terms if (site := _DOMAIN.fullmatch(fold(term)))}
        self._sites = [(site[1], (site[2] or "").rstrip("/")) for site in sites.values()]
        self._terms = [
            ({*words(t)}, _term_pattern(t)) for t in terms if words(t) and t not in sites
        ]
        self._values = {Detail(0, 0, "link", term).value for term in terms}
        self._phrases: set[tuple[str, str, str]] = set()
        for text in privacy.approved:
            for detail in [*find_details(text), *find_vouchers(text)]:
                if detail.kind in _QUANTITIES:
                    self._phrases.add(_phrase(text, detail))
                else:
                    self._values.add(detail.value)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Return where the lead's terms stand in a text."""
        if not self._terms:
            return []
        said = set(words(text))
        present = (term for needed, term in self._terms if needed <= said)
        return [match.span() for term in present for match in term.finditer(text)]

    def covers(self, text: str, detail: Detail, spans: list[tuple[int, int]]) -> bool:
        """Say whether the lead has vouched for a detail. `spans` is what `spans` gave."""
        if detail.value in self._values and detail.kind not in _QUANTITIES:
            return True
        for start, end in spans:
            # The term "12 Elm Street" covers the town after it too.
            is_street = detail.kind == "address" and len(text[start:end].split()) > 1
            if start <= detail.start < end and (detail.end <= end or is_street):
                return True
        if detail.kind == "link":
            return self._is_on_site(detail.text) and not is_private_link(detail.text)
        if detail.kind == "email address":
            name, _, host = detail.text.partition("@")
            is_teams = is_role_address(name) or is_presented_as_teams(text, detail)
            return is_teams and self._is_on_site(host)
        return bool(self._phrases) and _phrase(text, detail) in self._phrases

    def _is_on_site(self, link: str) -> bool:
        host, path = _HOST_AND_PATH.findall(fold(link))[0]
        return any(
            f".{host}".endswith(f".{domain}") and path.startswith(folder)
            for domain, folder in self._sites
        )


def _term_pattern(term: str) -> re.Pattern[str]:
    """Match a term as whole words, in any letter case and with any spacing or punctuation."""
    pieces = re.findall(r"[^\W_]+|[$€£¥]", term)
    body = r"[\W_]{0,3}".join(map(re.escape, pieces))
    edge = "" if is_unspaced(pieces[0]) else r"(?<![^\W_])"
    return re.compile(rf"(?i)[@+(]?{edge}{body}(?![a-z\d])(?:['’]s)?")


def _phrase(text: str, detail: Detail) -> tuple[str, str, str]:
    before, after = neighbours(text, detail)
    return before, fold(detail.text), after
