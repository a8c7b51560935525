"""The help centre. Articles are encoded after the write, since that can take a minute."""

from functools import partial
from typing import Annotated, Any, NotRequired
from uuid import uuid4

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import Field
from typing_extensions import TypedDict

from rejoinder.server.bodies import FILE_BODY, Encoding, FileName, JsonRoute, import_upload
from rejoinder.server.service import Served
from rejoinder.server.shapes import Text, Unchecked
from rejoinder.workspace.articles import ArticleSummary, RemovalSummary, UnknownArticleError

router = APIRouter(prefix="/v1/articles", tags=["Articles"], route_class=JsonRoute)

MAX_FILE_BYTES = 200 * 10**6


class NewArticle(TypedDict):
    id: Annotated[str | int, Field(examples=["returns"])]
    title: Annotated[str, Field(examples=["Returning an order"])]
    text: Annotated[str, Field(examples=["Send it back within 30 days."])]
    url: NotRequired[str | None]
    language: NotRequired[Annotated[Text, Field(examples=["en"])]]
    internal: NotRequired[bool]


class ListedArticle(TypedDict):
    id: str
    title: str
    url: str | None
    language: str | None
    internal: bool
    length: Annotated[int, Field(description="Of the text, in characters.")]


class ListedArticles(TypedDict):
    articles: list[ListedArticle]


@router.get("", response_model=ListedArticles)
def list_articles(service: Served) -> Any:
    """Every article, by id, without its text."""
    return {"articles": [article.summary() for article in service.workspace.articles.list()]}


@router.post("")
async def add_articles(
    body: Unchecked[NewArticle | list[NewArticle]], service: Served
) -> ArticleSummary:
    """Add or update one or several: all of them, or none."""
    articles, records = service.workspace.articles, body if isinstance(body, list) else [body]
    summary = await service.write(lambda: articles.add(records, encode=False))
    summary.notices.extend(await to_thread.run_sync(articles.encode))
    return summary


@router.post("/import", response_model=ArticleSummary, openapi_extra=FILE_BODY)
async def import_articles(
    request: Request,
    service: Served,
    name: FileName = "",
    source: Annotated[str, Query(description="By default, the file's name.")] = "",
    base_url: Annotated[str, Query(description="Build links for articles that have none.")] = "",
    encoding: Encoding = None,
) -> Any:
    """Add or update the articles in the body, and withdraw its source's others."""
    articles = service.workspace.articles
    importer = partial(
        articles.import_files,
        source=source or name or f"upload {uuid4()}",  # Nameless files must not replace each other.
        base_url=base_url or None,
        encoding=encoding or None,
        encode=False,
    )
    summary = await import_upload(request, name, MAX_FILE_BYTES, importer)
    summary["notices"] += await to_thread.run_sync(articles.encode)
    return summary


@router.delete("/{id:path}")
async def remove_article(id: str, service: Served) -> RemovalSummary:
    """Delete an article. If it is still in its source, it returns with the next import."""
    articles = service.workspace.articles
    try:
        summary = await service.write(lambda: articles.remove(id, encode=False))
    except UnknownArticleError as error:
        raise HTTPException(404, str(error)) from None
    summary.notices.extend(await to_thread.run_sync(articles.encode))
    return summary
