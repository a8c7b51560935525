"""`templates`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from rejoinder.cli.options import (
    App,
    AsJson,
    Encoding,
    Ranker,
    ReportOnly,
    Seed,
    option,
    user,
    with_options,
)
from rejoinder.cli.output import (
    notice,
    print_json,
    print_result,
    print_text,
    progress_bar,
    write_file,
)
from rejoinder.core.errors import InputError
from rejoinder.core.template import STATES, Problem, Template
from rejoinder.workspace import Workspace
from rejoinder.workspace.models import DEFAULT_MODEL

app = App(help="Mine, review and exchange the team's canned replies.")

Id = Annotated[str, typer.Argument(help="A template's or a suggestion's id.")]
Ids = Annotated[list[str], typer.Argument(help="Templates' or suggestions' ids.")]
State = Annotated[str | None, option("|".join(STATES), "Only those in this state.")]
Only = Annotated[list[str] | None, typer.Option(help='Offer it only there. Repeats; "" clears.')]
Approve = Annotated[bool, typer.Option("--approve", help="Approve at once.")]
_FORMATS = "csv|json|zendesk|chatwoot|zammad"
_BY_ENDING = {".json": "json", ".md": "markdown", ".markdown": "markdown"}
_SHOWN_LENGTH = 90


def _labels(
    title: Annotated[
        str | None, typer.Option(help="Its name in lists and in exported macros.")
    ] = None,
    tag: Annotated[
        list[str] | None, typer.Option(help='A word to find it by. Repeats; "" clears.')
    ] = None,
    inbox: Only = None,
    team: Only = None,
    language: Only = None,
) -> dict[str, Any]:
    """Return the title, tags and scope that were given."""
    labels = {"title": title, "tags": tag, "inboxes": inbox, "teams": team, "languages": language}
    return {name: value for name, value in labels.items() if value is not None}


@app.command()
def mine(
    workspace: Workspace,
    count: Annotated[
        int | None,
        typer.Option(help="How many replies to find. By default, as many as are worth keeping."),
    ] = None,
    proposals: Annotated[
        int | None, typer.Option(help="How many answers to propose. By default up to 300.")
    ] = None,
    model: Ranker = DEFAULT_MODEL,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Find recurring replies, and propose answers. What people have reviewed or edited stays.

    Proposals need past answers from five tickets or more. Recurring replies need a model with reply
    vectors, which tfidf and bm25 lack. If neither yields anything, it fails and changes nothing.
    """
    with progress_bar() as progress:
        found = workspace.templates.mine(
            count, proposals=proposals, model=model, seed=seed, progress=progress
        )
    _print_list(found, as_json)
    covered = sum(bool(template.covered_by) for template in found)
    notice(f"Templates found: {len(found):,}. Already covered by a macro: {covered:,}.")
    if proposed := len(workspace.templates.list(state="proposed")):
        notice(f"Answers proposed: {proposed:,}. See `rejoinder templates list --state proposed`.")
    elif proposals != 0:
        notice("There is no new answer to propose.")


