"""Knowing a link to an article, however it was spelt."""

import re
from urllib.parse import unquote

from rejoinder.text.ngrams import stable_hash

_LINK = re.compile(r"(?i)https?://(?:www\.)?([^\s/?#]+)([^\s?#<>\"')\]]*)(?:\?([^\s#<>\"')]*))?")
_ID_IN_QUERY = re.compile(r"(?i)(?:^|&)(?:p|\w*id|article)=(\w+)")
_ID_BEFORE_TITLE = re.compile(r"\d{5,}(?=-)")
_ENDING = re.compile(r"(?:/index)?(?:\.(?:html?|php|md))?[/.,;:!]*$")


def link_keys(text: str) -> list[int]:
    """Return a hash of each link's host and page. Locales, sections and anchors come and go."""
    keys = []
    for host, path, query in _LINK.findall(text) if "://" in text else ():
        page = _ENDING.sub("", unquote(path)[-300:]).rpartition("/")[2]
        if numbered := _ID_BEFORE_TITLE.match(page):  # Its title may have been edited since.
            page = numbered[0]
        if page := " ".join([page, *_ID_IN_QUERY.findall(query)]).strip():
            keys.append(stable_hash(f"{host} {page}".lower()))
    return keys
