"""Jobs, new models, crashes and locks, while the server goes on answering."""

import asyncio
import os
import shutil
import signal
import socket
import sqlite3
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import httpx
import pytest
from support.helpers import changeable, chat, on_both
from support.serving import child_of, copied, database_of, eventually, is_running, on_linux, serving

from rejoinder.server import bodies
from rejoinder.server.app import create_app
from rejoinder.server.service import MAX_WAITING_WRITES, Service
from rejoinder.store import feedback as stored_feedback
from rejoinder.workspace.served import ServedWorkspace

pytestmark = pytest.mark.slow

QUESTION = chat("My parcel has not arrived")


@pytest.fixture
def workspace(small_shop, tmp_path):
    return copied(small_shop, tmp_path)


@contextmanager
def asking_throughout(client):
    answers, is_over = [], threading.Event()

    def ask():
        while not is_over.wait(0.02):
            answers.append(client.post("/v1/suggest", json=QUESTION))

    with ThreadPoolExecutor() as threads:
        asking = threads.submit(ask)
        try:
            yield
        finally:
            is_over.set()
        asking.result()
    assert {(a.status_code, bool(a.json().get("suggestions"))) for a in answers} == {(200, True)}


def ended(client, started):
    url = f"/v1/jobs/{started.json()['id']}"
    return eventually(lambda: (job := client.get(url).json())["state"] != "running" and job, 600)


def model(client):
    return client.get("/v1/status").json()["model"]


def test_a_trained_model_takes_over_with_no_dropped_request(workspace):
    with serving(workspace) as server, asking_throughout(client := server.client):
        started = client.post("/v1/train", json={"minutes": 60, "force": True})
        assert (started.status_code, client.post("/v1/templates/mine").status_code) == (202, 409)
        job = ended(client, started)
        assert (job["state"], job["result"]["version"], model(client)) == ("done", "0002", "0002")
        assert client.get("/v1/jobs").json() == {"jobs": [job], "default_generator": "lstm-lm"}
        workspace.rollback()
        eventually(lambda: model(client) == "0001")


def test_a_failed_job_says_why(empty):
    with serving(empty) as server:
        job = ended(server.client, server.client.post("/v1/train"))
    assert (job["state"], "no conversations" in job["message"]) == ("failed", True)


@on_linux
def test_a_killed_job_leaves_the_old_model_and_a_job_dies_with_the_server(workspace):
    with serving(workspace) as server:
        with asking_throughout(client := server.client):
            started, worker = client.post("/v1/train"), child_of(server, "train")
            eventually(lambda: os.getpriority(os.PRIO_PROCESS, worker) > os.nice(0))
            os.kill(worker, signal.SIGKILL)
            assert (ended(client, started)["state"], model(client)) == ("failed", "0001")
        client.post("/v1/train")
        worker = child_of(server, "train")
        server.process.kill()
        eventually(lambda: not is_running(worker))
    assert (workspace.path / "models/smart-reply/current").read_text() == "0001"


def test_a_damaged_model_does_not_take_the_service_down(workspace):
    model_store = workspace.path / "models/smart-reply"
    with serving(workspace) as server, asking_throughout(server.client):
        shutil.copytree(model_store / "0001", model_store / "0002")
        (model_store / "0002/model.json").write_text("{")
        (model_store / "current").write_text("0002")
        eventually(lambda: "damaged" in server.log)
        assert model(server.client) == "0001"
    with serving(workspace) as server:  # A lead can still get in, to train another.
        refused = server.client.post("/v1/suggest", json=QUESTION)
        assert (refused.status_code, model(server.client)) == (503, None)
        workspace.rollback()
        assert server.client.post("/v1/suggest", json=QUESTION).status_code == 200


def test_a_model_that_forget_has_erased_never_answers_again(workspace):
    workspace = ServedWorkspace(workspace.path)
    workspace.warm_up()
    (best, *_) = workspace.suggest(QUESTION)
    workspace.forget(conversation=workspace.templates.show(best.id).usage.examples[0])
    assert not workspace.is_warm()
    assert workspace.status().model == "0003"  # It was scrubbed, and then retrained.


def test_acknowledged_feedback_survives_kill_9(workspace):
    acknowledged = []

    def send(sender):
        with suppress(httpx.TransportError):
            for number in range(10_000):
                record = QUESTION | {"outcome": "shown", "agent": f"{sender} {number}"}
                if server.client.post("/v1/feedback", json=record).status_code == 200:
                    acknowledged.append(record["agent"])

    with serving(workspace) as server, ThreadPoolExecutor() as threads:
        threads.map(send, "abcd")
        eventually(lambda: len(acknowledged) >= 40)
        server.process.kill()
    with closing(sqlite3.connect(workspace.path / "rejoinder.db")) as database:
        stored = {agent for (agent,) in database.execute("SELECT agent FROM feedback")}
    assert stored >= set(acknowledged)


@on_both
def test_feedback_waits_in_a_bounded_line_while_other_writers_are_asked_to_retry(shop, tmp_path):
    async def feedback(client, number):
        record = QUESTION | {"outcome": "shown", "agent": f"Agent {number}"}
        return (await client.post("/v1/feedback", json=record)).status_code

    async def during_an_import(client):
        with database_of(workspace).writing():
            sent = [asyncio.create_task(feedback(client, n)) for n in range(MAX_WAITING_WRITES + 1)]
            assert await next(asyncio.as_completed(sent)) == 503
            refused = await client.post("/v1/rules/blocked-phrases", json={"phrase": "old offer"})
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "5")
            assert (await client.post("/v1/suggest", json=QUESTION)).json()["suggestions"]
            assert sum(task.done() for task in sent) == 1
        return await asyncio.gather(*sent)

    workspace = changeable(shop, tmp_path)
    app = httpx.ASGITransport(create_app(Service(ServedWorkspace.of(workspace), None)))
    client = httpx.AsyncClient(transport=app, base_url="http://localhost")
    assert asyncio.run(during_an_import(client)).count(200) == MAX_WAITING_WRITES
    with database_of(workspace).reading() as connection:
        assert len([*stored_feedback.recorded(connection)]) == MAX_WAITING_WRITES


def test_a_start_sweeps_a_crashs_upload_but_not_a_running_servers(empty, tmp_path, monkeypatch):
    def uploaded():
        return [path for path in temporary.rglob("cards.csv") if path.stat().st_size]

    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    head = "POST /v1/import?name=cards.csv HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000"
    with serving(empty) as server:
        with socket.create_connection(("127.0.0.1", server.client.base_url.port)) as connection:
            connection.sendall(f"{head}\r\n\r\n".encode() + b"4111 1111 1111 1111\n" * 50_000)
            eventually(uploaded)
            bodies.sweep_uploads()
            server.process.kill()
            server.process.wait()
        assert uploaded()
    with serving(empty):
        assert not [*temporary.glob("rejoinder-upload-*")]


def test_ctrl_c_logs_no_traceback(empty):
    with serving(empty, None) as server:
        server.client.get("/healthz").raise_for_status()
        server.process.send_signal(signal.SIGINT)
        server.process.wait(60)
        assert "Traceback" not in server.log
