"""From files to conversations: find each table, and pass its rows to the reader of its layout."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from rejoinder.core.conversation import Conversation
from rejoinder.core.errors import InputError
from rejoinder.formats.source import ReadLog, ReadOptions, Source
from rejoinder.formats.spool import Spool
from rejoinder.formats.tables.columns import Layout, check_mapping, explain_no_header
from rejoinder.formats.tables.delimited import read_delimited
from rejoinder.formats.tables.entries import Entries
from rejoinder.formats.tables.messages import Messages
from rejoinder.formats.tables.table import Sheet, Table
from rejoinder.formats.tables.tweets import Tweets
from rejoinder.formats.tables.workbook import is_workbook, read_workbook

FORMATS = ("csv", "tsv", "xlsx", "twitter")
_SUFFIXES = (".csv", ".tsv", ".xlsx", ".csv.gz", ".tsv.gz")


def read_tables(
    sources: Sequence[Source], options: ReadOptions, log: ReadLog
) -> Iterator[Conversation]:
    """Read every row before the first conversation, since rows come in any order."""
    check_mapping(options.mapping)
    with closing(Spool()) as spool:
        entries = Entries(spool, log)
        messages, tweets = Messages(entries, options, log), Tweets(entries, options, log)
        for source in sources:
            log.reading = source.name
            for table in _tables(source, options, log):
                (tweets if table.layout is Layout.TWEETS else messages).add(table)
        yield from tweets.conversations()
        yield from messages.conversations()


def _tables(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Table]:
    unusable: list[Sheet] = []
    found = None
    for sheet in _sheets(source, options, log):
        table = Table.find(sheet, options, log)
        if table is None:
            unusable.append(sheet)
            continue
        if options.format == "twitter" and table.layout is not Layout.TWEETS:
            raise InputError(
                f"{sheet.name} lacks the Twitter columns tweet_id, author_id, inbound, text and "
                "in_response_to_tweet_id. Leave out --format."
            )
        if not table.sample:
            log.skip("a header with no rows; export it again", sheet.name)
        found = "twitter" if table.layout is Layout.TWEETS else sheet.format
        yield table

    unusable = [sheet for sheet in unusable if sheet.top]
    if found:
        log.formats[found] += 1
        for sheet in unusable:
            log.skip("a sheet with no column of messages; name one with --map text=", sheet.name)
    elif not unusable:
        log.skip("an empty file; export it again", source.name)
    elif options.format or source.name.lower().endswith(_SUFFIXES) or unusable[0].is_grid:
        top = [cells for _, cells in unusable[0].top]
        raise InputError(f"{unusable[0].name} {explain_no_header(top, options.mapping)}")
    else:
        log.skip("not a known format; export as CSV, xlsx, JSON or mbox", source.name)


def _sheets(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Sheet]:
    if options.format == "xlsx" or is_workbook(source):
        yield from read_workbook(source, log.meter)
    else:
        yield read_delimited(source, options, log)
