"""Typer, with plainer help and a remedy for forgotten quotes."""

from collections.abc import Callable
from typing import Any, TypeVar

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from rejoinder.core.errors import InputError

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _without_python_types(params: list[Any]) -> list[Any]:
    """Typer's `--dry-run <bool>` reads as if the flag took a value."""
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
