"""Which database a workspace uses: the SQLite file in its folder, or PostgreSQL at a URL.

libpq reads the URL, the PG* variables and the service file. This module adds safer defaults. No
message quotes the URL, since it may hold a password.

A folder that uses PostgreSQL says so in a marker file. Otherwise an unset variable would bring back
a stale or empty SQLite file, and with it blocked replies and revoked tokens.
"""

import os
import re
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Self
from urllib.parse import quote, unquote

from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.network import is_loopback

VARIABLE = "REJOINDER_DATABASE_URL"
SQLITE_FILE = "rejoinder.db"
POSTGRES_MARKER = "postgresql.txt"
LOCK_TIMEOUT = 30  # seconds that a writer waits for another

# A password with a bare / or ? would be split, and its parts shown as a host or a database.
_URL = re.compile(
    r"postgres(?:ql)?(?:\+\w+)?://(?:(?P<login>[^][/?#]*)@)?(?P<path>[^@?#]*)\??(?P<query>[^@#]*)",
    re.IGNORECASE,
)
_URL_FORM = (
    "Write it as postgresql://USER:PASSWORD@HOST:PORT/NAME?SETTING=VALUE, with psql's settings, "
    "and with any of @ / ? # [ ] % in a user or a password percent-encoded."
)
_DEFAULTS = {
    "port": "5432",
    "application_name": "rejoinder",
    "connect_timeout": "4",
    "max_staleness": "300",  # ours, not libpq's
    # A peer that vanishes is given up within a minute, however long a statement may take.
    "keepalives_idle": "20",
    "keepalives_interval": "10",
    "keepalives_count": "3",
}
_MAX_VALUES = {"port": 65535, "connect_timeout": 3600, "max_staleness": 7 * 24 * 3600}
_SSL_MODES = "disable", "allow", "prefer", "require", "verify-ca", "verify-full"
_MIN_LIBPQ = 160000  # the first with sslrootcert=system


@dataclass(frozen=True)
class Address:
    """A PostgreSQL database, and how to connect to it."""

    url: str = field(repr=False)
    settings: dict[str, str] = field(repr=False, hash=False)  # libpq's
    max_staleness: int  # seconds for which what was last read may answer
    lock_timeout: float = LOCK_TIMEOUT

    @classmethod
    def parse(cls, url: str) -> Self:
        uri, staleness = _libpq_uri(url)
        settings = _DEFAULTS | _with_verified_tls(uri)
        if staleness := staleness or os.environ.get("REJOINDER_MAX_STALENESS", ""):
            settings["max_staleness"] = staleness
        _validate(settings)
        if not int(settings["connect_timeout"]):
            settings["connect_timeout"] = _DEFAULTS["connect_timeout"]
        return cls(url, settings, int(settings.pop("max_staleness")))

    @property
    def connect_timeout(self) -> int:
        return int(self.settings["connect_timeout"])

    def __str__(self) -> str:
        own = self.settings
        host = own.get("host") or own.get("hostaddr") or "this machine"
        return f"the PostgreSQL database {own['dbname']} on {host} port {own['port']}"


def _libpq_uri(url: str) -> tuple[str, str]:
    """Return the URL in libpq's strict form, and the `max_staleness` that was taken out of it."""
    if not (parts := _URL.fullmatch(url.strip())):
        raise InputError(f"The database's URL is not one of PostgreSQL's. {_URL_FORM}")

    def encoded(text: str) -> str:
        return quote(unquote(text), safe="", errors="replace")

    login = ":".join(map(encoded, parts["login"].split(":", 1))) + "@" if parts["login"] else ""
    given = dict(pair.partition("=")[::2] for pair in parts["query"].split("&") if pair)
    staleness = given.pop("max_staleness", "")
    query = "&".join(f"{name}={encoded(value)}" for name, value in given.items())
    return f"postgresql://{login}{parts['path']}?{query}", staleness


