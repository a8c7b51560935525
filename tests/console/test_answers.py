"""Past answers, articles and search on the Reply page."""

import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect
from support.browsing import (
    MARKUP,
    button,
    clipboard,
    paste,
    press,
    selection,
    sign_in,
    tab,
)
from support.helpers import trained
from support.panel import settle, suggest
from support.serving import eventually, serving

from rejoinder.sample import invent_history, sample_articles, sample_fixes

TOKEN = "the-first-lead-of-this-team"
STOVE, MAT = "My Ember stove clicks but won't light.", "My sleeping mat goes flat overnight."
TICKET = "https://desk.example.com/tickets/1"
TEMPLATE = "Our kayak paddles ship from [warehouse]."


@pytest.fixture(scope="module")
def workspace(browser, tmp_path_factory):
    linked, *others = sample_fixes()
    own = [linked | {"url": TICKET, "inbox": "Gear"}, *others, *invent_history(120)]
    shop = trained(tmp_path_factory.mktemp("answers"), own)
    shop.articles.add(sample_articles())
    shop.templates.add(TEMPLATE)
    return shop


@pytest.fixture(scope="module")
def server(workspace):
    with serving(workspace, TOKEN) as served:
        yield served


@pytest.fixture
def page(browser, server, request):
    with tab(browser, server.url) as opened:
        sign_in(opened, TOKEN)
        expect(opened.locator("#paste")).to_be_focused()
        opened.get_by_label("Your name").fill(request.node.name[:80])
        settle(opened)  # A name is an edit.
        opened.locator("#paste").focus()
        yield opened


@pytest.fixture
def recorded(page, workspace):
    """Waits for this test's votes, and returns them as sorted (outcome, id) pairs."""
    agent, posts = page.input_value("#agent"), []
    page.on("request", lambda sent: sent.url.endswith("/feedback") and posts.append(sent))

    def rows():
        with closing(sqlite3.connect(workspace.path / "rejoinder.db")) as database:
            query = "select outcome, item from answer_feedback where agent = ?"
            return sorted(database.execute(query, [agent]))

    def wait(count):
        eventually(lambda: len(rows()) >= count, 30)
        page.evaluate("0")  # The browser has then reported every request so far.
        records = [sent.post_data_json for sent in posts]
        assert len({each["event_id"] for each in records if "shown" not in each}) == count
        return rows()

    return wait


def card(page, text):
    return page.locator(".found", has_text=text)


def found(text="Try it.", url=None):
    """What the server might find, with `text` and `url` wherever they can stand."""
    shared = {"id": "1", "confidence": 0.5, "url": url}
    ticket = shared | {"conversation": MARKUP, "question": MARKUP, "text": text}
    article = shared | {"title": MARKUP, "passage": text}
    return {"tickets": [ticket], "articles": [article], "notice": MARKUP}


def stand_in(page, answer):
    suggest(page)
    page.route("**/v1/answers", lambda route: route.fulfill(json=answer))
    page.route("**/v1/feedback", lambda route: route.fulfill(json={}))


def test_a_past_answer_is_marked_opens_and_is_inserted_on_request(page, workspace, recorded):
    answer = next(a for a in workspace.answers(STOVE).tickets if a.url)
    asked = []
    page.on("request", lambda sent: sent.url.endswith("/answers") and asked.append(sent))
    paste(page, STOVE)
    shown = card(page, "igniter wire")
    for mark in "Another customer’s ticket", "It worked", "I can hear the gas", "2026":
        expect(shown).to_contain_text(mark)
    expect(shown.get_by_role("link")).to_have_attribute("href", TICKET)
    expect(shown.get_by_role("link")).to_have_attribute("rel", "noopener noreferrer")
    for is_open in "true", "false", "true":
        shown.locator(".main").click()
        expect(shown.locator(".main")).to_have_attribute("aria-expanded", is_open)
    expect(shown).to_contain_text("try again outdoors")
    expect(page.locator("#draft")).to_have_value("")

    page.locator("#draft").press_sequentially("Hi Ana,")
    button(shown, "Insert").click()
    assert "\n1. Close the valve" in answer.text
    expect(page.locator("#draft")).to_have_value(f"Hi Ana,\n\n{answer.text}")
    page.keyboard.type(" Good luck!")
    expect(page.locator("#reply-note")).to_contain_text("written for another customer")
    assert recorded(2) == [("inserted", answer.id), ("opened", answer.id)]
    assert len(asked) == 1


