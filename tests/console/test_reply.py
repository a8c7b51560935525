"""The Reply page, signing in and the agent's view."""

import json
import re
import sqlite3
from contextlib import closing, suppress

import pytest
from playwright.sync_api import Error, expect
from support.browsing import (
    MARKUP,
    button,
    clipboard,
    module,
    paste,
    press,
    selection,
    sign_in,
    tab,
)
from support.held_drafts import HeldDrafts
from support.helpers import chat
from support.panel import find_nothing, offered, settle
from support.serving import copied, eventually, serving

KEPT = "JSON.stringify([{ ...sessionStorage }, { ...localStorage }])"
TOKEN = "the-first-lead-of-this-team"
QUESTION = "Where is my parcel?"
PROMISE = "Zounds, I have refunded [amount] and it will arrive on [date]."


@pytest.fixture(scope="module")
def workspace(browser, shop, tmp_path_factory):
    copy = copied(shop, tmp_path_factory.mktemp("reply"))
    copy.templates.add(PROMISE)
    return copy


@pytest.fixture(scope="module")
def server(workspace):
    with serving(workspace, TOKEN) as served:
        yield served


@pytest.fixture
def visitor(browser, server):
    with tab(browser, server.url) as page:
        find_nothing(page)
        yield page


@pytest.fixture
def page(visitor):
    sign_in(visitor, TOKEN)
    expect(visitor.locator("#paste")).to_be_focused()
    return visitor


@pytest.fixture
def recorded(page, workspace, request):
    """Waits for this test's feedback, and returns it as sorted (outcome, text) pairs."""
    agent, posts = request.node.name.replace("_", " ")[:80], []
    page.get_by_label("Your name").fill(agent)
    settle(page)  # A name is an edit.
    page.locator("#paste").focus()
    page.on("request", lambda sent: sent.url.endswith("/feedback") and posts.append(sent))

    def rows():
        with closing(sqlite3.connect(workspace.path / "rejoinder.db")) as database:
            query = "select outcome, coalesce(sent, '') from feedback where agent = ?"
            return sorted(database.execute(query, [agent]))

    def wait(count):
        eventually(lambda: len(rows()) >= count, 30)
        page.evaluate("0")  # The browser has then reported every request so far.
        assert len({sent.post_data_json["event_id"] for sent in posts}) <= count
        return rows()

    return wait


def messages(page):
    read = "all => all.map((m) => [m.className.split('is-')[1], m.lastChild.textContent])"
    return [*map(tuple, page.locator("#thread .message").evaluate_all(read))]


def copied_text(page):
    expect(page.locator("#silence")).to_contain_text("Copied")
    return clipboard(page)


def test_one_key_inserts_and_one_copies(page, server, recorded):
    request = chat(QUESTION, customer="Ana Ruiz") | {"agent": page.input_value("#agent")}
    answer = server.client.post("/v1/suggest", json=request).json()["suggestions"]
    paste(page, f"Customer (Ana Ruiz): {QUESTION}")
    assert sorted(offered(page)) == sorted(suggestion["text"] for suggestion in answer)
    second = offered(page)[1]
    press(page, "ArrowDown", "ArrowRight")
    expect(page.locator("#draft")).to_have_value(second)
    press(page, "ControlOrMeta+Enter")
    assert copied_text(page) == second
    assert recorded(2) == [("shown", ""), ("used", second)]

    paste(page, "Can I return a jacket?")
    expect(page.locator("#thread .wording")).to_have_text(["Can I return a jacket?"])


def test_an_edit_is_recorded_once_however_many_keys_it_took(page, recorded):
    paste(page, f"Customer (Ana Ruiz): {QUESTION}")
    first = offered(page)[0]
    press(page, "Escape", "1")
    page.keyboard.type(" No hurry at all.")
    press(page, "ControlOrMeta+Enter")
    assert copied_text(page) == f"{first} No hurry at all."
    assert recorded(2) == [("edited", f"{first} No hurry at all."), ("shown", "")]


