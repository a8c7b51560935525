"""Use and typing saved as tables, for a spreadsheet."""

from dataclasses import astuple

from rejoinder.core.usage import HELP, AgentUsage, Table, TeamUsage
from rejoinder.formats.cells import escape_value, spreadsheet_csv

_AGENT_COLUMNS = (
    *("agent", "replies", "replies with help", "characters", "characters saved", "percent saved"),
    *(f"replies with {kind}" for kind in HELP),
    *(f"characters saved by {kind}" for kind in HELP),
)
_TEMPLATE_COLUMNS = (
    *("id", "title", "state", "offered", "used"),
    *("sent unchanged", "sent edited", "characters saved"),
)


def usage_csv(usage: TeamUsage, table: Table) -> bytes:
    if table == "agents":
        rows = [_AGENT_COLUMNS, *map(_agent_row, usage.agents)]
    else:
        rows = [_TEMPLATE_COLUMNS, *map(astuple, usage.templates)]
    return spreadsheet_csv([escape_value(c) if isinstance(c, str) else c for c in r] for r in rows)


def _agent_row(own: AgentUsage) -> tuple[str | int, ...]:
    percent = round(100 * own.share_saved)  # A German spreadsheet reads 12.5 as a day in May.
    counts = own.replies, own.helped, own.characters, own.saved, percent
    return own.agent or "", *counts, *own.helped_by.values(), *own.saved_by.values()
