"""Opening and checking a help desk that the environment describes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rejoinder.core.errors import RejoinderError
from rejoinder.helpdesks import DESKS
from rejoinder.helpdesks.environment import VARIABLES, naming_variables, read_environment
from rejoinder.workspace.desks import DeskConnection, connected


@dataclass(frozen=True)
class DeskVariable:
    name: str
    holds: str  # what to put in it
    is_required: bool
    is_set: bool  # on this server


@dataclass(frozen=True)
class DeskSetup:
    desk: str
    title: str
    variables: list[DeskVariable]


@dataclass(frozen=True)
class DeskCheck:
    """A desk that accepted the credential."""

    desk: str
    address: str  # It holds no secret.
    has_tickets: bool  # False if the account sees none


def setups() -> list[DeskSetup]:
    """Return each desk's variables, and which are set, but never their values."""
    return [
        DeskSetup(
            name,
            kind.title,
            [DeskVariable(v.name, v.holds, v.is_required, v.is_set) for v in VARIABLES[name]],
        )
        for name, kind in DESKS.items()
    ]


def check(desk: str) -> DeskCheck:
    """Sign in and list a few tickets, or raise the cause and its remedy. Nothing is stored."""
    with from_environment(desk) as opened:
        return DeskCheck(desk, opened.client.address, opened.client.check())


@contextmanager
def from_environment(desk: str) -> Iterator[DeskConnection]:
    """Open a desk. Errors name its variables where they would name a command's flags."""
    try:
        with connected(desk, *read_environment(desk)) as opened:
            yield opened
    except RejoinderError as error:
        error.args = (naming_variables(str(error), desk),)
        raise