def test_a_reply_written_from_scratch_is_recorded_with_its_text(page, recorded):
    paste(page, QUESTION)
    offered(page)
    page.keyboard.type("It is on the van.")
    press(page, "ControlOrMeta+Enter")
    assert recorded(1) == [("shown", "It is on the van.")]


def test_dismissing_and_moving_on_are_recorded(page, recorded):
    paste(page, "I'd like to return a jacket. When will I get my refund?")
    _, *others = offered(page)
    press(page, "Alt+x")
    assert offered(page) == others
    assert recorded(1) == [("dismissed", "")]
    press(page, "Escape", "n")
    assert recorded(2) == [("dismissed", ""), ("shown", "")]


def test_typing_finds_a_promise_whose_slots_must_be_filled(page, recorded):
    paste(page, QUESTION)
    page.keyboard.type("Zounds, I have r")
    assert offered(page)[0] == PROMISE
    expect(page.locator(".suggestion").first).to_contain_text("no lead has approved")
    press(page, "ArrowRight")
    assert selection(page) == "[amount]"
    press(page, "Tab")
    assert selection(page) == "[date]"
    press(page, "Shift+Tab")
    page.keyboard.type("$20")
    press(page, "ControlOrMeta+Enter")
    expect(page.locator("#copy-note")).to_contain_text("Still to fill: [date]")
    assert (clipboard(page), selection(page)) == (QUESTION, "[date]")
    page.keyboard.type("Monday")
    press(page, "Tab")
    expect(button(page, "Copy reply")).to_be_focused()
    press(page, "c")
    assert copied_text(page) == "Zounds, I have refunded $20 and it will arrive on Monday."
    assert [outcome for outcome, _ in recorded(2)] == ["shown", "used"]


def test_only_the_warnings_button_copies_an_open_slot_even_without_the_clipboard_api(page):
    page.evaluate("""() => {
        window.realClipboard = navigator.clipboard;
        Object.defineProperty(navigator, "clipboard", { value: undefined });
    }""")
    page.fill("#draft", "Press [Submit].")
    press(page, "ControlOrMeta+Enter", "ControlOrMeta+Enter")
    button(page, "Copy reply").dblclick()
    expect(page.locator("#copy-note")).to_contain_text("Still to fill: [Submit]")
    expect(page.locator("#draft")).to_have_value("Press [Submit].")
    button(page, "Copy anyway").click()
    expect(page.locator("#silence")).to_contain_text("Copied")
    assert page.evaluate("realClipboard.readText()") == "Press [Submit]."


def test_an_answer_to_older_text_is_ignored(page):
    paste(page, QUESTION)
    offered(page)
    # The first answer is held back until the second has been shown.
    page.evaluate("""() => {
        const real = fetch;
        window.fetch = async (...given) => {
            window.fetch = real;
            const text = await (await real(...given)).text();
            await new Promise((release) => (window.release = release));
            const headers = new Headers({ "Content-Type": "application/json" });
            return { ok: true, headers, text: () => text };
        };
    }""")
    page.fill("#draft", "Hi")
    page.wait_for_function("() => window.release")
    page.fill("#draft", "Zounds, I have r")
    assert offered(page)[0] == PROMISE
    page.evaluate("release()")
    assert offered(page)[0] == PROMISE


