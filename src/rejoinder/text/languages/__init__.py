"""The word lists, which lie in this folder as one TOML file for each language.

A file is named for its language's ISO 639 code, and may leave out any list. en.toml has them all,
each with a comment. A list is a string of words, or an array of phrases. Most lists may hold
regular expressions. docs/architecture.md says how to add a language.
"""

import re
import tomllib
from collections.abc import Callable, Collection, Iterable
from functools import cache
from pathlib import Path
from typing import Any, cast

import regex

from rejoinder.core.errors import RejoinderError
from rejoinder.text.tokens import UNSPACED, fold

Lists = dict[str, dict[str, tuple[str, ...]]]  # by name, then by language

# A list's name in a template, and any word boundary on each side of it.
_PLACEHOLDER = re.compile(
    r"(\\b|\(\?<!\[a-z\]\))?<([a-z_]+\.[a-z_]+)>((?:s\?)?\\b|\(\?!\\w\)|\(\?!\[a-z\]\))?"
)
_REFERENCE = re.compile(r"(?<!\?P)<([a-z_]+)>")  # in an entry, to another list of its section
_STARTS_WITH_LITERAL = re.compile(r"\w(?![?*+{])[^|]*")
_RUN_TOGETHER = regex.compile(rf"[{UNSPACED}\p{{Hangul}}]")  # Korean joins particles to a word.


def word_list(name: str, language: str | None = None) -> tuple[str, ...]:
    """Return the entries of a list such as "meaning.negations", in one language or in all."""
    lists = by_language(name)
    chosen = lists.values() if language is None else [lists.get(language, ())]
    return tuple(dict.fromkeys(entry for entries in chosen for entry in entries))


def word_set(*names: str) -> frozenset[str]:
    """Return the folded entries of some lists of plain words."""
    return frozenset(fold(word) for name in names for word in word_list(name))


def any_of(name: str) -> str:
    """Return a regular expression for any of a list's entries."""
    return expand(f"<{name}>")


def by_language(name: str) -> dict[str, tuple[str, ...]]:
    """Return a list's entries in each language that has it, English first."""
    return _lists()[name]


@cache
def word_pairs(name: str) -> dict[str, str]:
    """Return a list of entries such as "stolen = steal" as a mapping."""
    return {left: right for left, _, right in (entry.partition(" = ") for entry in word_list(name))}


def pattern(template: str, flags: int = 0, **named_lists: Collection[str]) -> re.Pattern[str]:
    """Return a template's pattern, which is expanded and compiled on first use.

    A template that begins with "(?V1)" is for the `regex` package, and any other for `re`.
    """
    library: Any = regex if template.startswith("(?V1)") else re
    lazy = LazyPattern(lambda: library.compile(expand(template), flags, **named_lists))
    return cast(re.Pattern[str], lazy)


def one_of(templates: Iterable[str]) -> str:
    """Join templates so that `choice` can tell which of them matched."""
    return "|".join(f"(?P<k{i}>{template})" for i, template in enumerate(templates))


def choice(match: re.Match[str]) -> int:
    """Return the index of the template in `one_of` that matched."""
    return int(str(match.lastgroup)[1:])


class LazyPattern:
    """Stands in for a compiled pattern until it is needed, since most commands need few."""

    def __init__(self, build: Callable[[], re.Pattern[str]]) -> None:
        self._build = cache(build)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._build(), name)
        setattr(self, name, value)  # Later calls go straight to the compiled pattern.
        return value


def runs_together(text: str) -> bool:
    """Say whether any of a text is in a script whose words have no boundaries."""
    return not text.isascii() and bool(_RUN_TOGETHER.search(text))


def expand(template: str, includes: Callable[[str], bool] | None = None) -> str:
    """Put each list's entries in place of its name, such as <meaning.negations>, in an expression.

    A word boundary right beside the name does not apply to entries in scripts whose words run
    together. `includes` chooses among the languages.
    """

    def entries(name: str) -> list[str]:
        section = name.partition(".")[0]
        return [
            _REFERENCE.sub(lambda other: _alternation(entries(f"{section}.{other[1]}")), entry)
            for language, own in by_language(name).items()
            if includes is None or includes(language)
            for entry in own
        ]

    def replace(placeholder: re.Match[str]) -> str:
        before, name, after = placeholder.groups("")
        listed = entries(name)
        unbounded = [*filter(runs_together, listed)] if before or after else []
        bounded = before + _alternation([e for e in listed if e not in unbounded]) + after
        return f"(?:{bounded}|{_alternation(unbounded)})" if unbounded else bounded

    return _PLACEHOLDER.sub(replace, template)


def read_lists(folder: Path) -> Lists:
    """Read every language's file in a folder."""
    lists: Lists = {}
    for path in sorted(folder.glob("*.toml"), key=lambda path: (path.stem != "en", path.stem)):
        try:
            for section, own in tomllib.loads(path.read_text(encoding="utf-8-sig")).items():
                if not isinstance(own, dict):
                    raise ValueError(f"{section} needs its section, as in words.function")
                for key, entries in own.items():
                    name = f"{section}.{key}"
                    lists.setdefault(name, {})[path.stem] = _entries(name, entries)
        except ValueError as error:
            raise RejoinderError(f"Cannot read the language file {path}: {error}.") from None
    return lists


@cache
def _lists() -> Lists:
    return read_lists(Path(__file__).parent)


def _entries(name: str, value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        return tuple(value.split())
    if isinstance(value, list) and all(isinstance(entry, str) and entry for entry in value):
        return tuple(value)
    raise ValueError(f"{name} must be a string of words, or an array of strings with none empty")


def _alternation(entries: Collection[str]) -> str:
    """Join entries, longest first. Grouping them by first letter makes a search much quicker."""
    rests: dict[str, list[str]] = {}
    for entry in sorted(dict.fromkeys(entries), key=len, reverse=True):
        split = 1 if _STARTS_WITH_LITERAL.fullmatch(entry) else len(entry)
        rests.setdefault(entry[:split], []).append(entry[split:])
    branches = (
        first + (own[0] if len(own) == 1 else f"(?:{'|'.join(own)})")
        for first, own in rests.items()
    )
    return f"(?:{'|'.join(branches) or '(?!)'})"
