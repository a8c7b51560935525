"""Templates as a file that we, a spreadsheet, a help desk or a help centre can read."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape

from rejoinder.core.errors import InputError
from rejoinder.core.template import Template
from rejoinder.formats.cells import escape_formula, join_items
from rejoinder.formats.macros.markdown import help_centre_draft
from rejoinder.formats.macros.placeholders import to_placeholders
from rejoinder.text.tokens import words

DESKS = ("zendesk", "chatwoot", "zammad")
FORMATS = ("csv", "json", *DESKS)  # These are read too.

_OUR_FIELDS = ("title", "text", "tags", "inboxes", "teams", "languages", "state")
_ZAMMAD_COLUMNS = ("id", "name", "keywords", "content", "note", "active")
_NAME_LENGTH = 200
_SHORT_CODE_LENGTH = 40


def write_macros(templates: Sequence[Template], format: str) -> str:
    check_format(format, EXPORT_FORMATS)
    return _WRITERS[format](templates)


def check_format(format: str, known: Sequence[str] = FORMATS) -> None:
    if format not in known:
        raise InputError(f"--format is {format!r}; use one of {', '.join(known)}.")


def _our_values(t: Template) -> tuple[str | tuple[str, ...], ...]:
    return t.title, t.text, t.tags, t.scope.inboxes, t.scope.teams, t.scope.languages, t.state


def _our_csv(templates: Sequence[Template]) -> str:
    rows = ([v if isinstance(v, str) else join_items(v) for v in _our_values(t)] for t in templates)
    return _csv(_OUR_FIELDS, rows)


def _our_json(templates: Sequence[Template]) -> str:
    return _json([dict(zip(_OUR_FIELDS, _our_values(t), strict=True)) for t in templates])


def _zendesk(templates: Sequence[Template]) -> str:
    macros = [
        {
            "title": template.title[:_NAME_LENGTH] or template.id,
            "active": template.state != "blocked",
            "actions": [{"field": "comment_value_html", "value": _html(template, "zendesk")}],
        }
        for template in templates
    ]
    return _json({"macros": macros})


def _chatwoot(templates: Sequence[Template]) -> str:
    """Write canned responses. These cannot be switched off, so blocked ones are left out."""
    usable = [template for template in templates if template.state != "blocked"]
    codes = ("-".join(words(t.title))[:_SHORT_CODE_LENGTH].rstrip("-") or "reply" for t in usable)
    texts = (to_placeholders(template.text, "chatwoot") for template in usable)
    pairs = zip(_unique(codes), texts, strict=True)
    return _json([{"short_code": code, "content": text} for code, text in pairs])


def _zammad(templates: Sequence[Template]) -> str:
    """Write text modules. Zammad overwrites one of the same name, so each ends in our id."""
    names = (f"{t.title[:_NAME_LENGTH]} (Rejoinder {t.id})".lstrip() for t in templates)
    rows = (
        ["", name, ", ".join(t.tags), _html(t, "zammad"), "", str(t.state != "blocked").lower()]
        for name, t in zip(names, templates, strict=True)
    )
    return _csv(_ZAMMAD_COLUMNS, rows)


def _html(template: Template, desk: str) -> str:
    text = to_placeholders(escape(template.text, quote=False), desk)
    return "<div>" + text.replace("\n", "<br>") + "</div>"


def _unique(names: Iterable[str]) -> Iterator[str]:
    last_numbers: dict[str, int] = {}  # of every name taken
    for name in names:
        key, candidate = name.casefold(), name
        while candidate.casefold() in last_numbers:
            last_numbers[key] += 1
            candidate = f"{name}-{last_numbers[key]}"
        last_numbers[candidate.casefold()] = 1
        yield candidate


def _csv(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerow(header)
    writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows(map(escape_formula, row) for row in rows)
    return file.getvalue()


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2) + "\n"


_WRITERS: dict[str, Callable[[Sequence[Template]], str]] = {
    "csv": _our_csv,
    "json": _our_json,
    "zendesk": _zendesk,
    "chatwoot": _chatwoot,
    "zammad": _zammad,
    "markdown": help_centre_draft,
}
EXPORT_FORMATS = tuple(_WRITERS)
