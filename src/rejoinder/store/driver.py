"""Connecting to PostgreSQL through pg8000, and explaining its errors."""

import socket
import ssl
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from rejoinder.core.errors import BusyError, InputError, RejoinderError
from rejoinder.store.address import VARIABLE, Address

try:
    import pg8000
except ImportError:
    raise InputError(
        "PostgreSQL needs an extra. In the clone, run: pip install '.[postgres]'"
    ) from None

Connection = Any  # pg8000 has no types.
Error: type[Exception] = pg8000.Error
NO_TABLE, LOCKED = "42P01", "55P03"

_TEXT = 25  # PostgreSQL's number for the type
_UNREACHABLE = "Check that it is running and can be reached from here, then try again."
_REMEDIES = {  # by SQLSTATE, or its class
    LOCKED: "Another command is writing to it; try again when that has finished.",
    "54000": "It takes ids of up to 2,600 bytes; shorten the longer ones.",
    "3D000": f"Make it with `createdb`, or correct ${VARIABLE}.",
    "3F000": "Make the schema, or let the user create tables in it.",
    "42501": "The user must own Rejoinder's tables, and be allowed to create them.",
    "25006": "It is read-only; name the primary server.",
    "28": f"Check the user and the password in ${VARIABLE} or $PGPASSWORD.",
    "08": _UNREACHABLE,
    "57": _UNREACHABLE,
}
# A peer that vanishes is given up within a minute, however long a statement may take.
_TCP = {"TCP_NODELAY": 1, "TCP_KEEPIDLE": 20, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


def connect(address: Address) -> Connection:
    """The caller begins its own transactions. An answer may take `connect_timeout` seconds."""
    is_local = address.host.startswith("/")
    options = {"options": address.options} if address.options else {}
    tls = False if is_local else _tls(address)
    try:
        connection = pg8000.connect(
            address.user,
            address.host,
            address.dbname,
            address.port,
            address.password,
            unix_sock=f"{address.host}/.s.PGSQL.{address.port}" if is_local else None,
            ssl_context=tls,
            timeout=address.connect_timeout,
            application_name=address.application_name,
            startup_params={"client_encoding": "UTF8"} | options,
        )
    except Exception as error:  # Whatever else listens there can make the driver raise anything.
        raise explained(address, error) from None
    if connection.parameter_statuses.get("server_encoding") not in ("UTF8", "SQL_ASCII"):
        close(connection)
        raise InputError(
            f"Not every language fits in {address}. Make one with `createdb --encoding UTF8`."
        )
    for name, value in () if is_local else _TCP.items():
        if hasattr(socket, name):
            connection._usock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    connection.autocommit = True
    connection.register_out_adapter(str, _without_nul)
    connection.register_in_adapter(_TEXT, _with_nul)
    return connection


def wait_for_answers(connection: Connection, seconds: float | None) -> None:
    if connection._usock:  # The driver has no public way to change this.
        with suppress(OSError):
            connection._usock.settimeout(seconds)


def close(connection: Connection) -> None:
    with suppress(Error, OSError):
        connection.close()


def has_tables(address: Address) -> bool:
    connection = connect(address)
    try:
        return connection.run("SELECT to_regclass('curation')")[0][0] is not None
    except Error as error:
        raise explained(address, error) from None
    finally:
        close(connection)


def code(error: BaseException | None) -> str:
    """Return the SQLSTATE, if it was the server that refused."""
    fields = error.args[0] if error and error.args else None
    return str(fields.get("C", "")) if isinstance(fields, dict) else ""


def explained(address: Address, error: BaseException) -> RejoinderError:
    cause, remedy = error.__cause__ or error, _UNREACHABLE
    if state := code(error):
        reason = error.args[0].get("M")  # Its details may quote a customer.
        remedy = _REMEDIES.get(state) or _REMEDIES.get(state[:2]) or "See the database's log."
    elif isinstance(cause, ssl.SSLError) or "refuses SSL" in str(cause):
        reason = getattr(cause, "verify_message", "no TLS connection could be made")
        remedy = (
            "Check the server's certificate, and name its authority's file as sslrootcert. On a "
            "private network, sslmode=prefer does without."
        )
    elif isinstance(cause, TimeoutError):
        reason = "it does not answer"
    elif isinstance(cause, OSError | Error):
        reason = getattr(cause, "strerror", None) or "the connection was lost"
    else:
        reason, remedy = "signing in failed", f"Check ${VARIABLE} and $PGPASSWORD."
    kind = BusyError if state == LOCKED else RejoinderError
    return kind(f"Cannot use {address}: {str(reason).rstrip('.')}. {remedy}")


@cache
def _tls(address: Address) -> ssl.SSLContext | bool | None:
    if address.sslmode == "disable":
        return False
    if address.sslmode in ("allow", "prefer") and not address.sslcert:
        return None  # The driver then tries TLS, and goes on without.
    context, root = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), address.sslrootcert
    context.check_hostname = address.sslmode == "verify-full" or root == "system"
    try:
        if root and root != "system":
            context.load_verify_locations(Path(root).expanduser())
        elif root or address.sslmode == "verify-full":
            context.load_default_certs()
        elif address.sslmode == "verify-ca":  # Any public authority would vouch for anyone.
            raise InputError("sslmode=verify-ca needs sslrootcert. Add it, or use verify-full.")
        else:
            context.verify_mode = ssl.CERT_NONE
        if address.sslcert:
            context.load_cert_chain(address.sslcert, address.sslkey, password="")
    except OSError as error:
        raise InputError(
            f"The files of sslrootcert, sslcert or sslkey cannot be read: {error.strerror}. "
            "Name files in PEM format, with no passphrase."
        ) from None
    return context


def _without_nul(text: str) -> str:
    """PostgreSQL's text cannot hold NUL. This spelling of it sorts as the original does."""
    return text.replace("\1", "\1\2").replace("\0", "\1\1")


def _with_nul(text: str) -> str:
    return text.replace("\1\1", "\0").replace("\1\2", "\1") if "\1" in text else text
