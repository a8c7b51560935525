"""The panel in a desk's frame and in the Zendesk app, all behind a proxy that strips a path.

Zendesk's framework is a stand-in, and no test reaches its hosts.
"""

import io
import json
import re
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.browsing import MARKUP, button, paste, press, tab
from support.held_drafts import HeldDrafts
from support.panel import SETTLED, suggest
from support.serving import copied, eventually, serving
from support.sites import FRAME_FLAGS, proxy, site

from rejoinder.server.zendesk import package

CHROMIUM_FLAGS = FRAME_FLAGS
LEAD, PREFIX = "the-first-lead-of-this-team", "/tools/rejoinder"
QUESTION = "Where is my parcel?"
STEPS = "Hi <b>Ana</b>,\nsee https://example.com/a?b&c.\n\n1. Unplug it\n2. Wait\n\n* Thanks"
FRAMEWORK = "https://static.zdassets.com/zendesk_app_framework_sdk/2.0/zaf_sdk.min.js"
STAND_IN = Path(__file__).parents[1] / "support" / "zendesk_framework.js"
DESK = """<!doctype html><link rel="icon" href="data:,">
<body style="margin: 0"><iframe style="width: 340px; height: 700px; border: 0"></iframe><script>
  const heard = [];
  const tell = (rejoinder, fields) => frames[0].postMessage({ rejoinder, ...fields }, "*");
  onmessage = ({ data }) => heard.push(data);
</script>"""


@pytest.fixture(scope="module")
def workspace(browser, shop, tmp_path_factory):
    return copied(shop, tmp_path_factory.mktemp("framing"))


@pytest.fixture(scope="module")
def server(workspace):
    with serving(workspace, LEAD) as served:
        yield served


@pytest.fixture(scope="module")
def base(server):
    with proxy(server.url, PREFIX) as origin:
        yield origin + PREFIX


@pytest.fixture(scope="module")
def desk():
    with site({"/": DESK}) as origin:
        yield origin


@pytest.fixture(scope="module")
def zendesk_app(base):
    """The packaged app's files, at an origin of their own, as Zendesk serves them."""
    archive = zipfile.ZipFile(io.BytesIO(package(base)))
    files = {f"/{name}": archive.read(name).decode() for name in archive.namelist()}
    place = json.loads(files["/manifest.json"])["location"]["support"]["ticket_sidebar"]["url"]
    assert FRAMEWORK in files[f"/{place}"]
    files[f"/{place}"] = files[f"/{place}"].replace(FRAMEWORK, "/framework.js")
    with site(files | {"/framework.js": STAND_IN.read_text()}) as origin:
        yield origin, f"{origin}/{place}"


@pytest.fixture
def page(browser, base, desk, zendesk_app, workspace):
    workspace.rules.set(frame_origins=[desk, zendesk_app[0]])
    with tab(browser, base, beside=[desk, zendesk_app[0]]) as opened:
        opened.refusals.add(f"{PREFIX}/v1/me")
        opened.feedback = []

        def keep(sent):
            record = sent.post_data_json if sent.url.endswith("/feedback") else {}
            if "text" in record and record not in opened.feedback:  # A slow server gets it again.
                opened.feedback.append(record)

        opened.on("request", keep)
        yield opened


def framed(page, desk, url):
    page.goto(desk)
    page.evaluate("url => { document.querySelector('iframe').src = url; }", url)
    return page.frame_locator("iframe")


def heard(page, count):
    page.wait_for_function("count => heard.length >= count", arg=count)
    return page.evaluate("heard")[count - 1]


def tell(page, action, **fields):
    page.evaluate("([action, fields]) => tell(action, fields)", [action, fields])


def show(page, text=QUESTION, id=7, **fields):
    conversation = {"id": id, "messages": [{"role": "customer", "text": text, **fields}]}
    tell(page, "show", conversation=conversation, user={"id": 9}, note="Read from the page")


def sign_in(panel, server, name):
    token = server.client.post("/v1/tokens", json={"name": name}).json()["token"]
    panel.get_by_label("Token").fill(token)
    button(panel, "Sign in").click()


def recorded(page, count):
    eventually(lambda: page.evaluate("0") or len(page.feedback) >= count, 30)
    return [(each["outcome"], each["text"]) for each in page.feedback]


def answer(page, text):
    suggest(page, text)
    page.route("**/v1/feedback", lambda route: route.fulfill(json={}))


