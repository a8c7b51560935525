"""Making, rewording and merging templates, within their limits."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace

from rejoinder.core.conversation import as_text
from rejoinder.core.errors import InputError
from rejoinder.core.template import MAX_TEMPLATE_LENGTH, Origin, Problem, Template, Usage
from rejoinder.templates.titles import is_excerpt, titles
from rejoinder.text.language_id import language_code
from rejoinder.text.sameness import as_wording, reply_id
from rejoinder.text.statements import StatementIndex, currencies
from rejoinder.text.tokens import words

_MAX_FORMER = 100
_MAX_LABELS, _LABEL_LENGTH = 100, 500


def new_template(text: str, title: str | None, origin: Origin) -> Template:
    text = _wording(text)
    return Template(reply_id(text), text, (title or "").strip() or titles([text])[0], origin=origin)


def wording_key(text: str) -> tuple[str, frozenset[str]]:
    """Return what two texts share if they are one wording: their words and their currencies."""
    return as_wording(text).wording_id, currencies(text)


def with_free_id(template: Template, taken: Container[str]) -> Template:
    """Give a template another id, if one with the same words has taken its own."""
    id = template.id
    while id in taken:
        id = reply_id(f"{id} {template.title} {template.scope}")
    return replace(template, id=id)


def proposal_id(text: str) -> str:
    """Return an id that no suggestion has, so that one with the same words is reviewed apart."""
    return reply_id(f"proposed {reply_id(text)}")


def reworded(template: Template, text: str) -> Template:
    """Give a template a new text. It keeps the old one, to be suggested wherever that was."""
    text = _wording(text)
    earlier = dict.fromkeys([*template.former, template.text])
    former = [old for old in earlier if wording_key(old) != wording_key(text)]
    restated = {*StatementIndex(template.outdated).find(as_wording(text))}
    outdated = [old for i, old in enumerate(template.outdated) if i not in restated]
    template = replace(template, outdated=(*outdated[-_MAX_FORMER:],))
    # The first wording is the one that the history knows, so it always stays.
    return replace(template, text=text, former=(*former[:1], *former[1:][-_MAX_FORMER:]))


def title_for(template: Template, text: str) -> str:
    """Return a template's title for a new text. One taken from the old text follows it."""
    is_taken = any(is_excerpt(template.title, old) for old in template.wordings)
    return (
        titles([text])[0] if is_taken and not is_excerpt(template.title, text) else template.title
    )


def merged(kept: Template, others: Sequence[Template]) -> Template:
    """Give a template the others' wordings, tags, uses and questions. The rest stays its own."""
    if kept.is_proposal and (ruled := [t for t in others if t.is_curated]):
        raise InputError(
            f"{kept.label} is only proposed, so it cannot take the place of {ruled[0].label}. "
            "Approve it first, or keep the other."
        )
    every = kept, *others
    wordings = {wording_key(text): text for t in every for text in (*t.former, t.text)}
    del wordings[wording_key(kept.text)]
    if len(wordings) > _MAX_FORMER:
        raise InputError(f"A template may stand for {_MAX_FORMER} other wordings. Merge fewer.")
    # A macro is found by its title, so that must live on.
    titles = [t.title for t in others if t.is_macro and is_named(t.title, t.text)]
    problems = [t.problem for t in every if t.problem]
    return replace(
        kept,
        former=(*wordings.values(),),
        tags=(*dict.fromkeys([*(tag for t in every for tag in t.tags), *titles]),),
        usage=_total_usage([t.usage for t in every]),
        problem=_joined_problem(problems) if problems else None,
        outdated=(*dict.fromkeys(text for t in every for text in t.outdated),),
    )


def checked(template: Template) -> Template:
    """Refuse a template whose text or labels are out of bounds, and spell its languages alike."""
    _wording(template.text)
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


def is_named(title: str, text: str) -> bool:
    """Say whether a title is one of its own, and not some of the text's words."""
    return not {*words(title)} <= {*words(text)}


def _total_usage(usages: Sequence[Usage]) -> Usage:
    return Usage(
        count=sum(usage.count for usage in usages),
        by_agent=dict(sum((Counter(usage.by_agent) for usage in usages), Counter()).most_common()),
        last_used=max(filter(None, (usage.last_used for usage in usages)), default=None),
        examples=(*dict.fromkeys(key for usage in usages for key in usage.examples),),
    )


def _joined_problem(problems: Sequence[Problem]) -> Problem:
    question, *wordings = dict.fromkeys(text for p in problems for text in p.questions)
    return Problem(
        question,
        sources=(*dict.fromkeys(key for p in problems for key in p.sources),),
        wordings=(*wordings,),
        asked=sum(p.asked for p in problems),
        asked_lately=sum(p.asked_lately for p in problems),
        article=next((p.article for p in problems if p.article), None),
        disagreements=(*dict.fromkeys(other for p in problems for other in p.disagreements),),
    )


def _wording(text: str) -> str:
    if len(text := as_text(text, "text").strip()) > MAX_TEMPLATE_LENGTH:
        raise InputError(f"A template may be {MAX_TEMPLATE_LENGTH:,} characters long; shorten it.")
    if not words(text):
        raise InputError("A template needs some words. Give its text.")
    return text
