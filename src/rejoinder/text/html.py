"""HTML messages and articles as plain text, with their links and lists."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from rejoinder.text.languages import pattern
from rejoinder.text.own_words import is_typed_in_signature, points_below

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_TAGS_TIMES_DEPTH = 200_000_000  # The parser's time grows with this product.

# A comment or code; a whole tag, with a limit on its attributes; or a stray "<".
_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z) | <[!?][^<>]*+> | <(?P<code>script|style)\b.*?(?:</(?P=code)\s*+>|\Z)
    | <(?P<end>/?)(?P<tag>[a-z][a-z0-9-]*+(?::[a-z0-9]++)?)(?=[\s/>])
      (?P<rest>(?:[\s/]*+(?:[^\s/<>=]++|=\s*+(?:"[^"<]*+"|'[^'<]*+'|(?!["'])[^\s<>]*+))){0,200}+
      [\s/]*+>)
    | (?P<stray><)""",
    re.I | re.S | re.X,
)
_WHOLE_PAGE = re.compile(r"<(?:html|head|body|main)[\s>]", re.I)
_OBVIOUS = re.compile(
    r"""\A\s*+<(?:!doctype\ html|html|body|(?:p|div|span|table|ul|ol|h[1-6]|meta|font|b|strong)
        (?:\s[^<>]*+)?>(?!\ [a-z]))
    | [^\s`"'(]<br\s?/?> | <br\s?/?>(?:\n|<) | </(?:p|div|li)>\s*+<(?:p|div|li)\b
    | (?<![`"'])<a\s[^<>]*?href=[^<>]{1,2000}+>[^<>]++</a>""",
    re.I | re.X,
)
_SPACE = re.compile(r"\s+")
_BLANK_LINES = re.compile(r"\n{3,}")
_TOP_BORDER_ONLY = re.compile(r"border:\s?none;\s?border-top:\s?solid", re.I)
_ATTRIBUTION = pattern(r"(?=.*(?:@|\d:\d\d|\b<quotes.wrote>\b)).*[:：]$")
_OPENS_WITH_ATTRIBUTION = pattern(r"(?:@|\b<quotes.wrote>\b)[^:：]{0,100}+[:：]")
_HEADERS = pattern(r"\s*+(?:<quotes.from> ?[:：]|\w{1,12} ?[:：](?:[^:：]{1,200}+[:：]){3})", re.I)
# The indent button of Gmail or Outlook makes a blockquote too, but draws no bar beside it.
_INDENT = re.compile(
    r"(?!.*border-left)(?:.*border:\s?none|(?!.*border).*margin-left)", re.I | re.S
)
_PASTED_PAGE = re.compile(r"\s*+[^<\s][^<]*+<(?:!doctype html|html)\b", re.I)
_SENTENCE = re.compile(r"(?:\b[a-z]\w*+,? ){4}[^\n.?!]{1,200}+[.?!]")

_PARAGRAPHS = {"p", "blockquote", "pre", "table", "hr", "h1", "h2", "h3", "h4", "h5", "h6"}
_LINES = {"div", "li", "ul", "ol", "tr", "dt", "dd", "section", "article", "header", "footer"}
_VOID = {"br", "hr", "img", "meta", "link", "base", "input", "col", "wbr", "area", "source"}
# These are renamed to plain elements. Left unclosed, formatting tags are reopened in every later
# block, which can take cubic time, and the last five change how all that follows is read.
_RENAMED = {"a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong"}
_RENAMED |= {"tt", "u", "svg", "math", "iframe", "textarea", "frameset"}
_UNSEEN = {"head", "title", "template", "xml"}
_QUOTES = {"gmail_quote", "protonmail_quote", "yahoo_quoted", "zmail_extra"}
_SIGNATURES = {"gmail_signature", "moz-signature", "protonmail_signature_block"}
_SIGNATURES |= {"front-signature", "ymail_android_signature"}
_OUTLOOK_SIGNATURES = {"signature", "ms-outlook-mobile-signature"}
_HISTORY_STARTS = {"appendonsend", "divrplyfwdmsg", "mail-editor-reference-message-container"}
_MAX_INDENT, _MAX_ATTRIBUTION_LENGTH = 8, 300

_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_BLOCKS = {"main", "aside", "details", "summary", "figure", "figcaption", "caption"}
_BOILERPLATE_TAGS = {"nav", "footer", "noscript", "select", "dialog"}
_BOILERPLATE_ROLES = {"navigation", "banner", "contentinfo", "search"}
_BOILERPLATE_CLASSES = {"breadcrumb", "breadcrumbs", "headerlink", "hash-link", "skip-link"}
_LAYOUT_NAMES = {"nav", "navbar", "navigation", "menu", "sidebar", "footer"}


