"""The downloaded extension in Chromium. It is one file so that one browser serves it all."""

import re

import pytest
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser
from support import dovecot, roundcube
from support.browsing import MARKUP, button, press
from support.desk_pages import DESKS, EDITORS, MODULES, QUESTION
from support.extension import answering
from support.panel import OFFERED, settle
from support.serving import database_of, eventually

from rejoinder.store import feedback

pytestmark = pytest.mark.browser

LINK = "https://help.example.com/track?a=1&b=2"
RICH = f"Sorry about that.\n\n1. Open {LINK}\n2. Choose Track\n\n- Keep {MARKUP}\n- Wait\n\nThanks"
REPLY = "Please check the tracking page today."
THREAD = [
    ["customer", QUESTION],
    ["note", "A regular."],
    ["agent", "Which?"],
    ["customer", "Mine."],
]
SPY = """var sought = [];
for (const { prototype } of [Document, Element]) {
  const real = prototype.querySelectorAll;
  prototype.querySelectorAll = function (what) { return sought.push(what), real.call(this, what) };
}"""
LAST_SOUGHT = "sought.slice(-4).join(' ')"
BOX = "textarea:visible, [contenteditable=true]:visible"


def until(agent, condition):
    """Wait, while Playwright goes on hearing the browser."""
    return eventually(lambda: agent.page.wait_for_timeout(1) or condition(), 30)


def note(agent):
    return agent.sidebar.locator("#panel-note")


def wait_for_suggestion(agent, text):
    expect(agent.sidebar.locator(OFFERED)).to_contain_text([text])


def open_editor(agent, name):
    """Open a page that no adapter knows, select the question, and return the reply box."""
    if name not in ("textarea", "contenteditable") and not MODULES.is_dir():
        pytest.skip("This test needs the editors from npm: run `make editors`.")
    page = agent.page
    page.goto(f"{agent.site}/{name}")
    page.wait_for_function("'content' in window")
    expect(note(agent)).to_contain_text("found here. Select what the customer wrote.")
    page.locator("#question").click(click_count=3)
    expect(note(agent)).to_contain_text("Read from the selected text.")
    box = page.frame_locator("iframe").locator("body") if name == "tinymce" else page.locator(BOX)
    box.first.click()
    return box.first


def insert_template(agent):
    agent.sidebar.get_by_role("searchbox").fill("zebra")
    agent.sidebar.locator(".template .main", has_text=agent.template).click()


def replace_with(agent, text):
    """Take a suggestion that does not go on from what is written."""
    agent.proxy.reply = text
    agent.page.keyboard.type("?")  # After this the proxy suggests its reply regardless.
    wait_for_suggestion(agent, text)
    press(agent.page, "Alt+1")


def paragraphs(agent):
    """Return the paragraphs and list items in the editor's own model."""
    content = agent.page.evaluate("content()")
    if not agent.page.url.endswith("textarea"):
        parted = re.sub(r"</?(p|li|div)\b[^>]*>", "\n", content)
        content = LexborHTMLParser(parted).text()
    lines = [re.sub(r"^(\d\.|-) ", "", line) for line in content.replace("\xa0", " ").split("\n")]
    return [line.strip() for line in lines if line.strip()]


def expect_paragraphs(agent, *expected):
    try:
        until(agent, lambda: paragraphs(agent) == [*expected])
    except AssertionError:
        assert paragraphs(agent) == [*expected]


def expect_grey(agent, text):
    until(agent, lambda: agent.grey() == text)


