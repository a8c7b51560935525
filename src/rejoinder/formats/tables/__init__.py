"""Conversations from CSV, TSV and Excel files.

A row holds a message, a question and its answer, or a tweet.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial

from rejoinder.core.conversation import Conversation
from rejoinder.core.errors import InputError
from rejoinder.formats.sheets import SEPARATORS, Sheet, is_workbook, read_csv, read_workbook
from rejoinder.formats.source import ReadLog, ReadOptions, Source, Spool
from rejoinder.formats.tables.columns import Table, check_mapping, explain_no_header, header_score
from rejoinder.formats.tables.layouts import MessageTables, TweetTables
from rejoinder.formats.tables.rows import RowStore

FORMATS = ("csv", "tsv", "xlsx", "twitter")

_SEPARATORS = {"csv": ",;|", "tsv": "\t"}
_SUFFIXES = (".csv", ".tsv", ".xlsx", ".csv.gz", ".tsv.gz")


def read_tables(
    sources: Sequence[Source], options: ReadOptions, log: ReadLog
) -> Iterator[Conversation]:
    """Read every row before the first conversation, since rows come in any order."""
    check_mapping(options.mapping)
    with closing(Spool()) as spool:
        store = RowStore(spool, log)
        messages, tweets = MessageTables(store, options, log), TweetTables(store, options, log)
        for source in sources:
            log.reading = source.name
            for table in _tables(source, options, log):
                (tweets if table.layout == "tweets" else messages).add(table)
        yield from tweets.conversations()
        yield from messages.conversations()


def _tables(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Table]:
    """Yield a file's tables. With none, it is refused if meant as a table, and else skipped."""
    unusable: list[Sheet] = []
    found = None
    for sheet in _sheets(source, options, log):
        if (table := Table.find(sheet, options.mapping, log)) is None:
            unusable.append(sheet)
            continue
        if options.format == "twitter" and table.layout != "tweets":
            raise InputError(
                f"{sheet.name} lacks the Twitter columns tweet_id, author_id, inbound, text and "
                "in_response_to_tweet_id. Leave out --format."
            )
        if not table.sample:
            log.skip("a header with no rows; export it again", sheet.name)
        found = "twitter" if table.layout == "tweets" else sheet.format
        yield table

    unusable = [sheet for sheet in unusable if sheet.top]
    if found:
        log.formats[found] += 1
        for sheet in unusable:
            log.skip("a sheet with no column of messages; name one with --map text=", sheet.name)
    elif not unusable:
        log.skip("an empty file; export it again", source.name)
    elif options.format or source.name.lower().endswith(_SUFFIXES) or _is_grid(unusable[0]):
        as_told = f" It was read with --format {options.format}." if options.format else ""
        raise InputError(explain_no_header(unusable[0], options.mapping) + as_told)
    else:
        log.skip("not a known format; export as CSV, xlsx, JSON or mbox", source.name)


def _sheets(source: Source, options: ReadOptions, log: ReadLog) -> Iterator[Sheet]:
    format = options.format or ""
    if format == "xlsx" or is_workbook(source):
        if format in _SEPARATORS:
            raise InputError(f"{source.name} is a workbook, not {format}. Leave out --format.")
        yield from read_workbook(source, log.meter)
    else:
        score = partial(header_score, mapping=options.mapping)
        yield read_csv(source, options.encoding, log, score, _SEPARATORS.get(format, SEPARATORS))


def _is_grid(sheet: Sheet) -> bool:
    """Say whether this is a table at all, rather than a note that lay in the same folder."""
    widths = {len(cells) for _, cells in sheet.top}
    return len(sheet.top) > 1 and len(widths) == 1 and min(widths) > 1
