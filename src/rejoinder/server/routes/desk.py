"""The help desk that the server keeps itself current from."""

from datetime import date
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter
from pydantic import Field
from typing_extensions import TypedDict

from rejoinder.helpdesks import DESKS
from rejoinder.server.bodies import JsonRoute
from rejoinder.server.service import Served
from rejoinder.server.shapes import Strict
from rejoinder.workspace import connecting
from rejoinder.workspace.connecting import DeskCheck, DeskSetup

router = APIRouter(prefix="/v1", tags=["Keeping current"], route_class=JsonRoute)


class Desks(TypedDict):
    desks: list[DeskSetup]


class NamedDesk(Strict):
    desk: Annotated[str, Field(max_length=40, json_schema_extra={"enum": [*DESKS]})]


class Connecting(NamedDesk):
    since: Annotated[
        date | None,
        Field(strict=False, description="Leave out tickets that last changed before this date."),
    ] = None


class Intervals(Strict):
    pull_minutes: Annotated[
        int | None, Field(ge=1, le=24 * 60, description="At first 5. Null turns pulling off.")
    ] = None
    train_hours: Annotated[
        int | None, Field(ge=1, le=90 * 24, description="At first 24. Null turns training off.")
    ] = None


@router.get("/desks")
async def list_desks() -> Desks:
    """Each help desk's environment variables, and which are set on this server, without values."""
    return {"desks": connecting.setups()}


@router.post("/desk/check")
async def check_desk(body: NamedDesk) -> DeskCheck:
    """Sign in to a help desk, with the address and the credential in the server's environment.

    Nothing is stored. A refusal gives the cause and the remedy.
    """
    return await to_thread.run_sync(connecting.check, body.desk)


@router.post("/desk")
async def connect_desk(body: Connecting, service: Served) -> DeskCheck:
    """Check a help desk, and from then on pull from it and train on a schedule.

    It takes the place of any that was connected. `/v1/status` shows how the schedule is going.
    """
    found = await to_thread.run_sync(connecting.check, body.desk)
    since = body.since.isoformat() if body.since else None
    await service.write(lambda: service.workspace.schedule.connect(body.desk, found.address, since))
    return found


@router.patch("/desk", status_code=204)
async def change_schedule(body: Intervals, service: Served) -> None:
    """Change how often the server pulls and trains. What is left out stays."""
    intervals = body.model_dump(exclude_unset=True)
    await service.write(lambda: service.workspace.schedule.change(**intervals))


@router.post("/desk/pull", status_code=204)
async def request_pull(service: Served) -> None:
    """Have a server pull within seconds, even if pulling is off or is waiting after a failure."""
    await service.write(service.workspace.schedule.request_pull)


@router.delete("/desk", status_code=204)
async def disconnect_desk(service: Served) -> None:
    """Stop pulling and training. What was pulled stays, and connecting again goes on from there."""
    await service.write(service.workspace.schedule.disconnect)
