"""Past answers, articles and search."""

from typing import Annotated

from fastapi import APIRouter, Body, Query
from pydantic import Field, SkipValidation

from rejoinder.core.answer import Answers, SearchResults
from rejoinder.core.conversation import Request
from rejoinder.server import bodies
from rejoinder.server.access import Asker
from rejoinder.server.service import Served
from rejoinder.server.shapes import ConversationSoFar, Strict
from rejoinder.workspace import SEARCH_RESULTS

router = APIRouter(prefix="/v1", tags=["Answers"], route_class=bodies.JsonRoute)


class Search(Strict):
    words: Annotated[str, Field(examples=["error 0x800CCC0E"])]
    limit: Annotated[int, Field(description="Of each kind.")] = SEARCH_RESULTS
    inbox: str | None = None
    team: str | None = None


@router.post("/answers")
async def answers(
    body: Annotated[SkipValidation[ConversationSoFar], Body()],
    service: Served,
    asker: Asker,
    always: Annotated[bool, Query(description="Never stay silent.")] = False,
) -> Answers:
    """Up to three past answers and articles. Agents get past answers only from open inboxes."""
    request = Request.of(asker.signed(bodies.as_object(body)))
    return await service.find(lambda: service.workspace.answers(request, always, role=asker.role))


@router.post("/search")
async def search(body: Search, service: Served, asker: Asker) -> SearchResults:
    """Search past answers, articles and templates. It is a POST so that no log keeps the words."""
    return await service.find(lambda: service.workspace.search(**dict(body), role=asker.role))
