"""Whether the server is up, and how it is doing."""

from dataclasses import asdict
from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from typing_extensions import TypedDict

from rejoinder.server.remedies import reworded
from rejoinder.server.service import Served
from rejoinder.workspace.status import Status

router = APIRouter(tags=["Health"])


class Health(TypedDict):
    status: Literal["ok"]


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", openapi_extra={"security": []})
async def health() -> Health:
    """Answers whenever the server is up, even with no model. Balance replicas by this one."""
    return {"status": "ok"}


@router.head("/readyz", include_in_schema=False)
@router.get("/readyz", openapi_extra={"security": []})
def ready(service: Served) -> Health:
    """Answers 503 while the database cannot be used."""
    if service.workspace.outage():
        raise HTTPException(503, "The database cannot be used, so nothing can be stored.")
    return {"status": "ok"}


@router.get("/metrics", responses={200: {"content": {"text/plain": {}}}})
async def metrics(service: Served) -> Response:
    """This replica's metrics, for Prometheus.

    - `rejoinder_request_seconds`, by `route` and `status`
    - `rejoinder_answers_total`, by the number of `suggestions`: 0 is silence
    - `rejoinder_feedback_total`, by `outcome`
    - `rejoinder_jobs_total`, by `kind` and `state`
    - `rejoinder_model_version`, which is 0 with no model
    - `process_*`: memory, CPU time and open files, on Linux
    """
    text = generate_latest(service.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/status", response_model=Status)
def status(service: Served) -> Any:
    """What the workspace holds, what the model has yet to learn, and how the schedule goes."""
    return reworded(asdict(service.workspace.status()))
