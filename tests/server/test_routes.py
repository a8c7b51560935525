"""What the API answers, and how it takes bad input."""

import json
import re
import socket
import subprocess
import sys

import pytest
from support.helpers import chat, run, write
from support.serving import copied, serving

from rejoinder.server.monitoring import without_text

pytestmark = pytest.mark.slow

QUESTION = chat("My parcel has not arrived")
JSON_ROUTES = ["/v1/suggest", "/v1/feedback", "/v1/conversations", "/v1/templates", "/v1/train"]
JSON_ROUTES += ["/v1/draft", "/v1/summarize", "/v1/plain-text"]


@pytest.fixture(scope="module")
def workspace(shop, tmp_path_factory):
    return copied(shop, tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="module")
def server(workspace):
    with serving(workspace, None, "--access-log") as served:
        yield served


@pytest.fixture
def client(server):
    return server.client


@pytest.mark.parametrize("always", [False, True])
def test_suggest_gives_the_answer_of_the_command_line(client, workspace, tmp_path, always):
    requests = [
        QUESTION,
        QUESTION | {"typed": "I'm sorry", "agent": "Tom Bell"},
        chat("zzz qqq"),
        chat("¿Dónde está mi pedido? \ud83d \0", id=7),
        chat("My parcel has not arrived. " * 2000),
        chat(),
    ]
    options = ["--batch", write(tmp_path / "b.jsonl", requests), *["--always"] * always]
    expected = [*map(json.loads, run(workspace, "suggest", *options).stdout.splitlines())]
    post = {"url": "/v1/suggest", "params": {"always": always}}
    assert [client.post(**post, content=json.dumps(r)).json() for r in requests] == expected
    assert len(expected[0]["suggestions"]) == 3


def test_rank_gives_the_scores_of_python(client, workspace):
    request = QUESTION | {"candidates": ["What is the order number?", "Goodbye"]}
    assert client.post("/v1/rank", json=request).json() == {"scores": workspace.rank(request)}


