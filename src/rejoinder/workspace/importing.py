"""Importing conversations."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from rejoinder.conversation import Conversation
from rejoinder.errors import InputError
from rejoinder.formats.detection import read
from rejoinder.formats.files import find_sources
from rejoinder.formats.ids import with_ids
from rejoinder.formats.meter import Meter
from rejoinder.formats.source import ReadLog, ReadOptions
from rejoinder.progress import Progress
from rejoinder.sample import is_sample
from rejoinder.store import conversations as stored
from rejoinder.store.articles import delete_sample
from rejoinder.store.forgotten import Forgotten
from rejoinder.store.mail_threads import MailThreads
from rejoinder.text.tidying import tidy
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.import_summary import ImportSummary, Skipped

_AGENTS_SHOWN = 8
_ERASED = "erased by `forget`"
_CLASH = "a different conversation has this id; import the file with --prefix"


@dataclass(frozen=True)
class Import:
    paths: Sequence[Path]
    options: ReadOptions
    prefix: str = ""
    dry_run: bool = False


def import_files(folder: Folder, job: Import, progress: Progress) -> ImportSummary:
    with ExitStack() as resources:
        sources = [source for path in job.paths for source in find_sources(path, resources)]
        log = ReadLog(meter=Meter(progress, sum(source.size for source in sources)))
        if job.dry_run and not folder.exists:
            folder = Folder(Path(resources.enter_context(TemporaryDirectory())))
        found = (
            tidy(c, partial(log.skip, "an automatic reply", f"conversation {c.id or 'without id'}"))
            for c in read(sources, job.options, log)
        )
        named = (replace(c, id=job.prefix + c.id) if job.prefix else c for c in with_ids(found))
        summary = add(folder, named, log, job.dry_run, progress)
    if not log.skipped.keys() & {_ERASED, _CLASH} and not summary.conversations:
        causes = "".join(f"\n{skipped}" for skipped in summary.skipped)
        raise InputError(f"No conversation was found. Check the files, or name --format.{causes}")
    return summary


def add(
    folder: Folder,
    conversations: Iterable[Conversation],
    log: ReadLog,
    dry_run: bool,
    progress: Progress,
) -> ImportSummary:
    intake = Intake(log)
    with folder.database(create=True).writing() as connection:
        intake.save(connection, conversations)
        progress("Finishing", 1)
        if dry_run:
            connection.rollback()
    return intake.summary()


class Intake:
    """Stores tidied conversations, in one transaction or several, and counts what it did."""

    def __init__(self, log: ReadLog) -> None:
        self._log, self._threads = log, MailThreads()
        self._outcomes: Counter[str] = Counter()
        self._agents: Counter[str] = Counter()
        self._has_own = False  # The team's own conversations displace the invented articles.

    def save(self, connection: sa.Connection, conversations: Iterable[Conversation]) -> None:
        admitted = self._admitted(conversations, Forgotten(connection))
        outcomes, clashes = stored.save(connection, admitted, self._threads)
        self._outcomes.update(outcomes)
        if self._has_own:
            delete_sample(connection)
        for clash in clashes:
            self._log.skip(_CLASH, f"conversation {clash}")

    def summary(self) -> ImportSummary:
        return ImportSummary(
            added=self._outcomes["added"],
            updated=self._outcomes["updated"],
            unchanged=self._outcomes["unchanged"],
            formats=dict(self._log.formats),
            skipped=Skipped.all_in(self._log),
            agents=dict(self._agents.most_common(_AGENTS_SHOWN)),
            notices=self._log.notices,
        )

    def _admitted(
        self, conversations: Iterable[Conversation], forgotten: Forgotten
    ) -> Iterator[Conversation]:
        for conversation in conversations:
            if forgotten.covers(conversation):
                self._log.skipped[_ERASED] += 1
                continue
            own = (message for message in conversation.messages if message.role == "agent")
            self._agents.update(m.author or m.contact or "(no name)" for m in own)
            self._has_own |= not is_sample(conversation.id, conversation.tags)
            yield conversation