def html_to_text(html: str, *, trim: bool = True) -> str:
    """Convert a message. With `trim`, its history and signature go, unless it has nothing else."""
    root = _parse(html).root
    return _Renderer(trim=trim).render(root) or _Renderer(trim=False).render(root)


def article_text(html: str, url: str | None = None) -> str:
    """Convert an article's body, or the main content of a whole page, to light Markdown.

    Headings start with #, code is fenced, and links read `label (URL)`. Relative links are
    resolved against `url`.
    """
    tree = _parse(html)
    if not _WHOLE_PAGE.search(html):
        return _ArticleRenderer(url).render(tree.root)
    articles = tree.css("article")
    if mains := tree.css("main, [role=main]") or (articles if len(articles) == 1 else []):
        return _ArticleRenderer(url).render(mains[0])
    return _ArticleRenderer(url, has_layout=True).render(tree.root)


def page_metadata(html: str) -> dict[str, str]:
    """Return a page's `title`, canonical `url` and `language`, each blank if it is not stated."""
    tree = _parse(html)
    title, link = tree.css_first("head title"), tree.css_first("head link[rel=canonical i]")
    return {
        "title": " ".join(title.text().split()) if title else "",
        "url": _attributes(link).get("href", ""),
        "language": _attributes(tree.root).get("lang", ""),
    }


def is_html(text: str) -> bool:
    """Tell markup from text that only mentions a tag or shows some code."""
    is_markup = "<" in text and "```" not in text and _OBVIOUS.search(text)
    return bool(is_markup) and not _PASTED_PAGE.match(text)


def _parse(html: str) -> "LexborHTMLParser":
    """Parse as a browser does, but in bounded time, and keeping text such as <ana@example.com>.

    Where a huge input nests too deeply, further tags are dropped and their text is kept.
    """
    from selectolax.lexbor import LexborHTMLParser  # Slow to load.

    max_depth = MAX_TAGS_TIMES_DEPTH // (html.count("<") + 1)
    unclosed: list[str] = []  # An end tag out of order closes none, so the depth is never too low.

    def checked(markup: re.Match[str]) -> str:
        if not markup["tag"]:
            return "&lt;" if markup["stray"] else ""
        tag = markup["tag"].lower()
        if markup["end"]:
            if unclosed and unclosed[-1] == tag:
                unclosed.pop()
        elif tag not in _VOID:
            if len(unclosed) >= max_depth:
                return "<br>" if tag in _PARAGRAPHS or tag in _LINES else " "
            unclosed.append(tag)
        return f"<{markup['end']}x-{tag}{markup['rest']}" if tag in _RENAMED else markup[0]

    return LexborHTMLParser(_MARKUP.sub(checked, html))


def _attributes(node: "LexborNode | None") -> dict[str, str]:
    return {name: value or "" for name, value in node.attributes.items()} if node else {}


def _has_headers(node: "LexborNode") -> bool:
    return bool(_HEADERS.match(node.text()))


@dataclass(slots=True)
class _Element:
    tag: str
    start: int  # the number of pieces written before it
    link: str = ""
    item: int = 1  # the number of a list's next item


