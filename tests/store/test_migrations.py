"""Databases from earlier and later releases."""

import pytest
import sqlalchemy as sa
from support.helpers import chat, conversations, numbered, on_both

from rejoinder import RejoinderError
from rejoinder.store import conversations as stored
from rejoinder.store import migrations, tables

HELLO = [chat("Hi", "Hello there")] * 4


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
