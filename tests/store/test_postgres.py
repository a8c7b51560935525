"""PostgreSQL's own matters: signing in, timeouts, copying, and which folder goes with it."""

import json
import os
import re
import socket
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import psycopg
import pytest
import sqlalchemy as sa
from support.helpers import chat, invoke, texts
from support.postgres import PASSWORD, query, stored_bytes
from support.serving import eventually

from rejoinder import InputError, RejoinderError, Workspace
from rejoinder.core.progress import unwatched
from rejoinder.store import conversations as stored
from rejoinder.store import driver, postgres, tables
from rejoinder.store.backend import Address
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.forgetting import Target, forget
from rejoinder.workspace.served import ServedWorkspace

WRAP, ASKED = "Gift wrapping costs nothing: tick the gift box at checkout.", "Gift wrapping?"


@pytest.fixture
def url(cluster):
    return cluster.fresh()


@pytest.fixture
def used(empty):
    """A SQLite workspace, with gaps among its positions."""
    empty.conversations.add(*(chat(f"Hi {i}", "Hello", id=f"c\0{i}") for i in range(1200)))
    key = empty.templates.add(WRAP).id
    for id in "abcd":
        empty.feedback(chat(ASKED, id=id, outcome="used", suggestion=key))
    empty.forget(conversation="a")
    empty.tokens.add("Ana")
    return empty


def rows(workspace):
    with workspace._folder.database().reading() as connection:
        return {
            table.name: connection.execute(table.select().order_by(*table.primary_key)).all()
            for table in tables.metadata.sorted_tables
        }


def test_the_password_is_checked_and_never_shown_or_kept(cluster, tmp_path, monkeypatch):
    right = cluster.fresh(over_tcp=True)
    bare = "postgres://team@" + right.partition("@")[2]
    for wrong in (bare.replace("@", ":not-ses@", 1), bare):
        monkeypatch.setenv("REJOINDER_DATABASE_URL", wrong)
        done = invoke("-w", tmp_path / "w", "tokens", "add", "Ana")
        assert (done.returncode, "PGPASSWORD" in done.stderr) == (1, True)
        assert "not-ses" not in done.stderr
    assert not (tmp_path / "w").exists()
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    for workspace in (Workspace(tmp_path / "w"), Workspace(tmp_path / "w2", database=right)):
        workspace.conversations.add(chat("Hi"))
        kept = "".join(path.read_text() for path in workspace.path.iterdir())
        assert not re.search("ses(@|%40)me", f"{kept} {workspace.status()} {vars(workspace)}")


def test_the_password_may_be_in_pgpass(cluster, tmp_path, monkeypatch):
    bare = "postgres://team@" + cluster.fresh(over_tcp=True).partition("@")[2]
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("PGPASSWORD", "PGPASSFILE"):
        monkeypatch.delenv(name, raising=False)
    (passwords := tmp_path / ".pgpass").touch(0o600)
    passwords.write_text(f"127.0.0.1:{cluster.port}:*:team:not-sesame\n")
    with pytest.raises(RejoinderError, match=r"authentication failed.*\.pgpass") as refusal:
        Workspace(tmp_path / "w", database=bare).tokens.add("Ana")
    assert "sesame" not in str(refusal.value)
    passwords.write_text(f"127.0.0.1:{cluster.port}:*:team:{PASSWORD}\n")
    assert Workspace(tmp_path / "w", database=bare).tokens.add("Ana").name == "Ana"


def test_a_missing_database_or_server_is_explained(cluster, url, tmp_path):
    for wrong, message in [
        (url.replace("/postgres?", "/desk?"), r': database "desk" does not exist\. .*createdb'),
        (url.replace(str(cluster.folder), str(tmp_path)), r": No such file.*is running"),
    ]:
        with pytest.raises(RejoinderError, match=message):
            Workspace(tmp_path, database=wrong).tokens.add("Ana")