class _Renderer:
    """Writes a tree as text. With `trim`, it leaves out quoted history and signatures."""

    def __init__(self, *, trim: bool) -> None:
        self.trim = trim
        self.pieces: list[str] = []
        self.line_start = 0  # the index of the last line's first piece
        self.breaks = 0  # owed before the next text
        self.bullet = ""
        self.lists: list[_Element] = []
        self.depth = Counter[str]()  # open elements, by tag
        self.signature: _Element | None = None
        self.is_outlook_signature = False
        self.has_history = False
        self.finished = False

    def render(self, root: "LexborNode | None") -> str:
        pending: list[LexborNode | _Element] = [root] if root else []  # to be opened, or closed
        while pending and not self.finished:
            node = pending.pop()
            if isinstance(node, _Element):
                self._close(node)
            elif node.is_text_node:
                self._text(node.text_content or "")
            elif node.is_element_node:
                element = _Element((node.tag or "").removeprefix("x-"), len(self.pieces))
                attributes = _attributes(node)
                if (children := self._shown_children(node, element, attributes)) is None:
                    self._separate(element.tag)
                else:
                    self._open(element, attributes)
                    pending += [element, *reversed(children)]
        lines = (line.rstrip() for line in "".join(self.pieces).split("\n"))
        return _BLANK_LINES.sub("\n\n", "\n".join(lines)).strip()

    def _shown_children(
        self, node: "LexborNode", element: _Element, attributes: Mapping[str, str]
    ) -> "list[LexborNode] | None":
        """Return the children to write, or None if the element is left out."""
        if self._hides(element.tag, attributes):
            return None
        children = list(node.iter(include_text=True))
        if not (self.trim and attributes):
            return children
        # Mail programs label history and signatures with these classes and ids.
        names = " ".join(
            attributes.get(key, "") for key in ("class", "id", "data-smartmail")
        ).lower()
        labels = {name.removeprefix("x_") for name in names.split()}
        style = attributes.get("style", "")
        if labels & _HISTORY_STARTS or (_TOP_BORDER_ONLY.search(style) and _has_headers(node)):
            # Outlook draws a line above the history, and marks no end.
            self.finished = not self._keeps_history()
        elif element.tag == "div" and "gmail_quote" in labels:
            return self._gmail_answers(node, children)
        elif labels & _QUOTES or "yahoo_quoted_" in names or attributes.get("type") == "cite":
            is_history = element.tag != "blockquote" or self._is_attributed(node)
            if is_history and not self._keeps_history():
                self._drop_attribution()
                return None
        elif labels & _SIGNATURES or attributes.get("data-signature") == "true":
            self.signature = self.signature or element
        elif labels & _OUTLOOK_SIGNATURES and not self.signature:
            self.signature, self.is_outlook_signature = element, True
        return children

    def _keeps_history(self) -> bool:
        """Note that history begins, and stop trimming if the author has pointed into it."""
        if not self.has_history:
            above = self.pieces[: self.line_start] if self._ends_in_attribution() else self.pieces
            self.has_history, self.trim = True, not points_below("".join(above))
        return not self.trim

    def _gmail_answers(
        self, node: "LexborNode", children: "list[LexborNode]"
    ) -> "list[LexborNode] | None":
        """Return the children to write of Gmail's wrapper, which also holds answers to quotes."""
        tags = [child.tag for child in children]
        is_forward = "blockquote" not in tags and node.text().lstrip().startswith("--")
        if is_forward or self._keeps_history():
            return children  # Cleaning knows a forward by its divider.
        if "blockquote" not in tags:
            return None
        self._separate("blockquote")
        first = tags.index("blockquote")
        classes = [
            _attributes(c).get("class") if c.is_element_node else "" for c in children[:first]
        ]
        typed = children[classes.index("gmail_attr") + 1 : first] if "gmail_attr" in classes else []
        return typed + children[first + 1 :]

    def _is_attributed(self, quote: "LexborNode") -> bool:
        """Tell history from what the author has set as a quotation, which has no attribution."""
        if self.has_history or self._ends_in_attribution():
            return True
        opening = "" if self.depth["blockquote"] else quote.text()[:_MAX_ATTRIBUTION_LENGTH]
        return bool(_OPENS_WITH_ATTRIBUTION.search(opening))

    def _hides(self, tag: str, attributes: Mapping[str, str]) -> bool:
        return tag in _UNSEEN or "display:none" in attributes.get("style", "").replace(" ", "")

    def _open(self, element: _Element, attributes: Mapping[str, str]) -> None:
        if element.tag == "blockquote" and _INDENT.match(attributes.get("style", "")[:500]):
            element.tag = "p"
        tag = element.tag
        if tag == "br":
            self.breaks += 1
        elif tag in ("td", "th"):
            self._text(" ")
        elif tag == "a":
            element.link = attributes.get("href", "").strip()
        elif tag == "li":
            self.bullet = self._next_bullet()
        elif tag in ("ul", "ol"):
            first = attributes.get("start", "")
            element.item = int(first) if first.isdecimal() and len(first) < 6 else 1
            self.lists.append(element)
        self._separate(tag)
        self.depth[tag] += 1

    def _close(self, element: _Element) -> None:
        self.depth[element.tag] -= 1
        if element.tag in ("ul", "ol"):
            self.lists.pop()
        elif element.tag == "li":
            self.bullet = ""
        if element is self.signature:
            self._drop_signature(element)
        elif element.link:
            self._link(element)
        self._separate(element.tag)

    def _separate(self, tag: str) -> None:
        if tag in _PARAGRAPHS and not self.lists:
            self.breaks = max(self.breaks, 2)
        elif tag in _PARAGRAPHS or tag in _LINES:
            self.breaks = max(self.breaks, 1)

    def _next_bullet(self) -> str:
        indent = "  " * min(len(self.lists) - 1, _MAX_INDENT)
        if not self.lists or self.lists[-1].tag == "ul":
            return f"{indent}- "
        self.lists[-1].item += 1
        return f"{indent}{self.lists[-1].item - 1}. "

    def _link(self, element: _Element) -> None:
        label = "".join(self.pieces[element.start : element.start + 20]).strip()
        scheme, _, target = element.link.partition(":")
        if not label or scheme.lower() not in ("http", "https", "mailto"):
            return
        if scheme.lower() == "mailto":
            address = target.partition("?")[0]
            if address not in label:
                self._write(f" <{address}>")
        elif target.strip("/") not in label:
            self._write(f" ({element.link})")

    def _drop_signature(self, element: _Element) -> None:
        """Remove a signature, unless its author has typed in it, as Outlook's users often do."""
        above = "".join(self.pieces[max(0, element.start - 20) : element.start])
        text = "".join(self.pieces[element.start :])
        is_typed = self.is_outlook_signature and _SENTENCE.search(text)
        if not (is_typed or is_typed_in_signature(above, text.split("\n"))):
            del self.pieces[element.start :]
            self.line_start = min(self.line_start, element.start)
        self.signature, self.is_outlook_signature = None, False

    def _ends_in_attribution(self) -> bool:
        """Say whether the last line is one such as "On ... wrote:"."""
        line = "".join(self.pieces[self.line_start :]).strip()
        return len(line) < _MAX_ATTRIBUTION_LENGTH and bool(_ATTRIBUTION.match(line))

    def _drop_attribution(self) -> None:
        """Remove the "On ... wrote:" above a quote, or answers below would pass for history."""
        if self._ends_in_attribution():
            del self.pieces[self.line_start :]
        self.line_start = len(self.pieces)

    def _text(self, text: str) -> None:
        text = text.replace("\N{ZERO WIDTH SPACE}", "").replace("\N{ZERO WIDTH NO-BREAK SPACE}", "")
        if self.depth["pre"]:
            text = text.replace("\xa0", " ")
        else:
            text = _SPACE.sub(" ", text)
            if self.breaks or not self.pieces or self.pieces[-1].endswith(" "):
                text = text.lstrip()
        if not text:
            return
        if self.breaks:
            self.line_start = len(self.pieces)
            quotes = "> " * min(self.depth["blockquote"], _MAX_INDENT)
            self.pieces.append("\n" * self.breaks + quotes + self.bullet)
            self.breaks, self.bullet = 0, ""
        self.pieces.append(text)

    def _write(self, text: str) -> None:
        """Add to the last line, even if a break is owed."""
        self.pieces.append(text.lstrip() + " " if self.pieces[-1].endswith(" ") else text)


