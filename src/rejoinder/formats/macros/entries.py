"""From one row or JSON object to a macro."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Self

from rejoinder.core.errors import InputError
from rejoinder.core.template import (
    MACRO_STATES,
    MAX_TEMPLATE_LENGTH,
    OUR_EXPORT,
    PROPOSAL_STATES,
    Macro,
    Original,
    Scope,
    State,
)
from rejoinder.formats.cells import flag, fold_name, known_names, split_items
from rejoinder.formats.macros.placeholders import DYNAMIC_CONTENT, gaps_in, has_logic, to_slots
from rejoinder.formats.records import fields
from rejoinder.formats.source import ReadLog, SkippedError
from rejoinder.text.html import html_to_text, is_html
from rejoinder.text.markdown import markdown_to_text

DESKS = ("zendesk", "chatwoot", "zammad")  # those whose files are read and written
UNFILLED = "unfilled"  # the key under which a pull keeps a macro without its dynamic content
FIELDS = ("text", "title", "tags", "inboxes", "teams", "languages", "state", "active")

_MARKUP_ALLOWANCE = 10  # HTML from a word processor is many times as long as its text.
_TITLE_LENGTH = 60
_LANGUAGE = re.compile(r"([a-z]{2,3})(?:[-_]\w+)*")
_OUR_MARK = re.compile(r" ?\(Rejoinder [0-9a-f]{12}\)$")  # on names exported to Zammad
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|nbsp|#\d+);")
# A link to a gap has no scheme, without which its address would be left out of the text.
_LINK_TO_GAP = re.compile(r"""(?:href=["']?(?=\[)|\]\((?=\{\{))""", re.I)
_SCHEME = "https://gap.invalid/"
_REPEATED_GAP = re.compile(r"(\[[^\[\]]+\]) \(\1\)")


def names_of(field: str) -> tuple[str, ...]:
    """Return the names that a field goes by, the likeliest first."""
    vague = [f"macro_columns.{field}_vague"] if field in ("text", "title") else []
    return known_names(f"macro_columns.{field}", *vague)


class MacroEntry(NamedTuple):
    """A row or a JSON object that should hold a macro."""

    place: str
    values: Mapping[str, object]  # by name, as `fold_name` spells it
    record: Mapping[str, object] = {}  # by name, as the file spells it

    @classmethod
    def of(cls, place: str, record: Mapping[str, object]) -> Self:
        values = {fold_name(key): value for key, value in record.items()}
        unfilled = record.get(UNFILLED)
        return cls(place, values, unfilled if isinstance(unfilled, dict) else record)

    def name_of(self, field: str) -> str | None:
        names = (name for name in names_of(field) if name in self.values)
        return next((n for n in names if field == "text" or n != self.name_of("text")), None)

    def get(self, field: str) -> object:
        return self.values.get(self.name_of(field) or "")

    @property
    def desk(self) -> str | None:
        """The help desk whose fields it has, if any."""
        if "actions" in self.values and not self.name_of("text"):
            return "zendesk"
        if {"shortcode", "content"} <= self.values.keys():
            return "chatwoot"
        is_module = not {"note", "active", "groupids"}.isdisjoint(self.values)
        return "zammad" if is_module and {"name", "keywords", "content"} <= {*self.values} else None

    @property
    def is_ours(self) -> bool:
        """Whether Rejoinder exported it, so that it is read back exactly."""
        return {"text", "inboxes", "teams", "state"} <= self.values.keys()


def macro_of(entry: MacroEntry, format: str, log: ReadLog) -> Macro:
    """Read a macro. Raises SkippedError for a sound one that is no reply to a customer."""
    if flag(str(entry.get("active"))) is False:
        raise SkippedError("an inactive macro")
    id, record = fields.text(entry.values.get("id")), entry.record if format in DESKS else {}
    if format == "zendesk":
        entry = _without_actions(entry)
    if entry.is_ours and format in ("csv", "json"):
        format = OUR_EXPORT
    if (name := entry.name_of("text")) is None:
        raise InputError('There is no text. Write a macro as {"title": "...", "text": "..."}.')
    written = re.sub(r"\r\n?", "\n", _short_text(entry.values[name], "text", _MARKUP_ALLOWANCE))
    text = written if format == OUR_EXPORT else _text(written, name, format, log)
    if not _short_text(text, "text"):
        raise InputError("The text is empty. Fill it in, or delete that macro.")
    scope = Scope(_list(entry, "inboxes"), _list(entry, "teams"), _languages(entry))
    title = _OUR_MARK.sub("", _short_text(entry.get("title"), "title")) or _title_from(text)
    gaps = gaps_in(written, format) if format != OUR_EXPORT else []
    for lost in (gap for gap in gaps if gap.slot not in text and gap.placeholder not in text):
        log.notice(
            f"In {title!r:.60}, {lost.placeholder:.60} is in a picture, a signature or other "
            "markup that the text leaves out. Check that template."
        )
    original = Original(format, id, written, record)
    return Macro(title, text, _list(entry, "tags"), scope, _state(entry), original)


def _without_actions(entry: MacroEntry) -> MacroEntry:
    """Bring a Zendesk macro's text and tags to where other formats have them."""
    listed = entry.values.get("actions")
    if not isinstance(listed, list):
        raise InputError('There is no list of "actions", as a Zendesk macro has. Check --format.')
    actions = {fields.text(fields.at(a, "field")): fields.at(a, "value") for a in listed}
    if flag(str(actions.get("comment_mode_is_public"))) is False:
        raise SkippedError("a macro that writes a private note")
    if fields.word(fields.at(entry.values.get("restriction"), "type")) == "user":
        raise SkippedError("one agent's personal macro")
    name = "comment_value_html" if actions.get("comment_value_html") else "comment_value"
    text = actions.get(name)
    text = text[-1] if isinstance(text, list) and text else text  # ["channel:all", "text"]
    if not text or (isinstance(text, str) and not (html_to_text(text) or gaps_in(text, "zendesk"))):
        raise SkippedError("a macro without text")
    tags = " ".join(fields.text(actions.get(key)) for key in ("set_tags", "current_tags")).split()
    values = {"title": entry.get("title"), name.replace("_", ""): text, "tags": tags}
    return MacroEntry(entry.place, values)


def _text(written: str, column: str, format: str, log: ReadLog) -> str:
    """Return a macro's plain text, with slots."""
    if has_logic(written):
        log.notice("Conditions such as {% if %} became [if ...]. Edit those templates.")
    if DYNAMIC_CONTENT.search(written):
        log.notice(
            "Dynamic content such as {{dc.NAME}} became a gap. A pull from Zendesk fills it in."
        )
    if format == "chatwoot":
        text = to_slots(_from_markdown(_with_schemes(written)), format)
    elif column.endswith("html") or _is_markup(written, format):
        text = html_to_text(_with_schemes(to_slots(written, format, is_markup=True)))
    else:
        return to_slots(written, format).strip()
    return _REPEATED_GAP.sub(r"\1", text.replace(_SCHEME, "")).strip()


def _with_schemes(markup: str) -> str:
    return _LINK_TO_GAP.sub(rf"\g<0>{_SCHEME}", markup)


def _from_markdown(text: str) -> str:
    """Convert, but keep the zero-width spaces with which our export escapes `{{`."""
    kept = text.replace("\N{ZERO WIDTH SPACE}", "\N{WORD JOINER}")
    converted = markdown_to_text(kept, is_message=True)
    return converted.replace("\N{WORD JOINER}", "\N{ZERO WIDTH SPACE}")


def _is_markup(text: str, format: str) -> bool:
    if format == "zammad":
        return fields.has_tags(text) or bool(_ENTITY.search(text))
    return is_html(text)


def _short_text(value: object, field: str, allowance: int = 1) -> str:
    if isinstance(value, dict | list | bool):
        raise InputError(f"The {field} is {value!r:.40}. Write it as text in quotes.")
    text = fields.text(value).strip()
    if len(text) > MAX_TEMPLATE_LENGTH * allowance:
        raise InputError(f"The {field} is over {MAX_TEMPLATE_LENGTH:,} characters. Shorten it.")
    if "\0" in text:
        raise InputError(f"The {field} holds a zero byte. Save the file again as UTF-8.")
    return text


def _title_from(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _TITLE_LENGTH else line[:_TITLE_LENGTH].rsplit(" ", 1)[0] + "…"


def _list(entry: MacroEntry, field: str) -> tuple[str, ...]:
    value = entry.get(field)
    if not isinstance(value, list):
        value = split_items(_short_text(value, f"list of {field}"))
    texts = (_short_text(fields.at(item, "name") or item, f"entry in {field}") for item in value)
    return tuple(dict.fromkeys(filter(None, texts)))


def _languages(entry: MacroEntry) -> tuple[str, ...]:
    codes = []
    for name in _list(entry, "languages"):
        if not (code := _LANGUAGE.fullmatch(name.lower())):
            raise InputError(f"The language is {name!r:.40}. Write a code such as en or de.")
        codes.append(code[1])
    return tuple(dict.fromkeys(codes))


def _state(entry: MacroEntry) -> State | None:
    word = _short_text(entry.get("state"), "state").lower()
    if word in PROPOSAL_STATES:
        raise InputError(
            "This is a proposal. Approve it with `rejoinder templates approve` instead."
        )
    if word and word not in MACRO_STATES:
        raise InputError(f"The state is {word!r:.40}. Use one of {', '.join(MACRO_STATES)}.")
    return next((state for state in MACRO_STATES if state == word), None)
