"""Named JSON values that all replicas share. None may hold anything of a customer's."""

import json
from typing import Any

import sqlalchemy as sa

from rejoinder.store.tables import settings as table


def get(connection: sa.Connection, name: str) -> Any:
    """Return a value, or None if there is none."""
    value = connection.scalar(sa.select(table.c.value).filter_by(name=name))
    return None if value is None else json.loads(value)


def put(connection: sa.Connection, name: str, value: object) -> None:
    """Replace a value. None removes it."""
    connection.execute(table.delete().filter_by(name=name))
    if value is not None:
        connection.execute(table.insert().values(name=name, value=json.dumps(value)))
