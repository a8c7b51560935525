"""Translating help desks' placeholders, and gaps written by hand, to slots."""

import re
from html import unescape
from typing import NamedTuple

from rejoinder.formats.source import SkippedError
from rejoinder.text.slots import IDENTIFIERS, LEFT_OPEN, NAMES

_LIQUID = (
    r"\{%-? ?raw ?-?%\}(?P<raw>(?s:.{0,2000}?))\{%-? ?endraw ?-?%\}"
    r"|\{\{(?P<liquid>[^{}]{1,300})\}\}|\{%(?P<tag>[^{}]{1,300})%\}"
)
_ZAMMAD = r"#\{(?P<zammad>[^{}]{1,300})\}"
_OTHER_DESKS = (
    r"\{\{\{(?P<triple>[^{}]{1,300})\}\}\}|\{!(?P<salesforce>[^{}]{1,300})\}"
    r"|(?<!\d)%(?:\{|%7B)(?P<osticket>[^\W\d][\w.]{0,100})(?:\}|%7D)"
    r"|\$\{(?P<dollar>[^\W\d][\w .-]{0,60})\}|\{\$(?P<liveagent>[^\W\d][\w.>-]{0,60})\}"
    r"|(?<![A-Za-z0-9%])(?P<signs>%%?)(?P<percent>[^\W\d][\w.-]{1,60})(?P=signs)(?![\d\\])"
    r"|\*\|(?P<mailchimp>[\w:]{1,60})\|\*"
)
_BY_HAND = (
    r"(?<!\{)\{(?P<braces>[^\W\d][\w .-]{0,60})(?::[\w.]{1,4})?\}"
    r"|\[\[(?P<double>[^\W\d][\w .-]{0,60})\]\]|\[(?P<brackets>[\w .-]{1,60})\](?!\()"
)
_ANGLED = (  # by hand too, or by OTRS. A rich-text editor escapes them.
    r"<(?P<twice><)?(?P<angled>[^\W\d][^<>=@\n]{0,200})>(?(twice)>)"
    r"|&lt;(?P<again>&lt;)?(?P<escaped>[^\W\d][^<>=@\n]{0,200}?)&gt;(?(again)&gt;)"
)
_SYNTAX = {
    desk: f"{own}|{_ANGLED}"
    for desk, own in {"zendesk": _LIQUID, "chatwoot": _LIQUID, "zammad": _ZAMMAD}.items()
}
_ANY_SYNTAX = f"{_OTHER_DESKS}|{_LIQUID}|{_ZAMMAD}|{_BY_HAND}|{_ANGLED}"
DYNAMIC_CONTENT = re.compile(r"\{\{\s*dc\.(?P<name>[\w-]{1,300})\s*\}\}")  # Zendesk's
_NO_WORDING = re.compile(rf"{_LIQUID}|<[^<>]*>|&\w+;|\W")

# A zero-width space. Unlike a desk's own escapes, it survives editing and a second rendering.
BREAK = "\u200b"
_BROKEN_CODE = re.compile(rf"(?<=[{{#]){BREAK}")
IN_BRACKETS = re.compile(r"\[[^\[\]]+\]")
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")

# Elements that are markup even if never closed. <time>, <link> or <address> alone is a gap.
_ELEMENT = re.compile(
    r"[abipqsu]|[bh]r|wbr|h[1-6]|[dou]l|li|d[dt]|t[dhrt]|t(?:able|body|head|foot)|col|div|span|em"
    r"|strong|font|center|small|su[bp]|pre|blockquote|img|html|head|body|meta|script|style|iframe"
)
_BARE_ATTRIBUTE = re.compile(
    r"\w+-[\w-]+|nowrap|noshade|border|hidden|open|download|controls|reversed|compact|disabled"
    r"|selected|allowfullscreen|contenteditable|itemscope|async|defer|class|style|href|alt|/"
)
_NOT_A_LABEL = re.compile(r"/$|^\w+:\S|^[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}(?:/\S*)?$")  # <o:p>, a link
_KEY = re.compile(r"(?:enter|return|tab|esc|del|delete|space|f\d\d?|(?:ctrl|alt|shift|cmd)\b.*)")

