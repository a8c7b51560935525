"""Conversations from JSON: our own records, chat logs, and help desks' exports and API replies."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import pairwise

from rejoinder.core.conversation import Conversation, Record
from rejoinder.core.errors import InputError
from rejoinder.formats.json_files import read_json
from rejoinder.formats.records.chatwoot import Chatwoot
from rejoinder.formats.records.freescout import FreeScout
from rejoinder.formats.records.freshdesk import Freshdesk
from rejoinder.formats.records.helpscout import HelpScout
from rejoinder.formats.records.intercom import Intercom
from rejoinder.formats.records.native import Chat, Format, Native, Place, ShareGpt
from rejoinder.formats.records.zammad import Zammad
from rejoinder.formats.records.zendesk import Zendesk
from rejoinder.formats.source import ForeignFilesError, ReadLog, ReadOptions, Source, Spool

# Where the shapes of two formats overlap, the more particular comes first.
_KINDS = (
    Chatwoot, Chat, Native, ShareGpt, Intercom, FreeScout, HelpScout, Zammad, Freshdesk, Zendesk,
)  # fmt: skip
FORMATS = tuple(sorted(kind.name for kind in _KINDS))

_WRAPPERS = (
    "tickets", "ticket", "ticket_events", "audits", "users", "user", "article", "articles",
    "conversations", "conversation", "data", "payload", "results", "items", "_embedded",
)  # fmt: skip
_MAX_WRAPPERS = 8
_UNKNOWN = 'not a record of a known format; use {"messages": [...]} or a help desk\'s own export'


def read_records(
    sources: Sequence[Source], options: ReadOptions, log: ReadLog
) -> Iterator[Conversation]:
    named = [kind for kind in _KINDS if kind.name == options.format]
    with closing(Spool()) as spool:
        formats = [kind(options, log, spool) for kind in named or _KINDS]
        yield from _read(sources, formats, options, log)


def _read(
    sources: Sequence[Source], formats: Sequence[Format], options: ReadOptions, log: ReadLog
) -> Iterator[Conversation]:
    used: set[str] = set()
    first_unknown = None
    for source in sources:
        found: set[str] = set()
        log.reading = source.name
        for line, value in read_json(source, options.encoding, log):
            place = Place(source.name, line)
            for match in _records(value, formats):
                if match:
                    format, record = match
                    found.add(format.name)
                    yield from format.read(record, place)
                else:
                    first_unknown = first_unknown or place
                    log.skip(_UNKNOWN, *place)
        if not found:
            log.notice(f"{source.name} holds no conversations, tickets or users.")
        log.formats.update(sorted(found))
        used |= found
    if first_unknown and not used:
        raise _unknown_format(first_unknown, options)
    if options.agents and used and Zendesk.name not in used:
        log.notice("--agent is not used for this JSON, which gives each message's role itself.")
    for one, other in pairwise(formats):
        if isinstance(one, Freshdesk) and isinstance(other, Zendesk):
            one.claim_tickets(other)
    for format in formats:
        yield from format.finish()


def _records(
    value: object, formats: Sequence[Format], depth: int = 0
) -> Iterator[tuple[Format, Record] | None]:
    """Find the records inside an API's wrappers, with None for each that no format knows."""
    inside: Sequence[object] = ()
    if isinstance(value, dict):
        if format := next((format for format in formats if format.recognises(value)), None):
            yield format, value
            return
        inside = [value[key] for key in _WRAPPERS if isinstance(value.get(key), dict | list)]
    elif isinstance(value, list):
        inside = value
    if depth < _MAX_WRAPPERS and (inside or _is_empty_page(value)):
        for item in inside:
            yield from _records(item, formats, depth + 1)
    else:
        yield None


def _is_empty_page(value: object) -> bool:
    return value == [] or (isinstance(value, dict) and value.keys() == {"_links", "page"})


def _unknown_format(place: Place, options: ReadOptions) -> InputError:
    where = f"{place.source}, line {place.line}"
    if options.format in FORMATS:
        return InputError(f"{where}: This is not {options.format} JSON. Leave out --format.")
    return ForeignFilesError(
        f"{where}: This JSON is in none of the known formats ({', '.join(FORMATS)}). Write each "
        'conversation as {"messages": [{"role": "customer", "text": "..."}]}. '
        "For a help centre, use `rejoinder articles import`."
    )
