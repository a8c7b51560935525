"""Storing what a lead decides: the templates, the rules, and who has a token.

Each change to templates or rules increments the revision, which `revisions.py` watches.
"""

import json
from collections.abc import Collection, Iterable
from dataclasses import asdict

import sqlalchemy as sa

from rejoinder.core.rules import Rules
from rejoinder.core.template import Template, parse_template
from rejoinder.store import feedback, tables
from rejoinder.store.revisions import StoredToken, read_rules, read_templates, read_tokens
from rejoinder.store.tables import delete_where, insert_all

_templates, _state = tables.templates, tables.curation
_tokens, _sessions = tables.tokens, tables.sessions


def templates(connection: sa.Connection) -> list[Template]:
    return read_templates(connection.exec_driver_sql)


def template(connection: sa.Connection, key: str) -> Template | None:
    key = key.encode(errors="replace").decode()
    record = connection.scalar(sa.select(_templates.c.record).where(_templates.c.id == key))
    return parse_template(record) if record else None


def save(connection: sa.Connection, changed: Iterable[Template]) -> None:
    rows = {t.id: json.dumps(t.to_record(), ensure_ascii=False) for t in changed}
    delete(connection, rows)
    insert_all(connection, _templates, ({"id": k, "record": v} for k, v in rows.items()))


def delete(connection: sa.Connection, ids: Collection[str]) -> None:
    delete_where(connection, _templates.c.id, ids)
    revise(connection)


def rules(connection: sa.Connection) -> Rules:
    return read_rules(connection.exec_driver_sql)


def save_rules(connection: sa.Connection, changed: Rules) -> None:
    if changed.min_customers > rules(connection).min_customers:
        feedback.withdraw(connection, changed.min_customers)
    record = json.dumps(asdict(changed), ensure_ascii=False)
    connection.execute(_state.update().values(rules=record))
    revise(connection)


def revision(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(_state.c.revision)) or 0


def revise(connection: sa.Connection) -> None:
    """Increment the revision, so that every open workspace reloads its curation and feedback."""
    connection.execute(_state.update().values(revision=_state.c.revision + 1))


def tokens(connection: sa.Connection) -> list[StoredToken]:
    return read_tokens(connection.exec_driver_sql)


def add_token(connection: sa.Connection, token: StoredToken) -> None:
    connection.execute(_tokens.insert().values(token._asdict()))


def delete_token(connection: sa.Connection, name: str) -> None:
    digest = sa.select(_tokens.c.digest).filter_by(name=name)
    connection.execute(_sessions.delete().where(_sessions.c.token.in_(digest)))
    connection.execute(_tokens.delete().filter_by(name=name))


def end_session(connection: sa.Connection, digest: str, token: str, expires: str) -> None:
    """Record a sign-out, by the digests of the cookie and of its token."""
    if not connection.execute(_sessions.select().filter_by(digest=digest)).first():
        connection.execute(_sessions.insert().values(digest=digest, token=token, expires=expires))


def delete_expired_sessions(connection: sa.Connection, now: str) -> None:
    connection.execute(_sessions.delete().where(_sessions.c.expires < now))
