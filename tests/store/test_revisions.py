"""An open workspace sees at its next call whatever has happened to its SQLite database."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from support.helpers import chat, texts

from rejoinder import InputError, RejoinderError, Workspace
from rejoinder.store.revisions import Revision, RevisionReader

FREE, PAID = "Gift wrapping costs nothing.", "Gift wrapping costs two euros."


@pytest.fixture
def serving(empty):
    Workspace(empty.path).templates.add(FREE)
    assert suggested(empty) == [FREE]
    return empty


def suggested(workspace):
    return texts(workspace.suggest("Gift wrapping?", always=True))


def change(workspace, script):
    with closing(sqlite3.connect(workspace.path / "rejoinder.db")) as database:
        database.executescript(script)


def test_another_connections_change_is_seen(serving):
    Workspace(serving.path).templates.add(PAID)
    assert PAID in suggested(serving)


def test_an_erasure_is_seen(serving):
    other = Workspace(serving.path)
    record = chat("Hi", id="a")
    record["messages"][0]["contact"] = "zelda@example.com"
    other.conversations.add(record)
    other.templates.add("For gift wrapping, ask zelda@example.com.")
    assert len(suggested(serving)) == 2
    other.forget(customer="zelda@example.com")
    assert suggested(serving) == [FREE]


@pytest.mark.parametrize("is_asked_between", [False, True])
def test_a_replaced_database_is_seen_even_at_the_same_revision(serving, tmp_path, is_asked_between):
    Workspace(tmp_path / "other").templates.add(PAID)
    shutil.rmtree(serving.path)
    if is_asked_between:
        with pytest.raises(InputError, match="no workspace"):
            suggested(serving)
    (tmp_path / "other").rename(serving.path)
    assert suggested(serving) == [PAID]
    Workspace(serving.path).templates.add("Gift wrapping takes a day, and comes with a card.")
    assert len(suggested(serving)) == 2


def test_a_move_to_postgresql_is_seen_even_if_the_file_is_left(serving):
    (serving.path / "postgresql.txt").touch()
    with pytest.raises(InputError, match="in PostgreSQL"):
        suggested(serving)


def test_a_lost_table_is_an_error_and_not_an_empty_one(serving):
    tokens = serving.tokens
    tokens.add("Ana")
    change(serving, "DROP TABLE tokens; DROP TABLE curation")
    for ask in (tokens.exist, lambda: suggested(serving)):
        with pytest.raises(RejoinderError, match=r"no such table.*backup"):
            ask()


def test_a_table_that_an_earlier_release_lacked_is_added(serving):
    change(serving, "DROP TABLE sessions; DELETE FROM migrations WHERE name = 'create_sessions'")
    assert RevisionReader(serving.path / "rejoinder.db").ended_sessions() == frozenset()


def test_a_database_that_is_just_being_created_is_empty(tmp_path):
    reader = RevisionReader(tmp_path / "rejoinder.db")
    assert reader.revision() == Revision()
    assert not [*tmp_path.iterdir()]
    (tmp_path / "rejoinder.db").touch()
    assert (reader.revision(), reader.tokens()) == (Revision(), [])
