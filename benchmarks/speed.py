"""Time Rejoinder beside bm25s, all-MiniLM-L6-v2 and another version of itself, in one run.

    python benchmarks/speed.py DATA [--baseline SRC]

DATA holds abcd/ and star/, each with train.jsonl and test.jsonl. SRC is the src folder of the other
version, such as `git worktree add ../release 0f4a1c1` gives. Run nothing else meanwhile.

The systems take turns, each warmed on other conversations. The peers read the last six messages,
and MiniLM 72 tokens of them.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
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
WARM_UP = 300  # requests, or a second's worth if that is fewer
ROUND = 50  # Systems take turns, so that a slow spell of the machine hits them all.

# A child inherits its parent's peak memory, so a small go-between starts the command.
COLD_START = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10))
"""
# Reads lists of requests, and prints the seconds that each suggestion took.
SUGGESTING = """
import json, sys, time, rejoinder
workspace = rejoinder.Workspace(sys.argv[1])
for line in sys.stdin:
    times = []
    for request in json.loads(line):
        start = time.perf_counter()
        workspace.suggest(request, always=True)
        times.append(time.perf_counter() - start)
    print(json.dumps(times), flush=True)
"""

Case = tuple[str, dict[str, Any]]  # as text for the peers, and as a request
System = Callable[[Sequence[Case]], list[float]]  # returns the seconds that each took


class Version:
    """One version of Rejoinder, which runs in processes of its own."""

    def __init__(self, source: Path, folder: Path) -> None:
        self.folder = folder
        self._environment = os.environ | {"PYTHONPATH": str(source), "REJOINDER_ENCODER": "none"}

    def command(self, workspace: str, *arguments: object) -> list[str]:
        options = "-w", str(self.folder / workspace), *map(str, arguments)
        return [sys.executable, "-m", "rejoinder", *options]

    def learn(self, workspace: str, history: Path) -> None:
        for arguments in (("import", history), ("train",)):
            command = self.command(workspace, *arguments)
            subprocess.run(command, check=True, capture_output=True, env=self._environment)

    def suggesting(self, workspace: str) -> System:
        command, pipe = [sys.executable, "-c", SUGGESTING, self.folder / workspace], subprocess.PIPE
        child = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=self._environment)

        def timed(asked: Sequence[Case]) -> list[float]:
            print(json.dumps([request for _, request in asked]), file=child.stdin, flush=True)
            return json.loads(child.stdout.readline())

        return timed


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def peer(answer: Callable[[str], object]) -> System:
    return lambda asked: [seconds(answer, text) for text, _ in asked]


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


def one_case_each(path: Path) -> list[Case]:
    """Return cases as text and as a record. No earlier turn of theirs can have warmed a cache."""
    requests = [random.choice(own)[0] for c in read(path) if (own := list(cases([c])))]
    records = [
        {"messages": [{"role": m.role, "text": m.text} for m in r.messages]} for r in requests
    ]
    return [(last_six(r.messages), record) for r, record in zip(requests, records, strict=True)]


def latencies(systems: dict[str, System], warm_up: list[Case], asked: list[Case]) -> dict[str, Any]:
    """Return each system's median and 99th percentile, in milliseconds."""
    times: dict[str, list[float]] = {name: [] for name in systems}
    for start in range(0, len(asked), ROUND):
        for name, system in systems.items():
            warm_at = time.perf_counter() + 1
            for _ in range(WARM_UP // 20):
                if time.perf_counter() < warm_at or not times[name]:
                    system(random.sample(warm_up, 20))
            times[name] += system(asked[start : start + ROUND])
    return {name: 1000 * np.quantile(own, [0.5, 0.99]) for name, own in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--baseline", type=Path, help="the src folder of another version")
    parser.add_argument("--abcd-only", action="store_true", help="skip STAR and fine-tuning")
    args = parser.parse_args()
    random.seed(0)
    scratch, history = tempfile.TemporaryDirectory(), args.data / "abcd/train.jsonl"
    ours = Version(Path(rejoinder.__file__).parents[1], Path(scratch.name) / "ours")
    versions = {"Rejoinder": ours}
    if args.baseline:
        versions["The baseline"] = Version(args.baseline.resolve(), Path(scratch.name) / "baseline")
    learning = {name: seconds(version.learn, "abcd", history) for name, version in versions.items()}
    abcd = learning["Rejoinder"]
    for name, taken in learning.items():
        print(f"{name}, import and train on ABCD: {taken:.1f} s ({taken / abcd:.2f} times ours)")

    pairs = [
        (last_six(conversation.messages[:i]), message.text)
        for conversation in read(history)
        for i, message in enumerate(conversation.messages)
        if message.role == "agent"
    ]
    minilm = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    minilm.max_seq_length = 72
    bm25, quiet = bm25s.BM25(), {"show_progress": False}
    indexing = seconds(lambda: bm25.index(bm25s.tokenize([x for x, _ in pairs], **quiet), **quiet))
    print(f"bm25s indexes it in {indexing:.1f} s")

    systems = {
        f"{name}, three filled suggestions": v.suggesting("abcd") for name, v in versions.items()
    }
    systems["bm25s, three nearest contexts"] = peer(
        lambda text: bm25.retrieve(bm25s.tokenize(text, **quiet), k=3, **quiet)
    )
    systems["MiniLM, encoding only"] = peer(partial(minilm.encode, show_progress_bar=False))
    measured = latencies(
        systems, one_case_each(history), one_case_each(args.data / "abcd/test.jsonl")
    )
    own = next(iter(measured.values()))[0]
    for name, (median, p99) in measured.items():
        print(f"{name}: median {median:.2f} ms ({median / own:.2f} times ours), p99 {p99:.2f} ms")

    first_answer = [sys.executable, "-c", COLD_START, *ours.command("abcd", "suggest", "refund")]
    runs = [[*map(float, subprocess.check_output(first_answer).split())] for _ in range(5)]
    print("First answer from the command line: {:.2f} s, {:.0f} MB".format(*np.median(runs, 0)))
    if not args.abcd_only:
        star = seconds(ours.learn, "star", args.data / "star/train.jsonl")
        print(f"Import and train on STAR: {star:.0f} s ({star / abcd:.1f} times ABCD)")
        steps = TUNING_EPOCHS * len(pairs) / TUNING_BATCH
        tuning = seconds(fine_tune, minilm, pairs) * steps / TUNING_STEPS
        print(f"Fine-tuning MiniLM on ABCD, scaled up: {tuning:.0f} s ({tuning / abcd:.0f} times)")


if __name__ == "__main__":
    main()
