"""Holds messages until every file has been read, so that memory does not grow with their text."""

import hashlib
import marshal
import secrets
from array import array
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import Any

from rejoinder.core.errors import InputError

BYTES_IN_MEMORY = 32_000_000


class Spool:
    """Tuples of plain values, by slot.

    They cannot be masked until their conversation is whole, so they are encrypted with a key
    that never leaves memory.
    """

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(BYTES_IN_MEMORY)  # noqa: SIM115
        self._key = secrets.token_bytes(32)
        self._ends = array("Q", [0])
        self._is_at_end = True

    def add(self, values: tuple[Any, ...]) -> int:
        """Keep the values and return their slot, which is never 0."""
        slot = len(self._ends)
        try:
            if not self._is_at_end:  # Seeking every time would defeat the buffer.
                self._file.seek(self._ends[-1])
                self._is_at_end = True
            size = self._file.write(self._ciphered(marshal.dumps(tuple(values)), slot))
        except OSError as error:
            raise _no_room(error) from None
        self._ends.append(self._ends[-1] + size)
        return slot

    def get(self, slot: int) -> Any:
        self._is_at_end = False
        try:
            start = self._file.seek(self._ends[slot - 1])  # This writes what was buffered.
        except OSError as error:
            raise _no_room(error) from None
        return marshal.loads(self._ciphered(self._file.read(self._ends[slot] - start), slot))

    def close(self) -> None:
        with suppress(OSError):  # What could not be written is no longer wanted.
            self._file.close()

    def _ciphered(self, data: bytes, slot: int) -> bytes:
        """Encrypt or decrypt, with a SHAKE-256 keystream that no other slot shares."""
        stream = hashlib.shake_256(self._key + slot.to_bytes(8)).digest(len(data))
        return (int.from_bytes(data) ^ int.from_bytes(stream)).to_bytes(len(data))


def _no_room(error: OSError) -> InputError:
    return InputError(
        f"Cannot write to the temporary folder: {error.strerror}. "
        "Free some space there, or name another folder in TMPDIR."
    )
