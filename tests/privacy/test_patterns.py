"""Patterns take their words from the language files."""

import importlib
import pkgutil
import re

import pytest

from rejoinder import privacy
from rejoinder.text.languages import LazyPattern, pattern, word_list


def test_every_pattern_compiles():
    """They compile on first use, so a faulty entry would otherwise show only then."""
    found = pkgutil.walk_packages(privacy.__path__, "rejoinder.privacy.")
    values = [v for each in found for v in vars(importlib.import_module(each.name)).values()]
    values += [v for value in values if isinstance(value, list | tuple) for v in value]
    lazy = [value for value in values if isinstance(value, LazyPattern)]
    assert len(lazy) > 100
    assert not any(re.search(r"<[a-z_]+\.[a-z_]+>", each.pattern) for each in lazy)


def test_the_longest_entry_matches():
    assert pattern("<names.farewells>").findall("best wishes, best") == ["best wishes", "best"]


def test_a_word_boundary_binds_only_scripts_that_have_them():
    third_party = pattern(r"\b<ownership.third_parties>s?\b")
    assert third_party.findall("my sons, in person, 我朋友的, 제친구가") == ["sons", "朋友", "친구"]


@pytest.mark.parametrize(
    "kind", ["phrase", "password", "short_password", "pin", "cvv", "recovery", "key"]
)
def test_every_name_of_a_secret_holds_a_hint(kind):
    hints = word_list("masking.hints")
    plain = [name for name in word_list(f"masking.{kind}_names") if re.fullmatch(r"[\w -]+", name)]
    assert [name for name in plain if not any(hint in name for hint in hints)] == []
