"""What the commands share: Typer with plainer help, and the options that several of them take."""

import getpass
import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from rejoinder.core.decoders import DECODERS
from rejoinder.core.errors import InputError
from rejoinder.core.options import OPTIONS, Command, Option, options_of
from rejoinder.workspace import Workspace
from rejoinder.workspace.models import RANKERS, WORKSPACE_MODELS

_Function = TypeVar("_Function", bound=Callable[..., Any])

WorkspacePath = Annotated[
    Path | None,
    typer.Option(
        "--workspace",
        "-w",
        metavar="DIR",
        help="The workspace. By default $REJOINDER_WORKSPACE, else ./rejoinder-workspace.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Model = Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(WORKSPACE_MODELS)}.")]
Ranker = Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(RANKERS)}.")]
Seed = Annotated[int, typer.Option(metavar="N", help=OPTIONS["seed"].help)]
BATCH = typer.Option(metavar="FILE", help="One request a line, as JSON; - is standard input.")
Decoder = Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(DECODERS)}.")]
Count = Annotated[int, typer.Option(metavar="N", help="At most this many for each input.")]
Keyword = Annotated[
    str | None, typer.Option(metavar="WORD", help="For seq2bf: the word to write around.")
]
SamplingSeed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same draws.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help=OPTIONS["settings"].help)
]


def _without_python_types(params: list[Any]) -> list[Any]:
    """Keep Python's types out of the help, where `--dry-run <bool>` would seem to take a value."""
    for param in params:
        if isinstance(param, TyperOption) and param.metavar is None:
            param.metavar = "" if param.is_flag else param.opts[0].lstrip("-").upper()
    return params


class _Command(TyperCommand):
    allow_extra_args = True  # so that `invoke` can refuse them in its own words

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
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_python_types(super().get_params(ctx))


class App(typer.Typer):
    def __init__(self, **options: Any) -> None:
        super().__init__(cls=_Group, no_args_is_help=True, **options)

    def command(self, name: str | None = None, **options: Any) -> Callable[[_Function], _Function]:
        return super().command(name, cls=_Command, **options)


def by_name(settings: list[str] | None) -> dict[str, str]:
    if stray := [setting for setting in settings or () if "=" not in setting]:
        raise InputError(f"--set is {stray[0]!r:.40}; write it as NAME=VALUE.")
    return dict(setting.split("=", 1) for setting in settings or ())


def _listed(names: str | None) -> list[str] | None:
    return None if names is None else [name.strip() for name in names.split(",")]


# The training options that are typed otherwise than Python takes them: the type, and its parser.
_PARSED: dict[str, tuple[Any, Callable[[Any], Any]]] = {
    "decoders": (str | None, _listed),
    "settings": (list[str] | None, by_name),
}


def with_training_options(command: Command) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command a flag for each of its training options, in place of its `options`.

    It is then called with those that were given, as keyword arguments for the workspace.
    """
    flags = [*map(_as_parameter, options_of(command))]

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        @wraps(function)
        def call(**arguments: Any) -> None:
            values = {flag.name: arguments.pop(flag.name) for flag in flags}
            options = {f.name: values[f.name] for f in flags if values[f.name] != f.default}
            for name in options.keys() & _PARSED:
                options[name] = _PARSED[name][1](options[name])
            function(**arguments, options=options)

        parameters = [
            each.replace(kind=each.KEYWORD_ONLY)
            for own in inspect.signature(function).parameters.values()
            for each in (flags if own.name == "options" else [own])
        ]
        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        return call

    return decorate


def _as_parameter(option: Option) -> inspect.Parameter:
    kind = _PARSED[option.name][0] if option.name in _PARSED else option.type
    default = option.default
    if option.is_rule:
        kind, default = kind | None, None
    flag = typer.Option(option.flag, metavar=option.metavar or None, help=option.help)
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=default,
        annotation=Annotated[kind, flag],
    )


def user() -> str | None:
    """Return who is at the terminal, for the record of a change."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return None


def open_workspace(context: typer.Context, path: Path | None) -> Workspace:
    """Open the workspace that -w names, before the command's name or after it."""
    return Workspace(path or context.obj)
