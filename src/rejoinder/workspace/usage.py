"""Use and typing saved: counting them as feedback arrives, and summing them for a lead."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date

import sqlalchemy as sa

from rejoinder.core.errors import InputError
from rejoinder.core.feedback import Feedback, Insertion
from rejoinder.core.template import Template
from rejoinder.core.usage import HELP, AgentUsage, Help, TeamUsage, TemplateUsage
from rejoinder.privacy.senders import as_name
from rejoinder.store import curation
from rejoinder.store import usage as stored
from rejoinder.store.usage import Period, Use
from rejoinder.text.sameness import reply_id
from rejoinder.text.tiling import Tiling
from rejoinder.workspace.folder import Folder


def count(
    connection: sa.Connection,
    position: int,
    day: str,
    feedback: Feedback,
    named: Insertion | None,
    unchanged: Collection[str],
) -> None:
    """Count what the feedback at a position says.

    `named` is the suggestion that it calls used or edited, and `unchanged` has the ids of those
    that were sent with only their slots filled in.
    """
    # A client reports every turn as "shown", whatever else it reports of it.
    uses = [Use(id, "shown") for id in {*feedback.shown} if feedback.outcome == "shown"]
    if reply := Tiling(feedback.text or ""):
        by_kind, by_id = _saved(reply, feedback, named)
        stored.add_reply(connection, position, day, feedback.request.agent, len(reply), by_kind)
        uses += [Use(id, "used" if id in unchanged else "edited", n) for id, n in by_id.items()]
    stored.add_uses(connection, position, day, uses)


def _saved(
    reply: Tiling, feedback: Feedback, named: Insertion | None
) -> tuple[Counter[Help], Counter[str]]:
    """Return the characters saved by each kind of help, and by each suggestion that was used."""
    inserted, completed = feedback.inserted, feedback.completed
    if inserted is None:
        inserted = (named,) if named else ()
    by_kind, by_id = Counter[Help](), Counter[str]()
    for kind, text, id in reversed(inserted):  # A later one may have replaced an earlier.
        by_kind[kind] += (survived := reply.claim(text))
        if id and survived:
            by_id[id] += survived
    if feedback.inserted is None:  # The grey text may have been the named suggestion.
        completed = max(0, completed - by_kind.total())
    by_kind["completion"] = min(completed, len(reply) - by_kind.total())
    if named and named.id and named.id not in by_id:  # It came as grey text, or was rewritten.
        by_id[named.id] = min(reply.claim(named.text), by_kind["completion"])
    return by_kind, by_id


def of_team(folder: Folder, since: str | date | None, until: str | date | None) -> TeamUsage:
    period = Period(_day(since, "first"), _day(until, "last"))
    if period.since and period.until and period.since > period.until:
        raise InputError(f"The first day, {period.since}, is after the last. Swap the two.")
    with folder.database().reading() as connection:
        spellings = stored.by_agent(connection, period)
        uses, library = stored.by_suggestion(connection, period), curation.templates(connection)
    agents = sorted(_by_person(spellings), key=lambda a: (-a.saved, -a.replies, a.agent or ""))
    templates = sorted(_by_template(library, uses), key=lambda t: (-t.saved, -t.offered, t.title))
    return TeamUsage(*period, _sum(None, agents), (*agents,), (*templates,))


def _day(given: str | date | None, which: str) -> str | None:
    try:
        return date.fromisoformat(str(given).strip()).isoformat() if given else None
    except ValueError:
        raise InputError(f"The {which} day is {given!r:.40}; write it as 2026-03-02.") from None


def _by_person(spellings: Iterable[AgentUsage]) -> list[AgentUsage]:
    """Add up the spellings of each agent's name, under the commonest."""
    people = defaultdict(list)
    for own in sorted(spellings, key=lambda own: (-own.replies, own.agent or "")):
        people[as_name(own.agent or "") or own.agent].append(own)
    return [_sum(parts[0].agent, parts) for parts in people.values()]


def _sum(agent: str | None, parts: Sequence[AgentUsage]) -> AgentUsage:
    return AgentUsage(
        agent,
        replies=sum(part.replies for part in parts),
        helped=sum(part.helped for part in parts),
        characters=sum(part.characters for part in parts),
        saved=sum(part.saved for part in parts),
        helped_by={kind: sum(part.helped_by[kind] for part in parts) for kind in HELP},
        saved_by={kind: sum(part.saved_by[kind] for part in parts) for kind in HELP},
    )


def _by_template(library: Sequence[Template], uses: Iterable[Use]) -> Iterable[TemplateUsage]:
    """Yield the templates that were offered or used, and those that a lead would expect to be.

    Each also gets the uses of the wordings that were merged into it.
    """
    owners = {reply_id(text): t.id for t in library if t.former for text in t.wordings}
    owners |= {t.id: t.id for t in library}
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for use in uses:
        if id := owners.get(use.suggestion):
            counts[id].update({use.outcome: use.times, "saved": use.saved})
    for t in library:
        if t.id in counts or t.state == "approved" or (t.is_macro and t.state == "unreviewed"):
            own = counts[t.id]
            offered, unchanged, edited = own["shown"], own["used"], own["edited"]
            used = unchanged + edited
            yield TemplateUsage(
                t.id, t.title, t.state, offered, used, unchanged, edited, own["saved"]
            )
