"""The Set-up and Report pages, from an empty folder."""

import csv
import io
import json

import pytest
from playwright.sync_api import expect
from support.browsing import (
    JOB_MILLISECONDS,
    MARKUP,
    button,
    clipboard,
    press,
    tab,
    upload,
)
from support.helpers import chat
from support.serving import serving

from rejoinder.core.conversation import Conversation
from rejoinder.sample import invent_history
from rejoinder.store import conversations as stored

HISTORY = invent_history(50)


@pytest.fixture
def page(browser, empty):
    with serving(empty) as server, tab(browser, server.url) as opened:
        opened.goto("/")
        expect(opened.get_by_role("heading", name="Set-up")).to_be_visible()
        yield opened


def table_without_roles():
    """Only the domain of an address tells the agents from the customers."""
    rows, domains = io.StringIO(), {"agent": "shop.example", "customer": "home.example"}
    writer = csv.writer(rows)
    writer.writerow(["ticket", "author", "email", "time", "Said"])
    for conversation in HISTORY:
        for m in (m for m in conversation["messages"] if m["role"] in domains):
            name = MARKUP if m["author"] == "Tom Bell" else m["author"]
            address = f"{m['author'].replace(' ', '.')}@{domains[m['role']]}"
            writer.writerow([f"t{conversation['id'][-3:]}", name, address, m["time"], m["text"]])
    return rows.getvalue()


def drop(page, name, text, target="#drop"):
    data = page.evaluate_handle(
        """([name, text]) => {
            const data = new DataTransfer();
            data.items.add(new File([text], name));
            return data;
        }""",
        [name, text],
    )
    page.dispatch_event(target, "drop", {"dataTransfer": data})


def expect_finished(locator, text):
    expect(locator).to_contain_text(text, timeout=JOB_MILLISECONDS)


def expect_to_fit_a_side_panel(page):
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_a_lead_goes_from_an_empty_folder_to_a_report_without_a_terminal(page, empty):
    page.refusals |= {"/v1/import", "/v1/report"}
    expect(button(page, "Train")).to_be_disabled()
    drop(page, f"{MARKUP}.csv", table_without_roles())
    expect(page.locator("#preview .is-error")).to_contain_text("“Columns and roles” (text=COLUMN)")
    expect(page.locator("#preview")).not_to_contain_text("--")
    expect(page.locator(".file-name")).to_have_text(f"{MARKUP}.csv")
    expect(button(page, "Import")).to_be_disabled()
    page.get_by_label("Columns and roles").fill("text=Said")
    page.get_by_label("Agents").fill("shop.example")
    button(page, "Preview again").click()
    expect(page.locator("#preview")).to_contain_text("50 conversations: 50 new")
    assert MARKUP in page.locator(".agents p").all_text_contents()
    assert not list(empty.export())
    expect_to_fit_a_side_panel(page)
    button(page, "Import").click()

    expect(button(page, "Train")).to_be_focused()
    assert len(list(empty.export())) == 50
    with page.expect_response("**/v1/train"):
        press(page, "Enter")
    page.reload()
    expect(page.get_by_role("progressbar", name="Training")).to_be_visible()
    expect_finished(page.locator("#train-step"), "Trained on 50 conversations")
    assert empty.suggest("Where is my parcel?", always=True)

    page.locator("#mine-step").get_by_role("button").click()
    expect_finished(page.locator("#mine-step"), "Mining has finished")
    found, proposed = (len(empty.templates.list(state=s)) for s in ("unreviewed", "proposed"))
    expect(page.locator("#mine-step")).to_contain_text(f"{found} templates and {proposed} proposal")
    page.get_by_role("link", name="Review them").click()
    expect(page.locator("#review-progress")).to_contain_text(f"0 of {found + proposed}")
    expect_to_fit_a_side_panel(page)

    press(page, "g", "p")
    button(page, "Make the report").click()
    expect(page.get_by_role("progressbar", name="Making the report")).to_be_visible()
    expect_finished(page.locator("#report-body"), "Use this threshold")
    expect_to_fit_a_side_panel(page)
    page.locator("#threshold").fill("0.3")
    button(page, "Use this threshold").click()
    expect(page.locator("#toast")).to_contain_text("Saved")
    assert empty.rules.show().least_confidence == 0.3
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert 'class="report"' in download.value.path().read_text()


