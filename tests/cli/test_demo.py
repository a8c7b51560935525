"""The demo's help centre and past answers, and how the team's own content displaces them."""

import pytest
from support.helpers import chat, invoke, on_both, write
from support.serving import copied, eventually, serving

from rejoinder import InputError
from rejoinder.sample import NEW_PROBLEM, invent_history, is_sample

OWN = {"id": "hours", "title": "Opening hours", "text": "We open at nine."}
WASHING = "How do I wash a rain jacket?"


@pytest.mark.slow
def test_it_shows_all_three_kinds_of_help_and_opens_the_console(empty, tmp_path, monkeypatch):
    opened = tmp_path / "opened"
    monkeypatch.setenv("BROWSER", f"sh -c 'echo %s > {opened}'")
    with serving(empty, verb=["demo"]) as server:
        assert server.client.get("/v1/templates").json()["templates"]
        assert eventually(lambda: opened.exists() and opened.read_text().strip()) == server.url
        shown = server.log.partition("Templates found")[0]
    suggested, found = shown.split(NEW_PROBLEM)
    assert "invented" in suggested and "machine wash" in suggested
    answers = suggested.split("Customer: ")[1:]
    assert ["No suggestion" in answer for answer in answers] == [False] * 4 + [True]
    assert "Another customer's ticket (sample-fix-" in found
    assert "Article: How to light the Ember stove (https://help.example.com/ember-stove)" in found
    assert len(shown.splitlines()) < 60

    assert "order number" in empty.suggest("My parcel is a week late")[0].text  # as in the README
    assert any("3 mm" in answer.text for answer in empty.answers(NEW_PROBLEM).tickets)
    assert not any("3 mm" in each.text for each in empty.suggest(NEW_PROBLEM, always=True))


@on_both
def test_all_of_it_counts_as_the_sample_and_can_be_imported_again(empty):
    added = empty.import_sample().added
    assert added > len(invent_history())
    assert all(is_sample(record["id"], record["tags"]) for record in empty.export())
    assert empty.import_sample().unchanged == added
    assert [a.title for a in empty.articles.list() if a.internal] == ["Goodwill vouchers"]


@on_both
def test_real_articles_displace_the_invented_and_are_left_alone(empty):
    empty.import_sample()
    assert empty.answers(WASHING).articles
    empty.articles.add(OWN)
    assert not empty.answers(WASHING).articles
    with pytest.raises(InputError, match="your own articles"):
        empty.import_sample()
    assert [article.id for article in empty.articles.list()] == ["hours"]


def test_the_demo_adds_nothing_to_a_help_centre_without_history(empty):
    empty.articles.add(OWN)
    done = invoke("-w", empty.path, "demo", "--no-serve")
    assert done.returncode and "your own articles" in done.stderr
    assert not list(empty.export())


@on_both
def test_real_conversations_displace_the_invented_articles_but_a_preview_does_not(empty, tmp_path):
    empty.import_sample()
    own = write(tmp_path / "own.jsonl", [chat("Hi", "Hello there", id="1")])
    empty.import_files(own, dry_run=True)
    assert empty.answers(WASHING).articles
    empty.import_files(own)
    assert not empty.answers(WASHING).articles


def test_real_conversations_displace_the_samples_untouched_templates(shop, tmp_path):
    workspace = copied(shop, tmp_path)
    kept, other, *_ = workspace.templates.mine(count=5)
    workspace.templates.approve(kept.id)
    assert other.id in {found.id for found in workspace.search(other.text).templates}
    workspace.import_files(write(tmp_path / "own.jsonl", [chat("Hi", "Hello there", id="1")]))
    assert other.id not in {found.id for found in workspace.search(other.text).templates}
    assert [template.id for template in workspace.templates.list()] == [kept.id]
    assert workspace.status().conversations == 1
