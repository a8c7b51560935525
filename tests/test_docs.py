"""The manual names only files that exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_source_paths_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\(([\w./-]+\.(?:md|png|svg))(?:#[\w-]+)?\)", text)
    sources = re.findall(r"`(?:python )?((?:\w+/)+\w+\.py)\b", text)
    missing = [link for link in links if not (page.parent / link).exists()]
    missing += [
        s for s in sources if not any((r / s).exists() for r in (ROOT, ROOT / "src/rejoinder"))
    ]
    assert missing == []
