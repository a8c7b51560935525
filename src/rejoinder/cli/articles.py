"""`articles`."""

from pathlib import Path
from typing import Annotated

import typer

from rejoinder.cli.options import App, AsJson, Encoding, option
from rejoinder.cli.output import notice, print_json, print_result, print_text, progress_bar
from rejoinder.workspace import Workspace

app = App(help="Keep the help centre, from which `answers` and `search` offer articles.")


@app.command("import")
def import_(
    workspace: Workspace,
    paths: Annotated[
        list[Path], typer.Argument(help="JSON Lines, CSV, Markdown or HTML; folders or zips.")
    ],
    source: Annotated[
        str | None, option("NAME", "Replace the last import of this name, at any path.")
    ] = None,
    base_url: Annotated[
        str | None, option("URL", "Link articles that have no URL to this, followed by their id.")
    ] = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Add articles. Importing a path again updates them, and withdraws those that are gone.

    Articles are found at once, with no training. A source is its full path, so give --source when
    each export has a new name. Nothing is withdrawn if a part of the source could not be read, or
    if it holds no published article.
    """
    with progress_bar() as progress:
        summary = workspace.articles.import_files(
            *paths, source=source, base_url=base_url, encoding=encoding, progress=progress
        )
    print_result(summary, as_json)


@app.command("list")
def list_(workspace: Workspace, as_json: AsJson = False) -> None:
    """List the articles, by id."""
    articles = workspace.articles.list()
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
    workspace: Workspace,
    ids: Annotated[list[str], typer.Argument(help="As `articles list` gives them.")],
    as_json: AsJson = False,
) -> None:
    """Delete articles: all of these, or none. One that is still in its source returns on import."""
    with progress_bar() as progress:
        summary = workspace.articles.remove(*ids, progress=progress)
    print_result(summary, as_json)
