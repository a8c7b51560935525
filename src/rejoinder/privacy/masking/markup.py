"""A text as its reader sees it, with the way back to spans in its source."""

import re
from bisect import bisect_right
from html import unescape
from itertools import accumulate

Span = tuple[int, int]

_BLOCK = r"p|div|br|hr|li|[ou]l|tr|table|tbody|h[1-6]|blockquote|pre|body|html|o:p"
_INLINE = r"[abiqsu]|span|em|strong|font|small|su[bp]|code|tt|kbd|wbr|img"
# Any other "<x>" may be a placeholder, or part of a password.
_MARKUP = re.compile(
    rf"</?(?:(?P<block>{_BLOCK})|(?P<cell>t[dh])|{_INLINE})(?:[\s/][^<>]{{0,2000}}+)?>"
    r"|&(?P<entity>#\d{1,7}|#x[\da-f]{1,6}|[a-z]{2,8});"
    r"|\n(?P<quote>>[> ]{0,12}+)",
    re.IGNORECASE,
)


class Visible:
    """A text without its tags and the ">" of quoted lines, and with its entities decoded."""

    def __init__(self, source: str) -> None:
        self.text = source
        self._starts = [0]  # of each piece of `text`
        self._sources: list[Span] = []  # of each piece; plain text and markup take turns
        if "<" in source or "&" in source or "\n>" in source:
            self._remove_markup(source)
        self.text = self.text.replace("\xa0", " ")

    def source(self, span: Span) -> Span:
        """Return the span of the source that a span of the visible text came from."""
        if not self._sources:
            return span
        return self._character(span[0])[0], self._character(span[1] - 1)[1]

    def _character(self, index: int) -> Span:
        piece = bisect_right(self._starts, index) - 1
        if piece % 2:
            return self._sources[piece]
        start = self._sources[piece][0] + index - self._starts[piece]
        return start, start + 1

    def _remove_markup(self, source: str) -> None:
        pieces, position = [], 0
        for markup in _MARKUP.finditer(source):
            pieces += [source[position : markup.start()], _shown(markup)]
            self._sources += [(position, markup.start()), markup.span()]
            position = markup.end()
        self._sources.append((position, len(source)))
        self._starts += accumulate(map(len, pieces))
        self.text = "".join([*pieces, source[position:]])


def _shown(markup: re.Match[str]) -> str:
    if markup["entity"]:
        return unescape(markup[0])
    return "\n" if markup["block"] or markup["quote"] else " " if markup["cell"] else ""
