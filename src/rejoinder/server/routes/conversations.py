"""Reading the history, adding to it and erasing from it."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import JSONResponse
from typing_extensions import TypedDict

from rejoinder.formats.source import parse_mapping
from rejoinder.privacy.lookup import AmbiguousCustomerError
from rejoinder.server.bodies import FILE_BODY, Encoding, FileName, JsonRoute, import_upload
from rejoinder.server.jobs import retrain
from rejoinder.server.remedies import for_console
from rejoinder.server.service import Served
from rejoinder.server.shapes import Conversation, Strict, Unchecked
from rejoinder.store.forgotten import Erasure
from rejoinder.workspace.forgetting import ForgetSummary
from rejoinder.workspace.importing import ImportSettings, ImportSummary

router = APIRouter(prefix="/v1", tags=["Conversations"], route_class=JsonRoute)

MAX_FILE_BYTES = 10**9


class Conversations(TypedDict):
    conversations: list[Conversation]


class Erasures(TypedDict):
    erasures: list[Erasure]


class Forgetting(Strict):
    conversation: str | None = None
    customer: str | None = None
    before: str | None = None
    dry_run: bool = False


@router.get("/conversations", response_model=Conversations)
def list_conversations(
    service: Served,
    search: Annotated[str, Query(max_length=500)] = "",
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> Any:
    """The newest whose id, subject, tags, senders or texts hold all the words of `search`."""
    found = service.workspace.conversations.newest(limit, search=search)
    return {"conversations": [conversation.to_record() for conversation in found]}


@router.get("/conversations/{id:path}", response_model=Conversation)
def show_conversation(id: str, service: Served) -> Any:
    """One stored conversation, without its text from before cleaning."""
    if not (found := service.workspace.conversations.find(id)):
        raise HTTPException(404, f"There is no conversation {id!r:.60}. It may have been erased.")
    return found.to_record()


@router.post("/conversations")
async def add_conversations(
    body: Unchecked[Conversation | list[Conversation]], service: Served
) -> ImportSummary:
    """Add one or several, as an import does. Sending them again changes nothing."""
    records = body if isinstance(body, list) else [body]
    return await service.write(lambda: service.workspace.conversations.add(*records))


@router.post("/import", response_model=ImportSummary, openapi_extra=FILE_BODY)
async def import_file(
    request: Request,
    service: Served,
    name: FileName = "upload",
    dry_run: bool = False,
    agent: Annotated[tuple[str, ...], Query(description="The team's address or name.")] = (),
    pairs: Annotated[tuple[str, ...], Query(alias="map", description="OURS=THEIRS")] = (),
    format: str | None = None,
    encoding: Encoding = None,
    dates: Literal["day-first", "month-first", ""] | None = None,
    prefix: Annotated[str, Query(max_length=100)] = "",
) -> Any:
    """Import the body, as `rejoinder import` does a file. The upload is not kept."""
    importer = partial(
        service.workspace.import_files,
        format=format or None,
        agents=[who for who in agent if who],
        mapping=parse_mapping(pairs),
        encoding=encoding or None,
        dates=dates or None,
        prefix=prefix,
        dry_run=dry_run,
    )
    return await import_upload(request, name, MAX_FILE_BYTES, importer)


@router.get("/import/settings")
def show_import_settings(service: Served) -> ImportSettings:
    """The options of the last import of files. No later import uses them unless it gives them."""
    return service.workspace.conversations.import_settings()


@router.post("/forget", response_model=ForgetSummary)
async def forget(body: Forgetting, service: Served, dry_run: bool = False) -> Any:
    """Erase one conversation, one customer's, or all that ended before a date, for good.

    The answer waits until the rankers are retrained. With `dry_run`, in the body or the query, it
    lists what would go. The refusal of an ambiguous customer has "choices", each a body to send.
    """
    is_dry = dry_run or body.dry_run
    options: dict[str, Any] = body.model_dump() | {"dry_run": is_dry, "retrain": False}
    run = service.run_heavy if is_dry else service.write
    try:
        summary = await run(lambda: service.workspace.forget(**options))
    except AmbiguousCustomerError as error:
        details = {"problem": error.problem, "choices": error.choices}
        return JSONResponse(
            {"error": f"{error.problem}. Send one of the choices.", "code": error.code, **details},
            400,
        )
    if summary.rankers and not is_dry:
        summary = replace(
            summary, notices=tuple(map(for_console, await retrain(service.workspace)))
        )
        await service.warm_up()
    return summary


@router.get("/erasures")
def list_erasures(
    service: Served,
    matching: Annotated[str | None, Query(max_length=500, description="An address or id.")] = None,
) -> Erasures:
    """What is being kept out of later imports, the latest first."""
    return {"erasures": service.workspace.erasures.list(matching or None)}


@router.delete("/erasures/{id}", status_code=204)
async def lift_erasure(id: int, service: Served) -> None:
    """Let what an erasure keeps out be imported again."""
    await service.write(lambda: service.workspace.erasures.lift(id))
