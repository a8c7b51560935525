"""The console while its feedback waits for a busy database."""

from support.browsing import module, tab
from support.helpers import chat
from support.serving import database_of, eventually, serving

from rejoinder.store import feedback

SEND = """async ({ client, get }, count) => {
  const messages = [{ role: "customer", text: "How can I pay?" }];
  for (let n = 0; n < count; n++)
    client.feedback({ messages, outcome: "shown", agent: `Agent ${n}` });
  await new Promise((resolve) => setTimeout(resolve));
  const late = new Promise((resolve) => setTimeout(resolve, 30_000, {}));
  return (await Promise.race([get("me"), late])).role;
}"""
# Chromium soon ends a page that it has left, so on a busy machine `pagehide` may never be heard.
STALL = """addEventListener("pagehide", () => {
  for (const end = Date.now() + 2000; Date.now() < end; );
});"""


def stored(workspace):
    with database_of(workspace).reading() as connection:
        return len([*feedback.recorded(connection)])


def test_waiting_feedback_leaves_a_connection_free_and_outlives_the_page(browser, empty):
    empty.templates.add("You can pay on the billing page.")
    with serving(empty) as server, tab(browser, server.url) as page:
        page.add_init_script(STALL)
        page.goto("/")
        with database_of(empty).writing():
            assert module(page, "common/api.js").evaluate(SEND, 8) == "lead"
            page.goto("data:text/html,")
        eventually(lambda: page.wait_for_timeout(50) or stored(empty) == 8, 30)


def test_feedback_that_need_not_wait_is_refused_at_once_or_else_in_the_log(empty):
    def send(**record):
        record = chat("How can I pay?") | record
        return server.client.post("/v1/feedback", json=record, headers={"Prefer": "respond-async"})

    empty.templates.add("You can pay on the billing page.")
    with serving(empty) as server:
        with database_of(empty).writing():
            assert send(outcome="lost").status_code == 400
            assert send(outcome="used", suggestion="absent").status_code == 202
            queued = send(outcome="shown")
            assert (queued.status_code, queued.json()) == (202, {"recorded": 0})
        eventually(lambda: stored(empty) == 1 and "Feedback was not recorded" in server.log, 30)
