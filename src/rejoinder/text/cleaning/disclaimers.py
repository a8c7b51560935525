"""Remove legal notices and the banners that mail servers add."""

import re

_MAX_LINES = 20

_OPENING = re.compile(
    r"""[\W_]{0,8}+(?:confidential|disclaimer|(?:important|legal|privacy)\ notice|notice\b
    |important:|privileged|th(?:is|e)\ (?:e-?mail|message|communication|transmission|electronic)
    |the\ (?:information|contents?)\ |if\ you\ (?:are\ not\ the|(?:have\ )?received\ this)
    |diese\ (?:e-?mail|nachricht)|der\ inhalt\ dieser|wenn\ sie\ nicht\ der|ce\ (?:message|courriel)
    |cet\ e-?mail|est[ea]\ (?:mensaje|correo|mensagem|e-?mail)|aviso\ (?:legal|de\ confid)
    |quest[oa]\ (?:messaggio|e-?mail)|le\ informazioni|dit\ (?:bericht|e-?mail)|deze\ e-?mail
    |de\ informatie)""",
    re.I | re.X,
)
# A notice makes several of these claims; a person who mentions confidentiality makes one.
_CLAIMS = [
    re.compile(claim, re.I)
    for claim in (
        r"confiden[tcz]i|vertraulich|vertrouwelijk|riservat",
        r"privileg|legally protected|rechtlich geschützt",
        r"intended (?:recipient|solely|only|for the)|addressee|adressat|destinat[aá]|geadresseerde",
        r"(?:received|receive) this \S+ (?:in error|by mistake)|irrtümlich|par erreur|por error"
        r"|por engano|per errore|abusievelijk",
        r"prohibited|unauthori[sz]ed (?:use|review|disclos|dis[st]|cop|read|access|person|recip)"
        r"|nicht gestattet|interdit|prohibid|proibid|vietat",
        r"notify the sender|den absender|l'expéditeur|al remitente|o remetente|de afzender",
    )
]
_ABOUT_ITSELF = re.compile(
    r"mail|messag|communica|transmi|herein|attach|recipient|addressee|nachricht|courriel|mensa"
    r"|correo|bericht|comunica",
    re.I,
)
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|[Ii]ch|[Jj]e)\b")
_BANNER = re.compile(
    r"""[\W_]{0,8}+(?:(?:caution|warning|external(?:\ e-?mail)?)\W{1,4}this\ (?:e-?mail|message)
        \ (?:originated|came|was\ sent|is)\ from\ (?:outside|an\ external)
    |please\ consider\ the\ environment\ before\ printing
    |this\ (?:e-?mail|message)\ has\ been\ (?:checked|scanned)\ for\ viruses
    |you\ received\ this\ message\ because\ you\ are\ subscribed
    |(?:achtung|vorsicht|warnung)\W{1,4}diese\ (?:e-?mail|nachricht)\ (?:stammt|kommt)
        \ von\ (?:einem\ externen|außerhalb)
    |any\ (?:views|opinions)\ [^.]{0,60}\ solely\ those\ of\ the\ author)""",
    re.I | re.X,
)
_TAG = re.compile(
    r"""\s*+(?:\[external(?:\ e-?mail|\ sender)?\]|\[cid:[^\s\]]++\]
    |\[?(?:you|some\ people\ who\ received\ this\ message)\ don['’]t\ often\ get\ email\ from
        \ \S++\ learn\ why\ this\ is\ important(?:\ at)?\ ?\S*+(?:\ \])?)\s*+$""",
    re.I | re.X,
)


def without_disclaimers(lines: list[str]) -> list[str]:
    kept: list[str] = []
    position = 0
    while position < len(lines):
        if _TAG.match(lines[position]):
            position += 1
        elif _BANNER.match(lines[position]):
            position = _banner_end(lines, position)
        elif kept and (end := _notice_end(lines, position)):
            position = end
        else:
            kept.append(lines[position])
            position += 1
    return kept


def _banner_end(lines: list[str], start: int) -> int:
    """The message may follow with no blank line, so a banner ends with a full sentence."""
    end = _paragraph_end(lines, start)
    stops = (n + 1 for n in range(start, end) if lines[n].rstrip().endswith((".", "!")))
    return next(stops, start + 1)


def _notice_end(lines: list[str], start: int) -> int | None:
    if not _OPENING.match(lines[start]):
        return None
    end = _paragraph_end(lines, start)
    if end == start + 1 and lines[start].isupper():  # a title, set apart from its text
        end = _paragraph_end(lines, end + 1)
    first, *others = (line[:1000] for line in lines[start:end])
    # A sentence just above a notice may open with the same words.
    apart = first.endswith(".") or any(map(_OPENING.match, others))
    if apart and not (first.isupper() or _claims(first)):
        return None
    text = " ".join([first, *others])
    is_notice = _claims(text) >= 2 and _ABOUT_ITSELF.search(text)
    return end if is_notice and not _FIRST_PERSON.search(text) else None


def _claims(text: str) -> int:
    return sum(bool(claim.search(text)) for claim in _CLAIMS)


def _paragraph_end(lines: list[str], start: int) -> int:
    limit = min(start + _MAX_LINES, len(lines))
    return next((n for n in range(start, limit) if not lines[n].strip()), limit)
