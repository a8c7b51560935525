"""Read the fields of other systems' records, where any may be missing, null or of another type."""

import re
from datetime import UTC, datetime

from rejoinder.core.conversation import Record, format_time, web_address

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_TAG = re.compile(r"</[a-z][a-z0-9]*>|<(?:br|p|div|img|hr)[\s/>]", re.IGNORECASE)
_CREDENTIAL = re.compile(
    r"^https?://[^/?#]*@|[?&#;][\w.-]*(?:token|key|secret|password|auth|signature|sig|jwt)=", re.I
)
_MILLISECONDS_FROM = 10**11  # As seconds, this would be the year 5138.


def at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def first(value: object) -> Record:
    """The first item of a list of objects, which shows what kind of list it is."""
    return value[0] if isinstance(value, list) and value and isinstance(value[0], dict) else {}


def text(value: object) -> str:
    """A text or an id. Ids that went through a spreadsheet or a data frame come back as 10.0."""
    if isinstance(value, str):
        return value if value.isascii() else _HALF_CHARACTER.sub("\ufffd", value)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if type(value) is int else ""


def word(value: object) -> str:
    return text(value).strip().lower()


def link(value: object) -> str | None:
    """Read a link to a ticket. One that holds a password or a token is dropped."""
    address = web_address(text(value))
    return None if address and _CREDENTIAL.search(address) else address


def flag(value: object) -> bool:
    return value is True or word(value) in ("true", "1", "yes")


def full_name(person: object, *keys: str) -> str:
    return " ".join(filter(None, (text(at(person, key)) for key in keys)))


def labels(value: object) -> tuple[str, ...]:
    listed = value if isinstance(value, list) else []
    names = (text(item) or text(at(item, "name") or at(item, "tag")) for item in listed)
    return tuple(filter(None, names))


def has_tags(body: object) -> bool:
    return bool(_TAG.search(text(body)))


def moment(value: object) -> str | None:
    """Read ISO 8601, "2026-03-02 09:00:00 UTC", or Unix seconds or milliseconds."""
    spelled = str(value).strip().upper().replace("/", "-").removesuffix(" UTC")
    try:
        if re.fullmatch(r"\d{9,}(\.\d+)?", spelled):
            number = float(spelled)
            seconds = number / 1000 if number > _MILLISECONDS_FROM else number
            return format_time(datetime.fromtimestamp(seconds, UTC))
        return format_time(datetime.fromisoformat(spelled))
    except (ValueError, OverflowError, OSError):
        return None