def test_a_draft_is_marked_as_generated_and_recorded_as_the_agents_own(page, recorded):
    drafts = HeldDrafts(page)
    paste(page, QUESTION)
    suggested = offered(page)
    press(page, "ArrowRight")
    button(page, "Draft").click()
    assert "typed" not in drafts.request
    drafts.answer(MARKUP, PROMISE, check=True)
    expect(page.locator(".draft .main .wording")).to_have_text([MARKUP, PROMISE])
    expect(page.locator("#generated-note")).to_contain_text("Read it before")
    expect(page.locator(".draft").last).to_contain_text("no lead has approved")
    expect(page.locator(".draft mark")).to_have_text(["[amount]", "[date]"])
    expect(page.locator("#draft")).to_have_value(suggested[0])
    press(page, "5")
    assert selection(page) == "[amount]"
    page.keyboard.type("$20")
    expect(page.locator("#reply-note")).to_contain_text(re.compile("A model wrote this.*no lead"))
    page.locator(".draft .main").first.click()
    press(page, "ControlOrMeta+Enter")
    assert copied_text(page) == MARKUP
    assert recorded(1) == [("shown", MARKUP)]
    expect(page.locator(".draft")).to_have_count(0)


def test_with_no_language_model_a_draft_is_composed_and_a_summary_is_extracted(page, workspace):
    paste(page, QUESTION)
    button(page, "Draft").click()
    expect(page.locator(".draft .about .badge").first).to_have_text("Composed draft")
    press(page, "s")
    expect(page.locator(".draft .sources li").first).to_be_visible()
    expect(page.locator("#instruction:visible, #reworks:visible")).to_have_count(0)

    texts = "My parcel 48213 has not arrived.", "I have sent a new parcel today."
    summary, body = workspace.summarize(chat(*texts)).summary, page.locator("#summary-body")
    paste(page, json.dumps(chat(*texts)))
    button(page, "Summarise").click()
    expect(body).to_contain_text("Extracted")
    press(page, "Enter")
    expect(page.locator("#summary-copied")).to_have_text("Copied.")
    assert (clipboard(page), "48213" in summary) == (summary, True)

    lines = [f"Problem: {MARKUP}", "Done: We wrote: sorry. We paid.", "Status: Solved."]
    written = {"summary": "\n".join(lines), "method": "llm", "notice": MARKUP}
    written["unsupported"] = ["We paid.", lines[2]]
    page.route("**/v1/summarize", lambda route: route.fulfill(json=written))
    press(page, "Escape", "h")
    expect(body.locator(".note:has(strong) p")).to_have_text(lines)
    expect(body.locator("strong")).to_have_text(["Problem:", "Done:", "Status:"])
    expect(body.locator(".unsupported")).to_have_text(["We paid.", "Solved."])
    expect(body.locator(".badge")).to_have_text("Generated")


def test_silence_and_failure_are_said(page):
    paste(page, "Quantum zebra harpsichord nebula")
    expect(page.locator("#silence")).to_contain_text("No suggestion for this one")
    page.refusals.add("/v1/suggest")
    page.route("**/v1/suggest*", lambda route: route.abort(), times=1)
    button(page, "Show the closest anyway").click()
    expect(page.locator("#silence")).to_contain_text("cannot be reached")
    button(page, "Try again").click()
    assert 1 <= len(offered(page)) <= 3


def test_pasted_text_is_read_and_can_be_corrected(page):
    said = [("customer", "It broke.\nNote: it was new."), ("agent", "Sorry!"), ("customer", "Ok")]
    labelled = "It broke.\r\nNote: it was new.\r\n\r\nAGENT: Sorry!\r\nClient: Ok"
    for text in labelled, json.dumps(chat(*(text for _, text in said))):
        page.locator("#reply-page").focus()
        paste(page, text)
        expect(page.locator("#draft")).to_be_focused()
        assert messages(page) == said

    page.get_by_role("button", name="Split").click()
    with page.expect_request(
        lambda sent: "suggest" in sent.url and sent.post_data_json["messages"][1]["role"] == "agent"
    ):
        page.click("#role-1")
    page.get_by_role("button", name="Remove").last.click()
    assert messages(page) == [("customer", "It broke."), ("agent", "Note: it was new."), said[1]]

    page.locator("#paste").focus()
    page.refusals.add("/v1/plain-text")
    paste(page, '{"messages": [{"role": "wizard", "text": "Hi"}]}')
    expect(page.locator("#paste-error")).to_contain_text("""Message 1: "role" is 'wizard'""")
    assert len(messages(page)) == 3


