"""What each agent and each template has saved."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from rejoinder.core.usage import Table, TeamUsage
from rejoinder.formats.usage import usage_csv
from rejoinder.server.bodies import JsonRoute
from rejoinder.server.service import Served

router = APIRouter(prefix="/v1", tags=["The report"], route_class=JsonRoute)

Since = Annotated[str | None, Query(description="The first day, in UTC, such as 2026-03-02.")]
Until = Annotated[str | None, Query(description="The last day.")]


@router.get("/usage")
def show_usage(service: Served, since: Since = None, until: Until = None) -> TeamUsage:
    """Use and typing saved, for each agent and each template, from the feedback of a period."""
    return service.workspace.usage(since=since, until=until)


@router.get(
    "/usage/{table}.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}}
)
def download_usage(
    table: Table, service: Served, since: Since = None, until: Until = None
) -> Response:
    """One of those two tables for a spreadsheet, in which names and titles stay text."""
    usage = service.workspace.usage(since=since, until=until)
    name = "_".join(filter(None, ["usage", table, usage.since, usage.until]))
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(usage_csv(usage, table), headers=headers, media_type="text/csv")