@pytest.mark.parametrize("editor", EDITORS)
def test_an_editor_takes_replies_and_completions_and_nothing_is_sent(agent, editor):
    page, agent.proxy.reply = agent.page, RICH
    open_editor(agent, editor)
    wait_for_suggestion(agent, "Sorry about that.")
    assert agent.proxy.bodies("suggest")[-1]["messages"] == [{"role": "customer", "text": QUESTION}]

    press(page, "Alt+1")
    lines = [
        "Sorry about that.",
        f"Open {LINK}",
        "Choose Track",
        f"Keep {MARKUP}",
        "Wait",
        "Thanks",
    ]
    expect_paragraphs(agent, *lines)
    if editor == "textarea":
        assert page.evaluate("content()") == RICH
    else:
        tree = LexborHTMLParser(page.evaluate("content()"))
        assert [len(tree.css(each)) for each in ("ol li", "ul li", "img, b")] == [2, 2, 0]
        assert tree.css_first("a").attributes["href"] == LINK
    press(page, "Control+z")
    expect_paragraphs(agent)

    agent.proxy.reply = REPLY
    page.keyboard.type("Please ch")
    expect_grey(agent, "eck the tracking page today.")
    assert paragraphs(agent) == ["Please ch"]
    press(page, "Control+ArrowRight")
    expect_grey(agent, " the tracking page today.")
    press(page, "Tab")
    expect_paragraphs(agent, REPLY)
    assert agent.grey() == ""

    # What is found goes where the caret is, also after a click in the sidebar.
    press(page, *["ArrowLeft"] * len(" today."))
    insert_template(agent)
    expect_paragraphs(agent, "Please check the tracking page", agent.template, "today.")

    press(page, "Control+a", "Delete")
    agent.proxy.reply = "Hi Ben,\n\nIt left today."
    page.keyboard.type("Hi Ben,")
    expect_grey(agent, "\n\nIt left today.")
    press(page, "Tab")
    expect_paragraphs(agent, "Hi Ben,", "It left today.")
    replace_with(agent, REPLY)
    expect_paragraphs(agent, REPLY)
    assert page.evaluate("[window.sent, window.ran].some(Boolean)") is False
    assert agent.proxy.sent() == []


def open_desk(agent, desk):
    agent.proxy.reply = REPLY
    agent.page.goto(f"{agent.site}/{desk.name}")
    agent.page.evaluate("thread => (go(7), render(7, thread))", THREAD)
    wait_for_suggestion(agent, REPLY)


def insert_reply(agent):
    agent.page.locator(BOX).focus()
    wait_for_suggestion(agent, REPLY)
    press(agent.page, "Alt+1")
    expect(agent.page.locator(BOX)).to_have_text(REPLY)
    expect(agent.sidebar.locator(".suggestion")).to_have_count(0)
    settle(agent.sidebar)


def said(request):
    return [[message["role"], message["text"]] for message in request["messages"]]


@pytest.mark.parametrize("desk", DESKS, ids=lambda desk: desk.name)
def test_an_adapter_follows_the_conversation_and_records_only_what_was_sent(agent, desk):
    page, other = agent.page, [["customer", "Can I pay by card?"]]
    open_desk(agent, desk)
    expect(note(agent)).to_have_text(f"Read from {desk.name}.")
    asked = agent.proxy.bodies("suggest")[-1]
    assert said(asked) == [each for each in THREAD if getattr(desk, each[0])]
    assert asked.get("id") == (None if desk.name == "Gmail" else "7")
    assert asked.get("subject") == (None if desk.name == "Chatwoot" else "Parcel")
    assert asked.get("inbox_id") == ("3" if desk.name in ("Chatwoot", "FreeScout") else None)

    insert_reply(agent)
    page.click("#discard")
    if desk.note:
        page.evaluate(f"{desk.to_note}; window.isNote = true")
        page.locator(BOX).fill("Only for the team.")
        page.click("#send")
        page.evaluate("window.isNote = false")
    page.locator(BOX).fill("Left unsent.")
    page.evaluate("thread => (go(8), render(8, thread))", other)
    until(agent, lambda: said(agent.proxy.bodies("suggest")[-1]) == other)

    insert_reply(agent)
    page.click("#send")
    (record,) = until(agent, agent.proxy.sent)
    assert (record["outcome"], record["text"], said(record)) == ("used", REPLY, other)
    assert record.get("id") == (None if desk.name == "Gmail" else "8")


