"""What learning takes from a workspace: its conversations, its privacy rules, and its erasures."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from itertools import chain, tee
from typing import Any, Self

from rejoinder.core.conversation import Conversation
from rejoinder.core.errors import TooLittleHistoryError
from rejoinder.core.options import Command, TrainingOptions
from rejoinder.core.rules import Privacy
from rejoinder.replies.build.long_history import is_long
from rejoinder.sample import is_sample
from rejoinder.store import conversations as stored
from rejoinder.store import forgotten
from rejoinder.workspace import feedback
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.rules import privacy_in


@dataclass(frozen=True)
class ImportedConversations:
    """Oldest first. Each pass reads the store again, a few at a time.

    The invented sample is left out once the team has conversations of its own.
    """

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


class TrainingConversations:
    """The imported conversations, and then those that feedback brought.

    The store is read once. Only a history too long for memory is read again at each pass.
    """

    def __init__(self, folder: Folder) -> None:
        stream = ImportedConversations(folder)
        counted, kept = tee(stream)
        self.imported: Iterable[Conversation] = stream if is_long(counted) else [*kept]
        del counted, kept  # This ends a reading that stopped early.
        with folder.database().reading() as connection:
            self._from_feedback = feedback.conversations(connection, self.imported)
        self._left_out: Collection[str] = ()

    def __iter__(self) -> Iterator[Conversation]:
        return (c for c in chain(self.imported, self._from_feedback) if c.id not in self._left_out)

    def without(self, ids: Collection[str]) -> Self:
        rest = copy(self)
        rest._left_out = {*self._left_out, *ids}
        return rest

    def listed(self) -> list[Conversation]:
        if not (conversations := [*self]):
            raise TooLittleHistoryError(
                "The workspace has no conversations. Add some: `rejoinder import FILE`."
            )
        return conversations


def privacy_of(folder: Folder) -> Privacy:
    if not folder.exists:  # The caller says so, once it has checked its own arguments.
        return Privacy()
    with folder.database().reading() as connection:
        return privacy_in(connection)


def options_in(folder: Folder, command: Command, given: Mapping[str, Any]) -> TrainingOptions:
    """Read a command's options, under the workspace's privacy rules.

    A `min_customers` that is given takes the rule's place.
    """
    options, privacy = TrainingOptions.of(command, given), privacy_of(folder)
    if given.get("min_customers") is not None:
        privacy = replace(privacy, min_customers=options.min_customers)
    return replace(options, **vars(privacy))


@contextmanager
def erasure_guard(folder: Folder) -> Iterator[Callable[[], bool]]:
    """Guard work that reads conversations and saves something made of them.

    A `forget` that comes meanwhile cannot reach what is yet to be saved, so that is scrubbed on
    leaving. The function that this yields says whether one has come since the guard began.
    """

    def erasures() -> int:
        with folder.database().reading() as connection:
            return forgotten.count(connection)

    before = erasures()
    try:
        yield lambda: erasures() != before
    finally:
        if erasures() != before:
            from rejoinder.workspace.scrubbing import scrub_copies  # It imports this module.

            scrub_copies(folder)
