"""Train on ever longer histories of distinct replies, and search the longest's.

    python benchmarks/scale.py DATA --out DIR [--parts PART ...] [--sizes N ...]

DATA holds abcd/ and star/. DIR keeps the workspaces, about 2 GB, for the later parts. No reply went
to more than one customer, so training lowers --min-customers to 1. Run nothing else meanwhile.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import joined
import numpy as np
from corpora import read

from rejoinder import Workspace
from rejoinder.core.conversation import Request
from rejoinder.evaluation.suggestions import cases, is_useful
from rejoinder.examples.context import Context
from rejoinder.ranking import vector_search
from rejoinder.ranking.vector_search import FOUND, VectorSearch
from rejoinder.replies.build import long_history
from rejoinder.replies.model import ReplyModel
from rejoinder.replies.suggest import Suggester
from rejoinder.store.models import ModelStore
from rejoinder.workspace.models import DEFAULT_MODEL, ranker_kind

PARTS = "training", "search", "suggest", "quality", "plot"
# The third is the most that is learned in memory. Of the last, some are held out or merged.
SIZES = 10_000, 30_000, 99_000, 100_000, 300_000, 1_010_000
SEARCHED = 3000, 10_000, 30_000, 100_000, 300_000
CORPORA = "abcd", "star"
ROUND = 50  # Systems take turns, so that a slow spell of the machine hits them all.

# A child inherits its parent's peak memory, so a small go-between starts the command.
MEASURED = """
import json, resource, subprocess, sys, time
start = time.time()
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps({
    "minutes": (time.time() - start) / 60,
    "cpu minutes": (used.ru_utime + used.ru_stime) / 60,
    "GB": used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9,
}))
"""


def training(data: Path, out: Path, size: int) -> None:
    folder, real = out / str(size), [c for n in CORPORA for c in read(data / n / "train.jsonl")]
    if not (workspace := Workspace(folder)).exists:
        joined.write(history := out / "history.jsonl", real, size)
        workspace.import_files(history)
        history.unlink()
    command = [sys.executable, "-m", "rejoinder", "-w", folder, "train", "--min-customers", "1"]
    figures = subprocess.check_output([sys.executable, "-c", MEASURED, *command, "--force"])
    (folder / "figures.json").write_bytes(figures)
    print(size, {name: round(value, 2) for name, value in json.loads(figures).items()}, flush=True)


def requests(data: Path, corpus: str, split: str = "test") -> list[Request]:
    """One case of each conversation, so that no earlier turn of it can have warmed a cache."""
    rng, conversations = random.Random(0), read(data / corpus / f"{split}.jsonl")
    return [rng.choice(own)[0] for c in conversations if (own := list(cases([c])))]


def milliseconds(systems: Sequence[Callable[[Any], object]], items: Sequence[Any]) -> Any:
    """Return each system's median and 99th percentile."""
    times: list[list[float]] = [[] for _ in systems]
    for start in range(0, len(items), ROUND):
        for answer, own in zip(systems, times, strict=True):
            for item in items[start : start + ROUND]:
                began = time.perf_counter()
                answer(item)
                own.append(1000 * (time.perf_counter() - began))
    return np.quantile(times, [0.5, 0.99], axis=1).T


def loaded(folder: Path) -> ReplyModel:
    model_store = ModelStore(folder / "models" / DEFAULT_MODEL)
    return ReplyModel.load(
        model_store.load(model_store.current()), ranker_kind(DEFAULT_MODEL).ranker()
    )


