"""How long work reports on itself, without knowing who is watching."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the stage's name and the share of it that is done, from 0 to 1."""


def unwatched(stage: str, share: float) -> None:
    """The Progress to use when nobody is watching."""
