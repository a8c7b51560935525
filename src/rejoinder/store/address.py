"""Reading a PostgreSQL URL as `psql` would. No message quotes it, since it may hold a password.

Unlike `psql`, by default it has the certificate of any other machine checked.
"""

import getpass
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from rejoinder.core.errors import InputError
from rejoinder.core.network import is_loopback

VARIABLE = "REJOINDER_DATABASE_URL"
_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_SETTINGS = {  # each with the variable that stands in for it
    "host": "PGHOST",
    "port": "PGPORT",
    "dbname": "PGDATABASE",
    "user": "PGUSER",
    "password": "PGPASSWORD",
    "sslmode": "PGSSLMODE",
    "sslrootcert": "PGSSLROOTCERT",
    "sslcert": "PGSSLCERT",
    "sslkey": "PGSSLKEY",
    "options": "PGOPTIONS",
    "application_name": "PGAPPNAME",
    "connect_timeout": "PGCONNECT_TIMEOUT",
    "max_staleness": "REJOINDER_MAX_STALENESS",
}
_SOCKETS = "/var/run/postgresql"
_SECONDS_TO_ANSWER, _MAX_SECONDS, _LAST_PORT = 4, 3600, 65535
_STALE_SECONDS, _MAX_STALE_SECONDS = 300, 7 * 24 * 3600
_SHAPE = (
    "Write it as postgresql://USER:PASSWORD@HOST:PORT/NAME, with any of @ / ? # [ ] % in a user "
    "or a password percent-encoded."
)


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    host: str  # or the folder of a Unix socket
    port: int
    dbname: str
    user: str
    connect_timeout: int
    max_staleness: int  # seconds for which what was last read may answer
    sslmode: str
    password: str = field(default="", repr=False)
    sslrootcert: str | None = None
    sslcert: str | None = None
    sslkey: str | None = None
    options: str | None = None
    application_name: str = "rejoinder"

    @classmethod
    def parse(cls, url: str) -> Self:
        usual = {name: os.environ.get(variable) for name, variable in _SETTINGS.items()}
        given = {k: v for source in (usual, _settings(url)) for k, v in source.items() if v}
        host = given.pop("host", _SOCKETS if Path(_SOCKETS).is_dir() else "localhost")
        is_local = host.startswith("/") or is_loopback(host)
        if given.setdefault("sslmode", "prefer" if is_local else "verify-full") not in _SSL_MODES:
            raise InputError(f"The database's sslmode must be one of {', '.join(_SSL_MODES)}.")
        user = given.pop("user", None) or _own_name()
        staleness = given.pop("max_staleness", str(_STALE_SECONDS))
        return cls(
            url,
            host,
            _number("port", given.pop("port", "5432"), _LAST_PORT),
            given.pop("dbname", user),
            user,
            _number("connect_timeout", given.pop("connect_timeout", "0"), _MAX_SECONDS)
            or _SECONDS_TO_ANSWER,
            _number("max_staleness", staleness, _MAX_STALE_SECONDS),
            **given,
        )

    def __str__(self) -> str:
        return f"the PostgreSQL database {self.dbname} on {self.host} port {self.port}"


def _settings(url: str) -> dict[str, str]:
    try:
        parts = urlsplit(url.strip())
        port = parts.port
    except ValueError:
        raise InputError(f"The database's URL has no usable host and port. {_SHAPE}") from None
    if parts.scheme.partition("+")[0] not in ("postgres", "postgresql"):
        raise InputError(f"The database's URL is not one of PostgreSQL's. {_SHAPE}")
    # An unencoded password would be cut in two, and its halves shown as a host and a name.
    if "@" in parts.path + parts.query or "#" in url or "\0" in unquote(url):
        raise InputError(f"The database's URL has a stray character. {_SHAPE}")
    query = dict(pair.partition("=")[::2] for pair in parts.query.split("&") if pair)
    if query.keys() - _SETTINGS.keys():
        raise InputError(
            f"The database's URL has an unknown setting. Keep to {', '.join(_SETTINGS)}."
        )
    found = {
        "host": parts.hostname,
        "port": port and str(port),
        "dbname": parts.path[1:],
        "user": parts.username,
        "password": parts.password,
    }
    return {name: unquote(value) for name, value in (found | query).items() if value}


def _number(name: str, text: str, most: int) -> int:
    if not text.isdecimal() or len(text) > len(str(most)) or int(text) > most:
        raise InputError(f"The database's {name} must be a whole number up to {most}.")
    return int(text)


def _own_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise InputError(f"The database's URL names no user. {_SHAPE}") from None
