"""The console in real Chromium. Every test also fails on a page error or an outside request."""

import re
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

MARKUP = '<img src=x onerror="window.ran=1"><b>bold</b>'
JOB_MILLISECONDS = 180_000
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]

expect.set_options(timeout=30_000)


@contextmanager
def chromium(*flags):
    # The headless shell needs half the CPU of the whole browser.
    names = "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip("The console's tests need Chromium on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*_FLAGS, *flags])


@contextmanager
def tab(browser, url, beside=(), **options):
    """A browser with no history, at `url`. Refusals that a test provokes go in `page.refusals`.

    `beside` has other origins that it may visit.
    """
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(base_url=url, permissions=permissions, **options) as context:
        page, faults = context.new_page(), []
        page.refusals = set()

        def logged(message):
            path = urlsplit(message.location["url"]).path
            is_provoked = "Failed to load" in message.text and path.startswith(tuple(page.refusals))
            if message.type == "error" and not is_provoked:
                faults.append(f"{path}: {message.text}")

        def refuse(route):
            faults.append(f"A request went to {route.request.url}")
            route.abort()

        # This also keeps intercepting on from the start. Chromium starts and stops it a moment
        # after `route` and `unroute` return, so a request could slip past or hang.
        allowed = "|".join(re.escape(f"{each}/") for each in (url, *beside))
        context.route(re.compile(f"^(?!{allowed})"), refuse)
        page.on("console", logged)
        page.on("pageerror", lambda error: faults.append(error.stack))
        yield page
        assert faults == []
        assert page.locator("img[src=x], b").count() == 0


def sign_in(page, token):
    page.goto("/")
    page.get_by_label("Token").fill(token)
    press(page, "Enter")


def module(page, name):
    """A handle to one of the modules that the console's page has loaded."""
    script = "name => import(new URL(name, document.querySelector('script[type=module]').src))"
    return page.evaluate_handle(script, name)


def selection(page):
    return page.evaluate("draft.value.slice(draft.selectionStart, draft.selectionEnd)")


def paste(page, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("ControlOrMeta+v")
    expect(page.locator("#paste[aria-busy]")).to_have_count(0)  # The server reads it.


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def upload(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