def test_nothing_of_one_conversation_is_used_under_the_next_ones_address(agent):
    open_desk(agent, DESKS[0])
    agent.page.locator(BOX).focus()
    agent.in_content_script("performance.now = () => 0")  # It waits only for some seconds.
    agent.page.evaluate("go(99)")
    press(agent.page, "Alt+1")
    expect(note(agent)).to_have_text("Waiting for Chatwoot…")
    expect(agent.page.locator(BOX)).to_be_empty()
    assert "99" not in [body.get("id") for _, body in agent.proxy.asked]


def test_changed_markup_falls_back_to_the_quoted_mail_and_says_so(agent):
    open_desk(agent, DESKS[0])
    quote = "<p>On 2 March, Ben wrote:</p><blockquote>Is it <i>late</i>?</blockquote>"
    markup = f"<div contenteditable=true><p><br></p>{quote}</div>"
    agent.page.evaluate("markup => (go(8), (document.body.innerHTML = markup))", markup)
    agent.page.locator(BOX).focus()
    expect(note(agent)).to_contain_text("markup may have changed. Read from the quoted mail.")
    wait_for_suggestion(agent, REPLY)
    assert said(agent.proxy.bodies("suggest")[-1]) == [["customer", "Is it late?"]]
    press(agent.page, "Alt+1")
    expect(agent.page.locator(f"{BOX} > p")).to_have_text([REPLY, "On 2 March, Ben wrote:"])
    replace_with(agent, "It left.")
    expect(agent.page.locator(BOX)).to_have_text("It left.On 2 March, Ben wrote:Is it late?")


def test_the_server_finds_the_turns_in_a_quoted_mail_and_cleans_a_desks_messages(agent):
    open_desk(agent, DESKS[0])
    signed = [["customer", "My PIN is 739154.<br><br>Sent from my iPhone"]]
    agent.page.evaluate("thread => (go(8), render(8, thread))", signed)
    cleaned = [["customer", "My PIN is [code]."]]
    until(agent, lambda: said(agent.proxy.bodies("suggest")[-1]) == cleaned)

    older = "On Monday, 2 March 2026, Tom Bell wrote:<blockquote>Try another bulb.</blockquote>"
    quote = f"<p>On 3 March, Ben wrote:</p><blockquote><p>It did not help.</p>{older}</blockquote>"
    markup = f"<div contenteditable=true><p><br></p>{quote}</div>"
    agent.page.evaluate("markup => (go(9), (document.body.innerHTML = markup))", markup)
    agent.page.locator(BOX).focus()
    turns = [["agent", "Try another bulb."], ["customer", "It did not help."]]
    until(agent, lambda: said(agent.proxy.bodies("suggest")[-1]) == turns)


def test_on_an_unknown_page_only_what_is_plainly_a_sent_reply_is_recorded(agent):
    def send(text):
        box.fill(text)
        button(page, "Send").click()

    page, box = agent.page, open_editor(agent, "textarea")
    controls = "<button type=reset>Discard</button><label><input type=checkbox>Private note</label>"
    page.evaluate("more => document.forms[0].insertAdjacentHTML('beforeend', more)", controls)
    box.evaluate("box => (box.placeholder = 'Your reply')")
    send("Refused by the desk.")
    button(page, "Discard").click()
    page.evaluate("document.forms[0].addEventListener('submit', ({ target }) => target.reset())")
    page.get_by_label("Private note").check()
    send("Only for the team.")
    box.evaluate("box => (box.className = 'isPrivate')")
    send("Nor is this for the customer.")
    box.evaluate("box => Object.assign(box, { placeholder: '', className: 'reply-box' })")
    send("Nothing says whom this is for.")
    send("It is late.\n\nOn 2 March, Ben wrote:\n> Where is it?")
    until(agent, agent.proxy.sent)
    box.evaluate("box => (box.placeholder = 'Your reply')")
    send("It left today.")
    until(agent, lambda: agent.proxy.sent()[-1]["text"] == "It left today.")
    recorded = [(record["text"], said(record)) for record in agent.proxy.sent()]
    asked, first = ["customer", QUESTION], ["agent", "It is late."]
    assert recorded == [("It is late.", [asked]), ("It left today.", [asked, first])]
    assert agent.site not in str(agent.proxy.asked)