def test_the_console_and_signing_in_and_out_work_under_the_prefix(page, base, workspace):
    page.goto(f"{base}/")
    expect(page).to_have_url(f"{base}/sign-in")
    page.get_by_label("Token").fill(LEAD)
    press(page, "Enter")
    expect(page.locator("#paste")).to_be_focused()
    assert [cookie["path"] for cookie in page.context.cookies()] == [PREFIX]
    paste(page, QUESTION)
    button(page, "Draft").click()
    expect(page.locator(".suggestion .wording").first).to_be_visible()
    expect(page.locator(".draft .main .wording").first).to_be_visible()
    button(page, "New").click()

    page.get_by_role("link", name="Set-up").click()
    sites = page.get_by_label("Sites that may frame")
    expect(sites).to_have_value(re.compile("localhost"))
    sites.fill("HTTPS://Desk.example.com/\n")
    button(page, "Save sites").click()
    expect(page.locator("#framing-note")).to_contain_text("1 site")
    assert workspace.rules.show().frame_origins == ("https://desk.example.com",)
    links = page.locator("a[download]").evaluate_all("all => all.map(({ href }) => href)")
    assert links.count(f"{base}/extension.zip") == 2
    assert all(link.startswith(f"{base}/") for link in links)
    button(page, "Sign out").click()
    expect(page).to_have_url(f"{base}/sign-in")
    assert page.context.cookies() == []


def test_a_desk_shows_a_conversation_takes_a_suggestion_and_says_what_was_sent(
    page, server, base, desk
):
    panel = framed(page, desk, f"{base}/panel")
    assert heard(page, 1) == {"rejoinder": "ready"}
    show(page, f"<p>{QUESTION}</p>", format="html")
    with page.expect_request("**/v1/suggest") as asked:
        sign_in(panel, server, "Noor")
    assert asked.value.post_data_json["messages"] == [{"role": "customer", "text": QUESTION}]
    expect(panel.locator("#panel-note")).to_have_text("Read from the page")
    second = panel.locator(".suggestion .wording").nth(1).text_content()
    assert panel.locator("html").evaluate("html => html.scrollWidth") <= 340
    tell(page, "pick", index=1)
    assert {"rejoinder": "insert", "id": "7", "text": second}.items() < heard(page, 2).items()
    tell(page, "typed", text=f"{second} [code]")
    expect(panel.locator("#reply-reminder")).to_contain_text(re.compile(r"Still to fill.*\[code]"))

    panel = framed(page, desk, f"{base}/panel")  # The desk loses the reply in a reload.
    heard(page, 1)
    show(page)
    button(panel, "Put it back").click()
    assert heard(page, 2)["text"] == f"{second} [code]"
    tell(page, "typed", text=f"{second} Sorry!")
    tell(page, "typed", text="")  # The desk empties its box first.
    tell(page, "sent", text=f"{second} Sorry!")
    assert recorded(page, 1) == [("edited", f"{second} Sorry!")]

    page.refusals.add(f"{PREFIX}/v1/")
    page.route("**/v1/suggest*", lambda route: route.abort())
    show(page, id=8)
    expect(panel.locator("#silence")).to_contain_text("cannot be reached")
    page.unroute("**/v1/suggest*")
    server.client.delete("/v1/tokens/Noor").raise_for_status()
    button(panel, "Try again").click()
    expect(panel.get_by_text("That token is not valid")).to_be_visible()


def test_only_named_origins_may_frame_it_and_none_until_a_lead_says(
    browser, server, base, desk, zendesk_app, workspace
):
    workspace.rules.set(frame_origins=[])
    for path in "/panel", "/console/0/frame/main.js":
        assert server.client.get(path, headers={"Authorization": ""}).status_code == 401
    assert "name one in Set-up" in server.client.get("/panel").json()["error"]

    workspace.rules.allow_framing(desk)  # Zendesk's apps have an origin of their own.
    with browser.new_context() as visit:
        page = visit.new_page()
        with page.expect_console_message(lambda said: "frame-ancestors" in said.text):
            app = framed(page, desk, zendesk_app[1])
        expect(app.get_by_role("alert")).to_contain_text(zendesk_app[0])
        expect(app.get_by_role("alert")).to_contain_text("https://shop.zendesk.com")


class Zendesk:
    """The app in a ticket's sidebar, with an agent signed in."""

    def __init__(self, page, server, desk, app, name):
        self.app = framed(page, desk, app)
        self.panel = self.app.frame_locator("iframe")
        sign_in(self.panel, server, name)
        expect(self.panel.locator("#silence")).to_contain_text("Nothing to answer yet")

    def do(self, script, *given):
        return self.app.locator("body").evaluate(f"(_, given) => desk.{script}", given)

    def holds(self, html):
        eventually(lambda: self.do("html()") == html, 30)


@pytest.fixture
def zendesk(page, server, desk, zendesk_app, request):
    ticket = Zendesk(page, server, desk, zendesk_app[1], request.node.name[:50])
    yield ticket
    assert set(ticket.do("calls")) <= {"resize", "ticket.editor.insert", "comment.text"}


