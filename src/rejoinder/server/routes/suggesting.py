"""Help with a reply: suggestions, ranking, past answers, articles, search and feedback."""

import asyncio
import json
import logging
from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Annotated, Any, Literal, NotRequired

from anyio import to_thread
from fastapi import APIRouter, BackgroundTasks, Header, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import Field
from typing_extensions import TypedDict

from rejoinder.core.answer import Answers, SearchResults
from rejoinder.core.conversation import (
    Conversation,
    Message,
    Suggestion,
    as_text,
    candidates_of,
    optional_text,
)
from rejoinder.core.conversation import Request as ReplyRequest
from rejoinder.core.errors import InputError, RejoinderError
from rejoinder.core.feedback import AnswerOutcome, InsertionKind, Outcome, read_feedback
from rejoinder.server import bodies, shapes
from rejoinder.server.access import Asker, Visitor
from rejoinder.server.monitoring import without_text
from rejoinder.server.refusals import Refused
from rejoinder.server.remedies import for_console
from rejoinder.server.service import Served, service_of
from rejoinder.server.shapes import ConversationSoFar, Strict, Text, Unchecked
from rejoinder.text.html import html_to_text
from rejoinder.text.markdown import markdown_to_text
from rejoinder.text.transcripts import read_pasted
from rejoinder.workspace import SEARCH_RESULTS, Workspace
from rejoinder.workspace.importing import tidy_all

router = APIRouter(prefix="/v1", route_class=bodies.JsonRoute)
_log = logging.getLogger("rejoinder")

_MAX_INLINE_BYTES = 16_000  # A larger body would hold up the event loop.
_FIELDS = [field.name for field in fields(Suggestion)]  # `asdict` is slow.
_FLAGS = {"true": True, "1": True, "false": False, "0": False}
Always = Annotated[bool, Query(description="Never stay silent.")]
Prefer = Annotated[str, Header(description="With `respond-async`, a busy database gives 202.")]
_CONVERTERS: dict[str, Callable[[str], str]] = {"html": html_to_text, "markdown": markdown_to_text}
_PASSED_ON = "agent", "inbox", "team", "language"
_SECONDS_TO_RECORD = 0.25  # enough for a free database


class Suggestions(TypedDict):
    suggestions: list[Suggestion]


class Candidates(ConversationSoFar):
    candidates: list[str]


class Scores(TypedDict):
    scores: list[float]


class Inserted(TypedDict):
    kind: InsertionKind
    text: Annotated[str, Field(description="As it was put into the reply box. It is not stored.")]
    id: NotRequired[Annotated[Text, Field(description="Of a suggestion or a template.")]]


class WhatHappened(ConversationSoFar):
    outcome: Annotated[
        Outcome | AnswerOutcome,
        Field(description="The last three are for past answers and articles."),
    ]
    answer: NotRequired[Annotated[Text, Field(description="A past answer's id.")]]
    article: NotRequired[Annotated[Text, Field(description="An article's id.")]]
    shown: NotRequired[
        Annotated[list[str] | None, Field(description="The ids of the suggestions that were seen.")]
    ]
    suggestion: NotRequired[
        Annotated[Text, Field(description="The id of the one used, edited or dismissed.")]
    ]
    text: NotRequired[
        Annotated[Text, Field(description="The reply as it was sent. `edited` needs it.")]
    ]
    event_id: NotRequired[
        Annotated[Text, Field(description="Unique, such as a UUID. A repeat is counted once.")]
    ]
    inserted: NotRequired[
        Annotated[list[Inserted] | None, Field(description="The help that went into `text`.")]
    ]
    completed: NotRequired[
        Annotated[int | None, Field(description="The characters of `text` that were grey text.")]
    ]


class Recorded(TypedDict):
    recorded: Annotated[
        int, Field(description="0 with 202, or if `forget` keeps the customer out.")
    ]


class Search(Strict):
    words: Annotated[str, Field(examples=["error 0x800CCC0E"])]
    limit: Annotated[int, Field(description="Of each kind.")] = SEARCH_RESULTS
    inbox: str | None = None
    team: str | None = None
    inbox_id: Annotated[Text, Field(description="A template's scope may use either.")] = None
    team_id: Text = None


class MarkedUp(shapes.Message):
    format: NotRequired[Literal["html", "markdown"] | None]


class Unread(TypedDict):
    text: NotRequired[Annotated[str, Field(examples=["Customer: Where is my parcel?"])]]
    messages: NotRequired[list[MarkedUp]]
    subject: NotRequired[Text]
    agent: NotRequired[Annotated[Text, Field(description="Who pasted it. It helps with roles.")]]


async def _suggest(request: Request) -> Response:
    service, body = await service_of(request), await bodies.read(request)
    if (always := _FLAGS.get(request.query_params.get("always", "false").lower())) is None:
        raise InputError('"always" must be true or false.')
    answer = partial(_answer, service.workspace, body, request.user, always)
    if len(body) > _MAX_INLINE_BYTES:
        suggestions = await service.run_heavy(answer)
    else:
        suggestions = answer() if service.workspace.is_warm() else await to_thread.run_sync(answer)
    service.metrics.answers.labels(len(suggestions)).inc()
    return Response(json.dumps({"suggestions": suggestions}), media_type="application/json")


