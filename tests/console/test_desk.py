"""Connecting a help desk in Set-up, and seeing how current the model is."""

import time

from playwright.sync_api import expect
from support.browsing import JOB_MILLISECONDS, button, tab
from support.fake_desks import FakeZammad
from support.helpers import chat
from support.serving import copied, serving


def test_a_lead_connects_a_desk_and_sees_what_the_server_then_does(
    browser, shop, tmp_path, monkeypatch
):
    workspace = copied(shop, tmp_path)
    with FakeZammad() as fake:
        for name, value in (fake.credentials() | {"ZAMMAD_URL": fake.url}).items():
            monkeypatch.setenv(name, value)
        fake.now = lambda: time.time() - 3600
        fake.add_ticket("My zeppelin will not inflate.", "Open the helium valve under the gondola.")
        with serving(workspace) as server, tab(browser, server.url) as page:
            page.refusals.add("/v1/desk")
            page.goto("/#setup")
            desk, train = page.locator("#desk-step"), page.locator("#train-step")
            expect(train).to_contain_class("is-done")
            expect(train).to_contain_text("Nothing has come since it was trained.")
            workspace.conversations.add(chat("Hello?", id="late"))
            page.reload()
            expect(train).to_contain_text("Yet to learn: 1 new or changed conversation.")
            expect(train).not_to_contain_class("is-done")

            expect(desk.locator(".badge")).to_have_text(["Set", "Set"])
            desk.get_by_role("combobox", name="Help desk").select_option("Freshdesk")
            expect(desk.locator(".badge")).to_have_text(["Not set", "Not set"])
            button(page, "Check the connection").click()
            expect(desk.locator(".is-error")).to_contain_text("$FRESHDESK_URL and $FRESHDESK_API")
            elsewhere = {"desk": "zammad", "url": fake.url}
            assert server.client.post("/v1/desk", json=elsewhere).status_code == 400
            assert not fake.calls

            desk.get_by_role("combobox", name="Help desk").select_option("Zammad")
            button(page, "Connect").click()
            expect(desk).to_contain_text(f"Last pulled from {fake.url}", timeout=JOB_MILLISECONDS)
            found = server.client.post("/v1/search", json={"words": "zeppelin helium"}).json()
            assert "helium valve" in found["tickets"][0]["text"]
            expect(train).to_contain_text("waits until there is enough to learn")

            fake.fail(401, times=9, body={"error": f"{fake.token} has expired"})
            button(page, "Pull now").click()
            failed = page.locator("#pull-problems .is-error")
            expect(failed).to_contain_text("$ZAMMAD_TOKEN", timeout=JOB_MILLISECONDS)
            page.reload()
            expect(failed).to_contain_text("The last pull failed")
            expect(page.locator("nav .is-failing")).to_be_visible()
            assert fake.token not in page.content() + server.log
            page.set_viewport_size({"width": 340, "height": 700})
            assert page.evaluate("document.documentElement.scrollWidth") <= 340

            desk.get_by_text("Change the schedule").click()
            desk.get_by_role("combobox", name="Retrain").select_option("Never")
            desk.get_by_role("button", name="Save").click()
            expect(train).to_contain_text("Scheduled training is turned off.")
            assert workspace.status().schedule.pull_minutes == 5
            page.once("dialog", lambda question: question.accept())
            button(page, "Disconnect").click()
            expect(button(page, "Connect")).to_be_visible()
            assert workspace.status().schedule is None
