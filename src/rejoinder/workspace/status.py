"""What a workspace holds, which of its models are trained, and how current it is."""

from collections import Counter
from dataclasses import dataclass

from rejoinder.core.template import STATES, State
from rejoinder.sample import is_sample
from rejoinder.store import articles, conversations, curation
from rejoinder.workspace.drafting import trained_generators
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.freshness import Freshness, freshness
from rejoinder.workspace.models import DEFAULT_MODEL
from rejoinder.workspace.schedule import Schedule, ScheduleStatus
from rejoinder.workspace.suggesting import LiveState


@dataclass(frozen=True)
class Status:
    conversations: int  # The invented sample counts only until there are the team's own.
    is_sample: bool  # It holds the invented sample and nothing else.
    model: str | None  # the version that answers
    templates: dict[State, int]
    generators: list[str]  # those that are trained, the latest first
    articles: int
    inboxes: list[str]  # that the conversations name; "" if some name none
    freshness: Freshness
    schedule: ScheduleStatus | None  # None unless a help desk is connected


def status(folder: Folder, state: LiveState) -> Status:
    with folder.database().reading() as connection:
        count, article_count = conversations.count(connection), len(articles.sources(connection))
        is_all_sample = all(is_sample(c.id, c.tags) for c in conversations.by_id(connection))
        if not is_all_sample:
            count -= len(conversations.invented_ids(connection))
        inboxes = conversations.inboxes(connection)
        states = Counter(
            t.state for t in curation.templates(connection) if t.is_the_teams or t.problem
        )
    by_state = {name: states[name] for name in STATES}
    version, generators = state.version(DEFAULT_MODEL), trained_generators(folder)
    is_only_sample = count > 0 and is_all_sample
    held = count, is_only_sample, version, by_state, generators, article_count, inboxes
    return Status(*held, freshness(folder), Schedule(folder).status())
