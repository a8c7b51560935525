"""Storing the help centre. Every change increments the curation's revision."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import sqlalchemy as sa

from rejoinder.core.answer import Article
from rejoinder.sample import ARTICLE_SOURCE
from rejoinder.store import curation
from rejoinder.store.tables import articles as table
from rejoinder.store.tables import batches, delete_where, insert_all

_SUFFIX = re.compile(r"~\d+\Z")


@dataclass(frozen=True)
class Changes:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    withdrawn: int = 0

    def __str__(self) -> str:
        return (
            f"Articles: {self.added:,} added, {self.updated:,} updated, "
            f"{self.unchanged:,} unchanged, {self.withdrawn:,} withdrawn."
        )


class _Row(NamedTuple):
    source: str
    article: Article


def listed(connection: sa.Connection) -> list[Article]:
    """Return every article, in the order of their ids."""
    records = connection.scalars(sa.select(table.c.record).order_by(table.c.id))
    return [Article(**json.loads(record)) for record in records]


def sources(connection: sa.Connection) -> dict[str, str]:
    """Return each article's source, by id."""
    return {row.id: row.source for row in connection.execute(sa.select(table.c.id, table.c.source))}


def save(
    connection: sa.Connection,
    source: str,
    articles: Sequence[Article],
    *,
    withdraw: bool,
    keep: Container[str] = (),
) -> Changes:
    """Add or update a source's articles. With `withdraw`, delete its others, but for `keep`.

    An article whose id belongs to a different one is stored as `id~2`, `id~3` and so on.
    """
    if articles and source != ARTICLE_SOURCE:
        delete_sample(connection)
    stored, given = sources(connection), {article.id for article in articles}
    old = _rows(connection, (id for id in stored if given & {id, _unsuffixed(id)}))
    new = _assign_ids(source, articles, old)
    changed = {id: row for id, row in new.items() if row != old.get(id)}
    missing = (id for id in stored if stored[id] == source and id not in new)
    gone = [id for id in missing if withdraw and _unsuffixed(id) not in keep]
    delete_where(connection, table.c.id, [*changed, *gone])
    records = {id: json.dumps(row.article.to_record()) for id, row in changed.items()}
    rows = ({"id": id, "source": source, "record": record} for id, record in records.items())
    insert_all(connection, table, rows)
    added = len(new.keys() - old.keys())
    unchanged = sum(id in old and old[id].article == row.article for id, row in new.items())
    if gone or unchanged < len(new):
        curation.revise(connection)
    return Changes(added, len(new) - added - unchanged, unchanged, len(gone))


def delete(connection: sa.Connection, ids: Collection[str]) -> None:
    if stored := sources(connection).keys() & ids:
        delete_where(connection, table.c.id, stored)
        curation.revise(connection)


def delete_sample(connection: sa.Connection) -> None:
    """Delete the demo's invented articles, which must never reach a real customer."""
    if connection.execute(table.delete().filter_by(source=ARTICLE_SOURCE)).rowcount:
        curation.revise(connection)


def _rows(connection: sa.Connection, ids: Iterable[str]) -> dict[str, _Row]:
    query = sa.select(table).order_by(table.c.id)
    parts = (connection.execute(query.where(table.c.id.in_(part))) for part in batches(sorted(ids)))
    return {r.id: _Row(r.source, Article(**json.loads(r.record))) for rows in parts for r in rows}


def _unsuffixed(id: str) -> str:
    return _SUFFIX.sub("", id)


def _assign_ids(
    source: str, articles: Sequence[Article], old: Mapping[str, _Row]
) -> dict[str, _Row]:
    """Give each article the id of the one that it updates, or else a free one."""
    variants = defaultdict(list)
    for id in old:
        variants[_unsuffixed(id)].append(id)
    new: dict[str, _Row] = {}
    for article in articles:
        stored = variants[article.id] or old.keys() & {article.id}
        free = [id for id in stored if id not in new]
        own = [id for id in free if old[id].source == source]
        same = [id for id in free if _is_same(old[id].article, article)]
        # Prefer this source's own row: updating another source's copy would leave it outdated.
        matches = [id for id in same if id in own] or own or same
        id = matches[0] if matches else article.id
        suffixes = count(2)
        while not matches and (id in old or id in new):
            id = f"{article.id}~{next(suffixes)}"
        new[id] = _Row(source, replace(article, id=id))
    return new


def _is_same(old: Article, new: Article) -> bool:
    """Say whether two articles that share an id are versions of one."""
    if old.text == new.text:
        return True
    if old.url and new.url:
        return old.url == new.url
    # A title that only repeats the id, as a file's name does, is no evidence.
    return old.title == new.title and new.title != new.id.rpartition("/")[2]
