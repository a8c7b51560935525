"""Measure what the first requests after a change of curation cost, with many macros.

    python benchmarks/curation.py [--macros N]

The history and the macros are invented. Times are CPU milliseconds, the median of five changes.
Set REJOINDER_DATABASE_URL to an empty PostgreSQL database to measure that.
"""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from rejoinder import Workspace
from rejoinder.sample import invent_history, sample_articles, sample_ids

ASKED = {"messages": [{"role": "customer", "text": "Where is my parcel?"}]}
REPEATS = 5


def written(path: Path, records: Iterable[object]) -> Path:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def cost(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return 1000 * (time.process_time() - start)


def main(folder: Path, count: int) -> None:
    draw = random.Random(0)
    vocabulary = ["".join(draw.choices("abcdefghilmnoprstu", k=6)) for _ in range(3000)]

    def text() -> str:
        return " ".join(draw.choices(vocabulary, k=35)) + "."

    workspace = Workspace(folder / "workspace")
    templates, rules = workspace.templates, workspace.rules
    workspace.import_files(written(folder / "history.jsonl", invent_history(100)))
    workspace.train()
    macros = [{"title": f"Macro {i}", "text": text()} for i in range(count)]
    templates.import_file(written(folder / "macros.jsonl", macros))
    ids = [template.id for template in templates.list()]
    articles = [written(folder / f"a{i}.jsonl", [a]) for i, a in enumerate(sample_articles())]
    requests: dict[str, Callable[[], object]] = {
        "suggest": lambda: workspace.suggest(ASKED),
        "typing": lambda: workspace.suggest(ASKED | {"typed": "I "}),
        "answers": lambda: workspace.answers(ASKED),
        "search": lambda: workspace.search("parcel"),
        "feedback": lambda: workspace.feedback(ASKED | {"outcome": "shown"}),
    }
    changes: dict[str, Callable[[int], object]] = {
        "none": lambda i: None,
        "a rule": lambda i: rules.set(least_confidence=0.1 + i / 100),
        "a blocked phrase": lambda i: rules.block(f"{vocabulary[i]} {vocabulary[i + 1]}"),
        "a stop topic": lambda i: rules.stop(f"topic {i}"),
        "approving": lambda i: templates.approve(ids.pop()),
        "blocking": lambda i: templates.block(ids.pop()),
        "editing": lambda i: templates.edit(ids.pop(), text=text()),
        "adding": lambda i: templates.add(text()),
        "an article": lambda i: workspace.articles.import_files(articles[i]),
        "forget": lambda i: workspace.forget(conversation=sample_ids()[i]),
    }
    print("change", "itself", *requests, sep=" | ")
    print("starting", "", *(f"{cost(request):.0f}" for request in requests.values()), sep=" | ")
    for name, change in changes.items():
        costs = [[cost(change, i), *map(cost, requests.values())] for i in range(REPEATS)]
        print(name, *(f"{median:.0f}" for median in np.median(costs, 0)), sep=" | ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--macros", type=int, default=5000)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args().macros)