def search(data: Path, folder: Path) -> None:
    """The saved index is measured as it is. Smaller ones are tuned on training conversations."""
    model = loaded(folder)

    def queries(split: str) -> Any:
        asked = [request for corpus in CORPORA for request in requests(data, corpus, split)[:400]]
        return np.array([model.query_vector(Context.of(r.messages, r.subject)) for r in asked])

    whole, tested, rng = model.large_index.search, queries("test"), np.random.default_rng(0)
    vector_search.QUANTISED_FROM = 0
    print(f"replies | of the top {FOUND} | exact ms | index ms | faster | probes | shortlist")
    for size in [size for size in SEARCHED if size < len(whole.vectors)]:
        some = whole.vectors[rng.choice(len(whole.vectors), size, replace=False)]
        compare(VectorSearch.of(some, queries("train"), seed=0), tested)
    compare(whole, tested)


def compare(own: VectorSearch, queries: Any) -> None:
    found = np.mean([np.isin(own.exactly(q)[0], own.best(q)[0]).mean() for q in queries])
    exact, quick = milliseconds([own.exactly, own.best], queries)[:, 0]
    times = f"{exact:.2f}", f"{quick:.2f}", f"{exact / quick:.1f}"
    effort = f"{own.index.probes} of {len(own.index.centres)}", own.index.shortlist
    print(len(own.vectors), f"{found:.2%}", *times, *effort, sep=" | ", flush=True)


def suggest(data: Path, folder: Path) -> None:
    if not (abcd := Workspace(folder.parent / "abcd")).exists:
        abcd.import_files(data / "abcd/train.jsonl")
        abcd.train()
    systems = [lambda r, w=w: w.suggest(r, always=True) for w in (abcd, Workspace(folder))]
    milliseconds(systems, requests(data, "abcd", "train")[:300])
    # Each gets requests of its own, since they share a cache of recent texts.
    asked = requests(data, "abcd")
    pairs = [*zip(asked[::2], asked[1::2], strict=False)]
    small, large = milliseconds([lambda p: systems[0](p[0]), lambda p: systems[1](p[1])], pairs)
    for name, (median, p99) in ("ABCD", small), (folder.name, large):
        print(f"{name}: median {median:.2f} ms ({median / small[0]:.1f} times), p99 {p99:.2f} ms")


def quality(data: Path, out: Path) -> None:
    """Make a real history long by shortening the parts, to see what streaming costs."""
    print("corpus | part | usable | usable without the large index")
    for corpus, part in ("abcd", 2000), ("star", 5000):
        workspace = Workspace(out / f"{corpus}-in-parts")
        workspace.import_files(data / corpus / "train.jsonl")
        with patch.object(long_history, "PART", part):
            workspace.train(force=True)
        model, replayed = loaded(workspace.path), [*cases(read(data / corpus / "test.jsonl"))]
        shares = [
            np.mean(
                [is_useful(suggester.suggest(request, True), sent) for request, sent in replayed]
            )
            for suggester in (Suggester(model), Suggester(replace(model, large_index=None)))
        ]
        print(corpus, part, *(f"{share:.1%}" for share in shares), sep=" | ", flush=True)


def plot(out: Path, sizes: Sequence[int]) -> None:
    from matplotlib import pyplot

    figures = [json.loads((out / str(size) / "figures.json").read_text()) for size in sizes]
    pyplot.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "", "font.family": "sans-serif"}
    figure, sides = pyplot.subplots(1, 2, figsize=(8, 3), layout="constrained")
    titles = {"cpu minutes": "Training time, CPU minutes", "GB": "Peak memory, GB"}
    for axes, (key, title) in zip(sides, titles.items(), strict=True):
        axes.semilogx(sizes, [own[key] for own in figures], marker="o")
        axes.set(title=title, xlabel="Agent messages", ylim=(0, None))
        axes.xaxis.set_major_formatter("{x:,.0f}")
    figure.savefig(out / "scale.svg", metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for size in args.sizes if "training" in args.parts else ():
        training(args.data, args.out, size)
    for part in (part for part in (search, suggest) if part.__name__ in args.parts):
        part(args.data, args.out / str(max(args.sizes)))
    if "quality" in args.parts:
        quality(args.data, args.out)
    if "plot" in args.parts:
        plot(args.out, args.sizes)


if __name__ == "__main__":
    main()
