"""Load /v1/suggest beside a MiniLM endpoint on the same stack. Run nothing else meanwhile.

    python benchmarks/load.py DATA

DATA holds abcd/ with train.jsonl and test.jsonl. Memory and CPU time are reported on Linux only.
"""

import argparse
import asyncio
import itertools
import json
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import numpy as np
import uvloop
from corpora import read
from threadpoolctl import threadpool_limits

from rejoinder.evaluation.suggestions import cases
from rejoinder.workspace.served import ServedWorkspace

CONNECTIONS = 16
WARM_UP_SECONDS = 3
MEMORY_READINGS = 10
TOKEN = "benchmark"
HEAD = (
    f"POST /v1/suggest HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
    "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n"
).encode()
Record = dict[str, Any]


class Load(NamedTuple):
    seconds: float
    latencies: list[float]
    errors: int

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    def __str__(self) -> str:
        median, p99 = 1000 * np.quantile(self.latencies, [0.5, 0.99])
        return (
            f"{self.rate:.0f} requests a second, median {median:.0f} ms, p99 {p99:.0f} ms, "
            f"{self.errors} errors in {len(self.latencies):,}"
        )


def replayed(path: Path) -> list[tuple[Record, str]]:
    """Return each case as a request, with the reply that was really sent."""
    return [
        ({"messages": [{"role": m.role, "text": m.text} for m in request.messages]}, sent)
        for request, sent in cases(read(path))
    ]


def encoded(record: Record) -> bytes:
    body = json.dumps(record).encode()
    return HEAD % len(body) + body


def varied(known: list[tuple[Record, str]]) -> Iterator[bytes]:
    """No two are alike, so that a cache without a limit would show. A third are mid-typing."""
    while True:
        record, sent = random.choice(known)
        word = "".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=9))
        *earlier, last = record["messages"]
        messages = [*earlier, last | {"text": f"{last['text']} {word}"}]
        typed = sent[: random.randrange(30)] if random.random() < 1 / 3 else None
        yield encoded({"messages": messages, "id": word, "agent": word, "typed": typed})


def load(port: int, requests: Iterator[bytes], seconds: float = float("inf")) -> Load:
    """Each connection sends its next request as soon as it has the answer to the last."""
    latencies: list[float] = []
    errors, start = 0, time.perf_counter()

    async def connection() -> None:
        nonlocal errors
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (sent := time.perf_counter()) < start + seconds and (request := next(requests, b"")):
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
            latencies.append(time.perf_counter() - sent)
            errors += not (head.startswith(b"HTTP/1.1 200") and b'"suggestions"' in body)
        writer.close()

    async def connections() -> None:
        await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))

    uvloop.run(connections())
    return Load(time.perf_counter() - start, latencies, errors)


def gauge(port: int, name: str) -> float:
    url, headers = f"http://127.0.0.1:{port}/metrics", {"Authorization": f"Bearer {TOKEN}"}
    found = re.search(rf"^{name} (.+)", httpx.get(url, headers=headers, trust_env=False).text, re.M)
    return float(found[1] if found else "nan")


@contextmanager
def our_server(workspace: Path) -> Iterator[int]:
    command = [sys.executable, "-m", "rejoinder", "-w", workspace, "serve", "--port", "0"]
    environment = os.environ | {"REJOINDER_TOKEN": TOKEN}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield int(re.findall(r"127\.0\.0\.1:(\d+)", process.stderr.readline())[0])
        finally:
            process.terminate()