def test_zendesk_gets_escaped_html_and_a_submitted_reply_is_recorded_once(page, zendesk):
    answer(page, STEPS)
    zendesk.do("add('agent', 'A VIP', { channel: 'internal' })")
    zendesk.do("add('trigger', 'We have your request')")
    with page.expect_request(lambda r: "suggest" in r.url and QUESTION in r.post_data) as asked:
        zendesk.do("add('end-user', given[0])", f"<p>{QUESTION}</p>{MARKUP}")
    request = asked.value.post_data_json
    wanted = {"id": "7", "subject": "My order", "inbox": "Care", "team_id": "3"}
    assert wanted.items() < request.items()
    assert [each["role"] for each in request["messages"]] == ["note", "bot", "customer"]
    assert request["messages"][-1]["text"] == f"{QUESTION}\n\nbold"

    zendesk.panel.locator(".suggestion .main").click()
    link = "https://example.com/a?b&amp;c"
    zendesk.holds(
        f'<p>Hi &lt;b&gt;Ana&lt;/b&gt;,<br>see <a href="{link}">{link}</a>.</p>'
        "<ol><li>Unplug it</li><li>Wait</li></ol><ul><li>Thanks</li></ul>"
    )
    zendesk.do("submit(false)")
    zendesk.do("submit()")
    assert recorded(page, 1) == [("used", STEPS.replace("* ", "- "))]
    assert page.feedback[0]["messages"] == request["messages"]

    zendesk.do("data['comment.type'] = 'internalNote'")
    zendesk.do("type('<p>Only for us</p>')")
    zendesk.do("submit()")
    zendesk.do("add('agent', 'From a colleague', { id: 10 })")
    zendesk.do("add('agent', 'Is 1 < 2?', { channel: 'chat', contentType: 'text/plain' })")
    assert recorded(page, 2)[1:] == [("shown", "Is 1 < 2?")]


def test_zendesk_keeps_the_agents_own_words_and_says_when_it_refuses(page, zendesk):
    answer(page, "Please restart it.")
    zendesk.do("add('end-user', 'It broke')")
    zendesk.do("type('<p><i>Please</i>&nbsp;</p>')")
    expect(zendesk.panel.locator(".suggestion .typed")).to_have_text("Please")
    zendesk.panel.locator(".suggestion .main").click()
    zendesk.holds("<p><i>Please</i>&nbsp;restart it.</p>")

    zendesk.do("type('<p>Hm</p>')")
    drafts = HeldDrafts(zendesk.panel)
    button(zendesk.panel, "Draft").click()
    drafts.answer("It comes today.\n\nTom", unsupported=["It comes today."])
    zendesk.panel.locator(".draft .main").click()
    zendesk.holds("<p>It comes today.</p><p>Tom</p>")
    expect(zendesk.panel.locator("#unsupported")).to_contain_text("It comes today.")
    button(zendesk.panel, "Undo").click()
    zendesk.holds("Hm")

    button(zendesk.panel, "Draft").click()
    drafts.answer("Use [code].")
    zendesk.panel.locator(".draft .main").click()
    zendesk.holds("Use [code].")
    zendesk.do("type('Use [code] [today].')")
    for _ in "a double", "click":
        assert zendesk.do("save(0)").startswith("Still to fill: [code].")
    assert zendesk.do("save(5000)") is True

    zendesk.do("type('')")
    zendesk.do("refusal = 'The editor is closed.'")
    zendesk.panel.locator(f"{SETTLED} .suggestion .main").click()
    expect(zendesk.app.get_by_role("alert")).to_contain_text("The editor is closed.")


def test_the_client_runs_where_there_is_no_page(page, base):
    script = """async (token) => {
      const { createClient } = await import("./client.js");
      const feedback = await import("./feedback.js");
      const base = new URL("../../..", location);
      const client = createClient({ base, token: async () => token });
      const request = { messages: [{ role: "customer", text: "Where is my parcel?" }] };
      const { suggestions } = await client.suggest(request);
      const turn = feedback.newTurn();
      feedback.saw(turn, request, suggestions);
      feedback.chose(turn, suggestions[0]);
      const records = feedback.sent(JSON.parse(JSON.stringify(turn)), request, suggestions[0].text);
      token = "revoked";
      const { status, message } = await client.me().catch((error) => error);
      return [records.map(({ outcome }) => outcome), status, message.includes("revoked")];
    }"""
    page.goto(f"{base}/panel")
    with page.expect_worker() as started:
        page.evaluate(
            "window.worker = new Worker('console/0/client/client.js', { type: 'module' })"
        )
    assert started.value.evaluate(script, LEAD) == [["shown", "used"], 401, True]
