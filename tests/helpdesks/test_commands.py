"""`pull`, `watch` and `serve --desk` from end to end, against each fake help desk."""

import json
import re
import signal
import subprocess
import sys
import time
import weakref
from contextlib import contextmanager

import pytest
from fastapi.testclient import TestClient
from support.fake_desks import only
from support.helpers import invoke
from support.memory_desk import stored_bytes
from support.serving import copied, eventually, serving

from rejoinder import Workspace
from rejoinder.server.app import create_app
from rejoinder.server.routes.webhooks import Webhooks
from rejoinder.server.service import Service
from rejoinder.workspace.desks import connected
from rejoinder.workspace.folder import Folder
from rejoinder.workspace.served import ServedWorkspace
from rejoinder.workspace.suggesting import LiveState
from rejoinder.workspace.ticket_handler import WatchOptions
from rejoinder.workspace.watching import WatchSummary

pytestmark = pytest.mark.slow

QUESTION = "Where is my parcel? It has not arrived."
MESSAGES = r"/messages|/comments|by_ticket|tickets/\d+/conversations|api/conversations/"
chatwoot_only = only(["chatwoot"])
garbled = pytest.mark.parametrize("messages", [QUESTION, [QUESTION]], ids=["list", "items"])


@pytest.fixture
def workspace(shop, tmp_path):
    return copied(shop, tmp_path)


@pytest.fixture
def command(fake, workspace):
    def command(verb, *options, status=0):
        done = invoke("-w", workspace.path, verb, *fake.arguments, *options)
        assert done.returncode == status, done.stderr
        assert fake.token not in done.stdout + done.stderr
        return done

    yield command
    assert fake.token.encode() not in stored_bytes(workspace)


def counts(done):
    return {kind: count for kind, count in json.loads(done.stdout).items() if count}


def test_pull_then_watch(fake, workspace, command):
    fake.now = lambda: 1_600_000_000
    waiting, answered = fake.add_ticket(QUESTION), fake.add_ticket(QUESTION, "It is on its way.")
    fake.close(fake.add_ticket(QUESTION))
    fake.add_macro("Thanks", "Thank you for writing to us.")
    pulled = json.loads(command("pull", "--json").stdout)
    assert (pulled["added"], (pulled["macros"] or {}).get("added", 0)) == (
        3,
        fake.name != "freescout",
    )
    fake.now = time.time
    printed = json.loads(command("watch", "--once", "--dry-run", "--json").stdout.splitlines()[0])
    assert printed["ticket"] == waiting
    assert counts(command("watch", "--once", "--json")) == {"noted": 1}
    assert counts(command("watch", "--once", "--json")) == {}
    (note,) = fake.notes()
    assert fake.notes(waiting) == [note]
    fake.agent_says(waiting, printed["suggestions"][0]["text"])
    fake.customer_says(answered, QUESTION)
    assert counts(command("watch", "--once", "--always", "--json")) == {"noted": 1, "recorded": 1}
    assert counts(command("watch", "--once", "--json")) == {}
    recent = LiveState(Folder(workspace.path)).feedback()
    assert [event.was_sent for event in recent.events] == [True]
    assert "0 added, 2 updated" in command("pull").stdout
    assert "Rejoinder's" not in json.dumps(list(workspace.export()))


def test_the_first_watch_reads_only_open_tickets(fake, command):
    times = iter(range(1_600_000_000, 1_700_000_000, 100))
    fake.now = lambda: next(times)
    waiting = fake.add_ticket(QUESTION)
    for _ in range(230):
        fake.close(fake.add_ticket(QUESTION))
    fake.now = time.time
    command("watch", "--once")
    command("watch", "--once")
    assert len(fake.calls) < 40
    fake.customer_says("2", "Hello? Where is my parcel?")
    command("watch", "--once", "--always")
    assert [len(fake.notes(key)) for key in (waiting, "2", None)] == [1, 1, 2]


@pytest.mark.parametrize("too_late", [False, True])
def test_a_failed_post_ends_in_one_note(fake, command, too_late):
    fake.add_ticket(QUESTION)
    fake.fail(500, match="^(POST|PUT) /api", too_late=too_late)
    assert "500" in command("watch", "--once", status=1).stderr
    command("watch", "--once")
    assert len(fake.notes()) == 1


def test_a_ticket_that_cannot_be_read_waits_while_the_rest_go_on(fake, command):
    command("watch", "--once")
    bad, good = fake.add_ticket(QUESTION), fake.add_ticket(QUESTION)
    fake.fail(
        403, match=f"/{bad}/(messages|comments|conv)|(by_ticket|api/conversations)/{bad}", times=99
    )
    assert f"Ticket {bad}: " in command("watch", "--once", status=1).stderr
    assert (len(fake.notes(bad)), len(fake.notes(good))) == (0, 1)
    fake.faults.clear()
    command("watch", "--once")
    assert (len(fake.notes(bad)), len(fake.notes(good))) == (1, 1)