SIGNED = "My lamp flickers.\nUser: jsmith42\n\nAna Ruiz\nSupport: 0800 123 456"
THREAD = """From: Ana Ruiz <ana@post.example>
Sent: Monday, March 2, 2026 10:00 AM
To: Shop Support <help@shop.example>
Subject: RE: Lamp

That did not help. My PIN is 739154.

--\x20
Ana Ruiz, Buyer

From: Shop Support <help@shop.example>
Sent: Monday, March 2, 2026 9:00 AM
To: Ana Ruiz <ana@post.example>
Subject: Lamp

Please try another bulb."""
CHAT = "[10:01] Ana Ruiz: It broke\n[10:02] Tom Bell: Which model?\n[10:03] Ana Ruiz: The L20"


def test_pasted_mail_and_chats_are_read_as_an_import_reads_them(page):
    def turns(text):
        page.locator("#reply-page").focus()
        paste(page, text)
        expect(page.locator("#draft")).to_be_focused()
        return messages(page)

    [(role, text)] = turns(SIGNED)
    assert (role, text.startswith("My lamp flickers.\nUser: jsmith42")) == ("customer", True)
    assert turns(THREAD) == [
        ("agent", "Please try another bulb."),
        ("customer", "That did not help. My PIN is [code]."),
    ]
    said = [("customer", "It broke"), ("agent", "Which model?"), ("customer", "The L20")]
    assert turns(CHAT) == said


def test_pasted_text_outlasts_a_server_that_is_down(page):
    page.refusals.add("/v1/plain-text")
    for place in "#paste", "#reply-page":
        page.route("**/v1/plain-text*", lambda route: route.abort(), times=1)
        page.locator(place).focus()
        paste(page, CHAT)
        expect(page.locator("#paste-error")).to_contain_text("cannot be reached")
        expect(page.locator("#paste")).to_have_value(CHAT)
        button(page, "Try again").click()
        expect(page.locator("#thread .message")).to_have_count(3)
        expect(page.locator("#paste")).to_have_value("")


def test_a_slow_server_is_given_what_is_typed_only_once_at_a_time(page):
    held = []
    page.route("**/v1/plain-text*", lambda route: held.append(route))
    with page.expect_request(lambda sent: "suggest" in sent.url and "Agent: Hi" in sent.post_data):
        page.keyboard.type("Agent: Hi")
    eventually(lambda: page.evaluate("0") or held, 30)
    held[0].continue_()
    eventually(lambda: page.evaluate("0") or held[1:], 30)
    assert [route.request.post_data_json["text"] for route in held] == ["A", "Agent: Hi"]
    with page.expect_request(lambda sent: "suggest" in sent.url and '"agent"' in sent.post_data):
        held[1].continue_()


def test_a_replay_records_nothing_and_markup_stays_text(page, server, recorded):
    texts = f"{MARKUP} xylophone", "Which one?", "The red one", "Thanks."
    record = chat(*texts, customer=MARKUP, id="a/b?c", subject=MARKUP)
    server.client.post("/v1/conversations", json=record).raise_for_status()
    stored = server.client.get("/v1/conversations?search=xylophone").json()["conversations"][0]
    press(page, "Escape", "p")
    page.keyboard.type("xylophone")
    expect(page.locator("#picker-results:not([aria-busy]) li")).to_have_count(1)
    press(page, "Enter")
    expect(page.locator("#subject")).to_have_text(MARKUP)
    assert messages(page) == [("customer", stored["messages"][0]["text"])]
    press(page, "t")
    assert [text for _, text in messages(page)[1:]] == ["Which one?", "The red one"]
    page.fill("#draft", "Only trying.")
    page.reload()
    expect(page.locator("#replay-note")).to_be_visible()
    press(page, "ControlOrMeta+Enter")
    assert (copied_text(page), recorded(0)) == ("Only trying.", [])

    page.locator("#paste").focus()
    paste(page, MARKUP)
    expect(page.locator("#thread .wording").last).to_have_text(MARKUP)


