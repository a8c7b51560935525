"""The conversations to learn from. Going through them reads the store anew, a few at a time."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain

from rejoinder.core.conversation import Conversation
from rejoinder.core.errors import TooLittleHistoryError
from rejoinder.sample import is_sample
from rejoinder.store import conversations as stored
from rejoinder.workspace import feedback
from rejoinder.workspace.folder import Folder


@dataclass(frozen=True)
class Imported:
    """Oldest first. The team's own conversations displace the invented sample."""

    folder: Folder

    def __iter__(self) -> Iterator[Conversation]:
        sample, has_own = [], False
        with self.folder.database().reading() as connection:
            for conversation in stored.oldest_first(connection):
                if is_sample(conversation.id, conversation.tags):
                    sample.append(conversation)
                else:
                    has_own = True
                    yield conversation
        if not has_own:
            yield from sample


@dataclass(frozen=True)
class Learnable:
    """The imported conversations, and then those that feedback brought."""

    folder: Folder
    without: Collection[str] = ()  # ids

    def __iter__(self) -> Iterator[Conversation]:
        with self.folder.database().reading() as connection:
            told = feedback.conversations(connection, Imported(self.folder))
        return (c for c in chain(Imported(self.folder), told) if c.id not in self.without)

    def listed(self) -> list[Conversation]:
        if not (conversations := [*self]):
            raise TooLittleHistoryError(
                "The workspace has no conversations. Add some: `rejoinder import FILE`."
            )
        return conversations