_OTRS = re.compile(r"^(?:otrs|otobo|znuny|kix|hesk) ")
_CUSTOMER = re.compile(
    r"^(?:(?:ticket|case|issue) )?(?:requester|contacts?|customer|client|recipient|reporter"
    r"|visitor) (?:s |data (?:user )?)?"
)
_AGENT = re.compile(
    r"^(?:(?:ticket|case|issue) )?(?:(?:current|agent|owner|responsible) user|user(?! name$)|agent"
    r"|assignee|owner|staff|sender|operator) (?:s )?"
)
_CUSTOM_FIELD = re.compile(r"^.*custom (?:attribute|field)s? (?!\d)")
_OF_TICKET = re.compile(r"^ticket (?=ticket |\w+ name$)")
_SLOTS = {slot.replace(" ", "").lower(): slot for slot in NAMES | IDENTIFIERS | LEFT_OPEN} | {
    **dict.fromkeys(["ticketid", "ticketnumber"], "ticket number"),
    **dict.fromkeys(["conversationid", "conversationnumber"], "ticket number"),
    **dict.fromkeys(["orderid", "orderno"], "order number"),
    **dict.fromkeys(["ticketticketnumber", "casenumber", "casecasenumber"], "ticket number"),
    **dict.fromkeys(["casesticketid", "issuekey"], "ticket number"),
    **dict.fromkeys(["namefirst", "fname", "givenname"], "first name"),
    **dict.fromkeys(["namelast", "lname"], "last name"),
    **dict.fromkeys(["namefull", "realname", "displayname"], "full name"),
    "agent": "agent name",
    "email": "email address",
    "phone": "phone number",
    "surname": "last name",
}
_KNOWN = frozenset(_SLOTS.values())
_FULL_NAME = "[first name] [last name]", "[full name]"  # Zammad has no variable for it.
_AGENT_NAME = "[agent name] [agent last name]", "[agent name]"


class Gap(NamedTuple):
    slot: str  # as we write it
    placeholder: str  # as the macro did


def to_slots(text: str, format: str, *, is_markup: bool = False) -> str:
    """Turn placeholders into slots. A file from no desk may use any desk's, or {first_name}."""
    if DYNAMIC_CONTENT.search(text) and not _NO_WORDING.sub("", text):
        raise SkippedError("a macro of dynamic content alone, whose text only a pull gets")

    def converted(found: re.Match[str]) -> str:
        slot = _slot(found, format)
        if found["angled"] and slot == found[0] and is_markup and not _is_tag(found):
            return slot.replace("<", "&lt;")  # or it would vanish as an unknown tag
        return slot

    text = re.sub(_SYNTAX.get(format, _ANY_SYNTAX), converted, text)
    for parts, whole in _joined_names(format):
        text = text.replace(parts, whole)
    return _BROKEN_CODE.sub("", text)


def gaps_in(written: str, format: str) -> list[Gap]:
    """Return a macro's placeholders in order, each with the slot that it becomes."""
    gaps: list[Gap] = []
    end, joined = 0, dict(_joined_names(format))
    for found in re.finditer(_SYNTAX.get(format, _ANY_SYNTAX), written):
        if (slot := _slot(found, format)) == found[0] or not IN_BRACKETS.fullmatch(slot):
            continue
        gap = Gap(slot, found[0])
        if gaps and (whole := joined.get(gaps[-1].slot + written[end : found.start()] + slot)):
            gap = Gap(whole, f"{gaps.pop().placeholder} {found[0]}")
        gaps.append(gap)
        end = found.end()
    return gaps


def meant_as_slots(text: str) -> dict[str, str]:
    """Map each placeholder that stands for a known slot, such as {{first_name}}, to that slot."""
    return {theirs: ours for ours, theirs in gaps_in(text, "") if ours[1:-1] in _KNOWN}


def has_logic(text: str) -> bool:
    return bool(re.search(r"\{%-?\s*(?:if|unless|case|for)\s", text))


