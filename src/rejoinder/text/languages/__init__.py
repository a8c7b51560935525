"""The word lists, which lie in this folder as one TOML file for each language.

A file is named for its language's ISO 639 code, and may leave out any list. en.toml has them all,
each with a comment. A list is a string of words, or an array of phrases or regular expressions.
"""

import tomllib
from functools import cache
from pathlib import Path


def word_list(name: str, language: str | None = None) -> tuple[str, ...]:
    """Return the entries of a list such as "meaning.negations", in one language or in all."""
    lists = by_language(name)
    chosen = lists.values() if language is None else [lists.get(language, ())]
    return tuple(dict.fromkeys(entry for entries in chosen for entry in entries))


def any_of(name: str, language: str | None = None) -> str:
    """Return a regular expression for any of a list's entries, which are expressions themselves."""
    longest_first = sorted(word_list(name, language), key=len, reverse=True)
    return f"(?:{'|'.join(longest_first) or '(?!)'})"


def by_language(name: str) -> dict[str, tuple[str, ...]]:
    """Return a list's entries in each language that has it."""
    return _lists()[name]


@cache
def _lists() -> dict[str, dict[str, tuple[str, ...]]]:
    lists: dict[str, dict[str, tuple[str, ...]]] = {}
    for path in sorted(Path(__file__).parent.rglob("*.toml")):
        for section, own in tomllib.loads(path.read_text(encoding="utf-8")).items():
            for key, entries in own.items():
                listed = entries.split() if isinstance(entries, str) else entries
                lists.setdefault(f"{section}.{key}", {})[path.stem] = tuple(listed)
    return lists