def test_tls_is_held_to_its_mode(cluster, tmp_path, monkeypatch):
    def connects(settings, host="127.0.0.1"):
        url = f"{plain.replace('127.0.0.1', host)}&{settings}"
        try:
            return query(url, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")[0][0]
        except RejoinderError as error:
            assert "sslmode" in str(error)
            return None

    def certificate(folder):
        key, own = folder / "server.key", folder / "server.crt"
        command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
        names = "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"
        subprocess.run([*command.split(), *names, "-keyout", key, "-out", own], check=True)
        cluster.give(key)
        return own

    plain, own, other = cluster.fresh(over_tcp=True), *map(certificate, (cluster.data, tmp_path))
    assert (connects("sslmode=prefer"), connects("sslmode=require")) == (False, None)
    cluster.set("ssl", "on")
    assert connects("sslmode=require")
    assert connects("sslmode=disable") is False
    assert connects(f"sslmode=verify-full&sslrootcert={own}")
    assert connects(f"sslmode=verify-ca&sslrootcert={own}", "localhost")
    assert connects(f"sslmode=verify-full&sslrootcert={own}", "localhost") is None
    assert connects(f"sslmode=verify-full&sslrootcert={other}") is None
    assert connects("sslmode=verify-full") is None
    monkeypatch.setenv("SSL_CERT_FILE", str(own))  # It is now one of the system's.
    assert connects("sslmode=verify-full")
    assert connects("sslrootcert=system")
    cluster.set("ssl", "off")


@pytest.mark.slow
def test_a_database_that_never_answers_is_given_up(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"postgres://a@127.0.0.1:{mute.getsockname()[1]}?connect_timeout=1&sslmode=disable"
        with pytest.raises(RejoinderError, match="does not answer"):
            Workspace(tmp_path, database=url).tokens.add("Ana")


def test_a_database_that_stops_answering_is_given_up(url):
    with closing(driver.connect(Address.parse(url))) as connection:
        connection.timeout = 0.1
        with pytest.raises(psycopg.errors.ConnectionTimeout):
            connection.execute("SELECT pg_sleep(5)")
        assert connection.closed


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_leaves_its_parents_connection_open(url):
    connection = driver.connect(Address.parse(url))
    if not (child := os.fork()):
        del connection
        os._exit(0)
    os.waitpid(child, 0)
    assert connection.execute("SELECT 1").fetchall() == [(1,)]


def test_racing_first_uses_all_succeed(url, tmp_path):
    together = threading.Barrier(4)

    def add(name):
        together.wait()
        Workspace(tmp_path, database=url).tokens.add(name)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add, "abcd"))
    assert query(url, "SELECT count(*) FROM tokens UNION ALL SELECT count(*) FROM curation") == [
        (4,),
        (1,),
    ]


def test_a_write_is_flushed_even_if_the_server_would_not(url, tmp_path):
    lax = url.replace("options=", "options=-csynchronous_commit%3Doff%20")
    with Workspace(tmp_path, database=lax)._folder.database(create=True).writing() as connection:
        assert connection.scalar(sa.text("SHOW synchronous_commit")) == "on"
    assert query(lax, "SHOW synchronous_commit") == [("off",)]


def test_another_programs_tables_are_left_alone(url, tmp_path):
    query(url, "CREATE TABLE templates (id text)")
    with pytest.raises(InputError, match="Another program's table, templates"):
        Workspace(tmp_path, database=url).tokens.add("Ana")


def test_an_id_too_long_for_an_index_is_explained(url, tmp_path):
    with pytest.raises(RejoinderError, match="shorten"):
        Workspace(tmp_path, database=url).conversations.add(chat("Hi", id=os.urandom(3000).hex()))


def test_a_folder_opens_with_its_own_database_only(cluster, url, tmp_path):
    Workspace(tmp_path / "pg", database=url).templates.add(WRAP)
    Workspace(tmp_path / "sqlite").templates.add(WRAP)
    for name, database, message in [
        ("pg", None, "in PostgreSQL. Set"),
        ("pg", cluster.fresh(), "is empty"),
        ("sqlite", url, "copy-database"),
    ]:
        workspace = Workspace(tmp_path / name, database=database)
        with pytest.raises(InputError, match=message):
            workspace.suggest(ASKED)
        with pytest.raises(InputError, match=message):
            workspace.tokens.add("Ana")
    assert not (tmp_path / "pg/rejoinder.db").exists()


def test_a_copy_has_every_row_and_goes_on_from_there(used, url, monkeypatch):
    before = rows(used)
    monkeypatch.setenv("REJOINDER_DATABASE_URL", url)
    summary = json.loads(invoke("-w", used.path, "copy-database", "--json").stdout)
    assert summary["rows"] == {name: len(own) for name, own in before.items()}
    moved = Workspace(used.path)
    assert rows(moved) == before
    (best,) = moved.suggest(ASKED, True)
    # In other words, or within the second it would be taken for the forgotten conversation.
    moved.feedback(chat("Is wrapping free?", id="e", outcome="used", suggestion=best.id))
    moved.conversations.add(chat("Hi", id="new"))
    assert [row.position for row in rows(moved)["feedback"]] == [2, 3, 4, 5]
    with pytest.raises(InputError, match="in PostgreSQL"):
        used.tokens.add("Ben")
    with pytest.raises(InputError, match="already"):
        moved.copy_database()


