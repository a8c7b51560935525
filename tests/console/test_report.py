"""Acting on the report."""

from playwright.sync_api import expect
from support.browsing import MARKUP, button, module, press, tab
from support.helpers import chat, trained
from support.serving import serving

ENGRAVING = "We engrave rings within five working days, in script or block letters."
CLASP = f"Post the necklace back, and our workshop replaces the clasp free. {MARKUP}"


def test_a_lead_writes_an_article_makes_a_template_and_sees_an_erasure(browser, tmp_path):
    records = [chat("Can you engrave a ring?", ENGRAVING), chat("My necklace clasp broke", CLASP)]
    workspace = trained(tmp_path, records * 6, model="tfidf")
    workspace.evaluate("tfidf")
    with serving(workspace) as server, tab(browser, server.url) as page:
        page.refusals.add("/v1/report")
        page.goto("/#report")
        clasp, ring = (
            page.locator(".problems > li", has_text=t) for t in ("clasp broke", "a ring?")
        )
        button(clasp, "Write the article").click()
        expect(page.locator("#article-sources .thread")).to_have_count(5)
        button(page, "Add to the text").click()
        press(page, "Escape")
        button(clasp, "Write the article").click()  # The text is still there.
        button(page, "Save the article").click()
        expect(clasp.locator(".cover")).to_have_text("Article My necklace clasp broke")
        (article,) = workspace.articles.list()
        assert article.text.startswith("Post the necklace back")

        button(ring, "Make a template").click()
        expect(page.locator("#template .template-text")).to_have_text(ENGRAVING)
        (proposal,) = workspace.templates.list(state="proposed")
        page.get_by_role("link", name="Report").click()
        link = ring.get_by_role("link", name="Review and approve")
        expect(link).to_have_attribute("href", f"#templates/{proposal.id}")

        workspace.forget(conversation="c0")
        module(page, "common/erasures.js").evaluate("(all) => all.announceErasure(['c0'])")
        expect(page.locator("#report-note")).to_contain_text("No report yet")
        expect(page.locator("#report-body")).to_be_empty()
