import json
import mimetypes
from contextlib import ExitStack

import httpx
import pytest
from support.desk_pages import DESKS, EDITORS, MODULES
from support.extension import answering, installed
from support.serving import copied, serving

PREFIX = "/rejoinder"
PAGES = EDITORS | {desk.name: desk.page() for desk in DESKS}


class Proxy:
    """Shows the real server under a path, and keeps what it is asked. It can suggest a `reply`."""

    def __init__(self, client):
        self._client = client
        self.reset()

    def reset(self):
        self.asked, self.reply, self.is_down = [], None, False

    def bodies(self, route):
        return [body for path, body in self.asked if path == f"/v1/{route}"]

    def sent(self):
        """Return the feedback that tells of a sent reply."""
        return [record for record in self.bodies("feedback") if "text" in record]

    def __call__(self, request):
        if self.is_down or not request.path.startswith(f"{PREFIX}/"):
            return None
        path, body = request.path.removeprefix(PREFIX), json.loads(request.body or "{}")
        if self.reply and path == "/v1/suggest":
            self.asked.append((path, body))
            typed = body.get("typed", "")
            fits = self.reply.startswith(typed) or typed.endswith("?")
            found = [{"id": "r1", "text": self.reply, "confidence": 0.9}] if fits else []
            return 200, "application/json", json.dumps({"suggestions": found}).encode()
        if path == "/v1/answers":  # The list is then the suggestions', and Alt+1 takes the first.
            self.asked.append((path, body))
            return 200, "application/json", b'{"tickets": [], "articles": []}'
        headers = {**request.headers, "X-Forwarded-Prefix": PREFIX}
        headers.pop("Prefer", None)  # After a 202 it would come again, perhaps in the next test.
        answer = self._client.request(request.command, path, content=request.body, headers=headers)
        self.asked.append((path, body))
        return answer.status_code, answer.headers["Content-Type"], answer.content


def _site(request):
    name = request.path.lstrip("/").partition("?")[0]
    if (file := MODULES / name).is_file():
        return 200, mimetypes.guess_type(name)[0] or "text/plain", file.read_bytes()
    return 200, "text/html", PAGES.get(name, "<p>Another page</p>").encode()


@pytest.fixture(scope="module")
def setting(shop, tmp_path_factory):
    """One server and one browser for all tests. Its agent is signed in, and one site is on."""
    folder = tmp_path_factory.mktemp("extension")
    workspace = copied(shop, folder)
    token = workspace.tokens.add("Tom Bell").token
    template = workspace.templates.add("Zebra blankets are back in stock.").text
    with ExitStack() as stack:
        server = stack.enter_context(serving(workspace))
        proxy = Proxy(stack.enter_context(httpx.Client(base_url=server.url, trust_env=False)))
        address = stack.enter_context(answering(proxy)) + PREFIX
        headers = {"Authorization": f"Bearer {token}"}
        download = httpx.get(f"{address}/extension.zip", headers=headers, trust_env=False)
        agent = stack.enter_context(installed(download.raise_for_status().content, folder))
        agent.site = stack.enter_context(answering(_site))
        agent.workspace, agent.proxy, agent.server = workspace, proxy, address
        agent.template = template
        agent.sign_in(token)
        agent.allow(agent.site)
        agent.turn_on(agent.site)
        yield agent


@pytest.fixture
def agent(setting):
    setting.proxy.reset()
    yield setting
    setting.page.goto("about:blank")
    setting.sidebar.locator("#panel").wait_for(state="hidden")
    faults, setting.faults[:] = [*setting.faults], []
    assert [fault for fault in faults if "chrome-extension://" in fault] == []
