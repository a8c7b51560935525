"""What a workspace holds, and which of its models are trained."""

from collections import Counter
from dataclasses import dataclass

from rejoinder.core.template import STATES, State
from rejoinder.sample import is_sample
from rejoinder.store import articles, conversations
from rejoinder.workspace.drafting import trained_generators
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.models import DEFAULT_MODEL
from rejoinder.workspace.suggesting import LiveState
from rejoinder.workspace.templates import Templates


@dataclass(frozen=True)
class Status:
    conversations: int
    is_sample: bool  # It holds the invented sample and nothing else.
    model: str | None  # the version that answers
    templates: dict[State, int]
    generators: list[str]  # those that are trained, the latest first
    articles: int
    inboxes: list[str]  # that the conversations name; "" if some name none


def status(folder: Folder, current: LiveState) -> Status:
    with folder.database().reading() as connection:
        count, article_count = conversations.count(connection), len(articles.sources(connection))
        is_all_sample = all(is_sample(c.id, c.tags) for c in conversations.by_id(connection))
        inboxes = conversations.inboxes(connection)
    states = Counter(template.state for template in Templates(folder, current).list())
    by_state = {state: states[state] for state in STATES}
    version, generators = current.version(DEFAULT_MODEL), trained_generators(folder)
    is_only_sample = count > 0 and is_all_sample
    return Status(count, is_only_sample, version, by_state, generators, article_count, inboxes)
