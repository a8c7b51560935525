"""The environment variables from which a server connects to a help desk by itself.

The address is among them, so only whoever set a credential can say where it is sent.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import fields
from typing import NamedTuple

from rejoinder.core.errors import InputError
from rejoinder.helpdesks import kind_of
from rejoinder.helpdesks.contract import DeskOptions


class Variable(NamedTuple):
    name: str
    holds: str
    is_required: bool = True
    alternatives: tuple[str, ...] = ()  # Any of these may be set in its place.

    @property
    def is_set(self) -> bool:
        return any(map(_value, (self.name, *self.alternatives)))


VARIABLES: Mapping[str, tuple[Variable, ...]] = {
    "chatwoot": (
        Variable("CHATWOOT_URL", "The address, such as https://chat.example.com."),
        Variable("CHATWOOT_ACCOUNT", "The number after /app/accounts/ in the address bar."),
        Variable("CHATWOOT_TOKEN", "The access token of a user who is in every inbox."),
    ),
    "zendesk": (
        Variable("ZENDESK_URL", "The address, such as https://example.zendesk.com."),
        Variable("ZENDESK_CLIENT_ID", "The identifier of an admin's confidential OAuth client."),
        Variable("ZENDESK_CLIENT_SECRET", "That client's secret."),
    ),
    "zammad": (
        Variable("ZAMMAD_URL", "The address, such as https://help.example.com."),
        Variable("ZAMMAD_TOKEN", "An agent's token, with ticket.agent and knowledge_base.reader."),
    ),
    "freshdesk": (
        Variable("FRESHDESK_URL", "The address, such as https://example.freshdesk.com."),
        Variable("FRESHDESK_API_KEY", "The API key of an agent who may see all tickets."),
    ),
    "freescout": (
        Variable("FREESCOUT_URL", "The address, such as https://help.example.com."),
        Variable("FREESCOUT_API_KEY", "The key under Manage > API & Webhooks."),
    ),
    "imap": (
        Variable("IMAP_URL", "The mailbox, such as imaps://support@mail.example.com."),
        Variable(
            "IMAP_PASSWORD",
            "Its password, or an app password. For OAuth, set IMAP_OAUTH_TOKEN_COMMAND or "
            "IMAP_OAUTH_TOKEN_FILE in its place.",
            alternatives=("IMAP_OAUTH_TOKEN_COMMAND", "IMAP_OAUTH_TOKEN_FILE", "IMAP_OAUTH_TOKEN"),
        ),
        Variable("IMAP_AGENTS", "The team's addresses or domains, with commas between.", False),
        Variable("IMAP_FOLDERS", "The folders to read, with commas between.", False),
    ),
}
_FIELD_BY_FLAG = {"--url": "url"} | {f.metadata["flag"]: f.name for f in fields(DeskOptions)}
_FLAG = re.compile(rf"({'|'.join(_FIELD_BY_FLAG)})\b(?: N\b)?")


def read_environment(desk: str) -> tuple[str, DeskOptions]:
    """Return a desk's URL and options. No error repeats a value."""
    kind_of(desk)
    if missing := [f"${v.name}" for v in VARIABLES[desk] if v.is_required and not v.is_set]:
        raise InputError(
            f"The server's environment lacks {' and '.join(missing)}. "
            f"Set {'them' if missing[1:] else 'it'} where the server is started, and restart it."
        )
    account = _value(_name(desk, "account")) if "account" in kind_of(desk).options else ""
    if account and not re.fullmatch("[0-9]{1,18}", account):
        raise InputError(f"${_name(desk, 'account')} must be a number. Set it again.")

    def listed(field: str) -> list[str]:
        text = _value(_name(desk, field)) if field in kind_of(desk).options else ""
        return [item.strip() for item in text.split(",") if item.strip()]

    options = DeskOptions(int(account) if account else None, listed("agents"), listed("folders"))
    return _value(_name(desk, "url")), options


def naming_variables(message: str, desk: str) -> str:
    """Return a client's message with the desk's variables in place of `pull`'s flags."""
    return _FLAG.sub(lambda found: f"${_name(desk, _FIELD_BY_FLAG[found[1]])}", message)


def _name(desk: str, field: str) -> str:
    return f"{desk}_{field}".upper()


def _value(variable: str) -> str:
    return os.environ.get(variable, "").strip()
