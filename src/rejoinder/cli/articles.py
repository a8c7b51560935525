"""`articles`."""

from pathlib import Path
from typing import Annotated

import typer

from rejoinder.cli.options import App, AsJson, WorkspacePath, open_workspace
from rejoinder.cli.output import notice, print_json, print_result, print_text, progress_bar

app = App(help="Keep the help centre, from which `answers` and `search` offer articles.")


@app.command("import")
def import_(
    context: typer.Context,
    paths: Annotated[
        list[Path], typer.Argument(help="JSON Lines, CSV, Markdown or HTML; folders or zips.")
    ],
    source: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Replace the last import of this name, at any path."),
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Build links for articles that have none.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Such as cp1252.")] = None,
    as_json: AsJson = False,
    workspace: WorkspacePath = None,
) -> None:
    """Add articles. Importing a path again updates them, and withdraws those that are gone."""
    with progress_bar() as progress:
        summary = open_workspace(context, workspace).articles.import_files(
            *paths, source=source, base_url=base_url, encoding=encoding, progress=progress
        )
    print_result(summary, as_json)


@app.command("list")
def list_(context: typer.Context, as_json: AsJson = False, workspace: WorkspacePath = None) -> None:
    """List the articles, by id."""
    articles = open_workspace(context, workspace).articles.list()
    if as_json:
        print_json([article.summary() for article in articles])
        return
    for article in articles:
        columns = article.id, article.title, article.url, "(internal)" * article.internal
        print_text("  ".join(filter(None, columns)))
    if not articles:
        notice("There are none. Get some with `rejoinder articles import` or `rejoinder pull`.")


@app.command()
def remove(
    context: typer.Context,
    ids: Annotated[list[str], typer.Argument(help="As `articles list` gives them.")],
    as_json: AsJson = False,
    workspace: WorkspacePath = None,
) -> None:
    """Delete articles. One that is still in its source returns with the next import."""
    with progress_bar() as progress:
        summary = open_workspace(context, workspace).articles.remove(*ids, progress=progress)
    print_result(summary, as_json)
