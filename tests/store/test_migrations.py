"""Databases from earlier and later releases."""

import json
import zlib

import pytest
import sqlalchemy as sa
from support.helpers import chat, numbered, on_both

from rejoinder import RejoinderError
from rejoinder.store import migrations, tables

HELLO = [chat("Hi", "Hello there")] * 4


@on_both
def test_an_older_database_is_brought_up_to_date(empty, tmp_path, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(migrations, "MIGRATIONS", dict([*migrations.MIGRATIONS.items()][:1]))
        with empty._folder.database(create=True).writing() as connection:
            insert = sa.text("INSERT INTO conversations (id, record) VALUES (:id, :record)")
            rows = [{"id": each["id"], "record": json.dumps(each)} for each in numbered(HELLO)]
            connection.execute(insert, rows)
    assert empty.forget(conversation="c3").erased == 1
    assert list(empty.export()) == numbered(HELLO)[:3]


@on_both
def test_migrations_build_todays_tables(empty):
    with empty._folder.database(create=True).reading() as connection:
        for table in tables.metadata.sorted_tables:
            built = sa.inspect(connection).get_columns(table.name)
            assert [column["name"] for column in built] == table.columns.keys()


def test_a_released_step_never_changes():
    """If you changed a table, give its step the old definition, and add a step for the change."""
    checksums = {}
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as connection:
        for name, step in migrations.MIGRATIONS.items():
            step(connection)
            schema = connection.exec_driver_sql("SELECT sql FROM sqlite_master ORDER BY name")
            checksums[name] = zlib.crc32(" ".join(filter(None, schema.scalars())).encode())
    assert checksums == {
        "create_conversations": 1092664198,
        "create_forgotten": 3972994129,
        "create_curation": 1040318172,
        "create_feedback": 768751884,
        "create_tokens": 3476767176,
        "create_desks": 2667276895,
        "create_answers": 2444742071,
        "create_sessions": 374500862,
        "create_erasures": 1619590263,
        "create_settings": 56825843,
        "add_event_ids": 3915808894,
        "add_conversation_revisions": 1090505406,
        "create_usage": 3753386051,
    }


@on_both
def test_a_newer_database_is_refused(empty):
    with empty._folder.database(create=True).writing() as connection:
        connection.exec_driver_sql("INSERT INTO migrations VALUES ('from_the_future')")
    with pytest.raises(RejoinderError, match="Upgrade"):
        empty.status()
