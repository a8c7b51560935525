"""Changing a method's settings by name, as `--set NAME=VALUE` does."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from rejoinder.core.errors import InputError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

S = TypeVar("S", bound="DataclassInstance")

Share = Annotated[float, Field(ge=0, lt=1)]
Weight = Annotated[float, Field(ge=-100, le=100)]
Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=1, le=1_000_000)]
Size = Annotated[int, Field(ge=4, le=4096)]
Depth = Annotated[int, Field(ge=1, le=48)]


def changed(defaults: S, changes: Mapping[str, object]) -> S:
    """Return a dataclass with these fields changed. Values may be given as text."""
    fields = asdict(defaults)
    given = {name.replace("-", "_"): value for name, value in changes.items()}
    if unknown := [name for name in given if name not in fields]:
        raise InputError(
            f"There is no setting {unknown[0]!r:.40}. Use one of: {', '.join(fields)}."
        )
    try:
        return TypeAdapter(type(defaults)).validate_python(fields | given)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"The setting {first['loc'][0]} is {first['input']!r:.40}. {first['msg']}."
        ) from None
