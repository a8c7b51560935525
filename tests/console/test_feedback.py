"""The console while its feedback waits for a busy database."""

from support.browsing import tab
from support.serving import database_of, eventually, serving

from rejoinder.store import feedback

SEND = """async (count) => {
  const { get, sendFeedback } = await import("./console/common/api.js");
  const messages = [{ role: "customer", text: "How can I pay?" }];
  for (let n = 0; n < count; n++) sendFeedback({ messages, outcome: "shown", agent: `Agent ${n}` });
  await new Promise((resolve) => setTimeout(resolve));
  const late = new Promise((resolve) => setTimeout(resolve, 30_000, {}));
  return (await Promise.race([get("me"), late])).role;
}"""


def test_waiting_feedback_leaves_a_connection_free_and_outlives_the_page(browser, empty):
    def stored():
        with database_of(empty).reading() as connection:
            return len([*feedback.recorded(connection)])

    empty.templates.add("You can pay on the billing page.")
    with serving(empty) as server, tab(browser, server.url) as page:
        page.goto("/")
        with database_of(empty).writing():
            assert page.evaluate(SEND, 8) == "lead"
            page.goto("data:text/html,")
        eventually(lambda: page.wait_for_timeout(50) or stored() == 8, 30)