def garble(fake, messages, times=1):
    shapes = {"payload": messages, "comments": messages, "_embedded": {"threads": messages}}
    body = messages if fake.name in ("zammad", "freshdesk") else shapes | {"id": 1}
    fake.fail(200, MESSAGES, times, body=body)


@garbled
def test_a_malformed_ticket_is_not_passed_over_in_silence(fake, command, messages):
    fake.add_ticket(QUESTION)
    garble(fake, messages)
    assert "malformed" in command("watch", "--once", status=1).stderr


@chatwoot_only
@pytest.mark.parametrize("verb", [["watch", "--once"], ["pull"]])
def test_a_ticket_that_is_malformed_when_tried_again_is_not_dropped(fake, workspace, verb):
    def run():
        done = invoke("-w", workspace.path, *verb, *fake.arguments)
        return done.stdout + done.stderr

    times = iter(range(1_600_000_000, 1_700_000_000, 10_000))
    fake.now = lambda: next(times)
    key = fake.add_ticket(QUESTION)
    fake.close(fake.add_ticket(QUESTION))  # The position passes the first.
    fake.fail(403, f"/{key}/messages")
    assert "403" in run()
    fake.fail(200, f"/{key}/messages", body={"payload": "?"})
    assert "malformed" in run()
    run()
    assert fake.notes(key) or key in [record["id"] for record in workspace.export()]


def test_a_pull_comes_back_for_tickets_that_it_could_not_read(fake, empty):
    def pull(status=0):
        done = invoke("-w", empty.path, "pull", *fake.arguments)
        assert done.returncode == status, done.stderr
        return done.stdout

    fake.now = lambda: 1_600_000_000
    keys = [fake.add_ticket(f"Question {number}") for number in range(8)]
    fake.fail(
        500, r"/[1-6]/(messages|comments|conv)|(by_ticket|api/conversations)/[1-6]", times=999
    )
    pull(status=1)  # So many at once look like an outage.
    assert "Skipped 6: the ticket could not be read" in pull()
    assert [record["id"] for record in empty.export()] == keys[6:]
    fake.faults.clear()
    fake.delete(keys.pop(0))
    assert "Skipped" not in pull()
    assert [record["id"] for record in empty.export()] == keys
    fake.calls.clear()
    pull()
    assert not any(re.search(MESSAGES, call.path) for call in fake.calls)


def test_the_shadow_posts_nothing(fake, workspace, command):
    key = fake.add_ticket(QUESTION)
    command("watch", "--once", "--shadow")
    fake.agent_says(key, workspace.suggest(QUESTION)[0].text)
    command("watch", "--once", "--shadow")
    report = json.loads(invoke("-w", workspace.path, "shadow", "--json").stdout)
    assert (report["cases"], report["close"], fake.notes()) == (1, {"count": 1, "of": 1}, [])
    assert "100% (1 of 1)" in invoke("-w", workspace.path, "shadow").stdout


def test_a_refused_sign_in_ends_either_command(fake, command, tmp_path):
    fake.token = "an0ther-t0ken"
    assert "401" in command("watch", status=2).stderr
    assert invoke("-w", tmp_path / "new", "pull", *fake.arguments).returncode == 2
    assert not (tmp_path / "new").exists()


@contextmanager
def taking_webhooks(fake, workspace):
    service, events = Service(ServedWorkspace.of(workspace), "token"), []
    with connected(fake.name, fake.url, fake.options) as desk:
        handler = service.workspace.ticket_handler(desk, WatchOptions(), events.append)
        with TestClient(create_app(service, Webhooks(handler, fake.secret))) as client:

            def send(headers, body, path=f"/webhooks/{fake.name}"):
                return client.post(path, headers=headers, content=body).status_code

            yield send, events


def test_webhooks(fake, workspace):
    with taking_webhooks(fake, workspace) as (send, events):
        key = fake.add_ticket(QUESTION)
        headers, body = fake.webhook(key)
        assert send(*fake.webhook(key, secret="wrong")) == 401
        assert fake.name == "freshdesk" or send(headers, body + b" ") == 401  # It signs nothing.
        assert send({"Authorization": "Bearer token"}, b"not JSON") == 401
        assert send(headers, b" " * 2_000_001) == 413
        assert send(headers, body, "/v1/suggest") == send(headers, body, "/webhooks/x") == 401
        assert not fake.calls
        assert send(headers, body) == send(headers, body) == 200
        eventually(lambda: events)
        assert send(*fake.webhook(key)) == send(headers, body) == 200  # our own note; a replay
        fake.agent_says(key, events[0].note.suggestions[0].text)
        assert send(*fake.webhook(key)) == 200
        eventually(lambda: len(events) > 1)
    assert ([event.kind for event in events], len(fake.notes())) == (["noted", "recorded"], 1)


