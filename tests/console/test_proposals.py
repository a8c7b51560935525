"""Reviewing proposals on the Templates page, and making one from a past answer."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect
from support.browsing import MARKUP, button, paste, press, sign_in, tab
from support.helpers import trained
from support.serving import database_of, serving

from rejoinder.core.template import Disagreement, Problem, Template
from rejoinder.sample import invent_history, sample_articles, sample_fixes
from rejoinder.store import curation

TOKEN = "the-first-lead-of-this-team"
MACRO = "Stoves are repaired free of charge."


def proposal(id, question, text, asked, **fields):
    problem = Problem(question, ("sample-fix-1", "sample-fix-2"), asked=asked, **fields)
    return Template(id, text, question, "proposed", "answer", problem=problem)


STOVE = proposal(
    "stove",
    "Why won't my stove light?",
    "Close the valve, and dry the igniter of your [model].",
    asked=9,
    asked_lately=4,
    wordings=("The burner only clicks", MARKUP),
    article=sample_articles()[0]["id"],
    disagreements=(Disagreement(f"Send it back. {MARKUP}", "sample-fix-3", "2025-03-02"),),
)
MAT = proposal("mat", "Why does my mat go flat?", "Find the leak with soapy water.", 5)
SPARK = proposal("spark", "My stove has no spark", "Dry the igniter, and close the valve.", 2)


@pytest.fixture(scope="module")
def workspace(browser, tmp_path_factory):
    shop = trained(tmp_path_factory.mktemp("proposals"), [*sample_fixes(), *invent_history(120)])
    shop.articles.add(sample_articles())
    return shop


@pytest.fixture(scope="module")
def server(workspace):
    with serving(workspace, TOKEN) as served:
        yield served


@pytest.fixture
def page(browser, server, workspace):
    with database_of(workspace).writing() as connection:
        curation.delete(connection, [template.id for template in curation.templates(connection)])
        macro = Template("macro", MACRO, "Repairs", "approved", "added")
        curation.save(connection, [SPARK, replace(STOVE, covered_by="macro"), MAT, macro])
    with tab(browser, server.url) as opened:
        sign_in(opened, TOKEN)
        opened.get_by_role("link", name="Templates").click()
        expect(opened.locator("#queue")).to_be_focused()
        yield opened


def states(page, workspace):
    expect(page.locator("body[data-saving]")).to_have_count(0)
    return [workspace.templates.show(template.id).state for template in (STOVE, MAT, SPARK)]


def test_the_most_asked_comes_first_with_its_question_and_sources_beside_it(page):
    expect(page.locator("#queue .row-text")).to_have_text([t.title for t in (STOVE, MAT, SPARK)])
    expect(page.locator("#template")).to_contain_text("one ticket, and is not suggested until")
    asked, answer = page.get_by_label("Question and sources"), page.locator("[aria-label=Answer]")
    for text in "Asked 9 times, 4 lately", *STOVE.problem.wordings:
        expect(asked).to_contain_text(text)
    for text in STOVE.text, MACRO, "Mar 2, 2025", f"Send it back. {MARKUP}":
        expect(answer).to_contain_text(text)
    article = sample_articles()[0]
    expect(answer.get_by_role("link", name=article["title"])).to_have_attribute(
        "href", article["url"]
    )
    assert asked.bounding_box()["y"] == answer.bounding_box()["y"]
    asked.get_by_text("Ticket sample-fix-1").click()
    button(asked, "Whole conversation").click()
    expect(asked.locator(".message")).to_have_count(len(sample_fixes()[0]["messages"]))
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340

    page.get_by_label("Search templates").fill("burner")
    expect(page.locator("#queue .row-text")).to_have_text([STOVE.title])


def test_they_are_edited_approved_blocked_and_rejected_and_undo_proposes_them(page, workspace):
    press(page, "e")
    page.get_by_role("dialog").get_by_label("Text").fill("Dry the igniter.")
    press(page, "ControlOrMeta+Enter")
    expect(page.locator(".template-text")).to_have_text(MAT.text)
    press(page, "b", "x")
    expect(page.locator("#queue-note")).to_contain_text("No proposals")
    assert states(page, workspace) == ["approved", "blocked", "rejected"]
    expect(page.locator("#states")).to_contain_text("Rejected 1")
    press(page, "u", "u", "u")
    assert states(page, workspace) == ["proposed"] * 3
    assert workspace.templates.show(STOVE.id).text == STOVE.text

    press(page, "a")
    page.locator("#states").get_by_role("button", name="Approved").click()
    page.locator("#template-stove").click()
    press(page, "r")
    assert states(page, workspace) == ["proposed"] * 3


def test_the_most_alike_is_offered_first_for_merging(page, workspace):
    page.refusals.add("/v1/templates/merge")
    press(page, "m")
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("li").first).to_contain_text(SPARK.text)
    dialog.get_by_label(SPARK.title).check()
    dialog.get_by_role("searchbox").fill("repairs")
    dialog.get_by_label(MACRO).check()
    press(page, "Enter", "ControlOrMeta+Enter")
    expect(page.locator("#merge-note")).to_contain_text("Approve it first")
    dialog.get_by_label(MACRO).uncheck()
    button(dialog, "Merge").click()
    expect(page.locator("#queue .row-text")).to_have_text([STOVE.title, MAT.title])
    expect(page.locator("#template")).to_contain_text("Asked 11 times")
    assert [t.id for t in workspace.templates.list(state="proposed")] == [STOVE.id, MAT.id]
    press(page, "u")
    assert states(page, workspace) == ["proposed"] * 3
    expect(page.locator("#queue .row-text")).to_have_text([t.title for t in (STOVE, MAT, SPARK)])


def test_approved_answers_are_exported_as_a_help_centre_draft(page, workspace):
    press(page, "a")
    states(page, workspace)
    button(page, "Export").click()
    page.get_by_role("dialog").get_by_label("Format").select_option("markdown")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    draft = download.value.path().read_text()
    assert download.value.suggested_filename.endswith(".md")
    assert (f"## {STOVE.title}" in draft, MAT.title in draft) == (True, False)


def test_only_a_lead_turns_a_past_answer_into_a_template(page, server, workspace):
    page.get_by_role("link", name="Reply").click()
    page.locator("#search").fill("stove clicks igniter wire")
    found = page.locator(".found", has_text="igniter wire")
    found.locator("[aria-expanded]").first.click()
    button(found, "Make a template").click()
    expect(page.locator("#editor-note")).to_contain_text("not suggested until you approve")
    page.get_by_role("dialog").get_by_label("Title").fill("Igniter")
    press(page, "ControlOrMeta+Enter")
    expect(page.locator("#toast")).to_have_text("Approved: Igniter")
    (made,) = workspace.templates.list(state="approved", search="igniter wire")
    assert made.origin == "answer"

    server.client.patch("/v1/rules", json={"open_inboxes": ["*"]}).raise_for_status()
    token = server.client.post("/v1/tokens", json={"name": "Ana"}).json()["token"]
    button(page, "Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    sign_in(page, token)
    expect(page.locator("#paste")).to_be_focused()
    paste(page, "My Ember stove clicks but won't light.")
    expect(page.get_by_text("Another customer’s ticket").first).to_be_visible()
    expect(page.get_by_text("Make a template")).to_have_count(0)
