"""Composing a draft with no model: a greeting, one source's own words, a link and a sign-off."""

from collections.abc import Iterator
from itertools import islice

from rejoinder.answers.framing import greeting_of, unsigned
from rejoinder.core.draft import Draft, Drafts, DraftSource
from rejoinder.drafting.grounded.grounding import Grounding
from rejoinder.reply import unapproved

STOPPED = "There is no draft, since the customer has raised a stop topic."
NO_SOURCE = "There is no draft, since no past answer, article or template is near this question."
_NO_INDEX = " No past answers are indexed yet. Import conversations. Then run `rejoinder train`."
_ASKING = "No past answer, article or template is near, so this is the team's usual question."
_MIN_LINKED = 0.15  # the confidence from which an article is linked under a past answer


def compose(grounding: Grounding, count: int) -> Drafts:
    """Return a draft from each of the best sources, or else the team's usual question."""
    if grounding.policy.stop_topics(grounding.request):
        return Drafts(notice=STOPPED)
    if drafts := Drafts(islice(_from_sources(grounding), count)):
        return drafts
    remedy = _NO_INDEX * grounding.lacks_index
    if question := grounding.clarifying_question():
        check = unapproved(question, []).check
        return Drafts([Draft(_framed(grounding, question), 0, check, "composed")], _ASKING + remedy)
    return Drafts(notice=NO_SOURCE + remedy)


def _from_sources(grounding: Grounding) -> Iterator[Draft]:
    answers, articles = grounding.answers, grounding.articles
    linked = [a for a in articles[:1] if a.url and a.confidence >= _MIN_LINKED]
    # The best article comes second, since it and a past answer fail in different ways.
    for source in (*answers[:1], *articles[:1], *answers[1:], *articles[1:]):
        links = {"article": [source], "ticket": linked, "template": []}[source.kind]
        links = [a for a in links if a.url and a.url not in source.text]
        body = "\n\n".join([source.text, *map(_link, links)])
        marks, template = unapproved(body, []), grounding.policy.templates.get(source.id)
        is_allowed = source.kind == "template" or (grounding.allows(body) and not marks.asks_secret)
        if is_allowed and source.text not in (grounding.request.typed or ""):
            check = marks.check and not (template and template.state == "approved")
            cited = tuple(dict.fromkeys([source, *links]))
            yield Draft(_framed(grounding, body), source.confidence, check, "composed", cited)


def _link(article: DraftSource) -> str:
    return f"{article.title}: {article.url}"


def _framed(grounding: Grounding, body: str) -> str:
    """Put a body after what is typed or a greeting, and before a sign-off, unless it has them."""
    greeting, sign_off = grounding.frame(body)
    if (typed := grounding.request.typed or "").strip():
        greeting = typed if typed.endswith("\n") else f"{typed}\n\n"
    elif greeting_of(body):  # A template may have its own.
        greeting = ""
    ending = f"\n\n{sign_off}" if sign_off and unsigned(body) == body else ""
    return greeting + body + ending
