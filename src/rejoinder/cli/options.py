"""What the commands share: Typer with plainer help, and the options that several of them take."""

import getpass
import re
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from rejoinder.core.decoders import DECODERS
from rejoinder.core.draft import DEFAULT_COUNT
from rejoinder.core.errors import InputError
from rejoinder.core.options import OPTIONS, Command, Option, options_of
from rejoinder.workspace import Workspace
from rejoinder.workspace.models import RANKERS, WORKSPACE_MODELS

Handler = Callable[..., None]  # the function behind a command


def option(metavar: str, help: str, *names: str, **details: Any) -> Any:
    """Declare an option that takes a value. Without `names`, it is named after its parameter."""
    return typer.Option(*names, metavar=metavar, help=help, **details)


_WORKSPACE = "The workspace. By default $REJOINDER_WORKSPACE, else ./rejoinder-workspace."
WorkspacePath = Annotated[Path | None, option("DIR", _WORKSPACE, "--workspace", "-w")]
Always = Annotated[
    bool,
    typer.Option("--always", help="Answer even where nothing fits well. A stop topic still holds."),
]
ReportOnly = Annotated[bool, typer.Option("--dry-run", help="Report, and store nothing.")]
CustomerText = Annotated[str | None, typer.Argument(help="A customer's message.")]
Encoding = Annotated[str | None, option("NAME", "Such as cp1252. By default it is detected.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Model = Annotated[str, option("NAME", f"One of {', '.join(WORKSPACE_MODELS)}.")]
Ranker = Annotated[str, option("NAME", f"One of {', '.join(RANKERS)}.")]
Seed = Annotated[int, option("N", OPTIONS["seed"].help)]
BATCH = option("FILE", "One request a line, as JSON in UTF-8 or UTF-16; - is standard input.")
Decoder = Annotated[str, option("NAME", f"For a generator: one of {', '.join(DECODERS)}.")]
SamplingSeed = Annotated[int, option("N", "The same seed gives the same draws.")]
Settings = Annotated[list[str] | None, option("NAME=VALUE", OPTIONS["settings"].help, "--set")]


def _without_python_types(params: list[Any]) -> list[Any]:
    """Keep Python's types out of the help, where `--dry-run <bool>` would seem to take a value."""
    for param in params:
        if isinstance(param, TyperOption) and param.metavar is None:
            param.metavar = "" if param.is_flag else param.opts[0].lstrip("-").upper()
    return params


def _unwrapped(docstring: str | None) -> str | None:
    """Join the lines of each paragraph, so that the help can wrap them to the terminal."""
    return docstring and re.sub(r"(?<!\n)\n(?!\n)", " ", docstring)


class _Command(TyperCommand):
    allow_extra_args = True  # so that `invoke` can refuse them in its own words

    def __init__(self, *args: Any, help: str | None = None, **options: Any) -> None:
        super().__init__(*args, help=_unwrapped(help), **options)

    def get_params(self, ctx: Any) -> list[Any]:
        return _without_python_types(super().get_params(ctx))

    def invoke(self, ctx: Any) -> Any:
        if ctx.args:
            raise InputError(
                f"{' '.join(ctx.args)!r:.60} is left over. Put a text or a name of several words "
                f"in quotes, or see `{ctx.command_path} --help`."
            )
        return super().invoke(ctx)


class _Group(TyperGroup):
    def __init__(self, *, help: str | None = None, **options: Any) -> None:
        super().__init__(help=_unwrapped(help), **options)

    def get_params(self, ctx: Any) -> list[Any]:
        return _without_python_types(super().get_params(ctx))


class App(typer.Typer):
    def __init__(self, **options: Any) -> None:
        super().__init__(cls=_Group, no_args_is_help=True, **options)

    def command(self, name: str | None = None, **options: Any) -> Callable[[Any], Any]:
        """Register a command. If it has a parameter `workspace`, it gets the one that -w names."""
        register = super().command(name, cls=_Command, **options)
        return lambda handler: register(_with_workspace(handler))


def parameter(name: str, annotation: Any, default: Any = None) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def with_flags(
    handler: Handler, name: str, flags: list[Parameter], build: Callable[..., Any]
) -> Handler:
    """Show Typer these flags in place of one parameter, whose value `build` makes from them."""

    @wraps(handler)
    def call(**arguments: Any) -> None:
        values = {flag.name: arguments.pop(flag.name) for flag in flags}
        handler(**arguments, **{name: build(**values)})

    shown = [
        each.replace(kind=each.KEYWORD_ONLY)
        for own in signature(handler).parameters.values()
        for each in (flags if own.name == name else [own])
    ]
    shown.sort(key=lambda each: each.name == "workspace")  # The help lists -w last.
    call.__signature__ = Signature(shown)  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in shown}
    return call


def with_options(build: Callable[..., dict[str, Any]]) -> Callable[[Handler], Handler]:
    """Give a command the parameters of `build` as flags. Its `options` is what that returns."""
    flags = [*signature(build).parameters.values()]
    return lambda handler: with_flags(handler, "options", flags, build)


def _with_workspace(handler: Handler) -> Handler:
    """Add -w, which may also have been given before the command's name."""
    if "workspace" not in signature(handler).parameters:
        return handler
    flags = [parameter("context", typer.Context), parameter("workspace", WorkspacePath)]
    return with_flags(
        handler, "workspace", flags, lambda context, workspace: Workspace(workspace or context.obj)
    )


def by_name(settings: list[str] | None) -> dict[str, str]:
    if stray := [setting for setting in settings or () if "=" not in setting]:
        raise InputError(f"--set is {stray[0]!r:.40}; write it as NAME=VALUE.")
    return dict(setting.split("=", 1) for setting in settings or ())


def draft_options(
    count: Annotated[int, option("N", "At most this many for each input.")] = DEFAULT_COUNT,
    keyword: Annotated[str | None, option("WORD", "For seq2bf: the word to write around.")] = None,
    seed: SamplingSeed = 0,
    settings: Settings = None,
) -> dict[str, Any]:
    return {"count": count, "keyword": keyword, "seed": seed, "settings": by_name(settings)}


# The training options that are typed otherwise than Python takes them: the type, and its parser.
_PARSED: dict[str, tuple[Any, Callable[[Any], Any]]] = {
    "decoders": (str | None, lambda names: [name.strip() for name in names.split(",")]),
    "settings": (list[str] | None, by_name),
}


def with_training_options(command: Command) -> Callable[[Handler], Handler]:
    """Give a command a flag for each training option. Its `options` holds those that were given."""
    flags = [*map(_as_flag, options_of(command))]

    def given(**values: Any) -> dict[str, Any]:
        options = {f.name: values[f.name] for f in flags if values[f.name] != f.default}
        return {k: _PARSED[k][1](v) if k in _PARSED else v for k, v in options.items()}

    return lambda handler: with_flags(handler, "options", flags, given)


def _as_flag(declared: Option) -> Parameter:
    kind = _PARSED[declared.name][0] if declared.name in _PARSED else declared.type
    flag = typer.Option(declared.flag, metavar=declared.metavar or None, help=declared.help)
    if declared.is_rule:
        return parameter(declared.name, Annotated[kind | None, flag])
    return parameter(declared.name, Annotated[kind, flag], declared.default)


def user() -> str | None:
    """Return who is at the terminal, for the record of a change."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return None
