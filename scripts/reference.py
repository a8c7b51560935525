"""Write the generated pages of docs/reference.

    python scripts/reference.py

They come from the commands' help, the OpenAPI schema, the public docstrings, and the comments that
follow the fields of records and settings. Typer's own generator is not used, since it shows
Python's types and HTML entities, and repeats the shared options for every command.
"""

import ast
import inspect
import json
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from typer.main import get_command

import rejoinder
from rejoinder.cli import app
from rejoinder.core.template import Scope, Template, Usage
from rejoinder.server import refusals
from rejoinder.server.access import FOR_AGENTS
from rejoinder.server.app import REFUSALS, create_app

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src/rejoinder"
HEADER = "<!-- Written by scripts/reference.py. Change the code, and run `make reference`. -->"

Blocks = Iterator[str]  # Markdown's headings, paragraphs and tables. Empty ones are left out.
Schema = dict[str, Any]


def pages() -> dict[Path, str]:
    """Return each generated page's path and text."""
    writers = {"commands": commands, "http": http, "python": python, "settings": settings}
    return {
        ROOT / f"docs/reference/{name}.md": "\n\n".join([HEADER, *filter(None, write())]) + "\n"
        for name, write in writers.items()
    }


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table without its empty columns, or nothing if it has no rows."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    lines = [
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) + " |"
        for row in zip(*columns, strict=True)
    ]
    return "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]]) if lines else ""


def anchor(title: str) -> str:
    """Return the name that GitHub gives a heading."""
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def link(title: str) -> str:
    return f"[{title}](#{anchor(title)})"


# Reading the source, for what Python does not keep


