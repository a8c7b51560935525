"""A workspace's folder: where its models are, opening its database, and moving that one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, TypeVarTuple

from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.progress import Progress
from rejoinder.replies.sources.feedback import REMEMBERED
from rejoinder.store import backend
from rejoinder.store.backend import VARIABLE, Address
from rejoinder.store.models import ModelCache, ModelStore
from rejoinder.store.revisions import RevisionReader

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from rejoinder.store.polling_cache import PollingCache
    from rejoinder.store.postgres import Postgres
    from rejoinder.store.sqlite import Sqlite

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

ANSWERS = "answers"  # the index of past answers
PASSAGES = "passages"  # the vectors of the articles' passages
ENCODER = "encoder"  # the encoder itself, so that answering never needs the network
ERASING = "erasing-"  # begins the name of a file that marks an unfinished erasure


@dataclass(frozen=True)
class Folder:
    """Opens what a workspace stores.

    The databases are imported on first use. A first suggestion must not wait for SQLAlchemy, and a
    SQLite workspace must not need psycopg.
    """

    path: Path
    address: Address | None = None  # of PostgreSQL; without one, the folder holds SQLite's file
    cache: ModelCache = field(default_factory=ModelCache, compare=False)

    @property
    def exists(self) -> bool:
        if not self.address:
            backend.check_sqlite(self.path)
            return self.database_path.is_file()
        from rejoinder.store.driver import has_tables

        backend.check_postgres(self.path)
        return backend.uses_postgres(self.path) or has_tables(self.address)

    def require(self) -> None:
        if not self.exists:
            raise InputError(
                f"There is no workspace in {self.path}. Make one with `rejoinder import FILE` or "
                "`rejoinder demo`, or name an existing one with -w."
            )

    def database(self, *, create: bool = False) -> "Sqlite | Postgres":
        """Open the database, and migrate it if it is from an earlier release."""
        if not create:
            self.require()
        if self.address:
            return self._postgres(self.address)
        from rejoinder.store.sqlite import Sqlite

        backend.check_sqlite(self.path)
        self._make()
        return Sqlite(self.database_path)

    def read(self, query: "Callable[[Connection, *Ts], T]", *args: *Ts) -> T:
        """Return what a function of the store reads, in a transaction of its own."""
        with self.database().reading() as connection:
            return query(connection, *args)

    def reader(self) -> "RevisionReader | PollingCache":
        """Return a quick reader of what each request needs: curation, feedback and tokens."""
        if not self.address:
            return RevisionReader(self.database_path)
        from rejoinder.store.polling_cache import PollingCache

        return PollingCache.of(self.address, self.path, REMEMBERED)

    def is_locked(self, seconds_to_wait: float) -> bool:
        """Say whether another writer still holds the database after this long."""
        if not self.address:
            from rejoinder.store.sqlite import is_locked

            return self.exists and is_locked(self.database_path, seconds_to_wait)
        from rejoinder.store.postgres import Postgres

        return Postgres(self.address).is_locked(seconds_to_wait)

    def model_store(self, name: str) -> ModelStore:
        """Return the versions of a model, or of one of the parts that `answers` needs."""
        remedy = "rejoinder train" if name in (ANSWERS, PASSAGES, ENCODER) else None
        return ModelStore(self.path / "models" / name, remedy)

    def erasure_markers(self) -> list[Path]:
        """Return the files that say that an erasure has yet to scrub the models."""
        try:
            return [path for path in self.path.iterdir() if path.name.startswith(ERASING)]
        except OSError:  # There is no workspace, which is for others to explain.
            return []

    @property
    def database_path(self) -> Path:
        return self.path / backend.SQLITE_FILE

    def _postgres(self, address: Address) -> "Postgres":
        from rejoinder.store.postgres import Postgres

        backend.check_postgres(self.path)
        database, is_marked = Postgres(address), backend.uses_postgres(self.path)
        if not database.prepare(create=not is_marked):
            raise backend.wrong_database(self.path, address)
        if not is_marked:
            self._make()
            backend.mark_as_postgres(self.path, address)
        return database

    def _make(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot make a workspace in {self.path}: {error.strerror}. Name another with -w."
            ) from None


@dataclass(frozen=True)
class CopySummary:
    database: str
    rows: dict[str, int]  # by table
    original: str  # the file that was deleted

    def __str__(self) -> str:
        counts = ", ".join(f"{name} {count:,}" for name, count in self.rows.items())
        return (
            f"Copied to {self.database}, and checked. Rows: {counts}.\n"
            f"From now on the workspace needs ${VARIABLE}; restart any server with it.\n"
            f"{self.original} was deleted, so that no second copy of the conversations is left."
        )


def copy_database(folder: Folder, url: str | None, progress: Progress) -> CopySummary:
    """Move a workspace from SQLite to PostgreSQL, and delete the original."""
    if not (address := Address.parse(url) if url else folder.address):
        raise InputError(f"Say where to copy it: set ${VARIABLE}, or give the URL.")
    if backend.uses_postgres(folder.path):
        raise InputError(f"The workspace in {folder.path} is in PostgreSQL already.")
    from rejoinder.store.postgres import Postgres, copy_tables, is_empty

    sqlite, postgres = Folder(folder.path).database(), Postgres(address)
    postgres.prepare(create=True)
    with sqlite.writing() as source:  # Whoever waits for this lock then finds the marker.
        with postgres.writing() as target:
            if not is_empty(target):
                raise InputError(f"There is a workspace in {address} already. Name an empty one.")
            rows = copy_tables(source, target, progress)
        backend.mark_as_postgres(folder.path, address)
    try:
        backend.remove_unused_sqlite(folder.path)
    except OSError as error:
        raise RejoinderError(
            f"The workspace is now in {address}, but {error.filename} could not be deleted: "
            f"{error.strerror}. Stop any server, and delete {folder.database_path}*."
        ) from None
    return CopySummary(str(address), rows, str(folder.database_path))