def test_a_lead_reads_the_ticket_and_dismisses_its_answer(page, workspace, recorded):
    answer = next(a for a in workspace.answers(MAT).tickets if "Grit" in a.text)
    paste(page, MAT)
    shown = card(page, "Grit in the valve")
    button(shown, "Source").click()
    expect(shown.locator(".message.is-customer")).to_contain_text("Pavel Santos")
    button(shown, "Dismiss").click()
    expect(shown).to_have_count(0)
    assert recorded(2) == [("dismissed", answer.id), ("opened", answer.id)]

    with page.expect_response("**/v1/answers"):
        page.fill("#paste", "Any idea?")
    settle(page)
    expect(shown).to_have_count(0)


def test_slots_and_omissions_must_be_filled_but_markdown_and_code_need_not(page):
    text = 'See [this](/help), [that]([link]), rows[0] and ["id"].\nAsk [first name]. […]'
    stand_in(page, found(text))
    paste(page, STOVE)
    expect(page.locator(".found")).to_have_count(2)
    press(page, "ArrowRight")  # It opens to be read, and only then is it inserted.
    expect(page.locator("[aria-expanded=true]")).to_contain_text("Asked")
    expect(page.locator("#draft")).to_have_value("")
    press(page, "ArrowRight")
    assert selection(page) == "[link]"
    press(page, "ControlOrMeta+Enter")
    expect(page.locator("#copy-note")).to_contain_text("Still to fill: [link], [first name], […].")
    assert clipboard(page) == STOVE


def test_an_article_gives_its_passage_and_link(page, workspace, recorded):
    question = "How do I wash a rain jacket?"
    article = workspace.answers(question).articles[0]
    paste(page, question)
    shown = card(page, article.title)
    expect(shown.get_by_role("link", name="Source")).to_have_attribute("href", article.url)
    shown.locator(".main").click()
    button(shown, "Insert passage").click()
    button(shown, "Insert link").click()
    expect(page.locator("#draft")).to_have_value(f"{article.passage}\n\n{article.url}")
    assert recorded(2) == [("inserted", article.id), ("opened", article.id)]


def test_an_internal_article_is_inserted_only_once_that_is_confirmed(page, recorded):
    page.fill("#search", "goodwill voucher")
    shown = card(page, "Internal: not for customers")
    for label in "Insert link", "Insert passage":
        page.once("dialog", lambda question: question.dismiss())
        button(shown, label).click()
    expect(page.locator("#draft")).to_have_value("")
    assert recorded(0) == []
    page.once("dialog", lambda question: question.accept())
    button(shown, "Insert link").click()
    expect(page.locator("#draft")).to_have_value("https://help.example.com/goodwill")
    assert recorded(1) == [("inserted", "sample-goodwill")]


def test_the_best_help_comes_first_whatever_its_kind(page):
    def order(question, suggestion, confidence, article=0.5):
        answer = found("Bend the igniter wire back.")
        answer["tickets"][0]["confidence"], answer["articles"][0]["confidence"] = 0.15, article
        stand_in(page, answer)
        suggest(page, suggestion, confidence=confidence)
        page.locator("#reply-page").focus()
        paste(page, question)
        settle(page)
        return page.locator(".card").evaluate_all("all => all.map((c) => c.classList[1])")

    mail, welcome = f"{STOVE} " * 10, "You are very welcome!"
    assert order("Thanks a lot", welcome, 0.3) == ["suggestion", "answer", "article"]
    assert order(mail, welcome, 0.2) == ["answer", "article", "suggestion"]
    assert order(mail, "Clean the jet with a pin. " * 12, 0.3)[0] == "suggestion"
    assert order(mail, welcome, 0.2, article=0.95)[0] == "article"
    assert order(mail, "Please bend the igniter wire back.", 0.01) == ["suggestion", "article"]


