"""`draft` and `summarize`."""

import os.path
import re
import sys
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from rejoinder.cli.options import (
    BATCH,
    AsJson,
    CustomerText,
    Decoder,
    draft_options,
    option,
    with_options,
)
from rejoinder.cli.output import notice, print_json, print_text, wants_json
from rejoinder.cli.suggesting import read_batch, read_requests
from rejoinder.core.conversation import Conversation, Request, as_text
from rejoinder.core.decoders import DEFAULT_DECODER
from rejoinder.core.draft import GROUNDED, REWORKS, Drafts
from rejoinder.core.errors import InputError
from rejoinder.formats.files import lines_of
from rejoinder.formats.json_files import parse_json
from rejoinder.workspace import Workspace
from rejoinder.workspace.models import GENERATORS

_Given = str | Request | Conversation
_DRAFTER = (
    f"{GROUNDED}, or a generator: {', '.join(GENERATORS)}. "
    f"By default the latest trained generator, or with none {GROUNDED}."
)
_INSTRUCTION = 'For a language model, such as "decline politely".'
_REWORK = f"Have a language model rework what is typed: {', '.join(REWORKS)}."
_WHAT = "A stored conversation's id; a file of conversations; or a message or transcript."
_SUMMARIZER = (
    "extractive; llm; a pointer network's lab folder; or a BART, Pegasus or T5 model, on the "
    "Hugging Face hub or in a folder. By default the workspace's."
)
_EXPORTS = ".csv", ".tsv", ".xlsx", ".mbox", ".eml", ".emlx", ".msg", ".zip", ".gz"


@with_options(draft_options)
def draft(
    workspace: Workspace,
    *,
    text: CustomerText = None,
    batch: Annotated[Path | None, BATCH] = None,
    model: Annotated[str | None, option("NAME", _DRAFTER)] = None,
    typed: Annotated[str | None, option("TEXT", "What the agent has typed so far.")] = None,
    instruction: Annotated[str | None, option("TEXT", _INSTRUCTION)] = None,
    rework: Annotated[str | None, option("HOW", _REWORK)] = None,
    decoder: Decoder = DEFAULT_DECODER,
    options: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Draft new replies. Prints JSON, except for one TEXT at a terminal.

    A grounded draft rests on past answers, articles and templates, and cites them. It is composed
    from their own words, unless $REJOINDER_LLM_URL names a language model. A generator's draft has
    no sources, and can state things that are untrue.

    A draft goes on from what is typed: up to 4,000 characters, or 1,000 for a generator. A stop
    topic gets no draft. In approved-only mode, drafts are composed from approved templates, and a
    generator works only with the decoder `pool`.
    """
    requests = read_requests(text, batch)
    if typed is not None:
        requests = [replace(request, typed=as_text(typed, "typed")) for request in requests]
    options |= {
        "instruction": instruction and as_text(instruction, "instruction"),
        "rework": rework,
    }
    told: set[str | None] = {None}
    for drafts in workspace.draft_all(requests, model=model, decoder=decoder, **options):
        if batch or wants_json(as_json):
            print_json(drafts.to_record())
        else:
            _show(drafts)
        if drafts.notice not in told:
            notice(str(drafts.notice))
            told.add(drafts.notice)


def _show(drafts: Drafts) -> None:
    if drafts or not drafts.notice:
        notice("Read a draft before sending it." if drafts else "No draft may be shown.")
    for draft in drafts:
        lines = [draft.text + "  (check)" * draft.check]
        lines += [f"(no source supports: {sentence})" for sentence in draft.unsupported]
        lines += [f"(from {s.kind} {s.conversation or s.title})" for s in draft.sources]
        print_text(f"{draft.score:7.2f}  " + "\n".join(lines).replace("\n", "\n" + " " * 9))


def summarize(
    workspace: Workspace,
    what: Annotated[str | None, typer.Argument(metavar="[ID|FILE|TEXT]", help=_WHAT)] = None,
    batch: Annotated[Path | None, BATCH] = None,
    conversation: Annotated[str | None, option("ID", "A stored conversation's id.")] = None,
    model: Annotated[str | None, option("DIR|NAME", _SUMMARIZER)] = None,
    use: Annotated[
        str | None, option("DIR|NAME", "Make this model the workspace's and its server's.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Summarise a conversation for whoever takes it over. Prints JSON for a batch.

    The default only quotes the conversation, unless $REJOINDER_LLM_URL names a language model. Of
    over 200 messages it reads the first and last 100. A summary holds personal details and internal
    notes, and is not stored.

    --use copies a pointer network into the workspace. Of a published model it keeps only the name
    or path, so the server needs the same folder, or the hub or its cache.
    """
    if [what, batch, conversation, use].count(None) != 3 or (use and model):
        raise InputError("Give one of these: a conversation's id, a text, a file, or --use alone.")
    if use is not None:
        method = workspace.use_summarizer(use)
        if as_json:
            print_json({"method": method})
        notice(f"The workspace now uses the {method} summariser.")
        return
    given = read_batch(batch, _record) if batch else _named(workspace, what, conversation)
    for each in given:
        summary = workspace.summarize(each, model=model)
        if batch or as_json or len(given) > 1:
            print_json(asdict(summary))
        else:
            print_text(summary.summary)
            sys.stdout.flush()
            for sentence in summary.unsupported:
                notice(f"The conversation does not support: {sentence}")
            if summary.notice:
                notice(summary.notice)


def _named(workspace: Workspace, what: str | None, id: str | None) -> list[_Given]:
    """Return what an argument names: a file's contents, a stored conversation, or itself."""
    if what and (what == "-" or os.path.isfile(what)):  # noqa: PTH113 (a long text is no error)
        return _in_file(Path(what))
    name = as_text(what or id or "", "text")
    if found := workspace.conversations.find(name) if id or workspace.exists else None:
        return [found]
    if id or (name.isascii() and len(name.split()) < 2):
        raise InputError(
            f"There is no stored conversation or file called {name!r:.80}. Check it, or name the "
            "workspace with -w."
        )
    return [name]


def _in_file(path: Path) -> list[_Given]:
    """Read records, one a line or in a JSON document, or else a transcript."""
    if path.suffix.lower() in _EXPORTS:
        raise InputError(
            f"{path} is not a transcript or JSON. Add it with `rejoinder import`, and then give a "
            "conversation's id."
        )
    text = "\n".join(lines := lines_of(path))
    if not re.match(r"\s*(\[\s*)?\{", text):
        return [text]
    if re.match(r"\s*(\[|\{[ \t]*\n)", text):
        parts = {str(path): text}
    else:
        parts = {f"{path}, line {number}": line for number, line in enumerate(lines, 1)}
    given: list[_Given] = []
    for where, part in parts.items():
        try:
            found = parse_json(part) if part.strip() else []
            given += map(_record, found if isinstance(found, list) else [found])
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    return given


def _record(record: object) -> _Given:
    if isinstance(record, Mapping) and "source" in record and "messages" not in record:
        return as_text(record["source"], "source")
    return Request.of(record if isinstance(record, Mapping) else {})
