"""Training, mining and cleaning, which run in another process."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException
from pydantic import Field, create_model
from typing_extensions import TypedDict

from rejoinder.core.options import TrainingOptions, options_of
from rejoinder.core.template import MAX_TEMPLATES
from rejoinder.server.bodies import JsonRoute
from rejoinder.server.jobs import Job
from rejoinder.server.service import Served
from rejoinder.server.shapes import Strict
from rejoinder.workspace.models import (
    DEFAULT_GENERATOR,
    DEFAULT_MODEL,
    WORKSPACE_MODELS,
    check_options,
    kind_named,
)

router = APIRouter(prefix="/v1", tags=["Jobs"], route_class=JsonRoute)

_MODEL = Field(DEFAULT_MODEL, max_length=40, json_schema_extra={"enum": [*WORKSPACE_MODELS]})
_OPTIONS: dict[str, Any] = {
    option.name: (option.type, Field(option.default, description=option.help))
    for option in options_of("/v1/train")
}
Training = create_model("Training", __base__=Strict, model=(str, _MODEL), **_OPTIONS)


class Mining(Strict):
    count: Annotated[int | None, Field(ge=1, le=MAX_TEMPLATES)] = None
    proposals: Annotated[int | None, Field(ge=0, le=MAX_TEMPLATES)] = None


class Cleaning(Strict):
    dry_run: bool = False


class Jobs(TypedDict):
    jobs: list[Job]
    default_generator: Annotated[str, Field(description="The one that is quickest to train.")]


@router.post("/train", status_code=202)
async def train(service: Served, body: Training | None = None) -> Job:  # type: ignore[valid-type]
    """Start a training. The old model answers until the job is done."""
    options = (body or Training()).model_dump()
    kind = kind_named(options.pop("model"))
    check_options(TrainingOptions.of("/v1/train", options), [kind])
    generator = kind.name if kind.generator_class else None
    return service.jobs.start("train", options | {"model": kind.name}, generator)


@router.post("/templates/mine", status_code=202)
async def mine_templates(service: Served, body: Mining | None = None) -> Job:
    """Start finding templates and proposals. What people have reviewed or edited stays."""
    return service.jobs.start("mine", (body or Mining()).model_dump())


@router.post("/clean", status_code=202)
async def clean(service: Served, body: Cleaning | None = None, dry_run: bool = False) -> Job:
    """Start cleaning and masking the history again from its raw text.

    With `dry_run`, in the body or the query, the job only reports what would change.
    """
    return service.jobs.start("clean", {"dry_run": dry_run or bool(body and body.dry_run)})


@router.get("/jobs")
async def list_jobs(service: Served) -> Jobs:
    """The latest since the server started, newest first."""
    return {"jobs": list(service.jobs.newest_first), "default_generator": DEFAULT_GENERATOR}


@router.get("/jobs/{id}")
async def show_job(id: str, service: Served) -> Job:
    """Follow a job. Only the server that started it knows it, and a restart forgets it."""
    for job in service.jobs.newest_first:
        if job.id == id:
            return job
    raise HTTPException(404, f"There is no job {id!r:.40}. A restart ends and forgets them all.")