def test_markup_stays_text_and_only_web_links_are_live(page):
    text = f"{MARKUP} [go](javascript:alert(1)) or see https://example.com/a."
    stand_in(page, found(text, "javascript:alert('https://example.com')"))
    paste(page, STOVE)
    settle(page)
    press(page, "Alt+1", "Alt+2")
    expect(page.locator(".found .wording")).to_have_text([text, text])
    expect(page.locator(".article strong")).to_have_text(MARKUP)
    expect(page.locator("#answers-notice")).to_have_text(MARKUP)
    links = page.locator("#helping a").evaluate_all("links => links.map(({ href }) => href)")
    assert links == ["https://example.com/a"] * 2
    expect(button(page, "Insert link")).to_have_count(0)


def test_late_answers_hold_nothing_up_and_never_show_under_another_conversation(page):
    held = []
    page.route("**/v1/answers", lambda route: held.append(route), times=1)
    paste(page, "Where is my parcel?")
    expect(page.locator(".suggestion .wording").first).to_be_visible()
    eventually(lambda: page.evaluate("0") or held, 30)
    button(page, "New").click()
    paste(page, STOVE)
    expect(card(page, "igniter wire")).to_be_visible()
    with page.expect_request_finished(lambda sent: sent == held[0].request):
        held[0].fulfill(json=found("Too late."))
    page.wait_for_timeout(100)
    expect(card(page, "Too late.")).to_have_count(0)
    button(page, "New").click()
    expect(page.locator(".found")).to_have_count(0)


def test_with_no_suggestion_the_answers_fill_a_side_panel(page):
    page.set_viewport_size({"width": 340, "height": 700})
    stand_in(page, found(f"https://example.com/{'long' * 30}"))
    paste(page, "Quantum zebra harpsichord nebula")
    expect(page.locator("#silence")).to_contain_text("No suggestion for this one")
    expect(page.locator(".found .wording").first).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    for _ in range(2):
        button(page, "Dismiss").first.click()
    expect(page.locator(".card")).to_have_count(0)


def test_a_failure_is_said_and_can_be_retried(page):
    page.refusals.add("/v1/answers")
    page.route("**/v1/answers", lambda route: route.abort(), times=1)
    paste(page, STOVE)
    button(page.locator("#answers-note"), "Try again").click()
    expect(card(page, "igniter wire")).to_be_visible()


def test_search_finds_all_three_kinds_and_escape_ends_it(page):
    paste(page, STOVE)
    page.locator("#reply-page").focus()
    press(page, "/")
    page.keyboard.type("headlamp blinks")
    expect(card(page, "travel lock")).to_contain_text("Another customer’s ticket")
    expect(card(page, "igniter wire")).to_have_count(0)
    page.fill("#search", "gift card")
    expect(card(page, "Using a gift card")).to_be_visible()
    page.fill("#search", "zebra harpsichord")
    expect(page.locator("#answers-note")).to_contain_text("Nothing matches")
    page.fill("#search", "kayak paddles")
    expect(page.locator(".card")).to_contain_text([TEMPLATE])
    press(page, "ArrowDown", "Enter")
    expect(page.locator("#draft")).to_have_value(TEMPLATE)
    assert selection(page) == "[warehouse]"
    page.press("#search", "Escape")
    expect(card(page, "igniter wire")).to_be_visible()


def test_an_agent_sees_past_answers_only_from_open_inboxes(browser, server):
    token = server.client.post("/v1/tokens", json={"name": "Mia"}).json()["token"]
    with tab(browser, server.url) as page:
        sign_in(page, token)
        expect(page.locator("#paste")).to_be_focused()
        paste(page, STOVE)
        expect(card(page, "How to light")).to_be_visible()
        expect(card(page, "Another customer")).to_have_count(0)
        expect(page.locator("#answers-notice")).to_be_empty()

        server.client.patch("/v1/rules", json={"open_inboxes": ["Gear"]}).raise_for_status()
        page.fill("#search", "stove igniter")
        expect(card(page, "Another customer")).to_contain_text(["igniter wire"])
        expect(card(page, "Another customer")).to_have_count(1)

        server.client.patch("/v1/rules", json={"open_inboxes": ["*"]}).raise_for_status()
        page.fill("#search", "headlamp blinks")
        button(card(page, "travel lock"), "Source").click()
        expect(card(page, "travel lock").locator(".source")).to_have_text("Ticket sample-fix-4")
