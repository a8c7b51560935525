"""Use and typing saved, on the Report page."""

from playwright.sync_api import expect
from support.browsing import MARKUP, button, tab
from support.helpers import chat
from support.serving import serving

from rejoinder.formats.usage import usage_csv

WRAP = "Gift wrapping costs nothing: tick the box."


def test_a_lead_sees_and_downloads_a_periods_use_before_any_report(browser, empty):
    with serving(empty) as server, tab(browser, server.url) as page:
        page.refusals |= {"/v1/report", "/v1/usage"}
        page.goto("/#report")
        note, agents = page.locator("#usage-note"), page.locator("#usage-agents tbody tr")
        expect(note).to_contain_text("No reply was recorded in this period.")

        key = empty.templates.add(WRAP, title=MARKUP).id
        used = chat("Do you wrap gifts?") | {"outcome": "used", "suggestion": key}
        empty.feedback(*(used | {"agent": name} for name in [MARKUP, MARKUP, *"ABCDEFGHIJ"]))
        page.get_by_label("Period").select_option("All time")
        expect(note).to_contain_text("100% of the typing was saved: 504 characters.")
        expect(agents.first.locator("bdi, td")).to_have_text([MARKUP, "2", "2", "84", "100%"])
        cells = page.locator("#usage-templates tbody :is(th, td)")
        expect(cells).to_have_text([MARKUP, "0", "12", "12", "0", "504"])
        expect(agents).to_have_count(10)
        button(page, "Show all 11 agents").click()
        expect(agents).to_have_count(11)

        page.get_by_label("First day").fill("2020-01-02")
        link = page.get_by_role("link", name="Download CSV of agents")
        expect(link).to_have_attribute("href", f"{server.url}/v1/usage/agents.csv?since=2020-01-02")
        with page.expect_download() as download:
            link.click()
        assert download.value.suggested_filename == "usage_agents_2020-01-02.csv"
        assert download.value.path().read_bytes() == usage_csv(empty.usage(), "agents")

        page.get_by_label("Last day").fill("2020-01-01")
        expect(note).to_contain_text("is after the last")
        expect(agents).to_have_count(0)