def test_a_lead_sees_the_source_of_a_suggestion_and_blocks_it_or_its_phrase(page, server):
    paste(page, "Do you ship to Canada?")
    first = offered(page)[0]
    press(page, "Alt+s")
    expect(page.locator("#sources .example .message.is-agent").first).to_be_visible()
    button(page, "Block this reply").click()
    expect(page.locator("#toast")).to_contain_text("Blocked")
    assert first not in (others := offered(page))

    press(page, "Alt+s")
    expect(page.get_by_label("Or stop a phrase")).not_to_have_value("")
    phrase = page.get_by_label("Or stop a phrase").input_value()
    button(page, "Block the phrase").click()
    expect(page.locator("#toast")).to_contain_text("this phrase")
    settle(page)
    assert (phrase in others[0], phrase in page.inner_text("#help-list")) == (True, False)
    assert server.client.get("/v1/rules").json()["blocked_phrases"] == [phrase]
    blocked = server.client.get("/v1/templates?state=blocked").json()["templates"]
    assert [template["changed_by"] for template in blocked] == ["first lead"]


def test_another_customers_chat_is_never_merged_nor_put_above_this_reply(page):
    def add(text):
        page.locator("#paste").focus()
        paste(page, text)

    greeting = "Customer: Hello\nAgent: How can I help?\nCustomer:"
    ana = f"{greeting} My parcel 48213 has not come, and I need it"
    paste(page, ana)
    page.fill("#draft", "Dear Ana")
    add(f"{ana}\nAgent: One moment\nCustomer: Well?")
    button(page, "Add it to this one").click()
    expect(page.locator("#thread .message")).to_have_count(5)
    add("Customer: Hey\nAgent: Yes?")
    press(page, "Escape")
    page.fill("#paste", "Customer: Hey\nAgent: Yes?")
    press(page, "Enter")
    expect(page.locator("#another")).to_be_visible()
    press(page, "Escape")
    expect(page.locator("#paste")).to_have_value("Customer: Hey\nAgent: Yes?")
    press(page, "Enter")
    button(page, "Add it to this one").click()
    expect(page.locator("#thread .message")).to_have_count(7)
    expect(page.locator("#draft")).to_have_value("Dear Ana")

    add("My lamp flickers.")
    expect(page.locator("#another")).to_contain_text("discards the reply")
    press(page, "Escape")
    expect(page.locator("#another")).to_be_hidden()
    assert page.input_value("#paste") == ""  # or it would count as Ana's next message
    page.fill("#paste", " ")
    add(f"{greeting} I am Ben")
    button(page, "Start a new conversation").click()
    assert (messages(page)[2:], page.input_value("#draft")) == ([("customer", "I am Ben")], "")
    assert "Ana" not in page.evaluate(KEPT)

    page.fill("#draft", "Dear Ben")  # A pasted conversation may be any erased customer's.
    module(page, "common/erasures.js").evaluate("({ announceErasure }) => announceErasure([])")
    expect(page.locator("#thread .message")).to_have_count(0)
    assert not re.search("Dear Ben|I am Ben", page.evaluate(KEPT) + page.input_value("#draft"))


