"""HTML messages and articles as plain text, with their links and lists."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from html import unescape
from urllib.parse import urljoin

# The standard parser takes quadratic time on unclosed tags; no match here reads past a "<".
_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z) | <[!?][^<>]*+>
    | <(?P<code>script|style)\b.*?(?:</(?P=code)\s*+>|\Z)
    | <(?P<end>/?)(?P<tag>[a-z][a-z0-9-]*+(?::[a-z0-9]++)?)(?=[\s/>])
      (?P<attributes>(?>(?:"[^"<]*+"|'[^'<]*+'|[^<>])*))>""",
    re.I | re.S | re.X,
)
_ATTRIBUTE = re.compile(r"""([\w-]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S++)))?""")
_OBVIOUS = re.compile(
    r"""\A\s*+<(?:!doctype\ html|html|body|(?:p|div|span|table|ul|ol|h[1-6]|meta|font|b|strong)
        (?:\s[^<>]*+)?>(?!\ [a-z]))
    | [^\s`"'(]<br\s?/?> | <br\s?/?>(?:\n|<) | </(?:p|div|li)>\s*+<(?:p|div|li)\b
    | <a\s[^<>]*?href=[^<>]{1,2000}+>[^<>]++</a>""",
    re.I | re.X,
)
_SPACE = re.compile(r"\s+")
_BLANK_LINES = re.compile(r"\n{3,}")
_LONG_ENTITY = re.compile(r"&#\d{9,}")  # int() refuses very long numbers
_TOP_BORDER_ONLY = re.compile(r"border:\s?none;\s?border-top:\s?solid", re.I)
_HEADER = re.compile(r"\w{1,12} ?[:：]")
_ATTRIBUTION = re.compile(r"(?=.*(?:@|\d:\d\d|wrote)).*[:：]$")
_SENTENCE = re.compile(r"(?:\b[a-z]\w*+,? ){4}[^\n.?!]{1,200}+[.?!]")

_PARAGRAPHS = {"p", "blockquote", "pre", "table", "hr", "h1", "h2", "h3", "h4", "h5", "h6"}
_LINES = {"div", "li", "ul", "ol", "tr", "dt", "dd", "section", "article", "header", "footer"}
_EMPTY = {"br", "hr", "img", "meta", "link", "base", "input", "col", "wbr", "area", "source"}
_UNSEEN = {"title", "template", "xml"}
_QUOTES = {"gmail_quote", "protonmail_quote", "yahoo_quoted", "zmail_extra"}
_SIGNATURES = {"gmail_signature", "moz-signature", "protonmail_signature_block"}
_HISTORY_STARTS = {"appendonsend", "divrplyfwdmsg", "mail-editor-reference-message-container"}
_MAX_INDENT = 8

_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_BLOCKS = {"main", "aside", "details", "summary", "figure", "figcaption", "caption"}
_BOILERPLATE_TAGS = {"nav", "footer", "noscript", "select", "dialog"}
_BOILERPLATE_ROLES = {"navigation", "banner", "contentinfo", "search"}
_BOILERPLATE_CLASSES = {"breadcrumb", "breadcrumbs", "headerlink", "hash-link", "skip-link"}
_LAYOUT_NAMES = {"nav", "navbar", "navigation", "menu", "sidebar", "footer"}


def html_to_text(html: str) -> str:
    """Convert a message. One that is nothing but a quote or a signature is kept whole."""
    html = _LONG_ENTITY.sub("\ufffd", html)
    return _Page(trim=True).read(html) or _Page(trim=False).read(html)


def article_text(html: str, url: str | None = None) -> str:
    """Convert an article's body, or the main content of a whole page, to light Markdown.

    Headings start with #, code is fenced, and links read `label (URL)`. Relative links are
    resolved against `url`.
    """
    html = _LONG_ENTITY.sub("\ufffd", html)
    tags = list(_start_tags(html))
    is_page = any(tag in ("html", "head", "body", "main") for tag, _, _ in tags)
    mains = [at for tag, given, at in tags if "main" in (tag, given.get("role"))]
    articles = [at for tag, _, at in tags if tag == "article"]
    if is_page and (starts := mains or (articles if len(articles) == 1 else [])):
        return _Article(url, is_main=True).read(html[starts[0].start() :])
    return _Article(url, has_layout=is_page).read(html)


