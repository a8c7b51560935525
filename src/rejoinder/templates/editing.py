"""Making and rewording templates, within their limits."""

import re
from dataclasses import replace

from rejoinder.core.conversation import as_text
from rejoinder.core.errors import InputError
from rejoinder.core.template import MAX_TEMPLATE_LENGTH, Origin, Template
from rejoinder.templates.titles import titles
from rejoinder.text.language_id import language_code
from rejoinder.text.sameness import reply_id
from rejoinder.text.tokens import words

_MAX_FORMER = 20
_MAX_LABELS, _LABEL_LENGTH = 100, 500


def new_template(text: str, title: str | None, origin: Origin) -> Template:
    text = _wording(text)
    return Template(reply_id(text), text, (title or "").strip() or titles([text])[0], origin=origin)


def reworded(template: Template, text: str) -> Template:
    """Give a template a new text. It keeps the old one, to be suggested wherever that was."""
    text = _wording(text)
    earlier = dict.fromkeys([*template.former, template.text])
    former = [old for old in earlier if reply_id(old) != reply_id(text)]
    # The first wording is the one that the history knows, so it always stays.
    return replace(template, text=text, former=(*former[:1], *former[1:][-_MAX_FORMER:]))


def checked(template: Template) -> Template:
    """Refuse a template whose labels are out of bounds, and spell its languages one way."""
    scope = template.scope
    labels = [template.title, *template.tags, *scope.inboxes, *scope.teams, *scope.languages]
    if len(labels) > _MAX_LABELS or max(map(len, labels)) > _LABEL_LENGTH:
        raise InputError(
            f"A template may have {_MAX_LABELS} tags and scopes, and these and its title may be "
            f"{_LABEL_LENGTH} characters long. Shorten them."
        )
    if any(label != as_text(label, "title") for label in labels):
        raise InputError("The title, a tag or a scope holds a broken character. Type it again.")
    languages = tuple(dict.fromkeys(map(language_code, scope.languages)))
    for code in languages:
        if not re.fullmatch("[a-z]{2,3}", code):
            raise InputError(f"The language is {code!r:.40}; use a code such as en or de.")
    return replace(template, scope=replace(scope, languages=languages))


def _wording(text: str) -> str:
    if len(text := as_text(text, "text").strip()) > MAX_TEMPLATE_LENGTH:
        raise InputError(f"A template may be {MAX_TEMPLATE_LENGTH:,} characters long; shorten it.")
    if not words(text):
        raise InputError("A template needs some words. Give its text.")
    return text
