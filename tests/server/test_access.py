"""Who gets in."""

import os
import re
import sqlite3
from functools import partial

import httpx
import pytest
from support.helpers import chat, invoke, run
from support.serving import copied, serving

pytestmark = pytest.mark.slow

OPEN = ["get /healthz", "get /readyz"]
FIRST = "the-first-lead's-token"
ELSEWHERE = [
    {"Origin": "https://shop.example"},
    {"Origin": "null"},
    {"Origin": "http://127.0.0.1:1"},
    {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site"},
]


@pytest.fixture(scope="module")
def workspace(shop, tmp_path_factory):
    return copied(shop, tmp_path_factory.mktemp("guarded"))


@pytest.fixture(scope="module")
def server(workspace):
    with serving(workspace, FIRST, "--access-log") as served:
        yield served


@pytest.fixture
def browser(server):
    with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as client:
        yield client


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def statuses(server, client, headers=None):
    """Try every operation in the schema."""
    paths = server.client.get("/openapi.json").json()["paths"]
    return {
        f"{method} {path}": client.request(
            method, re.sub("{.*}", "x", path), headers=headers
        ).status_code
        for path, methods in paths.items()
        for method in methods
    }


@pytest.mark.parametrize("headers", [{}, bearer("wrong"), {"Cookie": f"rejoinder={FIRST}"}])
def test_everything_but_health_needs_the_token(server, browser, headers):
    found = statuses(server, browser, headers)
    assert {path: status for path, status in found.items() if status != 401} == {
        "get /healthz": 200,
        "get /readyz": 200,
    }
    for path in ["/openapi.json", "/console/0/theme.css", "/docs/start.js", "/nowhere"]:
        assert browser.get(path, headers=headers).status_code == 401


def test_an_agent_only_answers_customers_and_under_their_own_name(server, browser, workspace):
    headers = bearer(server.client.post("/v1/tokens", json={"name": "Tom Bell"}).json()["token"])
    allowed = {path for path, status in statuses(server, browser, headers).items() if status != 403}
    routes = ["suggest", "answers", "search", "draft", "summarize", "plain-text", "feedback"]
    posts = {f"post /v1/{route}" for route in routes}
    assert allowed == {*OPEN, "get /v1/me", *posts}
    assert browser.get("/console/0/theme.css", headers=headers).status_code == 200
    record = chat("Hi", outcome="shown") | {"agent": "Someone Else"}
    assert browser.post("/v1/feedback", json=record, headers=headers).json() == {"recorded": 1}
    database = sqlite3.connect(workspace.path / "rejoinder.db")
    assert database.execute("SELECT agent FROM feedback").fetchall() == [("Tom Bell",)]
    database.close()


def test_a_token_from_the_command_line_works_and_is_revoked_at_once(server, browser, workspace):
    token = run(workspace, "tokens", "add", "Ana/Ruiz", "--role", "lead").stdout.strip()
    assert "lead   Ana/Ruiz" in run(workspace, "tokens", "list").stdout
    added = browser.post("/v1/templates", json={"text": "One moment."}, headers=bearer(token))
    assert added.json()["changed_by"] == "Ana/Ruiz"
    browser.post("/sign-in", data={"token": token})
    rules = browser.post("/v1/rules/blocked-phrases", json={"phrase": "old offer"})
    assert rules.json()["changed_by"] == "Ana/Ruiz"

    written = b"".join(path.read_bytes() for path in workspace.path.glob("rejoinder.db*"))
    for secret in [token, browser.cookies["rejoinder"], FIRST]:
        assert secret.encode() not in written + server.log.encode()

    assert run(workspace, "tokens", "revoke", "Ana/Ruiz").returncode == 0
    assert browser.get("/v1/me").status_code == 401
    assert browser.get("/v1/me", headers=bearer(token)).status_code == 401


def test_the_command_line_warns_whenever_only_agents_have_tokens(empty):
    remedy = "rejoinder tokens add NAME --role lead"
    tokens = partial(invoke, "-w", empty.path, "tokens")
    assert remedy in tokens("add", "Tom").stderr
    assert remedy not in tokens("add", "Ana", "--role", "lead").stderr
    assert remedy in tokens("revoke", "Ana").stderr
    assert remedy not in tokens("revoke", "Tom").stderr


def test_signing_in_and_out(browser):
    assert browser.get("/").headers["location"] == "/sign-in"
    assert "<style>" in browser.get("/sign-in").text
    refused = browser.post("/sign-in", data={"token": "wrong"})
    assert (refused.status_code, "not valid" in refused.text) == (401, True)
    cookie = browser.post("/sign-in", data={"token": FIRST}).headers["set-cookie"]
    assert ("HttpOnly" in cookie, "SameSite=lax" in cookie, FIRST in cookie) == (True, True, False)
    assert "default-src 'self'" in browser.get("/").headers["content-security-policy"]
    browser.post("/sign-out")
    assert browser.get("/v1/me").status_code == 401


@pytest.mark.parametrize("headers", ELSEWHERE)
def test_another_site_cannot_use_the_cookie(server, browser, headers):
    assert browser.post("/sign-in", data={"token": FIRST}, headers=headers).status_code == 403
    browser.post("/sign-in", data={"token": FIRST})
    found = statuses(server, browser, headers)
    assert [path for path, status in found.items() if status != 403] == OPEN
    assert browser.get("/v1/me", headers=headers).status_code == 403
    assert browser.get("/v1/me", headers=headers | bearer(FIRST)).status_code == 200


@pytest.mark.parametrize("name", ["Host", "X-Forwarded-Host"])
def test_it_works_behind_a_proxy(browser, name):
    proxy = {name: "replies.example", "X-Forwarded-Proto": "https", "X-Forwarded-For": "10.0.0.1"}
    proxy["Origin"] = "https://replies.example"
    answer = browser.post("/sign-in", data={"token": FIRST}, headers=proxy)
    assert (answer.headers["location"], "Secure" in answer.headers["set-cookie"]) == ("/", True)
    proxy["Cookie"] = answer.headers["set-cookie"].split(";")[0]
    assert browser.post("/v1/suggest", json=chat("Hi"), headers=proxy).status_code == 200


@pytest.mark.parametrize(("given", "prefix"), [("/help/replies/", "/help/replies"), ("//a.b", "")])
def test_it_works_under_a_proxys_path(browser, given, prefix):
    browser.headers["X-Forwarded-Prefix"] = given
    assert browser.get("/").headers["location"] == f"{prefix}/sign-in"
    answer = browser.post("/sign-in", data={"token": FIRST})
    assert answer.headers["location"] == f"{prefix}/"
    assert f"Path={prefix or '/'};" in answer.headers["set-cookie"]


def test_without_a_token_only_this_machines_own_pages_get_in(empty):
    rebound = {"Host": "shop.example", "Origin": "http://shop.example"}
    foreign = [rebound, {"Host": "127.0.0.1.shop.example"}, {"X-Forwarded-For": "10.0.0.1"}]
    own = [{}, {"Host": "[::1]:8000"}, {"Host": "localhost:9", "Origin": "http://localhost:9"}]
    with serving(empty) as server:
        for headers in [*ELSEWHERE, *foreign, ELSEWHERE[0] | bearer("any")]:
            found = statuses(server, server.client, headers)
            assert [path for path, status in found.items() if status != 403] == OPEN
        for headers in own:
            assert server.client.get("/v1/me", headers=headers).json()["role"] == "lead"


@pytest.mark.parametrize("role", ["lead", "agent"])
def test_the_first_token_turns_sign_in_on_and_keeps_its_maker_in(empty, role):
    with serving(empty) as server:
        client = server.client
        issued = client.post("/v1/tokens", json={"name": "Ana", "role": role}).json()
        lead = issued.get("lead", issued)["name"]
        me = {"name": lead, "role": "lead", "has_sign_in": True, "language_model": None}
        assert client.get("/v1/me").json() == me
        assert client.delete(f"/v1/tokens/{lead}").status_code == 409
        for token in empty.tokens.list():
            empty.tokens.revoke(token.name)
        client.cookies.clear()
        assert client.get("/v1/me").status_code == 401


@pytest.mark.parametrize(
    ("token", "remedy"), [(" ", "Set REJOINDER_TOKEN"), ("sesame", "least 16")]
)
def test_any_other_address_needs_a_long_token(empty, token, remedy):
    environment = os.environ | {"REJOINDER_TOKEN": token}
    done = run(empty, "serve", "--host", "0.0.0.0", "--port", "0", env=environment, timeout=120)
    assert (done.returncode, remedy in done.stderr) == (2, True)
    assert not empty.path.exists()
