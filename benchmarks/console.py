"""Time each console page's first data, and the report, on Thunderbird and on ten times as much.

    python benchmarks/console.py DATA [--out FOLDER] [--encoder NAME] [--only pages|report]

The larger history has ten copies of each ticket, each from other customers and with one word in
twelve left out, so that no cache of texts helps. Both are trained, mined and given feedback.
FOLDER keeps them for the next run. Run nothing else meanwhile. It needs Chromium and `dev`.
"""

import argparse
import json
import random
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from load import TOKEN, our_server
from playwright.sync_api import Page

from rejoinder import Workspace
from rejoinder.core.conversation import Record

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.browsing import chromium, paste, sign_in

COPIES, LEFT_OUT, FEEDBACK_SHARE = 10, 1 / 12, 0.2
PAGES, VISITS = ("reply", "templates", "report", "setup"), 5
# From the first request after a moment, or from the navigation, to the last answer from the API.
LAST_ANSWER = """since => {
  const calls = performance.getEntriesByType("resource")
    .filter((call) => call.name.includes("/v1/") && call.startTime >= since);
  return Math.max(...calls.map((call) => call.responseEnd)) - since;
}"""


def tickets(path: Path, copies: int) -> Iterator[Record]:
    rng = random.Random(0)

    def varied(message: Record, copy: int) -> Record:
        text = re.sub(r" [a-z]+\b", lambda w: w[0] * (rng.random() > LEFT_OUT), message["text"])
        author = message.get("author")
        if author and message["role"] == "customer":
            author += "abcdefghij"[copy]
        return {**message, "text": text, "author": author}

    for ticket in map(json.loads, path.read_text("utf-8").splitlines()):
        yield ticket
        for copy in range(1, copies):
            messages = [varied(message, copy) for message in ticket["messages"]]
            yield ticket | {"id": f"{ticket['id']}-{copy}", "messages": messages}


def build(path: Path, corpus: Path, copies: int, encoder: str) -> None:
    workspace, history = Workspace(path), [*tickets(corpus / "train.jsonl", copies)]
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder) / "history.jsonl"
        export.write_text("\n".join(map(json.dumps, history)), "utf-8")
        workspace.import_files(export)
    workspace.articles.import_files(corpus / "articles.jsonl")
    workspace.train(encoder=encoder)
    workspace.templates.mine()
    for ticket in random.Random(0).sample(history, int(FEEDBACK_SHARE * len(history))):
        question, answer, *_ = ticket["messages"]
        request = {"id": ticket["id"], "messages": [question], "agent": answer.get("author")}
        for shown in workspace.suggest(request, always=True)[:1]:
            workspace.feedback(request | {"outcome": "used", "suggestion": shown.id})


def visit(page: Page, name: str) -> float:
    page.goto("about:blank")
    page.goto(f"/#{name}", wait_until="networkidle")
    return page.evaluate(LAST_ANSWER, 0)


def first_visit(page: Page) -> float:
    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    return visit(page, "reply")


def ask(page: Page, question: str) -> float:
    page.evaluate("sessionStorage.clear()")
    visit(page, "reply")
    since = page.evaluate("performance.now()")
    with page.expect_response("**/v1/answers*"):
        paste(page, question)
    page.wait_for_timeout(1500)
    return page.evaluate(LAST_ANSWER, since)


def time_pages(path: Path, questions: list[str]) -> None:
    with our_server(path) as port, chromium() as browser:
        permissions = ["clipboard-read", "clipboard-write"]
        page = browser.new_page(base_url=f"http://127.0.0.1:{port}", permissions=permissions)
        sign_in(page, TOKEN)
        page.wait_for_load_state("networkidle")
        times = {name: [visit(page, name) for _ in range(VISITS)] for name in PAGES}
        times["reply, with no file cached"] = [first_visit(page) for _ in range(VISITS)]
        times["a pasted ticket's help"] = [ask(page, question) for question in questions]
    for name, own in times.items():
        print(f"  {name}: median {median(own):.0f} ms, slowest {max(own):.0f} ms")


def time_report(path: Path) -> float:
    start = time.perf_counter()
    Workspace(path).evaluate()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--encoder", default="none", help="none by default: it saves half an hour")
    parser.add_argument("--only", choices=["pages", "report"])
    options, scratch = parser.parse_args(), tempfile.TemporaryDirectory()
    corpus, reports = options.data / "thunderbird", []
    unseen = random.Random(0).sample([*tickets(corpus / "test.jsonl", 1)], VISITS)
    for copies in (1, COPIES):
        path = (options.out or Path(scratch.name)) / f"thunderbird-{copies}"
        if not path.exists():
            build(path, corpus, copies, options.encoder)
        print(f"{Workspace(path).status().conversations:,} tickets:")
        if options.only != "pages":
            reports.append(time_report(path))
            print(f"  making the report: {reports[-1]:.0f} s, {reports[-1] / reports[0]:.1f} times")
        if options.only != "report":
            time_pages(path, [ticket["messages"][0]["text"] for ticket in unseen])


if __name__ == "__main__":
    main()
