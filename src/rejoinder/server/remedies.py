"""Rewording a message for people who have the console and no terminal.

The lower floors write for the command line, to one rule. A message's first sentence gives the
cause. A remedy that names a command, in backticks, is a sentence of its own. Here each such
sentence gives way to the console's remedy, and each option to its field's label. A page adds a
button by the error's code (`console/common/remedies.js`). What stands in quotation marks is the
user's own text, and stays as it is.
"""

import re
from typing import Any

from rejoinder.workspace.models import DEFAULT_MODEL

_RELOAD = "Reload the page to see what there is now."
# By the start of a command. One that is not listed needs a terminal, so its sentence stays.
COMMANDS = {
    **dict.fromkeys(["train", f"train --model {DEFAULT_MODEL}"], "Training is started in Set-up."),
    **dict.fromkeys(["train --encoder", "train --model"]),
    "import": "Conversations are imported in Set-up.",
    "export": "Check the id, or the customer's name or address.",
    "forget": "Erase them by their ids, in Set-up.",
    "articles import": "A help centre has a step of its own in Set-up.",
    "articles remove": "To withdraw articles, remove them from their list.",
    "templates add": "Add and approve it on the Templates page.",
    "templates approve": "Approve it on the Templates page.",
    "templates edit": "Find it under All on the Templates page, and edit it there.",
    "rules allow-framing": "A lead can name one in Set-up.",
    "draft": "The Draft button needs no generator.",
    "answers": "Past answers and articles are found meanwhile.",
    **dict.fromkeys(
        ["articles list", "erasures list", "rules show", "templates list", "tokens list"], _RELOAD
    ),
}
# A remedy that names any other option is left out, since the console has no such field.
FIELDS = {
    "agent": "Agents",
    "base-url": "Where they are published",
    "dates": "Dates",
    "encoding": "Encoding",
    "format": "Format",
    "map": "Columns and roles",
    "prefix": "Prefix for ids",
}
_MESSAGE_KEYS = {"message", "notice", "notices", "reason", "refusal", "warning"}
_SENTENCE_END = re.compile(r"((?<=\.) (?=[A-Z`-])|\n)")
_QUOTED = re.compile(r"""“[^”]*”|(?<!\w)(['"]).*?\1(?!\w)|\0""")
_SET_ASIDE = re.compile(r"\0(\d+)\0")  # where a quotation stood, with its number
_COMMAND = re.compile(r"`rejoinder ([^`]*)`")
# An option may be followed by examples of its value, or by a placeholder such as NAME.
_VALUE = r"\w+=\w*(?: --map \w+=\w*)*|\w+-first|example\.com"
_OPTION = re.compile(rf"`[^`]*`|(?<![\w'\"-])--([a-z][a-z-]*)(?: ({_VALUE})| [A-Z]+\b)?")


def for_console(message: str) -> str:
    """Return a message with the console's remedies in place of the command line's."""
    quotations: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        quotations.append(found[0])
        return f"\0{len(quotations) - 1}\0"

    cause, *rest = _SENTENCE_END.split(_QUOTED.sub(set_aside, message))
    named: set[str] = set()
    parts = [_with_fields(cause, named)]
    for gap, sentence in zip(rest[::2], rest[1::2], strict=True):
        if remedy := _in_console(sentence):
            parts.append(gap + _with_fields(remedy, named))
    return _SET_ASIDE.sub(lambda found: quotations[int(found[1])], "".join(parts))


def reworded(record: Any, is_message: bool = False) -> Any:
    """Return a JSON record with `for_console` applied to its notices, warnings and reasons."""
    if isinstance(record, dict):
        return {key: reworded(value, key in _MESSAGE_KEYS) for key, value in record.items()}
    if isinstance(record, list | tuple):
        return [reworded(value, is_message) for value in record]
    return for_console(record) if is_message and isinstance(record, str) else record


def _in_console(remedy: str) -> str | None:
    if command := _COMMAND.search(remedy):
        known = max(filter(command[1].startswith, COMMANDS), key=len, default="")
        return COMMANDS.get(known) or remedy
    options = {found[1] for found in _OPTION.finditer(remedy) if found[1]}
    return remedy if options <= FIELDS.keys() else None


def _with_fields(sentence: str, named: set[str]) -> str:
    """Put labels in place of options. For a field that is already `named`, the value is enough."""

    def field(found: re.Match[str]) -> str:
        option, value = found.groups()
        if not option:
            return found[0]
        value = value and value.replace(" --map ", " and ")
        if value and option in named:
            return value
        named.add(option)
        label = f"“{FIELDS.get(option) or option.replace('-', '_')}”"
        return f"{label} ({value})" if value else label

    return _OPTION.sub(field, sentence)
