"""Making the report, and showing it."""

from dataclasses import asdict
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse, JSONResponse

from rejoinder.evaluation import page
from rejoinder.evaluation.report import Report
from rejoinder.server.bodies import JsonRoute
from rejoinder.server.jobs import Job
from rejoinder.server.refusals import Refused
from rejoinder.server.service import Served

router = APIRouter(prefix="/v1", tags=["The report"], route_class=JsonRoute)


@router.post("/report", status_code=202)
async def make_report(service: Served) -> Job:
    """Start training on the earlier conversations and measuring on the latest."""
    return service.jobs.start("report", {})


@router.get("/report", response_model=Report, responses={200: {"content": {"text/html": {}}}})
def show_report(service: Served, format: Literal["json", "html", "fragment"] = "json") -> Response:
    """The latest report: as JSON, as one HTML file, or as the part that the console shows.

    What covers each problem, the threshold and the use are as they are now. With no report the
    answer is 404, with the code `no_report`.
    """
    if not (report := service.workspace.report()):
        raise Refused(404, "There is no report yet. Make one with POST /v1/report.", "no_report")
    if format == "json":
        return JSONResponse(asdict(report))
    if format == "fragment":
        return HTMLResponse(page.fragment(report))
    headers = {"Content-Disposition": 'attachment; filename="rejoinder-report.html"'}
    return HTMLResponse(page.page(report), headers=headers)