def test_an_empty_workspace_says_what_is_missing(page):
    page.refusals |= {"/v1/import", "/v1/suggest", "/v1/templates/mine"}
    page.set_input_files("#export-file", upload("empty.csv", ""))
    expect(page.locator("#preview .is-error")).to_contain_text("empty")
    page.get_by_role("link", name="Reply").click()
    page.get_by_label("Paste a conversation").fill("Where is my parcel?")
    expect(page.locator("#silence")).to_contain_text("Not trained yet")
    page.get_by_role("link", name="Templates").click()
    button(page, "Mine templates").click()
    error = page.locator("#templates-page .is-error")
    expect_finished(error, "model yet")
    expect(error).not_to_contain_text("rejoinder")
    with page.expect_request("**/v1/train"):
        error.get_by_role("link", name="Train").click()
    step = page.locator("#train-step")
    expect_finished(step, "no conversations")
    step.get_by_role("link", name="Import conversations").click()
    expect(page.locator("#import-step")).to_be_in_viewport()


def test_a_second_import_starts_from_the_last_settings_and_shows_changes_of_role(page, empty):
    team = [MARKUP, *(f"Agent {letter}" for letter in "ABCDEFGHI")]
    rows = io.StringIO()
    csv.writer(rows).writerow(["ticket", "author", "Said"])
    for n, agent in enumerate(team):
        csv.writer(rows).writerows([[n, f"Ana {n}", f"Is {n} late?"], [n, agent, f"{n} is sent."]])
    empty.path.parent.joinpath("a.csv").write_text(rows.getvalue())
    empty.import_files(empty.path.parent / "a.csv", agents=team, mapping={"text": "Said"})

    drop(page, "b.csv", rows.getvalue())
    expect(page.locator(".agents p")).to_have_text(team)
    agents = page.locator("#import-options").get_by_label("Agents")
    expect(agents).to_have_value("\n".join(team))
    expect(page.get_by_label("Columns and roles")).to_have_value("text=Said")
    agents.fill("\n".join(team[1:]))
    button(page, "Preview again").click()
    changes = page.get_by_role("list", name="Changes of role")
    expect(changes).to_have_text(f"{MARKUP}: 1 message, from Agent to Customer")
    button(page, "Keep them as agents").click()
    expect(page.locator("#preview")).to_contain_text("10 unchanged")
    expect(changes).to_have_count(0)

    page.refusals.add("/v1/import")
    button(page, "Clear them").click()
    expect(page.locator("#preview .is-error")).to_contain_text("no header")


def test_the_first_token_turns_sign_in_on_and_leaves_the_lead_a_way_in(page, empty):
    page.locator("#new-token").get_by_label("Name").fill(MARKUP)
    press(page, "Enter")
    expect(page.locator("#token-note")).to_contain_text(f"Give this token to {MARKUP}.")
    expect(page.locator("#tokens li")).to_have_count(2)
    page.locator("#own-token").get_by_role("button").click()
    expect(page.locator("#toast")).to_have_text("Copied.")
    own = clipboard(page)

    asked = []
    page.once("dialog", lambda question: (asked.append(question.message), question.dismiss()))
    button(page, "Revoke Lead").click()
    assert "your own token" in asked[0]
    page.once("dialog", lambda question: question.accept())
    button(page, f"Revoke {MARKUP}").click()
    expect(page.locator("#tokens li")).to_have_count(1)
    assert [token.role for token in empty.tokens.list()] == ["lead"]

    button(page, "Sign out").click()
    page.get_by_label("Token", exact=True).fill(own)
    press(page, "Enter")
    expect(page.get_by_role("heading", name="Set-up")).to_be_visible()


def test_a_lead_chooses_among_namesakes_and_lifts_an_erasure(page, empty):
    def hers(contact):
        message = {"role": "customer", "text": MARKUP, "author": "Ana Ruiz", "contact": contact}
        return {"id": contact[0], "messages": [message]}

    empty.conversations.add(hers("ana@example.com"), hers("ruiz@example.org"))
    page.refusals.add("/v1/forget")
    page.locator("#erase").get_by_label("Address, id or date").fill("Ana Ruiz")
    press(page, "Enter")
    button(page, "ruiz@example.org").click()
    expect(page.locator("#erase-note li")).to_contain_text([MARKUP[:20]])
    button(page, "Erase").click()
    expect(page.locator("#erase-note")).to_contain_text("1 conversation erased")
    assert [record["id"] for record in empty.export()] == ["a"]

    page.get_by_text("See or lift what is kept out").click()
    expect(page.locator("#erasures li")).to_contain_text(["A customer"])
    page.once("dialog", lambda question: question.accept())
    button(page, "Lift erasure 1").click()
    expect(page.locator("#erasures-note")).to_contain_text("Nothing is being kept out")
    assert empty.conversations.add(hers("ruiz@example.org")).added == 1