def _answer(workspace: Workspace, body: bytes, asker: Visitor, always: bool) -> list[Any]:
    request = ReplyRequest.of(asker.signed(bodies.as_object(bodies.parse(body))))
    try:
        return [{f: getattr(s, f) for f in _FIELDS} for s in workspace.suggest(request, always)]
    except InputError as error:
        raise Refused(409, str(error), error.code) from None


class _SuggestRoute(APIRoute):
    """Skips FastAPI's dependencies and validation, since every keystroke sends a request.

    `_suggest` answers. The signature of `suggest` is only for the OpenAPI page.
    """

    def get_route_handler(self) -> bodies.Handler:
        return _suggest


def suggest(body: ConversationSoFar, always: Always = False) -> Any:
    """Up to three replies, best first: the same answer as `rejoinder suggest`."""


router.add_api_route(
    "/suggest",
    suggest,
    methods=["POST"],
    tags=["Suggesting"],
    response_model=Suggestions,
    route_class_override=_SuggestRoute,
)


@router.post("/rank", tags=["Suggesting"])
async def rank(body: Unchecked[Candidates], service: Served) -> Scores:
    """Score how well each candidate fits, whatever its popularity."""
    request = ReplyRequest.of(bodies.as_object(body))
    work = partial(service.workspace.rank, request, candidates_of(body))
    try:
        return {"scores": await service.run_heavy(work)}
    except InputError as error:
        raise Refused(409, str(error), error.code) from None


@router.post(
    "/feedback",
    tags=["Suggesting"],
    responses={202: {"model": Recorded, "description": "It waits in memory for the database."}},
)
async def feedback(
    body: Unchecked[WhatHappened],
    service: Served,
    asker: Asker,
    response: Response,
    afterwards: BackgroundTasks,
    prefer: Prefer = "",
) -> Recorded:
    """Record what an agent did with a suggestion, a past answer or an article, before answering.

    A dismissal that names no `suggestion` is of all those `shown`. The outcome `shown` with a
    `text` is a reply that was written from scratch. The conversation is stored only if a reply was
    sent, and is masked as on import. Give its `id`, or the customer's `author` or `contact`: all
    feedback with none of those counts as one customer's.

    One agent's feedback counts for that agent alone, and two named agents' for everyone. Feedback
    with no `agent` counts only for requests with none.
    """
    given = read_feedback(asker.signed(bodies.as_object(body)))

    async def record() -> Recorded:
        summary = await service.write_when_free(lambda: service.workspace.feedback(given))
        service.metrics.feedback.labels(given.outcome).inc(1 - summary.retried)
        return {"recorded": summary.recorded + summary.retried}

    if "respond-async" not in prefer.lower():
        return await record()
    recording = asyncio.create_task(record())
    await asyncio.wait([recording], timeout=_SECONDS_TO_RECORD)
    if recording.done():
        return recording.result()
    afterwards.add_task(_finish, recording)
    response.status_code = 202
    return {"recorded": 0}


async def _finish(recording: asyncio.Task[Recorded]) -> None:
    try:
        await recording
    except RejoinderError as error:  # Its sender has had its answer, and cannot be told.
        _log.error("Feedback was not recorded: %s", without_text(error))


@router.post("/plain-text", tags=["Suggesting"], response_model=ConversationSoFar)
async def plain_text(body: Unchecked[Unread], service: Served, asker: Asker) -> Any:
    """Read pasted `text`, or a help desk's `messages`, as an import does. Nothing is stored.

    The answer is a request for suggesting, without markup, quoted history, signatures or secrets.
    """
    return await service.run_heavy(partial(_as_imported, asker.signed(bodies.as_object(body))))


def _as_imported(body: dict[str, Any]) -> dict[str, Any]:
    if ("text" in body) == ("messages" in body):
        raise InputError('Give either "text", as it was pasted, or "messages".')
    if "text" in body:
        request = read_pasted(as_text(body["text"], "text"), optional_text(body, "agent"))
    else:
        request = ReplyRequest.of(body)
        formats = (optional_text(message, "format") for message in body["messages"])
        request = replace(request, messages=tuple(map(_converted, request.messages, formats)))
    subject = request.subject or optional_text(body, "subject")
    tidied = tidy_all(Conversation(request.id or "", request.messages, subject))
    record = tidied.to_record() | {key: getattr(request, key) for key in _PASSED_ON}
    return {key: value for key, value in record.items() if value or key == "messages"}


def _converted(message: Message, format: str | None) -> Message:
    if format and format not in _CONVERTERS:
        raise InputError(f'"format" is {format!r:.40}; use html or markdown, or leave it out.')
    return replace(message, text=_CONVERTERS[format](message.text)) if format else message


@router.post("/answers", tags=["Answers"])
async def answers(
    body: Unchecked[ConversationSoFar], service: Served, asker: Asker, always: Always = False
) -> Answers:
    """Up to three past answers and articles. Agents get past answers only from open inboxes."""
    request = ReplyRequest.of(asker.signed(bodies.as_object(body)))
    find = partial(service.workspace.answers, request, always, role=asker.role)
    found = await service.run_search(find)
    return replace(found, notice=found.notice and for_console(found.notice))


@router.post("/search", tags=["Answers"])
async def search(body: Search, service: Served, asker: Asker) -> SearchResults:
    """Search past answers, articles and templates. It is a POST so that no log keeps the words."""
    found = await service.run_search(
        partial(service.workspace.search, **dict(body), role=asker.role)
    )
    return replace(found, notice=found.notice and for_console(found.notice))
