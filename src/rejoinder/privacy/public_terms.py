"""What a lead has declared to be the team's: terms, domains and approved templates' details."""

import re

from rejoinder.core.rules import Privacy
from rejoinder.privacy.contacts import is_offered, is_role_address
from rejoinder.privacy.details import Detail, find_details, neighbours
from rejoinder.privacy.facts import is_private_link
from rejoinder.privacy.vouchers import find_vouchers
from rejoinder.text.tokens import fold, is_unspaced, words

_DOMAIN = re.compile(r"(?:https?://|\*?[.@])?(?:www\.)?((?:[\w-]+\.)+[^\W\d_]{2,})(/\S*)?")
_PLACE = re.compile(r"(?:https?://)?([^/?#:]*)(?::\d*)?(.*)", re.DOTALL)
# A template's "$25" vouches for that phrase, and not for every refund of $25.
_QUANTITIES = {"amount", "number", "date", "time"}


class PublicTerms:
    def __init__(self, privacy: Privacy) -> None:
        terms = privacy.never_personal
        sites = {term: site for term in terms if (site := _DOMAIN.fullmatch(fold(term)))}
        self._sites = [(site[1], (site[2] or "").rstrip("/")) for site in sites.values()]
        self._terms = [({*words(t)}, _pattern(t)) for t in terms if words(t) and t not in sites]
        self._values = {Detail(0, 0, "link", term).value for term in terms}
        self._phrases: set[tuple[str, str, str]] = set()
        for text in privacy.approved:
            for detail in [*find_details(text), *find_vouchers(text)]:
                if detail.kind in _QUANTITIES:
                    self._phrases.add(_phrase(text, detail))
                else:
                    self._values.add(detail.value)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Return the places of the lead's terms in a text."""
        said = set(words(text)) if self._terms else set()
        present = (pattern for needed, pattern in self._terms if needed <= said)
        return [match.span() for pattern in present for match in pattern.finditer(text)]

    def covers(self, text: str, detail: Detail, spans: list[tuple[int, int]]) -> bool:
        """Say whether the lead has vouched for a detail. `spans` are the terms' places."""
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
            return self._is_on_site(host) and (is_role_address(name) or is_offered(text, detail))
        return bool(self._phrases) and _phrase(text, detail) in self._phrases

    def _is_on_site(self, link: str) -> bool:
        host, path = _PLACE.findall(fold(link))[0]
        return any(
            f".{host}".endswith(f".{domain}") and path.startswith(folder)
            for domain, folder in self._sites
        )


def _pattern(term: str) -> re.Pattern[str]:
    """Match a term as whole words, in any letter case and with any spacing or punctuation."""
    pieces = re.findall(r"[^\W_]+|[$€£¥]", term)
    body = r"[\W_]{0,3}".join(map(re.escape, pieces))
    edge = "" if is_unspaced(pieces[0]) else r"(?<![^\W_])"
    return re.compile(rf"(?i)[@+(]?{edge}{body}(?![a-z\d])(?:['’]s)?")


def _phrase(text: str, detail: Detail) -> tuple[str, str, str]:
    before, after = neighbours(text, detail)
    return before, fold(detail.text), after
