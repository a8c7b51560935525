"""Telling the team's hotline and addresses from one person's.

Recurrence cannot tell them apart, since three conversations may all be one customer's. So a
contact is the team's only if it is named for a role, or a reply presents it as the team's.
"""

import re

from rejoinder.text.tokens import fold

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


def is_role_address(address: str) -> bool:
    """Say whether an e-mail address or a handle is named for a role, as support@ is."""
    name = address.lstrip("@").partition("@")[0]
    return bool(_ROLE_NAME.search(fold(_WORD_START.sub(" ", name))))