def wait_for_outage(agent):
    """Wait until the worker holds feedback that it has failed to send."""
    script = "Promise.all([chrome.storage.session.getKeys(), chrome.action.getBadgeText({})])"
    until(agent, lambda: all(agent.worker.evaluate(script)))


def test_a_forward_is_not_recorded_and_a_reply_is_once_the_server_is_back(agent):
    page = agent.page
    open_desk(agent, DESKS[4])
    page.locator(BOX).fill("Is he a fraud?\n----- Forwarded message -----\nFrom: Ben\nHello")
    page.click("#send")
    until(agent, lambda: "fraud" in str(agent.proxy.bodies("suggest")[-1]["messages"]))
    agent.proxy.is_down = True
    page.locator(BOX).fill("It left today.")
    page.click("#send")
    wait_for_outage(agent)
    agent.proxy.is_down = False
    assert [record["text"] for record in until(agent, agent.proxy.sent)] == ["It left today."]


def test_with_the_sidebar_closed_an_idle_page_is_not_read_and_feedback_waits_for_the_server(agent):
    page = agent.page
    open_desk(agent, DESKS[0])
    agent.close_sidebar()
    try:
        # Each round looks for frames, and only reading the page looks for messages.
        agent.in_content_script(SPY)
        until(agent, lambda: agent.in_content_script(LAST_SOUGHT) == "iframe iframe iframe iframe")
        page.locator(BOX).fill("It left today.")
        until(agent, lambda: agent.proxy.bodies("suggest")[-1].get("typed"))
        agent.proxy.is_down = True
        page.click("#send")
        wait_for_outage(agent)
        agent.proxy.is_down = False
        assert [record["text"] for record in until(agent, agent.proxy.sent)] == ["It left today."]
    finally:
        agent.open_sidebar()


def test_sending_an_inserted_slot_is_asked_about_and_grey_text_is_counted(agent):
    page, asked = agent.page, []
    open_desk(agent, DESKS[0])
    agent.proxy.reply = "Please use [code]."
    page.locator(BOX).press_sequentially("Please u")
    expect_grey(agent, "se [code].")
    press(page, "Tab")
    expect(agent.sidebar.locator("#reply-reminder")).to_have_text("Still to fill: [code]")
    for send in lambda: page.click("#send"), lambda: press(page, "Control+Enter"):
        page.locator(BOX).focus()
        page.once("dialog", lambda question: (asked.append(question.message), question.dismiss()))
        send()
    assert asked == ["Your reply still has [code] to fill. Go on anyway?"] * 2
    expect(page.locator(BOX)).to_have_text("Please use [code].")
    page.once("dialog", lambda question: question.accept())
    page.click("#send")
    (record,) = until(agent, agent.proxy.sent)
    assert (record["outcome"], record["completed"]) == ("used", len("se ."))


def test_feedback_outlives_the_sidebar_and_the_page(agent):
    page = agent.page
    open_desk(agent, DESKS[2])
    insert_reply(agent)
    agent.close_sidebar()
    page.keyboard.type(" Thanks!")
    page.evaluate("void (document.getElementById('send').onclick = () => location.assign('/next'))")
    agent.proxy.is_down = True
    page.click("#send")
    page.wait_for_url("**/next")
    wait_for_outage(agent)
    agent.proxy.is_down = False
    (record,) = until(agent, agent.proxy.sent)
    agent.open_sidebar()
    assert (record["outcome"], record["suggestion"], record["id"]) == ("edited", "r1", "7")
    assert record["text"] == f"{REPLY} Thanks!"
    assert record["inserted"] == [{"kind": "suggestion", "id": "r1", "text": REPLY}]


