"""Drafts and summaries, which are written in another process."""

from typing import Annotated, Any

from fastapi import APIRouter
from fastapi.exceptions import RequestValidationError
from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from rejoinder.core import conversation
from rejoinder.core.decoders import DECODERS, DEFAULT_DECODER
from rejoinder.core.draft import (
    DEFAULT_COUNT,
    MAX_DRAFTS,
    MAX_KEYWORD_LENGTH,
    Draft,
    DraftOptions,
    Summary,
)
from rejoinder.core.options import MAX_SEED
from rejoinder.server import bodies
from rejoinder.server.access import Asker
from rejoinder.server.generation import MAX_QUEUED
from rejoinder.server.service import Served
from rejoinder.server.shapes import ConversationSoFar, Refusal, Thread, Unchecked
from rejoinder.workspace.models import GENERATORS, generator_kind

router = APIRouter(prefix="/v1", tags=["Writing"], route_class=bodies.JsonRoute)


def _shown(description: str, **limits: Any) -> Any:
    """Describe a field's limits without enforcing them, so that `DraftOptions` words a refusal."""
    return Field(description=description, json_schema_extra=limits)


class Options(TypedDict, total=False):
    model: Annotated[str, _shown("By default the latest trained.", enum=[*GENERATORS])]
    decoder: Annotated[str, _shown("How to search.", enum=[*DECODERS], default=DEFAULT_DECODER)]
    count: Annotated[
        int, _shown("At most this many.", minimum=1, maximum=MAX_DRAFTS, default=DEFAULT_COUNT)
    ]
    keyword: Annotated[
        str | None,
        _shown("For seq2bf: a word to use.", maxLength=MAX_KEYWORD_LENGTH, examples=[None]),
    ]
    seed: Annotated[int, _shown("For sample.", minimum=0, maximum=MAX_SEED, default=0)]


class DraftRequest(ConversationSoFar, Options):
    pass


class Drafts(TypedDict):
    drafts: list[Draft]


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
    "approved-only mode forbids new wordings.",
}
_SUMMARY_REFUSALS = {400: "A wrong field.", 409: "The workspace's summariser cannot be opened."}


@router.post("/draft", responses=_refusals(_DRAFT_REFUSALS))
async def draft(body: Unchecked[DraftRequest], service: Served, asker: Asker) -> Drafts:
    """New replies, best first: the same answer as `rejoinder draft`. Read them before sending."""
    request = asker.signed(bodies.as_object(body))
    typed = conversation.Request.of(request).typed  # Bad input need not wait in line.
    answer: Drafts = await service.generation.ask("draft", request, _options(request, typed))
    return answer


@router.post("/summarize", responses=_refusals(_SUMMARY_REFUSALS))
async def summarize(body: Unchecked[Thread], service: Served) -> HandOver:
    """A summary for whoever takes the conversation over, as from `rejoinder summarize`."""
    conversation.Request.of(bodies.as_object(body))
    return HandOver(**await service.generation.ask("summarize", body, {}))


def _options(body: dict[str, Any], typed: str | None) -> dict[str, Any]:
    given = {key: value for key, value in body.items() if value is not None}
    try:
        options: dict[str, Any] = {**_OPTIONS.validate_python(given, strict=True)}
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    if (model := options.pop("model", None)) is not None:
        generator_kind(model)
    DraftOptions(**options).check_typed(typed)
    return options | {"model": model}
