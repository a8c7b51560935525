"""The Reply page as a dashboard app, framed by a page that stands in for Chatwoot."""

import json
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect
from support.browsing import MARKUP, button, clipboard, tab
from support.held_drafts import HeldDrafts
from support.serving import copied, eventually, serving
from support.sites import FRAME_FLAGS, site

from rejoinder.formats.records.chatwoot import Chatwoot
from rejoinder.sample import sample_articles

VARIABLE, LEAD = "REJOINDER_CHATWOOT_ORIGIN", "the-first-lead-of-this-team"
# It speaks only when asked, and like Chatwoot it grants its frame no permissions.
PARENT = """<!doctype html><link rel="icon" href="data:,">
<body style="margin: 0"><iframe style="display: block; width: 100vw; height: 100vh; border: 0">
</iframe><script>
  const tell = () => frames[0].postMessage(JSON.stringify({ event: "appContext", data }), "*");
  onmessage = (event) => event.data === "chatwoot-dashboard-app:fetch-info" && tell();
</script>"""
CHROMIUM_FLAGS = FRAME_FLAGS
ANA, TOM = {"name": "Ana Ruiz", "type": "contact"}, {"name": "Tom Bell", "type": "user"}


@pytest.fixture(scope="module")
def desk():
    with site({"/": PARENT}) as origin:
        yield origin


@pytest.fixture(scope="module")
def workspace(browser, shop, tmp_path_factory):
    copy = copied(shop, tmp_path_factory.mktemp("chatwoot"))
    copy.articles.add(sample_articles())
    return copy


