"""`rules`."""

from typing import Annotated

import typer

from rejoinder.cli.options import App, AsJson, option, user
from rejoinder.cli.output import notice, print_result
from rejoinder.core.errors import InputError
from rejoinder.core.rules import ALL_INBOXES
from rejoinder.workspace import Workspace

app = App(help="Say what may be suggested, and when nothing may.")

_ORIGIN = "Such as https://chat.example.com."
Phrase = Annotated[str, typer.Argument(help="Such as an expired offer or a dead link.")]
Topic = Annotated[str, typer.Argument(help='Such as injury, "legal threats" or fraud.')]
Inbox = Annotated[str | None, typer.Argument(help='Its name; "" means tickets that have none.')]
Term = Annotated[str, typer.Argument(help="Such as a product, a shop's address or a domain.")]
AllInboxes = Annotated[bool, typer.Option("--all", help="Every inbox, now and later.")]


@app.command()
def show(workspace: Workspace, as_json: AsJson = False) -> None:
    """Show the rules."""
    print_result(workspace.rules.show(), as_json)


@app.command("set")
def set_(
    workspace: Workspace,
    approved_only: Annotated[
        bool | None, typer.Option(help="Suggest approved templates and nothing else.")
    ] = None,
    least_confidence: Annotated[
        float | None,
        typer.Option(help="Stay silent unless the confidences add up to this; 0.12 at first."),
    ] = None,
    min_customers: Annotated[
        int | None, typer.Option(help="Learn only wordings that went to this many customers.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Turn approved-only mode on or off, or change how readily it speaks or learns."""
    changed = workspace.rules.set(
        approved_only=approved_only,
        least_confidence=least_confidence,
        min_customers=min_customers,
        by=user(),
    )
    print_result(changed, as_json)


@app.command()
def block(workspace: Workspace, phrase: Phrase, as_json: AsJson = False) -> None:
    """Suggest no reply that holds this phrase.

    It binds approved templates, past answers, articles' passages and drafts too. It matches whole
    words and numbers, whatever the case or spacing. There may be 1,000 blocked phrases.
    """
    print_result(workspace.rules.block(phrase, by=user()), as_json)


@app.command()
def unblock(workspace: Workspace, phrase: Phrase, as_json: AsJson = False) -> None:
    """Allow a phrase again."""
    print_result(workspace.rules.unblock(phrase, by=user()), as_json)


@app.command()
def stop(
    workspace: Workspace,
    topic: Topic,
    phrases: Annotated[list[str] | None, typer.Argument(help="As customers put it.")] = None,
    escalation: Annotated[
        str | None, option("ID", 'An approved template to offer instead; "" clears.')
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Stay silent when a customer raises this topic.

    Naming a topic again adds to it. Phrases match other forms of their words, and obvious typos.
    `injury`, `legal threats` and `fraud` come with starting lists. There may be 50 topics.
    """
    changed = workspace.rules.stop(topic, phrases or (), escalation=escalation, by=user())
    print_result(changed, as_json)


@app.command()
def unstop(
    workspace: Workspace,
    topic: Topic,
    phrases: Annotated[list[str] | None, typer.Argument(help="Remove only these.")] = None,
    as_json: AsJson = False,
) -> None:
    """Remove a stop topic, or some of its phrases."""
    print_result(workspace.rules.unstop(topic, *(phrases or ()), by=user()), as_json)


@app.command("mark-public")
def mark_public(workspace: Workspace, term: Term, as_json: AsJson = False) -> None:
    """Never cut this term or domain out as a personal detail, from the next training on."""
    print_result(workspace.rules.mark_public(term, by=user()), as_json)


@app.command("unmark-public")
def unmark_public(workspace: Workspace, term: Term, as_json: AsJson = False) -> None:
    """Let a term or a domain be cut out again, from the next training on."""
    print_result(workspace.rules.unmark_public(term, by=user()), as_json)


@app.command("open-inbox")
def open_inbox(
    workspace: Workspace, inbox: Inbox = None, every: AllInboxes = False, as_json: AsJson = False
) -> None:
    """Let agents and desk notes have past answers from an inbox's tickets."""
    print_result(workspace.rules.open_inbox(_named(inbox, every), by=user()), as_json)
    if inbox is None:
        return
    known = workspace.status().inboxes
    if inbox.casefold() not in map(str.casefold, known):
        named = ", ".join(repr(name) for name in known if name) or "none"
        notice(
            f"No conversation has that inbox yet. Inboxes so far: {named}. "
            "To share every conversation's answers, use --all."
        )


@app.command("close-inbox")
def close_inbox(
    workspace: Workspace, inbox: Inbox = None, every: AllInboxes = False, as_json: AsJson = False
) -> None:
    """Keep past answers from an inbox's tickets for leads alone, as they are by default."""
    print_result(workspace.rules.close_inbox(_named(inbox, every), by=user()), as_json)


@app.command("allow-framing")
def allow_framing(
    workspace: Workspace,
    origins: Annotated[list[str], typer.Argument(help=_ORIGIN)],
    as_json: AsJson = False,
) -> None:
    """Let these sites, such as your help desk, show the panel in a frame."""
    print_result(workspace.rules.allow_framing(*origins, by=user()), as_json)


@app.command("forbid-framing")
def forbid_framing(
    workspace: Workspace,
    origin: Annotated[str, typer.Argument(help=_ORIGIN)],
    as_json: AsJson = False,
) -> None:
    """Stop a site from showing the panel in a frame."""
    print_result(workspace.rules.forbid_framing(origin, by=user()), as_json)


def _named(inbox: str | None, every: bool) -> str:
    if every == (inbox is not None):
        raise InputError("Give either an inbox's name, or --all.")
    return ALL_INBOXES if inbox is None else inbox
