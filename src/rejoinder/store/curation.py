"""Storing templates and rules. Every change counts up a revision, which readers watch."""

import json
from collections.abc import Collection, Iterable
from dataclasses import asdict

import sqlalchemy as sa

from rejoinder.core.rules import Rules
from rejoinder.core.template import Template, parse_template
from rejoinder.store import bulk, feedback, tables

_table, _state = tables.templates, tables.curation


def templates(connection: sa.Connection) -> list[Template]:
    records = connection.scalars(sa.select(_table.c.record).order_by(_table.c.id))
    return [*map(parse_template, records)]


def template(connection: sa.Connection, key: str) -> Template | None:
    key = key.encode(errors="replace").decode()
    record = connection.scalar(sa.select(_table.c.record).where(_table.c.id == key))
    return parse_template(record) if record else None


def save(connection: sa.Connection, changed: Iterable[Template]) -> None:
    rows = {t.id: json.dumps(t.to_record(), ensure_ascii=False) for t in changed}
    delete(connection, rows)
    if rows:
        connection.execute(_table.insert(), [{"id": k, "record": v} for k, v in rows.items()])


def delete(connection: sa.Connection, ids: Collection[str]) -> None:
    bulk.delete(connection, _table.c.id, ids)
    revise(connection)


def rules(connection: sa.Connection) -> Rules:
    return Rules.from_record(json.loads(connection.scalars(sa.select(_state.c.rules)).one()))


def save_rules(connection: sa.Connection, changed: Rules) -> None:
    if changed.min_customers > rules(connection).min_customers:
        feedback.withdraw(connection, changed.min_customers)
    connection.execute(
        _state.update().values(rules=json.dumps(asdict(changed), ensure_ascii=False))
    )
    revise(connection)


def revise(connection: sa.Connection) -> None:
    """Make every open workspace read its curation and its precedents afresh."""
    connection.execute(_state.update().values(revision=_state.c.revision + 1))
