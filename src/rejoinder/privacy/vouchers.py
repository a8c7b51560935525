"""Finding voucher codes, by their capitals and the words around them."""

import re

from rejoinder.privacy.details import Detail, clause_around
from rejoinder.text.tokens import fold

_VOUCHER = re.compile(
    r"voucher|coupon|promo|discount|gift ?card|check-?out|redeem|% off|gutschein|rabatt|cup[oó]n"
    r"|descuento|réduction|sconto|korting|промокод|купон|скидк|优惠|クーポン|쿠폰"
)
_MAY_HOLD_VOUCHER = re.compile(f"{_VOUCHER.pattern}|code|use |enter |apply |quote ")
_CODE_WORD = re.compile(
    r"(?<![\w/.@=-])(?=[\w-]{4})(?:[A-Z\d]*[A-Z]{2}[A-Z\d]*(?:[-_][A-Z\d]+)*|[A-Za-z]{3,}\d{2,}\w*)"
    r"(?![\w@/]|\.\w)",
    re.ASCII,
)
_BEFORE_VOUCHER = re.compile(
    r"(?i)(?P<named>(?:code|voucher|coupon|gutschein|c[oó]digo|cup[oó]n|код|码|コード)(?: promo)?"
    r"(?: is| ist| lautet| est?|是|は)?[ :：]*[\"'“«*]* ?\Z)|\b(?:use|enter|apply|quote"
    r"|redeem) [\"'“*]*\Z"
)
_WORD_AND_NUMBER = re.compile(r"[A-Z]{4,}-?\d{2,4}|\d\d[A-Z]{3,}")
_QUOTED_CODE = re.compile(r"""(?i)\b(?:code|coupon|voucher)(?: is)?:? ["'“]([\w-]{4,30})["'”]""")
_USES_CODE = re.compile(r"(?i)\b(?:use|enter|apply|with|your) (?:the )?code(?: is)?\W*\Z")
_AFTER_VOUCHER = " at check", " for ", " is your"


def find_vouchers(text: str) -> list[Detail]:
    """Return the voucher codes, which may have no digit to give them away."""
    if not _MAY_HOLD_VOUCHER.search(lower := text.lower()):
        return []
    candidates = (Detail(*match.span(), "code", match[0]) for match in _CODE_WORD.finditer(text))
    found = [code for code in candidates if _is_voucher(text, code)]
    if _VOUCHER.search(lower):
        found += [Detail(*m.span(1), "code", m[1]) for m in _QUOTED_CODE.finditer(text)]
    return found


def _is_voucher(text: str, code: Detail) -> bool:
    """The less its clause speaks of vouchers, the more a word must be introduced as one."""
    before, after = clause_around(text, code)
    lead_in = _BEFORE_VOUCHER.search(before[-30:])
    if _VOUCHER.search(fold(f"{before} {after}")):
        has_digit = not code.text.replace("-", "").isalpha()
        return bool(lead_in) or has_digit or after.startswith(_AFTER_VOUCHER)
    if lead_in and lead_in["named"]:
        return bool(_USES_CODE.search(before))
    return bool(lead_in and _WORD_AND_NUMBER.fullmatch(code.text))