@app.command("list")
def list_(
    workspace: Workspace,
    state: State = None,
    agent: Annotated[
        str | None, typer.Option(help="List the 20 that this agent uses most.")
    ] = None,
    search: Annotated[str | None, option("WORDS", "Only those with all these words.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the templates, most used first. Only --state proposed lists proposals."""
    found = workspace.templates.list(state=state, agent=agent, search=search)
    _print_list(found, as_json)
    if found or as_json:
        return
    if (state or search) and workspace.templates.list():
        notice("None matches. Leave out --state and --search to list them all.")
    elif state != "proposed" and workspace.templates.list(state="proposed"):
        notice("There are only proposals. List them with --state proposed.")
    else:
        notice("There are none. Get some with `rejoinder templates mine`, `add` or `import`.")


@app.command()
def show(workspace: Workspace, id: Id, as_json: AsJson = False) -> None:
    """Show one template in full."""
    _print_one(workspace.templates.show(id), as_json)


@app.command()
@with_options(_labels)
def add(
    workspace: Workspace,
    text: Annotated[str, typer.Argument(help="It may hold slots such as \\[first name].")],
    options: dict[str, Any],
    approve: Approve = False,
    as_json: AsJson = False,
) -> None:
    """Add a template. It is suggested at once, wherever it fits.

    A library holds up to 20,000 templates, of 20,000 characters each.
    """
    added = workspace.templates.add(text, **options, approve=approve, by=user())
    _print_one(added, as_json)
    _point_out_slots(added)


@app.command("from-answer")
def from_answer(
    workspace: Workspace,
    answer: Annotated[str, typer.Argument(help="An id from `answers --json` or `search --json`.")],
    as_json: AsJson = False,
) -> None:
    """Make a past answer a proposal, to be edited and approved."""
    template = workspace.templates.from_answer(answer, by=user())
    _print_one(template, as_json)
    if template.is_proposal:
        notice(f"To have it suggested, run `rejoinder templates approve {template.id}`.")


@app.command()
@with_options(_labels)
def edit(
    workspace: Workspace,
    id: Id,
    *,
    new_text: Annotated[
        str | None, typer.Argument(metavar="[TEXT]", help="The new wording.")
    ] = None,
    text: Annotated[str | None, typer.Option(help="The same as TEXT.")] = None,
    options: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Change a template. A new text takes over wherever the old one was suggested."""
    wording = text if new_text is None else new_text
    edited = workspace.templates.edit(id, text=wording, **options, by=user())
    _print_one(edited, as_json)
    _point_out_slots(edited)


@app.command()
def approve(workspace: Workspace, ids: Ids, as_json: AsJson = False) -> None:
    """Approve templates, which lifts their guard rails."""
    _print_list(workspace.templates.approve(*ids, by=user()), as_json)


@app.command()
def block(workspace: Workspace, ids: Ids, as_json: AsJson = False) -> None:
    """Never suggest these replies again, nor their near-duplicates."""
    _print_list(workspace.templates.block(*ids, by=user()), as_json)


@app.command()
def reject(workspace: Workspace, ids: Ids, as_json: AsJson = False) -> None:
    """Turn proposed answers down. Unlike a block, this takes no other reply away."""
    _print_list(workspace.templates.reject(*ids, by=user()), as_json)


@app.command()
def reset(workspace: Workspace, ids: Ids, as_json: AsJson = False) -> None:
    """Make templates unreviewed again, or proposed if they began so."""
    _print_list(workspace.templates.reset(*ids, by=user()), as_json)


@app.command()
def merge(
    workspace: Workspace,
    kept: Annotated[str, typer.Argument(help="The id of the one to keep.")],
    ids: Ids,
    as_json: AsJson = False,
) -> None:
    """Replace templates by the first, which takes over their wordings and questions."""
    _print_one(workspace.templates.merge(kept, *ids, by=user()), as_json)


@app.command()
def remove(workspace: Workspace, ids: Ids) -> None:
    """Delete templates. A reply from the history is then suggested as it was before."""
    workspace.templates.remove(*ids)
    notice(f"Templates removed: {len(set(ids)):,}.")


@app.command("import")
def import_(
    workspace: Workspace,
    file: Annotated[Path, typer.Argument(help="Macros, canned responses or text modules.")],
    format: Annotated[str | None, option(_FORMATS, "By default, the content says.")] = None,
    encoding: Encoding = None,
    approve: Approve = False,
    dry_run: ReportOnly = False,
    as_json: AsJson = False,
) -> None:
    """Add a file's macros, and update those that have changed.

    A file of up to 20,000 macros is imported whole or not at all. They arrive unreviewed, unless
    the file or --approve says otherwise.
    """
    summary = workspace.templates.import_file(
        file, format=format, encoding=encoding, approve=approve, dry_run=dry_run, by=user()
    )
    print_result(summary, as_json)
    if dry_run:
        notice("This was a dry run: nothing was stored.")


@app.command()
def export(
    workspace: Workspace,
    format: Annotated[
        str | None, option(f"{_FORMATS}|markdown", "By default csv, or what a file's ending says.")
    ] = None,
    state: State = None,
    output: Annotated[
        Path | None, option("FILE", "Write it there instead.", "--output", "-o")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print the templates as a file for a spreadsheet, a help desk or a help centre.

    A macro that came from a desk exports in that desk's format as it came, but for a lead's edits.
    Proposals are exported only with --state proposed, and never in a desk's format. `markdown` is
    the draft of a help centre.
    """
    if output and output.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError("Workbooks are not written. Name a .csv file, which Excel opens too.")
    usual = "json" if as_json else _BY_ENDING.get(output.suffix.lower() if output else "", "csv")
    text = workspace.templates.export(format or usual, state=state)
    if output:
        is_for_excel = (format or usual) == "csv"  # which needs the mark to show accents
        write_file(output, text, "utf-8-sig" if is_for_excel else "utf-8")
    elif sys.stdout.isatty():
        print_text(text)
    else:
        sys.stdout.write(text)


def _point_out_slots(template: Template) -> None:
    """Point out placeholders that look like slots. They stay, as a reply may quote one."""
    from rejoinder.formats.macros.placeholders import meant_as_slots

    for theirs, ours in meant_as_slots(template.text).items():
        notice(f"{theirs} will be suggested as it stands. For a slot, write {ours}.")


def _print_list(templates: Sequence[Template], as_json: bool) -> None:
    if as_json:
        print_json([template.summary() for template in templates])
        return
    for t in templates:
        macro = f"  (covered by macro {t.covered_by})" if t.covered_by else ""
        if not t.is_proposal or not t.problem:
            print_text(f"{t.id}  {t.state:10}  {t.count:6,}  {_one_line(t.text)}{macro}")
            continue
        article = f"  (covered by article {t.problem.article})" if t.problem.article else ""
        marks = macro + article + "  (past answers disagree)" * bool(t.problem.disagreements)
        print_text(f"{t.id}  {t.state:10}  {t.problem.asked:6,}  {_one_line(t.problem.question)}")
        print_text(f"{'':34}{_one_line(t.text)}{marks}")


def _one_line(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _SHOWN_LENGTH else text[: _SHOWN_LENGTH - 1] + "…"


def _print_one(template: Template, as_json: bool) -> None:
    summary = template.summary()
    if as_json:
        print_json(summary)
        return
    for key, value in summary.items():
        if value and key not in ("text", "by_agent", "problem", "version"):
            shown = ", ".join(value) if isinstance(value, list) else value
            print_text(f"{key.replace('_', ' ').capitalize():13}{shown}")
    if template.problem:
        _print_problem(template.problem)
    print_text(f"\n{template.text}")
    for other in template.problem.disagreements if template.problem else ():
        source = ", ".join(filter(None, [other.conversation, other.date]))
        print_text(f"\nA past answer disagrees ({source}):\n{other.text}")


def _print_problem(problem: Problem) -> None:
    lines = [
        *(("Also asked", _one_line(wording)) for wording in problem.wordings),
        ("Tickets", f"{problem.asked:,}, and lately {problem.asked_lately:,}"),
        ("Sources", ", ".join(problem.sources)),
        ("Article", problem.article),
    ]
    for label, value in lines:
        if value:
            print_text(f"{label:13}{value}")
