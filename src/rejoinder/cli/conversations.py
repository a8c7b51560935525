"""`import`, `clean`, `export` and `forget`."""

from pathlib import Path
from typing import Annotated

import typer

from rejoinder.cli.options import AsJson, Encoding, ReportOnly, option
from rejoinder.cli.output import notice, print_json, print_result, progress_bar
from rejoinder.workspace import Workspace

Customer = Annotated[
    str | None, option("WHO", "An e-mail address, a name, a handle or 'Name <address>'.")
]
_FORMAT = "Read every file as this format. By default, the content says. A wrong name lists them."
_MAP = "Name a column or a role word, as in text=Said or agent=Staffer,Manager. Repeats."


def import_(
    workspace: Workspace,
    files: Annotated[list[Path], typer.Argument(help="Exports, mailboxes, folders or archives.")],
    format: Annotated[str | None, option("NAME", _FORMAT)] = None,
    agent: Annotated[
        list[str] | None, typer.Option(help="The team's address, domain, name or handle. Repeats.")
    ] = None,
    pairs: Annotated[list[str] | None, option("OURS=THEIRS", _MAP, "--map")] = None,
    encoding: Encoding = None,
    dates: Annotated[str | None, option("day-first|month-first", "How to read 01/02/2026.")] = None,
    prefix: Annotated[
        str, typer.Option(help="Put before each id, to keep two sources' ids apart.")
    ] = "",
    dry_run: ReportOnly = False,
    as_json: AsJson = False,
) -> None:
    """Add conversations. Importing again changes nothing.

    Name all the files of one export together, since a thread may span several. Import two accounts'
    exports separately, since records are joined by their ids. Each message is cleaned, and its
    secrets are masked, before it is stored.

    A bad record is skipped and reported. A file that is ambiguous or cannot be read stops the
    import, which then stores nothing.
    """
    from rejoinder.formats.source import parse_mapping

    with progress_bar() as progress:
        summary = workspace.import_files(
            *files,
            format=format,
            agents=agent or (),
            mapping=parse_mapping(pairs or ()),
            encoding=encoding,
            dates=dates,
            prefix=prefix,
            dry_run=dry_run,
            progress=progress,
        )
    print_result(summary, as_json)
    if dry_run:
        notice("This was a dry run: nothing was stored.")


def clean(workspace: Workspace, dry_run: ReportOnly = False, as_json: AsJson = False) -> None:
    """Clean and mask the history again from its raw text, as after an upgrade.

    No message is removed or changes its role, and no mask is lifted. A run that is cut short leaves
    each conversation either old or new. Models keep the old text until `train`.

    With --json, `changed` counts conversations and `ids` names the first 20. `messages`,
    `lengthened` and `shortened` count changed texts, and `masked` new masks. `is_training_due` says
    that something changed.
    """
    with progress_bar() as progress:
        summary = workspace.clean(dry_run=dry_run, progress=progress)
    print_result(summary, as_json)
    if dry_run:
        notice("This was a dry run: nothing was changed.")


def export(
    workspace: Workspace,
    customer: Customer = None,
    raw: Annotated[bool, typer.Option("--raw", help="Add the text before cleaning.")] = False,
) -> None:
    """Print the stored conversations, or one customer's, one a line, ordered by id.

    A customer's export holds no other customer's messages.
    """
    record = None
    for record in workspace.export(customer=customer, raw=raw):
        print_json(record)
    if customer is not None and record is None:
        notice("No stored conversation matches. Give the whole name, address or handle.")


def forget(
    workspace: Workspace,
    conversation: Annotated[str | None, option("ID", "Its id, as `export` prints it.")] = None,
    customer: Customer = None,
    before: Annotated[str | None, option("DATE", "All that ended before it, in UTC.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would go, and erase nothing.")
    ] = False,
    retrain: Annotated[
        bool, typer.Option(help="Of several erasures in a row, only the last need retrain.")
    ] = True,
    as_json: AsJson = False,
) -> None:
    """Erase conversations for good, and retrain without them. Later imports leave them out.

    Give one of --conversation, --customer and --before. A name that fits several customers is
    refused, with the choices. --before leaves undated conversations, and refuses a date in the
    future.

    Generators and a trained summariser that may have seen the conversations are removed, since they
    can recite text.
    """
    with progress_bar() as progress:
        summary = workspace.forget(
            conversation=conversation,
            customer=customer,
            before=before,
            dry_run=dry_run,
            retrain=retrain,
            progress=progress,
        )
    print_result(summary, as_json)
    if dry_run:
        notice("This was a dry run: nothing was erased.")


_URL = "An empty database. By default $REJOINDER_DATABASE_URL, which `ps` does not show."


def copy_database(
    workspace: Workspace,
    url: Annotated[str | None, typer.Argument(help=_URL)] = None,
    as_json: AsJson = False,
) -> None:
    """Copy the workspace's SQLite database to PostgreSQL, check it, and delete the original.

    The original goes so that no conversation outlives a later `forget`: make a backup first if you
    may want to go back. Writers wait meanwhile, and running servers must then be restarted with the
    URL.
    """
    with progress_bar() as progress:
        summary = workspace.copy_database(url, progress=progress)
    print_result(summary, as_json)
