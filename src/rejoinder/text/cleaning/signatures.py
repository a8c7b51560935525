"""Remove signatures. A closing such as "Thanks, Ana" is part of the message and stays."""

import re

_MAX_LINES = 15
_MAX_LINE_LENGTH = 120

_RULE = re.compile(r"(?:[-_=~—]{2,}+|[*#+]{3,}+|ᐧ)$")
_DEVICE = r"""(?:i(?:phone|pad|pod)|android|blackberry|samsung|galaxy|huawei|xiaomi|xperia|htc
    |pixel|outlook|windows|yahoo|gmail|aol|proton\s?mail|\w{0,8}mail(?:box)?|spark|superhuman
    |(?:smart|cell)?phone|cell|tablet|mobil\w*|móvil|celular|telefon\w*|téléphone)"""
_SENT_FROM = re.compile(
    rf"""(?!sent\ (?:by|via)\ (?:e?mail|phone)\W*+$)[(<\[*_]{{0,2}}(?:
      (?:sent\ (?:from|via|with|by|using)|envoyé\ (?:de|depuis|avec|à\ partir\ de)
        |enviado\ (?:desde|de|do|pelo|a\ partir\ do)|inviato\ (?:da|dal|con)|gesendet\ (?:von|mit)
        |(?:verzonden|verstuurd)\ (?:met|vanaf|vanuit|via)|sendt\ fra|skickat\ från|wysłane\ z
        |odesláno\ z|отправлено\ (?:с|из)|надіслано\ з)
        \ (?:[\w&-]+,?\ ){{0,3}}?\[?{_DEVICE}\b\]?
        (?:\ ?(?:for|on|para|pour|für|per|secure|device|app
        |ios|(?-i:[A-Z\d][\w-]*+)|{_DEVICE}|(?-i:[a-z]\d++))\b){{0,5}}
      |(?-i:Sent\ from\ my(?:\ [A-Z\d][\w-]*+){{1,4}})
      |(?:von\ meinem|diese\ nachricht\ wurde\ von\ meinem)\ [^.,]{{0,40}}{_DEVICE}
        [^.,]{{0,40}}\ gesendet
      |(?:get|obtenir|télécharger|obtener|obter|scarica)\ \[?outlook\ \w+\ (?:ios|android|mac)\]?
      |outlook\ für\ (?:ios|android)\ (?:beziehen|herunterladen)
      |(?:lähetetty|dikirim\ dari|được\ gửi\ từ|trimis\ de\ pe|στάλθηκε\ από\ το|נשלח|أُ?رسلت\ من)
        \ \S{{0,3}}\ ?ip(?:hone|ad)\S*+(?:\ saya|\ của\ tôi|\ meu|\ μου|\ שלי)?
      |ip(?:hone|ad)\S++\ gönderildi
      |[从從]我的.{{1,20}}(?:发送|傳送)|发自我的.{{1,20}}
      |\w{{1,12}}から送信|나의\ .{{1,15}}에서\ 보냄
    )(?:[,.]?\s+(?:please\ )?(?:excuse|forgive|pardon)\ .{{1,40}})?[.)>\]*_\s]*$""",
    re.I | re.X,
)
_LINK = re.compile(r"[<(]?https?://[^\s>)]*+[>)]?")
_CLOSING = re.compile(
    r"""(?:(?:with\ )?(?:best|kind|kindest|warm|warmest|many)\ )?
    (?:regards|wishes|thanks(?:\ again|\ (?:and|&)\ regards)?|thank\ you|best|cheers|sincerely
    |all\ the\ best|yours\ \w+|(?:mit\ )?(?:\w+\ )?gr(?:üßen?|üssen?|uß|uss)|(?:bien\ )?cordialement
    |(?:un\ )?saludos?(?:\ cordiales)?|atentamente|atenciosamente|cumprimentos|(?:\w+\ )?saluti
    |(?:met\ )?vriendelijke\ groet(?:en)?|(?:med\ )?(?:vänliga\ hälsningar|venn?lig\ hilsen)|mvh
    |pozdrawiam|с\ уважением|warmly|saygılarımla|s\ pozdravem|ystävällisin\ terveisin|salam)
    (?:\ ?/[\w ]{1,30}+)?(?:[,.!]?$|,\ (?P<name>.++))""",
    re.I | re.X,
)
_CONTACT = re.compile(
    r"\w@[\w-]+\.\w|https?://|www\.|\+\d[\d ().-]{7}|\(\d{3}\) ?\d{3}|\b\d{3}[-.]\d{3}[-.]\d{4}\b"
    r"|\b(?:tel\w*|tél|phone|mob\w*|cell|fax|office|direct|[tmpf])[.: ]+[\d(][\d ().-]{6}"
    r"|^0\d{1,4}(?:[ .-]\d{2,6}){2,4}$",
    re.I,
)
_JOB = re.compile(
    r"(?:[A-Z]\w++ ){0,3}(?:Manager|Director|Specialist|Engineer|Officer|Representative|Lead|CEO)"
    r"(?:$|,| [|@–-]| at | of )"
)
_MORE_TO_SAY = re.compile(
    r"^p\.?p?\.?s\b|\?$|:$|^\d[.)] |\b(?:order|ticket|invoice|instead)\b|^(?:my|i|please) ", re.I
)
_AROUND_NAME = re.compile(r"^i\. ?[AV]\. |\*|\|.*")
_HEADING = re.compile(r":$|\b(?:address|details)\b", re.I)
_PROSE = re.compile(r"(?:\b[a-z']++,? ){4}")


