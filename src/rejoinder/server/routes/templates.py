"""Curating templates."""

from functools import partial
from typing import Annotated, Any, Literal, get_type_hints

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import Field, with_config
from typing_extensions import TypedDict

from rejoinder.core.errors import InputError
from rejoinder.core.template import Scope, State, Template, Usage
from rejoinder.formats.macros import EXPORT_FORMATS
from rejoinder.server.access import Asker
from rejoinder.server.bodies import FILE_BODY, Encoding, FileName, JsonRoute, import_upload
from rejoinder.server.service import Served
from rejoinder.server.shapes import Names, Strict
from rejoinder.workspace.macros import MacroSummary

router = APIRouter(prefix="/v1/templates", tags=["Templates"], route_class=JsonRoute)

MAX_FILE_BYTES = 50 * 10**6
_FILES = {  # each export's ending and media type, unless it is JSON
    "csv": ("csv", "text/csv"),
    "zammad": ("csv", "text/csv"),
    "markdown": ("md", "text/markdown"),
}
StateFilter = State | Literal[""] | None


def _summary_fields() -> dict[str, Any]:
    """Return the keys of `Template.summary`, with the types of the fields that they come from."""
    types = get_type_hints(Template) | get_type_hints(Scope) | get_type_hints(Usage)
    types |= {"slots": list[str], "agents": int, "question": str | None}
    return {key: types[key] for key in Template("", "", "").summary()}


Summary = TypedDict("Summary", _summary_fields())  # type: ignore[misc]
with_config(extra="allow")(Summary)


class Summaries(TypedDict):
    templates: list[Summary]


class _Labels(Strict):
    title: str | None = None
    tags: Names | None = None
    inboxes: Names | None = None
    teams: Names | None = None
    languages: Names | None = None


class NewTemplate(_Labels):
    text: str
    approve: bool = False


class TemplateChange(_Labels):
    text: str | None = None
    state: State | None = None


class Merge(Strict):
    ids: Annotated[Names, Field(description="The one to keep, and then the others.", min_length=2)]


class FromAnswer(Strict):
    answer: Annotated[str, Field(max_length=200, description="An id from `answers` or `search`.")]


def _found(id: str, service: Served) -> Template:
    try:
        return service.workspace.templates.show(id)
    except InputError as error:
        raise HTTPException(404, str(error)) from None


Found = Annotated[Template, Depends(_found)]


@router.get("", response_model=Summaries)
def list_templates(
    service: Served,
    state: StateFilter = None,
    search: Annotated[str, Query(max_length=500)] = "",
    agent: Annotated[str, Query(max_length=500, description="Give their own short list.")] = "",
) -> Any:
    """The most used come first. Only `state=proposed` lists proposals, the most asked first."""
    library = service.workspace.templates
    found = library.list(state=state or None, search=search, agent=agent or None)
    return {"templates": [template.summary() for template in found]}


@router.post("", response_model=Summary)
async def add_template(body: NewTemplate, service: Served, asker: Asker) -> Any:
    add = partial(service.workspace.templates.add, **body.model_dump(exclude_none=True))
    return (await service.write(lambda: add(by=asker.by))).summary()


@router.get("/export", responses={200: {"content": {"text/csv": {}, "text/markdown": {}}}})
def export_templates(
    service: Served,
    format: Annotated[str, Query(json_schema_extra={"enum": [*EXPORT_FORMATS]})] = "csv",
    state: StateFilter = None,
) -> Response:
    """A file for a spreadsheet or a help desk, or the draft of a help centre."""
    text = service.workspace.templates.export(format, state=state or None)
    ending, kind = _FILES.get(format, ("json", "application/json"))
    mark = "\ufeff" if format == "csv" else ""  # Excel needs it to show accents.
    headers = {"Content-Disposition": f'attachment; filename="templates.{ending}"'}
    return Response(mark + text, headers=headers, media_type=kind)


@router.post("/import", response_model=MacroSummary, openapi_extra=FILE_BODY)
async def import_templates(
    request: Request,
    service: Served,
    asker: Asker,
    name: FileName = "upload",
    format: str | None = None,
    encoding: Encoding = None,
    approve: bool = False,
    dry_run: bool = False,
) -> Any:
    """Add the macros in the body: all of them, or none."""
    importer = partial(
        service.workspace.templates.import_file,
        format=format or None,
        encoding=encoding or None,
        approve=approve,
        dry_run=dry_run,
        by=asker.by,
    )
    return await import_upload(request, name, MAX_FILE_BYTES, importer)


@router.post("/merge", response_model=Summary)
async def merge_templates(body: Merge, service: Served, asker: Asker) -> Any:
    """Delete all but the first, which takes over their wordings, situations and questions."""
    library = service.workspace.templates
    return (await service.write(lambda: library.merge(*body.ids, by=asker.by))).summary()


@router.post("/from-answer", response_model=Summary)
async def propose_answer(body: FromAnswer, service: Served, asker: Asker) -> Any:
    """Make a past answer a proposal, to be edited and approved."""
    library = service.workspace.templates
    return (await service.write(lambda: library.from_answer(body.answer, by=asker.by))).summary()


@router.get("/{id}", response_model=Summary)
def show_template(template: Found) -> Any:
    """The id may be a suggestion's. `examples` are the ids of past conversations behind it."""
    return template.summary()


@router.patch("/{id}", response_model=Summary)
async def change_template(
    template: Found, body: TemplateChange, service: Served, asker: Asker
) -> Any:
    """Change what is given. A new text takes over wherever the old one was suggested."""
    library, edits = service.workspace.templates, body.model_dump(exclude_none=True)
    if (state := edits.pop("state", None)) == "proposed" and template.origin != "answer":
        raise InputError('Only a past answer can be proposed. Use "unreviewed".')
    moves = {"approved": library.approve, "blocked": library.block}
    move = moves.get(state, library.reset) if state else None

    def change() -> Template:
        edited = library.edit(template.id, **edits, by=asker.by) if edits or not move else template
        return move(template.id, by=asker.by)[0] if move else edited

    return (await service.write(change)).summary()


@router.delete("/{id}", response_model=Summary)
async def remove_template(template: Found, service: Served) -> Any:
    """Delete a template, and with it its edits, scope and block."""
    await service.write(lambda: service.workspace.templates.remove(template.id))
    return template.summary()
