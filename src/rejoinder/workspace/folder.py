"""Where things are in a workspace folder, and which database goes with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rejoinder.errors import InputError
from rejoinder.store import binding, locks
from rejoinder.store.address import Address
from rejoinder.store.models import ModelShelf
from rejoinder.store.watching import Watcher
from rejoinder.suggesting.precedents import REMEMBERED

if TYPE_CHECKING:
    from rejoinder.store.database import Database
    from rejoinder.store.mirror import Mirror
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

    @property
    def exists(self) -> bool:
        if not self.address:
            binding.allow_sqlite(self.path)
            return self.database_path.is_file()
        from rejoinder.store.driver import has_tables

        binding.allow_postgres(self.path)
        return binding.is_bound(self.path) or has_tables(self.address)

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

        binding.allow_sqlite(self.path)
        self._make()
        return Database(self.database_path)

    def watcher(self) -> "Watcher | Mirror":
        if not self.address:
            return Watcher(self.database_path)
        from rejoinder.store.mirror import Mirror

        return Mirror.of(self.address, self.path, REMEMBERED)

    def is_locked(self, seconds_to_wait: float) -> bool:
        if not self.address:
            return self.exists and locks.is_locked(self.database_path, seconds_to_wait)
        from rejoinder.store.postgres import Postgres

        return Postgres(self.address).is_locked(seconds_to_wait)

    def shelf(self, name: str) -> ModelShelf:
        """Return the versions of a model, or of one of the parts that `answers` needs."""
        remedy = "rejoinder train" if name in (ANSWERS, PASSAGES, ENCODER) else None
        return ModelShelf(self.path / "models" / name, remedy)

    def erasing_marks(self) -> list[Path]:
        try:
            return [path for path in self.path.iterdir() if path.name.startswith(ERASING)]
        except OSError:  # There is no workspace, which is for others to explain.
            return []

    @property
    def database_path(self) -> Path:
        return self.path / binding.SQLITE_FILE

    def _postgres(self, address: Address) -> "Postgres":
        from rejoinder.store.postgres import Postgres

        binding.allow_postgres(self.path)
        database, is_bound = Postgres(address), binding.is_bound(self.path)
        if not database.prepare(create=not is_bound):
            raise binding.not_its_own(self.path, address)
        if not is_bound:
            self._make()
            binding.bind(self.path, address)
        return database

    def _make(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot make a workspace in {self.path}: {error.strerror}. Name another with -w."
            ) from None
