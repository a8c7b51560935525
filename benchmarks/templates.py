"""Measure mined templates against STAR's true ones, and their coverage of ABCD's test replies.

    python benchmarks/templates.py DATA

DATA holds star/ and abcd/. The baseline is the most frequent training replies.
"""

import argparse
import json
import re
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from corpora import read

from rejoinder import Workspace
from rejoinder.evaluation.suggestions import cases
from rejoinder.text.overlap import CLOSE, numbered, similar_pairs
from rejoinder.text.slots import SLOT
from rejoinder.text.tokens import words

PLACEHOLDER = re.compile(r"\{[^{}]*\}")
MATCH = 0.8
COMMON = 20  # replies


def sent(path: Path) -> list[str]:
    return [m.text for c in read(path) for m in c.messages if m.role == "agent"]


def most_frequent(replies: list[str], count: int) -> list[str]:
    return [text for text, _ in Counter(" ".join(words(r)) for r in replies).most_common(count)]


def closest(texts: list[str], entries: list[str], least: float) -> list[int]:
    """Return the closest entry of each text that has one close enough, slots aside."""
    left, right = ([numbered(words(SLOT.sub(" ", t))) for t in side] for side in (texts, entries))
    scores = similar_pairs(left, right, least).toarray()
    return scores.argmax(axis=1)[scores.any(axis=1)].tolist()


def libraries(
    history: Path, counts: list[int], seeds: list[int]
) -> Iterator[tuple[str, list[str]]]:
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        workspace.import_files(history)
        workspace.train()
        for count in counts:
            yield f"{count} most frequent", most_frequent(sent(history), count)
            for seed in seeds:
                start = time.monotonic()
                texts = [t.text for t in workspace.templates.mine(count, seed=seed)]
                yield f"{count} mined, seed {seed}, {time.monotonic() - start:.0f} s", texts


def recovery(folder: Path, seeds: list[int]) -> None:
    lines = (folder / "true_templates.jsonl").read_text(encoding="utf-8").splitlines()
    entries = [PLACEHOLDER.sub(" ", json.loads(line)["text"]) for line in lines]
    replies = Counter(closest(sent(folder / "train.jsonl"), entries, MATCH))
    common = {entry for entry, count in replies.items() if count >= COMMON}
    print("STAR", f"recovered of {len(common)}", "redundant", sep=" | ")
    for name, texts in libraries(folder / "train.jsonl", [150], seeds):
        matched = closest(texts, entries, MATCH)
        recovered = len(common.intersection(matched)) / len(common)
        redundant = (len(matched) - len(set(matched))) / len(texts)
        print(name, f"{recovered:.1%}", f"{redundant:.1%}", sep=" | ", flush=True)


def coverage(folder: Path, seeds: list[int]) -> None:
    answers = [reply for _, reply in cases(read(folder / "test.jsonl"))]
    messages = sent(folder / "test.jsonl")
    print("ABCD", "answers to a customer covered", "all agent messages covered", sep=" | ")
    for name, texts in libraries(folder / "train.jsonl", [50, 200, 500], seeds):
        shares = (len(closest(side, texts, CLOSE)) / len(side) for side in (answers, messages))
        print(name, *(f"{share:.1%}" for share in shares), sep=" | ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    args = parser.parse_args()
    recovery(args.data / "star", args.seeds)
    coverage(args.data / "abcd", args.seeds)


if __name__ == "__main__":
    main()
