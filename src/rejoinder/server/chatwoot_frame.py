"""The one other site that may show the Reply page in a frame: the team's Chatwoot."""

import os
import re

from rejoinder.core.errors import InputError

PAGE = "/chatwoot"

_VARIABLE = "REJOINDER_CHATWOOT_ORIGIN"
_ORIGIN = re.compile(r"(https?)://([a-z0-9-]+(?:\.[a-z0-9-]+)*)(?::([0-9]{1,5}))?/?")
_USUAL_PORTS = {"http": 80, "https": 443}


def chatwoot_origin() -> str | None:
    """Return it as a browser spells it. It holds nothing that a policy or a page would misread."""
    if not (given := os.environ.get(_VARIABLE, "").strip()):
        return None
    if not (match := _ORIGIN.fullmatch(given.lower())) or not 0 < int(match[3] or 1) < 2**16:
        raise InputError(
            f"{_VARIABLE} must be one origin, such as https://chat.example.com: "
            "a scheme, a host name and perhaps a port, with no path or wildcard."
        )
    scheme, host, port = match.groups()
    is_usual = port is None or int(port) == _USUAL_PORTS[scheme]
    return f"{scheme}://{host}" if is_usual else f"{scheme}://{host}:{int(port)}"


def is_part_of_app(path: str) -> bool:
    """These hold no data. They need no token, since a frame in another site gets no cookie."""
    return path == PAGE or path.startswith("/console/")