def _with_verified_tls(uri: str) -> dict[str, str]:
    """Return libpq's settings, but verify another machine unless the user chose an sslmode."""
    settings = {"sslmode": "prefer"} | _resolve(uri)
    addresses, names = (settings.get(key, "").split(",") for key in ("hostaddr", "host"))
    hosts = [address or name for address, name in zip_longest(addresses, names, fillvalue="")]
    if not all(host[:1] in ("", "/", "@") or is_loopback(host) for host in hosts):
        # This root turns libpq's default into verify-full, and leaves a mode that was chosen.
        settings["sslmode"] = _resolve(uri, sslrootcert="system").get("sslmode", "verify-full")
    if root := settings.get("sslrootcert", ""):
        settings["sslrootcert"] = os.path.expanduser(root)  # noqa: PTH111
    if settings["sslmode"] == "verify-full" and root in ("", "system"):
        import ssl  # The OpenSSL inside psycopg's wheel may not find the system's certificates.

        settings["sslrootcert"] = ssl.get_default_verify_paths().cafile or "system"
    return settings


def _resolve(uri: str, **overrides: str) -> dict[str, str]:
    """Return the settings that libpq would connect with, from all its sources."""
    missing = InputError("PostgreSQL needs an extra. In the clone, run: pip install '.[postgres]'")
    try:
        from psycopg import Error, conninfo, pq
    except ImportError:
        raise missing from None
    if pq.version() < _MIN_LIBPQ:
        raise missing
    try:
        given = {k: str(v) for k, v in conninfo.conninfo_to_dict(uri, **overrides).items() if v}
        # libpq merges its sources only to connect. An invalid value stops it before any socket.
        invalid = conninfo.make_conninfo(**given | {"gssencmode": "-"})
        probe = pq.PGconn.connect_start(invalid.encode())
        found = {own.keyword.decode(): own.val.decode() for own in probe.info if own.val}
    except (Error, UnicodeError):
        raise InputError(f"The database's URL has an unknown part. {_URL_FORM}") from None
    if not found.pop("gssencmode", None) or "dbname" not in found:
        reason = probe.error_message.decode(errors="replace").strip()
        raise InputError(f"The database's settings are incomplete: {reason}. {_URL_FORM}")
    return found | given


def _validate(settings: dict[str, str]) -> None:
    """Refuse the values that libpq would quote in an error, since one may be a stray password."""
    if settings["sslmode"] not in _SSL_MODES:
        raise InputError(f"The database's sslmode must be one of {', '.join(_SSL_MODES)}.")
    for name, limit in _MAX_VALUES.items():
        values = filter(None, settings[name].split(",")) if name == "port" else [settings[name]]
        if not all(re.fullmatch(r"[0-9]{1,9}", text) and int(text) <= limit for text in values):
            raise InputError(f"The database's {name} must be a whole number up to {limit}.")


def uses_postgres(folder: Path) -> bool:
    return (folder / POSTGRES_MARKER).is_file()


def mark_as_postgres(folder: Path, address: Address) -> None:
    if not uses_postgres(folder):
        text = f"This workspace was set up with {address}. Give its URL as ${VARIABLE}.\n"
        (folder / POSTGRES_MARKER).write_text(text, encoding="utf-8", errors="replace")


def remove_unused_sqlite(folder: Path) -> None:
    """Delete the SQLite database and its logs, if the folder has moved to PostgreSQL."""
    if uses_postgres(folder):
        for suffix in ("-wal", "-shm", "-journal", ""):
            (folder / f"{SQLITE_FILE}{suffix}").unlink(missing_ok=True)


def check_sqlite(folder: Path) -> None:
    """Refuse to use SQLite in a folder that uses PostgreSQL."""
    if uses_postgres(folder):
        raise InputError(
            f"The workspace in {folder} keeps its data in PostgreSQL. Set ${VARIABLE} to the "
            f"database that {POSTGRES_MARKER} names, and restart any server."
        )


def check_postgres(folder: Path) -> None:
    """Refuse to use PostgreSQL in a folder that uses SQLite."""
    if not uses_postgres(folder) and (folder / SQLITE_FILE).is_file():
        raise InputError(
            f"The workspace in {folder} keeps its data in SQLite, yet a PostgreSQL URL is given. "
            f"Move it there with `rejoinder copy-database`, or unset ${VARIABLE}."
        )


def wrong_database(folder: Path, address: Address) -> InputError:
    return InputError(
        f"The workspace in {folder} has its data in PostgreSQL, but {address} is empty. Check "
        f"${VARIABLE} against {POSTGRES_MARKER}, or delete that file to start afresh."
    )


def unusable_file(path: Path, cause: BaseException | None) -> RejoinderError:
    return RejoinderError(
        f"Cannot use {path}: {cause}. Check the disk and the file's permissions, or restore it "
        "from a backup."
    )
