"""Measure completion on a corpus's test replies: typing saved, calibration, latency and training.

    python benchmarks/keystrokes.py DATA [--corpus NAME]

DATA holds a folder for each corpus, with train.jsonl and test.jsonl.
"""

import argparse
import random
import re
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import median

from corpora import read

from rejoinder import Workspace
from rejoinder.core.conversation import Request
from rejoinder.core.progress import unwatched
from rejoinder.evaluation.suggestions import cases
from rejoinder.evaluation.typing_saved import typing_saved

Replayed = list[tuple[Request, str]]
TIMED, KEYS, LATE_WORD = 200, 10, 200


def train(workspace: Workspace) -> Counter[str]:
    """Train, and return the seconds that each stage took."""
    seconds, last = Counter[str](), ("", time.process_time())

    def progress(stage: str, _: float) -> None:
        nonlocal last
        seconds[last[0]] += time.process_time() - last[1]
        last = stage, time.process_time()

    workspace.train(progress=progress)
    progress("", 1)
    return seconds


def latencies(workspace: Workspace, replayed: Replayed) -> dict[str, list[float]]:
    """Time each kind of request in turn. Each meets its conversation for the first time."""
    rng, times = random.Random(0), dict[str, list[float]]()

    def timed(kind: str, request: Request, typed: str | None) -> None:
        start = time.process_time()
        workspace.suggest(replace(request, typed=typed), always=True)
        times.setdefault(kind, []).append(time.process_time() - start)

    for i in range(0, min(len(replayed), 3 * TIMED) - 2, 3):
        (plain, _), (early, sent), (late, _) = replayed[i : i + 3]
        timed("A plain suggestion", plain, None)
        at = rng.randint(1, max(1, min(len(sent), 200) - KEYS))
        timed("The first keystroke in a conversation", early, sent[:at])
        for end in range(at + 1, at + 1 + KEYS):
            timed("A keystroke", early, sent[:end])
        text = " ".join(sent for _, sent in rng.choices(replayed, k=LATE_WORD))
        at = [*re.finditer(r"\S+", text)][LATE_WORD - 1].start()
        workspace.suggest(replace(late, typed=text[:at]))
        for end in range(at + 1, at + 1 + KEYS):
            timed(f"A keystroke at the {LATE_WORD}th word", late, text[:end])
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpus", default="abcd")
    parser.add_argument("--words", type=int, default=15_000, help="how many to type")
    args = parser.parse_args()
    replayed = [*cases(read(args.data / args.corpus / "test.jsonl"))]
    random.Random(0).shuffle(replayed)
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        workspace.import_files(args.data / args.corpus / "train.jsonl")
        stages = train(workspace)
        own, rest = stages.pop("Learning phrases"), stages.total()
        print(f"Phrases add {own:.1f} s ({own / rest:.0%}) to a training of {rest:.0f} s.")
        found = typing_saved(workspace.suggest, replayed, unwatched, args.words)
        print(f"Saved: {found.saved.ratio:.1%}; by the first alone: {found.saved_first.ratio:.1%}")
        print(f"Replies: {found.replies:,}. Grey text was right in {found.grey_right}.")
        for kind, seconds in latencies(workspace, replayed[::-1]).items():
            print(f"{kind}: {1000 * median(seconds):.2f} ms")


if __name__ == "__main__":
    main()