@cache
def source_of(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@cache
def classes_in(path: Path) -> dict[str, ast.ClassDef]:
    nodes = ast.parse(source_of(path)).body
    return {node.name: node for node in nodes if isinstance(node, ast.ClassDef)}


def fields_in(path: Path, name: str) -> Iterator[tuple[ast.AnnAssign, str]]:
    """Yield the fields that a class declares, each with its line's comment as a sentence."""
    lines, declared = source_of(path).splitlines(), classes_in(path).get(name)
    for node in declared.body if declared else ():
        if isinstance(node, ast.AnnAssign):
            comment = lines[node.end_lineno - 1].partition("  # ")[2]
            yield node, comment and comment[0].upper() + comment[1:].removesuffix(".") + "."


def comments_of(kind: type) -> dict[str, str]:
    """Return the comment on each field of a class, and of its bases."""
    found = {}
    for base in filter(is_ours, getattr(kind, "__orig_bases__", kind.__bases__)):
        found |= comments_of(base)
    own = fields_in(Path(inspect.getfile(kind)), kind.__name__)
    return found | {node.target.id: comment for node, comment in own}


def is_ours(kind: object) -> bool:
    return isinstance(kind, type) and kind.__module__.startswith("rejoinder.")


@cache
def served_classes() -> list[type]:
    """Return the classes of the modules that declare an error's code or that the server imports."""
    for path in sorted(SOURCE.rglob("*.py")):
        if '\n    code = "' in source_of(path):
            parts = path.relative_to(SOURCE.parent).with_suffix("").parts
            import_module(".".join(parts).removesuffix(".__init__"))
    modules = [
        module for name, module in sorted(sys.modules.items()) if name.startswith("rejoinder.")
    ]
    return [*dict.fromkeys(k for module in modules for k in vars(module).values() if is_ours(k))]


# Commands

_CODE = re.compile(r'`[^`]*`|--[a-z][\w-]*|\$[A-Z_]+|\{"[^}]*\}|[*<]')


def commands() -> Blocks:
    root = get_command(app)
    found = dict(commands_under(root, "rejoinder"))
    index = [(link(name), re.split(r"(?<=\.)\s", help_of(each))[0]) for name, each in found.items()]
    yield "# Commands"
    yield help_of(root)
    yield "`--help` prints the same for each command. `--set` has [its own page](settings.md)."
    yield table(["Shared option", "Meaning"], map(parameter_row, root.params))
    yield table(["Command", "Does"], index)
    for name, command in found.items():
        own = [each for each in command.params if each.name != "workspace"]
        needed = [usage_of(each) for each in own if each.required or is_argument(each)]
        yield f"## {name}"
        yield "    " + " ".join([name, *needed, *["[OPTIONS]"] * (len(own) > len(needed))])
        yield help_of(command)
        yield table(["Takes", "Meaning"], map(parameter_row, own))


def commands_under(group: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Yield each command that is no group, after the words that call it."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_under(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def is_argument(parameter: Any) -> bool:
    return parameter.param_type_name == "argument"


def usage_of(parameter: Any) -> str:
    value = (parameter.metavar or parameter.opts[0].lstrip("-").upper()).strip("[]")
    if is_argument(parameter):
        value += "..." * (parameter.nargs == -1)
        return value if parameter.required else f"[{value}]"
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {value}"


def parameter_row(parameter: Any) -> tuple[str, str]:
    has_default = parameter.default not in (None, "") and not isinstance(parameter.default, bool)
    default = f" By default `{parameter.default}`." * has_default
    return f"`{usage_of(parameter)}`", help_of(parameter) + default


def help_of(item: Any) -> str:
    """Return a help text without Rich's escapes, and with its options and symbols as code."""
    return _CODE.sub(lambda code: f"`{code[0].strip('`')}`", item.help.replace("\\[", "["))


# HTTP

_GENERAL_ERRORS = {  # those that no class of ours describes
    401: "There is no valid token or cookie.",
    403: "An agent asked for a lead's route, or the request came from another site.",
    404: "There is no such route, or nothing with that id.",
    413: "The body is over its limit.",
    429: "The address has sent too many wrong tokens.",
    500: "Rejoinder itself is at fault. The server's log has the traceback.",
}
_LIMITS = {
    "minimum": "from {:,.10g}",
    "maximum": "up to {:,.10g}",
    "maxLength": "up to {:,} characters",
    "minItems": "at least {:,}",
    "maxItems": "up to {:,} of them",
}
_REQUEST = "ConversationSoFar"  # Several bodies add a few fields to it.
_EXTENDS = {"Changed": "Summary", "MarkedUp": "Message"}


def http() -> Blocks:
    schema, groups = create_app(None).openapi(), {}  # Describing the routes needs no service.
    for path, methods in schema["paths"].items():
        for method, route in methods.items():
            groups.setdefault(route["tags"][0], {})[f"{method.upper()} {path}"] = route
    records = schema["components"]["schemas"]
    routes = "\n\n".join(
        block
        for group, own in groups.items()
        for block in group_blocks(group, own, records)
        if block
    )
    linked = routes + json.dumps(records)
    yield "# HTTP API"
    yield schema["info"]["description"].strip()
    yield table(["Code", "Status", "Meaning"], error_rows())
    yield "## Routes"
    yield "A field in bold is required. *Text* is a string, a whole number or null."
    yield table(["Group", "Routes"], ((k, ", ".join(map(link, v))) for k, v in groups.items()))
    yield routes
    yield "## Records"
    yield "The commands print the same records, and [Python](python.md) returns them as objects."
    for name, record in records.items():
        if link(name) in linked or f'/{name}"' in linked:  # Others stand under their routes.
            yield f"### {name}"
            yield record.get("description", "A template." if name == "Summary" else "")
            yield from record_blocks(name, record, records)


def record_blocks(name: str, record: Schema, records: dict[str, Schema]) -> Blocks:
    fields = record.get("properties", {})
    if base := _EXTENDS.get(name):
        fields = {k: field for k, field in fields.items() if k not in records[base]["properties"]}
        yield f"It is a {link(base)}, with these fields too."
    yield fields_table("Field", record, fields)


def error_rows() -> list[tuple[str, str, str]]:
    found = {code: (n, _GENERAL_ERRORS.get(n, "")) for n, code in refusals.CODES.items()}
    for kind in served_classes():
        if issubclass(kind, rejoinder.RejoinderError) and "code" in vars(kind):
            status = refusals.refusal_for(kind.__new__(kind)).status_code
            found[kind.code] = status, (kind.__doc__ or "").split("\n\n")[0]
    rows = sorted((status, code, meaning) for code, (status, meaning) in found.items())
    return [(f"`{code}`", str(status), meaning) for status, code, meaning in rows]


def group_blocks(group: str, routes: dict[str, Schema], records: dict[str, Schema]) -> Blocks:
    yield f"## Routes: {group}"
    for title, route in routes.items():
        who = "Agents and leads" if title.split()[1] in FOR_AGENTS else "Only leads"
        access = "It needs no token." if route.get("security") == [] else f"{who} may call it."
        answers, others = [], []
        for status, answer in route["responses"].items():
            if answer["description"] == "Successful Response":
                kinds = answer.get("content", {}).items()
                forms = [
                    type_of(c["schema"]) if "json" in k and c.get("schema") else f"`{k}`"
                    for k, c in kinds
                ]
                answers.append(f"It answers {status} with {' or '.join(forms) or 'no body'}.")
            elif answer["description"] not in (each["description"] for each in REFUSALS.values()):
                others.append((status, answer["description"]))
        yield f"### {title}"
        yield route.get("description", "")
        yield " ".join([access, *answers])
        for place, heading in ("query", "In the query"), ("header", "Header"):
            given = (each for each in route.get("parameters", ()) if each["in"] == place)
            rows = [field_row(each["name"], each["schema"], each["required"]) for each in given]
            yield table([heading, "Type", "Meaning"], rows)
        if "requestBody" in route:
            yield from body_blocks(route["requestBody"]["content"], records)
        yield table(["Status", "When"], sorted(others))


def body_blocks(content: Schema, records: dict[str, Schema]) -> Blocks:
    given = content.get("application/json", {}).get("schema", {})
    kinds = [kind for kind in given.get("anyOf", [given]) if kind != {"type": "null"}]
    body = records.get(kinds[0].get("$ref", "").rpartition("/")[2], kinds[0])
    if len(kinds) > 1 or "properties" not in body:
        yield f"The body is {type_of(given) if given else 'the file itself'}."
        return
    fields, usual = body["properties"], records[_REQUEST]["properties"]
    if usual.keys() <= fields.keys():
        fields = {name: field for name, field in fields.items() if name not in usual}
        yield f"The body is {link(_REQUEST)}{', with these fields too' * bool(fields)}."
    yield fields_table("In the body", body, fields)


def fields_table(heading: str, record: Schema, fields: Schema) -> str:
    comments, required = record_comments(record), record.get("required", ())
    rows = [
        field_row(name, {"description": comments.get(name, "")} | field, name in required)
        for name, field in fields.items()
    ]
    return table([heading, "Type", "Meaning"], rows)


def record_comments(record: Schema) -> dict[str, str]:
    """Return the comments on the fields of the class that a schema was made from."""
    if record["title"] == "Summary":  # A template's is put together from these.
        return comments_of(Template) | comments_of(Scope) | comments_of(Usage)
    named = (comments_of(kind) for kind in served_classes() if kind.__name__ == record["title"])
    return next((each for each in named if each.keys() == record.get("properties", {}).keys()), {})


def field_row(name: str, field: Schema, is_required: bool) -> tuple[str, str, str]:
    default = f" By default `{json.dumps(field['default'])}`." if field.get("default") else ""
    shown = f"**`{name}`**" if is_required else f"`{name}`"
    meaning = re.sub(r"\bNone\b", "`null`", field.get("description", ""))
    return shown, type_of(field), meaning + default


def type_of(schema: Schema) -> str:
    """Return a JSON schema's type and limits in words."""
    if "$ref" in schema:
        return link(schema["$ref"].rpartition("/")[2])
    if values := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return ", ".join(f"`{json.dumps(value)}`" for value in values)
    if "anyOf" in schema:
        kind = " or ".join(map(type_of, schema["anyOf"]))
    elif "items" in schema:
        kind = f"list of {type_of(schema['items'])}"
    else:
        kind = schema.get("type", "anything")
    kind = kind.replace("string or integer or null", "text")
    limits = ", ".join(form.format(schema[key]) for key, form in _LIMITS.items() if key in schema)
    return f"{kind} ({limits})" if limits else kind


# Python

_FOR_THE_SERVER = {"exist", "holder"}  # methods that are no part of the public API


def python() -> Blocks:
    workspace = rejoinder.Workspace(database="")  # This creates nothing.
    yield "# Python API"
    yield inspect.getdoc(rejoinder)
    yield "The records have [the fields that the HTTP API gives them](http.md#records)."
    yield "## Workspace"
    yield from call_blocks("Workspace", rejoinder.Workspace)
    yield from method_blocks("workspace", rejoinder.Workspace)
    for name, member in vars(rejoinder.Workspace).items():
        if isinstance(member, property) and is_ours(kind := type(getattr(workspace, name))):
            yield f"## workspace.{name}"
            yield inspect.getdoc(member)
            yield from method_blocks(name, kind)
    yield "## Lab"
    yield from call_blocks("Lab", rejoinder.Lab)
    yield from method_blocks("lab", rejoinder.Lab)
    yield "## score"
    yield from call_blocks("score", rejoinder.score)


def method_blocks(owner: str, kind: type) -> Blocks:
    for name, member in vars(kind).items():
        if inspect.isfunction(member) and not name.startswith("_") and name not in _FOR_THE_SERVER:
            yield from call_blocks(f"{owner}.{name}", member)


def call_blocks(name: str, function: Any) -> Blocks:
    """Yield a call's parameters with their defaults and what it returns, and its docstring."""
    signature = inspect.signature(function)
    kept = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name not in ("self", "progress")
    ]
    returned = signature.return_annotation
    returned = returned if isinstance(returned, str) else inspect.formatannotation(returned)
    arrow = "" if returned == "None" else " -> " + re.sub(r"(\w+\.)+", "", returned)
    call = textwrap.fill(f"{name}{inspect.Signature(kept)}", 80, subsequent_indent="    ")
    yield f"```python\n{call}{arrow}\n```"
    yield inspect.getdoc(function) or ""


# Settings. They are read from the source, since importing them would need PyTorch.

_SETTINGS = {
    "Training a generator": "neural/models/network.py:Hyperparameters",
    "Training lstm-lm": "neural/training/truncation.py:Truncation",
    "Training pointer": "neural/models/pointer.py:PointerHyperparameters",
    "Decoding": "neural/decoding/decoders.py:Settings",
    "Training memn2n in the lab": "ranking/memories.py:Shape lab/memn2n.py:ReaderHyperparameters",
    "Training memn2n as a ranker": "neural/training/memn2n.py:Hyperparameters",
    "Training dnc": "lab/dnc_model.py:Sizes lab/dnc_model.py:DncHyperparameters",
    "Testing and running dnc": "lab/dnc.py:_Testing lab/dnc.py:_Running",
    "Training text-gan": "lab/text_gan.py:GanHyperparameters",
    "Training classifier": "lab/classifier.py:ClassifierHyperparameters",
}


def settings() -> Blocks:
    yield "# Settings"
    yield "`--set NAME=VALUE` changes one of these, as `settings={...}` does in Python."
    for title, names in _SETTINGS.items():
        places = [(SOURCE / path, name) for path, name in (n.split(":") for n in names.split())]
        path, name = places[-1]
        rows = [
            (f"`{node.target.id}`", f"`{ast.literal_eval(node.value)}`", comment)
            for place in places
            for node, comment in fields_in(*place)
        ]
        yield f"## {title}"
        yield ast.get_docstring(classes_in(path)[name]) or ""
        yield table(["Name", "Default", "Meaning"], rows)


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