def test_a_write_that_waited_for_the_copy_is_refused_not_lost(empty, url):
    opened = empty._folder.database(create=True)
    empty.copy_database(url)
    with pytest.raises(InputError, match="in PostgreSQL"), opened.writing():
        pass
    assert not [*empty.path.glob("rejoinder.db*")]


def test_a_copy_leaves_no_original_in_files_or_in_use(empty, url):
    empty.templates.add(WRAP)
    assert texts(empty.suggest(ASKED, True)) == [WRAP]  # It now has the database open.
    empty.conversations.add(chat("My theremin broke", id="a"))
    assert b"theremin" in (empty.path / "rejoinder.db-wal").read_bytes()
    Workspace(empty.path).copy_database(url)
    (moved := Workspace(empty.path, database=url)).forget(conversation="a")
    assert b"theremin" not in stored_bytes(moved)
    with pytest.raises(InputError, match="in PostgreSQL"):
        empty.suggest(ASKED)


def test_a_database_from_before_sessions_suggests_without_a_write_first(url, tmp_path):
    Workspace(tmp_path / "old", database=url).templates.add(WRAP)
    query(url, "DROP TABLE sessions")
    query(url, "DELETE FROM migrations WHERE name = 'create_sessions'")
    workspace = Workspace((tmp_path / "old").rename(tmp_path / "new"), database=url)
    assert texts(workspace.suggest(ASKED, True)) == [WRAP]


def test_what_was_last_read_answers_only_until_it_is_stale(url, tmp_path):
    hasty = Workspace(tmp_path, database=f"{url}&max_staleness=0")
    patient = ServedWorkspace(tmp_path, database=url)
    hasty.templates.add(WRAP)
    assert texts(hasty.suggest(ASKED, True)) == texts(patient.suggest(ASKED, True)) == [WRAP]
    query(url, "ALTER TABLE curation RENAME TO away")
    eventually(lambda: patient.outage() and hasty._folder.reader().outage())
    assert texts(patient.suggest(ASKED, True)) == [WRAP]
    for ask in (lambda: hasty.suggest(ASKED), hasty.tokens.exist):
        with pytest.raises(RejoinderError, match="too old"):
            ask()
    query(url, "ALTER TABLE away RENAME TO curation")
    eventually(lambda: not hasty._folder.reader().outage())
    assert texts(hasty.suggest(ASKED, True)) == [WRAP]


def test_a_target_in_use_is_refused(empty, url, tmp_path):
    Workspace(tmp_path / "other", database=url).tokens.add("Ben")
    empty.tokens.add("Ana")
    with pytest.raises(InputError, match="already"):
        empty.copy_database(url)
    assert (query(url, "SELECT name FROM tokens"), len(empty.tokens.list())) == ([("Ben",)], 1)


def test_a_copy_that_differs_is_undone(empty, url):
    empty.conversations.add(chat("Hi"))
    empty.tokens.add("Ana")
    with closing(sqlite3.connect(empty.path / "rejoinder.db")) as database, database:
        database.execute("UPDATE tokens SET role = x'00ff'")  # SQLite lets any type in.
    with pytest.raises(RejoinderError, match="tokens differs"):
        empty.copy_database(url)
    with postgres.Postgres(Address.parse(url)).reading() as connection:
        assert postgres.is_empty(connection)
    assert empty.status().conversations == 1


def test_forgetting_admits_what_an_older_reader_holds_back(cluster, url, tmp_path):
    workspace = Workspace(tmp_path, database=url)
    workspace.conversations.add(chat("My theremin broke", id="a"), chat("Hi", id="b"))
    cluster.admin("ANALYZE")
    assert (
        cluster.admin("SELECT 1 FROM pg_stats WHERE histogram_bounds::text ~ 'My theremin b'") == []
    )
    hasty = Folder(tmp_path, replace(Address.parse(url), lock_timeout=0))
    with hasty.database().reading() as connection:
        stored.count(connection)
        with pytest.raises(RejoinderError, match="may remain"):
            forget(hasty, Target("conversation", "a"), unwatched, retrain=True, was_resumed=False)
    assert b"theremin" in stored_bytes(workspace)
    assert workspace.forget(conversation="a").resumed
    assert b"theremin" not in stored_bytes(workspace)


def test_suggesting_asks_the_database_nothing(url, tmp_path):
    workspace = Workspace(tmp_path, database=url)
    workspace.templates.add(WRAP)
    workspace.suggest(ASKED)
    with workspace._folder.database().writing() as connection:
        connection.exec_driver_sql("LOCK TABLE curation, templates, precedents, tokens")
        assert texts(workspace.suggest(ASKED, True)) == [WRAP]
        assert not workspace.tokens.exist()
