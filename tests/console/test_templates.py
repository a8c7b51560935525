"""The Templates page."""

import json

import pytest
from playwright.sync_api import expect
from support.browsing import MARKUP, button, press, tab, upload
from support.serving import copied, serving

POLLS = "**/v1/templates/versions*"


@pytest.fixture(scope="module")
def workspace(browser, shop, tmp_path_factory):
    copy = copied(shop, tmp_path_factory.mktemp("templates"))
    copy.templates.mine(proposals=0)
    return copy


@pytest.fixture(scope="module")
def server(workspace):
    with serving(workspace) as served:
        yield served


@pytest.fixture
def page(browser, server):
    with tab(browser, server.url) as opened:
        opened.goto("/#templates")
        expect(opened.locator("#queue")).to_be_focused()
        yield opened


@pytest.fixture
def stale_page(browser, server):
    """The page, which hears no news of other leads until `POLLS` is unrouted."""
    with tab(browser, server.url) as opened:
        opened.route(POLLS, lambda route: route.fulfill(json={"revision": 0, "versions": None}))
        opened.goto("/#templates")
        expect(opened.locator("#queue")).to_be_focused()
        yield opened


@pytest.fixture
def queue(workspace):
    waiting = workspace.templates.list(state="unreviewed")
    return sorted(waiting, key=lambda template: -template.count * len(template.text))


def states(page, workspace, templates):
    expect(page.locator("body[data-saving]")).to_have_count(0)
    return [workspace.templates.show(template.id).state for template in templates]


def expect_selected(page, text):
    expect(page.locator(".template-text")).to_have_text(text)


def test_the_queue_starts_with_what_saves_most_typing(page, queue):
    rows = page.locator("#queue .row-text").all_text_contents()
    assert [row[:100] for row in rows[:30]] == [template.text[:100] for template in queue[:30]]
    expect(page.locator(".figures dd").first).to_have_text(str(queue[0].count))
    expect(page.locator(".example .message.is-agent")).to_have_count(len(queue[0].usage.examples))
    press(page, "End", "k")
    expect_selected(page, queue[-2].text)


def test_decisions_take_one_key_each_and_do_not_wait_for_the_server(page, workspace, queue):
    page.evaluate("""() => {
        const real = fetch, gate = new Promise((release) => (window.release = release));
        window.fetch = (...given) => gate.then(() => real(...given));
    }""")
    press(page, "a", "b", "j", "a", "b", "u")
    expect_selected(page, queue[4].text)
    assert workspace.templates.show(queue[0].id).state == "unreviewed"
    page.evaluate("release()")
    decided = ["approved", "blocked", "unreviewed", "approved", "unreviewed"]
    assert states(page, workspace, queue[:5]) == decided

    page.locator("#states").get_by_role("button", name="Blocked").click()
    expect_selected(page, queue[1].text)
    press(page, "r")
    expect(page.locator("#queue-note")).to_contain_text("Nothing is blocked")
    assert states(page, workspace, [queue[1]]) == ["unreviewed"]


def test_a_decision_that_cannot_be_saved_comes_back_and_its_error_stays(page, workspace, queue):
    page.refusals.add("/v1/templates/")
    page.route(first := f"**/v1/templates/{queue[0].id}?*", lambda route: route.abort())
    press(page, "a")
    expect(page.locator("#queue li").first).to_have_id(f"template-{queue[0].id}")
    expect(button(page, "Undo")).to_be_disabled()
    press(page, "b")
    assert states(page, workspace, queue[:2]) == ["unreviewed", "blocked"]
    expect(page.locator("#save-failures")).to_contain_text(f"“{queue[0].title}” was not saved")
    page.unroute(first)
    button(page, "Try again").click()
    expect(page.locator("#save-failures")).to_be_empty()
    assert states(page, workspace, queue[:2]) == ["approved", "blocked"]

    # Several changes fail in a row, and the queue is left as it is stored.
    page.route("**/v1/templates/**", lambda route: route.abort())
    page.evaluate(
        "for (const id of ['approve', 'undo', 'undo']) document.getElementById(id).click()"
    )
    expect(page.locator("#save-failures")).to_contain_text("Nothing was undone")
    states(page, workspace, [])
    expect(page.locator("#queue li").first).to_have_id(f"template-{queue[2].id}")

    # Only the answer is lost, which the page finds out.
    page.unroute("**/v1/templates/**")
    page.route(f"**/{queue[2].id}?*", lambda route: (route.fetch(), route.abort()))
    page.locator("#queue li").first.click()
    press(page, "b")
    expect(page.locator("#toast")).to_contain_text("was not saved")
    expect(page.locator("#save-failures")).not_to_contain_text(queue[2].title)


