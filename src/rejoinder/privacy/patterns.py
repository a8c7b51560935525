"""Regular expressions that take their words from the language files.

In a template, `<names.titles>` stands for any entry of that list, in any language. A word
boundary right beside it does not apply to entries in scripts whose words run together.
"""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Any, cast

import regex

from rejoinder.text.languages import word_list
from rejoinder.text.tokens import UNSPACED, fold

_LIST = re.compile(r"(\\b|\(\?<!\[a-z\]\))?<([a-z_]+\.[a-z_]+)>((?:s\?)?\\b)?")
_STARTS_WITH_LITERAL = re.compile(r"\w(?![?*+{])[^|]*")
_RUN_TOGETHER = regex.compile(rf"[{UNSPACED}\p{{Hangul}}]")  # Korean joins particles to a word.


def pattern(template: str, **named_lists: Collection[str]) -> re.Pattern[str]:
    """Return a pattern that is compiled on first use, since most commands need few of them.

    A template that begins with "(?V1)" is for the `regex` package, and any other for `re`.
    """
    library: Any = regex if template.startswith("(?V1)") else re
    lazy = LazyPattern(lambda: library.compile(_LIST.sub(_expand, template), **named_lists))
    return cast(re.Pattern[str], lazy)


def one_of(templates: Iterable[str]) -> str:
    """Join templates so that `choice` can tell which of them matched."""
    return "|".join(f"(?P<k{i}>{template})" for i, template in enumerate(templates))


def choice(match: re.Match[str]) -> int:
    """Return the index of the template in `one_of` that matched."""
    return int(str(match.lastgroup)[1:])


def word_set(*names: str) -> frozenset[str]:
    """Return the folded entries of some lists of plain words."""
    return frozenset(fold(word) for name in names for word in word_list(name))


def runs_together(text: str) -> bool:
    """Say whether any of a text is in a script whose words have no boundaries."""
    return not text.isascii() and bool(_RUN_TOGETHER.search(text))


def lower_in_place(text: str) -> str:
    """Return a text in lower case, with every character at its old offset."""
    return text.replace("İ", "I").lower()  # İ alone changes length.


class LazyPattern:
    def __init__(self, build: Callable[[], re.Pattern[str]]) -> None:
        self._build = cache(build)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._build(), name)
        setattr(self, name, value)  # Later calls go straight to the compiled pattern.
        return value


def _expand(reference: re.Match[str]) -> str:
    start, name, end = reference.groups("")
    entries = word_list(name)
    unbounded = [*filter(runs_together, entries)] if start or end else []
    bounded = start + _any_of(entry for entry in entries if entry not in unbounded) + end
    return f"(?:{bounded}|{_any_of(unbounded)})" if unbounded else bounded


def _any_of(entries: Iterable[str]) -> str:
    """Join entries, longest first. Grouping them by first letter makes a search much quicker."""
    rests: dict[str, list[str]] = {}
    for entry in sorted(entries, key=len, reverse=True):
        split = 1 if _STARTS_WITH_LITERAL.fullmatch(entry) else len(entry)
        rests.setdefault(entry[:split], []).append(entry[split:])
    branches = (
        first + (own[0] if len(own) == 1 else f"(?:{'|'.join(own)})")
        for first, own in rests.items()
    )
    return f"(?:{'|'.join(branches) or '(?!)'})"
