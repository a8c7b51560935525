"""Time Rejoinder beside bm25s and all-MiniLM-L6-v2, in one run. Run nothing else meanwhile.

    python benchmarks/speed.py DATA

DATA holds abcd/ and star/, each with train.jsonl and test.jsonl.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import bm25s
import numpy as np
import torch
from corpora import read
from sentence_transformers import SentenceTransformer

import rejoinder
from rejoinder.core.conversation import Message
from rejoinder.evaluation.suggestions import cases

TUNING_BATCH, TUNING_STEPS, TUNING_EPOCHS = 64, 50, 2
WARM_UP_SECONDS = 1
ROUND = 100  # Systems take turns, so that a slow spell of the machine hits them all.

# A child inherits its parent's peak memory, so a small go-between starts the command.
COLD_START = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10))
"""


def command(workspace: Path, *arguments: object) -> list[str]:
    return [sys.executable, "-m", "rejoinder", "-w", str(workspace), *map(str, arguments)]


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def learn(workspace: Path, history: Path) -> None:
    subprocess.run(command(workspace, "import", history), check=True, capture_output=True)
    subprocess.run(command(workspace, "train"), check=True, capture_output=True)


def last_six(messages: Sequence[Message]) -> str:
    return " ".join(message.text for message in messages[-6:])


def fine_tune(model: SentenceTransformer, pairs: list[tuple[str, str]]) -> None:
    optimiser = torch.optim.AdamW(model.parameters(), lr=2e-5)
    model.train()
    for _ in range(TUNING_STEPS):
        sides = zip(*random.sample(pairs, TUNING_BATCH), strict=True)
        x, y = (model(model.preprocess(list(side)))["sentence_embedding"] for side in sides)
        torch.nn.functional.cross_entropy(20 * x @ y.T, torch.arange(TUNING_BATCH)).backward()
        optimiser.step()
        optimiser.zero_grad()


def one_case_each(path: Path) -> list[tuple[str, dict[str, Any]]]:
    """Return cases as text and as a record. No earlier turn of theirs can have warmed a cache."""
    requests = [random.choice(own)[0] for c in read(path) if (own := list(cases([c])))]
    records = [
        {"messages": [{"role": m.role, "text": m.text} for m in r.messages]} for r in requests
    ]
    return [(last_six(r.messages), record) for r, record in zip(requests, records, strict=True)]


def latencies(
    systems: dict[str, Callable[[Any], object]], warm_up: list[Any], requests: list[Any]
) -> dict[str, Any]:
    """Return each system's median and 99th percentile, in milliseconds."""
    times: dict[str, list[float]] = {name: [] for name in systems}
    for start in range(0, len(requests), ROUND):
        for name, answer in systems.items():
            warm_at = time.perf_counter() + WARM_UP_SECONDS
            while time.perf_counter() < warm_at:
                answer(random.choice(warm_up))
            times[name] += [seconds(answer, request) for request in requests[start : start + ROUND]]
    return {name: 1000 * np.quantile(own, [0.5, 0.99]) for name, own in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--latency-only", action="store_true", help="skip STAR and fine-tuning")
    args = parser.parse_args()
    random.seed(0)
    scratch = tempfile.TemporaryDirectory()
    folder = Path(scratch.name)
    abcd = seconds(learn, folder / "abcd", args.data / "abcd/train.jsonl")

    pairs = [
        (last_six(conversation.messages[:i]), message.text)
        for conversation in read(args.data / "abcd/train.jsonl")
        for i, message in enumerate(conversation.messages)
        if message.role == "agent"
    ]
    minilm = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    minilm.max_seq_length = 72
    bm25, quiet = bm25s.BM25(), {"show_progress": False}
    indexing = seconds(lambda: bm25.index(bm25s.tokenize([x for x, _ in pairs], **quiet), **quiet))

    workspace = rejoinder.Workspace(folder / "abcd")
    measured = latencies(
        {
            "Rejoinder, three filled suggestions": lambda r: workspace.suggest(r[1], always=True),
            "bm25s, three nearest contexts": lambda r: bm25.retrieve(
                bm25s.tokenize(r[0], **quiet), k=3, **quiet
            ),
            "MiniLM, encoding only": lambda r: minilm.encode(r[0], show_progress_bar=False),
        },
        warm_up=one_case_each(args.data / "abcd/train.jsonl"),
        requests=one_case_each(args.data / "abcd/test.jsonl"),
    )
    ours = next(iter(measured.values()))[0]
    for name, (median, p99) in measured.items():
        print(f"{name}: median {median:.2f} ms ({median / ours:.1f} times ours), p99 {p99:.2f} ms")

    first_answer = [
        sys.executable,
        "-c",
        COLD_START,
        *command(folder / "abcd", "suggest", "refund"),
    ]
    runs = [[*map(float, subprocess.check_output(first_answer).split())] for _ in range(5)]
    print("First answer from the command line: {:.2f} s, {:.0f} MB".format(*np.median(runs, 0)))
    print(f"Import and train on ABCD: {abcd:.0f} s (bm25s indexes it in {indexing:.1f} s)")
    if not args.latency_only:
        star = seconds(learn, folder / "star", args.data / "star/train.jsonl")
        print(f"Import and train on STAR: {star:.0f} s ({star / abcd:.1f} times ABCD)")
        steps = TUNING_EPOCHS * len(pairs) / TUNING_BATCH
        tuning = seconds(fine_tune, minilm, pairs) * steps / TUNING_STEPS
        print(f"Fine-tuning MiniLM on ABCD, scaled up: {tuning:.0f} s ({tuning / abcd:.0f} times)")


if __name__ == "__main__":
    main()