def test_a_double_click_or_a_stray_enter_approves_nothing_unread(page, workspace, queue):
    button(page, "Approve").dblclick()
    press(page, "Enter", "Space", "b")
    assert states(page, workspace, queue[:3]) == ["approved", "blocked", "unreviewed"]

    page.evaluate("id => (location.hash = `templates/${id}`)", queue[1].id)
    expect_selected(page, queue[1].text)
    press(page, "e")
    page.get_by_label("Tags").fill("old")
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda question: question.dismiss())
        press(page, "Escape")
    assert "Discard" in asked.value.message
    page.get_by_label("Tags").press("Enter")
    expect(page.locator("#template")).to_contain_text("Tags: old")
    assert states(page, workspace, queue[1:2]) == ["blocked"]


def test_two_leads_never_overwrite_each_other_unseen(stale_page, workspace, queue):
    page = stale_page
    page.refusals.add("/v1/templates/")
    other, ids = workspace.templates, [template.id for template in queue]
    other.block(*ids[:2], by="Bo")
    press(page, "a", "a", "a")
    assert states(page, workspace, queue[:3]) == ["blocked", "blocked", "approved"]
    expect(page.locator("#save-failures .note")).to_contain_text(["Bo changed"] * 2)

    other.edit(ids[3], text="Bo's own words.", by="Bo")
    page.unroute(POLLS)
    expect(page.locator("#meanwhile")).to_contain_text("Changed by Bo")
    expect(page.locator(f"#template-{ids[0]}, #template-{ids[1]}")).to_have_count(0)
    expect_selected(page, "Bo's own words.")
    press(page, "a")
    assert states(page, workspace, queue[3:4]) == ["unreviewed"]

    button(page, "I have read it").click()
    press(page, "e")
    editor = page.get_by_role("dialog")
    editor.get_by_label("Text").fill("My own words.")
    other.edit(ids[3], text="Bo's later words.", tags=["bo"], by="Bo")
    press(page, "ControlOrMeta+Enter")
    expect(page.locator("#editor-note")).to_contain_text("Their text: Bo's later words.")
    expect(editor.get_by_label("Text")).to_have_value("My own words.")
    press(page, "ControlOrMeta+Enter")
    expect(editor).to_be_hidden()
    mine = other.show(ids[3])
    assert (mine.title, mine.state, mine.tags) == ("My own words", "approved", ("bo",))


def test_an_edit_approves_and_moves_on_and_it_or_an_addition_is_undone(page, workspace, queue):
    press(page, "e")
    editor = page.get_by_role("dialog")
    editor.get_by_label("Text").fill("Always a pleasure, [first name].")
    editor.get_by_label("Title").fill("Pleasure")
    editor.get_by_label("Tags").fill("closing, warm")
    editor.get_by_label("Only in inboxes").fill("Shop")
    press(page, "ControlOrMeta+Enter")
    expect_selected(page, queue[1].text)
    new = workspace.templates.show(queue[0].id)
    assert (new.text, new.title) == ("Always a pleasure, [first name].", "Pleasure")
    assert (new.state, new.tags, new.scope.inboxes) == ("approved", ("closing", "warm"), ("Shop",))
    press(page, "u")
    assert states(page, workspace, [new]) == ["unreviewed"]
    old = workspace.templates.show(new.id)
    assert (old.wordings, old.version) == ((queue[0].text,), queue[0].version)

    press(page, "b")
    page.evaluate("location.hash = 'templates/new?title=Tents+%26+pegs'")
    expect(editor.get_by_label("Title")).to_have_value("Tents & pegs")
    editor.get_by_label("Text").fill("Pegs come with every tent.")
    button(page, "Save").click()
    expect_selected(page, "Pegs come with every tent.")
    expect(page.locator(".figures dt")).to_have_text(["Times sent", "Characters saved"])
    press(page, "u")
    assert states(page, workspace, [old]) == ["blocked"]
    assert not workspace.templates.list(search="Pegs come with every tent")


def test_an_added_template_is_found_by_search_and_its_markup_stays_text(page, workspace):
    press(page, "n")
    page.keyboard.insert_text(f"Café {MARKUP}")
    page.get_by_role("dialog").get_by_label("Title").fill(MARKUP)
    button(page, "Save").click()
    expect_selected(page, f"Café {MARKUP}")
    expect(page.locator("#template h2")).to_have_text(MARKUP)
    press(page, "/")
    page.keyboard.type("bold cafe")  # Its letters are no shortcuts here.
    expect(page.locator("#queue li")).to_have_count(1)
    press(page, "Enter", "a")
    expect(page.locator("#toast")).to_have_text(f"Approved: {MARKUP}")
    expect(page.locator("#queue-note")).to_contain_text("No template matches")
    assert states(page, workspace, workspace.templates.list(search="Café")) == ["approved"]

    page.refusals.add("/v1/templates")
    press(page, "n")
    page.keyboard.insert_text(f"Café {MARKUP}")
    button(page, "Save").click()
    expect(page.locator("#editor-note")).to_contain_text("has or had this wording")