class _ArticleRenderer(_Renderer):
    """Writes light Markdown, and leaves out a site's navigation."""

    def __init__(self, url: str | None, *, has_layout: bool = False) -> None:
        super().__init__(trim=False)
        self.url = url
        self.has_layout = has_layout  # Only names tell the content from what surrounds it.
        self.cells = 0  # so far in the row

    def _hides(self, tag: str, attributes: Mapping[str, str]) -> bool:
        classes = set(attributes.get("class", "").lower().split())
        names = {*classes, attributes.get("id", "").lower()}
        is_layout = tag == "aside" or (tag in ("div", "ul", "td") and bool(names & _LAYOUT_NAMES))
        return (
            super()._hides(tag, attributes)
            or tag in _BOILERPLATE_TAGS
            or attributes.get("role") in _BOILERPLATE_ROLES
            or bool(classes & _BOILERPLATE_CLASSES)
            or (self.has_layout and is_layout)
        )

    def _open(self, element: _Element, attributes: Mapping[str, str]) -> None:
        tag = element.tag
        if tag in ("td", "th"):
            self._text(" |" if self.cells else "")
            self.cells += 1
        super()._open(element, attributes)
        if self.url and element.link and not element.link.startswith("#"):
            with suppress(ValueError):
                element.link = urljoin(self.url, element.link)
        elif tag == "tr":
            self.cells = 0
        elif tag == "pre":
            self._text("```\n")
        elif tag in _HEADINGS and not self._is_in_step():
            self.bullet = _HEADINGS[tag]

    def _close(self, element: _Element) -> None:
        if element.tag == "pre":
            self._text("```" if self.breaks or self.pieces[-1].endswith("\n") else "\n```")
        elif element.tag in _HEADINGS and not self._is_in_step():
            self.bullet = ""
        super()._close(element)

    def _separate(self, tag: str) -> None:
        is_line = tag in _BLOCKS or (tag == "p" and self.depth["table"])
        super()._separate("div" if is_line else tag)

    def _is_in_step(self) -> bool:
        """Say whether a numbered list is open, in which a heading would displace the number."""
        return bool(self.depth["ol"])
