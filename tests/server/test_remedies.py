"""No message that can reach the browser sends a lead to a terminal for what the console does."""

import ast
import re
from pathlib import Path

import pytest

import rejoinder
from rejoinder.core.errors import RejoinderError
from rejoinder.server.remedies import FIELDS, for_console, reworded

PACKAGE = Path(rejoinder.__file__).parent
CONSOLE = PACKAGE / "server" / "console"
NEVER_IN_THE_BROWSER = (
    "cli/",
    "lab/",
    "neural/",
    "server/remedies.py",
    "server/running.py",
    "workspace/folder.py",
    "workspace/scoring.py",
)
WITH_HEX_IDS, HEX_ID = ("templates/", "workspace/templates.py", "workspace/rules.py"), "3fa9c2e1"
COMMAND = r"(?:\brejoinder |`(?=(?:articles|forget|import|pull|rules|templates|tokens|train) ))"
NEED_A_TERMINAL = (
    "copy-database",
    "demo",
    "compare",
    "lab",
    "summarize --use",
    "train --encoder",
    "train --model X",  # Set-up trains only the default model.
    "watch",
)


def messages():
    """Yield the place and the text of each string in the source that reads as a message."""
    for path in sorted(PACKAGE.rglob("*.py")):
        name, source = path.relative_to(PACKAGE).as_posix(), path.read_text()
        has_hex_ids = name.startswith(WITH_HEX_IDS)
        is_suspect = has_hex_ids or re.search(f"--[a-z]|{COMMAND}", source)
        if name.startswith(NEVER_IN_THE_BROWSER) or not is_suspect:
            continue
        for node in strings_in(ast.parse(source)):
            parts = node.values if isinstance(node, ast.JoinedStr) else [node]
            text = "".join(spelled(part, has_hex_ids) for part in parts)
            is_prose = re.search("[a-z]{2} [a-z-]{2}", text) and "\\" not in text
            if is_prose and not re.fullmatch("`?rejoinder [^.]*", text):
                yield f"{name}:{node.lineno}", text


def spelled(part, has_hex_ids):
    if isinstance(part, ast.Constant):
        return part.value
    is_id = has_hex_ids and re.search(r"(\b|_)(id|escalation)$", ast.unparse(part.value))
    return HEX_ID if is_id else "X"


def strings_in(node):
    """Yield the strings, but for docstrings and what `__str__` prints for the command line."""
    if isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str):
        yield node
    elif getattr(node, "name", "") != "__str__":
        for child in ast.iter_child_nodes(node):
            if not (isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)):
                yield from strings_in(child)


def faults(text):
    # A string that starts with a space is added to a cause.
    shown = for_console(f"A cause.{text}" if re.match(" [A-Z]", text) else text)
    for command in re.findall(f"{COMMAND}([a-z][^`]*)", shown):
        if not command.startswith(NEED_A_TERMINAL):
            yield f"names `{command}`"
    if re.search(r"--[a-z]", re.sub("`[^`]*`", "", shown)):
        yield "names an option"
    if HEX_ID in re.sub("`[^`]*`", "", shown):
        yield "names a template by its id"
    if any(shown.count(f"“{label}”") > 1 for label in FIELDS.values()):
        yield "names a field twice"


def test_no_message_sends_a_lead_to_a_terminal_for_what_the_console_can_do():
    found = dict(messages())
    assert len(found) > 200
    assert [f"{at} {fault}: {text}" for at, text in found.items() for fault in faults(text)] == []


@pytest.mark.parametrize(
    "offender",
    [
        "Nothing is trained, so run `rejoinder train`.",
        "No use. Run `rejoinder new`.",
        "See `templates show`.",
        f"{HEX_ID} is blocked.",
        "Give --map a column, or --map a role.",
    ],
)
def test_a_new_offender_is_caught(offender):
    assert list(faults(offender))


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("No. Run `rejoinder train --model smart-reply`.", "No. Training is started in Set-up."),
        ("No generator. Run `rejoinder train --model hred`.",) * 2,
        ("Too few. Import more. Or lower --min-customers.", "Too few. Import more."),
        ("--min-customers is 0; use 1 or more.", "“min_customers” is 0; use 1 or more."),
        (
            "No header. Use --map text=COLUMN, or --map question=COLUMN. It has: a--b, '--map'.",
            "No header. Use “Columns and roles” (text=COLUMN), or question=COLUMN. "
            "It has: a--b, '--map'.",
        ),
        ("English only. Run `rejoinder train --encoder NAME`.",) * 2,
        ("Lee changed “Quit. Start with --safe-mode” meanwhile. Look again.",) * 2,
        (
            "\"Don't. Use --force\" and 'a --map' aren't \x001\0. See `rejoinder rules show`.",
            "\"Don't. Use --force\" and 'a --map' aren't \x001\0. Reload the page to see what "
            "there is now.",
        ),
    ],
)
def test_the_consoles_remedy_takes_the_place_of_the_command_lines(written, shown):
    assert for_console(written) == shown
    record = {"index": {"notices": [written]}, "text": written}
    assert reworded(record) == {"index": {"notices": [shown]}, "text": written}


def test_each_field_that_a_message_names_is_in_set_up():
    forms = "".join(path.read_text() for path in (CONSOLE / "setup").glob("*.html"))
    assert [label for label in FIELDS.values() if f"<label>{label}" not in forms] == []


def test_the_pages_go_by_codes_that_exist():
    def codes(kind):
        return {kind.code}.union(*map(codes, kind.__subclasses__()))

    offered = re.findall(r'\.set\("(\w+)"', (CONSOLE / "common" / "remedies.js").read_text())
    assert offered and {*offered} <= codes(RejoinderError)
