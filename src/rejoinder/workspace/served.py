"""What a server needs of a workspace beyond the public API."""

from rejoinder.store.locks import is_locked
from rejoinder.workspace import Workspace
from rejoinder.workspace.models import DEFAULT_MODEL


class ServedWorkspace(Workspace):
    def create(self) -> None:
        """Make an empty workspace, unless there is one."""
        self._folder.database(create=True)

    def is_locked(self, seconds_to_wait: float) -> bool:
        """Say whether another writer still holds the database after this long."""
        return self._folder.exists and is_locked(self._folder.database_path, seconds_to_wait)

    def warm_up(self) -> str | None:
        """Load the current model while other threads go on suggesting, and return its version.

        After the first call, a new version answers only once this has taken it up.
        """
        return self._current.warm_up(DEFAULT_MODEL)

    def is_warm(self) -> bool:
        """Say whether `suggest` would answer without first loading or waiting for anything."""
        return self._current.is_warm(DEFAULT_MODEL)