def page_metadata(html: str) -> dict[str, str]:
    """Return those of a page's `title`, canonical `url` and `language` that it states."""
    html = _LONG_ENTITY.sub("\ufffd", html)
    found: dict[str, str] = {}
    for tag, attributes, match in _start_tags(html):
        if tag == "html":
            found["language"] = attributes.get("lang", "")
        elif tag == "title":
            title = html[match.end() : html.find("<", match.end())]
            found.setdefault("title", " ".join(unescape(title).split()))
        elif tag == "link" and attributes.get("rel", "").lower() == "canonical":
            found["url"] = attributes.get("href", "")
        elif tag in ("body", "svg"):
            break
    return found


def is_html(text: str) -> bool:
    """Tell markup from text that only mentions a tag or shows some code."""
    return "<" in text and "```" not in text and _OBVIOUS.search(text) is not None


@dataclass(slots=True)
class _Element:
    tag: str
    hidden: bool = False
    wraps_quote: bool = False
    link: str = ""
    start: int = 0  # the number of pieces written before it
    item: int = 1  # the number of a list's next item


class _Page:
    def __init__(self, *, trim: bool) -> None:
        self.trim = trim
        self.pieces: list[str] = []
        self.line_start = 0
        self.breaks = 0  # owed before the next text
        self.bullet = ""
        self.open = [_Element("")]
        self.lists: list[_Element] = []
        self.depth = Counter[str]()
        self.signature: _Element | None = None
        self.after_border = False
        self.finished = False

    def read(self, html: str) -> str:
        position = 0
        for match in _MARKUP.finditer(html):
            self._text(html[position : match.start()])
            position = match.end()
            if match["end"]:
                self._close(match["tag"].lower())
            elif match["tag"]:
                self._open(match["tag"].lower(), _attributes(match["attributes"]))
            if self.finished:
                break
        else:
            self._text(html[position:])
        lines = (line.rstrip() for line in "".join(self.pieces).split("\n"))
        return _BLANK_LINES.sub("\n\n", "\n".join(lines)).strip()

    def _open(self, tag: str, attributes: dict[str, str]) -> None:
        style = attributes.get("style", "")
        element = _Element(tag, self.open[-1].hidden or self._hides(tag, attributes))
        if self.trim and attributes and not element.hidden:
            self._judge(element, attributes)
        element.hidden |= "display:none" in style.replace(" ", "")
        element.start = len(self.pieces)
        if tag == "br":
            self.breaks += not element.hidden
        elif tag in ("td", "th"):
            self._text(" ")
        elif tag == "a":
            element.link = attributes.get("href", "").strip()
        elif tag == "li" and not element.hidden:
            self.bullet = self._next_bullet()
        elif tag in ("ul", "ol"):
            first = attributes.get("start", "")
            element.item = int(first) if first.isdecimal() and len(first) < 6 else 1
            self.lists.append(element)
        self._separate(tag)
        if tag not in _EMPTY:
            self.open.append(element)
            self.depth[tag] += 1

    def _hides(self, tag: str, attributes: dict[str, str]) -> bool:
        return tag in _UNSEEN

    def _judge(self, element: _Element, attributes: dict[str, str]) -> None:
        """Apply the marks that mail programs put on history and signatures."""
        names = f"{attributes.get('class', '')} {attributes.get('id', '')}".lower()
        marks = {name.removeprefix("x_") for name in names.split()}
        if marks & _HISTORY_STARTS:
            self.finished = True
        elif marks & _QUOTES or "yahoo_quoted_" in names or attributes.get("type") == "cite":
            element.hidden = True
            element.wraps_quote = element.tag == "div" and "gmail_quote" in marks
            if not element.wraps_quote:
                self._drop_attribution()
        elif marks & _SIGNATURES or attributes.get("data-signature") == "true":
            element.hidden = True
        elif "signature" in marks:
            self.signature = self.signature or element
        elif element.tag == "div" and _TOP_BORDER_ONLY.search(attributes.get("style", "")):
            self.after_border = True

    def _close(self, tag: str) -> None:
        if not self.depth[tag]:
            return
        while True:
            element = self.open.pop()
            self.depth[element.tag] -= 1
            if element.tag in ("ul", "ol"):
                self.lists.pop()
            if element.tag == tag:
                break
        if element is self.signature:
            self._drop_signature(element)
        elif element.link and not element.hidden:
            self._link(element)
        if tag == "blockquote" and self.open[-1].wraps_quote:
            self.open[-1].hidden = False  # Gmail puts answers between quotes in the same wrapper.
        if tag == "li":
            self.bullet = ""
        self._separate(tag)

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
        """Outlook lets people type their message inside the signature, so sentences keep it."""
        if not _SENTENCE.search("".join(self.pieces[element.start :])):
            del self.pieces[element.start :]
            self.line_start = min(self.line_start, element.start)
        self.signature = None

    def _drop_attribution(self) -> None:
        """Remove the "On ... wrote:" above a quote, or answers below would pass for history."""
        line = "".join(self.pieces[self.line_start :]).strip()
        if len(line) < 300 and _ATTRIBUTION.match(line):
            del self.pieces[self.line_start :]
        self.line_start = len(self.pieces)

    def _text(self, source: str) -> None:
        if not source or self.open[-1].hidden:
            return
        text = unescape(source).replace("\u200b", "").replace("\ufeff", "")
        if self.depth["pre"]:
            text = text.replace("\r\n", "\n").replace("\xa0", " ")
        else:
            text = _SPACE.sub(" ", text)
            if self.breaks or not self.pieces or self.pieces[-1].endswith(" "):
                text = text.lstrip()
        if not text:
            return
        if self.after_border and _HEADER.match(text):
            self.finished = True
            return
        self.after_border = False
        if self.breaks:
            self.line_start = len(self.pieces)
            quotes = "> " * min(self.depth["blockquote"], _MAX_INDENT)
            self.pieces.append("\n" * self.breaks + quotes + self.bullet)
            self.breaks, self.bullet = 0, ""
        self.pieces.append(text)

    def _write(self, text: str) -> None:
        """Add to the last line, even if a break is owed."""
        self.pieces.append(text.lstrip() + " " if self.pieces[-1].endswith(" ") else text)


