"""The table of help desks. A client is imported only when it is asked for."""

import os
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple

from rejoinder.core.errors import InputError
from rejoinder.helpdesks.contract import Desk


@dataclass(frozen=True)
class DeskOptions:
    account: int | None = None  # --account: Chatwoot's account id
    agents: tuple[str, ...] = ()  # --agent: the team's addresses or domains
    folders: tuple[str, ...] = ()  # --folder


class Kind(NamedTuple):
    client: str  # a class in the module of the desk's name, made from a URL and the options
    options: tuple[str, ...] = ()
    secret: str | None = None  # the variable that holds the key of its webhooks


DESKS = {
    "chatwoot": Kind("Chatwoot", ("account",), "CHATWOOT_WEBHOOK_SECRET"),
    "zendesk": Kind("Zendesk", secret="ZENDESK_WEBHOOK_SECRET"),
    "zammad": Kind("Zammad", secret="ZAMMAD_WEBHOOK_SECRET"),
    "imap": Kind("Imap", ("agents", "folders")),
}
_FLAGS = {"account": "--account", "agents": "--agent", "folders": "--folder"}


def connect(name: str, url: str, options: DeskOptions) -> Desk:
    kind = _kind(name)
    for option, flag in _FLAGS.items():
        if getattr(options, option) not in (None, ()) and option not in kind.options:
            raise InputError(f"{flag} does not apply to {name}. Leave it out.")
    client = getattr(import_module(f"rejoinder.helpdesks.{name}"), kind.client)
    desk: Desk = client(url, options)
    return desk


def webhook_secret(name: str) -> str | None:
    """Return None if it is not set, or if the desk sends no webhooks."""
    variable = _kind(name).secret
    return (os.environ.get(variable, "").strip() or None) if variable else None


def _kind(name: str) -> Kind:
    if name not in DESKS:
        raise InputError(f"There is no help desk {name!r:.40}. Use one of {', '.join(DESKS)}.")
    return DESKS[name]