def run_peer(listener: socket.socket, history: Path, threads: int, index_file: Path) -> None:
    """Encode the last six messages, and answer with the replies of the three nearest contexts."""
    import torch
    import uvicorn
    from fastapi import FastAPI, Request, Response
    from sentence_transformers import SentenceTransformer

    minilm = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    minilm.max_seq_length = 72

    def encode(records: list[Record]) -> np.ndarray:
        texts = [" ".join(m["text"] for m in record["messages"][-6:]) for record in records]
        return minilm.encode(texts, normalize_embeddings=True, show_progress_bar=False)

    contexts, replies = zip(*replayed(history), strict=True)
    if not index_file.exists():
        np.save(index_file, encode(list(contexts)))
    index, app = np.load(index_file), FastAPI()
    threadpool_limits(1, "blas")
    torch.set_num_threads(threads)

    @app.post("/v1/suggest")
    async def suggest(request: Request) -> Response:
        scores = index @ encode([await request.json()])[0]
        best = [{"text": replies[i]} for i in np.argpartition(-scores, 3)[:3]]
        return Response(json.dumps({"suggestions": best}), media_type="application/json")

    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


@contextmanager
def peer_server(history: Path, threads: int, index_file: Path) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, arguments = listener.getsockname()[1], (listener, history, threads, index_file)
        process = get_context("spawn").Process(target=run_peer, args=arguments)
        process.start()
    try:
        yield port
    finally:
        process.terminate()
        process.join()


def warm_up(port: int, requests: list[bytes]) -> None:
    load(port, iter(requests[:CONNECTIONS]))  # This waits for the server to start.
    load(port, itertools.cycle(requests), WARM_UP_SECONDS)


def bare_milliseconds(workspace: Path, records: list[Record]) -> float:
    opened = ServedWorkspace(workspace)
    opened.warm_up()
    with threadpool_limits(1):
        start = time.process_time()
        for record in records:
            opened.suggest(record)
    return 1000 * (time.process_time() - start) / len(records)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--workspace", type=Path, help="one that is trained on ABCD already")
    parser.add_argument("--seconds", type=float, default=30, help="of load on each server")
    parser.add_argument("--requests", type=int, default=100_000, help="while memory is watched")
    parser.add_argument("--no-peer", action="store_true")
    args = parser.parse_args()
    random.seed(0)
    scratch = tempfile.TemporaryDirectory()
    history, workspace = args.data / "abcd/train.jsonl", args.workspace or Path(scratch.name, "w")
    for step in [] if args.workspace else [["import", history], ["train"]]:
        command = [sys.executable, "-m", "rejoinder", "-w", workspace, *step]
        subprocess.run(command, check=True, capture_output=True)

    known = replayed(args.data / "abcd/test.jsonl")
    random.shuffle(known)
    requests = [encoded(record) for record, _ in known]
    rehearsal = [encoded(record) for record, _ in replayed(history)]
    with our_server(workspace) as port:
        warm_up(port, rehearsal)
        before = gauge(port, "process_cpu_seconds_total")
        ours = load(port, itertools.cycle(requests), args.seconds)
        served = 1000 * (gauge(port, "process_cpu_seconds_total") - before) / len(ours.latencies)
        print(f"Rejoinder, {CONNECTIONS} connections: {ours}")
        sent = itertools.islice(itertools.cycle(record for record, _ in known), len(ours.latencies))
        bare = bare_milliseconds(workspace, list(sent))
        print(f"CPU time a request: {served:.2f} ms, against {bare:.2f} ms for Workspace.suggest")

        stream, loads, memory = varied(known), [], []
        for _ in range(MEMORY_READINGS):
            loads.append(load(port, itertools.islice(stream, args.requests // MEMORY_READINGS)))
            memory.append(f"{gauge(port, 'process_resident_memory_bytes') / 2**20:.0f}")
        seconds, latencies, errors = zip(*loads, strict=True)
        print(f"Varied requests: {Load(sum(seconds), [*itertools.chain(*latencies)], sum(errors))}")
        print(f"Memory after each tenth of them, in MB: {' '.join(memory)}")

    for threads in [] if args.no_peer else sorted({1, os.cpu_count() or 1}):
        with peer_server(history, threads, Path(scratch.name, "index.npy")) as port:
            warm_up(port, rehearsal)
            peer = load(port, itertools.cycle(requests), args.seconds)
        print(f"MiniLM, threads {threads}: {peer}. Ours is {ours.rate / peer.rate:.1f} times that.")


if __name__ == "__main__":
    main()
