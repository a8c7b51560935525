"""What a language's file says must make sense, since a slip there would pass unseen."""

import re
import unicodedata

import pytest
import Stemmer

from rejoinder.text.languages import by_language, word_list

SECRETS = ["phrase", "password", "short_password", "pin", "cvv", "recovery", "key"]


@pytest.mark.parametrize("kind", SECRETS)
def test_every_name_of_a_secret_holds_a_hint(kind):
    """Masking reads only the texts that hold a hint, so a name without one is never found."""
    hints = word_list("masking.hints")
    for language, names in by_language(f"masking.{kind}_names").items():
        plain = [name for name in names if re.fullmatch(r"[\w -]+", name)]
        assert [name for name in plain if not any(hint in name for hint in hints)] == []
        has_own = word_list("masking.hints", language)
        assert has_own or all(any(hint in name for hint in hints) for name in names), language


def test_stemmers_are_snowballs():
    assert set(word_list("language.stemmer")) - set(Stemmer.algorithms()) == set()


def test_scripts_are_spelt_as_unicode_names_its_letters():
    scripts = {unicodedata.name(chr(code), "").partition(" ")[0] for code in range(0xD7A4)}
    assert set(word_list("language.script")) - scripts == set()
