"""Drafts and reworks on the Reply page."""

import pytest
from playwright.sync_api import expect
from support.browsing import MARKUP, button, paste, press, selection, tab
from support.held_drafts import HeldDrafts
from support.panel import find_nothing
from support.scripted_llm import scripted_llm
from support.serving import copied, serving

QUESTION = "Where is my parcel?"
CLAIM = "We will refund [amount] (today)."


@pytest.fixture(scope="module")
def llm():
    with scripted_llm() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def server(browser, shop, llm, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in llm.environment.items():
            patch.setenv(name, value)
        with serving(copied(shop, tmp_path_factory.mktemp("drafts"))) as served:
            yield served


@pytest.fixture
def page(browser, server):
    with tab(browser, server.url, viewport={"width": 340, "height": 700}) as opened:
        find_nothing(opened)
        opened.goto("/")
        expect(opened.locator("#paste")).to_be_focused()
        paste(opened, QUESTION)
        expect(opened.locator(".suggestion .wording").first).to_be_visible()
        yield opened
        assert opened.evaluate("document.documentElement.scrollWidth") <= 340


@pytest.fixture
def drafts(page):
    return HeldDrafts(page)


def test_a_language_model_is_cancelled_checked_and_stood_in_for(page, llm):
    llm.reply, llm.pause_after = "See https://invented.example/x now. Zebras adore harpsichords.", 4
    press(page, "Escape", "i")
    page.fill("#instruction", "be brief")
    button(page, "Draft").click()
    expect(page.locator("#writing")).to_contain_text("See")
    press(page, "Escape")
    assert llm.hung_up.wait(30)

    llm.resume.set()
    press(page, "d")
    expect(page.locator(".draft .main mark")).to_have_text("[link]")
    press(page, "1")
    expect(page.locator("#unsupported")).to_contain_text("Zebras adore harpsichords.")

    llm.reply = "Your parcel is late."
    page.fill("#draft", "your parcel is is late")
    button(page, "Correct").click()
    expect(page.locator("#draft")).to_have_value(llm.reply)

    llm.status = 500
    button(page, "Shorter").click()
    expect(page.locator("#generated-note")).to_contain_text("language model")
    expect(page.locator("#draft")).to_have_value(llm.reply)


def test_words_stream_in_while_typing_goes_on_and_cannot_be_inserted(page, drafts):
    page.locator("#reply-page").focus()
    press(page, "i")
    page.keyboard.type("decline politely\n")
    wanted = {"model": "grounded", "stream": True, "instruction": "decline politely"}
    assert wanted.items() < drafts.request.items()
    drafts.send({"text": f"Désolé {MARKUP}"})
    expect(page.locator("#writing")).to_have_text(f"Désolé {MARKUP}")
    expect(page.locator(".draft")).to_have_count(0)
    press(page, "r")
    with page.expect_response(lambda got: "suggest" in got.url and "Hi" in got.request.post_data):
        page.keyboard.type("Hi")
    drafts.answer("Désolé, non.")
    expect(page.locator(".draft .main .wording")).to_have_text("Désolé, non.")
    expect(page.locator("#writing")).to_be_empty()
    expect(page.locator("#draft")).to_be_focused()
    expect(page.locator("#draft")).to_have_value("Hi")
    page.locator(".draft .main").click()
    button(page, "Undo").click()
    expect(page.locator("#draft")).to_have_value("Hi")
    expect(page.locator("#reply-note")).to_be_empty()


def test_cancelling_or_a_change_of_conversation_stops_the_writing(page, drafts):
    for stop in (
        lambda: button(page, "Cancel").click(),
        lambda: press(page, "Escape"),
        lambda: press(page, "r", "Escape"),
        lambda: page.fill("#paste", "Never mind, it has come."),
    ):
        button(page, "Draft").click()
        stop()
        drafts.send({"text": "Too"})
        drafts.answer("Too late.")
        expect(button(page, "Cancel")).to_be_hidden()
        expect(page.locator("#generation")).not_to_contain_text("Too")
        expect(page.locator(".draft")).to_have_count(0)
    assert drafts.aborted == [True] * 4


def test_sources_are_one_key_away_and_only_web_links_are_live(page, drafts):
    source = {"id": "1", "title": MARKUP, "conversation": "t-1", "text": MARKUP}
    sources = [
        source | {"kind": "ticket", "url": "https://desk.example.com/1"},
        source | {"kind": "article", "url": "javascript:alert(1)"},
        source | {"kind": "template", "url": None},
    ]
    button(page, "Draft").click()
    drafts.answer("It is on its way.", method="composed", sources=sources, notice=MARKUP)
    expect(page.locator("#generated-note")).to_contain_text(MARKUP)
    expect(page.locator(".draft .about .badge")).to_have_text("Composed draft")
    press(page, "s")
    badges = page.locator(".draft .sources .label")
    expect(badges).to_have_text(["Another customer’s ticket", "Article", "Template"])
    expect(page.locator(".draft a")).to_have_attribute("href", sources[0]["url"])
    badges.last.click()
    expect(page.locator("#draft")).to_have_value("")


def test_the_warning_lasts_as_long_as_the_unsupported_sentence(page, drafts):
    warning = page.locator("#unsupported")
    button(page, "Draft").click()
    drafts.answer(f"Sorry. {CLAIM} Bye.", unsupported=[CLAIM])
    expect(page.locator(".draft .unsupported")).to_have_text(CLAIM)
    expect(page.get_by_role("button", name="(today). no source")).to_be_visible()
    press(page, "1")
    page.keyboard.type("$20")
    button(warning, CLAIM).click()
    assert selection(page) == "We will refund $20 (today)."
    press(page, "Delete")
    expect(warning).to_be_empty()
    press(page, "ControlOrMeta+z")
    expect(warning).to_contain_text(CLAIM)

    button(page, "Warmer").click()
    drafts.answer("Sorry. We will gladly pay you $20. Bye.")
    expect(warning).to_contain_text("in other words")
    page.fill("#draft", "Sorry. Bye.")
    expect(warning).to_be_empty()


def test_a_rework_replaces_the_reply_unless_that_would_lose_work(page, drafts):
    box, note, typed = page.locator("#draft"), page.locator("#generated-note"), "its late\n\nsory"
    page.keyboard.type(typed)
    page.locator("#reply-page").focus()
    press(page, "w", "Tab", "Tab", "Enter")
    assert {"rework": "corrected", "typed": typed}.items() < drafts.request.items()
    drafts.answer("It is late.\n\nSorry.")
    expect(box).to_have_value("It is late.\n\nSorry.")
    press(page, "ControlOrMeta+z")
    expect(box).to_have_value(typed)

    button(page, "Shorter").click()
    drafts.answer("A composed draft.", method="composed", notice="The model did not answer.")
    expect(note).to_contain_text("The model did not answer.")
    expect(box).to_have_value(typed)

    for field, words in ("#search", "parcel"), ("#draft", "It is lost"):
        button(page, "Translate").click()
        page.fill(field, words)
        drafts.answer("En retard.")
        expect(note).to_contain_text("your reply is as it was")
        expect(page.locator(field)).to_be_focused()
        expect(page.locator(field)).to_have_value(words)


def test_the_lack_of_a_draft_is_explained(page, drafts):
    note = page.locator("#generated-note")
    page.route("**/v1/draft", lambda route: route.fulfill(status=503, json={"error": MARKUP}))
    button(page, "Draft").click()
    drafts.send({"text": "It is"})
    drafts.close()
    expect(note).to_contain_text("The connection broke")
    expect(page.locator("#writing")).to_be_empty()
    button(page, "Try again").click()
    drafts.answer(notice="A rule leaves this one to you.")
    expect(note).to_contain_text("A rule leaves this one to you.")

    page.refusals.add("/v1/draft")
    page.reload()
    page.fill("#draft", "Hello")
    button(page, "Draft").click()
    expect(note).to_contain_text(MARKUP)
