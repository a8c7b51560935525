"""The language files agree with each other and with the source, and a new one takes effect."""

import ast
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
import regex

import rejoinder
from rejoinder.core.errors import RejoinderError
from rejoinder.text.languages import any_of, by_language, expand, read_lists, word_list

SOURCE = Path(rejoinder.__file__).parent
FOLDER = SOURCE / "text" / "languages"
LISTS = read_lists(FOLDER)
READERS = {"word_list", "any_of", "by_language", "word_pairs", "word_set", "known_names"}
SECTIONS = "|".join({name.partition(".")[0] for name in LISTS})
MAY_READ_LISTS = re.compile(rf'rejoinder\.text\.languages|["<](?:{SECTIONS})\.')
IN_TEMPLATE = re.compile(r"[<{]([a-z_]+\.[a-z_]+)[>}]")
IN_ENTRY = re.compile(r"(?<!\?P)<([a-z_]+)>")


@cache
def nodes():
    """Return the syntax of the modules that read lists, less their docstrings."""
    texts = (path.read_text("utf-8") for path in SOURCE.rglob("*.py"))
    trees = [ast.parse(text) for text in texts if MAY_READ_LISTS.search(text)]
    found = [node for tree in trees for node in ast.walk(tree)]
    docstrings = {node.value for node in found if isinstance(node, ast.Expr)}
    return [n for n in found if not (isinstance(n, ast.Constant) and n in docstrings)]


def strings():
    return {n.value for n in nodes() if isinstance(n, ast.Constant) and isinstance(n.value, str)}


def arguments(functions):
    """Return the first argument of each call of these functions."""
    calls = (node for node in nodes() if isinstance(node, ast.Call) and node.args)
    return [call.args[0] for call in calls if getattr(call.func, "id", "") in functions]


def named_by(node):
    """Return the lists that a string names, or that an f-string such as f"mail.{kind}" may."""
    if isinstance(node, ast.Constant):
        return {node.value}
    if not isinstance(node, ast.JoinedStr):
        return set()
    parts = [re.escape(p.value) if isinstance(p, ast.Constant) else r"\w+" for p in node.values]
    if not re.match(r"<?[a-z_]+\\\.", parts[0] if parts else ""):
        return set()
    return {name for name in LISTS if re.fullmatch("".join(parts).strip("<>"), name)}


def in_templates():
    """Return the lists that templates name, and those that their entries name in turn."""
    waiting = [name for text in strings() for name in IN_TEMPLATE.findall(text)]
    found = set()
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            entries = " ".join(entry for own in LISTS.get(name, {}).values() for entry in own)
            waiting += [f"{name.partition('.')[0]}.{key}" for key in IN_ENTRY.findall(entries)]
    return found


def test_english_has_every_list():
    assert {name: [*own] for name, own in LISTS.items() if "en" not in own} == {}


def test_every_list_has_a_comment_in_the_english_file():
    explained = re.findall(r"(?m)^# .+\n(\w+\.\w+) = ", (FOLDER / "en.toml").read_text("utf-8"))
    assert LISTS.keys() - explained == set()


def test_every_list_is_used():
    built = [node for node in nodes() if isinstance(node, ast.JoinedStr)]
    used = strings() | in_templates() | {name for node in built for name in named_by(node)}
    assert LISTS.keys() - used == set()


def test_every_list_that_is_used_exists():
    used = in_templates() | {name for node in arguments(READERS) for name in named_by(node)}
    used |= {text for text in strings() if re.fullmatch(rf"(?:{SECTIONS})\.[a-z_]*[a-z]", text)}
    assert used - LISTS.keys() == set()


@pytest.mark.filterwarnings("error::FutureWarning")
def test_every_entry_that_is_used_as_a_pattern_compiles():
    templated = in_templates().union(*map(named_by, arguments({"pattern"}))) & LISTS.keys()
    for name in templated.union(*map(named_by, arguments({"any_of"}))):
        for language in by_language(name):
            expression = IN_ENTRY.sub("x", "|".join(word_list(name, language)))
            try:
                found = re.compile(expression)
            except (re.error, FutureWarning):  # `regex` is slower to compile, but knows more.
                found = regex.compile(expression, regex.V1)
            has_unnamed_group = found.groups > len(found.groupindex)
            assert not (has_unnamed_group and name in templated), f"{language}.toml: {name}"


def test_lists_are_merged_and_tried_longest_first():
    assert word_list("meaning.yes", "fr") == ("oui",)
    assert word_list("meaning.yes", "xx") == ()
    assert word_list("meaning.yes").count("ja") == 1
    assert re.match(any_of("meaning.negations"), "nothing")[0] == "nothing"
    assert not re.search(expand("<meaning.yes>", lambda language: language == "xx"), "yes")


def test_word_boundaries_do_not_apply_to_unspaced_scripts():
    regret = re.compile(expand(r"\b<meaning.regrets>\b"))
    assert regret.search("我们很遗憾地")
    assert not regret.search("unafraid")


@pytest.mark.parametrize(
    "content",
    [b"[words", b"function = 'a'", b"[a]\nb = 1", b"[a]\nb = ['']", b"[a.b]\nc = 'd'", b"#\xff"],
)
def test_a_malformed_file_is_named(tmp_path, content):
    (tmp_path / "xx.toml").write_bytes(content)
    with pytest.raises(RejoinderError, match=r"xx\.toml"):
        read_lists(tmp_path)


ESPERANTO = """
language.script = 'LATIN'
language.stemmer = 'esperanto'
words.function = 'viaj kaj estas'
meaning.negations = 'neniam'
courtesy.words = 'dankon'
commitments.statements = ['ni repagis']
secrets.password = 'pasvorto\\w*'
quotes.wrote = 'skribis'
"""
PROBE = """
from rejoinder.text.cleaning import clean
from rejoinder.text.guard_rails import commits, secrets_asked_for
from rejoinder.text.meaning import is_pleasantry, polarity
from rejoinder.text.stems import stems

print(
    len({*stems(["viaj", "mendojn", "mendo"])}) == 2,
    polarity("Tio neniam okazos.") == -1,
    is_pleasantry("Dankon!"),
    commits("Ni repagis vin."),
    secrets_asked_for("Sendu vian pasvorton.") == {"password"},
    clean("Jes.\\n\\nAna skribis:\\n> Kiam?") == "Jes.",
)
"""


@pytest.mark.slow
def test_a_new_file_adds_a_language(tmp_path):
    copy = shutil.copytree(SOURCE, tmp_path / "rejoinder")

    def probe():
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "PYTHONUTF8": "1"}
        command = [sys.executable, "-c", PROBE]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert probe() == ["False"] * 6
    (copy / "text" / "languages" / "eo.toml").write_text(ESPERANTO, "utf-8")
    assert probe() == ["True"] * 6
