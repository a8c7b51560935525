"""Connecting to PostgreSQL through psycopg, and explaining its errors."""

import re
import time
from contextlib import closing
from typing import Any, TypeVar

import psycopg
from psycopg.abc import Buffer, PQGen
from psycopg.adapt import Dumper, Loader
from psycopg.errors import ConnectionTimeout, LockNotAvailable
from psycopg.rows import TupleRow

from rejoinder.core.errors import BusyError, InputError, RejoinderError
from rejoinder.store.backend import VARIABLE, Address

T = TypeVar("T")

_UNREACHABLE = "Check that it is running and can be reached from here, then try again."
_REMEDIES = {  # by SQLSTATE, or its class
    "55P03": "Another command is writing to it; try again when that has finished.",
    "54000": "It takes ids of up to 2,600 bytes; shorten the longer ones.",
    "3F000": "Make the schema, or let the user create tables in it.",
    "42501": "The user must own Rejoinder's tables, and be allowed to create them.",
    "25006": "It is read-only; name the primary server.",
    "08": _UNREACHABLE,
    "57": _UNREACHABLE,
}
_CONNECTION_REMEDIES = {  # by libpq's message, since a failure to connect has no SQLSTATE
    r"password|authentication|pg_hba|role \"": (
        f"Check the user and the password in ${VARIABLE}, $PGPASSWORD or ~/.pgpass."
    ),
    r"database \".*\" does not exist": f"Make it with `createdb`, or correct ${VARIABLE}.",
    r"SSL(?! SYSCALL| connection has been closed)|certificate|private key": (
        "Check the server's certificate, and name its authority's file as sslrootcert. On a "
        "private network, sslmode=prefer does without."
    ),
}
_PREAMBLE = re.compile(r"(?:.*?(?:connection (?:failed|is bad|to server .*? failed)|FATAL): +)*")


class Connection(psycopg.Connection[TupleRow]):
    """A connection that gives up on a server which has stopped answering."""

    timeout: float | None = None  # seconds of silence

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._with_timeout(gen), *args, **kwargs)

    def _with_timeout(self, exchange: PQGen[T]) -> PQGen[T]:
        """Relay an exchange with the server. psycopg wakes it regularly, with nothing ready."""
        last_heard = time.monotonic()
        try:
            awaited = next(exchange)
            while True:
                if ready := (yield awaited):
                    last_heard = time.monotonic()
                elif self.timeout and time.monotonic() - last_heard > self.timeout:
                    self.close()  # A late answer would be taken for the next statement's.
                    raise ConnectionTimeout
                awaited = exchange.send(ready)
        except StopIteration as finished:
            result: T = finished.value
            return result

    def __del__(self, *_: object) -> None:
        """Drop it without a warning. libpq then closes it, but not in a forked child."""


class _TextDumper(Dumper):
    """Escapes NUL, which PostgreSQL's text cannot hold, so that it sorts as the original does."""

    def dump(self, obj: str) -> bytes:
        return obj.replace("\1", "\1\2").replace("\0", "\1\1").encode()


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        return text.replace("\1\1", "\0").replace("\1\2", "\1") if "\1" in text else text


def connect(address: Address) -> Connection:
    """Open a connection on which the caller begins its own transactions."""
    settings: dict[str, Any] = address.settings | {"client_encoding": "UTF8"}
    try:
        connection = Connection.connect(autocommit=True, prepare_threshold=None, **settings)
    except (psycopg.Error, UnicodeError) as error:  # The latter is for a malformed host name.
        raise explain(address, error) from None
    if connection.info.parameter_status("server_encoding") not in ("UTF8", "SQL_ASCII"):
        connection.close()
        raise InputError(
            f"Not every language fits in {address}. Make one with `createdb --encoding UTF8`."
        )
    connection.timeout = address.connect_timeout
    connection.adapters.register_dumper(str, _TextDumper)
    connection.adapters.register_loader("text", _TextLoader)
    return connection


def has_tables(address: Address) -> bool:
    try:
        with closing(connect(address)) as connection:
            return connection.execute("SELECT to_regclass('curation')").fetchone() != (None,)
    except psycopg.Error as error:
        raise explain(address, error) from None


def explain(address: Address, error: BaseException) -> RejoinderError:
    """Turn the driver's error into one with a cause and a remedy."""
    if isinstance(error, ConnectionTimeout):
        reason, remedy = "it does not answer", _UNREACHABLE
    elif isinstance(error, psycopg.Error) and (state := error.sqlstate):
        reason = error.diag.message_primary or state  # The details may quote a customer.
        remedy = _REMEDIES.get(state) or _REMEDIES.get(state[:2]) or "See the database's log."
    else:
        reason, remedy = _connection_failure(str(error))
    kind = BusyError if isinstance(error, LockNotAvailable) else RejoinderError
    return kind(f"Cannot use {address}: {reason.rstrip('.')}. {remedy}")


def _connection_failure(message: str) -> tuple[str, str]:
    """Return a reason and a remedy. The message has a line for each address that was tried."""
    reasons = [_PREAMBLE.sub("", line, count=1) for line in message.split("\n")]
    for pattern, remedy in _CONNECTION_REMEDIES.items():
        for reason in reasons:
            if re.search(pattern, reason):
                return reason, remedy
    return reasons[0], _UNREACHABLE