class _Article(_Page):
    def __init__(self, url: str | None, *, is_main: bool = False, has_layout: bool = False) -> None:
        super().__init__(trim=False)
        self.url = url
        self.is_main = is_main  # The content ends where the first element does.
        self.has_layout = has_layout  # Only names tell the content from what surrounds it.
        self.cells = 0  # so far in the row

    def _hides(self, tag: str, attributes: dict[str, str]) -> bool:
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

    def _open(self, tag: str, attributes: dict[str, str]) -> None:
        if self.url and not attributes.get("href", "#").startswith("#"):
            with suppress(ValueError):
                attributes["href"] = urljoin(self.url, attributes["href"])
        if tag in ("td", "th"):
            self._text(" |" if self.cells else "")
            self.cells += 1
        super()._open(tag, attributes)
        if self.open[-1].hidden:
            return
        if tag == "tr":
            self.cells = 0
        elif tag == "pre":
            self._text("```\n")
        elif tag in _HEADINGS and not self._is_in_step():
            self.bullet = _HEADINGS[tag]

    def _close(self, tag: str) -> None:
        if tag == "pre" and self.depth[tag] and not self.open[-1].hidden:
            self._text("```" if self.breaks or self.pieces[-1].endswith("\n") else "\n```")
        elif tag in _HEADINGS and not self._is_in_step():
            self.bullet = ""
        super()._close(tag)
        self.finished = self.is_main and len(self.open) == 1

    def _separate(self, tag: str) -> None:
        is_line = tag in _BLOCKS or (tag == "p" and self.depth["table"])
        super()._separate("div" if is_line else tag)

    def _is_in_step(self) -> bool:
        """Say whether a numbered list is open, in which a heading would displace the number."""
        return bool(self.depth["ol"])


def _start_tags(html: str) -> Iterator[tuple[str, dict[str, str], re.Match[str]]]:
    for match in _MARKUP.finditer(html):
        if match["tag"] and not match["end"]:
            yield match["tag"].lower(), _attributes(match["attributes"]), match


def _attributes(source: str) -> dict[str, str]:
    return {name.lower(): unescape("".join(values)) for name, *values in _ATTRIBUTE.findall(source)}
