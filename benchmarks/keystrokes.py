"""Replay ABCD's test replies key by key, beside completion by the most frequent prefix.

    python benchmarks/keystrokes.py DATA

DATA holds abcd/, with train.jsonl and test.jsonl.
"""

import argparse
import random
import tempfile
import time
from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from statistics import median

from corpora import read
from harness.keystrokes import Complete, keys_pressed

from rejoinder import Workspace
from rejoinder.core.conversation import Conversation, Request
from rejoinder.evaluation.suggestions import cases

RULES = "any of three", "first only", "whole replies only"


def most_frequent_prefix(history: list[Conversation]) -> Complete:
    """Offer the three commonest past replies, as sent, that go on from the typed text."""
    counts = Counter(m.text for c in history for m in c.messages if m.role == "agent")
    replies = sorted(counts)

    @cache
    def commonest(typed: str) -> list[str]:
        first, last = bisect_right(replies, typed), bisect_left(replies, typed + "\U0010ffff")
        return sorted(replies[first:last], key=lambda reply: -counts[reply])[:3]

    return lambda request: commonest(request.typed or "")


def keys_by_rule(complete: Complete, request: Request, sent: str) -> list[int]:
    offer = lru_cache(lambda asked: [*complete(asked)])
    rules: list[Complete] = [
        offer,
        lambda asked: offer(asked)[:1],
        lambda asked: {sent}.intersection(offer(asked)),
    ]
    return [keys_pressed(rule, request, sent) for rule in rules]


def shares_saved(complete: Complete, replayed: list[tuple[Request, str]]) -> list[float]:
    characters = sum(len(sent) for _, sent in replayed)
    keys = [keys_by_rule(complete, request, sent) for request, sent in replayed]
    return [1 - sum(column) / characters for column in zip(*keys, strict=True)]


def median_milliseconds(complete: Complete, replayed: list[tuple[Request, str]]) -> list[float]:
    """Time each request with nothing typed, and with its reply typed up to a random key."""
    rng, times = random.Random(0), ([], [])
    for request, sent in replayed:
        pair = request, replace(request, typed=sent[: rng.randint(1, len(sent))])
        for kind in rng.sample([0, 1], 2):  # The second of a pair finds the caches warm.
            start = time.perf_counter()
            complete(pair[kind])
            times[kind].append(time.perf_counter() - start)
    return [1000 * median(seconds) for seconds in times]


def report(workspace: Workspace, corpus: Path, count: int) -> None:
    def complete(request: Request) -> list[str]:
        return [suggestion.text for suggestion in workspace.suggest(request)]

    replayed = list(cases(read(corpus / "test.jsonl")))
    replayed = random.Random(0).sample(replayed, min(count, len(replayed)))
    plain, typing = median_milliseconds(complete, replayed)
    ours = shares_saved(complete, replayed)
    theirs = shares_saved(most_frequent_prefix(read(corpus / "train.jsonl")), replayed)
    print(f"Characters saved in {len(replayed):,} replies | Rejoinder | most frequent | ratio")
    for rule, own, other in zip(RULES, ours, theirs, strict=True):
        print(rule, f"{own:.1%}", f"{other:.1%}", f"{own / other:.2f}", sep=" | ")
    print(f"Median latency: {plain:.2f} ms with nothing typed, {typing:.2f} ms while typing")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--replies", type=int, default=1000, help="how many to draw at random")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        workspace.import_files(args.data / "abcd/train.jsonl")
        workspace.train()
        report(workspace, args.data / "abcd", args.replies)


if __name__ == "__main__":
    main()
