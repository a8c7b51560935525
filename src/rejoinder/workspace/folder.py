"""Where things are in a workspace folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rejoinder.errors import InputError
from rejoinder.store.models import ModelShelf

if TYPE_CHECKING:
    from rejoinder.store.database import Database


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def exists(self) -> bool:
        return self.database_path.is_file()

    def require(self) -> None:
        if not self.exists:
            raise InputError(
                f"There is no workspace in {self.path}. Make one with `rejoinder import FILE` or "
                "`rejoinder demo`, or name an existing one with -w."
            )

    def database(self, *, create: bool = False) -> "Database":
        from rejoinder.store.database import Database  # SQLAlchemy would slow a first suggestion.

        if not create:
            self.require()
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot make a workspace in {self.path}: {error.strerror}. Name another with -w."
            ) from None
        return Database(self.database_path)

    def shelf(self, model: str) -> ModelShelf:
        return ModelShelf(self.path / "models" / model)

    @property
    def database_path(self) -> Path:
        return self.path / "rejoinder.db"
