"""Read the fields of other systems' records, where any may be missing, null or of another type."""

import re
from typing import TypeGuard

from rejoinder.core.conversation import Record, format_time, web_address, without_surrogates
from rejoinder.formats.dates import parse_time

_TAG = re.compile(r"</[a-z][a-z0-9]*>|<(?:br|p|div|img|hr)[\s/>]", re.IGNORECASE)
_CREDENTIAL = re.compile(
    r"^https?://[^/?#]*@|[?&#;][\w.-]*(?:token|key|secret|password|auth|signature|sig|jwt)=", re.I
)


def at(value: object, *keys: str) -> object:
    """Follow keys into nested objects, and return None where one is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def first(value: object) -> Record:
    """Return the first item of a list of objects, which shows what kind of list it is."""
    return value[0] if isinstance(value, list) and value and isinstance(value[0], dict) else {}


def text(value: object) -> str:
    """Read a text or an id. An id that went through a data frame comes back as 10.0."""
    if isinstance(value, str):
        return without_surrogates(value)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if type(value) is int else ""


def numeric_id(id: object) -> str | None:
    """Return an id as text if it is a number, since nothing else is safe in a URL's path."""
    return text(id) if re.fullmatch(r"[0-9]{1,20}", text(id)) else None


def has_id(record: object) -> TypeGuard[Record]:
    return isinstance(record, dict) and bool(numeric_id(record.get("id")))


def word(value: object) -> str:
    return text(value).strip().lower()


def link(value: object) -> str | None:
    """Read a link to a ticket. One that holds a password or a token is dropped."""
    address = web_address(text(value))
    return None if address and _CREDENTIAL.search(address) else address


def flag(value: object) -> bool:
    return value is True or word(value) in ("true", "1", "yes")


def items(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def labels(value: object) -> tuple[str, ...]:
    names = (text(item) or text(at(item, "name") or at(item, "tag")) for item in items(value))
    return tuple(filter(None, names))


def has_tags(body: object) -> bool:
    return bool(_TAG.search(text(body)))


def moment(value: object) -> str | None:
    """Read a time that is not ambiguous, and write it as ISO 8601 in UTC."""
    time = parse_time(str(value).strip()) if value else None
    return format_time(time) if time else None