def test_an_unsent_reply_and_its_use_outlast_a_reload_a_lost_token_and_an_outage(
    visitor, server, workspace
):
    def sign_in_as(name):
        sign_in(page, server.client.post("/v1/tokens", json={"name": name}).json()["token"])
        expect(page.locator("#who")).to_have_text(name)

    def lose_token(name):
        server.client.delete(f"/v1/tokens/{name}").raise_for_status()
        with suppress(Error):  # A call that is refused meanwhile leaves for the same page first.
            page.reload()
        expect(page.get_by_label("Token")).to_be_visible()

    def rows():
        with closing(sqlite3.connect(workspace.path / "rejoinder.db")) as database:
            return sorted(database.execute("select outcome from feedback where agent = 'Kim'"))

    page = visitor
    page.refusals.add("/v1/")
    sign_in_as("Kim")
    paste(page, QUESTION)
    page.keyboard.type("Zounds, I have r")
    offered(page)
    press(page, "ArrowRight")
    page.fill("#draft", reply := "Zounds, I have refunded $20 and it will arrive on Monday.")
    lose_token("Kim")
    sign_in_as("Kim")
    expect(page.locator("#draft")).to_have_value(reply)
    expect(page.locator("#reply-note")).to_contain_text("no lead has approved")
    assert messages(page) == [("customer", QUESTION)]

    # The server stores both records, but its answers are lost.
    page.route("**/v1/feedback", lambda route: (route.fetch(), route.fulfill(status=503)))
    press(page, "ControlOrMeta+Enter")
    eventually(lambda: page.evaluate("0") or len(rows()) == 2, 30)
    assert "event_id" in page.evaluate(KEPT)
    page.unroute("**/v1/feedback")
    page.reload()
    page.wait_for_function(f"() => !{KEPT}.includes('event_id')")
    assert rows() == [("shown",), ("used",)]

    page.fill("#draft", "For Kim's eyes")
    lose_token("Kim")
    sign_in_as("Lee")
    expect(page.locator("#paste")).to_be_focused()
    assert (page.input_value("#draft"), messages(page)) == ("", [])
    assert not re.search("Kim|parcel", page.evaluate(KEPT))


def test_an_agent_signs_in_sees_only_reply_and_signs_out(visitor, server):
    page = visitor
    token = server.client.post("/v1/tokens", json={"name": MARKUP}).json()["token"]
    page.refusals.add("/sign-in")
    sign_in(page, "a wrong guess")
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    sign_in(page, token)
    expect(page.locator("#who")).to_have_text(MARKUP)
    page.goto("/#templates")
    page.locator("#paste").focus()
    paste(page, QUESTION)
    assert offered(page)
    expect(button(page, "Pick")).to_have_count(0)
    press(page, "Alt+s")
    expect(page.locator(".source").first).to_contain_text("A lead can see where")
    page.keyboard.type("Your parcel")
    assert "Your parcel" in page.evaluate(KEPT)
    for part in "nav", "#templates-page", "#agent-field":
        expect(page.locator(part)).to_be_hidden()
    page.refusals.add("/v1/feedback")  # Leaving the page reports what was shown, too late.
    button(page, "Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert "parcel" not in page.evaluate(KEPT)
    page.goto("/")
    expect(page).to_have_url(re.compile("/sign-in$"))


def test_the_theme_follows_the_system_until_it_is_chosen(page):
    light, dark = "rgb(246, 246, 243)", "rgb(19, 21, 23)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    button(page, "Dark theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)


def test_in_a_side_panel_the_best_help_and_a_long_mails_question_are_in_sight(page):
    page.set_viewport_size({"width": 340, "height": 700})
    paste(page, f"Customer (Ana Ruiz): {QUESTION}")
    offered(page)
    expect(page.locator("#draft")).to_be_in_viewport(ratio=1)
    expect(page.locator(".suggestion").first).to_be_in_viewport(ratio=1)
    assert page.locator("#conversation-title").bounding_box()["height"] < 30

    story = [f"On day {n} we walked up the hill and pitched the tent there." * 3 for n in range(9)]
    mail = [*story[:5], "Can you mend the pole?", *story[5:], "Ana"]
    press(page, "Escape")
    paste(page, "Subject: My tent\n\n" + "\n\n".join(mail))
    shown = page.locator(".is-mail .wording p")
    expect(shown).to_have_text([story[0], "Can you mend the pole?", "Ana"])
    expect(shown.nth(1)).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="more words").first.click()
    expect(shown).to_have_text(mail)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
