"""Measure the pretrained model beside the default one, where it is meant to be used.

    OMP_NUM_THREADS=1 python benchmarks/pretrained.py DATA [--parts abcd tweets macros]

DATA holds abcd/, twcs/ and dailydialog/. Times are CPU times. The encoders are downloaded.
"""

import argparse
import csv
import json
import random
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import macros
import numpy as np
import quality
from corpora import read

from rejoinder import Workspace
from rejoinder.core.conversation import Conversation
from rejoinder.core.rules import Rules
from rejoinder.evaluation.suggestions import cases
from rejoinder.neural.models.sentence_encoder import SentenceEncoder
from rejoinder.replies.sources.macros import MacroSearch

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PARTS = "abcd", "tweets", "macros"
TIMED = 200


def abcd(data: Path) -> tuple[list[str], list[Conversation]]:
    lines = (data / "abcd" / "train.jsonl").read_text("utf-8").split("\n")
    return lines[:150], read(data / "abcd" / "test.jsonl")


def tweets(data: Path) -> tuple[list[str], list[Conversation]]:
    """All brands as one team. A quarter of the threads, drawn at random, are the test."""
    path = data / "twcs" / "twcs.csv"
    with path.open(encoding="utf-8", newline="") as file:
        brands = {row["author_id"] for row in csv.DictReader(file) if row["inbound"] == "False"}
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        workspace.import_files(path, agents=sorted(brands))
        records = list(workspace.export())
    random.Random(0).shuffle(records)
    cut = len(records) * 3 // 4
    return [*map(json.dumps, records[:cut])], [*map(Conversation.from_record, records[cut:])]


def with_history(name: str, lines: Sequence[str], test: Sequence[Conversation]) -> None:
    replayed = list(cases(test))
    print(f"{name}: {len(lines)} conversations, {len(replayed)} cases")
    print("model", *quality.COLUMNS, "training s", "median ms", "MB", sep=" | ")
    with tempfile.TemporaryDirectory() as folder:
        history, workspace = Path(folder, "history.jsonl"), Workspace(Path(folder, "workspace"))
        history.write_text("\n".join(lines), "utf-8")
        workspace.import_files(history)
        for model in "smart-reply", "pretrained":
            start = time.process_time()
            workspace.train(model)
            seconds, delays = time.process_time() - start, []
            for request, _ in replayed[:TIMED]:  # in order, so each brings a turn's new messages
                start = time.process_time()
                workspace.suggest(request, always=True, model=model)
                delays.append(time.process_time() - start)
            size = sum(path.stat().st_size for path in workspace.path.glob(f"models/{model}/*/*"))
            shares = (f"{100 * s:.1f}" for s in quality.figures(workspace, model, replayed))
            costs = f"{seconds:.0f}", f"{1000 * np.median(delays):.1f}", f"{size / 1e6:.0f}"
            print(model, *shares, *costs, sep=" | ", flush=True)


def macros_alone(data: Path) -> None:
    """The questions are the half of macros.txt that the settings were not chosen on."""
    teams = macros.invented(tuning=False)
    english, others = teams[:1], teams[1:]
    default, multilingual = SentenceEncoder.fetch(None), SentenceEncoder.fetch(MULTILINGUAL)
    for name, asked, encoders in [
        ("English", english, {"default": default, "multilingual": multilingual}),
        ("English, untitled", macros.untitled(english), {"default": default}),
        ("small talk", macros.small_talk(teams, data, tuning=False), {"default": default}),
        ("other languages", others, {"default": default, "multilingual": multilingual}),
    ]:
        for label, encoder in {"words alone": None, **encoders}.items():
            first, shown, intruded = [], [], []
            for team in asked:
                search = MacroSearch(team.templates, encoder)
                for context, place in team.cases:
                    chances = search.chances(context)
                    best = [
                        i for i in np.argsort(-chances, kind="stable")[:3] if chances[i] >= 0.05
                    ]
                    best = best if chances[best].sum() >= Rules().least_confidence else []
                    if place is None:
                        intruded.append(bool(best))
                    else:
                        first.append(place in best[:1])
                        shown.append(place in best)
            print(
                f"{name:20}{label:14}first {sum(first)}, shown {sum(shown)} of {len(shown)}; "
                f"off topic, spoke {sum(intruded)} of {len(intruded)}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    for name, split in ("abcd", abcd), ("tweets", tweets):
        if name in args.parts:
            with_history(name, *split(args.data))
    if "macros" in args.parts:
        macros_alone(args.data)


if __name__ == "__main__":
    main()
