"""Markdown as the plain text that its reader sees."""

import re
from functools import cache
from typing import TYPE_CHECKING

from rejoinder.text.html import html_to_text

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_core import StateCore
    from markdown_it.rules_inline import StateInline

_INLINE_MARKDOWN = re.compile(r"[\\`*_<\[&#]")
_AFTER_SCHEME = re.compile(r"(?:(?<=http)|(?<=https))://[^\s<>\[\]\\`*]{0,2000}[^\W_]")


def markdown_to_text(markdown: str, *, is_message: bool = False) -> str:
    """Convert Markdown to the text that its reader sees. Links read `label (URL)`.

    In a message, lines such as `--` and `[1]: URL` are text, and so is one without any markup.
    """
    if is_message and not _INLINE_MARKDOWN.search(markdown):
        return markdown
    return html_to_text(_parser(is_message).render(markdown), trim=False)


@cache
def _parser(is_message: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Slow to import.

    class Parser(MarkdownIt):
        def normalizeLink(self, url: str) -> str:  # noqa: N802
            return url

        def normalizeLinkText(self, link: str) -> str:  # noqa: N802
            return link

    parser = Parser("commonmark", {"html": False, "breaks": True}).enable("table")
    parser.inline.ruler.after("text", "address", _keep_address)
    if is_message:
        parser.disable(["lheading", "hr", "reference"])
        parser.core.ruler.before("inline", "last_breaks", _drop_last_breaks)
    return parser


def _keep_address(state: "StateInline", silent: bool) -> bool:
    """Take a bare web address as it is, so that its underscores are no emphasis."""
    if not (address := _AFTER_SCHEME.match(state.src, state.pos, state.posMax)):
        return False
    state.pending += "" if silent else address[0]
    state.pos = address.end()
    return True


def _drop_last_breaks(state: "StateCore") -> None:
    """Remove the backslash that an editor writes for a line break at a paragraph's end."""
    for token in state.tokens:
        is_break = token.type == "inline" and token.content.endswith("\\")
        if is_break and token.content.rsplit(None, 1)[-1].count("\\") == 1:  # C:\Temp\ is a path.
            token.content = token.content[:-1]