def test_the_last_conversations_suggestions_are_not_recorded_under_the_next(agent):
    page = agent.page
    open_desk(agent, DESKS[0])
    agent.proxy.reply = None
    page.evaluate("go(8), render(8, [['customer', 'Quantum harpsichord nebula']])")
    expect(agent.sidebar.locator("#silence")).to_contain_text("No suggestion for this one")
    insert_template(agent)
    expect(page.locator(BOX)).to_have_text(agent.template)
    agent.close_sidebar()
    page.click("#send")
    (record,) = until(agent, agent.proxy.sent)
    agent.open_sidebar()
    assert (record["id"], record["shown"]) == ("8", [])


def test_a_pages_own_scripts_can_neither_drive_nor_read_the_extension(agent):
    page, agent.proxy.reply = agent.page, REPLY
    open_editor(agent, "textarea")
    wait_for_suggestion(agent, REPLY)
    script = """async (id) => {
      const box = document.activeElement;
      box.dispatchEvent(new KeyboardEvent("keydown", { code: "Digit1", altKey: true }));
      box.dispatchEvent(new InputEvent("beforeinput", { bubbles: true }));
      document.execCommand("insertText", false, "Please ");
      const names = ["sidebar.html", "settings.js", "storage.js"];
      const fetched = names.map((name) => fetch(`chrome-extension://${id}/extension/${name}`));
      const statuses = (await Promise.allSettled(fetched)).map(({ status }) => status);
      return [statuses, typeof window.chrome?.runtime, frames.length];
    }"""
    assert page.evaluate(script, agent.id) == [["rejected"] * 3, "undefined", 0]
    expect(agent.sidebar.locator(".typed")).to_have_text("Please")
    assert (paragraphs(agent), agent.grey()) == (["Please"], "")

    page.keyboard.type("c")
    expect_grey(agent, "heck the tracking page today.")
    assert "tracking" not in page.evaluate("document.documentElement.outerHTML")
    press(page, "Escape", "Tab")
    assert paragraphs(agent) == ["Please c"]
    expect(button(page, "Send")).to_be_focused()


def test_it_runs_only_on_the_sites_that_are_on(agent):
    page, sidebar = agent.page, agent.sidebar
    off = sidebar.get_by_role("heading", name="Off on this page")
    with answering(lambda _: (200, "text/html", EDITORS["textarea"].encode())) as other:
        agent.allow(other)
        page.goto(other)
        page.locator("textarea").press_sequentially("Hi")
        expect(off).to_be_visible()
        assert agent.proxy.bodies("suggest") == []
        agent.turn_on(other)
        expect(note(agent)).to_be_visible()
        sidebar.get_by_text("Sites and account").click()
        button(sidebar.locator("li", has_text=other), "Turn off").click()
        expect(sidebar.locator("#sites")).not_to_contain_text(other)
        expect(off).to_be_visible()
    allowed = agent.worker.evaluate("chrome.permissions.getAll()")["origins"]
    assert {*allowed} == {f"{agent.site}/*", agent.server.replace("/rejoinder", "/*")}


def test_with_the_server_down_or_the_token_revoked_typing_goes_on_and_the_panel_says_why(agent):
    page, sidebar, box = agent.page, agent.sidebar, open_editor(agent, "textarea")
    agent.proxy.is_down = True
    page.keyboard.type("Please ")
    expect(sidebar.locator("#silence")).to_contain_text("The server cannot be reached.")
    until(agent, lambda: agent.worker.evaluate("chrome.action.getBadgeText({})") == "!")

    agent.workspace.tokens.revoke("Tom Bell")
    agent.proxy.is_down = False
    page.keyboard.type("check")
    expect(sidebar.locator("#problem")).to_contain_text("may be revoked")
    expect(sidebar.locator("#panel")).to_be_hidden()
    press(page, "Tab")
    expect(box).to_have_value("Please check")
    expect(button(page, "Send")).to_be_focused()

    agent.sign_in("not-a-token")
    expect(sidebar.locator("#problem")).to_contain_text("Your token is not valid")
    agent.sign_in(token := agent.workspace.tokens.add("Tom Bell").token)
    expect(note(agent)).to_contain_text("Read from the selected text.")

    def kept():
        waiting = agent.worker.evaluate("chrome.storage.session.get()")
        return str(waiting), sidebar.evaluate("JSON.stringify({ ...sessionStorage })")

    agent.worker.evaluate("chrome.storage.session.set({ unsent: { text: 'Please check' } })")
    until(agent, lambda: all("Please check" in each for each in kept()))
    sidebar.get_by_text("Sites and account").click()
    button(sidebar, "Sign out").click()
    expect(sidebar.get_by_label("Token")).to_be_visible()
    assert kept() == ("{}", "{}")
    agent.sign_in(token)
    expect(note(agent)).to_be_visible()