@garbled
def test_a_webhooks_malformed_ticket_is_logged_without_its_text(fake, workspace, caplog, messages):
    key = fake.add_ticket(QUESTION)
    garble(fake, messages)
    with taking_webhooks(fake, workspace) as (send, events):
        assert send(*fake.webhook(key)) == 200
        eventually(lambda: "malformed" in caplog.text)
        assert send(*fake.webhook(key)) == 200
        eventually(lambda: events)
    assert f"Ticket {key}: " in caplog.text and "parcel" not in caplog.text
    assert len(fake.notes(key)) == 1


def test_a_webhook_that_names_no_ticket_is_logged_without_its_text(fake, workspace, caplog):
    key, event = fake.add_ticket(QUESTION), fake.event
    unnamed = {field: {"id": QUESTION} for field in ("conversation", "ticket", "detail")}
    unnamed |= {"freshdesk_webhook": {"ticket_id": QUESTION}, "id": QUESTION}
    fake.event = lambda case, said: event(case, said) | unnamed
    with taking_webhooks(fake, workspace) as (send, _):
        assert send(*fake.webhook(key)) == 200
    assert "named no ticket" in caplog.text and "parcel" not in caplog.text


@chatwoot_only
def test_serve_and_watch_share_a_desk_and_stop_when_told(fake, workspace):
    verb = [sys.executable, "-m", "rejoinder", "-w", workspace.path, "watch", *fake.arguments]
    first = fake.add_ticket(QUESTION)
    with (
        serving(workspace, None, "--desk", *fake.arguments) as server,
        subprocess.Popen([*verb, "--every", "600"], stderr=subprocess.PIPE, text=True) as watching,
    ):
        try:
            assert "Watching" in watching.stderr.readline()
            eventually(fake.notes)
            second = fake.add_ticket(QUESTION)
            for headers, body in map(fake.webhook, (first, second)):
                headers |= {"Host": "rejoinder.example", "X-Forwarded-For": "192.0.2.1"}
                answer = server.client.post("/webhooks/chatwoot", headers=headers, content=body)
                assert answer.status_code == 200
            eventually(lambda: fake.notes(second))
        finally:
            watching.send_signal(signal.SIGTERM)
        log = watching.communicate(timeout=120)[1] + server.log
    assert (watching.returncode, len(fake.notes())) == (0, 2)
    assert not any(word in log for word in (fake.token, fake.secret, "Traceback", "parcel"))


@chatwoot_only
def test_a_stop_that_lands_in_a_finalizer_still_ends_watch(fake, command, monkeypatch):
    def watch(*_, stop, **__):
        weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)
        assert stop.is_set()
        return WatchSummary(failed=1)

    monkeypatch.setattr(Workspace, "watch", watch)
    assert "Traceback" not in command("watch").stderr


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_a_stop_that_lands_in_generated_code_is_no_failure(stop, tmp_path):
    (tmp_path / "stopped.py").write_text(f"""
import signal, rejoinder.cli
rejoinder.Workspace.watch = lambda *_, **__: exec("signal.raise_signal(signal.{stop})")
rejoinder.cli.main()""")
    verb = [sys.executable, "-m", "stopped", "watch", "chatwoot", "--url", "http://127.0.0.1"]
    done = subprocess.run(verb, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (0, "Stopped.")


@chatwoot_only
def test_serve_catches_up_on_what_came_while_it_was_down(fake, workspace):
    with serving(workspace, None, "--desk", *fake.arguments) as server:
        first = fake.add_ticket(QUESTION)
        headers, body = fake.webhook(first)
        server.client.post("/webhooks/chatwoot", headers=headers, content=body)
        eventually(lambda: "posted a note" in server.log)
    missed = fake.add_ticket(QUESTION)
    with serving(workspace, None, "--desk", *fake.arguments):
        eventually(lambda: fake.notes(missed))
    assert len(fake.notes(first)) == len(fake.notes(missed)) == 1


@chatwoot_only
def test_serve_refuses_to_start_without_a_secret(fake, empty, monkeypatch):
    monkeypatch.delenv("CHATWOOT_WEBHOOK_SECRET")
    for options, cause in [
        (["--desk", *fake.arguments], "$CHATWOOT_WEBHOOK_SECRET"),
        (["--desk", "imap", "--url", "imaps://127.0.0.1"], "sends no webhooks"),
        (["--shadow"], "--desk"),
    ]:
        done = invoke("-w", empty.path, "serve", "--port", "0", *options)
        assert (done.returncode, cause in done.stderr) == (2, True)
    assert not empty.path.exists()


@chatwoot_only
def test_without_a_desk_the_route_refuses(fake, workspace):
    headers, body = fake.webhook(fake.add_ticket(QUESTION))
    client = TestClient(
        create_app(Service(ServedWorkspace.of(workspace), None)), "http://localhost"
    )
    assert client.post("/webhooks/chatwoot", headers=headers, content=body).status_code == 404