@pytest.fixture(scope="module")
def server(workspace, desk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(VARIABLE, desk)
        with serving(workspace, LEAD) as served:
            yield served


@pytest.fixture
def page(browser, server, desk):
    with tab(browser, server.url, beside=[desk]) as opened:
        opened.refusals.add("/v1/me")
        yield opened


def message(content, kind=0, sender=ANA, **fields):
    return {"content": content, "message_type": kind, "sender": sender, **fields}


def context(*messages, id=7, agent=9):
    conversation = {"id": id, "inbox_id": 3, "meta": {"team": {"id": 5, "name": "Care"}}}
    conversation["messages"] = messages or [message("Where is my parcel?")]
    return {"conversation": conversation, "currentAgent": {"id": agent, "name": "Tom Bell"}}


def framed(page, origin, url, data):
    page.goto(origin)
    script = "([url, given]) => { data = given; document.querySelector('iframe').src = url; }"
    page.evaluate(script, [url, data])
    return page.frame_locator("iframe")


def tell(page, data):
    page.evaluate("given => { data = given; tell(); }", data)


def sign_in(app, token):
    app.get_by_label("Token", exact=True).fill(token)
    button(app, "Sign in").click()


def token_for(server, name):
    return server.client.post("/v1/tokens", json={"name": name, "role": "agent"}).json()["token"]


def test_an_agent_signs_in_copies_a_suggestion_and_it_is_recorded(page, server, desk, workspace):
    url = f"{server.url}/chatwoot?inbox-3=Shop"
    app = framed(page, desk, url, context())
    sign_in(app, "wrong é✓")
    expect(app.get_by_text("That token is not valid")).to_be_visible()
    sign_in(app, LEAD)
    expect(app.get_by_text("Use an agent’s")).to_be_visible()
    with page.expect_request("**/v1/suggest") as asked:
        sign_in(app, token_for(server, "Tom Bell"))
    wanted = {"id": "7", "agent": "Tom Bell", "inbox": "Shop", "team": "Care"}
    wanted |= {"inbox_id": "3", "team_id": "5"}
    assert wanted.items() < asked.value.post_data_json.items()

    app.locator(".suggestion .main").first.click()
    app.locator("#draft").fill(reply := "It is with the courier, Ana.")
    tell(page, context(id=8))
    expect(app.locator("#draft")).to_have_value("")
    app = framed(page, desk, url, context())  # Chatwoot may load the frame afresh.
    expect(app.locator("#draft")).to_have_value(reply)
    button(app, "Copy reply").click()
    expect(app.get_by_text("Paste it into Chatwoot")).to_be_visible()
    assert clipboard(page) == reply

    def rows():
        with closing(sqlite3.connect(workspace.path / "rejoinder.db")) as database:
            query = "select outcome, coalesce(sent, '') from feedback where agent = 'Tom Bell'"
            query += " and json_extract(record, '$.id') = '7'"
            return sorted(database.execute(query))

    eventually(lambda: len(rows()) > 1)
    assert rows() == [("edited", reply), ("shown", "")]

    app = framed(page, desk, url, context())  # The token is kept, but only for this agent.
    expect(app.locator("#who")).to_have_text("Tom Bell")
    tell(page, context(agent=10))
    expect(app.get_by_label("Token", exact=True)).to_be_visible()
    tell(page, context())
    app.locator("#draft").fill("For Ana")
    button(app, "Sign out").click()
    assert app.locator("body").evaluate("() => sessionStorage.length") == 0
    expect(app.get_by_label("Token", exact=True)).to_be_visible()
    expect(framed(page, desk, url, context()).get_by_label("Token", exact=True)).to_be_visible()


def test_grey_text_and_a_reply_that_is_being_copied_stay_with_their_conversation(
    page, server, desk
):
    found = [{"id": "phrase-1", "text": "It is on its way", "confidence": 0.8}]
    page.route("**/v1/suggest*", lambda route: route.fulfill(json={"suggestions": found}))
    app = framed(page, desk, f"{server.url}/chatwoot", context())
    sign_in(app, token_for(server, "Ida Grey"))
    app.locator("#draft").fill("It is")
    expect(app.locator("#grey")).to_have_text(" on its way")
    page.keyboard.press("Alt+ArrowRight")
    expect(app.locator("#draft")).to_have_value("It is on")
    hold = """() => {
      document.featurePolicy.allowsFeature = () => true;
      navigator.clipboard.writeText = () => new Promise((allow) => (window.allow = allow));
    }"""
    app.locator("body").evaluate(hold)
    button(app, "Copy reply").click()
    tell(page, context(message("Can I pay by card?"), id=8))
    expect(app.locator("#draft")).to_have_value("")
    expect(app.locator("#grey")).to_have_count(0)
    expect(app.locator("#thread")).to_contain_text("by card")
    app.locator("body").evaluate("() => allow()")
    assert app.locator("#thread .wording").all_text_contents() == ["Can I pay by card?"]


def test_a_draft_and_its_warning_stay_with_their_conversation(page, server, desk):
    app = framed(page, desk, f"{server.url}/chatwoot", context())
    sign_in(app, token_for(server, "Dee Draft"))
    drafts, warning = HeldDrafts(app), app.locator("#unsupported")
    button(app, "Draft").click()
    drafts.answer("It comes today.", unsupported=["It comes today."])
    app.locator(".draft .main").click()
    button(app, "Draft").click()
    tell(page, context(id=8))
    expect(warning).to_be_empty()
    expect(app.locator("#reply-note")).to_be_empty()
    assert drafts.aborted == [False, True]
    drafts.answer("For Ana only.")
    tell(page, context())
    expect(warning).to_contain_text("It comes today.")
    expect(app.locator("#reply-note")).to_contain_text("A model wrote this")
    expect(app.locator(".draft")).to_have_count(0)

    picture = message(None, attachments=[{"file_type": "image"}])
    tell(page, context(picture, id=9))
    expect(app.locator("#thread")).to_contain_text("A picture or a file")
    expect(app.locator("#silence")).to_contain_text("Only an attachment")
    expect(app.locator("#announcement")).to_be_empty()


def test_it_follows_the_conversation_with_the_roles_of_an_import(page, server, desk):
    messages = [
        message(MARKUP, sender={"name": MARKUP}),
        message("Hello", "incoming"),
        message("Hi", 1, TOM),
        message("Hi again", "outgoing", {"name": "Tom Bell"}, sender_type="User"),
        message("She is a VIP", 1, TOM, private=True),
        message("Assigned to Tom", 2, None),
        message("Resolved", "activity", None),
        message("Leave your e-mail", 3, None),
        message("I am a bot", 1, {"type": "agent_bot"}),
        message("We are closed", 1, TOM, content_attributes={"automation_rule_id": 4}),
        message("Hi Ben,\\\nsee [the guide](https://shop.example/guide)", 1, TOM),
        message("From *my* phone", 1, None, content_attributes={"external_echo": True}),
    ]
    roles = ["customer"] * 2 + ["agent"] * 2 + ["note"] + ["system"] * 2 + ["bot"] * 3
    roles += ["agent"] * 2
    assert [Chatwoot.post(None, each).role for each in messages] == roles
    unseen = [message(None), message("Gone", content_attributes={"deleted": True}), None]
    app = framed(page, desk, f"{server.url}/chatwoot", context(*messages, *unseen))
    sign_in(app, token_for(server, "Mia"))
    thread, draft = app.locator("#thread .message"), app.locator("#draft")
    expect(thread).to_have_class([f"message is-{role}" for role in roles])
    expect(thread.first.locator(".wording")).to_have_text(MARKUP)
    assert app.locator("img[src=x], b").count() == 0
    said = ["Hi Ben,\nsee the guide (https://shop.example/guide)", "From *my* phone"]
    assert thread.locator(".wording").all_text_contents()[-2:] == said

    draft.fill("Dear Ana")
    page.evaluate("given => { data = given; }", context(*messages, message("Still there?")))
    expect(thread.last).to_contain_text("Still there?")  # It asked for that by itself.
    expect(draft).to_have_value("Dear Ana")
    tell(page, context(id=8))
    expect(thread).to_have_count(1)
    expect(draft).to_have_value("")
    tell(page, context(*messages))
    expect(draft).to_have_value("Dear Ana")

    page.refusals.add("/v1/")
    server.client.delete("/v1/tokens/Mia").raise_for_status()
    eventually(lambda: server.client.get("/v1/tokens").text.count("Mia") == 0)
    tell(page, context(id=9))
    expect(app.get_by_text("That token is not valid")).to_be_visible()


def test_articles_and_searches_stay_with_their_conversation(page, server, desk):
    washing = message("How do I wash a rain jacket?")
    app = framed(page, desk, f"{server.url}/chatwoot", context(washing))
    sign_in(app, token_for(server, "Ira"))
    first, search = app.locator(".found").first, app.locator("#search")
    first.locator(".main").click()
    button(first, "Insert link").click()
    expect(app.locator("#draft")).to_have_value("https://help.example.com/care")
    expect(app.locator("#help-list")).not_to_contain_text("Another customer")

    search.fill("gift card")
    expect(first).to_contain_text("Using a gift card")
    tell(page, context(washing, message("Still there?")))
    expect(app.locator("#thread .message")).to_have_count(2)
    expect(first).to_contain_text("Using a gift card")
    tell(page, context(message("I forgot my password"), id=8))
    expect(first).to_contain_text("Resetting your password")
    expect(search).to_have_value("")


def test_only_the_parent_at_that_origin_is_heard(page, server, desk):
    app = framed(page, desk, f"{server.url}/chatwoot", context())
    sign_in(app, token_for(server, "Noor"))
    expect(app.locator("#thread")).to_contain_text("Where is my parcel?")
    deliver = """async (_, [origin, from, data]) => {
      const [send, bodies] = [fetch, []];  // What it hears, it has the server read.
      window.fetch = (url, request) => (bodies.push(request.body), send(url, request));
      dispatchEvent(new MessageEvent("message", { origin, source: window[from], data }));
      await new Promise((later) => setTimeout(later));
      window.fetch = send;
      return bodies.join().includes("Another");
    }"""
    other = json.dumps({"event": "appContext", "data": context(message("Another"))})
    cases = [server.url, "parent", other], [desk, "self", other], [desk, "parent", "{"]
    heard = [app.locator("body").evaluate(deliver, c) for c in (*cases, [desk, "parent", other])]
    assert heard == [False, False, False, True]
    expect(app.locator("#thread")).to_contain_text("Another")


def test_no_other_site_may_frame_it_and_no_other_page_may_be_framed(browser, server, desk):
    with site({"/": PARENT}) as stranger, browser.new_context() as visit:
        page = visit.new_page()
        for origin, path in (stranger, "/chatwoot"), (desk, "/"):
            with page.expect_console_message(lambda said: "frame-ancestors" in said.text):
                framed(page, origin, server.url + path, context())
    page = server.client.get("/chatwoot", headers={"Authorization": ""})
    assert page.headers["Content-Security-Policy"].endswith(f"; frame-ancestors {desk}")
    assert server.client.get("/v1/status", headers={"Authorization": ""}).status_code == 401
