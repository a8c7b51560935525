"""Connections that say too little are closed. The limits are shortened, and no test is timed."""

import asyncio
import http.client
import select
import socket
import threading
from contextlib import closing, suppress

import pytest
import uvicorn
from fastapi import FastAPI, Request
from support.serving import eventually

from rejoinder.server import bodies
from rejoinder.server.running import BoundedHeaders

pytestmark = pytest.mark.slow

SECONDS = 0.3
GET = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
POST = b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n"


class Hasty(BoundedHeaders):
    seconds_for_headers = SECONDS


@pytest.fixture(scope="module")
def port():
    app = FastAPI()

    @app.get("/slow")
    async def slow():
        await asyncio.sleep(3 * SECONDS)

    @app.post("/body")
    async def body(request: Request):
        return sum([len(chunk) async for chunk in bodies.chunks(request, 10**6, SECONDS)])

    config = uvicorn.Config(app, http=Hasty, log_config=None, timeout_keep_alive=3600)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=[[listening]])
        thread.start()
        eventually(lambda: server.started)
        yield listening.getsockname()[1]
        server.should_exit = True
        thread.join()


@pytest.mark.parametrize(
    ("start", "trickle"),
    [
        (b"", b""),
        (GET[:20], b""),
        (GET[:20], b"t"),
        (b"", b"\r\n"),
        (GET, b"\r\n"),
        (GET + GET[:20], b"t"),
        (POST % b"/body", b""),
        (POST % b"/body", b"x"),
        (POST % b"/refused", b"x"),
    ],
)
def test_an_unfinished_request_is_cut_off(port, start, trickle):
    def is_closed():
        with suppress(ConnectionError):
            connection.sendall(trickle)
            return select.select([connection], [], [], 0)[0] and not connection.recv(10_000)
        return True

    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(start)
        eventually(is_closed, 30)


def test_a_slow_answer_is_not_cut_off(port):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for _ in range(2):
            connection.request("GET", "/slow")
            assert connection.getresponse().read() == b"null"
