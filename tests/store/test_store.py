import subprocess
import sys

import pytest
import sqlalchemy as sa
from support.helpers import chat, conversations, numbered, on_both, texts, trained, write

from rejoinder import InputError, RejoinderError, Workspace
from rejoinder.sample import invent_history
from rejoinder.store import conversations as stored
from rejoinder.store import migrations, tables

HELLO = [chat("Hi", "Hello there")] * 4
MORNING = [chat("Hi", "Good morning", id=f"m{i}") for i in range(12)]


@on_both
def test_export_gives_back_what_was_imported(empty, tmp_path):
    records = invent_history(30)
    assert empty.import_files(write(tmp_path / "a.jsonl", records[::-1])).added == 30
    assert list(empty.export()) == records


@on_both
def test_importing_again_changes_nothing_even_without_ids(empty, tmp_path):
    path = write(tmp_path / "a.jsonl", [chat("Hi", "Hello"), chat("Hi", "Hello"), chat("Bye")])
    assert empty.import_files(path).added == 3
    before = list(empty.export())
    assert empty.import_files(path).unchanged == 3
    assert list(empty.export()) == before


@on_both
def test_a_longer_conversation_replaces_its_earlier_self(empty, tmp_path):
    empty.import_files(write(tmp_path / "a.jsonl", [chat("Hi", id=7)]))
    assert empty.import_files(write(tmp_path / "b.jsonl", [chat("Hi", "Yes?", id=7)])).updated == 1
    assert list(empty.export()) == [chat("Hi", "Yes?", id="7")]


@on_both
def test_a_dry_run_stores_nothing(empty, tmp_path):
    path = write(tmp_path / "a.jsonl", [chat("Hi")])
    assert empty.import_files(path, dry_run=True).added == 1
    assert not empty.path.exists()
    empty.import_files(write(tmp_path / "b.jsonl", [chat("Bye")]))
    assert empty.import_files(path, dry_run=True).added == 1
    assert len(list(empty.export())) == 1


@on_both
def test_an_older_database_is_brought_up_to_date(empty, tmp_path, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(migrations, "MIGRATIONS", migrations.MIGRATIONS[:1])
        with empty._folder.database(create=True).writing() as connection:
            stored.save(connection, conversations(HELLO))
    assert empty.forget(conversation="c3").erased == 1
    assert list(empty.export()) == numbered(HELLO)[:3]


@on_both
def test_migrations_build_todays_tables(empty):
    with empty._folder.database(create=True).reading() as connection:
        for table in tables.metadata.sorted_tables:
            built = sa.inspect(connection).get_columns(table.name)
            assert [column["name"] for column in built] == table.columns.keys()


@on_both
def test_a_newer_database_is_refused(empty):
    with empty._folder.database(create=True).writing() as connection:
        connection.exec_driver_sql("INSERT INTO migrations VALUES ('from_the_future')")
    with pytest.raises(RejoinderError, match="Upgrade"):
        empty.status()


@pytest.mark.parametrize("name", ["arrays.safetensors", "model.json", "manifest.json"])
def test_a_truncated_model_is_refused_and_training_mends_it(tmp_path, name):
    workspace = trained(tmp_path, HELLO, model="bm25")
    (path,) = (workspace.path / "models/bm25").rglob(name)
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(RejoinderError, match=r"damaged.*rejoinder train"):
        workspace.suggest("Hi", model="bm25")
    workspace.train("bm25")
    assert texts(workspace.suggest("Hi", True, model="bm25")) == ["Hello there"]


def test_a_newer_model_is_refused(tmp_path):
    workspace = trained(tmp_path, HELLO, model="bm25")
    next(workspace.path.glob("models/bm25/*/manifest.json")).write_text('{"format": 99}')
    with pytest.raises(RejoinderError, match="newer Rejoinder"):
        workspace.suggest("Hi", model="bm25")


def test_an_open_workspace_takes_up_a_new_model(tmp_path):
    serving = trained(tmp_path, HELLO, model="bm25")
    assert texts(serving.suggest("Hi", True, model="bm25")) == ["Hello there"]
    trained(tmp_path, MORNING, model="bm25")
    assert texts(serving.suggest("Hi", True, model="bm25"))[0] == "Good morning"


def test_real_conversations_displace_the_sample(empty, tmp_path):
    empty.import_sample()
    assert trained(tmp_path, HELLO, model="bm25").train("bm25").conversations == len(HELLO)
    with pytest.raises(InputError, match="your own conversations"):
        empty.import_sample()


def killed(path, patch, call):
    """Run a call in a process that dies, with no clean-up at all, where `patch` puts `die`."""
    script = f"""
import itertools, os, rejoinder
def die(function, after):
    calls = itertools.count()
    return lambda *a, **k: os._exit(9) if next(calls) == after else function(*a, **k)
{patch}
rejoinder.Workspace({str(path)!r}).{call}
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    return Workspace(path)


@on_both
def test_a_killed_import_leaves_the_conversations_whole(empty, tmp_path):
    empty.import_files(write(tmp_path / "a.jsonl", numbered(HELLO)))
    path = write(tmp_path / "b.jsonl", numbered([chat("New " * 2000)] * 1500))
    patch = "import json; json.dumps = die(json.dumps, 1400)"
    assert list(killed(empty.path, patch, f"import_files({str(path)!r})").export()) == numbered(
        HELLO
    )


@pytest.mark.parametrize(("function", "after"), [("fsync", 1), ("rename", 0), ("replace", 0)])
def test_a_killed_training_leaves_the_previous_model(tmp_path, function, after):
    workspace = trained(tmp_path, HELLO, model="bm25")
    workspace.import_files(write(tmp_path / "b.jsonl", MORNING))
    patch = f"os.{function} = die(os.{function}, {after})"
    reopened = killed(workspace.path, patch, "train('bm25')")
    assert texts(reopened.suggest("Hi", True, model="bm25")) == ["Hello there"]
    reopened.train("bm25")
    assert texts(reopened.suggest("Hi", True, model="bm25"))[0] == "Good morning"