def without_signature(lines: list[str]) -> list[str]:
    # Nothing in or above a block of code is a signature.
    fence = max((n + 1 for n, line in enumerate(lines) if "```" in line), default=0)
    rest = [line for line in lines[fence:] if not _is_sent_from(line)]
    while rest and (not rest[-1].strip() or _RULE.match(rest[-1].strip())):
        rest.pop()
    lines = lines[:fence] + rest
    last = [n for n in range(max(fence, 1), len(lines)) if lines[n].strip()][-_MAX_LINES:]
    return lines[: _delimiter(lines, last) or _contact_card(lines, last)]


def starts_footer(line: str) -> bool:
    """Whether what follows a quote is a signature or a list's footer, and not an answer."""
    return bool(_RULE.match(line.strip())) or _is_sent_from(line)


def _is_sent_from(line: str) -> bool:
    return len(line) < 200 and bool(_SENT_FROM.match(_LINK.sub("", line).strip()))


def _delimiter(lines: list[str], last: list[int]) -> int | None:
    """Find the "-- " above a signature. Without its space it may only divide two thoughts."""
    for index, position in enumerate(last[:-1]):
        if lines[position] in ("-- ", "--\xa0"):
            return position
        if lines[position].strip() == "--" and not lines[position - 1].rstrip().endswith(":"):
            below = [lines[n].strip() for n in last[index + 1 :]]
            if not _is_message(below[0]) and "--" not in below:
                return position
    return None


def _contact_card(lines: list[str], last: list[int]) -> int | None:
    """Find the job title and contact details under a closing and a name."""
    texts = [lines[position].strip() for position in last]
    for index in range(len(texts) - 2):
        if not (closing := _CLOSING.match(texts[index])):
            continue
        name, start = (
            (closing["name"], index + 1) if closing["name"] else (texts[index + 1], index + 2)
        )
        card = texts[start:]
        has_job = _JOB.match(card[0]) and not any(line.endswith((".", "!")) for line in card)
        # "Thanks, Ana" may also open a message, so a link under it proves nothing.
        has_contact = not closing["name"] and any(map(_CONTACT.search, card))
        if _is_name(name) and (has_job or has_contact) and not any(map(_is_message, card)):
            return last[start]
    return None


def _is_name(text: str) -> bool:
    words = _AROUND_NAME.sub("", text).split()
    if not 0 < len(words) <= 4 or _HEADING.search(text):
        return False
    return (
        words[0][0].isupper() and words[-1][0].isupper() and (words[0].istitle() or len(words) > 1)
    )


def _is_message(text: str) -> bool:
    return len(text) > _MAX_LINE_LENGTH or bool(_MORE_TO_SAY.search(text) or _PROSE.search(text))
