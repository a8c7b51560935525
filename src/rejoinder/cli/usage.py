"""`usage`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rejoinder.cli.options import AsJson, option
from rejoinder.cli.output import notice, print_json, print_text
from rejoinder.core.errors import InputError, writing
from rejoinder.core.usage import AgentUsage, Table, TeamUsage
from rejoinder.workspace import Workspace


def usage(
    workspace: Workspace,
    table: Annotated[Table, typer.Argument(help="Which table to show.")] = "agents",
    since: Annotated[str | None, option("DAY", "The first day, in UTC, as 2026-03-02.")] = None,
    until: Annotated[str | None, option("DAY", "The last day.")] = None,
    csv: Annotated[Path | None, option("FILE", "Write the table for a spreadsheet.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show use and typing saved, for each agent or each template, as feedback has recorded them."""
    if csv and csv.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError("Workbooks are not written. Name a .csv file, which Excel opens too.")
    found = workspace.usage(since=since, until=until)
    if csv:
        from rejoinder.formats.usage import usage_csv

        with writing(csv):
            csv.write_bytes(usage_csv(found, table))
        notice(f"Wrote {csv}.")
    if as_json:
        print_json(asdict(found))
    elif not csv:
        (_print_agents if table == "agents" else _print_templates)(found)


def _print_agents(found: TeamUsage) -> None:
    def line(own: AgentUsage, name: str) -> str:
        kinds = ", ".join(f"{kind} {count:,}" for kind, count in own.helped_by.items() if count)
        counts = f"{own.replies:9,}{own.helped:11,}{own.saved:18,}{own.share_saved:7.0%}"
        return f"{counts}  {' '.join(name.split())}" + f" ({kinds})" * bool(kinds)

    if not found.agents:
        notice("No reply was recorded in this period. The console and the apps record each one.")
        return
    print_text("  Replies  With help  Characters saved  Share  Agent")
    for own in found.agents:
        print_text(line(own, own.agent or "No name given"))
    print_text(line(found.total, "The whole team"))


def _print_templates(found: TeamUsage) -> None:
    if not found.templates:
        notice("No template was offered or used in this period. See `rejoinder templates list`.")
        return
    print_text("  Offered     Used  Unchanged   Edited  Characters saved  Template")
    for t in found.templates:
        counts = f"{t.offered:9,}{t.used:9,}{t.unchanged:11,}{t.edited:9,}{t.saved:18,}"
        print_text(f"{counts}  {t.id}  {' '.join(t.title.split())}")
