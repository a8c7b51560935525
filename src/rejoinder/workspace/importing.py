"""Importing conversations, from files, records or the invented sample, and browsing them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from rejoinder.core.answer import Article
from rejoinder.core.conversation import Conversation, Message, Record, Role
from rejoinder.core.errors import InputError
from rejoinder.core.progress import Progress, unwatched
from rejoinder.formats.detection import read
from rejoinder.formats.files import find_sources
from rejoinder.formats.source import Meter, ReadLog, ReadOptions, Skipped, parse_each
from rejoinder.privacy.masking import tidy
from rejoinder.sample import (
    ARTICLE_SOURCE,
    invent_history,
    is_sample,
    sample_articles,
    sample_fixes,
)
from rejoinder.store import articles as stored_articles
from rejoinder.store import conversations as stored
from rejoinder.store import curation, settings
from rejoinder.store.forgotten import Forgotten
from rejoinder.store.merging import Saver, SaveResult
from rejoinder.store.merging.lookup import MailThreads
from rejoinder.text.cleaning.turns import clean_turns
from rejoinder.workspace.folder import Folder

IDS_SHOWN = 20
_SETTINGS = "import"
_ERASED = "erased earlier, and kept out"
_CONFLICT = "a text in conflict with the stored one, which is kept"


@dataclass(frozen=True)
class Import:
    paths: Sequence[Path]
    options: ReadOptions
    prefix: str = ""
    dry_run: bool = False


@dataclass(frozen=True)
class ImportSettings:
    """How an import read its files. The console offers the last one's again."""

    format: str | None = None
    agents: Sequence[str] = ()
    mapping: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    dates: str | None = None
    prefix: str = ""


@dataclass(frozen=True)
class RoleChange:
    """One author's stored messages to which an import gives another role."""

    author: str
    old: Role
    new: Role
    messages: int

    def __str__(self) -> str:
        return f"{self.author:.60} from {self.old} to {self.new} ({self.messages:,})"


@dataclass(frozen=True)
class ImportSummary:
    added: int
    updated: int
    unchanged: int
    formats: dict[str, int]  # files, by format
    skipped: list[Skipped]
    agents: dict[str, int]  # messages, for each one taken for an agent, the busiest first
    notices: list[str]
    conflicts: list[str]  # ids of those in which a stored text was kept in place of a new one
    role_changes: list[RoleChange]

    @property
    def conversations(self) -> int:
        return self.added + self.updated + self.unchanged

    def __str__(self) -> str:
        lines = [f"Files read as {name}: {count:,}" for name, count in self.formats.items()]
        lines.append(
            f"Conversations: {self.added:,} added, {self.updated:,} updated, "
            f"{self.unchanged:,} unchanged."
        )
        if self.agents:
            agents = listed([f"{name:.60} ({count:,})" for name, count in self.agents.items()])
            lines.append(f"Taken for agents, with their messages: {agents}")
        elif self.conversations:
            lines.append("Nobody was taken for an agent. Name the team with --agent or --map.")
        if changes := [*map(str, self.role_changes)]:
            lines.append(f"Stored messages that get another role: {listed(changes)}")
        return "\n".join([*lines, *map(str, self.skipped), *self.notices])


def import_files(folder: Folder, job: Import, progress: Progress) -> ImportSummary:
    with ExitStack() as resources:
        sources = [source for path in job.paths for source in find_sources(path, resources)]
        log = ReadLog(meter=Meter(progress, sum(source.size for source in sources)))
        if job.dry_run and not folder.exists:
            folder = Folder(Path(resources.enter_context(TemporaryDirectory())))
        found = (tidy_logged(c, log) for c in read(sources, job.options, log))
        summary = add(folder, found, log, job.prefix, job.dry_run, progress)
    if _ERASED not in log.skipped and not summary.conversations:
        causes = "".join(f"\n{skipped}" for skipped in summary.skipped)
        raise InputError(f"No conversation was found. Check the files, or name --format.{causes}")
    if not job.dry_run:
        with folder.database().writing() as connection:
            used = {**vars(job.options), "mapping": {**job.options.mapping}, "prefix": job.prefix}
            settings.put(connection, _SETTINGS, used)
    return summary


