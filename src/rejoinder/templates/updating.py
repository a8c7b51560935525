"""Applying a new version of a macro to its template, without undoing what a lead has done."""

import re
from dataclasses import replace

from rejoinder.core.template import EVERYWHERE, MACRO_STATES, OUR_EXPORT, Macro, Template
from rejoinder.templates.editing import is_named, reworded, wording_key
from rejoinder.text.sameness import spelling
from rejoinder.text.statements import taken_back

_GAP = re.compile(r"%?\[[^\[\]]*\]|<[^<>]*>|\{[^{}]*\}|%[\w-]+%")


def updated(old: Template, macro: Macro, source: str) -> Template:
    """Apply what has changed in a macro since it was last imported. New words need a new review."""
    last = old.macro
    is_own = old.source == source or bool(last and _has_same_id(last, macro))
    has_wording = wording_key(macro.text) == wording_key(old.text)
    if is_own:
        is_new = not last or last.text != macro.text
    elif not old.source:  # What a lead edited may have been read with other gaps, or none.
        is_new = _without_gaps(macro.text) not in map(_without_gaps, old.wordings)
    else:  # Another file that has an earlier wording is an older one.
        is_new = wording_key(macro.text) not in map(wording_key, old.wordings)
    template = _with_text(old, macro.text) if is_new else old

    is_export = macro.original.format == OUR_EXPORT
    if last and is_export and not is_own:  # It was edited in a spreadsheet, and stays its desk's.
        return _with_labels(template, macro, _as_macro(old)) if is_new or has_wording else old
    if last and not (is_own or is_new or (has_wording and macro.original.record)):
        return _with_labels(old, replace(macro, title=old.title), Macro(old.title, old.text))
    if not last:  # Unless it is as a file gave it, its title may be a lead's.
        is_better = has_wording and is_named(macro.title, macro.text) and not _is_titled(old)
        title = old.title if is_own or is_better else macro.title
        last = Macro(title, old.text, old.tags if is_export else ())
    template = _with_labels(template, macro, last)
    return template if is_export and not is_own else replace(template, macro=macro, source=source)


def with_state(template: Template, macro: Macro, approve: bool) -> Template:
    """Apply the state that a file or `--approve` gives. Neither lifts a block.

    Nor does either approve a lead's edit, which whoever imports the file may never have seen.
    """
    said = {macro.state, "approved" if approve else None}
    if spelling(template.text) != spelling(macro.text):
        said.discard("approved")
    said.add(template.state)
    return replace(
        template, state=max((s for s in MACRO_STATES if s in said), key=MACRO_STATES.index)
    )


def is_edited(template: Template) -> bool:
    """Say whether a template's text is a lead's, and not its file's or its desk's."""
    return template.macro.text != template.text if template.macro else not template.source


def _with_text(old: Template, text: str) -> Template:
    if spelling(text) == spelling(old.text):
        return reworded(old, text)
    earlier = [old.text, old.macro.text] if old.macro else [old.text]
    outdated = dict.fromkeys([*old.outdated, *(s for e in earlier for s in taken_back(e, text))])
    template = reworded(replace(old, outdated=(*outdated,)), text)
    return template if old.state == "blocked" else replace(template, state="unreviewed")


def _with_labels(template: Template, macro: Macro, last: Macro) -> Template:
    """Apply the changes to the title, the tags and the scope. What a file leaves out stays."""
    gone = {*last.tags}.difference(macro.tags) if macro.tags else set()
    added = [tag for tag in macro.tags if tag not in last.tags]
    tags = [*dict.fromkeys(tag for tag in (*template.tags, *added) if tag not in gone)]
    return replace(
        template,
        title=template.title if macro.title == last.title else macro.title,
        tags=macro.tags if {*tags} == {*macro.tags} else (*tags,),
        scope=template.scope if macro.scope in (last.scope, EVERYWHERE) else macro.scope,
    )


def _without_gaps(text: str) -> object:
    return wording_key(_GAP.sub(" ", text))


def _has_same_id(one: Macro, other: Macro) -> bool:
    first, second = ((m.original.format, m.original.id) for m in (one, other))
    return bool(one.original.id) and first == second


def _as_macro(template: Template) -> Macro:
    return Macro(template.title, template.text, template.tags, template.scope)


def _is_titled(template: Template) -> bool:
    return template.origin == "imported" or is_named(template.title, template.text)
