"""Reading the panel's list, on a page or in a frame."""

from playwright.sync_api import expect

SETTLED = ".rejoinder:not(:has(#help-list[aria-busy]))"
OFFERED = f"{SETTLED} .suggestion .wording"


def settle(page):
    expect(page.locator(SETTLED)).to_have_count(1)


def offered(page):
    """Wait for the suggestions or completions, and return their texts."""
    expect(page.locator(OFFERED).first).to_be_visible()
    return page.locator(OFFERED).all_text_contents()


def suggest(page, *texts, confidence=0.9, **fields):
    """Answer for the server, whatever is asked."""
    usual = {"confidence": confidence, "check": False}
    found = [{"id": f"r{n}", "text": text} | usual | fields for n, text in enumerate(texts, 1)]
    page.route("**/v1/suggest*", lambda route: route.fulfill(json={"suggestions": found}))


def find_nothing(page):
    """Leave the list to the suggestions."""
    page.route("**/v1/answers", lambda route: route.fulfill(json={"tickets": [], "articles": []}))