def tidy_logged(conversation: Conversation, log: ReadLog, name: str = "") -> Conversation:
    """Clean and mask a conversation, and log each automatic reply that is left out."""
    place = f"conversation {name or conversation.id or 'without id'}"
    return tidy(conversation, partial(log.skip, "an automatic reply", place))


def tidy_all(conversation: Conversation) -> Conversation:
    """Clean and mask a conversation, but keep each automatic reply, as the system's message."""
    tidied = tidy(conversation, lambda: None)
    if len(tidied.messages) == len(conversation.messages):
        return tidied
    turns = zip(conversation.messages, clean_turns(conversation), strict=True)
    messages = tuple(replace(m, role="system") if text is None else m for m, text in turns)
    return tidy_all(replace(conversation, messages=messages))


def import_sample(folder: Folder) -> ImportSummary:
    """Store the invented conversations and articles. The summary counts the conversations."""
    batch = ImportBatch(ReadLog())
    with folder.database(create=True).writing() as connection:
        if not all(is_sample(c.id, c.tags) for c in stored.by_id(connection)):
            raise _demo_refusal(folder, "conversations")
        if {*stored_articles.sources(connection).values()} - {ARTICLE_SOURCE}:
            raise _demo_refusal(folder, "articles")
        batch.save(connection, map(Conversation.from_record, invent_history() + sample_fixes()))
        articles = [Article(**record) for record in sample_articles()]
        stored_articles.save(connection, ARTICLE_SOURCE, articles, withdraw=True)
    return batch.summary()


def _delete_sample_templates(connection: sa.Connection) -> None:
    """Delete what was mined from the sample and never touched, since agents' searches find it."""
    ids = stored.invented_ids(connection)
    untouched = [t for t in curation.templates(connection) if not t.changed] if ids else []
    sources = {t.id: t.problem.sources if t.problem else t.usage.examples for t in untouched}
    if mined := [id for id, own in sources.items() if own and ids.issuperset(own)]:
        curation.delete(connection, mined)


def _demo_refusal(folder: Folder, found: str) -> InputError:
    return InputError(
        f"{folder.path} holds your own {found}, so the demo leaves it alone. "
        "Give it a folder of its own: `rejoinder demo -w rejoinder-demo`."
    )


def add(
    folder: Folder,
    conversations: Iterable[Conversation],
    log: ReadLog,
    prefix: str = "",
    dry_run: bool = False,
    progress: Progress = unwatched,
) -> ImportSummary:
    """Store tidied conversations in one transaction."""
    batch = ImportBatch(log)
    with folder.database(create=True).writing() as connection:
        batch.save(connection, conversations, prefix=prefix)
        progress("Finishing", 1)
        if dry_run:
            connection.rollback()
    return batch.summary()


