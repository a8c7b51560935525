"""The manual names only what exists, and its generated pages are current."""

import re
import runpy
from functools import cache
from pathlib import Path

import pytest
from typer.main import get_command

from rejoinder.cli import app
from rejoinder.server.app import create_app

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src/rejoinder"
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md"]  # The changelog may name what has gone.
REFERENCE = runpy.run_path(str(ROOT / "scripts/reference.py"))
FENCED = re.compile(r"(?ms)^ *```.*?^ *```")
OPTION = re.compile(r"(?<![\w-])--[a-z][\w-]*")


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@cache
def text_of(path):
    return path.read_text(encoding="utf-8")


def code_in(text):
    """Return a page's spans of code, and the lines of its blocks."""
    prose, blocks = FENCED.sub("", text), "\n".join(FENCED.findall(text)).replace("\\\n", "")
    spans = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]
    return [*spans, *blocks.splitlines(), *re.findall(r"(?m)^ {4,}(\S.*)", prose)]


@cache
def anchors_of(page):
    titles = re.findall(r"(?m)^#+ (.+)", FENCED.sub("", text_of(page)))
    return [*map(REFERENCE["anchor"], titles)]


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchors_of(target).count(anchor) == 1)


def options_of(command):
    return {"--help", *(name for p in command.params for name in [*p.opts, *p.secondary_opts])}


@cache
def root_command():
    return get_command(app)


def wrong_calls(code):
    """Yield each call of `rejoinder` or of a benchmark whose command or option does not exist."""
    code = re.sub(r'"[^"]*"|\s#.*', "''", code)
    for call in re.findall(r"(?:^|bin/|-m |[|&] )rejoinder ((?:-w \S+ )?[a-z-][^|&;>]*)", code):
        command, words = root_command(), re.sub(r"^-w \S+ ", "", call).split()
        while words and words[0] in getattr(command, "commands", ()):
            command = command.commands[words.pop(0)]
        is_unknown = hasattr(command, "commands") and words and words[0][0].islower()
        if is_unknown or not set(OPTION.findall(call)) <= options_of(command):
            yield f"rejoinder {call}"
    for script, rest in re.findall(r"python (benchmarks/\w+\.py)(.*)", code):
        if any(f'"{option}"' not in text_of(ROOT / script) for option in OPTION.findall(rest)):
            yield script + rest


def test_the_generated_pages_are_current():
    stale = [page.name for page, text in REFERENCE["pages"]().items() if text_of(page) != text]
    assert not stale, f"Run `make reference` to renew {', '.join(stale)}."


@each(PAGES)
def test_links_lead_to_a_file_and_to_one_heading(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCED.sub("", text_of(page)))
    assert [link for link in links if not leads_somewhere(page, link)] == []


@each(MANUAL)
def test_source_files_that_a_page_names_exist(page):
    named = re.findall(r"`(?:python )?((?:\w+/)+\w+\.(?:py|js|toml))\b", text_of(page))
    assert [n for n in named if not ((ROOT / n).exists() or (SOURCE / n).exists())] == []


@each(MANUAL)
def test_commands_and_options_that_a_page_shows_exist(page):
    code = code_in(text_of(page))
    commands = dict(REFERENCE["commands_under"](root_command(), ""))
    known = set().union(*map(options_of, [root_command(), *commands.values()]))
    alone = {option for each in code if each.startswith("--") for option in OPTION.findall(each)}
    assert [call for each in code for call in wrong_calls(each)] == []
    assert alone <= known


def test_a_wrong_command_or_option_is_noticed():
    right = ['rejoinder -w here rules block "a --b" --json  # --c', "rejoinder --version"]
    wrong = ["rejoinder rules blok x", "rejoinder train --sure", "python benchmarks/load.py --sure"]
    assert [code for code in right + wrong if any(wrong_calls(code))] == wrong


def test_routes_are_described_and_the_manual_names_no_others():
    paths = create_app(None).openapi()["paths"]
    assert [p for p in paths if not all(r.get("description") for r in paths[p].values())] == []
    route = re.compile("|".join(re.sub(r"\{\w+\}", "[^/]+", path) for path in paths))
    spans = (code for page in MANUAL for code in code_in(text_of(page)))
    named = {path for code in spans for path in re.findall(r"(?<!/api)/v1/[\w/{}-]+", code)}
    assert [path for path in named if not route.fullmatch(path)] == []


def test_pages_that_the_code_names_exist():
    files = [*SOURCE.rglob("*.*"), *(ROOT / "benchmarks").glob("*.py")]
    texts = (text_of(file) for file in files if file.suffix in (".py", ".js", ".toml", ".html"))
    named = {link for text in texts for link in re.findall(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", text)}
    assert named
    assert [link for link in named if not leads_somewhere(ROOT / "README.md", link)] == []


def test_the_reference_lists_every_environment_variable():
    variable = re.compile(r"\bREJOINDER_[A-Z_]*[A-Z]\b")
    read = {name for file in SOURCE.rglob("*.py") for name in variable.findall(text_of(file))}
    assert read <= set(variable.findall(text_of(ROOT / "docs/reference/environment.md")))
