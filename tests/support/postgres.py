"""A real PostgreSQL, on a free loopback port and in a temporary folder."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest

from rejoinder.store.backend import Address
from support.serving import eventually

PASSWORD = "open/ses@me?#42"
_PATIENT = "connect_timeout=600"  # No test may fail because the machine is busy.
_SETTINGS = """
listen_addresses = '127.0.0.1'
port = {port}
unix_socket_directories = '{folder}'
shared_buffers = 16MB
max_connections = 300
autovacuum = off
fsync = off
"""


def programs():
    """Return the folder of the newest server's programs, if there is one."""
    debians = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    found = max(debians, key=lambda path: float(path.parts[-3]), default=shutil.which("initdb"))
    return found and Path(found).parent


class Cluster:
    """The user `team` is no superuser. Over TCP it needs the password."""

    def __init__(self, folder):
        self.folder, self.data, self._numbers = folder, folder / "data", itertools.count()
        # PostgreSQL refuses to run as root.
        self._owner = {"user": "nobody"} if os.geteuid() == 0 else {}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.give(folder)
        # The default collation does not sort by bytes, as on most real servers.
        locale = "--locale=C", "--locale-provider=icu", "--icu-locale=en", "--encoding=UTF8"
        signing_in = "--username=admin", "--auth-local=trust", "--auth-host=scram-sha-256"
        self.run("initdb", "--no-sync", *locale, *signing_in)
        self.configure(_SETTINGS.format(port=self.port, folder=folder))

    def give(self, path):
        if self._owner:
            shutil.chown(path, **self._owner)

    def configure(self, settings):
        with (self.data / "postgresql.conf").open("a") as file:
            file.write(settings)

    def set(self, name, value):
        self.configure(f"{name} = {value}\n")
        self.run("pg_ctl", "reload")
        eventually(lambda: self.admin(f"SHOW {name}") == [(value,)])

    def run(self, program, *arguments, check=True):
        command = [programs() / program, "-D", self.data, *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, **self._owner)
        assert not (check and done.returncode), done.stderr.decode()

    def start(self):
        self.run("pg_ctl", "start", "--wait", "--timeout=600", "--log", self.folder / "log")

    def crash(self, check=True):
        self.run("pg_ctl", "stop", "--wait", "--timeout=600", "--mode=immediate", check=check)

    def admin(self, statement):
        url = f"postgresql://admin@/postgres?host={self.folder}&port={self.port}&{_PATIENT}"
        return query(url, statement)

    def fresh(self, *, over_tcp=False):
        """Return the URL of an empty schema. A Unix socket spares the cost of signing in."""
        schema = f"test_{next(self._numbers)}"
        self.admin(f"CREATE SCHEMA {schema} AUTHORIZATION team")
        own = f"postgres?options=-csearch_path%3D{schema}&{_PATIENT}"
        if over_tcp:
            return f"postgres://team:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}/{own}"
        return f"postgresql://team@/{own}&host={self.folder}&port={self.port}"


def query(url, statement):
    from rejoinder.store import driver  # The other tests run without psycopg.

    with closing(driver.connect(Address.parse(url))) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


def stored_bytes(workspace):
    """Return its files, and in PostgreSQL those of its tables, indexes and long values."""
    if not (given := workspace._folder.address):
        return b"".join(p.read_bytes() for p in workspace.path.rglob("*") if p.is_file())
    files = [p for p in workspace.path.rglob("*") if p.is_file()]
    admin = given.url.replace("team@", "admin@")
    query(admin, "CHECKPOINT")
    paths = query(
        admin,
        """WITH own AS (SELECT * FROM pg_class WHERE relnamespace = current_schema()::regnamespace)
        SELECT pg_relation_filepath(oid) FROM own
        UNION SELECT pg_relation_filepath(reltoastrelid) FROM own""",
    )
    files += [Path(given.settings["host"], "data", path) for (path,) in paths if path]
    return b"".join(file.read_bytes() for file in files)


@contextmanager
def running():
    if not programs():
        reason = "It needs PostgreSQL: apt-get install postgresql."
        pytest.skip(reason)
    with tempfile.TemporaryDirectory(prefix="postgres-", dir="/tmp") as folder:
        cluster = Cluster(Path(folder))
        try:
            cluster.start()
            cluster.admin(f"CREATE USER team PASSWORD '{PASSWORD}'")
            yield cluster
        finally:
            cluster.crash(check=False)