class ImportBatch:
    """Stores tidied conversations, in one transaction or several, and counts what it did."""

    def __init__(self, log: ReadLog) -> None:
        self._log, self._threads = log, MailThreads()
        self._outcomes: Counter[str] = Counter()
        self._agents: Counter[str] = Counter()
        self._recast: Counter[tuple[str, Role, Role]] = Counter()
        self._conflicts: dict[str, None] = {}
        self._apart: list[str] = []
        self._unasked: dict[str, None] = {}
        self._shifted: defaultdict[int, list[str]] = defaultdict(list)  # ids, by seconds
        self._has_own = False  # The team's own conversations displace what the demo left.

    def save(
        self,
        connection: sa.Connection,
        conversations: Iterable[Conversation],
        *,
        prefix: str = "",
        desk: str = "",
    ) -> None:
        saver = Saver(connection, Forgotten(connection).covers, prefix, desk, self._threads)
        for _, of_one_file in groupby(conversations, key=lambda _: self._log.reading):
            for saved in saver.save(of_one_file):
                self._count(saved)
        if self._has_own:
            stored_articles.delete_sample(connection)
            _delete_sample_templates(connection)

    def summary(self) -> ImportSummary:
        return ImportSummary(
            added=self._outcomes["added"],
            updated=self._outcomes["updated"],
            unchanged=self._outcomes["unchanged"],
            formats=dict(self._log.formats),
            skipped=self._log.all_skipped(),
            agents=dict(self._agents.most_common()),
            notices=[*self._log.notices, *self._notices()],
            conflicts=list(self._conflicts),
            role_changes=[RoleChange(*key, count) for key, count in self._recast.most_common()],
        )

    def _count(self, saved: SaveResult) -> None:
        if saved.outcome == "erased":
            self._log.skipped[_ERASED] += 1
            return
        conversation, id = saved.conversation, saved.conversation.id
        self._outcomes[saved.outcome] += 1
        own = (message for message in conversation.messages if message.role == "agent")
        self._agents.update(map(_sender, own))
        self._recast.update((_sender(m), m.role, role) for m, role in saved.recast)
        self._has_own |= not is_sample(id, conversation.tags)
        for index in saved.conflicts:
            self._conflicts[id] = None
            self._log.skip(_CONFLICT, f"conversation {id}, message {index + 1}")
        if _lacks_question(conversation):
            self._unasked[id] = None
        if saved.is_apart:
            self._apart.append(id)
        if saved.shift:
            self._shifted[saved.shift].append(id)

    def _notices(self) -> Iterator[str]:
        if self._unasked:
            yield (
                f"Replies came with no question before them: {listed(list(self._unasked))}. "
                "Unless the team wrote first, check what was skipped, the files and --agent."
            )
        if self._apart:
            yield f"Stored apart, since another ticket has the same id: {listed(self._apart)}."
        for shift, ids in self._shifted.items():
            hours, minutes = divmod(abs(shift) // 60, 60)
            yield (
                f"Times {hours}:{minutes:02} {'behind' if shift > 0 else 'ahead of'} the stored "
                f"ones were taken for another time zone, and converted: {listed(ids)}."
            )


def listed(ids: Sequence[str], total: int = 0) -> str:
    """Name the first ids, and count the rest."""
    more = (total or len(ids)) - IDS_SHOWN
    return ", ".join(ids[:IDS_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _sender(message: Message) -> str:
    return message.author or message.contact or "(no name)"


def _lacks_question(conversation: Conversation) -> bool:
    """Say whether the team replied, and no customer wrote before its last reply."""
    roles = [message.role for message in reversed(conversation.messages)]
    return "agent" in roles and "customer" not in roles[roles.index("agent") :]


class Conversations:
    """The stored conversations, as `workspace.conversations`."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def newest(self, limit: int = 50, *, search: str = "") -> list[Conversation]:
        """Return the newest conversations that hold all the words of `search`."""
        return self._folder.read(stored.newest, search.split(), limit)

    def find(self, id: str) -> Conversation | None:
        """Return the conversation with this id, if there is one."""
        return self._folder.read(stored.find, id)

    def import_settings(self) -> ImportSettings:
        """Return the options with which files were last imported."""
        return ImportSettings(**self._folder.read(settings.get, _SETTINGS) or {})

    def add(self, *records: Record) -> ImportSummary:
        """Clean, mask and merge them as an import does. One bad record refuses them all."""
        log = ReadLog()
        parsed = parse_each(enumerate(records, 1), Conversation.from_record, "Conversation")
        tidied = [tidy_logged(c, log, str(number)) for number, c in enumerate(parsed, 1)]
        return add(self._folder, tidied, log)
