"""Telling the name of a company or a department from a person's."""

import re

from rejoinder.privacy.contacts import is_role_address
from rejoinder.text.tokens import fold

# None of these is a common surname, as Banks and Church are.
_ORGANISATION = re.compile(
    r"&|\b(?:the .+|\w+ and \w+|ltd|limited|inc|llc|llp|plc|corp|company|gmbh|ag|kg|sarl|srl|bv"
    r"|group|holdings?|partners|associates|sons|bros|brothers|enterprises?|industries|international"
    r"|global|ventures|capital|trading|traders|supply|supplies|wholesale|retail|products|goods|foods"
    r"|systems|services|software|tech|digital|media|labs?|studios?|designs?|agency|consulting"
    r"|consultants|engineering|manufacturing|motors|transport|freight|travel|energy|insurance"
    r"|properties|realty|estates?|bank|hotel|restaurant|cafe|café|bakery|clinic|dental|medical"
    r"|health(?:care)?|hospital|pharmacy|school|college|university|academy|institute|library|council"
    r"|club|society|cent(?:re|er)|department|dept|payables?|receivables?|finance|financial|payroll"
    r"|purchasing|procurement|marketing|management|resources|facilities|maintenance|warehouse"
    r"|dispatch|compliance|manager|director|buchhaltung|einkauf|verwaltung|comptabilité|contabilidad"
    r"|\w{3,}(?:tions?|ologies|ology|[nt]ics))\b"
)


def is_organisation(name: str) -> bool:
    """Say whether a name holds a legal form, a trade or a department, as "Acme Logistics" does."""
    return bool(_ORGANISATION.search(fold(name))) or is_role_address(name)
