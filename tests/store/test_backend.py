"""Reading a PostgreSQL URL. Nothing here opens a connection."""

import os
import subprocess
import sys

import pytest

from rejoinder import InputError, Workspace
from rejoinder.store.backend import Address


@pytest.fixture(autouse=True)
def without_libpq_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("postgres://ana:p%40ss+@db.example/desk", ("db.example", "5432", "desk", "ana", "p@ss+")),
        (" postgres://ana:a@b c%@db/desk\n", ("db", "5432", "desk", "ana", "a@b c%")),
        ("postgres://a@db:1,db2:2/x?sslmode=", ("db,db2", "1,2", "x", "a", "from outside")),
        ("postgresql+pg8000://ana@[::1]:6432", ("::1", "6432", "ana", "ana", "from outside")),
        ("postgresql://ana@%2Frun%2FPg/desk", ("/run/Pg", "5432", "desk", "ana", "from outside")),
        (
            "postgresql:///desk?host=/run/pg&user=a&password=b",
            ("/run/pg", "5432", "desk", "a", "b"),
        ),
    ],
)
def test_common_urls_are_read(monkeypatch, given, expected):
    monkeypatch.setenv("PGPASSWORD", "from outside")
    found = Address.parse(given).settings
    assert tuple(found[name] for name in ("host", "port", "dbname", "user", "password")) == expected


@pytest.mark.parametrize(
    "given",
    [
        "mysql://ana:sesame@db/desk",
        "host=db password=sesame",
        "postgres://ana:sesame/x@db/desk",
        "postgres://ana:12/sesame@db/desk",
        "postgres://ana:12?sesame@db/desk",
        "postgres://ana:12#sesame@db/desk",
        "postgres://ana:[sesame@db/desk",
        "postgres://db/desk?password=open&sesame",
        "postgres://ana:sesame",
        "postgres://db/desk?password=sesame%00",
        "postgres://db/desk?max_staleness=sesame",
        "postgres://db/desk?sslmode=sesame",
        "postgres://db/desk?connect_timeout=sesame",
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(tmp_path, given):
    with pytest.raises(InputError, match="database's") as refusal:
        Workspace(tmp_path, database=given)
    assert "sesame" not in str(refusal.value)


@pytest.mark.parametrize(
    ("target", "mode"),
    [
        ("db.example/desk", "verify-full"),
        ("192.0.2.1/desk?sslrootcert=own.pem", "verify-full"),
        ("localhost/desk?host=db.example", "verify-full"),
        ("db.example/desk?sslmode=require", "require"),
        ("db.example/desk?sslmode=prefer", "prefer"),
        ("localhost,db.example/desk", "verify-full"),
        ("localhost/desk?hostaddr=192.0.2.1", "verify-full"),
        ("db.example,localhost/desk?hostaddr=,127.0.0.1", "verify-full"),
        ("db.example/desk?hostaddr=127.0.0.1", "prefer"),
        ("/desk", "prefer"),
        ("localhost/desk", "prefer"),
        ("[::1]/desk", "prefer"),
        ("/desk?host=/run/pg", "prefer"),
    ],
)
def test_another_machines_certificate_is_checked_by_default(target, mode):
    assert Address.parse(f"postgres://ana@{target}").settings["sslmode"] == mode


@pytest.mark.parametrize(
    ("variables", "mode"),
    [
        ({"PGHOST": "db.example"}, "verify-full"),
        ({"PGHOSTADDR": "192.0.2.1"}, "verify-full"),
        ({"PGHOST": "db.example", "PGSSLMODE": ""}, "verify-full"),
        ({"PGHOST": "db.example", "PGSSLMODE": "prefer"}, "prefer"),
        ({"PGSERVICE": "remote"}, "verify-full"),
        ({"PGSERVICE": "remote", "PGSSLMODE": "require"}, "require"),
        ({"PGSERVICE": "private"}, "prefer"),
    ],
    ids=str,
)
def test_variables_and_the_service_file_count_as_the_url_does(
    tmp_path, monkeypatch, variables, mode
):
    services = tmp_path / "services"
    services.write_text("[remote]\nhost=db.example\n[private]\nhost=db.example\nsslmode=prefer\n")
    for name, value in (variables | {"PGSERVICEFILE": str(services)}).items():
        monkeypatch.setenv(name, value)
    assert Address.parse("postgres://ana@/desk").settings["sslmode"] == mode


def test_an_unknown_service_is_named():
    with pytest.raises(InputError, match="nowhere"):
        Address.parse("postgres://?service=nowhere")


def test_our_defaults_give_way_to_the_users(monkeypatch):
    default = Address.parse("postgres://ana@localhost?connect_timeout=0")
    assert (default.connect_timeout, default.max_staleness) == (4, 300)
    monkeypatch.setenv("PGCONNECT_TIMEOUT", "9")
    monkeypatch.setenv("REJOINDER_MAX_STALENESS", "7")
    own = Address.parse("postgres://ana@localhost?keepalives_idle=5&options=-csearch_path=a")
    assert (own.connect_timeout, own.max_staleness) == (9, 7)
    assert (own.settings["keepalives_idle"], own.settings["options"]) == ("5", "-csearch_path=a")


@pytest.mark.slow
def test_a_missing_extra_is_named(tmp_path):
    script = "import sys; sys.modules['psycopg'] = None; from rejoinder import Workspace\n"
    script += f"Workspace(database='postgres://a@/a?host={tmp_path}')"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.strip().endswith("pip install '.[postgres]'")


@pytest.mark.slow
def test_sqlite_needs_no_psycopg_and_a_suggestion_no_sqlalchemy(tmp_path):
    def run(without, call):
        script = f"import sys; sys.modules.update(dict.fromkeys({without})); import rejoinder\n"
        script += f"assert rejoinder.Workspace({str(tmp_path)!r}).{call}"
        subprocess.run([sys.executable, "-c", script], check=True)

    run(["psycopg"], "templates.add('Gift wrapping costs nothing.')")
    run(["psycopg", "sqlalchemy"], "suggest('Gift wrapping?', always=True)")
