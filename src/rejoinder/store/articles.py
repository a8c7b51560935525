"""Storing the help centre. Every change counts up the curation's revision, which readers watch."""

import json

import sqlalchemy as sa

from rejoinder.article import Article
from rejoinder.store.tables import articles as table


def listed(connection: sa.Connection) -> list[Article]:
    records = connection.scalars(sa.select(table.c.record).order_by(table.c.id))
    return [Article(**json.loads(record)) for record in records]