def test_macros_are_previewed_imported_and_exported(page, workspace):
    macro = "We are closed on public holidays."
    button(page, "Import").click()
    page.get_by_label("Approve them at once").check()
    file = upload("macros.csv", f"title,text\nHolidays,{macro}\n")
    page.get_by_label("File of macros").set_input_files(file)
    expect(page.locator("#macros-note")).to_contain_text("1 macro: 1 new")
    assert not workspace.templates.list(search=macro)
    button(page, "Import macros").click()
    expect(page.locator("#toast")).to_contain_text("Imported 1 macro")

    button(page, "Export").click()
    page.get_by_role("dialog").get_by_label("Format").select_option("json")
    page.get_by_label("Which").select_option("approved")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    exported = download.value.path().read_text()
    assert macro in exported
    assert json.loads(exported) == json.loads(workspace.templates.export("json", state="approved"))


def test_a_template_that_a_macro_covers_says_so(page, workspace, queue):
    # Mining leaves alone any that an earlier test has changed.
    long = next(template for template in queue if len(template.text) > 100 and not template.changed)
    macro = workspace.templates.add(f"{long.text} Thanks!", title="The old macro")
    covered = next(t for t in workspace.templates.mine(proposals=0) if t.covered_by == macro.id)
    page.reload()
    page.get_by_label("Search templates").fill(covered.title)
    page.locator(f"#template-{covered.id}").get_by_text("Covered by a macro").click()
    expect(page.locator("#template")).to_contain_text("Covered by a macro: The old macro")


def test_rules_are_set_and_lifted(page, workspace):
    typed, phrases = f'{MARKUP}, "no, never", $1,000', (MARKUP, "no, never", "$1,000")
    button(page, "Rules").click()
    page.get_by_label("Suggest only approved templates").check()
    page.get_by_label("Phrase", exact=True).fill(typed)
    press(page, "Enter")
    expect(page.locator("#phrases p")).to_have_text(phrases)
    page.get_by_label("Topic", exact=True).fill("Allergies")
    page.get_by_label("Response").select_option(index=1)
    page.get_by_label("How customers put it").fill(typed)
    press(page, "Enter")
    expect(page.locator("#topics")).to_contain_text("Allergies offers only")
    button(page, "Change Allergies").click()
    page.get_by_label("Response").select_option(label="Stay silent")
    button(page, "Save topic").click()
    expect(page.locator("#topics")).to_contain_text("Allergies stays silent")
    page.get_by_text("4 phrases").click()
    button(page, "Remove Allergies from Allergies").click()
    expect(page.get_by_text("3 phrases")).to_be_visible()
    rules = workspace.rules.show()
    assert (rules.approved_only, rules.blocked_phrases) == (True, phrases)
    assert [(topic.phrases, topic.escalation) for topic in rules.stop_topics] == [(phrases, None)]

    page.on("dialog", lambda question: question.accept())
    for name in *phrases, "Allergies":
        button(page, f"Remove {name}").click()
        expect(button(page, f"Remove {name}")).to_have_count(0)
    rules = workspace.rules.show()
    assert (rules.blocked_phrases, rules.stop_topics) == ((), ())
    press(page, "Escape", "j")
    expect(page.locator("#why-silent")).to_contain_text("Only approved templates are suggested")


def test_a_rule_changed_from_a_stale_view_is_refused_and_stays_typed(stale_page, workspace):
    page = stale_page
    page.refusals.add("/v1/rules")
    button(page, "Rules").click()
    expect(page.get_by_label("Customers that a wording must have gone to")).to_have_value("3")
    workspace.rules.block("Bo's phrase", by="Bo")
    page.get_by_label("Phrase", exact=True).fill("my phrase")
    press(page, "Enter")
    expect(page.locator("#rules-note")).to_contain_text("Bo changed the rules")
    expect(page.locator("#phrases p")).to_have_text(["Bo's phrase"])
    press(page, "Enter")
    expect(page.locator("#phrases p")).to_have_text(["Bo's phrase", "my phrase"])
    expect(page.locator("#rules-note")).to_be_empty()


def test_a_list_in_set_up_replaces_no_other_leads_unseen(page, workspace):
    page.get_by_role("link", name="Set-up").click()
    expect(page.locator("#sharing [value=none]")).to_be_checked()
    workspace.rules.open_inbox("Shop")
    page.locator("#sharing [value=all]").check()
    for note, inboxes in ("these inboxes: Shop", ("Shop",)), ("Saved", ("*",)):
        page.locator("#sharing button").click()
        expect(page.locator("#sharing-note")).to_contain_text(note)
        assert workspace.rules.show().open_inboxes == inboxes


def test_the_privacy_rules_are_set(page, workspace):
    button(page, "Rules").click()
    customers = page.get_by_label("Customers that a wording must have gone to")
    expect(customers).to_have_value("3")
    customers.fill("5")
    with page.expect_response("**/v1/rules?*"):
        press(page, "Enter")
    for count, term in enumerate([MARKUP, "help.example.com"], 1):
        page.get_by_label("Term or domain").fill(term)
        press(page, "Enter")
        expect(page.locator("#public-terms li")).to_have_count(count)
    button(page, f"Remove {MARKUP}").click()
    expect(page.locator("#public-terms p")).to_have_text(["help.example.com"])
    rules = workspace.rules.show()
    assert (rules.min_customers, rules.never_personal) == (5, ("help.example.com",))