MAIL = """From: Ben Okafor <ben@home.example>
To: help@shop.example
Subject: {subject}
Message-ID: <{subject}@home.example>
Date: Mon, 2 Mar 2026 09:00:00 +0000
Content-Type: text/{kind}

{text}
"""


def test_in_roundcube_from_the_customers_mail_to_the_sent_reply(agent, tmp_path):
    page, question = agent.page, "Where is my parcel? It has not arrived."

    def reply_to(uid):
        page.goto(f"{webmail.url}/?_task=mail&_action=compose&_mbox=INBOX&_reply_uid={uid}")
        return first_suggestion()

    def first_suggestion():
        expect(note(agent)).to_have_text("Read from Roundcube.")
        wording = agent.sidebar.locator(OFFERED).first.inner_text()
        assert said(agent.proxy.bodies("suggest")[-1]) == [["customer", question]]
        return wording

    def send():
        page.click("button.send")
        page.wait_for_url(lambda url: "compose" not in url, wait_until="commit")
        return " ".join(webmail.sent[-1].get_body(["plain"]).get_content().split())

    with dovecot.running() as imap, roundcube.running(imap, tmp_path) as webmail:
        mailbox = dovecot.Box(imap)
        mailbox.add("INBOX", MAIL.format(subject="Parcel", kind="plain", text=question))
        mailbox.add("INBOX", MAIL.format(subject="Order", kind="html", text=f"<p>{question}</p>"))
        agent.allow(webmail.url)
        agent.turn_on(webmail.url)
        page.goto(webmail.url)
        page.fill("#rcmloginuser", mailbox.user)
        page.fill("#rcmloginpwd", dovecot.PASSWORD)
        press(page, "Enter")
        page.locator("#messagelist").get_by_text("Parcel").click()
        first_suggestion()

        # In plain text: the mail server first refuses, and then takes the reply.
        reply = reply_to(1)
        press(page, "Alt+1")
        expect(page.locator("#composebody")).to_have_value(re.compile(re.escape(reply)))
        webmail.is_refusing = True
        page.click("button.send")
        expect(page.locator("#messagestack .error")).to_be_visible()
        assert (webmail.sent, agent.proxy.sent()) == ([], [])
        webmail.is_refusing = False
        assert f"> {question} {reply}" in send()

        # In TinyMCE's frame: typed, completed and added to.
        reply_to(2)
        agent.proxy.reply = agent.template
        page.frame_locator("#composebody_ifr").locator("blockquote + p").click()
        page.keyboard.type("Zebra bl")
        expect_grey(agent, agent.template.removeprefix("Zebra bl"))
        press(page, "Tab")
        page.keyboard.type(" Bye")
        assert f"{agent.template} Bye" in send()
        mailbox.client.logout()

    until(agent, lambda: len(agent.proxy.sent()) == 2)
    assert [record["outcome"] for record in agent.proxy.sent()] == ["used", "edited"]
    with database_of(agent.workspace).reading() as connection:
        stored = [each.conversation.messages for each in feedback.recorded(connection)]
    replies = [messages[-1].text for messages in stored if messages]
    assert replies[-2:] == [reply, f"{agent.template} Bye"]
