"""Patterns take their words from the language files."""

import importlib
import pkgutil
import re

import pytest

from rejoinder import privacy, text
from rejoinder.privacy.details import find_details
from rejoinder.privacy.name_cues import asks_for_name
from rejoinder.privacy.remarks import remarked_on
from rejoinder.privacy.team import is_presented_as_teams
from rejoinder.text.languages import LazyPattern, pattern


def test_every_pattern_compiles():
    """They compile on first use, so a faulty entry would otherwise show only then."""
    found = [
        m for p in (privacy, text) for m in pkgutil.walk_packages(p.__path__, f"{p.__name__}.")
    ]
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


def test_an_english_qualifier_does_not_change_a_chinese_request_for_a_name():
    assert asks_for_name("请提供 user 姓名")
    assert not asks_for_name("What is your user name?")


@pytest.mark.parametrize(("lead", "is_teams"), [("拨打", True), ("拨打 at", False)])
def test_a_chinese_invitation_takes_no_english_preposition(lead, is_teams):
    reply = f"{lead} 555-201-3344"
    assert is_presented_as_teams(reply, *find_details(reply)) == is_teams


def test_a_remark_is_found_at_the_end_of_a_sentence():
    assert [*remarked_on("Sorry to hear you have been ill.It has shipped.")] == [None]
