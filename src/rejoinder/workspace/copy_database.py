"""Moving a workspace from SQLite to PostgreSQL."""

from dataclasses import dataclass

from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.progress import Progress
from rejoinder.store import backend_marker, copying
from rejoinder.store.address import VARIABLE, Address
from rejoinder.workspace.folder import Folder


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
    if not (address := Address.parse(url) if url else folder.address):
        raise InputError(f"Say where to copy it: set ${VARIABLE}, or give the URL.")
    if backend_marker.is_bound(folder.path):
        raise InputError(f"The workspace in {folder.path} is in PostgreSQL already.")
    from rejoinder.store.postgres import Postgres  # It needs the extra.

    sqlite, postgres = Folder(folder.path).database(), Postgres(address)
    postgres.prepare(create=True)
    with sqlite.writing() as source:  # Whoever waits for this lock then finds the folder bound.
        with postgres.writing() as target:
            if not copying.is_empty(target):
                raise InputError(f"There is a workspace in {address} already. Name an empty one.")
            rows = copying.copy(source, target, progress)
        backend_marker.bind(folder.path, address)
    try:
        backend_marker.remove_sqlite(folder.path)
    except OSError as error:
        raise RejoinderError(
            f"The workspace is now in {address}, but {error.filename} could not be deleted: "
            f"{error.strerror}. Stop any server, and delete {folder.database_path}*."
        ) from None
    return CopySummary(str(address), rows, str(folder.database_path))