@pytest.mark.parametrize("kind", [None, "application/x-www-form-urlencoded", "text/plain", ";;"])
def test_the_content_type_does_not_matter(client, kind):
    headers = {"Content-Type": kind} if kind else {}
    answer = client.post("/v1/suggest", content=json.dumps(QUESTION), headers=headers)
    assert len(answer.json()["suggestions"]) == 3
    rules = client.patch("/v1/rules", content='{"least_confidence": 0.12}', headers=headers)
    assert rules.json()["least_confidence"] == 0.12


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        (b"{oops", 400, "not JSON"),
        (b'{"messages": "\xff"}', 400, "UTF-8"),
        (b'{"minutes": NaN}', 400, "NaN"),
        (b'{"id": ' + b"9" * 5000 + b"}", 400, "huge number"),
        (b"[" * 33 + b"]" * 33, 400, "32 levels"),
        (b'{"a":' * 100_000, 400, "32 levels"),
        (b" " * 2_000_001, 413, "2,000,000 bytes"),
        (b'{"minutes": 1e999}', 400, "huge number"),
        (b"7", 400, "object"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_body_is_refused_with_a_reason(client, body, status, reason):
    for route in JSON_ROUTES:
        answer = client.post(route, content=body)
        assert (answer.status_code, reason in answer.json()["error"]) == (status, True), route


def test_a_chunked_body_is_held_to_the_limit_too(client):
    answer = client.post("/v1/suggest", content=(b" " * 100_000 for _ in range(30)))
    assert answer.status_code == 413


def connect(server):
    return socket.create_connection(("127.0.0.1", server.client.base_url.port), timeout=20)


def test_a_declared_length_is_refused_before_the_body_comes(server):
    with connect(server) as wire:
        wire.sendall(b"POST /v1/import HTTP/1.1\r\nHost: localhost\r\n")
        wire.sendall(b"Content-Length: 9999999999\r\n\r\n")
        assert wire.recv(100).startswith(b"HTTP/1.1 413")


def test_endless_headers_are_refused(server):
    with connect(server) as wire:
        wire.sendall(b"GET /healthz HTTP/1.1\r\nX-Long: " + b"a" * 64_000)
        assert wire.recv(100).startswith(b"HTTP/1.1 400")


def test_a_stalled_client_holds_nobody_up(server):
    with connect(server) as wire:
        wire.sendall(b"POST /v1/suggest HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
        assert server.client.post("/v1/suggest", json=QUESTION, timeout=20).status_code == 200


@pytest.mark.parametrize("odd", ["\0", "a\ud800b", "../..", "a" * 3000, "%", "undefined"])
def test_odd_text_is_never_a_fault(client, odd):
    fields = dict.fromkeys(["id", "agent", "typed", "language", "inbox", "subject", "text"], odd)
    record = chat(odd, odd, customer=odd, outcome="edited", suggestion=odd, **fields)
    bodies = [(route, record | {"candidates": [odd]}) for route in [*JSON_ROUTES, "/v1/rank"]]
    bodies += [("/v1/templates", {"text": f"A {odd}", "title": odd, "tags": [odd]})]
    bodies += [("/v1/rules/stop-topics", {"name": odd, "escalation": odd})]
    answers = [client.post(route, content=json.dumps(body)) for route, body in bodies]
    for key in ["name", "format", "encoding", "map", "agent", "prefix", "search"]:
        query = {key: odd.encode(errors="replace").decode(), "dry_run": True}
        answers += [client.get("/v1/conversations", params=query)]
        for route in ["/v1/import", "/v1/templates/import"]:
            answers += [client.post(route, params=query, content=b"question,answer\n\xffa,b\n")]
    assert [(a.url, a.text) for a in answers if a.status_code >= 500] == []


@pytest.mark.parametrize("encoding", ["no/such", "undefined", "unicode_escape"])
def test_a_wrong_encoding_is_refused_with_a_remedy(client, encoding):
    table = b"id,role,text\n1,customer,Half \\ud800\n1,agent,Hello\n"
    answer = client.post(
        "/v1/import", params={"name": "a.csv", "encoding": encoding}, content=table
    )
    assert answer.status_code == 400
    assert "such as cp1252" in answer.json()["error"]


def test_conversations_are_added_masked_and_found(client):
    record = chat("Él pagó con 4111 1111 1111 1111", "Gracias", id="desk/7")
    record |= {"status": "solved", "url": "https://desk.example.com/tickets/7"}
    assert client.post("/v1/conversations", json=record).json()["added"] == 1
    assert client.post("/v1/conversations", json=[record]).json()["unchanged"] == 1
    stored = client.get("/v1/conversations/desk/7").json()
    assert (stored["status"], stored["url"]) == (record["status"], record["url"])
    assert "4111 1111" not in stored["messages"][0]["text"]
    found = client.get("/v1/conversations", params={"search": "PAGÓ él"}).json()
    assert found == {"conversations": [stored]}
    assert client.get("/v1/conversations", params={"search": "role"}).json()["conversations"] == []

    refused = client.post("/v1/conversations", json=[chat("Hi", id="desk/8"), {}])
    assert "Conversation 2" in refused.json()["error"]
    assert client.get("/v1/conversations/desk/8").status_code == 404


def test_a_desks_messages_are_read_as_an_import_reads_them(client):
    away = "This is an automatic reply. I am out of the office until Monday."
    said = [
        {"role": "customer", "text": "My PIN is 739154.\n-- \nAna Ruiz, Buyer"},
        {"role": "agent", "text": "Please **change** it.", "format": "markdown"},
        {"role": "customer", "text": f"<p>{away}</p>", "format": "html"},
    ]
    assert client.post("/v1/plain-text", json={"messages": said}).json()["messages"] == [
        {"role": "customer", "text": "My PIN is [code]."},
        {"role": "agent", "text": "Please change it."},
        {"role": "system", "text": away},
    ]
    for body in {}, {"text": 7}, {"messages": [said[0] | {"format": "pdf"}]}:
        assert client.post("/v1/plain-text", json=body).status_code == 400


def test_an_upload_is_previewed_and_then_imported(client):
    def count():
        return client.get("/v1/status").json()["conversations"]

    file = json.dumps(chat("Hi", "Hello", agent="Tom", id="upload")) + "\n{oops\n"
    before, url = count(), "/v1/import?name=../a.jsonl"
    preview = client.post(f"{url}&dry_run=true", content=file).json()
    assert (preview["agents"], count()) == ({"Tom": 1}, before)
    assert preview["skipped"][0]["places"] == ["_a.jsonl, line 2"]
    assert (client.post(url, content=file).json(), count()) == (preview, before + 1)


def test_curation_holds_from_the_next_suggestion(client):
    def suggested():
        return [s["id"] for s in client.post("/v1/suggest", json=QUESTION).json()["suggestions"]]

    url = f"/v1/templates/{(best := suggested()[0])}"
    example = client.get(url).json()["examples"][0]
    assert client.get(f"/v1/conversations/{example}").status_code == 200
    changed = client.patch(url, json={"state": "blocked", "title": "=Old"}).json()
    assert (changed["state"], changed["title"]) == ("blocked", "=Old")
    assert best not in suggested()
    file = client.get("/v1/templates/export?state=blocked").content
    assert client.post("/v1/templates/import", content=file).json()["added"] == 0
    assert client.delete(url).status_code == 200
    assert best in suggested()
    assert client.patch(url, json={"stat": "blocked"}).status_code == 400
    assert client.get("/v1/templates/unknown").status_code == 404


def test_metrics_and_logs_hold_no_text(server):
    server.client.post("/v1/suggest?secret", json=chat("secret"))
    for path in ["/secret", "/v1/conversations/secret", "/v1/templates?search=secret"]:
        server.client.get(path)
        server.client.request("PURGE", path)
    metrics = server.client.get("/metrics").text
    assert 'route="/v1/conversations/{id:path}",status="404"' in metrics
    assert "POST /v1/suggest 200" in server.log
    assert "secret" not in metrics + server.log


def test_a_fault_is_logged_without_its_message():
    with pytest.raises(ValueError, match="parcel") as raised:
        int(QUESTION["messages"][0]["text"])
    logged = without_text(raised.value)
    assert ("ValueError" in logged, __file__ in logged, "parcel" in logged) == (True, True, False)


def test_only_the_consoles_own_files_are_served(client):
    assert "--" in client.get("/console/0/theme.css").text
    for path in ["/console/0/%2e%2e/app.py", "/console/0/%00", "/docs/favicon.png"]:
        assert client.get(path).status_code == 404


def test_browsers_may_keep_this_versions_files_and_nothing_else(client):
    (script,) = re.findall(r'src="(console/\w+/main.js)"', client.get("/").text)
    assert "immutable" in client.get(f"/{script}").headers["cache-control"]
    for path in ["/", "/v1/me", "/console/0/main.js"]:
        assert client.get(path).headers["cache-control"] == "no-store"


def test_an_empty_workspace_is_served_until_it_has_something_to_say(empty):
    with serving(empty) as server:
        assert server.client.get("/v1/status").json()["model"] is None
        assert server.client.post("/v1/suggest", json=QUESTION).status_code == 409
        server.client.post("/v1/templates", json={"text": "Sorry that your parcel has not arrived"})
        assert len(server.client.post("/v1/suggest", json=QUESTION).json()["suggestions"]) == 1


def test_a_taken_port_gets_a_remedy(server, empty):
    done = run(empty, "serve", "--port", str(server.client.base_url.port), timeout=120)
    assert (done.returncode, "another --port" in done.stderr) == (2, True)


def test_nothing_heavy_is_loaded_needlessly(workspace):
    script = f"""
import sys, rejoinder.cli
assert "fastapi" not in sys.modules
import rejoinder.server.running
workspace = rejoinder.workspace.served.ServedWorkspace({str(workspace.path)!r})
workspace.warm_up(), workspace.status(), workspace.feedback({QUESTION | {"outcome": "shown"}})
assert not {{"torch", "scipy", "sklearn"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
