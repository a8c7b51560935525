"""Where things are in a workspace folder, and which database goes with it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from rejoinder.core.errors import InputError
from rejoinder.replies.sources.feedback import REMEMBERED
from rejoinder.store import backend_marker, locks
from rejoinder.store.address import Address
from rejoinder.store.models import ModelCache, ModelStore
from rejoinder.store.revisions import RevisionReader

if TYPE_CHECKING:
    from rejoinder.store.database import Database
    from rejoinder.store.polling_cache import PollingCache
    from rejoinder.store.postgres import Postgres

ANSWERS = "answers"  # the index of past answers
PASSAGES = "passages"  # the vectors of the articles' passages
ENCODER = "encoder"  # the encoder itself, so that answering never needs the network
ERASING = "erasing-"  # begins the name of a file that marks an unfinished erasure


@dataclass(frozen=True)
class Folder:
    """The databases are imported on first use, since SQLAlchemy would slow a first suggestion."""

    path: Path
    address: Address | None = None  # of PostgreSQL; without one, the folder holds SQLite's file
    cache: ModelCache = field(default_factory=ModelCache, compare=False)

    @property
    def exists(self) -> bool:
        if not self.address:
            backend_marker.allow_sqlite(self.path)
            return self.database_path.is_file()
        from rejoinder.store.driver import has_tables

        backend_marker.allow_postgres(self.path)
        return backend_marker.is_bound(self.path) or has_tables(self.address)

    def require(self) -> None:
        if not self.exists:
            raise InputError(
                f"There is no workspace in {self.path}. Make one with `rejoinder import FILE` or "
                "`rejoinder demo`, or name an existing one with -w."
            )

    def database(self, *, create: bool = False) -> "Database | Postgres":
        if not create:
            self.require()
        if self.address:
            return self._postgres(self.address)
        from rejoinder.store.database import Database

        backend_marker.allow_sqlite(self.path)
        self._make()
        return Database(self.database_path)

    def watcher(self) -> "RevisionReader | PollingCache":
        if not self.address:
            return RevisionReader(self.database_path)
        from rejoinder.store.polling_cache import PollingCache

        return PollingCache.of(self.address, self.path, REMEMBERED)

    def is_locked(self, seconds_to_wait: float) -> bool:
        if not self.address:
            return self.exists and locks.is_locked(self.database_path, seconds_to_wait)
        from rejoinder.store.postgres import Postgres

        return Postgres(self.address).is_locked(seconds_to_wait)

    def model_store(self, name: str) -> ModelStore:
        """Return the versions of a model, or of one of the parts that `answers` needs."""
        remedy = "rejoinder train" if name in (ANSWERS, PASSAGES, ENCODER) else None
        return ModelStore(self.path / "models" / name, remedy)

    def erasing_marks(self) -> list[Path]:
        try:
            return [path for path in self.path.iterdir() if path.name.startswith(ERASING)]
        except OSError:  # There is no workspace, which is for others to explain.
            return []

    @property
    def database_path(self) -> Path:
        return self.path / backend_marker.SQLITE_FILE

    def _postgres(self, address: Address) -> "Postgres":
        from rejoinder.store.postgres import Postgres

        backend_marker.allow_postgres(self.path)
        database, is_bound = Postgres(address), backend_marker.is_bound(self.path)
        if not database.prepare(create=not is_bound):
            raise backend_marker.not_its_own(self.path, address)
        if not is_bound:
            self._make()
            backend_marker.bind(self.path, address)
        return database

    def _make(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot make a workspace in {self.path}: {error.strerror}. Name another with -w."
            ) from None
