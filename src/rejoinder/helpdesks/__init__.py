"""The table of help desks. Each has a client that meets the `Desk` contract."""

import logging
import os
import secrets
from dataclasses import fields
from importlib import import_module
from typing import NamedTuple

from rejoinder.core.errors import InputError
from rejoinder.helpdesks.contract import Desk, DeskOptions

_log = logging.getLogger("rejoinder")


class DeskKind(NamedTuple):
    client: str  # a class in the module of the desk's name, made from a URL and `DeskOptions`
    options: tuple[str, ...] = ()  # the fields of `DeskOptions` that apply
    secret_variable: str | None = None  # holds the key that signs its webhooks
    needs_webhooks: bool = True  # for `serve --desk`. If not, polling will do.

    @property
    def title(self) -> str:
        return "A mailbox (IMAP)" if self.client == "Imap" else self.client


DESKS = {
    "chatwoot": DeskKind("Chatwoot", ("account",), "CHATWOOT_WEBHOOK_SECRET"),
    "zendesk": DeskKind("Zendesk", secret_variable="ZENDESK_WEBHOOK_SECRET"),
    "zammad": DeskKind("Zammad", secret_variable="ZAMMAD_WEBHOOK_SECRET"),
    "freshdesk": DeskKind("Freshdesk", (), "FRESHDESK_WEBHOOK_SECRET", needs_webhooks=False),
    "freescout": DeskKind("FreeScout", (), "FREESCOUT_WEBHOOK_SECRET", needs_webhooks=False),
    "imap": DeskKind("Imap", ("agents", "folders")),
}


def connect(name: str, url: str, options: DeskOptions) -> Desk:
    """Import a desk's client and make it. This sends nothing."""
    kind = kind_of(name)
    for option in fields(options):
        if getattr(options, option.name) != option.default and option.name not in kind.options:
            raise InputError(f"{option.metadata['flag']} does not apply to {name}. Leave it out.")
    client = getattr(import_module(f"{__name__}.{name}"), kind.client)
    desk: Desk = client(url, options)
    return desk


def webhook_secret(name: str) -> str:
    """Return the key that signs a desk's webhooks, from the environment."""
    if not (variable := kind_of(name).secret_variable):
        raise InputError(f"{name} sends no webhooks. Use `rejoinder watch {name}`.")
    if secret := os.environ.get(variable, "").strip():
        return secret
    if DESKS[name].needs_webhooks:
        raise InputError(
            f"${variable} is not set, so anyone could pose as the help desk. "
            "Put the webhook's signing secret in it."
        )
    _log.warning("$%s is not set, so %s is only polled and webhooks are refused.", variable, name)
    return secrets.token_hex()  # which nobody knows


def kind_of(name: str) -> DeskKind:
    if name not in DESKS:
        raise InputError(f"There is no help desk {name!r:.40}. Use one of {', '.join(DESKS)}.")
    return DESKS[name]
