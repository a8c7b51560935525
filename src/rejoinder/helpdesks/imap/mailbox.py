"""The IMAP commands that we use, over a connection that mends itself.

Folders are only ever examined, which is read-only, so reading cannot mark mail as seen.
"""

import imaplib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from imapclient import DRAFT, IMAPClient

from rejoinder.core.errors import RejoinderError
from rejoinder.helpdesks.contract import UnavailableError
from rejoinder.helpdesks.imap.account import Account, drop

PAUSES = (0, 1, 4, 15)  # seconds before each retry; an idle connection is often merely closed
UIDS_PER_FETCH = 500
UIDS_PER_SEARCH = 50_000  # They come in one line, and imaplib refuses one of over a megabyte.
_FAULTS = (OSError, imaplib.IMAP4.error)
Fetched = dict[bytes, Any]
T = TypeVar("T")


class Mailbox:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._client: IMAPClient | None = None
        self._examined: str | None = None
        self.validities: dict[str, int] = {}  # as of each folder's last `open`
        self.sizes: dict[str, int] = {}

    def listing(self) -> list[tuple[tuple[bytes, ...], bytes | None, str]]:
        """Give each folder's attributes, separator and name."""
        return self._ask(lambda client: list(client.list_folders()))

    def is_gmail(self) -> bool:
        return self._ask(lambda client: bool(client.has_capability("X-GM-EXT-1")))

    def open(self, folder: str) -> None:
        """Look afresh. The other commands hold the folder to the numbering that it has now."""
        state = self._ask(lambda client: self._examine(client, folder))
        self.validities[folder], self.sizes[folder] = state[b"UIDVALIDITY"], state[b"EXISTS"]

    def search(self, folder: str, criteria: str = "ALL", after: int = 0) -> list[int]:
        """Give, in order, the UIDs above `after` that match."""
        marks = range(UIDS_PER_SEARCH, self.sizes[folder], UIDS_PER_SEARCH)
        ends = self._search(folder, ",".join(map(str, marks))) if marks else []
        found: list[int] = []
        for end in (end for end in ends if end > after):
            found += self._search(folder, f"UID {after + 1}:{end} {criteria}")
            after = end
        # A range that ends in * takes in the last mail, however high it starts.
        rest = self._search(folder, f"UID {after + 1}:* {criteria}")
        return found + [uid for uid in rest if uid > after]

    def last(self, folder: str, count: int) -> list[int]:
        return self._search(folder, f"{max(1, self.sizes[folder] - count + 1)}:*")

    def fetch(
        self, folder: str, uids: Sequence[int], items: Sequence[str], batch: int = UIDS_PER_FETCH
    ) -> Iterator[tuple[int, Fetched]]:
        """Mail that has gone meanwhile is left out."""
        for start in range(0, len(uids), batch):
            yield from self._fetch(folder, uids[start : start + batch], items).items()

    def create(self, name: str) -> str:
        """Make a folder at the top of the user's own, and give its whole name."""

        def create(client: IMAPClient) -> str:
            spaces = client.namespace().personal if client.has_capability("NAMESPACE") else None
            folder = f"{spaces[0][0] if spaces else ''}{name}"
            if not client.folder_exists(folder):
                client.create_folder(folder)
                client.subscribe_folder(folder)
            return folder

        return self._ask(create)

    def append_draft(self, folder: str, draft: bytes) -> None:
        """This alone is never retried, since the server may have kept the first."""
        self._ask(lambda client: client.noop())
        assert self._client
        try:
            self._client.append(folder, draft, [DRAFT])
        except (OSError, imaplib.IMAP4.abort) as error:
            self._drop()
            raise self._unavailable(error) from None
        except imaplib.IMAP4.error as error:
            raise RejoinderError(
                f"{self._account.host} refused a draft: {self._account.describe(error)}. "
                f"Check the mailbox's quota, and that this user may write to {folder!r}."
            ) from None

    def close(self) -> None:
        if self._client:
            with suppress(*_FAULTS):
                self._client.logout()
        self._drop()

    def _search(self, folder: str, criteria: str) -> list[int]:
        if not self.sizes[folder]:
            return []
        return sorted(self._ask(lambda client: client.search(criteria), folder))

    def _fetch(self, folder: str, uids: Sequence[int], items: Sequence[str]) -> dict[int, Fetched]:
        return self._ask(lambda client: dict(client.fetch(uids, items)), folder)

    def _ask(self, command: Callable[[IMAPClient], T], folder: str | None = None) -> T:
        pauses = iter(PAUSES)
        while True:
            try:
                client = self._client = self._client or self._account.connect()
                if folder is not None and folder != self._examined:
                    self._return_to(client, folder)
                return command(client)
            except _FAULTS as error:
                self._drop()
                if (pause := next(pauses, None)) is None:
                    raise self._unavailable(error) from None
                time.sleep(pause)
            except BaseException:  # Half an answer may be left unread.
                self._drop()
                raise

    def _return_to(self, client: IMAPClient, folder: str) -> None:
        if self._examine(client, folder)[b"UIDVALIDITY"] != self.validities[folder]:
            raise UnavailableError(f"The folder {folder!r} was renumbered as we read. Try again.")

    def _examine(self, client: IMAPClient, folder: str) -> dict[bytes, int]:
        state = dict(client.select_folder(folder, readonly=True))
        self._examined = folder
        return state

    def _unavailable(self, error: Exception) -> UnavailableError:
        return UnavailableError(
            f"{self._account.host}, port {self._account.port}, is not answering as it should: "
            f"{self._account.describe(error)}. Check the URL, or try again later."
        )

    def _drop(self) -> None:
        drop(self._client)
        self._client = self._examined = None


def section(fetched: Fetched, name: str = "") -> bytes:
    """Give the BODY[...] that starts with a name. Servers spell the rest in their own ways."""
    start = f"BODY[{name}".encode()
    value = next((value for key, value in fetched.items() if key.startswith(start)), None)
    return value if isinstance(value, bytes) else b""
