"""Drafts and summaries. Generators and summarisers run in another process."""

import json
from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from rejoinder.core import conversation
from rejoinder.core.decoders import DECODERS, DEFAULT_DECODER
from rejoinder.core.draft import (
    DEFAULT_COUNT,
    GROUNDED,
    MAX_DRAFTS,
    MAX_INSTRUCTION_LENGTH,
    MAX_KEYWORD_LENGTH,
    Draft,
    DraftOptions,
    Rework,
    Summary,
)
from rejoinder.core.errors import InputError
from rejoinder.core.options import MAX_SEED
from rejoinder.drafting.grounded.writing import GroundedDraft
from rejoinder.server import bodies
from rejoinder.server.access import Asker
from rejoinder.server.generation import MAX_QUEUED
from rejoinder.server.refusals import Refused
from rejoinder.server.remedies import reworded
from rejoinder.server.service import Served
from rejoinder.server.shapes import ConversationSoFar, Refusal, Thread, Unchecked
from rejoinder.workspace.models import GENERATORS

router = APIRouter(prefix="/v1", tags=["Writing"], route_class=bodies.JsonRoute)

_BY_DEFAULT = f"By default the latest trained generator, or with none {GROUNDED}."
_LINES = "application/x-ndjson"
_STREAM = 'Answer in JSON lines: any number of {"text": all so far}, and then the usual answer.'


def _shown(description: str, **limits: Any) -> Any:
    """Describe a field's limits without enforcing them, so that `DraftOptions` words a refusal."""
    return Field(description=description, json_schema_extra=limits)


class Options(TypedDict, total=False):
    model: Annotated[str, _shown(_BY_DEFAULT, enum=[GROUNDED, *GENERATORS])]
    decoder: Annotated[str, _shown("How to search.", enum=[*DECODERS], default=DEFAULT_DECODER)]
    count: Annotated[
        int, _shown("At most this many.", minimum=1, maximum=MAX_DRAFTS, default=DEFAULT_COUNT)
    ]
    keyword: Annotated[
        str | None,
        _shown("For seq2bf: a word to use.", maxLength=MAX_KEYWORD_LENGTH, examples=[None]),
    ]
    seed: Annotated[int, _shown("For sample.", minimum=0, maximum=MAX_SEED, default=0)]
    instruction: Annotated[
        str | None,
        _shown("For a language model.", maxLength=MAX_INSTRUCTION_LENGTH, examples=[None]),
    ]
    rework: Annotated[
        Rework | None, _shown("How a language model is to change `typed`.", examples=[None])
    ]
    stream: Annotated[bool, _shown(_STREAM, default=False)]


class DraftRequest(ConversationSoFar, Options):
    pass


class Drafted(TypedDict):
    drafts: list[Draft]
    notice: str | None


class HandOver(Summary):
    """`method` says whether the summary was extracted, or which kind of model wrote it."""


def _refusals(descriptions: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    crowded = f"{MAX_QUEUED} requests are in line, or the model cannot be used. See Retry-After."
    described = descriptions | {503: crowded}
    return {status: {"model": Refusal, "description": text} for status, text in described.items()}


_OPTIONS = TypeAdapter(Options)
_DRAFT_REFUSALS = {
    400: "A wrong field, or an unknown generator or decoder.",
    409: "The generator is not trained or cannot do this, the decoder was not prepared, or "
    "approved-only mode forbids new wordings. Or no language model is named for an instruction.",
}
_SUMMARY_REFUSALS = {400: "A wrong field.", 409: "The workspace's summariser cannot be opened."}


@router.post(
    "/draft",
    response_model=Drafted,
    responses=_refusals(_DRAFT_REFUSALS) | {200: {"content": {_LINES: {}}}},
)
async def draft(body: Unchecked[DraftRequest], service: Served, asker: Asker) -> Any:
    """New replies, best first: the same answer as `rejoinder draft`. Read them before sending."""
    record = asker.signed(bodies.as_object(body))
    request, given = conversation.Request.of(record), _options(record)
    is_streamed, named = given.pop("stream", False), given.pop("model", None)
    options = replace(DraftOptions(DEFAULT_DECODER), **given)
    model = await to_thread.run_sync(service.workspace.drafter, named, options)
    options.check_typed(request.typed, model)  # Bad input need not wait in line.
    if model != GROUNDED:
        answer = await service.generation.ask("draft", record, given | {"model": model})
        return Response(_line(answer), media_type=_LINES) if is_streamed else answer
    try:
        find = partial(service.workspace.grounded, request, options, asker.role)
        grounded = await service.run_search(find)
    except InputError as error:
        raise Refused(409, str(error), error.code) from None
    if is_streamed:  # A proxy must not wait for the end. A client that leaves cancels it.
        return StreamingResponse(_lines(grounded), 200, {"X-Accel-Buffering": "no"}, _LINES)
    return reworded((await grounded.drafts()).to_record())


@router.post("/summarize", response_model=HandOver, responses=_refusals(_SUMMARY_REFUSALS))
async def summarize(body: Unchecked[Thread], service: Served) -> Any:
    """A summary for whoever takes the conversation over, as from `rejoinder summarize`."""
    conversation.Request.of(bodies.as_object(body))
    return await service.generation.ask("summarize", body, {})


def _options(body: dict[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in body.items() if value is not None}
    try:
        return {**_OPTIONS.validate_python(given, strict=True)}
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


async def _lines(grounded: GroundedDraft) -> AsyncIterator[str]:
    async with aclosing(grounded.stream()) as parts:
        async for part in parts:
            yield _line({"text": part} if isinstance(part, str) else reworded(part.to_record()))


def _line(record: object) -> str:
    return f"{json.dumps(record)}\n"