def test_a_lead_erases_a_customer_and_another_tab_drops_her(page, empty):
    empty.conversations.add(*HISTORY[:3])
    customer = next(m["author"] for m in HISTORY[0]["messages"] if m["role"] == "customer")
    page.locator("#erase").get_by_label("Address, id or date").fill(customer)
    page.locator("#erase").get_by_role("button", name="Preview").click()
    expect(page.locator("#erase-note li")).to_contain_text([HISTORY[0]["id"]])
    assert len(list(empty.export())) == 3
    other = page.context.new_page()
    other.goto("/#reply")
    other.locator("#pick").click()
    other.locator("#picker-results button", has_text=HISTORY[0]["id"]).click()
    expect(other.locator("#reply-page")).to_contain_text(customer)
    button(page, "Erase").click()
    expect(other.locator("body")).not_to_contain_text(customer)
    expect(page.locator("#erase-note")).to_contain_text("1 conversation erased")
    assert [record["id"] for record in empty.export()] == [c["id"] for c in HISTORY[1:3]]


def test_a_help_centre_alone_serves_the_reply_page_at_once(page, empty):
    page.refusals |= {"/v1/suggest", "/v1/articles/import"}
    step = page.locator("#articles-step")
    page.get_by_label("File of articles").set_input_files(upload("empty.jsonl", ""))
    button(page, "Import articles").click()
    expect(step.locator(".is-error")).to_contain_text("empty.jsonl")

    articles = [
        {"id": "a/wash?", "title": "Washing a jacket", "text": "Wash your jacket at 30 degrees."},
        {"id": "b/c?", "title": MARKUP, "text": "Vouchers need approval.", "internal": True},
    ]
    drop(page, "help.jsonl", "\n".join(map(json.dumps, articles)), "#articles-step")
    button(page, "Import articles").click()
    expect(step.locator("[data-standing]")).to_have_text("2 articles")
    expect(page.locator("#preview")).to_be_empty()
    page.get_by_text("See or remove articles").click()
    expect_to_fit_a_side_panel(page)
    page.once("dialog", lambda question: question.accept())
    button(page, f"Remove {MARKUP}").click()
    expect(step.locator("[data-standing]")).to_have_text("1 article")
    assert [article.id for article in empty.articles.list()] == ["a/wash?"]

    page.goto("/")
    page.get_by_label("Paste a conversation").fill("How do I wash my jacket?")
    expect(page.locator("#silence")).to_contain_text("Not trained yet")
    expect(button(page, "Insert passage")).to_be_visible()
    expect(button(page, "Insert link")).to_have_count(0)
    button(page, "Insert passage").click()
    expect(page.locator("#draft")).to_have_value(articles[0]["text"])


def test_one_question_decides_whether_agents_see_past_answers(page, empty):
    question = page.get_by_role("group", name="May agents see answers from other customers")
    some = question.get_by_label("Only from these inboxes")

    def saved():
        page.locator("#sharing").get_by_role("button", name="Save").click()
        expect(page.locator("#sharing-note")).to_contain_text("Saved")
        return sorted(empty.rules.show().open_inboxes)

    empty.conversations.add(chat("Hi", "Hello", id="1"))
    page.reload()
    expect(page.locator("#import-step")).to_contain_text("1 conversation")
    expect(question.get_by_label("No", exact=True)).to_be_checked()
    expect(some).to_be_hidden()
    question.get_by_label("Yes").check()
    assert saved() == ["*"]

    empty.conversations.add(*(chat("Hi", "Hello", id=x, inbox=x) for x in (MARKUP, "Billing")))
    page.reload()
    expect(question.get_by_label("Yes")).to_be_checked()
    some.check()
    question.get_by_label(MARKUP).check()
    question.get_by_label("Tickets without an inbox").check()
    assert saved() == ["", MARKUP]
    page.reload()
    expect(question.get_by_label(MARKUP)).to_be_checked()
    expect(question.get_by_label("Billing")).not_to_be_checked()
    expect_to_fit_a_side_panel(page)
    question.get_by_label("No", exact=True).check()
    assert saved() == []


def test_too_little_history_to_suggest_or_mine_says_so_and_still_gives_past_answers(page, empty):
    empty.conversations.add(chat("My stove is broken.", "Bend the igniter wire back.", id="1"))
    page.reload()
    button(page, "Train").click()
    said = "too little history for suggestions. Past answers that it can find: 1."
    expect_finished(page.locator("#train-step"), said)
    page.locator("#mine-step").get_by_role("button").click()
    expect_finished(page.locator("#mine-step"), "too small to mine")


def test_a_lead_cleans_the_history_again(page, empty):
    expect(button(page, "Clean again")).to_be_disabled()
    signed = Conversation.from_record(chat("Late?\n-- \nAna Ruiz, Buyer", id=MARKUP))
    with empty._folder.database().writing() as connection:
        stored.save(connection, [signed])
    page.reload()
    button(page, "Clean again").click()
    outcome = page.locator("[data-job=clean]")
    expect_finished(outcome, "Changed 1 of 1 conversation. Train again")
    expect(outcome).to_contain_text(MARKUP)
    assert list(empty.export()) == [chat("Late?", id=MARKUP)]
