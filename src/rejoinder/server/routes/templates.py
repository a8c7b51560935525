"""Curating templates."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, Literal, NotRequired, get_type_hints

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import Field, with_config
from typing_extensions import TypedDict

from rejoinder.core.errors import InputError
from rejoinder.core.template import Scope, State, Template, Usage
from rejoinder.formats.macros import EXPORT_FORMATS
from rejoinder.policy import Silence
from rejoinder.server.access import Asker
from rejoinder.server.bodies import FILE_BODY, Encoding, FileName, JsonRoute, import_upload
from rejoinder.server.service import Served
from rejoinder.server.shapes import Names, Strict
from rejoinder.workspace.macros import MacroSummary
from rejoinder.workspace.template_changes import Undo
from rejoinder.workspace.templates import Templates

router = APIRouter(prefix="/v1/templates", tags=["Templates"], route_class=JsonRoute)

MAX_FILE_BYTES = 50 * 10**6
_FILES = {  # each export's ending and media type, unless it is JSON
    "csv": ("csv", "text/csv"),
    "zammad": ("csv", "text/csv"),
    "markdown": ("md", "text/markdown"),
}
StateFilter = State | Literal[""] | None
Version = Annotated[
    str | None,
    Query(description="Its `version` as you read it. If it has changed since, the answer is 409."),
]
Undoable = Annotated[bool, Query(description="Also answer with `undo`, to send to `/undo`.")]


def _summary_fields() -> dict[str, Any]:
    """Return the keys of `Template.summary`, with the types of the fields that they come from."""
    types = get_type_hints(Template) | get_type_hints(Scope) | get_type_hints(Usage)
    types |= {"slots": list[str], "agents": int, "question": str | None, "version": str | None}
    return {key: types[key] for key in Template("", "", "").summary()}


Summary = TypedDict("Summary", _summary_fields())  # type: ignore[misc]
with_config(extra="allow")(Summary)


class Summaries(TypedDict):
    templates: list[Summary]


class Changed(Summary):
    undo: NotRequired[Undo]


class Versions(TypedDict):
    revision: int
    versions: dict[str, str] | None


class Silences(TypedDict):
    silences: list[Silence]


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
    versions: Annotated[
        dict[str, str] | None,
        Field(description="Their versions, by id. If one has changed since, the answer is 409."),
    ] = None


class FromAnswer(Strict):
    answer: Annotated[str, Field(max_length=200, description="An id from `answers` or `search`.")]


def _found(id: str, service: Served) -> Template:
    try:
        return service.workspace.templates.show(id)
    except InputError as error:
        raise HTTPException(404, str(error)) from None


Found = Annotated[Template, Depends(_found)]


def _seen(id: str, service: Served, version: Version = None) -> dict[str, str]:
    """Return the version to require. With one, a missing template is a conflict, and no 404."""
    if not version:
        _found(id, service)
    return {id: version} if version else {}


Seen = Annotated[dict[str, str], Depends(_seen)]


class _Writer:
    """Makes one change, and answers with the template and perhaps with what would undo it."""

    def __init__(self, service: Served, undoable: Undoable = False) -> None:
        self._service, self._is_undoable = service, undoable

    async def __call__(
        self, work: Callable[[Templates], Template], seen: Mapping[str, str] | None = None
    ) -> dict[str, Any]:
        library = self._service.workspace.templates
        template, undo = await self._service.write(lambda: library.as_one_change(work, seen))
        return template.summary() | ({"undo": undo} if self._is_undoable else {})


Write = Annotated[_Writer, Depends()]


@router.get("", response_model=Summaries)
def list_templates(
    service: Served,
    state: StateFilter = None,
    search: Annotated[str, Query(max_length=500)] = "",
    agent: Annotated[str, Query(max_length=500, description="Give their own short list.")] = "",
) -> Any:
    """List the templates, the most used first.

    Only `state=proposed` and `state=rejected` list proposals, the most asked first.
    """
    library = service.workspace.templates
    found = library.list(state=state or None, search=search, agent=agent or None)
    return {"templates": [template.summary() for template in found]}


@router.post("", response_model=Changed)
async def add_template(body: NewTemplate, write: Write, asker: Asker) -> Any:
    """Add a template. It is suggested at once, wherever it fits."""
    fields = body.model_dump(exclude_none=True)
    return await write(lambda library: library.add(**fields, by=asker.by))


@router.get("/versions", response_model=Versions)
def list_versions(
    service: Served,
    unless: Annotated[int | None, Query(description="The `revision` that you have.")] = None,
) -> Any:
    """List each template's `version` by its id, to follow what others decide.

    `revision` rises with every change to templates or rules. While it equals `unless`, `versions`
    is null, and the call reads one row.
    """
    revision, versions = service.workspace.templates.versions(unless)
    return {"revision": revision, "versions": versions}


@router.get("/export", responses={200: {"content": {"text/csv": {}, "text/markdown": {}}}})
def export_templates(
    service: Served,
    format: Annotated[str, Query(json_schema_extra={"enum": [*EXPORT_FORMATS]})] = "csv",
    state: StateFilter = None,
) -> Response:
    """Download a file for a spreadsheet or a help desk, or the draft of a help centre."""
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


@router.post("/undo", response_model=Summaries)
async def undo_change(body: Undo, service: Served, asker: Asker) -> Any:
    """Take back an addition, a change, a merge or a deletion, and list what was restored.

    Send the `undo` of that call's answer, as it came. The answer is 409 if one of its templates
    has changed again, or if conversations have been erased since.
    """
    restored = await service.write(lambda: service.workspace.templates.undo(body, by=asker.by))
    return {"templates": [template.summary() for template in restored]}


@router.post("/merge", response_model=Changed)
async def merge_templates(body: Merge, write: Write, asker: Asker) -> Any:
    """Delete all but the first, which takes over their wordings, situations and questions."""
    return await write(lambda library: library.merge(*body.ids, by=asker.by), body.versions)


@router.post("/from-answer", response_model=Summary)
async def propose_answer(body: FromAnswer, service: Served, asker: Asker) -> Any:
    """Make a past answer a proposal, to be edited and approved."""
    library = service.workspace.templates
    return (await service.write(lambda: library.from_answer(body.answer, by=asker.by))).summary()


@router.get("/{id}", response_model=Summary)
def show_template(template: Found, service: Served) -> Any:
    """Show a template. `examples` are the ids of past conversations behind it.

    The id may be a suggestion's. Until that is changed it is no template, and has no `version`.
    """
    is_stored = template.id in service.workspace.templates
    return template.summary() | ({} if is_stored else {"version": None})


@router.get("/{id}/silences", response_model=Silences)
def explain_silence(template: Found, service: Served) -> Any:
    """List what keeps a template from being suggested, besides its own state and scope.

    `cause` is the blocked phrase, the stop topic's name or the other template's id.
    """
    return {"silences": service.workspace.templates.why_silent(template.id)}


@router.patch("/{id}", response_model=Changed)
async def change_template(
    id: str, seen: Seen, body: TemplateChange, write: Write, asker: Asker
) -> Any:
    """Change what is given, or nothing. A new text takes over wherever the old one was suggested.

    Only a past answer can be `proposed` or `rejected`. Unlike a block, a rejection takes no other
    reply away.
    """
    edits = body.model_dump(exclude_none=True, exclude={"state"})

    def change(library: Templates) -> Template:
        if not body.state:
            return library.edit(id, **edits, by=asker.by)
        if edits:
            library.edit(id, **edits, by=asker.by)
        moves = {"approved": library.approve, "blocked": library.block, "rejected": library.reject}
        (moved,) = moves.get(body.state, library.reset)(id, by=asker.by)
        if body.state == "proposed" != moved.state:
            raise InputError('Only a past answer can be proposed. Use "unreviewed".')
        return moved

    return await write(change, seen)


@router.delete("/{id}", response_model=Changed)
async def remove_template(id: str, seen: Seen, write: Write) -> Any:
    """Delete a template, and with it its edits, scope and block."""
    return await write(lambda library: library.remove(id)[0], seen)
