"""The table of help desks. Each has a client that meets the `Desk` contract."""

import os
from dataclasses import fields
from importlib import import_module
from typing import NamedTuple

from rejoinder.core.errors import InputError
from rejoinder.helpdesks.contract import Desk, DeskOptions


class DeskKind(NamedTuple):
    client: str  # a class in the module of the desk's name, made from a URL and `DeskOptions`
    options: tuple[str, ...] = ()  # the fields of `DeskOptions` that apply
    secret_variable: str | None = None  # holds the key that signs its webhooks


DESKS = {
    "chatwoot": DeskKind("Chatwoot", ("account",), "CHATWOOT_WEBHOOK_SECRET"),
    "zendesk": DeskKind("Zendesk", secret_variable="ZENDESK_WEBHOOK_SECRET"),
    "zammad": DeskKind("Zammad", secret_variable="ZAMMAD_WEBHOOK_SECRET"),
    "imap": DeskKind("Imap", ("agents", "folders")),
}


def connect(name: str, url: str, options: DeskOptions) -> Desk:
    """Import a desk's client and make it. This sends nothing."""
    kind = _kind(name)
    for option in fields(options):
        if getattr(options, option.name) != option.default and option.name not in kind.options:
            raise InputError(f"{option.metadata['flag']} does not apply to {name}. Leave it out.")
    client = getattr(import_module(f"{__name__}.{name}"), kind.client)
    desk: Desk = client(url, options)
    return desk


def webhook_secret(name: str) -> str:
    """Return the key that signs a desk's webhooks, from the environment."""
    if not (variable := _kind(name).secret_variable):
        raise InputError(f"{name} sends no webhooks. Use `rejoinder watch {name}`.")
    if not (secret := os.environ.get(variable, "").strip()):
        raise InputError(
            f"${variable} is not set, so anyone could pose as the help desk. "
            "Put the webhook's signing secret in it."
        )
    return secret


def _kind(name: str) -> DeskKind:
    if name not in DESKS:
        raise InputError(f"There is no help desk {name!r:.40}. Use one of {', '.join(DESKS)}.")
    return DESKS[name]