def _joined_names(format: str) -> list[tuple[str, str]]:
    return [_FULL_NAME, _AGENT_NAME] if format == "zammad" else [_AGENT_NAME]


def _slot(found: re.Match[str], format: str) -> str:
    """Return the slot that a match stands for, or the match itself if it is no placeholder."""
    kind = next(k for k, v in reversed(found.groupdict().items()) if v is not None)
    if kind == "raw":
        return found[kind]
    code = unescape(re.sub(r"</?[a-z][^<>]*>", "", found[kind])).strip("- \xa0\n")
    if kind == "tag" and not re.match(r"\w+\.\w", code):  # Help Scout's variables look like tags.
        return f"[{code}]"
    label = _label(_name(code, kind))
    is_known = label in _KNOWN
    if kind in ("angled", "escaped"):
        return _angled_slot(found, code, label, format)
    if kind == "dollar" and "." not in code and label not in NAMES | IDENTIFIERS:
        return found[0] if code.isupper() and not is_known else f"$[{label}]"  # ${HOME}, ${amount}
    if kind == "percent":  # %APPDATA% and %username% are Windows's.
        is_named = not code.isupper() and " " in label
        is_gap = (is_known or is_named or found["signs"] == "%%") and code.lower() != "username"
        return f"[{label}]" if is_gap and label else found[0]
    return found[0] if not label or (kind == "brackets" and not is_known) else f"[{label}]"


def _angled_slot(found: re.Match[str], code: str, label: str, format: str) -> str:
    """Tell a gap in angle brackets from a tag, an address, a key and code such as List<String>."""
    is_named = label in _KNOWN or "_" in code
    if _is_tag(found) or _NOT_A_LABEL.search(code) or _KEY.fullmatch(code.lower()):
        return found[0]
    if not is_named and re.match("[A-Za-z0-9]", found.string[found.start() - 1 : found.start()]):
        return found[0]
    if not is_named and format in _SYNTAX and " " not in code:  # Our exports leave it as text.
        return found[0]
    return f"[{label if is_named else ' '.join(code.split())}]"


def _is_tag(found: re.Match[str]) -> bool:
    name, *attributes = (found["angled"] or found["escaped"]).lower().split()
    if re.fullmatch(r"\w+:\w+|\w+/", name) and not attributes:
        return name[-1] != "/" or bool(_ELEMENT.fullmatch(name[:-1]))
    end = f"/{name}{'>' if found['angled'] else '&gt;'}"
    is_element = _ELEMENT.fullmatch(name) or end in found.string or end.upper() in found.string
    return bool(is_element) and all(map(_BARE_ATTRIBUTE.fullmatch, attributes))


def _name(code: str, kind: str) -> str:
    """Return the words of a placeholder's variable, without functions, filters and fallbacks."""
    path = re.split(r"[|,\[]", re.sub(r"^\w+\(|__c\b", "", code))[0]
    name = _OTRS.sub("", " ".join(_WORD_BREAK.sub(" ", path).lower().split()))
    if kind == "liquid" and path.startswith("user."):  # In Intercom that is the customer.
        return name.replace("user", "customer", 1)
    if kind == "osticket":  # There a ticket's name is its customer's.
        return re.sub(r"^(?:ticket )?user |^ticket (?=name|email|phone)", "customer ", name)
    return name


def _label(name: str) -> str:
    name = _CUSTOM_FIELD.sub("", name)
    if agent := _AGENT.match(name):
        field = name[agent.end() :].replace(" ", "")
        if (slot := _SLOTS.get(field)) in ("name", "first name", "full name"):
            return "agent name"
        return "agent last name" if slot == "last name" else f"agent {name[agent.end() :]}"
    if customer := _CUSTOMER.match(name):
        field = name[customer.end() :]
        if field == "name":
            return "full name"
        slot = _SLOTS.get(field.replace(" ", ""))
        return slot if slot and slot not in LEFT_OPEN else f"customer {field}"
    return _SLOTS.get(name.replace(" ", ""), _OF_TICKET.sub("", name))
