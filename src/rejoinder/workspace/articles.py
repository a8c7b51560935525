"""Importing, listing and removing the help centre's articles."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass
from pathlib import Path

from rejoinder.core.answer import Article
from rejoinder.core.conversation import Record, without_surrogates
from rejoinder.core.errors import InputError
from rejoinder.core.progress import Progress, unwatched
from rejoinder.formats.articles import (
    ArticleReader,
    Export,
    article_of,
    fields_of,
    has_text,
    is_draft,
)
from rejoinder.formats.source import ReadLog, ReadOptions, Skipped
from rejoinder.store import articles as stored
from rejoinder.store.articles import Changes
from rejoinder.workspace import indexing
from rejoinder.workspace.folder import Folder

_ADDED = "(added)"  # the source of articles that came as records
_MAX_IDS_SHOWN = 10


class UnknownArticleError(InputError):
    """No article has the id."""


@dataclass(frozen=True)
class ArticleSummary:
    added: int
    updated: int
    unchanged: int
    withdrawn: int
    skipped: list[Skipped]
    notices: list[str]

    def __str__(self) -> str:
        changes = Changes(self.added, self.updated, self.unchanged, self.withdrawn)
        return "\n".join([str(changes), *map(str, self.skipped), *self.notices])


@dataclass(frozen=True)
class RemovalSummary:
    removed: int
    notices: list[str]

    def __str__(self) -> str:
        return "\n".join([f"Articles removed: {self.removed:,}.", *self.notices])


class Articles:
    """The help centre, as `workspace.articles`. A change ends with `encode()`, unless told not."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def import_files(
        self,
        *paths: str | os.PathLike[str],
        source: str | None = None,
        base_url: str | None = None,
        encoding: str | None = None,
        encode: bool = True,
        progress: Progress = unwatched,
    ) -> ArticleSummary:
        """Add or update the articles in files, folders or zips, and withdraw those that are gone.

        Each path is a source of its own, unless `source` names one for them all.
        """
        log, options = ReadLog(), ReadOptions(encoding=encoding)
        readers: dict[str, ArticleReader] = {}
        for path in {os.path.realpath(path): Path(path) for path in paths}.values():
            # PostgreSQL can hold neither a path's undecodable bytes nor a NUL.
            name = without_surrogates(source or os.path.realpath(path)).replace("\0", "?")
            readers.setdefault(name, ArticleReader(options, log, base_url)).read(path, progress)
        exports = {name: reader.export for name, reader in readers.items()}
        if not any(export.articles for export in exports.values()):
            problem = (
                f"No article was found in {', '.join(map(str, paths))}, so nothing was changed. "
                "Check the export. To withdraw articles, use `rejoinder articles remove`."
            )
            raise InputError("\n".join([problem, *map(str, log.all_skipped())]))
        return self._save(exports, log, encode, progress)

    def add(
        self,
        records: Record | Iterable[Record],
        *,
        encode: bool = True,
        progress: Progress = unwatched,
    ) -> ArticleSummary:
        """Add or update articles given as JSON records: all of them, or none."""
        log, articles = ReadLog(), {}
        for number, record in enumerate([records] if isinstance(records, Mapping) else records, 1):
            try:
                if is_draft(fields := fields_of(record)):
                    log.skip("a draft", f"article {number}")
                elif has_text(article := article_of(fields)):
                    articles[article.id] = article
                else:
                    raise InputError('"text" is empty. Fill it in, or leave the article out.')
            except InputError as error:
                raise InputError(f"Article {number}: {error}") from None
        export = Export([*articles.values()], is_complete=False)
        return self._save({_ADDED: export}, log, encode, progress)

    def remove(
        self, *ids: str, encode: bool = True, progress: Progress = unwatched
    ) -> RemovalSummary:
        """Delete articles: all of them, or none if an id is unknown."""
        with self._folder.database().writing() as connection:
            if unknown := set(ids) - stored.sources(connection).keys():
                raise UnknownArticleError(
                    f"There is no article {_shown(unknown)}, so nothing was removed. "
                    "`rejoinder articles list` gives the ids."
                )
            stored.delete(connection, ids)
        return RemovalSummary(len(set(ids)), self.encode(progress) if encode else [])

    def encode(self, progress: Progress = unwatched) -> list[str]:
        """Encode the passages that are new, and return any notice. This can take a minute."""
        notice = indexing.encode_articles(self._folder, progress)
        return [notice] if notice else []

    def _save(
        self, exports: Mapping[str, Export], log: ReadLog, encode: bool, progress: Progress
    ) -> ArticleSummary:
        changes = []
        with self._folder.database(create=True).writing() as connection:
            before = stored.sources(connection)
            for source, export in exports.items():
                withdraw = export.is_complete and bool(export.articles)
                articles, keep = export.articles, export.empty
                changes += [stored.save(connection, source, articles, withdraw=withdraw, keep=keep)]
                if not withdraw and source != _ADDED and source in before.values():
                    why = "it holds no article" if export.is_complete else "part was unreadable"
                    log.notice(f"Nothing from {source} was withdrawn, since {why}.")
            new = stored.sources(connection).keys() - before.keys()
        if renamed := new - {a.id for export in exports.values() for a in export.articles}:
            log.notice(f"Different articles shared an id. The new ones are {_shown(renamed)}.")
        added, updated, unchanged, withdrawn = map(sum, zip(*map(astuple, changes), strict=True))
        notices = log.notices + (self.encode(progress) if encode else [])
        return ArticleSummary(added, updated, unchanged, withdrawn, log.all_skipped(), notices)

    def list(self) -> list[Article]:
        """Return every article, by id."""
        return self._folder.read(stored.listed)


def _shown(ids: set[str]) -> str:
    shown = ", ".join(f"{id!r:.80}" for id in sorted(ids)[:_MAX_IDS_SHOWN])
    return shown + (f" and {len(ids) - _MAX_IDS_SHOWN:,} more" if len(ids) > _MAX_IDS_SHOWN else "")
